"""Lock files, which stop two jobs from writing one file and identify a killed job's files.

A lock is a lease: a file whose holder renews it. It needs no locking from the file system, which
some clusters lack. It is free once its holder on this host has exited, or once it has expired.
"""

import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mfode.errors import InputError

if TYPE_CHECKING:
    from filelock import SoftFileLease

_LOCK_SUFFIX, _TEMPORARY_SUFFIX = ".mfode-lock", ".mfode-partial"
# Every version of mfode that writes into a directory must use the same duration.
_LEASE_SECONDS = 10.0
_LEASES_PER_TIMEOUT = 1.2
# Another job's cleanup holds an abandoned lock for a moment.
_LOCAL_TIMEOUT_SECONDS = 0.2


@contextmanager
def reserve_files(
    paths: Iterable[Path], *, wait: bool = False, local_timeout: float = _LOCAL_TIMEOUT_SECONDS
) -> Iterator[None]:
    """Lock `paths` for this job, and delete what killed jobs left in their directories.

    If another job holds one of them, raise `InputError`, unless `wait` is set. The timeout is
    `local_timeout` seconds for a holder on this host. For any other it exceeds the lease duration.
    """
    from filelock import Timeout

    requested = {_get_lock_path(path): path for path in paths}
    existing_lock_paths = [
        path.with_suffix(_LOCK_SUFFIX)
        for directory in {lock_path.parent for lock_path in requested}
        for suffix in (_LOCK_SUFFIX, _TEMPORARY_SUFFIX)
        for path in directory.glob(f".*{suffix}")
    ]
    locks = {lock_path: _create_lock(lock_path) for lock_path in [*existing_lock_paths, *requested]}
    # A lease expires by this process's clock, which this first attempt starts for all of them.
    _remove_abandoned({lock_path: locks[lock_path] for lock_path in existing_lock_paths})
    with ExitStack() as held_locks:
        for lock_path, path in requested.items():
            lock, expiry_timeout = locks[lock_path], _LEASE_SECONDS * _LEASES_PER_TIMEOUT
            timeout = local_timeout if _has_local_holder(lock) else expiry_timeout
            try:
                held_locks.enter_context(lock.acquire(-1 if wait else timeout))
            except Timeout:
                raise InputError(
                    f"another job is writing {path}: wait for it, give another name, or, if no "
                    f"job is running, delete {lock_path.name}"
                ) from None
        yield
    # A suspended job on this host does not renew its lease, but still needs its files.
    _remove_abandoned(
        {path: locks[path] for path in existing_lock_paths if not _has_local_holder(locks[path])}
    )


def make_temporary_path(directory: Path) -> Path:
    """Return an unused path in `directory`, which `reserve_files` deletes unless it is locked."""
    return directory / f".{secrets.token_hex(6)}{_TEMPORARY_SUFFIX}"


@contextmanager
def create_staging_directory(parent: Path) -> Iterator[Path]:
    """Yield a new hidden directory in `parent`, which is locked until it is deleted."""
    directory = make_temporary_path(parent)
    with _create_lock(directory.with_suffix(_LOCK_SUFFIX)):
        try:
            directory.mkdir()
            yield directory
        finally:
            shutil.rmtree(directory, ignore_errors=True)


def _get_lock_path(path: Path) -> Path:
    target = path.resolve()
    return target.with_name(f".{target.name}{_LOCK_SUFFIX}")


def _create_lock(lock_path: Path) -> "SoftFileLease":
    from filelock import SoftFileLease

    return SoftFileLease(lock_path, lease_duration=_LEASE_SECONDS, thread_local=False)


def _has_local_holder(lock: "SoftFileLease") -> bool:
    """Return True if the holder is on this host, where `filelock` detects its exit at once."""
    if (owner := lock.owner) is None:
        return False
    # filelock's host names also distinguish containers, and only a lock's record exposes them.
    probe_path = make_temporary_path(Path(lock.lock_file).parent).with_suffix(_LOCK_SUFFIX)
    with _create_lock(probe_path) as probe:
        return probe.owner is not None and probe.owner.hostname == owner.hostname


def _remove_abandoned(locks: Mapping[Path, "SoftFileLease"]) -> None:
    """Delete each lock file that no live job holds, and the temporary path that it guards."""
    for lock_path, lock in locks.items():
        # The Timeout of a lock that is held is an OSError.
        with suppress(OSError), lock.acquire(blocking=False):
            temporary_path = lock_path.with_suffix(_TEMPORARY_SUFFIX)
            shutil.rmtree(temporary_path, ignore_errors=True)
            temporary_path.unlink(missing_ok=True)
