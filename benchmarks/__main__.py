"""A runner for every benchmark but `limit_law`, each in its own process."""

import subprocess
import sys

MODULES = (
    "everything",
    "model_verbs",
    "analysis",
    "ledger",
    "proofs",
    "lyapunov",
    "equilibria",
    "model_equilibria",
    "stable_graphs",
    "network_graphs",
    "stable_families",
    "urn",
    "leaps",
    "stepping",
    "rules",
    "populations",
    "graph_simulation",
    "flow",
    "figures",
)


def main() -> None:
    """Run the modules named on the command line, or all of them, and report which failed."""
    failed = []
    for name in sys.argv[1:] or MODULES:
        print(f"# python -m benchmarks.{name}\n", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"these benchmarks failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
