"""The stable graphs of networks and their classes, against brute force and closed forms."""

import itertools
import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
import sympy

from mfode import Game, InputError, LimitError, models, stable_graphs
from mfode.equilibrium.stable import has_property_p
from mfode.networks import count_stable_graphs, make_network_model
from mfode.networks.canonical_form import compute_graph_form


def make_random_graph(seed, max_reward):
    rng = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(int(rng.integers(5, 9)), int(rng.integers(5, 11)), seed)
    graph.remove_nodes_from(list(nx.isolates(graph)))
    rewards = rng.integers(1, max_reward + 1, len(graph.edges)).tolist()
    nx.set_edge_attributes(graph, dict(zip(graph.edges, rewards, strict=True)), "weight")
    return graph


def to_edge_set(edges):
    return frozenset(map(frozenset, edges))


def list_by_brute_force(graph):
    """Return the edge sets that cover the vertices with stars of one reward each."""
    forests = set()
    for size in range(len(graph)):
        for edges in itertools.combinations(graph.edges(data="weight", default=1), size):
            degrees = Counter(vertex for edge in edges for vertex in edge[:2])
            rewards = {(vertex, edge[2]) for edge in edges for vertex in edge[:2]}
            if len(degrees) == len(rewards) == len(graph) and all(
                1 in (degrees[tail], degrees[head]) for tail, head, _ in edges
            ):
                forests.add(to_edge_set(edge[:2] for edge in edges))
    return forests


def list_automorphisms(graph):
    matches = nx.isomorphism.categorical_edge_match("weight", 1)
    return list(nx.isomorphism.GraphMatcher(graph, graph, edge_match=matches).isomorphisms_iter())


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (nx.complete_graph(3), {1: 3}),
        (nx.cycle_graph(5), {2: 5}),
        (nx.complete_graph(4), {1: 4, 2: 3}),
        (nx.complete_bipartite_graph(3, 3), {2: 9, 3: 6}),
        (nx.petersen_graph(), {3: 30, 4: 155, 5: 6}),
        (nx.path_graph(2), {1: 1}),
        (nx.star_graph(40), {1: 1}),
        (nx.Graph([(0, 1, {"weight": 2}), (1, 2)]), {}),
    ],
)
def test_counts_of_named_graphs(graph, expected):
    assert count_stable_graphs(graph) == expected


@pytest.mark.parametrize(
    "graph",
    [make_random_graph(seed, 1 + seed % 2) for seed in range(14)]
    + [nx.complete_graph(5), nx.complete_multipartite_graph(1, 2, 2), nx.wheel_graph(6)]
    + [nx.disjoint_union(nx.cycle_graph(4), nx.cycle_graph(4))],
)
def test_graphs_and_classes_match_brute_force(graph):
    expected, graphs = list_by_brute_force(graph), stable_graphs(make_network_model(graph))
    assert count_stable_graphs(graph) == Counter(len(graph) - len(edges) for edges in expected)
    assert Counter(to_edge_set(item.edges) for item in graphs) == Counter(expected)
    assert all(has_property_p(item) and item in graphs for item in graphs[:3])
    assert (graph in graphs) == (to_edge_set(graph.edges) in expected)
    automorphisms = list_automorphisms(graph)
    orbits = []
    for item in graphs.classes:
        edges = item.to_networkx().edges
        orbits.append({to_edge_set((a[i], a[j]) for i, j in edges) for a in automorphisms})
        assert item.copies == len(orbits[-1])
    assert Counter(itertools.chain(*orbits)) == Counter(expected)
    assert len({item.label for item in graphs.classes}) == len(orbits)
    assert sum(graphs.count_by_H.values()) == len(expected)


def test_complete_bipartite_graph_has_the_graphs_of_the_game():
    game_graphs = stable_graphs(Game(3, 3))
    graphs = stable_graphs(make_network_model(nx.complete_bipartite_graph(3, 3)))
    assert graphs.count == 15
    assert {graphs.support(k)[:3, 3:].tobytes() for k in range(15)} == {
        game_graphs.support(k).tobytes() for k in range(15)
    }
    assert (
        count_stable_graphs(nx.complete_bipartite_graph(6, 8))
        == stable_graphs(Game(6, 8)).count_by_H
    )


def test_grid_is_counted_in_any_vertex_order():
    grid = nx.grid_2d_graph(6, 6)
    shuffled = nx.empty_graph([list(grid)[k] for k in np.random.default_rng(1).permutation(36)])
    shuffled.add_edges_from(grid.edges)
    counts = count_stable_graphs(shuffled)
    assert counts[18] == 6728  # the domino tilings
    assert counts == count_stable_graphs(grid)
    graphs = stable_graphs(make_network_model(grid))
    assert all(item in graphs for item in graphs.sample(5, rng=1))
    with pytest.raises(LimitError, match="too many to list"):
        graphs.classes.table()


def test_long_path_is_counted_by_compositions_into_twos_and_threes():
    expected = {stars: math.comb(stars, 120 - 2 * stars) for stars in range(40, 61)}
    assert count_stable_graphs(nx.path_graph(120)) == expected


def test_classes_of_complete_graph_are_partitions():
    graphs = stable_graphs(make_network_model(nx.complete_graph(12)))
    assert graphs.classes.count == sympy.partition(12) - sympy.partition(11)
    assert sum(item.copies for item in graphs.classes) == graphs.count
    assert graphs.classes[0].copies == sympy.factorial2(11)


def test_unequal_priors_forbid_stars():
    path = make_network_model(nx.path_graph(3))
    assert stable_graphs(path.with_prior([0.25, 0.5, 0.25])).count == 1
    assert stable_graphs(path.with_prior([0.5, 0.25, 0.25])).count == 0


def compute_form(graph):
    graph = nx.convert_node_labels_to_integers(graph)
    edges = np.array(graph.edges)
    return compute_graph_form(np.zeros(len(graph), np.intp), edges, 0 * edges[:, 0])


@pytest.mark.parametrize(
    ("graph", "group_order"),
    [
        (nx.balanced_tree(2, 5), 2**31),
        (nx.grid_2d_graph(12, 12), 8),
        (nx.hypercube_graph(4), 384),
        (nx.complete_bipartite_graph(7, 7), 2 * math.factorial(7) ** 2),
        (nx.frucht_graph(), 1),
    ],
)
def test_form_is_invariant_and_gives_the_group_order(graph, group_order):
    shuffled = nx.empty_graph(
        [list(graph)[k] for k in np.random.default_rng(1).permutation(len(graph))]
    )
    shuffled.add_edges_from(graph.edges)
    assert compute_form(graph) == compute_form(shuffled)
    assert compute_form(graph).group_order == group_order


def test_form_separates_graphs_that_refinement_cannot():
    rook = nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4))
    shrikhande = nx.grid_2d_graph(4, 4, periodic=True)
    shrikhande.add_edges_from(((i, j), ((i + 1) % 4, (j + 1) % 4)) for i, j in list(shrikhande))
    assert compute_form(rook).form != compute_form(shrikhande).form
    small_graphs = [graph for graph in nx.graph_atlas_g()[:53] if graph.edges]
    assert len({compute_form(graph).form for graph in small_graphs}) == len(small_graphs)


def test_wide_symbolic_or_other_model_is_refused():
    with pytest.raises(LimitError, match="too wide"):
        count_stable_graphs(nx.grid_2d_graph(12, 12))
    with pytest.raises(InputError, match="needs a number for r"):
        count_stable_graphs(nx.Graph([(0, 1, {"weight": sympy.Symbol("r", positive=True)})]))
    with pytest.raises(InputError, match="needs a Game or a network"):
        stable_graphs(models.two_senders())
