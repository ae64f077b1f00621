import json
import shlex
from pathlib import Path

import pytest
from page_parser import ParsedPage

from mfode.cli.app import run


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_smallest_game_prints_summary_and_report_path(capsys):
    Path("report").mkdir()
    Path("report/report.html").write_text("user data")
    assert run(["analyze", "1x1", "--runs", "30"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("1×1 game, seed ")
    assert lines[-1] == f"Report: {Path('report/report.html')}"
    assert "report.earlier-1.html" in lines[-2]
    assert "no unstable equilibrium" in ParsedPage(Path("report/report.html")).text


def test_other_jobs_report_is_archived_unless_overwritten(capsys, monkeypatch):
    def build_stub_files(analysis):
        return dict.fromkeys(["report.html", "analysis.json"], b"seed %d" % analysis.seed)

    monkeypatch.setattr("mfode.analysis.report.html.build_report_files", build_stub_files)
    for options in ("1", "2", "3 --overwrite"):
        assert run(f"analyze 1x1 --runs 2 --seed {options}".split()) == 0
    pages = {page.parent.name: page.read_text() for page in Path("report").rglob("report.html")}
    assert pages == {"report": "seed 3", "earlier-1": "seed 1"}
    assert capsys.readouterr().out.count("earlier-1") == 1


def test_printed_command_reproduces_json(capsys):
    game = ["2x2", "--prior", "0.6,0.4", "--reward", "1,2;1/2,1", "--initial", "0.5"]
    names = ["--states=-it's,$HOME", "--signals", "a b,c"]
    assert run(["analyze", *game, *names, "--rounds", "1e5", "--runs", "40", "--json"]) == 0
    first = json.loads(capsys.readouterr().out)
    assert (first["simulation"]["runs"], first["simulation"]["rounds"]) == (40, 10**5)
    assert first["game"]["states"] == ["-it's", "$HOME"]
    assert json.loads(Path("report/analysis.json").read_text()).items() <= first.items()

    command = shlex.split(ParsedPage(Path(first["report"])).blocks["command"])
    assert run([*command[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == first


@pytest.mark.parametrize(
    "arguments",
    [
        "0x3",
        "3x",
        "3x3 --initial -1",
        "3x3 --prior 0.5,0.5",
        "2x2 --prior 0.5,0.6",
        "3x3 --rounds 2.5",
        "3x3 --rounds 0",
        "3x3 --rounds 1e16",
        "3x3 --runs 0",
        "3x3 --runs 1e14",
        "3x3 --seed -1",
    ],
)
def test_invalid_input_prints_one_line_and_creates_no_directory(arguments, capsys):
    assert run(["analyze", *arguments.split()]) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert error.startswith("mfode: error: ")
    assert not Path("report").exists()
