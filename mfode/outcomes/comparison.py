"""Several sources of outcomes side by side, class by class."""

import reprlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mfode.base.formatting import format_quantity
from mfode.base.table import ShownAsTable, Table
from mfode.errors import InputError
from mfode.outcomes.play import resolve_label_collisions
from mfode.outcomes.shares import (
    UNSETTLED,
    Outcome,
    Outcomes,
    TrialClass,
    describe_intervals,
    describe_nearness,
    get_class_cells,
)


@dataclass(frozen=True)
class Row:
    """One class, or several as one (`kind` is then None), with its outcome in each source."""

    label: str
    kind: TrialClass | None
    outcomes: tuple[Outcome, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ShownAsTable):
    """The outcomes of several sources, in rows that hold each trial once.

    Attributes
    ----------
    sources : tuple of Outcomes
    rows : tuple of Row
        The most frequent classes, best first; then the other classes as one; then the unsettled.
    shown, classes : int
        The number of classes that have a row of their own, and of all the classes.
    """

    sources: tuple[Outcomes, ...]
    rows: tuple[Row, ...]
    shown: int
    classes: int

    @property
    def intervals(self) -> str:
        """A description of the intervals, for a caption."""
        return describe_intervals(self.sources)

    def format_labels(
        self, shorten: Callable[[str], str], format_whole: Callable[[str], str] = str
    ) -> list[str]:
        """Return the rows' labels through `shorten`, unless that would make two of them equal."""
        short_labels = [shorten(row.label) for row in self.rows]
        counts = Counter(short_labels)
        return [
            short if counts[short] == 1 else format_whole(row.label)
            for row, short in zip(self.rows, short_labels, strict=True)
        ]

    def table(self, names: Sequence[str] | None = None) -> Table:
        """Tabulate each source's share and interval, headed by its name or by one of `names`."""
        sources = [outcomes.source for outcomes in self.sources]
        names = names or [source.name for source in sources]
        columns = [name + end for name in names for end in ("", " low", " high")]
        rows = [
            (
                row.label,
                *get_class_cells(row.kind, sources[0]),
                *(number for outcome in row.outcomes for number in outcome.estimate),
            )
            for row in self.rows
        ]
        samples = " beside ".join(f"the {source.name} ({source.sample})" for source in sources)
        caption = f"{self.sources[0].game}: {samples}, with {self.intervals}"
        caption = f"{describe_nearness(self.sources)}\n{caption}".lstrip("\n")
        return Table((sources[0].heading, *sources[0].columns, *columns), rows, caption)


def compare(sources: Sequence[Outcomes], most: int | None = None) -> Comparison:
    """Compare the outcomes of one game from several sources.

    Parameters
    ----------
    sources : list of Outcomes
        From `Runs.outcomes` or `Basins.outcomes`, with one confidence and one kind of class.
    most : int, optional
        The maximum number of classes with their own row. The rarer ones share one row.

    Returns
    -------
    Comparison
    """
    if not sources or not all(isinstance(outcomes, Outcomes) for outcomes in sources):
        raise InputError(
            "compare: expected a list of results of runs.outcomes() or basins.outcomes() "
            "for `sources`"
        )
    if len({getattr(outcomes.game, "w", outcomes.game) for outcomes in sources}) > 1:
        raise InputError(
            "shares can be compared only within one game, but `sources` has outcomes of several "
            "games"
        )
    if len({outcomes.confidence for outcomes in sources}) > 1:
        raise InputError(
            "shares that are compared must have the same confidence, not "
            f"{reprlib.repr([outcomes.confidence for outcomes in sources])}"
        )
    kinds = {kind for outcomes in sources for kind in outcomes.members}
    if len(set(map(type, kinds))) > 1:
        raise InputError('shares that are compared need one grouping: give each by="class"')

    def compute_max_share(kind: TrialClass) -> float:
        return max(len(outcomes.members.get(kind, ())) / outcomes.runs for outcomes in sources)

    ranked = sorted(sorted(kinds), key=compute_max_share, reverse=True)
    displayed_kinds = sorted(resolve_label_collisions(ranked)[:most])
    rows = [
        Row(kind.label, kind, tuple(outcomes.of(kind) for outcomes in sources))
        for kind in displayed_kinds
    ]
    has_limits = any(outcomes.pending is not None for outcomes in sources)
    if others := ranked[len(displayed_kinds) :]:
        label = format_quantity(len(others), "other limit" if has_limits else "other outcome")
        rows.append(Row(label, None, tuple(outcomes.union(label, others) for outcomes in sources)))
    if has_limits:
        rows.append(Row(UNSETTLED, None, tuple(outcomes.unsettled for outcomes in sources)))
    return Comparison(tuple(sources), tuple(rows), len(displayed_kinds), len(kinds))
