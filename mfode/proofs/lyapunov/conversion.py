"""Conversion between sympy expressions and exact rational functions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import reduce
from operator import mul
from typing import Any

import sympy

from mfode.errors import LimitError
from mfode.proofs.rational import Polynomial, RationalSum, Ring


class NoCertificate(Exception):
    """The signal that a proof method does not apply, which is no evidence against the claim."""


@contextmanager
def suppress_proof_failure() -> Iterator[None]:
    """Suppress the error of a proof that does not apply, is too large, or divides by zero."""
    with suppress(NoCertificate, LimitError, ZeroDivisionError):
        yield


class Converter:
    """A converter of expressions to rational functions, given the values of their leaves."""

    def __init__(self, ring: Ring, values: Mapping[Any, RationalSum]) -> None:
        self.ring, self.values = ring, dict(values)

    def __call__(self, part: Any) -> RationalSum:
        if part not in self.values:
            self.values[part] = self._convert(part)
        return self.values[part]

    def _convert(self, part: Any) -> RationalSum:
        if part.is_Rational:
            return self.ring.convert(Fraction(part.p, part.q))
        if part.is_Add:
            return self.ring.sum_all([self(term) for term in part.args])
        if part.is_Mul:
            return reduce(mul, map(self, part.args))
        if is_integer_power(part):
            return self(part.base) ** int(part.exp)
        raise NoCertificate


def is_integer_power(part: Any) -> bool:
    """Return whether `part` is a power with an integer exponent."""
    return part.is_Pow and part.exp.is_Integer


def to_sympy(polynomial: Polynomial, variables: Sequence[Any]) -> sympy.Expr:
    """Convert `polynomial` to a sympy expression in `variables`."""
    return sympy.Add(
        *(
            sympy.Rational(int(coefficient.p), int(coefficient.q))
            * sympy.Mul(
                *(base ** int(power) for base, power in zip(variables, powers, strict=True))
            )
            for powers, coefficient in polynomial.terms()
        )
    )


def iter_domain_conditions(parts: Iterable[Any]) -> Iterator[tuple[Any, bool]]:
    """Yield what must be non-zero for `parts` to be smooth, and whether it must be positive."""
    for part in parts:
        if part.func is sympy.log:
            yield part.args[0], True
        elif part.is_Pow and not (part.exp.is_Integer and part.exp > 0):
            yield part.base, not part.exp.is_Integer
