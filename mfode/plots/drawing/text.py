"""Formatting and measurement of the text and numbers on a plot."""

import math
import re
import textwrap
import unicodedata
from fractions import Fraction
from functools import lru_cache
from typing import Any

from matplotlib.cbook import is_math_text
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from mfode.base.formatting import format_exact_or_rounded, format_latex_powers, truncate_middle
from mfode.errors import escape_controls
from mfode.model.game import Game
from mfode.process import UrnProcess, make_process

LINE_HEIGHT = 1.2

_HINTING_WIDTH_FACTOR = 1.04  # hinted text is wider at a low resolution
_MAX_FRACTION_LENGTH = 7
_MAX_CLAUSE_LINES = 4


def wrap_name(text: object, line_length: int, max_lines: int = 3) -> list[str]:
    """Wrap `text` into at most `max_lines` lines. Elide the middle of a text that is too long."""
    words = escape_controls(" ".join(str(text).split()))
    wrapped = textwrap.wrap(words, line_length)
    if len(wrapped) <= max_lines:
        return wrapped
    if max_lines == 1:
        return [truncate_middle(words, line_length)]
    return [*wrapped[: max_lines - 1], "…" + words[1 - line_length :]]


def format_name(text: object, line_length: int, max_lines: int = 3) -> str:
    """Wrap a user's `text`, and escape it so that matplotlib does not parse it as mathtext."""
    return "\n".join(wrap_name(text, line_length, max_lines)).replace("$", r"\$")


def wrap_clauses(text: str, line_length: int) -> str:
    """Format a limit graph's label like `format_name`, but prefer line breaks after commas."""
    lines: list[str] = []
    for clause in re.split(r"(?<=,) (?![^(]*\))", text):
        if lines and len(lines[-1]) + len(clause) < line_length:
            lines[-1] += f" {clause}"
        else:
            lines.append(clause)
    if len(lines) > _MAX_CLAUSE_LINES or max(map(len, lines)) > line_length:
        return format_name(text, line_length, _MAX_CLAUSE_LINES)
    return "\n".join(format_name(line, line_length) for line in lines)


def format_number(value: Any, significant_digits: int = 3) -> str:
    """Format a short fraction exactly, and round any other number to `significant_digits`."""
    text = format_exact_or_rounded(
        value, significant_digits, _MAX_FRACTION_LENGTH, rounded_prefix=""
    )
    if "e" not in text:
        return text.replace("-", "−")
    return "$" + format_latex_powers(text, r"{\times}").removeprefix(r"1{\times}") + "$"


def format_potential(H: Fraction, name: str = "$H$") -> str:
    """Return text such as ``H = 5/2``, or with ``≈`` if a long fraction is rounded."""
    text = format_exact_or_rounded(H, 3, _MAX_FRACTION_LENGTH, rounded_prefix="≈")
    return f"{name} {'≈' if text.startswith('≈') else '='} {format_number(H)}"


def format_powers(text: str) -> str:
    """Convert each ``10⁹`` in mfode's own `text` to mathtext, since fonts lack some exponents."""
    with_mathtext = re.sub("10([⁰¹²³⁴⁵⁶⁷⁸⁹]+)", r"$10^{\1}$", text)
    return unicodedata.normalize("NFKC", with_mathtext)


def get_measure_label(name: str, process: UrnProcess | None = None) -> str:
    """Return the axis label for a measure of `process`, or for one of the paper's game."""
    measure = (process or make_process(Game(2, 2))).get_measure(name)
    return measure.axis_label or format_name(measure.title, 40)


def measure_text(text: str, size: float) -> tuple[float, float]:
    """Return the width and height of `text` in points, in the current font."""
    lines = text.split("\n")
    font = FontProperties(size=size)
    return max(_measure_line_width(line, font) for line in lines), LINE_HEIGHT * size * len(lines)


def wrap_to_width(text: str, width: float, size: float) -> str:
    """Wrap `text` into lines of similar length, at most `width` points wide."""
    words = text.split(" ")
    space = measure_text("n n", size)[0] - measure_text("nn", size)[0]
    widths = [measure_text(word, size)[0] + space for word in words]
    target_width = sum(widths) / math.ceil(sum(widths) / width) + max(widths) / 2
    lines: list[list[str]] = [[]]
    line_width = 0.0
    for word, length in zip(words, widths, strict=True):
        if lines[-1] and line_width + length > min(width, target_width) + space:
            lines.append([])
            line_width = 0
        lines[-1].append(word)
        line_width += length
    return "\n".join(map(" ".join, lines))


@lru_cache(maxsize=4096)
def _measure_line_width(line: str, font: FontProperties) -> float:
    is_math = is_math_text(line)
    unescaped = line if is_math else line.replace(r"\$", "$")
    return (
        _HINTING_WIDTH_FACTOR
        * text_to_path.get_text_width_height_descent(unescaped, font, is_math)[0]
    )
