"""The factory for the mean-field dynamics of a process."""

from functools import singledispatch
from typing import Any

from mfode.ode.dynamics.edge import EdgeDynamics
from mfode.ode.dynamics.interface import MeanFieldDynamics
from mfode.process.game import EdgeProcess
from mfode.process.general import UrnProcess
from mfode.process.network import NetworkEdgeProcess


@singledispatch
def make_dynamics(process: UrnProcess) -> MeanFieldDynamics[Any]:
    """Return the mean-field ODE of `process`, which must have no free symbols."""
    from mfode.ode.dynamics.general import ModelDynamics  # imports sympy, which is slow

    return ModelDynamics(process)


@make_dynamics.register
def _make_network_dynamics(process: NetworkEdgeProcess) -> MeanFieldDynamics[Any]:
    from mfode.ode.dynamics.network import NetworkDynamics

    return NetworkDynamics(process)


make_dynamics.register(EdgeProcess, EdgeDynamics)
