"""Exact evaluation of expressions from their definitions, and the search for a point."""

import random
import reprlib
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from itertools import chain, islice, product
from math import inf, prod
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from mfode.base.formatting import truncate_middle
from mfode.base.numbers import to_count, to_fraction
from mfode.errors import InputError, LimitError
from mfode.proofs.calculus.expressions import (
    SIGNAL,
    SIZES,
    STATE,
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
    to_expression,
)

MAX_OPERATIONS = 500_000
_BALL_BITS = 256
_TRIAL_SIZES = [(1, 2), (2, 1), (2, 2), (2, 3), (3, 2), (3, 3), (1, 1), (4, 4), (5, 5)]
_TRIAL_SIZES += [(12, 1), (1, 12)]
_TRIAL_RANGES = (4, 9, 100, 10_000)
_ATTEMPT_COUNT = 4
# The trials up to 2×2, and all those that come before the large games.
TINY_TRIALS, SMALL_TRIALS = (
    n * len(_TRIAL_RANGES) * _ATTEMPT_COUNT for n in (3, len(_TRIAL_SIZES))
)
_LARGE_SIZES = (7, 10, 16, 32, 100, 1_000)
_MAX_LARGE_GAME_OPERATIONS = 200_000
_DERIVED_NAMES = {"x", "V", T.name, *(size.name for size in SIZES.values())}


def evaluate(expression: Expression, values: Mapping[str, Any]) -> Fraction | float:
    """Evaluate `expression` at one point, by computing its sums explicitly.

    Parameters
    ----------
    expression : Expression
    values : dict
        ``"V"``, a matrix with states as rows, which also sets x = V/T and the sizes; ``"w"``,
        ``"pi"`` and your own arrays, if they occur; and for each free index, its number from 0.
        The counterexample of a `Proof` has this form.

    Returns
    -------
    Fraction, or a float if the expression has a logarithm or a real power.

    Examples
    --------
    >>> from mfode.proofs import paper
    >>> evaluate(paper.H, {"V": [[3, 1], [1, 3]]})
    Fraction(5, 4)
    """
    expression = to_expression(expression)
    try:
        value = _Evaluator(expression, values).evaluate()
    except ZeroDivisionError:
        raise InputError(
            "the expression is not defined at that point: `values` makes a denominator 0"
        ) from None
    return Fraction(int(value.p), int(value.q)) if isinstance(value, fmpq) else float(value)


def find_point(
    expression: Expression, predicate: Callable[[Any], bool], trials: int | None = None
) -> dict[str, Any] | None:
    """Find values where `expression` is defined and its value or enclosure passes `predicate`.

    The smallest games come first, and `trials` limits the number of points.
    """
    for values in islice(_generate_trial_values(expression), trials):
        try:
            if predicate(_Evaluator(expression, values).evaluate()):
                return values
        except ZeroDivisionError:
            continue
        except LimitError:
            break
    return None


def _get_plain_name(symbol: Symbol) -> str:
    """Return the plain name of a symbol: ``pi`` for ``\\pi``, ``cost`` for ``\\mathit{cost}``."""
    return symbol.name.removeprefix(r"\mathit").strip("\\{}")


def _find_arrays(expression: Expression) -> dict[str, Symbol]:
    """Return the arrays that must be given values, besides V."""
    arrays: dict[str, Symbol] = {}
    for part in expression.walk():
        if isinstance(part, Symbol) and part.name not in _DERIVED_NAMES:
            first_symbol = arrays.setdefault(_get_plain_name(part), part)
            signatures = [
                [index.side for index in symbol.indices] for symbol in (first_symbol, part)
            ]
            if (first_symbol.positive, first_symbol.bounds, signatures[0]) != (
                part.positive,
                part.bounds,
                signatures[1],
            ):
                raise InputError(f"two different arrays are both called {_get_plain_name(part)}")
    names = [*arrays, *(index.name for index in expression.free)]
    if repeated := sorted(name for name in names if names.count(name) > 1):
        raise InputError(f"{repeated[0]} names two things; give each array and index its own name")
    return arrays


def _generate_trial_values(expression: Expression) -> Iterator[dict[str, Any]]:
    """Yield small integers first, then values from wider ranges, at each size in turn."""
    generator = random.Random(0)
    arrays = _find_arrays(expression)

    def sample_array(shape: list[int], positive: bool, max_value: int) -> Any:
        if shape:
            return [sample_array(shape[1:], positive, max_value) for _ in range(shape[0])]
        size: Any = round(max_value ** generator.random())
        if max_value > _TRIAL_RANGES[0] and generator.random() < 0.5:
            size = Fraction(1, size)
        return size if positive else generator.choice((size, -size))

    def sample_between(bounds: Any, max_value: int) -> Fraction:
        low, high = bounds
        if low == -inf:
            return (
                sample_array([], False, max_value)
                if high == inf
                else high - sample_array([], True, max_value)
            )
        ratio = Fraction(sample_array([], True, max_value))
        return low + ratio if high == inf else low + (high - low) * ratio / (1 + ratio)

    small_trials = product(_TRIAL_SIZES, _TRIAL_RANGES, range(_ATTEMPT_COUNT), [None])
    for (states, signals), max_value, attempt, urn in chain(
        small_trials, _generate_large_trials(expression)
    ):
        sizes = {STATE: states, SIGNAL: signals}
        values = {"V": urn or sample_array([states, signals], True, max_value)}
        for name, symbol in arrays.items():
            shape = [sizes[index.side] for index in symbol.indices]
            values[name] = (
                sample_between(symbol.bounds, max_value)
                if symbol.bounds
                else sample_array(shape, symbol.positive, max_value)
            )
        if "pi" in values:
            values["pi"] = [Fraction(share, sum(values["pi"])) for share in values["pi"]]
        # Indicators matter only where free indices agree, so they all do in each first attempt.
        for index in sorted(expression.free):
            values[index.name] = generator.randrange(sizes[index.side]) if attempt else 0
        yield values


def _generate_large_trials(
    expression: Expression,
) -> Iterator[tuple[tuple[int, int], int, int, Any]]:
    """Yield trials with a random, a uniform and a nearly diagonal urn, within the work limit.

    A claim often fails first just above a constant that it contains, so those sizes are included.
    """
    parts = list(expression.walk())
    numbers = {int(abs(part.value)) + 1 for part in parts if isinstance(part, Number)}
    counts = {count for count in numbers if count > 5}.union(_LARGE_SIZES)
    scopes = [part.body.free.union(part.indices) for part in parts if isinstance(part, Summation)]
    scopes += [part.free for part in parts]

    def count_operations(shape: tuple[int, int]) -> int:
        sizes = dict(zip((STATE, SIGNAL), shape, strict=True))
        return 3 * prod(shape) + sum(prod(sizes[index.side] for index in scope) for scope in scopes)

    shapes = {shape for n in counts for shape in ((n, 1), (1, n), (n, 2), (2, n), (n, n))}
    work = 0
    for states, signals in sorted(sorted(shapes), key=count_operations):
        work += 3 * count_operations((states, signals))
        if work > _MAX_LARGE_GAME_OPERATIONS:
            return
        yield (states, signals), _TRIAL_RANGES[-1], 1, None
        for diagonal in (1, 10**9):
            urn = [[diagonal if i == j else 1 for j in range(signals)] for i in range(states)]
            yield (states, signals), _TRIAL_RANGES[0], 0, urn


class _Evaluator:
    """An evaluator of one expression at given values of its symbols."""

    def __init__(self, expression: Expression, values: Mapping[str, Any]) -> None:
        self.expression, self.values = expression, values
        self.urn = self._parse_array("V")
        if self.urn.ndim != 2 or not self.urn.size or (self.urn < 0).any():
            raise InputError(
                "V must be a matrix with no negative entry, and states as rows; got "
                f"{reprlib.repr(self.urn.tolist())}"
            )
        self.sizes = dict(zip((STATE, SIGNAL), self.urn.shape, strict=True))
        self.arrays = {}
        for name, symbol in _find_arrays(expression).items():
            self.arrays[name] = self._parse_array(name)
            shape = tuple(self.sizes[index.side] for index in symbol.indices)
            if self.arrays[name].shape != shape:
                raise InputError(f"{name} must have the shape {shape}")
            if symbol.bounds:
                low, high = symbol.bounds
                if not low < to_fraction(self.values[name], name) < high:
                    raise InputError(f"{name} must lie strictly between {low} and {high}")
        if "pi" in self.arrays and self.arrays["pi"].sum() != 1:
            raise InputError(
                "the prior pi must sum to 1, not "
                f"{truncate_middle(str(self.arrays['pi'].sum()), 40)}"
            )
        self.cache: dict[tuple[Any, ...], Any] = {}

    def evaluate(self) -> Any:
        index_values = {}
        for index in self.expression.free:
            index_values[index] = to_count(
                self._get_value(index.name), f"the index {index.name}", minimum=0
            )
            if index_values[index] >= self.sizes[index.side]:
                raise InputError(f"the index {index.name} must be below {self.sizes[index.side]}")
        with ctx.workprec(_BALL_BITS):
            return self._evaluate_cached(self.expression, index_values)

    def _get_value(self, name: str) -> Any:
        if name not in self.values:
            raise InputError(f"no value was given for {name}")
        return self.values[name]

    def _parse_array(self, name: str) -> Any:
        def to_exact(value: Any) -> Any:
            return fmpq(*to_fraction(value, f"an entry of {name}").as_integer_ratio())

        return np.vectorize(to_exact, otypes=[object])(
            np.array(self._get_value(name), dtype=object)
        )

    def _evaluate_cached(self, part: Expression, index_values: Mapping[Index, int]) -> Any:
        key = (part, *map(index_values.__getitem__, part.free))
        if (value := self.cache.get(key)) is None:
            value = self.cache[key] = self._evaluate_node(part, index_values)
        return value

    def _evaluate_node(self, part: Expression, index_values: Mapping[Index, int]) -> Any:
        match part:
            case Number(value):
                return fmpq(*value.as_integer_ratio())
            case Symbol():
                return self._evaluate_symbol(part, index_values)
            case Indicator((first, second), equal):
                return fmpq(int((index_values[first] == index_values[second]) == equal))
            case Addition(terms):
                return sum(self._evaluate_cached(term, index_values) for term in terms)
            case Product(factors):
                return prod(self._evaluate_cached(factor, index_values) for factor in factors)
            case Power(body, exponent):
                # flint's own power of a ball around 0 is NaN.
                power = prod([self._evaluate_cached(body, index_values)] * abs(exponent))
                if exponent < 0 and not (power > 0 or power < 0):
                    raise ZeroDivisionError
                return power if exponent >= 0 else 1 / power
            case Logarithm(argument) | RealPower(argument):
                if not self._evaluate_cached(argument, index_values) > 0:
                    raise ZeroDivisionError
                ball = arb(self._evaluate_cached(argument, index_values))
                if isinstance(part, Logarithm):
                    return ball.log()
                return ball ** arb(self._evaluate_cached(part.exponent, index_values))
            case Summation(body, indices):
                ranges = [range(self.sizes[index.side]) for index in indices]
                if len(self.cache) + prod(map(len, ranges)) > MAX_OPERATIONS:
                    raise LimitError(f"an evaluation is limited to {MAX_OPERATIONS:,} operations")
                choices = (dict(zip(indices, choice, strict=True)) for choice in product(*ranges))
                return sum(
                    self._evaluate_cached(body, {**index_values, **choice}) for choice in choices
                )
            case Named(body):
                return self._evaluate_cached(body, index_values)

    def _evaluate_symbol(self, symbol: Symbol, index_values: Mapping[Index, int]) -> Any:
        if symbol.name not in _DERIVED_NAMES:
            return self.arrays[_get_plain_name(symbol)][
                tuple(index_values[index] for index in symbol.indices)
            ]
        for side, size in SIZES.items():
            if symbol.name == size.name:
                return fmpq(self.sizes[side])
        value_by_side = {index.side: index_values[index] for index in symbol.indices}
        mass = self.urn[
            value_by_side.get(STATE, slice(None)), value_by_side.get(SIGNAL, slice(None))
        ]
        mass = mass if len(value_by_side) == 2 else mass.sum()
        return mass / self._evaluate_cached(T, index_values) if symbol.name == "x" else mass
