"""The eigenvalues ±Hs, exactly: the s² are the eigenvalues of PQ strictly between 0 and 1.

At an equilibrium, P_ij = x_ij / x_i = B_ij v_j and Q_ji = x_ij / x_j = B_ij u_i. So PQ is
rational, and each s² is a root of an irreducible factor of its characteristic polynomial.
"""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_poly, fmpz_poly

from mfode.equilibrium.game.components import Component
from mfode.equilibrium.linear.polytope import to_flint
from mfode.equilibrium.roots import Root, find_square_roots
from mfode.model.formulas import Array


def find_exact_roots(
    components: Sequence[Component], x: Array, H: Fraction
) -> list[tuple[Root, int]]:
    """Find each eigenvalue +Hs at an exact equilibrium with its multiplicity, greatest first."""
    factors: Counter[tuple[int, ...]] = Counter()
    for component in components:
        if component.rank > 1:
            polynomial = _compute_squares_polynomial(component, x, to_flint(H))
            for factor, multiplicity in polynomial.factor()[1]:
                factors[tuple(map(int, factor.coeffs()))] += multiplicity
    roots = [
        (root, count)
        for coefficients, count in factors.items()
        for root in find_square_roots(coefficients)
    ]
    return sorted(roots, key=lambda pair: (pair[0].value.real, *pair[0][1:]), reverse=True)


def _compute_squares_polynomial(component: Component, x: Array, potential: fmpq) -> fmpz_poly:
    """Return the polynomial whose roots are the (Hs)² of one component."""
    block = np.array([[to_flint(entry) for entry in row] for row in x[component.block].tolist()])
    for axis, side in enumerate((component.states, component.signals)):
        block = side.sum_by_group(block, axis)
    block = block if len(block) <= block.shape[1] else block.T
    sender = fmpq_mat((block / block.sum(axis=1, keepdims=True)).tolist())
    receiver = fmpq_mat((block / block.sum(axis=0)).T.tolist())
    polynomial = (sender * receiver * potential**2).charpoly()
    without_zeros = polynomial.right_shift(len(block) - component.rank)
    return (without_zeros // fmpq_poly([-(potential**2), 1])).numer()
