"""Stability where off-path urns learn, against an independent ODE."""

from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np
import pytest
import sympy
from log_weight_ode import SHAPES, LogWeightOde, ModelTables, check_against_ode, draw_tables

from mfode import Chance, Choice, Game, Model, classify, equilibria, mean_field, models
from mfode.equilibrium import ModelFamily
from mfode.equilibrium.general.points.classification import classify_numerical_rest_point
from mfode.equilibrium.general.points.newton_solver import NewtonSolver

TWO_CHOICES = [shape for shape, (_, sees) in SHAPES.items() if len(sees) == 2]
THREE_CHOICES = [shape for shape in SHAPES if shape not in TWO_CHOICES]
CASES = [
    *((seed, shape, False) for seed, shape in product(range(4, 8), TWO_CHOICES)),
    *((seed, shape, True) for seed, shape in product(range(9, 12), SHAPES)),
]


@cache
def compute_census(seed, shape, is_common):
    tables = draw_tables(seed, shape, is_common)
    return tables, equilibria(tables.build_model(), stable=shape in THREE_CHOICES)


def make_costly_tables(cost):
    """Return `costly_signal(cost)`, with the sender's payoff times 4."""
    state, signal, act = np.indices((2, 2, 2))
    sender = 16 + 8 * (act == 0) - np.where(state == 0, 2, int(4 * cost)) * (signal == 0)
    allowed = [np.ones((2, 2), bool)] * 2
    return ModelTables(np.array([1, 2]), [[0], [1]], allowed, [sender, (state == act) * 1])


def make_entry_model():
    first = Choice("first", ["out", "in"])
    second = Choice("second", ["good", "bad"], [first], initial=[[1, 0], [1, 1]])
    return Model([first, second], [[2, 2], [3, 1]])


def get_verdicts(census):
    return {family.label: family.stability for family in census}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_random_model_verdicts_match_ode_and_classify(case):
    tables, census = compute_census(*case)
    for family in census:
        verdict = classify(family.point, family.model)
        check_against_ode(tables, family, verdict.reason)
        # A family is undecided if its points differ, so a point may have a verdict of its own.
        assert verdict.stability == family.stability or family.stability == "undecided"
        assert (verdict.witness is None) == (family.witness is None)


def test_random_models_cover_every_verdict():
    found = {family.stability for case in CASES for family in compute_census(*case)[1]}
    assert found == {"stable", "dependent on idle urns", "neutral", "undecided", "unstable"}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_payoff_scaling_preserves_verdicts(case):
    tables, census = compute_census(*case)
    scaled = tables.build_model(scales=(3, Fraction(1, 7), 2))
    attracting = equilibria(scaled, stable=True)
    listed = attracting if census.only_stable else equilibria(scaled)
    assert get_verdicts(listed) == get_verdicts(census)
    assert len(attracting) == sum(family.witness is not None for family in census)
    for family in attracting:
        assert census.find(family.support).stability == family.stability


@pytest.mark.parametrize("case", [(4, "sender and receiver", False), (10, "entry", True)], ids=str)
def test_symbolic_and_numerical_verdicts_are_consistent_with_exact(case):
    tables, census = compute_census(*case)
    symbolic_model = tables.build_model(scales=(sympy.Symbol("c", positive=True), 1))
    ode, solver = LogWeightOde(tables), NewtonSolver(mean_field(census.model))
    for family in census:
        point = ode.flatten(family.point)
        gains = ode.compute_gains(point)
        weights = np.where(gains @ ode.is_same_urn > 0, gains, point)
        assert classify_numerical_rest_point(solver, weights).stability in (
            family.stability,
            "undecided",
        )
        expected = {"stable": True, "unstable": False}.get(family.stability)
        assert classify(family.point, symbolic_model).stable in (expected, None)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", THREE_CHOICES)
def test_classify_matches_ode_for_three_unequal_payoffs(seed, shape):
    tables = draw_tables(seed, shape, is_common=False)
    model, ode, rng = tables.build_model(), LogWeightOde(tables), np.random.default_rng(seed)
    points = ode.list_pure_equilibria()
    for point in points[:: 1 + len(points) // 5]:
        verdict = classify(point, model)
        assert verdict.nash
        if verdict.witness is not None:
            assert ode.is_attracted(verdict.witness, rng)
        if verdict.stability == "unstable":
            assert ode.is_repelled(point, rng)


@pytest.mark.parametrize(
    ("cost", "expected"),
    [(0.25, "dependent on idle urns"), (0.5, "undecided"), (0.75, "unstable"), (3, "unstable")],
)
def test_costly_pooling_attracts_only_if_low_type_deviates_more(cost, expected):
    model = models.costly_signal(cost=cost)
    pooling = equilibria(model).find({"signal": [[0, 1], [0, 1]], "act": [[0, 0], [0, 1]]})
    assert pooling.stability == classify(pooling.point, model).stability == expected
    check_against_ode(make_costly_tables(cost), pooling)
    listed = equilibria(model, stable=True)
    assert (listed.find(pooling.support) is not None) == (cost < 0.5)
    assert listed.complete == (cost != 0.5)


def test_witness_has_persistent_off_path_strategy():
    model = models.costly_signal(cost="1/4")
    [pooling] = equilibria(model, stable=True)
    verdict = classify({"signal": [[0, 1], [0, 1]], "act": [["1/10", "9/10"], [0, 1]]}, model)
    for result in (pooling, verdict):
        assert result.to_dict()["witness"]["act"] == [[0, 1], [0, 1]]


@pytest.mark.parametrize(("cost", "wrong"), [(1, "dependent on idle urns"), (0.25, "unstable")])
def test_ode_check_rejects_wrong_verdict(cost, wrong):
    """Reject the verdict that follows from holding the off-path urns constant."""
    model = models.costly_signal(cost=cost)
    pooling = equilibria(model).find({"signal": [[0, 1], [0, 1]], "act": [[0, 0], [0, 1]]})
    assert pooling.rho < 1
    with pytest.raises(AssertionError, match=r"not attracted|not left"):
        check_against_ode(make_costly_tables(cost), replace(pooling, stability=wrong))


def test_option_with_zero_exponent_still_reinforces_off_path_urn():
    """Check that entry, unpaid under response 1, favours 0 in each of its log(rounds) visits."""
    payoffs = [np.array([[[1, 1], [2, 0]]]), np.array([[[1, 1], [2, 1]]])]
    allowed = [np.ones(2, bool), np.array([[True, False], [True, True]])]
    tables = ModelTables(np.array([1]), [[], [1]], allowed, payoffs)
    point = {"choice0": [1, 0], "choice1": [[1, 0], [0, 1]]}
    assert classify(point, tables.build_model()).stability == "unstable"
    assert LogWeightOde(tables).is_repelled(point, np.random.default_rng(0))


@pytest.mark.parametrize("good", [0, Fraction(1, 4), Fraction(1, 2)])
def test_staying_out_is_unstable_for_every_off_path_strategy(good):
    model = make_entry_model()
    verdict = classify({"first": [1, 0], "second": [[1, 0], [good, 1 - good]]}, model)
    assert (verdict.nash, verdict.stability) == (True, "unstable")
    assert ("the payoff rises in some direction" in verdict.reason) == (good == Fraction(1, 2))
    assert [family.H for family in equilibria(model, stable=True)] == [3]


@pytest.mark.parametrize("scale", [1, 2])
def test_mutually_reinforcing_off_path_urns_are_unstable_at_any_scale(scale):
    row = Choice("row", 2, payoff=[[scale, 0], [0, 0]])
    model = Model([row, Choice("column", 2)], [[1, 0], [0, 0]])
    assert [family.stability for family in equilibria(model)] == ["stable", "unstable"]
    assert classify({"row": [0, 1], "column": [0, 1]}, model).stability == "unstable"
    identity = np.eye(3, dtype=int)
    scaled = models.sender_receiver(identity, 3, sender_payoff=scale * identity)
    expected = [family.stability for family in equilibria(Game(3, 3).model)]
    assert [family.stability for family in equilibria(scaled)] == expected


@pytest.mark.parametrize(
    ("rewards", "expected"),
    [
        ([5, 5], "unstable"),
        ([4, 4], "neutral"),
        ([5, 3], "dependent on idle urns"),
        ([3, 3], "stable"),
    ],
)
def test_unsent_signal_stability_follows_best_response_to_leading_states(rewards, expected):
    """Pay 4 for signal 0, and for signal 1 a matching state's reward, so ρ ≤ reward / 4."""
    payoff = np.array([[[4, 4], [rewards[0], 0]], [[4, 4], [0, rewards[1]]]])
    allowed = [np.ones((2, 2), bool), np.array([[True, False], [True, True]])]
    tables = ModelTables(np.array([1, 1]), [[0], [1]], allowed, [payoff] * 2)
    model = tables.build_model()
    support = {"choice0": [[1, 0], [1, 0]], "choice1": [[1, 0], [0, 0]]}
    family, listed = equilibria(model).find(support), equilibria(model, stable=True)
    assert family.stability == expected
    assert listed.complete
    assert (listed.find(support) is None) == (family.witness is None)
    check_against_ode(tables, family, "ρ above 1")


def test_saddle_stabilised_by_off_path_learning_is_undecided():
    """Check state 1 and signal 1, which would pay each other but first learn to avoid that."""
    payoff = np.array([[[20, 0, 18], [18, 0, 0]], [[0, 0, 1], [0, 2, 0]]])
    tables = ModelTables(
        np.array([1, 1]), [[0], [1]], [np.ones((2, 2), bool), np.ones((2, 3), bool)], [payoff] * 2
    )
    point = {"choice0": [[1, 0], [1, 0]], "choice1": [[1, 0, 0], [1, 0, 0]]}
    assert classify(point, tables.build_model()).stability == "undecided"
    assert LogWeightOde(tables).is_attracted(point, np.random.default_rng(0))
    listed = equilibria(tables.build_model(), stable=True)
    assert listed.find({"choice0": [[1, 0], [0, 0]], "choice1": [[1, 0, 0], [0, 0, 0]]}) is None
    assert listed.to_dict()["only_local_maxima"]
    assert "The list is complete." not in listed.summary


@pytest.mark.parametrize("model", [models.logic(), models.two_senders(), Game(4, 4).model], ids=str)
def test_studied_models_have_complete_stable_census(model):
    assert equilibria(model, stable=True).complete


def test_outputs_state_that_each_choice_is_one_player():
    model = Model([Choice("enter", 2), Choice("invest", 2)], [[3, 3], [1, 9]])
    verdict = classify({"enter": [1, 0], "invest": [1, 0]}, model)
    assert verdict.nash
    for text in (verdict.reason, equilibria(model).summary):
        assert "with each choice as its own player" in text


def test_semi_separating_equilibrium_is_hybrid_for_any_withdrawal_payoff():
    claim = Chance("claim", ["valid", "invalid"])
    sender_payoff = [[[4, 5], [2, 2]], [[0, 5], [2, 2]]]
    signal = Choice("signal", ["file", "withdraw"], [claim], payoff=sender_payoff)
    act = Choice("act", ["audit", "pay"], [signal])
    for withdrawn in (5, 0):
        payoff = [[[2, 3], [withdrawn] * 2], [[4, 0], [withdrawn] * 2]]
        assert {family.kind for family in equilibria(Model([claim, signal, act], payoff))} == {
            "hybrid"
        }


@pytest.mark.parametrize(
    ("sender", "receiver", "expected"),
    [
        ([[2, 0], [0, 2]], [[2, 0], [2, 0]], "separating"),
        ([[2, 0], [2, 0]], [[1, 1], [2, 0]], "pooling"),
        ([[1, 1], [1, 1]], [[2, 0], [0, 2]], "pooling"),
        ([[1, 1], [1, 3]], [[2, 0], [2, 0]], "pooling"),
        ([[1, 1], [1, 3]], [[1, 1], [1, 3]], "hybrid"),
        ([[2, 0], [1, 1]], [[2, 0], [2, 0]], "hybrid"),
    ],
)
def test_kind_follows_sender_strategy(sender, receiver, expected):
    weights = {"signal": np.array(sender) * Fraction(1), "act": np.array(receiver) * Fraction(1)}
    point = {name: own / own.sum(axis=1, keepdims=True) for name, own in weights.items()}
    model = models.sender_receiver([[1, 1], [1, 1]], 2)
    assert ModelFamily(model, point, 0, "neutral").kind == expected
