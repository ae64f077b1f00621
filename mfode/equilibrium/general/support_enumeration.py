"""Every family of Nash equilibria of a model with two choices.

A family's closure is the product of one face of each best-response polyhedron. The search decides
the urns one by one: each is off-path, or uses some set of options. Each decision drops vertices
from both faces, and a branch ends when the rest no longer give every used option a share and every
on-path urn a gain. Branches that are relabellings of each other are followed once.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mfode.equilibrium.general.best_response import PlayerGains, build_best_response_polyhedron
from mfode.equilibrium.general.family import Stability
from mfode.equilibrium.general.stability.decision import decide_stability
from mfode.equilibrium.general.stability.equilibrium_set import EquilibriumSet
from mfode.equilibrium.general.stability.gains import PathGains
from mfode.equilibrium.general.two_player_stability import (
    PlayerFace,
    classify_mixing,
    compute_dimension,
)
from mfode.errors import LimitError
from mfode.graphs.pattern_batches import group_patterns
from mfode.graphs.patterns import count_relabellings
from mfode.model.contraction import Array
from mfode.model.model import Model

MAX_BRANCHES = 30_000

_USED, _OFF_PATH = 1, 2


class EnumeratedFamily(NamedTuple):
    """A family, with its point in the numbers of the search."""

    support: dict[str, Array]
    point: dict[str, Array]
    dimension: int
    stability: Stability
    note: str
    may_attract: bool


class _SearchNode(NamedTuple):
    """A branch of the search. A set of vertices is a bitset, with one bit for each vertex.

    `vertices` must intersect each of `required_sets`. `option_codes` covers the decided options.
    """

    vertices: int
    required_sets: tuple[int, ...]
    option_codes: tuple[int, ...]

    def narrow(
        self, vertex_mask: int, required_sets: tuple[int, ...], *option_codes: int
    ) -> Iterator["_SearchNode"]:
        """Yield the branch after one more decision, unless that leaves no equilibrium."""
        vertices, required_sets = self.vertices & vertex_mask, required_sets + self.required_sets
        if all(vertices & required for required in required_sets):
            yield _SearchNode(vertices, required_sets, self.option_codes + option_codes)


def find_families(model: Model, players: list[PlayerGains]) -> list[EnumeratedFamily]:
    """Find one family of each class. The gains of `players` must not be negative."""
    sides = _filter_matched_vertices([_build_side(*players), _build_side(*players[::-1])])
    starts = [0, len(sides[0].best), len(sides[0].best) + len(sides[1].best)]

    def to_vertex_bits(side: int, chosen: Any) -> int:
        return _to_bits(chosen) << starts[side]

    all_vertices = [
        to_vertex_bits(k, np.ones(len(side.best), bool)) for k, side in enumerate(sides)
    ]
    branches = [_SearchNode(sum(all_vertices), tuple(all_vertices), ())]
    for own, other in ((0, 1), (1, 0)):
        for urn, options in enumerate(players[own].urns):
            on_path = to_vertex_bits(other, sides[other].best_gains[:, urn] != 0)
            off_path = [
                each
                for branch in branches
                for each in branch.narrow(~on_path, (), *[_OFF_PATH] * len(options))
            ]
            branches = [each for branch in branches for each in branch.narrow(-1, (on_path,))]
            for option in options:
                using = to_vertex_bits(own, sides[own].strategies[:, option] != 0)
                best = to_vertex_bits(other, sides[other].best[:, option]) | all_vertices[own]
                branches = [
                    each
                    for branch in branches
                    for decision in ((best, (using,), _USED), (~using, (), 0))
                    for each in branch.narrow(*decision)
                ]
                _check_branch_count(model, len(branches))
            branches = _deduplicate_branches(model, players, branches + off_path)
    families, gains = [], PathGains.from_players(players)
    for branch in branches:
        kept = np.split(_from_bits(branch.vertices, starts[2]), starts[1:2])
        option_codes = np.split(np.array(branch.option_codes), [len(players[0].urn_of)])
        faces = [
            side._replace(face=side.face.select(rows), best=side.best[rows], used=m == _USED)
            for side, rows, m in zip(sides, kept, option_codes, strict=True)
        ]
        families.append(_classify_family(gains, faces))
    return families


def _classify_family(gains: PathGains, sides: list[PlayerFace]) -> EnumeratedFamily:
    centre = np.concatenate([side.centre for side in sides])
    used = np.concatenate([side.used for side in sides])
    equilibria = EquilibriumSet(gains, centre, used, polytopes=[side.face for side in sides])
    stability, reason, point, may_attract = decide_stability(equilibria, classify_mixing(sides))
    support = {side.own.choice.name: side.own.unflatten(side.used) for side in sides}
    note = reason if stability == "undecided" else ""
    dimension = compute_dimension(sides)
    return EnumeratedFamily(
        support, gains.unflatten(point), dimension, stability, note, may_attract
    )


def _build_side(own: PlayerGains, other: PlayerGains) -> PlayerFace:
    return PlayerFace(
        own, other, *build_best_response_polyhedron(own, other), np.ones(len(own.urn_of), bool)
    )


def _filter_matched_vertices(sides: list[PlayerFace]) -> list[PlayerFace]:
    """Keep only the vertices that form an equilibrium with some vertex of the other player."""
    kept = []
    for side, other in (sides, sides[::-1]):
        # A partner must find our used options best, and must leave our worse responses unused.
        requirements = np.hstack([side.strategies != 0, ~side.best])
        satisfying = list(map(_to_bits, np.hstack([other.best, other.strategies == 0]).T))
        has_partner = np.zeros(len(requirements), bool)
        for vertex, row in enumerate(requirements):
            partners = -1
            for requirement in np.flatnonzero(row).tolist():
                partners &= satisfying[requirement]
            has_partner[vertex] = partners != 0
        kept.append(side._replace(face=side.face.select(has_partner), best=side.best[has_partner]))
    return kept


def _deduplicate_branches(
    model: Model, players: list[PlayerGains], branches: list[_SearchNode]
) -> list[_SearchNode]:
    if count_relabellings(model) == 1:
        return branches
    option_codes = np.zeros((len(branches), sum(len(each.urn_of) for each in players)), int)
    option_codes[:, : len(branches[0].option_codes)] = [branch.option_codes for branch in branches]
    parts = np.split(option_codes, [len(players[0].urn_of)], axis=1)
    patterns = {c.choice.name: c.unflatten(part) for c, part in zip(players, parts, strict=True)}
    return [
        branches[first] for first in sorted(m[0] for m in group_patterns(model, patterns).values())
    ]


def _check_branch_count(model: Model, count: int) -> None:
    if count > MAX_BRANCHES:
        raise LimitError(
            f"the {model} has so many ties that over {MAX_BRANCHES:,} supports carry equilibria: "
            "forbid or merge options that make no difference, or ask about one point (classify)"
        )


def _to_bits(flags: Array) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _from_bits(bits: int, count: int) -> Array:
    packed = np.frombuffer(bits.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").astype(bool)
