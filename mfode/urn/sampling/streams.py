"""One random stream for each run: Blackman and Vigna's xoshiro256++.

A stream is four 64-bit words that a kernel seeds and draws from in place. Unlike a numpy
``Generator``, it is made without the GIL in nanoseconds, and no library release can change it.
"""

import numpy as np
from numpy.typing import NDArray

from mfode.base.jit import kernel

Stream = NDArray[np.uint64]
State = tuple[np.uint64, np.uint64, np.uint64, np.uint64]

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def derive_stream_key(seed: int, start_round: int) -> Stream:
    """Return the key that all runs share, from the `seed` and the round at which they start."""
    sequence = np.random.SeedSequence(seed, spawn_key=(start_round,))
    return np.asarray(sequence.generate_state(4, np.uint64), np.uint64)


@kernel
def allocate_stream() -> Stream:
    """Return a zeroed stream, to be initialised by `seed_stream`."""
    return np.zeros(4, np.uint64)


@kernel
def _mix_bits(word: np.uint64) -> np.uint64:
    """Apply SplitMix64's finaliser, a bijection, to `word`."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def seed_stream(stream: Stream, key: Stream, run: int, lane: int) -> None:
    """Seed the stream of run number `run`. Lane 0 simulates it; lanes 1 to 255 observe it."""
    mixed_word = _mix_bits((np.uint64(run) << np.uint64(8)) + np.uint64(lane) + _GOLDEN_GAMMA)
    for index in range(4):
        mixed_word = _mix_bits(mixed_word + key[index])
        stream[index] = mixed_word


@kernel
def make_run_streams(key: Stream, first_run: int, run_count: int) -> Stream:
    """Return the streams ``[run, word]`` of consecutive runs."""
    streams = np.empty((run_count, 4), np.uint64)
    for run in range(run_count):
        seed_stream(streams[run], key, first_run + run, 0)
    return streams


@kernel(_nrt=False, forceinline=True)
def generate_bits(words: Stream, start: int, stride: int) -> np.uint64:
    """Return 64 random bits from the stream whose words are `stride` apart from index `start`."""
    index0, index1 = np.uint64(start), np.uint64(start + stride)
    index2, index3 = np.uint64(start + 2 * stride), np.uint64(start + 3 * stride)
    bits, state = advance_state((words[index0], words[index1], words[index2], words[index3]))
    words[index0], words[index1], words[index2], words[index3] = state
    return bits


@kernel(_nrt=False, forceinline=True)
def advance_state(state: State) -> tuple[np.uint64, State]:
    """Return 64 random bits and the next `state`, which as a tuple can stay in registers."""
    word0, word1, word2, word3 = state
    total = word0 + word3
    bits = ((total << np.uint64(23)) | (total >> np.uint64(41))) + word0
    word2 ^= word0
    word3 ^= word1
    rotated = (word3 << np.uint64(45)) | (word3 >> np.uint64(19))
    return bits, (word0 ^ word3, word1 ^ word2, word2 ^ (word1 << np.uint64(17)), rotated)


@kernel(_nrt=False, forceinline=True)
def sample_uniform(stream: Stream) -> float:
    """Return a uniform variate in [0, 1), in steps of 2⁻⁵³."""
    return float(np.int64(generate_bits(stream, 0, 1) >> np.uint64(11))) * 2.0**-53
