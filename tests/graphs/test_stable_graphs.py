"""Stable graphs and (P), against the definition, brute force and the generating function."""

from collections import Counter
from fractions import Fraction
from itertools import islice, product
from math import comb

import networkx as nx
import numpy as np
import pytest
from scipy.stats import chisquare

from mfode import Game, InputError, LimitError
from mfode.equilibrium.stable import check_property_p, graph_classes, stable_graphs, to_graph
from mfode.graphs.property_p import has_property_p

COUNTS = {
    (1, 1): (1, 1),
    (2, 2): (2, 1),
    (2, 3): (6, 1),
    (3, 3): (15, 2),
    (3, 4): (48, 2),
    (4, 4): (184, 3),
    (5, 5): (2945, 6),
    (6, 6): (63756, 10),
    (8, 8): (58746304, 31),
    (5, 12): (186296280, 30),
    (12, 12): (376064819659728, 247),
    (50, 50): (
        1065318676311569612863459329437650564450874775824867061274129067476825481346291771383825298346811793917500,
        323536947,
    ),
}
SMALL_GAMES = [
    Game(1, 4),
    Game(3, 3),
    Game(4, 3, reward=3),
    Game(3, 2, prior=[0.5, 0.3, 0.2]),
    Game(4, 3, prior=[0.3, 0.2, 0.3, 0.2]),
    Game(3, 4, prior=[0.5, 0.25, 0.25]),
    Game(3, 4, reward=np.eye(3, 4) + 1),
    *(Game(3, 4, reward=np.random.default_rng(k).integers(1, 3, (3, 4))) for k in range(4)),
]


def list_supports(shape):
    return np.array(list(product([False, True], repeat=shape[0] * shape[1]))).reshape(-1, *shape)


def list_components(support):
    """Return the states and signals of each component, by transitive closure."""
    linked = np.linalg.matrix_power(support @ support.T, len(support))
    return [(states, support[states].any(axis=0)) for states in linked]


def has_p_by_definition(support):
    if not (support.any(axis=0).all() and support.any(axis=1).all()):
        return False
    return all(1 in (states.sum(), signals.sum()) for states, signals in list_components(support))


@pytest.mark.parametrize(("shape", "expected"), COUNTS.items(), ids=str)
def test_counts_match_known_values(shape, expected):
    for sides in (shape, shape[::-1]):
        graphs = stable_graphs(Game(*sides))
        assert (graphs.count, graphs.classes.count) == expected


def test_count_matches_generating_function():
    """Expand exp(x(e^y − 1) + y(e^x − 1) − xy) by the recurrence from its x-derivative."""
    states, signals = 23, 37
    table = [[1] + [0] * signals]
    for m in range(1, states + 1):
        table.append(
            [
                sum(comb(n, k) * table[m - 1][n - k] for k in range(1, n + 1))
                + sum(n * comb(m - 1, k) * table[m - 1 - k][n - 1] for k in range(1, m))
                for n in range(signals + 1)
            ]
        )
    assert stable_graphs(Game(states, signals)).count == table[states][signals]


@pytest.mark.parametrize("game", SMALL_GAMES, ids=str)
def test_listing_matches_brute_force(game):
    expected = {
        support.tobytes()
        for support in list_supports(game.shape)
        if has_p_by_definition(support)
        and all(np.ptp(game.w_array[np.ix_(*sides)]) == 0 for sides in list_components(support))
    }
    graphs = stable_graphs(game)
    supports = [graphs.support(k) for k in range(graphs.count)]
    assert sorted(support.tobytes() for support in supports) == sorted(expected)
    classes = graph_classes(game, np.reshape(supports, (-1, *game.shape)))
    assert Counter(stable_class.H for stable_class in classes) == graphs.count_by_H
    assert {stable_class: stable_class.copies for stable_class in graphs.classes} == Counter(
        classes
    )
    assert Counter(stable_class.H for stable_class in set(classes)) == graphs.classes.count_by_H


def test_every_graph_of_5x5_appears_once():
    graphs = stable_graphs(Game(5, 5))
    supports = [graphs.support(k) for k in range(graphs.count)]
    assert len({support.tobytes() for support in supports}) == 2945
    assert all(map(has_p_by_definition, supports))


@pytest.mark.parametrize(
    "game", [Game(11, 14), Game(8, 7, prior=[0.1] * 4 + [0.15] * 4)], ids=["uniform", "nonuniform"]
)
def test_orbit_sizes_sum_to_labelled_counts(game):
    graphs = stable_graphs(game)
    by_H = Counter()
    for stable_class in graphs.classes:
        by_H[stable_class.H] += stable_class.copies
    assert by_H == graphs.count_by_H
    assert len({stable_class.label for stable_class in graphs.classes}) == graphs.classes.count


def test_sampling_is_uniform_and_seeded():
    graphs = stable_graphs(Game(3, 4))
    draws = [frozenset(graph.edges) for graph in graphs.sample(2400, rng=1)]
    assert set(draws) == {frozenset(graph.edges) for graph in graphs}
    assert chisquare(list(Counter(draws).values())).pvalue > 0.01
    assert frozenset(graphs.sample(rng=1).edges) == draws[0]


def test_large_game_is_enumerated_lazily():
    graphs = stable_graphs(Game(200, 170))
    selected = [graphs[-1], graphs[10**300], graphs.sample(rng=2), *islice(graphs, 2), *graphs[5:7]]
    assert all(len(graph) == 370 and check_property_p(graph) for graph in selected)
    assert has_property_p(graphs.classes.sample(rng=2).support)
    assert "about" in repr(graphs)
    with pytest.raises(IndexError):
        graphs[graphs.count]
    for oversized_call in (lambda: list(graphs), lambda: graphs[:], graphs.classes.table):
        with pytest.raises(LimitError):
            oversized_call()


def test_oversized_game_raises():
    with pytest.raises(LimitError, match="classes"):
        repr(stable_graphs(Game(1500, 1500)))
    rewards = np.random.default_rng(0).integers(1, 3, (30, 30))
    with pytest.raises(LimitError, match="too many distinct values"):
        repr(stable_graphs(Game(30, 30, reward=rewards)))


def test_sampling_without_stable_graphs_raises():
    with pytest.raises(InputError, match="no stable graph"):
        stable_graphs(Game(3, 2, prior=[0.5, 0.3, 0.2])).sample()


def test_table_lists_counts_by_H():
    rows = stable_graphs(Game(4, 4)).table().rows
    assert rows == [(Fraction(4), 1, 24), (Fraction(3), 1, 144), (Fraction(2), 1, 16)]


def test_property_p_matches_definition_on_matrices_and_graphs():
    game = Game(3, 3)
    for support in list_supports(game.shape):
        graph = to_graph(game, support)
        forms = (support, graph, nx.Graph(nx.to_dict_of_lists(graph)))
        verdicts = {
            bool(predicate(form))
            for form in forms
            for predicate in (has_property_p, check_property_p)
        }
        assert verdicts == {has_p_by_definition(support)}


def test_verdict_names_component_that_violates_p():
    verdict = check_property_p([[1, 0, 0], [0, 1, 1], [0, 0, 1]])
    assert (verdict.holds, verdict.states, verdict.signals) == (False, (1, 2), (1, 2))
    graph = nx.DiGraph([("cat", "hiss"), ("hawk", "caw"), ("hawk", "cry"), ("snake", "cry")])
    verdict = check_property_p(graph)
    assert (verdict.states, verdict.signals) == (("hawk", "snake"), ("caw", "cry"))
    assert "['hawk', 'snake'] and ['caw', 'cry']" in repr(verdict)


def test_empty_graph_or_edge_within_a_marked_side_raises():
    marked = nx.path_graph(2)
    nx.set_node_attributes(marked, 0, "bipartite")
    for graph in (nx.Graph(), marked):
        with pytest.raises(InputError):
            check_property_p(graph)


def test_odd_cycle_fails_property_p():
    for graph in (nx.Graph([(0, 1), (2, 3), (3, 4), (4, 2)]), nx.Graph([(0, 1), (2, 2)])):
        verdict = check_property_p(graph)
        assert not verdict and verdict.states == tuple(graph)[2:] and "odd cycle" in verdict.reason


def test_membership_is_decided_without_listing():
    graphs = stable_graphs(Game(40, 40))
    graph = graphs.sample(rng=1)
    assert graph in graphs and np.eye(40) in graphs and graphs.classes[-1] in graphs.classes
    graph.remove_edges_from(list(graph.edges(("state", "1"))))
    assert graph not in graphs and np.ones((40, 40)) not in graphs
    assert stable_graphs(Game(3, 3)).classes[0] not in graphs.classes
    assert [[1], [1]] not in stable_graphs(Game(2, 1, prior=[0.9, 0.1]))
