"""The classification of a point of a network, which has one weight for each edge.

A point is taken up to scale. It is an equilibrium when w_e y_e is equal on all its edges. Exact
numbers are classified exactly, and floats by whether an equilibrium lies within the tolerance.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from mfode.base.formatting import format_exact_or_rounded, format_quantity
from mfode.base.tolerance import FLOAT_TOLERANCE
from mfode.equilibrium.classification_base import MAX_NEARBY_DISTANCE, BaseClassification
from mfode.equilibrium.game.point_input import normalise_point, to_floats
from mfode.equilibrium.network.family import NetworkFamily
from mfode.equilibrium.network.point_search import (
    NearbyEquilibrium,
    compute_relative_efficiencies,
    find_nearby_equilibrium,
    is_refuted,
)
from mfode.equilibrium.network.spectrum import NetworkSpectrum
from mfode.errors import InputError
from mfode.graphs.supports import SupportRows
from mfode.model.formulas import Array
from mfode.model.model import Model
from mfode.networks.class_search import find_class
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.networks.subgraphs import Subgraph, make_subgraph
from mfode.process.network import NetworkEdgeProcess

_RELATIVE_ROUNDING = 1e-9


@dataclass(frozen=True, repr=False, eq=False)
class NetworkClassification(BaseClassification):
    """The classification of a point of a network. `str` gives the full explanation.

    Attributes
    ----------
    model : Model
    x : array [edge]
        The point, scaled to the sum H, as every equilibrium is: fractions if it is exact.
    tolerance : float
        The maximum error in each edge's share of the sum; 0 if exact.
    graph : Subgraph
    H : Fraction or float
        The expected payoff.
    in_gamma : bool or None
        Whether it is an equilibrium. None means that the search within the tolerance is undecided.
    family : NetworkFamily or None
    spectrum : NetworkSpectrum or None
        These two are None unless it is an equilibrium.
    """

    model: Model
    x: Array
    tolerance: float
    graph: Subgraph
    H: Any
    in_gamma: bool | None
    family: NetworkFamily | None = None
    spectrum: NetworkSpectrum | None = None

    @property
    def support(self) -> SupportRows:
        """The adjacency matrix of `graph`."""
        return self.graph.support

    @property
    def on_boundary(self) -> bool:
        """Whether some vertex has no weight."""
        return bool(self.graph.unused_vertices)

    @property
    def stable(self) -> bool | None:
        """Whether it is a linearly stable equilibrium; on the boundary, within its face."""
        return self.in_gamma if self.family is None else self.family.stable

    @cached_property
    def invasion_rates(self) -> dict[tuple[Any, Any], Any]:
        """At an equilibrium, the growth rate w_ij / x_j − 1 of each rare edge at an unused vertex.

        It is ``math.inf`` if both ends are unused. The keys are pairs of vertices.
        """
        if self.spectrum is None:
            return {}
        network = self.graph.network
        masses = get_coloured_graph(network).incidence.reduce(np.add, self.spectrum.x[None]).T
        return {
            (network.vertices[tail], network.vertices[head]): (
                w / sum(pair) - 1 if any(pair) else math.inf
            )
            for (tail, head), pair, w in zip(network.edges, masses.tolist(), network.w, strict=True)
            if not all(pair)
        }

    @cached_property
    def nearby(self) -> NearbyEquilibrium | None:
        """An equilibrium within 0.05 in every share, if one is found and `x` is not one."""
        if self.in_gamma:
            return None
        shares = self._shares
        supports = [self._efficiencies > threshold for threshold in (0.9, 0.5, 0)]
        radius = min(MAX_NEARBY_DISTANCE, shares.max() / 2)
        return find_nearby_equilibrium(self.graph.network, shares, supports, radius)

    @cached_property
    def reason(self) -> str:
        """Whether the point is an equilibrium and why, in a few sentences."""
        if self.in_gamma is None:
            return (
                "Undecided: the search neither found an equilibrium within the tolerance nor ruled "
                "one out. Give a smaller tolerance, or exact numbers."
            )
        if self.spectrum is None:
            return f"It is not an equilibrium: {self._describe_efficiency_gap()}."
        stability = "stable" if self.stable else "unstable"
        opening = f"It is {'a' if self.stable else 'an'} {stability} equilibrium"
        if self.on_boundary:
            opening = f"It is an equilibrium on the boundary, {stability} within its face"
        cause = "every component is a star, so no eigenvalue is positive"
        if not self.stable:
            count = format_quantity(self.spectrum.positive, "eigenvalue is", "eigenvalues are")
            cause = f"a component is not a star, so {count} positive"
        return f"{opening}: all its edges are equally efficient, and {cause}."

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict as JSON data. The eigenvalues are floats."""
        names = ("in_gamma", "stable", "on_boundary", "tolerance", "reason")
        rates = [
            {"edge": list(map(str, edge)), "rate": "inf" if rate == math.inf else float(rate)}
            for edge, rate in self.invasion_rates.items()
        ]
        nearby = self.nearby and self.nearby.family.to_dict() | {"distance": self.nearby.distance}
        return {
            "H": self.H if self.tolerance else str(self.H),
            **{name: getattr(self, name) for name in names},
            "edges": self.graph.to_dict()["edges"],
            "family": self.family and self.family.to_dict(),
            "eigenvalues": None if self.spectrum is None else self.spectrum.to_list(),
            "invasion_rates": rates,
            "nearby": nearby,
            "model": self.model.to_dict(),
        }

    def __str__(self) -> str:
        lines = {"Model": str(self.model), "H": format_exact_or_rounded(self.H)}
        if self.family is None:
            lines["Graph"] = self.graph.shape_label
        else:
            lines["Family"] = f"{self.family.label}; dimension {self.family.dimension}"
            lines["Eigenvalues" + " within the face" * self.on_boundary] = str(self.spectrum)
        if self.invasion_rates:
            (tail, head), rate = max(self.invasion_rates.items(), key=lambda item: item[1])
            rate_text = "infinite" if rate == math.inf else format_exact_or_rounded(rate)
            lines["Greatest invasion rate"] = f"{rate_text}, of the edge {tail}–{head}"
        if self.nearby is not None:
            family, _, distance = self.nearby
            stability = ("a stable" if family.stable else "an unstable") + " equilibrium"
            lines["Nearby"] = (
                f"{stability}{' of its face' * family.on_boundary} with H = {family.H} "
                f"({family.label}); the shares differ by up to {distance:.2g}"
            )
        lines["Tolerance"] = (
            f"{self.tolerance:g} in each edge's share"
            if self.tolerance
            else "none; the numbers were taken as exact"
        )
        return "\n".join([self.reason, *(f"{name}: {text}" for name, text in lines.items())])

    def _format_details(self) -> str:
        return f"H={format_exact_or_rounded(self.H)}, tolerance={self.tolerance:g}"

    @cached_property
    def _shares(self) -> Array:
        return np.asarray(self.x / self.H, float)

    @cached_property
    def _efficiencies(self) -> Array:
        return compute_relative_efficiencies(self.graph.network, self._shares)

    def _describe_efficiency_gap(self) -> str:
        network, efficiencies = self.graph.network, self._efficiencies
        edges = sorted(self.graph.edge_indices, key=efficiencies.__getitem__)
        low, high = (
            "the edge {}–{} grows at the rate {:.4g}".format(
                *(network.vertices[v] for v in network.edges[edge]), efficiencies[edge] - 1
            )
            for edge in (edges[0], edges[-1])
        )
        if efficiencies[edges[-1]] - efficiencies[edges[0]] < 1e-14:
            return "its edges differ in efficiency, by less than float precision"
        return f"{high}, and {low}"


def classify_network_table(
    process: NetworkEdgeProcess, table: Array, tolerance: Any
) -> NetworkClassification | None:
    """Classify `table`. Return None if it is not symmetric, or must be read as strategies."""
    floats = to_floats(table)
    # A solver's zeros may be slightly negative.
    is_valid = np.isfinite(floats) & (floats >= -FLOAT_TOLERANCE * abs(np.nan_to_num(floats)).max())
    for tail, head in np.argwhere(~is_valid)[:1]:
        vertices = process.network.vertices
        raise InputError(
            f"the weight from {vertices[tail]!r} to {vertices[head]!r} in x must be finite and not "
            f"negative, not {table[tail, head]}"
        )
    if not np.allclose(floats, floats.T, rtol=_RELATIVE_ROUNDING, atol=0):
        return None
    points, tolerance = normalise_point(process.network.select_edges(table)[None], tolerance)
    classify = _classify_float_point if tolerance else _classify_exact_point
    verdict = classify(process, points[0], tolerance)
    is_stochastic = np.allclose(floats.sum(axis=1), 1, rtol=_RELATIVE_ROUNDING)
    return None if is_stochastic and not verdict.in_gamma else verdict


def _classify_exact_point(
    process: NetworkEdgeProcess, shares: Array, tolerance: float
) -> NetworkClassification:
    network, support = process.network, shares.astype(bool)
    efficiencies = get_coloured_graph(network).incidence.compute_efficiency(shares[None], network.w)
    H, graph = Fraction(shares @ efficiencies[0]), make_subgraph(network, support)
    x = shares * H
    if set(efficiencies[0, support]) != {H}:
        return NetworkClassification(process.model, x, tolerance, graph, H, False)
    family = NetworkFamily(find_class(graph))
    return NetworkClassification(
        process.model, x, tolerance, graph, H, True, family, family.compute_spectrum(x)
    )


def _classify_float_point(
    process: NetworkEdgeProcess, shares: Array, tolerance: float
) -> NetworkClassification:
    network, coloured = process.network, get_coloured_graph(process.network)
    # An entry whose error equals the tolerance must be accepted despite rounding.
    radius, is_certain = tolerance * (1 + 1e-6) + 1e-15, shares > tolerance
    # Tiny entries that are as efficient as the others are edges, not noise.
    is_efficient = abs(compute_relative_efficiencies(network, shares) - 1) < 1 / 2
    found = find_nearby_equilibrium(
        network, shares, [is_certain | is_efficient, is_certain, shares > 0], radius
    )
    if found is not None:
        family, H = found.family, float(found.family.H)
        spectrum = family.compute_spectrum(found.x)
        return NetworkClassification(
            process.model, shares * H, tolerance, family.graph, H, True, family, spectrum
        )
    H = float(coloured.incidence.compute_efficiency(shares[None], coloured.w_array)[0] @ shares)
    in_gamma = False if is_refuted(network, shares, radius) else None
    graph = make_subgraph(network, is_certain)
    return NetworkClassification(process.model, shares * H, tolerance, graph, H, in_gamma)
