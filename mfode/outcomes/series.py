"""The shares of outcomes across games of several sizes, or along any other setting."""

import reprlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

from mfode.base.formatting import (
    format_exact_or_rounded,
    format_percentage,
    format_percentage_range,
    format_quantity,
)
from mfode.base.numbers import to_count
from mfode.base.table import ShownAsTable, Table
from mfode.errors import InputError
from mfode.graphs.policy_labels import (
    PARTIAL_POOLING,
    POOLING,
    PROFILE_CATEGORIES,
    SIGNALLING_SYSTEM,
    find_category,
)
from mfode.model.game import Game, check_game
from mfode.outcomes.limit_graphs import Limit
from mfode.outcomes.play import Play
from mfode.outcomes.shares import (
    UNSETTLED,
    Outcome,
    Outcomes,
    describe_intervals,
    describe_nearness,
)

# With more classes, a page is too narrow for each interval to fit beside its share.
_MAX_INLINE_INTERVALS = 3


@dataclass(frozen=True, eq=False, repr=False)
class ShareSeries(ShownAsTable):
    """The share of each class at each of several settings. Every trial is in one class.

    Attributes
    ----------
    name : str
        What varies, such as ``size``.
    settings : tuple
        Its values, as the table shows them.
    positions : tuple of float or None
        Their coordinates on a numeric axis, if they have any. That of a size is its number of
        states.
    sources : tuple of Outcomes
    shares : dict
        For the label of each class, its `Outcome` at each setting.
    """

    name: str
    settings: tuple[Any, ...]
    positions: tuple[float, ...] | None
    sources: tuple[Outcomes, ...]
    shares: dict[str, tuple[Outcome, ...]]

    @property
    def samples(self) -> str:
        """The trials and the intervals, for a caption."""
        samples = list(dict.fromkeys(result.source.sample for result in self.sources))
        trials = f"{samples[0]} each" if len(samples) == 1 else "; ".join(samples)
        nearness = describe_nearness(self.sources).removesuffix(".")
        return f"{trials}, with {describe_intervals(self.sources)}" + (nearness and f". {nearness}")

    def table(self, *, long: bool = False) -> Table:
        """Return a row for each setting and a column for each class, with percentages as text.

        With `long`, there is a row for each setting and class, and the cells are numbers.
        """
        source = self.sources[0].source
        caption = f"Shares by {source.heading} and {self.name}: {self.samples}"
        columns = list(zip(self.settings, zip(*self.shares.values(), strict=True), strict=True))
        if long:
            rows = [
                (setting, o.label, o.count, *o.estimate)
                for setting, setting_outcomes in columns
                for o in setting_outcomes
            ]
            titles = self.name, "outcome", f"{source.trial}s", "share", "low", "high"
            return Table(titles, rows, caption)
        cells = []
        for setting, setting_outcomes in columns:
            shares = [format_percentage(outcome.share) for outcome in setting_outcomes]
            ranges = [
                f"({format_percentage_range(outcome.low, outcome.high)})"
                for outcome in setting_outcomes
            ]
            if len(setting_outcomes) > _MAX_INLINE_INTERVALS:
                cells += [(setting, *shares), (None, *ranges)]
            else:
                cells.append((setting, *map(" ".join, zip(shares, ranges, strict=True))))
        return Table((self.name, *self.shares), cells, caption)

    def to_pandas(self) -> Any:
        """Return the long table as a data frame."""
        return self.table(long=True).to_pandas()

    def plot(self, ax: Any = None) -> Any:
        """Draw each class's share against the setting, with its interval."""
        from mfode import plots

        return plots.share_series(self, ax=ax)


def across(
    outcomes: Sequence[Outcomes] | Mapping[Any, Outcomes],
    by: str = "sort",
    *,
    name: str | None = None,
    most: int = 4,
) -> ShareSeries:
    """Compare the outcomes of different games or models.

    Parameters
    ----------
    outcomes : list or dict of Outcomes
        From ``runs.outcomes()``. A list is of games of different sizes. A dictionary has the
        value of any setting as its key, and may be of models.
    by : {"sort", "H", "class"}
        ``"sort"`` distinguishes signalling systems, partial pooling and pooling. ``"H"`` groups
        limit graphs by how far their H falls short of the game's best. ``"class"`` matches the
        classes by their labels.
    name : str, optional
        What the keys of a dictionary represent.
    most : int
        The maximum number of separate classes. The rarer ones are merged.

    Returns
    -------
    ShareSeries
    """
    if by not in _GROUPINGS:
        raise InputError(f'across: by must be "sort", "H" or "class", not {by!r}')
    sources = _check_outcomes(outcomes)
    settings, positions = _resolve_settings(outcomes, sources)
    groups: dict[str, list[list[Any]]] = defaultdict(lambda: [[] for _ in sources])
    ranks = {}
    for index, setting_outcomes in enumerate(sources):
        for kind in (kind for kind, members in setting_outcomes.members.items() if len(members)):
            rank, label = _GROUPINGS[by](kind, setting_outcomes.game)
            groups[label][index].append(kind)
            ranks[label] = rank

    def merge_groups(label: str, parts: Sequence[str]) -> tuple[Outcome, ...]:
        return tuple(
            result.union(label, [kind for part in parts for kind in groups[part][index]])
            for index, result in enumerate(sources)
        )

    max_shares = {
        label: max(outcome.share for outcome in merge_groups(label, [label])) for label in groups
    }
    commonest = sorted(max_shares, key=lambda label: (-max_shares[label], label))
    displayed_labels = sorted(commonest[: to_count(most, "most")], key=ranks.__getitem__)
    shares = {label: merge_groups(label, [label]) for label in displayed_labels}
    if others := commonest[len(displayed_labels) :]:
        label = others[0] if len(others) == 1 else format_quantity(len(others), "other")
        shares[label] = merge_groups(label, others)
    if any(result.unsettled.count for result in sources):
        shares[UNSETTLED] = tuple(result.unsettled for result in sources)
    name = name or ("setting" if isinstance(outcomes, Mapping) else "size")
    return ShareSeries(name, settings, positions, sources, shares)


def _check_outcomes(outcomes: Any) -> tuple[Outcomes, ...]:
    sources = list(outcomes.values()) if isinstance(outcomes, Mapping) else outcomes
    is_list = isinstance(sources, list | tuple) and sources
    if not is_list or not all(isinstance(result, Outcomes) for result in sources):
        raise InputError(
            "across: expected a list or a dictionary of results of runs.outcomes() for `outcomes`"
        )
    if len({result.confidence for result in sources}) > 1:
        raise InputError(
            "shares that are compared must have the same confidence, not "
            f"{reprlib.repr([result.confidence for result in sources])}"
        )
    kinds = {type(kind) for result in sources for kind in result.members}
    if len(kinds) > 1 or not kinds <= {Limit, Play}:
        raise InputError('count all the outcomes with by="class", or all with by="play"')
    return tuple(sources)


def _resolve_settings(outcomes: Any, sources: Sequence[Outcomes]) -> tuple[tuple[Any, ...], Any]:
    if isinstance(outcomes, Mapping):
        are_numbers = all(isinstance(key, Real) for key in outcomes)
        return tuple(outcomes), tuple(map(float, outcomes)) if are_numbers else None
    games: list[Game] = []
    with suppress(InputError):  # a model has no size, which the next error reports
        games = [check_game(result.game) for result in sources]
    if len({game.shape for game in games}) < len(sources):
        raise InputError(
            "a list is for games of different sizes; for anything else give a dictionary, "
            "such as {0.5: outcomes, 0.9: other_outcomes}"
        )
    states = tuple(game.shape[0] for game in games)
    return tuple(game.size for game in games), states if len(set(states)) == len(games) else None


def _group_by_sort(kind: Limit | Play, game: Any) -> tuple[Any, str]:
    if isinstance(kind, Play):
        sort = find_category(kind.label) or kind.label
    elif kind.is_perfect:
        sort = SIGNALLING_SYSTEM
    else:
        sort = POOLING if len(kind.graph_class.stars) == 1 else PARTIAL_POOLING
    return (*PROFILE_CATEGORIES, sort).index(sort), sort


def _group_by_shortfall(kind: Limit | Play, game: Any) -> tuple[Any, str]:
    from scipy.optimize import linear_sum_assignment

    if isinstance(kind, Play):
        raise InputError('by="H" is for limit graphs; for modal profiles use "sort" or "class"')
    # H is greatest on the maximum-weight matching of states to signals.
    matching = zip(*linear_sum_assignment(game.w_array, maximize=True), strict=True)
    shortfall = sum(game.w[state][signal] for state, signal in matching) - kind.H
    return shortfall, "best H" + f" − {format_exact_or_rounded(shortfall)}" * bool(shortfall)


def _group_by_label(kind: Limit | Play, game: Any) -> tuple[Any, str]:
    return _group_by_sort(kind, game)[0], kind.label


_GROUPINGS = {"sort": _group_by_sort, "H": _group_by_shortfall, "class": _group_by_label}
