"""The measures of each agent and each edge of a population, as labelled arrays."""

import itertools
from collections.abc import Callable, Mapping
from functools import cached_property, singledispatch
from typing import TYPE_CHECKING, Any

import numpy as np

from mfode.base.attributes import convert_property_errors
from mfode.errors import InputError
from mfode.model.moves import list_coordinates
from mfode.process import PopulationProcess, UrnProcess, UrnState
from mfode.process.population_state import HEARER, SPEAKER, PopulationState
from mfode.process.state import Array

if TYPE_CHECKING:
    import xarray

BlockEvaluator = Callable[[Callable[[UrnState], Array], int], Array]


@convert_property_errors
class PopulationMeasures:
    """The measures of each agent and edge, from ``runs.population`` or ``record.population``.

    Each is a labelled array, whose leading axes ``...`` are ``run``, or ``run, round``. The axis
    ``edge`` lists the directed edges, and has the coordinates ``speaker`` and ``hearer``.

    An agent's *convention* is its most probable signal in each state. It has none if two signals
    tie in some state, or if it is most likely to invent one. A *region* is a maximal connected set
    of agents with one convention, whatever the directions of the edges.
    """

    def __init__(
        self,
        process: PopulationProcess,
        state: UrnState,
        axes: Mapping[str, Any],
        evaluate_in_blocks: BlockEvaluator,
    ) -> None:
        self._process, self._urn_state, self._axes = process, state, axes
        self._agents = list_coordinates(process.model["speaker"])
        self._evaluate_in_blocks = evaluate_in_blocks

    @cached_property
    def speaker_payoffs(self) -> "xarray.DataArray":
        """Each agent's expected payoff as speaker, ``[..., agent]``; NaN if it never speaks."""
        return self._evaluate(lambda state: state.compute_agent_payoffs(SPEAKER), "agent")

    @cached_property
    def hearer_payoffs(self) -> "xarray.DataArray":
        """Each agent's expected payoff as hearer, ``[..., agent]``; NaN if it never hears."""
        return self._evaluate(lambda state: state.compute_agent_payoffs(HEARER), "agent")

    @cached_property
    def agent_payoffs(self) -> "xarray.DataArray":
        """Each agent's expected payoff in a round in which it plays, ``[..., agent]``."""
        return self._evaluate(lambda state: state.compute_agent_payoffs(SPEAKER, HEARER), "agent")

    @cached_property
    def edge_payoffs(self) -> "xarray.DataArray":
        """The model's expected payoff in a round on each directed edge, ``[..., edge]``."""
        payoff = self._process.model.payoff
        return self._evaluate(lambda state: state.compute_edge_payoffs(payoff), "edge")

    @cached_property
    def is_perfect(self) -> "xarray.DataArray":
        """Whether the most probable options always lead to an optimal act, ``[..., edge]``."""
        return self._evaluate(lambda state: state.is_perfect, "edge")

    @cached_property
    def conventions(self) -> "xarray.DataArray":
        """Each agent's index into `convention_labels`, or -1 if it has none: ``[..., agent]``.

        The most frequent convention, over all these runs and rounds, has the index 0.
        """
        return self._label_array(self._state.numbered_conventions[0], "agent")

    @cached_property
    def convention_labels(self) -> tuple[str, ...]:
        """The signal of each convention in each state, such as ``0→1, 1→0``."""
        sender = self._process.population.game.choices[SPEAKER]
        states = [
            " ".join(labels) for labels in itertools.product(*(m.labels for m in sender.sees))
        ]
        prefixes = [states[index] + "→" * bool(sender.sees) for index in self._state.reached_states]
        return tuple(
            ", ".join(prefix + sender.labels[k] for prefix, k in zip(prefixes, row, strict=True))
            for row in self._state.numbered_conventions[1].tolist()
        )

    @cached_property
    def is_consistent(self) -> "xarray.DataArray":
        """Whether each agent's most probable acts are best responses to its own convention."""
        return self._evaluate(lambda state: state.is_consistent, "agent")

    @cached_property
    def regions(self) -> "xarray.DataArray":
        """Each agent's index into `region_sizes`, or -1 if it has none: ``[..., agent]``."""
        return self._evaluate(lambda state: state.numbered_regions[0], "agent")

    @cached_property
    def region_sizes(self) -> "xarray.DataArray":
        """The agents in each region, largest first and padded with 0: ``[..., region]``."""
        sizes = self._evaluate(lambda state: state.numbered_regions[1], "region")
        return sizes[..., : max(1, int(self.regions.max()) + 1)]

    def __repr__(self) -> str:
        return f"<PopulationMeasures of the {self._process.model}>"

    @cached_property
    def _state(self) -> PopulationState:
        return self._process.read_population_state(self._urn_state)

    def _evaluate(
        self, function: Callable[[PopulationState], Array], axis: str
    ) -> "xarray.DataArray":
        process = self._process
        values = self._evaluate_in_blocks(
            lambda state: function(process.read_population_state(state)), process.edge_entry_count
        )
        return self._label_array(values, axis)

    def _label_array(self, values: Array, axis: str) -> "xarray.DataArray":
        import xarray

        agents = np.array(self._agents)
        coordinates = {**self._axes, axis: agents if axis == "agent" else range(values.shape[-1])}
        if axis == "edge":
            speakers, hearers = agents[self._process.population.pairs.T]
            coordinates |= {"speaker": (axis, speakers), "hearer": (axis, hearers)}
        values.flags.writeable = False
        return xarray.DataArray(values, coordinates, (*self._axes, axis))


@singledispatch
def measure_population(process: UrnProcess, *arguments: Any) -> PopulationMeasures:
    """Return the `PopulationMeasures` with these `arguments`, if `process` is of a population."""
    raise InputError(
        f"the {process.source} has no agents: build a population with "
        "mfode.networks.make_population_model"
    )


measure_population.register(PopulationProcess, PopulationMeasures)
