"""The ledger of one game, in Python and on the command line."""

import json
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import mfode
from mfode import Game
from mfode.claims import round_checks
from mfode.claims.registry import STATEMENTS
from mfode.cli.app import run
from mfode.model import formulas

UNEQUAL_REWARD_COMMAND = ["verify", "2x1", "--prior", "2/3,1/3", "--reward", "1;3"]


def collect_verdicts(rows):
    return {row.verdict for row in rows}


@pytest.mark.parametrize(
    "game",
    [
        Game(1, 1),
        Game(2, 3),
        Game(6, 4),
        Game(3, 2, reward=5, initial="1/1000"),
        Game(3, 4, prior=["1/2", "1/4", "1/4"]),
    ],
    ids=str,
)
def test_games_with_equal_rewards_pass(game):
    ledger = mfode.verify(game)
    assert ledger.ok
    assert {row.id for row in ledger} == set(STATEMENTS)
    assert {row.evidence for row in ledger} == {"this size", "exhaustive", "none"}
    for id in ("Proposition 4.1", "Lemma 4.1", "Theorem 2.1"):
        assert [(row.verdict, row.evidence) for row in ledger[id]] == [("holds", "this size")]
    assert collect_verdicts(ledger["(25)"]) == {"holds"}


def test_unequal_rewards_refute_the_submartingale():
    ledger = mfode.verify(Game(2, 1, prior=["2/3", "1/3"], reward=[[1], [3]]))
    (row,) = ledger["Theorem 2.1"]
    assert (row.verdict, row.evidence) == ("failed", "counterexample")
    assert row.values["drift"] == Fraction(-1, 270)
    assert ledger.counts["failed"] == 1
    assert collect_verdicts(ledger["(9)"]) == {"holds"}


def test_ledger_is_truthy_only_if_a_row_holds_and_none_fails():
    ledger = mfode.verify(Game(2, 1, prior=["2/3", "1/3"], reward=[[1], [3]]))
    assert ledger["(9)"] and all(ledger["(9)"])
    assert not ledger and not ledger["Theorem 2.1"] and not ledger["(24)"]


def test_weighted_game_leaves_inapplicable_claims_unchecked():
    ledger = mfode.verify(Game(3, 3, reward=[[1, 2, 3], [2, 1, 1], [3, 1, 2]]))
    for id in ("Lemma 2.1", "Lemma 4.2", "(16)", "Lemma 5.7", "Proposition 6.1"):
        assert collect_verdicts(ledger[id]) == {"unchecked"}
    assert "holds" not in collect_verdicts(ledger["Theorem 2.1"])
    assert (
        collect_verdicts(ledger["Proposition 5.2"])
        == collect_verdicts(ledger["Proposition 6.4"])
        == {"holds"}
    )


def test_information_claim_uses_weighted_form_for_unequal_weights():
    game = Game(2, 2, prior=["9/10", "1/10"])
    x = np.array([[0.8, 0.001], [0.001, 0.198]])
    assert (
        formulas.compute_field(x, game.w_array) * np.log(formulas.compute_efficiency(x))
    ).sum() < 0
    ledger = mfode.verify(game, claims="Mutual information")
    assert ledger[0].statement.startswith("The weighted information I = Σ x log(w y)")
    assert "its weight w" in ledger.summary


def test_rescaled_rows_name_constant_reward():
    for row in mfode.verify(Game(2, 2, reward=2), claims=[3, 5, 16]):
        assert row.verdict == "holds" and "divided by the reward 2" in row.statement


def test_rounds_are_checked_on_the_urns_of_the_game(monkeypatch):
    game, ids = Game(2, 2, initial=[["1/1000", "1/300"], ["1/50", "1/1000"]]), [21, "Prop 4.2"]
    assert collect_verdicts(mfode.verify(game, claims=ids)) == {"holds"}
    # Without their hypothesis that no V_i is below 1, both bounds are false in this game.
    monkeypatch.setattr(round_checks, "_has_mass_below_one", lambda round_: False)
    assert collect_verdicts(mfode.verify(game, claims=ids)) == {"failed"}
    assert mfode.verify(Game(2, 2), claims=ids).ok


def test_statement_without_cases_is_unchecked():
    assert collect_verdicts(mfode.verify(Game(2, 3), claims="Corollary 5.1")) == {"unchecked"}


def test_large_or_invalid_game_is_unchecked_or_raises():
    assert collect_verdicts(mfode.verify(Game(5, 8), claims="Proposition 5.2")) == {"unchecked"}
    with pytest.raises(mfode.LimitError):
        mfode.verify(Game(40, 40))
    with pytest.raises(mfode.InputError):
        mfode.verify("3x3")


def test_command_exits_with_1_on_a_failure(capsys):
    assert run(UNEQUAL_REWARD_COMMAND) == 1
    assert "-1/270" in capsys.readouterr().out
    assert run([*UNEQUAL_REWARD_COMMAND, "--json"]) == 1
    document = json.loads(capsys.readouterr().out)
    (row,) = (row for row in document["claims"] if row["id"] == "Theorem 2.1")
    assert (row["verdict"], row["values"]["drift"]) == ("failed", "-1/270")


def test_command_prints_one_proof(capsys):
    assert run(["verify", "--claim", "9", "--claim", "lemma 4.2"]) == 0
    text = capsys.readouterr().out
    assert text.startswith("(9): holds (evidence: all sizes)")
    assert r"\nabla H \cdot F" in text and "Lemma 4.2: holds" in text


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.csv", "id,"), ("a.json", '{"game"'), ("a.html", "<table"), ("a.tex", r"\documentclass")],
)
def test_command_writes_format_given_by_suffix(name, start, tmp_path):
    assert run(["verify", "2x2", "--out", str(tmp_path / name)]) == 0
    assert (tmp_path / name).read_text(encoding="utf-8-sig").startswith(start)


@pytest.mark.parametrize(
    "arguments",
    [
        "--prior 0.9,0.1",
        "3",
        "300x300",
        "--claim nonsense",
        "--seed -1",
        "--out ledger.pdf",
        "--out no/such/directory/ledger.csv",
        "--proofs --json",
    ],
)
def test_invalid_arguments_print_one_error_line(arguments, capsys):
    assert run(["verify", *arguments.split()]) == 2
    printed = capsys.readouterr()
    assert not printed.out and len(printed.err.splitlines()) == 1


def test_verify_game_imports_no_slow_dependency():
    program = (
        "import sys, mfode; mfode.verify(mfode.Game(2, 2));"
        "assert not {'numba', 'sympy', 'scipy', 'networkx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
