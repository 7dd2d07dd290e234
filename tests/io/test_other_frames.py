"""Polars, pyarrow, Dask and xarray containers give what pandas gives, and come back as they went in."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import sigpca
from sigpca.io.objects import from_object

NAMES = ["a", "b", "c", "d"]


@pytest.fixture
def frame(rng):
    values = rng.standard_normal((600, 2)) @ rng.standard_normal((2, 4)) + 0.1 * rng.standard_normal((600, 4))
    values[50, 1] = np.nan
    frame = pd.DataFrame(values, columns=NAMES)
    frame.insert(0, "time", pd.date_range("2024-03-01", periods=600, freq="500ms"))
    return frame.assign(site="north")


def data_array(frame):
    channels = frame.set_index("time").drop(columns="site")
    return xr.DataArray(channels, dims=("time", "sensor"), attrs={"units": "V"}, name="level")


def from_data_array(x):
    return x.transpose("time", ...).to_pandas().reset_index().assign(site="north")


# Each container, and its way back to pandas.
WAYS = {
    "polars": (pl.from_pandas, pl.DataFrame.to_pandas),
    "lazy polars": (lambda frame: pl.from_pandas(frame).lazy(), lambda x: x.collect().to_pandas()),
    "table": (pa.Table.from_pandas, pa.Table.to_pandas),
    "indexed table": (lambda frame: pa.table(frame.set_index("time")), lambda x: x.to_pandas().reset_index()),
    "batch": (pa.RecordBatch.from_pandas, pa.RecordBatch.to_pandas),
    "dask": (lambda frame: dd.from_pandas(frame, 3), lambda x: x.compute()),
    "indexed dask": (
        lambda frame: dd.from_pandas(frame.set_index("time"), 3),
        lambda x: x.compute().reset_index(),
    ),
    "data array": (data_array, from_data_array),
    "channels first": (lambda frame: data_array(frame).T, from_data_array),
    "lazy data array": (lambda frame: data_array(frame).chunk(time=250), from_data_array),
    "dataset": (lambda frame: frame.set_index("time").to_xarray(), lambda x: x.to_dataframe().reset_index()),
    "lazy dataset": (
        lambda frame: frame.set_index("time").to_xarray().chunk(time=250),
        lambda x: x.to_dataframe().reset_index(),
    ),
}
every_container = pytest.mark.parametrize(("make", "back"), WAYS.values(), ids=WAYS)


@every_container
def test_names_and_time_are_read_and_the_container_comes_back(frame, make, back):
    x = make(frame)
    recording = sigpca.read(x)
    assert (recording.channels, recording.sfreq, recording.start) == (NAMES, 2, frame.time[0])
    result, wanted = sigpca.decompose(x, 2).reconstruct(), sigpca.decompose(frame, 2).reconstruct()
    assert type(result) is type(x)
    assert list(back(result)) == list(frame)
    assert_allclose(back(result)[NAMES], wanted[NAMES], atol=1e-9)
    assert_array_equal(back(result)[["time", "site"]], frame[["time", "site"]])
    assert_array_equal(back(x)[NAMES], frame[NAMES])


@every_container
def test_reordered_columns_are_matched_by_name(frame, make, back):
    pca = sigpca.decompose(make(frame), 2)
    assert_allclose(pca.project(make(frame[["time", *NAMES[::-1], "site"]])), pca.project(frame), atol=1e-9)


@every_container
def test_a_list_gives_a_joint_fit(frame, make, back):
    parts = [frame[:300], frame[300:]]
    assert_allclose(sigpca.decompose(list(map(make, parts)), 2).loads, sigpca.decompose(parts, 2).loads)


def test_polars_columns_that_are_carried_keep_their_types(frame):
    x = pl.from_pandas(frame).with_columns(
        pl.col("time").dt.replace_time_zone("Europe/Paris"),
        pl.col("site").cast(pl.Categorical),
        pl.col("a").cast(pl.Float32),
        tags=pl.Series([[1, 2]] * 600),
    )
    result = sigpca.decompose(x, 2).reconstruct()
    assert result.schema == x.schema
    assert result.drop(NAMES).equals(x.drop(NAMES))
    assert sigpca.read(x).start == x["time"][0]
    assert sigpca.fill_gaps(pl.concat([x[:200], x[204:]]), insert_rows=True).schema == x.schema


def test_xarray_keeps_its_attributes_and_stays_lazy(frame):
    x = data_array(frame).chunk(time=250).assign_coords(depth=("sensor", [1, 2, 3, 4]))
    x.encoding = {"dtype": "int16", "scale_factor": 0.1, "zlib": True}
    result = sigpca.decompose(x, 2).residual()
    assert (result.chunks, result.attrs, result.name) == (x.chunks, x.attrs, "level")
    assert result.coords.equals(x.coords)
    assert result.encoding == {"zlib": True}
    assert sigpca.read(x).units == ["V"] * 4


def test_a_numeric_time_coordinate_is_in_its_units(rng):
    x = xr.DataArray(
        rng.random((50, 3)), {"time": ("time", np.arange(50) * 4.0, {"units": "ms"})}, ("time", "x")
    )
    assert sigpca.read(x).sfreq == pytest.approx(250)


def test_shapes_that_are_no_recording_are_refused_by_name(frame):
    with pytest.raises(sigpca.InputError, match="stack"):
        sigpca.decompose(data_array(frame).expand_dims(trial=2))
    with pytest.raises(sigpca.InputError, match=r"level.*dataset\['name'\]"):
        sigpca.decompose(data_array(frame).to_dataset())


def test_an_unknown_container_with_names_is_refused():
    class Table:
        colnames = ("a", "b")

        def __array__(self, dtype=None, copy=None):
            return np.eye(9, 2)

    with pytest.raises(sigpca.InputError, match="names that sigpca cannot read"):
        sigpca.decompose(Table())


@pytest.mark.parametrize("way", ["polars", "table", "dask"])
def test_a_long_table_is_pivoted_as_in_pandas(frame, way):
    make, back = WAYS[way]
    long = frame.drop(columns="site").melt("time", var_name="tag").sort_values("time", ignore_index=True)
    result = sigpca.decompose(make(long), 2).reconstruct()
    assert type(result) is type(make(long))
    assert_allclose(back(result)[NAMES], sigpca.decompose(frame, 2).reconstruct()[NAMES], atol=1e-9)


@every_container
def test_a_result_can_be_the_next_input(frame, make, back):
    def twice(x):
        return sigpca.decompose(sigpca.decompose(x, 3).reconstruct(), 2).residual()

    assert_allclose(back(twice(make(frame)))[NAMES], twice(frame)[NAMES], atol=1e-9)


@every_container
def test_inserted_rows_come_back_in_the_container(frame, make, back):
    short = frame.drop(range(200, 204)).reset_index(drop=True)
    result = sigpca.fill_gaps(make(short), insert_rows=True)
    assert type(result) is type(make(short))
    assert_array_equal(back(result).time, frame.time)
    assert_allclose(back(result)[NAMES], sigpca.fill_gaps(short, insert_rows=True)[NAMES], atol=1e-6)


@every_container
def test_a_written_table_keeps_the_dates(frame, make, back, tmp_path):
    sigpca.write(make(frame), tmp_path / "x.parquet")
    written = pd.read_parquet(tmp_path / "x.parquet").reset_index()
    assert_array_equal(written.time, frame.time)
    assert_array_equal(written[NAMES], frame[NAMES])


@every_container
def test_the_time_may_be_named_and_given_a_unit(frame, make, back):
    x = make(frame.assign(time=np.arange(600) * 4))
    assert from_object(x, time="time", units={"time": "ms"}).sfreq == pytest.approx(250)
    assert from_object(make(frame), time="none").sfreq is None


@every_container
def test_an_accumulator_takes_blocks_by_name(frame, make, back):
    live = sigpca.Accumulator()
    live.add(make(frame[100:300]))
    live.add(make(frame[300:][["time", *NAMES[::-1], "site"]]))
    assert_allclose(live.decompose(2).loads, sigpca.decompose(frame[100:], 2).loads)


@pytest.mark.parametrize("way", ["polars", "table", "data array", "dataset"])
def test_an_accumulator_passes_over_an_empty_block(frame, way):
    live = sigpca.Accumulator()
    live.add(WAYS[way][0](frame[:0]))
    assert live.n_samples == 0


def test_one_sample_of_a_data_array_is_matched_by_name(frame):
    live, x = sigpca.Accumulator(), data_array(frame[100:110])
    live.add(x[:9])
    live.add(x[9, ::-1])
    assert_allclose(live.decompose(2).loads, sigpca.decompose(x, 2).loads)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_datasets_variables_get_the_roles_of_columns(frame, lazy):
    x = frame.assign(counter=np.arange(600)).to_xarray()
    x = x.chunk(index=250) if lazy else x
    recording, result = sigpca.read(x), sigpca.decompose(x, 2).residual()
    assert (recording.channels, recording.sfreq) == (NAMES, 2)
    assert result.drop_vars(NAMES).identical(x.drop_vars(NAMES))


def test_channels_are_named_by_any_coordinate_of_text(rng):
    x = xr.DataArray(rng.random((3, 50)), {"name": ("station", [b"a", b"b", b"c"])}, ("station", "time"))
    assert sigpca.read(x).channels == ["a", "b", "c"]
    bare = x.drop_vars("name")
    assert_allclose(sigpca.decompose(x, 2).reconstruct(bare), sigpca.decompose(bare, 2).reconstruct())
