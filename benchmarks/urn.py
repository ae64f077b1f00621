"""The paper's urn through `simulate`, compared with a plain numba loop and with rebop.

Sections: ``leaps``, ``shapes`` (2×2 to 8×8), ``corners`` (where leaping gains least), ``steps``
(the same with ``method="step"``), ``cores``, ``memory``, and ``rebop``, which needs that package.
evoke is timed in ``benchmarks.rules``.
"""

import functools
import importlib.util
import itertools
import subprocess
import sys

import numpy as np

import mfode
from benchmarks.plain_loop import simulate_plain_runs
from benchmarks.timing import format_duration, format_speedup, measure_seconds, run_sections
from mfode import Game
from mfode.base.formatting import format_count

PLAIN_ROUNDS = 10**6


def time_mfode_run(game, rounds, runs, workers=1, method="auto"):
    """Return the mean seconds of a run. Rare slow runs dominate it, so it needs thousands."""
    simulate = functools.partial(
        mfode.simulate, game, rng=1, workers=workers, method=method, progress=False
    )
    simulate(1)
    return measure_seconds(lambda: simulate(rounds, runs), repeats=2) / runs


def time_plain_run(game, rounds):
    """Return the mean seconds of a run of the plain loop, extrapolated beyond 10⁶ rounds."""
    timed_rounds = min(rounds, PLAIN_ROUNDS)
    runs = 4 * PLAIN_ROUNDS // timed_rounds
    simulate_plain_runs(game, 1, 1)
    return (
        measure_seconds(lambda: simulate_plain_runs(game, timed_rounds, runs))
        / runs
        * rounds
        / timed_rounds
    )


def time_leaps():
    print("A run on one core: mfode, the plain loop, and the speed-up")
    for game, rounds, runs in [
        (Game(2, 2), 10**6, 10_000),
        (Game(3, 3), 10**6, 10_000),
        (Game(4, 4), 10**6, 5_000),
        (Game(8, 8), 10**6, 2_000),
        (Game(3, 3), 10**9, 10_000),
        (Game(3, 3), 10**12, 10_000),
        (Game(3, 3, prior=[0.5, 0.3, 0.2]), 10**9, 4_000),
    ]:
        mfode_time, plain_time = time_mfode_run(game, rounds, runs), time_plain_run(game, rounds)
        times = (
            f"{format_duration(mfode_time):>9}{format_duration(plain_time):>10}"
            f"{format_speedup(plain_time, mfode_time):>13}"
        )
        print(f"  {game!s:38}{format_count(rounds):5}{times}")


def time_shapes():
    games = [Game(*shape) for shape in itertools.product(range(2, 9), repeat=2)]
    times = [
        (time_plain_run(game, 10**6), time_mfode_run(game, 10**6, 2_000), game.size)
        for game in games
    ]
    times.sort(key=lambda row: row[0] / row[1])
    print("All shapes from 2×2 to 8×8, 10⁶ rounds: the speed-up over the plain loop")
    for name, row in [("least", times[0]), ("median", times[24]), ("greatest", times[-1])]:
        print(f"  {name:9}{format_speedup(*row[:2]):>6} at {row[2]}")


def time_worst_cases(method="auto", horizons=(10**4, 10**5, 10**6, 10**7)):
    times = ", ".join(map(format_count, horizons))
    print(f"The speed-up of the method {method} over the plain loop at {times} rounds")
    for shape in [(1, 1), (1, 100), (100, 1), (2, 30), (30, 2), (16, 16), (40, 40), (100, 100)]:
        game = Game(*shape)
        ratios = (
            format_speedup(
                time_plain_run(game, rounds),
                time_mfode_run(game, rounds, max(4, 10**7 // rounds), 1, method),
            )
            for rounds in horizons
        )
        print(f"  {game.size:8}", *(f"{text:>8}" for text in ratios))


def time_stepped_worst_cases():
    time_worst_cases("step", (10**4, 10**6))


def time_parallel_speedup():
    one, two = (time_mfode_run(Game(3, 3), 10**9, 20_000, workers) for workers in (1, 2))
    print(f"20,000 3×3 runs of 10⁹ rounds: two cores are {format_speedup(one, two)} as fast as one")


def print_peak_memory():
    if sys.platform != "linux":
        print("memory is measured on Linux only")
        return
    print("The peak memory of a process that simulates runs and reads their outcomes")
    for source, rule, runs, horizons in [
        ("Game(3, 3)", "RothErev()", 1_000, (10**4, 10**12)),
        ("Game(3, 3)", "RothErev()", 10**6, (10**4,)),
        ("Game(3, 3)", "RothErev(forgetting=0.01)", 64, (10**4, 10**7)),
        ("models.two_senders()", "RothErev()", 64, (10**7, 10**12)),
    ]:
        measure_peak_megabytes(
            source, rule, 1, horizons[-1] if runs > 64 else horizons[0]
        )  # it compiles
        for rounds in horizons:
            job = f"{source}, {rule}, {runs:,} runs of {format_count(rounds)} rounds"
            print(f"  {job}: {measure_peak_megabytes(source, rule, runs, rounds):.0f} MB")


def measure_peak_megabytes(source, rule, runs, rounds):
    # getrusage would report this process's peak, which a child inherits.
    script = (
        f"import mfode; mfode.simulate(mfode.{source}, {rounds}, {runs}, rng=1, progress=False, "
        f"rule=mfode.rules.{rule}).outcomes(); print(open('/proc/self/status').read())"
    )
    status = subprocess.check_output([sys.executable, "-c", script], text=True)
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def compare_with_rebop():
    if importlib.util.find_spec("rebop") is None:
        print("rebop is not installed")
        return
    import rebop

    print("A run of 10⁶ rounds: mfode, rebop (rounds as time), and the speed-up")
    for size in (3, 8):
        model = rebop.Gillespie()
        for i, j in np.ndindex(size, size):
            rate = f"V{i}x{j} * V{i}x{j} / ({size} * S{i} * M{j})"
            model.add_reaction(rate, [], [f"V{i}x{j}", f"S{i}", f"M{j}"])
        start = {f"V{i}x{j}": 1 for i, j in np.ndindex(size, size)}
        start |= {f"{side}{index}": size for side in "SM" for index in range(size)}
        rebop_time = measure_seconds(
            functools.partial(model.run, start, tmax=10**6, nb_steps=1, rng=1)
        )
        mfode_time = time_mfode_run(Game(size, size), 10**6, 2_000)
        print(
            f"  {size}×{size}{format_duration(mfode_time):>9}{format_duration(rebop_time):>9}"
            f"{format_speedup(rebop_time, mfode_time):>9}"
        )


def main():
    run_sections(
        {
            "leaps": time_leaps,
            "shapes": time_shapes,
            "corners": time_worst_cases,
            "steps": time_stepped_worst_cases,
            "cores": time_parallel_speedup,
            "memory": print_peak_memory,
            "rebop": compare_with_rebop,
        }
    )


if __name__ == "__main__":
    main()
