"""Conversion of user-supplied numbers to fractions and counts."""

import numbers
import re
import reprlib
import unicodedata
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

from mfode.errors import InputError, LimitError

FLOAT_TOLERANCE = Fraction(1, 10**12)
# A decimal with at most this many digits is exact; a longer one is taken to be a rounded float.
_MAX_EXACT_DIGITS = 9
_MAX_EXPONENT = 400
_RATIO = re.compile(r"([+-]?\d+)(?:\s*/\s*(\d+))?")
# Above this denominator, a fraction is harder to read than a decimal.
_MAX_DISPLAYED_DENOMINATOR = 10**6


def is_exact(value: object) -> bool:
    """Return True if `value` is an integer or a ratio of integers, as a number or as text."""
    if isinstance(value, str):
        return _RATIO.fullmatch(_normalise_text(value)) is not None
    return isinstance(value, numbers.Rational)


def to_fraction(value: object, name: str) -> Fraction:
    """Return the fraction that `value` denotes.

    Integers, fractions, ``"1/3"``, ``"5%"`` and decimals of up to nine digits are literal. Another
    real number means the simplest fraction within a relative 1e-12, so ``1 - 0.7`` is 3/10.
    `name` identifies the argument in error messages.
    """
    literal, is_rounded = to_literal_fraction(value, name)
    if not is_rounded:
        return literal
    magnitude = abs(literal)
    simplest = find_simplest_fraction(
        magnitude * (1 - FLOAT_TOLERANCE), magnitude * (1 + FLOAT_TOLERANCE)
    )
    return simplest if literal > 0 else -simplest


def to_literal_fraction(value: object, name: str) -> tuple[Fraction, bool]:
    """Return the fraction with exactly the digits of `value`, and whether it appears rounded."""
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        return Fraction(int(value.numerator), int(value.denominator)), False
    if isinstance(value, str) and value.count("%") == 1 and value.rstrip().endswith("%"):
        percent, is_rounded = to_literal_fraction(value.replace("%", ""), name)
        return percent / 100, is_rounded
    if (
        isinstance(value, str)
        and (ratio := _RATIO.fullmatch(_normalise_text(value)))
        and "/" in value
    ):
        # Python's int cannot parse or format more than 4,300 digits, and Decimal can.
        numerator, denominator = int(Decimal(ratio[1])), int(Decimal(ratio[2]))
        if denominator == 0:
            raise InputError(f"{name} divides by zero: {reprlib.repr(value)}")
        return Fraction(numerator, denominator), False
    decimal = _to_decimal(value, name)
    literal = Fraction(decimal)
    digits = len(decimal.normalize().as_tuple().digits)
    return literal, literal.denominator > 1 and digits > _MAX_EXACT_DIGITS


def format_exact_fraction(number: Fraction) -> str:
    """Format `number` as ``2/3``, at any length, so that `to_fraction` parses it back."""
    return "/".join(str(Decimal(part)) for part in number.as_integer_ratio()).removesuffix("/1")


def has_large_denominator(number: Fraction) -> bool:
    """Return True if the denominator of `number` is so large that a decimal is more readable."""
    return number.denominator > _MAX_DISPLAYED_DENOMINATOR


def format_short_fraction(number: Fraction) -> str:
    """Format `number` as ``2/3``, or to six significant digits if its denominator is large."""
    return f"{float(number):.6g}" if has_large_denominator(number) else str(number)


def to_count(value: object, name: str, *, minimum: int = 1, maximum: int | None = None) -> int:
    """Convert `value` to an integer: ``1e9``, ``"10^9"`` and ``"1,000"`` are valid, 2.5 is not."""
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", _normalise_text(value)):
        raise InputError(
            f"{name} {value} is ambiguous, since a point may mark decimals or group thousands: "
            f"write digits alone, as in {value.replace('.', '')}"
        )
    normalised_value = _normalise_count_text(value) if isinstance(value, str) else value
    if is_exact(normalised_value):
        number = to_fraction(normalised_value, name)
    else:
        number = Fraction(
            _to_decimal(normalised_value, name, expected="an integer, such as 500 or 1e6")
        )
    if number.denominator != 1:
        raise InputError(f"{name} must be an integer, not {value}")
    if number < minimum:
        raise InputError(f"{name} must be at least {minimum:,}, not {value}")
    if maximum is not None and number > maximum:
        raise LimitError(f"{name} can be at most {maximum:,}, not {value}")
    return int(number)


def find_simplest_fraction(low: Fraction, high: Fraction) -> Fraction:
    """Return the fraction with the smallest denominator in [low, high], for 0 ≤ low ≤ high."""
    # Follow the continued fractions of low = a/b and high = c/d for as long as they agree.
    (a, b), (c, d) = low.as_integer_ratio(), high.as_integer_ratio()
    p, q, previous_p, previous_q = 1, 0, 0, 1
    while (ceiling := -(-a // b)) * d > c:
        quotient = a // b
        p, q, previous_p, previous_q = quotient * p + previous_p, quotient * q + previous_q, p, q
        a, b, c, d = d, c - quotient * d, b, a - quotient * b
    return Fraction(ceiling * p + previous_p, ceiling * q + previous_q)


def _normalise_text(text: str) -> str:
    return text.strip().replace("−", "-")


def _normalise_count_text(text: str) -> str:
    """Convert the notations 10^9, 10**9, 10⁹ and 1,000,000 to text that `Decimal` parses."""
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", _normalise_text(text)):
        return text.replace(",", "")
    if power := re.fullmatch(r"10(?:(?:\^|\*\*)(\d+)|([⁰¹²³⁴-⁹]+))", _normalise_text(text)):
        return "1e" + unicodedata.normalize("NFKC", power[1] or power[2])
    return text


def _to_decimal(value: Any, name: str, expected: str = "a number") -> Decimal:
    try:
        if isinstance(value, bool):
            raise TypeError
        # A numpy float32 prints as the intended decimal, but float() would add spurious digits.
        has_exact_str = isinstance(value, str | float | Decimal) or hasattr(value, "dtype")
        decimal = Decimal(_normalise_text(str(value if has_exact_str else float(value))))
    except (InvalidOperation, TypeError, ValueError):
        raise InputError(f"{name} must be {expected}, not {reprlib.repr(value)}") from None
    if not decimal.is_finite():
        raise InputError(f"{name} must be finite, not {value}")
    if abs(decimal.adjusted()) > _MAX_EXPONENT:
        raise InputError(f"{name} is too large or too small to work with: {reprlib.repr(value)}")
    return decimal
