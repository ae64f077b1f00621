"""The mean field (§3, §4), with each formula written once.

With x_i and x_j the sums of row i and column j of x::

    y_ij = x_ij / (x_i x_j)            the efficiency of an edge
    H    = Σ w_ij x_ij y_ij            the communication potential
    F_ij = x_ij (w_ij y_ij − H)        the mean field
    N_i  = Σ_j (x_ij / x_i) w_ij y_ij  the efficiency of a state, and likewise of a signal

Every function takes arrays ``[..., states, signals]`` of floats, fractions or sympy expressions,
so the numeric, exact and symbolic values stay consistent. As in the paper, an entry x_ij = 0
contributes nothing, even on ∂Δ, where it is divided by zero.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.errors import InputError

Array = NDArray[Any]

_EDGE_AXES = (-2, -1)
_MAX_PAIRWISE_ROW_LENGTH = 16


def compute_entry_efficiency(entry: Any, state_mass: Any, signal_mass: Any) -> Any:
    """Return y_ij from x_ij, x_i and x_j. Dividing twice avoids underflow for tiny masses."""
    return entry / state_mass / signal_mass


def compute_entry_gain(entry: Any, state_mass: Any, signal_mass: Any, weight: Any) -> Any:
    """Return w_ij x_ij y_ij: the edge's term of H, from x_ij, x_i, x_j and w_ij."""
    return weight * (entry / state_mass) * (entry / signal_mass)


def compute_entry_probability(
    weight: Any, state_weight: Any, signal_weight: Any, prior: Any
) -> Any:
    """Return the probability that a round succeeds on an edge, from V_ij, V_i, V_j and π_i.

    Nature draws the state, the sender the signal, and the receiver the correct act.
    """
    return prior * (weight / state_weight) * (weight / signal_weight)


def compute_entry_field(entry: Any, gain: Any, total_gain: Any) -> Any:
    """Return F_ij from x_ij, its term of H, and H."""
    return gain - entry * total_gain


def sum_over_edges(terms: Array) -> Any:
    """Sum `terms` over the edges; objects pairwise, as sympy rebuilds a sum at each addition."""
    if terms.dtype != object:
        return terms.sum(axis=_EDGE_AXES)
    *batch, states, signals = terms.shape
    terms = terms.reshape(*batch, states * signals)
    while half := terms.shape[-1] // 2:
        pairs = terms[..., :half] + terms[..., half : 2 * half]
        terms = np.concatenate([pairs, terms[..., 2 * half :]], axis=-1)
    return terms.sum(axis=-1)


def compute_masses(x: Array) -> tuple[Array, Array]:
    """Return x_i and x_j, shaped to broadcast against `x`, with 1 in place of a zero divisor."""
    states, signals = x.sum(axis=-1, keepdims=True), x.sum(axis=-2, keepdims=True)
    states[states == 0] += 1
    signals[signals == 0] += 1
    return states, signals


def compute_efficiency(x: Array, w: Any = 1) -> Array:
    """Return w_ij y_ij, which is y_ij when `w` is left out."""
    return w * compute_entry_efficiency(x, *compute_masses(x))


def compute_gains(x: Array, w: Any) -> Array:
    """Return the terms w_ij x_ij y_ij of H."""
    return compute_entry_gain(x, *compute_masses(x), w)


def compute_potential(x: Array, w: Any) -> Any:
    """Return H (Definition 2.2)."""
    return sum_over_edges(compute_gains(x, w))


def compute_field(x: Array, w: Any) -> Array:
    """Return F, the right-hand side of the ODE (6)."""
    terms = compute_gains(x, w)
    return compute_entry_field(x, terms, np.expand_dims(sum_over_edges(terms), _EDGE_AXES))


def compute_vertex_efficiencies(x: Array, w: Any) -> tuple[Array, Array]:
    """Return N for the states and N for the signals; 0 for a vertex without mass."""
    terms = compute_gains(x, w)
    states, signals = compute_masses(x)
    return terms.sum(axis=-1) / states[..., 0], terms.sum(axis=-2) / signals[..., 0, :]


def compute_potential_rate(x: Array, w: Any) -> Any:
    """Return p (§4.1): Σ x_e x_f (w_e y_e − w_f y_f)² / x_v over edges e, f incident to v."""
    fitness = compute_efficiency(x, w)
    return _sum_row_variances(x, fitness) + _sum_row_variances(x.mT, fitness.mT)


def _sum_row_variances(x: Array, fitness: Array) -> Any:
    shares = x / compute_masses(x)[0]
    if x.dtype != object and x.shape[-1] > _MAX_PAIRWISE_ROW_LENGTH:
        # The sum over pairs is a variance. Measuring from the largest x_ij avoids cancellation.
        largest_index = x.argmax(axis=-1, keepdims=True)
        difference = fitness - np.take_along_axis(fitness, largest_index, axis=-1)
        deviation = difference - (shares * difference).sum(axis=-1, keepdims=True)
        # Squared first, the deviation would overflow near ∂Δ.
        return sum_over_edges((x * deviation) * deviation)
    total = sum_over_edges(0 * x)
    for offset in range(1, x.shape[-1]):
        difference = fitness[..., offset:] - fitness[..., :-offset]
        pair_terms = (shares[..., offset:] * difference) * (x[..., :-offset] * difference)
        total = total + sum_over_edges(pair_terms)
    return total


def compute_information(x: Array, w: Any, log: Any = np.log) -> Any:
    """Return I = Σ x_ij log(w_ij y_ij) in nats: for w = 1, the mutual information under `x`."""
    fitness = compute_efficiency(x, w)
    return sum_over_edges(x * log(np.where(x == 0, fitness + 1, fitness)))


def compute_jacobian(x: Array, w: Any) -> Array:
    """Return ∂F_e/∂x_f in row e and column f, with row-major edges. The paper transposes it."""
    if np.any(x.sum(axis=-1) == 0) or np.any(x.sum(axis=-2) == 0):
        raise InputError("F has no Jacobian on ∂Δ, where a state or a signal has no mass")
    *batch, states, signals = x.shape
    state_indices, signal_indices = np.divmod(np.arange(states * signals), signals)

    def to_column(values: Array) -> Array:
        return values.reshape(*batch, states * signals, 1)

    terms, fitness = compute_gains(x, w), compute_efficiency(x, w)
    state_masses, signal_masses = compute_masses(x)
    state_efficiencies, signal_efficiencies = compute_vertex_efficiencies(x, w)
    gradient = 2 * fitness - state_efficiencies[..., :, None] - signal_efficiencies[..., None, :]
    diagonal = 2 * fitness - terms.sum(axis=_EDGE_AXES, keepdims=True)
    return (
        np.where(np.eye(states * signals, dtype=bool), to_column(diagonal), 0)
        - np.where(state_indices[:, None] == state_indices, to_column(terms / state_masses), 0)
        - np.where(signal_indices[:, None] == signal_indices, to_column(terms / signal_masses), 0)
        - to_column(x) * to_column(gradient).mT
    )
