"""A progress bar on standard error, which appears only for long-running work."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from mfode.base.formatting import format_percentage

_DISPLAY_DELAY_SECONDS = 1.0
_LOG_INTERVAL_SECONDS = 10.0
_NOTEBOOK_INTERVAL_SECONDS = 0.5
_TIME_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60))


@contextmanager
def show_progress_bar(
    description: str, total: float, *, show: bool = True
) -> Iterator[Callable[[float], None]]:
    """Yield ``set_progress(amount)``. Short work shows nothing; a log file gets periodic lines."""
    start_time = last_output_time = time.monotonic()
    bar: Any = None

    def set_progress(amount: float) -> None:
        nonlocal bar, last_output_time
        now = time.monotonic()
        if not show or now - start_time < _DISPLAY_DELAY_SECONDS:
            return
        if "ipykernel" in sys.modules:
            if bar is None:
                bar = stack.enter_context(_open_notebook_line())
            if now - last_output_time >= _NOTEBOOK_INTERVAL_SECONDS:
                last_output_time = now
                bar(f"{description}: {_format_status(amount / total, now - start_time)}")
        elif sys.stderr.isatty():
            if bar is None:
                bar = stack.enter_context(_create_rich_bar())
                bar.add_task(description, total=total)
            bar.update(bar.task_ids[0], completed=amount)
        elif now - last_output_time >= _LOG_INTERVAL_SECONDS:
            last_output_time = now
            print(
                f"{description}: {_format_status(amount / total, now - start_time)}",
                file=sys.stderr,
                flush=True,
            )

    with ExitStack() as stack:
        yield set_progress


def _format_status(fraction: float, seconds: float) -> str:
    """Format the completed `fraction`, and the remaining time at the mean rate so far."""
    if fraction <= 0:
        return "0%, time left not known yet"
    remaining_seconds = max(seconds * (1 - fraction) / fraction, 0)
    unit, unit_seconds = next(
        (entry for entry in _TIME_UNITS if remaining_seconds >= 2 * entry[1]), ("s", 1)
    )
    return (
        f"{format_percentage(min(fraction, 1), 0)}, "
        f"about {remaining_seconds / unit_seconds:,.0f} {unit} left"
    )


@contextmanager
def _open_notebook_line() -> Iterator[Callable[[str], None]]:
    """Yield a function that rewrites one line of notebook output.

    In a notebook, rich's progress bar warns unless ipywidgets is installed.
    """
    output = import_module("IPython.display").display({"text/plain": ""}, raw=True, display_id=True)

    def write_line(line: str) -> None:
        output.update({"text/plain": line}, raw=True)

    try:
        yield write_line
    finally:
        write_line("")


def _create_rich_bar() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
