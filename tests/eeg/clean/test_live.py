"""The live cleaner against the truth, and against itself at other block sizes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigpca

RATE = 128


def streamed(cleaner, x, rows):
    """Return the joined output, and the most rows that were held back."""
    stream, parts, behind = cleaner.live(), [], 0
    for start in range(0, len(x), rows):
        parts.append(stream.push(x[start : start + rows]))
        behind = max(behind, min(start + rows, len(x)) - sum(map(len, parts)))
    return np.vstack([*parts, stream.flush()]), behind


def test_live_is_nearly_as_good_as_offline_whatever_the_offsets(simulated, cleaner, gain_db, rng):
    x, brain = (raw.get_data().T for raw in (simulated.raw, simulated.clean))
    drift = rng.normal(0, 0.02, 19) + np.outer(simulated.raw.times, rng.normal(0, 2e-6, 19))
    good = np.array(cleaner.channels) != simulated.bad_channel
    live, behind = streamed(cleaner, x + drift, 7)
    gains = [
        gain_db(x[:, good], (y - drift)[:, good], brain[:, good]) for y in (live, cleaner.apply(x + drift))
    ]
    assert gains[0] > max(gains[1] - 6, 12)
    assert behind < RATE / 4


@settings(max_examples=6)
@given(rows=st.integers(1, 400), length=st.integers(1, 500))
def test_the_block_size_changes_nothing_and_gaps_stay_gaps(simulated, cleaner, rows, length):
    x = simulated.raw.get_data().T[:length]
    x[:3, 0] = x[100:140, 1] = np.nan
    result = streamed(cleaner, x, rows)[0]
    np.testing.assert_array_equal(result, streamed(cleaner, x, length)[0])
    np.testing.assert_array_equal(np.isnan(result), np.isnan(x))


def test_a_frame_is_matched_by_name_and_its_other_columns_pass(simulated, cleaner):
    x = simulated.raw.get_data().T[:300]
    frame = pd.DataFrame(x, columns=cleaner.channels).assign(trigger=4096.0).iloc[:, ::-1]
    result = streamed(cleaner, frame, 50)[0]
    np.testing.assert_array_equal(result[:, :0:-1], streamed(cleaner, x, 50)[0])
    assert (result[:, 0] == 4096).all()
    timed = frame.assign(time=pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(300) / RATE, "s"))
    for rows in (1, 50):
        np.testing.assert_array_equal(streamed(cleaner, timed, rows)[0], result)
    assert cleaner.live().push(timed[:0]).shape == (0, 19)


def test_a_bad_block_is_refused_and_loses_nothing(simulated, cleaner):
    x, stream = simulated.raw.get_data().T[:200], cleaner.live()
    for block, message in ((x.T, "rows must be time"), (x[0], "one row"), (x * 1e6, "unit must differ")):
        with pytest.raises(sigpca.InputError, match=message):
            stream.push(block)
    first = stream.push(x[:100])
    for block, message in ((x[:, 1:], "columns differ"), (x + np.inf, "inf")):
        with pytest.raises(sigpca.InputError, match=message):
            stream.push(block)
    joined = np.vstack([first, stream.push(x[100:]), stream.flush()])
    np.testing.assert_array_equal(joined, streamed(cleaner, x, 200)[0])


def test_a_saved_cleaner_works_by_its_own_settings(simulated, cleaner, tmp_path):
    found, x = cleaner.artifacts, simulated.raw.get_data().T
    timing, marking = replace(found.timing, live_hop=0.25), replace(found.marking, notable=100)
    replace(cleaner, artifacts=replace(found, timing=timing, marking=marking)).save(tmp_path / "a.model")
    loaded = sigpca.load(tmp_path / "a.model")
    assert [len(each.live().push(x[:128])) for each in (cleaner, loaded)] == [112, 96]
    assert ["blink" in [e.label for e in each.run(x).events] for each in (cleaner, loaded)] == [True, False]
