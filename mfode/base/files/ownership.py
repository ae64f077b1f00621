"""Ownership of a job's output files, and their replacement without data loss.

A job owns a file whose fingerprint it recorded when it wrote it, so an edited file is the user's.
A checkpoint stores that record for most jobs, and a manifest stores it for a report.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from mfode.base.files.atomic_write import attribute_errors_to, replace_file, sync_file
from mfode.base.files.lock import create_staging_directory
from mfode.errors import InputError

# A function that writes a file's contents to the given path.
FileWriter = Callable[[Path], object]


class FileOwnership:
    """The fingerprints of `paths` as they were `found`, and those that a job has `recorded`."""

    def __init__(self, paths: Iterable[Path], recorded: Iterable[str] = ()) -> None:
        self.found = {path: _fingerprint_file(path) for path in paths}
        self.recorded = set(recorded)

    def is_owned(self, path: Path) -> bool:
        """Return True if `path` is as the job wrote it."""
        return self.found.get(path) in self.recorded

    def replace_files(
        self,
        directory: Path,
        writers: Mapping[Path, FileWriter],
        record: Callable[[list[str]], None],
        displaced: Mapping[Path, Path | None] | None = None,
    ) -> None:
        """Write every file in full, and only then move each into place, in the order of `writers`.

        Parameters
        ----------
        directory : Path
            Where the files are staged, which must be on the file system of their targets.
        record : callable
            Saves the new fingerprints. It is called before any file is replaced, so that an
            interruption cannot leave a file whose fingerprint is unrecorded.
        displaced : dict, optional
            The new path of each file to move away first, or None to delete one that has no writer.
        """
        displaced = displaced or {}
        with create_staging_directory(directory) as staging_directory:
            staged = {path: staging_directory / path.name for path in writers}
            for path, write in writers.items():
                with attribute_errors_to(path):
                    write(staged[path])
                    sync_file(staged[path])
            for path in writers.keys() - displaced.keys():
                if _fingerprint_file(path) not in (None, self.found.get(path)):
                    raise InputError(
                        f"{path} changed while this job ran, and was not replaced; rename or "
                        "delete it and rerun the command"
                    )
            fingerprints = {path: _fingerprint_file(staged[path]) for path in writers}
            added = sorted(set(filter(None, fingerprints.values())) - self.recorded)
            record(added)
            self.recorded.update(added)
            self.found |= fingerprints
            try:
                _move_files(displaced, staged)
            except KeyboardInterrupt:
                # Only renaming is left, and stopping now would mix old files with new ones.
                _move_files(displaced, staged)
                raise


def fingerprint_bytes(content: bytes) -> str:
    """Return the fingerprint of a file that holds `content`."""
    return hashlib.sha256(content).hexdigest()


def _fingerprint_file(path: Path) -> str | None:
    """Return the fingerprint of `path`, or None if it is missing or empty, so safe to replace."""
    if not path.is_file() or path.stat().st_size == 0:
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _move_files(displaced: Mapping[Path, Path | None], staged: Mapping[Path, Path]) -> None:
    """Move the `displaced` files out and the `staged` ones in. A second call finishes the first."""
    for path, new_path in displaced.items():
        if new_path is None:
            path.unlink(missing_ok=True)
        elif not os.path.lexists(new_path):
            new_path.parent.mkdir(exist_ok=True)
            path.rename(new_path)
    for path, temporary in staged.items():
        if temporary.exists():
            with attribute_errors_to(path):
                replace_file(temporary, path.resolve())
