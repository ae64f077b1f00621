"""The Jacobian of F at an exact point, by differentiating the definition of F.

Each entry of x carries its gradient through the arithmetic of `formulas.field`. Nothing here uses
the closed forms (25) to (30), nor the spectra that the census reports.
"""

from typing import Any

import numpy as np
from flint import fmpq_mat

from mfode.model import formulas
from mfode.model.formulas import Array


class _Dual:
    """A dual number: a rational value with its gradient."""

    __slots__ = ("gradient", "value")

    def __init__(self, value: Any, gradient: fmpq_mat) -> None:
        self.value, self.gradient = value, gradient

    def __add__(self, other: Any) -> "_Dual":
        if isinstance(other, _Dual):
            return _Dual(self.value + other.value, self.gradient + other.gradient)
        return _Dual(self.value + other, self.gradient)

    def __sub__(self, other: "_Dual") -> "_Dual":
        return _Dual(self.value - other.value, self.gradient - other.gradient)

    def __mul__(self, other: "_Dual") -> "_Dual":
        gradient = self.gradient * other.value + other.gradient * self.value
        return _Dual(self.value * other.value, gradient)

    def __rmul__(self, constant: Any) -> "_Dual":
        return _Dual(self.value * constant, self.gradient * constant)

    def __truediv__(self, other: "_Dual") -> "_Dual":
        quotient = self.value / other.value
        return _Dual(quotient, (self.gradient - other.gradient * quotient) / other.value)


def differentiate_field(x: Array, w: Array) -> Array:
    """Return ∂F_e/∂x_f in row e and column f, at a point `x` off ∂Δ of flint rationals."""
    variables = np.empty(x.size, dtype=object)
    for edge, entry in enumerate(x.flat):
        variables[edge] = _Dual(entry, fmpq_mat(1, x.size))
        variables[edge].gradient[0, edge] = 1
    field = formulas.compute_field(variables.reshape(x.shape), w)
    return np.array([entry.gradient.entries() for entry in field.flat], dtype=object)


def has_growing_mode(matrix: Array) -> bool:
    """Return whether an eigenvalue has a positive real part, by certified root finding."""
    roots = [root.real for root, _ in fmpq_mat(matrix.tolist()).charpoly().complex_roots()]
    if any(root > 0 for root in roots):
        return True
    if all(root <= 0 for root in roots):
        return False
    raise ArithmeticError(
        "has_growing_mode: an eigenvalue lies too near the imaginary axis to be classified"
    )
