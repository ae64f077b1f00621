"""The map Ψ of §6.3, from points to strategies, and its inverse.

Ψ(x) = (P, Q), with P_ij = x_ij / x_i and Q_ji = x_ij / x_j. It discards only how the mass is
shared among the connected components of the graph of x.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mfode.base.formatting import format_exact_or_rounded
from mfode.errors import InputError
from mfode.model.formulas import Array, compute_masses
from mfode.model.game import Game
from mfode.strategies.inputs import CheckedStrategy, Strategy, check_strategy, read_entries
from mfode.strategies.payoffs import compute_payoff_terms


def strategies_of(x: Any) -> Strategy:
    """Return Ψ(x): the strategies of the urns at the point x (§6.3).

    Parameters
    ----------
    x : matrix
        A point off ∂Δ, or any multiple of one, such as a table of counts.

    Returns
    -------
    Strategy
        The pair (P, Q), as fractions when `x` is exact.
    """
    entries = read_entries(x, "x")
    point = entries.values
    if (point < 0).any():
        raise InputError(f"x has a negative entry, {format_exact_or_rounded(point.min())}")
    for side, rows in (("row", point), ("column", point.T)):
        for index in np.flatnonzero(~rows.astype(bool).any(axis=1)):
            raise InputError(f"Ψ is not defined on ∂Δ: {side} {index + 1} of x is empty")
    if entries.is_computed:
        point = (point / point.max()).astype(float)
    state_masses, signal_masses = compute_masses(point)
    return Strategy(point / state_masses, (point / signal_masses).T)


def point_of(P: Any, Q: Any, game: Game | None = None, *, tolerance: Any = None) -> Array:
    """Return a point x with Ψ(x) = (P, Q), or raise `InputError` if there is none.

    Each component of the graph gets mass in proportion to the payoff that it earns. A Nash
    strategy thus goes to an equilibrium, as in the proof of Proposition 6.4. Any other sharing of
    the mass among the components has the same image.

    Parameters
    ----------
    P, Q : matrix
        The sender's strategy, states by signals, and the receiver's, signals by acts.
    game : Game, optional
    tolerance : float, optional
        As in `classify_strategy`.

    Returns
    -------
    ndarray
        The point, as fractions when the input is exact.
    """
    checked = check_strategy(P, Q, game, tolerance, operation_name="point_of")
    return invert_psi(checked._replace(strategy=checked.normalise_strategy()))


def invert_psi(checked: CheckedStrategy) -> Array:
    """Invert Ψ at a cleaned strategy, using x_i P_ij = x_j Q_ji along spanning trees."""
    P, Q = checked.strategy
    game, support = checked.game, P.astype(bool)
    for state, signal in np.argwhere(support != Q.T.astype(bool)):
        raise InputError(
            f"no point has these strategies: for state {game.states[state]} and signal "
            f"{game.signals[signal]}, one of P and Q is 0 and the other is not"
        )
    terms = compute_payoff_terms(P, Q, checked.w)
    x = 0 * P
    error = 0.0
    for component in _iterate_spanning_trees(P, Q, checked.tolerance):
        states = list(component)
        state_masses, errors = zip(*component.values(), strict=True)
        rows = np.array(state_masses)[:, np.newaxis] * P[states]
        x[states] = rows * (terms[states].sum() / sum(state_masses))
        error = max(error, *errors)
    x /= x.sum()
    residual = abs(x / compute_masses(x)[1] - Q.T)
    if checked.tolerance:
        # To first order: the entry and its column's sum each carry the error of a path.
        residual -= checked.tolerance * sum(game.shape) + 2 * error * Q.T
    if (residual > 0).any():
        raise InputError("no point has these strategies: P and Q disagree around a cycle")
    return x


def _iterate_spanning_trees(
    P: Array, Q: Array, tolerance: float
) -> Iterator[dict[int, tuple[Any, float]]]:
    """Yield each component's states, with their masses up to a factor and the relative errors."""
    support = P.astype(bool)
    is_unvisited = np.ones(len(P), dtype=bool)
    while is_unvisited.any():
        queue = [int(is_unvisited.argmax())]
        is_unvisited[queue] = False
        component = {queue[0]: (P[queue[0]].sum(), 0.0)}
        for state in queue:
            mass, error = component[state]
            shares_signal = support[:, support[state]].any(axis=1)
            for other in np.flatnonzero(is_unvisited & shares_signal).tolist():
                signal = (support[state] & support[other]).argmax()
                factors = P[state, signal], Q[signal, state], P[other, signal], Q[signal, other]
                other_mass = mass * factors[0] / factors[1] * factors[3] / factors[2]
                added_error = sum(tolerance / factor for factor in factors) if tolerance else 0.0
                component[other] = other_mass, error + added_error
                is_unvisited[other] = False
                queue.append(other)
        yield component
