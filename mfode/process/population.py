"""The process of a population under any rule."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from mfode.errors import InputError
from mfode.model.contraction import compute_joint_distribution
from mfode.model.payoffs import Payoff
from mfode.networks.population import Population, find_population
from mfode.process.general import UrnProcess
from mfode.process.measure import Measure
from mfode.process.measures import OWN_PAYOFF_PREFIX, build_model_measures
from mfode.process.population_state import HEARER, SPEAKER, PopulationState
from mfode.process.state import Array, UrnState


class PopulationProcess(UrnProcess):
    """A model from `mfode.networks.make_population_model`, under any rule.

    It adds the measures and the outcomes of conventions, which `PopulationMeasures` defines.
    """

    default_grouping = "convention"

    @cached_property
    def population(self) -> Population:
        """The graph of the agents, and their game."""
        population = find_population(self.model)
        if population is None:
            raise InputError(f"the {self.model} is not a population")
        return population

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The measures of a run, by name. Payoffs and information have the ranges of the game's."""
        model = self.model
        functions = {
            name: measure.function for name, measure in build_model_measures(model).items()
        }
        # Equal payoffs share one function, which is then evaluated once.
        make_payoff_function = cache(lambda payoff: partial(self._compute_expected_payoff, payoff))
        functions["expected_payoff"] = make_payoff_function(model.payoff)
        for name, payoff in model.payoffs.items():
            functions[OWN_PAYOFF_PREFIX + name] = make_payoff_function(payoff)
        measures = {
            name: replace(measure, function=functions[name], temporary_size=self.edge_entry_count)
            for name, measure in build_model_measures(self.population.game).items()
        }
        return measures | self._build_convention_measures()

    @property
    def edge_entry_count(self) -> int:
        """The number of floats in a copy of both players' strategies for each directed edge."""
        sizes = (math.prod(choice.shape) for choice in self.population.game.choices)
        return len(self.population.pairs) * sum(sizes)

    @cached_property
    def signal_names(self) -> list[str]:
        """The signals of the game, whichever agent hears them."""
        labels = (move.labels for move in self.model.moves if move.name in self._heard_moves)
        return [" ".join(combination) for combination in itertools.product(*labels)]

    def compute_signal_information(self, state: UrnState) -> Array:
        """Return the mean bits in each signal for the agents that hear it, ``[..., signal]``."""
        moves = ["hearer", *(name for name in self.model.names if name in self._heard_moves)]
        shape = (*state.shape, len(self.population.agents), -1)
        frequencies = compute_joint_distribution(self.model, state.strategies, moves).reshape(shape)
        bits = super().compute_signal_information(state).reshape(shape)
        with np.errstate(invalid="ignore"):
            return np.nansum(frequencies * bits, axis=-2) / frequencies.sum(axis=-2)

    def read_population_state(self, state: UrnState) -> PopulationState:
        """Return what the strategies in `state` imply for each agent and edge."""
        sender = self.model.choices[SPEAKER]
        is_invented = state.weights[sender.name] > 0 if sender.invention else True
        return PopulationState(self.model, self.population, state.strategies, is_invented)

    @property
    def _heard_moves(self) -> tuple[str, ...]:
        return self.population.game.choices[HEARER].dims[:-1]

    def _compute_expected_payoff(self, payoff: Payoff, state: UrnState) -> Array:
        edge_payoffs = self.read_population_state(state).compute_edge_payoffs(payoff)
        return (edge_payoffs * self.model["edge"].table.floats).sum(axis=-1)

    def _build_convention_measures(self) -> dict[str, Measure]:
        agent_count, sender = len(self.population.agents), self.population.game.choices[SPEAKER]
        # With two or more signals, this many states allow a convention for each agent.
        state_count = min(sender.situations, agent_count.bit_length())

        def build_measure(
            title: str, function: Callable[[PopulationState], Array], maximum: int
        ) -> Measure:
            return Measure(
                title,
                lambda state: function(self.read_population_state(state)),
                (0, maximum),
                temporary_size=self.edge_entry_count,
            )

        return {
            "convention_count": build_measure(
                "number of conventions",
                lambda state: state.convention_count,
                min(agent_count, sender.size**state_count),
            ),
            "region_count": build_measure(
                "number of regions",
                lambda state: np.count_nonzero(state.numbered_regions[1], axis=-1),
                agent_count,
            ),
            "largest_region_share": build_measure(
                "share of agents in the largest region",
                lambda state: state.numbered_regions[1][..., 0] / agent_count,
                1,
            ),
            "consistent_agent_share": build_measure(
                "share of consistent agents", lambda state: state.is_consistent.mean(axis=-1), 1
            ),
            "perfect_edge_share": build_measure(
                "share of perfect edges", lambda state: state.is_perfect.mean(axis=-1), 1
            ),
        }
