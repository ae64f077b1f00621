"""Conversion of a frame to a labelled array. A wide table is a matrix; a long one lists entries."""

import math
import re
import reprlib
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from statistics import mode
from typing import NamedTuple

import numpy as np

from mfode.base.formatting import format_quantity
from mfode.base.reading.headers import CORNER_TITLE, LOG_HINT, TOTAL_LABEL, CellFrame
from mfode.base.reading.labelled_array import (
    Axes,
    LabelledArray,
    Skipped,
    are_numbers,
    is_numbering,
)
from mfode.base.reading.number_parser import DATE, DATE_HINT, is_number, is_value
from mfode.errors import InputError, LimitError

MAX_ENTRIES = 4_000_000
# The values for which a long table may omit the entries that are 0.
SPARSE_VALUES = ("count", "probability")

_COUNT_TITLES = ("count", "counts", "freq", "frequency")
_VALUE_TITLES = {
    "probability": ("probability", "weight", *_COUNT_TITLES),
    "sender_payoff": ("sender_payoff", "sender payoff", "payoff"),
}
_REMARK_TITLES = ("note", "notes", "remark", "remarks", "comment", "comments")
_RESERVED_TITLES = (
    *_COUNT_TITLES,
    "round",
    "trial",
    "meaning",
    "word",
    "message",
    "prior",
    "pair",
    "dyad",
)
_NON_COUNT_TITLE = re.compile(
    r"(?i)(round|trial|run|block|session|pair|dyad|participant|subject|player|sender|receiver)"
    r"[ _.]?(id|no|nr|number|index)?|act|age|rt|(response.|reaction.)?time(stamp)?|note|comment"
)
_MISSING_LABEL = re.compile(r"|NA|<NA>|NaN|nan|#?N/A|n/a|NULL|#[A-Z/0]+[!?]|\((blank|empty)\)")
_MARGIN_LABELS = ("All", "(all)", "Overall", "Mean", "mean", "Average")
_INDEX_TITLE = re.compile(r"(?i)|index|id|row|Unnamed: 0")
_TOTAL_TOLERANCE = 0.05


class Schema(NamedTuple):
    """The expected contents of a table. The fields are the parameters of `read_array`."""

    axes: Axes
    value: str = "count"
    columns: Sequence[str] | None = None
    group: str | None = None
    optional_axis: str | None = None

    @property
    def keys(self) -> list[str]:
        """The titles of the columns that hold a long table's labels."""
        return [*filter(None, [self.group]), *list(self.columns or self.axes)[: len(self.axes)]]


def read_layout(frame: CellFrame, schema: Schema) -> LabelledArray:
    """Read `frame` as a long table if it has a column for each axis, and else as a matrix."""
    keys = [key for key in schema.keys if key != schema.optional_axis or frame.find_columns(key)]
    is_log = schema.columns or (schema.value == "count" and len(keys) > 2)
    is_long = is_log or (len(keys) > 1 and all(map(frame.find_columns, keys)))
    return remove_totals(_read_long(frame, keys, schema) if is_long else _read_wide(frame, schema))


def _read_long(frame: CellFrame, keys: list[str], schema: Schema) -> LabelledArray:
    key_indices = [_find_column(frame, key, schema) for key in keys]
    label_columns = [clean_labels(frame.columns[index]) for index in key_indices]
    rows = list(zip(*label_columns, strict=True))
    missing = set(filter(_MISSING_LABEL.fullmatch, set().union(*label_columns)))
    used_rows = [index for index, row in enumerate(rows) if missing.isdisjoint(row)]
    has_repeats = len({rows[index] for index in used_rows}) < len(used_rows)
    value_index, notes = _find_value_column(frame, key_indices, schema, has_repeats)
    unplayed, move_keys = [], keys[bool(schema.group) :]
    for index in np.delete(np.arange(len(rows)), used_rows).tolist():
        has_value = value_index is not None and is_number(frame.columns[value_index][index])
        if any(TOTAL_LABEL.fullmatch(cells[index]) for cells in frame.columns):
            notes.append(f"the total in {frame.format_location(index)}")
        elif has_value or missing.isdisjoint(rows[index][-len(move_keys) :]):
            key = next(k for k, label in zip(keys, rows[index], strict=True) if label in missing)
            raise InputError(
                f"{frame.format_location(index)}: the {key} is missing; fill in or delete it"
            )
        else:
            unplayed.append(frame.format_location(index))
    if not used_rows:
        raise InputError(f"the table has no row with a {' and a '.join(keys)}")
    if unplayed:
        count = format_quantity(len(unplayed), "row")
        notes.append(f"{count} without a {' or '.join(move_keys)} (first at {unplayed[0]})")
    label_columns = [
        tuple(map(axis_labels.__getitem__, used_rows)) for axis_labels in label_columns
    ]
    labels = tuple(
        _list_labels(*axis_labels, schema) for axis_labels in zip(label_columns, keys, strict=True)
    )
    if (size := math.prod(map(len, labels))) > MAX_ENTRIES:
        raise LimitError(f"the columns {', '.join(keys)} have over {MAX_ENTRIES:,} combinations")
    if has_repeats and schema.value != "count":
        raise InputError(f"{', '.join(mode(rows))} has several rows; keep one")
    if len(used_rows) < size and schema.value not in SPARSE_VALUES:
        raise InputError(f"expected a row for every combination of {', '.join(keys)}, even for 0")
    values = (
        np.ones(len(used_rows), int)
        if value_index is None
        else frame.parse_numbers([value_index], used_rows)
    )
    if has_repeats and (values < 0).any():
        raise InputError(
            f"{frame.format_location(used_rows[values.argmin()])}: a count cannot be negative"
        )
    if has_repeats and len(set(map(type, values.flat))) > 1:  # Decimal + Fraction is undefined
        values = np.frompyfunc(Fraction, 1, 1)(values)
    entries = np.zeros([*map(len, labels)], values.dtype if values.dtype.kind in "fO" else int)
    maps = ({label: index for index, label in enumerate(axis_labels)} for axis_labels in labels)
    indices = (
        [*map(index_of.get, axis_labels)]
        for index_of, axis_labels in zip(maps, label_columns, strict=True)
    )
    np.add.at(entries, tuple(map(np.array, indices)), values.ravel())
    skipped = Skipped(len(unplayed), (*frame.skipped, *notes))
    layout = "log" if value_index is None else "long"
    return LabelledArray(entries, labels, next(iter(schema.axes)), layout, skipped)


def _find_column(frame: CellFrame, title: str, schema: Schema) -> int:
    if len(matches := frame.find_columns(title)) != 1:
        cause = f"expected one column headed {title!r}, but found {len(matches)}"
        hint = ", or omit --model" * (schema.value == "count" and title in list(schema.axes)[2:])
        raise InputError(f"{cause}: {reprlib.repr(frame.titles)}; add or rename a column{hint}")
    return matches[0]


def _find_value_column(
    frame: CellFrame, key_indices: list[int], schema: Schema, has_repeats: bool
) -> tuple[int | None, list[str]]:
    """Return the index of the values (None in a log), and a note on the unused numeric columns."""
    others = [index for index in range(len(frame.titles)) if index not in key_indices]
    row_ids = [index for index in others if _INDEX_TITLE.fullmatch(frame.titles[index])]
    others = [i for i in others if not (i in row_ids and is_numbering(frame.columns[i]))]
    numeric = [index for index in others if any(map(is_number, set(frame.columns[index])))]
    if schema.columns:
        matches = [_find_column(frame, t, schema) for t in schema.columns[len(schema.axes) :]]
    elif schema.value != "count":
        # pandas calls an unnamed column of values "value" or "0", and R calls it "Freq".
        titles = (*_VALUE_TITLES.get(schema.value, [schema.value]), "value", "freq", "0")
        title = next((t for t in titles if set(frame.find_columns(t)) & set(others)), schema.value)
        matches = [_find_column(frame, title, schema)]
    else:
        counts = [index for index in frame.find_columns(*_COUNT_TITLES) if index in others]
        matches = counts or [
            i for i in frame.find_columns("n", "0") if i in others and not has_repeats
        ]
        outcomes = (
            frame.find_columns("success", "correct", "reward", "payoff") if has_repeats else []
        )
        for index in matches[1:] or ([] if counts else numeric):
            title, cells = frame.titles[index], frame.columns[index] if index in outcomes else ()
            is_outcome = cells and not any(map(is_number, {*cells} - {"0", "1", "0.0", "1.0"}))
            if not (
                is_outcome or index in matches[:1] + row_ids or _NON_COUNT_TITLE.fullmatch(title)
            ):
                keys = ",".join(schema.axes)
                raise InputError(
                    f"the column {title!r} may hold counts: if so, give --columns {keys},{title}; "
                    f"if each row is one round, give --columns {keys} (in Python, columns=)"
                )
    unused = [f"the column {frame.titles[i] or i + 1!r}" for i in numeric if i not in matches[:1]]
    return matches[0] if matches else None, unused


def clean_labels(cells: Sequence[str]) -> tuple[str, ...]:
    """Replace 1.0 by 1: pandas writes integer codes as floats once one is missing."""
    cleaned = {cell: cell[:-2] for cell in set(cells) if re.fullmatch(r"-?\d+\.0", cell)}
    return tuple(map(cleaned.get, cells, cells))


def _list_labels(cells: Sequence[str], key: str, schema: Schema) -> tuple[str, ...]:
    """Return the distinct labels: numbers by size, and words in order of appearance."""
    label_by_key: dict[str, str] = {}
    for label in (labels := list(dict.fromkeys(cells))):
        if label.casefold() == key.casefold():
            raise InputError(f"the title {label!r} occurs among the rows; keep only one header")
        if DATE.fullmatch(label) and key != schema.group:
            raise InputError(f"the {key} {label} {DATE_HINT}")
        normalized = re.sub(r'(?<=\w)\.0*$|"', "", unicodedata.normalize("NFKC", label).casefold())
        if (other := label_by_key.setdefault(normalized, label)) != label:
            raise InputError(f"{other!r} and {label!r} may be one {key} or two; rename one")
    return tuple(sorted(labels, key=float) if are_numbers(labels) else labels)


def are_entry_titles(titles: Sequence[str], schema: Schema) -> bool:
    """Return True if no title marks its column as labels, remarks or part of a long table."""
    reserved = {*_RESERVED_TITLES, *_REMARK_TITLES, *map(str.casefold, schema.keys), schema.value}
    return not any(
        CORNER_TITLE.fullmatch(title) or title.casefold() in reserved for title in titles
    )


def _read_wide(frame: CellFrame, schema: Schema) -> LabelledArray:
    is_list, titles = len(schema.axes) == 1, frame.titles
    # In a list, a first column of repeated zeros is not labels: the commas are decimal marks.
    if is_list and titles == ["", ""] and {*frame.columns[0]} == {"0"} and len(frame) > 1:
        frame = CellFrame([""], [[f"0,{part}" for part in frame.columns[1]]], frame.lines, ";")
    remarks = [
        i for i in frame.find_columns(*_REMARK_TITLES) if not all(map(is_number, frame.columns[i]))
    ]
    indices = [index for index in range(len(frame.titles)) if index not in remarks]
    # The first column holds row numbers only under an empty title or one such as "index".
    is_index = any(titles) and bool(indices) and are_numbers(frame.columns[indices[0]])
    is_index = is_index and bool(_INDEX_TITLE.fullmatch(titles[indices[0]]))
    if is_index and len(indices) > 2 and _has_labels(frame, indices[1]):
        del indices[0]
    label_indices = [
        i
        for i in indices
        if CORNER_TITLE.fullmatch(titles[i]) or i in frame.find_columns(schema.keys[0])
    ]
    is_pairs = is_list and not label_indices and len(indices) == 2 and len(frame) > 1
    if indices[1:] and (is_pairs or is_index or _has_labels(frame, indices[0])):
        label_indices = indices[:1]
    if not (indices := [index for index in indices if index not in label_indices[:1]]):
        raise InputError("found no table of numbers")
    for index in indices:
        cells = frame.columns[index]
        is_text = len(frame) > 1 and any(cells) and not any(map(is_value, cells))
        if is_text or not (is_list or are_entry_titles([titles[index]], schema)):
            column = repr(titles[index] or index + 1)
            raise InputError(f"column {column} is not a column of a matrix: delete it; {LOG_HINT}")
    entries = frame.parse_numbers(indices, range(len(frame)))
    row_labels = _check_labels(frame.columns[label_indices[0]], "row") if label_indices else None
    labels = row_labels, _check_labels([titles[index] for index in indices], "column")
    corner = titles[label_indices[0]] if label_indices else ""
    table = LabelledArray(entries, labels, corner, skipped=Skipped(0, frame.skipped))
    if not is_list and frame.separator:
        _check_no_ambiguous_numbering(frame, indices, label_indices, schema)
    return check_not_log(table, schema) if frame.separator or any(titles) else table


def _has_labels(frame: CellFrame, index: int) -> bool:
    title, cells = frame.titles[index], frame.columns[index]
    if any(frame.titles) and not title:
        return not all(map(is_value, cells))
    is_text = not any(is_value(cell) or re.match(r"[\d<]", cell) for cell in cells)
    return is_text or bool(CORNER_TITLE.fullmatch(title))


def _check_no_ambiguous_numbering(
    frame: CellFrame, indices: list[int], label_indices: list[int], schema: Schema
) -> None:
    """Raise `InputError` if the first row or column may be either entries or labels."""
    has_header, expected = any(frame.titles), next(iter(schema.axes.values()))
    # A known row count resolves the ambiguity, as does the other player's strategy.
    is_strategy = schema.value == "probability" and (not expected or len(schema.axes) > 2)
    is_unambiguous = is_strategy or len(expected or ()) == len(frame)
    first_row = [frame.columns[index][0] for index in indices]
    is_numbered = len(frame) > 2 and len(indices) > 1 and is_numbering(first_row)
    if is_numbered and not has_header and (label_indices or not is_unambiguous):
        remedy = "delete a header that only numbers the columns, or put names above the row"
        raise InputError(f"line {frame.lines[0]} may be a header or a row: {remedy}")
    is_first = (
        len(indices) > 2 and len(frame) > 1 and (not label_indices or indices[0] < label_indices[0])
    )
    is_outside = label_indices and indices[0] < label_indices[0] < indices[-1]
    if is_outside or (has_header and is_first and is_numbering(frame.columns[indices[0]])):
        remedy = "delete a numbering, or put a column of names before the entries"
        raise InputError(f"column {frame.titles[indices[0]]!r} may be a numbering: {remedy}")


def check_not_log(table: LabelledArray, schema: Schema) -> LabelledArray:
    """Return `table`, unless two columns of its unlabelled rows may be the codes of a log."""
    size, expected = len(table.entries), next(iter(schema.axes.values()))
    is_unambiguous = table.corner.casefold() in schema.axes or size == len(expected or ())
    if schema.value != "count" or is_unambiguous or size <= max(table.shape[1], 3):
        return table
    levels = [set(column) for column in table.entries.T.tolist()]
    code_sets = [codes for codes in levels if codes != {0} and codes < {*range(size)}]
    has_range = any(min(c) <= 1 and 1 < len(c) == max(c) - min(c) + 1 for c in code_sets)
    if len(code_sets) > 1 and has_range and are_numbers(table.labels[0] or ()):
        remedy = "for a matrix, name the rows in a first column headed state"
        raise InputError(f"the columns may number states and signals: {LOG_HINT}; {remedy}")
    return table


def _check_labels(cells: Sequence[str], kind: str) -> tuple[str, ...] | None:
    if not any(cells):
        return None
    for label in filter(_MISSING_LABEL.fullmatch, cells):
        cause = f"{kind} {cells.index(label) + 1} has no name, though others do"
        raise InputError(f"{cause}; name it" + f" in place of {label}, or delete it" * bool(label))
    for label in filter(DATE.fullmatch, cells):
        raise InputError(f"the {kind} name {label} {DATE_HINT}")
    if len(set(labels := clean_labels(cells))) < len(labels):
        raise InputError(f"two {kind}s are both named {reprlib.repr(mode(labels))}; {LOG_HINT}")
    return labels


def remove_totals(table: LabelledArray) -> LabelledArray:
    """Remove the rows and columns of totals, after checking that they hold the sums."""
    entries, labels, notes = table.entries, [*table.labels], [*table.skipped.notes]
    # pandas labels its margins "All".
    has_margins = all(axis_labels and axis_labels[-1] == "All" for axis_labels in labels)
    # A label that every axis has may name a total, in any language.
    shared = set.intersection(*(set(axis_labels or ()) for axis_labels in labels))
    sum_labels = {"N", "n", *(shared if len(shared) == 1 else ())} if labels[1:] else ()
    for axis, axis_labels in enumerate(own_labels or () for own_labels in table.labels):
        for index, label in enumerate(axis_labels if axis_labels[1:] else ()):
            may_be_sum = (
                index == len(axis_labels) - 1 > 1 and label in sum_labels and not is_number(label)
            )
            if not (TOTAL_LABEL.fullmatch(label) or label in _MARGIN_LABELS or may_be_sum):
                continue
            rest = np.delete(entries, index, axis)
            totals, parts = entries.astype(float).take(index, axis), rest.astype(float)
            is_sum = (abs(parts.sum(axis) - totals) <= _TOTAL_TOLERANCE * abs(totals)).all()
            is_mean = ((parts.min(axis) <= totals) & (totals <= parts.max(axis))).all()
            if is_sum and (has_margins or TOTAL_LABEL.fullmatch(label)):
                entries, labels[axis] = rest, axis_labels[:index] + axis_labels[index + 1 :]
                notes.append(f"the totals named {label!r}")
                break
            if TOTAL_LABEL.fullmatch(label):
                raise InputError(f"{label!r} does not hold the totals; delete or rename it")
            if table.layout != "log" and (is_sum or (is_mean and label in _MARGIN_LABELS)):
                raise InputError(f"{label!r} may hold totals or means; delete or rename it")
    skipped = table.skipped._replace(notes=tuple(dict.fromkeys(notes)))
    return replace(table, entries=entries, labels=tuple(labels), skipped=skipped)
