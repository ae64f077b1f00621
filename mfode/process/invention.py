"""The state of a choice that invents its options: their number, and the weight that tries one."""

from fractions import Fraction

import numpy as np

from mfode.model.moves import Choice
from mfode.model.payoffs import Payoff
from mfode.model.tables import NumberTable
from mfode.process.state import Array, Tally

# Followed by the name of a choice, this names the array and the measure of its number of options.
OPTION_COUNT_PREFIX = "option_count_of_"

# No payoff adds to this tally: the simulator increments it when an option is invented.
OPTION_COUNT_TALLY = Tally((), Payoff((NumberTable.from_entries((), Fraction(0)),)), np.int64)


def set_trial_weights(choice: Choice, weights: Array, option_counts: Array, weight: float) -> Array:
    """Return `weights` with `weight` for the next unused option of each urn, and 0 after it.

    `option_counts` has the leading axes of `weights`.
    """
    counts = option_counts.reshape(*option_counts.shape, *[1] * len(choice.shape))
    options = np.arange(choice.size)
    return np.where(options < counts, weights, weight * (options == counts))
