"""The value of an expression and its derivative in time, at many points at once.

One traversal of the expression supports three arithmetics: floats, which are fast; balls, which
rigorously enclose the true value; and sympy's numbers, which alone can show that it is 0. Where the
expression is undefined, none gives a finite number.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import numpy as np
import sympy
from flint import arb, fmpq

from mfode.proofs.lyapunov.inexact_constants import RoundedFloat

BALL_BITS = 512
CONSTANTS = {sympy.pi: arb.pi, sympy.E: arb.const_e}
# Each function's derivative, from its argument u and a callback that applies other functions.
SMOOTH_DERIVATIVES: dict[Any, Callable[[Any, Any], Any]] = {
    sympy.exp: lambda u, apply: apply("exp", u),
    sympy.log: lambda u, apply: 1 / u,
    sympy.sin: lambda u, apply: apply("cos", u),
    sympy.cos: lambda u, apply: -apply("sin", u),
    sympy.atan: lambda u, apply: 1 / (1 + u * u),
    sympy.sinh: lambda u, apply: apply("cosh", u),
    sympy.cosh: lambda u, apply: apply("sinh", u),
    sympy.tanh: lambda u, apply: 1 / apply("cosh", u) ** 2,
    sympy.asinh: lambda u, apply: 1 / apply("sqrt", 1 + u * u),
}
NONSMOOTH_FUNCTIONS = (sympy.Abs, sympy.Max, sympy.Min)

Dual = tuple[Any, Any]


@dataclass(frozen=True)
class Arithmetic:
    """A number type: the conversion of constants, and the application of functions by name."""

    convert_number: Callable[[Any], Any]
    apply: Callable[[str, Any], Any]

    def convert_array(self, constants: Any) -> Any:
        """Convert an array of fractions to this number type."""
        return np.array(np.frompyfunc(self.convert_number, 1, 1)(constants).tolist())


def to_ball(number: Any) -> Any:
    """Convert a rational number, π, e or a rounded float to a ball."""
    if isinstance(number, RoundedFloat):
        low, high = map(to_ball, number.compute_bounds())
        return low.union(high)
    if isinstance(number, sympy.NumberSymbol):
        return CONSTANTS[number]()
    return arb(fmpq(int(number.numerator), int(number.denominator)))


def is_smooth_operation(part: Any) -> bool:
    """Return whether the outermost operation is exact arithmetic or a smooth function."""
    is_arithmetic = part.is_Symbol or part.is_Rational or part.is_Add or part.is_Mul or part.is_Pow
    return (
        is_arithmetic
        or part in CONSTANTS
        or isinstance(part, RoundedFloat)
        or part.func in SMOOTH_DERIVATIVES
    )


def _apply_to_ball(name: str, value: Any) -> Any:
    if name == "sign":
        return arb(1) if value > 0 else arb(-1) if value < 0 else arb.nan()
    # Bounded functions of NaN would otherwise give a finite ball.
    return getattr(value, name)() if value.is_finite() else arb.nan()


def _apply_exactly(name: str, value: Any) -> Any:
    if not value.is_real or (name == "sign" and not value.is_nonzero):
        return sympy.nan
    return getattr(sympy, name)(value) if name != "log" or value.is_positive else sympy.nan


FLOATS = Arithmetic(np.float64, lambda name, u: getattr(np, name)(u))
BALLS = Arithmetic(to_ball, np.frompyfunc(_apply_to_ball, 2, 1))
EXACT = Arithmetic(sympy.sympify, np.frompyfunc(_apply_exactly, 2, 1))


def evaluate_duals(
    expressions: Iterable[Any], symbols: Mapping[Any, Dual], arithmetic: Arithmetic
) -> list[Dual]:
    """Compute each expression's value and rate from those of `symbols`; a constant's is None."""
    apply = arithmetic.apply

    def apply_chain_rule(function: Any, inner: Dual) -> Dual:
        value, rate = inner
        outer = None if rate is None else SMOOTH_DERIVATIVES[function](value, apply) * rate
        return apply(function.__name__, value), outer

    def apply_abs(inner: Dual) -> Dual:
        value, rate = inner
        return abs(value), None if rate is None else apply("sign", value) * rate

    def make_constant(number: Any) -> Dual:
        return arithmetic.convert_number(number), None

    @cache
    def visit(part: Any) -> Dual:
        if part.is_Symbol:
            return symbols[part]
        if part.is_Atom:
            return make_constant(part)
        arguments = [visit(argument) for argument in part.args]
        if part.is_Add or part.is_Mul:
            return reduce(_add_duals if part.is_Add else _multiply_duals, arguments)
        if part.is_Pow and part.exp.is_Integer:
            return _exponentiate_dual(arguments[0], int(part.exp))
        if part.is_Pow:
            return apply_chain_rule(
                sympy.exp, _multiply_duals(arguments[1], apply_chain_rule(sympy.log, arguments[0]))
            )
        if part.func is sympy.Abs:
            return apply_abs(arguments[0])
        if part.func in NONSMOOTH_FUNCTIONS:
            extreme, direction = arguments[0], 1 if part.func is sympy.Max else -1
            for other in arguments[1:]:
                distance = apply_abs(_add_duals(extreme, _multiply_duals(other, make_constant(-1))))
                doubled = _add_duals(
                    _add_duals(extreme, other), _multiply_duals(distance, make_constant(direction))
                )
                extreme = _multiply_duals(doubled, make_constant(sympy.S.Half))
            return extreme
        return apply_chain_rule(part.func, arguments[0])

    with np.errstate(all="ignore"):
        return list(map(visit, expressions))


def enclose(expression: Any, balls: Mapping[Any, Any]) -> Any:
    """Return a ball that contains all values of `expression` for symbols in `balls`."""
    symbols = {key: (box, None) for key, box in balls.items()}
    return evaluate_duals([expression], symbols, BALLS)[0][0]


def _add_rates(first: Any, second: Any) -> Any:
    return second if first is None else first if second is None else first + second


def _add_duals(first: Dual, second: Dual) -> Dual:
    return first[0] + second[0], _add_rates(first[1], second[1])


def _multiply_duals(first: Dual, second: Dual) -> Dual:
    from_first = None if first[1] is None else first[1] * second[0]
    from_second = None if second[1] is None else first[0] * second[1]
    return first[0] * second[0], _add_rates(from_first, from_second)


def _exponentiate_dual(base: Dual, exponent: int) -> Dual:
    """Raise `base` to `exponent` by repeated squaring; flint's power of a ball around 0 is NaN."""
    if exponent < 0:
        inverse = 1 / base[0]
        return _exponentiate_dual(
            (inverse, None if base[1] is None else -base[1] * inverse * inverse), -exponent
        )
    if exponent == 1:
        return base
    square = _exponentiate_dual(_multiply_duals(base, base), exponent // 2)
    return _multiply_duals(square, base) if exponent % 2 else square
