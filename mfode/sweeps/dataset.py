"""The aggregation of the blocks' tallies into a labelled dataset with intervals."""

import json
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np
import xarray

from mfode.base.intervals import compute_mean_interval, compute_wilson_interval
from mfode.model.formulas import Array
from mfode.process import GameProcess, UrnProcess
from mfode.sweeps.blocks import Block
from mfode.sweeps.grid import SweepGrid
from mfode.sweeps.measures import ESTIMATE_SUFFIXES, LIMIT_SHARES, Criteria
from mfode.sweeps.shares import list_shares

_AXIS_NAMES = {"initial": "initial weight"}


@dataclass(frozen=True)
class SweepPlan:
    """The checked arguments of a sweep.

    `settings` holds everything on which its tallies depend. `requested_measures` is None for all.
    """

    grid: SweepGrid
    criteria: Criteria
    confidence: float
    requested_measures: list[str] | None
    settings: dict[str, Any]

    @property
    def measures(self) -> list[str]:
        """The measures to report."""
        return self.requested_measures or list(self.criteria.measures)


def build_dataset(
    plan: SweepPlan, tallies: dict[Block, Array], earlier_version: str | None
) -> xarray.Dataset:
    """Return the measures in every cell and at every horizon, each with the ends of its interval.

    An `earlier_version` of mfode may have simulated some of the blocks.
    """
    estimates = _compute_estimates(
        plan.grid, tallies, plan.criteria, plan.settings["runs"], plan.confidence
    )
    return _label_estimates(plan, estimates, earlier_version)


def make_placeholder_dataset(plan: SweepPlan) -> xarray.Dataset:
    """Return a dataset like the result of `plan`, with 0 for every estimate that will apply."""
    grid, criteria = plan.grid, plan.criteria
    is_defined = np.array(
        [np.isin(criteria.measures, criteria.means + list_shares(p)) for p in grid.processes]
    )
    values = np.where(is_defined[:, None], 0, np.nan).repeat(len(grid.axes["rounds"]), axis=1)
    return _label_estimates(plan, [values] * len(ESTIMATE_SUFFIXES), None)


def _label_estimates(
    plan: SweepPlan, estimates: list[Array], earlier_version: str | None
) -> xarray.Dataset:
    grid, criteria, settings = plan.grid, plan.criteria, plan.settings
    variables = {}
    for measure in plan.measures:
        description = criteria.describe(measure, grid.processes)
        for end, values in zip(ESTIMATE_SUFFIXES, estimates, strict=True):
            column = values[..., criteria.measures.index(measure)].reshape(grid.shape)
            variables[measure + end] = tuple(grid.axes), column, {} if end else description
    attributes = {
        "runs": settings["runs"],
        "seed": str(settings["seed"]),  # it may be too long for a netCDF integer
        "confidence": plan.confidence,
        **grid.source_axes.attributes,
        **({"judged_by": criteria.success} if "failure" in criteria.shares else {}),
        **({"also_played_by": f"mfode {earlier_version}"} if earlier_version else {}),
        "settings": json.dumps(settings),
    }
    return xarray.Dataset(variables, _build_coordinates(grid, criteria), attributes)


def _compute_estimates(
    grid: SweepGrid, tallies: dict[Block, Array], criteria: Criteria, runs: int, confidence: float
) -> list[Array]:
    """Return the values, lower limits and upper limits, each ``[cell, horizon, measure]``."""
    blocks = sorted(tallies)
    stacked = np.array([tallies[block] for block in blocks])
    cells, first_runs, sizes = np.array(blocks).T
    sizes, cell_starts = sizes[:, None, None], np.flatnonzero(first_runs == 0)

    def sum_by_cell(values: Array) -> Array:
        return np.add.reduceat(values, cell_starts)

    mean_count, shares = len(criteria.means), criteria.shares
    block_means, block_squares, block_hits = np.split(
        stacked, [mean_count, 2 * mean_count], axis=-1
    )
    means = sum_by_cell(sizes * block_means) / runs
    squares = sum_by_cell(block_squares + sizes * (block_means - means[cells]) ** 2)
    ranges = [
        [process.measures[name].range for name in criteria.means] for process in grid.processes
    ]
    minima, maxima = np.moveaxis(np.array(ranges)[:, None], -1, 0)
    mean_estimates = (
        means,
        *compute_mean_interval(means, squares, runs, (minima, maxima), confidence),
    )

    hits = sum_by_cell(block_hits)
    unsettled = hits[..., np.isin(shares, "unsettled")].sum(axis=-1, keepdims=True)
    unsettled_counts = np.where(np.isin(shares, LIMIT_SHARES), unsettled, 0)
    share_estimates = (
        hits / runs,
        *compute_wilson_interval(hits, runs, confidence, unsettled=unsettled_counts),
    )
    return [
        np.concatenate(pair, axis=-1) for pair in zip(mean_estimates, share_estimates, strict=True)
    ]


def _build_coordinates(grid: SweepGrid, criteria: Criteria) -> dict[str, Any]:
    coordinates: dict[str, Any] = {
        axis: (axis, labels, {"long_name": _AXIS_NAMES.get(axis, axis.replace("_", " "))})
        for axis, labels in grid.axes.items()
    }
    thresholds = _build_threshold_coordinates(grid.processes[0], grid, criteria)
    return coordinates | thresholds | grid.source_axes.coordinates


@singledispatch
def _build_threshold_coordinates(
    first: UrnProcess, grid: SweepGrid, criteria: Criteria
) -> dict[str, Any]:
    return {"failure_threshold": criteria.threshold} if "failure" in criteria.shares else {}


@_build_threshold_coordinates.register
def _build_game_thresholds(
    first: GameProcess, grid: SweepGrid, criteria: Criteria
) -> dict[str, Any]:
    games: Any = grid.source_axes.sources[:: len(grid.axes["initial"])]
    return {
        name: (("size", "prior"), np.reshape(list(map(compute_threshold, games)), grid.shape[:2]))
        for name, compute_threshold in [
            ("failure_threshold", criteria.failure_threshold),
            ("pooling_threshold", criteria.pooling_threshold),
        ]
    }
