"""Estimation of the share of starts from which an ODE converges to each class of limit."""

from typing import Any

import numpy as np

from mfode.base.intervals import compute_normal_quantile
from mfode.base.numbers import to_count
from mfode.base.seeds import RandomSource, to_seed
from mfode.errors import InputError
from mfode.model.game import Game
from mfode.ode import inputs
from mfode.ode.basin_results import Basins
from mfode.ode.dynamics.factory import make_dynamics
from mfode.ode.dynamics.interface import BasinsT, Dynamics
from mfode.ode.replicator_dynamics import ReplicatorDynamics
from mfode.ode.solver.steady_state import find_limits
from mfode.process.factory import ProcessLike, make_process


def basins(
    game: ProcessLike,
    starts: Any = None,
    rule: Any = None,
    *,
    rng: RandomSource = None,
    horizon: float | None = None,
    confidence: float = 0.95,
    workers: int | None = None,
) -> Any:
    """Estimate the share of starts that the mean-field ODE takes to each class of limit.

    For a `Game` under the paper's rule the classes are of limit graphs. For a model, or under
    another rule, they are of modal strategy profiles. A start that has not converged is unsettled.

    Parameters
    ----------
    game : Game, Model or UrnProcess
    starts : int, or starts as for `flow`, optional
        How many starts to draw uniformly, or the starts themselves. By default 10,000 are drawn
        from a game's simplex, or 1,000 for a model, with each urn on a simplex of its own. One
        simplex holds a table whose urns overlap, or the edges of a network under the paper's rule.
    rule : Rule or str, optional
        Any rule that has a smooth mean field; by default the paper's.
    rng : int or numpy.random.Generator, optional
        The seed of the starts. One is chosen and stored if none is given.
    horizon : float, optional
        The time at which a start is declared unsettled; by default 10,000 / H for a game,
        and 20,000 time scales for a model.
    confidence : float
        The level of the intervals.
    workers : int, optional
        The number of threads; by default one for each core.

    Returns
    -------
    Basins or ModelBasins

    Notes
    -----
    These are not the urn's probabilities: the urn's first rounds are noisy, and do not leave it
    at a uniform point. `Basins.beside` compares the two.

    Examples
    --------
    >>> basins(Game(2, 2), 1000, rng=1).perfect.share
    1.0
    """
    process = make_process(game, rule)
    process.require_numbers("basins")
    dynamics = make_dynamics(process)
    starts = dynamics.default_start_count if starts is None else starts
    return estimate_basins(dynamics, starts, rng, horizon, confidence, workers)


def replicator_basins(
    game: Game,
    starts: int = 1_000,
    *,
    mutation: float = 0,
    rng: RandomSource = None,
    horizon: float | None = None,
    confidence: float = 0.95,
    workers: int | None = None,
) -> Basins:
    """Estimate the share of starts that the replicator dynamics take to each class of graph.

    Parameters
    ----------
    game : Game
    starts : int
        How many starts to draw. Each population is uniform on the simplex of its pure strategies.
    mutation : float
        μ, as in `replicator`. Where it is strong enough to keep the populations mixed, no limit
        graph appears, and the starts are counted as unsettled.
    rng : int or numpy.random.Generator, optional
        The seed of the starts. One is chosen and stored if none is given.
    horizon : float, optional
        The time at which a start is declared unsettled. With unit rewards the default is
        100,000, or 100 / μ if that is longer.
    confidence : float
        The level of the intervals.
    workers : int, optional
        The number of threads; by default one for each core.

    Returns
    -------
    Basins
        `Basins.beside` compares the shares with the urn's outcomes.

    Examples
    --------
    >>> replicator_basins(Game(2, 2), 200, rng=1).perfect.share
    1.0
    """
    dynamics = ReplicatorDynamics(game, mutation, "replicator_basins")
    start_count = to_count(starts, "starts")
    return estimate_basins(dynamics, start_count, rng, horizon, confidence, workers)


def estimate_basins(
    dynamics: Dynamics[BasinsT],
    starts: Any,
    rng: RandomSource,
    horizon: float | None,
    confidence: float,
    workers: int | None,
) -> BasinsT:
    """Integrate `dynamics` from `starts`, a count or a list of points, and classify the limits."""
    compute_normal_quantile(confidence)
    horizon = dynamics.read_horizon(horizon)
    if np.isscalar(starts):
        start_count, seed = to_count(starts, "starts"), to_seed(rng)
        inputs.check_result_size(start_count, dynamics.size)
        states = dynamics.draw_states(np.random.default_rng(seed), start_count)
    elif rng is None:
        states, seed = dynamics.read_states(starts), None
    else:
        raise InputError("rng seeds random starts, but starts lists the points: remove rng")
    problem = dynamics.make_settling_problem(states, horizon)
    system, detect_limits, fill_value, first_check_time = problem
    flat_states, end_time = states.reshape(-1, dynamics.size), horizon * dynamics.time_unit
    settled, limits = find_limits(
        system, flat_states, detect_limits, fill_value, first_check_time, end_time, workers
    )
    return dynamics.make_basins(
        limits.reshape(*states.shape[:-1], *fill_value.shape),
        process=dynamics.process,
        dynamics=dynamics.name,
        settled=settled.reshape(states.shape[:-1]),
        horizon=horizon,
        seed=seed,
        confidence=confidence,
        origin="as given" if seed is None else "drawn uniformly",
    )
