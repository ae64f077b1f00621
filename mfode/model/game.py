"""The signalling game of §1.5, with any prior, rewards and initial weights.

Nature draws state i with probability π_i. A success with signal j adds a_ij to the weight V_ij.
The mean field depends on the two only through w_ij = m π_i a_ij, which is 1 in the paper.
"""

import html
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from mfode.base.attributes import convert_property_errors
from mfode.base.formatting import format_inline_matrix
from mfode.base.numbers import (
    FLOAT_TOLERANCE,
    find_simplest_fraction,
    format_exact_fraction,
    format_short_fraction,
    has_large_denominator,
    to_literal_fraction,
)
from mfode.base.ratios import ExactOrRounded, rationalise_jointly
from mfode.base.reading.coercion import is_table, read_array
from mfode.errors import InputError, LimitError
from mfode.model.model import Model
from mfode.model.move_values import is_sequence, read_values, to_ordered_list
from mfode.model.moves import Chance, Choice
from mfode.model.payoffs import Payoff
from mfode.model.tables import (
    MAX_MAGNITUDE,
    NumberTable,
    is_symbolic,
    read_substitution,
    require_numbers,
    substitute_symbols,
    to_number,
)

MIN_MAGNITUDE = 1 / MAX_MAGNITUDE
# Reading floats together, and making a prior sum to 1, can move a number just past a limit.
_MIN_ACCEPTED = MIN_MAGNITUDE * (1 - 1000 * FLOAT_TOLERANCE)
_MAX_ACCEPTED = MAX_MAGNITUDE * (1 + 1000 * FLOAT_TOLERANCE)

Row = tuple[Fraction, ...]
Matrix = tuple[Row, ...]
_AnyRow = TypeVar("_AnyRow")
ParsedMatrix = tuple[tuple[ExactOrRounded, ...], ...]


@convert_property_errors
@dataclass(frozen=True, init=False, repr=False)
class Game:
    """A signalling game, checked once and then immutable.

    Parameters
    ----------
    states, signals : int or list of str
        How many there are, or their names. There is one act for each state.
    prior : list of numbers, optional
        The probability of each state; uniform by default. Each is positive, and they sum to 1.
    reward : number or matrix
        What a success adds to the weight it used: a_ij, with states as rows.
    initial : number or matrix
        The weights V_ij before the first round.

    Notes
    -----
    Numbers are kept as fractions. Floats are read together: ``1/3``, ``0.1`` and ``1 - 0.7`` are
    what they look like, and ties and simple ratios that hold within a relative 1e-12, in the prior,
    the rewards or their products, hold exactly. A pandas or xarray object, a dictionary or
    a file's `Path` is matched by name, and its names become the game's if that only has numbers.
    A number may also be a sympy expression, taken to be positive; `subs` then gives it a value.

    Examples
    --------
    >>> Game(["hawk", "snake"], 2, prior=[0.9, 0.1])
    Game(['hawk', 'snake'], 2, prior=['9/10', '1/10'])
    """

    states: tuple[str, ...]
    signals: tuple[str, ...]
    prior: Row
    reward: Matrix
    initial: Matrix

    def __init__(
        self,
        states: int | Iterable[str],
        signals: int | Iterable[str],
        prior: Any = None,
        reward: Any = 1,
        initial: Any = 1,
    ) -> None:
        axes = {"state": _read_labels(states, "state"), "signal": _read_labels(signals, "signal")}
        prior = _match_table(prior, "prior", axes, ["state"])
        reward = _match_table(reward, "reward", axes, ["state", "signal"])
        initial = _match_table(initial, "initial", axes, ["state", "signal"])
        vars(self).update(states=axes["state"], signals=axes["signal"])
        probabilities = _read_prior(prior, self.states)
        rewards = _read_positive_matrix(reward, "reward", self.shape)
        weights = _read_positive_matrix(initial, "initial weight", self.shape)
        prior = _rationalise_prior(probabilities, rewards)
        vars(self).update(
            prior=prior,
            reward=_rationalise_matrix(
                rewards, (len(prior) * probability for probability in prior)
            ),
            initial=_rationalise_matrix(weights, [Fraction(1)] * len(prior)),
        )

    @cached_property
    def symbols(self) -> frozenset[Any]:
        """The sympy symbols among the game's numbers."""
        return _collect_symbols((self.prior, *self.reward, *self.initial))

    def subs(self, numbers: Mapping[Any, Any]) -> "Game":
        """Return the game with `numbers` substituted. Each key is a symbol or its name."""
        exact = read_substitution(numbers, self.symbols)
        (prior,), reward, initial = (
            [[substitute_symbols(entry, exact) for entry in row] for row in matrix]
            for matrix in ((self.prior,), self.reward, self.initial)
        )
        return Game(self.states, self.signals, prior, reward, initial)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of states and of signals: the paper's (M1, M2)."""
        return len(self.states), len(self.signals)

    @property
    def size(self) -> str:
        """The shape as text, such as ``3×4``."""
        return "{}×{}".format(*self.shape)

    @cached_property
    def w(self) -> Matrix:
        """The weights w_ij = m π_i a_ij of the mean field."""
        if self.has_constant_reward:
            factor = len(self.states) * self.reward[0][0]
            row_of = {
                probability: (factor * probability,) * len(self.signals)
                for probability in set(self.prior)
            }
            return tuple(row_of[probability] for probability in self.prior)
        rows: dict[tuple[Fraction, int], Row] = {}
        for probability, rewards in zip(self.prior, self.reward, strict=True):
            if (probability, id(rewards)) not in rows:
                factor = len(self.states) * probability
                rows[probability, id(rewards)] = tuple(factor * reward for reward in rewards)
        return tuple(rows[key] for key in zip(self.prior, map(id, self.reward), strict=True))

    @cached_property
    def has_constant_w(self) -> bool:
        """Whether all w_ij are equal, so that the equilibria are the paper's with H scaled."""
        return _is_constant(self.w)

    @cached_property
    def has_constant_reward(self) -> bool:
        """Whether all rewards are equal."""
        return _is_constant(self.reward)

    @property
    def has_uniform_prior(self) -> bool:
        """Whether all states are equally likely."""
        return _is_constant((self.prior,))

    @property
    def is_weighted(self) -> bool:
        """Whether some w_ij differs from the paper's 1."""
        return not (self.has_constant_w and self.w[0][0] == 1)

    @cached_property
    def prior_array(self) -> NDArray[np.float64]:
        """The prior as read-only floats."""
        return _to_float_array((self.prior,))[0]

    @cached_property
    def reward_array(self) -> NDArray[np.float64]:
        """The rewards as read-only floats."""
        return _to_float_array(self.reward)

    @cached_property
    def initial_array(self) -> NDArray[np.float64]:
        """The initial weights as read-only floats."""
        return _to_float_array(self.initial)

    @cached_property
    def w_array(self) -> NDArray[np.float64]:
        """w as read-only floats."""
        return _to_float_array(self.w)

    @cached_property
    def model(self) -> Model:
        """The same game as a `Model`, whose moves are ``state``, ``signal`` and ``act``."""
        state = Chance("state", self.states, None if self.has_uniform_prior else self.prior)
        initial = _to_number_table(self.initial)
        signal = Choice("signal", self.signals, [state], initial)
        act = Choice("act", self.states, [signal], initial.transpose())
        matches = np.eye(len(self.states), dtype=bool)
        is_success = NumberTable(("state", "act"), (Fraction(1), Fraction(0)), 1 - matches)
        payoff = Payoff((_to_number_table(self.reward), is_success))
        tables = {"prior": state.table, "reward": payoff.factors[0], "initial": initial}
        settings = {
            name: tables[name] for name in self._get_non_default_settings(format_short_fraction)
        }
        return Model([state, signal, act], payoff, f"{self.size} game").with_settings(**settings)

    def to_dict(self) -> dict[str, Any]:
        """Return the game as JSON data, with fractions as strings; `from_dict` reads it back."""
        require_numbers(self.symbols, "saving a game")
        return {
            "states": list(self.states),
            "signals": list(self.signals),
        } | self.settings(format_exact_fraction)

    def settings(self, write: Callable[[Fraction], Any] = format_short_fraction) -> dict[str, Any]:
        """Return the prior, reward and initial weights as text; a constant matrix is a scalar."""

        def format_entry(entry: Any) -> Any:
            return str(entry) if is_symbolic(entry) else write(entry)

        return {
            "prior": [format_entry(probability) for probability in self.prior],
            "reward": _serialise_matrix(self.reward, format_entry),
            "initial": _serialise_matrix(self.initial, format_entry),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Game":
        """Return the game that `to_dict` described."""
        return cls(data["states"], data["signals"], data["prior"], data["reward"], data["initial"])

    def __eq__(self, other: Any) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        own_rows = self.states, self.signals, self.prior, *self.reward, *self.initial
        other_rows = other.states, other.signals, other.prior, *other.reward, *other.initial
        # A large game repeats a few rows, so each pair of rows is compared once.
        pairs = {
            (id(row), id(other_row)): (row, other_row)
            for row, other_row in zip(own_rows, other_rows, strict=False)
        }
        return all(row == other_row for row, other_row in pairs.values())

    def __hash__(self) -> int:
        return hash((self.states, self.signals, self.prior, self.reward[0], self.initial[0]))

    def __reduce__(self) -> tuple[Any, ...]:
        if self.symbols:
            return Game, (self.states, self.signals, self.prior, self.reward, self.initial)
        return Game.from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        axis_arguments = [
            len(names) if names == _build_numbered_labels(len(names)) else list(names)
            for names in (self.states, self.signals)
        ]
        overrides = self._get_non_default_settings(
            lambda entry: float(entry) if has_large_denominator(entry) else str(entry)
        )
        settings = [f"{name}={value!r}" for name, value in overrides.items()]
        return f"Game({', '.join([*map(repr, axis_arguments), *settings])})"

    def __str__(self) -> str:
        overrides = self._get_non_default_settings(format_short_fraction)
        settings = [f"{name} {_format_setting_text(value)}" for name, value in overrides.items()]
        return f"{self.size} game" + (" with " + " and ".join(settings) if settings else "")

    def _repr_html_(self) -> str:
        return html.escape(str(self))

    def _get_non_default_settings(self, format_entry: Callable[[Fraction], Any]) -> dict[str, Any]:
        """Return the settings that differ from the paper's."""
        data = self.settings(format_entry)
        overrides = {} if self.has_uniform_prior else {"prior": data["prior"]}
        return overrides | {key: data[key] for key in ("reward", "initial") if data[key] != "1"}


@lru_cache(maxsize=16)
def get_default_game(states: int | tuple[str, ...], signals: int | tuple[str, ...]) -> Game:
    """Return the paper's game, for a table that is given without one. The result is cached."""
    return Game(states, signals)


def check_game(
    game: object, operation_name: str = "numerical analysis", *, symbolic: bool = False
) -> Game:
    """Return `game`, or raise `InputError` if it is not a `Game`.

    Unless `symbolic` is True, a free symbol raises an error that names `operation_name`.
    """
    if not isinstance(game, Game):
        raise InputError(f"expected a game such as mfode.Game(3, 3), not {reprlib.repr(game)}")
    if not symbolic:
        require_numbers(game.symbols, operation_name)
    return game


def get_axes(game: Game | None) -> dict[str, tuple[str, ...] | None]:
    """Return the labels of the states and the signals for `read_array`; None without a game."""
    states, signals = (None, None) if game is None else (game.states, game.signals)
    return {"state": states, "signal": signals}


def as_model(source: object) -> Model:
    """Return `source` if it is a `Model`, or the model of a `Game`."""
    if not isinstance(source, Game | Model):
        raise InputError(
            f"expected a game such as mfode.Game(3, 3), or a Model, not {reprlib.repr(source)}"
        )
    return source.model if isinstance(source, Game) else source


def parse_size(text: str) -> tuple[int, int]:
    """Parse the numbers of states and signals from ``3x4``, ``3X4`` or ``3×4``."""
    match = re.fullmatch(r"\s*(-?\d{1,30})\s*[xX×]\s*(-?\d{1,30})\s*", text)
    if match is None:
        raise InputError(f"a size is STATESxSIGNALS, such as 3x3, not {reprlib.repr(text)}")
    return int(match[1]), int(match[2])


def _build_numbered_labels(count: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, count + 1))


def _read_labels(value: Any, kind: str) -> tuple[str, ...]:
    return tuple(map(str, read_values(value, kind, first=1)))


def _match_table(source: Any, value_column: str, axes: dict[str, Any], names: list[str]) -> Any:
    """Return the entries of a labelled `source`, and update the numbered `axes` with its labels."""
    if not is_table(source):
        return source
    table = read_array(
        source, f"the {value_column} table", {name: axes[name] for name in names}, value_column
    )
    if table.shape == tuple(len(axes[name]) for name in names):
        axes |= {
            name: _read_labels(labels, name)
            for name, labels in zip(names, table.labels, strict=True)
        }
    return table.entries


def _read_positive_number(value: object, argument_name: str) -> ExactOrRounded:
    if is_symbolic(value):
        if cast(Any, value).is_positive is False:
            raise InputError(f"{argument_name} must be positive, not {value}")
        return to_number(value, argument_name)
    number, is_rounded = to_literal_fraction(value, argument_name)
    if number <= 0:
        raise InputError(f"{argument_name} must be positive, not {value}")
    if not _MIN_ACCEPTED <= number <= _MAX_ACCEPTED:
        raise LimitError(
            f"{argument_name} must lie between 1e-100 and 1e100, not {reprlib.repr(value)}"
        )
    return float(number) if is_rounded else number


def _read_prior(value: Any, states: Sequence[str]) -> tuple[ExactOrRounded, ...]:
    count = len(states)
    if value is None:
        return (Fraction(1, count),) * count
    given = to_ordered_list(value, "prior")
    if len(given) != count:
        raise InputError(f"the prior needs one entry for each of {count} states, not {len(given)}")
    return tuple(
        _read_positive_number(probability, f"the prior of state {state}")
        for state, probability in zip(states, given, strict=True)
    )


def _rationalise_prior(probabilities: Sequence[ExactOrRounded], rewards: ParsedMatrix) -> Row:
    """Return fractions that sum to 1, and preserve the ties of w where `rewards` are exact."""
    if _collect_symbols([probabilities]):
        exact: Any = tuple(to_number(probability, "prior") for probability in probabilities)
        if (expression := cast(Any, sum(exact)).cancel()) != 1:
            raise InputError(f"the prior sums to {expression}, not 1")
        return exact
    fractions: dict[float, Fraction] = {}
    if _has_floats([probabilities]):
        factors = {
            key: {entry for entry in row if isinstance(entry, Fraction)} or {Fraction(1)}
            for key, row in _find_distinct_rows(rewards).items()
        }
        pairs = zip(probabilities, rewards, strict=True)
        fractions = rationalise_jointly(
            (p, factor) for p, row in pairs for factor in factors[id(row)]
        )
    prior = _rationalise_row(probabilities, fractions)
    total = sum(prior, Fraction(0))
    if abs(total - 1) > 2 * FLOAT_TOLERANCE:
        raise InputError(
            f"the prior sums to {float(total):.13g}, not 1{_format_prior_suggestion(prior)}"
        )
    return tuple(probability / total for probability in prior)


def _rationalise_matrix(matrix: ParsedMatrix, factors: Iterable[Fraction]) -> Matrix:
    """Return fractions that keep the ties of `matrix`, and of its rows times `factors`."""
    rows = _find_distinct_rows(matrix)
    if not _has_floats(rows.values()):
        return cast(Matrix, matrix)
    entries = {key: {(type(entry), entry) for entry in row} for key, row in rows.items()}
    pairs = zip(matrix, factors, strict=True)
    fractions = rationalise_jointly(
        (a, Fraction(1) if is_symbolic(factor) else factor)
        for row, factor in pairs
        for _, a in entries[id(row)]
        if not is_symbolic(a)
    )
    exact = {key: _rationalise_row(row, fractions) for key, row in rows.items()}
    return tuple(exact[id(row)] for row in matrix)


def _collect_symbols(rows: Iterable[Sequence[Any]]) -> frozenset[Any]:
    numeric_types = {Fraction, float}
    symbolic_rows = (
        row
        for row in _find_distinct_rows(rows).values()
        if not numeric_types.issuperset(map(type, row))
    )
    return frozenset().union(
        *(getattr(entry, "free_symbols", ()) for row in symbolic_rows for entry in row)
    )


def _has_floats(rows: Iterable[Sequence[ExactOrRounded]]) -> bool:
    return any(float in map(type, row) for row in rows)


def _rationalise_row(row: Sequence[ExactOrRounded], fractions: Mapping[float, Fraction]) -> Row:
    return tuple(fractions[entry] if isinstance(entry, float) else entry for entry in row)


def _format_prior_suggestion(prior: Sequence[Fraction]) -> str:
    """Return a hint with the fractions that a rounded `prior` probably approximates."""
    for digits in range(11, 1, -1):
        rounding = Fraction(1, 10**digits)
        candidate = [find_simplest_fraction(max(p - rounding, p / 2), p + rounding) for p in prior]
        if sum(candidate) == 1:
            return f"; did you mean {','.join(map(str, candidate))}?"
    return ""


def _read_positive_matrix(value: Any, argument_name: str, shape: tuple[int, int]) -> ParsedMatrix:
    states, signals = shape
    if not is_sequence(value) and not getattr(value, "is_Matrix", False):
        return ((_read_positive_number(value, f"the {argument_name}"),) * signals,) * states
    expected = (
        f"the {argument_name} must be one number or a {states}×{signals} matrix, "
        "with states as rows"
    )
    try:
        rows = read_array(value, f"the {argument_name}", get_axes(None)).entries
    except InputError as error:
        raise InputError(f"{expected}: {error}") from None
    if rows.shape != shape:
        raise InputError("{}, not {}×{}".format(expected, *rows.shape))
    read_entry = lru_cache(maxsize=None, typed=True)(
        partial(_read_positive_number, argument_name=argument_name)
    )
    with suppress(InputError, TypeError):  # if an entry is invalid, the slower pass names it
        return tuple(tuple(map(read_entry, row)) for row in rows)
    return tuple(
        tuple(
            _read_positive_number(entry, f"the {argument_name} in row {i}, column {j}")
            for j, entry in enumerate(row, 1)
        )
        for i, row in enumerate(rows, 1)
    )


def _find_distinct_rows(matrix: Iterable[_AnyRow]) -> dict[int, _AnyRow]:
    """Return the row objects by id. A scalar matrix repeats one, so large games stay cheap."""
    return {id(row): row for row in matrix}


def _is_constant(matrix: Matrix) -> bool:
    return all(row.count(matrix[0][0]) == len(row) for row in _find_distinct_rows(matrix).values())


def _to_number_table(matrix: Matrix) -> NumberTable:
    moves = ("state", "signal")
    if _is_constant(matrix):
        return NumberTable(moves, matrix[0][:1], np.zeros((len(matrix), len(matrix[0])), np.intp))
    return NumberTable.from_entries(moves, matrix)


def _to_float_row(row: Row) -> NDArray[np.float64]:
    if row[-1] is row[0] and _is_constant((row,)):
        return np.full(len(row), float(row[0]))
    return np.array(row, dtype=float)


def _to_float_array(matrix: Matrix) -> NDArray[np.float64]:
    require_numbers(_collect_symbols(matrix), "conversion to floating point")
    rows = {key: _to_float_row(row) for key, row in _find_distinct_rows(matrix).items()}
    array = np.array([rows[id(row)] for row in matrix])
    array.flags.writeable = False
    return array


def _serialise_matrix(matrix: Matrix, format_entry: Callable[[Fraction], Any]) -> Any:
    if _is_constant(matrix):
        return format_entry(matrix[0][0])
    return [[format_entry(entry) for entry in row] for row in matrix]


def _format_setting_text(value: str | list[Any]) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value[0], str):
        return f"({', '.join(value)})"
    return f"[{format_inline_matrix(value)}] by state and signal"
