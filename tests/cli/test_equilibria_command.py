import json
import subprocess
import sys

import pytest

from mfode.cli.app import run

COUNT_KEYS = ("classes", "labelled", "stable_classes", "stable_labelled")


def run_json_command(capsys, line):
    assert run(["equilibria", *line.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("line", "counts"),
    [
        ("3x3", (5, 31, 2, 15)),
        ("3x3 --lambda", (5, 31, 2, 15)),
        ("3x3 --stable", (2, 15, 2, 15)),
        ("3x3 --boundary", (11, 102, 8, 87)),
        ("3x3 --boundary --lambda --stable", (8, 87, 8, 87)),
        ("2x1 --prior 0.6,0.4", (0, 0, 0, 0)),
        ("2x300 --stable", (150, 2**300 - 2) * 2),
    ],
)
def test_counts_agree_with_and_without_count_option(capsys, line, counts):
    listed, counted = run_json_command(capsys, line), run_json_command(capsys, f"{line} --count")
    assert tuple(listed[key] for key in COUNT_KEYS) == counts
    families = listed.pop("families")
    assert listed == counted
    assert (len(families), sum(family["copies"] for family in families)) == counts[:2]


def test_family_json_has_documented_keys(capsys):
    family = run_json_command(capsys, "3x3 --spectra")["families"][3]
    assert family["support"] == [[1, 1, 0], [1, 0, 1], [0, 1, 1]]
    assert [family[key] for key in ("copies", "H", "dimension", "stable")] == [6, "3/2", 0, False]
    assert family["eigenvalues"][:2] == pytest.approx([1.5, 0.75])
    assert run_json_command(capsys, "3x3 --lambda")["families"][0]["dimension"] == 2


def test_out_option_saves_table(capsys, tmp_path):
    assert run(["equilibria", "3x3", "--out", str(tmp_path / "table.csv")]) == 0
    assert "5 classes (31 labelled)" in capsys.readouterr().out
    assert len((tmp_path / "table.csv").read_text(encoding="utf-8").splitlines()) == 6


@pytest.mark.parametrize("line", ["8x8", "0x3", "3x3 --out table.doc", "3x3 --count --spectra"])
def test_invalid_arguments_print_one_line_error(capsys, line):
    assert run(["equilibria", *line.split()]) == 2
    captured = capsys.readouterr()
    assert (captured.out, len(captured.err.splitlines())) == ("", 1)


def test_census_imports_no_heavy_library():
    script = (
        "import sys; from mfode.cli.app import run;"
        "run(['equilibria', '4x4', '--spectra', '--json']);"
        "sys.exit(bool({'numba', 'sympy', 'scipy', 'networkx'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
