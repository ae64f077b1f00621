"""The spectrum of the Jacobian at an equilibrium, in closed form (Proposition 5.2).

Take an equilibrium of an m×n game with E edges and d components, and let r be the rank of x.
Let s run over the r − d singular values of x_ij / √(x_i x_j) strictly between 0 and 1.

============  ===========================================================
+H            E − m − n + d times, once for each independent cycle
+Hs and −Hs   once for each s
0             m + n − 2r times, the dimension of the family
−H            d + mn − E times, and one fewer on the tangent space of Δ
============  ===========================================================

F has no Jacobian on ∂Δ. There the spectrum is that of the face: m and n count the used vertices.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpz_mat
from numpy.typing import NDArray

from mfode.equilibrium.game.components import Decomposition
from mfode.equilibrium.game.exact_eigenvalues import find_exact_roots
from mfode.equilibrium.roots import Root
from mfode.equilibrium.spectrum_base import EigenvalueList
from mfode.errors import LimitError
from mfode.model.formulas import Array

Floats = NDArray[np.float64]

MAX_DIRECTION_ENTRIES = 20_000_000
_EIGENVALUE_TOLERANCE = 1e-12


@dataclass(frozen=True, repr=False, eq=False)
class Spectrum(EigenvalueList):
    """The eigenvalues at an equilibrium: greatest first, and repeated by multiplicity.

    All of them are real. At an exact point each is a `Fraction`, or a sympy number if it is
    irrational. At a point of floats they are floats, but their signs are still counted exactly.

    Attributes
    ----------
    H : Fraction or float
        The communication potential.
    positive, zero, negative : int
        The number of eigenvalues of each sign. `zero` equals the family's dimension.
    on_tangent_space : bool
        Whether the direction that leaves Δ is excluded.
    """

    H: Any
    positive: int
    zero: int
    negative: int
    _pair_count: int
    _support: Decomposition
    _point: Array | None = None
    on_tangent_space: bool = False

    @property
    def x(self) -> Array:
        """The equilibrium: by default the family's central point, computed lazily."""
        return self._support.centre if self._point is None else self._point

    @property
    def stable(self) -> bool:
        """Whether no eigenvalue is positive (Definition 5.3)."""
        return self.positive == 0

    @property
    def tangent(self) -> "Spectrum":
        """The spectrum on the tangent space of Δ, which has one −H fewer."""
        return replace(
            self, on_tangent_space=True, negative=self.negative - (not self.on_tangent_space)
        )

    @cached_property
    def multiplicities(self) -> dict[Any, int]:
        """The algebraic multiplicity of each distinct eigenvalue, greatest first."""
        if isinstance(self.H, Fraction):
            pairs = [(root.exact(), count) for root, count in self._roots]
        else:
            pairs = _cluster_rates(self._singular_rates)
        multiplicities: dict[Any, int] = {}
        for value, count in self._list_multiplicities(self.H, pairs):
            multiplicities[value] = multiplicities.get(value, 0) + count
        return multiplicities

    @property
    def numeric(self) -> Floats:
        """The flat sequence as floats, from one singular value decomposition per component."""
        value_counts = self._list_multiplicities(
            float(self.H), [(rate, 1) for rate in self._singular_rates]
        )
        return (
            np.repeat([value for value, _ in value_counts], [count for _, count in value_counts])
            + 0.0
        )

    def to_list(self) -> list[Any]:
        """Return the flat sequence as floats, for JSON."""
        return list(self.numeric.tolist())

    def unstable_directions(self) -> tuple[Floats, Floats]:
        """Find an eigenvector for each positive eigenvalue.

        For +H they follow cycles of the graph, adding and removing mass in turn. For +Hs they
        are x_ij (a_i − b_j), where a and b are the singular functions of s.

        Returns
        -------
        rates : ndarray, shape (k,)
            The positive eigenvalues, greatest first.
        directions : ndarray, shape (k, states, signals)
            Independent eigenvectors of the usual Jacobian, each of length 1 and sum 0.
        """
        if self.positive * self.x.size > MAX_DIRECTION_ENTRIES:
            raise LimitError(
                f"{self.positive:,} directions of {self.x.size:,} entries are too many to list; "
                "the eigenvalues are available"
            )
        rates, directions = np.empty(self.positive), np.zeros((self.positive, *self.x.shape))
        index = 0
        for component in self._support.components:
            block = self.x[component.block].astype(float)
            for size, direction in (
                *_iterate_cycles(block),
                *_iterate_singular_modes(block, component.rank),
            ):
                rates[index] = float(self.H) * size
                directions[index][component.block] = direction / np.linalg.norm(direction)
                index += 1
        order = np.argsort(-rates, kind="stable")
        return rates[order], directions[order]

    def __len__(self) -> int:
        return self.positive + self.zero + self.negative

    def _texts(self) -> Iterator[tuple[str, int]]:
        if isinstance(self.H, Fraction):
            pairs = [(root.fraction or root.value.real, count) for root, count in self._roots]
        else:
            pairs = _cluster_rates(self._singular_rates)
        for value, count in self._list_multiplicities(self.H, pairs):
            yield f"{value:#.4g}" if value and isinstance(value, float) else str(value or 0), count

    @cached_property
    def _roots(self) -> list[tuple[Root, int]]:
        return (
            find_exact_roots(self._support.components, self.x, self.H) if self._pair_count else []
        )

    @cached_property
    def _singular_rates(self) -> list[float]:
        if not self._pair_count:
            return []
        singular_values: list[float] = []
        for states, signals in self._support.parts:
            if min(len(states), len(signals)) > 1:
                normalised, _, _ = _normalise_block(self.x[states][:, signals].astype(float))
                singular_values += np.linalg.svdvals(normalised)[1:].tolist()
        # The exact rank gives the number of non-zero singular values.
        H = float(self.H)
        return [H * size for size in sorted(singular_values, reverse=True)[: self._pair_count]]

    def _list_multiplicities(
        self, H: Any, pairs: Sequence[tuple[Any, int]]
    ) -> list[tuple[Any, int]]:
        value_counts = [
            (H, self.positive - self._pair_count),
            *pairs,
            (0.0 if isinstance(H, float) else Fraction(0), self.zero),
            *((-rate, count) for rate, count in reversed(pairs)),
            (-H, self.negative - self._pair_count),
        ]
        return [(value, count) for value, count in value_counts if count]


def _cluster_rates(rates: list[float]) -> list[tuple[Any, int]]:
    """Count sorted floats, taking those that differ only by rounding as equal."""
    clusters: list[tuple[Any, int]] = []
    for rate in rates:
        if clusters and clusters[-1][0] - rate <= _EIGENVALUE_TOLERANCE * rate:
            clusters[-1] = clusters[-1][0], clusters[-1][1] + 1
        else:
            clusters.append((rate, 1))
    return clusters


def _normalise_block(block: Floats) -> tuple[Floats, Floats, Floats]:
    """Return x_ij / √(x_i x_j), with the √x_i and the √x_j."""
    state_scales, signal_scales = np.sqrt(block.sum(axis=1)), np.sqrt(block.sum(axis=0))
    return block / state_scales[:, None] / signal_scales, state_scales, signal_scales


def _iterate_singular_modes(block: Floats, rank: int) -> Iterator[tuple[float, Floats]]:
    normalised, state_scales, signal_scales = _normalise_block(block)
    left, singular_values, right = np.linalg.svd(normalised, full_matrices=False)
    for mode in range(1, rank):
        yield (
            singular_values[mode],
            block * ((left[:, mode] / state_scales)[:, None] - right[mode] / signal_scales),
        )


def _iterate_cycles(block: Floats) -> Iterator[tuple[float, Floats]]:
    """Return a basis of the changes on the edges that preserve every x_i and x_j."""
    if min(block.shape) == 1:
        return
    rows, columns = np.nonzero(block)
    incidence = np.vstack(
        [
            np.equal.outer(range(size), endpoints)
            for size, endpoints in zip(block.shape, (rows, columns), strict=True)
        ]
    )
    reduced, scale, rank = fmpz_mat(incidence.astype(int).tolist()).rref()
    paths = np.array(reduced.tolist()[:rank], dtype=float) / int(scale)
    tree = (paths != 0).argmax(axis=1)
    for edge in np.setdiff1d(range(len(rows)), tree):
        cycle = np.zeros(block.shape)
        cycle[rows[tree], columns[tree]] = -paths[:, edge]
        cycle[rows[edge], columns[edge]] = 1
        yield 1.0, cycle
