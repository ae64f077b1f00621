"""The paper's mean-field ODE, with one share for each edge."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from mfode.graphs.edge_lists import list_complete_edges
from mfode.graphs.incidence import Incidence
from mfode.graphs.symmetry import get_symmetry_group
from mfode.model.formulas import Array
from mfode.model.game import Game
from mfode.ode import inputs
from mfode.ode.basin_results import Basins
from mfode.ode.dynamics.edge_flow import Flow
from mfode.ode.dynamics.edge_rates import (
    build_edge_system,
    compute_log_rates,
    compute_rates_in_rounds,
    compute_rates_in_time,
)
from mfode.ode.dynamics.interface import MAX_HORIZON, FlowProblem, MeanFieldDynamics
from mfode.ode.dynamics.limit_graphs import detect_limit_graphs
from mfode.ode.solver.steady_state import SettlingProblem
from mfode.process.game import EdgeProcess

# In units of 1 / (the greatest H), the time scale of the flow.
_FIRST_CHECK_TIME, _DEFAULT_HORIZON = 20, 10_000


class EdgeDynamics(MeanFieldDynamics[Basins]):
    """Equation (6). A state holds the logarithm of each edge's share."""

    default_start_count = 10_000
    process: EdgeProcess

    def __init__(self, process: EdgeProcess) -> None:
        super().__init__(process)
        self._game, self.size = process.source, process.entry_count
        # In units where the greatest w is 1, the rates are of order 1 whatever the rewards.
        self.time_unit = self._game.w_array.max()
        self._w = self._game.w_array / self.time_unit
        self._time_scale = 1 / min(self._w.max(axis=0).sum(), self._w.max(axis=1).sum())

    def draw_states(self, generator: Generator, start_count: int) -> Array:
        """Return states that are uniform on the simplex."""
        return self.read_states(generator.standard_exponential((start_count, *self._game.shape)))

    def read_states(self, starts: Any) -> Array:
        """Return the states of matrices of shares or of weights."""
        return self._read_starts(starts, "the starts")[0]

    def read_horizon(self, horizon: float | None) -> float:
        """Validate a user's `horizon`, or return the default for None."""
        if horizon is None:
            horizon = _DEFAULT_HORIZON * self._time_scale / self.time_unit
        return inputs.to_number(horizon, "horizon", 0, MAX_HORIZON)

    def make_settling_problem(self, states: Array, horizon: float) -> SettlingProblem:
        """Return the problem whose limits are graphs."""
        return SettlingProblem(
            build_edge_system(compute_log_rates, self._w),
            partial(_detect_limit_graphs, self._game),
            np.zeros(self._game.shape, bool),
            _FIRST_CHECK_TIME * self._time_scale,
        )

    def make_basins(self, limits: Array, **fields: Any) -> Basins:
        """Return the basins of the limit graphs `limits`."""
        return Basins(graphs=limits, **fields)

    def make_flow_problem(self, x0: Any, sample_times: Array, in_rounds: bool) -> FlowProblem:
        """Return the problem with two more coordinates, z and s or t, as `edge_rates` defines."""
        game, unit = self._game, self.time_unit
        logs, totals = self._read_starts(game.initial_array if x0 is None else x0, "x0")
        inputs.check_result_size(logs.size, len(sample_times))
        reference = totals.min() if in_rounds else totals[..., None]
        round_scale = len(game.states) * reference / unit
        starts = np.zeros((*totals.shape, self.size + 2))
        starts[..., : self.size] = logs
        if in_rounds:
            starts[..., self.size] = np.log(totals / reference)

        def make_flow(states: Array) -> Flow:
            log_growth, other_time = states[..., -2], states[..., -1]
            requested_times = np.broadcast_to(sample_times, other_time.shape)
            with np.errstate(over="ignore"):
                rounds = requested_times if in_rounds else round_scale * np.expm1(other_time)
                total_weight = reference * np.exp(log_growth) * (1 + rounds / round_scale)
            x = inputs.from_logs(states[..., :-2]).reshape(*requested_times.shape, *game.shape)
            times = other_time / unit if in_rounds else requested_times
            return Flow(self.process, times, rounds, x, total_weight)

        system = build_edge_system(
            compute_rates_in_rounds if in_rounds else compute_rates_in_time, self._w
        )
        times = np.log1p(sample_times / round_scale) if in_rounds else sample_times * unit
        return FlowProblem(system, starts, times, make_flow)

    def _read_starts(self, starts: Any, argument_name: str) -> tuple[Array, Array]:
        """Return the states of `starts`, and their total weights."""
        shares, totals = inputs.to_starts(starts, self._game, argument_name)
        return inputs.to_logs(shares).reshape(*totals.shape, self.size), totals


def _detect_limit_graphs(
    game: Game, logs: Array, rates: Array, potentials: Array
) -> tuple[Array, Array]:
    """Return which starts have settled, and the graph of each."""
    incidence, colours = (
        Incidence(list_complete_edges(*game.shape)),
        get_symmetry_group(game).colours,
    )
    fitness = 1 + rates / potentials[:, None]
    settled, graphs = detect_limit_graphs(incidence, colours.ravel(), logs, fitness)
    return settled, graphs.reshape(-1, *game.shape)
