"""The mean field of a network in edge coordinates, with each formula written once.

With x_i the sum of the weights of the edges at the vertex i, and e = ij::

    s_e = w_e x_e / (x_i x_j)              the weighted efficiency of an edge
    F_e = x_e (s_e − 1)
    H   = Σ_e x_e s_e                      the expected payoff
    N_i = Σ_{e ∋ i} x_e s_e / x_i
    p   = Σ_i Σ_{e ∋ i} x_e (s_e − N_i)²

Every function takes arrays ``[..., edge]`` of floats, fractions or sympy expressions, and `w` of
the same type. As in the paper, a vertex with no weight contributes nothing.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from mfode.errors import InputError
from mfode.graphs.incidence import Incidence
from mfode.model.formulas import Array, compute_entry_efficiency, compute_entry_gain, sum_over_edges
from mfode.networks.network import Network

Formula = Callable[[Network, Array, Array], Any]


def compute_gains(network: Network, x: Array, w: Array) -> Array:
    """Return x_e s_e: the mean gain of each edge in a round, which is also its term of H."""
    first_masses, second_masses = _compute_end_masses(network, x)
    return compute_entry_gain(x, first_masses, second_masses, w)


def compute_field(network: Network, x: Array, w: Array) -> Array:
    """Return F, the right-hand side of the ODE."""
    return compute_gains(network, x, w) - x


def compute_potential(network: Network, x: Array, w: Array) -> Any:
    """Return H, the expected payoff."""
    return sum_over_edges(compute_gains(network, x, w)[..., None])


def compute_potential_rate(network: Network, x: Array, w: Array) -> Any:
    """Return p = ∇H · F, as a sum of squares."""
    masses = _compute_end_masses(network, x)
    efficiencies = w * compute_entry_efficiency(x, *masses)
    vertex_gains = _sum_at_ends(network, compute_gains(network, x, w))
    deviations = [
        efficiencies - gain / mass for gain, mass in zip(vertex_gains, masses, strict=True)
    ]
    return sum_over_edges(np.stack([(x * deviation) * deviation for deviation in deviations], -1))


def compute_jacobian(network: Network, x: Array, w: Array) -> Array:
    """Return ∂F_e/∂x_f in row e and column f, in the order of `Network.edges`."""
    masses = _sum_at_ends(network, x)
    if any(np.any(mass == 0) for mass in masses):
        raise InputError("F has no Jacobian where a vertex has no weight")
    gains, diagonal = compute_gains(network, x, w), np.arange(len(network.edges))
    matrix = np.zeros((*x.shape, len(diagonal)), x.dtype)
    matrix[..., diagonal, diagonal] = 2 * w * compute_entry_efficiency(x, *masses) - 1
    for ends, mass in zip(network.edges.T, masses, strict=True):
        rows, columns = np.nonzero((ends[:, None, None] == network.edges).any(axis=-1))
        matrix[..., rows, columns] -= (gains / mass)[..., rows]
    return matrix


def _compute_end_masses(network: Network, x: Array) -> list[Array]:
    """Return x_i and x_j for each edge, with 1 in place of a zero divisor."""
    return [np.where(mass == 0, mass + 1, mass) for mass in _sum_at_ends(network, x)]


def _sum_at_ends(network: Network, terms: Array) -> list[Array]:
    """Return the sums of `terms` over the edges at the first and at the second end of each edge."""
    sums = _get_incidence(network).reduce(np.add, terms[..., None, :])
    return [sums[..., 0, :], sums[..., 1, :]]


@lru_cache(maxsize=8)
def _get_incidence(network: Network) -> Incidence:
    return Incidence(network.edges)
