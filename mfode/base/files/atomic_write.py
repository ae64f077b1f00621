"""Atomic file writes, so that a failure loses no data."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mfode.base.files.lock import create_staging_directory, make_temporary_path
from mfode.errors import InputError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> Path:
    """Return `path` if a file can be written there, so that a long job can fail early."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"cannot write {target}: it is a directory")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: there is no directory {target.parent}")
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {target}: it is not a regular file")
    try:
        _probe_write_access(target.parent)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None
    return target


def make_writable_directory(path: PathLike) -> Path:
    """Create the directory `path` if it is missing, and check that it is writable."""
    directory = Path(path).expanduser()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        _probe_write_access(directory)
    except OSError as error:
        cause = "it is a file" if directory.is_file() else error.strerror
        raise InputError(f"cannot write into {directory}: {cause}") from None
    return directory


def _probe_write_access(directory: Path) -> None:
    # Not tempfile: on Windows it takes a PermissionError for a name collision, and retries forever.
    probe = make_temporary_path(directory)
    probe.touch(exist_ok=False)
    probe.unlink(missing_ok=True)


def replace_file(source: Path, target: Path) -> None:
    """Move `source` to `target` atomically, keeping the permissions of an existing `target`."""
    with suppress(OSError):  # there may be no such file, or no permissions on this disk
        shutil.copymode(target, source)
    source.replace(target)


def sync_file(path: Path) -> None:
    """Wait until the contents of `path` are on the disk."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def attribute_errors_to(path: PathLike) -> Iterator[None]:
    """Make an `OSError` in this block name `path`, and not a temporary file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` only on success."""
    target = check_writable(path).resolve()
    with attribute_errors_to(path), create_staging_directory(target.parent) as staging_directory:
        temporary = staging_directory / Path(path).name
        yield temporary
        sync_file(temporary)
        replace_file(temporary, target)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with write_atomically(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")
