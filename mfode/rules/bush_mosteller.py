"""Bush-Mosteller learning, in which an urn holds the probabilities themselves."""

from mfode.rules.rule import Changed, Floats, Play, Rule, require


class BushMosteller(Rule):
    """A rule that moves an urn's probabilities a fixed fraction towards a winning choice.

    After a positive payoff r, the probabilities p become (1 − αr) p, and the choice made gains αr.
    Otherwise they become (1 − β) p, and the other choices share β equally.

    Parameters
    ----------
    rate : float
        α, which is positive. No payoff may exceed 1/α.
    punishment : float
        β, from 0 to 1. The default is the reward-inaction variant.
    """

    rate: float = 0.1
    punishment: float = 0.0

    def update(self, urn: Floats, play: Play) -> Changed:
        """Shift probability to or from the choice."""
        if play.payoff > 0:
            step = min(self.rate * play.payoff, 1)  # the product may be rounded up past 1
            for choice in range(len(urn)):
                urn[choice] = urn[choice] * (1 - step) + (step if choice == play.choice else 0)
        elif self.punishment > 0 and len(urn) > 1:
            for choice in range(len(urn)):
                urn[choice] *= 1 - self.punishment
                urn[choice] += 0 if choice == play.choice else self.punishment / (len(urn) - 1)
        else:
            return Changed.NOTHING
        return Changed.URN

    def holds_chances(self) -> bool:
        """Return True."""
        return True

    def ignores_failures(self) -> bool:
        """Return True if `punishment` is 0, so a zero payoff changes no weight."""
        return self.punishment == 0

    def keeps_certainty(self) -> bool:
        """Return True."""
        return True

    def check(self) -> None:
        """Raise `InputError` if `rate` or `punishment` is out of range."""
        require(self.rate > 0, f"the rate must be positive, not {self.rate:g}")
        require(
            0 <= self.punishment <= 1, f"punishment must lie in [0, 1], not {self.punishment:g}"
        )

    def check_payoffs(self, lowest: float, highest: float) -> None:
        """Raise `InputError` if `rate` × `highest` exceeds 1, as a probability then would."""
        require(
            self.rate * highest <= 1 + 1e-12,
            f"the rate times the largest payoff must be at most 1, not {self.rate:g} × {highest:g}",
        )
