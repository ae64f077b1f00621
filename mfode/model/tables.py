"""Exact tables of numbers over some of a model's moves."""

import math
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.numbers import (
    format_exact_fraction,
    format_short_fraction,
    to_fraction,
    to_literal_fraction,
)
from mfode.base.ratios import rationalise_jointly
from mfode.base.reading.coercion import is_table, read_array
from mfode.base.reading.labelled_array import Labels, fold_label, is_numbering
from mfode.errors import InputError, LimitError

MAX_ENTRIES = 4_000_000
# Products of three such numbers still fit in a double.
MAX_MAGNITUDE = Fraction(10**100)

# A fraction, or a sympy expression that has a symbol in it.
Number = Any
# The names of each axis's values, by the name of its move.
Axes = Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False, repr=False)
class NumberTable:
    """A number for each combination of the values of `moves`.

    Each distinct number is kept once, in `values`, in order of first appearance. `codes` has an
    axis for each move, and holds indices into `values`. `labels` has those that the user's table
    had for each axis; it is empty if there were none, and is neither compared nor saved.
    """

    moves: tuple[str, ...]
    values: tuple[Number, ...]
    codes: NDArray[np.intp]
    labels: tuple[Labels, ...] = ()

    @classmethod
    def from_entries(cls, moves: Iterable[str], entries: Any) -> "NumberTable":
        """Return the table of an array of fractions or expressions."""
        array = np.asarray(entries, dtype=object)
        values, codes = _factorise(array.flat)
        return cls(tuple(moves), tuple(values), codes.reshape(array.shape))

    @classmethod
    def from_codes(
        cls, moves: Iterable[str], values: Sequence[Number], codes: Any
    ) -> "NumberTable":
        """Return the table whose entries are the distinct `values` at the indices `codes`."""
        used, first_indices, inverse = np.unique(codes, return_index=True, return_inverse=True)
        order = np.argsort(first_indices)
        used_values = tuple(values[code] for code in used[order])
        return cls(tuple(moves), used_values, np.argsort(order)[inverse].reshape(np.shape(codes)))

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of values of each move."""
        return self.codes.shape

    @cached_property
    def exact(self) -> NDArray[Any]:
        """The entries as a read-only array of fractions and expressions."""
        return self._expand_values(np.array(self.values, dtype=object))

    @cached_property
    def floats(self) -> NDArray[np.float64]:
        """The entries as read-only floats."""
        require_numbers(self.symbols, "conversion to floating point")
        return self._expand_values(np.array(self.values, dtype=float))

    @cached_property
    def symbols(self) -> frozenset[Any]:
        """The sympy symbols in the entries."""
        return frozenset().union(*(getattr(value, "free_symbols", ()) for value in self.values))

    def where(self, predicate: Callable[[Number], Any]) -> NDArray[np.bool_]:
        """Return a mask of the entries that satisfy `predicate`."""
        return self._expand_values(np.array([bool(predicate(value)) for value in self.values]))

    def map(self, function: Callable[[Number], Number]) -> "NumberTable":
        """Return the table with `function` applied to each entry."""
        values, codes = _factorise(map(function, self.values))
        return replace(self, values=tuple(values), codes=codes[self.codes, ...])

    def transpose(self) -> "NumberTable":
        """Return the table with its axes in reverse order."""
        order, codes = _factorise(self.codes.T.flat) if len(self.values) > 1 else ([0], self.codes)
        values = tuple(self.values[code] for code in order)
        return NumberTable(self.moves[::-1], values, codes.reshape(self.shape[::-1]))

    def subs(self, numbers: Mapping[Any, Number]) -> "NumberTable":
        """Return the table with numbers in place of symbols."""
        return self.map(lambda value: substitute_symbols(value, numbers))

    def to_dict(self) -> dict[str, Any]:
        """Return the table as JSON data, with fractions as strings."""
        require_numbers(self.symbols, "saving a model")
        values = [format_exact_fraction(value) for value in self.values]
        return {"moves": list(self.moves), "values": values, "codes": self.codes.tolist()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "NumberTable":
        """Return the table that `to_dict` described."""
        values = tuple(to_fraction(value, "a saved number") for value in data["values"])
        return cls(tuple(data["moves"]), values, np.array(data["codes"], dtype=np.intp))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, NumberTable)
            and (self.moves, self.values) == (other.moves, other.values)
            and np.array_equal(self.codes, other.codes)
        )

    def __hash__(self) -> int:
        return hash((self.moves, self.values, self.shape))

    def __reduce__(self) -> tuple[Any, ...]:
        return NumberTable, (self.moves, self.values, self.codes, self.labels)

    def __repr__(self) -> str:
        return f"<Table by {', '.join(self.moves) or 'no move'}>"

    def _expand_values(self, values: NDArray[Any]) -> NDArray[Any]:
        array = values[self.codes.ravel()].reshape(self.shape)
        array.flags.writeable = False
        return array


def read_table(
    given: Any, argument_name: str, axes: Axes, value_column: str = "payoff"
) -> NumberTable:
    """Convert a number, nested lists, an array or a labelled table to a table over `axes`.

    `value_column` is the title of the entries in a long table.
    """
    moves, shape = tuple(axes), tuple(map(len, axes.values()))
    check_entry_count(shape, argument_name)
    if isinstance(given, NumberTable):
        if given.shape != shape:
            raise _build_shape_error(argument_name, axes, given.shape)
        return replace(given, moves=moves)
    source = read_array(given, argument_name, axes, value_column) if is_table(given) else None
    entries = source.entries if source else _to_array(given, argument_name, axes)
    if entries.ndim and entries.shape != shape:
        raise _build_shape_error(argument_name, axes, entries.shape)
    try:
        # True equals 1 and 0.5 equals 1/2, but a float32 need not look like the float it equals.
        typed_entries, codes = _factorise((type(entry), entry) for entry in entries.flat)
    except TypeError:
        raise InputError(
            f"{argument_name} must hold single numbers, in rows of equal length"
        ) from None
    parsed_entries = [
        _parse_entry(entry, f"an entry of {argument_name}") for _, entry in typed_entries
    ]
    magnitudes = rationalise_jointly(
        (abs(r), Fraction(1)) for r in parsed_entries if isinstance(r, float)
    )
    exact = (
        magnitudes[abs(r)] * (1 if r > 0 else -1) if isinstance(r, float) else r
        for r in parsed_entries
    )
    values, merged = _factorise(exact)
    broadcast_codes = np.broadcast_to(merged[codes].reshape(entries.shape), shape)
    return NumberTable(moves, tuple(values), broadcast_codes, source.labels if source else ())


def merge_labels(axes: Axes, tables: Iterable[NumberTable]) -> dict[str, Sequence[str]]:
    """Return `axes` with the labels that `tables` had for numbered moves, which must agree."""
    merged = dict(axes)
    for table in tables:
        for move, move_labels in zip(table.moves, table.labels, strict=False):
            if not move_labels or is_numbering(move_labels) or not is_numbering(axes[move]):
                continue
            if is_numbering(merged[move]):
                merged[move] = move_labels
            elif [*map(fold_label, move_labels)] != [*map(fold_label, merged[move])]:
                raise InputError(
                    f"one table labels the values of {move} {reprlib.repr(merged[move])}, and "
                    f"another {reprlib.repr(move_labels)}: give {move} a list of names "
                    "in place of a count"
                )
    return merged


def check_entry_count(shape: Sequence[int], argument_name: str, limit: int = MAX_ENTRIES) -> None:
    """Raise `LimitError` if a table of `shape` would have more than `limit` entries."""
    if math.prod(shape) > limit:
        raise LimitError(
            f"{argument_name} can have at most {limit:,} entries, not {math.prod(shape):,}"
        )


def is_symbolic(value: object) -> bool:
    """Return whether `value` is a sympy expression with a symbol in it."""
    return bool(getattr(value, "free_symbols", None))


def require_numbers(symbols: Iterable[Any], operation_name: str) -> None:
    """Raise an `InputError` that names `operation_name` if there are any `symbols`."""
    if names := sorted(map(str, symbols)):
        example = ", ".join(f"{name}: ..." for name in names)
        raise InputError(
            f"{operation_name} needs a number for {', '.join(names)}: use .subs({{{example}}})"
        )


def read_substitution(numbers: Mapping[Any, Any], symbols: Iterable[Any]) -> dict[Any, Number]:
    """Return `numbers` as exact values by symbol. Each key is one of `symbols` or its name."""
    symbol_by_name = {str(symbol): symbol for symbol in symbols}
    for key in numbers:
        if str(key) not in symbol_by_name:
            raise InputError(
                f"there is no symbol {key}, only {', '.join(symbol_by_name) or 'numbers'}"
            )
    return {symbol_by_name[str(key)]: to_number(value, f"{key}") for key, value in numbers.items()}


def to_number(value: Any, argument_name: str) -> Number:
    """Return the simple fraction that `value` represents, or `value` as a sympy expression."""
    parsed = _parse_entry(value, argument_name)
    return to_fraction(parsed, argument_name) if isinstance(parsed, float) else parsed


def substitute_symbols(value: Number, numbers: Mapping[Any, Number]) -> Number:
    """Return `value` with exact `numbers` in place of symbols."""
    if not is_symbolic(value):
        return value
    return to_number(value.subs(numbers, simultaneous=True), f"{value} there")


def _to_array(given: Any, argument_name: str, axes: Axes) -> NDArray[Any]:
    if getattr(given, "is_Matrix", False):
        given = list(given) if len(axes) == 1 and 1 in given.shape else given.tolist()
    try:
        return given if isinstance(given, np.ndarray) else np.array(given, dtype=object)
    except ValueError:
        raise InputError(f"the rows of {argument_name} must be equally long") from None


def _parse_entry(entry: Any, argument_name: str) -> Any:
    """Return a fraction or an expression, or a float for a number that has been rounded."""
    if is_symbolic(entry):
        import sympy

        floats = entry.atoms(sympy.Float)
        return entry.xreplace(
            {f: sympy.Rational(to_fraction(float(f), argument_name)) for f in floats}
        )
    is_boolean = isinstance(entry, bool | np.bool_)
    number, is_rounded = to_literal_fraction(int(entry) if is_boolean else entry, argument_name)
    if abs(number) > MAX_MAGNITUDE:
        raise LimitError(f"{argument_name} can be at most 1e100 in size, not {reprlib.repr(entry)}")
    return float(number) if is_rounded and float(number) else number


def _factorise(items: Iterable[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    indices: dict[Any, int] = {}
    codes = np.array([indices.setdefault(item, len(indices)) for item in items], dtype=np.intp)
    return list(indices), codes


def _build_shape_error(argument_name: str, axes: Axes, shape: Sequence[int]) -> InputError:
    expected = "×".join(str(len(names)) for names in axes.values())
    return InputError(
        f"{argument_name} must have the shape {expected}, by {', '.join(axes)}, "
        f"not {'×'.join(map(str, shape))}"
    )


def read_weights(given: Any, argument_name: str, axes: Axes, value_column: str) -> NumberTable:
    """Convert `given` to a table of probabilities or weights, which cannot be negative."""
    table = read_table(given, argument_name, axes, value_column)
    for value in table.values:
        if not is_symbolic(value) and value < 0:
            raise InputError(
                f"{argument_name} cannot be negative, as {format_short_fraction(value)} is"
            )
        if not is_symbolic(value) and 0 < value < 1 / MAX_MAGNITUDE:
            raise LimitError(f"{argument_name} must be 0, or at least 1e-100")
    return table
