import gzip
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigpca
from sigpca import InputError

PLAIN = (Path(__file__).parent / "saved_ways" / "plain.csv").read_bytes()
CASES = {
    "noise": (np.random.default_rng(0).bytes(20_000), "not text"),
    "zeros": (bytes(20_000), "no rows of numbers|not text"),
    "doubles": (np.arange(999.0).tobytes(), "not text"),
    "gzip cut short": (gzip.compress(PLAIN)[:-30], "damaged or cut short"),
    "no archive": (b"PK\x03\x04" + PLAIN, "damaged"),
    "blank": (b"\n \n", "no rows of numbers"),
    "header only": (b"time,EXG Channel 0,EXG Channel 1\n", "no rows of numbers"),
    "prose": (b"<html>\n<p>Error 404 has occurred</p>\n</html>\n", "no rows of numbers"),
    "cut short": (PLAIN[:-10], "Line 61 has 3 cells.*cut short"),
    "only time": (b"time,site\n0,a\n1,b\n", r"no column of measurements.*time \(time\), site \(text\)"),
    "open quote": (PLAIN.replace(b"\n5,", b'\n5,"'), "Line 7 has 2 cells"),
    "endless row": (b"1" + b"," * 2**20, "line of over 1,000,000 cells"),
    "endless line": (b"1," * 2**23 + b"1" * 2**18, "line of over 16 MB"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_damaged_file_gets_a_message_that_names_it(read, case):
    content, message = CASES[case]
    with pytest.raises(InputError, match=rf"table0\.csv: .*({message})"):
        read(content)


JUNK = [
    b",",
    b";",
    b"\t",
    b" ",
    b'"',
    b"\n",
    b"\r",
    b"#",
    b"\0",
    b"\xff",
    b"-",
    b"e",
    b"1e999",
    b":",
    b"/",
    b".",
]


@settings(max_examples=200)
@given(
    st.sampled_from(
        [PLAIN[:200], b"# log\ndate;a;b\n;V;\n" + b"14.03.2024 10:00:01;1,5;x\n" * 4, b"1 2\n3 4\n5 6\n"]
    ),
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 30), st.sampled_from(JUNK)), max_size=4),
)
def test_any_damage_gives_a_recording_or_a_message(saved, tmp_path, content, edits):
    for place, length, junk in edits:
        content = content[:place] + junk + content[place + length :]
    try:
        recording = sigpca.read(saved(content))
    except InputError:
        return
    assert len(recording.times) == len(recording.data) == len(recording.to_pandas())
    sigpca.write(recording, tmp_path / "out.csv", overwrite=True)
