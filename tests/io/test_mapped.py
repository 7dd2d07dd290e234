"""A large memory map is streamed, and its results still serve as arrays."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sigpca
from sigpca.recording import source


@pytest.fixture(params=[0, 1])
def mapped(request, rng, tmp_path, monkeypatch):
    """A map, its residual, and the residual of the same values in memory."""
    monkeypatch.setattr(source, "IN_MEMORY_VALUES", 1000)
    monkeypatch.setattr(source, "BLOCK_VALUES", 2000)
    axis, values = request.param, rng.integers(-3000, 3000, (40_000, 8), np.int16)
    np.save(tmp_path / "x.npy", values.T if axis else values)
    x = np.load(tmp_path / "x.npy", mmap_mode="r+")
    return x, *(sigpca.decompose(y, 3, time_axis=axis).residual() for y in (x, np.array(x)))


def test_writing_fitting_and_slicing_a_result_never_hold_it_whole(mapped, tmp_path):
    _, result, wanted = mapped
    key = np.s_[100:200, 2:4] if len(wanted) > 8 else np.s_[2:4, 100:200]
    sigpca.write(np.eye(3), tmp_path / "warm.npy")
    tracemalloc.start()
    sigpca.write(result, tmp_path / "out.npy")
    part, again = result[key], sigpca.decompose(result, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < wanted.nbytes / 2
    assert_allclose(np.load(tmp_path / "out.npy"), wanted, atol=1e-8)
    assert_allclose(part, wanted[key], atol=1e-8)
    assert_allclose(
        again.loads, sigpca.decompose(wanted, 2, time_axis=int(len(wanted) == 8)).loads, atol=1e-9
    )


def changed(x):
    x[:3] = 0
    x[4:6] += 1
    x *= 2
    return x


@pytest.mark.parametrize(
    "use",
    [
        lambda x: (*x.shape, len(x), x.ndim, x.size, x.dtype.itemsize),
        lambda x: x.T @ x if len(x) > 8 else x @ x.T,
        lambda x: 1 - np.abs(x).max(axis=0) + x.std(),
        lambda x: np.concatenate([x, x]),
        lambda x: [x[-1, 2], x[3, -2]],
        lambda x: x[::-2, 1:],
        lambda x: x[x > 5],
        lambda x: pickle.loads(pickle.dumps(x)),
        changed,
    ],
)
def test_a_result_serves_as_an_array(mapped, use):
    _, result, wanted = mapped
    assert_allclose(use(result), use(wanted), atol=1e-3)


def test_a_map_that_changes_under_a_result_is_noticed(mapped):
    x, result, _ = mapped
    x[:] = 0
    with pytest.raises(sigpca.InputError, match="changed"):
        np.asarray(result)
