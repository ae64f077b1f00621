"""Formulas in a symbol, such as ``1-p``, typed where a command otherwise takes numbers."""

import re
from contextlib import suppress
from typing import Any

from mfode.base.numbers import to_fraction
from mfode.base.option_parser import is_file_name
from mfode.errors import InputError

_LETTER = r"[^\W\d_]"
# Numbers, single letters and arithmetic, and so nothing that could call or look up anything.
_FORMULA = re.compile(rf"(?:\d*\.\d|\d|{_LETTER}(?![\w.])|[-+*/^()\s])+")


def parse_formulas(value: Any) -> Any:
    """Convert each formula in `value`, text or nested lists of it, to a sympy expression."""
    if isinstance(value, list):
        return [parse_formulas(entry) for entry in value]
    if not _is_formula(value):
        return value
    from tokenize import TokenError

    from sympy import Symbol
    from sympy.parsing import sympy_parser as parser

    symbols = {letter: Symbol(letter) for letter in re.findall(_LETTER, value)}
    transformations = (
        parser.auto_number,
        parser.rationalize,
        parser.convert_xor,
        parser.implicit_multiplication,
    )
    try:
        return parser.parse_expr(value.strip(), symbols, transformations)
    except (SyntaxError, TokenError, TypeError):
        raise InputError(f"cannot read {value!r} as a formula such as (1-p)/2") from None


def parse_option_formulas(text: str | None) -> Any:
    """Return the rows of entries in `text` if one is a formula, and otherwise `text`."""
    if text is None or is_file_name(text):
        return text
    rows = [row.strip("[] ").split(",") for row in re.split(r";|\]\s*,?\s*\[", text)]
    if not any(_is_formula(entry) for row in rows for entry in row):
        return text
    return parse_formulas(rows)


def _is_formula(value: Any) -> bool:
    if not isinstance(value, str) or not re.search(_LETTER, value):
        return False
    with suppress(InputError):
        to_fraction(value, "an entry")
        return False
    return _FORMULA.fullmatch(value) is not None
