"""Each rule through `simulate` on one core, compared with a plain numba loop and evoke.

Sections: ``short`` (runs that end while the players are still learning), ``models`` (similarity
and two senders), ``single`` (one run alone), and ``evoke``, which needs the package evoke-signals.
`benchmarks.stepping` times long runs of games.
"""

import functools
import importlib.util

import numpy as np

import mfode
from benchmarks import plain_rules
from benchmarks.plain_loop import simulate_plain_run
from benchmarks.timing import format_duration, format_speedup, measure_seconds, run_sections
from mfode import rules

TOTAL_ROUNDS = 64 * 10**6
PLAIN_ROUNDS, SINGLE_ROUNDS = 2 * 10**6, 4 * 10**6
REPEAT_COUNT = 5
EVOKE_ROUNDS = 10**4


class CustomRothErev(rules.Rule):
    """The paper's rule again, as a user would write it, with the built-in rule's traits."""

    def update(self, urn, play):
        urn[play.choice] += play.payoff

    def ignores_failures(self):
        return True

    def adds_payoff(self):
        return True

    def updates_one_weight(self):
        return True


def simulate_roth_erev(generator, n, rounds):
    return simulate_plain_run(generator, np.empty(n), True, n, rounds)


CASES = [
    (rules.RothErev(), simulate_roth_erev, ()),
    (CustomRothErev(), simulate_roth_erev, ()),
    (rules.RothErev(forgetting=0.01), plain_rules.simulate_forgetting, (0.01,)),
    (rules.RothErev(punishment=0.5), plain_rules.simulate_punishment, (0.5, 0.001)),
    (rules.BushMosteller(), plain_rules.simulate_bush_mosteller, (0.1,)),
    (rules.Softmax(temperature=10), plain_rules.simulate_softmax, (10.0,)),
    (rules.WinStayLoseRandomise(), plain_rules.simulate_win_stay, (True,)),
    (rules.WinStayLoseInaction(), plain_rules.simulate_win_stay, (False,)),
    (rules.RothErev(power=1.5), plain_rules.simulate_power, (1.5,)),
    (rules.RothErev(power=0.5), plain_rules.simulate_power, (0.5,)),
]


def time_mfode_round(rule, source, rounds, runs=None):
    """Return the seconds that mfode takes for a round."""
    simulate = functools.partial(
        mfode.simulate, source, rng=1, rule=rule, method="step", workers=1, progress=False
    )
    simulate(1)
    runs = runs or TOTAL_ROUNDS // rounds
    return measure_seconds(lambda: simulate(rounds, runs), repeats=1) / (runs * rounds)


def time_plain_round(loop, settings, n, rounds):
    """Return the seconds that a plain loop takes for a round."""
    generator = np.random.default_rng(1)
    loop(generator, n, 1, *settings)
    runs = max(1, PLAIN_ROUNDS // rounds)
    time = measure_seconds(
        lambda: [loop(generator, n, rounds, *settings) for _ in range(runs)], repeats=1
    )
    return time / (runs * rounds)


def compare_round_times(name, rule, source, loop, settings, n, rounds, runs=None):
    """Time the two alternately, since the machine's speed drifts, and print each minimum."""
    timings = [
        (time_mfode_round(rule, source, rounds, runs), time_plain_round(loop, settings, n, rounds))
        for _ in range(REPEAT_COUNT)
    ]
    mfode_time, plain_time = np.min(timings, axis=0)
    print(
        f"  {name!s:28}{format_duration(mfode_time):>9}{format_duration(plain_time):>9}"
        f"{format_speedup(plain_time, mfode_time):>8}",
        flush=True,
    )


def compare_with_plain_loops(n, rounds):
    print(
        f"{n}×{n}, runs of {rounds:,} rounds: a round in mfode, in a plain loop, and the speed-up"
    )
    for rule, loop, settings in CASES:
        compare_round_times(rule, rule, mfode.Game(n, n), loop, settings, n, rounds)


def time_models():
    print("Roth-Erev, runs of 10⁶ rounds: a round in mfode, in a plain loop, and the speed-up")
    similarity = mfode.models.sim_max(20, 3)
    payoffs = similarity.payoff.array(["state", "act"])
    for name, model, loop, n, settings in [
        ("similarity 20×3×20", similarity, plain_rules.simulate_sender_receiver, 20, (3, payoffs)),
        ("two senders", mfode.models.two_senders(), plain_rules.simulate_two_senders, 4, (2,)),
    ]:
        compare_round_times(name, None, model, loop, settings, n, 10**6)


def time_single_run():
    print("One run of 4×10⁶ rounds: a round in mfode, in a plain loop, and the speed-up")
    for n in (3, 8, 40):
        compare_round_times(
            f"{n}×{n}", None, mfode.Game(n, n), simulate_roth_erev, (), n, SINGLE_ROUNDS, runs=1
        )


def compare_with_evoke():
    if importlib.util.find_spec("evoke") is None:
        print("evoke is not installed")
        return
    from evoke.src import evolve, games

    print("A round in mfode, in evoke (statistics at the end only), and the speed-up")
    for n in (3, 8):
        game = games.Chance(np.full(n, 1 / n), np.eye(n), np.eye(n), n)
        for rule, evoke_model in [
            (rules.RothErev(), evolve.MatchingSR(game, np.ones((n, n)), np.ones((n, n)))),
            (rules.BushMosteller(), evolve.BushMostellerSR(game, *np.full((2, n, n), 1 / n), 0.1)),
        ]:
            job = functools.partial(evoke_model.run, EVOKE_ROUNDS, calculate_stats="end")
            mfode_time = min(time_mfode_round(rule, mfode.Game(n, n), 10**5) for _ in range(2))
            evoke_time = measure_seconds(job) / EVOKE_ROUNDS
            print(
                f"  {n}×{n} {rule!s:24}{format_duration(mfode_time):>9}"
                f"{format_duration(evoke_time):>9}{format_speedup(evoke_time, mfode_time):>8}"
            )


def main():
    run_sections(
        {
            "short": lambda: compare_with_plain_loops(8, 10_000),
            "models": time_models,
            "single": time_single_run,
            "evoke": compare_with_evoke,
        }
    )


if __name__ == "__main__":
    main()
