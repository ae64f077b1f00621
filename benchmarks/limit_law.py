"""The limit law, and how far a limit graph read at 10⁶ rounds can be trusted.

Sections: ``law`` and ``forecasts``. They print the tables of ``docs/theory/limit-law.md``.
"""

import mfode
from benchmarks.timing import run_sections
from mfode import Game
from mfode.base.intervals import compute_wilson_interval

RUNS = 10_000
ROUNDS = 10**12
SHAPES = [(2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (2, 4), (3, 4), (3, 6), (4, 5), (4, 2), (4, 3)]


def format_percentage(count, unsettled=0):
    low, high = compute_wilson_interval(count, RUNS, unsettled=unsettled)
    return f"{count / RUNS:.2%} ({low * 100:.2f}–{high * 100:.2f})" if count or unsettled else "0"


def print_limit_law():
    print("| Game | Greatest H | One less | Two less | Lower | Unsettled |")
    for shape in SHAPES:
        outcomes = mfode.simulate(Game(*shape), ROUNDS, RUNS, rng=1).outcomes()
        counts = [0] * 4
        for outcome in outcomes:
            counts[min(int(min(shape) - outcome.H), 3)] += outcome.count
        unsettled = outcomes.unsettled.count
        cells = [
            *(format_percentage(count, unsettled) for count in counts),
            format_percentage(unsettled),
        ]
        print(f"| {outcomes.game.size} | {' | '.join(cells)} |", flush=True)


def print_forecast_accuracy():
    print("| Game | Runs | Settled at 10⁶ | Of those, changed by 10¹² | Settled at 10¹² |")
    for game, runs in [
        (Game(3, 3), 50_000),
        (Game(4, 4), 10_000),
        (Game(2, 2, prior=[0.9, 0.1]), 10_000),
        (Game(3, 3, prior=[0.5, 0.3, 0.2]), 5_000),
        (Game(3, 3, prior=[0.35, 0.33, 0.32]), 3_000),
        (Game(2, 3, reward=[[1, 2, 3], [2, 1, 1]]), 3_000),
        (Game(3, 3, prior=[0.6, 0.3, 0.1], reward=[[1, 0.8, 0.6]] * 3), 500),
    ]:
        early = mfode.simulate(game, 10**6, runs, rng=1)
        late = early.extend(ROUNDS)
        changed = (early.graphs != late.graphs).any(axis=(1, 2))[early.settled].sum()
        shares = f"{early.settled.mean():.2%} | {changed} | {late.settled.mean():.2%}"
        print(f"| {game} | {runs:,} | {shares} |", flush=True)


def main():
    run_sections({"law": print_limit_law, "forecasts": print_forecast_accuracy})


if __name__ == "__main__":
    main()
