"""H and F on the triangle between three points of the simplex (§4)."""

from typing import Any

import numpy as np

from mfode.errors import InputError
from mfode.model import formulas

SLICE_TOLERANCE = 1e-9
_BATCH_SIZE = 64  # so that a large game needs little memory


class Slice:
    """The mixtures of three points. A mixture is a row of three weights that sum to 1."""

    def __init__(self, corners: Any, w: Any) -> None:
        self._corners, self._w = corners, w
        self._sides = (corners[1:] - corners[0]).reshape(2, -1)
        if np.linalg.matrix_rank(self._sides, tol=SLICE_TOLERANCE) < 2:
            raise InputError("the three corners lie on one line, so they span no slice")

    def H(self, mixtures: Any) -> Any:
        """Return the communication potential at each mixture."""
        batches = np.array_split(mixtures, len(mixtures) // _BATCH_SIZE + 1)
        return np.concatenate(
            [formulas.compute_potential(self._compute_points(batch), self._w) for batch in batches]
        )

    def compute_projected_field(self, mixtures: Any) -> tuple[Any, bool]:
        """Return F / max w along the two sides from corner 0, and whether F lies in the slice."""
        unscaled_field = formulas.compute_field(self._compute_points(mixtures), self._w)
        F = unscaled_field.reshape(len(mixtures), -1) / self._w.max()
        along_sides = np.linalg.lstsq(self._sides.T, F.T)[0].T
        return along_sides, bool(abs(along_sides @ self._sides - F).max() < SLICE_TOLERANCE)

    def _compute_points(self, mixtures: Any) -> Any:
        return np.tensordot(mixtures, self._corners, 1)
