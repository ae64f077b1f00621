import json
from fractions import Fraction

import pandas as pd
import pytest

from mfode import Chance, Choice, Game, InputError, Model, models
from mfode.cli.app import run
from mfode.outcomes import observed_play

LOG = pd.DataFrame(
    [
        *[(7, "rain", "bo", "rain"), (7, "sun", "ki", "sun")] * 3,
        (7, "sun", "bo", "rain"),
        *[(12, "rain", "ki", "sun"), (12, "sun", "bo", "sun")] * 2,
    ],
    columns=["pair", "meaning", "word", "guess"],
)
GAME = Game(["sun", "rain"], ["bo", "ki"])


def list_trial_labels(outcomes):
    return [row[:2] for row in outcomes.by_trial().rows]


def test_game_ignores_act_column_and_model_reads_it():
    by_signals = observed_play(LOG, columns="meaning,word", each="pair")
    assert list_trial_labels(by_signals) == [
        ("7", "signalling system"),
        ("12", "signalling system"),
    ]
    by_acts = observed_play(LOG, GAME.model, columns="meaning,word,guess", each="pair")
    assert list_trial_labels(by_acts) == [("7", "signalling system"), ("12", "pooling")]


def test_long_table_is_weighted_by_counts():
    rows = [(s, s // 2, s % 2, s, 5) for s in range(4)] + [(0, 1, 1, 3, 1)] * 4
    table = pd.DataFrame(rows, columns=["state", "left", "right", "act", "count"])
    (outcome,) = observed_play(table, models.two_senders())
    assert (outcome.label, outcome.payoff) == ("signalling system", 1)


def test_matrix_rows_are_matched_by_name():
    game = Game(["hawk", "snake"], 2, prior=[0.9, 0.1])
    counts = pd.DataFrame([[1, 0], [9, 0]], index=["snake", "hawk"])
    assert observed_play(counts, game)[0].payoff == Fraction(9, 10)


def test_command_lists_each_pair(tmp_path, capsys):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    command = ["classify", str(tmp_path / "log.csv"), "--columns", "meaning,word", "--json"]
    assert run([*command, "--each", "pair"]) == 0
    assert [row["pair"] for row in json.loads(capsys.readouterr().out)["each"]] == ["7", "12"]
    assert run([*command, "--each", "dyad"]) == 2
    assert "one column headed 'dyad'" in capsys.readouterr().err


def test_unknown_value_name_raises_input_error():
    with pytest.raises(InputError, match="'rain' is not among"):
        observed_play(LOG, Game(["sun", "snow"], 2).model, columns="meaning,word,guess")


def test_numbered_model_takes_names_from_log_unless_order_matters():
    outcomes = observed_play(LOG, Game(2, 3).model, columns="meaning,word,guess", each="pair")
    assert list_trial_labels(outcomes) == [("7", "signalling system"), ("12", "pooling")]
    assert outcomes.game["state"].labels == outcomes.game["act"].labels == ("rain", "sun")
    with pytest.raises(InputError, match="their order matters"):
        observed_play(LOG, Game(2, 2, [0.9, 0.1]).model, columns="meaning,word,guess")
    with pytest.raises(InputError, match="2 values of signal"):
        observed_play(LOG, Game(2, 1).model, columns="meaning,word,guess")


def test_log_numbered_from_one_shifts_all_columns_equally():
    # The acts 1 and 2 are also labels of the model, which counts from 0.
    log = pd.DataFrame({"state": [1, 2, 3], "signal": [1, 2, 2], "act": [1, 2, 2]})
    model = models.sim_max(3, 2)
    assert observed_play(log, model)[0].payoff == Fraction(14, 15)
    assert observed_play(log - 1, model)[0].payoff == Fraction(14, 15)


def test_move_named_count_is_not_count_column():
    count = Chance("count", 2)
    model = Model([count, Choice("n", 2, [count])], lambda count, n: count == n)
    (outcome,) = observed_play(pd.DataFrame({"count": [0, 1], "n": [0, 1]}), model)
    assert outcome.payoff == 1


def test_pair_is_classified_on_observed_states():
    rows = ["A,a,ka,a", "A,c,mo,c", "B,b,ka,b", "B,d,mo,d", "C,a,ka,a", "C,b,ka,a", "D,a,ka,a"]
    log = pd.DataFrame([row.split(",") for row in rows], columns=["pair", "state", "signal", "act"])
    for model in (None, Game(4, 2).model):
        outcomes = observed_play(log, model, each="pair")
        found = [(label.split(":")[0], payoff) for _, label, payoff in outcomes.by_trial().rows]
        assert found == [
            ("signalling system", 1),
            ("signalling system", 1),
            ("pooling", Fraction(1, 2)),
            ("only one state observed", 1),
        ]
        assert (outcomes.perfect.count, outcomes.unsettled.count) == (2, 0)
        assert outcomes.partial == (0, 1, 2, 3) and "observed states: 4 pairs" in str(outcomes)


def test_profile_that_reaches_unobserved_urn_is_unsettled():
    log = pd.DataFrame(
        [[0, 0, 0, 0, 0], [1, 1, 1, 1, 0]], columns=["a", "b", "left", "right", "act"]
    )
    outcomes = observed_play(log, models.logic("xor"))
    assert outcomes.unsettled.count == 1 and "that is not in the data" in str(outcomes)


def test_label_names_only_signals_of_own_pair():
    words = {"A": "ka ko", "B": "ta to", "C": "ma,mu mo", "D": "na,nu no,ne"}
    rows = [
        (pair, state, signal)
        for pair, text in words.items()
        for state, signals in zip(["sun", "rain"], text.split(), strict=True)
        for signal in signals.split(",")
    ]
    outcomes = observed_play(pd.DataFrame(rows, columns=["pair", "state", "signal"]), each="pair")
    assert list_trial_labels(outcomes) == [(pair, "signalling system") for pair in words]


def test_signals_that_are_not_interchangeable_are_named_by_pair():
    rows = [(sent, state, sent, "low") for sent in ("free", "costly") for state in ("high", "low")]
    log = pd.DataFrame(rows, columns=["pair", "state", "signal", "act"])
    for pair, label in list_trial_labels(observed_play(log, models.costly_signal(), each="pair")):
        assert label == f"pooling: always act low (signal always {pair})"


def test_label_names_states_that_own_pair_pools():
    rows = [
        (pooled, state, "x" if state in ("a", pooled) else "y")
        for pooled in "bc"
        for state in "abc"
    ]
    log = pd.DataFrame(rows, columns=["pair", "state", "signal"])
    game = Game(list("abc"), 2, prior=["1/2", "1/4", "1/4"])
    for pair, label in list_trial_labels(observed_play(log, game, each="pair")):
        assert f"a, {pair} →" in label


def test_command_reads_model_log(tmp_path, capsys):
    (tmp_path / "log.csv").write_text("state,signal,act\nhigh,free,low\nlow,free,low\n")
    command = ["classify", str(tmp_path / "log.csv"), "--model", "costly-signal", "--json"]
    assert run([*command, "--prior", "0.2,0.8"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["each"]
    assert (row["play"], row["payoff"]) == ("pooling: always act low", "4/5")
