"""The gallery, and the command that draws it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import mfode
from mfode.cli.app import run
from mfode.gallery.catalogue import FIGURES
from mfode.gallery.theory import PAPER_POINTS

COMMITTED_DIRECTORY = Path(__file__).parents[2] / "figures"


def test_paper_points_have_published_properties():
    complete, perfect, suboptimal = map(mfode.classify, PAPER_POINTS.values())
    assert complete.support.all()
    assert complete.H == 1
    assert min(perfect.game.shape) == perfect.H
    assert suboptimal.family.has_property_p
    assert (suboptimal.H, suboptimal.game.shape) == (4, (5, 5))
    assert complete.in_gamma and perfect.stable and suboptimal.stable


def test_figures_command_draws_every_figure(tmp_path, capsys):
    assert run(["figures", "--out", str(tmp_path / "new"), "--format", "pdf", "--json"]) == 0
    files = [Path(name) for name in json.loads(capsys.readouterr().out)["files"]]
    assert [file.name for file in files] == [f"{name}.pdf" for name in FIGURES]
    assert all(b"/FontFile2" in file.read_bytes() for file in files)


def test_output_bytes_are_independent_of_process_and_rc_params(tmp_path):
    arguments = ["figures", "atlas", "growth", "slice", "--format", "pdf,svg,png", "--out"]
    assert run([*arguments, str(tmp_path / "first")]) == 0
    (tmp_path / "matplotlibrc").write_text(
        "text.usetex: True\nsavefig.bbox: tight\naxes.grid: True"
    )
    environment = os.environ | {"MATPLOTLIBRC": str(tmp_path), "PYTHONHASHSEED": "7"}
    command = [sys.executable, "-m", "mfode", *arguments, str(tmp_path / "second")]
    subprocess.run(command, env=environment, check=True, capture_output=True, timeout=300)
    first, second = (
        {file.name: file.read_bytes() for file in (tmp_path / directory).glob("[!.]*")}
        for directory in ("first", "second")
    )
    assert len(first) == 9
    assert first == second


def test_committed_gallery_is_complete_and_under_size_limit():
    files = list(COMMITTED_DIRECTORY.glob("[!.]*"))
    assert {file.name for file in files} == {
        f"{name}.{suffix}" for name in FIGURES for suffix in ("pdf", "png")
    }
    assert sum(file.stat().st_size for file in files) < 3_000_000


@pytest.mark.parametrize(
    ("arguments", "message_pattern"),
    [(["atlass"], "no figure 'atlass'"), (["--format", "jpg"], "pdf, svg")],
)
def test_invalid_options_write_nothing(arguments, message_pattern, tmp_path, capsys):
    assert run(["figures", *arguments, "--out", str(tmp_path / "new")]) == 2
    assert message_pattern in capsys.readouterr().err
    assert not (tmp_path / "new").exists()
