"""The test of one support for an equilibrium: a point, or a certificate that there is none.

With B = A/w on the support A, an equilibrium needs positive u and v with Bᵀu = 1 and B v = 1.
Multipliers y on the states with yᵀB ≥ 0 and Σy ≤ 0, not all of them equalities, rule out v:
they would give 0 ≤ yᵀB v = Σy ≤ 0 with one inequality strict. Likewise on the signals for u.
"""

import html
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from math import lcm
from typing import Literal, NamedTuple

from flint import fmpz_mat
from numpy.typing import ArrayLike

from mfode.equilibrium.game.components import (
    MAX_DISTINCT_LINES,
    Component,
    ComponentSide,
    split_support,
)
from mfode.equilibrium.game.family import Family
from mfode.equilibrium.linear.simplex_method import to_integers
from mfode.errors import InputError
from mfode.graphs.supports import Support, find_components, to_support, to_tuples
from mfode.model.formulas import Array
from mfode.model.game import Game, check_game

_MAX_DISPLAYED_TERMS = 8


class Certificate(NamedTuple):
    """Integers y, one for each state or for each signal, that rule out an equilibrium.

    On the states, Σ_i y_i B_ij ≥ 0 for every signal j and Σ y_i ≤ 0, and at least one of these
    is strict. On the signals, read Bᵀ for B. An unused vertex has 0.
    """

    side: Literal["states", "signals"]
    multipliers: tuple[int, ...]


@dataclass(frozen=True, repr=False)
class SupportVerdict:
    """Whether a support carries an equilibrium; true in an ``if`` when it does.

    Attributes
    ----------
    family : Family or None
        All the equilibria with exactly this support.
    certificate : Certificate or None
        The proof that there is none.
    """

    game: Game
    family: Family | None
    certificate: Certificate | None

    @property
    def point(self) -> Array | None:
        """An exact equilibrium with this support, or None."""
        return self.family.point if self.family else None

    @property
    def reason(self) -> str:
        """The verdict in a sentence."""
        if self.certificate is None:
            return f"the support carries equilibria: {repr(self.family)[1:-1]}"
        side, multipliers = self.certificate
        names = getattr(self.game, side)
        used = [(name, y) for name, y in zip(names, multipliers, strict=True) if y]
        terms = ["see the certificate"]
        if len(used) <= _MAX_DISPLAYED_TERMS and max(map(abs, multipliers)) <= 10**12:
            terms = [f"{side[:-1]} {name} times {y}" for name, y in used]
        return (
            f"the support carries no equilibrium: a combination of the {side}' equations "
            f"({', '.join(terms)}) has no positive solution"
        )

    def __bool__(self) -> bool:
        return self.family is not None

    def __repr__(self) -> str:
        return f"<SupportVerdict: {self.reason}>"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self.reason)}</p>"


def check_support(game: Game, support: ArrayLike) -> SupportVerdict:
    """Decide exactly whether some equilibrium has exactly these edges. No census is needed.

    Parameters
    ----------
    game : Game
    support : array_like
        A 0/1 matrix with states as rows. Empty rows and columns put it on ∂Δ.

    Returns
    -------
    SupportVerdict

    Examples
    --------
    >>> check_support(Game(2, 2), [[1, 1], [0, 1]]).certificate
    Certificate(side='states', multipliers=(1, -1))
    """
    edges = to_support(support, check_game(game, "check_support"))
    if not edges.any():
        raise InputError("support must have at least one edge, but every entry is 0")
    if game.has_constant_w and (regular := _find_regular_family(game, edges)):
        return SupportVerdict(game, regular, None)
    components = split_support(game, edges)
    for component in components:
        if (side := component.find_unsolvable_side()) is not None:
            return SupportVerdict(game, None, _build_certificate(game, component, side))
    family = Family(
        game,
        to_tuples(edges),
        sum((component.H for component in components), Fraction(0)),
        sum(component.rank for component in components),
        len(components),
    )
    vars(family._decomposition)["components"] = components  # fill the cache
    return SupportVerdict(game, family, None)


def _find_regular_family(game: Game, edges: Support) -> Family | None:
    """Return the family, if in each component the states have one degree and so have the signals.

    Constant u and v then solve the equations, and each signal adds to H the weight w over the
    degree of its states. Stars, cycles and complete graphs have this property.
    """
    parts = find_components(edges)
    state_degrees, signal_degrees = edges.sum(axis=1).tolist(), edges.sum(axis=0).tolist()
    signals_by_degree: dict[int, int] = defaultdict(int)
    rank = 0
    for states, signals in parts:
        signals_by_degree[state_degrees[states[0]]] += len(signals)
        if len(states) == 1 or all(state_degrees[state] == len(signals) for state in states):
            rank += 1
            continue
        degrees = (
            {state_degrees[state] for state in states},
            {signal_degrees[signal] for signal in signals},
        )
        if max(map(len, degrees)) > 1 or max(len(states), len(signals)) > MAX_DISTINCT_LINES:
            return None
        rank += fmpz_mat(edges[states][:, signals].view("u1").tolist()).rank()
    common_denominator = lcm(*signals_by_degree)
    total = sum(
        count * (common_denominator // degree) for degree, count in signals_by_degree.items()
    )
    H = game.w[0][0] * Fraction(total, common_denominator)
    family = Family(game, to_tuples(edges), H, rank, len(parts))
    # Fill the cached properties with the values computed above.
    face = (
        len(state_degrees) - state_degrees.count(0),
        len(signal_degrees) - signal_degrees.count(0),
    )
    vars(family).update(_edges=edges.copy(), face=face)
    vars(family._decomposition)["parts"] = parts
    return family


def _build_certificate(game: Game, component: Component, unknowns: ComponentSide) -> Certificate:
    on_states = unknowns is component.signals
    equations = component.states if on_states else component.signals
    multipliers = [0] * len(game.states if on_states else game.signals)
    [integers] = to_integers([unknowns.polytope.find_infeasibility_certificate()])
    for group, multiplier in zip(equations.groups, integers, strict=True):
        multipliers[group[0]] = multiplier
    return Certificate("states" if on_states else "signals", tuple(multipliers))
