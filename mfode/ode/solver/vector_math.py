"""Arithmetic that is written so that the compiler can vectorise its loops."""

import math
from typing import Any

import numpy as np

from mfode.base.jit import kernel
from mfode.model.formulas import Array

# log 2 in two parts, of which the first has so few digits that its integer multiples are exact.
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Adding this rounds to an integer, which the last bits of the sum then hold.
_ROUNDING_OFFSET = 1.5 * 2.0**52
# Fewer exponentials than this, or columns of a sum, are faster in scalar code.
_MIN_VECTOR_COUNT, _MIN_VECTOR_WIDTH = 12, 24
# The series from its square on, in short groups that the processor evaluates in parallel.
_SERIES = tuple(tuple(1 / math.factorial(first + k) for k in range(4)) for first in (10, 6, 2))


@kernel(_nrt=False, forceinline=True, fastmath={"contract"})
def exp(x: float) -> float:
    """Return e to the power x, to within one ulp."""
    x = -746.0 if x < -746 else 710.0 if x > 710 else x
    rounded = x * (1 / math.log(2)) + _ROUNDING_OFFSET
    quotient = rounded - _ROUNDING_OFFSET
    remainder, tail = x - quotient * _LOG_2_HIGH - quotient * _LOG_2_LOW, 0.0
    square = remainder * remainder
    for a, b, c, d in _SERIES:
        tail = tail * (square * square) + (a + b * remainder + (c + d * remainder) * square)
    value = 1 + (remainder + square * tail)
    # The power of 2 is applied in two halves, since a double may not represent it.
    exponent = np.float64(rounded).view(np.int64) - np.float64(_ROUNDING_OFFSET).view(np.int64)
    half = exponent >> 1
    value *= np.int64(half + 1023 << 52).view(np.float64)
    return value * np.int64(exponent - half + 1023 << 52).view(np.float64)


@kernel(_nrt=False, forceinline=True)
def select_max_abs(first: float, second: float) -> float:
    """Return the greater absolute value, or NaN if either is, by comparing their bit patterns."""
    bits = max(np.float64(abs(first)).view(np.int64), np.float64(abs(second)).view(np.int64))
    return np.int64(bits).view(np.float64)


@kernel(_nrt=False, forceinline=True, fastmath={"reassoc"})
def add_in_any_order(total: float, term: float) -> float:
    """Return `total + term`, in a sum that the compiler may reassociate."""
    return total + term


@kernel(_nrt=False, forceinline=True)
def fill_exponentials(logs: Array, count: int, values: Array) -> None:
    """Fill in the first `count` of the `values` from their `logs`."""
    if count < _MIN_VECTOR_COUNT:
        for index in range(count):
            values[index] = math.exp(logs[index])
    else:
        for index in range(count):
            values[index] = exp(logs[index])


@kernel(_nrt=False, forceinline=True, fastmath={"contract"})
def combine_rows(
    weights: Array, count: int, rows: Array, total: Array, base: Any = None, scale: float = 1.0
) -> None:
    """Fill in `total` with a weighted sum of the first `count` `rows`, `scale`d onto any `base`."""
    width = len(total)
    if width < _MIN_VECTOR_WIDTH:
        for first in range(0, width, 4):  # four sums stay in registers; the last may repeat
            h, i, j, k = _get_four_indices(first, width)
            p = q = r = s = 0.0
            for row in range(count):
                weight = weights[row]
                if weight != 0:
                    p, q = p + weight * rows[row, h], q + weight * rows[row, i]
                    r, s = r + weight * rows[row, j], s + weight * rows[row, k]
            if base is not None:
                p, q = base[h] + scale * p, base[i] + scale * q
                r, s = base[j] + scale * r, base[k] + scale * s
            total[h], total[i], total[j], total[k] = p, q, r, s
        return
    for first in range(0, count, 4):
        # Past the last row, that row is taken again with no weight.
        a, b, c, d = _get_four_indices(first, count)
        p, q, r, s = weights[a], weights[b] * (b - a), weights[c] * (c - b), weights[d] * (d - c)
        w, x, y, z = rows[a], rows[b], rows[c], rows[d]
        for index in range(width):
            part = p * w[index] + q * x[index] + r * y[index] + s * z[index]
            part = total[index] + part if first else part
            if base is not None and first + 4 >= count:
                part = base[index] + scale * part
            total[index] = part


@kernel(_nrt=False, forceinline=True)
def _get_four_indices(first: int, length: int) -> tuple[Any, ...]:
    """Return four consecutive unsigned indices from `first`, clamped below `length`."""
    last = length - 1
    b, c, d = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return np.uint64(first), np.uint64(b), np.uint64(c), np.uint64(d)
