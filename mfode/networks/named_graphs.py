"""The graphs that have a name, such as ``cycle:10``. Each size is checked before building."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from mfode.base.numbers import to_count, to_fraction
from mfode.errors import InputError
from mfode.networks.graph_input import GraphLimits

# The exponent that bounds a vertex count of the form 2**n, far above any limit.
_MAX_EXPONENT = 64


class GraphFamily(NamedTuple):
    """A family of graphs.

    `minima` has the minimum of each integer parameter, and None for a probability. `count_size`
    returns the numbers of vertices and edges, and `generator` names the function of networkx.
    """

    example: str
    minima: dict[str, int | None]
    count_size: Callable[..., tuple[int, int]]
    generator: str
    is_random: bool = False


def _count_tree(branching: int, height: int) -> tuple[int, int]:
    vertex_count = (branching ** (min(height, _MAX_EXPONENT) + 1) - 1) // (branching - 1)
    return vertex_count, vertex_count - 1


def _count_hypercube(dimension: int) -> tuple[int, int]:
    vertex_count = 2 ** min(dimension, _MAX_EXPONENT)
    return vertex_count, dimension * vertex_count // 2


def _count_regular(vertex_count: int, degree: int) -> tuple[int, int]:
    if degree >= vertex_count or vertex_count * degree % 2:
        raise InputError("DEGREE must be less than VERTICES, and their product must be even")
    return vertex_count, vertex_count * degree // 2


def _count_small_world(vertex_count: int, degree: int, probability: Any) -> tuple[int, int]:
    if degree % 2:
        raise InputError(f"DEGREE must be even, not {degree}")
    return _count_regular(vertex_count, degree)


def _count_scale_free(vertex_count: int, link_count: int) -> tuple[int, int]:
    if link_count >= vertex_count:
        raise InputError("LINKS must be less than VERTICES")
    return vertex_count, (vertex_count - link_count) * link_count


FAMILIES = {
    "path": GraphFamily("10", {"VERTICES": 2}, lambda n: (n, n - 1), "path_graph"),
    "cycle": GraphFamily("10", {"VERTICES": 3}, lambda n: (n, n), "cycle_graph"),
    "complete": GraphFamily("6", {"VERTICES": 2}, lambda n: (n, math.comb(n, 2)), "complete_graph"),
    "star": GraphFamily("5", {"LEAVES": 1}, lambda n: (n + 1, n), "star_graph"),
    "wheel": GraphFamily("6", {"VERTICES": 4}, lambda n: (n, 2 * n - 2), "wheel_graph"),
    "bipartite": GraphFamily(
        "3x4", {"LEFT": 1, "RIGHT": 1}, lambda m, n: (m + n, m * n), "complete_bipartite_graph"
    ),
    "grid": GraphFamily(
        "20x20", {"ROWS": 1, "COLUMNS": 1}, lambda m, n: (m * n, 2 * m * n - m - n), "grid_2d_graph"
    ),
    "torus": GraphFamily(
        "20x20", {"ROWS": 3, "COLUMNS": 3}, lambda m, n: (m * n, 2 * m * n), "grid_2d_graph"
    ),
    "hypercube": GraphFamily("3", {"DIMENSION": 1}, _count_hypercube, "hypercube_graph"),
    "tree": GraphFamily("2,3", {"BRANCHING": 2, "HEIGHT": 1}, _count_tree, "balanced_tree"),
    "petersen": GraphFamily("", {}, lambda: (10, 15), "petersen_graph"),
    "random": GraphFamily(
        "100,0.1",
        {"VERTICES": 2, "PROBABILITY": None},
        lambda n, probability: (n, round(math.comb(n, 2) * probability)),
        "fast_gnp_random_graph",
        is_random=True,
    ),
    "regular": GraphFamily(
        "100,3", {"VERTICES": 2, "DEGREE": 1}, _count_regular, "random_regular_graph", True
    ),
    "small-world": GraphFamily(
        "100,4,0.1",
        {"VERTICES": 3, "DEGREE": 2, "PROBABILITY": None},
        _count_small_world,
        "watts_strogatz_graph",
        is_random=True,
    ),
    "scale-free": GraphFamily(
        "100,2", {"VERTICES": 2, "LINKS": 1}, _count_scale_free, "barabasi_albert_graph", True
    ),
}


def find_family_name(text: str) -> str | None:
    """Return the key of `FAMILIES` that `text` starts with, in any case, or None."""
    name = text.partition(":")[0].strip().lower().replace("_", "-")
    return name if name in FAMILIES else None


def build_named_graph(name: str, argument_text: str, limits: GraphLimits) -> Any:
    """Build the graph of the family `name`, whose parameters are in `argument_text`."""
    family = FAMILIES[name]
    cells = [cell.strip() for cell in re.split("[,xX×]", argument_text) if argument_text.strip()]
    seed_match = re.fullmatch(r"seed\s*=(.*)", cells[-1]) if family.is_random and cells else None
    cells = cells[:-1] if seed_match else cells
    separator = "x" if "x" in family.example else ","
    if len(cells) != len(family.minima):
        usage = separator.join(family.minima) + "[,seed=SEED]" * family.is_random
        raise InputError(
            f"write {name}:{usage}, as in {name}:{family.example}"
            if usage
            else f"write {name} alone"
        )
    values = [
        _parse_probability(cell) if minimum is None else to_count(cell, title, minimum=minimum)
        for cell, (title, minimum) in zip(cells, family.minima.items(), strict=True)
    ]
    limits.check_size(*family.count_size(*values))
    seed = to_count(seed_match[1], "seed", minimum=0) if seed_match else 0
    graph = _generate_graph(name, values, {"seed": seed} if family.is_random else {})
    parameters = separator.join(map(str, values)) + f",seed={seed}" * family.is_random
    graph.name = f"{name}:{parameters}" if parameters else name
    return graph


def _parse_probability(text: str) -> float:
    probability = to_fraction(text, "PROBABILITY")
    if not 0 <= probability <= 1:
        raise InputError(f"PROBABILITY must lie from 0 to 1, not {text}")
    return float(probability)


def _generate_graph(name: str, values: list[Any], options: dict[str, Any]) -> Any:
    import networkx as nx

    generate = getattr(nx, FAMILIES[name].generator)
    if name == "torus":
        return generate(*values, periodic=True)
    if name != "regular":
        return generate(*values, **options)
    # networkx pairs half-edges by rejection, which rarely succeeds in a dense graph.
    vertex_count, degree = values
    if 2 * degree < vertex_count:
        return generate(degree, vertex_count, **options)
    return nx.complement(generate(vertex_count - 1 - degree, vertex_count, **options))
