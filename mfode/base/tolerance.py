"""The default tolerance of decimals, in points and strategies: nine tenths of their resolution.

The *resolution* of a point is the largest fraction of its total that divides every entry, so it is
scale-invariant. The resolution of a strategy is its last decimal place. A resolution is *coarse* if
it exceeds 1/200, and the entries are then exact.
"""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

# This covers the eight decimal places that numpy prints, so no finer resolution is tried.
FLOAT_TOLERANCE = 1e-8
_MAX_DECIMAL_PLACES = 7
_POWERS_OF_TEN = 10 ** np.arange(_MAX_DECIMAL_PLACES + 1)
_MIN_UNIT_COUNT = 200
# Enough for 1/3 printed as 0.334, and too little to lose an entry of one unit of resolution.
_TOLERANCE_PER_UNIT = 0.9


def get_float_tolerance(dtype: np.dtype) -> float:
    """Return the tolerance of computed numbers of type `dtype`."""
    precision = float(np.finfo(dtype).eps) if dtype.kind == "f" else 0
    return max(FLOAT_TOLERANCE, 10 * precision)


def infer_point_tolerance(x: NDArray[np.float64]) -> float | None:
    """Return the tolerance for the resolution of `x`: 0 if it is coarse, None if it has none."""
    unit_count, max_unit_count, nonzero_entries = 1, 2 * 10**_MAX_DECIMAL_PLACES, x[x != 0]
    while (nonintegers := nonzero_entries[~_is_integer(nonzero_entries * unit_count)]).size:
        factor = (
            Fraction(nonintegers.min() * unit_count)
            .limit_denominator(max_unit_count // unit_count)
            .denominator
        )
        if factor == 1:
            return None
        unit_count *= factor
    if unit_count < _MIN_UNIT_COUNT:
        return 0.0
    # If rounded shares total 998 units and not 1,000, normalisation shifts every share.
    missing_units = abs(unit_count - 10 ** round(np.log10(unit_count)))
    return _compute_tolerance(
        unit_count, missing_units * x.max() if missing_units**2 <= np.count_nonzero(x) else 0
    )


def infer_strategy_tolerance(rows: NDArray[np.float64]) -> float | None:
    """Return the tolerance for the resolution of a strategy, like `infer_point_tolerance`.

    Two decimal places are not coarse if a row's sum is then not an integer.
    """
    rows = rows.clip(0, 1)
    fits_first_row = _is_integer(np.outer(_POWERS_OF_TEN, rows[:1])).all(axis=1)
    for decimal_places in np.flatnonzero(fits_first_row).tolist():
        if _is_integer(rows * 10**decimal_places).all():
            must_be_rounded = decimal_places == 2 and not _is_integer(rows.sum(axis=1)).all()
            return (
                _compute_tolerance(10**decimal_places)
                if 10**decimal_places >= _MIN_UNIT_COUNT or must_be_rounded
                else 0.0
            )
    return None


def _is_integer(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    nearest_integers = np.rint(values)
    return abs(values - nearest_integers) <= 2e-15 * abs(nearest_integers)


def _compute_tolerance(unit_count: int, normalisation_shift: float = 0) -> float:
    return float(f"{(_TOLERANCE_PER_UNIT + normalisation_shift) / unit_count:.2g}")
