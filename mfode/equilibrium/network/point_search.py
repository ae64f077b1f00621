"""The search for an equilibrium of a network near a point of floats, and its refutation.

Points are shares ``[edge]`` that sum to 1. Floating point only suggests a graph, and whether that
carries an equilibrium is decided exactly.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.equilibrium.network.family import NetworkFamily, has_equilibrium
from mfode.model import formulas
from mfode.networks.class_search import find_class
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.networks.network import Network
from mfode.networks.subgraphs import Subgraph, make_subgraph

Floats = NDArray[np.float64]

_MAX_RESIDUAL = 1e-9


class NearbyEquilibrium(NamedTuple):
    """The equilibrium `x` of `family`, and the greatest difference in the share of an edge."""

    family: NetworkFamily
    x: Floats
    distance: float


def compute_relative_efficiencies(network: Network, shares: Floats) -> Floats:
    """Return w_e y_e / H, which is 1 on every edge of an equilibrium."""
    graph = get_coloured_graph(network)
    efficiencies = graph.incidence.compute_efficiency(shares[None], graph.w_array)[0]
    return np.asarray(efficiencies / (shares @ efficiencies))


def find_nearby_equilibrium(
    network: Network, shares: Floats, supports: Iterable[NDArray[np.bool_]], radius: float
) -> NearbyEquilibrium | None:
    """Return an equilibrium within `radius` of `shares` on the first of `supports` that has one."""
    for support in {support.tobytes(): support for support in supports if support.any()}.values():
        graph = make_subgraph(network, support)
        if (x := _project_shares(graph, shares)) is not None:
            distance = float(abs(x / x.sum() - shares).max())
            if distance <= radius and has_equilibrium(graph):
                return NearbyEquilibrium(NetworkFamily(find_class(graph)), x, distance)
    return None


def is_refuted(network: Network, shares: Floats, radius: float) -> bool:
    """Return whether no point within `radius` has equal efficiencies on the edges above it."""
    graph, is_certain = get_coloured_graph(network), shares > radius
    low, high = (shares - radius).clip(0), shares + radius
    low_others, high_others = (
        (graph.incidence.reduce(np.add, bound[None]) - bound)[:, is_certain].clip(0)
        for bound in (low, high)
    )
    low, high, w = low[is_certain], high[is_certain], graph.w_array[is_certain]

    def compute_efficiency(entry: Floats, others: Floats) -> Floats:
        return np.asarray(w * formulas.compute_entry_efficiency(entry, *(entry + others)))

    # An efficiency falls as other entries rise, and is unimodal in its own entry.
    upper = compute_efficiency(np.sqrt(low_others.prod(axis=0)).clip(low, high), low_others)
    lower = np.minimum(compute_efficiency(low, high_others), compute_efficiency(high, high_others))
    return bool(lower.max(initial=0) > upper.min(initial=np.inf) * (1 + 1e-12))


def _project_shares(graph: Subgraph, shares: Floats) -> Floats | None:
    """Return an equilibrium on `graph` with nearly the proportions of `shares`, or None."""
    coloured, x = get_coloured_graph(graph.network), np.zeros(len(shares))
    for component in graph.components:
        edges, w = list(component.edges), coloured.w_array
        if component.centre is not None:
            x[edges] = w[edges] * shares[edges] / shares[edges].sum()
            continue
        system = graph.to_block(component, 1 / w)
        masses = graph.to_block(component, shares).sum(axis=1)
        masses *= masses.sum() / (masses @ system @ masses)
        # The least relative change keeps small masses positive.
        masses *= 1 + np.linalg.lstsq(system * masses, 1 - system @ masses, rcond=1e-12)[0]
        if masses.min() <= 0 or abs(system @ masses - 1).max() > _MAX_RESIDUAL:
            return None
        ends = np.searchsorted(component.vertices, coloured.edges[edges])
        x[edges] = masses[ends].prod(axis=1) / w[edges]
    return x
