"""A check, before a job starts, that it fits in the available memory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mfode.errors import LimitError

_MAX_UNCHECKED_BYTES = 10**8
_PROCESS_CGROUP_FILE, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each controller (version 2 names none): the limit file, usage file and statistics prefix.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def check_memory(needed_bytes: int, operation_name: str, remedy: str) -> None:
    """Raise `LimitError` if `needed_bytes` exceeds the free memory."""
    if needed_bytes > _MAX_UNCHECKED_BYTES and needed_bytes > (free := _get_free_bytes()):
        raise LimitError(
            f"{operation_name} would need {needed_bytes / 1e9:,.1f} GB of memory, and "
            f"{free / 1e9:,.1f} GB are free: {remedy}"
        )


def _get_free_bytes() -> int:
    import psutil

    free_byte_counts = [psutil.virtual_memory().available, *_iterate_cgroup_free_bytes()]
    if hasattr(psutil, "RLIMIT_AS"):  # the limit that ulimit -v sets
        process = psutil.Process()
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if limit != psutil.RLIM_INFINITY:
            free_byte_counts.append(limit - process.memory_info().vms)
    return max(min(free_byte_counts), 0)


def _iterate_cgroup_free_bytes() -> Iterator[int]:
    """Yield the free bytes under each cgroup limit on this process's container or batch job."""
    for line in (
        _PROCESS_CGROUP_FILE.read_text().splitlines() if _PROCESS_CGROUP_FILE.exists() else ()
    ):
        _, controller, name = line.split(":", 2)
        if controller in _CGROUP_FILES:
            group = Path(name.lstrip("/"))
            for directory in (group, *group.parents):
                with suppress(OSError, ValueError):  # not visible from here, or the limit is "max"
                    yield _read_cgroup_free_bytes(
                        _CGROUP_ROOT / controller / directory, *_CGROUP_FILES[controller]
                    )


def _read_cgroup_free_bytes(group: Path, limit_file: str, usage_file: str, prefix: str) -> int:
    free_bytes = int((group / limit_file).read_text()) - int((group / usage_file).read_text())
    statistics = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    # The page cache counts as usage, but is reclaimable.
    cache_bytes = sum(
        int(statistics.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive")
    )
    return free_bytes + cache_bytes
