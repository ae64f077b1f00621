"""Strategies, checked once on entry.

A *strategy* of §6.1 is a pair (P, Q). The sender observes state i and sends signal j with
probability P_ij. The receiver observes signal j and chooses act i with probability Q_ji.

Integers and fractions give arrays of `Fraction`, and exact answers. So do decimals given as text,
if they are too coarse to be rounded. Everything else gives floats, with a *tolerance*: the maximum
error in each entry.
"""

import numbers
from collections.abc import Hashable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mfode.base.numbers import format_short_fraction, is_exact, to_fraction
from mfode.base.reading.coercion import read_array
from mfode.base.tolerance import FLOAT_TOLERANCE, get_float_tolerance, infer_strategy_tolerance
from mfode.errors import InputError
from mfode.model.formulas import Array
from mfode.model.game import Game, check_game, get_axes, get_default_game


class Strategy(NamedTuple):
    """A sender's matrix P, states by signals, and a receiver's Q, signals by acts."""

    P: Array
    Q: Array


class CheckedStrategy(NamedTuple):
    """A strategy as given, with its game, and the tolerances of P and Q: 0 when exact."""

    strategy: Strategy
    game: Game
    tolerances: tuple[float, float]

    @property
    def tolerance(self) -> float:
        """The maximum error in any entry."""
        return max(self.tolerances)

    @property
    def w(self) -> Array:
        """The game's w in the strategy's arithmetic, or its one value."""
        if self.game.has_constant_w:
            return np.array(float(self.game.w[0][0]) if self.tolerance else self.game.w[0][0])
        return self.game.w_array if self.tolerance else np.array(self.game.w)

    def normalise_strategy(self) -> Strategy:
        """Return the strategy with entries within the tolerance set to 0, and rows normalised."""
        if not self.tolerance:
            return self.strategy
        pairs = zip(self.strategy, self.tolerances, strict=True)
        thresholded = (np.where(matrix > tolerance, matrix, 0) for matrix, tolerance in pairs)
        return Strategy(*(matrix / matrix.sum(axis=1, keepdims=True) for matrix in thresholded))


class ParsedEntries(NamedTuple):
    """A matrix of fractions or floats, its default tolerance, and whether it was computed."""

    values: Array
    tolerance: float
    is_computed: bool = False


def read_entries(matrix: Any, name: str) -> ParsedEntries:
    """Check that `matrix` is a matrix of finite numbers."""
    array = read_array(matrix, name, get_axes(None)).entries
    if array.dtype.kind == "f":
        return _parse_decimals(array, name, is_text=False)

    cells = array.ravel().tolist()
    if float in (cell_types := set(map(type, cells))) and cell_types <= {float, int}:
        return _parse_decimals(_to_finite_floats(array, name), name, is_text=False)
    if not all(issubclass(cell_type, Hashable) for cell_type in cell_types):
        raise InputError(f"each entry of {name} must be a number")
    # Entries repeat, and parsing one is slow. The type distinguishes 1/2 from 0.5.
    keys = [(type(cell), cell) for cell in cells if type(cell) is not Fraction]
    parsed = {key: _parse_fraction(key[1], name) for key in dict.fromkeys(keys)}
    exact = [cell if type(cell) is Fraction else parsed[type(cell), cell] for cell in cells]
    values = np.array(exact).reshape(array.shape)
    inexact = [cell for _, cell in parsed if not is_exact(cell)]
    if not inexact:
        return ParsedEntries(values, 0.0)
    return _parse_decimals(values, name, all(isinstance(cell, str | Decimal) for cell in inexact))


def _parse_decimals(values: Array, name: str, is_text: bool) -> ParsedEntries:
    floats = _to_finite_floats(values, name)
    rounding = infer_strategy_tolerance(floats)
    if rounding == 0 and is_text:
        return ParsedEntries(values, 0.0)
    tolerance = max(rounding or 0, get_float_tolerance(values.dtype))
    is_computed = rounding is None or not is_text
    return ParsedEntries(values if values.dtype == object else floats, tolerance, is_computed)


def _parse_fraction(cell: Any, name: str) -> Fraction:
    return to_fraction(int(cell) if isinstance(cell, bool) else cell, f"each entry of {name}")


def _to_finite_floats(array: Array, name: str) -> Array:
    try:
        floats = array.astype(float)
    except OverflowError:
        raise InputError(f"{name} has an entry too large for a float") from None
    if not np.isfinite(floats).all():
        raise InputError(f"each entry of {name} must be finite")
    return floats


def check_strategy(
    P: Any, Q: Any, game: Game | None, tolerance: Any = None, *, operation_name: str
) -> CheckedStrategy:
    """Check a strategy against its game, which is the paper's if none is given."""
    P = read_array(
        P, "P", get_axes(None if game is None else check_game(game, operation_name)), "probability"
    )
    Q = read_array(Q, "Q", {"signal": P.labels[1], "act": P.labels[0]}, "probability")
    sender, receiver = read_entries(P.entries, "P"), read_entries(Q.entries, "Q")
    states, signals = sender.values.shape
    if game is not None and game.shape != (states, signals):
        raise InputError(f"P is {states}×{signals}, but the game is {game.size}, states by signals")
    if receiver.values.shape != (signals, states):
        rows, columns = receiver.values.shape
        raise InputError(f"Q must be {signals}×{states}, signals by acts, not {rows}×{columns}")
    if game is None:
        game = get_default_game(*Q.sides[::-1])

    if tolerance is None:
        min_tolerance = FLOAT_TOLERANCE if sender.tolerance or receiver.tolerance else 0.0
        tolerances = max(sender.tolerance, min_tolerance), max(receiver.tolerance, min_tolerance)
    else:
        tolerance = to_fraction(tolerance, "tolerance")
        if not 0 <= tolerance < Fraction(1, 2):
            raise InputError(
                "tolerance must be at least 0 and below 1/2, "
                f"not {format_short_fraction(tolerance)}"
            )
        tolerances = float(tolerance), float(tolerance)
    matrices = []
    for name, entries, tolerance in zip("PQ", (sender, receiver), tolerances, strict=True):
        values = entries.values
        if tolerance:
            values = _to_finite_floats(values, name)
        elif values.dtype != object:
            values = np.array(
                [[_parse_fraction(cell, name) for cell in row] for row in values.tolist()]
            )
        _check_rows(values, name, tolerance)
        matrices.append(values)
    return CheckedStrategy(Strategy(*matrices), game, tolerances)


def _check_rows(matrix: Array, name: str, tolerance: float) -> None:
    for row_number, row in enumerate(matrix, 1):
        nonzero_entries = row[row.astype(bool)]
        total = nonzero_entries.sum()
        if (
            (nonzero_entries < -tolerance).any()
            if tolerance
            else any(p.numerator < 0 for p in nonzero_entries)
        ):
            raise InputError(f"row {row_number} of {name} has a negative entry")
        if abs(total - 1) > len(row) * tolerance * (1 + 1e-6):
            total_text = total if isinstance(total, numbers.Rational) else f"{total:.10g}"
            raise InputError(
                f"row {row_number} of {name} sums to {total_text}, not 1"
                f"{_format_row_sum_hint(matrix)}"
            )
        if tolerance and not (nonzero_entries > tolerance).any():
            raise InputError(
                f"every entry in row {row_number} of {name} is within tolerance={tolerance:g} of 0"
            )


def _format_row_sum_hint(matrix: Array) -> str:
    if (abs(matrix.sum(axis=0) - 1) < 0.02).all():
        return "; its columns do, so it may need transposing"
    if (matrix > 1).any():
        return "; divide counts by the sum of their row"
    return ""
