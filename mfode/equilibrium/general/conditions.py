"""A family of a model in sympy: its strategies in free parameters, and their inequalities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from mfode.model.contraction import Array, Strategies, compute_payoff_gradient
from mfode.model.model import Model
from mfode.model.moves import Choice


@dataclass(frozen=True)
class Conditions:
    """The family is the set of `strategies` whose `parameters` satisfy the `inequalities`.

    Attributes
    ----------
    strategies : dict of arrays
        Each choice's strategy, including its off-path urns.
    parameters : tuple of sympy symbols
        Each is an option's probability, and is named like ``act[free,high]``.
    inequalities : tuple of sympy relations
        Used options have a positive probability, and no unused one gains more. An equation stands
        here only if it is not linear.
    """

    strategies: dict[str, Array]
    parameters: tuple[Any, ...]
    inequalities: tuple[Any, ...]


def derive_conditions(model: Model, support: Strategies) -> Conditions:
    """Derive the Nash equilibria with `support`, in a `model` with no negative payoff."""
    strategies = {
        choice.name: _make_symbolic_strategy(choice, support[choice.name])
        for choice in model.choices
    }
    zero, positive, nonnegative = [], [], []
    for choice in model.choices:
        G = compute_payoff_gradient(model, strategies, choice.name)
        for urn in np.ndindex(choice.shape[:-1]):
            used, allowed = support[choice.name][urn] > 0, choice.allowed[urn]
            probabilities, gains = strategies[choice.name][urn], G[urn]
            if not used.any():
                zero += list(gains[allowed])
                nonnegative += list(probabilities)
                continue
            best = gains[used][0]
            zero += [best - gain for gain in gains[used]]
            nonnegative += [best - gain for gain in gains[allowed & ~used]]
            positive += [*probabilities[used], best]
    unknowns = _list_parameters(strategies, model)
    equations = [each for each in map(sympy.expand, zero) if each != 0]
    linear = [e for e in equations if unknowns and sympy.Poly(e, *unknowns).total_degree() == 1]
    solved = dict(zip(unknowns, *sympy.linsolve(linear, unknowns), strict=True)) if linear else {}

    def substitute_solution(expression: Any) -> Any:
        return sympy.cancel(sympy.sympify(expression).xreplace(solved))

    strategies = {
        name: np.frompyfunc(substitute_solution, 1, 1)(each) for name, each in strategies.items()
    }
    parameters = _list_parameters(strategies, model)
    relations = dict.fromkeys(
        relation(expression.as_content_primitive()[1], 0)
        for relation, expressions in (
            (sympy.Eq, zero),
            (sympy.Gt, positive),
            (sympy.Ge, nonnegative),
        )
        for expression in map(substitute_solution, expressions)
    )
    implied = {sympy.true, *(each.weak for each in relations if isinstance(each, sympy.Gt))}
    return Conditions(strategies, parameters, tuple(r for r in relations if r not in implied))


def _make_symbolic_strategy(choice: Choice, support: Array) -> Array:
    strategy = np.full(choice.shape, sympy.S.Zero)
    for urn in np.ndindex(choice.shape[:-1]):
        *free, last = np.flatnonzero(support[urn] if support[urn].any() else choice.allowed[urn])
        for option in free:
            label_indices = zip(choice.axes.values(), (*urn, option), strict=True)
            name = f"{choice.name}[{','.join(labels[k] for labels, k in label_indices)}]"
            strategy[urn][option] = sympy.Symbol(name)
        strategy[urn][last] = 1 - strategy[urn].sum()
    return strategy


def _list_parameters(strategies: Strategies, model: Model) -> tuple[Any, ...]:
    entries = (entry for strategy in strategies.values() for entry in strategy.flat)
    found = set().union(*(entry.free_symbols for entry in entries))
    return tuple(sorted(found - model.symbols, key=str))
