"""Removal of a user's directory names from results that are published."""

import os
import re
from pathlib import Path

# A path may start a text or follow a separator, as in /home/a/model.py:make:table=/home/a/b.csv.
_PATH_START = re.compile(r"(?<![^=,;\[\s])(?:[/\\]|[A-Za-z]:[/\\])")
_PATH_END = re.compile(r"[:,;\]\s]|\Z")


def find_absolute_paths(text: str) -> list[str]:
    """Return the absolute paths in `text` of files or directories that exist, longest first."""
    paths = set()
    for start in _PATH_START.finditer(text):
        ends = _PATH_END.finditer(text, start.end())
        candidates = [text[start.start() : end.start()] for end in ends]
        # Path.exists would raise for a name that is too long.
        paths.update([path for path in candidates if os.path.exists(path)][-1:])  # noqa: PTH110
    return sorted((path for path in paths if Path(path).name), key=len, reverse=True)


def omit_directories(text: str) -> str:
    """Replace each absolute path in `text` with the name of its file."""
    for path in find_absolute_paths(text):
        text = text.replace(path, Path(path).name)
    return text
