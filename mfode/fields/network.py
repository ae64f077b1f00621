"""The mean field of a network under the paper's rule, which has one coordinate for each edge."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from mfode.base.attributes import convert_property_errors
from mfode.base.reading.coercion import is_table
from mfode.errors import InputError, LimitError
from mfode.fields.numeric import check_jacobian_size, read_number_array
from mfode.fields.symbolic import ModelField
from mfode.model.formulas import Array
from mfode.model.symbolic import MAX_SYMBOLIC_EDGES, MAX_SYMBOLIC_JACOBIAN_EDGES
from mfode.model.tables import NumberTable
from mfode.networks import formulas as network_formulas
from mfode.networks.formulas import Formula
from mfode.networks.network import Network

# These hold for the table, symmetric or not, and so for the edges.
_DEFINITIONS = {
    "s": r"s_{ij} = \frac{w_{ij} x_{ji}}{x_i x_j}, \quad x_i = \sum_j x_{ij},"
    r" \quad w_{ij} = (\pi_i + \pi_j) \, r_{ij}",
    "F": r"F_{ij}(x) = x_{ij} (s_{ij} - 1)",
    "H": r"H(x) = \frac{1}{2} \sum_{i,j} x_{ij} s_{ij}",
    "N": r"N_i(x) = \sum_j \frac{x_{ij}}{x_i} s_{ij}",
    "p": r"p(x) = \nabla H \cdot F = \sum_{i,j} x_{ij} (s_{ij} - N_i)^2"
    r" = \sum_i x_i \operatorname{Var}_{\sigma_i}(s_i)",
}


@convert_property_errors
@dataclass(frozen=True, eq=False, repr=False)
class NumericEdgeField:
    """F, H, p and the Jacobian of a network at points ``[..., edge]``.

    Edges are in the order of `Network.edges`. With `exact`, entries and results are fractions, or
    sympy expressions where they have a symbol.
    """

    network: Network
    exact: bool = False

    def F(self, x: Any) -> Array:
        """Return the mean field."""
        return self._evaluate(network_formulas.compute_field, x)

    def H(self, x: Any) -> Any:
        """Return the expected payoff."""
        return self._evaluate(network_formulas.compute_potential, x)

    def p(self, x: Any) -> Any:
        """Return the derivative of H along the flow."""
        return self._evaluate(network_formulas.compute_potential_rate, x)

    def jacobian(self, x: Any) -> Array:
        """Return ∂F_e/∂x_f in row e and column f."""
        points = read_edge_points(self.network, x, exact=self.exact)
        check_jacobian_size(points[..., 0].size, points.shape[-1])
        return network_formulas.compute_jacobian(self.network, points, self._w)

    def __repr__(self) -> str:
        kind = "Exact" if self.exact else "Numeric"
        return f"<{kind} mean field in {len(self.network.edges):,} edge weights>"

    @cached_property
    def _w(self) -> Array:
        w = self.network.w
        return w if self.exact else NumberTable.from_entries(("edge",), w).floats

    def _evaluate(self, formula: Formula, x: Any) -> Any:
        return formula(self.network, read_edge_points(self.network, x, exact=self.exact), self._w)


@convert_property_errors
@dataclass(frozen=True, eq=False, repr=False)
class EdgeField:
    """The ODE dx_e/dt = w_e x_e² / (x_i x_j) − x_e of a network, where the edge e joins i and j.

    Here x_i is the sum of the weights at the vertex i. Edges are in the order of `Network.edges`.
    The sympy expressions are built on first use, and hold where every vertex has some weight.

    Attributes
    ----------
    network : Network
    """

    network: Network

    @cached_property
    def numeric(self) -> NumericEdgeField:
        """The same formulas as functions of float arrays ``[..., edge]``."""
        return NumericEdgeField(self.network)

    @cached_property
    def exact(self) -> NumericEdgeField:
        """The same formulas as functions of exact arrays, giving fractions."""
        return NumericEdgeField(self.network, exact=True)

    @cached_property
    def x(self) -> Any:
        """The column of positive symbols: ``x_0_1`` is the edge between the first two vertices."""
        self._check_size("formulas", MAX_SYMBOLIC_EDGES)
        names = [f"x_{i}_{j}" for i, j in self.network.edges]
        for name in {symbol.name for symbol in self.w.free_symbols}.intersection(names):
            raise InputError(f"two symbols would be named {name}: rename that of the model")
        return sympy.ImmutableMatrix([sympy.Symbol(name, positive=True) for name in names])

    @cached_property
    def w(self) -> Any:
        """The column of coefficients: each edge's reward times the sum of its ends' priors."""
        return sympy.ImmutableMatrix(self.network.w.tolist())

    @cached_property
    def F(self) -> Any:
        """The mean field, a column like `x`."""
        return sympy.ImmutableMatrix(self._evaluate(network_formulas.compute_field).tolist())

    @cached_property
    def H(self) -> Any:
        """The expected payoff."""
        return self._evaluate(network_formulas.compute_potential)

    @cached_property
    def p(self) -> Any:
        """The derivative of H along the flow, as a sum of squares."""
        return self._evaluate(network_formulas.compute_potential_rate)

    @cached_property
    def jacobian(self) -> Any:
        """∂F_e/∂x_f in row e and column f."""
        self._check_size("Jacobians", MAX_SYMBOLIC_JACOBIAN_EDGES)
        return sympy.ImmutableMatrix(self._evaluate(network_formulas.compute_jacobian).tolist())

    def __repr__(self) -> str:
        return f"<Mean field of a network, in {len(self.network.edges):,} edge weights>"

    def _evaluate(self, formula: Formula) -> Any:
        x, w = (np.array(column, dtype=object).ravel() for column in (self.x, self.w))
        return formula(self.network, x, w)

    def _check_size(self, result_name: str, limit: int) -> None:
        if (edge_count := len(self.network.edges)) > limit:
            raise LimitError(
                f"symbolic {result_name} are limited to {limit:,} edges, and this network has "
                f"{edge_count:,}; use .numeric instead"
            )


@convert_property_errors
@dataclass(frozen=True, repr=False, eq=False)
class NetworkField(ModelField):
    """The mean field of a network under the paper's rule.

    As a `ModelField` it has a coordinate for each entry of the table, and so two for each edge.

    Attributes
    ----------
    edges : EdgeField
        The same field on symmetric tables, such as those of a run, with one coordinate an edge.
    """

    edges: EdgeField

    def definitions(self) -> dict[str, str]:
        """Return LaTeX for s, F, H, N and p, with the prior π and the rewards r of the edges."""
        return dict(_DEFINITIONS)

    def __str__(self) -> str:
        return (
            f"{super().__str__()}\nIn a run the table is symmetric, and .edges is the field in its "
            f"{len(self.edges.network.edges):,} edge weights."
        )


def read_edge_points(
    network: Network, x: Any, argument_name: str = "the point", exact: bool = False
) -> Array:
    """Return `x` as an array ``[..., edge]`` of floats or exact numbers."""
    if isinstance(x, sympy.MatrixBase) and 1 in x.shape:
        x = list(x)
    if is_table(x):
        raise InputError(
            f"{argument_name} must be an unlabelled array in the order of network.edges; "
            "network.select_edges converts a table by vertices"
        )
    return read_number_array(x, {"edge": len(network.edges)}, argument_name, exact)
