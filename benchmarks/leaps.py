"""Leaping with concentration bands, on one core.

Sections: ``models``, compared with a plain numba loop for each; and ``corners``, the slowest runs
of the paper's game, compared with the same leap without concentration bands. A few runs take most
of the time, so the means are noisy. ``eight`` does the same for 8×8 at 10¹⁵ rounds, takes minutes,
and runs only when it is named.
"""

import functools
import math
import sys
from fractions import Fraction

import numpy as np

import mfode
from benchmarks import plain_rules
from benchmarks.timing import format_duration, format_speedup, measure_seconds, run_sections
from mfode import Game
from mfode.base.formatting import format_count
from mfode.urn.leaping.edge.driver import EdgeLeapTuning, leap_runs
from mfode.urn.leaping.edge.edge_urn import EdgeUrn

PLAIN_ROUNDS = 10**6
SAFE_ACT = np.column_stack([np.eye(3), np.full(3, 0.6)])


def time_models():
    print("A run of a model: mfode, the plain loop, and the speed-up")
    similarity, generator = mfode.models.sim_max(20, 3), np.random.default_rng(0)
    similarity_payoffs = similarity.payoff.array(["state", "act"])
    horizons = {10**6: 500, 10**9: 300, 10**12: 100}
    safe = mfode.models.sender_receiver(SAFE_ACT, 3)
    for name, model, loop, n, settings, runs_by_rounds in [
        (
            "two senders",
            mfode.models.two_senders(),
            plain_rules.simulate_two_senders,
            4,
            (2,),
            horizons,
        ),
        ("a chain", mfode.models.chain(), plain_rules.simulate_chain, 2, (), horizons),
        (
            "a chain with 3 states",
            mfode.models.chain(3, 3, 3),
            plain_rules.simulate_chain,
            3,
            (),
            horizons,
        ),
        ("a safe act", safe, plain_rules.simulate_sender_receiver, 3, (3, SAFE_ACT), {10**9: 200}),
        (
            "similarity 20×3×20",
            similarity,
            plain_rules.simulate_sender_receiver,
            20,
            (3, similarity_payoffs),
            {10**9: 4},
        ),
    ]:
        plain_time = measure_seconds(
            functools.partial(loop, generator, n, PLAIN_ROUNDS, *settings), repeats=5
        )
        simulate = functools.partial(mfode.simulate, model, rng=1, workers=1, progress=False)
        simulate(10, method="leap")
        for rounds, runs in runs_by_rounds.items():
            mfode_time = (
                measure_seconds(functools.partial(simulate, rounds, runs), repeats=1) / runs
            )
            print_comparison(name, rounds, mfode_time, plain_time * rounds / PLAIN_ROUNDS)


def time_slowest_runs():
    print("A slow run of the paper's game: with concentration bands, without, and the speed-up")
    total = sum(Fraction(1, k) for k in range(1, 11))
    zipf = Game(10, 10, prior=[Fraction(1, k) / total for k in range(1, 11)])
    rewards = np.random.default_rng(0).uniform(0.5, 2, (16, 22)).round(2)
    compare_leaps("3×3, initial weights 10⁶", Game(3, 3, initial=10**6), 10**12, 4)
    compare_leaps("10×10, a Zipf prior", zipf, 10**12, 40)
    compare_leaps("16×22, random rewards", Game(16, 22, reward=rewards), 10**9, 10)


def time_8x8():
    compare_leaps("8×8", Game(8, 8), 10**15, 500)


def compare_leaps(name, game, rounds, runs):
    run_leaps(Game(2, 2, initial=100), 10**6, 1, 0.0)
    times = (
        measure_seconds(functools.partial(run_leaps, game, rounds, runs, p), 1)
        for p in (1.0, math.inf)
    )
    print_comparison(name, rounds, *(time / runs for time in times))


def run_leaps(game, rounds, runs, band_cost_factor):
    leap_runs(
        EdgeUrn.from_game(game),
        np.zeros((runs, *game.shape), np.int64),
        seed=1,
        first_run=0,
        start=0,
        stop=rounds,
        method="auto",
        record_rounds=np.zeros(0, np.int64),
        recorded=np.zeros((runs, 0, *game.shape), np.int64),
        control=np.zeros(2),
        tuning=EdgeLeapTuning(band_cost_factor=band_cost_factor),
    )


def print_comparison(name, rounds, mfode_time, baseline_time):
    times = (
        f"{format_duration(mfode_time):>9}{format_duration(baseline_time):>10}"
        f"{format_speedup(baseline_time, mfode_time):>13}"
    )
    print(f"  {name:28}{format_count(rounds):5}{times}", flush=True)


if __name__ == "__main__":
    sections = {"models": time_models, "corners": time_slowest_runs}
    run_sections(sections | {"eight": time_8x8} if sys.argv[1:] else sections)
