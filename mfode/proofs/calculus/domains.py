"""The domain of an expression: its divisors, and the arguments of its logarithms and roots.

Cancellation loses these conditions. Σ 1_{i≠k} / Σ 1_{i≠k} becomes 1, although it has no value with
one state. So a certificate must be defined wherever its claim is, and a claim somewhere.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mfode.proofs.calculus import compounds, forms
from mfode.proofs.calculus.expansion import Expander
from mfode.proofs.calculus.expressions import (
    Addition,
    Expression,
    Index,
    Logarithm,
    Named,
    Number,
    Power,
    Product,
    RealPower,
    Summation,
    Symbol,
)
from mfode.proofs.calculus.signs import find_nonnegativity_reasons


class DomainCondition(NamedTuple):
    """The condition that `quantity` is positive, or non-zero, for all values of `summed`."""

    quantity: Expression
    must_be_positive: bool
    summed: frozenset[Index]


def find_domain_conditions(expression: Expression) -> list[DomainCondition]:
    """Return the conditions for `expression` to be defined, except those that always hold."""
    conditions = []
    pending: list[tuple[Expression, frozenset[Index]]] = [(expression, frozenset())]
    seen = set(pending)
    while pending:
        part, summed = pending.pop()
        if isinstance(part, Logarithm | RealPower):
            conditions.append(DomainCondition(part.body, True, summed))
        elif isinstance(part, Power) and part.exponent < 0:
            conditions += [
                DomainCondition(factor, False, summed) for factor in _iter_factors(part.body)
            ]
        elif isinstance(part, Summation):
            summed = summed.union(part.indices)
        for inner in ((child, summed & child.free) for child in part.children):
            if inner not in seen:
                seen.add(inner)
                pending.append(inner)
    return [condition for condition in conditions if not _is_positive(condition.quantity)]


def is_defined_wherever(certificate: Expression, claim: Expression) -> bool:
    """Return whether each domain condition of `certificate` is also one of `claim`."""
    expander = Expander(certificate, claim)

    def build_key(quantity: Expression, summed: frozenset[Index]) -> frozenset[object]:
        ordered = enumerate(sorted(summed & quantity.free))
        names = {index: Index(index.side, f"*{position}") for position, index in ordered}
        return frozenset(forms.rename_indices(expander.reduce(quantity), names).items())

    assumed = find_domain_conditions(claim)
    return all(
        any(
            build_key(assumption.quantity, assumption.summed)
            in (build_key(quantity, summed), build_key(quantity, quantity.free))
            for assumption in assumed
            if assumption.must_be_positive or not must_be_positive
        )
        for quantity, must_be_positive, summed in find_domain_conditions(certificate)
    )


def _iter_factors(expression: Expression) -> Iterator[Expression]:
    if isinstance(expression, Product | Power | Named):
        for child in expression.children:
            yield from _iter_factors(child)
    elif not isinstance(expression, Number) or expression.value == 0:
        yield expression


def _is_positive(expression: Expression) -> bool:
    """Return whether `expression` is positive on its domain, as written or in normal form."""
    match expression:
        case Number(value):
            return value > 0
        case Symbol(positive=positive):
            return positive
        case RealPower():
            return True
        case Product() | Power() | Summation() | Named() if all(
            map(_is_positive, expression.children)
        ):
            return True
        case Addition(terms) if find_nonnegativity_reasons(expression) is not None and any(
            map(_is_positive, terms)
        ):
            return True
    return compounds.is_positive(Expander(expression).reduce(expression))
