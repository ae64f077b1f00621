"""Atomic, checksummed writing of netCDF files.

Some corruption sends HDF5 into an infinite loop. A file therefore ends in a *checksum trailer*,
which HDF5 ignores, and which is verified first: a marker, and the CRC-32 of all preceding bytes.
"""

import io
import os
import sys
import zlib
from pathlib import Path
from typing import Any, BinaryIO

from mfode.base.files.atomic_write import PathLike, check_writable, write_atomically
from mfode.base.table import TABLE_SUFFIXES
from mfode.errors import InputError

_CHECKSUM_TRAILER = b"mfode crc32 %08x"
_CHUNK_BYTES = 2**20
_MAX_WRITE_BYTES = 2**26


def is_netcdf(path: PathLike) -> bool:
    """Return True if `path` has the suffix of a netCDF file."""
    return Path(path).suffix.lower() == ".nc"


def check_result_path(path: PathLike) -> Path:
    """Return `path` if a dataset or a table can be saved there."""
    if not is_netcdf(path) and Path(path).suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"cannot write {path}: choose .nc, {', '.join(TABLE_SUFFIXES)}")
    return check_writable(path)


def write_netcdf(dataset: Any, path: PathLike) -> None:
    """Write an xarray dataset atomically."""
    with write_atomically(path) as temporary, _DeferredErrorFile(temporary) as file:
        dataset.to_netcdf(file, engine="h5netcdf")
        file.seek(0)
        file.write(_CHECKSUM_TRAILER % _compute_crc32(file))


def has_checksum_mismatch(stream: BinaryIO) -> bool:
    """Return True if `stream` ends in a checksum trailer that does not match its contents.

    A copy that another tool has written has no trailer, so it gives False.
    """
    size, marker = len(_CHECKSUM_TRAILER % 0), _CHECKSUM_TRAILER.partition(b"%")[0]
    content_size = stream.seek(max(stream.seek(0, io.SEEK_END) - size, 0))
    trailer = stream.read()
    stream.seek(0)
    if not trailer.startswith(marker):
        return False
    return trailer != _CHECKSUM_TRAILER % _compute_crc32(stream, content_size)


def _compute_crc32(stream: BinaryIO, size: int = sys.maxsize) -> int:
    """Compute the CRC-32 of the next `size` bytes, in chunks, as a file may not fit in memory."""
    checksum = 0
    while chunk := stream.read(min(size, _CHUNK_BYTES)):
        checksum, size = zlib.crc32(chunk, checksum), size - len(chunk)
    return checksum


class _DeferredErrorFile(io.FileIO):
    """A new file whose writes all appear to succeed, since HDF5 crashes on a full disk.

    The first error is raised by `__exit__`.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._first_error: BaseException | None = None

    def write(self, content: Any) -> int:
        view = remaining = memoryview(content).cast("B")
        try:
            while remaining and not self._first_error:
                remaining = remaining[super().write(remaining[:_MAX_WRITE_BYTES]) :]
        except (OSError, KeyboardInterrupt) as failure:
            self._first_error = failure.with_traceback(None)
        self.seek(len(remaining), os.SEEK_CUR)
        return len(view)

    def readinto(self, buffer: Any) -> int:
        # HDF5 reads back what a failed write left out, and would use garbage as addresses.
        view = memoryview(buffer).cast("B")
        byte_count = super().readinto(view) or 0
        view[byte_count:] = bytes(len(view) - byte_count)
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as failure:
            self._first_error = self._first_error or failure
            return size or 0

    def __exit__(self, *exception: Any) -> None:
        self.close()
        if self._first_error:
            raise self._first_error
