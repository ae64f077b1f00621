"""Candidates for the stable faces of any model, from the supports of all its choices but one.

Those supports are taken up to relabelling. In each urn of the remaining choice, options whose G
agree on the whole face are used together or not at all, and never if another is always as good.
"""

import math
from collections.abc import Iterator
from functools import reduce
from itertools import product

import numpy as np

from mfode.equilibrium.general.stable.integer_payoffs import (
    HASH_MODULUS,
    Face,
    Mask,
    PayoffPaths,
    SearchLimitError,
    count_vertices,
    hash_rows,
    list_vertices,
)
from mfode.equilibrium.linear.simplex_method import Integers
from mfode.graphs.pattern_batches import group_patterns
from mfode.graphs.patterns import count_relabellings
from mfode.model.model import Model

MAX_CLASSES = 10_000
MAX_VERTICES = 10_000
MAX_RESPONSES = 300_000


def list_constant_faces(model: Model) -> Iterator[Face]:
    """Yield faces on which the payoff may be constant, at least one of each stable class."""
    allowed = [choice.allowed.reshape(-1, choice.size) for choice in model.choices]
    counts = [math.prod(2**k - 1 for k in each.sum(axis=1).tolist()) for each in allowed]
    free = counts.index(max(counts))
    others = {k: each for k, each in enumerate(allowed) if k != free}
    if (
        count_vertices(others) > MAX_VERTICES
        or count_vertices({free: allowed[free]}) > MAX_RESPONSES
        or math.prod(counts) // counts[free] > MAX_CLASSES * count_relabellings(model)
    ):
        raise SearchLimitError("its choices have too many supports")
    paths = PayoffPaths(model)
    for face in zip(*_list_support_classes(model, others), strict=True):
        G = paths.compute_gradient(list_vertices({k: face[k] for k in others}), free)
        urns = [_find_undominated_groups(G[:, urn], row) for urn, row in enumerate(allowed[free])]
        hashes = hash_rows(np.moveaxis(G - G[0], 0, -1))
        by_urn = (
            urn_hashes[groups.argmax(axis=1)]
            for urn_hashes, groups in zip(hashes, urns, strict=True)
        )
        sums = reduce(lambda total, term: np.add.outer(total, term).ravel() % HASH_MODULUS, by_urn)
        for index in np.flatnonzero(sums == 0).tolist():
            used: list[Mask] = []
            for groups in urns[::-1]:
                index, digit = divmod(index, len(groups))
                used.insert(0, groups[digit])
            yield (*face[:free], np.array(used), *face[free + 1 :])


def select_representatives(model: Model, faces: Face) -> Face:
    """Select the first of each class of relabellings from `faces` ``[face, urn, option]``."""
    pairs = zip(model.choices, faces, strict=True)
    patterns = {choice.name: used.reshape(-1, *choice.shape) for choice, used in pairs}
    first_indices = sorted(members[0] for members in group_patterns(model, patterns).values())
    return tuple(used[first_indices] for used in faces)


def _list_support_classes(model: Model, allowed: dict[int, Mask]) -> Face:
    """Fill one urn at a time, and keep one of each class of the partly filled faces."""
    faces = tuple(np.zeros((1, choice.situations, choice.size), bool) for choice in model.choices)
    for choice, rows in allowed.items():
        for urn, row in enumerate(rows):
            subsets = np.array(list(product(*([False, True][: 1 + each] for each in row)))[1:])
            count = len(faces[0])
            faces = tuple(used.repeat(len(subsets), axis=0) for used in faces)
            faces[choice][:, urn] = np.tile(subsets, (count, 1))
            faces = select_representatives(model, faces)
    return faces


def _find_undominated_groups(G: Integers, allowed: Mask) -> Mask:
    """Find the undominated groups of options that have equal `G` at every vertex."""
    is_no_worse = (G[:, :, None] >= G[:, None, :]).all(axis=0) & allowed[:, None]
    is_tied = is_no_worse & is_no_worse.T
    is_best = allowed & ~(is_no_worse & ~is_tied).any(axis=0)
    return is_tied[is_best & (is_tied.argmax(axis=1) == np.arange(len(allowed)))]
