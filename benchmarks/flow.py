"""The flow against a loop over ``solve_ivp``, and a sweep against a loop over `simulate`."""

import numpy as np
from scipy.integrate import solve_ivp

import mfode
from benchmarks.timing import format_duration, format_speedup, measure_seconds, run_sections
from mfode.ode import basins, connections, replicator_basins

TIMES = np.linspace(0, 20, 11)
ACCURACY = 1e-7


def solve_with_scipy(starts, times, rtol):
    """Integrate each start in a hand-written loop, with scipy's best method for this problem."""
    shape = starts.shape[1:]

    def compute_field(_, flat):
        x = flat.reshape(shape)
        gains = x * x / (x.sum(axis=1, keepdims=True) * x.sum(axis=0))
        return (gains - x * gains.sum()).ravel()

    solutions = [
        solve_ivp(
            compute_field,
            (0, times[-1]),
            start.ravel(),
            "DOP853",
            times,
            rtol=rtol,
            atol=rtol / 100,
        )
        for start in starts
    ]
    return np.array([solution.y.T.reshape(-1, *shape) for solution in solutions])


def sample_starts(count, shape):
    edges = shape[0] * shape[1]
    return np.random.default_rng(1).dirichlet(np.ones(edges), count).reshape(count, *shape)


def find_max_tolerance(solve, reference):
    """Return the greatest power of ten with which `solve` achieves `ACCURACY`."""
    tolerances = 10.0 ** -np.arange(4, 13)
    return next(tol for tol in tolerances if np.abs(solve(tol) - reference).max() < ACCURACY)


def compare_game_flow(shape, count, sample_count):
    """Time both at the loosest tolerance that is accurate on a sample. scipy runs only that."""
    game, starts = mfode.Game(*shape), sample_starts(count, shape)
    sample = starts[:sample_count]
    reference = solve_with_scipy(sample, TIMES, 1e-13)

    def run_flow(points, **options):
        return mfode.flow(game, points, TIMES, workers=1, **options).x

    rtol = find_max_tolerance(lambda tol: solve_with_scipy(sample, TIMES, tol), reference)
    tolerance = find_max_tolerance(lambda tol: run_flow(sample, tolerance=tol), reference)
    scipy_time = (
        measure_seconds(lambda: solve_with_scipy(sample, TIMES, rtol), 2) * count / sample_count
    )
    matched_time = measure_seconds(lambda: run_flow(starts, tolerance=tolerance), 2)
    default_time = measure_seconds(lambda: run_flow(starts), 2)
    print(
        f"{count:,} at {game.size}: solve_ivp {format_duration(scipy_time)}, "
        f"flow {format_duration(matched_time)}: "
        f"{format_speedup(scipy_time, matched_time)}. By default {format_duration(default_time)}: "
        f"{format_speedup(scipy_time, default_time)}, "
        f"with an error of {np.abs(run_flow(sample) - reference).max():.0e}"
    )


def time_game_flows():
    print(f"starts integrated to time 20 with errors below {ACCURACY:g}, on one core")
    compare_game_flow((3, 3), 10_000, 60)
    compare_game_flow((3, 3), 1, 1)
    compare_game_flow((7, 5), 1_000, 20)
    compare_game_flow((2, 30), 1_000, 20)
    compare_game_flow((50, 50), 1, 1)
    game, start = mfode.Game(50, 50), sample_starts(1, (50, 50))
    print(
        "50×50, one start to time 1e9: "
        f"{format_duration(measure_seconds(lambda: mfode.flow(game, start, 1e9)))}"
    )


def solve_model_with_scipy(payoff, starts, rtol):
    """Integrate a hand-written sender-receiver field with any `payoff` by ``solve_ivp``."""
    states, signals = starts["signal"].shape[1:]

    def compute_field(_, flat):
        sender = flat[: states * signals].reshape(states, signals)
        receiver = flat[states * signals :].reshape(signals, -1)
        P, Q = (urns / urns.sum(axis=1, keepdims=True) for urns in (sender, receiver))
        gains = P * (payoff @ Q.T), Q * (P.T @ payoff)
        return np.concatenate(gains, axis=None) / states - flat

    settings = {"rtol": rtol, "atol": rtol / 100}
    solutions = (
        solve_ivp(
            compute_field, (0, TIMES[-1]), np.concatenate(start, None), "DOP853", TIMES, **settings
        )
        for start in zip(starts["signal"], starts["act"], strict=True)
    )
    return np.array([solution.y[states * signals :].T for solution in solutions])


def compare_model_flow(model, count, sample_count):
    """Time a sender-receiver model as `compare_game_flow` times a game."""
    rng, payoff = np.random.default_rng(1), model.payoff.array(("state", "act"))
    starts = {c.name: rng.dirichlet(np.ones(c.size), (count, c.situations)) for c in model.choices}
    sample = {name: array[:sample_count] for name, array in starts.items()}
    reference = solve_model_with_scipy(payoff, sample, 1e-13)

    def run_flow(points, tolerance):
        acts = mfode.flow(model, points, TIMES, tolerance=tolerance, workers=1).x["act"]
        return acts.reshape(len(acts), len(TIMES), -1)

    rtol = find_max_tolerance(lambda tol: solve_model_with_scipy(payoff, sample, tol), reference)
    tolerance = find_max_tolerance(lambda tol: run_flow(sample, tol), reference)
    scipy_time = (
        measure_seconds(lambda: solve_model_with_scipy(payoff, sample, rtol), 2)
        * count
        / sample_count
    )
    matched_time, default_time = (
        measure_seconds(lambda t=tol: run_flow(starts, t), 2) for tol in (tolerance, 1e-9)
    )
    print(
        f"{count:,} of the {model}: solve_ivp {format_duration(scipy_time)}, "
        f"flow {format_duration(matched_time)}: "
        f"{format_speedup(scipy_time, matched_time)}. By default {format_duration(default_time)}: "
        f"{format_speedup(scipy_time, default_time)}"
    )


def time_model_flows():
    print(f"starts of models integrated to time 20 with errors below {ACCURACY:g}, on one core")
    with_safe_act = mfode.models.sender_receiver(np.c_[np.eye(3), [0.6] * 3], 3)
    compare_model_flow(with_safe_act, 1_000, 20)
    compare_model_flow(with_safe_act, 1, 1)
    compare_model_flow(mfode.models.sim_max(20, 3), 200, 10)
    compare_model_flow(mfode.models.sim_max(20, 3), 1, 1)
    compare_model_flow(mfode.models.sim_max(60, 5), 10, 3)


def time_limits():
    print("limits of the starts, on one core")
    square, settings = mfode.Game(3, 3), {"rng": 1, "workers": 1}
    nonuniform_game = mfode.Game(3, 3, prior=[0.5, 0.3, 0.2])
    jobs = {
        "basins, 3×3, 10,000 starts": lambda: basins(square, **settings),
        "basins, 3×3 with a nonuniform prior, 10,000 starts": lambda: basins(
            nonuniform_game, **settings
        ),
        "basins, 7×5, 1,000 starts": lambda: basins(mfode.Game(7, 5), 1000, **settings),
        "basins, 40×40, 10 starts": lambda: basins(mfode.Game(40, 40), 10, **settings),
        "connections, 4×4": lambda: connections(mfode.Game(4, 4), **settings),
        "replicator basins, 3×3, 1,000 starts": lambda: replicator_basins(square, **settings),
    }
    for name, job in jobs.items():
        print(f"{name}: {format_duration(measure_seconds(lambda job=job: repr(job()), 2))}")


def time_sweeps():
    print("sweep, against a loop over simulate that takes the same measures, on one core")
    for sizes, weights, rounds, runs in [
        ([3, 4, 8], [1], 10**6, 300),
        ([2, 3], np.arange(1, 251) / 100, 10**3, 20),
    ]:

        def run_loop(sizes=sizes, weights=weights, rounds=rounds, runs=runs):
            for game in (mfode.Game(n, n, initial=weight) for n in sizes for weight in weights):
                result = mfode.simulate(game, rounds, runs, rng=1, workers=1)
                result.summary(thresholds=[0.8, 0.95]), result.outcomes()

        def run_sweep(sizes=sizes, weights=weights, rounds=rounds, runs=runs):
            mfode.sweep(sizes, initial=weights, rounds=rounds, runs=runs, rng=1, workers=1)

        sweep_time, loop_time = measure_seconds(run_sweep, 2), measure_seconds(run_loop, 2)
        print(
            f"{len(sizes) * len(weights)} cells of {runs} runs of {rounds:,} rounds: "
            f"sweep {format_duration(sweep_time)}, loop {format_duration(loop_time)}: "
            f"{format_speedup(loop_time, sweep_time)}"
        )


def main():
    run_sections(
        {
            "flows": time_game_flows,
            "models": time_model_flows,
            "limits": time_limits,
            "sweeps": time_sweeps,
        }
    )


if __name__ == "__main__":
    main()
