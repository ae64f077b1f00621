"""Stable graphs and strategies, compared with plain implementations.

The section ``gambit`` needs pygambit, which mfode does not depend on.
"""

import tempfile
from functools import partial
from importlib.util import find_spec
from itertools import product
from math import comb
from pathlib import Path

import numpy as np

from benchmarks.timing import format_duration, format_speedup, measure_seconds, run_sections
from mfode import Game, classify_strategy, stable_graphs
from mfode.base.reading import parse_matrix
from mfode.equilibrium.stable import graph_classes
from mfode.strategies import pure_nash_equilibria, write_nfg


def count_by_recurrence(states: int, signals: int) -> int:
    """Count the graphs with (P) by the star of the first state."""
    binomials = [[comb(n, k) for k in range(n + 1)] for n in range(max(states, signals) + 1)]
    table = [[1] + [0] * signals]
    for m in range(1, states + 1):
        table.append(
            [
                sum(binomials[n][k] * table[m - 1][n - k] for k in range(1, n + 1))
                + n * sum(binomials[m - 1][k] * table[m - 1 - k][n - 1] for k in range(1, m))
                for n in range(signals + 1)
            ]
        )
    return table[states][signals]


def count_all(game: Game) -> tuple[object, ...]:
    graphs = stable_graphs(game)
    return graphs.count, graphs.count_by_H, graphs.classes.count, graphs.classes.count_by_H


def time_counting() -> None:
    print("Counting stable graphs: labelled, up to relabelling, and both by H")
    for shape in ((3, 3), (2, 30), (40, 40), (200, 200), (30, 2000), (500, 500)):
        print(
            f"  {Game(*shape)}: "
            f"{format_duration(measure_seconds(partial(count_all, Game(*shape)), 1))}"
        )
    prior = np.arange(1, 21) / 210
    nonuniform_prior_time = measure_seconds(
        lambda: stable_graphs(Game(20, 24, prior=prior)).count, 1
    )
    print(f"  20×24, all priors different, labelled: {format_duration(nonuniform_prior_time)}")
    assert count_by_recurrence(30, 20) == stable_graphs(Game(30, 20)).count
    mfode_time = measure_seconds(partial(count_all, Game(100, 100)))
    plain_time = measure_seconds(partial(count_by_recurrence, 100, 100), 1)
    print(
        f"  100×100: {format_duration(mfode_time)}; "
        f"a plain recurrence {format_duration(plain_time)}: "
        f"{format_speedup(plain_time, mfode_time)}"
    )


def time_sampling() -> None:
    print("Drawing 100 graphs uniformly, and finding the classes of 1,000")
    for size in (4, 40, 200):
        game = Game(size, size)
        graphs = stable_graphs(game)
        sampling_time = measure_seconds(partial(graphs.sample, 100, rng=1), 2)
        supports = np.array([graphs.support(graphs.count * k // 1000) for k in range(1000)])
        classification_time = measure_seconds(partial(graph_classes, game, supports), 1)
        print(
            f"  {game}: {format_duration(sampling_time)} and {format_duration(classification_time)}"
        )


def is_neutrally_stable(P: np.ndarray, Q: np.ndarray) -> bool:
    """Apply Definition 6.3 to every pure strategy, in floating point."""
    senders, receivers = (
        np.eye(columns)[np.array(list(product(range(columns), repeat=rows)))]
        for rows, columns in (P.shape, Q.shape)
    )
    own = np.trace(P @ Q)
    as_sender, as_receiver = np.einsum("sij,ji", senders, Q), np.einsum("ij,rji", P, receivers)
    if as_sender.max() + as_receiver.max() > 2 * own + 1e-9:
        return False
    best = senders[as_sender > own - 1e-9], receivers[as_receiver > own - 1e-9]
    return bool(np.tensordot(*best, axes=([1, 2], [2, 1])).max() <= own + 1e-9)


def time_verdicts() -> None:
    print("Nash, NSS and ESS for the uniform strategy")
    for size in (3, 5, 40, 200):
        floats, exact = np.full((size, size), 1 / size), [[f"1/{size}"] * size] * size
        mfode_time = measure_seconds(partial(classify_strategy, floats, floats))
        exact_time = measure_seconds(partial(classify_strategy, exact, exact), 2)
        line = (
            f"  {size}×{size}: {format_duration(mfode_time)} in floats, "
            f"{format_duration(exact_time)} exactly"
        )
        if size <= 5:
            plain_time = measure_seconds(partial(is_neutrally_stable, floats, floats), 2)
            line += (
                f"; the definition, in floats, {format_duration(plain_time)}: "
                f"{format_speedup(plain_time, mfode_time)}"
            )
        print(line)


def time_parsing() -> None:
    print("Reading a table of six-digit decimals")
    for size in (3, 40, 300):
        rows = np.random.default_rng(size).random((size, size))
        text = "\n".join(",".join(f"{entry:.6f}" for entry in row) for row in rows)
        print(
            f"  {size}×{size}: {format_duration(measure_seconds(partial(parse_matrix, text), 1))}"
        )


def compare_with_gambit() -> None:
    if find_spec("pygambit") is None:
        print("Pure Nash equilibria compared with Gambit: skipped, since pygambit is not installed")
        return
    import pygambit

    print("Listing the pure Nash equilibria")
    for game in (Game(3, 3), Game(4, 4), Game(4, 4, prior=[0.4, 0.3, 0.2, 0.1])):
        with tempfile.TemporaryDirectory() as directory:
            write_nfg(game, Path(directory, "game.nfg"))
            exported = pygambit.read_nfg(str(Path(directory, "game.nfg")))
        equilibria = pure_nash_equilibria(game)
        assert len(pygambit.nash.enumpure_solve(exported).equilibria) == equilibria.count
        gambit_time = measure_seconds(partial(pygambit.nash.enumpure_solve, exported), 1)
        mfode_time = measure_seconds(partial(list, equilibria))
        print(
            f"  {game}: {equilibria.count:,} in {format_duration(mfode_time)}; "
            f"Gambit {format_duration(gambit_time)}: {format_speedup(gambit_time, mfode_time)}"
        )


def main() -> None:
    run_sections(
        {
            "counting": time_counting,
            "drawing": time_sampling,
            "verdicts": time_verdicts,
            "reading": time_parsing,
            "gambit": compare_with_gambit,
        }
    )


if __name__ == "__main__":
    main()
