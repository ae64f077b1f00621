"""Classes merged by level: the H of a limit graph, or the payoff of a modal strategy profile."""

from collections import defaultdict
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from mfode.base.formatting import format_exact_or_rounded
from mfode.outcomes.shares import Outcomes


@dataclass(frozen=True)
class Level:
    """The classes whose `name`, H or payoff, has one `value`. Signalling systems are separate."""

    name: str
    value: Fraction | float
    is_perfect: bool
    perfect_name: str

    @property
    def label(self) -> str:
        """A label such as ``H = 2``."""
        return (
            f"{self.name} = {format_exact_or_rounded(self.value)}"
            + f" ({self.perfect_name})" * self.is_perfect
        )

    @property
    def H(self) -> Fraction | float:
        """The value."""
        return self.value

    def to_dict(self) -> dict[str, Any]:
        """Return the value as JSON data."""
        return {self.name: str(self.value)}

    def __lt__(self, other: "Level") -> bool:
        return (self.value, self.is_perfect) > (other.value, other.is_perfect)


def group_outcomes_by_level(outcomes: Outcomes) -> Outcomes:
    """Regroup `outcomes` of limit graphs or of modal profiles, with one class for each level."""
    name, kinds = outcomes.source.columns[0], defaultdict(list)
    for outcome in outcomes:
        assert outcome.kind is not None
        level = Level(name, outcome.level, outcome.kind.is_perfect, outcomes.source.perfect_name)
        kinds[level].append(outcome.kind)
    members = {level: outcomes.union("", joined).members for level, joined in kinds.items()}
    source = replace(outcomes.source, heading="level", columns=())
    return replace(outcomes, source=source, members=members)
