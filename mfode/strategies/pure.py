"""The pure Nash equilibria.

In one, the acts that the receiver uses and the signals that the sender uses are matched one to
one. Each other state sends a matched signal j without outweighing j's own state in w. Each other
signal is read as a matched state i without outweighing i's own signal. Every such choice is Nash.
"""

import html
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, combinations, permutations, product
from math import comb, perm, prod

import numpy as np

from mfode.base.formatting import format_large_count
from mfode.errors import LimitError
from mfode.graphs.symmetry import rank_weights
from mfode.model.game import Game, check_game
from mfode.strategies.inputs import Strategy

MAX_MATCHINGS = 150_000

Options = list[list[int]]


@dataclass(frozen=True, repr=False)
class PureNashEquilibria:
    """The pure Nash equilibria of a game. Iterating yields each as a 0/1 `Strategy`."""

    game: Game

    @cached_property
    def count_by_payoff(self) -> dict[Fraction, int]:
        """The number of equilibria for each payoff, greatest first."""
        states, signals = self.game.shape
        if self.game.has_constant_w:
            return {
                size * self.game.w[0][0]: _count_matchings(self.game, size)
                * size ** (states + signals - 2 * size)
                for size in range(min(states, signals), 0, -1)
            }
        counts: Counter[Fraction] = Counter()
        for matching, sender, receiver in self._iterate_matchings():
            total = sum((self.game.w[state][signal] for state, signal in matching), Fraction(0))
            counts[total] += prod(map(len, sender + receiver))
        return dict(sorted(counts.items(), reverse=True))

    @property
    def count(self) -> int:
        """The number of equilibria."""
        return sum(self.count_by_payoff.values())

    def __iter__(self) -> Iterator[Strategy]:
        pure_acts, pure_signals = (np.eye(size, dtype=int) for size in self.game.shape)
        for _, sender, receiver in self._iterate_matchings():
            for signals in product(*sender):
                for acts in product(*receiver):
                    yield Strategy(pure_signals[list(signals)], pure_acts[list(acts)])

    def _iterate_matchings(self) -> Iterator[tuple[list[tuple[int, int]], Options, Options]]:
        """Yield each feasible matching, with the allowed choices of each state and signal."""
        states, signals = self.game.shape
        w = rank_weights(self.game).tolist()
        for size in range(min(states, signals), 0, -1):
            for acts in combinations(range(states), size):
                for sent_signals in permutations(range(signals), size):
                    matching = list(zip(acts, sent_signals, strict=True))
                    signal_by_state = dict(matching)
                    act_by_signal = dict(zip(sent_signals, acts, strict=True))
                    sender = [
                        [signal_by_state[state]]
                        if state in signal_by_state
                        else [j for i, j in matching if w[state][j] <= w[i][j]]
                        for state in range(states)
                    ]
                    if not all(sender):
                        continue
                    receiver = [
                        [act_by_signal[signal]]
                        if signal in act_by_signal
                        else [i for i, j in matching if w[i][signal] <= w[i][j]]
                        for signal in range(signals)
                    ]
                    if all(receiver):
                        yield matching, sender, receiver

    def __repr__(self) -> str:
        return f"<Pure Nash equilibria of the {self.game}: {format_large_count(self.count)}>"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self).strip('<>'))}</p>"


def _count_matchings(game: Game, size: int) -> int:
    states, signals = game.shape
    return comb(states, size) * perm(signals, size)


def pure_nash_equilibria(game: Game) -> PureNashEquilibria:
    """Count and list the Nash strategies (Definition 6.1) whose entries are all 0 or 1.

    With constant w they are counted by formula, at any size. Otherwise every matching of some
    states with some signals is tried.

    Parameters
    ----------
    game : Game

    Returns
    -------
    PureNashEquilibria
        Lazy, with ``.count``, ``.count_by_payoff`` and iteration.

    Examples
    --------
    >>> pure_nash_equilibria(Game(3, 3)).count
    87
    """
    if not check_game(game, "pure_nash_equilibria").has_constant_w:
        totals = accumulate(_count_matchings(game, size + 1) for size in range(min(game.shape)))
        if any(total * max(1, sum(game.shape) // 14) > MAX_MATCHINGS for total in totals):
            raise LimitError(
                f"a weighted {game.size} game is too large to list its pure Nash equilibria (7×7 "
                "is the limit); test single strategies with mfode.classify_strategy"
            )
    return PureNashEquilibria(game)
