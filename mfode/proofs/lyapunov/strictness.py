"""Strictness of a proved function: whether its derivative is 0 only where F is."""

from typing import Any, Literal

from flint import ctx

from mfode.proofs.lyapunov.forward_differentiation import BALL_BITS, NONSMOOTH_FUNCTIONS
from mfode.proofs.lyapunov.monotone import Box, Sign, find_sign

Strictness = Literal["strict", "not strict", "undecided"]


def is_strictly_increasing(form: Any, symbol: Any, box: Box) -> bool:
    """Return whether the slope of `form` in `symbol` is provably positive on the open `box`."""
    with ctx.workprec(BALL_BITS):
        if form.has(*NONSMOOTH_FUNCTIONS):
            return False
        return find_sign(form.diff(symbol), box) == Sign(1, True)
