"""Behaviour on Windows, on macOS, in a container and in a spreadsheet."""

import errno
import json
import os
import subprocess
import sys
import tomllib
from fractions import Fraction
from pathlib import Path

import pandas as pd
import pytest
from packaging.requirements import Requirement

import mfode
from mfode import InputError, LimitError
from mfode.base.files.atomic_write import check_writable, make_writable_directory
from mfode.base.runtime import memory
from mfode.base.table import Table
from mfode.cli.app import run


@pytest.mark.parametrize(
    "check", [make_writable_directory, lambda directory: check_writable(directory / "runs.nc")]
)
def test_unwritable_output_directory_raises_without_retry(check, tmp_path, monkeypatch):
    check(tmp_path)
    assert not list(tmp_path.iterdir())
    attempts = []

    def deny_access(path, *_):
        attempts.append(path)
        raise PermissionError(errno.EACCES, "Access is denied")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="Access is denied"):
        patch.setattr(os, "open", deny_access)
        check(tmp_path)
    assert [path.parent for path in attempts] == [tmp_path]


def test_import_leaves_stdout_unchanged_and_commands_print_utf8_under_cp1252():
    script = (
        "import sys, mfode.cli.app\n"
        "assert 'write' not in vars(sys.stdout) and sys.stdout.encoding == 'cp1252'\n"
        "mfode.cli.app.main()"
    )
    command = [sys.executable, "-c", script, "equilibria", "2x2", "--lambda"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.check_output(command, env=environment, encoding="utf-8")
    assert "2×2" in output and "Λ" in output


def test_csv_is_spreadsheet_safe_and_readable_by_pandas(tmp_path):
    rows = [["3×3", Fraction(3, 2)], ["3/2", Fraction(-1, 3)], ["1-2", Fraction(2)]]
    Table(["game", "H"], rows).save(tmp_path / "a.csv")
    text = "game,H\n3×3,1.5\n'3/2,-0.3333333333333333\n'1-2,2\n"
    assert (tmp_path / "a.csv").read_bytes() == text.encode("utf-8-sig")
    frame = pd.read_csv(tmp_path / "a.csv")
    assert (frame["game"][0], list(frame["H"])) == ("3×3", [1.5, -1 / 3, 2])


@pytest.mark.parametrize(
    ("states", "signals"),
    [(["θ", "é"], ["α", "β"]), (["1-2", "=x"], ["-ing", "+"]), (["'-a", "-a"], ["'tis", "@b"])],
)
def test_exported_csv_labels_round_trip(tmp_path, capsys, states, signals):
    rows = [[states[0], Fraction(3, 2), 0], [states[1], 0, Fraction(3, 2)]]
    Table(["", *signals], rows).save(tmp_path / "a.csv")
    assert run(["classify", str(tmp_path / "a.csv"), "--json"]) == 0
    game = json.loads(capsys.readouterr().out)["game"]
    assert (game["states"], game["signals"]) == (states, signals)


@pytest.mark.parametrize(
    ("system", "processor", "allows_newer"),
    [("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "x86_64", True)],
)
def test_intel_mac_requires_numba_version_with_wheel(system, processor, allows_newer):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    machine = {"sys_platform": system, "platform_machine": processor}
    ranges = [
        requirement.specifier
        for requirement in map(Requirement, project["project"]["dependencies"])
        if requirement.name == "numba"
        and (not requirement.marker or requirement.marker.evaluate(machine))
    ]
    assert all("0.62.1" in versions for versions in ranges)
    assert all("0.63.0" in versions for versions in ranges) == allows_newer


@pytest.mark.parametrize(
    ("line", "directory", "limit_name", "usage_name", "cache_key"),
    [
        ("0::/job/step", "job", "max", "current", "inactive_file"),
        (
            "4:memory:/job/step",
            "memory/job",
            "limit_in_bytes",
            "usage_in_bytes",
            "total_active_file",
        ),
        ("4:memory:/docker/1f", "memory", "limit_in_bytes", "usage_in_bytes", "total_active_file"),
    ],
)
def test_cgroup_memory_limit_is_detected(
    line, directory, limit_name, usage_name, cache_key, tmp_path, monkeypatch
):
    (tmp_path / "own").write_text(f"1:cpu:/\n{line}\n")
    for group, limit in ((tmp_path / directory, 5 * 10**8), (tmp_path / directory / "step", "max")):
        group.mkdir(parents=True)
        for name, text in {
            limit_name: limit,
            usage_name: 4 * 10**8,
            "stat": f"{cache_key} {10**8}",
        }.items():
            (group / f"memory.{name}").write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_PROCESS_CGROUP_FILE", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    memory.check_memory(2 * 10**8, "this", "")
    with pytest.raises(LimitError, match=r"0\.2 GB are free"):
        mfode.simulate(mfode.Game(2, 2), 100, runs=10**5, record=100)
