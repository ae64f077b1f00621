"""The runs of a model: measures against sums over all rounds, files, and the command."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy
import xarray
from scipy import stats

import mfode
from mfode import Chance, Choice, Game, InputError, Model, simulate
from mfode.process.ranges import compute_payoff_range


def compute_common_payoff(state, act):
    return [[3, 0, 1], [0, 2, 1]][state == "<b>"][act]


def compute_sender_payoff(signal, act):
    return act + (signal == 0) / 2


STATE = Chance("state", ["calm", "<b>"], [0.7, 0.3])
SIGNAL = Choice("signal", 3, [STATE], initial=[[1, 2, 0], [1, 1, 1]], payoff=compute_sender_payoff)
HEARD = Chance("heard", 2, [[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]], [SIGNAL])
MODEL = Model([STATE, SIGNAL, HEARD, Choice("act", 3, [HEARD])], compute_common_payoff)
RULES = [None, "roth-erev:forgetting=0.1"]


def simulate_model(rule=None, **options):
    return simulate(MODEL, 40, 4, rng=1, rule=rule, first_run=2, record=[0, 7, 40], **options)


@pytest.mark.parametrize("rule", RULES)
def test_measures_are_sums_over_all_rounds(rule):
    runs = simulate_model(rule, method="step", history=True)
    assert runs.urns["signal"].sel(state="calm", signal=2).values.tolist() == [0] * 4
    assert runs.record.urns["act"].dims == ("run", "round", "heard", "act")
    for k, (number, log) in enumerate(runs.history.to_frame().groupby("run")):
        assert number == k + 2
        P, Q = (runs.strategies[name].sel(run=number).values for name in ("signal", "act"))
        law, payoff, sender_payoff = np.zeros((2, 3, 2)), 0, 0
        for i, j, h, a in itertools.product(range(2), range(3), range(2), range(3)):
            probability = [0.7, 0.3][i] * P[i, j] * HEARD.probabilities.floats[j, h] * Q[h, a]
            law[i, j, h] += probability
            payoff += probability * compute_common_payoff(STATE.values[i], a)
            sender_payoff += probability * compute_sender_payoff(j, a)
        assert runs.expected_payoff[k] == pytest.approx(payoff)
        assert runs.expected_payoffs["signal"][k] == pytest.approx(sender_payoff)
        for bits, joint in [
            (runs.information("signal", about="state"), law.sum(axis=2)),
            (runs.information(["heard", "signal"], about="state"), law.reshape(2, -1)),
            (runs.mutual_information, law.sum(axis=1)),
        ]:
            independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
            assert bits[k] == pytest.approx(
                stats.entropy(joint.ravel(), independent.ravel(), base=2)
            )
        gains = list(map(compute_common_payoff, log.state, log.act))
        assert runs.record.cumulative_payoff[k, 1:] == pytest.approx(
            [np.mean(gains[:7]), np.mean(gains)]
        )
    for name in ("cumulative", "expected", "expected payoff of signal", "mutual_information"):
        np.testing.assert_allclose(runs.record.measure(name)[:, -1], runs.measure(name))


def test_game_measures_match_those_of_its_model():
    game = Game(3, 2, prior=[0.5, 0.3, 0.2], reward=[[1, 2], [3, 1], [1, 1]])
    runs = simulate(game, 30, 3, rng=1, method="step", history=True)
    states, signals, acts = runs.history
    gains = game.reward_array[states, signals] * (states == acts)
    np.testing.assert_allclose(runs.cumulative_payoff, gains.mean(axis=1))
    np.testing.assert_allclose(runs.information("signal", "state"), runs.mutual_information)
    np.testing.assert_array_equal(runs.urns["act"].sel(act="2"), runs.weights[:, 1])
    np.testing.assert_array_equal(runs.strategies["signal"], runs.sender_strategy)
    assert compute_payoff_range(game.model) == (0, 3)


def test_estimates_and_tables_default_to_payoff():
    runs = simulate_model()
    assert runs.mean().value == runs.expected_payoff.mean()
    assert runs.share_above(1.5).value == np.mean(runs.expected_payoff > 1.5)
    for passage, path in zip(runs.first_passage(1.5), runs.record.expected_payoff, strict=True):
        assert passage == min(runs.record.rounds[path > 1.5].tolist(), default=np.inf)
    assert "expected payoff of signal" in runs.table().columns
    assert "success" not in str(runs) and "<b>" not in runs._repr_html_()
    assert Model.from_dict(json.loads(json.dumps(runs.to_dict()))["model"]) == MODEL
    with mfode.plots.off_screen():
        assert runs.record.plot().get_ylabel() == runs.plot().get_ylabel() == "expected payoff"


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (lambda runs: runs.weights, r"use \.urns"),
        (lambda runs: runs.expected_success, r"use \.expected_payoff"),
        (lambda runs: runs.H, "a Game alone"),
        (lambda runs: runs.mean("expected_success"), "choose from expected_payoff"),
        (lambda runs: runs.share_above(4), "lies from 0 to 3"),
        (lambda runs: runs.information("said", "state"), "no move 'said'"),
        (lambda _: simulate(mfode.models.sim_max(2, 2, sympy.Symbol("w")), 1), "a number for w"),
        (lambda _: simulate(MODEL.with_initial(1e20), 1), "2⁵³"),
    ],
)
def test_unsupported_model_operation_raises(operation, message):
    with pytest.raises(InputError, match=message):
        operation(simulate_model())


@pytest.mark.parametrize("rule", RULES)
def test_runs_are_saved_extended_and_replayed(rule, tmp_path):
    runs = simulate_model(rule, out=tmp_path / "runs.nc")
    loaded = mfode.load(tmp_path / "runs.nc")
    assert loaded.game == MODEL and loaded.to_xarray().identical(runs.to_xarray())
    saved = xarray.load_dataset(tmp_path / "runs.nc")
    xarray.testing.assert_equal(saved.urns_act, runs.urns["act"])
    with ThreadPoolExecutor(2) as executor:
        longer = loaded.extend(90, record=[90], executor=executor)
    assert longer.to_xarray().identical(runs.extend(90, record=[90]).to_xarray())
    xarray.testing.assert_equal(longer.replay(3).urns["act"], longer.urns["act"].sel(run=[5]))


def test_resuming_requires_the_same_model(tmp_path, monkeypatch):
    out = tmp_path / "runs.nc"
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(mfode.urn.Runs, "save", lambda *_: 1 / 0)
        simulate(MODEL, 40, 4, out=out)
    with pytest.raises(InputError, match="what is played"):
        simulate(MODEL.with_initial(2), 40, 4, out=out)
    with monkeypatch.context() as patch:
        patch.setattr("mfode.urn.scheduling.run_tasks", lambda tasks, *_: [1 / 0 for _ in tasks])
        resumed = simulate(MODEL, 40, 4, out=out)
    assert resumed.to_xarray().identical(simulate(MODEL, 40, 4, rng=resumed.seed).to_xarray())


def test_move_may_have_the_name_of_a_saved_array(tmp_path):
    first = Chance("earned", 2)
    second = Choice("move", 2, [first])
    third = Choice("history", 2, [second])
    model = Model([first, second, third], lambda earned, history: earned == history)
    runs = simulate(model, 5, rng=1, method="step", history=True)
    runs.save(tmp_path / "runs.nc")
    assert mfode.load(tmp_path / "runs.nc").urns["move"].identical(runs.urns["move"])
