"""Rational functions of one symbol, ordered by their values at one real algebraic number.

An exact method that is run on them gives its answer at that number. It gives the same answer
wherever each sign that it queried is the same, so a `Probe` records the polynomials of those signs.
"""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache, total_ordering
from itertools import pairwise
from typing import Any

from flint import arb, ctx, fmpq, fmpq_poly, fmpz_poly

from mfode.base.numbers import find_simplest_fraction
from mfode.equilibrium.linear.polytope import from_flint
from mfode.errors import InputError

_ONE = fmpq_poly([1])


@total_ordering
@dataclass(frozen=True)
class Algebraic:
    """The real root at `position`, in increasing order, of an irreducible integer polynomial."""

    coefficients: tuple[int, ...]
    position: int = 0

    @classmethod
    def of(cls, number: Fraction) -> "Algebraic":
        """Return `number` as the root of a linear polynomial."""
        return cls((-number.numerator, number.denominator))

    @property
    def exact(self) -> Any:
        """A `Fraction`, or else a sympy number."""
        if len(self.coefficients) == 2:
            return Fraction(-self.coefficients[0], self.coefficients[1])
        import sympy

        polynomial = sympy.Poly(self.coefficients[::-1], sympy.Symbol("z"))
        return sympy.rootof(polynomial, self.position)

    def compute_sign(self, polynomial: fmpq_poly) -> int:
        """Compute the sign of `polynomial` at this number."""
        remainder = polynomial % fmpq_poly(list(self.coefficients))
        value, precisions = remainder[0], _iterate_precisions()
        while remainder.degree() > 0:
            with ctx.workprec(precision := next(precisions)):
                ball = self._compute_ball(precision)
                value = (
                    sum(each * ball**k for k, each in enumerate(remainder.coeffs()) if k)
                    + remainder[0]
                )
            if value > 0 or value < 0:
                break
        return (value > 0) - (value < 0)

    def find_fraction_before(self, other: "Algebraic") -> Fraction:
        """Return a simple fraction between this number and a greater one, near neither."""
        low, high = self._separate_from(other)
        return find_simplest_fraction((2 * low + high) / 3, (low + 2 * high) / 3)

    def __lt__(self, other: "Algebraic") -> bool:
        return self != other and operator.lt(*self._separate_from(other))

    def __float__(self) -> float:
        return float(self._compute_ball(64))

    def _separate_from(self, other: "Algebraic") -> tuple[Fraction, Fraction]:
        """Return the two numbers, each to within an eighth of the distance between them."""
        for precision in _iterate_precisions():
            (a, error), (b, other_error) = (
                [_to_fraction(part) for part in (ball.mid(), ball.rad())]
                for ball in (self._compute_ball(precision), other._compute_ball(precision))
            )
            if 10 * (error + other_error) < abs(a - b):
                break
        return a, b

    def _compute_ball(self, precision: int) -> arb:
        return _enclose_real_roots(self.coefficients, precision)[self.position]


def find_real_roots(polynomial: fmpq_poly) -> list[Algebraic]:
    """Return the distinct real roots."""
    factors = (tuple(map(int, each.coeffs())) for each, _ in polynomial.numer().factor()[1])
    return [Algebraic(f, k) for f in factors for k in range(len(_enclose_real_roots(f, 64)))]


@dataclass
class Probe:
    """A value of the symbol, and the polynomials whose signs there have been queried."""

    symbol: Any
    at: Algebraic
    _signs: dict[str, tuple[fmpq_poly, int]] = field(default_factory=dict)

    def number(self, value: Any) -> Any:
        """Convert a fraction or an expression in the symbol to a number that this probe orders."""
        return self.build_ratio(*to_polynomial_ratio(value, self.symbol))

    def build_ratio(self, numerator: fmpq_poly, denominator: fmpq_poly) -> Any:
        """Return a `RationalFunction` in lowest terms, or flint's rational if it is constant."""
        if not denominator.is_one():
            common = numerator.gcd(denominator) * denominator.leading_coefficient()
            numerator, denominator = numerator // common, denominator // common
        return (
            numerator[0]
            if numerator.degree() < 1 and denominator.is_one()
            else RationalFunction(numerator, denominator, self)
        )

    def compute_sign(self, polynomial: fmpq_poly) -> int:
        """Compute and record the sign of `polynomial`."""
        key = polynomial.repr()
        if key not in self._signs:
            self._signs[key] = polynomial, self.at.compute_sign(polynomial)
        return self._signs[key][1]

    def roots(self) -> set[Algebraic]:
        """Return the values at which some queried sign could change."""
        return {
            root for polynomial, _ in self._signs.values() for root in find_real_roots(polynomial)
        }


class RationalFunction:
    """A rational function that is not constant. It compares by its value at its probe."""

    __slots__ = ("denominator", "numerator", "probe")

    def __init__(self, numerator: fmpq_poly, denominator: fmpq_poly, probe: Probe) -> None:
        self.numerator, self.denominator, self.probe = numerator, denominator, probe

    def __add__(self, other: Any) -> Any:
        numerator, denominator = _split_ratio(other)
        return self.probe.build_ratio(
            self.numerator * denominator + numerator * self.denominator,
            self.denominator * denominator,
        )

    def __mul__(self, other: Any) -> Any:
        numerator, denominator = _split_ratio(other)
        return self.probe.build_ratio(self.numerator * numerator, self.denominator * denominator)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "RationalFunction":
        return RationalFunction(-self.numerator, self.denominator, self.probe)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        numerator, denominator = _split_ratio(other)
        return self.probe.build_ratio(self.numerator * denominator, self.denominator * numerator)

    def __rtruediv__(self, other: Any) -> Any:
        return self.probe.build_ratio(self.denominator * other, self.numerator)

    def __eq__(self, other: object) -> bool:
        return _compute_sign(self - other) == 0

    def __lt__(self, other: Any) -> bool:
        return _compute_sign(self - other) < 0

    def __le__(self, other: Any) -> bool:
        return _compute_sign(self - other) <= 0

    def __gt__(self, other: Any) -> bool:
        return _compute_sign(self - other) > 0

    def __ge__(self, other: Any) -> bool:
        return _compute_sign(self - other) >= 0

    def __repr__(self) -> str:
        return f"({self.numerator})/({self.denominator})"

    __hash__ = None  # type: ignore[assignment]


@lru_cache(maxsize=4096)
def to_polynomial_ratio(value: Any, symbol: Any) -> tuple[fmpq_poly, fmpq_poly]:
    """Return the numerator and the denominator of a fraction or an expression, in lowest terms."""
    import sympy

    parts = [each.as_poly(symbol) for each in sympy.cancel(value).as_numer_denom()]
    if not all(each is not None and (each.domain.is_ZZ or each.domain.is_QQ) for each in parts):
        raise InputError(
            f"{value} is not a ratio of polynomials in {symbol} with rational coefficients, which "
            "bifurcations needs: give the expression a symbol of its own"
        )
    numerator, denominator = (
        fmpq_poly([fmpq(c.p, c.q) for c in p.all_coeffs()[::-1]]) for p in parts
    )
    return numerator, denominator


def find_first_negative(value: Any, symbol: Any, low: Algebraic) -> Algebraic | None:
    """Find the least point from `low` on just above which `value` is negative, or None."""
    product = operator.mul(*to_polynomial_ratio(value, symbol))
    breakpoints = sorted({low, *(root for root in find_real_roots(product) if low < root)})
    upper_bound = Algebraic.of(Fraction(2 * abs(float(breakpoints[-1])) + 1))
    for start, end in pairwise([*breakpoints, upper_bound]):
        if Algebraic.of(start.find_fraction_before(end)).compute_sign(product) < 0:
            return start
    return None


def to_expression(number: Any) -> Any:
    """Convert a probe's number to a `Fraction` or a sympy expression."""
    if not isinstance(number, RationalFunction):
        return from_flint(number)
    import sympy

    numerator, denominator = (
        sum(from_flint(each) * number.probe.symbol**k for k, each in enumerate(part.coeffs()))
        for part in (number.numerator, number.denominator)
    )
    return sympy.factor(numerator / denominator)


def _split_ratio(number: Any) -> tuple[Any, fmpq_poly]:
    return (
        (number.numerator, number.denominator)
        if isinstance(number, RationalFunction)
        else (number, _ONE)
    )


def _compute_sign(number: Any) -> int:
    if isinstance(number, RationalFunction):
        probe = number.probe
        return probe.compute_sign(number.numerator) * probe.compute_sign(number.denominator)
    return (number > 0) - (number < 0)


def _iterate_precisions() -> Iterator[int]:
    precision = 64
    while True:
        yield precision
        precision *= 2


@lru_cache(maxsize=4096)
def _enclose_real_roots(coefficients: tuple[int, ...], precision: int) -> list[arb]:
    with ctx.workprec(precision):
        roots = fmpz_poly(list(coefficients)).complex_roots()
        return [root.real for root, _ in roots if root.imag == 0]


def _to_fraction(exact: arb) -> Fraction:
    mantissa, exponent = exact.man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)
