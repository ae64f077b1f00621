"""The provers compared with sympy, and check_lyapunov on small and large games."""

import subprocess
import sys
from collections import Counter
from functools import partial

import sympy

from benchmarks.natural_candidates import GAMES, build_candidates
from benchmarks.timing import format_duration, format_speedup, measure_seconds, run_sections
from mfode import Game, check_lyapunov, mean_field
from mfode.proofs import (
    M1,
    Sum,
    T,
    V,
    any_prior,
    array,
    log,
    paper,
    parameter,
    prove_at_least,
    prove_game,
    signal_indices,
    state_indices,
    weighted,
    x,
)

_ALWAYS_REPORTED = ("Σx√s", "−Σx/√s", "I/H", "sum of the marginal entropies")
_FIRST_CALL_SCRIPT = """
import time
started = time.perf_counter()
from mfode.proofs import prove_all_sizes
proofs = prove_all_sizes()
print(time.perf_counter() - started, len(proofs), sum(proof.holds for proof in proofs))
"""


def time_all_sizes() -> None:
    """Time the proofs in a new process, so that nothing is cached and the imports count."""
    command = [sys.executable, "-c", _FIRST_CALL_SCRIPT]
    time, count, proved = subprocess.check_output(command, text=True).split()
    print(f"All sizes: {proved} of {count} statements proved in {format_duration(float(time))}")


def compare_with_sympy() -> None:
    """Time sympy on (9) alone, and mfode on all its statements for the game."""
    game = Game(2, 3)
    field = mean_field(game)
    H, F, p = field.H, field.F, field.p

    def prove_by_simplify() -> None:
        rate = sum(H.diff(entry) * flow for entry, flow in zip(field.x, F, strict=True))
        assert sympy.simplify(rate - p) == 0

    mfode_time = measure_seconds(lambda: _assert_game_proofs_hold(game))
    sympy_time = measure_seconds(prove_by_simplify, repeats=1)
    print(
        f"(9) at 2×3: simplify {format_duration(sympy_time)}, "
        f"mfode {format_duration(mfode_time)}: {format_speedup(sympy_time, mfode_time)}"
    )


def time_game_proofs() -> None:
    """Time all the proofs for one game."""
    rewards = [[1 + (3 * i + j * j) % 7 for j in range(5)] for i in range(7)]
    for game in (Game(3, 3), Game(7, 5, reward=rewards), Game(8, 8), Game(2, 30), Game(16, 16)):
        time = measure_seconds(lambda game=game: _assert_game_proofs_hold(game), repeats=1)
        print(f"Proofs at {game.size}{', weighted' * game.is_weighted}: {format_duration(time)}")


def time_lyapunov_checks() -> None:
    """Time one verdict of each kind."""
    for game in (Game(3, 3), Game(8, 8), Game(2, 30)):
        field = mean_field(game)
        candidates = {
            "log H + I": sympy.log(field.H) + field.I,
            "Σx²": sum(entry**2 for entry in field.x),
            "H + x/10²⁰": field.H + field.x[0] / 10**20,
            "Σx√y": sum(entry * sympy.sqrt(y) for entry, y in zip(field.x, field.y, strict=True)),
        }
        for name, candidate in candidates.items():
            verdict = check_lyapunov(game, candidate).verdict
            time = measure_seconds(lambda g=game, c=candidate: check_lyapunov(g, c), repeats=1)
            print(f"check_lyapunov at {game.size}, {name}: {verdict} in {format_duration(time)}")


def time_certificate_search() -> None:
    """Time inequalities with no certificate given. The last two are true, but stay undecided."""
    (i,), (j,) = state_indices("i"), signal_indices("j")
    f, g, H, s = array("f", i), array("g", i), paper.H, weighted.fitness(i, j)
    claims = {
        "M1 ≥ 1": (M1, 1),
        "x_i ≥ x_ij": (x[i], x[i, j]),
        "T ≥ V_i": (T, V[i]),
        "H ≥ 1": (H, 1),
        "M1 ≥ H": (M1, H),
        "N_i ≥ 1": (paper.N[i], 1),
        "H never falls": (weighted.rate(weighted.H), 0),
        "I never falls": (weighted.rate(weighted.I), 0),
        "Cauchy–Schwarz": (Sum(f[i] ** 2, i) * Sum(g[i] ** 2, i), Sum(f[i] * g[i], i) ** 2),
        "I ≥ 0": (paper.I, 0),
        "log H ≥ I": (log(H), paper.I),
        "Theorem 2.1": (any_prior.expected_change(any_prior.H), 0),
        "Σx s^a never falls": (weighted.rate(Sum(x[i, j] * s ** parameter("a", 0, 1), i, j)), 0),
        "13 ≥ M1": (13, M1),
        "H I never falls": (paper.rate(H * paper.I), 0),
        "Σx log(1 + s) never falls": (weighted.rate(Sum(x[i, j] * log(1 + s), i, j)), 0),
    }
    for name, sides in claims.items():
        print(f"{name}: {_time_verdict(partial(prove_at_least, *sides))[1]}")


def count_undecided_candidates() -> None:
    """Print the share of the natural candidates that stays undecided."""
    verdicts: Counter[str] = Counter()
    for size, game in GAMES.items():
        for name, candidate in build_candidates(game).items():
            verdict, summary = _time_verdict(partial(check_lyapunov, game, candidate))
            verdicts[verdict] += 1
            if verdict == "undecided" or name in _ALWAYS_REPORTED:
                print(f"{name} at {size}: {summary}")
    share = verdicts["undecided"] / verdicts.total()
    print(
        ", ".join(f"{n} {verdict}" for verdict, n in verdicts.items()), f"({share:.1%} undecided)"
    )


def _time_verdict(decide: partial) -> tuple[str, str]:
    results = []
    time = measure_seconds(lambda: results.append(decide()), repeats=1)
    return results[0].verdict, f"{results[0].verdict} in {format_duration(time)}"


def _assert_game_proofs_hold(game: Game) -> None:
    assert all(proof.holds for proof in prove_game(game))


def main() -> None:
    """Run the sections named on the command line, or all of them."""
    run_sections(
        {
            "all-sizes": time_all_sizes,
            "sympy": compare_with_sympy,
            "one-game": time_game_proofs,
            "lyapunov": time_lyapunov_checks,
            "certificates": time_certificate_search,
            "candidates": count_undecided_candidates,
        }
    )


if __name__ == "__main__":
    main()
