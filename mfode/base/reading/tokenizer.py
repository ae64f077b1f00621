"""Splitting of text or a workbook into lines of unparsed cells."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from mfode.base.escaping import unescape_csv_cell
from mfode.base.reading.number_parser import is_value
from mfode.errors import InputError, LimitError

MAX_CELLS = 1_000_000
_SEPARATORS = "\t;|&, "
_SAMPLE_LINE_COUNT = 30
# Comments, Excel's hint, and the rules of Markdown and LaTeX.
MARKUP = re.compile(r"#+( .*)?|##[^,;\t]*|sep=.|[\s|:+=-]*[=-]{3}[\s|:+=-]*|\\[a-z]+(\{.*\})?")
_INNER_TAB = re.compile(r"(?<=[^\s,;]) *\t(?=\s*\S)")
_MISSPLIT_CELL = re.compile(r"; ?[-.]?\d|\d,\d|^[\d., ]+$")


class Line(NamedTuple):
    """A line that is not empty: its number from 1, and its cells up to the last filled one."""

    number: int
    cells: tuple[str, ...]

    def count_titles(self, titles: Sequence[str]) -> int:
        """Return how many of `titles` are among its cells, in any case."""
        return len({*map(str.casefold, titles)} & {*map(str.casefold, self.cells)})


def build_lines(rows: Iterable[tuple[int, Iterable[str]]], decode: Any = str) -> Iterator[Line]:
    """Decode and trim the cells of numbered rows, and leave out the empty rows."""
    clean_cell = cache(lambda cell: unicodedata.normalize("NFC", " ".join(decode(cell).split())))
    for number, row in rows:
        cells = list(map(clean_cell, row))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Line(number, tuple(cells))  # the garbage collector skips tuples of strings


def split_text(text: str, titles: Sequence[str]) -> tuple[list[Line], str]:
    """Return the lines of `text` and the separator that yields `titles`, or the most numbers."""
    lines = [line.rstrip(" \n").removesuffix("\\\\") for line in io.StringIO(text, newline=None)]
    markup = {line for line in set(lines) if MARKUP.fullmatch(line.strip())}
    lines = ["" if line in markup else line + "\n" for line in lines]

    def score_separator(separator: str) -> tuple[int, int]:
        # Trimming hides a tab inside a cell, so it is replaced with a semicolon.
        marked = (line if separator == "\t" else _INNER_TAB.sub(";", line) for line in lines)
        rows = build_lines(split_rows(marked, separator, strict=False), unescape_csv_cell)
        sample = []
        with suppress(InputError):
            sample = list(islice(rows, _SAMPLE_LINE_COUNT))
        numbers = sum(
            sum(map(is_value, cells))
            for _, cells in sample
            if all(is_value(cell) or not _MISSPLIT_CELL.search(cell) for cell in cells)
        )
        return max([1, *(line.count_titles(titles) for line in sample)]), numbers

    separator = max([*filter("".join(lines).__contains__, _SEPARATORS)] or ",", key=score_separator)
    split_lines = list(build_lines(split_rows(lines, separator, strict=True), unescape_csv_cell))
    return insert_corner_cell(split_lines, lines), separator


def insert_corner_cell(split_lines: list[Line], lines: Sequence[str]) -> list[Line]:
    """Return `split_lines` with an empty first title, if R's header in `lines` omits it."""
    if len(split_lines) > 1 and len(split_lines[0].cells) == len(split_lines[1].cells) - 1 > 1:
        # R quotes its header and its row names, and leaves out the corner.
        header, row = (lines[line.number - 1] for line in split_lines[:2])
        if header.count('"') == 2 * len(split_lines[0].cells) and row.startswith('"'):
            return [Line(split_lines[0].number, ("", *split_lines[0].cells)), *split_lines[1:]]
    return split_lines


def split_rows(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[Any]:
    """Yield the number of each row's first line, and its cells."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    number = 1
    try:
        for row in reader:
            # Two stray quotes make one valid cell of the rows between them.
            for cell in row if strict and reader.line_num > number else ():
                if "\n" in cell and cell.count(separator) >= max(len(row) - 1, 1):
                    raise csv.Error("a quoted cell seems to hold other rows")
            yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        remedy = "close or delete it, and keep each cell on one line"
        raise InputError(f"line {number} has a malformed quote ({error}); {remedy}") from None


def strip_brackets(text: str) -> str:
    """Put each row of a matrix printed by numpy, Python or MATLAB on a line of its own."""
    match = re.fullmatch(r"(?:\w+\s*=\s*)?(?:[\w.]+\()?\[([^A-DF-Za-df-z]*)\][);]?", text.strip())
    if not match:
        return text
    if "[" not in (inside := match[1].replace("'", '"')):
        return inside.replace(";", "\n")
    return "\n".join(" ".join(row.split()).lstrip(",[ ") for row in inside.split("]"))


def read_workbook(content: bytes) -> tuple[list[Line], list[str]]:
    """Return the lines of the one visible sheet that holds a table, and notes on hidden sheets."""
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):
            workbook = load_workbook(io.BytesIO(content), read_only=True)
            visible = (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible")
            flags = {sheet.title: list(_find_formulas(sheet)) for sheet in visible}
            values = load_workbook(io.BytesIO(content), data_only=True)
        # A library that cannot calculate sets this flag, and caches 0 or nothing.
        settings = zipfile.ZipFile(io.BytesIO(content)).read("xl/workbook.xml")
        is_stale = bool(re.search(rb'fullCalcOnLoad="(1|true)"', settings))
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError("the file is damaged, or not an Excel workbook") from None
    sheets = {t: list(build_lines(_read_rows(values[t], flags[t], is_stale))) for t in flags}
    tables = [t for t in sheets if any(row[1:] or is_value(row[0]) for _, row in sheets[t])]
    hidden = [f"the hidden sheet {s.title!r}" for s in workbook.worksheets if s.title not in sheets]
    if len(tables) > 1:
        raise InputError(f"the sheets {tables[0]!r} and {tables[1]!r} each hold a table; hide one")
    if hidden and not tables:
        raise InputError(f"no visible sheet holds a table; unhide {hidden[0]} to read it")
    return sheets[tables[0]] if tables else [], hidden


def _find_formulas(sheet: Any) -> Iterator[list[bool]]:
    sheet.reset_dimensions()  # some programs state a size that truncates the sheet
    cell_count = 0
    for row in sheet.iter_rows():
        if (cell_count := cell_count + len(row)) > MAX_CELLS:
            raise LimitError(f"the sheet has over {MAX_CELLS:,} cells; load it in Python instead")
        yield [cell.data_type == "f" for cell in row]


def _read_rows(sheet: Any, formula_flags: list[Any], is_stale: bool) -> Iterator[Any]:
    """Yield the numbered rows as text. A cell merged down a column is repeated in each row."""
    merged = (area for area in sheet.merged_cells.ranges if area.min_col == area.max_col)
    anchors = {cell: area.top[0] for area in merged for cell in area.cells}
    for row, flags in enumerate(formula_flags, 1):
        cells = [sheet.cell(*anchors.get((row, k), (row, k))) for k in range(1, len(flags) + 1)]
        for cell, is_formula in zip(cells, flags, strict=True):
            if is_formula and (is_stale or (cell.value is None and cell.data_type == "n")):
                raise InputError(
                    f"cell {cell.coordinate} has a formula with no calculated value; write its "
                    "value, or recalculate (Ctrl+Shift+F9 in LibreOffice) and save the workbook"
                )
            if cell.data_type == "s" and re.fullmatch(r"\s*[1-9]\d{0,2}\.\d{3}\s*", cell.value):
                cause = f"the text {cell.value} may be a decimal or thousands"
                raise InputError(f"cell {cell.coordinate}: {cause}; store it as a number")
        yield row, ["" if cell.value is None else str(cell.value) for cell in cells]
