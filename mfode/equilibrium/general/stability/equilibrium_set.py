"""Nash equilibria that use the same options, and bounds on G over parts of that set.

A *mask* marks the options that may have a positive probability. An option's *margin* is the G of
a used option in its urn, less its own.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mfode.equilibrium.general.stability.gains import Gains
from mfode.equilibrium.linear.double_description import Polyhedron
from mfode.model.contraction import Array

MAX_VERTEX_COUNT = 256
MAX_EXACT_BOUND_SIZE = 5_000


class Bounds(NamedTuple):
    """Bounds on each option's G and margin."""

    min_gain: Array
    max_gain: Array
    min_margin: Array
    max_margin: Array


@dataclass(frozen=True, eq=False)
class EquilibriumSet:
    """The Nash equilibria in which exactly the options `used` are drawn and paid.

    Attributes
    ----------
    gains : Gains
    point : array
        One of the equilibria.
    used : array of bool
    is_point : bool
        Whether the set is limited to the strategies of `point` in the on-path urns.
    polytopes : list of Polyhedron, optional
        For two choices, the factors of the set's closure, with the vertices (1, σ, ...).
    """

    gains: Gains
    point: Array
    used: Array
    is_point: bool = False
    polytopes: list[Polyhedron] | None = None
    _vertex_cache: dict[bytes, list[Array] | None] = field(default_factory=dict)
    _intersection_cache: dict[tuple[bytes, bool], bool] = field(default_factory=dict)

    @cached_property
    def off_path(self) -> Array:
        """The options of the off-path urns."""
        return ~self.gains.select_urns(self.used)

    @cached_property
    def unused(self) -> Array:
        """The unused options of the other urns."""
        return ~self.used & ~self.off_path

    @cached_property
    def first_used(self) -> Array:
        """For each option, the first used option of its urn; in an off-path urn, itself."""
        return self.gains.find_first_options(self.used)

    @cached_property
    def one(self) -> Array:
        """The number 1, of the type of the entries of `point`, as an array."""
        return self.point[:1] * 0 + 1

    def make_unit_rows(self, choice: int, options: Array) -> Array:
        """Make a unit vector for each option of `choice` that is marked in `options`."""
        return self.gains.get_free_options(choice, options).unit_rows.copy()

    def make_step_rows(self, choice: int, support: Array, targets: Array) -> Array:
        """Make the steps from each urn's first option in `support` to its other `targets`."""
        first, options = self.gains.find_first_options(support), self.gains.slices[choice]
        targets = targets & (first != np.arange(len(first)))
        rows = self.make_unit_rows(choice, targets)
        rows[range(len(rows)), first[options][targets[options]] - options.start] = -1
        return rows

    def evaluate_margins(self, choice: int, rows: list[Array]) -> tuple[Array, Array]:
        """Compute G and the margins of `choice`, as `Gains.evaluate` does."""
        G, options = self.gains.evaluate(choice, rows), self.gains.slices[choice]
        return G, G[..., self.first_used[options] - options.start] - G

    def compute_bounds(self, point: Array, free: Array | None = None) -> Bounds:
        """Bound G and the margins where urns with `free` options mix those in any way.

        The other urns are as in `point`. Up to `MAX_EXACT_BOUND_SIZE` the bounds are attained.
        """
        if free is None or not free.any():
            return self._point_bounds if point is self.point else self._evaluate_point(point)
        choices = range(len(self.gains.slices))
        counts = [self.count_vertices(k, free) for k in choices]
        sums = [self._make_sum_rows(k, point, free) for k in choices]
        parts = [self._bound_choice(k, sums, counts) for k in choices]
        return Bounds(*map(np.concatenate, zip(*parts, strict=True)))

    def compute_max_margins(self, options: Array, free: Array) -> Array:
        """Compute ``compute_bounds(self.point, free).max_margin[options]``, for fewer choices."""
        choices = range(len(self.gains.slices))
        counts = [self.count_vertices(k, free) for k in choices]
        sums = [self._make_sum_rows(k, self.point, free) for k in choices]
        margins = np.zeros(len(free), object)
        for k in set(self.gains.choice_of[options].tolist()):
            margins[self.gains.slices[k]] = self._bound_choice(k, sums, counts)[-1]
        return margins[options]

    def preserves_ties(self, point: Array, face: Array) -> bool:
        """Return True if the used options of each urn gain equally on the whole `face`."""
        alternatives = self.used & (self.first_used != np.arange(len(point)))
        return self._is_zero_on_face(point, face, alternatives, 1)

    def stays_off_path(self, point: Array) -> bool:
        """Return True if off-path urns gain nothing for all off-path strategies."""
        return self._is_zero_on_face(point, self.off_path, self.off_path, 0)

    def passes_bounds(self, mask: Array, is_strict: bool) -> bool:
        """Apply the part of `may_intersect` that needs no vertices to be found."""
        if self.polytopes is not None:
            return True
        bounds = self.compute_bounds(self.point, self.select_free(mask))
        return self.are_positive(bounds.max_gain, bounds.max_margin, is_strict)

    def may_intersect(self, mask: Array, is_strict: bool) -> bool:
        """Return False if the set provably has no point within `mask`.

        If `is_strict`, only points at which each unused option has ρ < 1 count.
        """
        if (key := (mask.tobytes(), is_strict)) not in self._intersection_cache:
            self._intersection_cache[key] = self._test_intersection(mask, is_strict)
        return self._intersection_cache[key]

    def _test_intersection(self, mask: Array, is_strict: bool) -> bool:
        if not self.passes_bounds(mask, is_strict):
            return False
        if len(self.gains.slices) != 2:
            return True
        if (vertices := self.list_vertices(mask)) is None:
            return True
        if not self.covers_used(vertices):
            return False
        if self.polytopes is not None:
            # No margin is negative on these, so their sum is positive wherever a vertex is.
            if not is_strict:
                return True
            total = self._evaluate_point(np.concatenate([each.sum(axis=0) for each in vertices]))
            return self.are_positive(total.max_gain, total.max_margin, is_strict)
        pairs = [self.evaluate_margins(k, vertices) for k in (0, 1)]
        G, margins = (np.concatenate([each[k].max(axis=(0, 1)) for each in pairs]) for k in (0, 1))
        return self.are_positive(G, margins, is_strict)

    def covers_used(self, vertices: list[Array]) -> bool:
        """Return True if each choice has `vertices`, and each used option is positive in one."""
        is_drawn = np.concatenate([(each != 0).any(axis=0) for each in vertices])
        return all(map(len, vertices)) and bool(is_drawn[self.used].all())

    def list_vertices(self, mask: Array) -> list[Array] | None:
        """List for each choice the vertices of a polytope that holds the set within `mask`.

        Return None if there are too many.
        """
        if (key := mask.tobytes()) not in self._vertex_cache:
            self._vertex_cache[key] = self._find_vertices(mask)
        return self._vertex_cache[key]

    def find_robust_point(self) -> Array:
        """Find a point whose margins are positive for all off-path strategies, or else `point`."""
        if self.polytopes is None:
            return self.point
        centres = []
        for k, (polytope, options) in enumerate(
            zip(self.polytopes, self.gains.slices, strict=True)
        ):
            if self.off_path[options].any():
                G, margins = self._list_linear_forms(k)
                other = self.gains.slices[1 - k]
                forms = np.vstack([G[self.used[other]], margins[self.unused[other]]])
                urn_of = self.gains.urn_of[options]
                for urn in np.unique(urn_of[self.off_path[options]]):
                    forms[:, urn_of == urn] = forms[:, urn_of == urn].min(axis=1, keepdims=True)
                for form in forms:
                    if not len((polytope := _intersect_halfspace(polytope, form)).corners):
                        return self.point
            centres.append(polytope.centre[1 : 1 + options.stop - options.start])
        return np.concatenate(centres)

    def are_positive(self, G: Array, margins: Array, is_strict: bool) -> bool:
        """Return True if no unused option has a negative margin.

        If `is_strict`, those margins and the G of used options must be positive.
        """
        if is_strict:
            return bool((margins[self.unused] > 0).all() and (G[self.used] > 0).all())
        return bool((margins[self.unused] >= 0).all())

    def select_free(self, mask: Array) -> Array:
        """Mark the options in `mask` whose probabilities vary within the set."""
        return mask & self.off_path if self.is_point else mask

    def count_vertices(self, choice: int, free: Array) -> int:
        """Count the pure strategies of `choice` over the urns that have `free` options."""
        return self.gains.get_free_options(choice, free).vertex_count

    @cached_property
    def _point_bounds(self) -> Bounds:
        return self._evaluate_point(self.point)

    def _evaluate_point(self, point: Array) -> Bounds:
        G = self.gains.evaluate_point(point)
        margins = G[self.first_used] - G
        return Bounds(G, G, margins, margins)

    def _make_sum_rows(self, choice: int, point: Array, free: Array) -> tuple[Array, Array]:
        """Make groups of rows, and their starts. A vertex is the sum of one row of each group."""
        is_fixed, unit_rows, starts, _ = self.gains.get_free_options(choice, free)
        fixed = np.where(is_fixed, point[self.gains.slices[choice]], 0)
        return np.concatenate([fixed[None], unit_rows]), starts

    def make_vertex_rows(self, choice: int, point: Array, free: Array) -> Array:
        """Make the strategies that are pure on `free` options, and elsewhere as in `point`."""
        return _expand_sums(*self._make_sum_rows(choice, point, free))

    def _bound_choice(
        self, choice: int, sums: list[tuple[Array, Array]], counts: list[int]
    ) -> list[Array]:
        """Bound G and the margins of `choice`.

        The minimum of a sum over urns is the sum of the minima, so one choice needs no vertices.
        """
        groups = list(sums)
        others = sorted(set(range(len(sums))) - {choice}, key=counts.__getitem__, reverse=True)
        sizes = [len(groups[k][0]) for k in others[:1]] + [counts[k] for k in others[1:]]
        for k in others[1:] if math.prod(sizes) <= MAX_EXACT_BOUND_SIZE else ():
            groups[k] = _expand_sums(*sums[k]), np.array([0])
        bounds = []
        for values in self.evaluate_margins(choice, [rows for rows, _ in groups]):
            for extremum in (np.minimum, np.maximum):
                bound = values
                for k in others:
                    bound = extremum.reduceat(bound, groups[k][1], axis=k).sum(k, keepdims=True)
                bounds.append(bound.ravel())
        return bounds

    def _is_zero_on_face(self, point: Array, face: Array, tested: Array, quantity: int) -> bool:
        """Test whether G (`quantity` 0) or the margin (1) of each `tested` option vanishes."""
        rows = [
            np.vstack([point[options], self.make_step_rows(k, face, face)])
            for k, options in enumerate(self.gains.slices)
        ]
        return not any(
            (self.evaluate_margins(k, rows)[quantity][..., tested[options]] != 0).any()
            for k, options in enumerate(self.gains.slices)
            if tested[options].any()
        )

    def _list_linear_forms(self, choice: int) -> tuple[Array, Array]:
        """List the other of two choices' G and margins, ``[its option, option of choice]``."""
        G, other = self.gains.matrices[1 - choice], self.gains.slices[1 - choice]
        return G, G[self.first_used[other] - other.start] - G

    def _find_vertices(self, mask: Array) -> list[Array] | None:
        vertices, free = [], self.select_free(mask)
        for k, options in enumerate(self.gains.slices):
            if self.polytopes is not None:
                rows = self.polytopes[k].corners[:, 1 : 1 + options.stop - options.start]
                vertices.append(rows[(rows[:, ~mask[options]] == 0).all(axis=1)])
            elif self.count_vertices(k, free) > MAX_VERTEX_COUNT:
                return None
            else:
                rows = self.make_vertex_rows(k, self.point, free) * self.one
                is_linear = len(self.gains.slices) == 2
                vertices.append(self._cut_to_equilibria(k, rows, free) if is_linear else rows)
        return vertices

    def _cut_to_equilibria(self, choice: int, vertices: Array, free: Array) -> Array:
        """Cut a product of simplices by the other choice's Nash conditions, while it is small."""
        options, other = self.gains.slices[choice], self.gains.slices[1 - choice]
        urns = self.gains.urn_of[options][free[options]]
        corners = np.column_stack([self.one.repeat(len(vertices)), vertices])
        polytope = Polyhedron(corners, vertices[:, free[options]] == 0, len(urns) - len(set(urns)))
        G, margins = self._list_linear_forms(choice)
        for form in np.vstack([-G[self.off_path[other]], -margins[self.used[other]], margins]):
            if 0 < len(polytope.corners) <= MAX_VERTEX_COUNT:
                polytope = _intersect_halfspace(polytope, form)
        return polytope.corners[:, 1:]


def _expand_sums(rows: Array, starts: Array) -> Array:
    """Make each sum of one row from every group. The first group is the single row 0."""
    vertices = rows[:1]
    for start, stop in pairwise([*starts[1:].tolist(), len(rows)]):
        vertices = (vertices[:, None] + rows[start:stop]).reshape(-1, rows.shape[1])
    return vertices


def _intersect_halfspace(polytope: Polyhedron, form: Array) -> Polyhedron:
    """Keep the part where a linear `form` in σ is at least 0."""
    if (form >= 0).all():
        return polytope
    normal = np.zeros(polytope.corners.shape[1], object)
    normal[1 : 1 + len(form)] = form
    return polytope.cut(normal)
