"""Cancellation and progress reporting between a leaping kernel and the thread that waits for it.

That thread sets ``control[0]`` to cancel the work, and reads the number of completed runs from
``control[1]``. A kernel that simulates only part of a run receives ``control[:1]``.
"""

import numpy as np
from numpy.typing import NDArray

from mfode.base.jit import kernel

# The maximum modelled time spent on single rounds between two reads of `control`.
MAX_POLL_INTERVAL_NS = 1e8


@kernel(_nrt=False, forceinline=True)
def report_progress(control: NDArray[np.float64], runs_done: float) -> None:
    """Write `runs_done` to `control`, if it has a progress entry."""
    if len(control) > 1:
        control[1] = runs_done
