"""Win-stay, lose-randomise. A round is *won* if its payoff is positive."""

from mfode.rules.rule import Changed, Floats, Play, Rule


class WinStayLoseRandomise(Rule):
    """A rule under which an urn repeats its choice after a win, and is uniform after a loss."""

    def update(self, urn: Floats, play: Play) -> Changed:
        """Give the choice probability 1 after a win, and make the urn uniform after a loss."""
        return Changed.TO_CERTAIN if play.payoff > 0 else Changed.TO_UNIFORM

    def holds_chances(self) -> bool:
        """Return True."""
        return True

    def only_resets(self) -> bool:
        """Return True."""
        return True

    def keeps_certainty(self) -> bool:
        """Return True."""
        return True
