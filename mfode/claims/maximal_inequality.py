"""Lemma 7.4, the maximal Azuma-Hoeffding inequality, on symmetric random walks."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product

_STEP_SIZES = (1, 2, 3)
_MAX_STEPS = 5
DOMAIN_DESCRIPTION = f"every fair walk of up to {_MAX_STEPS} steps with sizes among {_STEP_SIZES}"


def compute_hitting_probability(gain: int, steps: Sequence[int]) -> Fraction:
    """Return the probability that a walk with these `steps` is ever at least `gain` above 0."""
    still_below = Counter([0] if gain > 0 else [])
    for size in steps:
        moved: Counter[int] = Counter()
        for (position, path_count), move in product(still_below.items(), (size, -size)):
            if position + move < gain:
                moved[position + move] += path_count
        still_below = moved
    return 1 - Fraction(still_below.total(), 2 ** len(steps))


def check_walks() -> Iterator[tuple[list[tuple[int, ...]], bool]]:
    """Check the lemma on each walk. Integer λ suffice, since these walks take integer values."""
    for length in range(1, _MAX_STEPS + 1):
        for steps in product(_STEP_SIZES, repeat=length):
            denominator = 2 * sum(size**2 for size in steps)
            holds = all(
                compute_hitting_probability(gain, steps) <= math.exp(-(gain**2) / denominator)
                for gain in range(1, sum(steps) + 1)
            )
            yield [steps], holds
