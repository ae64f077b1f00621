"""The stable graphs of networks, compared with brute force, and the accuracy of limit graphs.

The section ``forecasts`` prints the table of ``docs/theory/networks.md``.
"""

from collections import Counter
from functools import partial

import networkx as nx
import numpy as np

import mfode
from benchmarks.timing import format_duration, format_speedup, measure_seconds, run_sections
from mfode.networks import count_stable_graphs, make_network_model, read_graph

_SUBSETS_PER_BATCH = 2**16


def count_by_brute_force(graph: nx.Graph) -> dict[int, int]:
    """Test every subset of the edges for property (P), in batches of arrays."""
    edges = np.array(nx.convert_node_labels_to_integers(graph).edges)
    incidence = (edges[:, :, None] == np.arange(len(graph))).sum(axis=1, dtype=np.float32)
    counts: Counter[int] = Counter()
    for first in range(0, 2 ** len(edges), _SUBSETS_PER_BATCH):
        masks = np.arange(first, min(first + _SUBSETS_PER_BATCH, 2 ** len(edges)))
        subsets = (masks[:, None] >> np.arange(len(edges)) & 1).astype(np.float32)
        degrees = subsets @ incidence
        has_no_leaf = (degrees == 1) @ incidence.T == 0
        is_stable = degrees.all(axis=1) & ~(subsets * has_no_leaf).any(axis=1)
        counts.update((len(graph) - subsets[is_stable].sum(axis=1)).astype(int).tolist())
    return dict(counts)


def list_classes(graph: nx.Graph) -> int:
    return mfode.stable_graphs(make_network_model(graph)).classes.count


def time_counting() -> None:
    print("Counting stable graphs by number of stars; the target is seconds for the 6×6 grid")
    for name in ("petersen", "grid:4x4", "grid:6x6", "grid:9x9", "complete:16", "cycle:1000"):
        graph = read_graph(name)
        seconds = measure_seconds(partial(count_stable_graphs, graph), 1)
        line = f"  {name}: {format_duration(seconds)}"
        if len(graph.edges) <= 24:
            assert count_by_brute_force(graph) == count_stable_graphs(graph)
            plain_seconds = measure_seconds(partial(count_by_brute_force, graph), 1)
            line += (
                f"; every edge subset {format_duration(plain_seconds)}: "
                f"{format_speedup(plain_seconds, seconds)}"
            )
        print(line, flush=True)


def time_classes() -> None:
    print("Listing their classes up to automorphism")
    for name in ("petersen", "complete:12", "grid:4x4", "hypercube:4"):
        graph = read_graph(name)
        seconds = measure_seconds(partial(list_classes, graph), 1)
        print(f"  {name}: {list_classes(graph):,} in {format_duration(seconds)}", flush=True)


def print_forecast_accuracy() -> None:
    print("| Network | Runs | Settled at 10⁶ | Of those, changed by 10¹² | Settled at 10¹² |")
    names = {"complete:3": 2_000, "cycle:5": 2_000, "petersen": 2_000, "grid:6x6": 200}
    cases = [(name, read_graph(name), runs) for name, runs in names.items()]
    for name, runs in (("cycle:5", 1_000), ("petersen", 500)):
        graph = read_graph(name)
        rewards = {edge: index % 3 + 1 for index, edge in enumerate(graph.edges)}
        nx.set_edge_attributes(graph, rewards, "weight")
        cases.append((f"{name}, with the rewards 1, 2, 3 in turn", graph, runs))
    for name, graph, runs in cases:
        early = mfode.simulate(make_network_model(graph), 10**6, runs, rng=1)
        late = early.extend(10**12)
        changed = (early.graphs != late.graphs).any(axis=(1, 2))[early.settled].sum()
        shares = f"{early.settled.mean():.2%} | {changed} | {late.settled.mean():.2%}"
        print(f"| {name} | {runs:,} | {shares} |", flush=True)


def main() -> None:
    run_sections(
        {"counting": time_counting, "classes": time_classes, "forecasts": print_forecast_accuracy}
    )


if __name__ == "__main__":
    main()
