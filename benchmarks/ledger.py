"""The ledger: ``python -m benchmarks.ledger [paper] [games] [jacobian]``."""

import subprocess
import sys
from functools import partial

import mfode
from benchmarks.timing import format_duration, format_speedup, measure_seconds, run_sections
from mfode.claims.differentiation import differentiate_field
from mfode.claims.grids import to_rationals

TARGET_SECONDS = 30


def time_verify_command(*arguments: str) -> float:
    """Return the time of ``mfode verify`` in a new process."""
    command_line = [sys.executable, "-m", "mfode", "verify", *arguments]
    return measure_seconds(
        partial(subprocess.run, command_line, check=True, capture_output=True), repeats=1
    )


def time_paper_ledger() -> None:
    """Time the whole ledger, and its parts."""
    mfode.simulate(mfode.Game(2, 2), 1000, record=[0, 10], rng=0)
    total_time = time_verify_command()
    print(
        f"mfode verify: {format_duration(total_time)}, "
        f"{format_speedup(TARGET_SECONDS, total_time)} within the target"
    )
    print(f"  --skip-statistical: {format_duration(time_verify_command('--skip-statistical'))}")
    print(f"  --claim 9: {format_duration(time_verify_command('--claim', '9'))}")


def time_game_ledgers() -> None:
    """Time the ledgers of single games, from the command line."""
    for arguments in ("2x2", "3x3", "3x3 --prior .5,.3,.2", "6x4", "7x5", "8x8", "2x30"):
        print(
            f"mfode verify {arguments}: {format_duration(time_verify_command(*arguments.split()))}"
        )


def time_jacobian() -> None:
    """Time differentiating F at one exact equilibrium, which the ledger does for every family."""
    game = mfode.Game(3, 3)
    point, field = mfode.equilibria(game)[-1].random_point(rng=0), mfode.mean_field(game)
    values = dict(zip(field.x, point.flat, strict=True))
    symbolic = field.F.reshape(9, 1).jacobian(list(field.x))
    sympy_time = measure_seconds(lambda: symbolic.subs(values), repeats=1)
    mfode_time = measure_seconds(
        lambda: differentiate_field(to_rationals(point), to_rationals(game.w))
    )
    print(
        f"3×3 Jacobian at a point: {format_duration(mfode_time)}; "
        f"substituting in sympy's {format_duration(sympy_time)}: "
        f"{format_speedup(sympy_time, mfode_time)}"
    )


def main() -> None:
    """Run the requested sections."""
    run_sections(
        {"paper": time_paper_ledger, "games": time_game_ledgers, "jacobian": time_jacobian}
    )


if __name__ == "__main__":
    main()
