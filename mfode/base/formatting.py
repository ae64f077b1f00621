"""Formatting of numbers in text: counts, plurals, fractions, powers of ten and percentages."""

import math
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from mfode.base.escaping import SUPERSCRIPTS

_TO_SUPERSCRIPT = str.maketrans("0123456789", SUPERSCRIPTS[:10])
_EXPONENT_PATTERN = re.compile(r"(?<=\d)e([-+]?\d+)")
_MIN_FIXED_POINT, _MAX_FIXED_POINT = 1e-4, 1e6


def format_count(count: int) -> str:
    """Format `count` as ``10⁹`` if it is a large power of ten, else with thousands separators."""
    exponent = len(str(count)) - 1
    if exponent >= 4 and count == 10**exponent:
        return "10" + str(exponent).translate(_TO_SUPERSCRIPT)
    return f"{count:,}"


def format_large_count(count: int) -> str:
    """Format `count` in full, or as ``about 7.258e+600`` if it is at least 10¹⁸."""
    return f"{count:,}" if count < 10**18 else f"about {Decimal(count):.3e}"


def format_count_in_prose(count: int) -> str:
    """Format `count` like `format_large_count`, but a large one as ``about 7.258 × 10⁶⁰⁰``."""
    digits, _, exponent = format_large_count(count).partition("e+")
    return f"{digits} × 10{exponent.translate(_TO_SUPERSCRIPT)}" if exponent else digits


def format_exact_or_rounded(
    value: Any, significant_digits: int = 6, max_length: int = 19, rounded_prefix: str = "about "
) -> str:
    """Format a fraction of up to `max_length` characters exactly, and round any other `value`."""
    if not isinstance(value, Fraction | int):
        return f"{float(value):.{significant_digits}g}"
    # str() raises ValueError for an integer of several thousand digits.
    is_short = (
        abs(value.numerator) * value.denominator < 10**max_length and len(str(value)) <= max_length
    )
    return str(value) if is_short else f"{rounded_prefix}{float(value):.{significant_digits}g}"


def format_latex_powers(text: str, times_symbol: str = r" \times ") -> str:
    """Convert each number such as ``2e-07`` in `text` to LaTeX mathematics, without ``$`` signs."""
    return _EXPONENT_PATTERN.sub(lambda power: f"{times_symbol}10^{{{int(power[1])}}}", text)


def format_decimal(value: float, decimal_places: int = 4, significant_digits: int = 3) -> str:
    """Format `value` with at least `decimal_places` and at least `significant_digits`.

    A very small or very large value has an exponent, and exactly `significant_digits`.
    """
    if value == 0 or not math.isfinite(value):
        return f"{value:.{decimal_places if value == 0 else 0}f}"
    if not _MIN_FIXED_POINT <= abs(value) < _MAX_FIXED_POINT:
        return f"{value:.{significant_digits - 1}e}"
    return f"{value:.{max(decimal_places, significant_digits - 1 - _get_exponent(value))}f}"


def format_interval(value: float, low: float, high: float, decimal_places: int) -> str:
    """Format as ``0.906 (0.898, 0.913)``, with at least two digits of ``high - low``.

    If `low` is NaN, there is no interval and the result is `value` alone.
    """
    if math.isnan(low):
        return format_decimal(value, decimal_places)
    significant_digits = 3
    if not _MIN_FIXED_POINT <= max(-low, high) < _MAX_FIXED_POINT:
        significant_digits = count_significant_digits(low, high, significant_digits)
    elif high > low:
        decimal_places = max(decimal_places, 1 - _get_exponent(high - low))
    texts = (format_decimal(x, decimal_places, significant_digits) for x in (value, low, high))
    return "{} ({}, {})".format(*texts)


def count_significant_digits(low: float, high: float, minimum: int) -> int:
    """Return the precision, at least `minimum`, that shows two digits of ``high - low``."""
    if not 0 < high - low < math.inf:
        return minimum
    return max(minimum, 2 + _get_exponent(max(-low, high)) - _get_exponent(high - low))


def _get_exponent(value: float) -> int:
    """Return the decimal exponent of `value` once it is rounded to three digits."""
    return int(f"{value:.2e}".partition("e")[2])


def format_percentage(fraction: float, decimal_places: int = 1) -> str:
    """Format `fraction` with at least `decimal_places`, and as 0% or 100% only if it is exactly so.

    A fraction below 1% has two significant digits.
    """
    return f"{fraction:.{_count_decimal_places(fraction, decimal_places)}%}"


def format_percentage_range(low: float, high: float) -> str:
    """Format as ``99.93–99.98%``, with the decimal places that `low` or `high` needs."""
    decimal_places = max(_count_decimal_places(low), _count_decimal_places(high))
    return f"{100 * low:.{decimal_places}f}–{high:.{decimal_places}%}"


def _count_decimal_places(fraction: float, minimum: int = 1) -> int:
    if fraction in (0, 1):
        return 0
    small_fraction_decimals = -1 - _get_exponent(fraction) if fraction < 0.01 else 0
    return max(minimum, small_fraction_decimals, -math.floor(math.log10(1 - fraction)) - 2)


def inflect_noun(count: int, noun: str, plural: str | None = None) -> str:
    """Return the singular or plural of `noun`, to agree with `count`."""
    return noun if count == 1 else plural or noun + "s"


def format_quantity(count: int, noun: str, plural: str | None = None) -> str:
    """Format `count` with `noun`, as in ``1 class`` or ``1,000 starts``."""
    return f"{format_count_in_prose(count)} {inflect_noun(count, noun, plural)}"


def format_run_count(run_count: int) -> str:
    """Format `run_count` as ``1 run`` or ``10,000 runs``."""
    return format_quantity(run_count, "run")


def format_round_count(round_count: int) -> str:
    """Format `round_count` as ``1 round`` or ``10⁶ rounds``."""
    return f"{format_count(round_count)} {inflect_noun(round_count, 'round')}"


def format_interval_name(confidence: float) -> str:
    """Format `confidence` as ``95% interval``."""
    return f"{100 * confidence:g}% interval"


def format_inline_matrix(
    rows: Iterable[Iterable[Any]], format_entry: Callable[[Any], str] = str
) -> str:
    """Format a matrix on one line, as in ``1 0; 0 1``."""
    return "; ".join(" ".join(map(format_entry, row)) for row in rows)


def truncate_middle(text: str, max_length: int) -> str:
    """Return `text`, with an ellipsis for its middle if it exceeds `max_length`."""
    if len(text) <= max_length:
        return text
    return f"{text[: max_length // 2]}…{text[1 - max_length // 2 :]}"
