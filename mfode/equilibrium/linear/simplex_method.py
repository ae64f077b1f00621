"""An integer simplex method that decides, for many M, if M z = 0 has a solution z > 0.

By Stiemke's lemma there is one exactly when no combination of the rows of M is non-negative
and non-zero. The search keeps M in reduced form, as a *tableau* in which each non-zero row has a
*basic* column of its own. With every other variable set to 1, a row's basic variable is at least
1 exactly when the row's sum is at most 0. A row with a positive sum either has no negative entry,
and is the combination, or provides a pivot. Choosing least indices makes the search finite (Bland).

Pivots are fraction-free (Bareiss): every entry is a minor of M, and every division is exact.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import gcd, lcm
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[Any]  # int64, or Python integers once they might overflow

NO_COLUMN = -1
_MAX_SAFE_FACTOR = 2**31
_BATCH_SIZE = 4_096


class Tableaux(NamedTuple):
    """Reduced matrices ``[system, row, column]``, and the basic column of each row.

    All the basic entries of one system equal its `scale`, which is positive.
    """

    entries: Integers
    basis: NDArray[np.intp]
    scale: Integers

    def select(self, systems: NDArray[Any]) -> "Tableaux":
        """Return the tableaux of some of the systems."""
        return Tableaux(*(part[systems] for part in self))


def to_integers(rows: Sequence[Sequence[Fraction]]) -> list[list[int]]:
    """Scale each row to coprime integers, which preserves the solutions of M z = 0."""
    scaled = []
    for row in rows:
        multiple = lcm(*(entry.denominator for entry in row))
        integers = [entry.numerator * (multiple // entry.denominator) for entry in row]
        divisor = gcd(*integers) or 1
        scaled.append([entry // divisor for entry in integers])
    return scaled


def narrow_dtype(integers: Integers) -> Integers:
    """Use machine integers if products of the entries fit in them, and Python's otherwise."""
    fits = integers.size == 0 or (
        integers.min() > -_MAX_SAFE_FACTOR and integers.max() < _MAX_SAFE_FACTOR
    )
    return integers.astype(np.int64 if fits else object, copy=False)


def has_positive_solution(matrices: Integers) -> NDArray[np.bool_]:
    """Decide each system in ``[system, row, column]``."""
    solvable = np.zeros(len(matrices), dtype=bool)
    for start in range(0, len(matrices), _BATCH_SIZE):
        for systems, _, solved in run_simplex(
            _reduce_to_tableaux(matrices[start : start + _BATCH_SIZE])
        ):
            solvable[start + systems] = solved
    return solvable


def find_positive_solution(matrix: Integers) -> Integers | None:
    """Return a solution of one system in whole numbers, or None if there is none."""
    [(_, final_tableau, [is_solved])] = run_simplex(_reduce_to_tableaux(matrix[None]))
    [entries], [basis], [scale] = (part.astype(object) for part in final_tableau)
    solution, is_basic = np.full(matrix.shape[1], scale, object), basis != NO_COLUMN
    solution[basis[is_basic].astype(int)] -= entries[is_basic].sum(axis=1)
    return solution if is_solved else None


def run_simplex(tableaux: Tableaux) -> list[tuple[NDArray[np.intp], Tableaux, NDArray[np.bool_]]]:
    """Pivot until each tableau shows a solution or an obstructing row.

    Returns the systems in the order in which they were decided: in groups of their indices,
    their last tableaux, and whether each has a solution.
    """
    decided = []
    systems = np.arange(len(tableaux.entries))
    while len(systems):
        has_positive_sum = tableaux.entries.sum(axis=2) > 0
        obstructed = (has_positive_sum & (tableaux.entries >= 0).all(axis=2)).any(axis=1)
        solved = ~has_positive_sum.any(axis=1)
        done = solved | obstructed
        if done.any():
            decided.append((systems[done], tableaux.select(done), solved[done]))
            systems = systems[~done]
            tableaux = tableaux.select(~done)
            has_positive_sum = has_positive_sum[~done]
        if len(systems):
            candidates = np.where(has_positive_sum, tableaux.basis, tableaux.entries.shape[2])
            rows = candidates.argmin(axis=1)
            columns = (tableaux.entries[np.arange(len(rows)), rows] < 0).argmax(axis=1)
            tableaux = _apply_pivot(tableaux, rows, columns)
    return decided


def _reduce_to_tableaux(matrices: Integers) -> Tableaux:
    count, height, _ = matrices.shape
    basis = np.full((count, height), NO_COLUMN)
    tableaux = Tableaux(matrices, basis, np.ones(count, dtype=np.int64))
    for row in range(height):
        non_zero = tableaux.entries[:, row] != 0
        tableaux = _apply_pivot(tableaux, np.full(count, row), non_zero.argmax(axis=1))
    return tableaux


def _apply_pivot(tableaux: Tableaux, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Tableaux:
    """Make one column basic in one row of each system. A row of zeros changes nothing."""
    entries = narrow_dtype(tableaux.entries)
    old_scale = tableaux.scale.astype(entries.dtype)
    systems = np.arange(len(entries))
    pivots = entries[systems, rows, columns]
    pivot_rows = entries[systems, rows] * np.sign(pivots)[:, None]
    scale = np.where(pivots == 0, old_scale, abs(pivots))
    reduced = entries * scale[:, None, None]
    reduced -= entries[systems, :, columns][:, :, None] * pivot_rows[:, None, :]
    reduced //= old_scale[:, None, None]
    reduced[systems, rows] = pivot_rows
    basis = tableaux.basis.copy()
    basis[systems, rows] = np.where(pivots == 0, NO_COLUMN, columns)
    return Tableaux(reduced, basis, scale)
