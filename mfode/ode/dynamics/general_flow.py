"""Solutions of the mean-field ODE of any model under any rule that has one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mfode.base.formatting import format_quantity
from mfode.fields.drift import Time
from mfode.model.contraction import Array
from mfode.ode.dynamics.general_coordinates import ModelCoordinates, Point
from mfode.ode.flow_base import MeanFieldFlow, format_range
from mfode.process.measure import Measure
from mfode.process.state import UrnState


@dataclass(frozen=True, eq=False, repr=False)
class ModelFlow(MeanFieldFlow):
    """Solutions of a model's mean-field ODE. Leading axes ``...`` are those of the starts.

    Attributes
    ----------
    process : UrnProcess
    times, rounds : array [..., time]
        The ODE's time, and the rounds that urns take to get there from the start.
    """

    default_measure = "expected_payoff"

    _coordinates: ModelCoordinates
    _states: Array

    @property
    def time(self) -> Time:
        """The meaning of t and x for the urns."""
        return self._coordinates.drift.time

    @cached_property
    def x(self) -> Point:
        """The points: for each weight table, by name, an array ``[..., time, its axes]``."""
        return self._coordinates.to_points(self._states)

    @cached_property
    def urns(self) -> Point:
        """The weights that `x` represents. Like `rounds`, they are infinite past 1e308."""
        coordinates, states = self._coordinates, self._states
        if self.time.kind == "growth" and coordinates.in_logs:
            with np.errstate(over="ignore"):
                return coordinates.to_points(states + self.times[..., None])
        unit = self.time.weight_scale
        scale = 1 + self.rounds[..., None] if self.time.kind == "growth" else 1 / unit
        return coordinates.drift.unflatten(coordinates.drift.flatten(self.x) * scale)

    @cached_property
    def strategies(self) -> Point:
        """The probability of each option in each urn, by choice."""
        return self._coordinates.to_strategies(self._states)

    @property
    def H(self) -> Array:
        """The mean of the model's payoff, which runs call `expected_payoff`."""
        return self.expected_payoff

    @cached_property
    def p(self) -> Array:
        """The derivative of H in the ODE's time."""
        return self.measure("p")

    @property
    def measures(self) -> dict[str, Measure]:
        """The definitions of the measures that `measure` evaluates, by name."""
        measures = super().measures
        # These replace any H and p of the process, which are functions of a run's weights.
        own_measures = {
            "H": replace(measures["expected_payoff"], title="H"),
            "p": Measure("p", self._compute_rate),
        }
        return own_measures | measures | own_measures

    def _compute_rate(self, state: UrnState) -> Array:
        return self._coordinates.compute_potential_rate(state.arrays["ode_states"])

    def _read_arrays(self, block: slice) -> Point:
        return {"ode_states": self._select_block(self._states, block)}

    def _read_weights(self, block: slice) -> Point:
        return {name: self._select_block(array, block) for name, array in self.urns.items()}

    def __repr__(self) -> str:
        rule = "" if self.rule.is_papers else f", rule {self.rule},"
        first, last = (format_range(self.H[..., index]) for index in (0, -1))
        return (
            f"Flow of the {self.game}{rule} from "
            f"{format_quantity(self.times[..., 0].size, 'start')}: the payoff goes from {first} to "
            f"{last} by time {format_range(self.times[..., -1])}"
        )
