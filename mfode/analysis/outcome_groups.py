"""Labels for the classes of trials in the field's terms, and their grouping into a few rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

import numpy as np

from mfode.base.formatting import format_quantity
from mfode.graphs.policy_labels import (
    PARTIAL_POOLING,
    POOLING,
    PROFILE_CATEGORIES,
    SIGNALLING_SYSTEM,
    find_category,
)
from mfode.outcomes import Outcome, Outcomes, Play
from mfode.outcomes.limit_graphs import Limit
from mfode.outcomes.play import resolve_label_collisions

MAX_ROWS = 6
# A table of limit graphs on the page can be longer, since its labels are short.
MAX_GRAPH_ROWS = 10


@dataclass(frozen=True)
class OutcomeGroups:
    """Outcomes to show. If they are `grouped`, each class represents a group that contains it."""

    sources: list[Outcomes]
    grouped: bool


def group_outcomes(sources: Sequence[Outcomes]) -> OutcomeGroups:
    """Label each class. If the runs, or else the starts, are scattered, group the classes first."""
    counts: Counter[Any] = Counter()
    for source in sources:
        counts.update({kind: len(trials) for kind, trials in source.members.items()})
    # The classes of a network or a population are few, and have their standard labels.
    if not all(isinstance(kind, Play | Limit) for kind in counts):
        return OutcomeGroups(list(sources), False)
    grouped = next(
        (_is_scattered(outcomes) for outcomes in sources if outcomes.unsettled.share < 1), False
    )
    kinds = resolve_label_collisions([kind for kind, _ in counts.most_common()])
    format_label = _make_group_formatter(kinds[0], kinds) if grouped else _format_label
    examples: dict[Any, Any] = {}
    representatives = {}
    for kind in kinds:
        label = format_label(kind)
        key = label if grouped else kind
        representatives[kind] = examples.setdefault(key, replace(kind, label=label))
    return OutcomeGroups([_merge_classes(source, representatives) for source in sources], grouped)


def merge_by_category(outcomes: Outcomes) -> dict[str, Outcome]:
    """Return the trials in each of the `PROFILE_CATEGORIES` that has any."""
    unions = {
        name: outcomes.union(name, (k for k in outcomes.members if _get_category(k) == name))
        for name in PROFILE_CATEGORIES
    }
    return {name: outcome for name, outcome in unions.items() if outcome.count}


@singledispatch
def _get_category(kind: Any) -> str | None:
    """Return the class's entry of `PROFILE_CATEGORIES`, or None for a model without states."""
    return find_category(kind.label)


@_get_category.register
def _get_limit_category(kind: Limit) -> str:
    if kind.is_perfect:
        return SIGNALLING_SYSTEM
    return POOLING if len(kind.graph_class.stars) == 1 else PARTIAL_POOLING


@singledispatch
def _format_label(kind: Any) -> str:
    return kind.label


@_format_label.register
def _format_limit_label(kind: Limit) -> str:
    return f"{_get_category(kind)}: {kind.label}"


@singledispatch
def _make_group_formatter(example: Any, kinds: Sequence[Any]) -> Callable[[Any], str]:
    """Return a function that labels each of `kinds` by its payoff, or by a bin of payoffs."""
    levels = {round(profile.mean, 9) for profile in kinds}
    width = None if len(levels) <= MAX_ROWS else _choose_bin_width(max(levels) - min(levels))

    def format_group(profile: Play) -> str:
        payoff = f"{profile.mean:.4g}"
        if width is not None:
            low = math.floor(profile.mean / width + 1e-9) * width
            payoff = f"{low:.9g} to {low + width:.9g}"
        return f"{_get_category(profile) or 'play'} that pays {payoff}"

    return format_group


@_make_group_formatter.register
def _make_limit_group_formatter(example: Limit, kinds: Sequence[Any]) -> Callable[[Any], str]:
    """Return a function that labels a limit graph by its number of components."""
    return lambda kind: (
        f"{_get_category(kind)}: {format_quantity(len(kind.graph_class.stars), 'meaning')} "
        f"for {format_quantity(kind.graph_class.shape[0], 'state')}"
    )


def _is_scattered(outcomes: Outcomes) -> bool:
    """Return whether most classified trials are alone in their class, or in a rare class."""
    sizes = sorted(map(len, outcomes.members.values()), reverse=True)
    singleton_count, rare_count = sizes.count(1), sum(sizes[MAX_ROWS:])
    return 2 * max(singleton_count if singleton_count > 2 else 0, rare_count) > sum(sizes)


def _choose_bin_width(span: float) -> float:
    """Return the smallest round width of which `MAX_ROWS` bins cover `span` from any offset."""
    min_width = span / (MAX_ROWS - 1)
    unit = 10.0 ** math.floor(math.log10(min_width))
    return next(unit * step for step in (1, 2, 2.5, 5, 10) if unit * step >= min_width)


def _merge_classes(source: Outcomes, representatives: dict[Any, Any]) -> Outcomes:
    parts = defaultdict(list)
    for kind, trials in source.members.items():
        parts[representatives[kind]].append(trials)
    return replace(
        source,
        members={kind: np.concatenate(member_arrays) for kind, member_arrays in parts.items()},
    )
