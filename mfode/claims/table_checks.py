"""The statements about any point of Δ, checked exactly on every small table of a grid."""

from itertools import combinations
from typing import Any

import numpy as np

from mfode.claims.claim import CaseResults
from mfode.claims.grids import (
    EDGE_AXES,
    compute_shares,
    enumerate_tables,
    to_fractions,
    to_rationals,
)
from mfode.model import formulas
from mfode.model.formulas import Array
from mfode.model.game import Game
from mfode.strategies import classify_strategy, strategies_of

ENTRIES = (0, 1, 2)
DOMAIN_DESCRIPTION = (
    "every table {sizes} with entries among "
    f"{', '.join(map(str, ENTRIES))}, scaled and up to relabelling"
)


def is_product(x: Array) -> Any:
    """Return whether x_ij = x_i x_j throughout, as in Lemma 2.1(a), corrected."""
    product = x.sum(axis=-1, keepdims=True) * x.sum(axis=-2, keepdims=True)
    return (x == product).all(axis=EDGE_AXES)


def is_separating(x: Array) -> Any:
    """Apply Lemma 2.1(b), corrected.

    Each vertex of the larger side has at most one edge, and each of the smaller side at least one.
    """
    edges = x != 0 if x.shape[-2] >= x.shape[-1] else (x != 0).mT
    return (edges.sum(axis=-1) <= 1).all(axis=-1) & edges.any(axis=-2).all(axis=-1)


def check_potential_bounds(points: Array) -> CaseResults:
    """Check Lemma 2.1."""
    H, upper_bound = formulas.compute_potential(points, 1), min(points.shape[1:])
    holds = (H >= 1) & (upper_bound >= H)
    holds[H.argmin()] &= H.min() == 1
    holds[H.argmax()] &= H.max() == upper_bound
    return zip(points, holds, strict=True)


def check_potential_minimum(points: Array) -> CaseResults:
    """Check case (a) in the proof of Lemma 2.1."""
    return zip(
        points, (formulas.compute_potential(points, 1) == 1) == is_product(points), strict=True
    )


def check_potential_maximum(points: Array) -> CaseResults:
    """Check case (b) in the proof of Lemma 2.1."""
    is_maximum = formulas.compute_potential(points, 1) == min(points.shape[1:])
    return zip(points, is_maximum == is_separating(points), strict=True)


def check_zero_rate_criterion(points: Array) -> CaseResults:
    """Check Lemma 4.3."""
    has_equal_efficiencies = np.ones(len(points), dtype=bool)
    for x in (points, points.mT):
        ratios = x / formulas.compute_masses(x)[1]
        for j, k in combinations(range(x.shape[-1]), 2):
            unused = (x[..., j] == 0) | (x[..., k] == 0)
            has_equal_efficiencies &= (unused | (ratios[..., j] == ratios[..., k])).all(axis=-1)
    return zip(
        points,
        (formulas.compute_potential_rate(points, 1) == 0) == has_equal_efficiencies,
        strict=True,
    )


def check_nash_exactly_on_lambda(points: Array) -> CaseResults:
    """Check Proposition 6.4(a)."""
    edges = points != 0
    interior_points = points[edges.any(axis=-1).all(axis=-1) & edges.any(axis=-2).all(axis=-1)]
    for x, rate in zip(
        interior_points, formulas.compute_potential_rate(interior_points, 1), strict=True
    ):
        yield x, classify_strategy(*strategies_of(to_fractions(x))).nash == (rate == 0)


def enumerate_small_tables(game: Game) -> Array:
    """Return the tables of this game's size, as points of Δ."""
    return compute_shares(to_rationals(enumerate_tables(game.shape, ENTRIES)))
