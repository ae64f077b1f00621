"""A family: all the equilibria, or all the points of Λ, that have one support.

With B = A/w on the support A, the equilibria are x_ij = B_ij u_i v_j / H for positive u and v
with Bᵀu = 1 and B v = 1. So a family is the product of two open polytopes, and H = Σu = Σv is
constant on it (Lemma 5.6). On Λ each component may also take any share of the mass.
"""

import html
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.attributes import convert_property_errors
from mfode.base.numbers import to_count
from mfode.base.seeds import RandomSource, to_seed
from mfode.equilibrium.game.components import Component, Decomposition, join_blocks
from mfode.equilibrium.game.invasion import Invasion, can_resist, compute_invasion
from mfode.equilibrium.game.limits import check_members
from mfode.equilibrium.game.spectrum import Spectrum
from mfode.errors import LimitError
from mfode.graphs.classes import graph_class
from mfode.graphs.column_codes import get_column_coding
from mfode.graphs.networkx_conversion import to_graph
from mfode.graphs.property_p import has_property_p
from mfode.graphs.supports import ComponentIndices, Support, SupportRows, classify_component
from mfode.graphs.symmetry import get_symmetry_group
from mfode.model.formulas import Array
from mfode.model.game import Game

if TYPE_CHECKING:
    import networkx as nx

    from mfode.equilibrium.game.parametrisation import Parametrisation

MAX_EXACT_ENTRIES = 2_000_000
MAX_SAMPLED_ENTRIES = 50_000_000
_MAX_RANDOM_WEIGHT = 100


@convert_property_errors
@dataclass(frozen=True, repr=False)
class Family:
    """The equilibria with one support: Γ_θ of §5.1, or Λ_θ if `has_free_masses`.

    Instances come from `equilibria`, `check_support` or `classify`. Exact points are numpy arrays
    of `Fraction`. On Λ, the central point, spectrum and stability are those of the equilibria in
    it.

    Attributes
    ----------
    game : Game
    support : tuple of tuple of int
        The 0/1 matrix of the edges, with states as rows.
    H : Fraction
        The communication potential, the same at every point.
    rank : int
        The rank of every point, as a matrix.
    component_count : int
        The number of connected components that have an edge.
    has_free_masses : bool
        Whether this is a family of Λ, where each component may take any share of the mass.
    """

    game: Game
    support: SupportRows
    H: Fraction
    rank: int
    component_count: int
    has_free_masses: bool = False
    _known_copies: int | None = field(default=None, compare=False)

    @cached_property
    def copies(self) -> int:
        """The number of labelled families in its class: its relabellings that preserve w."""
        if self._known_copies is None and self.stable:
            return graph_class(self.game, self._edges).copies
        return (
            self._known_copies
            or get_symmetry_group(self.game).compute_canonical_support(self._edges)[1]
        )

    @property
    def dimension(self) -> int:
        """The number of free parameters."""
        return self.lambda_dimension - (0 if self.has_free_masses else self.component_count - 1)

    @property
    def lambda_dimension(self) -> int:
        """The dimension of the part of Λ with this support."""
        return sum(self.face) - 2 * self.rank + self.component_count - 1

    @cached_property
    def face(self) -> tuple[int, int]:
        """The numbers of states and of signals that are used."""
        return sum(map(any, self.support)), sum(map(any, zip(*self.support, strict=True)))

    @property
    def on_boundary(self) -> bool:
        """Whether some state or signal is unused, so that the family lies on ∂Δ."""
        return self.face != self.game.shape

    @cached_property
    def unstable_dimension(self) -> int:
        """The number of positive eigenvalues, the same at every equilibrium of the family."""
        return sum(map(sum, self.support)) - sum(self.face) + self.rank

    @property
    def stable(self) -> bool:
        """Whether no eigenvalue is positive (Definition 5.3); on ∂Δ, within the face."""
        return self.unstable_dimension == 0

    @property
    def has_property_p(self) -> bool:
        """Whether the graph has (P) of Definition 2.3, which no graph on ∂Δ does."""
        return has_property_p(self._edges)

    @cached_property
    def label(self) -> str:
        """A short description. Stable classes have distinct ones; others may share theirs."""
        if self.stable:
            with suppress(LimitError):  # too large to relabel, so use the generic label
                return graph_class(self.game, self._edges).label
        blocks = (self._edges[np.ix_(*part)] for part in self.parts)
        names = Counter(map(_label_component, sorted(blocks, key=lambda block: -block.sum())))
        return ", ".join(
            name if count == 1 else f"{count} × {name}" for name, count in names.items()
        )

    @property
    def synonyms(self) -> dict[str, tuple[str, ...]]:
        """Each state that sends several signals, with those signals, by name."""
        return _find_multiple_neighbours(self.support, self.game.states, self.game.signals)

    @property
    def bottlenecks(self) -> dict[str, tuple[str, ...]]:
        """Each signal that several states send, with those states, by name."""
        return _find_multiple_neighbours(
            self._edges.T.tolist(), self.game.signals, self.game.states
        )

    @property
    def graph(self) -> "nx.Graph":
        """The networkx graph, with the central point as the edges' ``weight``."""
        return to_graph(self.game, self._edges, self.point)

    @property
    def parts(self) -> list[ComponentIndices]:
        """The indices of the states and of the signals in each connected component."""
        return self._decomposition.parts

    @property
    def components(self) -> list[Component]:
        """The connected components, with their polytopes."""
        return self._decomposition.components

    @property
    def point(self) -> Array:
        """A central exact equilibrium, as a read-only array.

        Its u and v are the means of their polytopes' vertices, with equal rows or columns taken
        as one and sharing equally. If there are too many vertices to list, it is an arbitrary point
        of the family.
        """
        return self._decomposition.centre

    @cached_property
    def spectrum(self) -> Spectrum:
        """The exact spectrum at the central point; on ∂Δ, within the face."""
        zero, pairs = sum(self.face) - 2 * self.rank, self.rank - self.component_count
        negative = prod(self.face) - self.unstable_dimension - zero
        return Spectrum(self.H, self.unstable_dimension, zero, negative, pairs, self._decomposition)

    @property
    def invasion(self) -> Invasion | None:
        """The invasion rates at the central point, or None off ∂Δ."""
        return compute_invasion(self.game, self.point, self.H)

    @property
    def can_resist_invasion(self) -> bool | None:
        """Whether all invasion rates are negative at some equilibrium, or None off ∂Δ."""
        return can_resist(self.game, self.components) if self.on_boundary else None

    @cached_property
    def parametrisation(self) -> "Parametrisation":
        """The family in sympy: a point in free parameters, their inequalities, the spectrum."""
        from mfode.equilibrium.game.parametrisation import build_parametrisation

        return build_parametrisation(self._decomposition, self.spectrum, self.has_free_masses)

    def extreme_points(self) -> list[Array]:
        """List the exact corners of the family's closure, where u and v are vertices.

        They are equilibria with smaller supports, often on ∂Δ. On Λ, one component holds all
        the mass of a corner.
        """
        counts = [
            part.states.count_vertices() * part.signals.count_vertices() for part in self.components
        ]
        count = sum(counts) if self.has_free_masses else prod(counts)
        if count * self._edges.size > MAX_EXACT_ENTRIES:
            raise LimitError(
                f"extreme_points: the result exceeds {MAX_EXACT_ENTRIES:,} entries; "
                "call sample() instead"
            )
        totals = [part.H if self.has_free_masses else self.H for part in self.components]
        corners = [
            [
                part.compute_entries(u, v)
                for u, v in product(
                    [u / total for u in part.states.list_vertices()], part.signals.list_vertices()
                )
            ]
            for part, total in zip(self.components, totals, strict=True)
        ]
        if not self.has_free_masses:
            return [
                join_blocks(self.game.shape, self.components, blocks)
                for blocks in product(*corners)
            ]
        return [
            join_blocks(self.game.shape, [part], [block])
            for part, blocks in zip(self.components, corners, strict=True)
            for block in blocks
        ]

    def sample(self, size: int | None = None, *, rng: RandomSource = None) -> NDArray[np.float64]:
        """Draw points of the family, as floats ``[size, states, signals]`` or one matrix.

        The distribution covers the whole family. For the equilibria on a star forest it is uniform,
        and in general it is not.
        """
        max_size = MAX_SAMPLED_ENTRIES // self._edges.size
        sample_count = (
            None if size is None else to_count(size, "the size", minimum=0, maximum=max_size)
        )
        generator = np.random.default_rng(to_seed(rng))
        return self._sample_points(lambda count: generator.dirichlet(np.ones(count), sample_count))

    def random_point(self, *, rng: RandomSource = None) -> Array:
        """Draw an exact point of the family."""
        generator = np.random.default_rng(to_seed(rng))

        def draw_shares(count: int) -> Array:
            weights = generator.integers(1, _MAX_RANDOM_WEIGHT, count).astype(object)
            return weights * Fraction(1, weights.sum())

        return self._sample_points(draw_shares)

    def members(self) -> Iterator["Family"]:
        """Iterate over the `copies` labelled families of this one's class."""
        check_members(self.game)
        supports = get_column_coding(self.game).iterate_orbit(self.support)
        return (replace(self, support=support) for support in supports)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes that do not depend on a point, as JSON data."""
        names = "support copies H dimension stable has_property_p unstable_dimension label"
        if self.on_boundary:
            names += " can_resist_invasion"
        return {name: getattr(self, name) for name in names.split()}

    def __repr__(self) -> str:
        stability = "stable" if self.stable else "unstable"
        qualifier = " within its face" if self.on_boundary else ""
        return (
            f"<Family H = {self.H}, dimension {self.dimension}, "
            f"{stability}{qualifier}: {self.label}>"
        )

    def _repr_html_(self) -> str:
        rows = "\n".join(" ".join(map(str, row)) for row in self.support)
        return f"<p>{html.escape(repr(self)[1:-1])}</p><pre>{rows}</pre>"

    @cached_property
    def _edges(self) -> Support:
        return np.array(self.support, dtype=bool)

    @cached_property
    def _decomposition(self) -> Decomposition:
        return Decomposition(self.game, self._edges, self.H)

    def _sample_points(self, draw_shares: Callable[[int], Array]) -> Array:
        masses = draw_shares(self.component_count)
        totals = np.array([part.H for part in self.components], dtype=masses.dtype)
        scales = masses / totals if self.has_free_masses else np.full_like(masses, 1 / self.H)
        blocks = [
            part.compute_entries(
                part.states.sample_point(draw_shares) * scales[..., [index]],
                part.signals.sample_point(draw_shares),
            )
            for index, part in enumerate(self.components)
        ]
        return join_blocks(self.game.shape, self.components, blocks)


def _label_component(block: Support) -> str:
    states, signals = block.shape
    size = f"{states}×{signals}"
    if (kind := classify_component(states, signals)) == "mixed":
        return f"complete {size}" if block.all() else f"{size} with {block.sum()} edges"
    leaves = f"{signals} signals" if kind == "synonym" else f"{states} states"
    return kind if kind == "pair" else f"{kind} ({leaves})"


def _find_multiple_neighbours(
    rows: Any, names: tuple[str, ...], neighbour_names: tuple[str, ...]
) -> dict[str, tuple[str, ...]]:
    return {
        name: tuple(other for other, has_edge in zip(neighbour_names, row, strict=True) if has_edge)
        for name, row in zip(names, rows, strict=True)
        if sum(row) > 1
    }
