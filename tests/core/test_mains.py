"""Mains lines against planted hum, and against signals that have none."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from sigpca.core import mains

RATE = 250
TIMES = np.arange(20 * RATE)[:, None] / RATE
NOISE = np.random.default_rng(0).normal(size=(len(TIMES), 6))
HUM = 5 * np.sin(2 * np.pi * 60.03 * TIMES + np.arange(6)) + np.sin(2 * np.pi * 120.06 * TIMES - np.arange(6))


def test_hum_goes_up_to_the_ends_whatever_the_offset_and_drift():
    x = NOISE + HUM + 1e5 + 100 * TIMES
    lines = mains.find_lines([x], RATE)
    assert [line.nominal for line in lines] == [60, 120]
    error = mains.hum(lines, x, RATE) - HUM
    assert error.std() < 0.04 * HUM.std()
    assert max(error[:50].std(), error[-50:].std()) < 0.1 * HUM.std()


@pytest.mark.parametrize("kind", ["white", "resonance", "comb", "stop band"])
def test_there_is_no_line_in(kind):
    signals = {
        "white": NOISE,
        "resonance": NOISE + 20 * signal.lfilter(*signal.iirpeak(50, 12, RATE), NOISE, axis=0),
        "comb": NOISE + 30 * (np.arange(len(TIMES))[:, None] % 125 == 0),
        "stop band": signal.sosfiltfilt(signal.butter(8, 30, fs=RATE, output="sos"), NOISE + HUM, axis=0),
    }
    assert mains.find_lines([signals[kind][RATE:-RATE]], RATE) == ()


@settings(max_examples=10)
@given(start=st.integers(0, 4900), rows=st.integers(1, 900))
def test_the_result_does_not_depend_on_where_blocks_are_cut(start, rows):
    x = NOISE + HUM
    lines = mains.find_lines([x], RATE)
    reach = mains.margin(lines, RATE)
    first = max(start - reach, 0)
    part = mains.hum(lines, x[first : start + rows + reach], RATE, first)[start - first :][:rows]
    np.testing.assert_allclose(part, mains.hum(lines, x, RATE)[start : start + rows], atol=1e-10)


def test_the_causal_notches_remove_the_lines():
    sections = mains.notches(mains.find_lines([NOISE + HUM], RATE), RATE, 1)
    assert signal.sosfilt(sections, HUM, axis=0)[3 * RATE :].std() < 0.1 * HUM.std()
