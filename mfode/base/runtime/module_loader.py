"""Execution of a user's Python file, such as one that defines a rule."""

import importlib
import inspect
import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from mfode.errors import InputError

Base = TypeVar("Base")

_USER_MODULE_NAME = "mfode_user_file"

executed_files: set[Path] = set()


def run_file(path: str) -> dict[str, Any]:
    """Run the file at `path` and return its globals. It can import from its own directory."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"there is no file {path}")
    executed_files.add(file)
    try:
        with _allow_imports_from(file.resolve().parent):
            return runpy.run_path(str(file), run_name=_USER_MODULE_NAME)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot run {path}: {type(error).__name__}: {error}") from error


def load_subclasses(path: str, base: type[Base]) -> dict[str, type[Base]]:
    """Return the subclasses of `base` that the file at `path` itself defines, by name."""
    return {
        name: value
        for name, value in run_file(path).items()
        if inspect.isclass(value)
        and issubclass(value, base)
        and value.__module__ == _USER_MODULE_NAME
    }


@contextmanager
def _allow_imports_from(directory: Path) -> Iterator[None]:
    """Put `directory` on ``sys.path``, and afterwards unload the modules imported from it.

    The next file therefore imports its sibling modules afresh, and their code is pickled by value
    for workers.
    """
    loaded_before, writes_no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(directory))
    sys.dont_write_bytecode = True  # Python's cache can miss an edit made within a second
    importlib.invalidate_caches()
    try:
        yield
    finally:
        newly_loaded = set(sys.modules) - loaded_before
        sibling_modules = {
            name for name in newly_loaded if _is_in_directory(directory, sys.modules[name])
        }
        for name in newly_loaded:
            if name.partition(".")[0] in sibling_modules:
                del sys.modules[name]
        sys.dont_write_bytecode = writes_no_bytecode
        sys.path.remove(str(directory))


def _is_in_directory(directory: Path, module: Any) -> bool:
    spec = getattr(module, "__spec__", None)
    locations = spec and (spec.submodule_search_locations or [spec.origin])
    return any(location and Path(location).parent == directory for location in locations or ())
