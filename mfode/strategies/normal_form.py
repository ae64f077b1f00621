"""The game in normal form, for other programs.

A pure strategy of the sender lists a signal for each state, and one of the receiver an act for
each signal. Both players earn Σ w_ij P_ij Q_ji, which is tr(PQ) in the paper's game.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from math import lcm

import numpy as np

from mfode.base.files.atomic_write import PathLike, write_atomically
from mfode.errors import LimitError
from mfode.model.formulas import Array
from mfode.model.game import Game, check_game

MAX_PROFILES = 10**7

PureStrategies = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, repr=False, eq=False)
class PayoffMatrices:
    """Payoffs, with a row for each pure sender and a column for each pure receiver.

    Attributes
    ----------
    game : Game
    sender_strategies, receiver_strategies : tuple of tuple of int
        For each row, the index of the signal sent in each state. For each column, the index of
        the act chosen for each signal.
    numerators : ndarray of int
    denominator : int
        The exact payoffs are `numerators` over `denominator`.
    """

    game: Game
    sender_strategies: PureStrategies
    receiver_strategies: PureStrategies
    numerators: Array
    denominator: int

    @cached_property
    def sender(self) -> Array:
        """The sender's payoffs, as floats."""
        return np.asarray(self.numerators / self.denominator, dtype=float)

    @property
    def receiver(self) -> Array:
        """The receiver's payoffs, which are the sender's."""
        return self.sender

    def __repr__(self) -> str:
        return "<Payoff matrices of the {}: {:,}×{:,}>".format(self.game, *self.numerators.shape)


def payoff_matrices(game: Game) -> PayoffMatrices:
    """Tabulate the payoff of §6.1 over all pairs of pure strategies.

    Parameters
    ----------
    game : Game

    Returns
    -------
    PayoffMatrices
        ``.sender`` and ``.receiver`` are the two arrays that Nashpy and QuantEcon take.
    """
    states, signals = check_game(game, "payoff_matrices").shape
    if signals**states * states**signals > MAX_PROFILES:
        raise LimitError(
            f"the normal form of a {game.size} game has over {MAX_PROFILES:,} cells (5×5 is the "
            "limit); use pure_nash_equilibria or classify_strategy, which do not need it"
        )
    senders = tuple(product(range(signals), repeat=states))
    receivers = tuple(product(range(states), repeat=signals))
    denominator = lcm(*(weight.denominator for row in game.w for weight in row))
    w = np.array([[int(weight * denominator) for weight in row] for row in game.w], dtype=object)
    if max(w.sum(), denominator) < 2**62:
        w = w.astype(np.int64)
    acts = np.array(receivers).T
    numerators = np.zeros((1, len(receivers)), dtype=w.dtype)
    for state in range(states):
        state_payoffs = w[state][:, np.newaxis] * (acts == state)  # by signal sent, and by receiver
        numerators = (numerators[:, np.newaxis] + state_payoffs).reshape(-1, len(receivers))
    return PayoffMatrices(game, senders, receivers, numerators, denominator)


def write_nfg(game: Game, path: PathLike) -> None:
    """Write the normal form as a Gambit ``.nfg`` file, with exact payoffs.

    A strategy's label lists its choices, numbered from 1: the sender ``2 1 1`` sends signal 2 in
    the first state and signal 1 in the others.

    Parameters
    ----------
    game : Game
    path : str or path
    """
    matrices = payoff_matrices(game)
    states, signals = game.shape
    with (
        write_atomically(path) as temporary,
        temporary.open("w", encoding="ascii", newline="") as file,
    ):
        title = f"Signalling game with {states} states and {signals} signals"
        file.write(f'NFG 1 R "{title}" {{ "Sender" "Receiver" }}\n\n')
        file.write(f"{{ {_format_labels(matrices.sender_strategies)}\n")
        file.write(f"{_format_labels(matrices.receiver_strategies)}\n}}\n")
        file.write('"Labels list the signal for each state, or the act for each signal."\n\n')
        text_by_numerator: dict[int, str] = {}
        for column in matrices.numerators.T:  # the sender's strategy varies fastest
            numerators = column.tolist()
            for numerator in set(numerators).difference(text_by_numerator):
                text_by_numerator[numerator] = "{0} {0}".format(
                    Fraction(numerator, matrices.denominator)
                )
            file.write(" ".join(map(text_by_numerator.__getitem__, numerators)) + "\n")


def _format_labels(strategies: PureStrategies) -> str:
    labels = (" ".join(str(choice + 1) for choice in strategy) for strategy in strategies)
    return '{ "' + '" "'.join(labels) + '" }'
