"""The same numbers on threads and on a real Dask cluster, even if a process is killed."""

import logging
import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import xarray
from xarray.testing import assert_identical

from mfode import sweep
from mfode.cli.app import run
from mfode.sweeps.cluster import connect

distributed = pytest.importorskip("distributed")

WEIGHTS = list(range(1, 9))
RULES = ["roth-erev", "roth-erev:forgetting=0.001"]
SETTINGS = {"initial": WEIGHTS, "rules": RULES, "rounds": [100, 10**5], "runs": 20, "rng": 1}
COMMAND = (
    f"sweep 2x2 3x3 --initial {','.join(map(str, WEIGHTS))} --rule {RULES[0]} --rule {RULES[1]} "
    "--rounds 100,1e5 --runs 20 --seed 1"
).split()
BLOCK_COUNT = 32


@pytest.fixture(scope="module")
def serial_result():
    return sweep([2, 3], **SETTINGS, workers=1)


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    ) as started:
        yield started


def count_saved_blocks(out):
    checkpoint = out.with_name(out.name + ".progress")
    return len(re.findall(r"\n\w+ \[", checkpoint.read_text())) if checkpoint.exists() else 0


def wait_for_blocks(out, count, is_running):
    while count_saved_blocks(out) < count:
        assert is_running()
        time.sleep(0.002)


def test_threaded_result_matches_serial(serial_result):
    assert_identical(sweep([2, 3], **SETTINGS, workers=3), serial_result)


def test_cluster_result_matches_serial_after_worker_is_killed(serial_result, cluster, tmp_path):
    out = tmp_path / "grid.nc"
    with connect(cluster.scheduler_address) as client, ThreadPoolExecutor(1) as background:
        processes = set(client.run(os.getpid).values())
        assert len(processes - {os.getpid()}) == 2
        result = background.submit(sweep, [2, 3], **SETTINGS, executor=client, out=out)
        wait_for_blocks(out, 3, lambda: not result.done())
        psutil.Process(processes.pop()).kill()
        assert count_saved_blocks(out) < BLOCK_COUNT
        assert_identical(result.result(), serial_result)
    assert cluster.scheduler.n_tasks >= BLOCK_COUNT


def test_killed_command_resumes_with_identical_result(serial_result, cluster, tmp_path):
    out = tmp_path / "grid.nc"
    arguments = [*COMMAND, "--out", str(out), "--scheduler", cluster.scheduler_address]
    with subprocess.Popen([sys.executable, "-m", "mfode", *arguments]) as command:
        try:
            wait_for_blocks(out, 3, lambda: command.poll() is None)
        finally:
            command.kill()
    assert count_saved_blocks(out) < BLOCK_COUNT
    assert not out.exists()
    assert run(arguments) == 0
    assert (
        count_saved_blocks(out) <= BLOCK_COUNT + 1
    )  # only a line that was truncated is simulated twice
    assert_identical(xarray.load_dataset(out), serial_result)


def test_rule_file_runs_on_workers_and_propagates_errors(cluster, tmp_path):
    (tmp_path / "rule.py").write_text(
        "import mfode\n"
        "class Stepping(mfode.rules.Rule):\n"
        "    step: float = 1\n"
        "    def update(self, urn, play):\n"
        "        urn[play.choice] += self.step * play.payoff\n"
    )
    settings = {"rules": str(tmp_path / "rule.py"), "rounds": 100, "runs": 5, "rng": 1}
    with connect(cluster.scheduler_address) as client:
        # One worker is enough, and each would compile the rule.
        worker = client.get_executor(pure=False, workers=min(client.nthreads()))
        result = sweep(2, **settings, executor=worker)
        with pytest.raises(ValueError, match="negative weight"):
            sweep(2, **settings, parameters={"step": [-5]}, executor=worker)
    assert result.expected_success.item() > 0.5


def test_unreachable_scheduler_reports_one_line_error(capsys):
    with socket.socket() as reserved:  # bound, so that nothing else can be there, but not listening
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert run(["sweep", "2x2", "--scheduler", address]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"cannot reach a Dask scheduler at {address}" in line


def test_empty_scheduler_address_is_rejected(capsys):
    assert run(["sweep", "2x2", "--scheduler", ""]) == 2
    assert "the value after --scheduler is empty" in capsys.readouterr().err


@pytest.mark.parametrize("address", ["no-scheme://", "tcp://"])
def test_malformed_scheduler_address_is_rejected(address, capsys):
    assert run(["sweep", "2x2", "--scheduler", address]) == 2
    assert "tcp://HOST:PORT" in capsys.readouterr().err
