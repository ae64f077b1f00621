"""Renaming, substitution and differentiation of expressions."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

from mfode.proofs.calculus.domains import find_domain_conditions
from mfode.proofs.calculus.expressions import (
    ZERO,
    Addition,
    Expression,
    Index,
    Indicator,
    Logarithm,
    Named,
    Number,
    Power,
    Product,
    RealPower,
    Summation,
    Symbol,
    add,
    allocate_index,
    multiply,
)

SymbolRule = Callable[[Symbol], Expression]


def collect_indices(expression: Expression) -> set[Index]:
    """Return every index in `expression`, bound or free."""
    return {index for part in expression.walk() for index in getattr(part, "indices", ())}


def rename(expression: Expression, index_map: Mapping[Index, Index]) -> Expression:
    """Rename free indices. A bound index that would capture a new name is renamed too."""
    index_map = {
        old: new for old, new in index_map.items() if old in expression.free and old != new
    }
    if not index_map:
        return expression
    if isinstance(expression, Summation):
        captured = [index for index in expression.indices if index in index_map.values()]
        used_indices = collect_indices(expression) | set(index_map.values())
        index_map |= {index: allocate_index(index.side, used_indices) for index in captured}
    renamed = _rebuild(expression, lambda child: rename(child, index_map))
    if isinstance(renamed, Named) and renamed.operand:
        renamed = replace(renamed, operand=rename(renamed.operand, index_map))
    if isinstance(renamed, Symbol | Indicator | Summation | Named):
        return replace(
            renamed, indices=tuple(index_map.get(index, index) for index in renamed.indices)
        )
    return renamed


def substitute(expression: Expression, rule: SymbolRule) -> Expression:
    """Replace each symbol by `rule(symbol)`, whose new indices must not occur in `expression`."""

    @cache
    def visit(part: Expression) -> Expression:
        if isinstance(part, Symbol):
            return rule(part)
        return visit(part.body) if isinstance(part, Named) else _rebuild(part, visit)

    return visit(expression)


def differentiate(expression: Expression, rule: SymbolRule) -> Expression:
    """Apply the sum, product and chain rules, with `rule(symbol)` as each symbol's derivative.

    The result is defined only where `expression` is, although 1/u has a value where log u has none.
    Any new free index of the rule must not occur in `expression`.
    """

    def apply_chain_rule(inner: Expression, *outer: Expression) -> Expression:
        return ZERO if _is_zero(visit(inner)) else multiply(*outer, visit(inner))

    @cache
    def visit(part: Expression) -> Expression:
        match part:
            case Symbol():
                return rule(part)
            case Addition(terms):
                return add(*map(visit, terms))
            case Product((Number(0), *_)):
                return ZERO
            case Product(factors):
                return add(
                    *(
                        apply_chain_rule(factor, *factors[:position], *factors[position + 1 :])
                        for position, factor in enumerate(factors)
                    )
                )
            case Power(base, exponent):
                return apply_chain_rule(base, exponent * Power(base, exponent - 1))
            case RealPower(base, exponent):
                return apply_chain_rule(base, exponent * RealPower(base, exponent - 1))
            case Logarithm(argument):
                return ZERO if _is_zero(visit(argument)) else visit(argument) / argument
            case Summation(body, indices):
                return ZERO if _is_zero(visit(body)) else Summation(visit(body), indices)
            case Named(body):
                return visit(body)
        return ZERO

    return (
        visit(expression) + 0 * expression
        if find_domain_conditions(expression)
        else visit(expression)
    )


def _is_zero(expression: Expression) -> bool:
    return isinstance(expression, Number) and expression.value == 0


def _rebuild(expression: Expression, transform: Callable[[Expression], Expression]) -> Expression:
    match expression:
        case Addition(terms):
            return add(*map(transform, terms))
        case Product(factors):
            return multiply(*map(transform, factors))
        case Power() | RealPower() | Logarithm() | Summation() | Named():
            return replace(expression, body=transform(expression.body))
    return expression
