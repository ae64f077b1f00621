"""The ``mfode`` program: its commands, error handling and exit codes."""

import gc
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from itertools import pairwise
from typing import Any

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from mfode import __version__
from mfode.base.runtime import module_loader
from mfode.cli.output import ControlFilter, PipeGuard
from mfode.errors import InputError

COMMANDS = (
    "analyze",
    "verify",
    "equilibria",
    "bifurcations",
    "classify",
    "simulate",
    "sweep",
    "figures",
)

EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130
EXIT_CLOSED_PIPE = 141
EXIT_TERMINATED = 143

# Importing and compiling make many objects and little garbage. Python's own threshold is 700.
_GC_THRESHOLD = 10_000

app = App(
    name="mfode",
    help="Reinforcement learning in signalling games: proofs, equilibria, simulation, figures.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    help_format="markdown",
    result_action="return_value",
)
for position, name in enumerate(COMMANDS):
    app.command(import_module(f"mfode.cli.{name}").command, name=name, sort_key=position)


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which a scheduler sends at a time limit. It unwinds a job as Ctrl-C does."""


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    output: Any = ControlFilter(PipeGuard(sys.stdout))
    errors: Any = ControlFilter(PipeGuard(sys.stderr))
    with redirect_stdout(output), redirect_stderr(errors), warnings.catch_warnings():
        warnings.showwarning = _print_warning
        exit_code = _dispatch_command(arguments)
    return exit_code or (EXIT_CLOSED_PIPE if output.is_broken else 0)


def _dispatch_command(arguments: Sequence[str]) -> int:
    try:
        _check_not_empty(arguments)
        command, bound, _ = app.parse_args(list(arguments), exit_on_error=False, print_error=False)
        exit_code = command(*bound.args, **bound.kwargs)
        sys.stdout.flush()
    except _Terminated:
        return _report_exit("terminated", EXIT_TERMINATED)
    except KeyboardInterrupt:
        return _report_exit("interrupted", EXIT_INTERRUPTED)
    except UnusedCliTokensError as error:
        unused_tokens = " ".join(error.unused_tokens or ())
        remedy = "join a list with commas, as in --prior 0.9,0.1; --help shows the options"
        return _report_exit(
            f"error: {unused_tokens!r} belongs to no option: {remedy}", EXIT_BAD_INPUT
        )
    except MemoryError:
        return _report_exit("error: out of memory", EXIT_BAD_INPUT)
    except (CycloptsError, InputError, OSError) as error:
        return _report_exit(f"error: {error}", EXIT_BAD_INPUT)
    return exit_code or 0


def _check_not_empty(arguments: Sequence[str]) -> None:
    """Reject an empty value, such as an unset shell variable, which would act as the default."""
    for previous, argument in pairwise(arguments):
        if not argument.strip() or re.fullmatch(r"--[\w-]+=\s*", argument):
            option = argument.strip().removesuffix("=") or previous
            raise InputError(f"the value after {option} is empty: give one, or remove the option")


def main() -> None:
    """Run the command in ``sys.argv``, and exit with its exit code."""
    # Output holds × and Γ, which the default encoding of a redirected stream may lack.
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(_GC_THRESHOLD)
    signal.signal(signal.SIGTERM, _raise_terminated)
    exit_code = run(sys.argv[1:])
    if exit_code in (EXIT_INTERRUPTED, EXIT_TERMINATED):
        os._exit(exit_code)  # a normal exit would wait for a thread that is compiling
    # Collecting garbage at exit takes up to a fifth of a short command. Only a user's own
    # code can have left an object that needs finalising.
    if not module_loader.executed_files:
        gc.freeze()
    sys.exit(exit_code)


def _raise_terminated(*_: object) -> None:
    raise _Terminated


def _print_warning(message: Warning | str, *details: Any, **options: Any) -> None:
    print("mfode: warning:", *str(message).split(), file=sys.stderr)


def _report_exit(message: str, exit_code: int) -> int:
    print("mfode:", *message.split(), file=sys.stderr)
    return exit_code
