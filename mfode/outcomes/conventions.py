"""Trials of a population, grouped by their number of conventions and their perfect edges."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.model.game import Game
from mfode.model.model import Model
from mfode.outcomes.shares import Indices, Outcomes, Source

_CONVENTION_LABELS = ("no convention", "one convention", "two conventions", "3 or more conventions")
_EDGE_LABELS = ("no edge", "at most half of the edges", "most edges", "every edge")


@dataclass(frozen=True)
class ConventionClass:
    """The trials with one label for their conventions, and one for their perfect edges."""

    convention_level: int
    edge_level: int

    @property
    def label(self) -> str:
        """A label such as ``two conventions, perfect on most edges``."""
        conventions = _CONVENTION_LABELS[self.convention_level]
        return f"{conventions}, perfect on {_EDGE_LABELS[self.edge_level]}"

    @property
    def is_perfect(self) -> bool:
        """Whether every edge is perfect."""
        return self.edge_level == len(_EDGE_LABELS) - 1

    def to_dict(self) -> dict[str, Any]:
        """Return the two parts of the label, as JSON data."""
        return {
            "conventions": _CONVENTION_LABELS[self.convention_level],
            "perfect_on": _EDGE_LABELS[self.edge_level],
        }

    def __lt__(self, other: "ConventionClass") -> bool:
        own_key, other_key = (
            (-kind.edge_level, not kind.convention_level, kind.convention_level)
            for kind in (self, other)
        )
        return own_key < other_key


def compute_class_levels(convention_counts: NDArray[Any], perfect_shares: NDArray[Any]) -> Indices:
    """Return the two levels of `ConventionClass` for each trial, ``[..., level]``."""
    edge_levels = np.sum([perfect_shares > 0, perfect_shares > 0.5, perfect_shares == 1], axis=0)
    return np.stack([np.minimum(convention_counts, len(_CONVENTION_LABELS) - 1), edge_levels], -1)


def group_outcomes_by_convention(
    model: Game | Model,
    levels: Indices,
    source: Source,
    confidence: float,
    settled: NDArray[np.bool_] | None = None,
) -> Outcomes:
    """Compute the share of trials in each class, from their `compute_class_levels`.

    `settled` says which trials have reached a limit, if the classes are to be of limits.
    """
    is_included = np.ones(len(levels), bool) if settled is None else settled
    members = {
        ConventionClass(*row.tolist()): np.flatnonzero(is_included & (levels == row).all(axis=1))
        for row in np.unique(levels[is_included], axis=0)
    }
    pending = None if settled is None else np.flatnonzero(~settled)
    source = replace(source, heading="conventions", columns=())
    return Outcomes(model, source, members, pending, confidence)
