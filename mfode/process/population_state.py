"""The payoffs, conventions and regions that the strategies of a population imply."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfode.graphs.greedy_policy import TIE_TOLERANCE, select_maxima
from mfode.model.contraction import (
    compute_joint_distribution,
    compute_payoff_gradient,
    normalise_weights,
)
from mfode.model.model import Model
from mfode.model.payoffs import Payoff
from mfode.model.roles import build_suboptimality_tables
from mfode.networks.conventions import (
    NO_CONVENTION,
    count_conventions,
    enumerate_conventions,
    find_regions,
)
from mfode.networks.population import Population
from mfode.process.state import Array, Arrays

SPEAKER, HEARER = 0, 1


@dataclass(frozen=True, eq=False, repr=False)
class PopulationState:
    """The `strategies` ``[..., agent, information set, option]`` of a population, by choice.

    `is_invented` is False where the sender's strategy has a signal that is not yet in use.
    `PopulationMeasures` defines the quantities, which are plain arrays here.
    """

    model: Model
    population: Population
    strategies: Mapping[str, Array]
    is_invented: Array | bool = True

    def compute_edge_payoffs(self, payoff: Payoff) -> Array:
        """Return the mean of `payoff` in a round on each directed edge, ``[..., edge]``."""
        return self._contract_on_edges(self.strategies, payoff)

    def compute_agent_payoffs(self, *roles: int) -> Array:
        """Return each agent's own mean payoff in the rounds in which it has one of `roles`."""
        probabilities = self.model["edge"].table.floats
        totals = frequencies = np.zeros(())
        for role in roles:
            payoffs = self.compute_edge_payoffs(self.model.payoffs[self.model.choices[role].name])
            totals = totals + self._sum_by_agent(probabilities * payoffs, role)
            frequencies = frequencies + self._sum_by_agent(probabilities, role)
        return totals / np.where(frequencies > 0, frequencies, np.nan)

    @cached_property
    def reached_states(self) -> Array:
        """The indices of the sender's information sets that have a positive probability."""
        game = self.population.game
        uniform = normalise_weights({choice.name: choice.allowed for choice in game.choices})
        distribution = compute_joint_distribution(game, uniform, game.choices[SPEAKER].dims)
        return np.flatnonzero(distribution.sum(axis=-1))

    @cached_property
    def numbered_conventions(self) -> tuple[Array, Array]:
        """Each agent's convention, and each convention's signals in the `reached_states`."""
        sender = self.model.choices[SPEAKER]
        is_modal = self._modal_options[sender.name]
        is_decided = (is_modal.sum(axis=-1) == 1) & (is_modal & self.is_invented).any(axis=-1)
        signals = np.where(is_decided, is_modal.argmax(axis=-1), NO_CONVENTION)
        signals = signals.reshape(*self._batch_shape, len(self.population.agents), -1)
        return enumerate_conventions(signals[..., self.reached_states])

    @property
    def convention_count(self) -> Array:
        """The number of distinct conventions."""
        return count_conventions(self.numbered_conventions[0])

    @cached_property
    def numbered_regions(self) -> tuple[Array, Array]:
        """Each agent's region, and the sizes of the regions, padded with 0."""
        return find_regions(self.numbered_conventions[0], self.population.edges)

    @property
    def is_consistent(self) -> Array:
        """Whether each agent has a convention, to which its modal acts are best responses."""
        receiver = self.model.choices[HEARER]
        gains = compute_payoff_gradient(self.population.game, self._modal_strategies, receiver.name)
        best_gains = np.where(receiver.allowed, gains, -np.inf).max(axis=-1, keepdims=True)
        tolerance = TIE_TOLERANCE * np.abs(gains).max(axis=-1, keepdims=True)
        is_suboptimal = self._modal_options[receiver.name] & (gains < best_gains - tolerance)
        has_mistake = is_suboptimal.any(axis=tuple(range(1 - len(receiver.shape), 0)))
        return ~has_mistake & (self.numbered_conventions[0] != NO_CONVENTION)

    @property
    def is_perfect(self) -> Array:
        """Whether modal options lead to an optimal act in every state, ``[..., edge]``."""
        is_perfect = np.ones((*self._batch_shape, len(self.population.pairs)), bool)
        for table in build_suboptimality_tables(self.population.game):
            is_perfect &= self._contract_on_edges(self._modal_strategies, Payoff((table,))) == 0
        return is_perfect

    @property
    def _batch_shape(self) -> tuple[int, ...]:
        sender = self.model.choices[SPEAKER]
        return self.strategies[sender.name].shape[: -len(sender.shape)]

    @cached_property
    def _modal_options(self) -> Arrays:
        return {name: select_maxima(strategy) for name, strategy in self.strategies.items()}

    @cached_property
    def _modal_strategies(self) -> Arrays:
        return normalise_weights(self._modal_options)

    def _contract_on_edges(self, strategies: Mapping[str, Array], payoff: Payoff) -> Array:
        """Return the mean `payoff` on each edge: the speaker's strategy times its gradient."""
        game, (speakers, hearers) = self.population.game, self.population.pairs.T
        sender = game.choices[SPEAKER]
        gradient = compute_payoff_gradient(game, strategies, sender.name, payoff)
        shape = (*gradient.shape[: -len(sender.shape)], -1)
        return np.einsum(
            "...k,...k->...",
            strategies[sender.name].reshape(shape).take(speakers, axis=-2),
            gradient.reshape(shape).take(hearers, axis=-2),
        )

    def _sum_by_agent(self, values: Array, role: int) -> Array:
        agents, agent_count = self.population.pairs[:, role], len(self.population.agents)
        sums = [np.bincount(agents, row, agent_count) for row in values.reshape(-1, len(agents))]
        return np.reshape(sums, (*values.shape[:-1], agent_count))
