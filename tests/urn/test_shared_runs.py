"""Runs of models with shared weights, lookups and invention: known means, and saved files."""

import math

import networkx as nx
import numpy as np
import pytest
import xarray
from scipy import stats

import mfode
from mfode import Chance, Choice, WeightTable, models, networks


@pytest.mark.parametrize(
    ("model", "mean", "error"),
    [
        (models.negation(2), 0.851, 0.014),
        (models.negation(3), 0.816, 0.010),
        (models.negation(4), 0.786, 0.009),
        (networks.make_network_model(nx.cycle_graph(3)), 0.6649, 0.0001),
        (networks.make_network_model(nx.cycle_graph(5)), 0.7980, 0.0001),
        (networks.make_network_model(nx.complete_graph(4)), 0.9494, 0.0029),
        (networks.make_network_model(nx.complete_bipartite_graph(3, 3)), 0.9423, 0.0024),
        (networks.make_network_model(nx.petersen_graph()), 0.8288, 0.0020),
    ],
    ids=str,
)
def test_mean_payoff_matches_published_data_or_plain_loop(model, mean, error):
    """The negation game's are from "Compositional signaling in a complex world" (2016)."""
    payoffs = mfode.simulate(model, 10**4, 500, rng=1).expected_payoff
    assert payoffs.mean() == pytest.approx(mean, abs=3 * math.hypot(error, stats.sem(payoffs)))


def test_transposed_table_is_the_papers_urn_with_double_rewards():
    table, state = WeightTable("lexicon", 2), Chance("state", 3)
    signal = Choice("signal", 3, [state], weights=table["state", "signal"])
    act = Choice("act", 3, [signal], weights=table["act", "signal"])
    model = mfode.Model([state, signal, act], lambda state, act: state == act)
    shared = mfode.simulate(model, 1000, 3000, rng=1).expected_payoff
    paper = mfode.simulate(mfode.Game(3, 3), 1000, 3000, rng=2).expected_success
    assert stats.ks_2samp(shared, paper).pvalue > 1e-3


def test_leaps_keep_network_weights_symmetric_and_conserve_payoff():
    model = networks.make_network_model(nx.petersen_graph())
    runs = mfode.simulate(model, 10**9, 4, rng=1)
    links = runs.urns["links"].values
    assert np.array_equal(links, links.mT)
    assert np.array_equal(links.sum(axis=(1, 2)), 30 + 2 * runs.arrays["earned"])


@pytest.mark.parametrize(
    ("model", "rule"),
    [
        (models.negation(2), "roth-erev:forgetting=0.3"),
        (models.invention(2, "1/2", 200), None),
        (models.invention(2, "1/2", 200), "roth-erev:forgetting=0.3"),
        (networks.make_network_model(nx.grid_2d_graph(2, 3)), None),
        (networks.make_population_model(nx.cycle_graph(4), mfode.Game(2, 3), shared=True), None),
    ],
    ids=str,
)
def test_saved_runs_extend_and_replay_like_the_originals(model, rule, tmp_path):
    runs = mfode.simulate(model, 100, 3, rng=1, rule=rule, record=3)
    runs.save(tmp_path / "runs.nc")
    loaded = mfode.load(tmp_path / "runs.nc")
    assert loaded.model == model
    assert type(loaded.process) is type(runs.process)
    assert runs.to_xarray().attrs["format_version"] == 3
    longer = loaded.extend(200)
    xarray.testing.assert_identical(longer.to_xarray(), runs.extend(200).to_xarray())
    assert longer.replay(2).expected_payoff == pytest.approx(longer.expected_payoff[2])
