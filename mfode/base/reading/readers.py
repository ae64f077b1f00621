"""Loading of a file, a data frame or a dictionary as a labelled array, with a parser per type."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mfode.base.reading import layouts
from mfode.base.reading.headers import CellFrame, find_frame
from mfode.base.reading.json_tables import parse_json_frame
from mfode.base.reading.labelled_array import LabelledArray
from mfode.base.reading.layouts import Schema, read_layout
from mfode.base.reading.tokenizer import read_workbook, split_text, strip_brackets
from mfode.errors import InputError, LimitError

MAX_CHARACTERS = 20_000_000
AXES = ("state", "signal")


def read_matrix(
    source: Any, columns: Any = None, *, axes: Sequence[str] = AXES, value: str = "count"
) -> LabelledArray:
    """Load a matrix, a long table or a log from a file or a data frame, to pass as an argument.

    `columns` has the titles of a long table's state and signal, and of its count if it has one.
    `axes` and `value` name the dimensions and the entries, and are the default titles.
    """
    return read_source(source, Schema(dict.fromkeys(axes), value, columns))


def parse_matrix(text: str) -> LabelledArray:
    """Load a matrix from text in any of the forms that `read_matrix` takes."""
    return read_layout(_parse_text(text, AXES), Schema(dict.fromkeys(AXES)))


def read_source(source: Any, schema: Schema) -> LabelledArray:
    """Parse a path, a pandas or xarray object or a dictionary, without matching its labels."""
    if (columns := schema.columns) is not None:
        titles = [t.strip() for t in (columns.split(",") if isinstance(columns, str) else columns)]
        if not len(schema.axes) <= len(set(titles)) == len(titles) <= len(schema.axes) + 1:
            raise InputError(f"--columns takes {', '.join(schema.axes)} and perhaps a count")
        schema = schema._replace(columns=titles)
    if hasattr(source, "iloc") or isinstance(source, Mapping):
        return _read_pandas(source, schema)
    if hasattr(source, "dims"):
        names = [name for name in schema.axes if name in source.dims]
        if len(names) == min(source.ndim, len(schema.axes)):
            source = source.transpose(..., *names)
        dims = source.dims[-len(schema.axes) :]
        labels = [tuple(map(str, source[d].values)) if d in source.coords else None for d in dims]
        return LabelledArray(source.values, tuple(labels), str(dims[0]))
    with report_file_errors(source):
        return _read_file(Path(source).expanduser(), schema)


@contextmanager
def report_file_errors(source: Any) -> Iterator[None]:
    """Convert the errors of reading the file `source` to an `InputError` that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{source} is not UTF-8 text; save it as CSV UTF-8 or .xlsx") from None
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None


def _read_file(path: Path, schema: Schema) -> LabelledArray:
    titles = [key for key in schema.keys if key != schema.optional_axis and schema.keys[1:]]
    if path.suffix.lower() == ".npy" and not (schema.columns or schema.group):
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, EOFError):
            raise InputError("the file is damaged, or not a numpy array of numbers") from None
        if array.dtype.kind not in "biuf" or not array.size:
            raise InputError(f"the array has {array.dtype} of shape {array.shape}, not numbers")
        return LabelledArray(np.array(array, ndmin=2), (None,) * max(array.ndim, 2))
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        lines, notes = read_workbook(path.read_bytes())
        frame = find_frame(lines, "\t", titles)
        return read_layout(replace(frame, skipped=(*notes, *frame.skipped)), schema)
    return read_layout(_parse_text(read_text(path), titles), schema)


def read_text(path: Path) -> str:
    """Return the text of a UTF-8 file, unless it is too long."""
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"the file has over {MAX_CHARACTERS:,} characters; load it in Python")
    return text


def check_text(text: str) -> str:
    """Return `text`, unless it has NUL characters, as UTF-16 and binary files do."""
    if "\0" in text:
        raise InputError("the input has NUL characters, so is not text; save it as CSV UTF-8")
    return text


def _parse_text(text: str, titles: Sequence[str]) -> CellFrame:
    check_text(text)
    text = re.sub(r"(?m)^ *```\w*[ \r]*$", "", text) if "```" in text else text
    if text.lstrip().startswith(("[", "{")):
        try:
            return parse_json_frame(text, titles)
        except RecursionError:
            raise InputError("the JSON is nested too deeply to be a table") from None
        except json.JSONDecodeError as error:
            # Other programs print matrices in square brackets too.
            if "{" in text or text.count("[") != text.count("]"):
                raise InputError(f"line {error.lineno}: invalid JSON ({error.msg})") from None
    return find_frame(*split_text(strip_brackets(text), titles), titles)


def _read_pandas(table: Any, schema: Schema) -> LabelledArray:
    import pandas as pd

    if isinstance(table, Mapping):
        if any(map(pd.api.types.is_list_like, table.values())):
            raise InputError("a nested dictionary has ambiguous axes; use a DataFrame")
        table = pd.Series(dict(table), dtype=object)
    if not table.size:
        raise InputError("the table is empty")
    if table.ndim == 1 < table.index.nlevels == len(schema.axes) and not any(table.index.names):
        table = table.rename_axis(list(schema.axes))
    if table.ndim == 1:
        table = table.to_frame(schema.value if table.index.nlevels > 1 else 0)
    titles = layouts.clean_labels([*map(str, table.columns)])
    is_plain = not (schema.columns or schema.group) and layouts.are_entry_titles(titles, schema)
    has_text = len(titles) > 1 and any(isinstance(cell, str) for cell in table.iloc[:, 0])
    if is_plain and table.index.nlevels == 1 and not has_text:
        labels = layouts.clean_labels([*map(str, table.index)])
        matrix = LabelledArray(table.to_numpy(), (labels, titles), str(table.index.name or ""))
        return layouts.remove_totals(layouts.check_not_log(matrix, schema))
    is_default = table.index.name is None and list(table.index) == list(range(len(table)))
    table = table.reset_index(drop=is_default, allow_duplicates=True)
    cells, rows = np.where(table.isna(), "", table.astype(object)), range(1, len(table) + 1)
    columns: list[Sequence[str]] = [
        [*map(str.strip, map(str, column))] for column in cells.T.tolist()
    ]
    return read_layout(CellFrame([*map(str, table.columns)], columns, rows, source=table), schema)
