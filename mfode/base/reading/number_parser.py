"""Parsing of the numbers in the cells of a table.

A table uses one decimal mark throughout, a point or a comma; the other may group thousands.
Integers and ratios are read as fractions. Other numbers are kept as decimals, so that a
printed value, which may have been rounded, can be distinguished from an exact one.
"""

import re
import reprlib
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

from mfode.errors import InputError

Number: TypeAlias = Fraction | Decimal

_MAX_NUMBER_LENGTH = 400
_THOUSANDS_SEPARATORS = " '’_\u00a0\u2009\u202f"
_PLAIN_NUMBER = re.compile(r"[0-9]{1,30}(\.[0-9]{1,30}(e-?[0-9]{2})?)?")  # the fast path
_RATIO = re.compile(r"([+-]?[0-9]+) ?[/⁄] ?([0-9]+)")
_NUMBER_PATTERNS = {
    mark: re.compile(
        rf"(?P<sign>[+-]?)(?=[{mark}]?[0-9])"
        rf"(?P<integer>[0-9]*|[1-9][0-9]{{0,2}}(?:[{other}{_THOUSANDS_SEPARATORS}][0-9]{{3}})+)"
        rf"(?:[{mark}](?P<decimals>[0-9]*))?(?P<power>[eE][+-]?[0-9]{{1,3}})?\s?(?P<percent>%?)"
    )
    for mark, other in (".,", ",.")
}
_MISSING = re.compile(r"[+-]?(nan|inf|infinity)|n/?a|null|[-–—?]|#[a-z/0]+[!?]|#n/a", re.IGNORECASE)
_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])\.?"
# A date or a time, as str() or a spreadsheet's CSV gives it.
DATE = re.compile(
    rf"(\d{{4}}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d\d(\d\d)?|\d\d?(-|\. ){_MONTH}(-\d+)?|{_MONTH}-\d\d)"
    r"([ T][\d:.]+)?|(\d+ days?, )?\d+:\d\d:\d\d",
    re.IGNORECASE,
)
DATE_HINT = "is a date, perhaps auto-converted from 1/3 or 1-2; retype it as a decimal or as text"
_TEXT_HINT = "is not a number; correct it, or start a title or a note with '# '"
_TO_ASCII = str.maketrans({"−": "-", "½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4"})


def _parse_number(cell: str, mark: str) -> Number | None:
    if mark == "." and (plain := _PLAIN_NUMBER.fullmatch(cell)):
        return Decimal(cell) if plain[1] else Fraction(int(cell))
    if len(cell) > _MAX_NUMBER_LENGTH or re.search("[0-9][½⅓⅔¼¾]|[½⅓⅔¼¾].|,$", cell):
        return None
    cell = cell.translate(_TO_ASCII)
    if ratio := _RATIO.fullmatch(cell):
        return Fraction(int(ratio[1]), int(ratio[2])) if int(ratio[2]) else None
    if not (match := _NUMBER_PATTERNS[mark].fullmatch(cell)):
        return None
    integer_part = match["sign"] + (re.sub("[^0-9]", "", match["integer"]) or "0")
    if not (match["decimals"] or match["power"] or match["percent"]):
        return Fraction(int(integer_part))
    exponent = int((match["power"] or "e0")[1:]) - 2 * len(match["percent"])
    return Decimal(f"{integer_part}.{match['decimals'] or ''}e{exponent}")


def is_value(cell: str) -> bool:
    """Return True if `cell` holds a number, a date, or a missing-value marker such as NaN."""
    return is_number(cell) or bool(_MISSING.fullmatch(cell) or DATE.fullmatch(cell))


def is_number(cell: str) -> bool:
    """Return True if `cell` is a number with either decimal mark."""
    return bool(_PLAIN_NUMBER.fullmatch(cell)) or any(
        _parse_number(cell, mark) is not None for mark in ".,"
    )


def read_numbers(locations: Mapping[str, str], *, prefers_decimal_comma: bool) -> dict[str, Number]:
    """Parse the distinct cells of a table, which `locations` maps to where each occurs.

    `prefers_decimal_comma` is True if the layout is that of locales which write 1.234 for 1234.
    """
    parsed = {".": {cell: _parse_number(cell, ".") for cell in locations}}
    parsed[","] = parsed["."]
    if prefers_decimal_comma or any("," in cell or parsed["."][cell] is None for cell in locations):
        parsed[","] = {cell: _parse_number(cell, ",") for cell in locations}
    unparsed = {mark: [cell for cell in locations if parsed[mark][cell] is None] for mark in ".,"}
    if unparsed["."] and unparsed[","]:
        for cell in unparsed["."]:
            if not is_number(cell):
                cause = DATE_HINT if DATE.fullmatch(cell) else _TEXT_HINT
                raise InputError(f"{locations[cell]}: {reprlib.repr(cell)} {cause}")
        comma, point = unparsed["."][0], unparsed[","][0]
        raise InputError(
            f"{locations[comma]}: {comma} has a decimal comma, but {point} has a point"
        )
    if not unparsed["."] and not unparsed[","]:
        for cell, location in locations.items():
            if parsed["."][cell] != parsed[","][cell] and ("," in cell or prefers_decimal_comma):
                remedy = f"write {cell}0 or {re.sub('[.,]', '', cell)}"
                raise InputError(f"{location}: {cell} may be a decimal or thousands; {remedy}")
    selected = parsed["," if unparsed["."] else "."]
    return {cell: number for cell, number in selected.items() if number is not None}
