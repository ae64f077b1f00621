"""The family counts of a census, available without listing the families."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from mfode.base.formatting import inflect_noun
from mfode.equilibrium.game.boundary_limits import find_boundary_limits
from mfode.errors import LimitError
from mfode.graphs.stable_graphs import stable_graphs
from mfode.model.game import Game

CensusKind = Literal["interior", "boundary", "lambda", "lambda-boundary"]

_TITLES = {
    "interior": "Equilibria off the boundary",
    "boundary": "Equilibria on the boundary",
    "lambda": "Λ off the boundary",
    "lambda-boundary": "Λ on the boundary",
}


@dataclass(frozen=True)
class GameCensusCounts:
    """The numbers of classes and of labelled families, in total and stable.

    The classes are None where only the labelled families could be counted.
    """

    game: Game
    kind: CensusKind
    only_stable: bool
    classes: int | None
    labelled: int
    stable_classes: int | None
    stable_labelled: int

    def to_dict(self) -> dict[str, Any]:
        """Return the counts as JSON data."""
        data = vars(self) | {"game": self.game.to_dict()}
        if self.kind == "interior":
            limits = find_boundary_limits(self.game)
            data["boundary"] = None if limits is None else [family.to_dict() for family in limits]
        return data

    def __str__(self) -> str:
        limits = find_boundary_limits(self.game) if self.kind == "interior" else ()
        if limits is None:
            return (
                f"{self._format_counts()}\nLearning may also converge to the boundary, where a "
                "state or signal is unused. This game is too large for those limits to be listed."
            )
        if not limits:
            return self._format_counts()
        counts = format_class_counts(len(limits), sum(family.copies for family in limits))
        return (
            f"{self._format_counts()}\nLimits on the boundary, where a state or signal is unused: "
            f"{counts}."
        )

    def _format_counts(self) -> str:
        title = f"{_TITLES[self.kind]}, {self.game}"
        stable = "stable within the face" if self.kind.endswith("boundary") else "stable"
        stable_counts = format_class_counts(self.stable_classes, self.stable_labelled)
        if self.only_stable:
            return f"{title}, {stable} only: {stable_counts}."
        return (
            f"{title}: {format_class_counts(self.classes, self.labelled)}; "
            f"{stable}: {stable_counts}."
        )


def count_stable(game: Game, kind: CensusKind) -> GameCensusCounts:
    """Count the stable families off ∂Δ without listing them."""
    graphs = stable_graphs(game)
    classes, labelled = None, graphs.count
    with suppress(LimitError):
        classes = graphs.classes.count
    return GameCensusCounts(game, kind, True, classes, labelled, classes, labelled)


def format_class_counts(classes: int | None, labelled: int) -> str:
    """Return a phrase such as ``3 classes (184 labelled)``."""
    if classes is None:
        return f"{labelled:,} labelled; their classes are too many to count"
    return f"{classes:,} {inflect_noun(classes, 'class', 'classes')} ({labelled:,} labelled)"
