"""The interface that the drivers `flow` and `estimate_basins` require of an ODE."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from numpy.random import Generator

from mfode.model.formulas import Array
from mfode.ode.basin_results import BasinShares
from mfode.ode.flow_base import MeanFieldFlow
from mfode.ode.solver.steady_state import SettlingProblem
from mfode.ode.solver.system import System
from mfode.process.general import UrnProcess

BasinsT = TypeVar("BasinsT", bound=BasinShares)

MAX_HORIZON = 1e200


class Dynamics(ABC, Generic[BasinsT]):
    """An ODE whose limits can be classified. A *state* is a point in the integrator's coordinates.

    Attributes
    ----------
    process : UrnProcess
    name : str
        The name of the ODE in results.
    size : int
        The number of coordinates in a state.
    time_unit : float
        The integrator's time is the ODE's time multiplied by this.
    """

    process: UrnProcess
    name: str
    size: int
    time_unit: float = 1.0

    @abstractmethod
    def draw_states(self, generator: Generator, start_count: int) -> Array:
        """Return uniformly random states ``[start, coordinate]``."""

    @abstractmethod
    def read_states(self, starts: Any) -> Array:
        """Validate a user's `starts`, and return their states ``[..., coordinate]``."""

    @abstractmethod
    def read_horizon(self, horizon: float | None) -> float:
        """Validate a user's `horizon`, or return the default for None."""

    @abstractmethod
    def make_settling_problem(self, states: Array, horizon: float) -> SettlingProblem:
        """Return the system, and the test of whether each of `states` has reached its limit."""

    @abstractmethod
    def make_basins(self, limits: Array, **fields: Any) -> BasinsT:
        """Return the result for the `limits` of the starts, given the `fields` of `BasinShares`."""


class FlowProblem(NamedTuple):
    """An initial value problem in the integrator's coordinates and time.

    `make_flow` converts its solution ``[..., time, coordinate]`` to the result.
    """

    system: System
    states: Array
    times: Array
    make_flow: Callable[[Array], MeanFieldFlow]


class MeanFieldDynamics(Dynamics[BasinsT]):
    """The mean-field ODE of a process."""

    default_start_count: ClassVar[int]

    def __init__(self, process: UrnProcess) -> None:
        self.process = process
        self.name = "mean-field ODE" + ("" if process.rule.is_papers else f" of {process.rule}")

    @abstractmethod
    def make_flow_problem(self, x0: Any, sample_times: Array, in_rounds: bool) -> FlowProblem:
        """Return the problem that starts at `x0`, or at the initial weights if it is None.

        `sample_times` are numbers of rounds if `in_rounds` is true, and else times of the ODE.
        """
