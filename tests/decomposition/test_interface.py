"""What every way of decomposing has in common."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigpca
from sigpca import InputError
from sigpca.upgrade import upgrade


@pytest.fixture
def sources(rng):
    return rng.laplace(size=(2000, 3)) @ rng.normal(size=(3, 6)) + 0.1 * rng.normal(size=(2000, 6))


def test_independent_components_read_ic_and_take_both_labels(sources, tmp_path):
    pca = sigpca.decompose(sources, 3)
    ica = pca.rotate("ica")
    ica.save(tmp_path / "ica.npz")
    assert ica.labels == sigpca.load(tmp_path / "ica.npz").labels == ["IC1", "IC2", "IC3"]
    assert "PC1" not in repr(ica)
    assert list(sigpca.plot.loads_table(ica)) == ica.labels
    assert_array_equal(ica.remove("IC2"), ica.remove("PC2"))
    assert_array_equal(ica.remove("ic2"), ica.remove(1))
    assert ica.rotate("varimax").labels == pca.labels
    with pytest.raises(InputError, match="IC1 to IC3"):
        ica.remove("IC4")
    with pytest.raises(InputError, match="--rotate ica"):
        pca.remove("IC1")


def test_a_released_ica_model_gets_the_labels():
    notes = ["Gaps: 3 cells.", "Rotation: PC1 to PC3 rotated by ICA."]
    state = upgrade("decomposition", {"method": "Sparse PCA (ICA)", "notes": notes}, 1, None)
    assert (state["criterion"], state["notes"]) == ("ica", notes[:1])
    assert state["load_notes"] == ["Rotation: IC1 to IC3 found by ICA."]


def test_rate_and_axis_are_taken_alike(sources):
    pca = sigpca.decompose(sources.T, 2, sfreq=100, time_axis=1)
    assert pca.fitted_data().sfreq == 100
    assert_allclose(pca.reconstruct().T, sigpca.decompose(sources, 2).reconstruct())
    joint = sigpca.decompose([sources.T, sources.T], 2, sfreq=100, time_axis=1)
    assert_allclose(joint.reconstruct()[1], pca.reconstruct())

    bands = {"band": (5, 15), "reference_band": (20, 40)}
    expected = sigpca.contrast(sigpca.read(sources, sfreq=100), **bands).loads
    assert_allclose(sigpca.contrast(sources.T, sources.T, sfreq=100, time_axis=1, **bands).loads, expected)

    live = sigpca.Accumulator(time_axis=1, sfreq=100)
    live.add(sources.T)
    assert_allclose(live.decompose(2).loads, pca.loads)
    with pytest.raises(InputError, match="50 Hz"):
        live.add(sigpca.read(sources, sfreq=50))
    with pytest.raises(InputError, match="positive"):
        sigpca.Accumulator(sfreq=0)


@pytest.mark.parametrize(
    "fit",
    [
        lambda x: sigpca.contrast(x, x, time_axis=0),
        lambda x: sigpca.Accumulator().add(x),
        lambda x: sigpca.decompose([x, x], time_axis=0),
    ],
)
def test_too_many_channels_are_refused_with_the_true_shape(fit):
    with pytest.raises(InputError, match="100 samples of 20,000 channels"):
        fit(np.zeros((100, 20_000), np.int8))
