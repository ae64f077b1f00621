"""Parsing of an edge list: its separator, comments, header and columns."""

import io
import re
import reprlib
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from mfode.base.escaping import unescape_csv_cell
from mfode.base.reading.labelled_array import is_numbering
from mfode.base.reading.number_parser import is_number
from mfode.base.reading.tokenizer import MARKUP, Line, build_lines, insert_corner_cell, split_rows
from mfode.errors import InputError

WEIGHT_TITLES = ("weight", "weights", "w", "reward", "frequency", "count", "strength", "value")

_SEPARATORS = "\t;,| "
_SAMPLE_LINE_COUNT = 30
_COMMENT = re.compile(r"\s*(#|%|//|```)")
_TRAILING_COMMENT = re.compile(r'\s+#(\s[^"]*)?$')
# networkx ends each line with a dictionary of the edge's attributes, and leaves tuples unquoted.
_ATTRIBUTES = re.compile(r"(?<=[\s,;|])\{('.*':.*)?\}$")
_ATTRIBUTE = re.compile(r"'([^']*)': (?:[\w.]+\(([^()]*)\)|('[^']*'|[^,}]*))")
_TUPLE = re.compile(r"(?<![^\s,;|])\([^()\"]*,[^()\"]*\)(?![^\s,;|])")
_END_TITLES = re.compile(
    r"(source|src|from|tail|origin|speaker|sender|caller)(node|vertex)?(id)?\n"
    r"(target|dst|dest|destination|to|head|hearer|receiver|callee)(node|vertex)?(id)?"
)
# These are titles only if no vertex has a similar name.
_NUMBERED_TITLES = re.compile(r"(\w+)[1a]\n\1[2b]|u\nv|i\nj")
_HEADER_REMEDY = "title the columns source, target and weight"


class EdgeRecord(NamedTuple):
    """An edge as text: its `location` for messages, its ends, and its other cells by title."""

    location: str
    source: str
    target: str
    attributes: dict[str, str]


def parse_edge_text(text: str) -> tuple[list[EdgeRecord], str]:
    """Return the edges in `text`, and the separator of its cells."""
    rows = [row.strip("\n ") for row in io.StringIO(text, newline=None)]
    comments = {number: row for number, row in enumerate(rows, 1) if _COMMENT.match(row)}
    attributes = {}
    for number, row in enumerate(rows, 1):
        row = "" if number in comments or MARKUP.fullmatch(row) else _TRAILING_COMMENT.sub("", row)
        if match := _ATTRIBUTES.search(row):
            row, attributes[f"line {number}"] = row[: match.start()], _parse_attributes(match[0])
        rows[number - 1] = _TUPLE.sub(r'"\g<0>"', row) if row.startswith("(") else row
    separator = _choose_separator([*islice(filter(str.strip, rows), _SAMPLE_LINE_COUNT)])
    lines = _split_lines(rows, separator)
    for number, cells in lines if attributes else ():
        if len(cells) > 2 and f"line {number}" in attributes:
            raise InputError(f"line {number} has more than two names: quote those with spaces")
    records = parse_edge_lines(insert_corner_cell(lines, rows))
    for record in records if attributes else ():
        record.attributes.update(attributes.get(record.location, {}))
    _check_comments(comments, records)
    return records, separator


def parse_edge_lines(lines: list[Line]) -> list[EdgeRecord]:
    """Return the edges in `lines` of cells. Without a header, a third column is the weight."""
    if not lines:
        raise InputError("found no edges")
    margin = min(line.cells.index(next(filter(None, line.cells))) for line in lines)
    lines = [Line(line.number, line.cells[margin:]) for line in lines]
    header, ends = _find_header(lines)
    if header is None:
        titles = ("", "", "weight")[: max(2, len(lines[0].cells))]
    else:
        titles = header.cells
        for title in (title for title in titles if title and titles.count(title) > 1):
            raise InputError(f"line {header.number} has two columns titled {title!r}: rename one")
        lines = [line for line in lines if line.number > header.number and line.cells != titles]
    records = []
    for number, cells in lines:
        if len(cells) > len(titles):
            remedy = f"quote names that have spaces, or {_HEADER_REMEDY}"
            raise InputError(f"line {number} has {len(cells)} cells, not {len(titles)}: {remedy}")
        cells += ("",) * (len(titles) - len(cells))
        source, target = (cells[index] for index in ends)
        if not (source and target):
            raise InputError(
                f"line {number} does not name two vertices: give each line one edge, with the same "
                "separator, and start a note with '# '"
            )
        others = {titles[k]: cell for k, cell in enumerate(cells) if k not in ends}
        records.append(EdgeRecord(f"line {number}", source, target, others))
    if not records:
        raise InputError("found a header, but no edges")
    _check_spellings(records)
    _check_attached_weights(records)
    return records


def _parse_attributes(text: str) -> dict[str, str]:
    """Return the entries of a printed dictionary, with ``Fraction(1, 2)`` as ``1/2``."""
    return {
        key: (argument.replace(", ", "/") or value).strip("'")
        for key, argument, value in _ATTRIBUTE.findall(text)
    }


def _split_lines(rows: Sequence[str], separator: str) -> list[Line]:
    if separator == " ":
        rows = [row.replace("\t", " ").strip() for row in rows]
    if separator == "|":
        rows = [row.removeprefix("|") for row in rows]
    cells = split_rows((row + "\n" for row in rows), separator, strict=True)
    return list(build_lines(cells, unescape_csv_cell))


def _choose_separator(sample: Sequence[str]) -> str:
    """Return the first separator that splits most rows of `sample`."""
    splits: dict[str, list[Line]] = {}
    for separator in _SEPARATORS:
        with suppress(InputError):  # quotes are malformed under the other separators
            splits[separator] = _split_lines(sample, separator)
    for separator, lines in splits.items():
        if 2 * sum(len(line.cells) > 1 for line in lines) > len(lines):
            if separator != " " and all(len(line.cells) < 3 for line in lines):
                _check_spaced_weights(sample, separator)
            return separator
    return next((mark for mark in _SEPARATORS if any(mark in row for row in sample)), ",")


def _check_spaced_weights(sample: Sequence[str], separator: str) -> None:
    """Raise `InputError` for rows like ``a b 0,5``, which `separator` splits into two names."""
    rows = [row.split() for row in sample]
    if all(
        len(row) == 3 and is_number(row[2]) and not {separator, '"'} & {*row[0], *row[1]}
        for row in rows
    ):
        raise InputError(
            f"{reprlib.repr(sample[0])} may be two names, or two names and a weight: use one "
            "separator and decimal points, or quote the names"
        )


def _find_header(lines: list[Line]) -> tuple[Line | None, tuple[int, int]]:
    """Return the header, if there is one, and the indices of the source and target columns."""
    for index, line in enumerate(lines[:_SAMPLE_LINE_COUNT]):
        if ends := _find_end_columns(line, _END_TITLES):
            vertices = {cell for row in lines[index + 1 :] for cell in row.cells} if index else ()
            for above in (above for above in lines[:index] if above.cells[0] in vertices):
                raise InputError(f"line {above.number} is above the header: move it, or delete it")
            return line, ends
    return _infer_header(lines[0], lines[1:])


def _infer_header(first: Line, rows: list[Line]) -> tuple[Line | None, tuple[int, int]]:
    """Return what `_find_header` does, if the columns have no standard titles."""
    # pandas and R write an untitled index, and pandas numbers untitled columns from 0.
    has_index = bool(rows) and not first.cells[0] and is_numbering([row.cells[0] for row in rows])
    ends, titles = (int(has_index), has_index + 1), first.cells[has_index:]
    vertices = {cell for row in rows for cell in row.cells[ends[0] : ends[1] + 1]}
    has_numbered_titles = titles in (("0", "1"), ("0", "1", "2"))
    if has_numbered_titles and rows and (has_index or not any(map(is_number, vertices))):
        return Line(
            first.number, (*first.cells[: ends[1] + 1], *["weight"] * len(titles[2:]))
        ), ends
    is_edge = len(titles) < 2 or any(map(is_number, titles[:3])) or vertices & {*titles[:2]}
    if not rows or (is_edge and not has_index):
        return None, ends
    if numbered_ends := _find_end_columns(first, _NUMBERED_TITLES):
        shape = _compute_name_shape(first.cells[numbered_ends[0]])
        if shape not in map(_compute_name_shape, vertices):
            return first, numbered_ends
    if len(titles) == 2 and (has_index or all(map(is_number, vertices))):
        return first, ends
    if len(titles) == 3 and titles[2].casefold() in WEIGHT_TITLES:
        return first, ends
    cause = "may be a header or an edge" if len(titles) == 2 else "has no titles for an edge's ends"
    raise InputError(
        f"line {first.number}, {reprlib.repr(' '.join(titles))}, {cause}: {_HEADER_REMEDY}"
    )


def _compute_name_shape(name: str) -> str:
    """Return `name` without its last letter or number, so that ``v1`` and ``v12`` are alike."""
    return name if is_number(name) else re.sub(r"(\d+|.)$", "", name)


def _find_end_columns(line: Line, pattern: re.Pattern[str]) -> tuple[int, int] | None:
    titles = [re.sub(r"[\W_]", "", cell.casefold()) for cell in line.cells[:_SAMPLE_LINE_COUNT]]
    pairs = ((i, j) for i in range(len(titles)) for j in range(len(titles)) if i != j)
    return next(((i, j) for i, j in pairs if pattern.fullmatch(f"{titles[i]}\n{titles[j]}")), None)


def _check_spellings(records: list[EdgeRecord]) -> None:
    """Raise `InputError` for names like ``Bob`` and ``BOB``. ``a`` and ``A`` are two vertices."""
    locations = {name: record.location for record in reversed(records) for name in record[1:3]}
    spellings: dict[str, str] = {}
    for name in (name for name in locations if sum(map(str.isalpha, name)) > 1):
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (other := spellings.setdefault(key, name)) != name:
            raise InputError(
                f"{reprlib.repr(name)} ({locations[name]}) and {reprlib.repr(other)} "
                f"({locations[other]}) may be one vertex: spell them alike, or rename one"
            )


def _check_attached_weights(records: list[EdgeRecord]) -> None:
    """Raise `InputError` for rows like ``a,b 2``, whose weights would be read as part of a name."""
    sources = {record.source for record in records}
    parts = [re.fullmatch(r"(.+?)[ ,;:]+([\d./]+)", record.target) for record in records]
    if all(parts) and any(match and match[1] in sources for match in parts):
        raise InputError(
            f"{records[0].location}: {reprlib.repr(records[0].target)} may be a name and a weight; "
            "use the same separator between all cells"
        )


def _check_comments(comments: dict[int, str], records: list[EdgeRecord]) -> None:
    """Raise `InputError` if a comment may be an edge, since vertices start with the same mark."""
    names = {name for record in records for name in (record.source, record.target)}
    marks = {match[1] for name in names if (match := _COMMENT.match(name))}
    for number, row in comments.items():
        if any(re.match(rf"{mark}\w", row) for mark in marks):
            raise InputError(
                f"line {number} may be a comment or an edge: quote its first name, or start it "
                "with '# '"
            )
