"""Recordings that are too long to hold whole."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sigpca
from sigpca.explorer import events, page
from sigpca.explorer.smoothing import Decimator


def decimated(x, step, cuts=()):
    decimator, edges = Decimator(step, *x.shape), sorted({0, *cuts, len(x)})
    return np.concatenate([decimator.push(a, x[a:b]) for a, b in pairwise(edges)])


def test_slow_waves_pass_and_mains_does_not_fold_into_them():
    def waves(rows):
        return np.sin(2 * np.pi * np.outer(rows / 256, [10, 50]))

    points = decimated(waves(np.arange(2400)) + 1e6, 6)[5:-5] - 1e6
    np.testing.assert_allclose(points[:, 0], waves(6 * np.arange(400) + 2.5)[5:-5, 0], atol=0.02)
    assert np.abs(points[:, 1]).max() < 0.01


@given(st.integers(2, 40), st.lists(st.integers(1, 199), max_size=30))
def test_blocks_do_not_change_the_points(step, cuts):
    x = np.random.default_rng(0).normal(size=(200, 2))
    x[50:120, 0] = np.nan
    assert len(decimated(x, step)) == -(-200 // step)
    np.testing.assert_allclose(decimated(x, step, cuts), decimated(x, step), atol=1e-12)


def test_long_gaps_stay_gaps_and_short_ones_leave_no_mark():
    x = np.full((400, 1), 7.0)
    x[100:200] = x[300] = np.nan
    points = decimated(x, 10)[:, 0]
    assert np.isnan(points[11:19]).all()
    np.testing.assert_allclose(np.delete(points, range(10, 20)), 7)


def test_a_few_rows_inside_a_gap_are_not_blown_up(rng):
    x = rng.uniform(-1, 1, (400, 15))
    for rows in range(15):
        x[194:205, rows] = x[205 + rows // 3 + 1 : 216, rows] = np.nan
    assert np.nanmax(np.abs(decimated(x, 10))) < 2


@pytest.fixture
def long(monkeypatch, rng):
    monkeypatch.setattr(page, "PAGE_BYTES", 1_500_000)
    slow = np.sin(np.outer(np.arange(150_000), [0.02, 0.033])) @ rng.normal(size=(2, 4))
    return slow, slow + 0.02 * rng.normal(size=slow.shape)


def test_a_long_page_is_bounded_says_so_and_shows_all_the_time(show, long, tmp_path):
    slow, x = long
    pca = sigpca.decompose(x, 2, sfreq=100)
    made = sigpca.explore(pca, tmp_path / "page.html", start=700)
    assert made.path.stat().st_size < page.PAGE_BYTES
    screen = show(made.path)
    assert "too long to hold whole" in made.left_out[0]
    assert made.left_out[0] in screen.text("#left-out")
    screen.card("PC1").click()
    assert (screen.text("#position"), screen.text("#caveat")) == ("10 s from 700.0 s", "")
    screen.assert_shows(pca.remove(0))

    screen.press("End", "ArrowLeft")
    assert screen.text("#caveat").startswith("Smoothed")
    rows, values = screen.drawn()
    truth = [np.interp(rows, np.arange(len(x)), column) for column in pca.remove(0, slow).T]
    np.testing.assert_allclose(values, np.transpose(truth), atol=0.05)
    screen.press(*"-" * 9)
    assert screen.drawn()[0][[0, -1]] == pytest.approx([0, len(x)], abs=20)


def test_the_largest_events_are_held_in_full_and_the_list_is_bounded(show, long, tmp_path, monkeypatch):
    monkeypatch.setattr(events, "MOST_EVENTS", 5)
    x = long[1]
    x[10_000::10_000, 0] = np.nan
    x[123_400:123_410, 1] = np.nan
    filler = sigpca.fit_gap_filler(x)
    made = sigpca.explore(filler, tmp_path / "page.html", x)
    assert "The list has 5 of 15 events" in made.left_out[-1]
    screen = show(made.path)
    assert screen.read("[view.event.start, view.event.stop]") == [123_400, 123_410]
    screen.assert_shows(x, "data")
    screen.assert_shows(filler.apply(x))
