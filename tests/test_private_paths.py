"""Omission of the local machine's directory names from every result."""

import shlex
from pathlib import Path

import pytest

from mfode.analysis.sections.ode import OdeSection
from mfode.analysis.sections.reproduction import remove_directories
from mfode.base.files.private_paths import omit_directories
from mfode.cli.app import run

MODEL = """
import mfode, pathlib
def make(table, scale=1):
    return mfode.models.sender_receiver(pathlib.Path(table), 2)
"""


@pytest.fixture
def private_directory(tmp_path, monkeypatch):
    directory = tmp_path / "alice"
    directory.mkdir()
    (directory / "model.py").write_text(MODEL)
    (directory / "payoff.csv").write_text("1,0\n0,2\n")
    (directory / "prior.csv").write_text("0.25,0.75\n")
    monkeypatch.chdir(tmp_path)
    return directory


@pytest.mark.parametrize(
    "line",
    [
        "analyze {0}/model.py:make:table={0}/payoff.csv,scale=1/2 --prior {0}/prior.csv --out {1}",
        "simulate {0}/model.py:make:table={0}/payoff.csv --out {1}/a.nc --plot {1}/a.svg",
        "sweep {0}/model.py:make:table={0}/payoff.csv --out {1}/a.nc --out {1}/a.json",
        "sweep {0}/model.py:make --parameter table={0}/payoff.csv --out {1}/a.tex --out {1}/a.nc",
    ],
    ids=["analyze", "simulate", "sweep", "swept path"],
)
def test_output_files_contain_no_absolute_path(private_directory, monkeypatch, line):
    # A report's ODE takes long to compile, and is given no path.
    monkeypatch.setattr(OdeSection, "run_trials", lambda *_: {})
    output_directory = private_directory / "out"
    output_directory.mkdir()
    arguments = [word.format(private_directory, output_directory) for word in line.split()]
    assert run([*arguments, "--rounds", "100", "--runs", "5"]) == 0
    contents = {path.name: path.read_bytes() for path in output_directory.iterdir()}
    assert any(b"payoff.csv" in content for content in contents.values())
    assert not [name for name, content in contents.items() if b"alice" in content]


def test_only_absolute_paths_are_shortened(private_directory):
    directory = private_directory.rename(private_directory.with_name("my files, v=2"))
    text = f"{directory}/model.py:make:cost=1/2,table={directory}/payoff.csv"
    assert omit_directories(text) == "model.py:make:cost=1/2,table=payoff.csv"
    for unchanged in ("alice/model.py", "states=/a,/", "1 / 2", "/" + "x" * 5000):
        assert omit_directories(unchanged) == unchanged


def test_command_is_omitted_if_file_names_collide(private_directory):
    Path("payoff.csv").touch()
    words = ["2x2", "--payoff", f"{private_directory}/payoff.csv"]
    assert shlex.join(remove_directories(words)) == "2x2 --payoff payoff.csv"
    for other in ("payoff.csv", str(Path("payoff.csv").resolve())):
        assert remove_directories([*words, "--sender-payoff", other]) == []
