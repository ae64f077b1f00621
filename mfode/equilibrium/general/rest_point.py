"""The linearisation of the mean field at a rest point of any model, from its strategies.

Write an urn's weights as its mass times its strategy σ. The mass relaxes to the urn's mean gain
g = ΣσG at the rate 1, and σ' = σ (G − g) / mass. So the Jacobian is block triangular: each mass
gives −1, each unused option gives ρ − 1 with ρ = G / g, and the used options give the rest.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from mfode.equilibrium.general.spectrum import ModelSpectrum
from mfode.errors import InputError
from mfode.model.contraction import Array, Strategies, compute_payoff_gradient
from mfode.model.model import Model
from mfode.model.moves import Move, replace_move
from mfode.model.payoffs import Payoff
from mfode.model.tables import NumberTable, is_symbolic

# A choice's name, and the index of one of its options: what it sees, and then the option.
Option = tuple[str, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class RestPoint:
    """Exact `strategies` at which the used options of each urn gain equally."""

    model: Model
    strategies: Strategies

    @cached_property
    def gradients(self) -> dict[str, Array]:
        """G for each choice, ``[what it sees..., option]``."""
        return {
            name: simplify_entries(compute_payoff_gradient(self.model, self.strategies, name))
            for name in self.model.payoffs
        }

    @cached_property
    def gains(self) -> dict[str, Array]:
        """Each urn's mean gain in a round, ``[what it sees..., 1]``. It is 0 in an off-path urn."""
        return {
            name: simplify_entries((self.strategies[name] * G).sum(axis=-1, keepdims=True))
            for name, G in self.gradients.items()
        }

    @cached_property
    def exponents(self) -> dict[Option, Any]:
        """ρ for each unused option that is not forbidden, in the on-path urns."""
        exponents = {}
        for choice in self.model.choices:
            G, gains = self.gradients[choice.name], self.gains[choice.name]
            unused = choice.allowed & (self.strategies[choice.name] == 0) & (gains != 0)
            for index in map(tuple, np.argwhere(unused).tolist()):
                exponents[choice.name, index] = simplify_entries(G[index] / gains[index[:-1]][0])
        return exponents

    @cached_property
    def spectrum(self) -> ModelSpectrum:
        """The eigenvalues of the Jacobian in the weights of the on-path urns."""
        require_nonnegative_payoffs(self.model, "a spectrum")
        mass_count = sum(int((gains != 0).sum()) for gains in self.gains.values())
        known = [Fraction(-1)] * mass_count + [rho - 1 for rho in self.exponents.values()]
        return ModelSpectrum(known, self._compute_face_jacobian())

    def _compute_face_jacobian(self) -> Array:
        """Return the Jacobian of σ', in the shares of each urn's used options but its first."""
        directions = {name: self._list_face_directions(name) for name in self.model.payoffs}
        directions = {name: each for name, each in directions.items() if each[0]}
        blocks = []
        for name, (options, _) in directions.items():
            strategy, row = self.strategies[name], []
            gains = np.where(self.gains[name] == 0, 1, self.gains[name])
            for other, (_, steps) in directions.items():
                # G is linear in each other choice's strategy, and independent of its own.
                change = np.full((len(steps), *strategy.shape), Fraction(0))
                if other != name:
                    change = compute_payoff_gradient(
                        self.model, {**self.strategies, other: steps}, name
                    )
                mean = (strategy * change).sum(axis=-1, keepdims=True)
                rates = strategy * (change - mean) / gains
                row.append(np.array([np.moveaxis(rates, 0, -1)[index] for index in options]))
            blocks.append(row)
        return simplify_entries(np.block(blocks)) if blocks else np.empty((0, 0), dtype=object)

    def _list_face_directions(self, name: str) -> tuple[list[tuple[int, ...]], Array]:
        used = (self.strategies[name] != 0) & (self.gains[name] != 0)
        options = list(map(tuple, np.argwhere(used & (used.cumsum(axis=-1) > 1)).tolist()))
        steps = np.full((len(options), *used.shape), Fraction(0))
        for step, index in zip(steps, options, strict=True):
            step[index], step[(*index[:-1], used[index[:-1]].argmax())] = Fraction(1), Fraction(-1)
        return options, steps


def has_negative_payoff(model: Model) -> bool:
    """Return whether some player's payoff holds a negative number."""
    factors = (factor for payoff in model.payoffs.values() for factor in payoff.factors)
    return any(_find_min_entry(factor) < 0 for factor in factors)


def require_nonnegative_payoffs(model: Model, operation_name: str) -> None:
    """Raise `InputError` for `operation_name` if a payoff of `model` is negative."""
    if has_negative_payoff(model):
        raise InputError(
            f"{operation_name} needs payoffs of at least 0, since an urn cannot gain less; "
            "adding a constant to them keeps the Nash equilibria"
        )


@lru_cache(maxsize=4)
def shift_negative_payoffs(model: Model) -> Model:
    """Return `model` with a constant added to each payoff that can be negative, to be positive."""
    if not has_negative_payoff(model):
        return model

    def shift_payoff(payoff: Payoff) -> Payoff:
        table = NumberTable.from_entries(model.names, payoff.array(model.names, exact=True) + zeros)
        minimum = _find_min_entry(table)
        return Payoff((table.map(lambda value: value + 1 - minimum),)) if minimum < 0 else payoff

    zeros = np.zeros([move.size for move in model.moves], dtype=object)
    moves: dict[str, Move] = {}
    for move in model.moves:
        own = model.payoffs.get(move.name)
        moves[move.name] = replace_move(move, moves, payoff=own and shift_payoff(own))
    return Model(moves.values(), name=model.name)


def _find_min_entry(table: NumberTable) -> Any:
    return min((value for value in table.values if not is_symbolic(value)), default=0)


def _simplify_entry(value: Any) -> Any:
    if isinstance(value, Fraction | int):
        return Fraction(value)
    return _reduce_to_lowest_terms(value)


@lru_cache(maxsize=1024)
def _reduce_to_lowest_terms(value: Any) -> Any:
    value = (value if value.is_rational_function() else value.simplify()).factor()
    return Fraction(int(value.p), int(value.q)) if value.is_Rational else value


# Each entry as a fraction, or as an expression in lowest terms.
simplify_entries = np.frompyfunc(_simplify_entry, 1, 1)
