"""The mean-field ODE of a network under the paper's rule, in time linear in its edges."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from mfode.errors import InputError
from mfode.fields.drift import derive_drift
from mfode.fields.network import NumericEdgeField, read_edge_points
from mfode.model.formulas import Array
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.networks.network import Network
from mfode.ode import inputs
from mfode.ode.basin_results import NetworkBasins
from mfode.ode.dynamics.general import ModelDynamics
from mfode.ode.dynamics.general_coordinates import ModelCoordinates
from mfode.ode.dynamics.general_flow import ModelFlow
from mfode.ode.dynamics.limit_graphs import detect_limit_graphs
from mfode.ode.solver.steady_state import SettlingProblem
from mfode.process.measure import Measure
from mfode.process.network import NetworkEdgeProcess
from mfode.process.state import UrnState


@dataclass(frozen=True, eq=False)
class NetworkCoordinates(ModelCoordinates):
    """The coordinates of the table of `network`, which has two weights for each edge."""

    network: Network

    @cached_property
    def edge_coordinates(self) -> Array:
        """The coordinates ``[direction, edge]`` of the weights ij and ji of each edge."""
        table = self.drift.coordinates[self.network.table_name]
        return np.array([self.network.select_edges(table), self.network.select_edges(table.T)])

    def trace_mean_steps(self, weights: Array) -> Array:
        """Return w σ_ij σ_ji for both weights of each edge, without a sum over unreturned calls."""
        ends, coordinates = self.network.edges.T, self.edge_coordinates
        masses = np.zeros(len(self.network.vertices), object)
        np.add.at(masses, ends, weights[coordinates])
        forward, backward = weights[coordinates] / masses[ends]
        steps = np.empty_like(weights)
        steps[coordinates] = forward * backward * self.network.w
        return steps

    def compute_potential(self, states: Array) -> Array:
        """Return H at `states` ``[point, coordinate]``."""
        return self._edge_field.H(np.exp(states[:, self.edge_coordinates[0]]))

    def compute_potential_rate(self, states: Array) -> Array:
        """Return p at `states` ``[point, coordinate]``."""
        return self._edge_field.p(np.exp(states[:, self.edge_coordinates[0]]))

    @cached_property
    def _edge_field(self) -> NumericEdgeField:
        return NumericEdgeField(self.network)


class NetworkFlow(ModelFlow):
    """Solutions of the ODE of a network. Its payoff is computed from x, which cannot overflow."""

    _coordinates: NetworkCoordinates

    @property
    def measures(self) -> dict[str, Measure]:
        """The definitions of the measures that `measure` evaluates, by name."""
        measures = super().measures
        return measures | {
            name: replace(measures[name], function=self._compute_payoff)
            for name in ("H", "expected_payoff")
        }

    def _compute_payoff(self, state: UrnState) -> Array:
        return self._coordinates.compute_potential(state.arrays["ode_states"])


class NetworkDynamics(ModelDynamics):
    """The ODE of a network. Its table is symmetric, as that of a run is."""

    process: NetworkEdgeProcess
    _coordinates: NetworkCoordinates
    _flow_class = NetworkFlow

    def draw_states(self, generator: Generator, start_count: int) -> Array:
        """Return states whose edge weights are uniform on their simplex."""
        draws = generator.standard_exponential((start_count, len(self.process.network.edges)))
        return inputs.to_logs(self._copy_to_both_ends(draws / draws.sum(axis=-1, keepdims=True)))

    def read_states(self, starts: Any, argument_name: str = "the starts") -> Array:
        """Return the states of points x, which are by table or are arrays ``[..., edge]``."""
        if not isinstance(starts, Mapping):
            weights = read_edge_points(self.process.network, starts, argument_name)
            starts = self._drift.unflatten(self._copy_to_both_ends(weights))
        states = super().read_states(starts, argument_name)
        forward, backward = (states[..., indices] for indices in self._coordinates.edge_coordinates)
        if not np.array_equal(forward, backward):
            raise InputError(
                f"the table in {argument_name} must be symmetric, since each edge has one weight; "
                "for two, pass mfode.process.UrnProcess(model) in place of the model"
            )
        return states

    def make_settling_problem(self, states: Array, horizon: float) -> SettlingProblem:
        """Return the problem whose limits are flattened strategies, and then limit graphs."""
        system, _, fill_value, first_check_time = super().make_settling_problem(states, horizon)
        fill_value = np.concatenate([fill_value, np.zeros(len(self.process.network.edges))])
        return SettlingProblem(system, self._detect_limits, fill_value, first_check_time)

    def make_basins(self, limits: Array, **fields: Any) -> NetworkBasins:
        """Return the basins of the `limits` of `make_settling_problem`."""
        strategies, graphs = np.split(limits, [self._drift.strategy_size], axis=-1)
        return NetworkBasins(
            strategies=self._drift.unflatten_strategies(strategies),
            graphs=self.process.network.to_table(graphs > 0),
            **fields,
        )

    def _detect_limits(self, states: Array, rates: Array, _: Array) -> tuple[Array, Array]:
        graph, coordinates = get_coloured_graph(self.process.network), self._coordinates
        logs, growth = (array[:, coordinates.edge_coordinates[0]] for array in (states, rates))
        settled, graphs = detect_limit_graphs(graph.incidence, graph.colours, logs, 1 + growth)
        return settled, np.hstack([coordinates.to_flat_strategies(states), graphs])

    def _make_coordinates(self) -> NetworkCoordinates:
        process = self.process
        drift = derive_drift(process.model, process.rule)
        return NetworkCoordinates(process.rule, drift, process.network)

    def _copy_to_both_ends(self, edge_weights: Array) -> Array:
        weights = np.empty((*edge_weights.shape[:-1], self.size))
        weights[..., self._coordinates.edge_coordinates] = edge_weights[..., None, :]
        return weights
