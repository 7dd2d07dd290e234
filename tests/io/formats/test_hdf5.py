"""HDF5 and the formats built on it, against the CF conventions and NWB's schema."""

import subprocess
import sys
from datetime import UTC, datetime

import h5py
import numpy as np
import pytest
from scipy.io import netcdf_file

import sigpca
from sigpca import InputError
from sigpca.recording import source


@pytest.mark.parametrize(
    ("unit", "step", "start"),
    [
        ("milliseconds", 4, None),
        ("ms", 4, None),
        ("µs", 4000, None),
        ("ns", 4_000_000, None),
        ("seconds since 2024-03-04 05:06:07", 0.004, datetime(2024, 3, 4, 5, 6, 7, 4000, UTC)),
        ("ms since 2024-3-4T06:00:00+01:00", 4, datetime(2024, 3, 4, 5, 0, 0, 4000, UTC)),
    ],
)
def test_the_unit_of_time_is_obeyed(unit, step, start, tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["x"], file["time"] = np.ones((50, 2)), step * np.arange(1, 51)
        file["time"].attrs["units"] = unit
    recording = sigpca.read(tmp_path / "x.h5")
    assert (recording.sfreq, recording.start) == (pytest.approx(250), start)


def save_classic(path, variables):
    with netcdf_file(path, "w") as file:
        for name, (dims, values, attributes) in variables.items():
            for dim, length in zip(dims, values.shape, strict=True):
                if dim not in file.dimensions:
                    file.createDimension(dim, length)
            variable = file.createVariable(name, values.dtype, dims)
            variable[:] = values
            for key, value in attributes.items():
                setattr(variable, key, value)


def save_version_4(path, variables):
    with h5py.File(path, "w", track_order=True) as file:
        for name, (_, values, attributes) in variables.items():
            file.create_dataset(name, data=values, compression="gzip").attrs.update(attributes)
        for name, (dims, values, _) in variables.items():
            for axis, dim in enumerate(dims if dims != (name,) else ()):
                if dim not in file:
                    bare = file.create_dataset(dim, values.shape[axis], "f4")
                    bare.make_scale("This is a netCDF dimension but not a netCDF variable.")
                elif not file[dim].is_scale:
                    file[dim].make_scale(dim)
                file[name].dims[axis].attach_scale(file[dim])


@pytest.fixture(params=[save_classic, save_version_4])
def netcdf(request, tmp_path):
    def save(**variables):
        hours = np.arange(40.0)
        time = {"units": "hours since 2020-01-01", "bounds": "edges"}
        common = {"time": (("time",), hours, time), "edges": (("time", "two"), np.c_[hours, hours + 1], {})}
        request.param(path := tmp_path / "x.nc", common | variables)
        return path

    return save


PACKED = {"scale_factor": 0.5, "add_offset": 273.0, "_FillValue": np.int16(-999), "units": "K"}


def test_packed_stations_are_unpacked_with_gaps(netcdf, on_disk):
    counts = np.arange(120, dtype="i2").reshape(3, 40)
    counts[1, 7] = -999
    names = np.array([list("Oslo\0"), list("Bern\0"), list("Paris")], "S1")
    path = netcdf(air=(("station", "time"), counts, PACKED), place=(("station", "letter"), names, {}))
    recording = sigpca.read(path)
    np.testing.assert_array_equal(recording.data, np.where(counts == -999, np.nan, counts / 2 + 273).T)
    assert (recording.channels, recording.units) == (["Oslo", "Bern", "Paris"], ["K"] * 3)
    assert (1 / recording.sfreq, recording.start) == (pytest.approx(3600), datetime(2020, 1, 1, tzinfo=UTC))


def test_each_variable_has_its_own_packing(netcdf):
    counts, wind = np.full(40, -999, "i2"), np.full(40, -999, "f4")
    counts[1:], wind[2] = 4, 9.96921e36
    recording = sigpca.read(netcdf(wind=(("time",), wind, {"units": "m/s"}), air=(("time",), counts, PACKED)))
    assert dict(zip(recording.channels, recording.units, strict=True)) == {"wind": "m/s", "air": "K"}
    ordered = sigpca.read(recording, channels=["wind", "air"])
    np.testing.assert_array_equal(ordered.data[:3], [[-999, np.nan], [-999, 275], [np.nan, 275]])


def test_each_point_of_a_grid_is_a_channel(netcdf, rng):
    field = rng.normal(size=(40, 2, 3))
    axes = {"lat": (("lat",), np.array([50.0, 51]), {}), "lon": (("lon",), np.array([7.0, 8, 9]), {})}
    recording = sigpca.read(netcdf(sst=(("time", "lat", "lon"), field, {}), **axes))
    np.testing.assert_array_equal(
        recording.data[:, recording.channels.index("lat=51.0 lon=7.0")], field[:, 1, 0]
    )


def test_netcdf_cut_short_is_refused(netcdf, rng):
    path = netcdf(x=(("time", "station"), rng.normal(size=(40, 30)), {}))
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(InputError, match="cut short"):
        sigpca.read(path)


def test_nwb_gives_volts_its_rate_its_electrodes_and_its_invalid_times(tmp_path):
    counts = np.arange(600, dtype="i2").reshape(300, 2)
    with h5py.File(path := tmp_path / "x.nwb", "w") as file:
        file["session_start_time"] = "2021-05-06T07:08:09+00:00"
        file["general/extracellular_ephys/electrodes/id"] = [10, 11, 12]
        file.update({"intervals/invalid_times/start_time": [3.0], "intervals/invalid_times/stop_time": [3.5]})
        file.update({"acquisition/speed/data": np.ones(9), "acquisition/speed/timestamps": np.arange(9.0)})
        file["acquisition/speed/timestamps"].attrs["unit"] = "seconds"
        series = file.create_group("acquisition/probe")
        series.update(data=counts, starting_time=2.0, electrodes=[2, 0], channel_conversion=[1.0, 2.0])
        series["data"].attrs.update(conversion=1e-6, offset=-1e-3, unit="volts")
        series["starting_time"].attrs["rate"] = 100.0
        series["electrodes"].attrs["table"] = file["general/extracellular_ephys/electrodes"].ref
    recording = sigpca.read(path)
    np.testing.assert_allclose(recording.data, counts * [1e-6, 2e-6] - 1e-3, atol=1e-15)
    assert (recording.channels, recording.units, recording.sfreq) == (["12", "10"], ["V", "V"], 100)
    assert (recording.start, recording.bad_spans) == (datetime(2021, 5, 6, 7, 8, 11, 0, UTC), ((100, 150),))
    assert sigpca.read(path, variable="speed").sfreq == 1


@pytest.mark.parametrize("chunks", [(1, 4000), (2, 310), (6, 20)])
def test_each_compressed_chunk_is_unpacked_once_in_a_pass(chunks, rng, tmp_path, monkeypatch):
    data = rng.normal(size=(6, 4000))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("x", data=data, chunks=chunks, compression="gzip")
    monkeypatch.setattr(source, "IN_MEMORY_VALUES", 20_000)
    monkeypatch.setattr(source, "BLOCK_VALUES", 900)
    recording, touched, get = sigpca.read(tmp_path / "x.h5", time_axis=1), [], h5py.Dataset.__getitem__

    def counting(dataset, place):
        touched.extend(
            dataset.iter_chunks(tuple(slice(*p.indices(n)) for p, n in zip(place, data.shape, strict=True)))
        )
        return get(dataset, place)

    monkeypatch.setattr(h5py.Dataset, "__getitem__", counting)
    np.testing.assert_array_equal(np.concatenate([block for _, block in recording.blocks()]), data.T)
    assert len(touched) == np.prod(np.ceil(np.divide(data.shape, chunks)))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
def test_a_full_disk_gives_a_message_and_leaves_nothing(tmp_path):
    script = """
import resource, sys, numpy, sigpca
for cap in (50, 3000, 100_000, 321_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (cap, resource.RLIM_INFINITY))
    try:
        sigpca.write(numpy.ones((10_000, 4)), sys.argv[1])
    except sigpca.InputError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-Bc", script, tmp_path / "x.h5"], capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout.count("Cannot write")) == (0, "", 4)
    assert not list(tmp_path.iterdir())
