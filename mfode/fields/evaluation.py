"""Sympy formulas at arrays of floats, or of objects such as fractions and polynomials."""

import operator
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import partial, reduce
from typing import Any

import numpy as np
import sympy

from mfode.model.contraction import Array
from mfode.model.tables import require_numbers


def evaluate_formulas(formulas: Iterable[Any], arrays: Mapping[Any, Array]) -> list[Any]:
    """Evaluate `formulas` with `arrays` for their symbols, computing subexpressions once."""
    exact = any(array.dtype == object for array in arrays.values())
    cache = dict(arrays)

    def get_value(formula: Any) -> Any:
        if formula not in cache:
            cache[formula] = compute_value(formula)
        return cache[formula]

    def compute_value(formula: Any) -> Any:
        if formula.free_symbols.isdisjoint(arrays):
            return evaluate_constant(formula, exact)
        if formula.is_Add or formula.is_Mul:
            return reduce(
                operator.add if formula.is_Add else operator.mul, map(get_value, formula.args)
            )
        if formula.is_Pow and formula.exp.is_Integer:
            return get_value(formula.base) ** int(formula.exp)
        arguments = [get_value(argument) for argument in formula.args]
        if exact:
            ufunc = np.frompyfunc(partial(_apply_exactly, formula.func), len(arguments), 1)
            return ufunc(*arguments)
        return getattr(np, formula.func.__name__.lower())(*arguments)

    return [get_value(formula) for formula in formulas]


def evaluate_constant(formula: Any, exact: bool) -> Any:
    """Evaluate a `formula` without weights to a float, or if `exact` and rational, a fraction."""
    if not exact:
        require_numbers(formula.free_symbols, "evaluating the mean field in floating point")
        return float(formula)
    return Fraction(formula.p, formula.q) if formula.is_Rational else formula


def _apply_exactly(function: Any, *arguments: Any) -> Any:
    """Apply `function` exactly, through the `apply` method of an argument that has one."""
    for argument in arguments:
        if hasattr(argument, "apply"):
            return argument.apply(function, *arguments)
    return evaluate_constant(function(*map(sympy.sympify, arguments)), exact=True)
