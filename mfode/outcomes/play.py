"""Trials grouped by their current modal strategy profile, which is a snapshot, not a forecast.

An urn *favours* its most probable option, or all that tie. The *modal strategy profile* (`Play`)
has every player take the favoured options. Urns that it never reaches are ignored, and so are
options that are not yet invented.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.formatting import format_exact_or_rounded, format_quantity
from mfode.equilibrium.general.stable.nearest_family import NearFamilies
from mfode.graphs.canonical import group_equal
from mfode.graphs.greedy_policy import (
    ModalOptions,
    are_perfect,
    fill_unreached_urns,
    find_modal_options,
)
from mfode.graphs.pattern_batches import LazyPatternClass, group_patterns
from mfode.graphs.policy_labels import (
    ResponseTable,
    describe_profile,
    describe_signals,
    describe_wrong_acts,
    label_profiles,
    tabulate_responses,
)
from mfode.model.contraction import Strategies, compute_expected_payoff, normalise_weights
from mfode.model.game import Game, as_model
from mfode.model.model import Model
from mfode.outcomes.families import can_count_families
from mfode.outcomes.shares import Indices, Outcomes, Source

_MAX_EXACT_TABLE_SIZE = 1_000


@dataclass(frozen=True, repr=False)
class Play:
    """A class of modal strategy profiles, up to relabelling.

    Attributes
    ----------
    label : str
        The class in plain words.
    favoured : dict
        For one profile of the class, what each urn favours, ``[what it sees..., option]`` by the
        name of the choice. An urn that is not reached favours nothing.
    is_perfect : bool
        Whether the acts are always the best for the current round, by their players' payoffs.
    """

    kind: LazyPatternClass
    label: str = field(compare=False)
    favoured: ModalOptions = field(compare=False)
    is_perfect: bool = field(compare=False)
    mean: float = field(compare=False)

    @cached_property
    def payoff(self) -> Fraction | float:
        """The model's expected payoff under the profile: a fraction, unless the model is large."""
        count_entries: Any = np.count_nonzero if self.kind.model.has_invention else np.size
        if max(map(count_entries, self.favoured.values())) > _MAX_EXACT_TABLE_SIZE:
            return self.mean
        modal_strategies = {}
        for name, table in fill_unreached_urns(self.favoured).items():
            shares = np.frompyfunc(Fraction, 2, 1)(1, table.sum(-1, keepdims=True).astype(object))
            modal_strategies[name] = np.where(table, shares, 0)
        return compute_expected_payoff(self.kind.model, modal_strategies)

    @property
    def responses(self) -> ResponseTable:
        """The options that each state leads to."""
        return tabulate_responses(
            self.kind.model, normalise_weights(fill_unreached_urns(self.favoured))
        )

    @property
    def copies(self) -> int:
        """The orbit size: the number of profiles in the class."""
        return self.kind.canonical.copies

    def to_dict(self) -> dict[str, Any]:
        """Return the profile and its payoff, as JSON data."""
        favoured = {name: table.astype(int).tolist() for name, table in self.favoured.items()}
        return {"favoured": favoured, "payoff": self.mean}

    def __lt__(self, other: "Play") -> bool:
        own_key, other_key = (
            (-round(profile.mean, 12), profile.kind.invariant) for profile in (self, other)
        )
        return own_key < other_key

    def __repr__(self) -> str:
        return f"<Play: {self.label}; payoff {format_exact_or_rounded(self.payoff)}>"


def group_outcomes_by_profile(
    game: Game | Model,
    strategies: Strategies,
    source: Source,
    confidence: float = 0.95,
    *,
    settled: NDArray[np.bool_] | None = None,
    earlier: tuple[str, Strategies] | None = None,
) -> Outcomes:
    """Compute the share of trials in each class of modal strategy profile.

    Parameters
    ----------
    game : Game or Model
    strategies : dict
        For each choice, the probabilities ``[trial, what it sees..., option]``.
    source : Source
        Its heading and columns are set here.
    confidence : float
    settled : array, optional
        Which trials have reached a limit, if the classes are to be of limits.
    earlier : (str, dict), optional
        An earlier time in words, and the strategies then, to count the trials that changed class.
    """
    model = as_model(game)
    favoured = find_modal_options(model, strategies)
    trials = np.arange(len(favoured[model.choices[0].name]))
    included_trials = trials if settled is None else trials[settled]
    groups = group_profiles(
        model, {name: table[included_trials] for name, table in favoured.items()}
    )
    members = {profile: included_trials[group] for profile, group in groups.items()}
    remark, changed = "", None
    if earlier is not None:
        changed = _find_changed_trials(model, find_modal_options(model, earlier[1]), favoured)
        remark = f"; {format_quantity(len(changed), source.trial)} changed class since {earlier[0]}"
    return Outcomes(
        game,
        replace(source, heading="play", columns=("payoff",), remark=remark),
        members,
        None if settled is None else trials[~settled],
        confidence,
        payoffs=compute_expected_payoff(model, strategies),
        changed=changed,
        near=NearFamilies(model, strategies) if can_count_families(model) else None,
    )


def group_profiles(model: Model, favoured: ModalOptions) -> dict[Play, Indices]:
    """Return the trials in each class, from `find_modal_options`. No two classes have one label."""
    groups = group_patterns(model, favoured)
    if not groups:
        return {}
    examples = [
        max(group[:200], key=lambda k: _serialise_profile(favoured, k)) for group in groups.values()
    ]
    modal_strategies = normalise_weights(
        fill_unreached_urns({name: t[examples] for name, t in favoured.items()})
    )
    means = compute_expected_payoff(model, modal_strategies)
    perfect = are_perfect(model, modal_strategies)
    profiles = [
        Play(
            found,
            "",
            {name: table[examples[k]] for name, table in favoured.items()},
            bool(perfect[k]),
            float(means[k]),
        )
        for k, found in enumerate(groups)
    ]
    profiles.sort(key=lambda profile: -len(groups[profile.kind]))
    return {profile: groups[profile.kind] for profile in assign_distinct_labels(profiles)}


def assign_distinct_labels(profiles: Sequence[Play]) -> list[Play]:
    """Give distinct labels to distinct classes of one model, listed most frequent first.

    A label is qualified only if another class shares it: by how the signals divide the states;
    then, in all but the first such class, by the count of wrong acts or else by the whole profile.
    """
    model = profiles[0].kind.model
    tables = {
        name: np.stack([profile.favoured[name] for profile in profiles])
        for name in profiles[0].favoured
    }
    modal_strategies = normalise_weights(fill_unreached_urns(tables))
    stems = label_profiles(
        model, modal_strategies, np.array([profile.is_perfect for profile in profiles])
    )
    stem_counts = Counter(stems)
    details = [
        [signals] if signals and stem_counts[stem] > 1 else []
        for stem, signals in zip(stems, describe_signals(model, modal_strategies), strict=True)
    ]
    wrong_acts = describe_wrong_acts(model, modal_strategies)
    for first, *others in group_equal(zip(stems, map(tuple, details), strict=True)):
        counts = Counter(wrong_acts[k] for k in (first, *others))
        for k in others:
            if counts[wrong_acts[k]] == 1:
                details[k].append(wrong_acts[k])
            else:
                stems[k] = stems[k].partition(": ")[0]
                details[k] = [describe_profile(model, profiles[k].favoured)]
    return [
        replace(profile, label=f"{stem} ({', '.join(detail)})" if detail else stem)
        for profile, stem, detail in zip(profiles, stems, details, strict=True)
    ]


def resolve_label_collisions(kinds: list[Any]) -> list[Any]:
    """Return `kinds`, labelled anew if profiles from different sources share a label."""
    has_collision = len({kind.label for kind in kinds}) < len(kinds)
    return assign_distinct_labels(kinds) if has_collision and isinstance(kinds[0], Play) else kinds


def _find_changed_trials(model: Model, previous: ModalOptions, current: ModalOptions) -> Indices:
    both = {name: np.concatenate([previous[name], current[name]]) for name in current}
    classes = np.empty(len(next(iter(both.values()))), int)
    for class_index, group in enumerate(group_patterns(model, both).values()):
        classes[group] = class_index
    return np.flatnonzero(np.not_equal(*np.split(classes, 2)))


def _serialise_profile(favoured: ModalOptions, trial: int) -> bytes:
    return b"".join(table[trial].tobytes() for table in favoured.values())
