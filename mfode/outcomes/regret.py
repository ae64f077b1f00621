"""The distance of strategies from a Nash equilibrium, for any model and learning rule.

A player's *regret* is what it would gain in expected payoff by a best response, if no other player
changed. Each choice counts as one player. Strategies are *near* an equilibrium if no regret exceeds
`MAX_REGRET` of the range of that player's payoffs, which makes them an ε-equilibrium.
"""

import numpy as np
from numpy.typing import NDArray

from mfode.model.contraction import Strategies, compute_payoff_gradient
from mfode.model.game import Game, as_model
from mfode.model.model import Model

MAX_REGRET = 0.01
NEAR_EQUILIBRIUM = (
    f"no player can gain more than {MAX_REGRET:.0%} of its range of payoffs by changing alone, "
    "with each choice as its own player"
)


def compute_regrets(game: Game | Model, strategies: Strategies) -> NDArray[np.float64] | None:
    """Return for each trial the greatest regret of a player, as a share of its range of payoffs.

    The result is None if choices share a weight table, since none of them can then change alone.
    """
    model, regrets = as_model(game), []
    if len(model.weight_tables) < len(model.choices):
        return None
    for choice in model.choices:
        gradient = compute_payoff_gradient(model, strategies, choice.name)
        best = np.where(choice.allowed, gradient, -np.inf).max(axis=-1, keepdims=True)
        gains = (strategies[choice.name] * (best - gradient)).reshape(len(gradient), -1).sum(axis=1)
        low, high = model.payoffs[choice.name].find_extremes(model.names)
        regrets.append(gains / (high - low or np.inf))
    return np.max(regrets, axis=0)
