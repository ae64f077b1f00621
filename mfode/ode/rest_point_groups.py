"""Grouping the limits of a model's ODE into the classes that its runs have."""

from __future__ import annotations

from dataclasses import replace
from functools import singledispatch

import numpy as np

from mfode.model.contraction import compute_expected_payoff
from mfode.model.formulas import Array
from mfode.outcomes import Outcomes, Source
from mfode.outcomes.conventions import compute_class_levels, group_outcomes_by_convention
from mfode.outcomes.network_graphs import find_modal_graphs, group_outcomes_by_subgraph
from mfode.outcomes.play import group_outcomes_by_profile
from mfode.outcomes.regret import compute_regrets
from mfode.process.general import UrnProcess
from mfode.process.network import NetworkProcess
from mfode.process.population import PopulationProcess
from mfode.process.population_state import PopulationState


@singledispatch
def group_rest_points(
    process: UrnProcess,
    strategies: dict[str, Array],
    settled: Array,
    source: Source,
    confidence: float,
) -> Outcomes:
    """Group the starts by their limits: `strategies` ``[start, ...]``, NaN unless `settled`."""
    with np.errstate(invalid="ignore"):
        outcomes = group_outcomes_by_profile(
            process.source, strategies, source, confidence, settled=settled
        )
        return replace(outcomes, regrets=compute_regrets(process.source, strategies))


@group_rest_points.register
def _group_population_rest_points(
    process: PopulationProcess,
    strategies: dict[str, Array],
    settled: Array,
    source: Source,
    confidence: float,
) -> Outcomes:
    finite_strategies = {name: np.nan_to_num(strategy) for name, strategy in strategies.items()}
    state = PopulationState(process.model, process.population, finite_strategies)
    levels = compute_class_levels(state.convention_count, state.is_perfect.mean(axis=-1))
    outcomes = group_outcomes_by_convention(process.source, levels, source, confidence, settled)
    return replace(outcomes, payoffs=compute_expected_payoff(process.model, strategies))


@group_rest_points.register
def _group_network_rest_points(
    process: NetworkProcess,
    strategies: dict[str, Array],
    settled: Array,
    source: Source,
    confidence: float,
) -> Outcomes:
    graphs, by = find_modal_graphs(process, strategies), process.default_grouping
    outcomes = group_outcomes_by_subgraph(
        process, graphs, by, source, confidence, settled, is_modal=True
    )
    return replace(outcomes, payoffs=compute_expected_payoff(process.model, strategies))


@singledispatch
def get_matching_grouping(process: UrnProcess) -> str:
    """Return the grouping of `Runs.outcomes` that has the classes of `group_rest_points`."""
    return "play"


@get_matching_grouping.register
def _get_default_grouping(process: NetworkProcess | PopulationProcess) -> str:
    return process.default_grouping
