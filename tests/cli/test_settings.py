"""Parsing of model and rule settings, each of which takes effect or is rejected."""

import json
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import sympy

import mfode
from mfode import Game, InputError, Model, models
from mfode.base.files.checkpoint_lines import fingerprint_document
from mfode.cli.app import run
from mfode.cli.model_arguments import build_game_or_model, parse_model_factory
from mfode.cli.options import GameOptions
from mfode.cli.settings import parse_setting
from mfode.rules.registry import parse_rule
from mfode.sweeps.arguments import build_rule_axes
from mfode.sweeps.grid import build_grid
from mfode.urn.simulation import fingerprint_models

MODEL_FILE = """
from mfode import Chance, Choice, Model

def make(noisy=True, mode="plain", value=0, p=0.5, weight=1, size=2):
    state = Chance("state", size, [p, 1 - p] if size == 2 else None)
    signal = Choice("signal", 2, sees=[state], initial=weight)
    act = Choice("act", size, sees=[signal])
    return Model([state, signal, act], lambda state, act: (state == act) * (1 if noisy else 2))

first, second = make(), make(noisy=False)
"""
RULE_FILE = """
from mfode.rules import Rule

class Scaled(Rule):
    doubled = True
    step = 1.0

    def update(self, urn, play):
        urn[play.choice] += self.step * play.payoff * (1 + self.doubled)
"""


@pytest.fixture(autouse=True)
def model_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "custom.py").write_text(MODEL_FILE)


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        *((f"noisy={text}", False) for text in ("False", "false", "FALSE", "0")),
        ("value=tRue", True),
        ("value=None", None),
        ("value=none", None),
        ("mode=none", "none"),
        ("mode=None", None),
        ("value='3'", "3"),
        ("value=0.1", 0.1),
        ("value=1.0", 1.0),
        ("value=1e-3", 0.001),
        ("value=-inf", float("-inf")),
        ("value=1e3", 1000),
        ("value=1/3", Fraction(1, 3)),
        ("value=[]", []),
        ("value=[true,0.5]", [True, 0.5]),
        ("value=[[1,2]]", [[1, 2]]),
        ("value=[1;2]", [[1], [2]]),
    ],
)
def test_setting_text_is_parsed_to_python_value(setting, expected):
    (value,) = parse_model_factory(f"custom.py:make:{setting}").settings.values()
    assert repr(value) == repr(expected)


def test_swept_settings_are_parsed_to_python_values(capsys):
    options = "--parameter noisy=true,False --parameter p=0.5 --rounds 1e4 --runs 4 --seed 1 --json"
    assert run(["sweep", "custom.py:make", *options.split()]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [(row["noisy"], round(row["expected_payoff"])) for row in rows] == [
        ("True", 1),
        ("False", 2),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("simulate custom.py:make:noisy=no", "noisy must be true or false"),
        ("sweep custom.py:make --parameter noisy=on,off", "noisy must be true or false"),
        ("simulate custom.py:make:value=[[[1],[2]]]", "at most two dimensions"),
        ("simulate chain:length=3,length=4", "length is set twice"),
        ("simulate chain:prior=[0.9,0.1] --prior 0.8,0.2", "prior is given twice"),
        ("verify costly-signal:prior=0.2 --prior uniform", "prior is given twice"),
        ("bifurcations costly-signal:prior=p --prior 0.8,0.2", "prior is given twice"),
        ("sweep costly-signal:prior=0.2 --prior 0.8,0.2", "prior is given twice"),
        ("sweep costly-signal --parameter prior=0.1,0.2 --prior 0.8,0.2", "prior is given twice"),
        ("simulate custom.py:make:p=0.3 --prior 0.8,0.2", "p has no effect"),
        ("simulate custom.py:make:weight=3 --initial 2", "weight has no effect"),
        ("sweep custom.py:make:p=0.3 --prior 0.8,0.2", "p has no effect"),
        ("sweep custom.py:make --parameter p=0.3,0.4 --prior 0.8,0.2", "p has no effect"),
        ("sweep custom.py:make --parameter weight=3,4 --initial 1,2", "weight has no effect"),
        ("sweep 2x2 --rule roth-erev:power=1 --parameter power=1,2", "power is swept"),
        ("simulate 2x2 --rule roth-erev:forgetting=none", "forgetting must be a number"),
        ("simulate 2x2 --rule roth-erev:forgetting=false", "forgetting must be a number"),
        ("sweep 2x2 --parameter forgetting=true", "forgetting must be a number"),
    ],
)
def test_ineffective_setting_is_rejected(arguments, message, capsys):
    assert run(arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_rule_settings_are_parsed_to_python_values(tmp_path):
    (tmp_path / "rule.py").write_text(RULE_FILE)
    rule = parse_rule("rule.py:doubled=FALSE,step=0.1")
    assert (rule.doubled, rule.step) == (False, 0.1)
    values = [parse_setting("doubled", text, []) for text in ("tRue", "false")]
    assert build_rule_axes(["rule.py"], {"doubled": values}, ())[0]["doubled"] == [True, False]
    with pytest.raises(InputError, match="doubled must be true or false"):
        parse_rule("rule.py:doubled=none")


def test_sweep_rejects_priors_that_override_parameter():
    p = sympy.Symbol("p")
    with pytest.raises(InputError, match="p has no effect"):
        mfode.sweep(models.costly_signal(prior=p), priors=[0.5, 0.5], parameters={"p": [0.1, 0.2]})
    with pytest.raises(InputError, match="prior is given twice"):
        mfode.sweep(partial(models.chain, prior=[0.9, 0.1]), priors=["uniform"])


def test_independent_settings_and_options_combine():
    model = build_game_or_model(
        "custom.py:make:size=3,noisy=false", GameOptions(prior="1/2,1/4,1/4")
    )
    assert str(model) == "model of state, signal, act (size=3, noisy=False, prior=[1/2,1/4,1/4])"
    assert model.payoff.array(model.names).max() == 2
    grid = build_grid(
        models.chain(prior=[0.9, 0.1], signals=3), ["uniform"], None, None, None, None, 10, 1
    )
    assert grid.axes["model"] == ["chain of 3 players (signals=3)"]
    assert build_rule_axes(["roth-erev:power=2"], {"forgetting": [0.1]}, ())[1][0].power == 2


def test_different_models_have_different_headings():
    large = np.eye(12, dtype=int)
    perturbed = large.copy()
    perturbed[6, 5] = 1
    cost = sympy.Symbol("c")
    variants = [
        *(getattr(models, name)() for name in models.__all__ if name != "sender_receiver"),
        *(models.costly_signal(**{k: 0.25}) for k in ("cost", "high_cost", "prior", "benefit")),
        models.costly_signal(base=5),
        *(models.costly_signal(cost=cost).subs({cost: value}) for value in (2, 3)),
        *(make(states=3) for make in (models.chain, models.two_senders, models.sim_max)),
        *(make(signals=4) for make in (models.chain, models.two_senders, models.sim_max)),
        *(make(states=2, prior=[0.9, 0.1]) for make in (models.chain, models.two_senders)),
        *(models.sim_max(2, prior=prior) for prior in (None, [0.9, 0.1])),
        models.sim_max(width=3),
        models.logic("xor"),
        models.chain().with_prior([0.8, 0.2]),
        models.chain().with_initial(2),
        *(models.chain().with_initial({"act": [[1, w], [1, 1]]}) for w in (2, 3)),
        *(models.sender_receiver(payoff, 2) for payoff in (large, perturbed)),
        models.sender_receiver(large, 2, sender_payoff=perturbed),
        *(
            Game(2, 2, **k).model
            for k in ({}, {"prior": [0.9, 0.1]}, {"reward": 2}, {"initial": 2})
        ),
        *(build_game_or_model(f"custom.py:{name}") for name in ("first", "second", "make:p=0.1")),
    ]
    assert len(set(map(str, variants))) == len(variants)
    assert [str(Model.from_dict(model.to_dict())) for model in variants] == list(map(str, variants))


def test_heading_is_the_same_in_python_commands_and_saved_runs(capsys):
    heading = "costly signalling game (cost=3/2, initial=2)"
    assert str(models.costly_signal(cost=1.5, base=4).with_initial(2)) == heading
    model_arguments = ["costly-signal:cost=1.5", "--initial", "2"]
    for arguments in (
        ["simulate", *model_arguments, "--rounds", "10", "--runs", "2", "--out", "runs.nc"],
        ["simulate", "runs.nc", "--rounds", "20"],
        ["equilibria", *model_arguments],
        ["verify", *model_arguments],
    ):
        assert run(arguments) == 0
        assert heading in " ".join(capsys.readouterr().out.split())


def test_settings_do_not_change_the_identity_of_a_job():
    model = models.costly_signal(cost=2)
    unlabelled = Model(model.moves, model.payoff, model.name)
    assert list(fingerprint_models([model]).values()) == [
        fingerprint_document([fingerprint_document(unlabelled.to_dict())])
    ]
    sweep = partial(mfode.sweep, rounds=10, runs=2, out="sweep.csv")
    assert sweep(unlabelled).attrs["seed"] == sweep(model).attrs["seed"]
    with pytest.raises(InputError, match="other settings"):
        sweep(models.costly_signal(cost=3))
