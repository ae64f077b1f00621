"""The invasion of an equilibrium on ∂Δ by its unused states and signals.

A rare state i that sends only signal j grows at the rate w_ij / x_j − H, and a rare signal j
sent only by state i at the rate w_ij / x_i − H. An unused state and an unused signal that share an
edge grow faster than any rate, as their efficiency is 1 over their mass.
"""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from mfode.equilibrium.game.components import Component, ComponentSide
from mfode.equilibrium.linear.polytope import Polytope
from mfode.model.formulas import Array
from mfode.model.game import Game


@dataclass(frozen=True, repr=False)
class Invasion:
    """The growth rates of rare edges at unused states and signals.

    Attributes
    ----------
    game : Game
    rates : dict
        For the indices (state, signal) of each such edge, its rate. This is ``math.inf`` if both
        ends are unused.
    verdict : {"resists", "invaded", "neutral"}
        Whether the greatest rate is negative, positive or zero. Zero leaves the question open.

    Notes
    -----
    A point that can be invaded may still attract runs: a rare state can specialise on a signal on
    which its rate is negative.
    """

    game: Game
    rates: dict[tuple[int, int], Any]
    verdict: Literal["resists", "invaded", "neutral"]

    def __str__(self) -> str:
        (state, signal), rate = max(self.rates.items(), key=lambda item: item[1])
        edge = f"state {self.game.states[state]} on signal {self.game.signals[signal]}"
        rate_text = f"{rate:.4g}" if isinstance(rate, float) else rate
        if rate == math.inf:
            return f"it can be invaded: {edge}, both unused, grows faster than any rate"
        if self.verdict == "invaded":
            return f"it can be invaded: {edge} grows at the rate {rate_text}"
        if self.verdict == "neutral":
            return f"invasion is undecided at first order: the greatest rate, of {edge}, is 0"
        return f"it resists every invasion: the greatest rate, of {edge}, is {rate_text}"

    def __repr__(self) -> str:
        return f"<Invasion: {self}>"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(str(self))}</p>"

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict and the rates, for JSON. An infinite rate is the string ``"inf"``."""
        rates = [
            {
                "state": self.game.states[state],
                "signal": self.game.signals[signal],
                "rate": "inf" if rate == math.inf else rate,
            }
            for (state, signal), rate in self.rates.items()
        ]
        return {"verdict": self.verdict, "rates": rates}


def compute_invasion(game: Game, x: Array, H: Any, tolerance: float = 0) -> Invasion | None:
    """Find the rates at an equilibrium, or None off ∂Δ.

    A rate counts as zero if moving the mass of its used end by `tolerance` could make it so.
    """
    state_masses, signal_masses = x.sum(axis=1).tolist(), x.sum(axis=0).tolist()
    unused = np.logical_or.outer(np.equal(state_masses, 0), np.equal(signal_masses, 0))
    w: Any = game.w if x.dtype == object else game.w_array.tolist()
    rates, signs = {}, set()
    for state, signal in np.argwhere(unused).tolist():
        mass = state_masses[state] + signal_masses[signal]
        rate = w[state][signal] / mass - H if mass else math.inf
        rates[state, signal] = rate
        signs.add(0 if mass and abs(rate) * mass <= H * tolerance else 1 if rate > 0 else -1)
    if not rates:
        return None
    return Invasion(
        game, rates, "invaded" if 1 in signs else "neutral" if 0 in signs else "resists"
    )


def can_resist(game: Game, components: Sequence[Component]) -> bool:
    """Return whether all rates are negative at some equilibrium with these components."""
    states, signals = game.shape
    unused_states = set(range(states)).difference(*(part.states.indices for part in components))
    unused_signals = set(range(signals)).difference(*(part.signals.indices for part in components))
    if unused_states and unused_signals:
        return False
    if unused_states:
        sides = [component.signals for component in components]
        invader_weights = [game.w[state] for state in unused_states]
    else:
        sides = [component.states for component in components]
        invader_weights = [tuple(row[signal] for row in game.w) for signal in unused_signals]
    lower_bounds = [max(weights) for weights in zip(*invader_weights, strict=True)]
    return all(_can_exceed(side, lower_bounds) for side in sides)


def _can_exceed(side: ComponentSide, lower_bounds: Sequence[Fraction]) -> bool:
    """Return whether B v = 1 has a solution above `lower_bounds`: w/x_j < H if v_j > w."""
    group_bounds = [sum(lower_bounds[vertex] for vertex in group) for group in side.groups]
    residuals = [
        Fraction(1)
        - sum(
            lower_bound / w
            for lower_bound, w in zip(group_bounds, row, strict=True)
            if w is not None
        )
        for row in side.weights
    ]
    return min(residuals) > 0 and bool(Polytope(side.weights, residuals).is_solvable)
