"""The choice between leaping and stepping, by a fixed cost model with no timing."""

import math
from functools import singledispatch

import numpy as np

from mfode.model.moves import Chance, Choice, Lookup
from mfode.process import EdgeProcess, NetworkEdgeProcess, UrnProcess
from mfode.process.ranges import compute_payoff_range

# The limit on the tree in which a leap of a model holds the frequent paths of a round.
MAX_TREE_NODES = 2**19

_LEAP_COST_PER_ENTRY = 10**4


def count_branches(move: Chance | Choice) -> int:
    """Return the greatest number of values that a move can take in one information set."""
    if isinstance(move, Lookup):
        return 1
    return int(np.count_nonzero(move.table.floats, axis=-1).max())


@singledispatch
def find_leap_obstacle(process: UrnProcess) -> str | None:
    """Return the feature of `process` that prevents leaping, or None if they can leap."""
    model = process.model
    if not process.rule.is_papers:
        return f"the rule {process.rule}"
    if model.has_invention:
        return "a model with invention"
    if model.has_overlapping_urns:
        return "a model whose urns overlap"
    if obstacle := _find_tally_obstacle(process, "earned"):
        return obstacle
    if compute_payoff_range(model)[0] < 0:
        return "a model with negative payoffs"
    path_count = math.prod(map(count_branches, model.chances))
    if path_count * len(model.moves) >= MAX_TREE_NODES:
        return f"a model whose chance moves have {path_count:,} paths"
    return None


@find_leap_obstacle.register
def _find_edge_obstacle(process: EdgeProcess) -> str | None:
    return _find_tally_obstacle(process, "counts")


def _find_tally_obstacle(process: UrnProcess, leap_tally_name: str) -> str | None:
    """Return an obstacle if `process` has a tally other than the one that its leap keeps."""
    names = ", ".join(name for name in process.tallies if name != leap_tally_name)
    return f"the process {type(process).__name__}, which tallies {names}," if names else None


@singledispatch
def is_too_short_to_leap(process: UrnProcess, rounds: int) -> bool:
    """Return whether stepping is faster than leaping for runs of this length.

    Leaping is faster once few paths with a payoff remain in use. The round count for that is a
    rough fit to matching games, chains and similarity games. Large initial weights count as rounds
    already simulated.
    """
    model, entry_count = process.model, process.entry_count
    paying_path_count = math.prod(map(count_branches, model.moves)) * max(
        math.prod(np.count_nonzero(f.floats) / f.floats.size for f in payoff.factors)
        for payoff in model.payoffs.values()
    )
    density = max(0.5, paying_path_count / entry_count)
    needed_rounds = min(5e5 * max(1, entry_count / 200) * density**2, 1e9)
    max_weight = max(table.initial.floats.max() for table in model.weight_tables.values())
    return bool(max_weight < (needed_rounds - rounds) * compute_payoff_range(model)[1])


@is_too_short_to_leap.register
def _is_edge_run_too_short(process: EdgeProcess | NetworkEdgeProcess, rounds: int) -> bool:
    return False  # the edge leap itself steps through the first rounds


@singledispatch
def estimate_leap_cost(process: UrnProcess, rounds: int) -> int:
    """Estimate the cost of one leaping run, in stepped rounds."""
    return process.entry_count * max(_LEAP_COST_PER_ENTRY, 30 * round(rounds ** (1 / 3)))


@estimate_leap_cost.register
def _estimate_edge_leap_cost(process: EdgeProcess, rounds: int) -> int:
    return process.entry_count * _LEAP_COST_PER_ENTRY


@estimate_leap_cost.register
def _estimate_network_leap_cost(process: NetworkEdgeProcess, rounds: int) -> int:
    return len(process.network.edges) * _LEAP_COST_PER_ENTRY
