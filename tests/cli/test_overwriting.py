"""File ownership: a command replaces a file only if the same job wrote it, or with --overwrite."""

import errno
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import mfode
from mfode.base.files import lock
from mfode.base.files.checkpoint import open_checkpoint, open_output_files
from mfode.cli.app import run

SIMULATE, SWEEP = "simulate 2x2 --rounds 100 --runs 5", "sweep 2x2 --rounds 10,1e2 --runs 5"

# A command, the file that it writes, and an option that changes the job's identity.
JOBS = [
    (f"{SIMULATE} --out a.nc", "a.nc", "--initial 2"),
    (f"{SIMULATE} --out a.csv", "a.csv", "--seed 1"),
    (f"{SIMULATE} --plot a.svg", "a.svg", "--prior 0.9,0.1"),
    (f"{SWEEP} --out a.csv", "a.csv", "--initial 2"),
    (f"{SWEEP} --out b.csv --plot a.svg", "a.svg", "--initial 2"),
    ("equilibria 2x2 --out a.csv", "a.csv", "--stable"),
    ("verify --claim 9 --out a.csv", "a.csv", "--claim 13"),
    ("figures perfect-graph --format svg --out .", "perfect-graph.svg", None),
]


def read_files():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(("command_line", "file_name", "extra_option"), JOBS)
def test_foreign_or_edited_file_is_replaced_only_with_overwrite(
    run_command, command_line, file_name, extra_option
):
    def check_rejected(command_line):
        files_before = read_files()
        exit_code, stdout, stderr = run_command(command_line)
        assert (exit_code, stdout, stderr.count("\n")) == (2, "", 1) and "--overwrite" in stderr
        assert read_files() == files_before

    file = Path(file_name)
    file.write_text("user data")
    check_rejected(command_line)
    assert run_command(f"{command_line} --overwrite").exit_code == 0
    written_bytes = file.read_bytes()
    assert written_bytes != b"user data"
    assert run_command(command_line).exit_code == 0 and file.read_bytes() == written_bytes
    if extra_option:
        check_rejected(f"{command_line} {extra_option}")
    file.write_bytes(written_bytes + b" and my note")
    check_rejected(command_line)


SYMBOLIC_MODEL = (
    "import mfode, sympy\n"
    "model = mfode.models.sender_receiver([[sympy.Symbol('c'), 0], [0, %s]], 2)"
)


@pytest.mark.parametrize(
    ("command_line", "file_name", "template"),
    [
        ("bifurcations 2x2 --prior p,1-p --payoff w.csv", "w.csv", "1,0\n0,%s\n"),
        ("bifurcations 2x2 --prior p,1-p --reward w.csv", "w.csv", "1,1\n1,%s\n"),
        ("bifurcations m.py --between 0,5", "m.py", SYMBOLIC_MODEL),
        ("verify m.py --claim rate", "m.py", SYMBOLIC_MODEL),
        ("verify 2x2 --claim 9 --reward w.csv", "w.csv", "1,1\n1,%s\n"),
        ("equilibria 2x2 --payoff w.csv", "w.csv", "1,0\n0,%s\n"),
        (f"{SIMULATE} --reward w.csv", "w.csv", "1,1\n1,%s\n"),
        (f"{SWEEP} --reward w.csv", "w.csv", "1,1\n1,%s\n"),
        (f"{SWEEP} --initial w.csv", "w.csv", "1,1\n1,%s\n"),
    ],
)
def test_job_identity_depends_on_input_contents_and_not_on_paths(
    run_command, command_line, file_name, template
):
    Path(file_name).write_text(template % 2)
    assert run_command(f"{command_line} --out a.csv").exit_code == 0
    assert (
        run_command(f"{command_line.replace(file_name, f'./{file_name}')} --out a.csv").exit_code
        == 0
    )
    Path(file_name).write_text(template % 3)
    files_before = read_files()
    assert (
        "with other settings" in run_command(f"{command_line} --out a.csv").stderr
        and read_files() == files_before
    )


def test_existing_output_is_rejected_before_simulation(run_command):
    Path("a.pdf").write_text("user data")
    for command_line in ("simulate 3x3 --method step", "sweep 3x3 --rule softmax"):
        assert (
            "a.pdf exists"
            in run_command(f"{command_line} --rounds 1e12 --runs 9 --plot a.pdf").stderr
        )


@pytest.mark.parametrize(
    "command_line",
    [
        "simulate a.nc --rounds 1000 --out a.nc",
        "simulate a.nc --out a.nc",
        f"{SIMULATE} --reward w.csv --out w.csv",
        f"{SWEEP} --reward w.csv --out w.csv",
        "equilibria 2x2 --reward w.csv --out w.csv",
    ],
)
def test_command_does_not_overwrite_its_input(run_command, command_line):
    Path("w.csv").write_text("1,2\n2,1\n")
    run_command(f"{SIMULATE} --out a.nc")
    files_before = read_files()
    assert "--overwrite" in run_command(command_line).stderr and read_files() == files_before


def test_gallery_retains_ownership_of_figures_from_earlier_calls(run_command):
    for arguments in ("perfect-graph", "complete-graph --overwrite", "perfect-graph"):
        assert run_command(f"figures {arguments} --format svg").exit_code == 0


@pytest.mark.parametrize("file_name", ["x.py", "x", "x.csv"])
def test_runs_are_saved_only_as_netcdf(run_command, file_name):
    Path(file_name).write_text("user data")
    with pytest.raises(mfode.InputError, match=r"\.nc"):
        mfode.simulate(mfode.Game(2, 2), 10).save(file_name)
    assert Path(file_name).read_text() == "user data"


@pytest.mark.parametrize("command_line", [SWEEP, SIMULATE, "equilibria 2x2"])
def test_locked_file_is_rejected_even_with_overwrite(run_command, command_line):
    with open_checkpoint("sweep", ["first.csv", "a.csv"], False):
        assert (
            "another job is writing a.csv"
            in run_command(f"{command_line} --out a.csv --overwrite").stderr
        )
    assert run_command(f"{command_line} --out a.csv").exit_code == 0


def test_killed_job_files_are_deleted_by_next_job(run_command):
    script = (
        "from mfode.base.files.checkpoint import open_checkpoint\n"
        "from mfode.base.files.atomic_write import write_atomically\n"
        "with open_checkpoint('sweep', ['a.csv', 'b.pdf'], False), "
        "write_atomically('b.pdf') as path:\n"
        "    path.write_text('half'); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as other_process:
        other_process.stdout.readline()
        live_paths = set(Path().rglob("*"))
        assert "another job is writing" in run_command(f"{SWEEP} --out a.csv").stderr
        start_time = time.monotonic()
        with pytest.raises(mfode.InputError), lock.reserve_files([Path("a.csv")]):
            pass
        assert set(Path().rglob("*")) == live_paths and len(live_paths) == 6
        other_process.kill()
    with lock.reserve_files([Path("a.csv")]):
        assert time.monotonic() - start_time < lock._LEASE_SECONDS / 2
    assert run_command(f"{SWEEP} --out a.csv").exit_code == 0
    assert sorted(map(str, read_files())) == ["a.csv", "a.csv.progress"]


def test_suspended_local_job_files_are_preserved(run_command, monkeypatch):
    monkeypatch.setattr(lock, "_LEASE_SECONDS", 0.1)
    with lock.create_staging_directory(Path()) as directory:
        lock_path = directory.with_suffix(".mfode-lock")
        lock_text = lock_path.read_text()
    # The holder is a live process that does not renew its lease.
    lock_path.write_text(lock_text)
    directory.mkdir()
    with lock.reserve_files([Path("a.csv")]):
        time.sleep(0.15)
    assert set(Path().iterdir()) == {lock_path, directory}


def test_locks_of_killed_remote_job_expire_together(run_command, monkeypatch):
    monkeypatch.setattr(lock, "_LEASE_SECONDS", 0.3)
    paths = [Path(f"{index}.csv") for index in range(30)]
    with lock.reserve_files(paths), lock.create_staging_directory(Path()):
        lock_texts = {path: path.read_text() for path in Path().glob(".*lock")}
    for path, lock_text in lock_texts.items():
        assert socket.gethostname() in lock_text
        path.write_text(lock_text.replace(socket.gethostname(), "another-host"))
        path.with_suffix(".mfode-partial").mkdir()
    start_time = time.monotonic()
    with lock.reserve_files(paths[:-1]):
        assert 0.3 <= time.monotonic() - start_time < 29 * 0.3
    assert not read_files()


@pytest.mark.parametrize("error_code", [errno.ENOLCK, errno.ENOSYS])
def test_jobs_exclude_each_other_on_a_file_system_without_locks(
    run_command, monkeypatch, error_code
):
    def raise_lock_error(*arguments):
        raise OSError(error_code, os.strerror(error_code))

    for function_name in ("flock", "lockf"):
        monkeypatch.setattr(pytest.importorskip("fcntl"), function_name, raise_lock_error)
    with open_checkpoint("sweep", ["a.csv"], False):
        assert "another job is writing a.csv" in run_command("equilibria 2x2 --out a.csv").stderr
    assert run_command("equilibria 2x2 --out a.csv").exit_code == 0


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot handle SIGTERM")
def test_sigterm_leaves_no_lock_file(run_command):
    script = (
        "import mfode.cli.app, mfode.equilibrium\n"
        "mfode.equilibrium.equilibria = lambda *_, **__: (print(flush=True), input())\n"
        "mfode.cli.app.main()"
    )
    arguments = [sys.executable, "-c", script, "equilibria", "2x2", "--out", "a.csv"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        assert list(Path().glob(".*lock"))
        job.terminate()
        assert job.wait() == 128 + signal.SIGTERM
    assert [path.name for path in read_files()] == [".a.csv.mfode"]


def test_file_created_during_job_is_preserved(run_command):
    with open_output_files("ledger", ["a.csv"], True, {}) as checkpoint:
        Path("a.csv").write_text("user data")
        with pytest.raises(mfode.InputError, match="changed while this job ran"):
            checkpoint.write("a.csv", lambda path: path.write_text("the job's"))
    assert Path("a.csv").read_text() == "user data"


@pytest.mark.parametrize(
    ("command_line", "file_name"),
    [
        (f"{SIMULATE} --plot a.svg", "a.svg"),
        (f"{SWEEP} --plot a.svg", "a.svg"),
        ("figures perfect-graph complete-graph --format svg --out .", "complete-graph.svg"),
    ],
)
def test_closed_pipe_does_not_prevent_file_output(
    run_command, monkeypatch, command_line, file_name
):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with (
        os.fdopen(write_descriptor, "w", buffering=1, encoding="utf-8") as pipe,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stdout", pipe)
        assert run(command_line.split()) == 141
    assert b"</svg>" in Path(file_name).read_bytes()
