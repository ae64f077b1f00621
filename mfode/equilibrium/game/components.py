"""The connected components of a support, and the equilibria that each one carries.

With B = A/w on a component, its equilibria are x_ij = B_ij u_i v_j / H for positive u and v with
Bᵀu = 1 and B v = 1. Here u_i = H x_i and v_j = H x_j. Equal rows or columns of B enter these
equations only through their sum, so they are solved for as one *group*.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import product

import numpy as np

from mfode.equilibrium.linear.polytope import Polytope
from mfode.errors import LimitError
from mfode.graphs.canonical import Groups, group_twins
from mfode.graphs.supports import ComponentIndices, Support, find_components
from mfode.graphs.symmetry import get_symmetry_group
from mfode.model.formulas import Array
from mfode.model.game import Game

GroupWeights = tuple[tuple[Fraction | None, ...], ...]

MAX_DISTINCT_LINES = 300
# Small polytopes recur across families. A cache lookup of a large one costs more than solving it.
_MAX_CACHED_ENTRIES = 25


@dataclass(frozen=True)
class ComponentSide:
    """The states or the signals of a component, with the polytope of their u or v.

    `weights` has a column for each of `groups`, and a row for each group of the other side.
    """

    groups: Groups
    weights: GroupWeights

    @cached_property
    def indices(self) -> list[int]:
        """The vertices, group by group: the order of all values on this side."""
        return [vertex for group in self.groups for vertex in group]

    @property
    def sizes(self) -> list[int]:
        """The size of each group."""
        return list(map(len, self.groups))

    @cached_property
    def polytope(self) -> Polytope:
        """The polytope of the groups' sums."""
        is_small = len(self.weights) * len(self.groups) <= _MAX_CACHED_ENTRIES
        return (_get_cached_polytope if is_small else Polytope)(self.weights)

    def compute_centre(self) -> Array:
        """Return the centre of the polytope, shared equally within each group."""
        shares = np.array(self.polytope.centre, dtype=object) / self.sizes
        return np.repeat(shares, self.sizes)

    def list_vertices(self) -> list[Array]:
        """Return the vertices of the closure: each group's sum is on one of its members."""
        starts = np.cumsum([0, *self.sizes]).tolist()
        vertices = []
        for sums in self.polytope.vertices:
            used = [group for group, value in enumerate(sums) if value]
            for members in product(*(range(starts[group], starts[group + 1]) for group in used)):
                vertex = np.full(starts[-1], Fraction(0))
                vertex[list(members)] = [sums[group] for group in used]
                vertices.append(vertex)
        return vertices

    def count_vertices(self) -> int:
        """Return the number of vertices of the closure."""
        sizes = np.array(self.sizes, dtype=object)
        return sum(sizes[np.array(sums) != 0].prod() for sums in self.polytope.vertices)

    def sample_point(self, draw_shares: Callable[[int], Array]) -> Array:
        """Draw a point of the polytope, and split each group's sum by shares that are drawn."""
        sums = self.polytope.sample_points(draw_shares)
        parts = [sums[..., [group]] * draw_shares(size) for group, size in enumerate(self.sizes)]
        return np.concatenate(parts, axis=-1)

    def sum_by_group(self, values: Array, axis: int = 0) -> Array:
        """Sum `values` along `axis` within each group."""
        return np.add.reduceat(values, np.cumsum([0, *self.sizes[:-1]]), axis=axis)


@dataclass(frozen=True)
class Component:
    """A connected component that has at least one edge."""

    states: ComponentSide
    signals: ComponentSide

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of states and signals."""
        return len(self.states.indices), len(self.signals.indices)

    @cached_property
    def block(self) -> tuple[Array, ...]:
        """The index of its rows and columns in a matrix."""
        return np.ix_(self.states.indices, self.signals.indices)

    @property
    def rank(self) -> int:
        """The rank of B."""
        return self.signals.polytope.rank

    @cached_property
    def H(self) -> Fraction:
        """The component's term of H, which is Σu and Σv."""
        return self.signals.polytope.total

    @cached_property
    def inverse_weights(self) -> Array:
        """B, between groups."""
        rows = self.signals.weights
        return np.array([[Fraction(0) if w is None else 1 / w for w in row] for row in rows])

    def find_unsolvable_side(self) -> ComponentSide | None:
        """Return the side, if any, whose equations have no positive solution."""
        # The side with fewer unknowns is more likely to be infeasible, and faster to decide.
        sides = sorted((self.signals, self.states), key=lambda side: len(side.groups))
        return next((side for side in sides if not side.polytope.is_solvable), None)

    def compute_entries(self, u: Array, v: Array) -> Array:
        """Compute B_ij u_i v_j, over any leading axes of floats. The sum is the component's H."""
        inverses, edges = self._expanded_inverse_weights
        if u.dtype != object:
            return inverses.astype(u.dtype) * u[..., :, None] * v[..., None, :]
        # Products of fractions are slow, and at a corner most of them are 0.
        rows, columns = np.nonzero(edges & u.astype(bool)[:, None] & v.astype(bool))
        block = np.full(edges.shape, Fraction(0))
        block[rows, columns] = inverses[rows, columns] * u[rows] * v[columns]
        return block

    @cached_property
    def _expanded_inverse_weights(self) -> tuple[Array, Support]:
        """B with a row for each state and a column for each signal, and where it is not 0."""
        rows = self.inverse_weights.repeat(self.states.sizes, axis=0)
        inverses = rows.repeat(self.signals.sizes, axis=1)
        return inverses, inverses.astype(bool)


@dataclass(frozen=True, eq=False)
class Decomposition:
    """A support that carries equilibria of potential H, decomposed lazily."""

    game: Game
    edges: Support
    H: Fraction

    @cached_property
    def parts(self) -> list[ComponentIndices]:
        """The indices of the states and of the signals in each connected component."""
        return find_components(self.edges)

    @cached_property
    def components(self) -> list[Component]:
        """The connected components, with their polytopes."""
        return split_support(self.game, self.edges)

    @cached_property
    def centre(self) -> Array:
        """The equilibrium at the centres of the polytopes, as a read-only array."""
        blocks = [
            part.compute_entries(
                part.states.compute_centre() / self.H, part.signals.compute_centre()
            )
            for part in self.components
        ]
        point = join_blocks(self.game.shape, self.components, blocks)
        point.flags.writeable = False
        return point


def split_support(game: Game, support: Support) -> list[Component]:
    """Find the components of a support, in the order of their first states."""
    edge_colours: Array = (
        support if game.has_constant_w else (get_symmetry_group(game).colours + 1) * support
    )
    state_groups, signal_groups = group_twins(edge_colours), group_twins(edge_colours.T)
    first_states = [group[0] for group in state_groups]
    first_signals = [group[0] for group in signal_groups]
    edges = support[np.ix_(first_states, first_signals)]
    has_edge = edges.tolist()

    components = []
    for rows, columns in find_components(edges):
        if max(len(rows), len(columns)) > MAX_DISTINCT_LINES:
            raise LimitError(
                f"a component can have at most {MAX_DISTINCT_LINES} distinct rows and as many "
                f"distinct columns, not {len(rows)}×{len(columns)}"
            )
        weights = tuple(
            tuple([w[first_signals[column]] if in_row[column] else None for column in columns])
            for w, in_row in ((game.w[first_states[row]], has_edge[row]) for row in rows)
        )
        states = ComponentSide(
            tuple(state_groups[row] for row in rows), tuple(zip(*weights, strict=True))
        )
        signals = ComponentSide(tuple(signal_groups[column] for column in columns), weights)
        components.append(Component(states, signals))
    return components


def join_blocks(
    shape: tuple[int, int], components: Sequence[Component], blocks: Sequence[Array]
) -> Array:
    """Insert one block for each component into a matrix ``[..., states, signals]`` of zeros."""
    matrix = np.full((*blocks[0].shape[:-2], *shape), Fraction(0), dtype=blocks[0].dtype)
    for component, block in zip(components, blocks, strict=True):
        rows, columns = component.block
        matrix[..., rows, columns] = block
    return matrix


@lru_cache(maxsize=4_096)
def _get_cached_polytope(weights: GroupWeights) -> Polytope:
    return Polytope(weights)
