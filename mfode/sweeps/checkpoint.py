"""A sweep's checkpoint: the settings that identify it, and the columns of its tallies.

The checkpoint names its columns. A resumed sweep keeps them, whatever has been registered since.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from mfode import __version__
from mfode.base.files.checkpoint import Checkpoint
from mfode.base.files.checkpoint_lines import fingerprint_document
from mfode.errors import InputError
from mfode.model.formulas import Array
from mfode.process import UrnProcess
from mfode.process.factory import is_built_in_process
from mfode.process.general import compute_shares
from mfode.process.measures import OWN_PAYOFF_PREFIX
from mfode.sweeps.blocks import Block
from mfode.sweeps.dataset import SweepPlan
from mfode.sweeps.grid import SweepGrid
from mfode.sweeps.measures import Criteria
from mfode.urn.simulation import VERSION_KEY, fingerprint_rules

# The columns for a game in the files of 0.1 and 0.2, which do not name them. Never edit these.
RELEASED_GAME_MEASURES = (
    *("expected_success", "cumulative_success", "expected_payoff", "mutual_information"),
    *("signalling", "failure", "pooling", "perfect", "imperfect", "unsettled"),
)

_COLUMNS_KEY = "tallied measures"
# The runs of these releases have the same law as ours, so their tallies can be pooled with ours.
_RESUMABLE_VERSIONS = {VERSION_KEY: ("0.1.0", "0.2.0")}
_MAX_PROBE_STATES, _MAX_PROBE_WEIGHTS, _PROBE_ROUNDS = 256, 10**5, 1000


def describe_settings(
    grid: SweepGrid, runs: int, seed: int | None, criteria: Criteria
) -> dict[str, Any]:
    """Return everything on which the tallies depend."""
    settings = {
        "axes": list(grid.axes),
        **grid.axes,
        **grid.source_axes.settings,
        "runs": runs,
        "seed": seed,
        "threshold": criteria.threshold,
        "judged by": criteria.success,
        **fingerprint_rules(grid.rules),
    }
    fingerprints = [
        [cell, _compute_fingerprint(process, (criteria.success, *criteria.means))]
        for cell, process in enumerate(grid.processes)
        if not is_built_in_process(process)
    ]
    if fingerprints:
        settings["fingerprint of the processes' measures"] = fingerprint_document(fingerprints)
    return settings


def begin_sweep(plan: SweepPlan, checkpoint: Checkpoint) -> SweepPlan:
    """Start or resume `plan` in `checkpoint`, and return it with the saved seed and columns."""
    criteria = plan.criteria
    settings = plan.settings | {_COLUMNS_KEY: criteria.measures}
    # The axis "model" only labels what a fingerprint identifies. A rule's parameter may have that
    # name too, but its values have a fingerprint as well.
    settings = dict(
        checkpoint.start_or_resume(settings, _RESUMABLE_VERSIONS, ["model", _COLUMNS_KEY])
    )
    del settings[_COLUMNS_KEY]
    columns = checkpoint.settings.get(_COLUMNS_KEY) or _infer_released_columns(plan)
    remedy = (
        f"choose another name, or delete {checkpoint.path} and add --overwrite (overwrite=True)"
    )
    if unknown := [name for name in columns if name not in criteria.measures]:
        raise InputError(
            f"{checkpoint.path} holds {unknown[0]}, which is no longer swept; {remedy}"
        )
    if missing := [name for name in plan.requested_measures or () if name not in columns]:
        raise InputError(f"{checkpoint.path} was begun without the measure {missing[0]}; {remedy}")
    means = tuple(name for name in columns if name in criteria.means)
    shares = tuple(name for name in columns if name in criteria.shares)
    return replace(plan, criteria=replace(criteria, means=means, shares=shares), settings=settings)


def read_tallies(
    checkpoint: Checkpoint, criteria: Criteria
) -> tuple[dict[Block, Array], str | None]:
    """Return the tallies in `checkpoint`, and the earlier mfode version that simulated any.

    A later version records its version in the checkpoint before it adds its own blocks.
    """
    tallies, earlier_version, version = {}, None, checkpoint.settings[VERSION_KEY]
    column_count = 2 * len(criteria.means) + len(criteria.shares)
    for key, result in checkpoint.read_blocks():
        if key == (VERSION_KEY,):
            version = result
            continue
        tallies[Block(*key)] = tally = np.array(result)
        if tally.shape[-1] != column_count:
            raise InputError(
                f"{checkpoint.path} has tallies of {tally.shape[-1]} columns, and this sweep needs "
                f"{column_count}; choose another name"
            )
        earlier_version = earlier_version if version == __version__ else version
    return tallies, earlier_version


def _infer_released_columns(plan: SweepPlan) -> tuple[str, ...]:
    """Return the columns of a checkpoint that does not name them."""
    if plan.settings["axes"][0] == "size":
        return RELEASED_GAME_MEASURES
    own_payoffs = [
        OWN_PAYOFF_PREFIX + choice.name for choice in plan.grid.processes[0].model.choices
    ]
    names = ("expected_payoff", "cumulative_payoff", *own_payoffs, "mutual_information", "failure")
    return tuple(name for name in names if name in plan.criteria.measures)


def _compute_fingerprint(process: UrnProcess, measure_names: tuple[str, ...]) -> str:
    """Return a digest of the measures' values in fixed random states, from even to nearly pure.

    An edit to a measure's code, or to a constant that it reads, is detected if it changes a value.
    """
    rng, model = np.random.default_rng(0), process.model
    state_count = min(_MAX_PROBE_STATES, 2 + _MAX_PROBE_WEIGHTS // process.entry_count)

    def draw_gains(shape: tuple[int, ...]) -> Array:
        exponents = rng.random((*shape, state_count)) * np.linspace(0, 1, state_count)
        return np.moveaxis(_PROBE_ROUNDS**exponents, -1, 0)

    tables = model.weight_tables
    weights = {name: t.initial.floats * draw_gains(t.shape) for name, t in tables.items()}
    strategies = {
        choice.name: compute_shares(choice.select_entries(weights[choice.weights.name]))
        for choice in model.choices
    }
    arrays: dict[str, Array] = process.pack_state(weights, strategies) | {
        name: draw_gains(tally.get_shape(model)).astype(tally.dtype)
        for name, tally in process.tallies.items()
    }
    state = process.make_state(arrays, _PROBE_ROUNDS)
    with np.errstate(all="ignore"):
        values = [process.measures[name].function(state) for name in measure_names]
    # Rounding lets another machine, whose last digits may differ, resume the sweep.
    rounded = [np.round(np.asarray(value, float), 12).astype(np.float32) + 0 for value in values]
    return fingerprint_document([type(process).__name__, measure_names, rounded])
