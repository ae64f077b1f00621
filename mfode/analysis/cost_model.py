"""The default amount of work in an analysis.

It depends on the process and the rounds alone. It never uses timings, so one seed gives one report
on every machine.
"""

import math
from functools import singledispatch
from typing import TypeVar

import numpy as np

from mfode.model.game import Game
from mfode.model.model import Model, count_weights
from mfode.model.moves import count_paths
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.process import (
    EdgeProcess,
    NetworkEdgeProcess,
    NetworkProcess,
    PopulationProcess,
    UrnProcess,
)
from mfode.process.ranges import compute_payoff_range
from mfode.rules.rule import Rule
from mfode.urn.method_selection import find_leap_obstacle, is_too_short_to_leap

Item = TypeVar("Item")

DEFAULT_ROUNDS = 10**9
# This applies to an ODE whose time is proportional to the rounds, and not to their logarithm.
MAX_FLOW_TIME = 10_000

_MIN_TRIALS, _MAX_TRIALS = 20, 10_000
_SUFFICIENT_RUNS = 200
_MAX_SAMPLE_SIZE, _MAX_RECORDED_NUMBERS = 200, 10**7
_MAX_PERTURBATIONS = 200
_MAX_WEIGHTS_FOR_BASINS, _MAX_FLOW_WEIGHTS = 64, 10_000

# Each of these budgets takes a few seconds of one core.
_EDGE_RUN_BUDGET, _EDGE_START_BUDGET, _PROOF_TERM_BUDGET = 1_300_000, 200_000, 440_000
_MOVE_BUDGET, _WEIGHT_START_BUDGET = 1_300_000_000, 8_000
_NETWORK_WEIGHT_START_BUDGET = 24_000

# On a graph, each vertex needs many rounds, so a report has fewer and longer runs.
_ROUNDS_PER_VERTEX = (100_000, 30_000, 10_000, 3_000, 1_000)
_SUFFICIENT_GRAPH_RUNS, _MIN_GRAPH_RUNS = 30, 4
_SAMPLED_AGENTS = 1_600
# A round costs twice as much once the weights of a run, this many, no longer stay in the cache.
_CACHED_WEIGHTS = 2_500
_MAX_STORED_WEIGHTS = 2 * 10**7
# The cost of an edge of a network's run, in the units of `_EDGE_RUN_BUDGET`.
_NETWORK_EDGE_COST = 30


@singledispatch
def choose_rounds(process: UrnProcess) -> int:
    """Return the length of the runs: the largest candidate that allows enough runs."""
    lengths = (DEFAULT_ROUNDS, 10**6, 10**5)
    return next((n for n in lengths if choose_run_count(process, n) >= _SUFFICIENT_RUNS), 10**4)


@choose_rounds.register
def _choose_edge_rounds(process: EdgeProcess) -> int:
    return DEFAULT_ROUNDS


@choose_rounds.register
def _choose_graph_rounds(process: NetworkProcess | PopulationProcess) -> int:
    lengths = [rounds * _count_vertices(process) for rounds in _ROUNDS_PER_VERTEX]
    return next(
        (n for n in lengths if choose_run_count(process, n) >= _SUFFICIENT_GRAPH_RUNS), lengths[-1]
    )


@choose_rounds.register
def _choose_network_rounds(process: NetworkEdgeProcess) -> int:
    lengths = (DEFAULT_ROUNDS, 10**8, 10**7)
    return next((n for n in lengths if choose_run_count(process, n) >= _MIN_TRIALS), lengths[-1])


@singledispatch
def choose_run_count(process: UrnProcess, rounds: int) -> int:
    """Return the number of runs to simulate, or 0 if even a few would take too long."""
    return _round_trial_count(_MOVE_BUDGET / _estimate_run_cost(process, rounds))


@choose_run_count.register
def _choose_edge_run_count(process: EdgeProcess, rounds: int) -> int:
    return _round_trial_count(_EDGE_RUN_BUDGET / _estimate_edge_run_cost(process.source, rounds))


@choose_run_count.register
def _choose_stepped_network_run_count(process: NetworkProcess, rounds: int) -> int:
    return _round_graph_run_count(process, _MOVE_BUDGET / _estimate_run_cost(process, rounds))


@choose_run_count.register
def _choose_population_run_count(process: PopulationProcess, rounds: int) -> int:
    cache_factor = 1 + (count_weights(process.model) / _CACHED_WEIGHTS) ** 0.75
    affordable_count = _MOVE_BUDGET / (cache_factor * _estimate_run_cost(process, rounds))
    return _round_graph_run_count(process, affordable_count)


@choose_run_count.register
def _choose_network_run_count(process: NetworkEdgeProcess, rounds: int) -> int:
    network = process.network
    cost = _NETWORK_EDGE_COST * len(network.edges) * max(1, rounds / DEFAULT_ROUNDS) ** (1 / 3)
    w = np.unique(network.w.astype(float))
    cost *= _compute_initial_weight_factor(float((network.initial / network.rewards).max()), rounds)
    if len(w) > 1:
        cost += _estimate_dominated_cost(w, len(network.vertices), rounds)
    return _round_graph_run_count(process, _EDGE_RUN_BUDGET / cost)


def _count_vertices(process: UrnProcess) -> int:
    """Return the size of a network or a population, whose first choice sees a vertex first."""
    return process.model.choices[0].shape[0]


def _round_graph_run_count(process: UrnProcess, affordable_count: float) -> int:
    """Round like `_round_trial_count`, and bound the memory. The minimum may take ten budgets."""
    run_count = min(affordable_count, _MAX_STORED_WEIGHTS / count_weights(process.model))
    if run_count >= _MIN_TRIALS:
        return _round_trial_count(run_count)
    return max(int(run_count), _MIN_GRAPH_RUNS) if 10 * affordable_count >= _MIN_GRAPH_RUNS else 0


def is_stepped(process: UrnProcess, rounds: int) -> bool:
    """Return whether runs of this length play every round."""
    return bool(find_leap_obstacle(process)) or is_too_short_to_leap(process, rounds)


def _estimate_run_cost(process: UrnProcess, rounds: int) -> float:
    """Return the cost of a run, in stepped moves."""
    model = process.model
    option_count = sum(choice.size for choice in model.choices)
    round_cost = len(model.moves) + option_count / (10 if process.rule.is_papers else 2)
    if is_stepped(process, rounds):
        return round_cost * max(rounds, 10 * count_weights(model))
    # A leaping run costs a few times what its rounds would, up to the point where leaps are faster.
    break_even = next(2**k for k in range(17, 64) if not is_too_short_to_leap(process, 2**k))
    max_weight = max(choice.initial.floats.max() for choice in model.choices)
    initial_weight_factor = _compute_initial_weight_factor(
        max_weight / compute_payoff_range(model)[1], rounds
    )
    return (
        3
        * round_cost
        * break_even
        * initial_weight_factor
        * max(1, rounds / DEFAULT_ROUNDS) ** (1 / 3)
    )


def _estimate_edge_run_cost(game: Game, rounds: int) -> float:
    vertex_count = sum(game.shape)
    max_weight = (game.initial_array / game.reward_array).max()
    cost = vertex_count * (vertex_count + 8) * _compute_initial_weight_factor(max_weight, rounds)
    # With as many states as signals, few runs have a dominated vertex.
    w = np.unique(game.w_array)
    if len(w) > 1:
        states, signals = game.shape
        has_dominated_vertex = states > signals or (
            states < signals and not game.has_constant_reward
        )
        probability = 1 if has_dominated_vertex else min(1, states / 50)
        cost += probability * _estimate_dominated_cost(w, vertex_count, rounds)
    return cost


def _compute_initial_weight_factor(weight_in_payoffs: float, rounds: int) -> float:
    """Return the slowdown from a large initial weight, under which the first leaps are short."""
    return math.sqrt(max(1, min(weight_in_payoffs, rounds / 10_000)))


def _estimate_dominated_cost(w: np.ndarray, vertex_count: int, rounds: int) -> float:
    """Return the further cost of a run with dominated vertices, from the sorted distinct `w`.

    A vertex with r times the dominant w still grows as rounds ** r, and the leap count is the
    square root of that.
    """
    return vertex_count / 8 * rounds ** ((w[:-1] / w[1:]).max() / 2)


@singledispatch
def choose_start_count(process: UrnProcess) -> int:
    """Return the number of starts that estimate the basins, or 0 if it would take too long."""
    weight_count = count_weights(process.model)
    # Where payoffs differ, a start may cycle indefinitely, and is integrated up to the horizon.
    start_count = _WEIGHT_START_BUDGET / weight_count / (1 if process.model.has_one_payoff else 10)
    return _round_trial_count(start_count) if weight_count <= _MAX_WEIGHTS_FOR_BASINS else 0


@choose_start_count.register
def _choose_edge_start_count(process: EdgeProcess) -> int:
    game = process.source
    # Unequal rewards can tie, and a start that converges to a tie is integrated up to the horizon.
    # The more vertices there are, the more probable a near tie is.
    factor = (
        1 if game.has_constant_w else 2 if game.has_constant_reward else max(8, sum(game.shape))
    )
    return _round_trial_count(_EDGE_START_BUDGET / (factor * game.w_array.size))


@choose_start_count.register
def _choose_network_start_count(process: NetworkEdgeProcess) -> int:
    weight_count = 2 * len(process.network.edges)
    # Unequal w can tie, as in a game.
    factor = 1 if get_coloured_graph(process.network).has_constant_w else 8
    start_count = _NETWORK_WEIGHT_START_BUDGET / (factor * weight_count)
    return _round_trial_count(start_count) if start_count >= _MIN_TRIALS else 0


@singledispatch
def can_integrate_flow(process: UrnProcess) -> bool:
    """Return whether to integrate the ODE from a few runs."""
    return True


@can_integrate_flow.register
def _can_integrate_graph_flow(process: NetworkProcess | PopulationProcess) -> bool:
    tables = process.model.weight_tables.values()
    return sum(table.allowed.sum() for table in tables) <= _MAX_FLOW_WEIGHTS


def choose_perturbation_count(process: UrnProcess, family_count: int) -> int:
    """Return the number of perturbed points to integrate from in each unstable family."""
    affordable_count = choose_start_count(process) // max(1, family_count)
    return max(_MIN_TRIALS, min(_MAX_PERTURBATIONS, affordable_count))


@singledispatch
def choose_sample_size(process: UrnProcess, run_count: int, record_count: int) -> int:
    """Return how many of the first runs to simulate again with `record_count` records each."""
    capacity = _MAX_RECORDED_NUMBERS // (record_count * process.entry_count)
    return max(1, min(run_count, max(run_count // 5, _MIN_TRIALS), _MAX_SAMPLE_SIZE, capacity))


@choose_sample_size.register
def _choose_population_sample_size(
    process: PopulationProcess, run_count: int, record_count: int
) -> int:
    # The measures of a population are means over its agents, so large ones differ little by run.
    sample_size = choose_sample_size.dispatch(UrnProcess)(process, run_count, record_count)
    return min(sample_size, max(_MIN_GRAPH_RUNS, _SAMPLED_AGENTS // _count_vertices(process)))


def can_prove_game(game: Game) -> bool:
    """Return whether to write the identities out in the game's own entries."""
    return game.w_array.size**2 * sum(game.shape) <= _PROOF_TERM_BUDGET


def can_prove_model(model: Model, rule: Rule) -> bool:
    """Return whether to write the identities out in the model's own weights."""
    return count_paths(model.moves) * count_weights(model) <= (40_000 if rule.is_papers else 2_500)


def choose_path_claims(model: Model) -> tuple[str, ...]:
    """Return the claims to verify for a model with shared weights or lookups, path by path."""
    path_count = count_paths(model.moves)
    identities = ("Mean step", "Mean payoff", "Rate") * (path_count <= 10_000)
    return (*identities, "Lyapunov function") * (path_count <= 50_000)


def can_list_nash(model: Model) -> bool:
    """Return whether to list every family of a model whose players have different payoffs."""
    return len(model.choices) == 2 and count_weights(model) <= 18


def can_count_stable_graphs(game: Game) -> bool:
    """Return whether to count the stable graphs."""
    return math.prod(game.shape) * max(game.shape) <= 10**8


def can_list_families(game: Game, family_count: int) -> bool:
    """Return whether to describe this many families individually."""
    return family_count <= 10_000 and family_count * game.w_array.size <= 400_000


def select_evenly(items: list[Item], max_count: int) -> list[Item]:
    """Return at most `max_count` of `items`, evenly spaced from the first to the last."""
    indices = np.linspace(0, len(items) - 1, min(max_count, len(items))).round()
    return [items[int(index)] for index in indices]


def _round_trial_count(trials: float) -> int:
    """Round `trials` down to one digit. The minimum count may exceed the budget five times."""
    if trials < _MIN_TRIALS:
        return _MIN_TRIALS if 5 * trials >= _MIN_TRIALS else 0
    unit = 10 ** int(math.log10(trials))
    return min(_MAX_TRIALS, int(trials) // unit * unit)
