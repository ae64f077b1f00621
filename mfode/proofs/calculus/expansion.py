"""Conversion of expressions to normal forms, and back for printing."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from itertools import chain
from typing import Any

from mfode.errors import LimitError
from mfode.proofs.calculus import compounds, forms
from mfode.proofs.calculus.expressions import (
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
    T,
    add,
    allocate_index,
    multiply,
)
from mfode.proofs.calculus.forms import (
    EQUAL,
    GROUP,
    LOGARITHM,
    POWER,
    SYMBOL,
    UNIT,
    Factor,
    Form,
    Head,
)

MAX_WORK = 60_000


class Expander:
    """An expander for the expressions of one claim. If the claim contains V or T, x is V/T."""

    def __init__(self, *claim: Expression) -> None:
        symbols = {part.name for side in claim for part in side.walk() if isinstance(part, Symbol)}
        self.distribution = "V" if symbols & {"V", T.name} else "x"
        self.expand = cache(self._expand)
        self.work = 0

    def reduce(self, expression: Expression) -> Form:
        """Return the normal form of `expression`."""
        return forms.sum_leaves(self.expand(expression))

    def _expand(self, expression: Expression) -> Form:
        match expression:
            case Number(value):
                return forms.collect([((), value)])
            case Symbol("x", indices) if self.distribution == "V":
                return self.expand(Symbol("V", indices) / T)
            case Symbol(name, indices, positive, bounds):
                return {
                    (Factor(Head(SYMBOL, name, positive, bounds=bounds), indices),): Fraction(1)
                }
            case Indicator(indices, equal):
                form = forms.collect(forms.normalise((Factor(EQUAL, indices),), frozenset()))
                return form if equal else forms.subtract(UNIT, form)
            case Addition(terms):
                return forms.collect(chain(*(self.expand(term).items() for term in terms)))
            case Product((Number(0), *_)):
                return {}
            case Product(factors):
                return self._multiply_forms(map(self.expand, factors))
            case Power(Symbol() as base, exponent):
                ((monomial, _),) = self.expand(base).items()
                return {forms.merge(forms.exponentiate_factors(monomial, exponent)): Fraction(1)}
            case Power(base, exponent):
                factor = self.expand(base) if exponent >= 0 else self._expand_reciprocal(base)
                return self._multiply_forms([factor] * abs(exponent))
            case RealPower(base, exponent):
                return self._expand_real_power(base, exponent)
            case Logarithm(argument):
                return self._expand_logarithm(argument)
            case Summation(body, indices):
                return forms.sum_over(self.expand(body), indices)
            case Named(body):
                return self.expand(body)
        raise TypeError(f"{type(expression).__name__} is not part of the calculus")

    def _multiply_forms(self, factors: Iterable[Form]) -> Form:
        # Single terms with no sum are most of the factors, and can be multiplied in one step.
        simple_factors: list[Factor] = []
        multiple, others = Fraction(1), []
        for factor in factors:
            if len(factor) == 1 and not forms.get_bound_indices(monomial := next(iter(factor))):
                simple_factors += monomial
                multiple *= factor[monomial]
                self.work += 1
            else:
                others.append(factor)
        product = forms.collect(
            forms.scale_terms(forms.normalise(tuple(simple_factors), frozenset()), multiple)
        )
        product = compounds.expand_integer_groups(product)
        for factor in others:
            self.work += len(product) * len(factor)
            if self.work > MAX_WORK:
                raise LimitError(f"a claim is limited to {MAX_WORK:,} products of terms in all")
            product = compounds.expand_integer_groups(forms.multiply_forms(product, factor))
        return product

    def _expand_reciprocal(self, expression: Expression) -> Form:
        match expression:
            case Named(body):
                return self._expand_reciprocal(body)
            case Power(base, exponent):
                return self.expand(Power(base, -exponent))
            case RealPower(base, exponent):
                return self._expand_real_power(base, -exponent)
            case Product(factors):
                return self.expand(multiply(*(factor**-1 for factor in factors)))
        return compounds.invert(self.expand(expression))

    def _expand_logarithm(self, expression: Expression) -> Form:
        match expression:
            case Named(body):
                return self._expand_logarithm(body)
            case Power(base, exponent) | RealPower(base, exponent) if self._are_positive(base):
                return self.expand(exponent * Logarithm(base))
            case Product(factors) if self._are_positive(*factors):
                return self.expand(add(*map(Logarithm, factors)))
        return compounds.take_logarithm(self.expand(expression))

    def _expand_real_power(self, expression: Expression, exponent: Expression) -> Form:
        match expression:
            case Named(body):
                return self._expand_real_power(body, exponent)
            case Power(base, inner) | RealPower(base, inner) if self._are_positive(base):
                return self._expand_real_power(base, inner * exponent)
            case Product(factors) if self._are_positive(*factors):
                return self._multiply_forms(
                    self._expand_real_power(factor, exponent) for factor in factors
                )
        return compounds.raise_to_real_power(self.expand(expression), self.reduce(exponent))

    def _are_positive(self, *expressions: Expression) -> bool:
        return all(compounds.is_positive(self.reduce(part)) for part in expressions)


def form_to_expression(form: Form, used_indices: frozenset[Index] = frozenset()) -> Expression:
    """Convert `form` to an expression, with bound indices that avoid `used_indices`."""
    free_indices = {index for index in forms.get_indices(chain(*form)) if not forms.is_bound(index)}
    terms = []
    for monomial in sorted(
        form, key=lambda monomial: (len(forms.get_bound_indices(monomial)), monomial)
    ):
        used = free_indices | used_indices
        bound = sorted(forms.get_bound_indices(monomial), key=lambda index: index.name)
        names = {index: allocate_index(index.side, used) for index in bound}
        body = factors_to_expression(forms.relabel(monomial, names), frozenset(used))
        summed = Summation(body, tuple(sorted(names.values(), key=lambda index: index.name)))
        terms.append(Number(form[monomial]) * (summed if names else body))
    return add(*terms)


def factors_to_expression(
    factors: Iterable[Factor], used_indices: frozenset[Index] = frozenset()
) -> Expression:
    """Return the product of `factors`, whose indices must all be free."""
    return multiply(
        *(_factor_to_expression(f, used_indices) for f in sorted(factors, key=_get_display_key))
    )


def _get_display_key(factor: Factor) -> tuple[Any, ...]:
    """Return a sort key: constants and weights before x and V, and then by index name."""
    is_variable = factor.head.name in ("x", "V")
    return bool(factor.indices), is_variable, [index.name for index in factor.indices], factor


def _factor_to_expression(factor: Factor, used_indices: frozenset[Index]) -> Expression:
    base: Expression
    if factor.head == EQUAL:
        base = Indicator(factor.indices)
    elif factor.head.kind == GROUP:
        base = form_to_expression(compounds.get_content(factor), used_indices)
    elif factor.head.kind == LOGARITHM:
        base = Logarithm(form_to_expression(compounds.get_content(factor), used_indices))
    elif factor.head.kind == POWER:
        exponent = form_to_expression(
            {factor.head.raised_to: Fraction(1 if factor.shift else factor.exponent)}
        )
        base = RealPower(form_to_expression(compounds.get_content(factor), used_indices), exponent)
        if not factor.shift:
            return base
    else:
        base = Symbol(factor.head.name, factor.indices, factor.head.positive, factor.head.bounds)
    base += factor.shift
    if factor.exponent % 1:
        return RealPower(base, Number(factor.exponent))
    return base if factor.exponent == 1 else Power(base, int(factor.exponent))
