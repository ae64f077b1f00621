"""Systems of inequalities in sympy: simplification, solution and proof of infeasibility."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sympy
from sympy.utilities.iterables import connected_components

# An expression that is positive, or just not negative if the flag is False.
Inequality = tuple[Any, bool]

_INITIAL_GUESSES = ("1/2", "1/1000", "1", "1000", "-1/2", "-1000")
_START_COUNT = 24
_MAX_MINIMISED_CONFLICT_SIZE = 8
_MAX_ELIMINATION_ROWS = 500


def find_unsolved_systems(inequalities: Sequence[Inequality]) -> Iterator[list[int]]:
    """Yield the indices of each independent subsystem for which no solution is found.

    A solution also respects what each symbol was declared to be, and is checked exactly. The
    search is numerical for several symbols, so it can miss a solution.
    """
    edges = [
        (k, str(name))
        for k, (expression, _) in enumerate(inequalities)
        for name in expression.free_symbols
    ]
    for component in connected_components((list(dict.fromkeys(itertools.chain(*edges))), edges)):
        indices = sorted(vertex for vertex in component if isinstance(vertex, int))
        if not _has_solution([inequalities[k] for k in indices]):
            yield indices


def find_conflict(inequalities: Sequence[Inequality], indices: list[int]) -> list[int]:
    """Return a subset of `indices` whose inequalities provably have no real solution, or []."""
    if not _is_refuted([inequalities[k] for k in indices]):
        return []
    for index in reversed(indices[:]) if len(indices) <= _MAX_MINIMISED_CONFLICT_SIZE else ():
        other_indices = [k for k in indices if k != index]
        if _is_refuted([inequalities[k] for k in other_indices]):
            indices = other_indices
    return indices


def simplify_conditions(inequalities: Sequence[Inequality]) -> tuple[Any, ...]:
    """Return equivalent relations, which include the declared signs of the symbols.

    Positive factors are cancelled, and only the tightest bounds on each symbol are kept.
    """
    symbols = _list_symbols(inequalities)
    real_symbols = {symbol: sympy.Dummy(real=True) for symbol in symbols}
    bounds: dict[tuple[Any, int], tuple[Any, bool]] = {}
    relations = []
    for expression, is_strict in [*_list_declared_signs(symbols), *inequalities]:
        factors = sympy.Mul.make_args(sympy.factor(expression))
        reduced = sympy.Mul(
            *(factor for factor in factors if not factor.xreplace(real_symbols).is_positive)
        )
        if reduced.is_number:
            continue
        symbol, *other_symbols = reduced.free_symbols
        if other_symbols or not (slope := reduced.diff(symbol)).is_Rational:
            relation = sympy.Gt if is_strict else sympy.Ge
            relations.append(relation(reduced, 0, evaluate=False))
            continue
        key = symbol, 1 if slope > 0 else -1
        bound = -reduced.subs(symbol, 0) / abs(slope), is_strict
        bounds[key] = max(bounds.get(key, bound), bound)
    operators = {(1, True): ">", (1, False): ">=", (-1, True): "<", (-1, False): "<="}
    simple_relations = [
        sympy.Rel(symbol, side * bound, operators[side, is_strict], evaluate=False)
        for symbol, side in itertools.product(symbols, (1, -1))
        if (symbol, side) in bounds
        for bound, is_strict in [bounds[symbol, side]]
    ]
    return (*simple_relations, *dict.fromkeys(relations))


def _list_symbols(inequalities: Sequence[Inequality]) -> list[Any]:
    return sorted(
        {symbol for expression, _ in inequalities for symbol in expression.free_symbols}, key=str
    )


def _list_declared_signs(symbols: Sequence[Any]) -> list[Inequality]:
    signed_symbols = (side * symbol for symbol in symbols for side in (1, -1))
    return [
        (expression, bool(expression.is_positive))
        for expression in signed_symbols
        if expression.is_nonnegative
    ]


def _is_refuted(inequalities: Sequence[Inequality]) -> bool:
    """Return True if there is provably no solution, for one symbol alone or as a linear system."""
    symbols = _list_symbols(inequalities)
    system = [*_list_declared_signs(symbols), *inequalities]
    for symbol in symbols:
        univariate = [pair for pair in system if pair[0].free_symbols == {symbol}]
        points = _sample_sign_intervals([expression for expression, _ in univariate], symbol)
        if points and all(_is_violated(univariate, {symbol: point}) for point in points):
            return True
    return _is_linear_relaxation_infeasible(system)


def _is_violated(system: Sequence[Inequality], values: dict[Any, Any]) -> bool:
    results = (
        (expression.xreplace(values).expand(), is_strict) for expression, is_strict in system
    )
    return any(
        (expression.is_positive if is_strict else expression.is_nonnegative) is False
        for expression, is_strict in results
    )


def _is_linear_relaxation_infeasible(system: Sequence[Inequality]) -> bool:
    """Apply Fourier–Motzkin elimination, with each distinct term as an independent real variable.

    Return False if it exceeds `_MAX_ELIMINATION_ROWS`.
    """
    rows = {(sympy.expand(expression), is_strict) for expression, is_strict in system}
    terms = {term for expression, _ in rows for term in expression.as_coefficients_dict()} - {
        sympy.S.One
    }
    if any(expression.has(sympy.I, sympy.Float) for expression, _ in rows):
        return False
    for term in sorted(terms, key=sympy.default_sort_key):
        slopes = {row: row[0].as_coefficients_dict()[term] for row in rows}
        lower = [(row[0] / slope, row[1]) for row, slope in slopes.items() if slope > 0]
        upper = [(row[0] / -slope, row[1]) for row, slope in slopes.items() if slope < 0]
        if len(lower) * len(upper) > _MAX_ELIMINATION_ROWS:
            return False
        rows = {row for row, slope in slopes.items() if slope == 0}
        rows |= {(a + b, s or t) for (a, s), (b, t) in itertools.product(lower, upper)}
    return _is_violated(list(rows), {})


def _has_solution(inequalities: Sequence[Inequality]) -> bool:
    symbols = _list_symbols(inequalities)
    system = [*_list_declared_signs(symbols), *inequalities]
    for point in _generate_candidates([expression for expression, _ in system], symbols):
        values = {
            symbol: sympy.ceiling(value) if symbol.is_integer else value
            for symbol, value in zip(symbols, point, strict=True)
        }
        results = ((expression.xreplace(values), is_strict) for expression, is_strict in system)
        if all(
            expression.is_positive if is_strict else expression.is_nonnegative
            for expression, is_strict in results
        ):
            return True
    return False


def _generate_candidates(expressions: list[Any], symbols: list[Any]) -> Iterator[Sequence[Any]]:
    for guess in _INITIAL_GUESSES:
        yield [sympy.Rational(guess)] * len(symbols)
    if len(symbols) == 1 and (points := _sample_sign_intervals(expressions, symbols[0])):
        yield from ([point] for point in points)
    else:
        yield from _maximise_margin(expressions, symbols)


def _sample_sign_intervals(expressions: list[Any], symbol: Any) -> list[Any] | None:
    """Return each zero or pole and a point on each side, if all are rational functions."""
    parts = [
        part.as_poly(symbol)
        for expression in expressions
        for part in sympy.together(expression).as_numer_denom()
    ]
    if any(part is None or not (part.domain.is_ZZ or part.domain.is_QQ) for part in parts):
        return None
    roots = sorted({root for part in parts if part.degree() > 0 for root in part.real_roots()})
    endpoints = [roots[0] - 2, *roots, roots[-1] + 2] if roots else [-sympy.S.One, sympy.S.One]
    midpoints = [
        sympy.Rational(((low + high) / 2).n(60)) for low, high in itertools.pairwise(endpoints)
    ]
    return midpoints + roots


def _maximise_margin(expressions: list[Any], symbols: list[Any]) -> Iterator[Sequence[Any]]:
    """Yield local maxima of the minimum of `expressions`, from seeded starts of many magnitudes."""
    from scipy.optimize import minimize

    evaluate = sympy.lambdify([symbols], expressions, ["scipy", "numpy"], dummify=True)
    rng = np.random.default_rng(0)
    # The last variable is the margin.
    constraint = {"type": "ineq", "fun": lambda x: np.array(evaluate(x[:-1]), float) - x[-1]}
    bounds = [(None, None)] * len(symbols) + [(None, 1)]
    for attempt in range(_START_COUNT):
        start = 10 ** rng.normal(0, 1 + attempt // 8, len(symbols))
        start *= rng.choice([1, -1], len(symbols)) if attempt % 2 else 1
        with np.errstate(all="ignore"):
            result = minimize(
                lambda x: -x[-1], [*start, 0], method="SLSQP", bounds=bounds, constraints=constraint
            )
        for point in (start, result.x[:-1]):
            if np.isfinite(point).all():
                yield [sympy.Rational(float(value)) for value in point]
