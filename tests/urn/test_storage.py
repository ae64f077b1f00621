"""Saving and loading runs."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import xarray

import mfode
from mfode import Game, InputError, simulate
from mfode.base.netcdf import _DeferredErrorFile
from mfode.urn.request import check_request

GAME = Game(["naïve", "=1+1"], 3, prior=["1/3", "2/3"], reward=[[1, 2, 3], [1, 1, 0.5]])
FORMAT_1 = Path(__file__).with_name("format_1.nc")


@pytest.fixture
def saved_path(tmp_path):
    simulate(GAME, 1000, 50, rng=1).save(tmp_path / "runs.nc")
    return tmp_path / "runs.nc"


@pytest.mark.parametrize(
    "options",
    [
        {"rounds": 10**12, "record": "log"},
        {"rounds": 50, "method": "step", "history": True},
        {"rounds": 0},
        {"rounds": 5000, "rule": "roth-erev:forgetting=0.2", "record": 4},
    ],
    ids=str,
)
def test_loaded_runs_equal_originals_and_extend_identically(options, tmp_path):
    runs = simulate(GAME, runs=4, rng=2**100, first_run=3, **options)
    runs.save(tmp_path / "runs.nc")
    loaded = mfode.load(tmp_path / "runs.nc")
    assert (loaded.game, loaded.rule, loaded.seed) == (GAME, runs.rule, 2**100)
    assert loaded.to_xarray().identical(runs.to_xarray())
    longer = [batch.extend(2 * runs.rounds + 9, record=2).to_xarray() for batch in (runs, loaded)]
    assert longer[0].identical(longer[1])


def test_xarray_reads_file_without_mfode(saved_path):
    dataset = xarray.load_dataset(saved_path)
    weights = dataset.weights.sel(state="naïve", signal="2")
    np.testing.assert_array_equal(weights, mfode.load(saved_path).weights[:, 0, 1])
    assert json.loads(dataset.attrs["versions"])["mfode"] == mfode.__version__


def test_format_1_file_loads():
    runs = mfode.load(FORMAT_1)
    assert (runs.game, runs.stages, runs.seed) == (Game(2, 2, prior=[0.9, 0.1]), (100, 1000), 5)
    assert runs.record.rounds.tolist() == [10, 100]
    assert runs.weights[1].tolist() == [[890, 4], [1, 71]]
    assert runs.extend(2000).successes.min() > 1000


def test_foreign_or_newer_file_raises(saved_path, tmp_path):
    other = tmp_path / "other.nc"
    with pytest.raises(InputError, match="there is no file"):
        mfode.load(other)
    other.write_text("run,weight\n")
    with pytest.raises(InputError, match="not a file of mfode runs"):
        mfode.load(other)
    xarray.Dataset({"counts": ("run", [1])}).to_netcdf(other, engine="h5netcdf")
    with pytest.raises(InputError, match="not a file of mfode runs"):
        mfode.load(other)
    xarray.load_dataset(saved_path).assign_attrs(format_version=4).to_netcdf(
        other, engine="h5netcdf"
    )
    with pytest.raises(InputError, match="has format 4"):
        mfode.load(other)


def test_edited_file_fails_checksum(saved_path, tmp_path):
    dataset = xarray.load_dataset(saved_path)
    for edited in (dataset.assign(counts=dataset.counts + 1), dataset.assign_attrs(seed="2")):
        edited.to_netcdf(tmp_path / "edited.nc", engine="h5netcdf")
        with pytest.raises(InputError, match="checksum"):
            mfode.load(tmp_path / "edited.nc")


def test_corrupt_file_raises_or_loads_unchanged(saved_path):
    intact, expected = saved_path.read_bytes(), mfode.load(saved_path).to_xarray()
    generator = np.random.default_rng(1)
    for offset in generator.integers(len(intact), size=30):
        saved_path.write_bytes(intact[:offset])
        with pytest.raises(InputError):
            mfode.load(saved_path)
        saved_path.write_bytes(intact[:offset] + generator.bytes(8) + intact[offset + 8 :])
        try:
            loaded = mfode.load(saved_path)
        except InputError:
            continue
        assert loaded.to_xarray().identical(expected)


def test_corruption_that_would_hang_hdf5_raises(saved_path):
    intact = saved_path.read_bytes()
    offset = intact.index(b"GCOL") + 84  # within the heap that holds the texts
    saved_path.write_bytes(intact[:offset] + bytes(512) + intact[offset + 512 :])
    with pytest.raises(InputError, match="checksum"):
        mfode.load(saved_path)


def test_xarray_copy_loads(saved_path, tmp_path):
    xarray.load_dataset(saved_path).to_netcdf(tmp_path / "copy.nc", engine="h5netcdf")
    assert (
        mfode.load(tmp_path / "copy.nc").to_xarray().identical(mfode.load(saved_path).to_xarray())
    )


@pytest.mark.parametrize(("runs", "record"), [(200_000, None), (10_000, 100)])
def test_save_stays_within_estimated_memory(runs, record, saved_path):
    request = check_request(Game(2, 2), 100, runs, record=record)
    result = simulate(Game(2, 2), 100, runs, rng=1, record=record, progress=False)
    tracemalloc.start()
    result.save(saved_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak + sum(a.nbytes for a in result.arrays.values()) < runs * request.bytes_per_run


@pytest.mark.parametrize("free_bytes", [0, 3000, 15000, -1])
def test_failed_save_preserves_existing_file(saved_path, free_bytes, full_disk):
    before, runs = saved_path.read_bytes(), simulate(GAME, 10, rng=2)
    other = saved_path.with_name("other.nc")
    runs.save(other)
    with full_disk(free_bytes % other.stat().st_size), pytest.raises(OSError, match="too large"):
        runs.save(saved_path)
    other.unlink()
    assert saved_path.read_bytes() == before
    assert list(saved_path.parent.iterdir()) == [saved_path]
    with pytest.raises(InputError, match="netCDF"):
        runs.save(saved_path.with_suffix(".csv"))


def test_bytes_unwritten_on_full_disk_read_as_zeros(tmp_path, full_disk):
    buffer, failure = bytearray(b"stray"), pytest.raises(OSError, match="too large")
    with full_disk(2), failure, _DeferredErrorFile(tmp_path / "a.nc") as file:
        file.write(b"12345")
        file.seek(0)
        file.readinto(buffer)
    assert buffer == b"12\0\0\0"
