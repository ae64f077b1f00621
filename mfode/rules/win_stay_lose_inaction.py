"""Win-stay, lose-inaction. A round is *won* if its payoff is positive."""

from mfode.rules.rule import Changed, Floats, Play, Rule


class WinStayLoseInaction(Rule):
    """A rule under which an urn always repeats its first winning choice, and ignores losses."""

    def update(self, urn: Floats, play: Play) -> Changed:
        """Give the choice probability 1 after a win."""
        return Changed.TO_CERTAIN if play.payoff > 0 else Changed.NOTHING

    def holds_chances(self) -> bool:
        """Return True."""
        return True

    def ignores_failures(self) -> bool:
        """Return True."""
        return True

    def only_resets(self) -> bool:
        """Return True."""
        return True

    def keeps_certainty(self) -> bool:
        """Return True."""
        return True
