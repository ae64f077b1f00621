"""Conversion of any ``rng=`` argument to one integer seed, which can be stored and printed."""

import secrets

import numpy as np

from mfode.base.numbers import to_count

RandomSource = int | str | np.random.Generator | np.random.SeedSequence | None

# Short enough to be typed again, and to survive JSON readers that hold integers in doubles.
_SEED_BITS = 48


def to_seed(rng: RandomSource) -> int:
    """Return `rng` if it is an integer, a draw from it if a generator, or a random seed if None."""
    if rng is None:
        return secrets.randbits(_SEED_BITS)
    if isinstance(rng, np.random.Generator | np.random.SeedSequence | np.random.BitGenerator):
        return int(np.random.default_rng(rng).integers(2**_SEED_BITS))
    return to_count(rng, "rng (the seed)", minimum=0)
