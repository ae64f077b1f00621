"""The state from which runs are stepped, as flat arrays, and its relation to the saved arrays.

A saved ``working_state`` is ``[run, layer, entry]``: the weights, and then any memories.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mfode.model.model import Model, list_inventing_choices
from mfode.model.urn_arrays import list_urn_owners, select_urns
from mfode.process import UrnProcess
from mfode.process.general import compute_shares
from mfode.process.invention import OPTION_COUNT_PREFIX, set_trial_weights
from mfode.process.state import Array, Arrays
from mfode.rules.traits import uses_memory
from mfode.urn.migration import convert_working_state
from mfode.urn.stepping.records import Floats


class StepState(NamedTuple):
    """Runs between two rounds. Each array is ``[run, entry]``, with its parts joined in order.

    The parts of `weights` are the arrays of the urns' owners. Only a user's update has `memories`.
    """

    tallies: Floats
    weights: Floats
    memories: Floats | None

    def select_runs(self, rows: Array) -> "StepState":
        """Return the state of the runs at `rows`."""
        memories = None if self.memories is None else self.memories[rows]
        return StepState(self.tallies[rows], self.weights[rows], memories)

    def to_working_state(self) -> Floats:
        """Return the weights and the memories as one array."""
        return np.stack([layer for layer in (self.weights, self.memories) if layer is not None], 1)


def restore_state(process: UrnProcess, saved: Arrays, run_count: int, rounds: int) -> StepState:
    """Return the state in the arrays `saved` after `rounds`; without any, the initial state."""
    model, rule = process.model, process.rule
    tallies = _join_tables(
        saved.get(name, np.zeros((run_count, tally.count_entries(model))))
        for name, tally in process.tallies.items()
    )
    if "working_state" in saved:
        weights, *other_layers = saved["working_state"].swapaxes(0, 1)
        if uses_memory(rule):
            return StepState(tallies, weights, other_layers[0])
        if other_layers:
            tables, notes = split_urns(model, weights), split_urns(model, other_layers[0])
            weights = _join_tables(
                convert_working_state(rule, tables[name], notes[name], rounds) for name in tables
            )
        return StepState(tallies, weights, None)
    tables = process.read_weights(saved) if saved else process.get_initial_weights(run_count)
    urns = select_urns(model, tables)
    weights = _join_tables(
        map(compute_shares, urns.values()) if rule.holds_chances() else urns.values()
    )
    return StepState(tallies, weights, np.zeros(weights.shape) if uses_memory(rule) else None)


def split_urns(model: Model, entries: Floats) -> Arrays:
    """Return the view of each owner's urns in `entries`, whose last axis joins them."""
    return _split_entries(entries, {owner.name: owner.shape for owner in list_urn_owners(model)})


def replace_trial_weights(
    process: UrnProcess, weights: Floats, tallies: Floats, includes_trials: bool
) -> Floats:
    """Return `weights` with θ for each next unused option if `includes_trials`, and else 0."""
    if not process.model.has_invention:
        return weights
    weights = weights.copy()
    for choice in list_inventing_choices(process.model):
        urns = split_urns(process.model, weights)[choice.name]
        counts = split_tallies(process, tallies)[OPTION_COUNT_PREFIX + choice.name]
        urns[...] = set_trial_weights(
            choice, urns, counts, float(choice.invention) * includes_trials
        )
    return weights


def split_tallies(process: UrnProcess, entries: Floats) -> Arrays:
    """Return each of the process's tallies in `entries`, whose last axis joins them."""
    shapes = {name: tally.get_shape(process.model) for name, tally in process.tallies.items()}
    arrays = _split_entries(entries, shapes)
    return {name: arrays[name].astype(tally.dtype) for name, tally in process.tallies.items()}


def _split_entries(entries: Floats, shapes: dict[str, tuple[int, ...]]) -> Arrays:
    ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
    parts = zip(shapes.items(), np.split(entries, ends[:-1], axis=-1), strict=True)
    return {name: part.reshape((*entries.shape[:-1], *shape)) for (name, shape), part in parts}


def _join_tables(tables: Iterable[Array]) -> Floats:
    flat = [table.reshape(len(table), math.prod(table.shape[1:])) for table in tables]
    return np.concatenate(flat, axis=1, dtype=float)
