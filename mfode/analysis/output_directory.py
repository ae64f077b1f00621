"""Publication of a report in a directory, without losing an earlier report or a user's file.

A hidden manifest there holds the name and digest of each file that mfode wrote. Only a file
that still matches it is ever replaced or deleted, and only by the job that wrote it, unless another
is told to overwrite.
"""

import itertools
import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from mfode.base.files.atomic_write import (
    PathLike,
    check_writable,
    make_writable_directory,
    write_text,
)
from mfode.base.files.lock import reserve_files
from mfode.base.files.ownership import FileOwnership, fingerprint_bytes
from mfode.errors import InputError

PAGE_FILE = "report.html"
# It holds the settings and the findings, so two reports are of one job if they agree in it.
DATA_FILE = "analysis.json"
MANIFEST_FILE = ".mfode-files"

# A file's fingerprint and its name.
Entry = tuple[str, str]
# How long another job may hold the lock while it publishes its report.
_PUBLISH_TIMEOUT_SECONDS = 10.0


def prepare_directory(out: PathLike) -> Path:
    """Create the directory `out` if needed, and check that a report can be written in it."""
    if not isinstance(out, str | os.PathLike) or not str(out).strip():
        raise InputError(f"out must be the name of a directory, not {out!r}")
    if Path(out).suffix.lower() == ".html" and not Path(out).expanduser().is_dir():
        raise InputError(
            f"out must be a directory, not the file {out}: the page is DIR/{PAGE_FILE}"
        )
    directory = make_writable_directory(out)
    for name in (PAGE_FILE, MANIFEST_FILE):
        check_writable(directory / name)
    # A power failure can leave an empty lock file, which never expires and would block publishing.
    with reserve_files([directory / PAGE_FILE], local_timeout=_PUBLISH_TIMEOUT_SECONDS):
        return directory


def publish_report(
    directory: Path, files: Mapping[str, bytes], overwrite: bool = False
) -> dict[Path, Path]:
    """Write the report's `files` to `directory`. Return the new path of each moved file.

    Another job's entire report moves to a subdirectory, unless `overwrite` is set; only its page
    is returned. A file that has a report's name, but is not as mfode wrote it, is renamed.
    """
    with reserve_files([directory / PAGE_FILE], wait=True):
        earlier = _read_manifest(directory)
        written = {(fingerprint_bytes(content), name) for name, content in files.items()}
        known_files = earlier | written
        names = {name for _, name in known_files}
        present = sorted(path for path in directory.iterdir() if path.name in names)
        ownership = FileOwnership(present, (fingerprint for fingerprint, _ in known_files))
        archived = {}
        if not overwrite and any(name == DATA_FILE for _, name in earlier - written):
            subdirectory = _find_unused_path(
                directory / f"earlier-{number}" for number in itertools.count(1)
            )
            listed_names = {name for _, name in earlier}
            archived = {
                path: subdirectory / path.name for path in present if path.name in listed_names
            }
        set_aside = {
            path: _find_backup_path(path)
            for path in present
            if path not in archived and (path.is_symlink() or not ownership.is_owned(path))
        }
        stale = dict.fromkeys(path for path in present if path.name not in files)
        writers = {
            directory / name: partial(Path.write_bytes, data=files[name])
            for name in sorted(files, key=lambda name: name == PAGE_FILE)
        }
        # After a crash here, the manifest still lists the files of both reports.
        ownership.replace_files(
            directory,
            writers,
            lambda _: _write_manifest(directory, known_files),
            stale | archived | set_aside,
        )
        _write_manifest(directory, written)
    return {path: new for path, new in archived.items() if path.name == PAGE_FILE} | set_aside


def _find_backup_path(path: Path) -> Path:
    numbers = itertools.count(1)
    return _find_unused_path(path.with_stem(f"{path.stem}.earlier-{number}") for number in numbers)


def _find_unused_path(candidates: Iterator[Path]) -> Path:
    return next(candidate for candidate in candidates if not os.path.lexists(candidate))


def _read_manifest(directory: Path) -> set[Entry]:
    if not (directory / MANIFEST_FILE).exists():
        return set()
    lines = (directory / MANIFEST_FILE).read_text(encoding="utf-8", errors="replace").splitlines()
    return {(digest, name) for digest, _, name in (line.partition("  ") for line in lines)}


def _write_manifest(directory: Path, entries: set[Entry]) -> None:
    lines = (f"{digest}  {name}\n" for digest, name in sorted(entries))
    write_text(directory / MANIFEST_FILE, "".join(lines))
