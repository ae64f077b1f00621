"""Every Nash equilibrium of a sender and a receiver, and `bifurcations`."""

from itertools import product

import numpy as np
import sympy
from scipy.optimize import linprog

from benchmarks.timing import format_duration, format_speedup, measure_seconds, run_sections
from mfode import Game, bifurcations, equilibria, models


def make_safe_act_model(payoff: object) -> object:
    return models.sender_receiver([[*row, payoff] for row in np.eye(3, dtype=int).tolist()], 3)


def can_make_best_replies(gains: np.ndarray, used: np.ndarray, requested: np.ndarray) -> bool:
    """Return whether positive shares of `used` options make the `requested` ones best replies."""
    gaps = np.concatenate(
        [
            (G[:, None] - G[row]).reshape(-1, *G.shape[1:])
            for G, row in zip(gains, requested, strict=True)
        ]
    )[:, used]
    urns = np.equal.outer(range(len(used)), np.nonzero(used)[0]).astype(float)
    costs, sums = np.zeros(used.sum()), urns - urns[0]
    return linprog(costs, gaps, np.zeros(len(gaps)), sums, np.zeros(len(sums)), (1, None)).success


def count_supports_by_highs(payoff: np.ndarray, signals: int) -> int:
    """Count the pairs of supports that carry an equilibrium, in floating point."""
    states, acts = payoff.shape
    senders = np.einsum("sa,mn->smna", payoff, np.eye(signals))
    receivers = senders.transpose(1, 3, 0, 2)

    def enumerate_supports(urns: int, options: int) -> list[np.ndarray]:
        return list(
            map(np.array, product(list(product((False, True), repeat=options))[1:], repeat=urns))
        )

    return sum(
        can_make_best_replies(senders, Q, P) and can_make_best_replies(receivers, P, Q)
        for P, Q in product(enumerate_supports(states, signals), enumerate_supports(signals, acts))
    )


def compare_with_generic() -> None:
    print("All Nash families with their verdicts, compared with HiGHS on every pair of supports")
    payoff = np.array([[5, 0, 0, 3], [0, 5, 0, 3], [0, 0, 5, 3]])
    model = models.sender_receiver(payoff, 2)
    mfode_time = measure_seconds(lambda: equilibria(model))
    generic_time = measure_seconds(lambda: count_supports_by_highs(payoff, 2), repeats=1)
    print(
        f"  3×2×4: {format_duration(mfode_time)} against {format_duration(generic_time)}, "
        f"{format_speedup(generic_time, mfode_time)}"
    )


def time_sizes() -> None:
    print("All Nash families. The target for 3 states, 3 signals and 4 acts is 20 s")
    payoffs = np.random.default_rng(1).integers(1, 100, (2, 3, 3, 4))
    cases = {
        "3×3×4, a safe act": make_safe_act_model("3/5"),
        "3×3×4, random interests": models.sender_receiver(payoffs[0], 3, None, payoffs[1]),
        "3×3×4, all payoffs equal": models.sender_receiver(np.ones((3, 4)), 3),
        "the 4×4 game": Game(4, 4).model,
        "similarity, 5×3×5": models.sim_max(5, 3),
    }
    for name, model in cases.items():
        families = []
        elapsed = measure_seconds(
            lambda model=model, families=families: families.extend(equilibria(model)), repeats=1
        )
        print(f"  {name}: {format_duration(elapsed)} ({len(families):,} families)")


def time_bifurcations() -> None:
    print("bifurcations")
    t = sympy.Symbol("t")
    cases = {
        "the cost of a signal": (models.costly_signal(t), 3),
        "the 3×3 game's prior": (Game(3, 3, prior=[t, (1 - t) / 2, (1 - t) / 2]), 1),
        "3×3×4, the safe act's payoff": (make_safe_act_model(t), 2),
    }
    for name, (model, high) in cases.items():
        elapsed = measure_seconds(
            lambda model=model, high=high: bifurcations(model, t, (0, high)), repeats=1
        )
        print(f"  {name}: {format_duration(elapsed)}")


def main() -> None:
    run_sections(
        {"generic": compare_with_generic, "sizes": time_sizes, "bifurcations": time_bifurcations}
    )


if __name__ == "__main__":
    main()
