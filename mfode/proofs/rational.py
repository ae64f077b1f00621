"""Rational functions of many variables, kept as sums of small fractions.

Over a common denominator, H has thousands of terms at 3×3 and is intractable at slightly larger
sizes. So a `RationalSum` stores one polynomial numerator for each product of irreducible
denominators, and fractions are combined only to decide whether the sum is zero.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx
from flint.utils.flint_exceptions import DomainError

from mfode.errors import LimitError

Polynomial = Any
# Pairs of a factor's index in its ring and that factor's exponent, sorted.
Denominator = tuple[tuple[int, int], ...]
Part = tuple[Denominator, Polynomial]

# Terms times variables in one product of polynomials, which bounds its memory in bytes.
MAX_PRODUCT_SIZE = 300_000_000
MAX_FRACTIONS = 100_000
DEFAULT_BUDGET = 15_000_000
_CALL_OVERHEAD = 20


class Ring:
    """Variables, and the irreducible denominators registered so far.

    If `on_simplex` is given, that many of the first variables sum to 1. The `budget` bounds the
    total cost of all products, counted in pairs of terms, so that the running time is bounded.
    """

    def __init__(
        self, variable_count: int, on_simplex: int = 0, budget: float = DEFAULT_BUDGET
    ) -> None:
        self.budget = budget
        self.context = fmpq_mpoly_ctx.get(("v", variable_count), "lex")
        self.on_simplex = on_simplex
        generators = self.context.gens()
        self.variables = [RationalSum(self, {(): generator}) for generator in generators]
        self.mass = sum(generators[:on_simplex], self.context.constant(0))
        self.factors: list[Polynomial] = []
        # Factors such as V_i and V_i + 1, which differ by a constant, belong to one family.
        self.families: list[str] = []
        self._factor_indices: dict[str, int] = {}

    def convert(self, value: "RationalSum | Fraction | int") -> "RationalSum":
        """Convert `value` to an element of the ring."""
        if isinstance(value, RationalSum):
            return value
        constant = self.context.constant(fmpq(value.numerator, value.denominator))
        return RationalSum(self, {(): constant} if value else {})

    def sum_all(self, values: Iterable["RationalSum"]) -> "RationalSum":
        """Sum `values`, in time linear in their sizes."""
        return self.collect(part for value in values for part in value.parts.items())

    def collect(self, parts: Iterable[Part]) -> "RationalSum":
        """Sum the fractions `parts`, merging those with the same denominator."""
        merged: dict[Denominator, Polynomial] = {}
        for key, numerator in parts:
            merged[key] = merged[key] + numerator if key in merged else numerator
        return RationalSum(
            self,
            {
                key: part_numerator
                for key, part_numerator in merged.items()
                if not part_numerator.is_zero()
            },
        )

    def register_factor(self, factor: Polynomial) -> int:
        """Return the index of an irreducible polynomial in `factors`, appending it if it is new."""
        name = str(factor)
        if name not in self._factor_indices:
            self._factor_indices[name] = len(self.factors)
            self.factors.append(factor)
            self.families.append(str(factor - factor[(0,) * len(self.variables)]))
        return self._factor_indices[name]

    def multiply(self, left: Polynomial, right: Polynomial) -> Polynomial:
        """Multiply two polynomials; raise `LimitError` past the budget or the memory limit."""
        pairs = len(left) * len(right)
        self.budget -= (pairs + _CALL_OVERHEAD) * (1 + len(self.variables) // 32)
        if self.budget < 0 or pairs * (len(self.variables) + 8) > MAX_PRODUCT_SIZE:
            raise LimitError("the expression has too many terms to multiply out")
        return left * right

    def expand(self, denominator: Iterable[tuple[int, int]]) -> Polynomial:
        """Expand `denominator` into one polynomial."""
        product = self.context.constant(1)
        for factor_index, exponent in denominator:
            for _ in range(exponent):
                product = self.multiply(product, self.factors[factor_index])
        return product

    def combine(self, parts: Sequence[Part]) -> Part:
        """Sum the fractions `parts` over a common denominator, in lowest terms."""
        if len(parts) > 2:
            middle = len(parts) // 2
            parts = [self.combine(parts[:middle]), self.combine(parts[middle:])]
        common_denominator: Counter[int] = Counter()
        for denominator, _ in parts:
            common_denominator |= dict(denominator)
        numerator = self.context.constant(0)
        for denominator, part_numerator in parts:
            numerator += self.multiply(
                part_numerator,
                self.expand((common_denominator - Counter(dict(denominator))).items()),
            )
        for factor_index in common_denominator:
            while (
                common_denominator[factor_index]
                and (rest := divide_exactly(numerator, self.factors[factor_index])) is not None
            ):
                numerator = rest
                common_denominator[factor_index] -= 1
        return tuple(sorted((+common_denominator).items())), numerator

    def is_identically_zero(self, polynomial: Polynomial) -> bool:
        """Return whether `polynomial` is zero on the whole domain of the variables."""
        if polynomial.is_zero():
            return True
        return self.on_simplex > 0 and divide_exactly(polynomial, self.mass - 1) is not None

    @cached_property
    def generic_point(self) -> list[Any]:
        """A fixed point with large coordinates, at which a non-zero function is seldom zero.

        The coordinates are integers for speed, so one is negative if some must sum to 1.
        """
        generator = random.Random(0)
        point = [fmpq(generator.randrange(2**30, 2**31)) for _ in self.variables]
        if self.on_simplex:
            point[0] += 1 - sum(point[: self.on_simplex])
        return point


class RationalSum:
    """A rational function, as a map from denominators to their numerators."""

    def __init__(self, ring: Ring, parts: Mapping[Denominator, Polynomial]) -> None:
        self.ring, self.parts = ring, parts

    def __add__(self, other: Any) -> "RationalSum":
        return self.ring.sum_all([self, self.ring.convert(other)])

    def __neg__(self) -> "RationalSum":
        return RationalSum(
            self.ring, {key: -part_numerator for key, part_numerator in self.parts.items()}
        )

    def __sub__(self, other: Any) -> "RationalSum":
        return self + -other

    def __rsub__(self, other: Any) -> "RationalSum":
        return -self + other

    def __mul__(self, other: Any) -> "RationalSum":
        other_parts = self.ring.convert(other).parts
        if len(self.parts) * len(other_parts) > MAX_FRACTIONS:
            raise LimitError(
                "the expression has too many fractions to multiply out: "
                f"{len(self.parts) * len(other_parts):,}, and the limit is {MAX_FRACTIONS:,}"
            )
        return self.ring.collect(
            (_multiply_denominators(left_key, right_key), self.ring.multiply(left, right))
            for left_key, left in self.parts.items()
            for right_key, right in other_parts.items()
        )

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> "RationalSum":
        return self * (other.reciprocal if isinstance(other, RationalSum) else 1 / Fraction(other))

    def __pow__(self, exponent: int) -> "RationalSum":
        base = self if exponent >= 0 else self.reciprocal
        power = base if exponent else self.ring.convert(1)
        for _ in range(abs(exponent) - 1):
            power *= base
        return power

    @cached_property
    def fraction(self) -> Part:
        """The function over one denominator, in lowest terms."""
        return self.ring.combine(list(self.parts.items()))

    @cached_property
    def reciprocal(self) -> "RationalSum":
        """1 divided by the function."""
        ring = self.ring
        denominator, numerator = self.fraction
        if ring.is_identically_zero(numerator):
            raise ZeroDivisionError("division by a function that is zero everywhere")
        constant, factors = factorise(numerator)
        denominator_factors = [(ring.register_factor(base), power) for base, power in factors]
        return RationalSum(
            ring, {tuple(sorted(denominator_factors)): ring.expand(denominator) / constant}
        )

    def cancel_fractions(self) -> "RationalSum":
        """Return the same function, with each of its fractions in lowest terms."""
        return self.ring.collect(self.ring.combine([part]) for part in self.parts.items())

    def substitute(self, variable: "RationalSum", value: "RationalSum") -> "RationalSum":
        """Substitute `value` for `variable`, which must not occur in a denominator."""
        divisions = {
            key: divmod(part_numerator, variable.parts[()])
            for key, part_numerator in self.parts.items()
        }
        multiples = self.ring.collect((key, pair[0]) for key, pair in divisions.items())
        rest = self.ring.collect((key, pair[1]) for key, pair in divisions.items())
        return rest + value * multiples.substitute(variable, value) if multiples.parts else rest

    def is_zero(self) -> bool:
        """Return whether the function is identically zero. Both results are exact."""
        uncancelled = self._cancel_by_families()
        if not uncancelled:
            return True
        point = self.ring.generic_point
        factors = [factor(*point) for factor in self.ring.factors]
        if all(factors):
            value = fmpq(0)
            for denominator, numerator in uncancelled:
                term = numerator(*point)
                for factor_index, exponent in denominator:
                    term /= factors[factor_index] ** exponent
                value += term
            if value != 0:
                return False
        return self.ring.is_identically_zero(self.ring.combine(uncancelled)[1])

    def _cancel_by_families(self) -> list[Part]:
        """Add fractions whose denominators come from the same families, largest sets first."""
        ring = self.ring
        levels: dict[int, dict[frozenset[str], list[Part]]] = defaultdict(lambda: defaultdict(list))

        def get_families(part: Part) -> frozenset[str]:
            return frozenset(ring.families[factor_index] for factor_index, _ in part[0])

        mass = ring.register_factor(ring.mass) if ring.on_simplex else None
        for denominator, numerator in self.parts.items():
            part = tuple(factor for factor in denominator if factor[0] != mass), numerator
            families = get_families(part)
            levels[len(families)][families].append(part)
        uncancelled = []
        while levels:
            for families, parts in levels.pop(max(levels)).items():
                part = ring.combine(parts)
                if ring.is_identically_zero(part[1]):
                    continue
                remaining = get_families(part)
                if remaining == families:
                    uncancelled.append(part)
                else:
                    levels[len(remaining)][remaining].append(part)
        return uncancelled


class Derivation:
    """Differentiation in time, given the rates of the ring's first variables."""

    def __init__(self, ring: Ring, rates: Sequence[RationalSum]) -> None:
        self.ring, self.rates = ring, rates
        self._factor_rates: dict[int, RationalSum] = {}

    def __call__(self, function: RationalSum) -> RationalSum:
        terms = []
        one = self.ring.context.constant(1)
        for denominator, numerator in function.parts.items():
            terms.append(
                self._differentiate_polynomial(numerator)
                * RationalSum(self.ring, {denominator: one})
            )
            for factor_index, exponent in denominator:
                if factor_index not in self._factor_rates:
                    self._factor_rates[factor_index] = self._differentiate_polynomial(
                        self.ring.factors[factor_index]
                    )
                partial = {
                    _multiply_denominators(denominator, ((factor_index, 1),)): -exponent * numerator
                }
                terms.append(RationalSum(self.ring, partial) * self._factor_rates[factor_index])
        return self.ring.sum_all(terms)

    def _differentiate_polynomial(self, polynomial: Polynomial) -> RationalSum:
        degrees = polynomial.degrees()
        return self.ring.sum_all(
            RationalSum(self.ring, {(): polynomial.derivative(variable)}) * rate
            for variable, rate in enumerate(self.rates)
            if degrees[variable] > 0
        )


def divide_exactly(dividend: Polynomial, divisor: Polynomial) -> Polynomial | None:
    """Return the quotient, or None if there is a remainder."""
    try:
        return dividend / divisor
    except DomainError:
        return None


def factorise(polynomial: Polynomial) -> tuple[Any, list[tuple[Polynomial, int]]]:
    """Return a constant, and the monic irreducible factors with their multiplicities."""
    factors = [(polynomial, 1)] if polynomial.total_degree() == 1 else polynomial.factor()[1]
    monic = [(base / base.leading_coefficient(), int(power)) for base, power in factors]
    return polynomial.leading_coefficient(), monic


@lru_cache(maxsize=2**16)
def _multiply_denominators(left: Denominator, right: Denominator) -> Denominator:
    exponents = dict(left)
    for factor_index, exponent in right:
        exponents[factor_index] = exponents.get(factor_index, 0) + exponent
    return tuple(sorted(exponents.items()))
