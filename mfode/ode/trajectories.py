"""The function `flow`, which integrates the mean-field ODE of any process."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from mfode.errors import InputError
from mfode.model.game import Game
from mfode.ode import inputs
from mfode.ode.dynamics.edge_flow import Flow
from mfode.ode.dynamics.factory import make_dynamics
from mfode.ode.solver.integrator import solve_system
from mfode.process.factory import ProcessLike, make_process

if TYPE_CHECKING:
    from mfode.ode.dynamics.general_flow import ModelFlow


@overload
def flow(game: Game, x0: Any = ..., times: Any = ..., rule: None = ..., **options: Any) -> Flow: ...
@overload
def flow(
    game: ProcessLike, x0: Any = ..., times: Any = ..., rule: Any = ..., **options: Any
) -> Flow | ModelFlow: ...
def flow(  # type: ignore[misc]
    game: ProcessLike,
    x0: Any = None,
    times: Any = None,
    rule: Any = None,
    *,
    rounds: Any = None,
    tolerance: float = 1e-9,
    workers: int | None = None,
) -> Any:
    """Integrate the mean-field ODE of a game or a model from one start or from many.

    Parameters
    ----------
    game : Game, Model or UrnProcess
    x0 : array [..., states, signals], or a dictionary of arrays by weight table, optional
        The start at time 0, as shares or as an urn's weights; by default the game's initial
        weights. Zero entries stay zero. Its sum is the urn's total weight, which sets how many
        rounds a unit of time takes. For a model or another rule it is the point x of
        `mfode.mean_field`, and is rescaled only if the rule's weights are probabilities. For a
        network under the paper's rule it can also be an array ``[..., edge]``.
    times : list of numbers
        The times at which to report the solution, in increasing order.
    rule : Rule or str, optional
        Any rule that has a smooth mean field; by default the paper's.
    rounds : list of numbers
        Instead of `times`: numbers of rounds, so that a run can be compared with its flow.
    tolerance : float
        The relative error allowed in each entry of each start, in one step.
    workers : int, optional
        The number of threads; by default one for each core. It does not change the result.

    Returns
    -------
    Flow or ModelFlow
        A `Flow` for a `Game` under the paper's rule, and else one with an array for each table.

    Notes
    -----
    Each start takes its own steps of scipy's DOP853 scheme in log x, so its accuracy does not
    depend on the others. Once a solution is at rest to rounding error, later times cost nothing.
    A start within rounding error of an equilibrium stays there.

    Examples
    --------
    >>> flow(Game(2, 2), [[3, 1], [1, 3]], [0, 1, 20]).H.round(4)
    array([1.25  , 1.7112, 2.    ])
    """
    if (times is None) == (rounds is None):
        raise InputError("give either times, such as [0, 1, 10], or rounds, but not both")
    in_rounds = rounds is not None
    sample_times = inputs.to_times(*((rounds, "rounds") if in_rounds else (times, "times")))
    process = make_process(game, rule)
    process.require_numbers("flow")
    problem = make_dynamics(process).make_flow_problem(x0, sample_times, in_rounds)
    states = solve_system(problem.system, problem.states, problem.times, tolerance, workers)
    return problem.make_flow(states)
