"""A job's checkpoint, which saves its work incrementally and records the files it may replace.

A job replaces a file only if it wrote that file itself and nobody has edited it since, or if it is
told to overwrite.

The first line of a checkpoint holds the settings. Each further line is one of these:

- a list: the key of a block of work, and its result, which is any JSON data with arrays;
- a string: the fingerprint of a file that the job wrote;
- ``true``: the job finished.

A line that is truncated or corrupt is skipped, and its block is recomputed.
"""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mfode.base.files.atomic_write import PathLike, attribute_errors_to, check_writable, write_text
from mfode.base.files.checkpoint_lines import decode_line, encode_line
from mfode.base.files.lock import reserve_files
from mfode.base.files.ownership import FileOwnership, FileWriter
from mfode.base.seeds import to_seed
from mfode.errors import InputError

_FORMAT = "mfode journal 2"
# Sweeps of format 1 have no salt, and have finished if they have written a file.
_FORMAT_1 = "mfode sweep 2"
_OVERWRITE_REMEDY = "choose another name, or add --overwrite (overwrite=True) to replace it"


class Checkpoint:
    """The checkpoint at `path` of a job that writes `output_paths`.

    If `path` is None, nothing is saved.
    """

    def __init__(
        self, kind: str, path: Path | None, output_paths: list[Path], overwrite: bool
    ) -> None:
        self.path = path
        self.is_resumed = False
        self._kind, self._output_paths, self._overwrite = kind, output_paths, overwrite
        self._ownership = FileOwnership(output_paths)
        self._header: dict[str, Any] = {}
        self._has_blocks = self._is_finished = self._is_on_disk = False

    @property
    def settings(self) -> dict[str, Any]:
        """The settings with which the job was first started."""
        return self._header.get("settings", {})

    def start_or_resume(
        self,
        settings: dict[str, Any],
        legacy_values: dict[str, tuple[Any, ...]] | None = None,
        descriptive_keys: Iterable[str] = (),
    ) -> dict[str, Any]:
        """Resume or start the job with `settings`; raise if that would replace another's files.

        Return the settings, with a seed of None replaced by the resumed job's or a random one.
        A job is also resumed if a saved setting has a value listed in `legacy_values`. The
        settings in `descriptive_keys` only describe others, and are not compared.
        """
        self._load_state()
        existing = {
            output_path: fingerprint
            for output_path, fingerprint in self._ownership.found.items()
            if fingerprint
        }
        saved = self.settings
        is_unseeded = settings.get("seed", 0) is None
        if is_unseeded:
            settings = settings | {"seed": saved.get("seed")}
        accepted = {
            key: saved[key] for key, old in (legacy_values or {}).items() if saved.get(key) in old
        }
        accepted |= {name: saved.get(name) for name in descriptive_keys}
        difference = self._describe_difference(json.loads(json.dumps(settings | accepted)))
        # A checkpoint without blocks only protects files. Once they are deleted, it neither
        # blocks another job nor supplies its seed to a new one.
        is_output_deleted = (
            is_unseeded and self._is_finished and self._output_paths[0] not in existing
        )
        is_obsolete = not self._has_blocks and (is_output_deleted or (difference and not existing))
        if self._header and not is_obsolete and not self._overwrite and difference:
            raise InputError(f"{self.path} holds {difference}; {_OVERWRITE_REMEDY}")
        # A job that has no seed is deterministic, so its recorded fingerprints stay valid.
        is_repeated = self._overwrite and self._is_finished and "seed" in saved
        is_restart = is_obsolete or difference or is_repeated
        self.is_resumed = self._is_on_disk = bool(self._header) and not is_restart
        for output_path in existing:
            self._check_replaceable(output_path)
        if not self.is_resumed:
            settings = settings | {"seed": to_seed(None)} if is_unseeded else settings
            self._start_job(settings, list(existing.values()))
        return settings

    def read_blocks(self) -> Iterator[tuple[tuple[Any, ...], Any]]:
        """Yield the key and the result of each saved block, reading one at a time."""
        for entry in self._read_entries() if self._is_on_disk else ():
            if isinstance(entry, list):
                yield tuple(entry[0]), entry[1]

    def save_block(self, key: tuple[Any, ...], result: Any) -> None:
        """Save the result of one block of work."""
        self._append_entry([key, result])
        self._has_blocks, self._is_finished = True, False

    def has_written(self, output_path: Path) -> bool:
        """Return True if `output_path` is unchanged since this job wrote it."""
        return self._ownership.is_owned(output_path)

    def write(self, path: PathLike, save: FileWriter) -> None:
        """Write one of the job's files atomically, by ``save(temporary_path)``."""
        output_path = check_writable(path)
        with attribute_errors_to(path):
            self._ownership.replace_files(
                output_path.resolve().parent, {output_path: save}, self._record_fingerprints
            )

    def finish(self, retains_blocks: bool) -> None:
        """Mark the job as finished, and delete its blocks unless `retains_blocks` is set."""
        if self._has_blocks and not retains_blocks:
            self._rewrite_file([*sorted(self._ownership.recorded), True])
        elif self._header and not self._is_finished:
            self._append_entry(True)

    def delete_if_unused(self) -> None:
        """Delete a new checkpoint in which the job has saved nothing."""
        is_empty = not (self.is_resumed or self._has_blocks or self._ownership.recorded)
        if self.path and self._is_on_disk and is_empty:
            self.path.unlink(missing_ok=True)

    def _load_state(self) -> None:
        if self.path is None or not self.path.exists():
            return
        with self.path.open("rb") as file:
            header = decode_line(file.readline())
        if not isinstance(header, dict) or header.get("format") not in (_FORMAT, _FORMAT_1):
            if self._overwrite:
                return
            raise InputError(
                f"{self.path} is damaged, or has an unsupported format; {_OVERWRITE_REMEDY}"
            )
        self._header = {"kind": "sweep", "salt": 0} | header
        for entry in self._read_entries():
            if isinstance(entry, list):
                self._has_blocks, self._is_finished = True, False
            elif entry is True:
                self._is_finished = True
            elif isinstance(entry, str):
                self._ownership.recorded.add(entry)
                self._is_finished |= header["format"] == _FORMAT_1

    def _read_entries(self) -> Iterator[Any]:
        assert self.path is not None
        with self.path.open("rb") as file:
            file.readline()
            yield from (decode_line(line, self._header["salt"]) for line in file)

    def _describe_difference(self, settings: dict[str, Any]) -> str | None:
        """Describe how the saved job differs from `settings`; return None if none differs."""
        if not self._header:
            return None
        saved = self._header["settings"]
        job_description = (
            f"{'a finished' if self._is_finished else 'an unfinished'} {self._header['kind']}"
        )
        if self._header["kind"] != self._kind:
            return job_description
        for name in settings | saved:
            if settings.get(name) != saved.get(name):
                old, new = _format_setting(saved.get(name)), _format_setting(settings.get(name))
                return f"{job_description} with other settings ({name}: {old} there, {new} here)"
        return None

    def _check_replaceable(self, output_path: Path) -> None:
        if self._overwrite:
            return
        if not self.is_resumed:
            raise InputError(
                f"{output_path} exists, and this {self._kind} did not write it; {_OVERWRITE_REMEDY}"
            )
        if not (
            self.has_written(output_path)
            or self._ownership.found[output_path] in self._header["replaceable"]
        ):
            raise InputError(
                f"{output_path} has been edited, or was not written by this {self._kind}; rename "
                "or delete it and rerun the command, or add --overwrite (overwrite=True)"
            )

    def _start_job(self, settings: dict[str, Any], replaceable: list[str]) -> None:
        self._header = {
            "format": _FORMAT,
            "kind": self._kind,
            "settings": settings,
            "replaceable": replaceable,
            # This invalidates the lines of another job, whose lock expired while it was suspended.
            "salt": zlib.crc32(json.dumps(settings).encode()),
        }
        self._ownership.recorded.clear()
        self._has_blocks = self._is_finished = False
        # The seed is saved at once, but an old checkpoint stays until a block replaces it.
        if self.path and not self.path.exists():
            self._rewrite_file([])

    def _rewrite_file(self, entries: list[Any]) -> None:
        if self.path:
            lines = [encode_line(entry, self._header["salt"]) for entry in entries]
            write_text(self.path, "\n".join([encode_line(self._header), *lines]))
            self._is_on_disk = True

    def _record_fingerprints(self, fingerprints: list[str]) -> None:
        for fingerprint in fingerprints:
            self._append_entry(fingerprint)

    def _append_entry(self, entry: Any) -> None:
        if self.path is None:
            return
        if not self._is_on_disk:
            self._rewrite_file([])
        with attribute_errors_to(self.path), self.path.open("a", encoding="ascii") as file:
            # The line break comes first, to end a line that an interruption truncated.
            file.write("\n" + encode_line(entry, self._header["salt"]))


@contextmanager
def open_checkpoint(
    kind: str,
    output_paths: Iterable[PathLike | None],
    overwrite: bool,
    *,
    name: str = "{}.progress",
    retains_blocks: bool = False,
) -> Iterator[Checkpoint]:
    """Lock `output_paths` for one job, and yield its checkpoint, stored beside the first.

    Parameters
    ----------
    kind : str
        The job, as messages name it, such as ``"sweep"``.
    name : str
        The checkpoint's file name, in which ``{}`` stands for that of the first file.
    retains_blocks : bool
        Whether the blocks stay in the checkpoint once the job has finished.
    """
    paths = [check_writable(output_path) for output_path in output_paths if output_path is not None]
    path = check_writable(paths[0].with_name(name.format(paths[0].name))) if paths else None
    with reserve_files([*paths, path] if path else []):
        checkpoint = Checkpoint(kind, path, paths, overwrite)
        try:
            yield checkpoint
        except Exception:
            checkpoint.delete_if_unused()
            raise
        checkpoint.finish(retains_blocks)


@contextmanager
def open_output_files(
    kind: str,
    output_paths: Iterable[PathLike | None],
    overwrite: bool,
    settings: dict[str, Any],
    name: str = ".{}.mfode",
) -> Iterator[Checkpoint]:
    """Yield a started, hidden checkpoint for a job that has no blocks to resume."""
    with open_checkpoint(kind, output_paths, overwrite, name=name) as checkpoint:
        checkpoint.start_or_resume(settings)
        yield checkpoint


def _format_setting(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else text[:59] + "…"
