"""The time to draw each plot, and the whole gallery: ``python -m benchmarks.figures``."""

import subprocess
import sys
import tempfile

import mfode
from benchmarks.timing import format_duration, measure_seconds, run_sections
from mfode import ode, plots


def time_plots() -> None:
    """Time each plot of a precomputed result, drawn and written as SVG."""
    print(f"{'plot, as SVG':<22}{'3×3':>10}{'7×5':>10}")
    times: dict[str, list[str]] = {}
    for game in (mfode.Game(3, 3), mfode.Game(7, 5)):
        census = mfode.equilibria(game)
        runs = mfode.simulate(game, 10**5, 300, rng=1, record="log", progress=False)
        jobs = [
            (plots.graph, census[-1]),
            (plots.atlas, census),
            (plots.spectra, census),
            (plots.connection_diagram, ode.connections(game, census[-4:], samples=20, rng=1)),
            (plots.slice_portrait, runs.x[:3]),
            (plots.run_curves, runs),
            (plots.run_paths, runs),
            (plots.weight_growth, runs),
            (plots.limit_law, runs.outcomes()),
            (plots.strategy_heat_map, runs.sender_strategy[0]),
        ]
        for plot, result in jobs:
            with plots.off_screen():
                elapsed = measure_seconds(
                    lambda plot=plot, result=result: plots.render(plot(result), "svg")
                )
            times.setdefault(plot.__name__, []).append(format_duration(elapsed))
    for name, (small, large) in times.items():
        print(f"{name:<22}{small:>10}{large:>10}")


def time_gallery() -> None:
    """Time ``mfode figures`` in a new process. Run it once beforehand, so nothing compiles."""
    with tempfile.TemporaryDirectory() as output_directory:
        command = [sys.executable, "-m", "mfode", "figures", "--out", output_directory]
        elapsed = measure_seconds(
            lambda: subprocess.run(command, check=True, capture_output=True), repeats=1
        )
    print(f"mfode figures: {format_duration(elapsed)}")


def main() -> None:
    run_sections({"plots": time_plots, "gallery": time_gallery})


if __name__ == "__main__":
    main()
