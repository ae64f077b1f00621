"""Stepping on twelve sizes under every rule, against a plain numba loop and another checkout.

``python -m benchmarks.stepping [--against DIRECTORY] [--rules TEXT ...] [--sizes N ...]``

The other checkout of mfode runs in a process of its own. The three are timed alternately, and the
median of the ratios is reported, because the speed of a shared machine drifts.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean, median

import mfode
from benchmarks.rules import CASES, time_mfode_round, time_plain_round

SIZES = (3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 30, 40)
REPEAT_COUNT = 3

# It reads [size, index in CASES, rounds, runs] from each line, and prints the seconds per round.
# It repeats `time_mfode_round`, since `CASES` is the only name that every checkout shares.
SERVER = """
import json, sys, time, mfode
from benchmarks.rules import CASES
for line in sys.stdin:
    size, case, rounds, runs = json.loads(line)
    game = mfode.Game(size, size)
    options = dict(rng=1, rule=CASES[case][0], method="step", workers=1, progress=False)
    mfode.simulate(game, 1, **options)
    started = time.perf_counter()
    mfode.simulate(game, rounds, runs, **options)
    print((time.perf_counter() - started) / (runs * rounds), flush=True)
"""


def start_server(directory):
    return subprocess.Popen(
        [sys.executable, "-c", SERVER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(directory)},
        text=True,
    )


def time_case(case, size, rounds, runs, server):
    """Return the seconds per round, and the speed-ups over the plain loop and the `server`."""
    rule, plain_loop, settings = CASES[case]
    timings = []
    for _ in range(REPEAT_COUNT):
        times = [time_mfode_round(rule, mfode.Game(size, size), rounds, runs)]
        times.append(time_plain_round(plain_loop, settings, size, rounds))
        if server:
            print(json.dumps([size, case, rounds, runs]), file=server.stdin, flush=True)
            times.append(float(server.stdout.readline()))
        timings.append([times[0], *(other / times[0] for other in times[1:])])
    return [median(column) for column in zip(*timings, strict=True)]


def print_row(title, values):
    cells = "".join(f"{value:7.2f}" for value in values)
    print(f"  {title:18}{cells}{geometric_mean(values):9.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=lambda text: Path(text).resolve())
    parser.add_argument("--rules", nargs="+", default=[str(rule) for rule, _, _ in CASES])
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--rounds", type=int, default=250_000)
    parser.add_argument("--runs", type=int, default=64)
    options = parser.parse_args()
    server = options.against and start_server(options.against)
    print(f"{options.runs} runs of {options.rounds:,} rounds on one core")
    print(f"  {'states and signals':18}{''.join(f'{n:7}' for n in options.sizes)}  geomean")
    for case, (rule, _, _) in enumerate(CASES):
        if str(rule) not in options.rules:
            continue
        times = [time_case(case, n, options.rounds, options.runs, server) for n in options.sizes]
        print(rule)
        print_row("ns per round", [1e9 * row[0] for row in times])
        for column, title in enumerate(["× plain loop", "× other checkout"][: 1 + bool(server)], 1):
            print_row(title, [row[column] for row in times])
    if server:
        server.communicate()


if __name__ == "__main__":
    main()
