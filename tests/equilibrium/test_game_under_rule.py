"""The functions of `mfode.equilibrium` for a process, and for a `Game` under another rule."""

import json

import numpy as np
import pandas as pd
import pytest
import sympy

import mfode
from mfode import Game, classify, equilibria
from mfode.cli.app import run
from mfode.equilibrium import find_rest_points, spectrum
from mfode.errors import InputError
from mfode.outcomes import observed_play
from mfode.process import make_process
from mfode.rules import RothErev, Softmax

GAME = Game(2, 3, prior=["2/3", "1/3"], reward=[[1, 2, 1], [3, 1, 2]])
RULE = RothErev(power=0.4)


def compute_power_field(vector, game, power):
    """Return the mean step minus x when options are drawn in proportion to x ** `power`."""
    sender, receiver = np.split(vector, 2)
    sender, receiver = sender.reshape(game.shape), receiver.reshape(game.shape[::-1])
    P, Q = (x**power / (x**power).sum(axis=1, keepdims=True) for x in (sender, receiver))
    gains = game.prior_array[:, None] * game.reward_array * P * Q.T
    return np.concatenate([gains.ravel(), gains.T.ravel()]) - vector


def compute_eigenvalues(field, vector, step=1e-7):
    """Return the eigenvalues of the Jacobian by central differences, greatest first."""
    columns = [field(vector + h) - field(vector - h) for h in step * np.eye(len(vector))]
    return np.sort_complex(np.linalg.eigvals(np.transpose(columns) / (2 * step)))[::-1]


@pytest.fixture(scope="module")
def rest_point():
    """Return an interior rest point of `GAME` under `RULE`, found by iterating the definition."""
    vector = np.random.default_rng(1).random(12)
    for _ in range(2000):
        vector += compute_power_field(vector, GAME, 0.4) / 2
    assert abs(compute_power_field(vector, GAME, 0.4)).max() < 1e-14
    return vector


def test_every_point_format_matches_numerical_jacobian(rest_point):
    expected = compute_eigenvalues(lambda x: compute_power_field(x, GAME, 0.4), rest_point)
    sender, receiver = rest_point[:6].reshape(2, 3), rest_point[6:].reshape(3, 2)
    P, Q = (x**0.4 / (x**0.4).sum(axis=1, keepdims=True) for x in (sender, receiver))
    labelled = pd.DataFrame(sender, index=GAME.states, columns=GAME.signals).iloc[::-1]
    forms = [sender, 1000 * sender, labelled, (sender, receiver), [P.tolist(), Q.tolist()]]
    for x in [*forms, {"act": Q, "signal": P}]:
        actual = spectrum(x, GAME, rule=RULE)
        np.testing.assert_allclose(actual.numeric, expected, atol=1e-5)
    assert (actual.positive, actual.zero, actual.negative) == (0, 0, 12)
    assert classify(sender, make_process(GAME, RULE)).stable
    assert not classify(sender, GAME, rule="roth-erev:power=0.3").in_gamma


def test_flow_limit_is_classified_as_stable():
    flow = mfode.flow(GAME, [[3, 1, 1], [1, 2, 1]], 300, rule=RULE)
    for arrays in (flow.x, flow.urns, flow.strategies):
        verdict = classify({name: array[-1] for name, array in arrays.items()}, GAME, rule=RULE)
        assert verdict.stable
        assert pytest.approx(flow.H[-1]) == verdict.H


def test_single_table_is_weights_even_if_rows_sum_to_one():
    table = [["3/4", "1/4"], ["1/4", "3/4"]]
    as_weights = classify(table, rule="roth-erev:power=2")
    as_strategies = classify((table, table), rule="roth-erev:power=2")
    np.testing.assert_allclose(as_weights.strategies["signal"][0], [0.9, 0.1])
    np.testing.assert_allclose(as_strategies.strategies["signal"][0], [0.75, 0.25])


def test_unused_signal_gets_equal_weights():
    verdict = classify([[1, 0, 0], [0, 1, 0]], rule="roth-erev:power=2")
    assert verdict.in_gamma
    np.testing.assert_allclose(verdict.strategies["act"][2], [0.5, 0.5])


class DiscountedSoftmax(Softmax):
    forgetting: float = 0.05

    def retained_each_round(self):
        return 1 - self.forgetting


def test_weights_are_accepted_in_urn_or_field_units():
    urns = np.array([[7.0, 1.0], [1.0, 7.0]])
    for _ in range(300):
        P = np.exp(urns / 4) / np.exp(urns / 4).sum(axis=1, keepdims=True)
        urns = P * P.T / 2 / 0.05
    for table, units in [(urns, "as the urns' weights"), (0.05 * urns, "as x")]:
        verdict = classify(table, rule=DiscountedSoftmax(temperature=4))
        assert verdict.stable
        assert units in verdict.reason
        np.testing.assert_allclose(verdict.strategies["signal"], P)


def test_symbolic_rule_matches_numerical_jacobian():
    power, game = sympy.Symbol("k", positive=True), Game(2, 2)
    verdict = classify([[1, 1], [1, 1]], rule=RothErev(power=power))
    expected = compute_eigenvalues(lambda x: compute_power_field(x, game, 3), np.full(8, 1 / 8))
    formulas = map(sympy.sympify, verdict.to_dict()["eigenvalues"])
    actual = sorted((float(formula.subs("k", 3)) for formula in formulas), reverse=True)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_two_tables_under_default_rule_are_classified_in_model():
    tables = {"signal": [[1, 0], [0, 1]], "act": [[1, 0], [0, 1]]}
    assert str(classify(tables, Game(2, 2))) == str(classify(tables, Game(2, 2).model))


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.ones((3, 2)), "x is 3×2, but the game is 2×3"),
        ((np.ones((2, 3)), np.ones((2, 3))), r"act in the point must have the shape \(3, 2\)"),
        (pd.DataFrame({"state": [*"1122"], "signal": [*"1231"]}), "log of rounds"),
        ([[1, -1, 1], [1, 1, 1]], "define no probabilities"),
    ],
)
def test_invalid_point_raises(x, message):
    with pytest.raises(InputError, match=message):
        classify(x, GAME, rule=RULE)


def test_command_classifies_one_or_two_tables_under_rule(tmp_path, capsys):
    path = tmp_path / "even.csv"
    path.write_text("1,1\n1,1\n")
    for options in ([], ["--receiver", str(path)]):
        run(["classify", str(path), "--rule", "roth-erev:power=2", "--json", *options])
        verdict = json.loads(capsys.readouterr().out)
        assert verdict["stability"] == "unstable"
        assert verdict["eigenvalues"][0] == pytest.approx([2 * 2 - 1, 0])


def test_functions_accept_process():
    symbolic = mfode.models.costly_signal(cost=sympy.Symbol("c"))
    for function, source in [
        (equilibria, GAME),
        (equilibria, Game(2, 2).model),
        (mfode.stable_graphs, GAME),
        (lambda model: mfode.bifurcations(model, "c", (0, 1)), symbolic),
        (lambda game: observed_play([[9, 1, 0], [0, 7, 2]], game), GAME),
    ]:
        assert repr(function(make_process(source))) == repr(function(source))
    points = find_rest_points(make_process(GAME, RULE), starts=3)
    assert repr(points) == repr(find_rest_points(GAME, RULE, starts=3))


@pytest.mark.parametrize("function", [equilibria, mfode.bifurcations, mfode.stable_graphs])
@pytest.mark.parametrize("source", [GAME, GAME.model])
def test_enumeration_under_other_rule_raises(function, source):
    with pytest.raises(InputError, match=r"needs the paper's rule.*power=0\.4"):
        function(make_process(source, RULE))


def test_model_census_has_same_exports_as_game_census():
    census = equilibria(Game(2, 2).model)
    assert len(json.loads(census.to_json())) == len(census) == sum(census.classes_by_H.values())
    assert len(census.to_csv().splitlines()) == len(census) + 1
    assert census.to_latex() == census.table().to_latex()
    assert equilibria(GAME).complete
