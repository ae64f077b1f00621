"""The terms of G in off-path urns.

An off-path urn is paid only in rounds in which other choices draw unused options, or options of
off-path urns. Its G is a sum of *terms*: the product of those options' probabilities, times a
coefficient.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfode.equilibrium.general.stability.equilibrium_set import EquilibriumSet
from mfode.equilibrium.general.stability.gains import GridLimitError
from mfode.model.contraction import Array

NO_OPTION = -1
MAX_TERM_COUNT = 2_000


@dataclass(frozen=True, eq=False)
class OffPathUrn:
    """An off-path urn that some term pays.

    Attributes
    ----------
    options : array of int
    factors : array of int
        ``[term, choice]``: the option whose probability is a factor, or `NO_OPTION`.
    coefficients : array
        ``[term, option of this urn]``.
    """

    options: Array
    factors: Array
    coefficients: Array

    @cached_property
    def ranks(self) -> Array:
        """Integers in the order of each term's coefficients, which are 0 where those are."""
        order = self.coefficients.argsort(axis=1, kind="stable")
        steps = np.diff(np.take_along_axis(self.coefficients, order, 1), prepend=0) != 0
        return np.take_along_axis(steps.cumsum(axis=1), order.argsort(axis=1), 1)

    @cached_property
    def best_responses(self) -> Array:
        """``[term, option]``: whether the option has the term's greatest coefficient."""
        return self.ranks == self.ranks.max(axis=1, keepdims=True)

    @cached_property
    def preferences(self) -> Array:
        """``[term, option, other]``: whether a term with the same factors prefers the option."""
        indices: dict[bytes, int] = {}
        groups = np.array([indices.setdefault(row.tobytes(), len(indices)) for row in self.factors])
        prefers = np.zeros((groups.max() + 1, len(self.options), len(self.options)), bool)
        np.logical_or.at(prefers, groups, self.ranks[:, :, None] > self.ranks[:, None, :])
        return prefers[groups]

    def select_activating_terms(self, equilibria: EquilibriumSet) -> Array:
        """Mark the terms with no unused option, by which off-path urns pay one another."""
        return self.sum_factors(equilibria.unused) == 0

    def sum_factors(self, values: Array) -> Array:
        """Sum `values` over the factors of each term."""
        return np.append(values, 0)[self.factors].sum(axis=1)


def list_paid_urns(equilibria: EquilibriumSet, point: Array | None) -> list[OffPathUrn]:
    """List the off-path urns that have terms.

    The probabilities of used options at `point` enter the coefficients. If `point` is None, each
    vertex of their face gives a term, so that the true coefficient is a positive combination of
    those of the terms that have the same factors.
    """
    gains, used = equilibria.gains, equilibria.used
    weights = np.where(used, equilibria.point if point is None else point, 0)
    # With two choices, no used option pays an off-path urn.
    free = used & (point is None and len(gains.slices) != 2)
    rows, labels = [], []
    for k in range(len(gains.slices)):
        if equilibria.count_vertices(k, free) > MAX_TERM_COUNT:
            raise GridLimitError
        vertices = equilibria.make_vertex_rows(k, weights, free)
        factors = np.flatnonzero(~used & (gains.choice_of == k))
        rows.append(np.vstack([vertices, equilibria.make_unit_rows(k, ~used)]))
        labels.append(np.append([NO_OPTION] * len(vertices), factors))
    urns = []
    for k in np.unique(gains.choice_of[equilibria.off_path]).tolist():
        G = gains.evaluate(k, rows)
        for urn in np.unique(gains.urn_of[equilibria.off_path & (gains.choice_of == k)]):
            indices = np.flatnonzero(gains.urn_of == urn)
            coefficients = G[..., indices - gains.slices[k].start]
            terms = np.nonzero((coefficients != 0).any(axis=-1))
            factors = np.column_stack([each[t] for each, t in zip(labels, terms, strict=True)])
            if len(factors) > MAX_TERM_COUNT:
                raise GridLimitError
            if len(factors):
                urns.append(OffPathUrn(indices, factors, coefficients[terms]))
    return urns
