"""Expressions in sums over states and signals: trees that print as they were written."""

import numbers
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from mfode.base.numbers import to_literal_fraction
from mfode.errors import InputError, LimitError
from mfode.proofs.floats import parse_float_literal

STATE, SIGNAL = "state", "signal"
MAX_EXPONENT = 40
# Placeholders in an operator's name for its operand and its indices.
OPERAND, SUBSCRIPT = "<operand>", "<subscript>"
_LETTERS = {STATE: "ikmr", SIGNAL: "jlns"}


class Index(NamedTuple):
    """A name that runs over the states or over the signals."""

    side: str
    name: str


def allocate_index(side: str, used_indices: set[Index]) -> Index:
    """Return an index whose name is not in `used_indices`, and add it to that set."""
    names = {index.name for index in used_indices}
    candidates = (letter + "'" * primes for primes in count() for letter in _LETTERS[side])
    index = Index(side, next(name for name in candidates if name not in names))
    used_indices.add(index)
    return index


class Expression:
    """A formula of the sum calculus, built with ``+ - * / **``, `Sum` and `log`."""

    @property
    def children(self) -> tuple["Expression", ...]:
        """The expressions directly inside this one."""
        return ()

    @cached_property
    def free(self) -> frozenset[Index]:
        """The indices that no sum binds."""
        return frozenset().union(*(child.free for child in self.children))

    @cached_property
    def is_partial(self) -> bool:
        """Whether it contains a division, logarithm or real power, and so may be undefined."""
        is_reciprocal = isinstance(self, Power) and self.exponent < 0
        return (
            is_reciprocal
            or isinstance(self, Logarithm | RealPower)
            or any(child.is_partial for child in self.children)
        )

    def walk(self) -> Iterator["Expression"]:
        """Yield this expression and all its subexpressions, each once."""
        pending: list[Expression] = [self]
        seen = {self}
        while pending:
            yield (expression := pending.pop())
            for child in reversed(expression.children):
                if child not in seen:
                    seen.add(child)
                    pending.append(child)

    def __add__(self, other: Any) -> "Expression":
        return add(self, to_expression(other))

    def __radd__(self, other: Any) -> "Expression":
        return add(to_expression(other), self)

    def __neg__(self) -> "Expression":
        return -1 * self

    def __sub__(self, other: Any) -> "Expression":
        return self + -to_expression(other)

    def __rsub__(self, other: Any) -> "Expression":
        return other + -self

    def __mul__(self, other: Any) -> "Expression":
        return multiply(self, to_expression(other))

    def __rmul__(self, other: Any) -> "Expression":
        return multiply(to_expression(other), self)

    def __truediv__(self, other: Any) -> "Expression":
        return self * to_expression(other) ** -1

    def __rtruediv__(self, other: Any) -> "Expression":
        return other * self**-1

    def __pow__(self, exponent: Any) -> "Expression":
        exponent = _to_exponent(exponent)
        if not isinstance(exponent, Number) or exponent.value.denominator > 1:
            return RealPower(self, exponent)
        exponent = int(exponent.value)
        if isinstance(self, Number):
            if self.value == 0 and exponent < 0:
                raise InputError(
                    "the expression divides by zero: the base is 0 and the exponent is negative"
                )
            return Number(self.value**exponent)
        return ONE + 0 * self if exponent == 0 else self if exponent == 1 else Power(self, exponent)

    def __rpow__(self, base: Any) -> "Expression":
        return to_expression(base) ** self

    def to_latex(self) -> str:
        """Format the expression for LaTeX's math mode."""
        return format_latex(self)

    def __repr__(self) -> str:
        return self.to_latex()

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.to_latex()}$"


@dataclass(frozen=True, eq=False, repr=False)
class Number(Expression):
    """A rational number."""

    value: Fraction


@dataclass(frozen=True, eq=False, repr=False)
class Symbol(Expression):
    """A variable such as x_ij, x_i or T. A parameter lies strictly between its two `bounds`."""

    name: str
    indices: tuple[Index, ...] = ()
    positive: bool = True
    bounds: tuple[Fraction | float, ...] = ()

    @cached_property
    def free(self) -> frozenset[Index]:
        return frozenset(self.indices)


@dataclass(frozen=True, eq=False, repr=False)
class Indicator(Expression):
    """1 if two indices are equal (or, with `equal` false, if they differ), and otherwise 0."""

    indices: tuple[Index, ...]
    equal: bool = True

    @cached_property
    def free(self) -> frozenset[Index]:
        return frozenset(self.indices)


@dataclass(frozen=True, eq=False, repr=False)
class Addition(Expression):
    """Terms added together."""

    terms: tuple[Expression, ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.terms


@dataclass(frozen=True, eq=False, repr=False)
class Product(Expression):
    """Factors multiplied together, with any number among them first."""

    factors: tuple[Expression, ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.factors


class UnaryExpression(Expression):
    """An expression with one other inside it."""

    body: Expression

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.body,)


@dataclass(frozen=True, eq=False, repr=False)
class Power(UnaryExpression):
    """An integer power."""

    body: Expression
    exponent: int


@dataclass(frozen=True, eq=False, repr=False)
class RealPower(UnaryExpression):
    """A power with any constant exponent. It has a value only where its base is positive."""

    body: Expression
    exponent: Expression

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.body, self.exponent


@dataclass(frozen=True, eq=False, repr=False)
class Logarithm(UnaryExpression):
    """The natural logarithm."""

    body: Expression


@dataclass(frozen=True, eq=False, repr=False)
class Summation(UnaryExpression):
    """A sum over all values of some indices."""

    body: Expression
    indices: tuple[Index, ...]

    @cached_property
    def free(self) -> frozenset[Index]:
        return self.body.free - set(self.indices)


@dataclass(frozen=True, eq=False, repr=False)
class Named(UnaryExpression):
    """`body`, printed as `name` with its `indices`; or, given an `operand`, as `name` around it."""

    body: Expression
    name: str
    indices: tuple[Index, ...] = ()
    operand: Expression | None = None

    @cached_property
    def free(self) -> frozenset[Index]:
        return self.body.free.union(self.indices, self.operand.free if self.operand else ())


ZERO, ONE = Number(Fraction(0)), Number(Fraction(1))
T, M1, M2 = Symbol("T"), Symbol("M_1"), Symbol("M_2")
SIZES = {STATE: M1, SIGNAL: M2}


def to_expression(value: Any) -> Expression:
    """Convert `value`, which must be an expression or a number, to an expression."""
    if isinstance(value, Expression):
        return value
    if isinstance(value, bool):
        raise InputError("give the two sides of a claim separately, not joined by ==")
    if isinstance(value, numbers.Rational):
        return Number(to_literal_fraction(value, "a coefficient")[0])
    if isinstance(value, numbers.Real):
        if (literal := parse_float_literal(value, "a coefficient")) is None:
            raise InputError(
                f"the float {value} has been rounded, and a proof needs the exact number: "
                "write it as in H / 3, Fraction(1, 3) or mfode.proofs.log(2)"
            )
        return Number(literal)
    raise InputError(
        f"expected a number or an expression of mfode.proofs, not {reprlib.repr(value)}"
    )


def _to_exponent(value: Any) -> Expression:
    exponent = to_expression(value)
    for part in exponent.walk():
        if getattr(part, "indices", ()) or (isinstance(part, Symbol) and part.name == T.name):
            raise InputError(
                "an exponent must be a constant: a number, or an expression in parameters"
            )
        if isinstance(part, Number) and abs(part.value) > MAX_EXPONENT:
            raise LimitError(f"an exponent can be at most {MAX_EXPONENT} in size, not {part.value}")
    return exponent


def add(*terms: Expression) -> Expression:
    """Return the sum of `terms`, flattened and without zeros."""
    flat = [
        inner
        for term in terms
        for inner in (term.terms if isinstance(term, Addition) else (term,))
        if not (isinstance(inner, Number) and inner.value == 0)
    ]
    return Addition(tuple(flat)) if len(flat) > 1 else flat[0] if flat else ZERO


def multiply(*factors: Expression) -> Expression:
    """Return the product of `factors`, flattened and with its numbers combined.

    A product with 0 keeps the factors that may have no value, since it then has none either.
    """
    coefficient, flat = Fraction(1), []
    for factor in factors:
        for inner in factor.factors if isinstance(factor, Product) else (factor,):
            if isinstance(inner, Number):
                coefficient *= inner.value
            else:
                flat.append(inner)
    if coefficient == 0:
        flat = [factor for factor in flat if factor.is_partial]
    if not flat:
        return Number(coefficient)
    if coefficient != 1:
        flat.insert(0, Number(coefficient))
    return Product(tuple(flat)) if len(flat) > 1 else flat[0]


def format_latex(expression: Expression) -> str:
    """Format `expression` for LaTeX's math mode."""
    match expression:
        case Number() | Product() | Addition():
            return " ".join(format_signed_terms(expression))
        case Symbol(name, indices):
            return name + _format_subscript(indices)
        case Indicator((first, second), equal):
            relation = "=" if equal else r"\neq"
            return rf"\mathbf{{1}}_{{{first.name} {relation} {second.name}}}"
        case Power(_, exponent) if exponent < 0:
            return _format_product([expression])
        case Power(base, exponent):
            return f"{_format_operand(base, _is_simple(base))}^{{{exponent}}}"
        case RealPower(base, exponent):
            power = exponent.value if isinstance(exponent, Number) else format_latex(exponent)
            return f"{_format_operand(base, _is_simple(base))}^{{{power}}}"
        case Logarithm(argument):
            return rf"\log {_format_operand(argument, _is_simple(argument))}"
        case Summation(body, indices):
            names = ",".join(index.name for index in indices)
            return rf"\sum_{{{names}}} {_format_operand(body, not _has_signs(body))}"
        case Named(_, name, indices, None):
            return name + _format_subscript(indices)
        case Named(_, name, indices, Expression() as operand):
            name = name.replace(SUBSCRIPT, _format_subscript(indices))
            return name.replace(OPERAND, _format_operand(operand, _is_simple(operand)))
    raise TypeError(f"{type(expression).__name__} is not part of the calculus")


def format_signed_terms(expression: Expression) -> list[str]:
    """Format the terms of `expression`, each but the first with its sign."""
    formatted_terms = []
    for term in expression.terms if isinstance(expression, Addition) else (expression,):
        factors = list(term.factors if isinstance(term, Product) else (term,))
        is_negative = isinstance(factors[0], Number) and factors[0].value < 0
        if is_negative:
            factors[0] = -factors[0]
        formatted_terms.append(("- " if is_negative else "+ ") + _format_product(factors))
    return [formatted_terms[0].removeprefix("+ "), *formatted_terms[1:]]


def _format_product(factors: Iterable[Expression]) -> str:
    """Format simple factors over the denominators, then any brackets, logarithms and sums."""
    upper: list[Expression] = []
    lower: list[Expression] = []
    trailing: list[Expression] = []
    for factor in factors:
        if isinstance(factor, Number):
            numerator, denominator = factor.value.as_integer_ratio()
            upper += [Symbol(str(numerator))] * (numerator != 1)
            lower += [Symbol(str(denominator))] * (denominator != 1)
        elif isinstance(factor, Power) and factor.exponent < 0:
            base = factor.body if factor.exponent == -1 else Power(factor.body, -factor.exponent)
            lower += base.factors if isinstance(base, Product) else [base]
        else:
            is_simple = _is_simple(factor.body if isinstance(factor, Power | RealPower) else factor)
            (upper if is_simple else trailing).append(factor)
    trailing.sort(key=lambda factor: isinstance(factor, Logarithm | Summation))
    if not lower:
        return _join_factors(upper + trailing) or "1"
    bottom = format_latex(lower[0]) if len(lower) == 1 else _join_factors(lower)
    return rf"\frac{{{_join_factors(upper) or 1}}}{{{bottom}}} {_join_factors(trailing)}".rstrip()


def _join_factors(factors: Sequence[Expression]) -> str:
    def is_unambiguous(factor: Expression) -> bool:
        is_operator = isinstance(factor, Named) and factor.operand is not None
        if is_operator or isinstance(factor, Summation | Logarithm):
            return factor is factors[-1] and factors.count(factor) == 1
        return not _has_signs(factor)

    return " ".join(_format_operand(factor, is_unambiguous(factor)) for factor in factors)


def _is_simple(expression: Expression) -> bool:
    if isinstance(expression, Named):
        return expression.operand is None
    return isinstance(expression, Symbol | Indicator)


def _has_signs(expression: Expression) -> bool:
    first = expression.factors[0] if isinstance(expression, Product) else expression
    return isinstance(expression, Addition) or (isinstance(first, Number) and first.value < 0)


def _format_operand(expression: Expression, needs_no_brackets: bool) -> str:
    return (
        format_latex(expression)
        if needs_no_brackets
        else rf"\left({format_latex(expression)}\right)"
    )


def _format_subscript(indices: Sequence[Index]) -> str:
    return "_{" + "".join(index.name for index in indices) + "}" if indices else ""
