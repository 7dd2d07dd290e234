import bz2
import gzip
import lzma
import zipfile

import pytest
from numpy.testing import assert_array_equal

import sigpca
from sigpca import InputError


@pytest.mark.parametrize("inner", [".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize(("suffix", "library"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_a_compressed_table(saved, tmp_path, rng, small_pieces, inner, suffix, library):
    data = rng.normal(size=(200, 2)).round(4)
    sigpca.write(data, plain := tmp_path / f"x{inner}")
    assert_array_equal(sigpca.read(saved(library.compress(plain.read_bytes()), inner + suffix)).data, data)


def test_a_zip_gives_its_one_table_or_the_one_named(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "x.zip", "w") as archive:
        for name in ("logs/a.csv", "README.txt", "__MACOSX/._a.csv"):
            archive.writestr(name, "a,b\n1,5\n4,2\n")
    assert sigpca.read(path).shape == (2, 2)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("logs/b.csv", "c\n1\n4\n")
    with pytest.raises(InputError, match=r"logs/a.csv, logs/b.csv.*--variable"):
        sigpca.read(path)
    assert sigpca.read(path, variable="b.csv").channels == ["c"]


def test_text_under_a_workbooks_extension(saved):
    assert sigpca.read(saved("a\tb\n1\t5\n4\t2\n", ".xls")).channels == ["a", "b"]
