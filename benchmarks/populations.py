"""The time of building, simulating, summarising, saving and loading populations of each size."""

import tempfile
from contextlib import chdir

import mfode
from benchmarks.everything import print_row
from benchmarks.timing import format_duration, measure_seconds, run_sections
from mfode.networks import make_population_model, read_graph

GRAPHS = ("cycle:1000", "cycle:10000", "grid:100x100", "complete:300")
COLUMNS = ("Build", "Simulate", "Print", "`outcomes`", "`save`", "`load`")


def time_operations(graph):
    """Return the seconds of each of `COLUMNS`. Slicing the runs discards their cached measures."""
    game = mfode.Game(3, 3)
    model = make_population_model(graph, game)
    runs = mfode.simulate(model, 10**5, 10, rng=1, progress=False)
    operations = (
        lambda: make_population_model(graph, game),
        lambda: mfode.simulate(model, 10**5, 10, rng=1, workers=1, progress=False),
        lambda: str(runs[:]),
        lambda: runs[:].outcomes(),
        lambda: runs[:].save("runs.nc"),
        lambda: mfode.load("runs.nc"),
    )
    return [measure_seconds(operation, repeats=2) for operation in operations]


def time_scaling():
    """Time 10 runs of 10⁵ rounds of the 3×3 game on each graph."""
    print_row("Graph", "Edges", *COLUMNS)
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for graph in map(read_graph, GRAPHS):
            durations = map(format_duration, time_operations(graph))
            print_row(graph.name, f"{graph.number_of_edges():,}", *durations)


if __name__ == "__main__":
    run_sections({"scaling": time_scaling})
