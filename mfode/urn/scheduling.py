"""Partitioning of runs into batches for the workers, and collection of their results.

A few runs cost a thousand times the median. Batches therefore shrink towards the end of the job,
and each goes to the next free worker. A run's numbers do not depend on the batch that it is in.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.files.checkpoint import Checkpoint
from mfode.base.formatting import format_round_count, format_run_count
from mfode.base.runtime.executor import (
    Control,
    call_on_thread,
    resolve_pool,
    resolve_worker_count,
    run_tasks,
)
from mfode.base.runtime.progress import show_progress_bar
from mfode.errors import LimitError
from mfode.process.state import Arrays
from mfode.urn.batch import simulate_batch
from mfode.urn.measures.selection import find_number_gaps
from mfode.urn.method_selection import estimate_leap_cost
from mfode.urn.request import Request

MAX_BLOCK_BYTES = 2**23

# A block takes some tenths of a second, so that little is lost in an interruption.
_ROUNDS_PER_BLOCK = 3 * 10**7
_BATCHES_PER_WORKER = 3
# Preparing a batch takes about a tenth of the time of this many rounds.
_MIN_ROUNDS_PER_BATCH = 2 * 10**6
# Stepping is fastest with this many runs at once, for which a block may be this many times longer.
_VECTORIZED_RUN_COUNT, _MAX_BLOCK_SCALE = 64, 50
# Stepping runs one at a time needs a separate compilation, worthwhile only for few, long runs.
_MAX_SINGLE_RUNS, _MIN_SINGLE_ROUNDS = 2, 10**6
_ASSUMED_REMOTE_WORKERS = 32


def schedule_runs(
    request: Request,
    run_numbers: NDArray[np.int64],
    previous_arrays: Arrays,
    workers: Any,
    executor: Any,
    show_progress: bool,
    checkpoint: Checkpoint | None = None,
) -> Arrays:
    """Return the results of `request` for `run_numbers`, simulating those not in `checkpoint`."""
    pool, is_remote = resolve_pool(workers, executor), executor is not None
    workers = (
        _ASSUMED_REMOTE_WORKERS if is_remote and workers is None else resolve_worker_count(workers)
    )
    is_long = request.stop - request.start >= _MIN_SINGLE_ROUNDS
    request = replace(request, is_single=is_long and request.runs <= _MAX_SINGLE_RUNS)
    results = _allocate_results(request, previous_arrays)
    is_missing = np.ones(request.runs, bool)
    completed_count = 0

    def make_task(rows: range) -> Callable[[Control], Arrays]:
        batch = replace(request, first_run=int(run_numbers[rows.start]), runs=len(rows))
        return partial(simulate_batch, batch, _slice_rows(previous_arrays, rows))

    def store_results(rows: range, arrays: Arrays) -> None:
        nonlocal completed_count
        for name, buffer in _slice_rows(results, rows).items():
            buffer[...] = arrays[name]
        is_missing[rows.start : rows.stop] = False
        completed_count += len(rows)

    def store_and_checkpoint(rows: range, arrays: Arrays) -> None:
        store_results(rows, arrays)
        if checkpoint:
            checkpoint.save_block((rows.start, rows.stop), arrays)

    for row_bounds, arrays in checkpoint.read_blocks() if checkpoint else ():
        store_results(range(*row_bounds), arrays)
    # Another process cannot be interrupted or polled for progress, so its batches are short too.
    is_short = is_remote or (checkpoint is not None and checkpoint.path is not None)
    max_size = compute_block_size(request) if is_short else _count_runs_in_memory_limit(request)
    min_size = _VECTORIZED_RUN_COUNT if request.is_stepped else 1
    min_size = max(min_size, _MIN_ROUNDS_PER_BATCH // max(request.stop - request.start, 1))
    batches = _partition_runs(is_missing.copy(), workers, min_size, max_size)
    tasks = (
        (rows, make_task(rows)) for batch in batches for rows in _split_at_gaps(batch, run_numbers)
    )
    restored_count = completed_count
    title = f"{format_run_count(request.runs)} of {format_round_count(request.stop)}"
    with show_progress_bar(title, request.runs - restored_count, show=show_progress) as set_done:
        run_tasks(
            tasks,
            pool,
            store_and_checkpoint,
            lambda in_progress: set_done(completed_count - restored_count + in_progress),
        )
    return results


def compute_block_size(request: Request) -> int:
    """Return the maximum number of runs in a block, the unit of work that is checkpointed."""
    cost = max(request.stop - request.start, 1)
    if not request.is_stepped:
        cost = min(cost, estimate_leap_cost(request.process, request.stop))
    runs = _ROUNDS_PER_BLOCK // cost
    if request.is_stepped:
        runs = max(runs, min(_VECTORIZED_RUN_COUNT, _MAX_BLOCK_SCALE * _ROUNDS_PER_BLOCK // cost))
    return min(max(runs, 1), _count_runs_in_memory_limit(request))


def _count_runs_in_memory_limit(request: Request) -> int:
    return max(MAX_BLOCK_BYTES // request.bytes_per_run, request.min_batch_size)


def compile_kernels(request: Request, previous_arrays: Arrays) -> Arrays:
    """Compile the kernels for `request` by simulating 0 runs, and return the empty results."""
    return call_on_thread(
        simulate_batch,
        replace(request, runs=0),
        _slice_rows(previous_arrays, range(0)),
        np.zeros(2),
    )


def _allocate_results(request: Request, previous_arrays: Arrays) -> Arrays:
    empty_results = compile_kernels(request, previous_arrays)
    try:
        return {
            name: np.empty((request.runs, *a.shape[1:]), a.dtype)
            for name, a in empty_results.items()
        }
    except MemoryError:
        raise LimitError(
            f"{format_run_count(request.runs)}, as recorded, would need more memory than this "
            "process may use: request fewer runs, or record less"
        ) from None


def _partition_runs(
    is_missing: NDArray[np.bool_], workers: int, min_size: int, max_size: int
) -> Iterator[range]:
    batch_count = 1 if workers == 1 else _BATCHES_PER_WORKER * workers
    remaining_count = int(is_missing.sum())
    min_size = min(min_size, -(-remaining_count // workers))
    missing_ranges = np.flatnonzero(np.diff(is_missing, prepend=False, append=False)).reshape(-1, 2)
    for first, stop in missing_ranges.tolist():
        while first < stop:
            size = max(
                1, min(max(remaining_count // batch_count, min_size), max_size, stop - first)
            )
            yield range(first, first + size)
            first, remaining_count = first + size, remaining_count - size


def _split_at_gaps(rows: range, run_numbers: NDArray[np.int64]) -> Iterator[range]:
    """Split `rows` where the run numbers jump, since a batch has consecutive numbers."""
    split_indices = (rows.start + find_number_gaps(run_numbers[rows.start : rows.stop])).tolist()
    return map(range, [rows.start, *split_indices], [*split_indices, rows.stop])


def _slice_rows(arrays: Arrays, rows: range) -> Arrays:
    return {name: values[rows.start : rows.stop] for name, values in arrays.items()}
