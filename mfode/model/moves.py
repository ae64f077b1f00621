"""The moves of a round: chance moves, and the choices that are learned."""

import math
import reprlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from mfode.base.numbers import FLOAT_TOLERANCE, format_short_fraction, to_fraction
from mfode.errors import InputError
from mfode.model.move_values import MAX_CHANCE_VALUES, MAX_MOVE_VALUES, read_values
from mfode.model.tables import (
    MAX_MAGNITUDE,
    NumberTable,
    check_entry_count,
    is_symbolic,
    read_table,
    read_weights,
)
from mfode.model.weight_table import IndexedTable, WeightTable, bind_table

# Results use these for their own axes.
_RESERVED_NAMES = ("run", "time", "round", "start")

MoveT = TypeVar("MoveT", bound="Move")


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Move:
    """The base class of chance moves and choices.

    Attributes
    ----------
    name : str
    values : tuple
        The possible values, as a payoff function receives them.
    sees : tuple of Move
        The earlier moves that it depends on.
    """

    name: str
    values: tuple[Any, ...]
    sees: tuple["Move", ...]

    _max_size: ClassVar[int] = MAX_MOVE_VALUES

    def __init__(self, name: str, values: Any, sees: "Move | Iterable[Move]" = ()) -> None:
        if not isinstance(name, str) or not name.isidentifier():
            raise InputError(
                f"a move's name is one word, such as 'state', not {reprlib.repr(name)}"
            )
        if name in _RESERVED_NAMES:
            raise InputError(f"a move cannot be named {name!r}, which results use for an axis")
        seen = tuple(sees) if isinstance(sees, Iterable) else (sees,)
        if isinstance(sees, Set) or not all(isinstance(move, Move) for move in seen):
            raise InputError(
                f"sees of {name} must be a list of Chance and Choice moves, "
                f"not {reprlib.repr(sees)}"
            )
        if len({name, *(move.name for move in seen)}) <= len(seen):
            raise InputError(f"{name} can see each earlier move only once, and not itself")
        values = read_values(values, f"{name} value", limit=self._max_size)
        vars(self).update(name=name, values=values, sees=seen)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The values as text."""
        return tuple(map(str, self.values))

    @property
    def size(self) -> int:
        """The number of values."""
        return len(self.values)

    @property
    def axes(self) -> dict[str, tuple[str, ...]]:
        """The labels along each axis of the move's arrays: the observed moves, then the move."""
        return {move.name: move.labels for move in (*self.sees, self)}

    @property
    def dims(self) -> tuple[str, ...]:
        """The names of those axes."""
        return (*(move.name for move in self.sees), self.name)

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of those axes."""
        return (*(move.size for move in self.sees), self.size)

    @property
    def situations(self) -> int:
        """The number of information sets of the move. A choice has an urn for each."""
        return math.prod(self.shape[:-1])

    def situation_text(self, situation: int) -> str:
        """Return text such as ``left 0 and right 1`` for a row-major information set index."""
        indices = np.unravel_index(situation, self.shape[:-1])
        pairs = zip(self.sees, indices, strict=True)
        return " and ".join(f"{move.name} {move.labels[index]}" for move, index in pairs)

    def __repr__(self) -> str:
        is_numbered = self.values == tuple(range(self.size))
        values = self.size if is_numbered else reprlib.repr(list(self.values))
        sees = f", sees=[{', '.join(self.dims[:-1])}]" if self.sees else ""
        return f"{type(self).__name__}({self.name!r}, {values}{sees})"

    def _format_conditional(self, information_set: int) -> str:
        return (
            f"{self.name} given {self.situation_text(information_set)}" if self.sees else self.name
        )


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Chance(Move):
    """A move with fixed probabilities, such as nature's choice of a state, or noise.

    Parameters
    ----------
    name : str
    values : int or list
        The number of values, numbered from 0, or their names.
    probabilities : nested lists or array, optional
        Indexed ``[observed moves..., value]``. Uniform by default.
    sees : list of moves
        The earlier moves that the probabilities depend on.

    Examples
    --------
    >>> Chance("weather", ["rain", "sun"], probabilities=[0.3, 0.7])
    Chance('weather', ['rain', 'sun'])
    """

    probabilities: NumberTable

    _max_size = MAX_CHANCE_VALUES

    def __init__(
        self, name: str, values: Any, probabilities: Any = None, sees: Move | Iterable[Move] = ()
    ) -> None:
        super().__init__(name, values, sees)
        given = Fraction(1, self.size) if probabilities is None else probabilities
        table = read_weights(given, f"the probabilities of {name}", self.axes, "probability")
        if table.values != (Fraction(1, self.size),):
            rows = table.exact.reshape(-1, self.size)
            rows = np.array([self._normalise_row(*indexed_row) for indexed_row in enumerate(rows)])
            table = replace(
                NumberTable.from_entries(self.dims, rows.reshape(self.shape)), labels=table.labels
            )
        vars(self).update(probabilities=table)

    @property
    def table(self) -> NumberTable:
        """The move's own numbers: here, the probabilities."""
        return self.probabilities

    @property
    def defining_table(self) -> NumberTable:
        """The numbers from which `table` is derived: here, the probabilities themselves."""
        return self.probabilities

    def _normalise_row(self, information_set: int, row: NDArray[Any]) -> NDArray[Any]:
        total = row.sum()
        if any(map(is_symbolic, row)):
            if total.cancel() == 1:
                return row
        elif abs(total - 1) <= 2 * FLOAT_TOLERANCE:
            return row / total
        else:
            total = f"{float(total):.13g}"
        raise InputError(
            f"the probabilities of {self._format_conditional(information_set)} "
            f"sum to {total}, not 1"
        )


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Lookup(Chance):
    """A chance move that the moves it sees determine, such as the agent at one end of an edge.

    It is equivalent to a `Chance` whose probabilities are all 0 or 1, but its time and memory do
    not depend on its number of values.

    Parameters
    ----------
    name : str
    values : int or list
        The number of values, numbered from 0, or their names.
    indices : nested lists or array
        The index of the value, from 0, for each combination of the observed moves.
    sees : list of moves

    Examples
    --------
    >>> Lookup("previous", 4, [3, 0, 1, 2], sees=[Chance("state", 4)])
    Lookup('previous', 4, sees=[state])
    """

    indices: NDArray[np.intp]

    def __init__(self, name: str, values: Any, indices: Any, sees: Move | Iterable[Move]) -> None:
        Move.__init__(self, name, values, sees)
        is_integer_array = isinstance(indices, np.ndarray) and indices.dtype.kind in "iu"
        if is_integer_array and indices.shape == self.shape[:-1]:  # parsing would dominate the time
            checked_indices = [int(indices.min()), int(indices.max())]
        else:
            axes = {move.name: move.labels for move in self.sees}
            table = read_table(indices, f"the indices of {name}", axes, "index")
            checked_indices, indices = list(table.values), table.exact
        for index in checked_indices:
            if is_symbolic(index) or index.denominator != 1 or not 0 <= index < self.size:
                raise InputError(
                    f"the indices of {name} must be integers from 0 to {self.size - 1}, not {index}"
                )
        vars(self).update(indices=indices.astype(np.intp))

    @cached_property  # type: ignore[misc]
    def probabilities(self) -> NumberTable:  # type: ignore[override]
        """The table of 0s and 1s, which is built only for an algorithm that needs it."""
        check_entry_count(self.shape, f"for this operation, the probabilities of {self.name}")
        is_value = self.indices[..., None] == np.arange(self.size)
        return NumberTable.from_codes(self.dims, (Fraction(0), Fraction(1)), is_value.astype(int))

    @cached_property
    def defining_table(self) -> NumberTable:
        """The numbers from which `table` is derived: here, the indices."""
        return NumberTable(self.dims[:-1], tuple(range(self.size)), self.indices)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Choice(Move):
    """A learned move. Its player has one urn for each information set, and draws from that.

    Parameters
    ----------
    name : str
    values : int or list
        The number of options, numbered from 0, or their names.
    sees : list of moves
        The earlier moves that the player observes.
    initial : number, nested lists or array
        The weights before the first round, indexed ``[observed moves..., option]``; 1 by default.
        A weight of 0 forbids an option under every rule.
    payoff : function, nested lists or array, optional
        The player's own payoff, given as for `Model`. By default it is the model's.
    weights : optional
        A `WeightTable` with subscripts, such as ``lexicon["state", "signal"]``, if the choice
        shares its weights. By default it has a table of its own name.
    invention : number
        If this weight θ is positive, the choice starts with no options, and `values` is its
        capacity. Each urn tries the next unused option with the weight θ. If that round pays, the
        option enters every urn at its initial weight, and the draw is reinforced.

    Attributes
    ----------
    weights : WeightTable
    subscripts : tuple of str
        The move on each axis of `weights`.
    is_shared : bool
        Whether `weights` was given. If so, `initial` is known only for a choice of a `Model`.

    Examples
    --------
    >>> Choice("signal", 2, sees=[Chance("state", 3)])
    Choice('signal', 2, sees=[state])
    """

    initial: NumberTable
    payoff: Any
    weights: WeightTable
    subscripts: tuple[str, ...]
    is_shared: bool
    invention: Fraction

    def __init__(
        self,
        name: str,
        values: Any,
        sees: Move | Iterable[Move] = (),
        initial: Any = None,
        payoff: Any = None,
        *,
        weights: IndexedTable | None = None,
        invention: Any = 0,
    ) -> None:
        super().__init__(name, values, sees)
        invention = to_fraction(invention, f"invention of {name}")
        vars(self).update(payoff=payoff, is_shared=weights is not None, invention=invention)
        if weights is None:
            given = 1 if initial is None else initial
            table = read_weights(given, f"the initial weights of {name}", self.axes, "initial")
            own_weights = bind_table(name, self.axes, table)
            vars(self).update(initial=table, weights=own_weights, subscripts=self.dims)
            self._check_urns()
        else:
            self._check_shared_table(weights, initial)
            vars(self).update(weights=weights.table, subscripts=weights.subscripts)
        if invention:
            self._check_invention()

    @property
    def table(self) -> NumberTable:
        """The move's own numbers: here, the initial weights."""
        return self.initial

    @property
    def defining_table(self) -> NumberTable:
        """The numbers from which `table` is derived: the initial weights of all of `weights`."""
        return self.weights.initial

    @cached_property
    def entry_indices(self) -> NDArray[np.intp]:
        """The index in the flattened `weights` of each entry ``[observed moves..., option]``."""
        return np.arange(math.prod(self.shape)).reshape(self.shape)

    @cached_property
    def allowed(self) -> NDArray[np.bool_]:
        """Which options are not forbidden, ``[observed moves..., option]``."""
        return self.select_entries(self.weights.allowed)

    def select_entries(self, array: NDArray[Any]) -> NDArray[Any]:
        """Return ``[..., observed moves..., option]`` from an `array` shaped like `weights`."""
        if not self.is_shared:
            return array
        shape = self.weights.shape
        flat = array.reshape(*array.shape[: -len(shape)], math.prod(shape))
        return flat.take(self.entry_indices, axis=-1)

    def _check_urns(self) -> None:
        for information_set in np.flatnonzero(~self.allowed.any(axis=-1))[:1]:
            raise InputError(
                f"the urn of {self._format_conditional(information_set)} has no weight to draw from"
            )

    def _check_shared_table(self, weights: Any, initial: Any) -> None:
        expected = ", ".join(f'"{dim}"' for dim in self.dims)
        if not isinstance(weights, IndexedTable):
            raise InputError(
                f"weights of {self.name} must be a WeightTable with subscripts, such as "
                f"table[{expected}], not {reprlib.repr(weights)}"
            )
        if sorted(weights.subscripts) != sorted(self.dims):
            raise InputError(
                f"mismatched axes of {weights.table.name}: the subscripts for {self.name} must be "
                f"{expected} in some order, which name it and the moves that it sees, not "
                f"{reprlib.repr(list(weights.subscripts))}"
            )
        if initial is not None:
            raise InputError(
                f"{self.name} takes its initial weights from {weights.table.name}: give initial= "
                "to that WeightTable"
            )

    def _check_invention(self) -> None:
        if not 1 / MAX_MAGNITUDE <= self.invention <= MAX_MAGNITUDE:
            raise InputError(
                f"invention of {self.name} must be 0, or a weight from 1e-100 to 1e100, not "
                f"{format_short_fraction(self.invention)}"
            )
        if self.is_shared:
            raise InputError(f"{self.name} cannot have both invention= and weights=: omit one")
        if not self.allowed.all():
            raise InputError(
                f"{self.name} invents its options, so its initial weights must all be positive"
            )


def bind_choice(choice: Choice, table: WeightTable, entry_indices: NDArray[np.intp]) -> Choice:
    """Return `choice` as it uses the entries at `entry_indices` of a model's `table`."""
    codes = table.initial.codes.take(entry_indices)
    initial = NumberTable.from_codes(choice.dims, table.initial.values, codes)
    bound = _copy_move(choice, weights=table, entry_indices=entry_indices, initial=initial)
    vars(bound).pop("allowed", None)
    bound._check_urns()
    return bound


def replace_move(
    move: Move, earlier_moves: Mapping[str, Move], table: Any = None, payoff: Any = None
) -> Chance | Choice:
    """Return `move` linked to `earlier_moves` by name, with a new defining `table` or `payoff`."""
    assert isinstance(move, Chance | Choice)
    sees = tuple(earlier_moves[seen.name] for seen in move.sees)
    if table is None or isinstance(move, Lookup):
        return _copy_move(move, sees=sees, **({"payoff": payoff} if "payoff" in vars(move) else {}))
    if isinstance(move, Chance):
        return Chance(move.name, move.values, table, sees)
    if move.is_shared:
        weights = WeightTable(move.weights.name, table)[move.subscripts]
        return Choice(move.name, move.values, sees, payoff=payoff, weights=weights)
    return Choice(move.name, move.values, sees, table, payoff, invention=move.invention)


def _copy_move(move: MoveT, **changes: Any) -> MoveT:
    copy = object.__new__(type(move))
    vars(copy).update(vars(move), **changes)
    return copy


def count_paths(moves: Iterable[Move]) -> int:
    """Return the number of combinations of the values of `moves`. A lookup adds none."""
    return math.prod(move.size for move in moves if not isinstance(move, Lookup))


def list_coordinates(move: Move) -> list[Any]:
    """Return a move's values along an axis: integers as they are, and any others as text."""
    return list(move.values if all(type(value) is int for value in move.values) else move.labels)
