"""The two-population replicator dynamics of the same game, with optional mutation.

A pure sender lists a signal for each state, and a pure receiver an act for each signal. The two
populations together behave as strategies P and Q, and a round pays Σ π_i a_ij P_ij Q_ji to both.
In a population of K pure strategies, one with share p that earns f against the other population
changes as

    dp/dt = p (f − the population's mean payoff) + μ (1/K − p).

A start is *at rest* when no pure strategy grows faster than 1e-8 of the greatest payoff, nor
faster than 1e-4 of the mutation rate. Its graph then joins state i to signal j

- without mutation, if j is a best reply in state i and i is a best reply to j, within 0.1%;
- with mutation, which keeps every choice in some use, if P_ij Q_ji is over 0.05.

A start is *settled* when it is at rest and its graph is made of stars of constant w.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np
from numpy.random import Generator

from mfode.base.formatting import format_quantity
from mfode.errors import InputError, LimitError
from mfode.graphs.property_p import is_stable_support
from mfode.model.formulas import Array
from mfode.model.game import Game, check_game
from mfode.ode import inputs
from mfode.ode.basin_results import Basins
from mfode.ode.dynamics.interface import Dynamics
from mfode.ode.dynamics.replicator_rates import build_replicator_system
from mfode.ode.flow_base import Solutions
from mfode.ode.solver.integrator import solve_system
from mfode.ode.solver.steady_state import SettlingProblem
from mfode.process.game import GameProcess
from mfode.process.state import Arrays

MAX_STRATEGIES = 100_000
# Mutation refills an empty strategy at once, but its logarithm needs a finite start.
_MIN_MUTANT_SHARE = 1e-20
# Times are in units of 1 / (the greatest payoff).
_MAX_HORIZON = 1e7
_FIRST_CHECK_TIME, _DEFAULT_HORIZON = 60, 100_000
_HORIZON_IN_MUTATION_TIMES = 100
_MAX_REST_GROWTH, _MAX_REST_GROWTH_PER_MUTATION = 1e-8, 1e-4
_BEST_REPLY_RATIO = 0.999
_MIN_EDGE_USAGE = 0.05


class ReplicatorDynamics(Dynamics[Basins]):
    """The pure strategies of a game, in the order of ``itertools.product``, and their ODE."""

    process: GameProcess

    def __init__(self, game: Game, mutation: Any, operation_name: str) -> None:
        self.game = check_game(game, operation_name)
        self.process = GameProcess(game)
        states, signals = game.shape
        if signals**states + states**signals > MAX_STRATEGIES:
            raise LimitError(
                f"the {game.size} game has over {MAX_STRATEGIES:,} pure strategies (6×6 is the "
                "limit); mfode.flow and mfode.ode.basins have no such limit"
            )
        self.mutation = inputs.to_number(mutation, "mutation", 0, 1e100)
        self.pure_senders = _enumerate_pure_strategies(states, signals)
        self.pure_receivers = _enumerate_pure_strategies(signals, states)
        self.payoffs = game.w_array / states
        # No payoff exceeds this, so in these units every rate is at most 1 + μ.
        self.time_unit = self.payoffs.max(axis=1).sum()
        self.system = build_replicator_system(
            self.payoffs / self.time_unit,
            self.mutation / self.time_unit,
            self.pure_senders,
            self.pure_receivers,
        )
        self.size = len(self.pure_senders) + len(self.pure_receivers)
        self.name = "replicator dynamics"
        if self.mutation > 0:
            self.name += f" with mutation {self.mutation:g}"

    def draw_states(self, generator: Generator, start_count: int) -> Array:
        """Return states in which each population is uniform on its simplex."""
        sizes = len(self.pure_senders), len(self.pure_receivers)
        return self.to_logs(*(generator.dirichlet(np.ones(size), start_count) for size in sizes))

    def read_states(self, starts: Any) -> Array:
        """Return the states of the pair `starts`: the senders' shares and the receivers'."""
        senders, _ = inputs.to_shares(starts[0], (len(self.pure_senders),), "the senders")
        receivers, _ = inputs.to_shares(starts[1], (len(self.pure_receivers),), "the receivers")
        if senders.shape[:-1] != receivers.shape[:-1]:
            raise InputError(
                "the senders and the receivers must have the same number of starts, not the "
                f"shapes {senders.shape[:-1]} and {receivers.shape[:-1]}"
            )
        return self.to_logs(senders, receivers)

    def read_horizon(self, horizon: float | None) -> float:
        """Validate a user's `horizon`, or return the default for None."""
        unit = self.time_unit
        if horizon is None:
            drift_time = _HORIZON_IN_MUTATION_TIMES / (self.mutation / unit) if self.mutation else 0
            horizon = max(_DEFAULT_HORIZON, drift_time) / unit
        horizon = inputs.to_number(horizon, "horizon", 0, 1e300)
        if horizon * unit > _MAX_HORIZON * (1 + 1e-9):
            raise LimitError(
                f"the horizon can be at most {_MAX_HORIZON / unit:g}, not {horizon:g}; "
                "give a shorter one, or a mutation rate that is 0 or greater"
            )
        return horizon

    def make_settling_problem(self, states: Array, horizon: float) -> SettlingProblem:
        """Return the problem whose limits are graphs."""
        fill_value = np.zeros(self.game.shape, bool)
        return SettlingProblem(
            self.system, partial(_detect_limit_graphs, self), fill_value, _FIRST_CHECK_TIME
        )

    def make_basins(self, limits: Array, **fields: Any) -> Basins:
        """Return the basins of the limit graphs `limits`."""
        return Basins(graphs=limits, **fields)

    def to_logs(self, senders: Array, receivers: Array) -> Array:
        """Convert the two populations' shares to states ``[..., coordinate]``."""
        shares = np.concatenate([senders, receivers], axis=-1)
        if self.mutation > 0:
            shares = np.maximum(shares, _MIN_MUTANT_SHARE)
        return inputs.to_logs(shares)

    def from_logs(self, logs: Array) -> tuple[Array, Array]:
        """Convert states to the senders' and the receivers' shares."""
        sender_count = len(self.pure_senders)
        sender_logs, receiver_logs = logs[..., :sender_count], logs[..., sender_count:]
        return inputs.from_logs(sender_logs), inputs.from_logs(receiver_logs)


def compute_behaviour_strategy(shares: Array, pure_strategies: Array) -> Array:
    """Return the strategy ``[..., urn, choice]`` that a population of `pure_strategies` plays."""
    return np.tensordot(shares, np.eye(pure_strategies.max() + 1)[pure_strategies], axes=1)


@dataclass(frozen=True, eq=False, repr=False)
class ReplicatorFlow(Solutions):
    """Solutions of the replicator dynamics. Leading axes ``...`` are those of the starts.

    Attributes
    ----------
    process : GameProcess
        It defines the measures. Its rule has no part in these dynamics.
    mutation : float
    times : array [time]
    senders, receivers : array [..., time, pure strategy]
        The shares of the pure strategies.
    pure_senders, pure_receivers : int array
        For each pure strategy, the index of its signal in each state, or of its act on each signal.
    """

    default_measure = "expected_success"
    equation_name = "replicator dynamics"

    process: GameProcess
    mutation: float
    senders: Array
    receivers: Array
    pure_senders: Array
    pure_receivers: Array

    @property
    def game(self) -> Game:
        """The game."""
        return self.process.source

    @cached_property
    def sender_strategy(self) -> Array:
        """P ``[..., time, states, signals]``: the behaviour strategy of the sender population."""
        return compute_behaviour_strategy(self.senders, self.pure_senders)

    @cached_property
    def receiver_strategy(self) -> Array:
        """Q ``[..., time, signals, acts]``."""
        return compute_behaviour_strategy(self.receivers, self.pure_receivers)

    @property
    def strategies(self) -> Arrays:
        """P and Q, by choice."""
        return {"signal": self.sender_strategy, "act": self.receiver_strategy}

    def __repr__(self) -> str:
        success = self.expected_success.reshape(-1, len(self.times))
        return (
            f"Replicator flow of the {self.game}, with mutation {self.mutation:g}, from "
            f"{format_quantity(len(success), 'start')}: mean expected success goes from "
            f"{success[:, 0].mean():.4g} to {success[:, -1].mean():.4g} by time {self.times[-1]:g}"
        )

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.senders.shape[:-1]

    def _read_weights(self, block: slice) -> NoReturn:
        raise InputError("the replicator dynamics have no weights: measure the strategies")


def replicator(
    game: Game,
    senders: Any,
    receivers: Any,
    times: Any,
    *,
    mutation: float = 0,
    tolerance: float = 1e-9,
    workers: int | None = None,
) -> ReplicatorFlow:
    """Integrate the two-population replicator dynamics from one start or from many.

    Parameters
    ----------
    game : Game
    senders : array [..., signals ** states]
        The shares of the pure senders at time 0. The pure strategies are in the order of
        ``itertools.product(range(signals), repeat=states)``.
    receivers : array [..., states ** signals]
        Likewise for the pure receivers.
    times : list of numbers
        The times at which to report the solution, in increasing order.
    mutation : float
        μ: the rate at which an individual adopts a pure strategy chosen uniformly.
    tolerance : float
        The relative error allowed in each share, in one step.
    workers : int, optional
        The number of threads; by default one for each core.

    Returns
    -------
    ReplicatorFlow

    Examples
    --------
    >>> end = replicator(Game(2, 2), [1, 2, 1, 1], [1, 1, 1, 1], [100])
    >>> end.sender_strategy[0].round(6)
    array([[1., 0.],
           [0., 1.]])
    """
    dynamics = ReplicatorDynamics(game, mutation, "replicator")
    times = inputs.to_times(times, "times")
    starts = dynamics.read_states((senders, receivers))
    inputs.check_result_size(starts.size, len(times))
    states = solve_system(dynamics.system, starts, times * dynamics.time_unit, tolerance, workers)
    return ReplicatorFlow(
        dynamics.process,
        times,
        dynamics.mutation,
        *dynamics.from_logs(states),
        dynamics.pure_senders,
        dynamics.pure_receivers,
    )


def _detect_limit_graphs(
    dynamics: ReplicatorDynamics, logs: Array, rates: Array, speeds: Array
) -> tuple[Array, Array]:
    senders, receivers = dynamics.from_logs(logs)
    sending = compute_behaviour_strategy(senders, dynamics.pure_senders)
    receiving = compute_behaviour_strategy(receivers, dynamics.pure_receivers).mT
    mutation = dynamics.mutation / dynamics.time_unit
    if mutation > 0:
        max_growth = min(_MAX_REST_GROWTH, _MAX_REST_GROWTH_PER_MUTATION * mutation)
        graphs = sending * receiving > _MIN_EDGE_USAGE
    else:
        max_growth = _MAX_REST_GROWTH
        graphs = _is_best_reply(dynamics.payoffs * receiving, -1)
        graphs &= _is_best_reply(dynamics.payoffs * sending, -2)
    at_rest = rates.max(axis=1) < max_growth * speeds
    return at_rest & graphs.any(axis=(1, 2)) & is_stable_support(dynamics.game, graphs), graphs


def _is_best_reply(payoffs: Array, axis: int) -> Array:
    return payoffs > _BEST_REPLY_RATIO * payoffs.max(axis=axis, keepdims=True)


def _enumerate_pure_strategies(urn_count: int, option_count: int) -> Array:
    """Return every assignment of one option to each urn, one assignment per row."""
    radix_powers = option_count ** np.arange(urn_count - 1, -1, -1, dtype=np.int64)
    return (
        np.arange(option_count**urn_count, dtype=np.int64)[:, None] // radix_powers % option_count
    )
