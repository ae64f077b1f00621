"""A table of results that prints itself and exports to pandas, CSV, JSON, LaTeX and HTML."""

import csv
import html
import io
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mfode.base.escaping import escape_csv_cell, format_strict_json
from mfode.base.files.atomic_write import PathLike, check_writable, write_text
from mfode.base.formatting import format_decimal, format_latex_powers
from mfode.base.latex import encode_unicode, escape_latex, format_math
from mfode.base.latex_table import Cell, Column, format_tabulars, make_text_cell
from mfode.errors import InputError, escape_controls

if TYPE_CHECKING:
    import pandas

_WRITERS = {".csv": "to_csv", ".json": "to_json", ".tex": "to_latex", ".html": "to_html"}
TABLE_SUFFIXES = tuple(_WRITERS)


class Typeset(str):
    """A text cell with its own LaTeX representation."""

    latex: str

    def __new__(cls, text: str, latex: str = "") -> "Typeset":
        cell = super().__new__(cls, text)
        cell.latex = latex
        return cell


@dataclass(frozen=True, repr=False)
class Table:
    """Named columns over rows of text, numbers, booleans, sympy expressions or None.

    CSV and JSON keep every digit of a float; the display formats show four decimals, or
    three significant digits if that is more.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        lines = [list(map(_format_cell, row)) for row in [self.columns, *self.rows]]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        aligners = [str.rjust if numeric else str.ljust for numeric in self._flag_numeric_columns()]
        text = [
            "  ".join(
                align(cell, width)
                for align, cell, width in zip(aligners, line, widths, strict=True)
            ).rstrip()
            for line in lines
        ]
        caption = escape_controls(self.caption, keep="\n")
        return "\n".join([caption, *text] if caption else text)

    def records(self) -> list[dict[str, Any]]:
        """Return one dictionary per row, with the cells unconverted."""
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def to_pandas(self) -> "pandas.DataFrame":
        """Return a data frame. Fractions become floats, and an empty cell is a missing value."""
        import pandas as pd

        rows = [[float(c) if isinstance(c, Fraction) else c for c in row] for row in self.rows]
        return pd.DataFrame(rows, columns=list(self.columns))

    def to_csv(self) -> str:
        """Return CSV, with no cell that a spreadsheet would reinterpret. Fractions are decimals."""
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            map(escape_csv_cell, row) for row in [self.columns, *self.rows]
        )
        return text.getvalue()

    def to_json(self) -> str:
        """Return a JSON list of records. Fractions are strings."""
        return format_strict_json(self.records()) + "\n"

    def to_latex(self) -> str:
        """Return a ``tabular`` that needs no package, below the caption on a line of its own.

        A table too wide for a default article page gets smaller type, and its long text wraps.
        One that still does not fit is split into several ``tabular`` blocks, each with a header.
        """
        lines = [self.columns, *self.rows]
        columns = [
            Column([_make_latex_cell(line[index]) for line in lines], is_numeric)
            for index, is_numeric in enumerate(self._flag_numeric_columns())
        ]
        text = [format_tabulars(columns)]
        if self.caption:
            caption = (
                rf"\noindent\parbox{{\linewidth}}{{\raggedright {escape_latex(self.caption)}}}"
            )
            text.insert(0, caption + r"\par\nopagebreak\smallskip % the caption")
        return encode_unicode("\n".join([*text, ""]))

    def to_html(self) -> str:
        """Return an HTML ``table``."""
        alignments = ["right" if numeric else "left" for numeric in self._flag_numeric_columns()]

        def format_row(tag: str, row: Sequence[Any]) -> str:
            cells = (
                f'<{tag} style="text-align:{alignment}">{html.escape(_format_cell(cell))}</{tag}>'
                for alignment, cell in zip(alignments, row, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        caption = f"<caption>{html.escape(self.caption)}</caption>" if self.caption else ""
        head = format_row("th", self.columns)
        body = "\n".join(format_row("td", row) for row in self.rows)
        return f"<table>{caption}<thead>{head}</thead>\n<tbody>{body}</tbody></table>\n"

    def file_text(self, suffix: str) -> str:
        """Return the text that `save` writes, as UTF-8, to a file with this `suffix`."""
        text = getattr(self, _WRITERS[suffix])()
        # Excel reads a CSV file as UTF-8 only after a byte-order mark.
        return "\ufeff" + text if suffix == ".csv" and not text.isascii() else text

    def save(self, path: PathLike) -> None:
        """Write the table atomically, in the format that the suffix names."""
        write_text(path, self.file_text(check_table_path(path).suffix.lower()))

    def _repr_html_(self) -> str:
        return self.to_html()

    def _flag_numeric_columns(self) -> list[bool]:
        return [
            all(row[index] is None or _is_number(row[index]) for row in self.rows)
            for index in range(len(self.columns))
        ]


class ShownAsTable:
    """A result that prints as its ``table()``."""

    def to_pandas(self: Any) -> "pandas.DataFrame":
        """Return the table as a data frame."""
        return self.table().to_pandas()

    def __repr__(self: Any) -> str:
        return repr(self.table())

    def _repr_html_(self: Any) -> str:
        return str(self.table().to_html())


def check_table_path(path: PathLike) -> Path:
    """Return `path` if a table can be saved there."""
    if Path(path).suffix.lower() not in _WRITERS:
        raise InputError(f"cannot write {path}: a table is saved as {', '.join(_WRITERS)}")
    return check_writable(path)


def _is_number(cell: object) -> bool:
    return isinstance(cell, numbers.Number) and not isinstance(cell, bool)


def _format_cell(cell: Any) -> str:
    if hasattr(cell, "dtype"):
        cell = cell.tolist()
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, int):
        return f"{cell:,}"
    if isinstance(cell, float):
        return format_decimal(cell)
    return escape_controls(str(cell))


def _make_latex_cell(cell: Any) -> Cell:
    text = _format_cell(cell)
    if isinstance(cell, Typeset):
        return Cell(text, cell.latex)
    if hasattr(cell, "free_symbols"):
        return Cell(text, f"${format_math(cell)}$")
    if not _is_number(cell):
        return make_text_cell(text)
    return Cell(text, "$" + format_latex_powers(text.replace(",", "{,}")) + "$")
