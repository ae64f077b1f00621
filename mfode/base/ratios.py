"""Joint conversion of rounded floats to fractions, which preserves ties and simple ratios."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from mfode.base.numbers import FLOAT_TOLERANCE, to_fraction

# A float represents a rounded number, and a fraction is exact.
ExactOrRounded = Fraction | float

_ONE = Fraction(1)
_TOLERANCE = float(FLOAT_TOLERANCE)
# A random number is within a relative e of a ratio as simple as p/q with probability about e·p·q.
_MAX_COINCIDENCE_PROBABILITY = 1e-7
_ROUNDING_ERROR = 1e-16
_MAX_HEIGHT = _MAX_COINCIDENCE_PROBABILITY / _ROUNDING_ERROR
_MAX_UNRELATED = 20


class _Multiple(NamedTuple):
    """The product of `factor` and the exact value of the float `unknown`. 1.0 is exact."""

    value: float
    unknown: float
    factor: Fraction


def rationalise_jointly(
    products: Iterable[tuple[ExactOrRounded, Fraction]],
) -> dict[float, Fraction]:
    """Return a fraction for each float in the pairs (number, factor) of `products`.

    Ties and simple ratios are kept among the numbers, and among their products with the factors.
    Where two cannot both hold, the simpler one does.
    """
    numbers = {_make_multiple(_ONE, _ONE)}
    multiples = set(numbers)
    for number, factor in products:
        numbers.add(_make_multiple(number, _ONE))
        multiples.add(_make_multiple(number, factor))
    relations = [
        *_find_relations(numbers),
        *(_find_relations(multiples) if multiples != numbers else ()),
    ]
    parents: dict[float, tuple[float, Fraction]] = {}

    def find_root(unknown: float) -> tuple[float, Fraction]:
        path = []
        while unknown in parents:
            path.append(unknown)
            unknown = parents[unknown][0]
        scale = _ONE
        for step in reversed(path):
            scale *= parents[step][1]
            parents[step] = unknown, scale
        return unknown, scale

    for ratio, first, second in sorted(
        relations, key=lambda relation: _compute_height(relation[0])
    ):
        (root, scale), (other, other_scale) = find_root(first.unknown), find_root(second.unknown)
        if root != other:
            quotient = ratio * second.factor * other_scale / (first.factor * scale)
            if root == 1:
                parents[other] = root, 1 / quotient
            else:
                parents[root] = other, quotient
    roots = {number.unknown: find_root(number.unknown) for number in numbers}
    root_values = {root: _rationalise_float(root) for root in {root for root, _ in roots.values()}}
    return {unknown: root_values[root] * scale for unknown, (root, scale) in roots.items()}


def _make_multiple(number: ExactOrRounded, factor: Fraction) -> _Multiple:
    if isinstance(number, float):
        return _Multiple(number * float(factor), number, factor)
    return _Multiple(float(number * factor), 1.0, number * factor)


def _find_relations(multiples: set[_Multiple]) -> Iterator[tuple[Fraction, _Multiple, _Multiple]]:
    """Yield triples (ratio, a, b) with a = ratio × b up to rounding error."""
    unrelated_multiples, tied_multiple = [_make_multiple(_ONE, _ONE)], None
    for multiple in sorted(multiples, reverse=True):
        if tied_multiple and multiple.value >= tied_multiple.value * (1 - _TOLERANCE):
            yield _ONE, multiple, tied_multiple
            continue
        tied_multiple = multiple
        ratios = [
            (_find_simple_ratio(multiple.value / other.value), other)
            for other in unrelated_multiples
        ]
        relations = [(ratio, multiple, other) for ratio, other in ratios if ratio]
        yield from relations
        if not relations and len(unrelated_multiples) <= _MAX_UNRELATED:
            unrelated_multiples.append(multiple)


def _find_simple_ratio(number: float) -> Fraction | None:
    """Return a convergent of `number` that is too close to it for coincidence, or None."""
    # Floats are faster than integers, and hold those up to _MAX_HEIGHT exactly.
    p, q, previous_p, previous_q, complete_quotient = 1.0, 0.0, 0.0, 1.0, number
    while complete_quotient < _MAX_HEIGHT:
        quotient = complete_quotient - (remainder := complete_quotient % 1.0)
        p, previous_p = quotient * p + previous_p, p
        q, previous_q = quotient * q + previous_q, q
        error = abs(p / q / number - 1.0)
        if (
            error <= _TOLERANCE
            and max(error, _ROUNDING_ERROR) * p * q <= _MAX_COINCIDENCE_PROBABILITY
        ):
            return Fraction(int(p), int(q))
        if not remainder or p * q > _MAX_HEIGHT:
            break
        complete_quotient = 1 / remainder
    return None


def _compute_height(ratio: Fraction) -> int:
    return ratio.numerator * ratio.denominator


def _rationalise_float(number: float) -> Fraction:
    simplest = to_fraction(number, "a number")
    return simplest if float(simplest) == number else Fraction(repr(number))
