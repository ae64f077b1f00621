"""``mfode simulate``."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest

import mfode


@pytest.fixture
def run_command(run_command):
    return lambda command_line: run_command(f"simulate {command_line}")


def test_json_output_matches_library_result(run_command):
    exit_code, output, _ = run_command("3X3 --rounds 1e6 --runs 200 --seed 1 --above 0.9 --json")
    document, runs = json.loads(output), mfode.simulate(mfode.Game(3, 3), 10**6, 200, rng=1)
    assert (exit_code, document["seed"], document["rounds"]) == (0, 1, 10**6)
    assert document["means"]["expected_success"]["value"] == runs.expected_success.mean()
    assert document["shares"][0]["value"] == np.mean(runs.expected_success > 0.9)
    assert document["outcomes"]["settled"][0]["H"] == "3"
    assert document["outcomes"]["unsettled"]["count"] == np.sum(~runs.settled)


def test_printed_seed_reproduces_output(run_command):
    game = "2x2 --prior 0.9,0.1 --reward 1,2;3,1"
    command_line = f"{game} --rounds 1_000 --runs 20 --rule softmax:temperature=5"
    output = run_command(command_line).stdout
    assert (
        run_command(f"{command_line} --seed {re.search(r'seed ([0-9]+)', output)[1]}").stdout
        == output
    )


def test_saved_runs_are_extended(run_command):
    assert (
        run_command("3x3 --rounds 1000 --runs 9 --seed 1 --record 10,1e2 --out a.nc").exit_code == 0
    )
    assert run_command("a.nc --rounds 1e9 --record 3 --out a.nc --overwrite").exit_code == 0
    expected = mfode.simulate(mfode.Game(3, 3), 1000, 9, rng=1, record=[10, 100])
    assert mfode.load("a.nc").to_xarray().identical(expected.extend(10**9, record=3).to_xarray())
    assert run_command("a.nc --rounds 1e10 --seed 2").exit_code == 2


def test_saved_runs_are_not_extended_without_rounds_option(run_command):
    original_output = run_command("3x3 --rounds 1000 --runs 9 --out a.nc")
    assert run_command("a.nc") == original_output


def test_summary_and_seed_are_printed_when_disk_is_full(run_command, full_disk):
    with full_disk(10_000):
        exit_code, output, errors = run_command("3x3 --rounds 1000 --runs 9 --out a.nc")
    assert exit_code == 2 and "too large" in errors
    assert "seed" in output and "expected success" in output


@pytest.mark.parametrize(("table", "rows"), [("outcomes", 3), ("graphs", 16), ("runs", 20)])
def test_tables_are_saved(run_command, table, rows):
    assert run_command(f"3x3 --runs 20 --seed 1 --table {table} --out t.csv").exit_code == 0
    records = list(csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines()))
    assert len(records) == rows
    assert "limit graph" in records[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--rounds 2.5", "an integer"),
        ("--runs -3", "at least 1"),
        ("--runs 1e13", "memory"),
        ("--out missing/runs.nc", "no directory"),
        ("--out runs.xlsx", "choose .nc"),
        ("--record log", "needs --out"),
        ("--confidence 95", "between 0 and 1"),
        ("--measure luck", "no measure"),
        ("--above high", "threshold"),
        ("--above 95", "for 95%, give 0.95"),
        ("--above 3.5 --measure H", "from 0 to 3"),
        ("--above 2 --measure mutual_information", "from 0 to 1.58"),
        ("--above -1 --measure p", "at least 0"),
        ("--record 1,500 --out a.nc", "one number as 1e6"),
        ("--rule softmax", "softmax cannot leap"),
        ("--runs 101", "leave the method as auto"),
        ("--plot a.jpg", "must end in"),
        ("--plot a.pdf --most 0", "at least 1"),
        ("--most 3", "needs a --plot"),
        ("--plot a.pdf --record log --measure tested", "no curve"),
        ("--rule softmax --table graphs", "paper's rule alone"),
    ],
)
def test_invalid_input_is_rejected_before_simulation(run_command, options, cause):
    rounds = "" if "--rounds" in options else "--rounds 1e12"
    exit_code, output, errors = run_command(f"3x3 --method step {rounds} {options}")
    assert (exit_code, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors


@pytest.mark.parametrize(
    ("options", "draw"),
    [
        ("", lambda runs: runs.outcomes().plot()),
        ("--table graphs --most 3", lambda runs: runs.outcomes(by="graph").plot(most=3)),
        ("--record log", lambda runs: runs.plot()),
        ("--record log --measure cumulative", lambda runs: runs.plot(measure="cumulative")),
    ],
)
def test_figure_matches_library_figure(run_command, options, draw):
    assert run_command(f"3x3 --rounds 1e4 --runs 9 --seed 1 --plot a.svg {options}").exit_code == 0
    runs = mfode.simulate(mfode.Game(3, 3), 10**4, 9, rng=1, record="log")
    with mfode.plots.off_screen():
        assert Path("a.svg").read_bytes() == mfode.plots.render(draw(runs), "svg")


def test_one_run_and_one_round_are_singular(run_command):
    output = run_command("2x2 --rounds 1 --runs 1").stdout
    assert "Limit graphs of 1 run after 1 round," in output
    assert not re.search(r"\b1 (runs|rounds)", output)


def test_saved_table_caption_names_game_and_seed(run_command):
    run_command("2x2 --rounds 10 --runs 2 --reward 3 --seed 7 --out a.html")
    assert "with reward 3, method auto, seed 7" in Path("a.html").read_text(encoding="utf-8")
