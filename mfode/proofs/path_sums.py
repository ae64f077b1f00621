"""The means of a round as explicit sums over its paths, in sparse polynomials of the weights."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any

import numpy as np
import sympy

from mfode.errors import LimitError
from mfode.fields import formulas
from mfode.fields.drift import Drift
from mfode.model.formulas import Array
from mfode.model.lookups import list_random_moves
from mfode.model.model import Model, count_weights
from mfode.model.moves import Lookup
from mfode.model.payoffs import Payoff
from mfode.model.tables import is_symbolic
from mfode.proofs.sparse_polynomial import (
    SparsePolynomial,
    SparseRing,
    Term,
    are_identical,
    iterate_terms,
)

MAX_TABLE_ENTRIES = 250_000
# These count the paths that have a positive probability, times the number of choices.
MAX_PATH_DRAWS = 400_000

# The value of each move on each path.
Paths = Mapping[str, Array]


class PathSums:
    """Sums over the paths of a model whose draws are proportional and gain their payoff.

    Attributes
    ----------
    weights : array [coordinate]
        The first variables of `ring`.
    x : dict
        The same by table, as the formulas of the field take them.
    """

    def __init__(self, drift: Drift) -> None:
        self.drift, self.model, self.ring = drift, drift.model, SparseRing()
        if (entry_count := count_weights(self.model)) > MAX_TABLE_ENTRIES:
            raise LimitError(
                f"proofs for a model are limited to tables of {MAX_TABLE_ENTRIES:,} weights, and "
                f"the {self.model} has {entry_count:,}"
            )
        self._paths = _list_paths(self.model)
        self.weights = self.ring.create_variables(drift.size)
        self.x = drift.unflatten(self.weights)
        self._get_terms = cache(self._compute_terms)

    @cached_property
    def field_gains(self) -> Array:
        """F + x for each coordinate, by the formulas of the field and not by the paths."""
        return self.drift.flatten(formulas.compute_field(self.drift, self.x)) + self.weights

    def compute_mean(self, payoff: Payoff) -> SparsePolynomial:
        """Return the mean of `payoff`."""
        return self.ring.collect_terms(self._get_terms(payoff).values())

    def compute_gains(self, payoffs: Mapping[str, Payoff]) -> list[SparsePolynomial]:
        """Return the mean gain of each weight, if only the choices in `payoffs` gain theirs."""
        terms = defaultdict(list)
        for name, payoff in payoffs.items():
            drawn_weights = self._drawn_weights[name]
            for path_index, term in self._get_terms(payoff).items():
                terms[drawn_weights[path_index]].append(term)
        return [self.ring.collect_terms(terms[index]) for index in range(self.drift.size)]

    def is_gradient_flow(self, payoff: Payoff) -> bool:
        """Return whether F + x = κ σ ∂U/∂σ in each urn, with a constant κ ≥ 0 for the urn.

        U is the mean of `payoff`. A path's term of U has σ to the power of the number of its draws,
        so σ ∂U/∂σ sums that term once for each draw from the urn.
        """
        owners = self.model.urn_owners
        gains_by_owner = {
            owner: self.compute_gains({name: payoff for name in owners if owners[name] is owner})
            for owner in set(owners.values())
        }
        return all(
            _is_nonnegative_multiple(self.field_gains[urn], [gains[index] for index in urn])
            for urns in self.drift.distinct_urns
            for gains in [gains_by_owner[urns.choice]]
            for urn in self.drift.urn_coordinates[urns]
        )

    @cached_property
    def _drawn_weights(self) -> dict[str, list[int]]:
        """The coordinate of the weight that each choice draws on each path."""
        return {
            choice.name: self.drift.choice_coordinates[choice.name][
                self._select_values(choice.dims)
            ].tolist()
            for choice in self.model.choices
        }

    @cached_property
    def _monomials(self) -> list[list[int]]:
        """For each path, the variables in the product of the shares that it draws."""
        factors: list[Any] = []
        for choice in self.model.choices:
            coordinates = self.drift.choice_coordinates[choice.name]
            reciprocals = np.empty(choice.shape, int)
            for urn in np.ndindex(choice.shape[:-1]):
                total = self.ring.sum_all(self.weights[coordinates[urn][choice.allowed[urn]]])
                reciprocals[urn] = self.ring.get_reciprocal_index(total)
            factors += [
                self._drawn_weights[choice.name],
                reciprocals[self._select_values(choice.dims)],
            ]
        return np.sort(factors, axis=0).T.tolist()

    def _compute_terms(self, payoff: Payoff) -> dict[int, Term]:
        """Return the probability times `payoff` of each path that is paid, by its index."""
        tables = [*payoff.factors, *(move.probabilities for move in list_random_moves(self.model))]
        path_count = len(self._monomials)
        codes = [
            np.broadcast_to(table.codes[self._select_values(table.moves)], path_count)
            for table in tables
        ]
        distinct_codes, inverse = np.unique(np.transpose(codes), axis=0, return_inverse=True)
        columns = zip(tables, distinct_codes.T, strict=True)
        coefficients = np.prod(
            [np.array(t.values, object)[column] for t, column in columns], axis=0
        )
        return {
            index: (tuple(self._monomials[index]), coefficients[inverse.flat[index]])
            for index in np.flatnonzero((coefficients != 0)[inverse]).tolist()
        }

    def _select_values(self, moves: tuple[str, ...]) -> tuple[Array, ...]:
        return tuple(self._paths[name] for name in moves)


def _list_paths(model: Model) -> Paths:
    """Return the paths that have a positive probability, or raise `LimitError`."""
    paths: dict[str, Array] = {}
    path_count, max_count = 1, MAX_PATH_DRAWS // len(model.choices)
    for move in model.moves:
        observed = tuple(paths[seen.name] for seen in move.sees)
        if isinstance(move, Lookup):
            paths[move.name] = np.broadcast_to(move.indices[observed], path_count)
            continue
        is_possible = move.table.where(bool)
        counts = np.broadcast_to(is_possible.sum(axis=-1)[observed], path_count)
        if counts.sum() > max_count:
            raise LimitError(
                f"proofs for a model of {len(model.choices)} choices are limited to {max_count:,} "
                f"paths of a round, and the {model} has more"
            )
        rows, values = np.broadcast_to(is_possible[observed], (path_count, move.size)).nonzero()
        paths = {name: array[rows] for name, array in paths.items()} | {move.name: values}
        path_count = len(rows)
    return paths


def _is_nonnegative_multiple(gains: Array, gradient_terms: list[SparsePolynomial]) -> bool:
    """Return whether `gains` are κ ≥ 0 times `gradient_terms`, or the urn cannot change U."""
    pairs = list(zip(gains, gradient_terms, strict=True))
    nonzero_pairs = [(gain, terms) for gain, terms in pairs if terms.terms]
    if len(pairs) == 1 or not nonzero_pairs:
        return True
    gain, terms = nonzero_pairs[0]
    monomial, coefficient = next(iter(terms.terms.items()))
    factor: Any = dict(iterate_terms(gain)).get(monomial, 0) / coefficient
    if is_symbolic(factor):
        factor = sympy.cancel(factor)
    is_nonnegative = factor.is_nonnegative if is_symbolic(factor) else factor >= 0
    return bool(is_nonnegative) and all(are_identical(g, t * factor) for g, t in pairs)
