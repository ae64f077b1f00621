"""Every lower and upper rate bound, against the definition in exact arithmetic.

A wrong bound can pass a chi-square test, so they are checked directly: at the corners of the
budgets, where they are attained, and between them.
"""

from fractions import Fraction

import numpy as np
import pytest

from mfode import Game
from mfode.urn.leaping.edge.bounds import compute_excess, set_bounds
from mfode.urn.leaping.edge.budgets import set_budgets
from mfode.urn.leaping.edge.edge_urn import EdgeUrn
from mfode.urn.leaping.edge.probabilities import reinforce_edge, update_edge_probabilities
from mfode.urn.leaping.records import EDGE_PLAN, NO_STAR

to_fractions = np.frompyfunc(Fraction, 1, 1)


def make_random_plan(rng):
    """Plan a leap at a random state, near a star forest or arbitrary, at any scale."""
    shape = tuple(rng.integers(1, 5, 2))
    prior_weights = rng.choice([1, 1, 1, 2], shape[0])
    reward = (
        rng.choice([1, 1, 1, 1, 0.25, 3], shape) if rng.random() < 0.3 else rng.choice([1, 0.5])
    )
    game = Game(
        *shape,
        prior=[Fraction(int(k), int(prior_weights.sum())) for k in prior_weights],
        reward=reward,
        initial=0.5,
    )
    scale = 10 ** rng.uniform(0.5, 14.5)
    powers = np.where(rng.random(shape) < 0.45, 1, rng.random(shape) ** 3)
    edges, vertices, incidence = EdgeUrn.from_game(game).build_records()
    for edge, count in zip(edges, (rng.random(shape) * scale**powers).ravel(), strict=False):
        reinforce_edge(edge, int(count))
    plan = np.zeros(1, EDGE_PLAN)[0]
    plan["duration"] = scale * 10 ** rng.uniform(-2, 0.5)
    plan["min_bulk_mean"], plan["budget_z_score"] = rng.uniform(0.2, 3, 2)
    plan["planning_cost_ratio"] = 10 ** rng.uniform(0, 2)
    update_edge_probabilities(edges, vertices, incidence, plan)
    set_budgets(edges, vertices, plan)
    set_bounds(edges, vertices, incidence, plan)
    return game, edges, vertices, incidence, plan


def consume_budgets(planned, rng):
    """Return the edges after none, all, or a part of each budget is consumed."""
    edges = planned.copy()
    for edge in edges[:-1]:
        bulk, single_count = (
            int(edge[budget] * rng.choice([0, 1, rng.random()], p=[0.4, 0.4, 0.2]))
            for budget in ("bulk_budget", "single_budget")
        )
        reinforce_edge(edge, bulk + single_count)
        edge["polya_weight"] += edge["reward"] * bulk
        edge["single_count"] = single_count
    return edges


def compute_exact_probabilities(game, edges):
    weights = to_fractions(edges["weight"][:-1]).reshape(game.shape)
    masses = weights.sum(axis=1, keepdims=True) * weights.sum(axis=0)
    return (np.array(game.prior)[:, None] * weights**2 / masses).ravel()


def compute_lower_bounds(edges):
    edges = edges[:-1]
    polya_masses = (edges["centre"][:, None] == edges["centre"]) @ edges["polya_weight"]
    in_star = edges["centre"] != NO_STAR
    return edges["lower_bound"] * np.divide(
        edges["polya_weight"], polya_masses, np.ones(len(edges)), where=in_star
    )


def check_bounds(game, planned, vertices, incidence, plan, rng):
    for _ in range(12):
        edges = consume_budgets(planned, rng)
        update_edge_probabilities(edges, vertices, incidence, plan)
        probabilities = compute_exact_probabilities(game, edges)
        excesses = np.array(
            [compute_excess(edge, edges, vertices, incidence) for edge in edges[:-1]]
        )
        bound_gaps = edges["bound_gap"][:-1]
        assert compute_lower_bounds(edges) + excesses == pytest.approx(
            probabilities.astype(float), rel=1e-11, abs=0
        )
        assert (excesses >= -1e-12 * bound_gaps).all()
        assert (excesses <= bound_gaps + 1e-14 * edges["probability"][:-1]).all()
        # What is not reinforced fails. This holds to many digits, however rare failure is.
        failure = edges["lower_bound"][-1] + plan["candidate_rate"] - excesses.sum()
        slack = 1e-12 * plan["candidate_rate"]
        assert failure == pytest.approx(float(1 - probabilities.sum()), rel=1e-9, abs=slack + 1e-30)
        assert edges["lower_bound"][-1] >= 0


def test_rate_bounds_hold_within_budgets():
    rng = np.random.default_rng(0)
    star_count = pooled_count = 0
    for _ in range(400):
        game, edges, vertices, incidence, plan = make_random_plan(rng)
        check_bounds(game, edges, vertices, incidence, plan, rng)
        star_count += (edges["centre"] != NO_STAR).any()
        pooled_count += plan["is_pooled"]
    assert star_count > 100 and pooled_count > 20


@pytest.mark.parametrize(
    ("field", "factor"), [("bound_gap", 0.99), ("lower_bound", 1.0001), ("bulk_budget", 2)]
)
def test_check_bounds_detects_perturbed_bound(field, factor):
    rng = np.random.default_rng(0)
    with pytest.raises(AssertionError):
        for _ in range(50):
            game, edges, vertices, incidence, plan = make_random_plan(rng)
            edges[field][:-1] *= factor
            check_bounds(game, edges, vertices, incidence, plan, rng)
