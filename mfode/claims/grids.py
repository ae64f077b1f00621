"""The finite sets of matrices that the exhaustive checks enumerate.

A relabelling permutes the rows and the columns. No statement of the paper changes under one, so
each class is listed once. Entries are flint's rationals, which are far faster than `Fraction`.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import combinations_with_replacement, permutations, product
from typing import Any

import numpy as np
from flint import fmpq

from mfode.model.formulas import Array

Shape = tuple[int, int]
Rows = tuple[tuple[int, ...], ...]

EDGE_AXES = (-2, -1)

_to_rational = np.frompyfunc(lambda value: fmpq(value.numerator, value.denominator), 1, 1)


def to_rationals(values: Any) -> Array:
    """Convert an array of integers or fractions to flint's rationals."""
    return _to_rational(np.asarray(values).astype(object))


def to_fractions(values: Any) -> Array:
    """Convert an array of integers, rationals or text such as ``"1/2"`` to fractions."""
    return np.frompyfunc(lambda value: Fraction(str(value)), 1, 1)(np.asarray(values, dtype=object))


@cache
def enumerate_matrices(rows: Rows, height: int) -> Array:
    """Return one matrix per class with `height` of the `rows`, a set closed under reordering."""
    candidates = np.array(list(combinations_with_replacement(rows, height)))
    width, base = candidates.shape[-1], candidates.max() + 1
    codes = [
        np.sort(candidates[..., order] @ base ** np.arange(width))
        @ base ** (width * np.arange(height))
        for order in permutations(range(width))
    ]
    return candidates[np.unique(np.min(codes, axis=0), return_index=True)[1]]


def enumerate_tables(shape: Shape, entries: Sequence[int]) -> Array:
    """Return one non-zero integer matrix of each class with these `entries`."""
    representatives = enumerate_matrices(tuple(product(entries, repeat=shape[1])), shape[0])
    return representatives[representatives.any(axis=EDGE_AXES)]


def compute_shares(weights: Array) -> Array:
    """Return the points x = V/T."""
    return weights / weights.sum(axis=EDGE_AXES, keepdims=True)
