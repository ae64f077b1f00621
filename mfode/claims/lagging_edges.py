"""Lemmas 5.3(a) and 5.4, checked exactly with the constants that their proofs give.

An edge lags if x is outside the paper's U_ij(ε): its share is above ε, and its efficiency is more
than ε below H. The urns are those of the first round that the constants allow.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from mfode.claims.claim import CaseResults
from mfode.claims.grids import EDGE_AXES, compute_shares, enumerate_tables, to_rationals
from mfode.claims.one_round import Round
from mfode.model import formulas
from mfode.model.formulas import Array
from mfode.model.game import Game

# Lemma 5.3 requires a small ε, and Lemma 5.1, which it uses, is proved for ε ≤ 1/9.
EPSILONS = (fmpq(1, 9), fmpq(1, 100))
DOMAIN_DESCRIPTION = (
    "every urn {sizes} to which it applies whose successes are in proportions among 0, 1 − 2ε and "
    "1 − ε, up to relabelling, in the first round that the constants allow, with the fewest "
    f"successes and, for Lemma 5.3, the most too, for ε = {' and '.join(map(str, EPSILONS))}"
)


def compute_first_drift_round(states: int, epsilon: Any) -> Any:
    """Return the round from which the proof of Lemma 5.3 applies."""
    return 144 * states / epsilon**4


def compute_first_small_step_round(states: int, epsilon: Any) -> Any:
    """Return the first round n with 12 M1/(ε² n) < ε/2, as the proof of Lemma 5.4 requires."""
    return 24 * states / epsilon**3 + 1


def compute_corrected_compensator(states: int, epsilon: Any) -> Any:
    """Return the term that S adds in round m, times m. The paper prints ε."""
    return epsilon**2 / (2 * states)


def find_lagging_edges(V: Array, epsilon: Any) -> Array:
    """Return a mask of the edges that lag at x = V/T, using V since integers add faster."""
    T, y_over_T = V.sum(axis=EDGE_AXES, keepdims=True), formulas.compute_efficiency(V)
    H = (V * y_over_T).sum(axis=EDGE_AXES, keepdims=True)
    return (epsilon * T < V) & (y_over_T < (H - epsilon) / T)


class LaggingEdgeRounds:
    """The rounds of one game that the two parts of Lemma 5.3(a) share."""

    def __init__(self, game: Game) -> None:
        self.game = game

    @cached_property
    def active_rounds(self) -> list[tuple[fmpq, Round, Array, Array]]:
        """For each ε, the rounds in which R and S change, the edges concerned and the minimum m."""
        return list(_generate_active_rounds(self.game))


def check_efficiency_drift(rounds: LaggingEdgeRounds) -> CaseResults:
    """Check Lemma 5.3(a) for R."""
    for epsilon, round_, is_active, m in rounds.active_rounds:
        yield from round_.reduce_by_urn(
            ~is_active | (round_.mean_step_of_y >= epsilon**2 / (6 * m))
        )


def check_share_drift(rounds: LaggingEdgeRounds) -> CaseResults:
    """Check Lemma 5.3(a) for S, corrected."""
    for epsilon, round_, is_active, m in rounds.active_rounds:
        drift = (
            round_.compute_mean(round_.step) + compute_corrected_compensator(round_.M1, epsilon) / m
        )
        yield from round_.reduce_by_urn(~is_active | (drift <= 0))


def check_lag_growth(rounds: LaggingEdgeRounds) -> CaseResults:
    """Check Lemma 5.4."""
    game = rounds.game
    for epsilon in EPSILONS:
        first_round = compute_first_small_step_round(game.shape[0], epsilon)
        round_ = Round(_build_urns(game, epsilon, first_round / (2 * game.shape[0])))
        before = find_lagging_edges(round_.V, epsilon)
        after = find_lagging_edges(round_.after, 2 * epsilon)
        holds = before | ~after
        # The step of H matters only where an edge starts to lag.
        if (starts_to_lag := ~holds.all(axis=(1, *EDGE_AXES))).any():
            is_small_step = abs(Round(round_.urns[starts_to_lag]).step_of_potential) < epsilon / 2
            holds[starts_to_lag] |= ~is_small_step
        yield from round_.reduce_by_urn(holds)


def _build_urns(game: Game, epsilon: fmpq, *totals: fmpq) -> Array:
    """Return urns with the `totals` of successes, rounded up on each edge."""
    # In these proportions, the heavier edge of a 2×2 signalling system lags by just over ε.
    proportions = to_rationals(
        enumerate_tables(game.shape, (0, int(epsilon.q) - 2, int(epsilon.q) - 1))
    )
    successes = np.concatenate([compute_shares(proportions) * total for total in totals])
    return to_rationals(game.initial) + np.frompyfunc(fmpq.ceil, 1, 1)(successes)


def _generate_active_rounds(game: Game) -> Iterator[tuple[fmpq, Round, Array, Array]]:
    """Yield each ε, the rounds in which R and S change, the edges concerned and the minimum m.

    The terms in 1/m are largest at the minimum m, so checking it covers every m.
    """
    for epsilon in EPSILONS:
        first_round = compute_first_drift_round(game.shape[0], epsilon)
        urns = _select_urns_near_lambda(game, epsilon, first_round + 1)
        if len(urns):
            round_ = Round(urns)
            successes = round_.T - to_rationals(game.initial).sum()
            yield (
                epsilon,
                round_,
                find_lagging_edges(round_.V, epsilon),
                np.maximum(successes, first_round) + 1,
            )


def _select_urns_near_lambda(game: Game, epsilon: fmpq, round: fmpq) -> Array:
    """Return the urns of this `round` with a lagging edge and p ≤ ε⁴."""
    urns = _build_urns(game, epsilon, round / (2 * game.shape[0]), round)
    urns = urns[find_lagging_edges(urns, epsilon).any(axis=EDGE_AXES)]
    return (
        urns[formulas.compute_potential_rate(compute_shares(urns), 1) <= epsilon**4]
        if len(urns)
        else urns
    )
