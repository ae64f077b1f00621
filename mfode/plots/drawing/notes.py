"""The grey notes below a plot, which state what it shows and what it omits."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected_notes: ContextVar[list[str] | None] = ContextVar("collected_notes", default=None)


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """Collect notes in the yielded list, for a caption, instead of drawing them in this block.

    Any mathematics in them is between ``$`` signs.
    """
    notes: list[str] = []
    token = _collected_notes.set(notes)
    try:
        yield notes
    finally:
        _collected_notes.reset(token)


def route_note(note: str) -> str:
    """Return `note` for drawing, or store it and return "" inside `collect_notes`."""
    notes = _collected_notes.get()
    if notes is None or not note:
        return note
    notes.append(note)
    return ""
