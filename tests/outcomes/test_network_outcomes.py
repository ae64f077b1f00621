"""The limit graphs and the measures of the runs of networks, and the basins of their ODE."""

import json

import networkx as nx
import numpy as np
import pytest

from mfode import InputError, equilibria, load, mean_field, simulate
from mfode.model.contraction import compute_expected_payoff
from mfode.networks import make_network_model
from mfode.networks.network import find_network
from mfode.ode import basins
from mfode.urn.measures.limit_graph import infer_network_limit_graphs

PETERSEN = make_network_model(nx.petersen_graph())
WEIGHTED = make_network_model(
    nx.Graph((k, (k + 1) % 5, {"weight": reward}) for k, reward in enumerate([1, 3, 4, 5, 2]))
)


@pytest.fixture(scope="module")
def runs():
    return simulate(PETERSEN, 10**6, runs=40, rng=1, record=[10**4])


def test_classes_are_those_of_the_census(runs):
    outcomes, census = runs.outcomes(), equilibria(PETERSEN, stable=True)
    assert [(o.label, o.H) for o in outcomes] == [(family.label, family.H) for family in census]
    assert 30 < runs.settled.sum() == 40 - outcomes.unsettled.count
    assert not runs.graphs[~runs.settled].any()
    petersen = nx.to_numpy_array(nx.petersen_graph())
    for outcome in outcomes:
        marked = [
            nx.from_numpy_array(petersen + graph)
            for graph in (np.array(outcome.support), *runs.graphs[outcome.members[:3]])
        ]
        assert all(nx.is_isomorphic(marked[0], other, edge_match=dict.__eq__) for other in marked)
        assert (runs.measure("star_count")[outcome.members] == 5 * outcome.H).all()
    by_H = {H: outcome.count for H, outcome in outcomes.by_H().items()}
    for by in ("H", "stars", "graph"):
        assert {H: o.count for H, o in runs.outcomes(by=by).by_H().items()} == by_H
    assert len(runs.outcomes(by="graph")) == len(np.unique(runs.graphs[runs.settled], axis=0))


@pytest.mark.parametrize("model", [PETERSEN, WEIGHTED])
def test_settled_runs_keep_their_graph(model):
    early = simulate(model, 10**6, runs=30, rng=2)
    late = early.extend(10**10)
    assert early.settled.mean() > 0.7
    assert np.array_equal(early.graphs[early.settled], late.graphs[early.settled])
    expected = [family.label for family in equilibria(model, stable=True).rows]
    assert sorted(outcome.label for outcome in late.outcomes()) == sorted(expected)


def test_odd_cycle_and_imminent_invasion_are_unsettled():
    for graph, weights in (
        (nx.complete_graph(3), [1e8, 1e8, 1e8]),
        (nx.Graph([(0, 1, {"weight": 9}), (1, 2), (2, 3)]), [1e8, 30, 1]),
    ):
        network = find_network(make_network_model(graph))
        settled, graphs = infer_network_limit_graphs(network, network.to_table(np.array([weights])))
        assert not settled[0] and not graphs.any()


def test_measures_match_their_definitions(runs):
    field, network = mean_field(PETERSEN).edges.numeric, runs.process.network
    x = network.select_edges(runs.urns["links"].values) / runs.rounds
    assert np.allclose(runs.H, field.H(x)) and np.allclose(runs.p, field.p(x), atol=0)
    assert runs.record.p.shape == (40, 1)
    model = WEIGHTED.with_prior([0.1, 0.2, 0.3, 0.15, 0.25])
    for rule in (None, "roth-erev:forgetting=0.1"):
        short = simulate(model, 20, runs=3, rng=1, rule=rule)
        expected = compute_expected_payoff(model, short.state.strategies)
        assert np.allclose(short.expected_payoff, expected)
    assert runs.process.measures["H"].maximum == 1
    for name in ("mutual_information", "signal_information"):
        with pytest.raises(InputError, match="no measure"):
            getattr(runs, name)


def test_large_network_is_grouped_by_stars_and_survives_saving(tmp_path):
    runs = simulate(make_network_model(nx.grid_2d_graph(6, 6)), 10**6, runs=6, rng=1)
    assert all(outcome.label == f"{18 * outcome.H} stars" for outcome in runs.outcomes())
    assert len(runs.outcomes(by="class")) == runs.settled.sum() > 0
    runs.save(tmp_path / "runs.nc")
    assert np.array_equal(runs.to_xarray()["graphs"], runs.graphs)
    loaded = load(tmp_path / "runs.nc")
    assert json.dumps(loaded.to_dict()) == json.dumps(runs.to_dict())
    for by in ("class", "graph"):
        assert str(loaded.outcomes(by=by)) == str(runs.outcomes(by=by))


def test_other_rule_gives_a_snapshot_of_modal_graphs():
    runs = simulate(PETERSEN, 2000, runs=10, rng=1, rule="roth-erev:forgetting=0.01")
    outcomes = runs.outcomes(by="graph")
    assert outcomes.pending is None and "snapshot" in str(runs) and not runs.has_limit_graphs
    for outcome in outcomes:
        strategy = runs.strategies["callee"].values[outcome.members[0]]
        is_modal = np.isclose(strategy, strategy.max(axis=1, keepdims=True), 1e-9, 0)
        assert np.array_equal(outcome.support, is_modal | is_modal.T)
    with pytest.raises(InputError, match="paper's rule alone"):
        runs.graphs  # noqa: B018


def test_basins_reach_the_limits_of_the_census():
    result = basins(WEIGHTED, 60, rng=1)
    assert result.settled.all() and result.graphs.shape == (60, 5, 5)
    expected = {family.support for family in equilibria(WEIGHTED).boundary}
    assert {outcome.support for outcome in result.outcomes() if outcome.count} == expected
    assert "1 unused" in str(result.beside(simulate(WEIGHTED, 10**5, runs=5, rng=1)))
    assert not basins(
        make_network_model(nx.complete_graph(3)), [[1, 1, 1]], horizon=25
    ).settled.any()
