"""An e-value test of a mean, whose false-alarm rate is bounded at any sample size.

Let Z_1, Z_2, ... be independent, with Z ≥ −1 and E Z ≤ 0. For a fixed λ in [0, 1], the product
Π(1 + λ Z) is an e-value: it is non-negative and has mean at most 1. So is any average of such
products. By Markov's inequality, it reaches 1/α with probability at most α.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_LAMBDAS = 0.95 / 2 ** np.arange(10)


def compute_log_e_value(samples: Iterable[NDArray[np.float64]]) -> float:
    """Return the logarithm of the e-value, averaged over λ and over `samples` of several Z.

    The samples may depend on each other, but the entries of each must be independent.
    """
    logs = np.concatenate([np.log1p(np.outer(_LAMBDAS, sample)).sum(axis=1) for sample in samples])
    return float(np.logaddexp.reduce(logs) - np.log(len(logs)))
