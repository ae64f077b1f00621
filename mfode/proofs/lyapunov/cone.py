"""The cone of linear combinations of terms that decrease at none of the sampled points.

Each point gives a row of derivatives, one for each term, and the constraint row · c ≥ 0.
Floating-point linear programs only propose results: coefficients for the checker, or points for an
exact certificate.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import gcd, lcm
from typing import Any

import numpy as np
from flint import arb, arb_mat

from mfode.model.formulas import Array
from mfode.proofs.lyapunov.forward_differentiation import to_ball

Coefficients = tuple[int, ...]

_DENOMINATORS = (1, 2, 4, 12, 100, 10**4, 10**8)
# A number is rationalised with a large denominator if it is within the fine tolerance of such a
# fraction, and otherwise with a small denominator within the coarse tolerance.
_MAX_DENOMINATOR, _FINE_TOLERANCE, _COARSE_TOLERANCE = 10**12, 1e-40, 1e-5
# A constraint is active below the first tolerance, and independent of others above the second.
_ACTIVE_TOLERANCE, _RANK_TOLERANCE = 1e-6, 1e-4
# A large slack gives a solution near the centre. A small one makes every possible row positive.
_LARGE_SLACK, _SMALL_SLACK = 0.05, 1e-4
_PREFIX_COUNT = 10

_get_midpoints = np.frompyfunc(arb.mid, 1, 1)


def orthogonalise(rows: Array, noise: float = 0) -> tuple[dict[int, Array], dict[int, Array]]:
    """Apply Gram-Schmidt to the columns of a matrix of balls; key the results by column index.

    The first result has the combinations that give orthonormal columns. The second has, for each
    column that may depend on earlier ones, the combination that may give 0, or less than `noise`.
    """
    units: dict[int, Array] = {}
    count, relations = rows.shape[1], {}
    gram = _multiply_matrices(rows.T, rows)
    for index in range(count):
        combination = np.array([arb(int(k == index)) for k in range(count)])
        for unit in units.values():
            combination = combination - (gram[index] @ unit) * unit
        if (square := gram[index] @ combination) > noise**2:
            units[index] = combination / square.sqrt()
        else:
            relations[index] = combination
    return units, relations


def find_nonzero_rows(rows: Array) -> Array:
    """Return a mask of the rows of balls that are non-zero and accurate to several digits."""
    errors = np.array([max(entry.rad() for entry in row) for row in rows])
    sizes = np.array([max(abs(entry.mid()) for entry in row) for row in rows])
    return np.array(sizes > 10**9 * errors, dtype=bool)


def normalise_rows(rows: Array) -> Array:
    """Divide each row of balls by approximately its largest entry."""
    return rows / _compute_row_norms(rows)[:, None]


def rationalise(numbers: Array) -> Array:
    """Return the fractions that the balls `numbers` probably approximate."""

    def find_fraction(number: Any) -> Fraction:
        attempts = [
            (_MAX_DENOMINATOR, _FINE_TOLERANCE),
            *((item, _COARSE_TOLERANCE) for item in _DENOMINATORS),
        ]
        for denominator, tolerance in attempts:
            approximation = _round_to_fraction(number, denominator)
            if abs(number.mid() - to_ball(approximation)) < tolerance:
                break
        return approximation

    return np.array(list(map(find_fraction, numbers)))


def scale_to_integers(fractions: Array) -> Coefficients:
    """Return the smallest positive multiple of `fractions` whose entries are integers."""
    integers = list(map(int, fractions * lcm(*(item.denominator for item in fractions))))
    return tuple(item // (gcd(*integers) or 1) for item in integers)


class Cone:
    """The c with rows · c ≥ 0, for rows of balls whose columns are independent.

    The programs work in a basis that makes the first rows orthonormal, so that terms which are
    nearly alike, or of very different sizes, cost no accuracy.
    """

    def __init__(self, rows: Array) -> None:
        self.rows, self.size = rows, rows.shape[1]
        basis_vectors = orthogonalise(_get_midpoints(normalise_rows(rows)))[0]
        self._basis = np.array(list(basis_vectors.values())).T
        self._float_rows, self._row_norms = self._change_basis(rows)

    def add_constraint(self, row: Array) -> None:
        """Add the constraint `row` of one more point."""
        floats, lengths = self._change_basis(row[None])
        self.rows = np.vstack([self.rows, row])
        self._float_rows, self._row_norms = (
            np.vstack([self._float_rows, floats]),
            [*self._row_norms, *lengths],
        )

    def may_contain(self, coefficients: Coefficients) -> bool:
        """Return whether `coefficients` is non-zero and not known to violate a constraint."""
        rates = _multiply_matrices(self.rows, np.array(coefficients, dtype=object)[:, None])
        return any(coefficients) and not any(rate < 0 for rate in rates.flat)

    def generate_dual_candidates(self) -> Iterator[tuple[list[int], dict[int, Any]]]:
        """Yield independent rows, and weights for others that a positive sum of those may cancel.

        The first rows are tried by themselves, since they come from the simplest points.
        """
        from scipy.linalg import qr
        from scipy.optimize import nnls

        for count in np.geomspace(2 * self.size, len(self.rows) + 1, _PREFIX_COUNT).astype(int):
            rows = self._float_rows[:count]
            basis = qr(rows.T, mode="r", pivoting=True)[1][: self.size].tolist()
            weights, residual = nnls(rows.T, -rows[basis].sum(axis=0), maxiter=100 * count)
            if residual < _ACTIVE_TOLERANCE:
                others = (k for k in np.flatnonzero(weights).tolist() if k not in basis)
                yield basis, {k: arb(weights[k]) / self._row_norms[k] for k in others}

    def find_sparse_member(self, order: Sequence[int]) -> Coefficients | None:
        """Find simple coefficients in the cone, dropping terms in `order` while it is feasible."""
        if self._solve([]) is None:
            return None
        unused: list[int] = []
        for term in order:
            if self._solve([*unused, term]) is not None:
                unused.append(term)
        return self._find_integer_member(unused) or (
            self._find_integer_member([]) if unused else None
        )

    def _find_integer_member(self, unused: list[int]) -> Coefficients | None:
        if (interior_point := self._solve(unused, _LARGE_SLACK)) is None:
            return None
        member = self._basis @ np.array(list(map(arb, interior_point)))
        member[unused] = arb(0)
        member = normalise_rows(member[None])[0]
        for denominator in _DENOMINATORS:
            rounded = scale_to_integers(
                np.array([_round_to_fraction(item, denominator) for item in member])
            )
            if self.may_contain(rounded):
                return rounded
        # Rounding violates the equalities of a flat cone, so search their solution space.
        zeros = np.frompyfunc(arb, 1, 1)(np.eye(self.size)[unused])
        equalities = np.vstack([zeros, normalise_rows(self.rows[self._find_active_rows(unused)])])
        solutions = orthogonalise(equalities, _FINE_TOLERANCE)[1].values()
        if not 0 < len(solutions) < self.size:
            return None
        integer_solutions = [scale_to_integers(rationalise(item)) for item in solutions]
        span = np.array(integer_solutions, dtype=object).T
        rows = _multiply_matrices(self.rows, span)
        rows = rows[find_nonzero_rows(rows)]
        if orthogonalise(_get_midpoints(normalise_rows(rows)))[1]:
            return None
        if not (subcone_member := Cone(rows)._find_integer_member([])):
            return None
        return scale_to_integers(span @ np.array(subcone_member, dtype=object))

    def _change_basis(self, rows: Array) -> tuple[Array, list[Any]]:
        changed = _multiply_matrices(rows, self._basis)
        return normalise_rows(changed).astype(float), list(_compute_row_norms(changed))

    def _solve(self, unused: list[int], max_slack: float = 0) -> Array | None:
        """Find a member in the basis, with up to `max_slack` in as many rows as possible."""
        from scipy import sparse
        from scipy.optimize import linprog

        count = len(self._float_rows)
        slacks = count if max_slack else 0
        equalities = np.vstack(
            [self._float_rows.mean(0), normalise_rows(self._basis[unused]).astype(float)]
        )
        result = linprog(
            [0] * self.size + [-1] * slacks,
            A_ub=sparse.hstack(
                [-sparse.csr_array(self._float_rows), sparse.eye_array(count, slacks)]
            ),
            b_ub=np.zeros(count),
            A_eq=np.pad(equalities, [(0, 0), (0, slacks)]),
            b_eq=[1] + [0] * len(unused),
            bounds=[(None, None)] * self.size + [(0, max_slack)] * slacks,
            options={"maxiter": 20 * count},
        )
        return result.x[: self.size] if result.success else None

    def _find_active_rows(self, unused: list[int]) -> list[int]:
        """Return independent rows that every member satisfies with equality, simplest first."""
        if (interior_point := self._solve(unused, _SMALL_SLACK)) is None:
            return []
        selected_indices: list[int] = []
        span = normalise_rows(self._basis[unused]).astype(float)
        is_active = abs(self._float_rows @ interior_point) < _ACTIVE_TOLERANCE
        for index in np.flatnonzero(is_active).tolist():
            extended_span = np.vstack([span, self._float_rows[index]])
            if (
                np.linalg.matrix_rank(extended_span, tol=_RANK_TOLERANCE)
                == len(extended_span)
                < self.size
            ):
                span, selected_indices = extended_span, [*selected_indices, index]
        return selected_indices


def _round_to_fraction(number: Any, denominator: int) -> Fraction:
    midpoint = number.mid().fmpq()
    return Fraction(int(midpoint.p), int(midpoint.q)).limit_denominator(denominator)


def _multiply_matrices(left: Array, right: Array) -> Array:
    first, second = (arb_mat(*item.shape, item.ravel().tolist()) for item in (left, right))
    return np.array((first * second).entries(), dtype=object).reshape(len(left), right.shape[1])


def _compute_row_norms(rows: Array) -> Array:
    return np.array([max(abs(entry).mid() for entry in row) or arb(1) for row in rows], object)
