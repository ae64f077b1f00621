"""The classification of runs for each share. `mfode.sweeps.measures` states the criteria."""

from functools import singledispatch

from mfode.model.formulas import Array
from mfode.process import EdgeProcess, GameProcess, UrnProcess
from mfode.process.measure import is_above
from mfode.process.network import NetworkEdgeProcess
from mfode.process.population import PopulationProcess
from mfode.sweeps.measures import (
    CONVENTION_SHARES,
    GRAPH_SHARES,
    SHARES,
    SUCCESS_SHARES,
    Criteria,
    describe_outcome_shares,
)
from mfode.urn.measures.record import Record


@singledispatch
def list_shares(process: UrnProcess) -> tuple[str, ...]:
    """Return the shares that `classify_runs` defines for `process`. Others are reported as NaN."""
    return ("failure", *describe_outcome_shares(process))


@singledispatch
def classify_runs(process: UrnProcess, record: Record, criteria: Criteria) -> dict[str, Array]:
    """Return, by share, whether each run counts towards it: ``[run, horizon]``."""
    if criteria.threshold is None:
        return {}
    return {"failure": ~is_above(record.measure(criteria.success), criteria.threshold)}


@list_shares.register
def _list_game_shares(process: GameProcess) -> tuple[str, ...]:
    return SUCCESS_SHARES


@classify_runs.register
def _classify_game_runs(
    process: GameProcess, record: Record, criteria: Criteria
) -> dict[str, Array]:
    success = record.measure(criteria.success)
    is_signalling = is_above(success, criteria.failure_threshold(process.source))
    is_pooling = ~is_above(success, criteria.pooling_threshold(process.source))
    return {"signalling": is_signalling, "failure": ~is_signalling, "pooling": is_pooling}


@list_shares.register
def _list_edge_shares(process: EdgeProcess) -> tuple[str, ...]:
    return SHARES


@classify_runs.register
def _classify_edge_runs(
    process: EdgeProcess, record: Record, criteria: Criteria
) -> dict[str, Array]:
    from mfode.urn.measures.limit_graph import infer_limit_graphs

    game = process.source
    is_settled, graphs = infer_limit_graphs(game, record.counts.reshape(-1, *game.shape))
    is_perfect = (graphs.sum(axis=2) >= 1).all(axis=1) & (graphs.sum(axis=1) <= 1).all(axis=1)
    masks = _classify_limit_graphs(is_settled, is_perfect, len(record))
    return _classify_game_runs(process, record, criteria) | masks


@classify_runs.register
def _classify_network_runs(
    process: NetworkEdgeProcess, record: Record, criteria: Criteria
) -> dict[str, Array]:
    from mfode.urn.measures.limit_graph import infer_network_limit_graphs

    weights = record.state.weights[process.network.table_name]
    is_settled, graphs = infer_network_limit_graphs(
        process.network, weights.reshape(-1, *weights.shape[-2:])
    )
    masks = _classify_limit_graphs(is_settled, (graphs.sum(axis=2) == 1).all(axis=1), len(record))
    return classify_runs.dispatch(UrnProcess)(process, record, criteria) | masks


@classify_runs.register
def _classify_population_runs(
    process: PopulationProcess, record: Record, criteria: Criteria
) -> dict[str, Array]:
    values = map(record.measure, ("convention_count", "perfect_edge_share"))
    masks = {name: value == 1 for name, value in zip(CONVENTION_SHARES, values, strict=True)}
    return classify_runs.dispatch(UrnProcess)(process, record, criteria) | masks


def _classify_limit_graphs(
    is_settled: Array, is_perfect: Array, run_count: int
) -> dict[str, Array]:
    masks = is_perfect, is_settled & ~is_perfect, ~is_settled
    return {
        name: mask.reshape(run_count, -1) for name, mask in zip(GRAPH_SHARES, masks, strict=True)
    }
