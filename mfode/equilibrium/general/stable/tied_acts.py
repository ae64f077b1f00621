"""The sets of acts that a signal can lead to on a face where the payoff is constant.

A state is *flat* on a set of acts if they all pay it equally. A state that sends the signal and is
not flat sends no other, or the payoff would vary. Such states are the signal's *core*, and the
acts must tie over the core as a whole. So cores are solutions of a subset-sum problem.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.equilibrium.general.stable.integer_payoffs import (
    HASH_MODULUS,
    Mask,
    SearchLimitError,
    hash_rows,
)

MAX_ACT_SETS = 14_000
_TOO_MANY_TIES_MESSAGE = "it has too many sets of tied acts"


class SignalGains(NamedTuple):
    """Each state's probability times its payoff, ``[state, act]``, for one signal.

    A sum of `floats` is within `slack` of the same sum of the integers `exact`, to scale.
    """

    exact: NDArray[Any]
    floats: NDArray[np.float64]
    slack: float
    may_send: Mask
    may_act: Mask

    def may_be_best(self, acts: Mask, exclusive: Mask, shared: Mask) -> Mask:
        """Return for each row whether `acts` might gain more than every other act.

        The `exclusive` states always send the signal, and the `shared` ones sometimes do.
        """
        first_acts, passed = acts.argmax(axis=1), np.zeros(len(acts), bool)
        for first in np.unique(first_acts):
            rows = np.flatnonzero(first_acts == first)
            advantage = self.floats[:, [first]] - self.floats
            max_advantage = exclusive[rows] @ advantage
            sharing = shared[rows].any(axis=1)
            max_advantage[sharing] += shared[rows[sharing]] @ advantage.clip(0)
            passed[rows] = ((max_advantage > -self.slack) | acts[rows] | ~self.may_act).all(axis=1)
        return passed


class Meanings(NamedTuple):
    """Sets of `acts`, the states `flat` on each, and pairs of a set's index and a core."""

    acts: Mask
    flat: Mask
    set_of: NDArray[np.intp]
    cores: Mask


def list_meanings(gains: SignalGains, max_count: int) -> Meanings:
    """List every set of acts and core that the signal might have, up to `max_count` pairs."""
    sets, flats, cores, count = [], [], [], 0
    for set_count, (chosen, flat, tied) in enumerate(_list_tied_sets(gains, 10 * max_count)):
        acts = np.zeros(len(gains.may_act), bool)
        acts[chosen] = True
        tiled_acts, tiled_flat = (np.tile(row, (len(tied), 1)) for row in (acts, flat))
        tied = tied[gains.may_be_best(tiled_acts, tied, tiled_flat)]
        count += len(tied)
        if count > max_count or set_count > MAX_ACT_SETS:
            raise SearchLimitError(_TOO_MANY_TIES_MESSAGE)
        if len(tied):
            sets.append(acts)
            flats.append(flat)
            cores.append(tied)
    set_of = np.repeat(range(len(cores)), [len(each) for each in cores])
    return Meanings(np.array(sets), np.array(flats), set_of, np.vstack(cores))


def _list_tied_sets(gains: SignalGains, max_count: int) -> Iterator[tuple[list[int], Mask, Mask]]:
    """Yield each set of acts that can tie, smallest first, with flat states and cores."""
    allowed = np.flatnonzero(gains.may_act).tolist()

    def select_flat_states(acts: list[int]) -> Mask:
        return (gains.exact[:, acts] == gains.exact[:, acts[:1]]).all(axis=1) & gains.may_send

    queue = deque([act] for act in allowed)
    while queue:
        acts = queue.popleft()
        flat = select_flat_states(acts)
        varied = np.flatnonzero(gains.may_send & ~flat)
        differences = (gains.exact[:, acts] - gains.exact[:, acts[:1]])[varied]
        subsets = _find_zero_sum_subsets(hash_rows(differences), max_count)
        cores = np.zeros((len(subsets), len(flat)), bool)
        cores[:, varied] = subsets
        if flat.any() or cores.any():
            queue += [[*acts, act] for act in allowed if act > acts[-1]]
            yield acts, flat, cores if flat.any() and acts != allowed else cores[1:]
    # All acts tie at a signal that is never sent.
    yield allowed, select_flat_states(allowed), np.zeros((1, len(gains.may_send)), bool)


def _find_zero_sum_subsets(numbers: NDArray[np.int64], max_count: int) -> Mask:
    """Find the subsets that sum to 0, the empty one first, by meet-in-the-middle search."""
    half = len(numbers) // 2
    low, high = _compute_subset_sums(numbers[:half]), _compute_subset_sums(-numbers[half:])
    # Few sums match, and a search of sorted arrays finds those fastest.
    ordered, targets = np.sort(low), np.sort(high)
    matches = targets[ordered.take(ordered.searchsorted(targets), mode="clip") == targets]
    lows, highs = (np.flatnonzero(np.isin(each, np.unique(matches))) for each in (low, high))
    order = lows[low[lows].argsort(kind="stable")]
    starts, ends = (low[order].searchsorted(high[highs], side) for side in ("left", "right"))
    counts = ends - starts
    if counts.sum() > max_count:
        raise SearchLimitError(_TOO_MANY_TIES_MESSAGE)
    indices = np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)
    codes = order[indices] | np.repeat(highs, counts) << half
    return (codes[:, None] >> np.arange(len(numbers)) & 1).astype(bool)


def _compute_subset_sums(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    sums = np.zeros(1, np.int64)
    for number in numbers:
        sums = np.concatenate([sums, sums + number])
    return sums % HASH_MODULUS
