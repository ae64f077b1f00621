"""The census and the points of networks, against linear programs and numerical Jacobians."""

import itertools
import json
import math
from collections import Counter
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linprog

from mfode import Game, InputError, LimitError, classify, equilibria, mean_field
from mfode.equilibrium import spectrum
from mfode.equilibrium.census import count_equilibria
from mfode.networks import make_network_model

PETERSEN = make_network_model(nx.petersen_graph())
TRIANGLE = make_network_model(nx.complete_graph(3))


def with_rewards(graph, rewards):
    nx.set_edge_attributes(graph, dict(zip(graph.edges, rewards, strict=True)), "weight")
    return make_network_model(graph)


def compute_field(network, x):
    masses = np.bincount(network.edges.ravel(), x.repeat(2))
    return network.w.astype(float) * x**2 / masses[network.edges].prod(axis=1) - x


def compute_eigenvalues(network, x):
    steps = 1e-6 * np.eye(len(x))
    rows = [compute_field(network, x + h) - compute_field(network, x - h) for h in steps]
    return np.sort(np.linalg.eigvals(np.array(rows) / 2e-6).real)[::-1]


def iterate_equilibria(network):
    """Yield an equilibrium on each edge subset that covers the vertices and has one."""
    w, size = network.w.astype(float), len(network.vertices)
    for mask in map(np.array, itertools.product([False, True], repeat=len(w))):
        system = network.to_table(mask / w)
        masses, _, rank, _ = np.linalg.lstsq(system, np.ones(size))
        if not np.allclose(system @ masses, 1):
            continue
        if rank < size and masses.min() < 1e-9:  # maximise the least mass
            upper, equal = np.c_[-np.eye(size), np.ones(size)], np.c_[system, np.zeros(size)]
            result = linprog([0] * size + [-1], upper, np.zeros(size), equal, np.ones(size))
            masses = result.x[:-1] if result.success else masses
        if masses.min() > 1e-9:
            yield mask * masses[network.edges].prod(axis=1) / w


@pytest.mark.parametrize("seed", range(6))
def test_census_matches_brute_force(seed):
    graph = nx.connected_watts_strogatz_graph(5 + seed % 3, 2, 0.5, seed=seed)
    graph.add_edges_from(list(nx.non_edges(graph))[: 8 - len(graph.edges)])
    model = with_rewards(
        graph, (4 + np.random.default_rng(seed).integers(1 + seed % 2, size=8)).tolist()
    )
    census, expected = equilibria(model), Counter()
    for x in iterate_equilibria(census.network):
        eigenvalues = compute_eigenvalues(census.network, x)
        signs = (eigenvalues > 1e-5).sum(), (abs(eigenvalues) < 1e-5).sum()
        expected[round(x.sum(), 8), *signs] += 1
        verdict = classify(x, model)
        assert verdict.stable == (signs[0] == 0)
        assert np.allclose(verdict.spectrum.numeric, eigenvalues, atol=1e-5)
    actual = Counter()
    for family in census:
        actual[round(float(family.H), 8), family.spectrum.positive, family.dimension] += (
            family.copies
        )
        assert family.stable == (not family.spectrum.positive)
    assert expected and actual == expected


def test_petersen_spectra_are_those_of_the_field():
    census, field = equilibria(PETERSEN), mean_field(PETERSEN).edges
    assert (census.stable_classes, census.stable_labelled, census.complete) == (5, 191, True)
    assert len({family.label for family in census}) == len(census)
    assert "3 stars: 4+3+3 vertices" in [family.label for family in census]
    for family in census:
        assert not field.exact.F(family.x).any() and field.exact.H(family.x) == family.H
        eigenvalues = np.linalg.eigvals(field.numeric.jacobian(family.x.astype(float)))
        assert np.allclose(family.spectrum.numeric, np.sort(eigenvalues.real)[::-1], atol=1e-6)
    assert all(classify(f.x, PETERSEN).family.graph == f.graph for f in census[::4])
    assert json.loads(json.dumps(census.to_dict(spectra=True)))["stable_by_stars"]["4"] == 155


def test_complete_bipartite_graph_has_the_families_of_the_game():
    census = equilibria(make_network_model(nx.complete_bipartite_graph(3, 3)))
    assert (census.labelled, census.stable_labelled) == (equilibria(Game(3, 3)).labelled, 15)


@pytest.mark.parametrize("seed", range(10))
def test_limits_with_unused_vertices_are_those_of_the_game(seed):
    rewards = np.random.default_rng(seed).choice([2, 3, 5, 9], (3, 3 + seed % 2))
    model = with_rewards(nx.complete_bipartite_graph(*rewards.shape), rewards.ravel().tolist())
    counts = []
    game = Game(*rewards.shape, reward=rewards)
    for source, scale in ((game, 2), (model, sum(rewards.shape))):
        rows = equilibria(source, stable=True).rows
        counts.append(Counter((f.H * scale, f.on_boundary) for f in rows for _ in range(f.copies)))
    assert counts[0] and counts[0] == counts[1]


def test_vertex_with_no_used_neighbour_prevents_a_limit():
    # In the path 0–1–2–3, the vertex 2 could drop out beside 1, but would then pair with 3.
    census = equilibria(with_rewards(nx.path_graph(4), [9, 1, 1]))
    assert [family.graph.edge_list for family in census.rows if family.stable] == ["0–1, 2–3"]


def test_large_census_says_what_it_omits():
    census = equilibria(make_network_model(nx.complete_graph(7)))
    assert not census.complete and "Unstable equilibria are not listed" in census.summary
    assert census.classes == 4 and census.to_dict()["labelled"] is None
    counts = count_equilibria(make_network_model(nx.grid_2d_graph(6, 6)), "interior", stable=True)
    assert counts.stable_classes is None and counts.stable_by_stars[18] == 6728
    with pytest.raises(InputError, match="is for a Game"):
        equilibria(PETERSEN, "boundary")


def test_odd_cycle_is_unstable():
    half = Fraction(1, 2)
    matrix = 1 - np.eye(3, dtype=int)
    for x in ([1, 1, 1], matrix, {"links": 3 * matrix}, nx.complete_graph(3)):
        verdict = classify(x, TRIANGLE)
        assert (verdict.in_gamma, verdict.stable, verdict.H) == (True, False, half)
        assert verdict.eigenvalues == (half, half, -1)
    cycle = make_network_model(nx.cycle_graph(45))
    expected = np.sort(-np.cos(2 * np.pi * np.arange(45) / 45))[::-1]
    assert np.allclose(spectrum([1] * 45, cycle).numeric, expected)


def test_float_point_is_classified_within_its_tolerance():
    assert classify([0.7 + 1e-10, 0.3, 1e-11], TRIANGLE).graph.edge_list == "0–1+2"
    assert classify([1 - 1e-12, 1e-12, 0], TRIANGLE).family.dimension == 1
    assert classify([0.334, 0.333, 0.333], TRIANGLE).stable is False
    verdict = classify([0.6, 0.39, 0.01], TRIANGLE, tolerance=1e-4)
    assert verdict.in_gamma is False and verdict.nearby.family.stable
    assert "the edge 1–2 grows at the rate -0." in str(verdict)
    assert classify([0.6, 0.39, 0.01], TRIANGLE, tolerance=0.02).stable


def test_components_with_unequal_efficiencies_are_no_equilibrium():
    path = make_network_model(nx.path_graph(4))
    assert classify([1, 0, 1], path).stable
    assert classify([2, 0, 1], path).in_gamma is False
    assert classify([10**20 + 1, 0, 10**20], path).in_gamma is False


def test_strategies_and_other_rules_get_the_general_verdict():
    model = with_rewards(nx.path_graph(4), [2, 1, 1])
    assert classify(np.eye(4)[[1, 0, 3, 2]], model).in_gamma
    assert classify([[0, 0.3, 0.7], [1, 0, 0], [1, 0, 0]], TRIANGLE).stable
    assert classify([1, 1, 1], TRIANGLE, rule="roth-erev:power=2").stable is False


def test_boundary_point_has_invasion_rates():
    verdict = classify([1, 0, 0], with_rewards(nx.path_graph(4), [4, 1, 1]))
    assert verdict.on_boundary and verdict.eigenvalues == (-1,)
    assert verdict.invasion_rates == {(1, 2): Fraction(-3, 4), (2, 3): math.inf}
    assert json.loads(json.dumps(verdict.to_dict()))["invasion_rates"][1]["rate"] == "inf"


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, 1, 1], "2 edges"),
        (np.ones((2, 2)), "3 vertices"),
        (1 - np.eye(3), "from 0 to 2, which is not an edge"),
        ([1, -1], "from 1 to 2 in x must be finite and not negative"),
        ([1, math.nan], "must be finite"),
        ([0, 0], "at least one positive"),
    ],
)
def test_invalid_point_raises(x, message):
    with pytest.raises(InputError, match=message):
        classify(x, make_network_model(nx.path_graph(3)))


def test_large_complete_graph_is_refused_before_forests_are_classified(monkeypatch):
    monkeypatch.setattr("mfode.networks.class_search.MAX_SEARCH_STEPS", 5_000)
    monkeypatch.delattr("mfode.networks.class_search._ForestSearch.__iter__")
    with pytest.raises(LimitError, match="over 5,000 steps"):
        equilibria(make_network_model(nx.complete_graph(40)))
