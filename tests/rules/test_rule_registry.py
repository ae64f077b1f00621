"""Rules as values and as text."""

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mfode
from mfode import InputError
from mfode.rules import RULES, BushMosteller, RothErev, Rule, Softmax
from mfode.rules.registry import parse_rule, to_rule


@pytest.mark.parametrize(
    "rule",
    [
        *(rule() for rule in RULES.values()),
        RothErev(forgetting=1 / 3, punishment=2, floor=1e-14),
        RothErev(power=2),
        BushMosteller("1/4"),
    ],
    ids=str,
)
def test_rule_round_trips_through_text_and_pickle(rule):
    assert parse_rule(str(rule)) == rule
    assert {pickle.loads(pickle.dumps(rule))} == {rule}


def test_rule_name_variants_are_accepted():
    assert parse_rule(" Roth_Erev: forgetting = 1/10 , punishment=1") == RothErev(0.1, 1)
    assert parse_rule("win-stay/lose-randomize").name == "win-stay-lose-randomise"
    assert to_rule(Softmax) == Softmax()
    assert to_rule(None).is_papers


def test_parameters_can_be_listed_and_replaced():
    class Tuned(Rule):
        rate = 1
        depth: int = 2
        eager: bool = False

    rule = Tuned().replace(rate="1/2", depth="1e3", eager="true")
    assert rule.parameters == {"rate": 0.5, "depth": 1000, "eager": True}
    assert repr(rule) == "Tuned(depth=1000, eager=True, rate=0.5)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("q-learning", "there is no rule 'q-learning'; choose from roth-erev"),
        ("roth-erev:forget=1", "no parameter 'forget', only forgetting, punishment, floor"),
        ("roth-erev:0.1", "NAME=VALUE"),
        ("roth-erev:floor=1,floor=2", "set twice"),
        ("roth-erev:forgetting=1", r"must lie in \[0, 1\)"),
        ("roth-erev:forgetting=nan", "must be finite"),
        ("roth-erev:punishment=-1", "at least 0"),
        ("roth-erev:floor=0", "floor must be"),
        ("roth-erev:power=0", "must be positive"),
        ("roth-erev:power=0.01,forgetting=0.1", "at least 0.1"),
        ("roth-erev:receiver_initial=2", "has no parameter 'receiver_initial'"),
        ("softmax:payoff=[1,0;0,2]", "has no parameter 'payoff'"),
        ("bush-mosteller:rate=1.2", "at most 1, not 1.2 × 1"),
        ("softmax:temperature=0", "must be positive"),
        ("absent.py", "there is no file absent.py"),
    ],
)
def test_invalid_rule_text_raises(text, message):
    with pytest.raises(InputError, match=message):
        mfode.simulate(mfode.Game(2, 3), 10, rule=text)


def test_rule_file_loads_named_class_or_raises(tmp_path):
    path = tmp_path / "custom_rule.py"
    path.write_text("from mfode.rules import *\nclass A(Rule): size = 1\nclass B(Softmax): pass")
    assert repr(parse_rule(f"{path}:A:size=2")) == "A(size=2)"
    with pytest.raises(InputError, match=r"name one of the rules in .*: A, B"):
        parse_rule(str(path))
    path.write_text("def (")
    with pytest.raises(InputError, match=r"cannot run .*SyntaxError"):
        parse_rule(str(path))


TOKENS = ["floor", "payoff", "receiver_initial", "1e400", "0", "2", *"=,;[]/-. :"]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(TOKENS), max_size=12))
def test_arbitrary_settings_give_rule_or_input_error(tokens):
    try:
        rule = parse_rule("roth-erev:" + "".join(tokens))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert parse_rule(str(rule)) == rule
