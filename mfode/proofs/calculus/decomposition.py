"""Derivation of the sign of a sum, a product or a power from the proved signs of its parts."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache
from math import comb, prod
from typing import NamedTuple

from mfode.errors import InputError, LimitError
from mfode.proofs.calculus.evaluation import TINY_TRIALS, find_point
from mfode.proofs.calculus.expansion import Expander
from mfode.proofs.calculus.expressions import (
    MAX_EXPONENT,
    ONE,
    Addition,
    Expression,
    Index,
    Named,
    Number,
    Power,
    Product,
    Summation,
    add,
    multiply,
)
from mfode.proofs.calculus.forms import get_index_sort_key
from mfode.proofs.calculus.latex import format_display
from mfode.proofs.calculus.signs import find_nonnegativity_reasons
from mfode.proofs.result import Step


class CertifiedExpression(NamedTuple):
    """A manifestly non-negative `certificate`, and the `steps` that equate it with an expression.

    The `outline` is the certificate with a name for each searched part, so that it fits a page.
    """

    certificate: Expression
    outline: Expression
    steps: tuple[Step, ...] = ()


# Returns a checked certificate for an expression with the steps of the check, or None.
CertificateFinder = Callable[[Expression], tuple[Expression, list[Step]] | None]


class SignProver:
    """A prover that splits a claim into parts, and passes the indivisible ones to `search`.

    Every part is defined wherever the claim is, and is proved for all values of its free indices.
    No product is multiplied out, so a high power costs no more than a low one.
    """

    def __init__(self, search: CertificateFinder) -> None:
        self._search, self._part_numbers = search, itertools.count(1)
        self._certify = cache(self._certify_part)
        self._may_have_sign = cache(_may_have_sign)

    def decompose(self, expression: Expression, sign: int = 1) -> CertifiedExpression | None:
        """Certify ``sign * expression`` from the signs of its parts, or return None."""
        match expression:
            case Named(body):
                return self.decompose(body, sign)
            case Product(factors):
                signs = [1 if self._may_have_sign(factor, 1) else -1 for factor in factors]
                if prod(signs) == sign:
                    return self._combine(list(zip(factors, signs, strict=True)), multiply)
            case Power(base, exponent) if exponent % 2:
                return self._combine([(base, sign)], lambda part: Power(part, exponent))
            case Summation(body, indices):
                termwise = self._combine([(body, sign)], lambda part: Summation(part, indices))
                return termwise or self._rewrite(
                    expression, _expand_about_tangent(expression), sign
                )
            case Addition(terms):
                return (
                    self._combine_terms(terms, sign)
                    or self._shift_polynomial(expression, sign)
                    or self._rewrite(expression, _factor_power_difference(expression), sign)
                    or self._rewrite(expression, _collect_common_factor(expression), sign)
                )
        return None

    def _certify_part(self, part: Expression, sign: int) -> CertifiedExpression | None:
        if find_nonnegativity_reasons(signed := sign * part) is not None:
            return CertifiedExpression(signed, signed)
        # The product of several factors may have a sign that its factors lack.
        with suppress(InputError, LimitError):
            return self.decompose(part, sign) or self._search_part(signed)
        return None

    def _search_part(self, part: Expression) -> CertifiedExpression | None:
        if (found := self._search(part)) is None:
            return None
        name = Named(part, f"C^{{({next(self._part_numbers)})}}", _order_indices(part))
        return CertifiedExpression(
            found[0], name, (Step("One part is", format_display([name, "=", part])), *found[1])
        )

    def _combine(
        self, parts: list[tuple[Expression, int]], build: Callable[..., Expression]
    ) -> CertifiedExpression | None:
        if not all(self._may_have_sign(*part) for part in parts):
            return None
        results = []
        for part in parts:
            if (result := self._certify(*part)) is None:
                return None
            results.append(result)
        steps = tuple(step for result in dict.fromkeys(results) for step in result.steps)
        certificates, outlines, _ = zip(*results, strict=True)
        return CertifiedExpression(build(*certificates), build(*outlines), steps)

    def _combine_terms(
        self, terms: tuple[Expression, ...], sign: int
    ) -> CertifiedExpression | None:
        # Not flattened, since a bracket such as u − 1 − log u has a sign only as a whole.
        return self._combine([(term, sign) for term in terms], lambda *parts: Addition(parts))

    def _shift_polynomial(self, polynomial: Addition, sign: int) -> CertifiedExpression | None:
        if (shifted := _expand_about_one(polynomial)) is None:
            return None
        return _prepend_rewrite(polynomial, shifted, self._combine_terms(shifted.terms, sign))

    def _rewrite(
        self, old: Expression, new: Expression | None, sign: int
    ) -> CertifiedExpression | None:
        return None if new is None else _prepend_rewrite(old, new, self.decompose(new, sign))


def _prepend_rewrite(
    old: Expression, new: Expression, result: CertifiedExpression | None
) -> CertifiedExpression | None:
    if result is None:
        return None
    return result._replace(
        steps=(Step("Regrouped,", format_display([old, "=", new])), *result.steps)
    )


def _may_have_sign(expression: Expression, sign: int) -> bool:
    """Return False if a small game refutes ``sign * expression >= 0``. It is only for pruning."""
    if find_nonnegativity_reasons(sign * expression) is not None:
        return True
    return find_point(expression, lambda value: sign * value < 0, TINY_TRIALS) is None


def _build_power(base: Expression, exponent: int) -> Expression:
    return base**exponent if exponent else ONE


def _order_indices(expression: Expression) -> tuple[Index, ...]:
    return tuple(sorted(expression.free, key=get_index_sort_key))


def _expand_about_one(polynomial: Addition) -> Addition | None:
    """Rewrite a polynomial of degree 2 or more in one quantity u in powers of u − 1."""
    bases: set[Expression] = set()
    coefficients: dict[int, Fraction] = defaultdict(Fraction)
    for term in polynomial.terms:
        coefficient, degree = Fraction(1), 0
        for factor in term.factors if isinstance(term, Product) else (term,):
            match factor:
                case Number(value):
                    coefficient *= value
                case Power(base, exponent) if exponent > 0:
                    bases.add(base)
                    degree += exponent
                case _:
                    bases.add(factor)
                    degree += 1
        for power in range(degree + 1):
            coefficients[power] += coefficient * comb(degree, power)
    if len(bases) != 1 or not 2 <= max(coefficients) <= MAX_EXPONENT:
        return None
    shifted_base = bases.pop() - 1
    return Addition(
        tuple(Number(c) * _build_power(shifted_base, k) for k, c in coefficients.items())
    )


def _match_power_difference(expression: Expression) -> tuple[Expression, Expression, int] | None:
    """Return u, v and n if `expression` is uⁿ − vⁿ with n ≥ 2. Here u may be 1."""
    match expression:
        case Addition((Power(u, n), Product((Number(-1), Power(v, m))))) if n == m > 1:
            return u, v, n
        case Addition((Number(1), Product((Number(-1), Power(v, n))))) if n > 1:
            return ONE, v, n
    return None


def _factor_power_difference(expression: Expression) -> Expression | None:
    """Rewrite uⁿ − vⁿ as (u − v) Σ uᵏ vⁿ⁻¹⁻ᵏ."""
    if (match := _match_power_difference(expression)) is None:
        return None
    u, v, n = match
    return (u - v) * add(*(_build_power(u, k) * _build_power(v, n - 1 - k) for k in range(n)))


def _expand_about_tangent(total: Summation) -> Expression | None:
    """Rewrite Σ q (uⁿ − vⁿ), with v constant in the sum, as its tangent at v plus a remainder.

    The identity is uⁿ − vⁿ = n vⁿ⁻¹ (u − v) + (u − v)² Σ (k + 1) vᵏ uⁿ⁻²⁻ᵏ.
    """
    *weights, last = total.body.factors if isinstance(total.body, Product) else (total.body,)
    if (match := _match_power_difference(last)) is None:
        return None
    u, v, n = match
    if not v.free.isdisjoint(total.indices):
        return None
    u = Named(u, r"\tilde{u}", _order_indices(u))  # so that the printed steps fit the page
    curvature = add(
        *((k + 1) * _build_power(v, k) * _build_power(u, n - 2 - k) for k in range(n - 1))
    )
    linear = Summation(multiply(*weights, u - v), total.indices)
    remainder = Summation(multiply(*weights, (u - v) ** 2, curvature), total.indices)
    return n * v ** (n - 1) * linear + remainder


def _collect_common_factor(expression: Addition) -> Expression | None:
    """Rewrite a s + b s + c as (a + b) s + c, for the sum s that most terms have as a factor."""
    terms = list(_list_terms(expression))
    expander = Expander(expression)
    try:
        keys = [
            {
                frozenset(expander.reduce(factor).items()): index
                for index, factor in enumerate(term)
                if isinstance(factor, Summation) and find_nonnegativity_reasons(factor) is None
            }
            for term in terms
        ]
    except LimitError:
        return None
    for key, count in Counter(key for indices in keys for key in indices).most_common(1):
        if count > 1:
            pairs = list(zip(terms, keys, strict=True))
            matching_terms = [(term, indices[key]) for term, indices in pairs if key in indices]
            cofactor = add(*(multiply(*term[:k], *term[k + 1 :]) for term, k in matching_terms))
            others = (multiply(*term) for term, indices in pairs if key not in indices)
            return add(cofactor * matching_terms[0][0][matching_terms[0][1]], *others)
    return None


def _list_terms(expression: Expression) -> Iterator[tuple[Expression, ...]]:
    """Yield the factors of each term, opening operators such as ``rate`` and their multiples."""
    match expression:
        case Addition(terms):
            for term in terms:
                yield from _list_terms(term)
        case Named(body, operand=Expression()):
            yield from _list_terms(body)
        case Product((Number() as number, inner)):
            yield from ((number, *term) for term in _list_terms(inner))
        case Product(factors):
            yield tuple(map(_open_operator, factors))
        case _:
            yield (expression,)


def _open_operator(factor: Expression) -> Expression:
    return factor.body if isinstance(factor, Named) and factor.operand else factor
