"""The floats of a candidate, as fractions or as constants with a rounding error."""

from fractions import Fraction
from typing import Any

import sympy

from mfode.proofs.floats import parse_float_literal

_DOUBLE_BITS = 53
# sympy rounds again each time that it multiplies or collects terms.
_BITS_LOST = 7


class RoundedFloat(sympy.NumberSymbol):
    """A positive float that has been rounded. Like π, it equals no other number in the algebra."""

    __slots__ = ("number",)
    is_positive = is_real = True
    number: sympy.Float

    def __new__(cls, number: sympy.Float) -> "RoundedFloat":
        """Wrap `number`."""
        self = sympy.AtomicExpr.__new__(cls)
        self.number = number
        return self

    def compute_bounds(self) -> tuple[Fraction, Fraction]:
        """Return lower and upper bounds on the value before rounding."""
        value = Fraction(*map(int, sympy.Rational(self.number).as_numer_denom()))
        error = Fraction(2**_BITS_LOST, 2 ** min(self.number._prec, _DOUBLE_BITS))
        return value * (1 - error), value * (1 + error)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.number,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RoundedFloat) and self.number == other.number

    def __hash__(self) -> int:
        return hash(self.number)

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.number,)

    def _as_mpf_val(self, precision: int) -> Any:
        return self.number._as_mpf_val(precision)

    def _sympystr(self, printer: Any) -> Any:
        return printer._print(self.number)

    _latex = _pretty = _pythoncode = _numpycode = _mpmathcode = _sympystr


def convert_float(number: sympy.Float) -> sympy.Expr:
    """Return a fraction if `number` is a short decimal, and otherwise an opaque constant."""
    value = parse_float_literal(str(number), "a number in the candidate")
    if value is not None and number._prec >= _DOUBLE_BITS:
        # sympy prints fewer digits than it holds.
        fraction = sympy.Rational(value)
        if sympy.Float(fraction, precision=number._prec) == number:
            return fraction
    return sympy.sign(number) * RoundedFloat(abs(number))
