"""Execution of tasks on threads, or on the workers of an executor.

A *task* is a function of `control`, an array of two floats. It returns soon after ``control[0]`` is
set, and may write its progress to ``control[1]``. Neither value crosses a process boundary.

The calling thread only waits or imports, so it always handles Ctrl-C. That is also why kernels are
first called from a task: an interrupt inside numba's compiler can be lost, or crash the process.
"""

import os
import pickle
import queue
import reprlib
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

import mfode
from mfode.base.numbers import to_count
from mfode.errors import InputError

Control = NDArray[np.float64]
Key = TypeVar("Key")
Result = TypeVar("Result")

MAX_WORKERS = 10_000

# Enough to keep a large cluster busy, without sending it a million tasks at once.
_MAX_PENDING = 4_096
# Small, or results would accumulate in memory while they are saved to a slow disk.
_PENDING_PER_THREAD = 4
_REPORT_INTERVAL_SECONDS = 0.1
_SHUTDOWN_TIMEOUT_SECONDS = 0.5

_modules_to_preload: ContextVar[Iterator[str]] = ContextVar("modules_to_preload")


def resolve_worker_count(workers: Any) -> int:
    """Return `workers` as a count: by default, that of the cores which this process may use."""
    if workers is not None:
        return to_count(workers, "workers", maximum=MAX_WORKERS)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def resolve_pool(workers: Any, executor: Any) -> Executor | int:
    """Return the executor that `executor` specifies, or the thread count if it is None."""
    thread_count = resolve_worker_count(workers)
    if executor is None:
        return thread_count
    if hasattr(executor, "get_executor"):  # a Dask client
        return executor.get_executor(pure=False)
    if isinstance(executor, type) or not hasattr(executor, "submit"):
        raise InputError(
            f"executor must be a concurrent.futures executor, not {reprlib.repr(executor)}"
        )
    return executor


def run_tasks(
    tasks: Iterable[tuple[Key, Callable[[Control], Result]]],
    pool: Executor | int,
    on_result: Callable[[Key, Result], None],
    on_progress: Callable[[float], None] = lambda progress: None,
    max_pending: int = _MAX_PENDING,
) -> None:
    """Run `tasks` on `pool`, an executor or a thread count, and pass each result to `on_result`.

    `on_progress` is called periodically with the total progress of the unfinished tasks. After an
    error or an interrupt they are signalled to stop. Threads are joined with a timeout, since one
    may be compiling.
    """
    if isinstance(pool, int):
        threads = ThreadPoolExecutor(pool)
        try:
            run_tasks(tasks, threads, on_result, on_progress, _PENDING_PER_THREAD * pool)
        except BaseException:
            shutdown_thread = threading.Thread(
                target=threads.shutdown, kwargs={"cancel_futures": True}
            )
            shutdown_thread.start()
            shutdown_thread.join(_SHUTDOWN_TIMEOUT_SECONDS)
            raise
        threads.shutdown()
        return

    task_iterator = iter(tasks)
    pending: dict[Future[Result], Key] = {}
    # Each is stored before its task is submitted, so that an interrupt leaves no task running.
    controls: dict[Key, Control] = {}
    finished: queue.SimpleQueue[Future[Result]] = queue.SimpleQueue()
    last_report_time = time.monotonic()
    try:
        next_task = next(task_iterator, None)
        while next_task or pending:
            # Results take priority over submissions, so that they are saved without delay.
            while next_task and finished.empty() and len(pending) < max_pending:
                key, task = next_task
                controls[key] = np.zeros(2)
                future = pool.submit(_serialize_task(task, pool), controls[key])
                pending[future] = key
                future.add_done_callback(finished.put)
                next_task = next(task_iterator, None)
            # A task that reports progress has finished compiling, and has released the GIL.
            if any(control[1] for control in controls.values()):
                _import_next_module()
            with suppress(queue.Empty):
                future = finished.get(timeout=_REPORT_INTERVAL_SECONDS)
                key = pending.pop(future)
                del controls[key]
                on_result(key, future.result())
            if time.monotonic() >= last_report_time + _REPORT_INTERVAL_SECONDS:
                on_progress(sum(control[1] for control in controls.values()))
                last_report_time = time.monotonic()
    finally:
        for control in controls.values():
            control[0] = 1
        for future in pending:
            future.cancel()


def call_on_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a fast `function`, which may first have to be compiled, on a separate thread."""
    results: dict[None, Result] = {}
    run_tasks([(None, lambda control: function(*arguments))], 1, results.__setitem__)
    return results[None]


@contextmanager
def preload_modules(modules: Iterable[str]) -> Iterator[None]:
    """Import `modules`, which are needed later, while waiting for tasks within this block."""
    token = _modules_to_preload.set(iter(modules))
    try:
        yield
    finally:
        _modules_to_preload.reset(token)


def _import_next_module() -> None:
    if module := next(_modules_to_preload.get(iter(())), None):
        import_module(module)


def _serialize_task(
    task: Callable[[Control], Result], pool: Executor
) -> Callable[[Control], Result]:
    if isinstance(pool, ThreadPoolExecutor):
        return task
    import cloudpickle

    # It stays pickled until the versions are verified: another Python's bytecode would crash.
    return partial(_run_serialized_task, _format_versions(), cloudpickle.dumps(task))


def _run_serialized_task(versions: str, task: bytes, control: Control) -> Any:
    if versions != _format_versions():
        raise InputError(f"a worker has {_format_versions()}, but the job needs {versions}")
    # Another process may have been sent `control` read-only.
    return pickle.loads(task)(np.require(control, requirements=["W", "A"]))


def _format_versions() -> str:
    return "mfode {} on Python {}.{}".format(mfode.__version__, *sys.version_info)
