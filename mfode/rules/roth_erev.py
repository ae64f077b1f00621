"""Roth-Erev reinforcement: the paper's rule, and its variants."""

from dataclasses import field
from typing import Any

from mfode.rules.arithmetic import greatest, raised
from mfode.rules.rule import Changed, Floats, Play, Rule, require


class RothErev(Rule):
    """A rule that chooses in proportion to the weights, and adds the payoff to the weight used.

    With the defaults this is the rule of the paper (§1.5). In each round, first every weight of
    every urn is multiplied by 1 − φ. Then a positive payoff r is added to the weights used.
    Otherwise they lose b − r, but do not fall below the floor; one that is below it already
    stays where it is.

    Parameters
    ----------
    forgetting : float
        φ, from 0 up to but not including 1.
    punishment : float
        b, at least 0.
    floor : float
        The positive weight at which punishment stops.
    power : float
        α, which is positive. Choices are made in proportion to the weights to this power.
        It may be a sympy symbol, for `mfode.mean_field`.
    """

    forgetting: float = 0.0
    punishment: float = 0.0
    floor: float = 0.001
    power: float = field(default=1.0, kw_only=True, metadata={"symbolic": True})

    def update(self, urn: Floats, play: Play) -> Changed:
        """Reinforce or punish the choice."""
        weight, loss = urn[play.choice], self.punishment - play.payoff
        if play.payoff > 0:
            urn[play.choice] = weight + play.payoff
        elif loss > 0:
            urn[play.choice] = max(weight - loss, min(weight, self.floor))
        return Changed.CHOICE

    def chances(self, urn: Floats, out: Floats) -> None:
        """Fill `out` in proportion to the weights raised to `power`."""
        scale = greatest(urn, 1)
        for choice in range(len(urn)):
            out[choice] = raised(urn[choice] / scale, self.power)

    def retained_each_round(self) -> float:
        """Return 1 − φ. A subclass with its own `update` must forget there, or override this."""
        return 1 - self.forgetting if type(self).update is RothErev.update else 1

    def ignores_failures(self) -> bool:
        """Return True if `punishment` is 0, so a zero payoff changes no weight."""
        return self.punishment == 0

    def updates_one_weight(self) -> bool:
        """Return True."""
        return True

    def adds_payoff(self) -> bool:
        """Return True."""
        return True

    def has_separable_chances(self) -> bool:
        """Return True."""
        return True

    def check(self) -> None:
        """Raise `InputError` if a parameter is out of range."""
        require(0 <= self.forgetting < 1, f"forgetting must lie in [0, 1), not {self.forgetting:g}")
        require(self.punishment >= 0, f"punishment must be at least 0, not {self.punishment:g}")
        require(self.floor >= 1e-100, f"the floor must be at least 1e-100, not {self.floor:g}")
        if self.symbols:
            is_positive = getattr(self.power, "is_positive", None)
            require(is_positive is not False, f"the power must be positive, not {self.power}")
            return
        require(  # otherwise underflowed weights would still have a significant probability
            self.power >= 0.1 or self.forgetting == 0,
            f"with forgetting, the power must be at least 0.1, not {self.power:g}",
        )
        require(self.power > 0, f"the power must be positive, not {self.power:g}")

    @property
    def is_proportional(self) -> bool:
        """Whether `power` is 1 and no subclass overrides `chances`."""
        return type(self).chances is RothErev.chances and self.power == 1

    @property
    def is_papers(self) -> bool:
        """Whether the class and the parameters are those of the paper's rule."""
        return type(self) is RothErev and self._get_non_default_parameters().keys() <= {"floor"}

    def to_dict(self) -> dict[str, Any]:
        """Return the rule's name and settings. As in files of format 1, a power of 1 is omitted."""
        settings = super().to_dict()
        if self.power == 1:
            del settings["power"]
        return settings
