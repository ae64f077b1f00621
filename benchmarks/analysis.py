"""The time of ``mfode analyze`` from the command line, and its overhead over the runs alone."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import format_duration, measure_seconds, run_sections

CUSTOM_MODEL_SOURCE = """
from mfode import Chance, Choice, Model
sky = Chance("sky", 3, [0.3, 0.3, 0.4])
call = Choice("call", 3, sees=[sky])
heard = Chance("heard", 3, [[0.9, 0.05, 0.05], [0.05, 0.9, 0.05], [0.05, 0.05, 0.9]], sees=[call])
plan = Choice("plan", 4, sees=[heard])
model = Model([sky, call, heard, plan], lambda sky, plan: 0.5 if plan == 3 else sky == plan)
"""


def run_mfode(arguments: str, **environment: str) -> dict:
    """Run a command in a new process and an empty directory, and return its JSON."""
    command = [sys.executable, "-m", "mfode", *arguments.split(), "--seed", "1", "--json"]
    with tempfile.TemporaryDirectory() as directory:
        completed = subprocess.run(
            command, cwd=directory, env=os.environ | environment, capture_output=True, check=True
        )
    return json.loads(completed.stdout)


def time_analysis(game: str, **environment: str) -> float:
    """Print the time of one analysis with the default effort, and return it."""
    results = []
    time = measure_seconds(
        lambda: results.append(run_mfode(f"analyze {game}", **environment)), repeats=1
    )
    print(f"analyze {game}: {format_duration(time)}, {results[0]['simulation']['runs']:,} runs")
    return time


def time_default_analysis() -> None:
    """Time the analysis of the 3×3 game, and its runs alone."""
    run_mfode("analyze 2x2 --runs 20")
    analysis_time = time_analysis("3x3")
    simulation_time = measure_seconds(
        lambda: run_mfode("simulate 3x3 --rounds 1e9 --runs 10000"), repeats=1
    )
    print(
        f"simulate, the same runs alone: {format_duration(simulation_time)}, "
        f"{simulation_time / analysis_time:.0%} of the analysis"
    )


def time_other_games() -> None:
    """Time large, non-square and weighted games."""
    for game in ("8x8", "2x30", "30x2", "40x40", "3x3 --prior 0.35,0.33,0.32"):
        time_analysis(game)


def time_models(empty_caches: bool) -> None:
    """Time two built-in models and one from a file, with empty or warm caches."""
    print("With empty caches (target: 45 s):" if empty_caches else "Once compiled (target: 15 s):")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "forecast.py")
        path.write_text(CUSTOM_MODEL_SOURCE)
        for index, model in enumerate(("two-senders", "sim-max:states=20,signals=3", str(path))):
            caches = dict.fromkeys(("NUMBA_CACHE_DIR", "MPLCONFIGDIR"), f"{directory}/{index}")
            if not empty_caches:
                run_mfode(f"analyze {model} --runs 20")
            time_analysis(model, **(caches if empty_caches else {}))


def measure_cpu_seconds(arguments: str) -> tuple[float, dict]:
    """Return the CPU time of a command, over all its threads, and its JSON."""
    before = os.times()
    data = run_mfode(arguments)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4]), data


def compare_graph_models() -> None:
    """Compare the CPU times of a network and a population with that of two senders."""
    print("CPU time once compiled (target: at most twice that of two-senders):")
    reference_time = 0.0
    for model in ("two-senders", "petersen", "3x3 --population grid:20x20"):
        run_mfode(f"analyze {model} --runs 20")
        time, data = measure_cpu_seconds(f"analyze {model}")
        reference_time, simulation = reference_time or time, data["simulation"]
        print(
            f"analyze {model}: {format_duration(time)}, {time / reference_time:.2f}×, "
            f"{simulation['runs']:,} runs of {simulation['rounds']:,} rounds"
        )


def time_large_graphs() -> None:
    """Time a network of 400 vertices and a population of 10,000 agents."""
    for model in ("grid:20x20", "3x3 --population grid:100x100"):
        time_analysis(model)


def time_first_use() -> None:
    """Time the 3×3 game with empty caches."""
    print("With empty caches:")
    with tempfile.TemporaryDirectory() as cache:
        time_analysis("3x3", NUMBA_CACHE_DIR=cache, MPLCONFIGDIR=cache)


def main() -> None:
    """Run the sections named on the command line, or all of them."""
    run_sections(
        {
            "main": time_default_analysis,
            "games": time_other_games,
            "first": time_first_use,
            "models": partial(time_models, False),
            "graphs": compare_graph_models,
            "large-graphs": time_large_graphs,
            "first-models": partial(time_models, True),
        }
    )


if __name__ == "__main__":
    main()
