"""Test rounds with learning frozen, each of which succeeds with the same probability."""

import numpy as np
from numpy.typing import NDArray

from mfode.base.jit import kernel
from mfode.base.runtime.executor import call_on_thread
from mfode.urn.sampling.discrete import sample_binomial
from mfode.urn.sampling.streams import Stream, allocate_stream, derive_stream_key, seed_stream

_TEST_LANE = 255


def sample_test_successes(
    probabilities: NDArray[np.float64],
    trials: int,
    seed: int,
    run_numbers: NDArray[np.int64],
    rounds: int,
) -> NDArray[np.int64]:
    """Return each run's successes in `trials` tests after `rounds`, from a separate stream."""
    successes = np.empty(len(probabilities), np.int64)
    key = derive_stream_key(seed, rounds)
    call_on_thread(
        _draw_successes, probabilities.copy(), trials, key, run_numbers.copy(), successes
    )
    return successes


@kernel
def _draw_successes(
    probabilities: NDArray[np.float64],
    trials: int,
    key: Stream,
    run_numbers: NDArray[np.int64],
    out: NDArray[np.int64],
) -> None:
    stream = allocate_stream()
    for run, probability in enumerate(probabilities):
        seed_stream(stream, key, run_numbers[run], _TEST_LANE)
        out[run] = sample_binomial(stream, trials, probability, 1 - probability)
