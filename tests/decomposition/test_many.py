"""Joint decompositions and the accumulator."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import sigpca
from sigpca import InputError


def centred(parts):
    return np.vstack([part - part.mean(axis=0) for part in parts])


@pytest.mark.parametrize("factor", [1, 1e-200])
def test_each_recording_is_centred_on_its_own_mean(planted, factor, tmp_path):
    planted[:, 7] = planted[:, 0] + 1e-7 * planted[:, 1] ** 2
    parts = [(part + 100 * number) * factor for number, part in enumerate(np.split(planted, [100, 350]))]
    frames = [pd.DataFrame(part, columns=list("abcdefgh")) for part in parts]
    frames[1] = frames[1].iloc[:, ::-1]
    pca, wanted = sigpca.decompose(frames), sigpca.decompose(centred(parts))
    assert_allclose(
        pca.singular_values, wanted.singular_values, rtol=0, atol=1e-12 * wanted.singular_values[0]
    )
    assert_allclose(pca.scores / factor, wanted.scores / factor, atol=1e-7)
    assert_allclose(pca.reconstruct()[1], frames[1], rtol=1e-8)
    pca.save(tmp_path / "joint.npz")
    later = sigpca.load(tmp_path / "joint.npz").project(frames[2] + 1000 * factor)
    assert_allclose(later / factor, wanted.scores[350:] / factor, atol=1e-7)


def test_a_channel_bad_in_one_recording_is_left_out(planted, make_raw):
    raws = [make_raw(part) for part in np.split(planted, 3)]
    raws[0].info["bads"], raws[2].info["bads"] = ["E0"], ["E5"]
    pca = sigpca.decompose(raws, 3)
    assert pca.unused == {"E0": "marked bad", "E5": "marked bad"}
    wanted = sigpca.decompose(centred(np.split(np.delete(planted, [0, 5], axis=1), 3)), 3)
    assert_allclose(pca.loads, wanted.loads, atol=1e-10)


def test_files_are_joined_and_a_bad_one_is_named(planted, tmp_path):
    paths = [tmp_path / f"{name}.npy" for name in "abc"]
    for path, part in zip(paths, np.split(planted, 3), strict=True):
        np.save(path, part.T)
    pca = sigpca.decompose(paths, 2, time_axis=1)
    assert_allclose(pca.scores, sigpca.decompose(centred(np.split(planted, 3)), 2).scores, atol=1e-10)
    np.save(paths[1], np.full((8, 50), np.inf))
    with pytest.raises(InputError, match=r"b\.npy.*infinite"):
        sigpca.decompose(paths, time_axis=1)


@pytest.mark.parametrize("order", [1, -1])
def test_recordings_with_other_channels_are_refused_by_name(planted, order):
    frame = pd.DataFrame(planted, columns=list("abcdefgh"))
    with pytest.raises(InputError, match="only one has h"):
        sigpca.decompose([frame, frame.drop(columns="h")][::order])


@given(seed=st.integers(0, 999), rows=st.sampled_from([1, 3, 10]), center=st.booleans())
def test_blocks_in_any_order_equal_one_fit(seed, rows, center):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((101, 5)) * np.geomspace(1, 1e-9, 5) @ rng.standard_normal((5, 5)) + 1e6
    live = sigpca.Accumulator()
    for start in rng.permutation(np.arange(0, 101, rows)):
        live.add(x[start : start + rows])
    ours, wanted = live.decompose(center=center), sigpca.decompose(x, center=center)
    assert_allclose(
        ours.singular_values, wanted.singular_values, rtol=0, atol=1e-12 * wanted.singular_values[0]
    )
    assert_allclose(ours.reconstruct(x, keep=1), wanted.reconstruct(keep=1), rtol=1e-12)


def test_the_accumulator_matches_names_skips_gaps_and_survives_a_bad_block(planted):
    planted[:, 3] = 0.1
    frame = pd.DataFrame(planted, columns=list("abcdefgh"))
    live = sigpca.Accumulator()
    with pytest.raises(InputError, match="Add blocks"):
        live.decompose()
    live.add(frame[:300])
    with pytest.raises(InputError, match=r"infinite.*channel b"):
        live.add(frame[:5].assign(b=np.inf))
    live.add(frame[:5].assign(b=np.nan))
    live.add(frame.iloc[300:, ::-1])
    pca = live.decompose(3)
    assert (live.n_skipped, pca.flat_channels) == (5, ["d"])
    assert_allclose(pca.loads, sigpca.decompose(frame, 3).loads, atol=1e-10)


def test_the_accumulator_takes_single_samples_as_lists_and_series(planted):
    frame, live = pd.DataFrame(planted[:40], columns=list("abcdefgh")), sigpca.Accumulator()
    for row in range(0, 40, 2):
        live.add(frame.iloc[row, :: -1 if row else 1])
        live.add(planted[row + 1].tolist())
    assert live.decompose().channels == list(frame)
    assert_allclose(live.decompose(3).loads, sigpca.decompose(frame, 3).loads, atol=1e-10)


def test_named_recordings_in_different_orders_are_never_joined_by_position(planted):
    frame = pd.DataFrame(planted, columns=list("abcdefgh"))
    assert sigpca.decompose([planted, frame, frame]).n_samples == 1800
    with pytest.raises(InputError, match="another order"):
        sigpca.decompose([planted, frame, frame.iloc[:, ::-1]])


@pytest.mark.parametrize(
    "change",
    [
        lambda raw: raw.crop(0, 2),
        lambda raw: raw.drop_channels(["E1"]),
        lambda raw: raw.set_eeg_reference(verbose=False),
    ],
)
def test_a_joint_model_notices_a_change_in_place(planted, make_raw, change):
    raws = [make_raw(part) for part in np.split(planted, 2)]
    pca = sigpca.decompose(raws, 3)
    assert len(pca.reconstruct()) == 2
    change(raws[1])
    with pytest.raises(InputError, match="Recording 2 was changed in place"):
        pca.reconstruct()
    assert len(pca.reconstruct(raws)) == 2


def test_a_joint_model_notices_a_replaced_file(planted, tmp_path):
    paths = [tmp_path / "a.npy", tmp_path / "b.npy"]
    for path in paths:
        np.save(path, planted)
    pca = sigpca.decompose(paths, 3)
    np.save(paths[1], planted[:100])
    with pytest.raises(InputError, match=r"b\.npy has changed"):
        pca.reconstruct()
