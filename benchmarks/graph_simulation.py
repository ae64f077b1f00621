"""Populations, networks and invention through `simulate`, on one core, against plain numba loops.

Sections: ``population``, ``mesa`` (which needs the package mesa), ``scaling``, ``network`` and
``invention``. The two sides are timed alternately, and the median of the ratios is reported.
"""

import functools
import importlib.util
import tracemalloc
from statistics import median

import networkx as nx
import numpy as np

import mfode
from benchmarks import plain_graphs
from benchmarks.timing import format_duration, format_speedup, measure_seconds, run_sections
from mfode import networks
from mfode.base.formatting import format_count

REPEAT_COUNT = 5
PLAIN_ROUNDS, MESA_ROUNDS = 2 * 10**6, 10**5
GAME = mfode.Game(3, 3)

simulate = functools.partial(mfode.simulate, rng=1, workers=1, progress=False)


def compare(title, model, rounds, runs, baseline, baseline_rounds, **options):
    """Print the time of a round in mfode and in `baseline`, a function of the number of rounds."""
    job = functools.partial(simulate, model, rounds, runs, **options)
    job(), baseline(1)
    timings = [
        (
            measure_seconds(job, 1) / (rounds * runs),
            measure_seconds(lambda: baseline(baseline_rounds), 3) / baseline_rounds,
        )
        for _ in range(REPEAT_COUNT)
    ]
    ours, theirs = (format_duration(median(column)) for column in zip(*timings, strict=True))
    speedup = format_speedup(median(other / own for own, other in timings), 1)
    print(f"  {title:30}{runs:>6,} × {format_count(rounds):7}{ours:>11}{theirs:>10}{speedup:>12}")


def list_pairs(graph):
    return np.array(list(nx.convert_node_labels_to_integers(graph).to_directed().edges))


def time_populations():
    print("A round of 1,000 agents at 3×3: runs and rounds, mfode, the plain loop, the speed-up")
    graphs = {"ring": nx.cycle_graph(1000), "grid": nx.grid_2d_graph(25, 40)}
    loops = {False: plain_graphs.simulate_population, True: plain_graphs.simulate_shared_population}
    for name, graph in graphs.items():
        for shared, loop in loops.items():
            model = networks.make_population_model(graph, GAME, shared)
            arguments = (np.random.default_rng(0), list_pairs(graph), len(graph), 3)
            baseline = functools.partial(loop, *arguments)
            title = f"{name}, {'one table' if shared else 'separate tables'}"
            for rounds, runs in [(10**6, 64), (10**6, 8), (10**7, 1)]:
                compare(title, model, rounds, runs, baseline, PLAIN_ROUNDS, method="step")


def compare_with_mesa():
    if importlib.util.find_spec("mesa") is None:
        print("mesa is not installed")
        return
    import mesa

    class Player(mesa.Agent):
        def __init__(self, model):
            super().__init__(model)
            self.sender, self.receiver = ([[1.0] * 3 for _ in range(3)] for _ in range(2))

        def speak(self):
            hearer, state = self.random.choice(self.neighbours), self.random.randrange(3)
            (signal,) = self.random.choices(range(3), self.sender[state])
            (act,) = self.random.choices(range(3), hearer.receiver[signal])
            if act == state:
                self.sender[state][signal] += 1
                hearer.receiver[signal][act] += 1

    graph, mesa_model = nx.cycle_graph(1000), mesa.Model(rng=0)
    players = [Player(mesa_model) for _ in graph]
    for vertex, player in enumerate(players):
        player.neighbours = [players[neighbour] for neighbour in graph[vertex]]

    def step_mesa(rounds):
        for _ in range(rounds // len(players)):
            mesa_model.agents.shuffle_do("speak")

    print("A round of a ring of 1,000 agents: runs and rounds, mfode, Mesa, the speed-up")
    model = networks.make_population_model(graph, GAME)
    for rounds, runs in [(10**6, 64), (10**7, 1)]:
        compare("separate tables", model, rounds, runs, step_mesa, MESA_ROUNDS, method="step")


def time_scaling():
    print("Building a grid, 8 runs of 100 rounds an agent, and their summary: time and peak memory")

    def run_job(graph):
        return str(simulate(networks.make_population_model(graph, GAME), 100 * len(graph), 8))

    run_job(nx.grid_2d_graph(3, 3))
    for side in (10, 32, 100):
        graph = nx.grid_2d_graph(side, side)
        seconds = measure_seconds(functools.partial(run_job, graph))
        tracemalloc.start()
        run_job(graph)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"  {len(graph):6,} agents{format_duration(seconds):>10}{peak_bytes / 1e6:8.1f} MB")


def time_networks():
    print("A round of a network: runs and rounds, mfode, the plain loop, the speed-up")
    torus = nx.convert_node_labels_to_integers(nx.grid_2d_graph(10, 10, periodic=True))
    for name, graph, runs_by_rounds in [
        ("Petersen", nx.petersen_graph(), {10**4: 2000, 10**6: 1000, 10**9: 500}),
        ("a 10×10 torus", torus, {10**6: 50, 10**9: 20}),
    ]:
        neighbours = np.array([list(graph[vertex]) for vertex in graph])
        slots = np.array([[list(graph[other]).index(v) for other in graph[v]] for v in graph])
        arguments = (np.random.default_rng(0), neighbours, slots)
        baseline = functools.partial(plain_graphs.simulate_regular_network, *arguments)
        for rounds, runs in runs_by_rounds.items():
            model = networks.make_network_model(graph)
            compare(name, model, rounds, runs, baseline, min(rounds, PLAIN_ROUNDS))


def time_invention():
    print("A round with invention: runs and rounds, mfode, the plain loop, the speed-up")
    for size in (3, 10):
        model = mfode.models.invention(size, capacity=300)
        arguments = (np.random.default_rng(0), size, model["signal"].size)
        baseline = functools.partial(plain_graphs.simulate_invention, *arguments)
        compare(f"{size} states", model, 10**5, 256, baseline, 10**5)


def main():
    run_sections(
        {
            "population": time_populations,
            "mesa": compare_with_mesa,
            "scaling": time_scaling,
            "network": time_networks,
            "invention": time_invention,
        }
    )


if __name__ == "__main__":
    main()
