"""The roles of a model's moves, derived from the graph of which moves observe which.

An *act* is a choice that no later player observes, directly or through chance moves. The chance
moves that follow the last choice, or depend on an act, are *consequences*. The other chance moves
are *circumstances*, and those of them that no choice can affect are *states*.
"""

from collections.abc import Iterable

import numpy as np

from mfode.model.model import Model
from mfode.model.moves import Chance, Choice, Move
from mfode.model.payoffs import Payoff
from mfode.model.tables import NumberTable, check_entry_count


def find_acts(model: Model) -> list[Choice]:
    """Return the acts, of which the last choice is always one."""
    observed = _find_ancestors(
        model, (seen for choice in model.choices for seen in choice.dims[:-1])
    )
    return [choice for choice in model.choices if choice.name not in observed]


def find_consequences(model: Model) -> list[Chance]:
    """Return the consequences, in the order of play."""
    later_names = model.names[model.names.index(model.choices[-1].name) :]
    descendants = find_descendants(model, find_acts(model))
    return [move for move in model.chances if move.name in later_names or move.name in descendants]


def find_circumstances(model: Model, payoff: Payoff) -> list[Chance]:
    """Return the circumstances on which `payoff` depends, directly or through a consequence."""
    names, consequence_moves = set(payoff.moves), find_consequences(model)
    for move in reversed(consequence_moves):
        names |= set(move.dims) if move.name in names else set()
    return [move for move in model.chances if move.name in names and move not in consequence_moves]


def find_states(model: Model) -> list[Chance]:
    """Return the states on which the acts' payoffs depend, or all if they depend on none."""
    descendants = find_descendants(model, model.choices)
    consequence_moves = find_consequences(model)
    state_moves = [
        move
        for move in model.chances
        if move.name not in descendants and move not in consequence_moves
    ]
    payoff_relevant = [
        move
        for act in find_acts(model)
        for move in find_circumstances(model, model.payoffs[act.name])
    ]
    return [move for move in state_moves if move in payoff_relevant] or state_moves


def average_over_consequences(model: Model, payoff: Payoff) -> Payoff:
    """Return the exact mean of `payoff` over the consequences, given the other moves."""
    factors = list(payoff.factors)
    for move in reversed(find_consequences(model)):
        if not any(move.name in factor.moves for factor in factors):
            continue
        joined_payoff = Payoff(
            (*(factor for factor in factors if move.name in factor.moves), move.table)
        )
        names = [name for name in model.names if name in joined_payoff.moves]
        check_entry_count(
            [model[name].size for name in names], f"the payoff's mean over {move.name}"
        )
        mean = np.sum(joined_payoff.array(names, exact=True), axis=names.index(move.name))
        factors = [factor for factor in factors if move.name not in factor.moves]
        factors.append(
            NumberTable.from_entries((name for name in names if name != move.name), mean)
        )
    return Payoff(tuple(factors))


def build_suboptimality_tables(model: Model) -> list[NumberTable]:
    """Return tables that are 1 where acts with one payoff have better options, and else 0.

    An option that every urn forbids is no alternative. A `Game`'s rewards, which are a factor of
    its payoff, are positive, and so do not affect which act is best.
    """
    acts_by_payoff: dict[Payoff, list[Choice]] = {}
    for act in find_acts(model):
        acts_by_payoff.setdefault(model.payoffs[act.name], []).append(act)
    tables = []
    for payoff, payoff_acts in acts_by_payoff.items():
        for factor in average_over_consequences(model, payoff).factors:
            ranks = np.argsort(np.argsort(np.array(factor.values, object)))[factor.codes]
            best_ranks = ranks
            for act in (act for act in payoff_acts if act.name in factor.moves):
                axis = factor.moves.index(act.name)
                is_allowed = act.allowed.reshape(-1, act.size).any(axis=0)
                best_ranks = best_ranks.compress(is_allowed, axis).max(axis, keepdims=True)
            codes = np.asarray(ranks < best_ranks, np.intp)
            tables += [NumberTable(factor.moves, (0, 1), codes)] if codes.any() else []
    return tables


def _find_ancestors(model: Model, names: Iterable[str]) -> set[str]:
    """Return `names`, and the names of the moves that they see, transitively."""
    found_names = set(names)
    for move in reversed(model.moves):
        found_names |= set(move.dims) if move.name in found_names else set()
    return found_names


def find_descendants(model: Model, moves: Iterable[Move]) -> set[str]:
    """Return the names of `moves`, and of the moves that see them, transitively."""
    found_names = {move.name for move in moves}
    for move in model.moves:
        found_names |= {move.name} if found_names.intersection(move.dims) else set()
    return found_names
