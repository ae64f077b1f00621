"""Output streams and JSON printing for the commands."""

import os
from collections.abc import Callable
from typing import Any, TextIO

from mfode.base.escaping import format_strict_json
from mfode.errors import escape_controls


class PipeGuard:
    """A stream that discards output once its pipe is closed, so that the job continues."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.is_broken = False

    def write(self, text: str) -> int:
        """Write `text`, unless the pipe is closed."""
        self._call_guarded(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        """Flush the stream, unless the pipe is closed."""
        self._call_guarded(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _call_guarded(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except BrokenPipeError:
            self.is_broken = True
            # Otherwise Python would report an error when it flushes the stream at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


class ControlFilter:
    """A stream that escapes control characters, so that no user's text controls the terminal."""

    def __init__(self, stream: PipeGuard) -> None:
        # rich writes to this attribute of a stream, so help and progress bars keep their colours.
        self.rich_proxied_file = stream

    def write(self, text: str) -> int:
        """Write `text`, with any control character but a line break or a tab escaped."""
        self.rich_proxied_file.write(escape_controls(text, keep="\n\t"))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.rich_proxied_file, name)


def print_json(document: object) -> None:
    """Print `document` as strict JSON on standard output."""
    print(format_strict_json(document))
