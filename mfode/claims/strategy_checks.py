"""The statements of §6, checked on every pair of strategies of a grid.

Probabilities are 0, 1, halves or thirds, stored as integer numerators over 6. Definition 6.1
is applied directly to the whole grid; the Nash strategies then go to `classify_strategy`, which
decides Definitions 6.2 and 6.3 without using any of these propositions.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from mfode.claims.grids import Rows, Shape, enumerate_matrices, to_fractions
from mfode.graphs.property_p import has_property_p
from mfode.model import formulas
from mfode.model.formulas import Array
from mfode.strategies import StrategyVerdict, classify_strategy, point_of, strategies_of

_DENOMINATOR = 6
_NUMERATORS = (0, 2, 3, 4, 6)


def uses_every_column(matrix: Array) -> Any:
    """Return whether every signal, or every act, is used."""
    return (matrix != 0).any(axis=-2).all(axis=-1)


def passes_printed_test(P: Array, Q: Array) -> bool:
    """Apply the criterion of Proposition 6.2 as printed."""
    mixed = [column for column in (*P.T, *Q.T) if np.count_nonzero(column) > 1]
    is_pure = all(set(column) <= {0, 1} for column in mixed)
    return bool(uses_every_column(P) or uses_every_column(Q)) and is_pure


def passes_corrected_test(P: Array, Q: Array) -> bool:
    """Apply the criterion of Proposition 6.2, with (2) required only of a column's maximum."""
    tied = [column.max() for column in (*P.T, *Q.T) if (column == column.max()).sum() > 1]
    return bool(uses_every_column(P) or uses_every_column(Q)) and set(tied) <= {0, 1}


class StrategyGrid:
    """Every sender's strategy up to relabelling, against every receiver's."""

    def __init__(self, shape: Shape) -> None:
        states, signals = shape
        self.senders = enumerate_matrices(_enumerate_stochastic_rows(signals), states)
        self.receivers = np.array(list(product(_enumerate_stochastic_rows(states), repeat=signals)))

    def get_pair(self, sender: int, receiver: int) -> tuple[Array, Array]:
        """Return (P, Q) as fractions."""
        P, Q = self.senders[sender], self.receivers[receiver]
        return to_fractions(P) / _DENOMINATOR, to_fractions(Q) / _DENOMINATOR

    @cached_property
    def is_nash(self) -> Array:
        """Definition 6.1, as ``[sender, receiver]``: each earns what its best reply would."""
        payoffs = np.einsum("pij,qji->pq", self.senders, self.receivers)
        best_sender = _DENOMINATOR * self.receivers.max(axis=1).sum(axis=1)
        best_receiver = _DENOMINATOR * self.senders.max(axis=1).sum(axis=1)
        return (payoffs == best_sender) & (payoffs == best_receiver[:, np.newaxis])

    @cached_property
    def verdicts(self) -> list[StrategyVerdict]:
        """The verdict on each Nash strategy."""
        return [
            classify_strategy(*self.get_pair(*indices)) for indices in np.argwhere(self.is_nash)
        ]


def _enumerate_stochastic_rows(width: int) -> Rows:
    return tuple(row for row in product(_NUMERATORS, repeat=width) if sum(row) == _DENOMINATOR)


def _has_equal_positive_column_entries(strategies: Array) -> Array:
    maxima = strategies.max(axis=1, keepdims=True)
    return ((strategies == 0) | (strategies == maxima)).all(axis=(1, 2))


def check_nash_criterion(grid: StrategyGrid) -> Iterator[tuple[Any, bool]]:
    """Check Proposition 6.1."""
    P, Q = grid.senders, grid.receivers
    matching = ((P[:, np.newaxis] > 0) == (Q.mT > 0)).all(axis=(2, 3))
    passes = (
        matching
        & _has_equal_positive_column_entries(P)[:, np.newaxis]
        & _has_equal_positive_column_entries(Q)
    )
    applies = uses_every_column(P)[:, np.newaxis] & uses_every_column(Q)
    # Only a failing case is ever shown, so only such a one is turned into fractions.
    for indices in np.argwhere(applies & (passes != grid.is_nash)):
        yield grid.get_pair(*indices), False
    yield from [(None, True)] * int(applies.sum())


def check_neutral_stability_criterion(verdict: StrategyVerdict) -> bool:
    """Check Proposition 6.2, corrected."""
    return verdict.nash and verdict.neutrally_stable == passes_corrected_test(*verdict.strategy)


def check_evolutionary_stability_criterion(verdict: StrategyVerdict) -> bool:
    """Check Proposition 6.3."""
    P, Q = verdict.strategy
    is_permutation = np.array_equal(P, Q.T) and set(P.flat) <= {0, 1}
    return verdict.evolutionarily_stable == is_permutation


def check_equilibrium_preimage(verdict: StrategyVerdict) -> bool | None:
    """Check Proposition 6.4, from strategies to equilibria."""
    P, Q = verdict.strategy
    if not (uses_every_column(P) and uses_every_column(Q)):
        return None
    x = point_of(P, Q)
    return (
        all(map(np.array_equal, strategies_of(x), (P, Q)))
        and not formulas.compute_field(x, 1).any()
        and verdict.neutrally_stable == has_property_p(x != 0)
        and verdict.evolutionarily_stable == (np.count_nonzero(x) == min(x.shape) == max(x.shape))
    )
