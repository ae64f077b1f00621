"""The mean-field ODE of any process, and the strategies to which each start converges.

Let s be the rate at which the logarithm of an option's share of its urn changes, and let ε be 1e-6
of the order of the ODE's rates. A start is *settled* when, in every urn,

1. no share grows, however small it is: s < ε;
2. no share falls, unless it is negligible: share × s > −ε;
3. the options that are not *vanishing* (share < −s) keep their ratios, almost to rounding error.

The first two also hold near a saddle, which a solution leaves slowly if options pay nearly alike.
The third ensures that integration continues there.

Shares are of the urn's weight if only proportions matter, and else the choice probabilities.
"""

from functools import partial, singledispatch
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from mfode.fields import formulas
from mfode.model.contraction import Array
from mfode.model.urn_arrays import list_urn_owners
from mfode.ode import inputs
from mfode.ode.basin_results import ModelBasins
from mfode.ode.dynamics.general_coordinates import ModelCoordinates, get_coordinates
from mfode.ode.dynamics.general_flow import ModelFlow
from mfode.ode.dynamics.interface import MAX_HORIZON, FlowProblem, MeanFieldDynamics
from mfode.ode.solver.steady_state import SettlingProblem
from mfode.process.game import GameProcess
from mfode.process.general import UrnProcess

_EPSILON = 1e-6
# The rates of persisting options differ by less than this at a rest point.
_MAX_RATE_SPREAD = 1e-11
# In units of 1 / (the order of the rates).
_FIRST_CHECK_TIME, _DEFAULT_HORIZON, _DIFFERENCE_STEP = 20, 20_000, 1e-2


class ModelDynamics(MeanFieldDynamics[ModelBasins]):
    """The ODE that is derived from the rule. `ModelCoordinates` defines its states."""

    default_start_count = 1_000
    _flow_class = ModelFlow

    def __init__(self, process: UrnProcess) -> None:
        super().__init__(process)
        self._coordinates = self._make_coordinates()
        self._drift = self._coordinates.drift
        self.size = self._drift.size

    def draw_states(self, generator: Generator, start_count: int) -> Array:
        """Return states in which each urn is uniform on its own simplex.

        A table whose urns overlap is uniform on one simplex, on which the mean urn sums to 1.
        """
        draws = generator.standard_exponential((start_count, self.size))
        totals, model = self._coordinates.compute_urn_totals(draws), self.process.model
        for name, coordinates in self._drift.coordinates.items():
            owners = [c for c in list_urn_owners(model) if c.weights.name == name]
            if len(owners) > 1:
                entries = coordinates[coordinates >= 0]
                totals[:, entries] = draws[:, entries].sum(1, keepdims=True) / owners[0].situations
        return inputs.to_logs(draws / totals) if self._coordinates.in_logs else draws / totals

    def read_states(self, starts: Any, argument_name: str = "the starts") -> Array:
        """Return the states of points x."""
        tables = _read_tables(self.process, starts, argument_name)
        return self._coordinates.to_states(tables, argument_name)

    def read_horizon(self, horizon: float | None) -> float:
        """Validate a user's `horizon`, or return the default for None."""
        horizon = _DEFAULT_HORIZON / self._coordinates.rate_scale if horizon is None else horizon
        return inputs.to_number(horizon, "horizon", 0, MAX_HORIZON)

    def make_settling_problem(self, states: Array, horizon: float) -> SettlingProblem:
        """Return the problem whose limits are flattened strategies."""
        coordinates = self._coordinates
        inputs.check_result_size(states[..., 0].size, self._count_dense_entries())
        first_check_time = _FIRST_CHECK_TIME / coordinates.rate_scale
        # Strategies barely change until the weights have decayed to the size of a step.
        if self._drift.time.decays:
            max_log_weight = states.max() if coordinates.in_logs else np.log1p(abs(states).max())
            first_check_time += max(max_log_weight - np.log(min(coordinates.step_sizes)), 0)
        detect_limits = partial(_detect_limit_strategies, coordinates, horizon >= first_check_time)
        fill_value = np.full(self._drift.strategy_size, np.nan)
        return SettlingProblem(coordinates.system, detect_limits, fill_value, first_check_time)

    def make_basins(self, limits: Array, **fields: Any) -> ModelBasins:
        """Return the basins of the flattened strategies `limits`."""
        return ModelBasins(strategies=self._drift.unflatten_strategies(limits), **fields)

    def make_flow_problem(self, x0: Any, sample_times: Array, in_rounds: bool) -> FlowProblem:
        """Return the problem in the ODE's own time."""
        coordinates, time = self._coordinates, self._drift.time
        starts = self.read_states(coordinates.get_initial_point() if x0 is None else x0, "x0")
        inputs.check_result_size(
            starts[..., 0].size, self._count_dense_entries(), len(sample_times)
        )
        is_growth, rate = time.kind == "growth", float(time.rate)
        if in_rounds:
            times = np.log1p(sample_times) if is_growth else sample_times * rate
            rounds = sample_times
        else:
            times = sample_times
            with np.errstate(over="ignore"):
                rounds = np.expm1(times) if is_growth else times / rate

        def make_flow(states: Array) -> ModelFlow:
            all_times, all_rounds = (np.broadcast_to(t, states.shape[:-1]) for t in (times, rounds))
            return self._flow_class(self.process, all_times, all_rounds, coordinates, states)

        return FlowProblem(coordinates.system, starts, times, make_flow)

    def _make_coordinates(self) -> ModelCoordinates:
        return get_coordinates(self.process.model, self.process.rule)

    def _count_dense_entries(self) -> int:
        """Return the size of one point's strategies, which also hold the forbidden options."""
        return sum(choice.allowed.size for choice in self.process.model.choices)


@singledispatch
def _read_tables(process: UrnProcess, starts: Any, argument_name: str) -> Any:
    """Return a user's `starts` by weight table."""
    return starts


@_read_tables.register
def _read_game_tables(process: GameProcess, starts: Any, argument_name: str) -> Any:
    """Return `starts` by table; a single matrix gives the weights of both players."""
    if isinstance(starts, dict):
        return starts
    shares, totals = inputs.to_starts(starts, process.source, argument_name)
    weights = shares * totals[..., None, None]
    return {"signal": weights, "act": weights.mT}


def _detect_limit_strategies(
    coordinates: ModelCoordinates, is_past_transient: bool, states: Array, rates: Array, _: Array
) -> tuple[Array, Array]:
    """Return which starts satisfy conditions 1 to 3 above, and their flattened strategies."""
    drift, settled = coordinates.drift, np.full(len(states), is_past_transient)
    for urns, indices in drift.urn_coordinates.items():
        logs, growth = states[:, indices], rates[:, indices]
        if not coordinates.in_logs:
            time_step = _DIFFERENCE_STEP / coordinates.rate_scale
            logs, next_logs = (
                formulas.compute_log_intensities(urns, logs + step * growth)
                for step in (0, time_step)
            )
            growth = np.subtract(next_logs, logs, out=0 * growth, where=logs > -np.inf) / time_step
        shares = softmax(logs, axis=-1)
        growth = (growth - (shares * growth).sum(axis=-1, keepdims=True)) / coordinates.rate_scale
        is_stationary = (logs == -np.inf) | ((growth < _EPSILON) & (shares * growth > -_EPSILON))
        persists = (logs > -np.inf) & (shares >= -growth)
        max_growth = growth.max(axis=-1, where=persists, initial=-np.inf, keepdims=True)
        is_near_max_growth = max_growth - growth < _MAX_RATE_SPREAD
        settled &= (is_stationary & (~persists | is_near_max_growth)).all(axis=(-2, -1))
    return settled, coordinates.to_flat_strategies(states)
