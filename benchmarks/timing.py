"""Timing and formatting helpers for the benchmarks."""

import sys
import time
from collections.abc import Callable


def measure_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum wall-clock time of `function`. Warm it up first if it compiles."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def format_duration(time_in_seconds: float) -> str:
    """Format a time with three significant digits and a suitable unit."""
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if time_in_seconds >= scale:
            value = time_in_seconds / scale
            return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
    return f"{time_in_seconds * 1e9:.3g} ns"


def format_speedup(slower: float, faster: float) -> str:
    """Format the ratio of the time `slower` to the time `faster`."""
    factor = slower / faster
    return f"{factor:,.0f}×" if factor >= 100 else f"{factor:.3g}×"


def run_sections(sections: dict[str, Callable[[], None]]) -> None:
    """Run the sections named on the command line, or all of them."""
    for name in sys.argv[1:] or sections:
        if name not in sections:
            sys.exit(f"there is no section {name!r}; choose from {', '.join(sections)}")
        sections[name]()
        print()
