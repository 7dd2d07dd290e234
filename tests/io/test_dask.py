"""Dask arrays in any chunking, and a real cluster on loopback."""

import os
import time
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
from distributed import Client, KilledWorker
from numpy.testing import assert_allclose

import sigpca
from sigpca.io.cluster import each
from sigpca.io.containers import as_recording, restore


@pytest.fixture
def x(rng):
    return rng.standard_normal((40_000, 8)) * np.geomspace(1, 1e-7, 8) @ rng.standard_normal((8, 8)) + 1e3


def assert_same(ours, wanted):
    assert_allclose(
        ours.singular_values, wanted.singular_values, rtol=0, atol=1e-12 * wanted.singular_values[0]
    )
    assert_allclose(ours.loads[:, :3], wanted.loads[:, :3], atol=1e-9)


@pytest.mark.parametrize("chunks", [-1, (5000, 3), (700, 8), ((4097, 0, 1, 35_902), (1, 7))])
def test_any_chunking_gives_the_same_fit_and_lazy_signals(x, chunks):
    lazy = da.from_array(x, chunks)
    ours, wanted = sigpca.decompose(lazy), sigpca.decompose(x)
    assert_same(ours, wanted)
    assert ours.suggested_rank == wanted.suggested_rank
    rebuilt, scores = ours.reconstruct(keep=2), ours.project(lazy)
    assert rebuilt.chunks == lazy.chunks
    assert_allclose(rebuilt.compute(), wanted.reconstruct(keep=2))
    assert_allclose(scores[:, :2].compute(), wanted.scores[:, :2], atol=1e-9)


def test_channels_first_and_unknown_chunk_sizes(x):
    lazy = da.from_array(x, (5000, 8))
    kept = lazy[lazy[:, 0] > 1e3]
    assert_same(sigpca.decompose(kept), sigpca.decompose(x[x[:, 0] > 1e3]))
    assert_allclose(sigpca.decompose(lazy.T, time_axis=1).reconstruct().compute(), x.T)


def test_assigning_to_the_array_afterwards_leaves_the_fitted_data(x):
    lazy = da.from_array(x, (5000, 8))
    pca = sigpca.decompose(lazy)
    lazy[:500] = 0
    assert_allclose(pca.reconstruct().compute(), x)


def test_a_fit_computes_each_chunk_once_and_a_signal_none(x):
    calls = []
    lazy = da.from_array(x, (5000, 8)).map_blocks(lambda chunk: calls.append(1) or chunk, meta=x[:0])
    sigpca.decompose(lazy, 2).reconstruct()
    assert len(calls) == 8


@pytest.mark.parametrize("margin", [3, 6000, 50_000])
def test_a_kernel_with_a_margin_sees_no_chunk_edges(x, margin):
    def kernel(block, window, out):
        out[...] = block[np.maximum(np.arange(len(block)) - margin, 0)][window.core]

    results = [
        as_recording(data).transform(kernel, slice(0, 4), margin=margin)
        for data in (x, da.from_array(x, (4500, 8)))
    ]
    assert_allclose(restore(results[1]).compute(), restore(results[0]))


def test_files_are_spread_over_the_cluster(x, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [f"{number}.npy" for number in range(4)]
    for path, part in zip(paths, np.split(x, 4), strict=True):
        np.save(path, part)
    wanted = sigpca.decompose(paths)
    with Client(cluster) as client:
        assert_same(sigpca.decompose(paths), wanted)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 4


def test_a_file_that_the_cluster_gives_up_on_is_named(cluster):
    def work(file):
        if file.path.name == "b.npy":
            raise KilledWorker("b", SimpleNamespace(address="a worker"), 3)
        return "done"

    with Client(cluster):
        first, second, third = each(work, ["a.npy", "b.npy", "c.npy"], lost=str)
        assert (first, third) == ("done", "done")
        assert "took b.npy died" in second
        with pytest.raises(sigpca.InputError, match=r"b\.npy"):
            list(each(work, ["b.npy"]))


def test_a_worker_that_dies_in_mid_fit_changes_nothing(x, cluster, tmp_path):
    marker = tmp_path / "died"

    def die_once(chunk, block_id):
        if block_id[0] == 4 and not marker.exists():
            marker.touch()
            time.sleep(0.2)
            os._exit(1)
        return chunk

    with Client(cluster):
        ours = sigpca.decompose(da.from_array(x, (5000, 8)).map_blocks(die_once, meta=x[:0]))
        rebuilt = ours.reconstruct(keep=2).compute()
    assert marker.exists()
    assert_same(ours, sigpca.decompose(x))
    assert_allclose(rebuilt, sigpca.decompose(x, 2).reconstruct())
