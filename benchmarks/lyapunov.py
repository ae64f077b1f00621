"""Proofs for models, and the search for Lyapunov functions."""

from functools import partial

import networkx as nx
import sympy

from benchmarks.timing import format_duration, measure_seconds, run_sections
from mfode import Game, Model, find_lyapunov, mean_field, models, verify
from mfode.networks import make_network_model, make_population_model


def time_model_ledgers() -> None:
    """Time the whole ledger, with the symbolic field that it needs. The target is 10 s each."""
    _time_ledgers([models.two_senders(), models.chain(3), models.sim_max(20, 3)])


def time_shared_ledgers() -> None:
    """Time the ledgers of a network and of two populations. The target is 5 s each."""
    grid = nx.grid_2d_graph(20, 20)
    populations = [make_population_model(grid, Game(2, 2), shared) for shared in (False, True)]
    _time_ledgers([make_network_model(nx.petersen_graph()), *populations])


def _time_ledgers(sources: list[Model]) -> None:
    for model in sources:
        ledgers = []
        time = measure_seconds(
            lambda m=model, out=ledgers: out.append(verify(m, progress=False)), repeats=1
        )
        print(f"verify in {format_duration(time)}. {ledgers[0].summary}")


def time_search() -> None:
    """Time one verdict of each kind at 3×3. The target is 5 s, or 30 s if undecided."""
    game = Game(3, 3)
    field = mean_field(game)
    squares = sum(entry**2 for entry in field.x)
    states = sum(sum(field.x[i, :]) ** 2 for i in range(3))
    gains = list(field.x.multiply_elementwise(field.y))
    spans = {
        "H + Σx², Σx², Σx_i²": [field.H + squares, squares, states],
        "H² + Σx², Σx², Σx_i²": [field.H**2 + squares, squares, states],
        "Σx², Σx_i²": [squares, states],
        "H + πΣx², Σx²": [field.H + sympy.pi * squares, squares],
        "x y on each edge, to the power 3/2": [gain ** sympy.Rational(3, 2) for gain in gains],
    }
    for name, terms in spans.items():
        find = partial(find_lyapunov, game, terms)
        print(
            f"find_lyapunov, {name}: {find().verdict} in "
            f"{format_duration(measure_seconds(find, repeats=1))}"
        )


def main() -> None:
    """Run the sections named on the command line, or all of them."""
    run_sections(
        {"models": time_model_ledgers, "shared": time_shared_ledgers, "search": time_search}
    )


if __name__ == "__main__":
    main()
