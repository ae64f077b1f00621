"""Property (P), the classes of limit graphs, and the stable graphs of a game at any size."""

from functools import singledispatch
from typing import overload

from mfode.equilibrium.rule_check import require_papers_rule
from mfode.errors import InputError
from mfode.graphs.classes import GraphClass, graph_class, graph_classes
from mfode.graphs.networkx_conversion import to_graph
from mfode.graphs.property_p import PropertyP, check_property_p, has_property_p, is_stable_support
from mfode.graphs.stable_graphs import StableClasses, StableGraphs
from mfode.model.game import Game, check_game
from mfode.model.model import Model
from mfode.networks.stable_graphs import NetworkStableGraphs
from mfode.process.factory import ProcessLike, make_process
from mfode.process.game import GameProcess
from mfode.process.general import UrnProcess
from mfode.process.network import NetworkEdgeProcess

__all__ = [
    "GraphClass",
    "PropertyP",
    "StableClasses",
    "StableGraphs",
    "check_property_p",
    "graph_class",
    "graph_classes",
    "has_property_p",
    "is_stable_support",
    "stable_graphs",
    "to_graph",
]


@overload
def stable_graphs(game: Game) -> StableGraphs: ...
@overload
def stable_graphs(game: Model) -> NetworkStableGraphs: ...
@overload
def stable_graphs(game: UrnProcess) -> StableGraphs | NetworkStableGraphs: ...
def stable_graphs(game: ProcessLike) -> StableGraphs | NetworkStableGraphs:
    """Count, number and sample the graphs of the stable equilibria off ∂Δ (Corollary 5.1).

    These are the graphs with property (P) that have w constant on each star. Results are computed
    lazily. With constant w, counting takes about m n operations on large integers.

    Parameters
    ----------
    game : Game, Model or UrnProcess
        A model must be a network, and a process must have the paper's rule.

    Returns
    -------
    StableGraphs or NetworkStableGraphs

    Examples
    --------
    >>> graphs = stable_graphs(Game(4, 4))
    >>> graphs.count, graphs.classes.count
    (184, 3)
    """
    process = make_process(game)
    require_papers_rule(process, "stable_graphs")
    return _find_stable_graphs(process)


@singledispatch
def _find_stable_graphs(process: UrnProcess) -> StableGraphs | NetworkStableGraphs:
    raise InputError(
        f"stable_graphs needs a Game or a network, not the {process.model}: use "
        "equilibria(model, stable=True) or find_rest_points"
    )


@_find_stable_graphs.register
def _find_game_graphs(process: GameProcess) -> StableGraphs:
    return StableGraphs(check_game(process.source, "stable_graphs"))


@_find_stable_graphs.register
def _find_network_graphs(process: NetworkEdgeProcess) -> NetworkStableGraphs:
    process.require_numbers("stable_graphs")
    return NetworkStableGraphs(process.model, process.network)
