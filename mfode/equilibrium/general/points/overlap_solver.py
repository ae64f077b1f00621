"""Rest points of a model whose urns overlap, as the rows and the columns of one table do.

An off-path urn cannot be held fixed there, since its weights also belong to on-path urns, in which
they are 0. So such an urn is *empty* at a rest point. It is evaluated with negligible equal
weights, which make its strategy uniform and change no other urn.
"""

import copy

import numpy as np

from mfode.equilibrium.general.family import Stability
from mfode.equilibrium.general.points.newton_solver import (
    EIGENVALUE_TOLERANCE,
    NewtonSolver,
    Vectors,
)
from mfode.fields.symbolic import ModelField

# Both are relative to the greatest entry of a vector. Smaller entries come from the first alone.
_EMPTY_URN_WEIGHT, _MIN_ENTRY = 1e-120, 1e-80


class OverlapSolver(NewtonSolver):
    """A `NewtonSolver` whose points can have empty urns."""

    def __init__(self, field: ModelField) -> None:
        super().__init__(field)
        self._empty_urn_weights = np.full(self.drift.size, _EMPTY_URN_WEIGHT)

    def compute_steps(self, x: Vectors) -> Vectors:
        """Return the mean step of each weight."""
        return _remove_negligible(super().compute_steps(x))

    def compute_probabilities(self, x: Vectors) -> Vectors:
        """Return σ."""
        return _remove_negligible(super().compute_probabilities(x))

    def classify_stability(self, x: Vectors) -> tuple[Stability, str, tuple[complex, ...]]:
        """Return the verdict. It is unstable only if the empty urns' strategies do not matter."""
        stability, reason, eigenvalues = super().classify_stability(x)
        if stability != "unstable" or not self.index.select_empty_urns(x).any():
            return stability, reason, eigenvalues
        other = copy.copy(self)
        factors = np.random.default_rng(0).exponential(size=len(x))
        other._empty_urn_weights = self._empty_urn_weights * factors
        other_stability, _, other_eigenvalues = NewtonSolver.classify_stability(other, x)
        positive = [z for z in eigenvalues if z.real > EIGENVALUE_TOLERANCE]
        distances = abs(np.subtract.outer(positive, other_eigenvalues))
        if (distances < EIGENVALUE_TOLERANCE).any() if positive else other_stability == stability:
            return stability, reason, eigenvalues
        reason += " if the empty urns are uniform, but that depends on their strategies"
        return "undecided", reason, eigenvalues

    def _compute_gradients(self, x: Vectors) -> Vectors:
        return _remove_negligible(super()._compute_gradients(x))

    def _fill_empty_urns(self, x: Vectors) -> Vectors:
        is_filled = self.index.select_weights(self.index.select_empty_urns(x))
        return np.where(is_filled, self._empty_urn_weights * _find_scale(x), x)


def _remove_negligible(values: Vectors) -> Vectors:
    return np.where(abs(values) < _MIN_ENTRY * _find_scale(values), 0, values)


def _find_scale(values: Vectors) -> Vectors:
    scale = abs(values).max(axis=-1, keepdims=True)
    return np.where(scale > 0, scale, 1)
