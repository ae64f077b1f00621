"""The function `sweep`: its planning and execution."""

import os
from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any

import xarray

from mfode import __version__
from mfode.base.files.checkpoint import Checkpoint, open_checkpoint
from mfode.base.intervals import compute_normal_quantile
from mfode.base.netcdf import check_result_path
from mfode.base.numbers import to_count, to_fraction
from mfode.base.runtime.executor import resolve_pool, run_tasks
from mfode.base.runtime.progress import show_progress_bar
from mfode.base.seeds import RandomSource, to_seed
from mfode.errors import InputError
from mfode.model.formulas import Array
from mfode.sweeps.arguments import RESERVED_NAMES
from mfode.sweeps.blocks import Block, compile_rules, simulate_block, split_into_blocks
from mfode.sweeps.checkpoint import begin_sweep, describe_settings, read_tallies
from mfode.sweeps.dataset import SweepPlan, build_dataset
from mfode.sweeps.grid import SweepGrid, build_grid
from mfode.sweeps.measures import (
    ESTIMATE_SUFFIXES,
    SHARES,
    Criteria,
    build_criteria,
    check_criteria_used,
    parse_measures,
)
from mfode.sweeps.tables import save_sweep
from mfode.urn.request import check_request, check_stepped_rounds
from mfode.urn.simulation import VERSION_KEY


def sweep(
    sizes: Any,
    *,
    rounds: Any = 10**6,
    priors: Any = None,
    initial: Any = None,
    reward: Any = None,
    rules: Any = None,
    parameters: Mapping[str, Any] | None = None,
    runs: Any = 1000,
    rng: RandomSource = None,
    measures: Any = None,
    threshold: Any = None,
    judged_by: str | None = None,
    confidence: Any = 0.95,
    out: Any = None,
    overwrite: bool = False,
    workers: Any = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> xarray.Dataset:
    """Simulate every combination of games or models, parameters and rules (Question 1.3).

    Each cell is ``simulate(game, max(rounds), runs, rng=seed, rule=rule, record=rounds)``, with
    the same seed in all cells. The numbers do not depend on `workers`, `executor` or interruptions.

    Parameters
    ----------
    sizes : list, Game, Model, UrnProcess or function
        Sizes such as ``[3, "4x4", (2, 5)]``. A game gives the size, and the defaults for the next
        three. Or one or more models, each a `Model` or a function that makes one. A process
        supplies its game or model, its measures and its rule.
    priors : list, optional
        Such as ``[[0.9, 0.1], "uniform"]``. Each must fit every size. In a model, it gives the
        probabilities of the one chance move that sees nothing.
    initial : list, optional
        Initial weights: numbers; for games also matrices, and for models also dictionaries by
        weight table, such as ``{"signal": 10}``. 1 by default, or a model's own.
    reward : number or matrix, optional
        The same in every game. 1 by default.
    rounds : list of int
        The horizons. The same runs are measured at each. Only the paper's rule can leap: the other
        rules can have 10¹⁴ rounds in all.
    rules : list, optional
        Rules, classes of rules or their names. The default is a process's own rule, or else the
        paper's.
    parameters : dict, optional
        Values for parameters that all the rules have, such as ``{"forgetting": [0, 0.01]}``, or
        that all the models have: arguments of their functions, or their symbols.
    runs : int
        The number of runs in each cell.
    rng : int or numpy.random.Generator, optional
        The seed. By default it is that of the sweep being resumed, or else a fresh one.
    measures : list of str, optional
        What to report: by default, the shares and each measure of the process that `is_swept`. For
        a game these are ``mfode.sweeps.MEASURES``.
    threshold : float, optional
        The success at or below which a run is a failure. By default it lies halfway from the best
        possible to losing one state: 1 − 1/(2n) for n equally likely states. For models it is a
        payoff, and without it there is no measure of failure.
    judged_by : str, optional
        The measure by which runs count as signalling, failure or pooling: ``"expected"`` (the
        default) or ``"cumulative"`` success, or for models payoff.
    confidence : float
        The level of the intervals. Those of means use the measure's range; shares have Wilson's.
    out : path or list of paths, optional
        Where to write the result: .nc, .csv, .json, .tex or .html. Work is saved as it is done in
        the first path plus ``.progress``. The same call resumes from there; another is refused,
        and so is replacing a file that the sweep did not write, or that has been edited since.
    overwrite : bool
        Whether to replace whatever `out` holds. An unfinished sweep with the same settings is
        still resumed.
    workers : int, optional
        The number of threads: by default, one for each core.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        The executor of the runs, instead of on threads.
    progress : bool
        Whether long work shows its progress on standard error.

    Returns
    -------
    xarray.Dataset
        Its dimensions are ``size``, ``prior``, ``initial``, ``rule``, one for each parameter, and
        ``rounds``. With models, ``model`` and its parameters replace ``size``, and the next two
        are there only if given. Each measure comes with ``NAME_low`` and ``NAME_high``, and states
        its definition in the attribute ``criterion``.

    Examples
    --------
    >>> result = sweep([2, 3], rounds=[10**3, 10**6], runs=100, rng=1)
    >>> result.failure.sel(size="2x2", rounds=10**6).item()
    0.0
    """
    is_single_path = out is None or isinstance(out, str | os.PathLike)
    paths = [
        check_result_path(path) for path in ([out] if is_single_path else out) if path is not None
    ]
    plan = plan_sweep(
        sizes,
        rounds=rounds,
        priors=priors,
        initial=initial,
        reward=reward,
        rules=rules,
        parameters=parameters,
        runs=runs,
        rng=rng,
        measures=measures,
        threshold=threshold,
        judged_by=judged_by,
        confidence=confidence,
        has_checkpoint=bool(paths),
    )
    with open_sweep_checkpoint(paths, overwrite) as checkpoint:
        result = execute_sweep(plan, checkpoint, workers, executor, progress)
        for path in paths:
            checkpoint.write(path, partial(save_sweep, result))
    return result


def plan_sweep(
    sizes: Any,
    *,
    rounds: Any,
    priors: Any,
    initial: Any,
    reward: Any,
    rules: Any,
    parameters: Mapping[str, Any] | None,
    runs: Any,
    rng: RandomSource,
    measures: Any,
    threshold: Any,
    judged_by: str | None,
    confidence: Any,
    has_checkpoint: bool,
) -> SweepPlan:
    """Check the arguments of `sweep`, without simulating."""
    runs = to_count(runs, "runs")
    grid = build_grid(sizes, priors, initial, reward, rules, parameters, rounds, runs)
    criteria = build_criteria(grid.processes, judged_by, threshold)
    _check_measure_names(grid, criteria)
    requested = None if measures is None else parse_measures(measures, criteria.measures)
    confidence = float(to_fraction(confidence, "confidence"))
    compute_normal_quantile(confidence)
    if not has_checkpoint:  # a checkpoint keeps every tally, to be reported later
        check_criteria_used(requested or criteria.measures, threshold, judged_by)
    settings = describe_settings(grid, runs, None if rng is None else to_seed(rng), criteria)
    return SweepPlan(grid, criteria, confidence, requested, settings)


def execute_sweep(
    plan: SweepPlan, checkpoint: Checkpoint, workers: Any, executor: Executor | None, progress: bool
) -> xarray.Dataset:
    """Simulate the blocks of `plan` that `checkpoint` lacks, and return the estimates."""
    pool = resolve_pool(workers, executor)
    if workers is not None and executor is not None:
        raise InputError(
            "--workers (workers=) sets the number of local threads, which --scheduler (executor=) "
            "replaces: remove one of them"
        )
    plan = begin_sweep(plan, checkpoint)
    saved, earlier_version = read_tallies(checkpoint, plan.criteria)
    runs, seed = plan.settings["runs"], plan.settings["seed"]
    tallies = _simulate_blocks(
        plan.grid, runs, seed, plan.criteria, saved, checkpoint, pool, progress
    )
    return build_dataset(plan, tallies, earlier_version)


def open_sweep_checkpoint(paths: list[Any], overwrite: bool) -> AbstractContextManager[Checkpoint]:
    """Open a checkpoint that retains its tallies after completion, for later reports."""
    return open_checkpoint("sweep", paths, overwrite, retains_blocks=True)


def _check_measure_names(grid: SweepGrid, criteria: Criteria) -> None:
    """Raise `InputError` if a mean would replace another variable or column of the result."""
    used_names = {
        *RESERVED_NAMES,
        *SHARES,
        *criteria.shares,
        *grid.axes,
        *grid.source_axes.coordinates,
    }
    for name in criteria.means:
        for variable in (name + end for end in ESTIMATE_SUFFIXES):
            if variable in used_names:
                raise InputError(
                    f"a sweep already uses the name {variable}: rename the measure {name}"
                )
            used_names.add(variable)


def _simulate_blocks(
    grid: SweepGrid,
    runs: int,
    seed: int,
    criteria: Criteria,
    saved: dict[Block, Array],
    checkpoint: Checkpoint,
    pool: Executor | int,
    progress: bool,
) -> dict[Block, Array]:
    """Return the tally of every block, and simulate those that are not in `saved`."""
    horizons = grid.axes["rounds"]
    requests = [
        check_request(process, horizons[-1], rng=seed, record=horizons)
        for process in grid.processes
    ]
    check_stepped_rounds(requests, runs)
    blocks, tallies = split_into_blocks(requests, runs, saved), dict(saved)
    completed_runs = 0

    def make_task(block: Block) -> Any:
        request = replace(requests[block.cell], first_run=block.first_run, runs=block.runs)
        return partial(simulate_block, request, criteria)

    def save_tally(block: Block, tally: Array) -> None:
        nonlocal completed_runs
        tallies[block] = tally
        completed_runs += block.runs
        checkpoint.save_block(block, tally.tolist())

    if missing := [block for block in blocks if block not in tallies]:
        compile_rules(requests)
        if checkpoint.settings[VERSION_KEY] != __version__:
            checkpoint.save_block((VERSION_KEY,), __version__)
        tasks = ((block, make_task(block)) for block in missing)
        total = sum(block.runs for block in missing)
        with show_progress_bar("Sweeping", total, show=progress) as set_done:
            run_tasks(
                tasks,
                pool,
                save_tally,
                lambda running_count: set_done(completed_runs + running_count),
            )
    return tallies
