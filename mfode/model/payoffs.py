"""A payoff: a number for each path of a round."""

import inspect
import itertools
import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.errors import InputError
from mfode.model.moves import Move
from mfode.model.tables import NumberTable, check_entry_count, read_table

MAX_PAYOFF_CALLS = 1_000_000


@dataclass(frozen=True, repr=False)
class Payoff:
    """The product of `factors`, each a table over some moves in their order of play.

    A user's payoff has one factor. A `Game` has two, its rewards and whether the act is the state,
    since their product would be too large to keep.
    """

    factors: tuple[NumberTable, ...]

    @property
    def moves(self) -> frozenset[str]:
        """The moves that the payoff depends on."""
        return frozenset(move for factor in self.factors for move in factor.moves)

    def array(self, moves: Sequence[str], exact: bool = False) -> NDArray[Any]:
        """Return the payoffs with an axis for each of `moves`, of length 1 if it has no effect."""
        product: Any = np.ones((1,) * len(moves), dtype=object if exact else float)
        for factor in self.factors:
            order = sorted(range(len(factor.moves)), key=lambda k: moves.index(factor.moves[k]))
            absent_axes = tuple(k for k, move in enumerate(moves) if move not in factor.moves)
            entries = (factor.exact if exact else factor.floats).transpose(order)
            product = product * np.expand_dims(entries, absent_axes)
        return product

    def find_extremes(self, moves: Sequence[str]) -> tuple[float, float]:
        """Return the minimum and maximum payoff over `moves`, without forming the product."""
        extremes = []
        for factor in self.factors:
            shared_moves = {
                move for other in self.factors if other is not factor for move in other.moves
            }
            private_axes = tuple(
                axis for axis, move in enumerate(moves) if move not in shared_moves
            )
            entries = Payoff((factor,)).array(moves)
            extremes.append(
                [
                    reduction(entries, axis=private_axes, keepdims=True)
                    for reduction in (np.min, np.max)
                ]
            )
        products = [math.prod(factor_values) for factor_values in itertools.product(*extremes)]
        return float(np.min(products)), float(np.max(products))

    def __repr__(self) -> str:
        moves = dict.fromkeys(move for factor in self.factors for move in factor.moves)
        return f"<Payoff by {', '.join(moves) or 'no move'}>"


def read_payoff(source: Any, argument_name: str, moves: Mapping[str, Move]) -> Payoff:
    """Convert a function of the moves that it names, or a table over all moves, to a `Payoff`."""
    factors: list[tuple[Any, Sequence[str]]]
    if isinstance(source, Payoff):
        factors = [(factor, factor.moves) for factor in source.factors]
    elif callable(source) and not hasattr(source, "free_symbols"):
        argument_moves = _find_argument_moves(source, argument_name, moves)
        factors = [
            (
                _tabulate_function(source, argument_name, [moves[name] for name in argument_moves]),
                argument_moves,
            )
        ]
    else:
        factors = [(source, tuple(moves))]
    tables = []
    for entries, names in factors:
        _check_moves_exist(names, argument_name, moves)
        axes = {name: moves[name].labels for name in names}
        tables.append(_drop_constant_axes(read_table(entries, argument_name, axes)))
    return Payoff(tuple([table for table in tables if table.values != (1,)] or tables[:1]))


def _find_argument_moves(
    function: Callable[..., Any], argument_name: str, moves: Mapping[str, Move]
) -> Any:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        raise InputError(
            f"{argument_name} must name its moves, as in lambda state, act: ..."
        ) from None
    if any(
        parameter.kind in (parameter.VAR_POSITIONAL, parameter.POSITIONAL_ONLY)
        for parameter in parameters
    ):
        raise InputError(f"{argument_name} must name its moves, as in lambda state, act: ...")
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return tuple(moves)
    argument_moves = [
        parameter.name
        for parameter in parameters
        if parameter.name in moves or parameter.default is parameter.empty
    ]
    _check_moves_exist(argument_moves, argument_name, moves)
    return tuple(name for name in moves if name in argument_moves)


def _check_moves_exist(names: Sequence[str], argument_name: str, moves: Mapping[str, Move]) -> None:
    for name in names:
        if name not in moves:
            raise InputError(
                f"{argument_name} depends on {name}, but the moves are {', '.join(moves)}"
            )


def _tabulate_function(
    function: Callable[..., Any], argument_name: str, moves: Sequence[Move]
) -> NDArray[Any]:
    shape = [move.size for move in moves]
    check_entry_count(shape, f"{argument_name}, as a function,", MAX_PAYOFF_CALLS)
    names, entries = [move.name for move in moves], []
    for values in itertools.product(*(move.values for move in moves)):
        arguments = dict(zip(names, values, strict=True))
        try:
            entry = function(**arguments)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(
                f"{argument_name} fails at {_format_arguments(arguments)}, with {cause}"
            ) from error
        if entry is None or isinstance(entry, list | tuple | dict) or np.ndim(entry) > 0:
            raise InputError(
                f"{argument_name} must be one number, but at {_format_arguments(arguments)} it is "
                f"{reprlib.repr(entry)}; a player's own payoff goes in its Choice"
            )
        entries.append(entry[()] if isinstance(entry, np.ndarray) else entry)
    return np.array(entries, dtype=object).reshape(shape)


def _format_arguments(arguments: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in arguments.items())


def _drop_constant_axes(table: NumberTable) -> NumberTable:
    moves, codes = list(table.moves), table.codes
    for axis in reversed(range(len(moves))):
        if (codes == codes.take([0], axis)).all():
            codes = np.asarray(codes.take(0, axis))
            del moves[axis]
    pairs = zip(table.moves, table.labels, strict=False)
    labels = tuple(move_labels for move, move_labels in pairs if move in moves)
    return NumberTable(tuple(moves), table.values, codes, labels)
