"""Trials grouped by the stable family that each now lies near, in a model with one payoff."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfode.equilibrium.general.family import ModelFamily
from mfode.equilibrium.general.rest_point import has_negative_payoff
from mfode.equilibrium.general.stability.gains import has_common_interest
from mfode.equilibrium.general.stable.enumeration import find_family_on_face
from mfode.equilibrium.general.stable.nearest_family import NearFamilies
from mfode.equilibrium.model_check import has_independent_choices, require_independent_choices
from mfode.errors import InputError
from mfode.model.game import as_model
from mfode.model.model import Model
from mfode.outcomes.shares import Outcomes


@dataclass(frozen=True)
class NearFamily:
    """The class of the trials near `family`; or, if that is None, of those near no family.

    If `is_undecided`, the search for these trials' families reached its limit.
    """

    family: ModelFamily | None
    is_perfect: bool = False
    is_undecided: bool = False

    @property
    def label(self) -> str:
        """The options that the family uses."""
        if self.is_undecided:
            return "undecided: search limit reached"
        return self.family.label if self.family else "near no stable family"

    @property
    def H(self) -> Any:
        """The family's payoff."""
        return self.family and self.family.H

    @property
    def stability(self) -> str | None:
        """Whether the family depends on off-path urns."""
        return self.family.stability if self.family else None

    def to_dict(self) -> dict[str, Any]:
        """Return the family as JSON data."""
        return {"family": self.family and self.family.to_dict()}

    def __lt__(self, other: "NearFamily") -> bool:
        own_key, other_key = (
            (-(kind.H or 0), kind.stability != "stable", kind.label) for kind in (self, other)
        )
        return own_key < other_key


def can_count_families(model: Model) -> bool:
    """Return True if the players are independent, with a common interest and no negative payoff."""
    return (
        has_independent_choices(model)
        and not has_negative_payoff(model)
        and has_common_interest(model)
    )


def check_family_counting(model: Model) -> None:
    """Raise `InputError` unless the trials of `model` can be counted by stable family."""
    require_independent_choices(model, "counting by stable family", 'count outcomes by "play"')
    if not can_count_families(model):
        raise InputError(
            "outcomes are counted by stable family only where all players share one payoff, which "
            'is never negative; count them by "play"'
        )
    # Classifying any one face, here that of each urn's first option, checks the size limits.
    allowed = (choice.allowed.reshape(-1, choice.size) for choice in model.choices)
    find_family_on_face(
        model, tuple(options & (options.cumsum(axis=1) == 1) for options in allowed)
    )


def group_outcomes_by_family(profile_outcomes: Outcomes) -> Outcomes:
    """Regroup `profile_outcomes` by stable family. The result is a snapshot, not a limit."""
    check_family_counting(as_model(profile_outcomes.game))
    near: NearFamilies = profile_outcomes.near
    members = {
        NearFamily(family, bool(np.isin(trials, profile_outcomes.perfect.members).all())): trials
        for family, trials in near.members.items()
    }
    if len(near.undecided):
        members[NearFamily(None, is_undecided=True)] = near.undecided
    assigned = np.concatenate([np.zeros(0, np.intp), *members.values()])
    members[NearFamily(None)] = np.setdiff1d(np.arange(profile_outcomes.runs), assigned)
    source = replace(
        profile_outcomes.source,
        title=f"Stable families near {profile_outcomes.source.sample}",
        heading="family",
        columns=("H", "stability"),
        remark="",
    )
    return replace(profile_outcomes, source=source, members=members, pending=None, changed=None)
