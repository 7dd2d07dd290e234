import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sigpca import InputError, plot
from sigpca.decomposition.ssa import decompose_ssa
from sigpca.plot.ssa import ssa


@pytest.fixture
def log(rng):
    time = np.arange(2000)[:, None]
    x = time / 500 + np.sin(2 * np.pi * time / 24 + [0, 1]) + 0.3 * rng.normal(size=(2000, 2))
    return pd.DataFrame(x * [1, 1000], columns=["a", "$b$"])


@pytest.mark.parametrize("count", ["auto", 9])
def test_the_rows_add_up_to_the_data_and_share_a_gain(log, count):
    with plot.offscreen():
        *panels, close_up = ssa(decompose_ssa(log, count), channels="$b$").axes
    data, *parts = (ax.lines[0].get_ydata() for ax in panels)
    assert_allclose(data, log["$b$"])
    assert_allclose(sum(parts), data, atol=1e-6)
    assert_allclose([np.ptp(ax.get_ylim()) for ax in panels], np.ptp(panels[0].get_ylim()))
    assert panels[0].get_title() == r"\$b\$" and panels[2].get_ylabel().startswith("C1: 24 rows")
    assert np.ptp(close_up.get_xlim()) == pytest.approx(4 * 24, abs=2)


def test_a_short_span_needs_no_close_up(log):
    with plot.offscreen():
        axes = ssa(decompose_ssa(log), start=100, stop=300).axes
    assert len(axes) == 4 * 2 and axes[0].get_xlim() == (100, 299)


def test_other_models_are_refused(log):
    with pytest.raises(InputError, match="decompose_ssa"):
        ssa(log)
