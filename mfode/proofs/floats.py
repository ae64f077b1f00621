"""The exact interpretation of floats for the provers, which never round.

A short float, such as 0.1, is read as its decimal literal. A long one is the rounded value of some
other number, which a prover does not guess.
"""

from decimal import Decimal
from fractions import Fraction
from typing import Any

from mfode.base.numbers import to_literal_fraction

_MAX_LITERAL_DIGITS = 9
# A float of 15 digits or more can be an exact binary number by coincidence.
_MAX_BINARY_DIGITS = 14


def parse_float_literal(number: Any, name: str) -> Fraction | None:
    """Return the decimal value of a float of any type, or None if it has been rounded."""
    # mpmath and sympy print fewer digits than they hold, so the text is read back to compare.
    text = str(number)
    value, _ = to_literal_fraction(text, name)
    digits = len(Decimal(text).normalize().as_tuple().digits)
    if type(number)(text) != number:
        return None
    if digits <= _MAX_LITERAL_DIGITS or (digits <= _MAX_BINARY_DIGITS and value == float(number)):
        return value
    return None
