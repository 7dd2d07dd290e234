import numpy as np
import pytest
from numpy.testing import assert_allclose

from sigpca.io.tables.clock import Track, timing
from sigpca.recording import ArraySource

ROWS = np.arange(6000)


def clock(seconds):
    return timing([Track("t", ArraySource(np.asarray(seconds, float)[:, None]))])


def stamps(kind, rng, true):
    last = true[np.minimum(ROWS // 12 * 12 + 11, len(ROWS) - 1)]
    delays = rng.exponential(0.008, 500).repeat(12)
    return {
        "counted back from each packet": true + delays,
        "one for each packet": last + delays,
        "on arrival": last + delays + ROWS % 12 * 2e-5,
        "scattered": true + rng.normal(0, 0.004, len(ROWS)),
        "whole seconds": np.floor(true),
    }[kind]


KINDS = ["counted back from each packet", "one for each packet", "on arrival", "scattered", "whole seconds"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_steady_clock_is_fitted_to_stamps_that_jitter(rng, kind):
    found = clock(stamps(kind, rng, ROWS / 256))
    assert (found["sfreq"], found["breaks"]) == (pytest.approx(256, rel=0.005), ())
    assert_allclose(np.diff(found["clock"]()), 1 / found["sfreq"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_pause_is_a_break_through_any_jitter(rng, kind):
    found = clock(stamps(kind, rng, ROWS / 256 + 30 * (ROWS >= 3000)))
    assert (found["sfreq"], found["breaks"]) == (pytest.approx(256, rel=0.01), (3000,))


@pytest.mark.parametrize("share", [0.01, 0.1, 0.3])
@pytest.mark.parametrize("step", [0.01, 60])
def test_absent_rows_leave_the_rate_and_keep_their_times(rng, share, step):
    seconds = ROWS[:2000][rng.random(2000) > share] * step
    found = clock(seconds)
    assert (found["sfreq"], found["breaks"]) == (pytest.approx(1 / step), ())
    assert_allclose(found["clock"](), seconds)


@pytest.mark.parametrize("sfreq", [300, 512, 800, 900])
def test_a_fast_rate_stamped_in_milliseconds(sfreq):
    assert clock((ROWS / sfreq).round(3))["sfreq"] == sfreq


def test_short_epochs_are_no_jitter():
    found = clock(np.tile(np.arange(8) / 100, 50))
    assert (found["sfreq"], found["breaks"]) == (100, tuple(range(8, 400, 8)))
