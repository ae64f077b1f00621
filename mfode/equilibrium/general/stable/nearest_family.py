"""The stable family that each of many strategies lies near, found without a census.

Most strategies are near the face that a greedy guess gives. For the others, all faces are searched.
"""

from functools import cached_property

import numpy as np

from mfode.equilibrium.general.family import ModelFamily
from mfode.equilibrium.general.stable.enumeration import find_family_on_face
from mfode.equilibrium.general.stable.face_search import (
    Batch,
    Indices,
    compute_share_on_face,
    grow_faces,
    is_near_face,
    search_faces,
    select_rows,
)
from mfode.graphs.pattern_batches import LazyPatternClass, group_patterns
from mfode.model.contraction import Array, Strategies
from mfode.model.model import Model


class NearFamilies:
    """The lazily found families near float `strategies` ``[trial, what it sees..., option]``."""

    def __init__(self, model: Model, strategies: Strategies) -> None:
        self.model, self.strategies = model, strategies
        self._family_indices: dict[LazyPatternClass, int] = {}
        self._families: list[ModelFamily] = []

    @property
    def members(self) -> dict[ModelFamily, Indices]:
        """The trials near each family, up to relabelling. A trial near several is under one."""
        return self._assignment[0]

    @property
    def undecided(self) -> Indices:
        """The trials for which the search reached its limit before it found a family."""
        return self._assignment[1]

    @cached_property
    def _assignment(self) -> tuple[dict[ModelFamily, Indices], Indices]:
        model = self.model
        strategies = {name: np.asarray(self.strategies[name], float) for name in model.payoffs}
        faces = grow_faces(model, strategies)
        is_near = is_near_face(model, strategies, faces)
        family_indices = np.full(len(is_near), -1)
        family_indices[is_near] = self._find_family_indices(select_rows(faces, is_near))

        remaining = np.flatnonzero(family_indices < 0)
        rows, faces, truncated = search_faces(model, select_rows(strategies, remaining))
        trials, indices = remaining[rows], self._find_family_indices(faces)
        shares = compute_share_on_face(model, select_rows(strategies, trials), faces)
        for row in np.argsort(shares):  # the face with the greatest share is assigned last
            if indices[row] >= 0:
                family_indices[trials[row]] = indices[row]

        members = {
            family: np.flatnonzero(family_indices == index)
            for index, family in enumerate(self._families)
            if index in family_indices
        }
        return members, remaining[truncated][family_indices[remaining[truncated]] < 0]

    def _find_family_indices(self, faces: Batch) -> Array:
        """Return the index of each face's family in `_families`, or −1 if it is not stable."""
        indices = np.full(len(next(iter(faces.values()))), -1)
        for kind, rows in group_patterns(self.model, faces).items():
            if kind not in self._family_indices:
                face = tuple(kind.example[c.name].reshape(-1, c.size) for c in self.model.choices)
                family = find_family_on_face(self.model, face)
                self._family_indices[kind] = -1 if family is None else len(self._families)
                self._families += [] if family is None else [family]
            indices[rows] = self._family_indices[kind]
        return indices
