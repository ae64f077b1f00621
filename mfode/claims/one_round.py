"""One round of the paper's urn, computed exactly from the rule of play.

Nature picks state i, the sender signal j with probability V_ij/V_i, and the receiver act i with
probability V_ij/V_j. The outcomes are a success on each edge, in row-major order, and last a
failure. Each true quantity is accompanied by the paper's formula for it.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from mfode.claims.grids import EDGE_AXES, compute_shares
from mfode.model import formulas
from mfode.model.formulas import Array


class Round:
    """The next round from each of the exact urns ``[urn, states, signals]``.

    Every array has the axes ``[urn, outcome, states, signals]``, with length 1 along those that it
    does not depend on.
    """

    def __init__(self, urns: Array) -> None:
        self.urns = urns
        _, self.M1, self.M2 = urns.shape
        edges = self.M1 * self.M2
        self.added = np.eye(edges + 1, edges, dtype=object).reshape(1, -1, self.M1, self.M2)
        self.succeeded = _sum_over_edges(self.added)
        self.V = urns[:, np.newaxis]
        self.V_i, self.V_j = formulas.compute_masses(self.V)
        self.T, self.x = _sum_over_edges(self.V), compute_shares(self.V)
        self.after = self.V + self.added

    @cached_property
    def probabilities(self) -> Array:
        """The probability of each outcome."""
        successes = self.V / self.V_i * self.V / self.V_j / self.M1
        successes = successes.reshape(len(self.urns), -1, 1, 1)
        return np.concatenate([successes, 1 - successes.sum(axis=1, keepdims=True)], axis=1)

    def compute_mean(self, values: Array) -> Array:
        """Return the expectation of `values` over the outcomes."""
        return (self.probabilities * values).sum(axis=1, keepdims=True)

    def reduce_by_urn(self, holds: Array) -> Iterator[tuple[Array, Any]]:
        """Yield each urn, and whether `holds` is true for all of its outcomes and edges."""
        return zip(self.urns, map(np.all, holds), strict=True)

    def compute_change(self, function: Callable[[Array], Array]) -> Array:
        """Return the change in a `function` of x, for each outcome."""
        return function(self.x_after) - function(self.x)

    @cached_property
    def H(self) -> Array:
        """The communication potential before the round."""
        return _compute_potential(self.x)

    @cached_property
    def step(self) -> Array:
        """The change in x."""
        return self.x_after - self.x

    @cached_property
    def noise(self) -> Array:
        """η of (7)."""
        return self.step - formulas.compute_field(self.x, 1) / (self.M1 * (1 + self.T))

    @cached_property
    def step_of_potential(self) -> Array:
        """The change in H."""
        return self.compute_change(_compute_potential)

    @cached_property
    def drift_of_potential(self) -> Array:
        """The left side of (16)."""
        return self.compute_mean(self.step_of_potential)

    @cached_property
    def P(self) -> Array:
        """P_n of §4.2.2, whose sum runs over states and signals alike."""
        return _sum_row_terms(self.V) + _sum_row_terms(self.V.mT)

    @cached_property
    def Q(self) -> Array:
        """Q_n of §4.2.2."""
        V, V_i, V_j = self.V, self.V_i, self.V_j
        return _sum_over_edges(
            V**2 / (V_i * V_j * (V_i + 1) * (V_j + 1)) * (1 - V / V_i) * (1 - V / V_j)
        )

    @cached_property
    def second_part(self) -> Array:
        """The expression (18), before it is simplified."""
        V, V_i, V_j, product = self.V, self.V_i, self.V_j, self.mass_product
        gained = V**2 * (2 * product * V + product + V**2) / (product**2 * (V_i + 1) * (V_j + 1))
        lost = V**3 / (V_i * (V_i + 1) * V_j**2) + V**3 / (V_j * (V_j + 1) * V_i**2)
        return _sum_over_edges(gained - lost)

    @cached_property
    def p(self) -> Array:
        """The derivative of H along the flow."""
        return formulas.compute_potential_rate(self.x, 1)[..., np.newaxis, np.newaxis]

    @cached_property
    def step_of_y(self) -> Array:
        """The change in the efficiencies."""
        return self.compute_change(formulas.compute_efficiency)

    @cached_property
    def mean_step_of_y(self) -> Array:
        """The expected change in the efficiencies."""
        return self.compute_mean(self.step_of_y)

    @cached_property
    def leading_drift_of_y(self) -> Array:
        """The first term on the right of (19)."""
        y = formulas.compute_efficiency(self.x)
        of_states, of_signals = formulas.compute_vertex_efficiencies(self.x, 1)
        endpoint_sums = of_states[..., :, np.newaxis] + of_signals[..., np.newaxis, :]
        return y * (y - endpoint_sums + self.H) / (self.M1 * self.T)

    @cached_property
    def mass_product(self) -> Array:
        """V_i V_j."""
        return self.V_i * self.V_j

    @cached_property
    def mass_product_after(self) -> Array:
        """V_i V_j after the round."""
        return np.multiply(*formulas.compute_masses(self.after))

    @cached_property
    def numerator(self) -> Array:
        """The expression (21)."""
        gained = _sum_over_edges(self.after) * self.after * self.mass_product
        return gained - self.T * self.V * self.mass_product_after

    def expand_numerator(self, with_row: Array, with_column: Array) -> Array:
        """Return the six terms of (21), given the masses for a success in the row and column."""
        in_row = self.added.sum(axis=-1, keepdims=True)
        in_column = self.added.sum(axis=-2, keepdims=True)
        gained = self.mass_product * ((self.T + 1) * self.added + self.V * self.succeeded)
        lost = self.T * self.V * (with_row * in_row + with_column * in_column + self.added)
        return gained - lost

    @cached_property
    def x_after(self) -> Array:
        """x after the round."""
        return compute_shares(self.after)


def compute_squared_norm(vectors: Array) -> Array:
    """Return the square of the Euclidean norm of each matrix."""
    return _sum_over_edges(vectors * vectors)


def _sum_over_edges(values: Array) -> Array:
    return values.sum(axis=EDGE_AXES, keepdims=True)


def _compute_potential(x: Array) -> Array:
    return _sum_over_edges(formulas.compute_gains(x, 1))


def _sum_row_terms(V: Array) -> Array:
    """Return the sum of the terms of P whose middle vertex is a row."""
    y, next_mass = formulas.compute_efficiency(V), formulas.compute_masses(V)[0] + 1
    terms = [V * V[..., [k]] / next_mass * (y - y[..., [k]]) ** 2 for k in range(V.shape[-1])]
    return _sum_over_edges(np.sum(terms, axis=0)) / 2
