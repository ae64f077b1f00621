"""The parsing of a point or a table of counts, and the choice of its tolerance."""

import math
import numbers
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.base.numbers import is_exact, to_fraction
from mfode.base.reading.coercion import read_array
from mfode.base.tolerance import FLOAT_TOLERANCE, get_float_tolerance, infer_point_tolerance
from mfode.equilibrium.linear.simplex_method import to_integers
from mfode.errors import InputError, LimitError
from mfode.model.game import Game, check_game, get_axes, get_default_game
from mfode.model.tables import is_symbolic

MAX_EXACT_EDGES = 250_000
# An efficiency is at most w over an entry, which then still fits in a float.
_MAX_DYNAMIC_RANGE = 10**200


class ParsedGamePoint(NamedTuple):
    """A point of Δ.

    Attributes
    ----------
    game : Game
    x : ndarray
        Fractions if `tolerance` is 0, and otherwise floats. It sums to 1.
    tolerance : float
    """

    game: Game
    x: NDArray[Any]
    tolerance: float


def read_point(values: Any, game: Game | None, tolerance: Any) -> ParsedGamePoint:
    """Check and normalise a matrix, and choose its tolerance if none is given."""
    matrix = read_array(values, "x", get_axes(None if game is None else check_game(game)))
    table, game = matrix.entries, game or get_default_game(*matrix.sides)
    if table.shape != game.shape:
        raise InputError(f"x is {'×'.join(map(str, table.shape))}, but the game is {game.size}")
    return ParsedGamePoint(game, *normalise_point(table, tolerance))


def normalise_point(table: NDArray[Any], tolerance: Any) -> tuple[NDArray[Any], float]:
    """Return the matrix `table` with the sum 1, and its tolerance. With 0, it holds fractions."""
    if tolerance is not None:
        tolerance = float(to_fraction(tolerance, "the tolerance"))
        if not 0 <= tolerance < 1:
            raise InputError(f"the tolerance must be at least 0 and below 1, not {tolerance:g}")
    if tolerance == 0 or (tolerance is None and _is_exact(table)):
        return _build_exact_point(table), 0.0

    floats = to_floats(table)
    largest = floats.max()
    if not (floats.min() >= 0 and 0 < largest < math.inf):
        # A solver's zeros may be slightly negative.
        floats[(floats < 0) & (floats >= -FLOAT_TOLERANCE * largest)] = 0
        _check_entries(floats)
    x = floats / largest
    x /= x.sum()
    x[x < 1 / _MAX_DYNAMIC_RANGE] = 0
    if tolerance is None:
        rounding = infer_point_tolerance(x)
        if rounding == 0 and _is_decimal_text(table):
            return _build_exact_point(table), 0.0
        tolerance = max(rounding or 0, get_float_tolerance(table.dtype))
    if x.max() <= tolerance:
        raise InputError(f"every entry of x is within the tolerance {tolerance:g} of 0; lower it")
    return x, tolerance


def has_symbols(values: Any) -> bool:
    """Return whether a sympy symbol occurs in an array, nested lists, or a dictionary of them."""
    if isinstance(values, Mapping):
        values = list(values.values())
    elif isinstance(values, np.ndarray) and values.dtype == object:
        values = values.tolist()
    if not isinstance(values, list | tuple):
        return is_symbolic(values)
    are_plain = {int, float, str, Fraction}.issuperset(map(type, values))
    return not are_plain and any(map(has_symbols, values))


def _is_exact(table: NDArray[Any]) -> bool:
    if table.dtype != object:
        return table.dtype.kind in "iu"
    return all(type(value) is Fraction or is_exact(value) for value in table.flat)


def _is_decimal_text(table: NDArray[Any]) -> bool:
    """Return whether every inexact entry of `table` is a string or a `Decimal`."""
    return all(isinstance(value, str | Decimal) or is_exact(value) for value in table.flat)


def _parse_entry(value: Any, row: int, column: int) -> Fraction:
    return to_fraction(value, f"the entry in row {row + 1}, column {column + 1}")


def to_floats(table: NDArray[Any]) -> NDArray[np.float64]:
    """Return a matrix of numbers or of their text as floats."""
    if table.dtype.kind in "iuf":
        return table.astype(float)
    floats = np.empty(table.shape)
    for index, value in np.ndenumerate(table):
        number = value if isinstance(value, numbers.Real | Decimal) else _parse_entry(value, *index)
        try:
            floats[index] = number
        except OverflowError:
            floats[index] = math.inf
    return floats


def _check_entries(table: NDArray[Any]) -> None:
    for row, column in np.argwhere(~((table >= 0) & (table < math.inf)))[:1].tolist():
        raise InputError(
            f"the entry in row {row + 1}, column {column + 1} must be finite and not negative, "
            f"not {table[row, column]}"
        )
    if not table.any():
        raise InputError("x needs at least one positive entry")


def _build_exact_point(table: NDArray[Any]) -> NDArray[Any]:
    is_used = table != 0
    if is_used.sum() > MAX_EXACT_EDGES:
        raise LimitError(
            f"an exact table can have at most {MAX_EXACT_EDGES:,} entries that are not 0; give "
            "floats or a tolerance instead"
        )
    entries = table[is_used].tolist()
    if not {int, Fraction}.issuperset(map(type, entries)):
        indices = np.argwhere(is_used).tolist()
        entries = [
            _parse_entry(value, *index) for value, index in zip(entries, indices, strict=True)
        ]
    x = np.full(table.shape, Fraction(0))
    [counts] = to_integers([entries])
    if not any(counts) or min(counts) < 0:
        x[is_used] = entries
        _check_entries(x)
    total = sum(counts)
    if total > _MAX_DYNAMIC_RANGE * min(filter(None, counts)):
        raise LimitError("an entry of x that is not 0 must be at least 1e-200 of the total")
    share_by_count = {count: Fraction(count, total) for count in set(counts)}
    x[is_used] = [share_by_count[count] for count in counts]
    return x
