import numpy as np
import pandas as pd
import pytest

from sigpca import fit_monitor, plot


def drawn(check):
    with plot.offscreen():
        figure = plot.control_chart(check)
    figure.draw_without_rendering()
    return figure.axes


@pytest.fixture
def log(rng):
    values = rng.normal(size=(30_000, 1)) + 0.1 * rng.normal(size=(30_000, 4))
    return pd.DataFrame(values, columns=["a", r"$\bad$", "c", "d"])


def test_the_limits_and_the_faulty_sensor_are_shown(log):
    log.iloc[1200:, 1] += 1
    check = fit_monitor(log[:1000], 1).check(log[1000:1400])
    score, sensors, t2, q = drawn(check)
    assert [ax.lines[2].get_ydata()[0] for ax in (score, t2, q)] == [1, check.t2_limit, check.q_limit]
    np.testing.assert_array_equal(score.lines[1].get_xdata(), np.flatnonzero(check.alarms))
    assert "bad" in sensors.get_yticklabels()[0].get_text()


def test_one_alarm_in_a_long_check_is_not_lost(log):
    log.iloc[20_000, 2] += 50
    check = fit_monitor(log[:1000]).check(log[1000:])
    assert drawn(check)[0].lines[1].get_ydata().max() == check.score.max()


def test_no_alarms_no_residual_and_one_row(log):
    _, sensors, _, q = drawn(fit_monitor(log[:1000], None).check(log[:1] * 0))
    assert "No alarms" in sensors.texts[0].get_text() and "nothing" in q.texts[0].get_text()
