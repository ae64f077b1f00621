"""The layout of a table as LaTeX ``tabular`` blocks that each fit a default article page.

No package is used, so sizes are estimated here. Widths are in units of a digit's width.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mfode.base.latex import escape_latex


class Cell(NamedTuple):
    """A cell's plain `text`, which gives its width, and its `latex`."""

    text: str
    latex: str


class Column(NamedTuple):
    """The `cells` of a column, header first."""

    cells: Sequence[Cell]
    is_numeric: bool


class _FontSize(NamedTuple):
    line_width: int
    # About four fifths of a page, which leaves space for a caption and for errors of estimation.
    max_lines: int


_FONT_SIZES = {
    "": _FontSize(66, 36),
    r"\small": _FontSize(71, 39),
    r"\footnotesize": _FontSize(77, 45),
    r"\scriptsize": _FontSize(83, 54),
    r"\tiny": _FontSize(96, 66),
}
_SPLIT_TABLE_FONT_SIZE = r"\footnotesize"
_DEFAULT_PADDING, _NARROW_PADDING = 2.5, 1.75
_MAX_UNWRAPPED_WIDTH = 14
_MAX_WORD_LENGTH = 24
_MAX_UNBROKEN_LENGTH = 6
_LONG_WORD = re.compile(rf"(\S{{{_MAX_WORD_LENGTH + 1},}})")


def make_text_cell(text: str) -> Cell:
    """Escape `text`, and allow line breaks inside a word that is too long for a column."""
    plain, latex = "", ""
    for index, part in enumerate(_LONG_WORD.split(unicodedata.normalize("NFC", text))):
        is_long_word = index % 2
        pieces = re.findall(f".{{1,{_MAX_UNBROKEN_LENGTH}}}", part) if is_long_word else [part]
        plain += " ".join(pieces)
        latex += r"\hspace{0pt}".join(map(escape_latex, pieces))
    return Cell(plain, latex)


def format_tabulars(columns: Sequence[Column]) -> str:
    """Lay out `columns` as one ``tabular``, or as several if one would not fit a page.

    Each block repeats the header. A table that is split by columns numbers its rows in each block.
    """
    if sum(_get_full_width(column) + _DEFAULT_PADDING for column in columns) <= _get_line_width(""):
        return _format_column_group(columns, "")
    required_width = sum(_get_min_width(column) + _NARROW_PADDING for column in columns)
    for font_size in _FONT_SIZES:
        if font_size and required_width <= _get_line_width(font_size):
            return _format_column_group(columns, font_size)
    return "\n\\par\\medskip\n".join(
        _format_column_group(group, _SPLIT_TABLE_FONT_SIZE) for group in _split_columns(columns)
    )


def _split_columns(columns: Sequence[Column]) -> Iterator[list[Column]]:
    labels = ["row", *map(str, range(1, len(columns[0].cells)))]
    row_numbers = Column([Cell(label, label) for label in labels], is_numeric=True)
    capacity = _get_line_width(_SPLIT_TABLE_FONT_SIZE) - _get_min_width(row_numbers)
    group, used_width = [row_numbers], _NARROW_PADDING
    for column in columns:
        # Long text gets a share of the line, or its rows would be many lines high.
        width = max(_get_min_width(column), min(_get_full_width(column), capacity / 2))
        if len(group) > 1 and used_width + width + _NARROW_PADDING > capacity:
            yield group
            group, used_width = [row_numbers], _NARROW_PADDING
        group.append(column)
        used_width += width + _NARROW_PADDING
    yield group


def _format_column_group(columns: Sequence[Column], font_size: str) -> str:
    line_width, max_lines = _FONT_SIZES[font_size]
    wrap_widths = _allocate_wrap_widths(columns, line_width) if font_size else {}
    alignment, prefixes = "", []
    for index, column in enumerate(columns):
        if index in wrap_widths:
            alignment += rf"p{{{wrap_widths[index] / line_width:.3f}\linewidth}}"
            prefixes.append(r"\raggedleft " if column.is_numeric else r"\raggedright ")
        else:
            alignment += "r" if column.is_numeric else "l"
            prefixes.append("")
    # In a ragged cell, \\ would end a line of the cell and not the row.
    ending = r" \tabularnewline" if any(prefixes[-1:]) else r" \\"

    def format_row(row: Sequence[Cell]) -> str:
        cells = (prefix + cell.latex for prefix, cell in zip(prefixes, row, strict=True))
        return " & ".join(cells) + ending

    def count_row_lines(row: Sequence[Cell]) -> int:
        counts = (_count_lines(row[index].text, width) for index, width in wrap_widths.items())
        return max(counts, default=1)

    header, *rows = zip(*(column.cells for column in columns), strict=True)
    blocks: list[list[str]] = [[]]
    line_count = count_row_lines(header)
    for row in rows:
        if blocks[-1] and line_count + count_row_lines(row) > max_lines:
            blocks.append([])
            line_count = count_row_lines(header)
        blocks[-1].append(format_row(row))
        line_count += count_row_lines(row)
    opening = [rf"\noindent\begin{{tabular}}{{{alignment}}}", r"\hline", format_row(header)]
    latex = "\n\\par\\medskip\n".join(
        "\n".join([*opening, r"\hline", *block, r"\hline", r"\end{tabular}"]) for block in blocks
    )
    return f"{{{font_size}\\setlength{{\\tabcolsep}}{{3pt}}%\n{latex}}}" if font_size else latex


def _allocate_wrap_widths(columns: Sequence[Column], line_width: int) -> dict[int, float]:
    """Return the width of each column that must wrap, by its index."""
    min_widths = list(map(_get_min_width, columns))
    full_widths = list(map(_get_full_width, columns))
    spare_width = max(0, line_width - sum(min_widths) - _NARROW_PADDING * len(columns))
    requested_width = sum(full_widths) - sum(min_widths)
    return {
        index: low + (high - low) * spare_width / requested_width
        for index, (low, high) in enumerate(zip(min_widths, full_widths, strict=True))
        if high > low and spare_width < requested_width
    }


def _count_lines(text: str, width: float) -> int:
    line_count, position = 0, math.inf
    for word_width in map(_measure_width, text.split()):
        position += 1 + word_width
        if position > width:
            line_count, position = line_count + 1, word_width
    return max(line_count, 1)


def _get_line_width(font_size: str) -> int:
    return _FONT_SIZES[font_size].line_width


def _get_full_width(column: Column) -> float:
    return max(_measure_width(cell.text) for cell in column.cells)


def _get_min_width(column: Column) -> float:
    """Return the width at which no word overflows and no short cell of the body wraps."""
    body_width = max((_measure_width(cell.text) for cell in column.cells[1:]), default=0)
    words = {word for cell in column.cells for word in cell.text.split()}
    return max([min(body_width, _MAX_UNWRAPPED_WIDTH), *map(_measure_width, words)])


def _measure_width(text: str) -> float:
    return sum(map(_measure_character, text))


def _measure_character(character: str) -> float:
    if character in "MW" or unicodedata.east_asian_width(character) in "WF":
        return 2
    return 1.5 if character.isupper() or character in "mw%&#@+=<>×" else 1
