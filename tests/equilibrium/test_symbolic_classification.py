"""`classify` and `spectrum` with symbols, against the Jacobian in floats at several values."""

from collections import Counter

import numpy as np
import pytest
import sympy

from mfode import Game, InputError, classify, mean_field, models
from mfode.equilibrium import spectrum
from mfode.errors import LimitError
from mfode.rules import RothErev

p, r, t, c, alpha = sympy.symbols("p r t c alpha")
SYMBOLIC_PRIOR_GAME = Game(2, 2, prior=[p, 1 - p])
UNIFORM, IDENTITY = [["1/2", "1/2"]] * 2, [[1, 0], [0, 1]]
VALUES = [{p: 0.3, r: 2, t: 0.2, c: 0.7}, {p: 0.6, r: 3, t: 0.45, c: 1.9}]


def evaluate_at(values, array):
    return np.array(sympy.Array(array).subs(values).tolist(), dtype=complex)


def assert_eigenvalues(actual, jacobian):
    assert np.allclose(np.poly(actual), np.poly(jacobian))


@pytest.mark.parametrize(
    ("game", "x", "stable"),
    [
        (SYMBOLIC_PRIOR_GAME, [[p, 0], [0, 1 - p]], True),
        (SYMBOLIC_PRIOR_GAME, [[p * t, p * (1 - t)], [(1 - p) * t, (1 - p) * (1 - t)]], None),
        (Game(2, 2), [[t * p, t * (1 - p)], [(1 - t) * p, (1 - t) * (1 - p)]], False),
        (Game(2, 2, reward=[[r, 1], [1, r]]), [[1, r], [r, 1]], False),
        (Game(2, 3, prior=[p, 1 - p]), [[p * t, p * (1 - t), 0], [0, 0, 1 - p]], True),
        (Game(2, 2, reward=[[r, 1], [1, r]]), [[1, 0], [0, 1]], True),
    ],
)
def test_game_eigenvalues_match_jacobian(game, x, stable):
    verdict = classify(x, game)
    assert verdict.stable is stable
    for values in VALUES:
        field = mean_field(game.subs({key: values[key] for key in game.symbols})).numeric
        point = evaluate_at(values, x).real / evaluate_at(values, x).real.sum()
        assert np.allclose(field.F(point), 0) == bool(verdict.in_gamma)
        if verdict.in_gamma:
            assert_eigenvalues(evaluate_at(values, list(spectrum(x, game))), field.jacobian(point))


def test_conditional_rest_point_reports_conditions():
    verdict = classify(IDENTITY, SYMBOLIC_PRIOR_GAME)
    assert (verdict.in_gamma, verdict.conditions, verdict.eigenvalues) == (None, (2 * p - 1,), ())
    with pytest.raises(InputError, match=r"where 2\*p - 1 = 0"):
        spectrum(IDENTITY, SYMBOLIC_PRIOR_GAME)
    assert classify([[1, 1], [1, 2]], Game(2, 2, reward=sympy.exp(r))).in_gamma is False


def test_boundary_spectrum_equals_face_spectrum():
    assert list(spectrum([[1, 0], [0, 0]], SYMBOLIC_PRIOR_GAME)) == [-2 * p]


def test_hybrid_equilibrium_matches_jacobian_for_symbolic_cost():
    model = models.costly_signal(cost=c)
    point = {"signal": [[1, 0], [0.5, 0.5]], "act": [[c / 2, 1 - c / 2], [0, 1]]}
    verdict = classify(point, model)
    assert (verdict.in_gamma, verdict.nash, verdict.stable) == (True, None, None)
    for values in VALUES:
        field = mean_field(model.subs({c: values[c]})).numeric
        shares = {name: evaluate_at(values, table).real for name, table in point.items()}
        weights = {name: F + shares[name] for name, F in field.F(shares).items()}
        assert_eigenvalues(
            evaluate_at(values, list(spectrum(point, model))), field.jacobian(weights)
        )


def test_verdicts_valid_for_all_values_are_decided():
    signalling = classify({"signal": IDENTITY, "act": IDENTITY}, SYMBOLIC_PRIOR_GAME.model)
    assert (signalling.nash, signalling.stable, signalling.H) == (True, True, 1)
    assert (
        classify({"signal": IDENTITY, "act": IDENTITY[::-1]}, SYMBOLIC_PRIOR_GAME.model).stable
        is False
    )
    assert (
        classify({"signal": UNIFORM, "act": [[1, 0]] * 2}, SYMBOLIC_PRIOR_GAME.model).stable is None
    )


@pytest.mark.parametrize("size", [2, 3])
def test_uniform_point_under_power_rule_has_eigenvalue_two_alpha_minus_one(size):
    uniform = dict.fromkeys(["signal", "act"], np.ones((size, size), int))
    actual = spectrum(uniform, Game(size, size).model, rule=RothErev(power=alpha))
    assert actual.multiplicities[2 * alpha - 1] == (size - 1) ** 2
    assert set(actual) == {2 * alpha - 1, alpha - 1, -1}


@pytest.mark.parametrize("rule", ["bush-mosteller", "roth-erev:power=2"])
def test_other_rules_match_numerical_eigenvalues(rule):
    point = {"signal": IDENTITY, "act": IDENTITY}
    actual = Counter(
        evaluate_at({p: 0.3}, list(spectrum(point, SYMBOLIC_PRIOR_GAME.model, rule=rule))).round(6)
    )
    numerical = classify(point, SYMBOLIC_PRIOR_GAME.model.subs({p: 0.3}), rule=rule).eigenvalues
    assert actual == Counter(np.round(numerical, 6))


def test_invalid_symbolic_input_raises():
    with pytest.raises(InputError, match="needs a number for alpha"):
        spectrum(
            {"signal": IDENTITY, "act": IDENTITY}, Game(2, 2).model, rule=RothErev(power=alpha)
        )
    with pytest.raises(InputError, match="tolerance"):
        classify(IDENTITY, SYMBOLIC_PRIOR_GAME, tolerance=0.01)
    with pytest.raises(InputError, match="negative"):
        classify([[p, -1], [0, 1]], SYMBOLIC_PRIOR_GAME)
    with pytest.raises(LimitError, match="64 entries"):
        classify(np.ones((9, 9), int), Game(9, 9, reward=r))
