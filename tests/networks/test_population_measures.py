"""The measures and outcomes of populations, against plain definitions and reference means."""

import itertools
import math
import tracemalloc
from collections import Counter

import networkx as nx
import numpy as np
import pytest

import mfode
from mfode import Chance, Choice, Game, InputError, Model, models
from mfode.networks import make_population_model, read_graph
from mfode.networks.conventions import enumerate_conventions
from mfode.process import make_process
from mfode.urn.measures.general import Measures

PRIOR = [0.5, 0.3, 0.2]
RECEIVER_PAYOFF = [[2, 0, 1], [0, 2, 1], [0, 1, 3]]
SENDER_PAYOFF = [[1, 0, 2], [0, 2, 0], [1, 1, 3]]
IDENTITY = np.eye(3).tolist()
# Agent "a" never hears, and agent "e" never speaks.
DIGRAPH = nx.DiGraph([("a", "b", {"weight": 3}), "bc", "cb", "cd", "db", "de"])
# Each case has a graph, a game, whether tables are shared, and both players' payoffs.
CASES = {
    "directed": (
        DIGRAPH,
        models.sender_receiver(RECEIVER_PAYOFF, 3, PRIOR, SENDER_PAYOFF),
        False,
        SENDER_PAYOFF,
        RECEIVER_PAYOFF,
    ),
    "shared": (nx.grid_2d_graph(2, 3), Game(3, 3, prior=PRIOR), True, IDENTITY, IDENTITY),
    "pooling": (nx.cycle_graph(6), Game(3, 2, prior=PRIOR), False, IDENTITY, IDENTITY),
}
SYSTEM, REVERSED, POOLED, TIED = [[9, 1], [1, 9]], [[1, 9], [9, 1]], [[9, 1], [9, 1]], [[1, 1]] * 2


def simulate(model, rounds, runs, **options):
    return mfode.simulate(model, rounds, runs=runs, rng=1, method="step", **options)


def make_measures(graph, sender_weights, receiver_weights, game=None):
    process = make_process(make_population_model(graph, game or Game(2, 2)))
    arrays = {"urns_signal": [sender_weights], "urns_act": [receiver_weights]}
    arrays = {name: np.array(weights, float) for name, weights in arrays.items()}
    return Measures(process, 0, arrays=arrays, run_numbers=np.arange(1))


def list_modal(row):
    return [option for option, probability in enumerate(row) if math.isclose(probability, max(row))]


def compute_mean(values, weights):
    total = sum(weights.values())
    return sum(values[key] * weights[key] for key in weights) / total if total else math.nan


def define_measures(graph, senders, receivers, sender_payoff, receiver_payoff):
    """Return each measure of one run by plain loops. The strategies are dictionaries by agent."""
    weights = {(i, j): w for i, j, w in graph.to_directed().edges(data="weight", default=1)}
    states, signals = range(3), range(len(next(iter(receivers.values()))))
    own, other = (
        {
            (i, j): sum(
                PRIOR[t] * senders[i][t][s] * receivers[j][s][a] * payoff[t][a]
                for t, s, a in itertools.product(states, signals, states)
            )
            for i, j in weights
        }
        for payoff in (sender_payoff, receiver_payoff)
    )
    by_role = {(edge, end): (own, other)[end][edge] for edge in weights for end in (0, 1)}
    expected = {
        name: [
            compute_mean(
                by_role, {(e, k): weights[e] for e, k in by_role if k in ends and e[k] == i}
            )
            for i in graph
        ]
        for name, ends in [
            ("speaker_payoffs", [0]),
            ("hearer_payoffs", [1]),
            ("agent_payoffs", [0, 1]),
        ]
    }
    modal = {i: [list_modal(row) for row in senders[i]] for i in graph}
    codes = {i: [s for (s,) in rows] for i, rows in modal.items() if max(map(len, rows)) == 1}
    alike = nx.Graph(edge for edge in weights if codes.get(edge[0]) == codes.get(edge[1]))
    alike.add_nodes_from(codes)
    regions = sorted(nx.connected_components(alike.subgraph(codes)), key=len, reverse=True)

    def is_best_response(code, signal, act):
        gains = [
            sum(PRIOR[t] * receiver_payoff[t][a] for t in states if code[t] == signal)
            for a in states
        ]
        return act in list_modal(gains)

    is_perfect = {
        (i, j): all(
            a in list_modal(receiver_payoff[t])
            for t in states
            for s in modal[i][t]
            for a in list_modal(receivers[j][s])
        )
        for i, j in weights
    }
    is_consistent = [
        i in codes
        and all(
            is_best_response(codes[i], s, a) for s in signals for a in list_modal(receivers[i][s])
        )
        for i in graph
    ]
    joint, heard = Counter(), Counter()
    for (i, j), t, s in itertools.product(weights, states, signals):
        probability = weights[i, j] / sum(weights.values()) * PRIOR[t] * senders[i][t][s]
        joint[j, s, t] += probability
        heard[j, s] += probability
    bits = {(j, s, t): math.log2(p / heard[j, s] / PRIOR[t]) for (j, s, t), p in joint.items()}
    scalars = {
        "expected_payoff": compute_mean(other, weights),
        "expected_payoff_of_signal": compute_mean(own, weights),
        "mutual_information": compute_mean(bits, joint),
        "convention_count": len({tuple(code) for code in codes.values()}),
        "region_count": len(regions),
        "largest_region_share": max(map(len, regions), default=0) / len(graph),
        "consistent_agent_share": np.mean(is_consistent),
        "perfect_edge_share": np.mean([*is_perfect.values()]),
    }
    signal_bits = [
        compute_mean(bits, {k: p for k, p in joint.items() if k[1] == s}) for s in signals
    ]
    by_edge = {"edge_payoffs": other, "is_perfect": is_perfect}
    return (
        expected | {"is_consistent": is_consistent},
        by_edge,
        scalars,
        signal_bits,
        codes,
        regions,
    )


@pytest.mark.parametrize("case", CASES)
def test_measures_equal_plain_definitions(case):
    graph, game, shared, *payoffs = CASES[case]
    model = make_population_model(graph, game, shared, weight="weight")
    runs = simulate(model, 5000, 4, record=[0, 60, 5000])
    record, agents = runs.record, list(graph)
    population, by_label = record.population, {str(agent): agent for agent in agents}
    ends = (
        map(by_label.get, map(str, population.edge_payoffs[end].values))
        for end in ("speaker", "hearer")
    )
    edges = list(zip(*ends, strict=True))
    for index in np.ndindex(4, 3):
        strategies = (
            dict(zip(agents, record.strategies[name].values[index].tolist(), strict=True))
            for name in ("signal", "act")
        )
        by_agent, by_edge, scalars, bits, codes, regions = define_measures(
            graph, *strategies, *payoffs
        )
        by_edge = {name: [values[edge] for edge in edges] for name, values in by_edge.items()}
        for name, expected in (by_agent | by_edge).items():
            np.testing.assert_allclose(
                getattr(population, name).values[index], expected, err_msg=name
            )
        assert {name: record.measure(name)[index] for name in scalars} == pytest.approx(scalars)
        assert record.signal_information[index] == pytest.approx(bits)
        states, signals = (runs.model[name].labels for name in ("state", "signal"))
        labels = [*population.convention_labels, None]
        assert [labels[k] for k in population.conventions.values[index]] == [
            codes.get(i)
            and ", ".join(f"{t}→{signals[s]}" for t, s in zip(states, codes[i], strict=True))
            for i in agents
        ]
        numbers = population.regions.values[index]
        found = [
            {agents[k] for k in np.flatnonzero(numbers == n)} for n in range(numbers.max() + 1)
        ]
        assert set(map(frozenset, found)) == set(map(frozenset, regions))
        sizes = population.region_sizes.values[index]
        assert [*sizes[sizes > 0]] == [*map(len, found)] == [*map(len, regions)]
    assert runs.population.agent_payoffs.equals(population.agent_payoffs[:, -1].drop_vars("round"))


def test_ties_pooling_and_mixed_codes():
    senders = [SYSTEM, SYSTEM, TIED, SYSTEM, POOLED, REVERSED]
    receivers = [SYSTEM, REVERSED, SYSTEM, TIED, REVERSED, REVERSED]
    population = make_measures(nx.path_graph(6), senders, receivers).population
    assert population.convention_labels == ("1→1, 2→2", "1→1, 2→1", "1→2, 2→1")
    assert population.conventions.values.tolist() == [[0, 0, -1, 0, 1, 2]]
    assert population.regions.values.tolist() == [[0, 0, -1, 1, 2, 3]]
    assert population.region_sizes.values.tolist() == [[2, 1, 1, 1]]
    assert population.is_consistent.values.tolist() == [[True, False, False, False, True, True]]


def test_impossible_state_does_not_affect_conventions():
    game = models.sender_receiver([[1, 0], [0, 1]], 2, prior=[1, 0])
    measures = make_measures(nx.path_graph(2), [[[9, 1], [1, 1]], POOLED], [SYSTEM] * 2, game)
    assert measures.population.convention_labels == ("1→1",)
    assert measures.measure("largest_region_share") == [1]


def test_unused_invented_signal_is_no_convention():
    state = Chance("state", 2)
    signal = Choice("signal", 40, [state], invention=1)
    game = Model([state, signal, Choice("act", 2, [signal])], lambda state, act: state == act)
    runs = simulate(make_population_model(nx.path_graph(2), game), 2000, 5, record=[0, 2000])
    assert (runs.record.population.conventions[:, 0] == -1).all()
    assert (runs.population.conventions >= 0).all()
    assert runs.mean("option_count_of_signal").value > 2


def test_long_conventions_are_numbered_without_overflow():
    signals = np.ones((4, 200), int)
    signals[1, 0] = signals[2, -1] = 0
    conventions, rows = enumerate_conventions(signals)
    assert conventions[0] == conventions[3] == 0
    assert np.array_equal(rows[conventions], signals)
    assert len(rows) == 3


@pytest.mark.parametrize(
    ("graph", "size", "shared", "mean", "standard_error"),
    [
        ("cycle:10", 2, False, 0.8203, 0.0014),
        ("cycle:10", 2, True, 0.8519, 0.0021),
        ("complete:6", 3, False, 0.7318, 0.0030),
        ("complete:6", 3, True, 0.9040, 0.0026),
    ],
)
def test_mean_payoff_matches_independent_simulation(graph, size, shared, mean, standard_error):
    """The references are from 2,000 runs of a plain loop."""
    runs = simulate(make_population_model(read_graph(graph), Game(size, size), shared), 10**4, 400)
    tolerance = 3.5 * standard_error * math.sqrt(1 + 2000 / len(runs))
    assert runs.expected_payoff.mean() == pytest.approx(mean, abs=tolerance)
    assert len(runs.outcomes()) <= 12


def test_outcomes_follow_measures_and_survive_saving(tmp_path):
    model = make_population_model(nx.cycle_graph(10), Game(2, 2))
    runs = simulate(model, 10**4, 100, record=[1000, 10**4])
    counts, shares = map(runs.record.measure, ("convention_count", "perfect_edge_share"))

    def get_label(count, share):
        conventions = ["no convention", "one convention", "two conventions"][count : count + 1]
        edges = "most edges" if share > 0.5 else "at most half of the edges"
        edges = {0: "no edge", 1: "every edge"}.get(share, edges)
        return f"{''.join(conventions) or '3 or more conventions'}, perfect on {edges}"

    earlier, final = np.vectorize(get_label)(counts, shares).T
    outcomes = runs.outcomes()
    assert [row[1] for row in outcomes.by_trial().rows] == [*final]
    assert np.array_equal(outcomes.changed, np.flatnonzero(earlier != final))
    assert outcomes[0].label == "one convention, perfect on every edge"
    assert outcomes.perfect.count == np.count_nonzero(shares[:, 1] == 1)
    assert len(outcomes) <= 6
    assert "a snapshot, not limits" in str(runs)
    assert outcomes.to_dict()["snapshot"] is True
    runs.save(tmp_path / "runs.nc")
    assert str(mfode.load(tmp_path / "runs.nc")) == str(runs)


def test_basins_of_bipartite_graph_split_into_two_classes():
    """Even and odd speakers choose their codes independently, so half of the starts agree."""
    model = make_population_model(nx.path_graph(2), Game(2, 2))
    basins = mfode.ode.basins(model, 24, rng=1)
    one, two = basins.outcomes()
    assert (one.label, two.label) == (
        "one convention, perfect on every edge",
        "two conventions, perfect on every edge",
    )
    assert one.low < 0.5 < one.high
    assert one.label in str(basins.beside(simulate(model, 100, 5)))


def test_ranges_are_those_of_the_game():
    game = Game(2, 2, reward=[[1, 1], [3, 3]])
    measures = make_process(make_population_model(nx.cycle_graph(50), game)).measures
    assert measures["expected_payoff"].range == (0, 2)
    assert measures["mutual_information"].range == (0, 1)
    assert measures["convention_count"].range == (0, 4)


def test_memory_is_linear_in_edges(tmp_path):
    def measure_peak_bytes(agent_count):
        graph = nx.cycle_graph(agent_count)
        saved = simulate(make_population_model(graph, Game(2, 2), shared=True), 100, 1)
        saved.save(tmp_path / "runs.nc")
        tracemalloc.start()
        try:
            runs = mfode.load(tmp_path / "runs.nc")
            assert "conventions" in str(runs.extend(200))
            assert runs.population.agent_payoffs.shape == (1, agent_count)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # One table of agents by edges would take 16 kB for each agent.
    measure_peak_bytes(3)
    assert measure_peak_bytes(1000) < 1000 * 4000


def test_other_models_have_no_population():
    with pytest.raises(InputError, match="has no agents"):
        _ = mfode.simulate(Game(2, 2), 1, rng=1).population
