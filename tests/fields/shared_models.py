"""Small models that share weight tables in each possible way."""

import networkx as nx

from mfode import Chance, Choice, Game, Lookup, Model, WeightTable
from mfode.networks import make_network_model, make_population_model


def build_transposed_model():
    lexicon, state = WeightTable("lexicon"), Chance("state", 3, ["1/2", "1/3", "1/6"])
    signal = Choice("signal", 2, [state], weights=lexicon["state", "signal"])
    act = Choice("act", 3, [signal], weights=lexicon["act", "signal"])
    return Model([state, signal, act], lambda state, act: (state == act) + (act == 0) / 2)


def build_lexicon_game(reward):
    """Build the paper's game with one table, in which `reward` is by state and signal."""
    lexicon, state = WeightTable("lexicon"), Chance("state", len(reward))
    signal = Choice("signal", len(reward[0]), [state], weights=lexicon["state", "signal"])
    act = Choice("act", len(reward), [signal], weights=lexicon["act", "signal"])
    return Model(
        [state, signal, act], lambda state, signal, act: reward[state][signal] * int(state == act)
    )


def build_partial_axis_model():
    table, state = WeightTable("table", [[1, 2, 1], [1, 0, 3]]), Chance("state", 2)
    first = Choice("first", ["a", "b", "c"], [state], weights=table["state", "first"])
    second = Choice("second", ["c", "a"], [state], weights=table["state", "second"])
    return Model([state, first, second], lambda state, first, second: state + (first == second))


def build_repeated_draw_model(own_payoff=None):
    """Build a model in which a round can draw twice from one urn, beside a table of one choice."""
    table, state = WeightTable("table"), Chance("state", 2, ["1/3", "2/3"])
    first = Choice("first", 2, [state], weights=table["state", "first"])
    second = Choice("second", 2, [first], payoff=own_payoff, weights=table["first", "second"])
    act = Choice("act", 2, [second])
    return Model(
        [state, first, second, act], lambda state, first, act: (state == act) * (1 + first)
    )


def build_own_payoff_model():
    return build_repeated_draw_model(lambda state, second: 2 * (state != second))


def build_reordered_axes_model():
    """Build a model whose choices share whole urns, but list what they observe in two orders."""
    table, left, right = WeightTable("table"), Chance("left", 2, ["1/4", "3/4"]), Chance("right", 2)
    first = Choice("first", 2, [left, right], weights=table["first", "left", "right"])
    second = Choice("second", 2, [left, first], weights=table["second", "first", "left"])
    return Model([left, right, first, second], lambda right, second: 1 + (right == second))


def build_lookup_model():
    """Build a model with a lookup of a choice, and a table named after one of its choices."""
    table, state = WeightTable("signal"), Chance("state", 2, ["2/5", "3/5"])
    signal = Choice("signal", 3, [state], weights=table["signal", "state"])
    parity = Lookup("parity", 2, [[0, 1, 0], [1, 1, 0]], [state, signal])
    echo = Choice("echo", 3, [parity], weights=table["echo", "parity"])
    return Model(
        [state, signal, parity, echo], lambda state, parity, echo: parity + (state == echo)
    )


def build_weighted_network():
    graph = nx.Graph([(0, 1, {"weight": 2}), (1, 2), (0, 2, {"weight": "1/2"}), (2, 3)])
    return make_network_model(graph).with_prior(["1/10", "2/10", "3/10", "4/10"])


def build_population(shared=False):
    return make_population_model(nx.path_graph(3), Game(2, 2, prior=["1/3", "2/3"]), shared)


def build_lexicon_population():
    return build_population(shared=True)


# Each model, and whether its p is a sum of variances under the paper's rule.
HAS_VARIANCE_RATE = {
    build_transposed_model: False,
    build_partial_axis_model: False,
    build_repeated_draw_model: True,
    build_own_payoff_model: False,
    build_reordered_axes_model: True,
    build_lookup_model: True,
    build_weighted_network: True,
    build_population: True,
    build_lexicon_population: False,
}
