"""The open polytope {v > 0 : B v = 1} of a matrix B ≥ 0, in exact arithmetic.

B is given by its *weights*: w_ij where B_ij = 1/w_ij, and None where B_ij = 0. It has no column
of zeros, so the polytope is bounded.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat
from numpy.typing import NDArray

from mfode.equilibrium.linear.simplex_method import Integers, Tableaux, run_simplex
from mfode.errors import LimitError

Weights = Sequence[Sequence[Fraction | None]]
Vector = tuple[Fraction, ...]

MAX_BASES = 20_000
_MAX_COLD_START_SIZE = 1_000


def to_flint(number: Fraction) -> fmpq:
    """Convert a `Fraction` to a flint rational."""
    return fmpq(number.numerator, number.denominator)


def from_flint(number: fmpq) -> Fraction:
    """Convert a flint rational to a `Fraction`."""
    return Fraction(int(number.p), int(number.q))


def compute_total_and_rank(weights: Weights) -> tuple[Fraction, int]:
    """Compute Σv and the rank of B, for a B whose support carries an equilibrium."""
    reduced, rank = _build_system(weights).rref()
    last = reduced.ncols() - 1
    return -from_flint(sum(reduced[row, last] for row in range(rank))), rank


class Polytope:
    """The positive solutions of B v = 1, or of B v = `targets`.

    Attributes
    ----------
    rank : int
        The rank of B, if there is a solution.
    is_solvable : bool
        Whether there is one.
    """

    def __init__(self, weights: Weights, targets: Sequence[Fraction] | None = None) -> None:
        self._weights, self._targets = weights, targets
        self.width = len(weights[0])
        integers, _ = _build_system(weights, targets).numer_denom()
        start = _reduce_to_tableau(integers)
        [self._reduced], [self._basis], _ = start
        self.rank = len(self._basis)
        if self.rank * (self.width - self.rank) > _MAX_COLD_START_SIZE:
            start = _compute_warm_start(integers, start)
        [(_, self._final_tableau, [self.is_solvable])] = run_simplex(start)

    @cached_property
    def solution(self) -> Vector:
        """One positive solution, given that there is one."""
        [entries], [basis], [scale] = (part.tolist() for part in self._final_tableau)
        values = [scale] * (self.width + 1)
        for row, column in zip(entries, basis, strict=True):
            values[column] = scale - sum(row)
        return tuple(Fraction(value, values[-1]) for value in values[:-1])

    @cached_property
    def total(self) -> Fraction:
        """Σv at `solution`, which is the same at all of them if the support has an equilibrium."""
        return sum(self.solution, Fraction(0))

    def find_infeasibility_certificate(self) -> Vector:
        """Find y with yᵀB ≥ 0 and Σy ≤ 0, not all tight, given that there is no solution."""
        row = next(row for row in self._final_tableau.entries[0].tolist() if min(row) >= 0)
        height = len(self._weights)
        columns = _build_system(self._weights, self._targets).transpose().tolist()
        equations = fmpq_mat([[*column, entry] for column, entry in zip(columns, row, strict=True)])
        reduced, rank = equations.rref()
        multipliers = [Fraction(0)] * height
        for equation in reduced.tolist()[:rank]:
            leading = next(index for index, entry in enumerate(equation) if entry)
            multipliers[leading] = from_flint(equation[height])
        return tuple(multipliers)

    @property
    def has_few_bases(self) -> bool:
        """Whether the vertices can be listed."""
        return comb(self.width, self.rank) <= MAX_BASES

    @cached_property
    def vertices(self) -> list[Vector]:
        """The vertices of the closure."""
        if self.rank == self.width:
            return [self.solution]
        if not self.has_few_bases:
            raise LimitError(
                f"the vertices of this family need more than {MAX_BASES:,} bases to be tried; "
                "its point, samples and parametrisation are available"
            )
        target = fmpz_mat((-self._reduced[:, -1:]).tolist())
        vertex_set = set()
        for basis in combinations(range(self.width), self.rank):
            square = fmpz_mat(self._reduced[:, basis].tolist())
            if square.det() != 0 and min(values := square.solve(target).entries()) >= 0:
                vertex = dict(zip(basis, map(from_flint, values), strict=True))
                vertex_set.add(
                    tuple(vertex.get(column, Fraction(0)) for column in range(self.width))
                )
        return sorted(vertex_set, reverse=True)

    @cached_property
    def centre(self) -> Vector:
        """The mean of the vertices, or `solution` if there are too many to list."""
        if not self.has_few_bases:
            return self.solution
        return tuple(np.array(self.vertices).sum(axis=0) / len(self.vertices))

    def sample_points(self, draw_shares: Callable[[int], NDArray[Any]]) -> NDArray[Any]:
        """Draw points, given a source of positive shares ``[..., count]`` that sum to 1.

        The shares mix the vertices. If there are too many, they choose a ray from the centre
        and a point on it.
        """
        if self.has_few_bases:
            mixture_weights = draw_shares(len(self.vertices))
            return mixture_weights @ np.array(self.vertices, dtype=mixture_weights.dtype)
        count = self.width - self.rank
        coefficients = (draw_shares(count + 1) - draw_shares(count + 1))[..., :count]
        centre = np.array(self.centre, dtype=coefficients.dtype)
        ray = coefficients @ self._directions.astype(coefficients.dtype)
        steepest = (-ray / centre).max(axis=-1, keepdims=True)
        return centre + ray * draw_shares(2)[..., :1] / np.where(steepest == 0, 1, steepest)

    @cached_property
    def _directions(self) -> NDArray[Any]:
        """A basis of the solutions of B v = 0, with one row for each free variable."""
        free = np.setdiff1d(range(self.width), self._basis)
        directions = np.full((len(free), self.width), Fraction(0))
        directions[range(len(free)), free] = Fraction(1)
        scale = self._reduced[0, self._basis[0]]
        directions[:, self._basis] = self._reduced[:, free].T * Fraction(-1, scale)
        return directions

    def substitute_basic_variables(self, values: Sequence[Any]) -> list[Any]:
        """Replace the variables that B v = 1 determines by expressions in the others."""
        completed = list(values)
        free = sorted(set(range(self.width)).difference(self._basis.tolist()))
        for row, column in zip(self._reduced.tolist(), self._basis.tolist(), strict=True):
            terms = (Fraction(row[other], row[column]) * values[other] for other in free)
            completed[column] = Fraction(-row[-1], row[column]) - sum(terms)
        return completed


def _build_system(weights: Weights, targets: Sequence[Fraction] | None = None) -> fmpq_mat:
    """Return the matrix [B | −targets]."""
    constants = (
        [-1] * len(weights) if targets is None else [-to_flint(target) for target in targets]
    )
    # Most weights are repeats of a few objects, and hashing a fraction is slow.
    distinct = {id(w): w for row in weights for w in row}
    inverse = {key: 0 if w is None else 1 / to_flint(w) for key, w in distinct.items()}
    rows = zip(weights, constants, strict=True)
    return fmpq_mat([[inverse[id(w)] for w in row] + [constant] for row, constant in rows])


def _to_array(matrix: fmpz_mat) -> Integers:
    return np.array(list(map(int, matrix.entries())), dtype=object).reshape(-1, matrix.ncols())


def _reduce_to_tableau(matrix: fmpz_mat) -> Tableaux:
    """Return the tableau whose basic columns are the first that are independent."""
    reduced, scale, rank = matrix.rref()
    rows = _to_array(reduced if scale > 0 else -reduced)[None, :rank]
    return Tableaux(rows, (rows != 0).argmax(axis=2), np.array([abs(int(scale))], dtype=object))


def _compute_warm_start(matrix: fmpz_mat, start: Tableaux) -> Tableaux:
    """Return the tableau of the basis that maximises the minimum v_j in floating point.

    The exact search then needs a few pivots instead of thousands, and still decides the result.
    """
    from scipy.optimize import linprog

    [rows] = start.entries
    system = (rows / abs(rows).max(axis=1, keepdims=True)).astype(float)
    width = system.shape[1] - 1
    # The unknowns are each v_j minus the minimum, and then the minimum.
    result = linprog(
        [0] * width + [-1],
        A_eq=np.column_stack([system[:, :-1], system[:, :-1].sum(axis=1)]),
        b_eq=-system[:, -1],
        bounds=[(0, None)] * width + [(None, None)],
    )
    if not result.success:
        return start
    order = np.append(width, np.lexsort((result.lower.marginals[:-1], -result.x[:-1])))
    entries, basis, scale = _reduce_to_tableau(fmpz_mat(_to_array(matrix)[:, order].tolist()))
    return Tableaux(entries[:, :, order.argsort()], order[basis], scale)
