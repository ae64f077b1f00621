"""A block of one cell's runs: the unit that is submitted to a worker, and saved.

Blocks depend on the settings alone, and their tallies are summed in a fixed order. That is why
a sweep's numbers do not depend on which worker simulates the blocks, or when.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mfode.errors import LimitError
from mfode.model.formulas import Array
from mfode.sweeps.measures import Criteria
from mfode.sweeps.shares import classify_runs
from mfode.urn.batch import select_recorded_arrays, simulate_batch
from mfode.urn.measures.record import Record
from mfode.urn.request import Request
from mfode.urn.scheduling import MAX_BLOCK_BYTES, compile_kernels, compute_block_size

MAX_BLOCKS = 1_000_000
MAX_TALLIES = 10_000_000


class Block(NamedTuple):
    """A range of `runs` runs of the cell at index `cell`, from the run at index `first_run`."""

    cell: int
    first_run: int
    runs: int


def split_into_blocks(
    requests: list[Request], runs: int, saved: Iterable[Block] = ()
) -> list[Block]:
    """Split `runs` runs of each cell into blocks. The `saved` ones may have other sizes."""
    sizes = [compute_block_size(request) for request in requests]
    count = sum(-(-runs // size) for size in sizes)
    _check_block_count(count, len(requests[0].record_rounds))
    blocks = sorted(saved)
    next_runs = [0] * len(requests)
    for cell, stop, length in [*blocks, *((cell, runs, 0) for cell in range(len(requests)))]:
        first_runs = range(next_runs[cell], stop, sizes[cell])
        blocks += [Block(cell, first, min(sizes[cell], stop - first)) for first in first_runs]
        next_runs[cell] = stop + length
    return sorted(blocks)


def check_sweep_size(edge_counts: list[int], horizon_count: int, run_count: int) -> None:
    """Raise `LimitError` early if `edge_counts` imply that `split_into_blocks` would."""
    max_block_sizes = (
        max(1, MAX_BLOCK_BYTES // (8 * count * horizon_count)) for count in edge_counts
    )
    _check_block_count(sum(-(-run_count // size) for size in max_block_sizes), horizon_count)


def _check_block_count(block_count: int, horizon_count: int) -> None:
    limit = min(MAX_BLOCKS, MAX_TALLIES // horizon_count)
    if block_count > limit:
        raise LimitError(
            f"this sweep makes at least {block_count:,} blocks, and the limit is {limit:,}; "
            "split it, or request fewer runs or horizons"
        )


def compile_rules(requests: list[Request]) -> None:
    """Compile what the cells need, so that a faulty rule raises before any work starts."""
    for request in {(type(r.process.rule), r.is_stepped): r for r in requests}.values():
        compile_kernels(request, {})


def simulate_block(request: Request, criteria: Criteria, control: Array) -> Array | None:
    """Simulate `request`; return its tally ``[horizon, column]``, or None if ``control[0]``.

    Its columns are the means, the sums of the squared deviations from them, and the numbers of runs
    that count towards each share.
    """
    arrays = simulate_batch(request, {}, control)
    if control[0]:
        return None
    record = Record(
        request.process,
        request.record_rounds,
        arrays=select_recorded_arrays(arrays),
        run_numbers=request.first_run + np.arange(request.runs),
    )
    values = np.stack([record.measure(name) for name in criteria.means], axis=-1)
    means = values.mean(axis=0)
    masks = classify_runs(request.process, record, criteria) if criteria.shares else {}
    undefined = np.full(len(means), np.nan)
    hits = [masks[name].sum(axis=0) if name in masks else undefined for name in criteria.shares]
    return np.column_stack([means, ((values - means) ** 2).sum(axis=0), *hits])
