"""The mean field at given points: in floating point over batches, or in exact arithmetic."""

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfode.base.attributes import convert_property_errors
from mfode.base.numbers import to_fraction
from mfode.base.reading.coercion import read_if_table
from mfode.errors import InputError, LimitError
from mfode.model import formulas
from mfode.model.formulas import Array
from mfode.model.game import Game, get_axes

MAX_JACOBIAN_EDGES = 4_096
MAX_JACOBIAN_NUMBERS = 100_000_000

_ENTRIES_PER_BLOCK = 2**15


@convert_property_errors
@dataclass(frozen=True)
class NumericField:
    """y, N, F, H, p and the Jacobian over arrays ``[..., states, signals]``.

    Zero entries follow the paper's convention, so no face and no point of ∂Δ gives NaN. Points are
    taken as they are, not rescaled onto Δ. With `exact`, entries and results are fractions.
    """

    game: Game
    exact: bool = False

    def y(self, x: Any) -> Array:
        """Return the efficiency x_ij / (x_i x_j) of each edge."""
        return in_blocks(formulas.compute_efficiency, self._read_points(x), 1)

    def N(self, x: Any) -> Array:
        """Return the efficiency of each state and then of each signal, along the last axis."""
        return in_blocks(_concatenate_vertex_efficiencies, self._read_points(x), self._w)

    def F(self, x: Any) -> Array:
        """Return the mean field (6)."""
        return in_blocks(formulas.compute_field, self._read_points(x), self._w)

    def H(self, x: Any) -> Any:
        """Return the communication potential (Definition 2.2)."""
        return in_blocks(formulas.compute_potential, self._read_points(x), self._w)

    def p(self, x: Any) -> Any:
        """Return the derivative of H along the flow (Proposition 4.1)."""
        return in_blocks(formulas.compute_potential_rate, self._read_points(x), self._w)

    def I(self, x: Any) -> Any:  # noqa: E743
        """Return the strict Lyapunov function Σ x_ij log(w_ij y_ij), always in floating point."""
        return in_blocks(
            formulas.compute_information, self._read_points(x).astype(float), self.game.w_array
        )

    def jacobian(self, x: Any) -> Array:
        """Return ∂F_e/∂x_f, with edges in row-major order. It does not exist on ∂Δ."""
        if (edge_count := math.prod(self.game.shape)) > MAX_JACOBIAN_EDGES:
            raise LimitError(
                f"a full Jacobian is limited to {MAX_JACOBIAN_EDGES:,} edges; "
                "mfode.classify gives the spectrum at an equilibrium without it"
            )
        points = self._read_points(x)
        if points.size * edge_count > MAX_JACOBIAN_NUMBERS:
            raise LimitError(
                f"these Jacobians would hold over {MAX_JACOBIAN_NUMBERS:,} numbers; "
                "pass fewer points at a time"
            )
        return in_blocks(formulas.compute_jacobian, points, self._w)

    @property
    def _w(self) -> Array:
        return np.array(self.game.w, dtype=object) if self.exact else self.game.w_array

    def _read_points(self, x: Any) -> Array:
        x = read_if_table(x, "the point", get_axes(self.game))
        try:
            points = np.asarray(x, dtype=object if self.exact else float)
        except (TypeError, ValueError):
            raise InputError(
                f"x must be a matrix of numbers, with states as rows, not {reprlib.repr(x)}"
            ) from None
        if points.shape[-2:] != self.game.shape:
            raise InputError(f"points of a {self.game.size} game cannot have shape {points.shape}")
        if self.exact:
            return np.frompyfunc(to_fraction, 2, 1)(points, "an entry of the point")
        return points


def _concatenate_vertex_efficiencies(x: Array, w: Any) -> Array:
    return np.concatenate(formulas.compute_vertex_efficiencies(x, w), axis=-1)


def in_blocks(formula: Callable[[Array, Any], Any], points: Array, w: Any) -> Any:
    """Apply a formula to blocks of points that fit the processor's cache.

    numpy is slow along short axes, so a block is laid out with its longest axis innermost.
    """
    *batch, states, signals = points.shape
    block_size = max(1, _ENTRIES_PER_BLOCK // (states * signals))
    flat = points.reshape(-1, states, signals)
    if len(flat) < 2:
        return formula(points, w)
    sample = formula(flat[:0], w)
    result = np.empty((len(flat), *sample.shape[1:]), sample.dtype)
    for start in range(0, len(flat), block_size):
        block = flat[start : start + block_size]
        block = np.asfortranarray(block) if len(block) > signals else block
        result[start : start + block_size] = formula(block, w)
    return result.reshape(*batch, *result.shape[1:])
