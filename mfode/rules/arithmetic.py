"""The operations beyond + − × ÷ that rules need, on both numbers and sympy symbols."""

import math
from typing import Any

# Arithmetic on the subnormal doubles that lie beyond this is slow.
_MIN_EXPONENT = -640.0
_MAX_EXPONENT = 709.0
# If |base − 1| (|power| + 1) is within the radius, this many binomial terms give full precision.
_SERIES_RADIUS, _SERIES_TERM_COUNT = 2.0**-5, 9
_SHORT_SERIES_RADIUS, _SHORT_SERIES_TERM_COUNT = 2.0**-11, 4


def exp(exponent: Any) -> Any:
    """Return e to the power `exponent`."""
    if _is_symbolic(exponent):
        import sympy

        return sympy.exp(exponent)
    return compute_numeric_exp(exponent)


def raised(base: Any, power: Any) -> Any:
    """Return `base` to a `power`."""
    return base**power


def greatest(urn: Any, on_symbols: int) -> Any:
    """Return the maximum weight, for a shift or scale that cancels but keeps doubles in range.

    Symbols have no maximum and cannot overflow, so they get the neutral value `on_symbols`.
    """
    return on_symbols if any(map(_is_symbolic, urn)) else compute_numeric_maximum(urn, on_symbols)


def compute_numeric_exp(exponent: Any) -> float:
    """Compute `exp` in compiled code."""
    # Once an urn has a dominant option, every exponent is 0 or out of range. This one test is then
    # always false, where two would be hard for the processor to predict.
    if exponent * (exponent - _MIN_EXPONENT) < 0 or exponent > 0:
        # This branch also prevents the compiler from computing every exponential in advance.
        if exponent > _MAX_EXPONENT:
            raise OverflowError("an exponential is too large for doubles")
        return math.exp(exponent)
    return 1.0 * (exponent == 0)


def compute_numeric_power(base: Any, power: Any) -> Any:
    """Compute `raised` in compiled code. A large weight's ratio to its last value is near 1."""
    offset = base - 1
    if abs(offset) * (abs(power) + 1) > _SERIES_RADIUS:
        # This branch also prevents the compiler from computing every power in advance.
        if base == 0 and power < 0:
            raise ZeroDivisionError("0 cannot be raised to a negative power")
        return base**power
    total, term = 0.0, 1.0
    if offset != 0:
        for order in range(_SERIES_TERM_COUNT):
            term *= (power - order) * (1 / (order + 1)) * offset
            total += term
            if (
                order + 1 == _SHORT_SERIES_TERM_COUNT
                and abs(offset) * (abs(power) + 1) < _SHORT_SERIES_RADIUS
            ):
                break
    return 1 + total


def compute_numeric_maximum(urn: Any, on_symbols: int) -> Any:
    """Compute `greatest` in compiled code."""
    maximum = urn[0]
    for choice in range(1, len(urn)):
        maximum = urn[choice] if urn[choice] > maximum else maximum
    return maximum


def _is_symbolic(value: Any) -> bool:
    return hasattr(value, "free_symbols")
