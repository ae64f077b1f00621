"""Softmax, or exponential, response to summed payoffs."""

from mfode.rules.arithmetic import exp, greatest
from mfode.rules.rule import Changed, Floats, Play, Rule, require


class Softmax(Rule):
    """A rule that adds the payoff to the weight W used, and chooses in proportion to exp(W / τ).

    The weights are sums of payoffs, not averages, and can be negative.

    Parameters
    ----------
    temperature : float
        τ, which is positive. The higher it is, the longer the players explore.
    """

    temperature: float = 1.0

    def update(self, urn: Floats, play: Play) -> Changed:
        """Add the payoff."""
        urn[play.choice] += play.payoff
        return Changed.NOTHING if play.payoff == 0 else Changed.CHOICE

    def chances(self, urn: Floats, out: Floats) -> None:
        """Fill `out` in proportion to exp(weight / `temperature`)."""
        shift = greatest(urn, 0)
        for choice in range(len(urn)):
            out[choice] = exp((urn[choice] - shift) / self.temperature)

    def ignores_failures(self) -> bool:
        """Return True."""
        return True

    def updates_one_weight(self) -> bool:
        """Return True."""
        return True

    def has_separable_chances(self) -> bool:
        """Return True."""
        return True

    def check(self) -> None:
        """Raise `InputError` unless `temperature` is positive."""
        require(self.temperature > 0, f"the temperature must be positive, not {self.temperature:g}")
