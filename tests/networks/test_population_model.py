"""The model of a population: its moves, its recognition, and the errors for invalid input."""

from fractions import Fraction

import networkx as nx
import pytest

from mfode import Chance, Choice, Game, InputError, LimitError, Model, models
from mfode.networks import make_network_model, make_population_model
from mfode.networks.population import find_population
from mfode.process import PopulationProcess, make_process

GAME = Game(2, 2)


def make_weighted_path(weight):
    return nx.Graph([("a", "b", {"weight": weight}), ("b", "c")])


def make_game(signal_name="signal", **signal_options):
    state = Chance("state", 2)
    signal = Choice(signal_name, 2, [state], **signal_options)
    return Model([state, signal, Choice("act", 2, [signal])], lambda state, act: state == act)


def get_edge_probabilities(model):
    population = find_population(model)
    pairs = ["".join(population.agents[end] for end in pair) for pair in population.pairs]
    return dict(zip(pairs, model["edge"].probabilities.exact, strict=True))


def test_edges_are_drawn_in_proportion_to_weights():
    graph, eighth = make_weighted_path(3), Fraction(1, 8)
    expected = {"ab": 3 * eighth, "ba": 3 * eighth, "bc": eighth, "cb": eighth}
    assert get_edge_probabilities(make_population_model(graph, GAME, weight="weight")) == expected
    uniform = make_population_model(graph, GAME)
    assert uniform.settings == {"frequencies": "uniform"}
    assert get_edge_probabilities(uniform) == dict.fromkeys(expected, 2 * eighth)
    directed = make_population_model(nx.DiGraph(["ab", "bc"]), GAME)
    assert get_edge_probabilities(directed) == {"ab": 4 * eighth, "bc": 4 * eighth}


@pytest.mark.parametrize("shared", [False, True])
def test_population_is_recognised_after_each_transformation(shared):
    model = make_population_model(nx.cycle_graph(3), GAME, shared)
    assert find_population(model).game == GAME.model
    assert Model.from_dict(model.to_dict()) == model
    for transformed, game in [
        (model.with_prior([0.9, 0.1]), Game(2, 2, prior=[0.9, 0.1])),
        (model.with_initial(3), Game(2, 2, initial=3)),
    ]:
        assert transformed == make_population_model(nx.cycle_graph(3), game, shared)
        assert type(make_process(transformed)) is PopulationProcess
    assert find_population(GAME.model) is None


@pytest.mark.parametrize("build", [make_network_model, make_population_model])
@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ([(0, 1)], "needs a networkx graph"),
        (nx.Graph(), "the graph is empty"),
        (nx.MultiGraph([(0, 1)]), "cannot be a multigraph"),
        (nx.Graph([(0, 1), (1, 1)]), "vertex 1 has a self-loop"),
        (nx.Graph({0: [1], "lone": []}), "vertex 'lone' is isolated"),
        (nx.Graph([(1, "1")]), "both named '1'"),
        (make_weighted_path(-2), r"edge \('a', 'b'\) has the negative weight -2"),
        (make_weighted_path(0), "has the zero weight"),
        (make_weighted_path(float("nan")), "edge weights"),
        (make_weighted_path("heavy"), "edge weights"),
    ],
)
def test_invalid_graph_is_rejected(build, graph, message):
    with pytest.raises(InputError, match=message):
        build(graph, *[GAME] * (build is make_population_model))


def test_misspelt_weight_attribute_is_rejected():
    with pytest.raises(InputError, match="no edge has the attribute 'wieght'"):
        make_population_model(make_weighted_path(2), GAME, weight="wieght")


def test_graph_above_size_limit_is_rejected():
    with pytest.raises(LimitError, match="network can have at most 1,000 vertices, not 1,001"):
        make_network_model(nx.path_graph(1001))


@pytest.mark.parametrize(
    ("game", "shared", "message"),
    [
        (models.two_senders(), False, "two choices"),
        (make_network_model(nx.path_graph(2)), False, "share weights"),
        (make_game("speaker"), False, "its own move 'speaker'"),
        (models.sender_receiver([[1, 0, 0], [0, 1, 0]], 2), True, "not its transpose"),
        (make_game(initial=[[1, 2], [1, 1]]), True, "initial weights of act"),
        (make_game(invention=1), True, "needs separate tables"),
    ],
)
def test_invalid_game_is_rejected(game, shared, message):
    with pytest.raises(InputError, match=message):
        make_population_model(nx.path_graph(2), game, shared)


def test_vertices_may_be_frozensets():
    graph = nx.quotient_graph(nx.path_graph(4), [{0, 1}, {2, 3}])
    assert make_network_model(graph)["caller"].values == tuple(graph)
    assert find_population(make_population_model(graph, GAME)).agents == tuple(graph)
