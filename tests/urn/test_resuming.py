"""Resumption of an interrupted simulation from its checkpoint."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import mfode
from mfode.base.files.checkpoint import Checkpoint, open_checkpoint
from mfode.cli.app import run
from mfode.urn import scheduling

GAME = mfode.Game(2, 3)
SIMULATE_COMMAND = "simulate 2x3 --rounds 100 --runs 12 --workers 1"


@pytest.fixture(autouse=True)
def saved_keys(tmp_path, monkeypatch):
    """Return the keys of the saved blocks. A simulation's blocks have two runs here."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(scheduling, "_ROUNDS_PER_BLOCK", 200)
    monkeypatch.setattr(scheduling, "_VECTORIZED_RUN_COUNT", 1)
    save_block, keys = Checkpoint.save_block, []
    monkeypatch.setattr(
        Checkpoint,
        "save_block",
        lambda *arguments: (save_block(*arguments), keys.append(arguments[1])),
    )
    return keys


@contextmanager
def interrupt_after(blocks):
    save_block, remaining = Checkpoint.save_block, iter(range(blocks))

    def save_or_interrupt(*arguments):
        if next(remaining, None) is None:
            raise KeyboardInterrupt
        save_block(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Checkpoint, "save_block", save_or_interrupt)
        yield


def read_saved_seed():
    return int(Path("a.nc.progress").read_text().split('"seed": ')[1].split(",")[0])


@pytest.mark.parametrize("blocks", [0, 2])
@pytest.mark.parametrize(
    "options",
    [{"record": "log"}, {"method": "step", "history": True}, {"rule": "softmax", "record": 3}],
)
def test_resumed_simulation_matches_uninterrupted_one(saved_keys, options, blocks):
    with interrupt_after(blocks), pytest.raises(KeyboardInterrupt):
        mfode.simulate(GAME, 100, 12, out="a.nc", workers=1, **options)
    uninterrupted = mfode.simulate(GAME, 100, 12, rng=read_saved_seed(), **options).to_xarray()
    for _ in range(2):  # the second call finds the finished runs
        resumed = mfode.simulate(GAME, 100, 12, out="a.nc", workers=3, **options)
        assert resumed.to_xarray().identical(uninterrupted)
        assert sorted(run for row_bounds in saved_keys for run in range(*row_bounds)) == list(
            range(12)
        )
    assert mfode.load("a.nc").to_xarray().identical(uninterrupted)
    assert "base 64" not in Path("a.nc.progress").read_text()


@pytest.mark.parametrize("resume_option", ["--overwrite", ""])
@pytest.mark.parametrize("command_line", [SIMULATE_COMMAND, "sweep 2x3 --rounds 100 --runs 12"])
def test_interrupted_overwrite_keeps_its_progress(saved_keys, command_line, resume_option):
    assert run(f"{command_line} --initial 2 --out a.nc".split()) == 0
    old = Path("a.nc").read_bytes()
    saved_keys.clear()
    with interrupt_after(4):
        assert run(f"{command_line} --out a.nc --overwrite".split()) == 130
    assert Path("a.nc").read_bytes() == old
    seed = read_saved_seed()
    assert run(f"{command_line} --out a.nc {resume_option}".split()) == 0
    assert len(saved_keys) == len(set(saved_keys)) == 6
    assert run(f"{command_line} --seed {seed} --out b.nc".split()) == 0
    assert Path("a.nc").read_bytes() == Path("b.nc").read_bytes()


def test_extension_into_its_input_file_resumes(saved_keys):
    first = mfode.simulate(GAME, 100, 12, rng=1, record=[10])
    first.save("a.nc")
    command_line = [
        "simulate",
        "a.nc",
        "--rounds",
        "200",
        "--out",
        "a.nc",
        "--overwrite",
        "--workers",
        "1",
    ]
    with interrupt_after(3):
        assert run(command_line) == 130
    assert run(command_line) == 0 and len(saved_keys) == 6
    assert mfode.load("a.nc").to_xarray().identical(first.extend(200).to_xarray())


@pytest.mark.parametrize(
    "change", ["--seed 1", "--method step", "--first-run 1", "--record 3", "--rule softmax"]
)
def test_different_job_does_not_overwrite_unfinished_checkpoint(change, capsys):
    with interrupt_after(1):
        run(f"{SIMULATE_COMMAND} --out a.nc".split())
    before = Path("a.nc.progress").read_bytes()
    assert run(f"{SIMULATE_COMMAND} --out a.nc {change}".split()) == 2
    assert "an unfinished simulation with other settings" in capsys.readouterr().err
    assert Path("a.nc.progress").read_bytes() == before


def test_seed_is_not_reused_after_result_is_moved():
    first = mfode.simulate(GAME, 10, out="a.nc")
    Path("a.nc").rename("first.nc")
    assert mfode.simulate(GAME, 10, out="a.nc").seed != first.seed


def test_block_round_trips_and_is_read_only_from_its_own_checkpoint():
    block = {"urn": np.array([[np.nan, -0.0], [np.inf, 0.1]]), "moves": np.ones((0, 3), np.int16)}
    for name in ("a", "b"):
        with open_checkpoint("job", [name], False, retains_blocks=True) as checkpoint:
            checkpoint.start_or_resume({"name": name})
            checkpoint.save_block((name, 1), block)
    with Path("a.progress").open("a") as file:
        file.write("\n" + Path("b.progress").read_text())
    with open_checkpoint("job", ["a"], False) as checkpoint:
        checkpoint.start_or_resume({"name": "a"})
        ((key, loaded),) = checkpoint.read_blocks()
    assert key == ("a", 1)
    for name, array in block.items():
        assert (loaded[name].dtype, loaded[name].shape) == (array.dtype, array.shape)
        assert loaded[name].tobytes() == array.tobytes()
