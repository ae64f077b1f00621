"""The options of every command that takes a game."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from mfode.base.option_parser import is_file_name, split_numbers, split_rows
from mfode.errors import InputError

if TYPE_CHECKING:
    from mfode.model.game import Game

# So that "--initial -1" is rejected as negative, and not as an unknown option.
Numbers = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Names = Sequence[str] | None
# An option that has been split into entries already, since some are formulas.
Rows = list[list[Any]]

_NUMERIC_TEXT = re.compile(r"([\d\s.,;/%eE+\-−_\[\]()]|inf|nan)*")


@Parameter(name="*", group="The game")
@dataclass(frozen=True, kw_only=True)
class GameOptions:
    """The options in which a game differs from the paper's.

    Parameters
    ----------
    prior
        The states' probabilities, such as 0.9,0.1 or 1/2,1/3,1/6, or a file. Uniform by default.
    reward
        The reward for a success: a number, or by state (row) and signal (column) a matrix such as
        "1,2;2,1" or a file. 1 by default.
    initial
        The initial weights, given like the reward. 1 by default.
    states
        Names for the states, such as hawk,snake.
    signals
        Names for the signals.
    payoff
        Both players' payoff, by state (row) and act (column): a matrix or a file. With it, the
        size gives the states and signals of a sender-receiver model. For payoffs that depend on
        the signal too, give a file with the columns state, signal, act and payoff.
    sender_payoff
        The sender's own payoff, in the same format as --payoff.
    population
        A graph whose vertices are agents that play the game with their neighbours: a name such as
        cycle:10, grid:20x20 or petersen, an edge list or a GraphML file.
    shared
        Give each agent of the population one table, with which it both sends and receives.
    """

    prior: Numbers = None
    reward: Numbers = None
    initial: Numbers = None
    states: str | None = None
    signals: str | None = None
    payoff: Numbers = None
    sender_payoff: Numbers = None
    population: str | None = None
    shared: bool = False


def build_game(
    size: str, options: GameOptions | None = None, states: Names = None, signals: Names = None
) -> "Game":
    """Build the game for a `size` such as ``3x3``; `states` and `signals` are default names."""
    from mfode.model.game import Game, parse_size

    options = options or GameOptions()
    shape = parse_size(size)
    if options.payoff or options.sender_payoff:
        raise InputError("this command takes the paper's game, which has no --payoff")
    if options.population or options.shared:
        raise InputError("--population and --shared need a model here, as in --model 3x3")
    for option, text in (("--reward", options.reward), ("--initial", options.initial)):
        if isinstance(text, str) and shape != (1, 2) and re.fullmatch(r"\d+,\d+", text):
            raise InputError(f"{option} {text} is a row of two numbers: a decimal needs a point")
    states = parse_names(options.states, shape[0], "states") or states
    signals = parse_names(options.signals, shape[1], "signals") or signals
    return Game(
        states or shape[0],
        signals or shape[1],
        prior=parse_prior(options.prior),
        reward=parse_matrix_option(options.reward),
        initial=parse_matrix_option(options.initial),
    )


def parse_prior(text: str | Rows | None) -> Any:
    """Return a list of probabilities, the path of a file with one, or None for a uniform prior."""
    if text is None or text == "uniform":
        return None
    if isinstance(text, list):
        return [entry for row in text for entry in row]
    return (
        split_numbers(text)
        if _NUMERIC_TEXT.fullmatch(text)
        else _require_file(text, "a list such as 0.9,0.1")
    )


def parse_matrix_option(text: str | Rows | None) -> Any:
    """Return one number, a matrix whose rows semicolons separate, or the path of a file."""
    if text is None:
        return 1
    if isinstance(text, str) and not _NUMERIC_TEXT.fullmatch(text):
        return _require_file(text, 'a number, a matrix such as "1,2;2,1",')
    rows = split_rows(text) if isinstance(text, str) else text
    return rows[0][0] if len(rows) == len(rows[0]) == 1 else rows


def _require_file(text: str, expected: str) -> Path:
    if not is_file_name(text):
        raise InputError(f"{text!r} is neither {expected} nor a file")
    return Path(text)


def parse_names(text: str | None, count: int | None, option_name: str) -> Names:
    """Return the names that ``--states`` or ``--signals`` lists: `count` of them, unless None."""
    if text is None:
        return None
    names = [name.strip() for name in text.split(",")]
    if count not in (None, len(names)):
        raise InputError(f"--{option_name} needs {count} names, not {len(names)}")
    return names
