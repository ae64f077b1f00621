"""Compiled kernels whose disk cache never returns stale or corrupt code.

This module and `numba_pipeline` use numba's internals, so ``pyproject.toml`` bounds its version.
"""

import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import numba
from numba.extending import register_jitable

from mfode.base.numba_pipeline import CALLEE_OPTIONS, KERNEL_OPTIONS, redirect_calls
from mfode.errors import InputError

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
# The files that kernels in or below each directory may call, besides those in their own directory.
_CALLABLE_SOURCE_PATTERNS = {
    ".": "model/formulas.py",
    "ode/dynamics": "ode/solver/*.py",
    "urn": "urn/sampling/*.py",
    "urn/leaping": "urn/leaping/*.py",
    "urn/stepping": "rules/*.py",
}
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile `function` with numba: without the GIL, and cached on disk where that is possible.

    numba's cache tracks only the file of the function itself. The cache key therefore includes
    every file that `find_callable_sources` returns, and a kernel may call into those alone.
    `options` go to ``numba.njit``.
    """
    if function is None:
        return functools.partial(kernel, **options)
    if numba.config.DISABLE_JIT:
        return _DisabledKernel()
    function.__qualname__ += "_" + _hash_sources(Path(function.__code__.co_filename).parent)
    options = build_kernel_options(**options)
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home directory can be written to
        compiled = numba.njit(**options)(function)
    else:
        _make_cache_fault_tolerant(compiled._cache)
    redirect_calls(compiled, options)
    return compiled


class _DisabledKernel:
    """A stub for NUMBA_DISABLE_JIT that raises on use, so that verbs without kernels still work.

    Kernels rely on wrapping 64-bit integers, so the interpreter could give other results.
    """

    def __call__(self, *arguments: Any) -> NoReturn:
        raise InputError(
            "NUMBA_DISABLE_JIT is set, but simulation and integration need compiled code: unset "
            "it; to debug a rule, call its update(urn, play) from Python"
        )

    compile = __call__


def callee(function: Callable[..., Any], **options: Any) -> Any:
    """Register a plain `function` so that kernels can call it.

    It must not be a closure: numba tells closures apart by a counter that starts again in each
    process, so a kernel from the cache could be linked to another's.
    """
    if "<locals>" in function.__qualname__:
        raise TypeError(f"callee: {function.__qualname__} is a closure; define it at module level")
    return register_jitable(**build_callee_options(**options))(function)


def build_kernel_options(**options: Any) -> dict[str, Any]:
    """Return the usual options for ``numba.njit``, updated with `options`."""
    return {"nogil": True, "error_model": "numpy"} | KERNEL_OPTIONS | options


def build_callee_options(**options: Any) -> dict[str, Any]:
    """Return `build_kernel_options` for a function that only kernels call. It compiles faster."""
    return build_kernel_options(**options) | CALLEE_OPTIONS


def find_callable_sources(directory: Path) -> set[Path]:
    """Return the files whose code a kernel in `directory` may call."""
    patterns = [
        p
        for part, p in _CALLABLE_SOURCE_PATTERNS.items()
        if directory.is_relative_to(_PACKAGE_DIRECTORY / part)
    ]
    return set(directory.glob("*.py")).union(*map(_PACKAGE_DIRECTORY.glob, patterns))


@functools.cache
def _hash_sources(directory: Path) -> str:
    sources = sorted(find_callable_sources(directory))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:10]


def _make_cache_fault_tolerant(cache: Any) -> None:
    """Patch `cache` so that a full disk or a corrupt file only causes a recompilation."""
    stem, load = Path(cache.cache_path, cache._impl.filename_base), cache._load_overload
    start_runtime = numba.core.runtime.rtsys.initialize

    def load_without_compiler(signature: Any, target: Any) -> Any:
        # numba would first import all that it can compile, which takes longer than most jobs.
        start_runtime(target)
        return load(signature, target)

    cache._cache_file, cache.load_overload, cache.save_overload = (
        _ChecksummedCacheFiles(stem, cache._cache_file._dump),
        _suppress_errors(load_without_compiler),
        _suppress_errors(cache.save_overload),
    )


def _suppress_errors(action: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `action` so that it returns None instead of raising."""

    def call_suppressed(*arguments: Any, **options: Any) -> Any:
        with suppress(Exception):
            return action(*arguments, **options)

    return call_suppressed


def _drop_environments(part: Any) -> Any:
    """Drop the Python objects of numba's own helpers, such as `min`, from `part`.

    No kernel uses them, and loading them would import much of numba and scipy.
    """
    is_environments = type(part) is tuple and all(hasattr(item, "env_name") for item in part)
    return () if is_environments else part


class _ChecksummedCacheFiles:
    """A cache with one file per compiled signature, each starting with a checksum of the rest.

    Corrupt machine code can crash the process, so it must not reach the loader. There is no shared
    index, so processes that compile concurrently cannot conflict.
    """

    def __init__(self, stem: Path, dump: Callable[[Any], bytes]) -> None:
        self._stem, self._dump = stem, dump

    def load(self, key: Any) -> Any:
        content = self._get_entry_path(key).read_bytes()
        checksum, entry = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(entry).digest():
            return None
        saved_key, code = pickle.loads(entry)
        return code if saved_key == key else None

    def save(self, key: Any, code: Any) -> None:
        entry = self._dump((key, tuple(map(_drop_environments, code))))
        # No temporary file, which a killed process would leave: `load` rejects a partial entry.
        self._get_entry_path(key).write_bytes(hashlib.sha256(entry).digest() + entry)

    def flush(self) -> None:
        """Do nothing: numba calls this to drop stale entries, and these are never stale."""

    def _get_entry_path(self, key: Any) -> Path:
        name = hashlib.sha256(repr((key, numba.__version__, sys.version)).encode()).hexdigest()
        return Path(f"{self._stem}.{name[:12]}.nbc")
