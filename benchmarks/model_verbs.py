"""The time of each public function on models that nothing was tuned to, and of the commands."""

import tempfile
from contextlib import chdir
from functools import partial

import numpy as np
import sympy

import mfode
from benchmarks.everything import print_row, run_mfode
from benchmarks.timing import format_duration, measure_seconds, run_sections
from mfode import LimitError, models, ode
from mfode.cli.model_arguments import build_game_or_model

MODELS = ("logic:gate=xor", "chain:length=4,states=3", "two-senders:states=6,signals=3")
MODELS += ("sim-max:states=9,signals=4", "sim-max:states=100,signals=8")
TIMES = np.linspace(0, 20, 50)


def sample_start(model):
    """Return random weights for each choice."""
    rng = np.random.default_rng(1)
    return {choice.name: rng.random(choice.shape) for choice in model.choices}


MODEL_JOBS = {
    "`mean_field(...).F`": lambda model: mfode.mean_field(model).F,
    "`verify`": mfode.verify,
    "`equilibria(stable=True)`": lambda model: mfode.equilibria(model, stable=True),
    "`classify`": lambda model: mfode.classify(sample_start(model), model),
    "`flow`": lambda model: mfode.flow(model, sample_start(model), TIMES),
    "`basins`, 4 starts": lambda model: ode.basins(model, 4, rng=1, horizon=100),
    "`check_lyapunov` of H": lambda model: mfode.check_lyapunov(model, mfode.mean_field(model).H),
    "`simulate` and `outcomes`, 100 runs of 10⁵ rounds": lambda model: mfode.simulate(
        model, 10**5, 100, rng=1
    ).outcomes(),
}
RUN_JOBS = {
    '`outcomes(by="play")`, shown': lambda runs: str(runs.outcomes(by="play")),
    '`outcomes(by="family")`, shown': lambda runs: str(runs.outcomes(by="family")),
    "`save` and `load`": lambda runs: (runs.save("runs.nc"), mfode.load("runs.nc")),
}
COMMANDS = ("verify", "equilibria --stable", "simulate --rounds 1e5 --runs 100")


def time_job(job):
    """Return the job's time as text, or that it exceeds a limit."""
    try:
        return format_duration(measure_seconds(job, repeats=1))
    except LimitError:
        return "over limit"


def time_model_jobs():
    """Time each function once, after a warm-up on a small model for importing and compiling."""
    for text in MODELS:  # Each has its own stepper.
        mfode.simulate(build_game_or_model(text), 10**5, 100, rng=1)
    print_row("In Python", *MODELS)
    for name, job in MODEL_JOBS.items():
        job(models.chain())
        print_row(name, *(time_job(lambda: job(build_game_or_model(text))) for text in MODELS))  # noqa: B023


def time_run_jobs():
    """Time functions of many short runs, which still have many distinct modal profiles."""
    all_models = [models.chain(), *map(build_game_or_model, MODELS)]
    print_row("On 1,000 runs of 2,000 rounds", *MODELS)
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for name, job in RUN_JOBS.items():
            first, *batches = (mfode.simulate(model, 2000, 1000, rng=1) for model in all_models)
            job(first)
            print_row(name, *(time_job(partial(job, runs)) for runs in batches))


def time_other_jobs():
    """Time functions for small models, or with their defaults."""
    c, widths = sympy.Symbol("c"), {"width": list(range(1, 31))}
    graded = models.sender_receiver([[1, c, 0], [c, 1, c], [0, c, 1]], 3)
    sweep = partial(mfode.sweep, models.sim_max, parameters=widths, rounds=1000, runs=100, rng=1)
    sweep()
    jobs = {
        "`equilibria` of sim-max:states=5,signals=3": partial(mfode.equilibria, models.sim_max(5)),
        "`bifurcations` of a 3×3×3 game": partial(mfode.bifurcations, graded, c, (0, 1)),
        "`basins` of sim-max, 1,000 starts": partial(ode.basins, models.sim_max(), rng=1),
        "`sweep` of sim-max over 30 widths": sweep,
    }
    for name, job in jobs.items():
        print_row(name, time_job(job))


def time_commands():
    """Time each command in a new process."""
    print_row("As a command", *MODELS)
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for command in COMMANDS:
            name, *options = command.split()
            cells = (time_job(lambda: run_mfode(name, text, *options)) for text in MODELS)  # noqa: B023
            print_row(f"`{command}`", *cells)


if __name__ == "__main__":
    run_sections(
        {
            "python": time_model_jobs,
            "runs": time_run_jobs,
            "others": time_other_jobs,
            "commands": time_commands,
        }
    )
