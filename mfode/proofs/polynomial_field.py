"""The mean field and the urn of one game, as rational functions of the entries.

H enters F as a variable of its own, h. An identity that holds for every h holds for h = H, and
costs far less to check. The few that need h = H call `substitute_potential`.
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property
from itertools import chain, combinations, product
from math import inf
from typing import Any

from mfode.model.formulas import (
    compute_entry_efficiency,
    compute_entry_field,
    compute_entry_gain,
    compute_entry_probability,
)
from mfode.model.game import Game
from mfode.model.tables import is_symbolic
from mfode.proofs.rational import Derivation, RationalSum, Ring

Edge = tuple[int, int]
EdgeValues = dict[Edge, RationalSum]


class Vertex:
    """A state or a signal: its edges, and the sum of their entries."""

    def __init__(self, edges: list[Edge], entries: EdgeValues, ring: Ring) -> None:
        self.edges = edges
        self.mass = ring.sum_all(entries[edge] for edge in edges)
        self.incremented_mass = self.mass + 1


class PolynomialField:
    """The paper's quantities for one game.

    On the simplex the entries are the shares x; off it, they are the urn's weights V. A prior or
    a reward with a symbol in it is a variable of its own, so what is proved holds at every value.
    """

    def __init__(self, game: Game, *, on_simplex: bool) -> None:
        self.game = game
        states, signals = map(range, game.shape)
        self.edges = list(product(states, signals))
        numbers: dict[Any, Any] = dict.fromkeys(chain(game.prior, *game.reward))
        symbolic_values, count = list(filter(is_symbolic, numbers)), len(self.edges)
        self.ring = Ring(count + 2 + len(symbolic_values), count if on_simplex else 0, inf)
        *entries, self.h, self.T = self.ring.variables[: count + 2]
        numbers = {number: number for number in numbers}
        numbers.update(zip(symbolic_values, self.ring.variables[count + 2 :], strict=True))
        self.prior = [numbers[probability] for probability in game.prior]
        self._first_reward = numbers[game.reward[0][0]]
        self.sum_all = self.ring.sum_all
        self.x = dict(zip(self.edges, entries, strict=True))
        self.w = {
            (i, j): len(states) * self.prior[i] * numbers[game.reward[i][j]]
            if is_symbolic(game.w[i][j])
            else Fraction(game.w[i][j])
            for i, j in self.edges
        }
        self.states = [Vertex([(i, j) for j in signals], self.x, self.ring) for i in states]
        self.signals = [Vertex([(i, j) for i in states], self.x, self.ring) for j in signals]
        self.vertices = self.states + self.signals

    def get_endpoints(self, edge: Edge) -> tuple[Vertex, Vertex]:
        """Return the state and the signal of `edge`."""
        return self.states[edge[0]], self.signals[edge[1]]

    def get_masses(self, edge: Edge) -> tuple[RationalSum, RationalSum, RationalSum]:
        """Return x_ij, x_i and x_j for `edge`."""
        state, signal = self.get_endpoints(edge)
        return self.x[edge], state.mass, signal.mass

    @cached_property
    def y(self) -> EdgeValues:
        """The efficiencies y_ij."""
        return {edge: compute_entry_efficiency(*self.get_masses(edge)) for edge in self.edges}

    @cached_property
    def fitness(self) -> EdgeValues:
        """w_ij y_ij."""
        return {edge: self.w[edge] * self.y[edge] for edge in self.edges}

    @cached_property
    def gains(self) -> EdgeValues:
        """The terms of H."""
        return {
            edge: compute_entry_gain(*self.get_masses(edge), self.w[edge]) for edge in self.edges
        }

    @cached_property
    def H(self) -> RationalSum:
        """The communication potential."""
        return self.sum_all(self.gains.values())

    @cached_property
    def F(self) -> EdgeValues:
        """The mean field, with h for H."""
        return {
            edge: compute_entry_field(self.x[edge], self.gains[edge], self.h) for edge in self.edges
        }

    @cached_property
    def N(self) -> dict[Vertex, RationalSum]:
        """The efficiencies of states and signals."""
        return {
            vertex: self.sum_all(self.gains[edge] for edge in vertex.edges) / vertex.mass
            for vertex in self.vertices
        }

    @cached_property
    def rate(self) -> Derivation:
        """Differentiation along the flow."""
        return Derivation(self.ring, list(self.F.values()))

    def substitute_potential(self, function: RationalSum) -> RationalSum:
        """Return `function` at h = H."""
        return function.substitute(self.h, self.H)

    def sum_pairwise_squares(self, vertex: Vertex) -> RationalSum:
        """Compute Σ x_e x_f (w_e y_e − w_f y_f)² over the pairs of edges at `vertex`."""
        return self.sum_all(
            self.x[first] * self.x[second] * (self.fitness[first] - self.fitness[second]) ** 2
            for first, second in combinations(vertex.edges, 2)
        )

    def sum_squared_deviations(
        self, centre: RationalSum, weighted: Iterable[tuple[RationalSum, RationalSum]]
    ) -> RationalSum:
        """Compute Σ weight (value − centre)², expanded so that `centre` is squared only once."""
        pairs = list(weighted)
        mass, first, second = (
            self.sum_all(weight * value**power for weight, value in pairs) for power in range(3)
        )
        return second - 2 * first * centre + centre**2 * mass

    @cached_property
    def success_probabilities(self) -> EdgeValues:
        """The probability that a round reinforces each edge."""
        return {
            e: compute_entry_probability(*self.get_masses(e), self.prior[e[0]]) for e in self.edges
        }

    def compute_potential_jump(self, reinforced: Edge) -> RationalSum:
        """Compute the change in H when one entry grows by 1. Only its row and column change."""
        reinforced_state, reinforced_signal = self.get_endpoints(reinforced)
        changes = []
        for edge in {*reinforced_state.edges, *reinforced_signal.edges}:
            state, signal = self.get_endpoints(edge)
            after = compute_entry_gain(
                self.x[edge] + int(edge == reinforced),
                state.incremented_mass if state is reinforced_state else state.mass,
                signal.incremented_mass if signal is reinforced_signal else signal.mass,
                self.w[edge],
            )
            changes.append(after - self.gains[edge])
        return self.sum_all(changes)

    @property
    def scale(self) -> Fraction | RationalSum:
        """M1 times the reward, in a game whose rewards are all equal."""
        return len(self.states) * self._first_reward
