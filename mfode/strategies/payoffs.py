"""Payoffs (§6.1).

A sender P and a receiver Q both earn Σ w_ij P_ij Q_ji. In the paper's game this is tr(PQ). In
any game it is the number of states times the expected reward of a round.
"""

import reprlib
from typing import Any

import numpy as np

from mfode.errors import InputError
from mfode.model.formulas import Array
from mfode.model.game import Game
from mfode.strategies.inputs import check_strategy


def compute_payoff_terms(P: Array, Q: Array, w: Array) -> Array:
    """Return the terms w_ij P_ij Q_ji, states by signals."""
    # Most terms are 0, and products of fractions are slow.
    is_nonzero = P.astype(bool) & Q.T.astype(bool)
    terms = np.zeros(P.shape, dtype=P.dtype)
    terms[is_nonzero] = np.broadcast_to(w, P.shape)[is_nonzero] * P[is_nonzero] * Q.T[is_nonzero]
    return terms


def compute_total_payoff(P: Array, Q: Array, w: Array) -> Any:
    """Return the sum of the terms: a `Fraction` for exact arrays, and otherwise a float."""
    terms = compute_payoff_terms(P, Q, w)
    return sum(terms[terms.astype(bool)], 0 * P[0, 0]) if P.dtype == object else float(terms.sum())


def payoff(P: Any, Q: Any, game: Game | None = None) -> Any:
    """Return what a sender and a receiver each earn: tr(PQ) in the paper's game (§6.1).

    Parameters
    ----------
    P, Q : matrix
        The sender's strategy, states by signals, and the receiver's, signals by acts.
    game : Game, optional
        The source of the weights w in Σ w_ij P_ij Q_ji.

    Returns
    -------
    Fraction or float
        A fraction when the input is exact.
    """
    checked = check_strategy(P, Q, game, operation_name="payoff")
    return compute_total_payoff(*checked.normalise_strategy(), checked.w)


def symmetric_payoff(first: Any, second: Any, game: Game | None = None) -> Any:
    """Return Υ of §6.1: what two players earn when each is the sender half of the time.

    Parameters
    ----------
    first, second : pair of matrices
        The strategies (P, Q) and (P′, Q′).
    game : Game, optional

    Returns
    -------
    Fraction or float
    """
    try:
        (P, Q), (other_P, other_Q) = first, second
    except (TypeError, ValueError):
        raise InputError(
            "symmetric_payoff: first and second must each be a pair (P, Q), "
            f"not {reprlib.repr(first)} and {reprlib.repr(second)}"
        ) from None
    return (payoff(P, other_Q, game) + payoff(other_P, Q, game)) / 2
