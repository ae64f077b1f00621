"""Validation of the starts and times that the integrators are given."""

import math
from typing import Any

import numpy as np

from mfode.base.numbers import to_fraction
from mfode.base.reading.coercion import as_array, read_if_table
from mfode.base.runtime.memory import check_memory
from mfode.errors import InputError, LimitError
from mfode.model.formulas import Array
from mfode.model.game import Game, get_axes

MAX_RESULT_SIZE = 200_000_000
MIN_SHARE = 1e-300

_BYTES_PER_NUMBER = 32  # with the copies that are made temporarily


def to_floats(value: Any, argument_name: str) -> Array:
    """Convert `value` to finite, non-negative floats. Entries may be fractions or ``"1/3"``."""
    if isinstance(value, range) and value:
        check_result_size((value[-1] - value[0]) // value.step + 1)
    array = as_array(value, argument_name)
    if array.dtype.kind not in "biuf":
        entries = [
            to_fraction(entry, f"an entry of {argument_name}") for entry in array.ravel().tolist()
        ]
        array = np.reshape([float(entry) for entry in entries], array.shape)
    if not np.isfinite(array).all():
        raise InputError(f"{argument_name} must be finite")
    if (array < 0).any():
        raise InputError(f"{argument_name} cannot be negative, but contains {array.min():g}")
    return array.astype(float)


def to_shares(value: Any, shape: tuple[int, ...], argument_name: str) -> tuple[Array, Array]:
    """Convert weights ``[..., *shape]`` to shares that sum to 1, and return their totals too."""
    weights = to_floats(value, argument_name)
    if weights.shape[-len(shape) :] != shape or not weights.size:
        raise InputError(
            f"{argument_name} must have shape {shape}, or be an array of such, "
            f"not shape {weights.shape}"
        )
    totals = weights.sum(axis=tuple(range(-len(shape), 0)), keepdims=True)
    if not np.all((totals > 0) & np.isfinite(totals)):
        raise InputError(f"the entries of {argument_name} must have a positive, finite sum")
    shares = weights / totals
    if np.any((shares < MIN_SHARE) & (weights > 0)):
        raise LimitError(f"a share in {argument_name} must be 0 or at least {MIN_SHARE:g}")
    return shares, totals.reshape(weights.shape[: -len(shape)])


def to_starts(value: Any, game: Game, argument_name: str) -> tuple[Array, Array]:
    """Convert one start or an array of them as `to_shares` does. A table is matched by name."""
    return to_shares(read_if_table(value, argument_name, get_axes(game)), game.shape, argument_name)


def to_times(value: Any, argument_name: str) -> Array:
    """Convert one time, or a list of times in increasing order, to an array."""
    times = np.atleast_1d(to_floats(value, argument_name))
    if times.ndim != 1 or not len(times):
        raise InputError(
            f"{argument_name} must be a number or a list of numbers, not shape {times.shape}"
        )
    if (np.diff(times) < 0).any():
        raise InputError(f"{argument_name} must be in increasing order")
    return times


def to_number(value: Any, argument_name: str, low: float, high: float) -> float:
    """Convert `value` to a float in [low, high]."""
    number = to_fraction(value, argument_name)
    if not low * (1 - 1e-12) <= number <= high * (1 + 1e-12):
        raise InputError(f"{argument_name} must lie between {low:g} and {high:g}, not {value}")
    return float(number)


def check_result_size(*sizes: int) -> None:
    """Raise `LimitError` if an array with the axis lengths `sizes` is too large to allocate."""
    if math.prod(sizes) > MAX_RESULT_SIZE:
        raise LimitError(
            f"the result would hold {math.prod(sizes):,} numbers, and the limit is "
            f"{MAX_RESULT_SIZE:,}; request fewer starts or times"
        )
    check_memory(
        _BYTES_PER_NUMBER * math.prod(sizes), "the ODE's result", "request fewer starts or times"
    )


def to_logs(shares: Array) -> Array:
    """Return the logarithms of `shares`, with −∞ for a zero."""
    with np.errstate(divide="ignore"):
        return np.log(shares)


def from_logs(logs: Array) -> Array:
    """Return shares, normalised along the last axis, from their logarithms."""
    shares = np.exp(logs)
    shares /= np.einsum("...e->...", shares)[..., None]
    return shares
