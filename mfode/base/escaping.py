"""Escaping and serialisation of values for CSV and JSON."""

import json
import math
import numbers
import re
from collections.abc import Mapping
from typing import Any

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁱⁿ"
SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ"

# Text that already starts with a quote gets another, so that unescaping can always remove one.
_FORMULA_OR_DATE = re.compile(r"'*\s*([=+@-]|\d+([/:-]\d+){1,2}\s*$)")


def escape_csv_cell(value: Any) -> Any:
    """Return `value` in a form that a spreadsheet parses as neither a formula nor a date.

    A fraction becomes a float, and text that resembles either is prefixed with a quote.
    """
    if isinstance(value, numbers.Rational) and value.denominator != 1:
        return float(value)
    return "'" + value if isinstance(value, str) and _FORMULA_OR_DATE.match(value) else value


def unescape_csv_cell(cell: str) -> str:
    """Return `cell` without the quote that `escape_csv_cell` prefixes to it."""
    return cell[1:] if cell.startswith("'") and _FORMULA_OR_DATE.match(cell) else cell


def format_strict_json(document: object) -> str:
    """Serialise `document` as JSON, with NaN and Infinity as null, and fractions as strings."""
    return json.dumps(to_json_data(document), allow_nan=False)


def to_json_data(value: Any) -> Any:
    """Convert `value` to JSON types, as `format_strict_json` writes it."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): to_json_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_data(item) for item in value]
    if hasattr(value, "tolist"):
        return to_json_data(value.tolist())
    if isinstance(value, numbers.Rational) or hasattr(value, "free_symbols"):
        return str(value)
    raise TypeError(f"cannot convert a value of type {type(value).__name__} to JSON")
