"""The share of trials in each class. A trial is a run of the urn, or a start of an ODE."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mfode.base.attributes import convert_property_errors
from mfode.base.files.atomic_write import PathLike
from mfode.base.formatting import format_decimal, format_interval_name, format_quantity
from mfode.base.intervals import compute_normal_quantile, compute_wilson_interval
from mfode.base.table import Table
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.outcomes.regret import MAX_REGRET, NEAR_EQUILIBRIUM

Indices = NDArray[np.intp]

UNSETTLED = "unsettled"
_MAX_ROWS_SHOWN = 40


class TrialClass(Protocol):
    """A class of trials. Each is hashable, and sorts in the order of a table's rows."""

    @property
    def label(self) -> str: ...

    @property
    def is_perfect(self) -> bool: ...

    def to_dict(self) -> dict[str, Any]: ...

    def __lt__(self, other: Any) -> bool: ...


@dataclass(frozen=True, kw_only=True)
class Source:
    """The origin of some trials, as text for their tables and figures.

    Attributes
    ----------
    name : str
        The dynamics that were simulated, such as ``urn``.
    trial : str
        The noun for one trial, such as ``run``.
    sample : str
        The trials, such as ``100 runs of 10⁶ rounds``.
    title : str
        The start of a table's caption.
    heading : str
        The heading of the column of labels.
    columns : tuple of str
        The attributes of each class that a table shows.
    rounds : int or None
        The length of the runs, if the trials are runs.
    remark : str
        The end of a table's caption.
    perfect_name, perfect_total : str
        The noun for one perfect class, and for all of them together.
    """

    name: str
    trial: str
    sample: str
    title: str
    heading: str = ""
    columns: tuple[str, ...] = ()
    rounds: int | None = None
    remark: str = ""
    perfect_name: str = "signalling system"
    perfect_total: str = "perfect signalling"


@convert_property_errors
@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """The trials with one outcome.

    Attributes
    ----------
    label : str
    kind : object or None
        Their class. It is None for the unsettled trials, and for a union of classes.
    count, share
        How many trials there are, and their share of all, the unsettled included.
    low, high : float
        An interval for the probability of ending so. Any unsettled trial may yet do that, so
        `low` is Wilson's bound if none of them does, and `high` is Wilson's bound if all do.
    members : array
        The indices of these trials. For runs, ``runs[members]`` picks them.
    """

    label: str
    kind: TrialClass | None
    count: int
    share: float
    low: float
    high: float
    members: Indices
    _near: Any = None

    @property
    def families(self) -> dict[Any, int] | None:
        """For a modal profile, the count of its trials near each stable family, descending.

        It is None unless all players share one payoff, which is never negative.
        """
        if self._near is None:
            return None
        found = self._near.members.items()
        counts = {family: int(np.isin(trials, self.members).sum()) for family, trials in found}
        return {key: counts[key] for key in sorted(counts, key=lambda f: -counts[f]) if counts[key]}

    @property
    def family(self) -> Any:
        """The stable `ModelFamily` that most of the trials lie near, if there is one."""
        counts = (self.families or {}).items()
        return next((family for family, count in counts if 2 * count > self.count), None)

    @property
    def graph_class(self) -> Any:
        """The `GraphClass`, if the trials share one class of limit graph."""
        return getattr(self.kind, "graph_class", None)

    @property
    def H(self) -> Fraction | None:
        """The communication potential of the class, if it has one."""
        return getattr(self.kind, "H", None)

    @property
    def payoff(self) -> Fraction | float | None:
        """The expected payoff of the class, if it is one of modal profiles."""
        return getattr(self.kind, "payoff", None)

    @property
    def level(self) -> Any:
        """`H`, or else `payoff`, with a float rounded so that equal payoffs compare equal."""
        level = self.payoff if self.H is None else self.H
        return float(f"{level:.12g}") if isinstance(level, float) else level

    @property
    def support(self) -> tuple[tuple[int, ...], ...] | None:
        """The graph, or one of its class, as a 0/1 matrix: states by signals, or adjacency."""
        return getattr(self.kind, "support", None)

    @property
    def estimate(self) -> tuple[float, float, float]:
        """`share`, `low` and `high`."""
        return self.share, self.low, self.high

    def to_dict(self) -> dict[str, Any]:
        """Return the outcome as JSON data."""
        numbers = {name: getattr(self, name) for name in ("count", "share", "low", "high")}
        return {"label": self.label, **(self.kind.to_dict() if self.kind else {}), **numbers}

    def __repr__(self) -> str:
        share, low, high = map(format_decimal, self.estimate)
        return f"<Outcome {self.label}: {share} ({low} to {high})>"


@dataclass(frozen=True, eq=False, repr=False)
class Outcomes(Sequence[Outcome]):
    """The outcome of each class, best first, indexed by position or by label.

    Attributes
    ----------
    game : Game or Model
    source : Source
    members : dict
        For each class, the indices of its trials. A class that none reached may be listed.
    pending : array or None
        The indices of the unsettled trials. It is None if the classes describe the present and
        not a limit, so that every trial has one.
    confidence : float
        The level of the intervals.
    payoffs : array or None
        For classes of modal profile, each trial's expected payoff under its mixed strategy.
    changed : array or None
        For classes of modal profile of recorded runs, the indices of those that changed class
        recently.
    names : sequence or None
        The names or numbers of the trials, if they have any.
    near : NearFamilies or None
        For classes of modal profile with one payoff, what finds the stable family near each trial.
    regrets : array or None
        For classes of modal profile of runs or starts, the maximum that a player of each trial can
        gain by changing alone, as a share of its range of payoffs.
    """

    game: Game | Model
    source: Source
    members: Mapping[Any, Indices]
    pending: Indices | None
    confidence: float
    payoffs: NDArray[np.float64] | None = None
    changed: Indices | None = None
    names: Any = None
    near: Any = None
    regrets: NDArray[np.float64] | None = None

    def __post_init__(self) -> None:
        compute_normal_quantile(self.confidence)

    @cached_property
    def runs(self) -> int:
        """The number of trials, settled or not."""
        return sum(map(len, self.members.values())) + len(self._pending)

    @property
    def rounds(self) -> int | None:
        """The length of the runs, if the trials are runs."""
        return self.source.rounds

    @cached_property
    def settled(self) -> tuple[Outcome, ...]:
        """The outcome of each class."""
        return tuple(map(self.of, sorted(self.members)))

    @cached_property
    def unsettled(self) -> Outcome:
        """The trials whose limit cannot be read yet. Its interval is for being unsettled now."""
        return self._build_outcome(UNSETTLED, None, self._pending, 0)

    @cached_property
    def perfect(self) -> Outcome:
        """The settled trials in which every state has signals of its own."""
        return self.union("perfect", (kind for kind in self.members if kind.is_perfect))

    @cached_property
    def imperfect(self) -> Outcome:
        """The other settled trials."""
        return self.union("imperfect", (kind for kind in self.members if not kind.is_perfect))

    @cached_property
    def near_equilibrium(self) -> Outcome | None:
        """The trials whose entry in `regrets` is at most 1%, or None without `regrets`."""
        if self.regrets is None:
            return None
        members = np.flatnonzero(self.regrets <= MAX_REGRET)
        return self._build_outcome("near a Nash equilibrium", None, members, 0)

    @property
    def intervals(self) -> str:
        """A description of the intervals, for a caption."""
        return describe_intervals([self])

    def of(self, kind: TrialClass) -> Outcome:
        """Return the outcome of one class, whether or not a trial reached it."""
        return self._build_outcome(
            kind.label, kind, self._collect_members([kind]), len(self._pending)
        )

    def union(self, label: str, kinds: Iterable[Any]) -> Outcome:
        """Merge several classes into one outcome. Name each by the `kind` of its own outcome."""
        return self._build_outcome(label, None, self._collect_members(kinds), len(self._pending))

    def by_H(self) -> dict[Any, Outcome]:
        """Merge the classes of each value of H that was reached, most frequent first."""
        kinds: dict[Any, list[Any]] = {}
        for outcome in filter(lambda outcome: outcome.count, self.settled):
            kinds.setdefault(outcome.level, []).append(outcome.kind)
        levels = {H: self.union(f"H = {H}", level_kinds) for H, level_kinds in kinds.items()}
        return dict(sorted(levels.items(), key=lambda level: -level[1].count))

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self.settled[key]
        return {outcome.label: outcome for outcome in (*self.settled, self.unsettled)}[key]

    def table(self) -> Table:
        """Return one row for each outcome, and a last one for the unsettled trials."""
        return self._build_table(self.settled, "")

    def by_trial(self) -> Table:
        """Return one row for each trial, with its class."""
        source = self.source
        names = range(self.runs) if self.names is None else np.asarray(self.names).tolist()
        found = {
            trial: outcome
            for outcome in (*self.settled, self.unsettled)
            for trial in outcome.members
        }
        rows = [
            (name, found[k].label, *get_class_cells(found[k].kind, source))
            for k, name in enumerate(names)
        ]
        return Table(
            (source.trial, source.heading, *source.columns), rows, self._add_nearness(source.title)
        )

    def short_table(self) -> Table:
        """Return `table`, truncated if it is long, and with the total of perfect classes."""
        totals = []
        if self.pending is not None and sum(kind.is_perfect for kind in self.members) > 1:
            totals.append(replace(self.perfect, label=f"total of {self.source.perfect_total}"))
        if len(self) <= _MAX_ROWS_SHOWN:
            return self._build_table([*self.settled, *totals], "")
        commonest = set(sorted(self.settled, key=lambda outcome: -outcome.count)[:_MAX_ROWS_SHOWN])
        displayed_outcomes = [outcome for outcome in self.settled if outcome in commonest]
        return self._build_table(
            [*displayed_outcomes, *totals],
            f"; the commonest {len(displayed_outcomes)} of {len(self):,}",
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the outcomes as JSON data."""
        totals = {name: getattr(self, name) for name in ("perfect", "imperfect", UNSETTLED)}
        changed = {} if self.changed is None else {"changed": len(self.changed)}
        near = self.near_equilibrium
        return {
            **({"snapshot": self.pending is None} if near or self._is_snapshot_of_runs else {}),
            **({"near_equilibrium": format_nearness(near)} if near else {}),
            "settled": [outcome.to_dict() for outcome in self.settled],
            **{name: outcome.to_dict() for name, outcome in totals.items()},
            **changed,
        }

    def save(self, path: PathLike) -> None:
        """Write the `table` as CSV, JSON, LaTeX or HTML, by the suffix of `path`."""
        self.table().save(path)

    def to_pandas(self) -> Any:
        """Return the `table` as a data frame."""
        return self.table().to_pandas()

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the shares with their intervals: the ten most frequent classes, or ``most=``."""
        from mfode import plots

        return plots.limit_law(self, ax=ax, **options)

    def __repr__(self) -> str:
        return str(self.short_table())

    def _repr_html_(self) -> str:
        return self.short_table().to_html()

    @property
    def _is_snapshot_of_runs(self) -> bool:
        return self.pending is None and self.rounds is not None

    @property
    def _pending(self) -> Indices:
        return np.zeros(0, np.intp) if self.pending is None else self.pending

    def _collect_members(self, kinds: Iterable[Any]) -> Indices:
        groups = [self.members[kind] for kind in set(kinds) if kind in self.members]
        return np.sort(np.concatenate([np.zeros(0, np.intp), *groups]))

    def _build_outcome(
        self, label: str, kind: TrialClass | None, members: Indices, unsettled_count: int
    ) -> Outcome:
        count = len(members)
        low, high = compute_wilson_interval(
            count, self.runs, self.confidence, unsettled=unsettled_count
        )
        numbers = count, count / self.runs, float(low), float(high)
        return Outcome(label, kind, *numbers, members, self.near)

    def _build_table(self, outcomes: Sequence[Outcome], remark: str) -> Table:
        source, last = self.source, [] if self.pending is None else [self.unsettled]
        payoff_columns = () if self.payoffs is None else ("mean payoff now",)
        rows = [
            (
                outcome.label,
                *get_class_cells(outcome.kind, source),
                *(self._compute_mean_payoff(outcome) for _ in payoff_columns),
                outcome.count,
                *outcome.estimate,
            )
            for outcome in (*outcomes, *last)
        ]
        columns = (
            source.heading,
            *source.columns,
            *payoff_columns,
            f"{source.trial}s",
            "share",
            "low",
            "high",
        )
        caption = f"{source.title}, with {self.intervals}{remark}{source.remark}"
        return Table(columns, rows, self._add_nearness(caption))

    def _add_nearness(self, caption: str) -> str:
        return "\n".join(filter(None, [describe_nearness([self]), caption]))

    def _compute_mean_payoff(self, outcome: Outcome) -> float | None:
        assert self.payoffs is not None
        return float(self.payoffs[outcome.members].mean()) if outcome.count else None


def get_class_cells(kind: TrialClass | None, source: Source) -> list[Any]:
    """Return the table cells of the class `kind` that follow its label."""
    return [kind and getattr(kind, name) for name in source.columns]


def format_nearness(near: Outcome) -> dict[str, Any]:
    """Return `Outcomes.near_equilibrium` and its criterion as JSON data."""
    return near.to_dict() | {"criterion": NEAR_EQUILIBRIUM, "max_regret": MAX_REGRET}


def describe_nearness(sources: Sequence[Outcomes]) -> str:
    """Describe whether `sources` are a snapshot, and how many trials are near an equilibrium."""
    measured_sources = [
        (outcomes, near) for outcomes in sources if (near := outcomes.near_equilibrium)
    ]
    is_snapshot = any(outcomes._is_snapshot_of_runs for outcomes in sources)
    opening = "The runs are a snapshot, not limits. " if is_snapshot else ""
    if not measured_sources:
        return opening.rstrip()
    counts = ", ".join(
        f"{near.count:,} of {format_quantity(outcomes.runs, outcomes.source.trial)}"
        for outcomes, near in measured_sources
    )
    return f"{opening}Near a Nash equilibrium ({NEAR_EQUILIBRIUM}): {counts}."


def describe_intervals(sources: Sequence[Outcomes]) -> str:
    """Return a phrase such as ``95% intervals that allow for the unsettled runs``."""
    nouns = dict.fromkeys(
        f"{outcomes.source.trial}s" for outcomes in sources if outcomes.unsettled.count
    )
    allowance = f" that allow for the {UNSETTLED} {' and '.join(nouns)}" if nouns else ""
    return f"{format_interval_name(sources[0].confidence)}s{allowance}"
