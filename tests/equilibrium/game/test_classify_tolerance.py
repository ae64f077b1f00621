"""The tolerance of `classify`: it accepts exactly the points within it of an equilibrium."""

import numpy as np
import pytest
from brute_force import WEIGHTED_GAMES

from mfode import Game, classify, equilibria
from mfode.equilibrium.game import point_search
from mfode.model import formulas


def perturb_point(x, distance, rng):
    """Return a point of the simplex within `distance` of x in every entry."""
    change = np.maximum(rng.uniform(-distance, distance, x.shape), -x)
    increase, decrease = change.clip(0), (-change).clip(0)
    shared = min(increase.sum(), decrease.sum())
    return (
        x + shared * (increase / (increase.sum() or 1) - decrease / (decrease.sum() or 1))
    ).clip(0)


def test_equilibrium_with_edges_below_tolerance_is_found():
    x = [[50, 1, 1], [1, 1, 1], [1, 1, 50]]
    assert classify(x, tolerance=0.02).in_gamma
    assert classify(x, tolerance=0.005).in_gamma is False


@pytest.mark.parametrize(
    "game", [Game(2, 2), Game(3, 3), Game(4, 4), Game(2, 5), WEIGHTED_GAMES[2]], ids=str
)
def test_points_near_every_family_are_in_gamma(game):
    rng = np.random.default_rng(1)
    for family in (*equilibria(game), *equilibria(game, "boundary")):
        for tolerance in (1e-7, 0.002, 0.02):
            x = perturb_point(family.sample(rng=rng), tolerance, rng)
            classification = classify(x, game, tolerance=tolerance)
            assert classification.in_gamma
            assert abs(classification.spectrum.x - x).max() <= tolerance * 1.001
            assert abs(formulas.compute_field(classification.spectrum.x, game.w_array)).max() < 1e-7


def test_verdict_changes_at_true_distance():
    shares = np.linspace(0, 1, 401)
    sides = np.stack([shares, 1 - shares], axis=1)
    # All the equilibria of the 2×2 game: the products, and the two perfect ones.
    products = np.einsum("ai,bj->abij", sides, sides).reshape(-1, 2, 2)
    grid = np.concatenate([products, [np.eye(2) / 2, np.eye(2)[::-1] / 2]])
    for x in np.random.default_rng(2).dirichlet([0.7] * 4, 30).reshape(-1, 2, 2):
        distance = abs(grid - x).max(axis=(1, 2)).min()
        assert classify(x, tolerance=distance).in_gamma
        if distance > 0.004:
            assert classify(x, tolerance=distance - 0.003).in_gamma is False


def test_points_near_lambda_are_in_lambda():
    rng = np.random.default_rng(3)
    x = np.array([[0.2, 0.5, 0], [0, 0, 0.1], [0, 0, 0.2]])
    for _ in range(10):
        classification = classify(perturb_point(x, 0.01, rng), tolerance=0.01)
        assert (classification.in_gamma, classification.in_lambda) == (False, True)


def test_exhausted_search_is_undecided(monkeypatch):
    monkeypatch.setattr(point_search, "MAX_SUPPORTS", 0)
    classification = classify([[50, 1, 1], [1, 1, 1], [1, 1, 50]], tolerance=0.02)
    assert (classification.in_gamma, classification.in_lambda, classification.stable) == (
        None,
        None,
        None,
    )
    assert str(classification).splitlines()[1].startswith("Undecided")
    assert classification.to_dict()["in_gamma"] is None
