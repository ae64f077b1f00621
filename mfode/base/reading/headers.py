"""Extraction of a frame from lines of cells: a table's header and rows, without titles and notes.

A line that may be a malformed row is never skipped: it joins the rows, where its error is reported.
"""

import itertools
import re
import reprlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.reading.labelled_array import is_numbering
from mfode.base.reading.number_parser import is_value, read_numbers
from mfode.base.reading.tokenizer import Line
from mfode.errors import InputError

_CORNER_WORD = r"(state|signal|act|action|name|row|index|label|id)s?"
CORNER_TITLE = re.compile(rf"{_CORNER_WORD}(\W+{_CORNER_WORD})?|Unnamed: 0", re.IGNORECASE)
TOTAL_LABEL = re.compile(r"((row|column|grand) )?(totals?|sums?)( result)?:?", re.IGNORECASE)
_OTHER_SEPARATOR_ROW = re.compile(r"[^\s,;]+([,;] ?[\d./]+){2,}|[\d./]+([,; ]+[\d./]+)+")
LOG_HINT = "for a log of rounds or a long table, title its columns state, signal or give --columns"


@dataclass(frozen=True)
class CellFrame:
    """A rectangle of cells as text, by column, with empty `titles` if it has no header.

    `lines` has each row's number in its file, and `skipped` a note on each unused line. `source`
    is the data frame, if any, that supplies the numbers in their own types.
    """

    titles: list[str]
    columns: list[Sequence[str]]
    lines: Sequence[int]
    separator: str = ""
    source: Any = None
    skipped: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    @classmethod
    def from_lines(
        cls, titles: Sequence[str], rows: Sequence[Line], separator: str = ""
    ) -> "CellFrame":
        """Build a frame from `rows`, padded to one width, omitting columns that are empty."""
        nonempty_columns = [
            *filter(any, itertools.zip_longest(titles, *(r.cells for r in rows), fillvalue=""))
        ]
        if not (nonempty_columns and rows):
            raise InputError("found no table of numbers")
        return cls(
            [c[0] for c in nonempty_columns],
            [c[1:] for c in nonempty_columns],
            [r.number for r in rows],
            separator,
        )

    def format_location(self, row: int) -> str:
        """Return the location of `row` for an error message, such as ``line 3``."""
        return f"{'line' if self.separator else 'row'} {self.lines[row]}"

    def find_columns(self, *titles: str) -> list[int]:
        """Return the indices of the columns that have one of `titles`, ignoring case."""
        expected = set(map(str.casefold, titles))
        return [index for index, title in enumerate(self.titles) if title.casefold() in expected]

    def parse_numbers(self, indices: Sequence[int], rows: Sequence[int]) -> NDArray[Any]:
        """Parse these rows and columns to an array ``[row, column]``. An empty cell is an error."""
        locations: dict[str, str] = {}
        for index, row in itertools.product(indices, rows):
            if (cell := self.columns[index][row]) not in locations:
                location = locations[cell] = self.format_location(row)
                if not cell:
                    hint = " or 'state' for a header's corner" * (index == row == 0)
                    title = reprlib.repr(self.titles[index] or index + 1)
                    raise InputError(
                        f"{location}: a number is missing under {title}; write 0{hint}"
                    )
                if self.separator in (",", " ") and re.fullmatch(r"0\d+", cell):
                    cause = f"{location}: {cell} may be the end of the number before it"
                    raise InputError(f"{cause}; use a decimal point, and do not group thousands")
        if self.source is not None:
            array: NDArray[Any] = self.source.iloc[list(rows), list(indices)].to_numpy()
            if array.dtype.kind in "biuf":
                return array
        parsed = read_numbers(locations, prefers_decimal_comma=self.separator == ";")
        return np.array([[parsed[self.columns[i][row]] for i in indices] for row in rows], object)


def find_frame(lines: list[Line], separator: str, titles: Sequence[str]) -> CellFrame:
    """Return the table below the line with most `titles`, if several, or the table of numbers."""
    matches = (x for n in range(len(titles), 1, -1) for x in lines if x.count_titles(titles) == n)
    if header := next(matches, None):
        rows = [line for line in lines if line.number > header.number]
        has_gap = rows[1:] and rows[-1].number > rows[-2].number + 1
        if has_gap and [row for row in rows if " " in row.cells[0]] == rows[-1:]:
            rows.pop()  # a note: below an empty line, and alone in starting with several words
        is_shifted = all(len(row.cells) == len(header.cells) + 1 for row in rows)
        if is_shifted and is_numbering([row.cells[0] for row in rows]):  # R omits their title
            header = Line(header.number, ("", *header.cells))
    else:
        header, rows = _find_matrix(lines, separator)
    width = len(header.cells) if header else mode(len(row.cells) for row in rows)
    for row in (row for row in rows if len(row.cells) != width):
        if len(row.cells) > width or header is None or separator == " ":
            cause = f"line {row.number} has {len(row.cells)} cells, but the table has {width}"
            raise InputError(f"{cause}; correct it, or start a title or a note with '# '")
    used = {line.number for line in (*rows, header) if line}
    # A line with one cell of text is a title or a note, not a row.
    unused = (x for x in lines if x.number not in used and (_count_numbers(x) or any(x.cells[:-1])))
    notes = [f"line {n} ({reprlib.repr(' '.join(filter(None, cells)))})" for n, cells in unused]
    return replace(
        CellFrame.from_lines(header.cells if header else [], rows, separator), skipped=tuple(notes)
    )


def _find_matrix(lines: list[Line], separator: str) -> tuple[Line | None, list[Line]]:
    """Return the header, if there is one, and the rows of a table of numbers."""
    numeric = [[k for k, cell in enumerate(line.cells, 1) if is_value(cell)] for line in lines]
    line_shapes = [(max(indices, default=0), len(indices)) for indices in numeric]
    if not any(numeric):
        raise InputError(f"found no table of numbers; {LOG_HINT}")
    # The rows are the lines of the kind that holds the most numbers.
    width, usual_count = max(
        reversed(frequencies := Counter(line_shapes)),
        key=lambda line_shape: frequencies[line_shape] * line_shape[1],
    )
    full_indices = [
        k for k, (end, count) in enumerate(line_shapes) if end == width and count >= usual_count - 1
    ]
    before = lines[: full_indices[0]]
    rows = lines[full_indices[0] : full_indices[-1] + 1]
    after = lines[full_indices[-1] + 1 :]
    above = before[-1].cells[0] if before else ""
    if [len(line.cells) for line in before[-2:]] == [width, 1] and CORNER_TITLE.fullmatch(above):
        before[-2:] = [Line(before[-2].number, (above, *before[-2].cells[1:]))]  # pandas's corner
    header = _find_header(before[-1] if before else None, rows, separator)
    for upper, lower in itertools.pairwise([*before, *rows[: header is rows[0]]][-2:]):
        is_wide = len(upper.cells) >= max(width - (header is None), 2) and not _count_numbers(upper)
        if is_wide and lower.number == upper.number + 1:
            cause = f"lines {upper.number} and {lower.number} may each be the header"
            raise InputError(f"{cause}: start a title with '# ', and give each row all its numbers")
    boundary_rows = rows[header is rows[0]], rows[-1]
    outside = [line for line in before + after if _may_be_row(line, *boundary_rows, separator)]
    rows = sorted(row for row in rows + outside if not header or row.number != header.number)
    for row, other_rows in [(rows[-1], rows[:-1]), *([] if header else [(rows[0], rows[1:])])]:
        span, label = rows[-1].number - rows[0].number, next(filter(None, row.cells))
        is_detached = (
            other_rows[1:] and other_rows[-1].number - other_rows[0].number < len(other_rows) < span
        )
        if is_detached and not (is_value(label) or TOTAL_LABEL.fullmatch(label)):
            remedy = "start a caption with '# ', or delete the empty line beside the row"
            raise InputError(f"line {row.number} may be a caption or a row: {remedy}")
    return header, rows


def _count_numbers(line: Line) -> int:
    return sum(map(is_value, line.cells))


def _find_header(above: Line | None, rows: list[Line], separator: str) -> Line | None:
    """Return the header, with a cell per column: `above`, the first of `rows`, or None."""
    margin = min(row.cells.index(next(filter(None, row.cells))) for row in rows)
    labels = [row.cells[margin] for row in rows]
    corner, *names = rows[0].cells[margin:]
    if len(rows) > 1 and names and (not corner or CORNER_TITLE.fullmatch(corner)):
        are_named = not any(map(is_value, labels[1:])) or CORNER_TITLE.fullmatch(names[0])
        is_numbered = is_numbering(sorted(names, key=lambda name: (len(name), name)))
        if corner not in labels[1:] and (corner or are_named or is_numbered):
            return rows[0]
    if above is None:
        return None
    titles = [cell for cell in above.cells if cell]
    missing = max(len(row.cells) for row in rows) - len(above.cells)
    is_textual = not _count_numbers(above) or CORNER_TITLE.fullmatch(titles[0])
    if missing == 1 and (is_textual or is_numbering(titles)):  # as R and pandas print tables
        is_numbered = len(titles) > 1 and len(rows) > 1 and is_numbering(labels)
        if is_numbered and is_textual:
            remedy = "start a title with '# ', and give a header the corner cell 'state'"
            raise InputError(f"line {above.number} may be a title or a header: {remedy}")
        if is_numbered or not any(map(is_value, labels)):
            return Line(above.number, ("", *above.cells))
    fits = missing == 0 or (missing < 0 and separator != " " and len(titles) > 1)
    return above if is_textual and fits else None


def _may_be_row(line: Line, first: Line, last: Line, separator: str) -> bool:
    """Return True if `line`, outside the table, resembles a row too much to be a title or note."""
    numbers, filled_count = _count_numbers(line), sum(map(bool, line.cells))
    is_unnamed, is_last_unnamed = (is_value(next(filter(None, x.cells))) for x in (line, last))
    if is_unnamed and (numbers == filled_count or len(line.cells) == len(last.cells)):
        return True
    is_mostly_numeric = numbers > 1 and 2 * numbers > filled_count
    if is_mostly_numeric or _OTHER_SEPARATOR_ROW.fullmatch(line.cells[0]):
        return True
    if line.number not in (first.number - 1, last.number + 1):
        return False
    if separator != " ":
        return filled_count > 1 or (line.number > last.number and not is_last_unnamed)
    is_similar = len(line.cells) == len(last.cells) or not is_last_unnamed
    return is_similar and numbers > 0 and 2 * numbers >= filled_count - 1
