"""Parsing of lists and matrices in command-line options. A comma always separates entries."""

import os
import re
import reprlib
from typing import Any

from mfode.errors import InputError

_ENTRY_SEPARATOR = re.compile(r"\s*[,;]\s*|(?<![/\s])\s+(?![/%\s])")
_SETTING_SEPARATOR = re.compile(r",(?=\s*[^\W\d][\w-]*\s*=)")
_LIST_PATTERN = r"\[[^][]*\]"
_ROW_SEPARATOR = re.compile(r"\]\s*[,;]?\s*\[|[;\n]")


def is_file_name(text: str) -> bool:
    """Return whether `text` names an existing file. `Path.is_file` would raise for a long text."""
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113


def split_numbers(text: str) -> list[str]:
    """Split ``0.9,0.1``, ``0.9 0.1`` or ``[0.9, 0.1]`` into its entries.

    ``1,05`` and ``1,5 2,5`` raise `InputError`, since their commas may be part of a number.
    """
    has_two_separators = re.search(r"\d,\d", text) and re.search(r"\d[\s;]+\d", text)
    if has_two_separators or re.search(r"\d,0\d", text):
        raise InputError(
            f"in {text.strip()!r}, a comma could be part of a number: write decimals with a point, "
            "and put commas only between entries, as in 1.5,1000"
        )
    return _ENTRY_SEPARATOR.split(text.strip("[]() \t\r\n"))


def split_rows(text: str) -> list[list[str]]:
    """Split ``1,2;3,4``, ``[[1, 2], [3, 4]]`` or a multi-line matrix into rows of entries."""
    return [split_numbers(row) for row in _ROW_SEPARATOR.split(text.strip("[](); \t\r\n"))]


def split_settings(text: str, owner_kind: str) -> dict[str, Any]:
    """Split ``rate=0.1,payoff=[1,0;0,1]`` into settings, each text or nested lists of text."""
    settings: dict[str, Any] = {}
    for setting in _SETTING_SEPARATOR.split(text) if text.strip() else []:
        name, equals, value = (part.strip() for part in setting.partition("="))
        name = name.replace("-", "_")
        if not equals:
            raise InputError(f"a {owner_kind}'s setting is NAME=VALUE, not {reprlib.repr(setting)}")
        if name in settings:
            raise InputError(f"{name} is set twice")
        settings[name] = _split_value(value)
    return settings


def split_list(text: str) -> list[Any]:
    """Split the values of a swept setting: ``1,2``, or ``[1,0],[0,1]`` for two lists."""
    if re.fullmatch(rf"\s*{_LIST_PATTERN}(\s*,?\s*{_LIST_PATTERN})+\s*", text):
        return [_split_value(value) for value in re.findall(_LIST_PATTERN, text)]
    return split_numbers(text)


def _split_value(text: str) -> Any:
    """Split a list or a matrix into its entries, and return other text unchanged."""
    if text.startswith(("'", '"')) or not re.search(r"[\[;]", text):
        return text
    depth = re.split(r"[^\[\s]", text)[0].count("[")
    if depth > 2:
        raise InputError(
            f"a typed setting has at most two dimensions, unlike {reprlib.repr(text)}: "
            "define the model in a Python file"
        )
    rows = split_rows(text)
    if rows == [[""]]:
        return []
    return rows[0] if len(rows) == 1 and depth < 2 else rows
