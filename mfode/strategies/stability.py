"""Nash, neutrally stable and evolutionarily stable strategies (§6.2), for any (P, Q) and w.

Signal j is *best* for state i when it maximises w_ij Q_ji, and act i is best for signal j when it
maximises w_ij P_ij. A strategy is Nash when it uses only best choices.

The payoff of a best reply (P + D, Q + E) against itself exceeds the payoff of (P, Q) against that
reply by Σ w_ij D_ij E_ji. That excess is bilinear, and every D and E is a sum of changes to single
rows. So there is an invader exactly when some P_ij and Q_ji can both rise, or both fall, among best
replies. A change to P alone or Q alone has an excess of 0, so evolutionary stability means that
there is no other best reply at all.
"""

from fractions import Fraction
from math import lcm
from typing import Any, NamedTuple

import numpy as np

from mfode.model.formulas import Array
from mfode.model.game import Game
from mfode.strategies.inputs import Strategy, check_strategy
from mfode.strategies.payoffs import compute_total_payoff
from mfode.strategies.verdict import StrategyVerdict

# Lets entries that differ by just twice the tolerance, as 0.333 and 0.334 do, tie in floats.
_TOLERANCE_FACTOR = 1 + 1e-6


class _PlayerReplies(NamedTuple):
    """The sender or the receiver, with a row for each information set."""

    matrix: Array
    used: Array
    best: Array
    best_column: Array  # for each row, the column of greatest score

    @property
    def suboptimal(self) -> Array:
        return self.used & ~self.best

    @property
    def ties(self) -> Array:
        return self.best & (self.best.sum(axis=1, keepdims=True) > 1)

    @property
    def can_increase(self) -> Array:
        return self.best & (self.used.sum(axis=1, keepdims=True) > self.used)

    @property
    def can_decrease(self) -> Array:
        return self.used & self.ties

    def find_other_best(self, row: int, column: int) -> int:
        return next(int(other) for other in np.flatnonzero(self.best[row]) if other != column)

    def make_row_pure(self, row: int, column: int) -> Array:
        """Return the matrix with one row made pure."""
        new_matrix = self.matrix.copy()
        new_matrix[row] = Fraction(0)
        new_matrix[row, column] = Fraction(1)
        return new_matrix


def _find_best_replies(
    matrix: Array, opponent_matrix: Array, w: Array, tolerance: float
) -> _PlayerReplies:
    """Find the best choices, given the other player's probabilities in the same layout."""
    if tolerance:
        scores = w * np.where(opponent_matrix > tolerance, opponent_matrix, 0)
        slack = w * (opponent_matrix > tolerance) * (tolerance * _TOLERANCE_FACTOR)
        is_best = scores + slack >= (scores - slack).max(axis=1, keepdims=True)
        # A small entry is taken as 0 by default, but it may still make a used choice optimal.
        could_be_best = (
            w * (opponent_matrix + tolerance * _TOLERANCE_FACTOR)
            >= (scores - slack).max(axis=1)[:, None]
        )
        is_best |= could_be_best & matrix.astype(bool)
    else:
        scores = np.array(
            [
                _compute_integer_scores(*row)
                for row in zip(*np.broadcast_arrays(opponent_matrix, w), strict=True)
            ],
            dtype=object,
        )
        is_best = scores == scores.max(axis=1, keepdims=True)
    return _PlayerReplies(matrix, matrix.astype(bool), is_best, scores.argmax(axis=1))


def _compute_integer_scores(probabilities: Array, weights: Array) -> list[int]:
    """Scale one row's products to integers, which compare far faster than fractions."""
    ratios = [
        (probability.numerator * weight.numerator, probability.denominator * weight.denominator)
        for probability, weight in zip(probabilities, weights, strict=True)
    ]
    scale = lcm(*(denominator for _, denominator in ratios))
    return [numerator * (scale // denominator) for numerator, denominator in ratios]


def _find_first_index(mask: Array) -> tuple[int, int] | None:
    return divmod(int(mask.argmax()), mask.shape[1]) if mask.any() else None


def _find_better_reply(
    game: Game, sender: _PlayerReplies, receiver: _PlayerReplies
) -> tuple[Strategy, str] | None:
    if index := _find_first_index(sender.suboptimal):
        state, signal = index
        better_column = sender.best_column[state]
        return Strategy(sender.make_row_pure(state, better_column), receiver.matrix), (
            f"State {game.states[state]} sends signal {game.signals[signal]}, "
            f"but signal {game.signals[better_column]} earns more."
        )
    if index := _find_first_index(receiver.suboptimal):
        signal, act = index
        better_column = receiver.best_column[signal]
        return Strategy(sender.matrix, receiver.make_row_pure(signal, better_column)), (
            f"Signal {game.signals[signal]} is read as state {game.states[act]}, "
            f"but reading it as state {game.states[better_column]} earns more."
        )
    return None


def _find_invader(
    game: Game, sender: _PlayerReplies, receiver: _PlayerReplies
) -> tuple[Strategy, str] | None:
    if index := _find_first_index(sender.can_increase & receiver.can_increase.T):
        state, signal = index
        return Strategy(
            sender.make_row_pure(state, signal), receiver.make_row_pure(signal, state)
        ), (
            f"A mutant that ties state {game.states[state]} to signal {game.signals[signal]} "
            "earns as much against the residents, and more against itself."
        )
    if index := _find_first_index(sender.can_decrease & receiver.can_decrease.T):
        state, signal = index
        P = sender.make_row_pure(state, sender.find_other_best(state, signal))
        Q = receiver.make_row_pure(signal, receiver.find_other_best(signal, state))
        return Strategy(P, Q), (
            f"A mutant that separates state {game.states[state]} from signal "
            f"{game.signals[signal]} earns as much against the residents, and more against "
            "itself."
        )
    return None


def _find_neutral_mutant(
    game: Game, sender: _PlayerReplies, receiver: _PlayerReplies
) -> tuple[Strategy, str] | None:
    if index := _find_first_index(sender.can_increase):
        state, signal = index
        return Strategy(sender.make_row_pure(state, signal), receiver.matrix), (
            f"No mutant gains, but state {game.states[state]} could always send signal "
            f"{game.signals[signal]} at no loss."
        )
    if index := _find_first_index(receiver.can_increase):
        signal, act = index
        return Strategy(sender.matrix, receiver.make_row_pure(signal, act)), (
            f"No mutant gains, but signal {game.signals[signal]} could always be read as state "
            f"{game.states[act]} at no loss."
        )
    return None


def classify_strategy(
    P: Any, Q: Any, game: Game | None = None, *, tolerance: Any = None
) -> StrategyVerdict:
    """Decide whether (P, Q) is Nash, neutrally stable and evolutionarily stable.

    These are Definitions 6.1, 6.3 and 6.2, the last with its condition (ii) required only of best
    replies. Signals and acts may be unused, and the game may be weighted. The cost is a few
    operations for each entry.

    Parameters
    ----------
    P, Q : matrix
        The sender's strategy, states by signals, and the receiver's, signals by acts.
    game : Game, optional
        The source of the prior, rewards and names. The paper's game by default.
    tolerance : float, optional
        The maximum error in each entry. By default it is 0 for integers and
        fractions, 0.9 of the last digit for three to seven decimal places, and 1e-8 for
        other floats. With 0, a float is converted to the fraction that it approximates.

    Returns
    -------
    StrategyVerdict
        Each negative verdict has a witness strategy.

    Examples
    --------
    >>> half = [["1/2", "1/2"], ["1/2", "1/2"]]
    >>> verdict = classify_strategy(half, half)
    >>> verdict.nash, verdict.neutrally_stable
    (True, False)
    """
    checked = check_strategy(P, Q, game, tolerance, operation_name="classify_strategy")
    game, w, strategy = checked.game, checked.w, checked.normalise_strategy()
    sender = _find_best_replies(strategy.P, checked.strategy.Q.T, w, checked.tolerances[1])
    receiver = _find_best_replies(strategy.Q, checked.strategy.P.T, w.T, checked.tolerances[0])
    better_reply = _find_better_reply(game, sender, receiver)
    invasion = better_reply or _find_invader(game, sender, receiver)
    mutation = invasion or _find_neutral_mutant(game, sender, receiver)
    witness, reason = mutation or (None, "Every other strategy earns less against this one.")
    return StrategyVerdict(
        game=game,
        strategy=strategy,
        payoff=compute_total_payoff(*strategy, w),
        nash=better_reply is None,
        neutrally_stable=invasion is None,
        evolutionarily_stable=mutation is None,
        reason=reason,
        invader=witness if invasion else None,
        neutral_mutant=None if invasion else witness,
        tolerance=checked.tolerance,
    )
