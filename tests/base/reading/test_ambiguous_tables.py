"""Margins, missing labels, code fences, and the tables of a model with numbered moves."""

import pandas as pd
import pytest

import mfode
from mfode import Chance, Choice, InputError, Model
from mfode.base.reading import parse_matrix
from mfode.cli.app import run

PRIOR = {"hawk": 0.9, "snake": 0.1}
INITIAL = pd.DataFrame([[5, 1], [1, 1]], ["snake", "hawk"], ["caw", "hiss"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("state,x,y,N\na,5,0,5\nb,0,4,4", "'N' may hold totals"),
        ("state;x;y;Summe\na;5;0;5\nb;0;4;4\nSumme;5;4;9", "'Summe' may hold totals"),
        ("state,x,y,(all)\na,5,0,5\nb,0,4,4", "may hold totals"),
        ("state,x,y\na,5,0\nb,0,4\nmean,2.5,2", "'mean' may hold totals or means"),
        ("state,x,y,NA\na,5,0,1\nb,0,4,1", "column 3 has no name"),
        ("Row Labels,x,y\na,5,0\nb,0,4\n(blank),1,1", "row 3 has no name"),
        ("run,state,x,y\n7,a,5,0\n7,b,0,4", "'run' may be a numbering"),
        ("state,x,y,pair\na,5,0,7\nb,0,4,7", "'pair' is not a column of a matrix"),
        ('```json\n{"a": [5, 0],\n"b": [0 4]}\n```', "line 3: invalid JSON"),
    ],
)
def test_ambiguous_row_or_column_is_rejected(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_matrix(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('```json\n{"a": [5, 0], "b": [0, 4]}\n```\n', [[5, 0], [0, 4]]),
        ("```python\r\n[[5 0]\r\n [0 4]]\r\n```\r\n", [[5, 0], [0, 4]]),
        ("state,x,y,Total Result\na,5,0,5\nb,0,4,4\nTotal Result,5,4,9", [[5, 0], [0, 4]]),
        ("state,l,m,n\na,5,0,1\nb,0,4,1", [[5, 0, 1], [0, 4, 1]]),
        ("## A log\nsignal,state\n#,a\n##,b", [[1, 0], [0, 1]]),
    ],
)
def test_only_markup_and_totals_are_skipped(text, expected):
    assert parse_matrix(text).entries.tolist() == expected


def test_log_without_acts_is_rejected_with_valid_remedies(tmp_path, capsys):
    log = tmp_path / "log.csv"
    log.write_text("state,signal,guess\nday,la,day\nnight,mu,night\n")
    assert run(["classify", str(log), "--model", "2x2"]) == 2
    error = capsys.readouterr().err
    assert "column headed 'act'" in error and "omit --model" in error
    assert run(["classify", str(log)]) == 0
    log.write_text(log.read_text().replace("guess", "act"))
    assert run(["classify", str(log), "--model", "2x2"]) == 0


def test_acts_matching_no_state_label_are_rejected():
    log = pd.DataFrame({"state": ["day", "night"], "signal": ["a", "b"], "act": ["run", "hide"]})
    with pytest.raises(InputError, match="no act in the log has the label of a state"):
        mfode.outcomes.observed_play(log, mfode.Game(4, 4).model)


def build_model(states=2, prior=PRIOR, initial=1, act_initial=1):
    state = Chance("state", states, prior)
    signal = Choice("signal", 2, sees=[state], initial=initial)
    act = Choice("act", states, sees=[signal], initial=act_initial)
    return Model([state, signal, act], lambda state, act: state == act)


def test_conflicting_labels_for_numbered_move_are_rejected():
    with pytest.raises(InputError, match="give state a list of names"):
        build_model(initial=INITIAL)
    with pytest.raises(InputError, match="state and act in different orders"):
        build_model(act_initial=INITIAL.T)
    expected = [[1, 1], [5, 1]]
    assert build_model(list(PRIOR), initial=INITIAL)["signal"].initial.exact.tolist() == expected
    assert build_model(initial=INITIAL[::-1])["signal"].initial.exact.tolist() == expected


def test_later_tables_are_matched_to_earlier_labels():
    model = build_model().with_initial({"signal": INITIAL})
    assert model["signal"].initial.exact.tolist() == [[1, 1], [5, 1]]
    model = build_model(prior=None).with_initial({"signal": INITIAL}).with_prior(PRIOR)
    assert model["state"].probabilities.floats.tolist() == [0.1, 0.9]
