"""The two players of a model, and their best-response polyhedra.

With two choices, each one's G is linear in the other's strategy. So the points (σ, v), where v is
at least every G that σ gives in each of the other's urns, form a polyhedron. A pair of strategies
is a Nash equilibrium exactly when each used option meets its inequality in the other's polyhedron.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from mfode.equilibrium.linear.double_description import Polyhedron
from mfode.errors import LimitError
from mfode.model.contraction import Array, compute_payoff_gradient
from mfode.model.model import Model
from mfode.model.moves import Choice

MAX_VERTICES = 150_000


@dataclass(frozen=True, eq=False)
class PlayerGains:
    """One of two players. Its allowed options are indexed consecutively through all its urns.

    ``gains @ strategy`` is its G against the other's strategy.
    """

    choice: Choice
    gains: Array

    @cached_property
    def urn_of(self) -> Array:
        """The urn of each option."""
        return np.flatnonzero(self.choice.allowed) // self.choice.size

    @cached_property
    def urns(self) -> list[Array]:
        """The options of each urn."""
        return [np.flatnonzero(self.urn_of == urn) for urn in range(self.choice.situations)]

    def unflatten(self, values: Array) -> Array:
        """Reshape ``[..., option]`` to ``[..., what it sees..., option]``, with 0 if forbidden."""
        array = np.zeros((*values.shape[:-1], *self.choice.shape), dtype=values.dtype)
        array[..., self.choice.allowed] = values
        return array


def build_players(model: Model) -> list[PlayerGains]:
    """Return the model's two players, with exact gains."""
    players = []
    for own, other in (model.choices, model.choices[::-1]):
        option_count = int(other.allowed.sum())
        unit_strategies = np.full((option_count, *other.shape), Fraction(0))
        unit_strategies[(np.arange(option_count), *np.nonzero(other.allowed))] = Fraction(1)
        strategies = {own.name: np.ones(own.shape, dtype=object), other.name: unit_strategies}
        players.append(
            PlayerGains(own, compute_payoff_gradient(model, strategies, own.name)[:, own.allowed].T)
        )
    return players


def convert_gains(players: list[PlayerGains], convert: Callable[[Any], Any]) -> list[PlayerGains]:
    """Return `players` with `convert` applied to each entry of their gains."""
    return [PlayerGains(each.choice, np.frompyfunc(convert, 1, 1)(each.gains)) for each in players]


def build_best_response_polyhedron(
    own: PlayerGains, other: PlayerGains
) -> tuple[Polyhedron, Array]:
    """Return the vertices (1, σ, v) for `own`, and the best responses of `other` at each."""
    option_count, urn_count, zero = len(own.urn_of), len(other.urns), other.gains[0, 0] * 0
    pure_strategies = np.array(list(product(*own.urns)))
    first_options = [urn[0] for urn in other.urns]
    # At the start, v is bounded only by the first option of each urn, and has a ray for each.
    corners = np.full((len(pure_strategies) + urn_count, 1 + option_count + urn_count), zero)
    corners[: len(pure_strategies), 0] = corners[
        np.arange(len(pure_strategies))[:, None], 1 + pure_strategies
    ] = zero + 1
    corners[: len(pure_strategies), -urn_count:] = (
        other.gains[first_options][:, pure_strategies].sum(axis=2).T
    )
    corners[range(-urn_count, 0), range(-urn_count, 0)] = zero + 1
    is_first_best = np.vstack(
        [np.ones((len(pure_strategies), urn_count), bool), ~np.eye(urn_count, dtype=bool)]
    )
    tight = np.hstack([corners[:, :-urn_count] == 0, is_first_best])
    polyhedron = Polyhedron(corners, tight, option_count - len(own.urns) + urn_count)
    other_options = [option for urn in other.urns for option in urn[1:]]
    for option in other_options:
        normal = np.concatenate([[zero], -other.gains[option], np.full(urn_count, zero)])
        normal[other.urn_of[option] - urn_count] = zero + 1
        polyhedron = polyhedron.cut(normal)
        if len(polyhedron.corners) > MAX_VERTICES:
            raise LimitError(
                f"the best responses to {own.choice.name} change at over {MAX_VERTICES:,} of its "
                "strategies: forbid some options, or ask about one point (classify)"
            )
    polyhedron = polyhedron.select(~polyhedron.tight[:, 0])
    option_columns = 1 + option_count + np.argsort(first_options + other_options)
    return polyhedron, polyhedron.tight[:, option_columns]
