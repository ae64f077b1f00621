"""The numerical classification of points of models whose choices share weight tables."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import mfode
from mfode import Game, InputError, classify
from mfode.equilibrium import find_rest_points
from tests.equilibrium.general.shared_models import (
    make_lexicon_model,
    make_negation_model,
    make_self_play_model,
)
from tests.fields import shared_models

PRIOR = ["1/2", "1/3", "1/6"]
ANTI_COORDINATION = [[0, 1, 2], [1, 0, 2], [2, 2, 1]]


def integrate_from_perturbation(model, rule, x, duration=40):
    """Return the distance from the rest point `x` of a solution that starts about 1e-4 from it."""
    field = mfode.mean_field(model, rule)
    drift, rest_point = field.drift, field.drift.flatten(x)
    start = rest_point + 1e-4 * np.random.default_rng(1).random(drift.size)

    def compute_velocity(_, point):
        return drift.flatten(field.numeric.F(drift.unflatten(point.clip(0))))

    solution = solve_ivp(compute_velocity, (0, duration), start, rtol=1e-6, atol=1e-9)
    return abs(solution.y[:, -1] - rest_point).max()


@pytest.mark.parametrize("prior", [None, PRIOR])
def test_transposed_table_agrees_with_game_at_every_interior_family(prior):
    game, model = Game(3, 3, prior=prior), make_lexicon_model(3, 3, prior)
    families = list(mfode.equilibria(game))
    assert {family.stable for family in families} == {True, False}
    for family in families:
        point = family.sample(1, rng=0)[0]
        expected, verdict = classify(point, game), classify({"lexicon": point}, model)
        assert verdict.is_numerical
        assert (verdict.in_gamma, verdict.stable) == (True, expected.stable)
        # The game's time runs H times as fast as the model's.
        eigenvalues = np.sort(expected.spectrum.numeric) / float(expected.H)
        assert np.sort(verdict.spectrum.numeric.real) == pytest.approx(eigenvalues, abs=1e-6)
        assert verdict.x["lexicon"] / verdict.x["lexicon"].sum() == pytest.approx(point)


def test_empty_urn_leaves_verdict_undecided_and_gives_invasion_rates_of_game():
    point, prior = [[6, 0, 0], [0, 2, 0], [0, 1, 0]], ["1/2", "1/4", "1/4"]
    expected = classify(point, Game(3, 3, prior=prior))
    verdict = classify({"lexicon": point}, make_lexicon_model(3, 3, prior))
    assert (verdict.in_gamma, verdict.stability, verdict.stable) == (True, "undecided", None)
    assert verdict.strategies["signal"].tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 0]]
    assert len(expected.invasion.rates) == 3
    for edge, rate in expected.invasion.rates.items():
        assert verdict.exponents["lexicon", edge] == pytest.approx(float(1 + rate / expected.H))


def test_instability_within_face_is_decided_despite_empty_urn():
    verdict = classify({"lexicon": [[1, 1, 0], [1, 1, 0]]}, make_lexicon_model(2, 3))
    assert verdict.stability == "unstable"


def test_instability_that_needs_particular_strategy_of_empty_urn_is_undecided():
    # State 2 gains by negation only if the empty urn of state 1's signals gives s1.
    x = {"sender": [[1, 0, 0], [0, 0, 1]] * 2, "act": [[9, 0, 1, 0], [1, 1, 0, 0]]}
    verdict = classify(x, make_negation_model(2))
    assert verdict.exponents["sender", (2, 2)] == pytest.approx((1 / 2 * 1 / 2) / (2 / 10))
    assert (verdict.spectrum.positive, verdict.stability) == (1, "undecided")


def test_interior_attractor_of_urn_that_is_drawn_twice():
    model = make_self_play_model(ANTI_COORDINATION)
    verdict = classify({"urn": ["1/5", "1/5", "3/5"]}, model)
    assert verdict.stability == "stable"
    assert float(verdict.H) == pytest.approx(7 / 5)
    assert verdict.x["urn"] == pytest.approx(np.array([1, 1, 3]) / 5 * 2 * 7 / 5)
    assert verdict.spectrum.zero == 0
    assert integrate_from_perturbation(model, None, verdict.x, 100) < 1e-6
    corner = classify({"urn": [0, 0, 1]}, model)
    assert corner.stability == "unstable"
    assert corner.exponents == pytest.approx({("urn", (0,)): 2, ("urn", (1,)): 2})
    stable_points = [point for point in find_rest_points(model, starts=12) if point.stable]
    assert [point.H for point in stable_points] == pytest.approx([7 / 5])


def test_isolated_degenerate_rest_point_is_undecided():
    # The mean payoff is 3/2 − (2p − 1)³/2, whose second derivative is 0 at p = 1/2.
    urn = mfode.WeightTable("urn")
    draws = [mfode.Choice(name, 2, weights=urn[name]) for name in "abc"]
    model = mfode.Model(draws, lambda a, b, c: (a + b + c) % 2 + 1)
    verdict = classify({"urn": [1, 1]}, model)
    assert (verdict.in_gamma, verdict.spectrum.zero, verdict.stability) == (True, 1, "undecided")


def test_error_of_newtons_method_at_double_root_is_not_taken_for_instability():
    points = find_rest_points(shared_models.build_reordered_axes_model(), starts=12, rng=2)
    degenerate = [point for point in points if abs(point.spectrum[0]) < 1e-4]
    assert max(point.spectrum[0].real for point in degenerate) > 1e-6
    assert "unstable" not in {point.stability for point in degenerate}


@pytest.mark.parametrize(
    ("build_model", "rule"),
    [
        (shared_models.build_repeated_draw_model, None),
        (shared_models.build_partial_axis_model, None),
        (shared_models.build_transposed_model, "roth-erev:power=0.8"),
        (shared_models.build_own_payoff_model, "roth-erev:power=2"),
    ],
)
def test_verdicts_agree_with_integration(build_model, rule):
    model = build_model()
    points = find_rest_points(model, rule, starts=15, rng=1)
    for stability in ("stable", "unstable"):
        # A slow rate would need a long integration.
        decided = (
            point
            for point in points
            if point.stability == stability
            and (not point.spectrum or abs(point.spectrum[0].real) > 0.15)
        )
        point = next(decided)
        distance = integrate_from_perturbation(model, rule, point.x)
        assert distance < 1e-4 if stability == "stable" else distance > 1e-3
        assert classify(point.x, model, rule=rule).stability == stability


def test_rule_that_holds_probabilities_with_shared_urn():
    model = make_self_play_model([[0, 1], [1, 0]])
    verdicts = [classify({"urn": x}, model, rule="bush-mosteller") for x in ([0.5, 0.5], [1, 0])]
    assert [verdict.stability for verdict in verdicts] == ["stable", "unstable"]


def test_nearby_rest_point_of_counts():
    model, counts = make_lexicon_model(3, 3), [[30_000, 3_100, 9], [4, 12, 21_000], [7, 3, 12_300]]
    verdict = classify({"lexicon": counts}, model)
    assert verdict.in_gamma is False
    distance, nearby = verdict.nearby
    assert (nearby.x["lexicon"] > 0).tolist() == np.array(
        classify(counts).nearby.family.support, bool
    ).tolist()
    changes = (abs(nearby.strategies[n] - verdict.strategies[n]).max() for n in ("signal", "act"))
    assert distance == pytest.approx(max(changes))
    assert nearby.stable
    assert "Nearby: a rest point with H = 0.666667, stable" in str(verdict)
    assert classify({"lexicon": [[3, 1, 2], [1, 1, 4], [1, 0, 5]]}, model).nearby is None


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ({"signal": np.eye(2), "act": np.eye(2)}, "an array for each of lexicon"),
        ({"lexicon": np.eye(3)}, r"must have the shape \(2, 2\)"),
        ({"lexicon": [[1, -1], [0, 1]]}, "lexicon cannot have a negative entry"),
    ],
)
def test_invalid_point_is_rejected(x, message):
    with pytest.raises(InputError, match=message):
        classify(x, make_lexicon_model(2, 2))
