"""The groupings of runs into outcomes: by limit graph, by modal strategy profile, or by level.

A kind of process registers its own with `list_groupings` and `forecast_limit_graphs`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, singledispatch
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.formatting import format_count, format_round_count, format_run_count
from mfode.errors import InputError, LimitError
from mfode.graphs.stable_graphs import stable_graphs
from mfode.model.game import Game
from mfode.outcomes import Outcomes, Source
from mfode.outcomes.conventions import compute_class_levels, group_outcomes_by_convention
from mfode.outcomes.families import group_outcomes_by_family
from mfode.outcomes.levels import group_outcomes_by_level
from mfode.outcomes.limit_graphs import group_by_limit
from mfode.outcomes.network_graphs import (
    GRAPH_GROUPINGS,
    MAX_LISTED_CLASSES,
    find_modal_graphs,
    group_outcomes_by_subgraph,
)
from mfode.outcomes.play import group_outcomes_by_profile
from mfode.outcomes.regret import compute_regrets
from mfode.process.general import UrnProcess
from mfode.process.network import NetworkEdgeProcess, NetworkProcess
from mfode.process.population import PopulationProcess
from mfode.urn.measures.general import Measures
from mfode.urn.measures.record import Record

# A grouping takes `Runs` and the level of the intervals.
Grouping = Callable[[Any, float], Outcomes]
LimitGraphs = tuple[NDArray[np.bool_], NDArray[np.bool_]]

_MAX_CLASSIFIED_AGENTS = 12
# Above these sizes, only the outcomes that some run reached are listed.
_MAX_LISTED_COUNTS = {"class": MAX_LISTED_CLASSES, "graph": 200}
_MAX_CENSUS_EDGES = 64


def count_outcomes(runs: Any, by: str | None, confidence: float) -> Outcomes:
    """Group `runs` by the grouping named `by`, or by the process's `default_grouping`."""
    groupings, by = list_groupings(runs.process), by or runs.process.default_grouping
    if not isinstance(by, str) or by not in groupings:
        *names, last_name = (f'"{name}"' for name in groupings)
        raise InputError(
            f"outcomes are counted by {', '.join(names)} or {last_name}, not by {by!r}"
        )
    return groupings[by](runs, confidence)


@singledispatch
def list_groupings(process: UrnProcess) -> dict[str, Grouping]:
    """Return the groupings of the runs of `process`, by their names in `Runs.outcomes`."""
    return {
        "class": partial(_count_limit_graphs, "class"),
        "graph": partial(_count_limit_graphs, "graph"),
        "H": partial(_count_levels, process.default_grouping),
        "play": lambda runs, confidence: _count_modal_profiles(runs, runs.record, confidence),
        "payoff": partial(_count_levels, "play"),
        "family": lambda runs, confidence: group_outcomes_by_family(
            _count_modal_profiles(runs, None, confidence)
        ),
    }


@list_groupings.register
def _list_population_groupings(process: PopulationProcess) -> dict[str, Grouping]:
    general = list_groupings.dispatch(UrnProcess)(process)
    agent_count = len(process.population.agents)

    def count_profiles(name: str, runs: Any, confidence: float) -> Outcomes:
        if agent_count > _MAX_CLASSIFIED_AGENTS:
            raise LimitError(
                f"modal strategy profiles are classified for at most {_MAX_CLASSIFIED_AGENTS} "
                f"agents, not {agent_count:,}: use the default outcomes, by convention"
            )
        return general[name](runs, confidence)

    by_profile = {name: partial(count_profiles, name) for name in ("play", "payoff", "family")}
    return {"convention": _count_conventions, "H": by_profile["payoff"], **by_profile}


@list_groupings.register
def _list_network_groupings(process: NetworkProcess) -> dict[str, Grouping]:
    general = list_groupings.dispatch(UrnProcess)(process)
    by_graph: dict[str, Grouping] = {by: partial(_count_modal_graphs, by) for by in GRAPH_GROUPINGS}
    return by_graph | {"H": general["payoff"]} | {by: general[by] for by in ("play", "payoff")}


@list_groupings.register
def _list_network_edge_groupings(process: NetworkEdgeProcess) -> dict[str, Grouping]:
    by_graph: dict[str, Grouping] = {by: partial(_count_subgraphs, by) for by in GRAPH_GROUPINGS}
    return _list_network_groupings(process) | by_graph | {"H": partial(_count_levels, "graph")}


@singledispatch
def forecast_limit_graphs(process: UrnProcess, runs: Measures) -> LimitGraphs:
    """Return whether each run has settled, and its limit graph, or raise if there are none."""
    from mfode.urn.measures.limit_graph import infer_limit_graphs

    return infer_limit_graphs(process.require_edge_weights("limit graphs"), runs.counts)


@forecast_limit_graphs.register
def _forecast_network_graphs(process: NetworkEdgeProcess, runs: Measures) -> LimitGraphs:
    from mfode.urn.measures.limit_graph import infer_network_limit_graphs

    network = process.network
    return infer_network_limit_graphs(network, runs.state.weights[network.table_name])


def _count_levels(finer_grouping: str, runs: Any, confidence: float) -> Outcomes:
    """Group `runs` by the H or the payoff of their classes under `finer_grouping`."""
    return group_outcomes_by_level(count_outcomes(runs, finer_grouping, confidence))


def _count_modal_profiles(runs: Measures, record: Record | None, confidence: float) -> Outcomes:
    """Group the runs by modal strategy profile, and compare with a tenth of the rounds."""
    earlier = None
    if (previous := _select_earlier_round(runs, record)) is not None:
        earlier = f"round {format_count(previous.rounds)}", previous.state.strategies
    source = _make_source("Modal strategy profiles", len(runs), runs.rounds)
    strategies = runs.state.strategies
    outcomes = group_outcomes_by_profile(runs.game, strategies, source, confidence, earlier=earlier)
    return replace(outcomes, regrets=compute_regrets(runs.game, strategies))


def _make_source(title_prefix: str, runs: int, rounds: int) -> Source:
    """Return the source of a table of `runs` runs, whose caption starts with `title_prefix`."""
    count, length = format_run_count(runs), format_round_count(rounds)
    title = f"{title_prefix} of {count} after {length}"
    return Source(
        name="urn", trial="run", sample=f"{count} of {length}", title=title, rounds=rounds
    )


def _select_earlier_round(runs: Measures, record: Record | None) -> Measures | None:
    """Return the runs at the recorded round nearest to a tenth of the rounds, on a log scale."""
    if record is None or not (earlier_rounds := record.rounds[record.rounds < runs.rounds]).size:
        return None
    index = np.abs(np.log((10 * earlier_rounds + 1) / runs.rounds)).argmin()
    arrays = {name: array[:, index] for name, array in record.arrays.items()}
    rounds = int(earlier_rounds[index])
    return Measures(runs.process, rounds, arrays=arrays, run_numbers=runs.run_numbers)


def _count_conventions(runs: Any, confidence: float) -> Outcomes:
    """Group the runs of a population by conventions, and compare with a tenth of the rounds."""

    def compute_levels(measures: Measures) -> NDArray[np.intp]:
        names = ("convention_count", "perfect_edge_share")
        return compute_class_levels(*map(measures.measure, names))

    levels, source = compute_levels(runs), _make_source("Conventions", len(runs), runs.rounds)
    changed = None
    if (previous := _select_earlier_round(runs, runs.record)) is not None:
        changed = np.flatnonzero((compute_levels(previous) != levels).any(axis=1))
        count, since = format_run_count(len(changed)), format_count(previous.rounds)
        source = replace(source, remark=f"; {count} changed class since round {since}")
    outcomes = group_outcomes_by_convention(runs.game, levels, source, confidence)
    return replace(outcomes, payoffs=runs.expected_payoff, changed=changed)


def _count_subgraphs(by: str, runs: Any, confidence: float) -> Outcomes:
    """Group the runs of a network by their limit graphs."""
    source = _make_source("Limit graphs", len(runs), runs.rounds)
    graphs = runs.process.network.select_edges(runs.graphs)
    return group_outcomes_by_subgraph(runs.process, graphs, by, source, confidence, runs.settled)


def _count_modal_graphs(by: str, runs: Any, confidence: float) -> Outcomes:
    """Group the runs of a network by their current modal graphs."""
    process = runs.process
    source = _make_source("Modal graphs", len(runs), runs.rounds)
    graphs = find_modal_graphs(process, runs.state.strategies)
    outcomes = group_outcomes_by_subgraph(process, graphs, by, source, confidence, is_modal=True)
    return replace(outcomes, payoffs=runs.expected_payoff)


def _count_limit_graphs(by: str, runs: Any, confidence: float) -> Outcomes:
    """Group the runs by the class of their limit graph, or by the graph itself.

    In a small game, the stable graphs that no run reached are listed too.
    """
    game, settled = runs.process.require_edge_weights("limit graphs"), runs.settled
    source = _make_source("Limit graphs", len(runs), runs.rounds)
    source = replace(source, heading="limit graph", columns=("H",))
    listed = _list_stable_graphs(game, by)
    members = group_by_limit(game, settled, runs.graphs, labelled=by == "graph", listed=listed)
    return Outcomes(game, source, members, np.flatnonzero(~settled), confidence)


def _list_stable_graphs(game: Game, by: str) -> list[Any]:
    """Return the stable graphs, or one from each class; an empty list if there are too many."""
    if game.initial_array.size > _MAX_CENSUS_EDGES:
        return []
    graphs = stable_graphs(game)
    try:
        if (graphs if by == "graph" else graphs.classes).count > _MAX_LISTED_COUNTS[by]:
            return []
    except LimitError:
        return []
    if by == "graph":
        return [graphs.support(index) for index in range(graphs.count)]
    return [graph_class.support for graph_class in graphs.classes]
