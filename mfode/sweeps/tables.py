"""A sweep as tables and files."""

import itertools
import json
import math
from pathlib import Path
from typing import Any

import xarray

from mfode.base.formatting import (
    format_count,
    format_interval,
    format_interval_name,
    format_round_count,
    format_run_count,
)
from mfode.base.netcdf import write_netcdf
from mfode.base.table import Table
from mfode.errors import InputError
from mfode.sweeps.checkpoint import RELEASED_GAME_MEASURES
from mfode.sweeps.measures import (
    CONVENTION_SHARES,
    ESTIMATE_SUFFIXES,
    MEASURES,
    SUCCESS_SHARES,
    parse_measures,
)

_DEFAULT_MEASURES = ["expected_success", "failure"]
_MAX_HORIZON_COLUMNS = 4
_ROW_ATTRIBUTES = ("reward", "judged_by", "runs", "seed", "confidence", "also_played_by")


def sweep_table(sweep: xarray.Dataset, measures: Any = None) -> Table:
    """Return a table to read or to print, in which each entry is a value and its interval.

    Parameters
    ----------
    sweep : xarray.Dataset
        From `mfode.sweep`, or any selection from it.
    measures : str or list of str, optional
        By default, those requested from the sweep, but of all of a game's, expected success,
        failure and any that a subclass of its process adds.

    Returns
    -------
    Table
        The caption states the criteria and the settings that do not vary. One measure at up to
        four horizons has a column for each horizon; otherwise each measure has a column.
    """
    sweep, measures = _check_dataset(sweep), _select_measures(sweep, measures)
    varying = [axis for axis in sweep[measures[0]].dims if sweep.sizes[axis] > 1]
    has_horizon_columns = len(measures) == 1 and 1 < sweep["rounds"].size <= _MAX_HORIZON_COLUMNS
    row_axes = [str(axis) for axis in varying if not (has_horizon_columns and axis == "rounds")]
    if has_horizon_columns:
        name = measures[0].replace("_", " ")
        parts = {
            f"{name}, {format_round_count(rounds)}": (sweep.sel(rounds=rounds), measures[0])
            for rounds in sweep["rounds"].values.tolist()
        }
    else:
        parts = {measure.replace("_", " "): (sweep, measure) for measure in measures}

    digits = min(max(3, math.ceil(math.log10(sweep.attrs["runs"]))), 6)
    entries = [_format_entries(part, measure, digits) for part, measure in parts.values()]
    labels = itertools.product(*(_format_labels(sweep[axis]) for axis in row_axes))
    rows = [(*label, *row) for label, *row in zip(labels, *entries, strict=True)]
    headings = [sweep[axis].attrs["long_name"] for axis in row_axes]
    return Table([*headings, *parts], rows, _format_caption(sweep, measures, varying))


def long_table(sweep: xarray.Dataset) -> Table:
    """Return a table for other programs: a row for each cell and horizon, with every digit kept."""
    frame = _check_dataset(sweep).to_dataframe(sweep[_list_measures(sweep)[0]].dims).reset_index()
    # A dataset of format 1 may have an axis with the name of one of these settings.
    frame = frame.rename(columns={name: f"rule_{name}" for name in _ROW_ATTRIBUTES})
    frame = frame.assign(
        **{name: sweep.attrs[name] for name in _ROW_ATTRIBUTES if name in sweep.attrs}
    )
    frame = frame.astype(object).where(frame.notna(), None)
    return Table(list(frame.columns), frame.to_numpy().tolist())


def build_sweep_document(sweep: xarray.Dataset) -> dict[str, Any]:
    """Return the sweep as JSON data: its settings, its criteria and the rows of `long_table`."""
    return {
        "rows": long_table(sweep).records(),
        "criteria": {
            measure: sweep[measure].attrs["criterion"] for measure in _list_measures(sweep)
        },
        "settings": json.loads(sweep.attrs["settings"]),
    }


def save_sweep(sweep: xarray.Dataset, path: Path) -> None:
    """Write `sweep` atomically, in the format that the suffix names."""
    suffix = path.suffix.lower()
    if suffix == ".nc":
        write_netcdf(sweep, path)
    else:
        (long_table if suffix in (".csv", ".json") else sweep_table)(sweep).save(path)


def _check_dataset(sweep: Any) -> xarray.Dataset:
    if (
        not isinstance(sweep, xarray.Dataset)
        or "runs" not in sweep.attrs
        or not _list_measures(sweep)
    ):
        raise InputError(
            f"expected a dataset from mfode.sweep, and this {type(sweep).__name__} is not one"
        )
    return sweep


def _list_measures(sweep: xarray.Dataset) -> list[str]:
    return [str(name) for name in sweep.data_vars if "criterion" in sweep[name].attrs]


def _select_measures(sweep: xarray.Dataset, measures: Any) -> list[str]:
    available = _list_measures(sweep)
    if measures is None:
        if not set(available).issuperset(RELEASED_GAME_MEASURES):
            return available
        return [*_DEFAULT_MEASURES, *(name for name in available if name not in MEASURES)]
    measures = parse_measures(measures, [*available, *(MEASURES if "size" in sweep.coords else ())])
    for measure in measures:
        if measure not in available:
            raise InputError(f"this sweep holds {', '.join(available)}, but not {measure}")
    return measures


def _format_entries(sweep: xarray.Dataset, measure: str, digits: int) -> list[str]:
    def format_entry(value: float, low: float, high: float) -> str:
        return "n/a" if math.isnan(value) else format_interval(value, low, high, digits)

    return list(
        map(format_entry, *(sweep[measure + end].values.ravel() for end in ESTIMATE_SUFFIXES))
    )


def _format_labels(axis: xarray.DataArray) -> list[str]:
    def format_label(value: Any) -> str:
        if axis.name == "size":
            return value.replace("x", "×")
        if axis.name == "rounds":
            return format_count(value)
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    return list(map(format_label, axis.values.ravel().tolist()))


def _format_caption(sweep: xarray.Dataset, measures: list[str], varying: list[Any]) -> str:
    fixed = [
        f"{axis.attrs['long_name']} {_format_labels(axis)[0]}"
        for name, axis in sweep.coords.items()
        if "long_name" in axis.attrs and name not in varying
    ]
    if (reward := sweep.attrs.get("reward", "1")) != "1":
        fixed.append(f"reward ({reward})" if " " in reward else f"reward {reward}")
    sample = (
        f"{format_run_count(sweep.attrs['runs'])} of each setting, seed {sweep.attrs['seed']}, "
        f"{format_interval_name(sweep.attrs['confidence'])}s"
    )
    definitions = [
        f"{measure.replace('_', ' ').capitalize()}: {sweep[measure].attrs['criterion']}."
        for measure in measures
    ]
    if snapshots := [
        measure for measure in measures if measure in SUCCESS_SHARES + CONVENTION_SHARES
    ]:
        definitions.append(f"A snapshot of the last round, not a limit: {', '.join(snapshots)}.")
    if version := sweep.attrs.get("also_played_by"):
        definitions.append(f"Some blocks of runs were simulated by {version}.")
    return "\n".join(["; ".join([sample, *fixed]) + ".", *definitions])
