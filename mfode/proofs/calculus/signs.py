"""Syntactic proofs that an expression is non-negative."""

from collections.abc import Iterator
from math import inf
from typing import Any

from mfode.proofs.calculus import compounds
from mfode.proofs.calculus.expansion import Expander
from mfode.proofs.calculus.expressions import (
    Addition,
    Expression,
    Indicator,
    Logarithm,
    Named,
    Number,
    Power,
    Product,
    RealPower,
    Summation,
    Symbol,
)
from mfode.proofs.calculus.forms import Factor, Form

_POSITIVE = "positive quantities"
_INDICATORS = "indicators"
_SQUARES = "squares"
_RANGES = "constants whose sign follows from the stated ranges"
_COVARIANCES = "factors (f(u) − f(v))(g(u) − g(v)) with f and g increasing"
_LOG_TANGENTS = "brackets u − 1 − log u"
_POWER_TANGENTS = "gaps between a power and its tangent at 1"


def find_nonnegativity_reasons(expression: Expression) -> set[str] | None:
    """Return the kinds of non-negative parts in `expression`, or None if it has other parts."""
    reasons = _find_structural_reasons(expression)
    if reasons is None and _is_parametric(expression) and _compute_range(expression)[0] >= 0:
        return {_RANGES}
    return reasons


def compute_form_range(form: Form) -> tuple[Any, Any]:
    """Compute bounds on `form` from its parameters' ranges. They are sharp if it is linear."""
    low: Any = 0
    high: Any = 0
    for monomial, coefficient in form.items():
        match monomial:
            case ():
                bounds: Any = (1, 1)
            case (Factor(head, (), 0, 1),) if head.bounds:
                bounds = head.bounds
            case _:
                bounds = (0 if compounds.is_positive({monomial: abs(coefficient)}) else -inf, inf)
        sign = 1 if coefficient > 0 else -1
        term_min, term_max = sorted(
            bound * (sign if abs(bound) == inf else coefficient) for bound in bounds
        )
        low = -inf if -inf in (low, term_min) else low + term_min
        high = inf if inf in (high, term_max) else high + term_max
    return low, high


def _find_structural_reasons(expression: Expression) -> set[str] | None:
    match expression:
        case Number(value):
            return None if value < 0 else set()
        case Symbol(positive=positive):
            return {_POSITIVE} if positive else None
        case RealPower():
            return {_POSITIVE}
        case Indicator():
            return {_INDICATORS}
        case Power(base, exponent) if exponent % 2 == 0:
            return find_nonnegativity_reasons(base) or {_SQUARES}
        case Power(body) | Summation(body) | Named(body):
            return find_nonnegativity_reasons(body)
        case Addition(terms):
            reasons = [find_nonnegativity_reasons(term) for term in terms]
            if None in reasons:
                return _match_tangent_gap(expression)
            return set().union(*filter(None, reasons))
        case Product((Number(0), *_)):
            return set()
        case Product(factors):
            reasons = [find_nonnegativity_reasons(factor) for factor in factors]
            indefinite_factors = [
                factor for factor, reason in zip(factors, reasons, strict=True) if reason is None
            ]
            if indefinite_factors and not _have_same_sign(indefinite_factors):
                return None
            return set().union(*filter(None, reasons), [_COVARIANCES] if indefinite_factors else [])
    return None


def _match_tangent_gap(bracket: Addition) -> set[str] | None:
    """Return the reason if `bracket` is the gap between log u or u^a and its tangent at u = 1."""
    for term in bracket.terms:
        match term:
            case Product((Number(-1), Logarithm(u) as curve)) if _are_equal(bracket, u - 1 - curve):
                return {_LOG_TANGENTS}
            case Product((Number(-1), RealPower(u, a) as curve)):
                low, high = _compute_range(a)
                if low >= 0 and high <= 1 and _are_equal(bracket, 1 + a * (u - 1) - curve):
                    return {_POWER_TANGENTS}
            case RealPower(u, a):
                low, high = _compute_range(a)
                if (low >= 1 or high <= 0) and _are_equal(bracket, term - 1 - a * (u - 1)):
                    return {_POWER_TANGENTS}
    return None


def _have_same_sign(factors: list[Expression]) -> bool:
    """Return whether there are two factors, each 0 or with the sign of one difference u − v."""
    if len(factors) != 2 or not all(isinstance(factor, Addition) for factor in factors):
        return False
    first, second = (list(_iter_same_sign_differences(factor)) for factor in factors)
    return len(first + second) > 2 and any(_are_equal(a, b) for a in first for b in second)


def _iter_same_sign_differences(difference: Expression) -> Iterator[Expression]:
    """Yield `difference`; and u − v if it is f(u) − f(v) for an increasing logarithm or power f."""
    yield difference
    match difference:
        case Addition((Logarithm(u), Product((Number(-1), Logarithm(v))))):
            yield u - v
        case Addition((RealPower(u, a), Product((Number(-1), RealPower(v, b))))):
            if not _are_equal(a, b):
                return
            low, high = _compute_range(a)
            if low >= 0 or high <= 0:
                yield u - v if low >= 0 else v - u


def _is_parametric(expression: Expression) -> bool:
    """Return whether `expression` has only numbers and parameters, and at least one parameter."""
    has_parameter = False
    for part in expression.walk():
        if isinstance(part, Symbol) and part.bounds:
            has_parameter = True
        elif not isinstance(part, Number | Addition | Product):
            return False
    return has_parameter


def _compute_range(expression: Expression) -> tuple[Any, Any]:
    return compute_form_range(Expander(expression).reduce(expression))


def _are_equal(left: Expression, right: Expression) -> bool:
    return not Expander(left, right).reduce(left - right)
