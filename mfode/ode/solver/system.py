"""The integrator's description of an equation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mfode.model.formulas import Array


class Context(NamedTuple):
    """The last argument of a right-hand side: its system's constants and a scratch buffer."""

    numbers: Array
    indices: Array
    scratch: Array


class System(NamedTuple):
    """An autonomous ODE, of any kind.

    Attributes
    ----------
    rates : numba function ``(state, rates, context) -> speed``
        It fills in every entry of `rates`, the derivative of `state`. The speed is about the
        fastest rate at which a perturbation changes there, and must be positive: it limits the
        step, and says how much of a rate is rounding error. The integrator calls this function
        through its address, so a new one costs no compilation but its own.
    numbers, indices : sequences of floats and of integers
        The constants that `rates` finds in its `Context`, as flat arrays.
    scratch : (rows, columns)
        The shape of the context's scratch array, of which each thread has its own.
    min_error_scale : float or None
        Each coordinate's error is relative to its size, or to this if it is greater. The
        default suits rates that shrink with their coordinate. Where large terms cancel in the rate
        of a small coordinate, give the size of those terms, or their rounding stalls the steps.
        With None the coordinates are logarithms, whose absolute error is already a relative one.

    Examples
    --------
    >>> import numba
    >>> from mfode.ode.solver.integrator import solve_system
    >>> @numba.njit
    ... def decay(state, rates, context):
    ...     rates[0] = -context.numbers[0] * state[0]
    ...     return context.numbers[0]
    >>> solve_system(System(decay, [np.log(2)]), np.array([8.0]), np.array([1, 2])).round(6)
    array([[4.],
           [2.]])
    """

    rates: Any
    numbers: Sequence[float] | Array = ()
    indices: Sequence[int] | Array = ()
    scratch: tuple[int, int] = (0, 0)
    min_error_scale: float | None = 1e-300

    def make_context(self) -> Context:
        """Return a new context for one thread."""
        return Context(
            np.array(self.numbers, float).ravel(),
            np.array(self.indices, np.int64).ravel(),
            np.empty(self.scratch),
        )
