"""Polynomials in thousands of weights and in the reciprocals of their sums.

Each reciprocal is a variable of its own, so nothing is put over a common denominator, and the cost
is linear in the number of terms. Equal polynomials are equal functions wherever no divisor is 0.
The converse is false: x/(x + y) + y/(x + y) is not the polynomial 1.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from mfode.model.formulas import Array
from mfode.model.tables import Number, is_symbolic
from mfode.proofs.result import Verdict

# The indices of its variables in increasing order, each repeated as often as its exponent.
Monomial = tuple[int, ...]
Term = tuple[Monomial, Number]

_ONE = Fraction(1)


class SparseRing:
    """The variables. `divisors` has the polynomial that each reciprocal inverts, by its index."""

    def __init__(self) -> None:
        self.divisors: dict[int, SparsePolynomial] = {}
        self._reciprocal_indices: dict[frozenset[Term], int] = {}
        self._variable_count = 0

    def create_variables(self, count: int) -> Array:
        """Return an array of `count` new variables."""
        first, self._variable_count = self._variable_count, self._variable_count + count
        variables = [SparsePolynomial(self, {(first + k,): _ONE}) for k in range(count)]
        return np.array(variables, dtype=object)

    def get_reciprocal_index(self, divisor: "SparsePolynomial") -> int:
        """Return the index of the variable 1 / `divisor`, which is created on first use."""
        key = frozenset(divisor.terms.items())
        if key not in self._reciprocal_indices:
            self._reciprocal_indices[key] = self._variable_count
            self.divisors[self._variable_count] = divisor
            self._variable_count += 1
        return self._reciprocal_indices[key]

    def collect_terms(self, terms: Iterable[Term]) -> "SparsePolynomial":
        """Return the sum of `terms`."""
        sums: dict[Monomial, Number] = {}
        for monomial, coefficient in terms:
            sums[monomial] = sums[monomial] + coefficient if monomial in sums else coefficient
        return SparsePolynomial(self, {monomial: c for monomial, c in sums.items() if c})

    def compare(self, first: Sequence[Any], second: Sequence[Any]) -> Verdict:
        """Decide whether two lists are equal. A refutation is by their values at one point."""
        pairs = [pair for pair in zip(first, second, strict=True) if not are_identical(*pair)]
        if not pairs:
            return "proved"
        values = [Fraction(2 + index**2 % 11) for index in range(self._variable_count)]

        def evaluate(value: Any) -> Number:
            terms = iterate_terms(value)
            return sum(c * math.prod(values[index] for index in key) for key, c in terms)

        for index, divisor in self.divisors.items():
            values[index] = 1 / evaluate(divisor)
        differences = (sympy.cancel(evaluate(left) - evaluate(right)) for left, right in pairs)
        is_refuted = any(item != 0 and item.is_rational_function() for item in differences)
        return "refuted" if is_refuted else "undecided"

    def sum_all(self, values: Iterable[Any]) -> "SparsePolynomial":
        """Return the sum of polynomials and numbers."""
        return self.collect_terms(term for value in values for term in iterate_terms(value))


class SparsePolynomial:
    """The sum of `terms`, whose coefficients are fractions or sympy expressions.

    The formulas of a mean field run on arrays of these, as they do on floats.
    """

    def __init__(self, ring: SparseRing, terms: dict[Monomial, Number]) -> None:
        self.ring, self.terms = ring, terms

    @cached_property
    def reciprocal(self) -> "SparsePolynomial":
        """The variable that represents 1 over this polynomial."""
        return SparsePolynomial(self.ring, {(self.ring.get_reciprocal_index(self),): _ONE})

    def differentiate(self, velocities: Sequence[Any]) -> "SparsePolynomial":
        """Return the derivative if the first variables of the ring change at `velocities`."""

        def compute_rate(index: int) -> Any:
            if index < len(velocities):
                return velocities[index]
            divisor = self.ring.divisors[index]
            return divisor.reciprocal * divisor.reciprocal * -1 * divisor.differentiate(velocities)

        cofactors: dict[int, list[Term]] = defaultdict(list)
        for monomial, coefficient in self.terms.items():
            for k, index in enumerate(monomial):
                cofactors[index].append((monomial[:k] + monomial[k + 1 :], coefficient))
        partials = {index: self.ring.collect_terms(terms) for index, terms in cofactors.items()}
        return self.ring.sum_all(slope * compute_rate(index) for index, slope in partials.items())

    def __add__(self, other: Any) -> "SparsePolynomial":
        return self.ring.sum_all((self, other)) if other != 0 else self

    def __mul__(self, other: Any) -> Any:
        if other == 0 or other == 1:
            return self if other == 1 else 0
        return self.ring.collect_terms(_multiply_terms(self, other))

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Any) -> "SparsePolynomial":
        return self + other * -1

    def __rsub__(self, other: Any) -> "SparsePolynomial":
        return self * -1 + other

    def __truediv__(self, other: "SparsePolynomial") -> "SparsePolynomial":
        return self * other.reciprocal

    @staticmethod
    def matrix_product(left: Array, right: Array) -> Array:
        """Return ``left @ right``, with no work for the entries that are 0."""
        terms: dict[tuple[int, int], list[Term]] = defaultdict(list)
        product, ring = np.zeros((len(left), right.shape[1]), object), None
        for column, row in zip(left.T.tolist(), right.tolist(), strict=True):
            row_entries = [(j, entry) for j, entry in enumerate(row) if entry]
            for i, first in ((i, entry) for i, entry in enumerate(column) if entry):
                for j, second in row_entries:
                    ring = ring or getattr(first, "ring", None) or getattr(second, "ring", None)
                    terms[i, j] += _multiply_terms(first, second)
        for index, entry_terms in terms.items():
            product[index] = (
                ring.collect_terms(entry_terms) if ring else sum(c for _, c in entry_terms)
            )
        return product


def iterate_terms(value: Any) -> Iterable[Term]:
    """Return the terms of a polynomial or a number."""
    if isinstance(value, SparsePolynomial):
        return value.terms.items()
    return [((), _ONE if value == 1 else value)] if value else []


def are_identical(first: Any, second: Any) -> bool:
    """Return whether two polynomials or numbers have the same coefficients."""
    left, right = dict(iterate_terms(first)), dict(iterate_terms(second))
    differences = (left.get(key, 0) - right.get(key, 0) for key in left.keys() | right.keys())
    return left == right or all(
        sympy.cancel(difference) == 0 if is_symbolic(difference) else difference == 0
        for difference in differences
    )


def _multiply_terms(first: Any, second: Any) -> Iterator[Term]:
    for left, a in iterate_terms(first):
        for right, b in iterate_terms(second):
            # Most coefficients are 1, and a product of fractions is slow.
            yield tuple(sorted(left + right)), b if a is _ONE else a if b is _ONE else a * b
