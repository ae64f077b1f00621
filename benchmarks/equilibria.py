"""The census, spectra and `classify`, each compared with a generic implementation."""

import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from itertools import combinations_with_replacement, permutations, product

import numpy as np
from scipy.optimize import linprog

from benchmarks.timing import format_duration, format_speedup, measure_seconds, run_sections
from mfode import Game, classify, equilibria
from mfode.equilibrium import census, check_support
from mfode.equilibrium.game import components
from mfode.graphs import column_codes
from mfode.model import formulas


def wrap_with_cache_reset(function: Callable[[], object]) -> Callable[[], object]:
    """Return a function that clears the census caches and then calls `function`."""

    def run_uncached() -> object:
        for cached_function in (
            census._find_cached_cores,
            column_codes.get_column_coding,
            components._get_cached_polytope,
        ):
            cached_function.cache_clear()
        return function()

    return run_uncached


def has_equilibrium_by_highs(support: np.ndarray, w: np.ndarray) -> bool:
    """Solve two linear programmes in floating point, with no certificate."""
    for inverses in (support / w, (support / w).T):
        system = np.column_stack([inverses, -np.ones(len(inverses))])
        costs, targets = np.zeros(system.shape[1]), np.zeros(len(system))
        if not linprog(costs, A_eq=system, b_eq=targets, bounds=(1, None)).success:
            return False
    return True


def count_classes_by_highs(game: Game) -> int:
    """Count the classes: list matrices, drop nested lines and relabellings, then call HiGHS."""
    states, signals = game.shape
    columns = np.array(list(product((0, 1), repeat=states))[1:])
    choices = np.array(list(combinations_with_replacement(range(len(columns)), signals)))
    supports = columns[choices].mT
    supports = supports[supports.any(axis=2).all(axis=1)]
    for side in (np.asarray, np.matrix_transpose):
        lines = side(supports / game.w_array)
        within = (lines[:, :, None] <= lines[:, None]).all(axis=3)
        supports = supports[(within == within.mT).all(axis=(1, 2))]
    prior = game.prior_array
    orders = [order for order in permutations(range(states)) if (prior[[*order]] == prior).all()]
    forms = np.sort(2 ** np.array(orders) @ supports, axis=2) @ 2 ** (states * np.arange(signals))
    _, firsts = np.unique(forms.min(axis=1), return_index=True)
    return sum(has_equilibrium_by_highs(support, game.w_array) for support in supports[firsts])


def make_increasing_prior(states: int) -> list[Fraction]:
    return [Fraction(2 * k, states * (states + 1)) for k in range(1, states + 1)]


def compare_with_generic() -> None:
    print("The census, compared with a filter in numpy followed by HiGHS")
    for game in (Game(4, 4), Game(5, 5), Game(4, 4, prior=make_increasing_prior(4))):
        assert count_classes_by_highs(game) == equilibria(game).classes
        mfode_time = measure_seconds(wrap_with_cache_reset(lambda game=game: equilibria(game)))
        generic_time = measure_seconds(lambda game=game: count_classes_by_highs(game), repeats=1)
        print(
            f"  {game}: {format_duration(mfode_time)} against {format_duration(generic_time)}, "
            f"{format_speedup(generic_time, mfode_time)}"
        )


def time_sizes() -> None:
    print("The census off the boundary, then on it")
    rewards = np.random.default_rng(1).integers(1, 100, (4, 4))
    games = {
        **{"{}×{}".format(*shape): Game(*shape) for shape in ((3, 3), (6, 6), (7, 7), (7, 5))},
        **{"{}×{}".format(*shape): Game(*shape) for shape in ((2, 30), (30, 2), (3, 12))},
        "4×4, random rewards": Game(4, 4, reward=rewards),
        "5×5, five probabilities": Game(5, 5, prior=make_increasing_prior(5)),
    }
    for name, game in games.items():
        times = [
            measure_seconds(
                wrap_with_cache_reset(lambda game=game, kind=kind: equilibria(game, kind)),
                repeats=1,
            )
            for kind in ("interior", "boundary")
        ]
        classes = equilibria(game).classes
        print(
            f"  {name}: {format_duration(times[0])} ({classes:,} classes), "
            f"{format_duration(times[1])}"
        )
    tracemalloc.start()
    wrap_with_cache_reset(lambda: equilibria(Game(7, 7)))()
    print(f"  7×7 allocates at most {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()
    command = [sys.executable, "-m", "mfode", "equilibria", "3x3"]
    elapsed = measure_seconds(lambda: subprocess.run(command, capture_output=True, check=True))
    print(f"  mfode equilibria 3x3: {format_duration(elapsed)}")


def time_spectra() -> None:
    print("Eigenvalues at 30×30: numpy.linalg.eigvals on a precomputed Jacobian; the closed form;")
    print("and classify, which first decides that the point is an equilibrium")
    game, identity = Game(30, 30), np.eye(30, dtype=int)
    stars = np.kron(np.eye(10, dtype=int), [[1, 1, 0], [0, 0, 1], [0, 0, 1]])
    supports = {
        "perfect signalling": identity,
        "stars": stars,
        "complete graph": np.ones_like(identity),
        "one long cycle": identity + np.roll(identity, 1, axis=1),
        "half of the edges": sum(np.roll(identity, shift, axis=1) for shift in range(15)),
        "all but a matching": 1 - identity,
        "all but stars, with unequal degrees": 1 - stars,
    }
    for name, support in supports.items():
        x = check_support(game, support).family.sample(rng=1)
        jacobian = formulas.compute_jacobian(x, game.w_array)
        known = classify(x).spectrum
        generic_time = measure_seconds(lambda jacobian=jacobian: np.linalg.eigvals(jacobian))
        closed_form_time = measure_seconds(
            lambda known=known: replace(known).eigenvalues, repeats=20
        )
        classify_time = measure_seconds(
            wrap_with_cache_reset(lambda x=x: classify(x).eigenvalues), repeats=20
        )
        mfode_time = (
            f"{format_duration(elapsed)} ({format_speedup(generic_time, elapsed)})"
            for elapsed in (closed_form_time, classify_time)
        )
        print(f"  {name}: {format_duration(generic_time)}; {'; '.join(mfode_time)}")


def time_classify() -> None:
    print("classify with its explanation, on the counts of a run and on exact perfect signalling")
    for size in (3, 40, 200):
        noise = np.random.default_rng(size).integers(1, 20, (size, size))
        identity = np.eye(size, dtype=int)
        times = [
            format_duration(
                measure_seconds(wrap_with_cache_reset(lambda table=table: str(classify(table))))
            )
            for table in (10**6 * identity + noise, identity)
        ]
        print(f"  {size}×{size}: {times[0]}, {times[1]}")


def main() -> None:
    run_sections(
        {
            "generic": compare_with_generic,
            "sizes": time_sizes,
            "spectra": time_spectra,
            "points": time_classify,
        }
    )


if __name__ == "__main__":
    main()
