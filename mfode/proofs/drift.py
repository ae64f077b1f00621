"""The expected change of H in one round of the urn.

A round adds the reward a_ij to V_ij with probability π_i V_ij² / (V_i V_j). With equal rewards the
drift of H is never negative (Theorem 2.1). With unequal rewards it can be.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from mfode.base.formatting import format_latex_powers
from mfode.errors import LimitError
from mfode.model import formulas
from mfode.model.formulas import Array
from mfode.model.game import Game, check_game
from mfode.proofs.result import Proof, Step
from mfode.proofs.statements import DRIFT, SUBMARTINGALE

MAX_EDGES = 10_000
# The total entry count of the sampled urns, and the number of urns that are checked exactly.
_SEARCH_ENTRY_COUNT = 400_000
_MAX_EXACT_CHECKS = 8


def expected_increment(game: Game, weights: Any = None) -> Fraction:
    """Return the exact expected change of H in the next round: the left side of (16).

    Parameters
    ----------
    game : Game
    weights : number or matrix, optional
        The urn's positive weights V, with states as rows. By default, the game's initial weights.

    Examples
    --------
    >>> from mfode import Game
    >>> expected_increment(Game(2, 2))
    Fraction(1, 72)
    >>> expected_increment(Game(2, 1, prior=["2/3", "1/3"], reward=[[1], [3]]))
    Fraction(-1, 270)
    """
    _check_size(game, "expected_increment")
    urn = game.initial if weights is None else Game(*game.shape, initial=weights).initial
    exact = (np.array(values, dtype=object) for values in (urn, game.prior, game.reward, game.w))
    return _compute_drift(*exact)


def check_submartingale(game: Game) -> Proof:
    """Decide whether H is a submartingale in `game`, as Theorem 2.1 says for equal rewards.

    Returns
    -------
    Proof
        Proved if the rewards are equal. Otherwise refuted, if an urn with a negative drift is found
        among the reachable ones; the counterexample then holds its ``"V"`` and ``"drift"``.
        Otherwise undecided.
    """
    if SUBMARTINGALE.covers(check_game(game, symbolic=True)):
        from mfode.proofs.all_sizes import prove_submartingale

        return prove_submartingale()
    undecided = Proof(
        SUBMARTINGALE.id,
        SUBMARTINGALE.format_wording(),
        DRIFT + r" \geq 0",
        "undecided",
        "none",
        (Step("The proof needs equal rewards, and no urn with a negative drift was found."),),
    )
    if game.symbols:
        step = Step("The proof needs equal rewards. To search for a negative drift, use subs.")
        return replace(undecided, steps=(step,))
    _check_size(game, "check_submartingale")
    for counts in _generate_candidate_counts(game):
        urn = np.array(game.initial) + np.array(game.reward) * counts.astype(object)
        if (drift := expected_increment(game, urn)) < 0:
            rows = r" \\ ".join(" & ".join(map(str, row)) for row in urn)
            columns = "c" * game.shape[1]
            step = Step(
                "The rewards are unequal, and the drift is negative at a reachable urn:",
                rf"V = \left(\begin{{array}}{{{columns}}} {rows} \end{{array}}\right), \quad "
                f"{DRIFT} = {_format_drift(drift)}",
            )
            return replace(
                undecided,
                verdict="refuted",
                evidence="counterexample",
                steps=(step,),
                counterexample={"V": tuple(map(tuple, urn)), "drift": drift},
            )
    return undecided


def _check_size(game: Game, operation_name: str) -> None:
    states, signals = check_game(game, operation_name).shape
    if states * signals > MAX_EDGES:
        raise LimitError(
            f"the exact drift is limited to {MAX_EDGES:,} edges; mfode.simulate can estimate it"
        )


def _compute_drift(urn: Array, prior: Array, reward: Array, w: Array) -> Any:
    """Compute the drift at urns ``[..., states, signals]``.

    A success changes one row and one column.
    """
    states, signals = formulas.compute_masses(urn)
    gains = formulas.compute_gains(urn, w)
    rest_of_row = gains.sum(axis=-1, keepdims=True) - gains
    rest_of_column = gains.sum(axis=-2, keepdims=True) - gains
    direct_change = (
        formulas.compute_entry_gain(urn + reward, states + reward, signals + reward, w) - gains
    )
    # The other terms of a row or a column are inversely proportional to its sum.
    dilution = reward * (rest_of_row / (states + reward) + rest_of_column / (signals + reward))
    probabilities = formulas.compute_entry_probability(urn, states, signals, prior[:, None])
    return (probabilities * (direct_change - dilution)).sum(axis=(-2, -1))


def _generate_candidate_counts(game: Game) -> Iterator[Array]:
    """Yield success counts whose urns have a negative floating-point drift, smallest first."""
    generator = np.random.default_rng(0)
    shape = (max(1, _SEARCH_ENTRY_COUNT // game.w_array.size), *game.shape)
    max_log_counts = generator.uniform(0, 14, (shape[0], 1, 1))
    is_used = generator.random(shape) < generator.random((shape[0], 1, 1))
    counts = (np.exp(max_log_counts * generator.random(shape)) * is_used).astype(np.int64)
    counts[0] = 0
    urns = game.initial_array + game.reward_array * counts
    drifts = _compute_drift(urns, game.prior_array, game.reward_array, game.w_array)
    negative = counts[drifts < 0]
    yield from negative[np.argsort(negative.sum(axis=(1, 2)), kind="stable")[:_MAX_EXACT_CHECKS]]


def _format_drift(drift: Fraction) -> str:
    if drift.denominator < 10**12:
        return rf"-\frac{{{-drift.numerator}}}{{{drift.denominator}}}"
    return format_latex_powers(f"{float(drift):.3e}", r"\ldots \times ")
