"""Arrays with labelled axes, and the one rule by which labels are matched."""

import re
import reprlib
import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from mfode.errors import InputError

Labels = tuple[str, ...] | None
# The labels of each axis by its name; None if neither they nor their number is known.
Axes = Mapping[str, Sequence[str] | None]


class Skipped(NamedTuple):
    """The number of unplayed rounds, and a note on each part of a table that was not used."""

    round_count: int = 0
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"Skipped: {'; '.join(self.notes)}" if self.notes else ""

    def warn(self, argument_name: str) -> None:
        """Issue the notes as a warning, where no result lists them."""
        if self.notes:
            warnings.warn(f"in {argument_name}, skipped {'; '.join(self.notes)}", stacklevel=3)


NOTHING_SKIPPED = Skipped()


@dataclass(frozen=True, eq=False)
class LabelledArray:
    """The `entries` of a table, with the `labels` of its trailing axes.

    Text gives a `Fraction` for an integer or a ratio, and otherwise a `Decimal`. `corner` is the
    title of the row labels. `layout` is wide, long or log; the last two have no order of their own.
    """

    entries: NDArray[Any]
    labels: tuple[Labels, ...]
    corner: str = ""
    layout: str = "wide"
    skipped: Skipped = NOTHING_SKIPPED

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self.entries.shape

    @property
    def sides(self) -> tuple[Any, ...]:
        """The labels of each axis, or else its length, as `Game` takes them."""
        return tuple(
            axis_labels or self.shape[k]
            for k, axis_labels in enumerate(self.labels, -len(self.labels))
        )


def is_numbering(labels: Sequence[str]) -> bool:
    """Return True for a default numbering in order: 0, 1, …, or 1, 2, …, or R's V1, V2, …."""
    return any(
        all(label == f"{prefix}{number}" for number, label in enumerate(labels, start))
        for prefix, start in (("", 0), ("", 1), ("V", 1))
    )


def are_numbers(labels: Sequence[str]) -> bool:
    """Return True if every label is a decimal numeral."""
    return all(re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]+)?", label) for label in labels)


def fold_label(label: str) -> str:
    """Return `label` without differences of case, spacing or Unicode composition."""
    return unicodedata.normalize("NFC", " ".join(label.split())).casefold()


def match_labels(
    labels: Sequence[str], expected: Sequence[str], description: str, is_sparse: bool
) -> list[int] | None:
    """Return the index in `expected` of each label, or None if either side counts as unlabelled."""
    if not (labels and expected):
        return None
    has_same_size = len(labels) == len(expected)
    for normalize in (str, fold_label):
        index_of = {normalize(label): index for index, label in enumerate(expected)}
        indices = [index_of[label] for label in map(normalize, labels) if label in index_of]
        is_unique = len(set(indices)) == len(labels) and len(index_of) == len(expected)
        if is_unique and (has_same_size or is_sparse):
            return indices
    ascending = sorted(labels, key=float) if are_numbers(labels) else list(labels)
    if is_numbering(expected) and (has_same_size or not is_sparse):
        if ascending != list(labels) and is_numbering(ascending) and has_same_size:
            return list(map(ascending.index, labels))
        if ascending == list(labels) or not indices:
            return None
    elif is_numbering(labels) and not (is_sparse and (are_numbers(expected) or not has_same_size)):
        return None
    unknown = [label for label in labels if fold_label(label) not in index_of]
    cause = f"{reprlib.repr(unknown[0])} is not among" if unknown else "they are not all of"
    remedy = f"{reprlib.repr(expected)}; use the same labels on both sides"
    raise InputError(f"the {description} do not all match: {cause} {remedy}")
