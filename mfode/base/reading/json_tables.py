"""Conversion of JSON to a frame: rows, records, or an object of rows or of a table and labels."""

import json
import reprlib
from collections.abc import Sequence
from statistics import mode
from typing import Any

from mfode.base.reading.headers import CORNER_TITLE, CellFrame
from mfode.base.reading.number_parser import is_value
from mfode.base.reading.tokenizer import Line
from mfode.errors import InputError

# The keys of row names and column names.
_NAME_KEYS = ("states signals", "signals acts", "states acts", "index columns", "rows columns")


def parse_json_frame(text: str, titles: Sequence[str]) -> CellFrame:
    """Parse the table in the JSON `text`, keeping each number as text."""
    document = json.loads(
        text,
        parse_float=str,
        parse_int=str,
        parse_constant=str,
        object_pairs_hook=_build_unique_dict,
    )
    if not isinstance(document, dict):
        return _build_frame(document)
    if any(isinstance(value, dict) for value in document.values()):
        remedy = 'write a list of rows, or in pandas use to_json(orient="split")'
        raise InputError(f"an object of objects does not distinguish rows from columns: {remedy}")
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = [key for key, value in lists.items() if not all(map(_is_cell, value))]
    if len(tables) > 1:
        raise InputError(f"found several tables, {reprlib.repr(tables)}; use one file for each")
    if not tables:
        rows = [[value] if _is_cell(value) else value for value in document.values()]
        is_long = Line(0, (*document,)).count_titles(titles) > 1
        has_column_titles = is_long or any(map(CORNER_TITLE.fullmatch, document))
        if has_column_titles and len(set(map(len, rows))) == 1:
            return _build_frame(list(map(list, zip(*rows, strict=True))), None, list(document))
        return _build_frame(rows, list(document))
    table = lists.pop(tables[0])
    for keys in (keys for keys in map(str.split, _NAME_KEYS) if {*lists} <= {*keys}):
        return _build_frame(table, *map(lists.get, keys))
    raise InputError(f"the lists {reprlib.repr([*lists])} must name just the rows and the columns")


def _build_unique_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"the key {reprlib.repr(mode(key for key, _ in pairs))} appears twice")
    return dict(pairs)


def _is_cell(value: Any) -> bool:
    return not isinstance(value, list | dict)


def _format_cell(value: Any) -> str:
    return value.strip() if isinstance(value, str) else "" if value is None else "<not a number>"


def _build_frame(rows: Any, names: Any = None, titles: Any = None) -> CellFrame:
    if all(map(_is_cell, rows)):
        rows = [rows]
    if all(isinstance(row, dict) for row in rows):
        titles = list(dict.fromkeys(key for row in rows for key in row))
        rows = [[row.get(title) for title in titles] for row in rows]
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(rows[0]):
            raise InputError(f"row {number} must be a list of numbers as long as the first row")
    cells = [[_format_cell(cell) or ("" if titles else "null") for cell in row] for row in rows]
    if not titles and len(rows) > 1 and not any(is_value(_format_cell(cell)) for cell in rows[0]):
        titles, cells = rows[0], cells[1:]
    for labels, count, kind in ((names, len(cells), "row"), (titles, len(rows[0]), "column")):
        if labels and len(labels) != count:
            raise InputError(f"found {len(labels)} names for {count} {kind}s")
    titles = list(map(_format_cell, titles or [""] * len(rows[0])))
    if names:
        titles = ["index", *titles]
        cells = [[_format_cell(name), *row] for name, row in zip(names, cells, strict=True)]
    return CellFrame.from_lines(
        titles, [Line(number, (*row,)) for number, row in enumerate(cells, 1)]
    )
