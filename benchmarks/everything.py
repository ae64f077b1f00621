"""The time of every public function and command, on shapes that nothing was tuned to.

A job's parameters name its inputs, which `Inputs` builds before timing starts. Each job is run
once on a 2×2 game first, so that importing and compiling count only in the commands' times.
"""

import inspect
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import cached_property, partial
from itertools import islice

import numpy as np

import mfode
from benchmarks.timing import format_duration, measure_seconds, run_sections
from mfode import Game, LimitError, equilibrium, ode, plots, proofs, strategies, sweeps, urn

GAMES = {
    "3×3": Game(3, 3),
    "7×5": Game(7, 5),
    "7×5, nonuniform prior": Game(7, 5, prior=[0.2] * 3 + [0.1] * 4),
    "2×30": Game(2, 30),
    "30×2": Game(30, 2),
    "40×40": Game(40, 40),
}
TIMES = np.linspace(0, 20, 50)
STARTUP_TARGET_SECONDS = {"import mfode": 0.1, "mfode --help": 0.3, "mfode equilibria 3x3": 1.5}


def make_lazy_input(make):
    """Return an input that is built on first use, from the inputs that `make` names."""
    return cached_property(lambda inputs: inputs.bind(make)())


def sample_points(game, count):
    """Return `count` uniform points of the simplex."""
    weights = np.random.default_rng(1).standard_exponential((count, *game.shape))
    return weights / weights.sum(axis=(1, 2), keepdims=True)


def run_small_sweep(game, rounds=(100, 1000, 10_000)):
    """Run a sweep with four cells of 20 runs."""
    return mfode.sweep(game, rounds=rounds, initial=[0.1, 1, 10, 100], runs=20, rng=1)


class Inputs:
    """The lazily built inputs of the jobs on one game."""

    def __init__(self, game):
        self.game = game

    def bind(self, job):
        """Return `job` bound to the inputs that its parameters name."""
        return partial(job, *(getattr(self, name) for name in inspect.signature(job).parameters))

    field = make_lazy_input(lambda game: mfode.mean_field(game))
    points = make_lazy_input(lambda game: sample_points(game, 1000))
    point = make_lazy_input(lambda points: points[0])
    stable = make_lazy_input(lambda game: mfode.stable_graphs(game))
    support = make_lazy_input(lambda stable: stable.support(stable.count // 3))
    family = make_lazy_input(lambda game, support: equilibrium.check_support(game, support).family)
    x = make_lazy_input(lambda family: family.point.astype(float))
    pair = make_lazy_input(lambda x: strategies.strategies_of(x))
    census = make_lazy_input(lambda game: mfode.equilibria(game))
    runs = make_lazy_input(lambda game: mfode.simulate(game, 10**6, 50, rng=1, record=20))
    outcomes = make_lazy_input(lambda runs: runs.outcomes())
    later = make_lazy_input(lambda runs: runs.extend(10**7).outcomes())
    flow = make_lazy_input(lambda game, point: mfode.flow(game, point, TIMES))
    basins = make_lazy_input(lambda game: ode.basins(game, 50, rng=1))
    connections = make_lazy_input(
        lambda game, census: ode.connections(game, census[-4:], samples=20, rng=1)
    )
    sweep = make_lazy_input(lambda game: run_small_sweep(game))


def integrate_replicator(game):
    """Integrate the replicator dynamics from non-uniform populations."""
    states, signals = game.shape
    # The counts are capped only so that a game past the limit raises `LimitError`.
    counts = (min(signals**states, 10**6), min(states**signals, 10**6))
    return ode.replicator(game, *map(np.random.default_rng(1).random, counts), TIMES)


def prove_identity():
    """Prove that H is the mean efficiency of the states, in the sum calculus."""
    i, _ = proofs.state_indices("i k")
    return proofs.prove(proofs.Sum(proofs.x[i] * proofs.paper.N[i], i), proofs.paper.H)


MODEL = {
    "`Game`, from a matrix of floats": lambda game, point: Game(*game.shape, initial=point),
    "`mean_field`: H and F in sympy": lambda field: (field.H, field.F),
    "y, N and I in sympy": lambda field: (field.y, field.N, field.I),
    "p in sympy": lambda field: field.p,
    "the Jacobian in sympy": lambda field: field.jacobian,
    "F at 1,000 points": lambda field, points: field.numeric.F(points),
    "p at 1,000 points": lambda field, points: field.numeric.p(points),
    "the Jacobian at a point": lambda field, point: field.numeric.jacobian(point),
    "F at an exact point": lambda field, game: field.exact.F(game.initial),
}
PROOFS = {
    "`prove_game`": lambda game: proofs.prove_game(game),
    "`expected_increment`": lambda game: proofs.expected_increment(game),
    "`check_submartingale`": lambda game: proofs.check_submartingale(game),
    "`check_lyapunov`, proved": lambda game, field: mfode.check_lyapunov(game, field.H),
    "`check_lyapunov`, refuted": lambda game, field: mfode.check_lyapunov(game, field.x[0]),
}
EQUILIBRIA = {
    "`equilibria`": lambda game: mfode.equilibria(game),
    "`equilibria`, on the boundary": lambda game: mfode.equilibria(game, "boundary"),
    "`equilibria`, stable": lambda game: mfode.equilibria(game, stable=True),
    "a census as a table": lambda census: census.to_csv(),
    "`check_support`": lambda game, support: equilibrium.check_support(game, support),
    "`classify`, an equilibrium": lambda game, x: str(mfode.classify(x, game)),
    "`classify`, another point": lambda game, point: str(mfode.classify(point, game)),
    "`spectrum`": lambda game, x: equilibrium.spectrum(x, game).numeric,
    "1,000 points of a family": lambda family: family.sample(1000, rng=1),
    "its extreme points": lambda family: family.extreme_points(),
    "its symbolic spectrum": lambda family: family.parametrisation.eigenvalues(),
    "ten of its relabellings": lambda family: list(islice(family.members(), 10)),
    "`stable_graphs`, counted by H": lambda game: mfode.stable_graphs(game).count_by_H,
    "their classes, counted": lambda stable: stable.classes.count,
    "100 of them, sampled": lambda stable: stable.sample(100, rng=1),
    "`graph_class`": lambda game, support: equilibrium.stable.graph_class(game, support).label,
    "`check_property_p`": lambda support: equilibrium.stable.check_property_p(support),
}
STRATEGIES = {
    "`strategies_of`": lambda x: strategies.strategies_of(x),
    "`point_of`": lambda game, pair: strategies.point_of(*pair, game),
    "`payoff`": lambda game, pair: strategies.payoff(*pair, game),
    "`symmetric_payoff`": lambda game, pair: strategies.symmetric_payoff(pair, pair, game),
    "`classify_strategy`": lambda game, pair: mfode.classify_strategy(*pair, game),
    "`pure_nash_equilibria`, counted": lambda game: strategies.pure_nash_equilibria(game).count,
    "`payoff_matrices`": lambda game: strategies.payoff_matrices(game),
    "`write_nfg`": lambda game: strategies.write_nfg(game, "game.nfg"),
}
SIMULATION = {
    "`simulate`, 1 run of 1,000": lambda game: mfode.simulate(game, 1000, rng=1),
    "1,000 runs of 1,000": lambda game: mfode.simulate(game, 1000, 1000, rng=1),
    "20 runs of 10⁶": lambda game: mfode.simulate(game, 10**6, 20, rng=1),
    "20 runs of 10¹²": lambda game: mfode.simulate(game, 10**12, 20, rng=1),
    "10⁶ rounds, stepped": lambda game: mfode.simulate(game, 10**6, rng=1, method="step"),
    **{
        f"10⁶ rounds of {rule}": partial(
            lambda rule, game: mfode.simulate(game, 10**6, rng=1, rule=rule), rule
        )
        for rule in mfode.rules.RULES
        if rule != "roth-erev"
    },
    "50 runs with 20 records: every measure": lambda runs: [
        runs.record.measure(name) for name in urn.MEASURES if name != "tested_success"
    ],
    "their outcomes": lambda runs: str(runs.outcomes()),
    "their summary and table": lambda runs: (runs.summary(), runs.table()),
    "their tested success": lambda runs: runs.tested_success(),
    "extended to 10⁷": lambda runs: runs.extend(10**7),
    "one replayed": lambda runs: runs.replay(7, record="log"),
    "saved, then `load`": lambda runs: (runs.save("runs.nc"), mfode.load("runs.nc")),
    "`sweep`, 80 runs of 10⁴": lambda game: run_small_sweep(game),
    "`sweep_table`, `long_table`": lambda sweep: (
        sweeps.sweep_table(sweep),
        sweeps.long_table(sweep),
    ),
}
FLOW = {
    "`flow`, 1 start to time 20": lambda game, point: mfode.flow(game, point, TIMES).H,
    "100 starts": lambda game, points: mfode.flow(game, points[:100], TIMES).H,
    "1 start to 10¹² rounds": lambda game, point: mfode.flow(game, point, rounds=10**12).H,
    "`basins`, 100 starts": lambda game: ode.basins(game, 100, rng=1).shares,
    "`connections`, 4 families": lambda game, census: (
        ode.connections(game, census[-4:], rng=1).edges
    ),
    "`replicator`": integrate_replicator,
    "`replicator_basins`, 2 starts to time 100": lambda game: (
        ode.replicator_basins(game, 2, rng=1, horizon=100).shares
    ),
}
PLOT_JOBS = {
    "graph": lambda family: plots.graph(family),
    "atlas": lambda census: plots.atlas(census),
    "spectra": lambda family: plots.spectra(family),
    "strategy_heat_map": lambda game, pair: plots.strategy_heat_map(pair[0], game),
    "run_curves": lambda runs: plots.run_curves(runs),
    "run_paths": lambda runs: plots.run_paths(runs),
    "weight_growth": lambda runs: plots.weight_growth(runs),
    "limit_law": lambda outcomes: plots.limit_law(outcomes),
    "limit_law_by_horizon": lambda outcomes, later: plots.limit_law_by_horizon([outcomes, later]),
    "flow_curves": lambda flow: plots.flow_curves(flow),
    "basin_shares": lambda basins: plots.basin_shares(basins),
    "connection_diagram": lambda connections: plots.connection_diagram(connections),
    "slice_portrait": lambda game, points: plots.slice_portrait(points[:3], game),
    "sweep_curves": lambda sweep: plots.sweep_curves(sweep),
    "sweep_heat_map": lambda sweep: plots.sweep_heat_map(sweep),
}


def make_svg_job(draw):
    """Return a job with the inputs of `draw` that also renders its figure."""

    def run_job(*inputs):
        with plots.off_screen():
            return plots.render(draw(*inputs), "svg")

    run_job.__signature__ = inspect.signature(draw)
    return run_job


PLOTS = {f"`{name}`": make_svg_job(draw) for name, draw in PLOT_JOBS.items()}
PLOTS["`tikz`"] = lambda family: plots.tikz(family)


def run_mfode(*arguments):
    """Run a command in a new process. Raise `LimitError` if it exceeds a size limit."""
    completed = subprocess.run([sys.executable, "-m", "mfode", *arguments], capture_output=True)
    if completed.returncode == 2 and any(
        marker in completed.stderr for marker in (b"limit", b"out of reach")
    ):
        raise LimitError(completed.stderr.decode())
    completed.check_returncode()


def make_command_job(text):
    """Return a job that runs ``mfode TEXT`` on a game, or on a file of one of its equilibria."""

    def run_job(game, x):
        np.savetxt("x.csv", x, delimiter=",")
        prior = [] if game.has_uniform_prior else ["--prior", ",".join(map(str, game.prior))]
        run_mfode(*text.replace("SIZE", game.size).split(), *prior)

    return run_job


COMMANDS = {
    f"`{text}`": make_command_job(text)
    for text in (
        "equilibria SIZE",
        "equilibria SIZE --stable --count",
        "classify x.csv",
        "verify SIZE",
        "simulate SIZE --rounds 1e9 --runs 100",
        "sweep SIZE --rounds 1e3,1e6 --runs 100",
        "analyze SIZE --runs 100",
    )
}
FIXED_SIZE_JOBS = {
    "`prove_all_sizes`": lambda: proofs.prove_all_sizes(),
    "`prove`, one identity": prove_identity,
    "`simplex_portrait`, 2×2": make_svg_job(lambda: plots.simplex_portrait(Game(2, 2))),
    "`mfode verify`": lambda: run_mfode("verify"),
    "`mfode figures`": lambda: run_mfode("figures"),
}


def print_row(*cells):
    """Print one row of a Markdown table."""
    print("|", " | ".join(cells), "|", flush=True)


def time_job(job, inputs, repeats):
    """Return one cell: the job's time, or that it or one of its inputs exceeds a limit."""
    try:
        return format_duration(measure_seconds(inputs.bind(job), repeats))
    except LimitError:
        return "over limit"


def time_jobs(title, jobs):
    """Print a table with a row for each job and a column for each game."""
    print_row(title, *GAMES)
    print_row("---", *["--:"] * len(GAMES))
    warm_up, columns = Inputs(Game(2, 2, prior=[0.7, 0.3])), list(map(Inputs, GAMES.values()))
    repeats = 2 if jobs is SIMULATION else 1  # a stepper is compiled for each size
    for name, job in jobs.items():
        if jobs is not COMMANDS:
            warm_up.bind(job)()
        print_row(name, *(time_job(job, inputs, repeats) for inputs in columns))


def time_startup():
    """Print the minimum time of five new processes, including interpreter startup."""
    print_row("Starting", "Time", "Target")
    print_row("---", "--:", "--:")
    for text, target in STARTUP_TARGET_SECONDS.items():
        arguments = ["-c", text] if text.startswith("import") else ["-m", *text.split()]
        job = partial(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True)
        print_row(
            f"`{text}`", format_duration(measure_seconds(job, repeats=5)), f"under {target} s"
        )


def time_fixed_size_jobs():
    """Time the jobs whose size is fixed."""
    print_row("Without a game", "Time")
    print_row("---", "--:")
    for name, job in FIXED_SIZE_JOBS.items():
        print_row(name, format_duration(measure_seconds(job, repeats=1)))


def main():
    """Run the sections named on the command line, or all of them."""
    tables = {
        "model": partial(time_jobs, "The model", MODEL),
        "proofs": partial(time_jobs, "Proofs", PROOFS),
        "equilibria": partial(time_jobs, "Equilibria", EQUILIBRIA),
        "strategies": partial(time_jobs, "Strategies", STRATEGIES),
        "simulation": partial(time_jobs, "Simulation", SIMULATION),
        "flow": partial(time_jobs, "The flow", FLOW),
        "plots": partial(time_jobs, "Plots, as SVG", PLOTS),
        "commands": partial(time_jobs, "Commands, in a new process", COMMANDS),
    }
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        run_sections({"start": time_startup, **tables, "fixed": time_fixed_size_jobs})


if __name__ == "__main__":
    main()
