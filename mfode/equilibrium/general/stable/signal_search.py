"""Candidates for the stable faces of a sender and a receiver, found signal by signal.

Each signal takes a *meaning*: a set of acts and a core (see `tied_acts`). The meanings fix the
sender's support, since a state in no core sends the best of the signals at which it is flat.
Every test here is a necessary condition, so no stable face is lost. The best responses to pure
receivers would not suffice: a family may be stable only where the receiver mixes.
"""

from collections.abc import Iterator
from functools import cached_property, reduce
from operator import and_, or_

import numpy as np
from numpy.typing import NDArray

from mfode.equilibrium.general.stable.integer_payoffs import Face, Mask, SearchLimitError
from mfode.equilibrium.general.stable.tied_acts import SignalGains, list_meanings
from mfode.equilibrium.linear.simplex_method import Integers

# The index of a meaning for each of the first signals, ``[candidate, signal]``.
Assignments = NDArray[np.intp]
# Rows with a bit for each meaning.
Bitsets = NDArray[np.uint64]

MAX_STATES = 32
MAX_MEANINGS = 26_000
MAX_COMPARISONS = 3 * 10**10
MAX_COMBINATIONS = 2 * 10**7
MAX_CANDIDATES = 60_000
_BATCH_ENTRIES = 8_000_000
_SAMPLE_SIZE = _BLOCK_SIZE = 1_000


class SignalSearch:
    """The search for integer `gains` ``[state, signal, act]``, within the options `allowed`.

    Signals of one of the `kinds` are interchangeable, and take their meanings in order. A kind is
    the index of its first signal.
    """

    def __init__(self, gains: Integers, allowed: Face, kinds: list[int]) -> None:
        if len(gains) > MAX_STATES:
            raise SearchLimitError(f"it has more than {MAX_STATES} states")
        may_send, may_act = allowed
        total = abs(gains).max(axis=(1, 2)).sum() or 1
        self._floats = (gains / total).astype(float)
        floats, slack = (self._floats, 1e-12) if gains.dtype == object else (gains.astype(float), 0)
        self._kinds, self._may_send = kinds, may_send
        self._gains = {
            j: SignalGains(gains[:, j], floats[:, j], slack, may_send[:, j], may_act[j])
            for j in kinds
        }
        self._meanings = {j: list_meanings(each, MAX_MEANINGS) for j, each in self._gains.items()}
        # Each pair of states ranks the signals and acts by its sum. A state pairs with itself too.
        self._pairs = one, other = np.triu_indices(len(gains))
        sums = gains[one] + gains[other]
        ranks = np.array([np.unique(row, return_inverse=True)[1] for row in sums], np.int32)
        ranks = np.where(
            (may_send[one] & may_send[other])[..., None], ranks.reshape(sums.shape), -1
        )
        self._min_ranks, self._max_ranks, self._cores, self._flat = {}, {}, {}, {}
        for j, own in self._meanings.items():
            self._min_ranks[j] = np.array([ranks[:, j, acts].min(axis=1) for acts in own.acts])
            self._max_ranks[j] = np.array([ranks[:, j, acts].max(axis=1) for acts in own.acts])
            self._cores[j] = _pack_states(own.cores)
            self._flat[j] = _pack_states(own.flat)[own.set_of]
        self._compatibility_cache: dict[tuple[int, int], Bitsets] = {}
        self._deviation_cache: dict[tuple[int, int], NDArray[np.uint32]] = {}
        self._check_size()

    def list_faces(self) -> Face:
        """Return the sender's and the receiver's supports, ``[candidate, urn, option]``."""
        found = [
            self._build_supports(rows)
            for rows in self._complete_assignments(np.zeros((1, 0), np.intp))
        ]
        return tuple(np.concatenate(part) for part in zip(*found, strict=True))

    def _check_size(self) -> None:
        """Estimate the work from a sample of the rows at each depth, before it is done."""
        rows, size, rng = np.zeros((1, 0), np.intp), 1.0, np.random.default_rng(0)
        for depth, kind in enumerate(self._kinds, 1):
            extended = self._extend_assignments(rows)
            comparisons = size * len(self._cores[kind]) * depth
            size *= len(extended) / max(len(rows), 1)
            if comparisons > MAX_COMPARISONS or size > MAX_COMBINATIONS:
                raise SearchLimitError("its signals have too many assignments of meanings")
            rows = extended[rng.permutation(len(extended))[:_SAMPLE_SIZE]]
        if size * len(self._build_supports(rows)[0]) > MAX_CANDIDATES * len(rows):
            raise SearchLimitError(f"over {MAX_CANDIDATES:,} supports would have to be tested")

    def _complete_assignments(self, rows: Assignments) -> Iterator[Assignments]:
        """Yield batches of all completions of the partial assignments `rows`."""
        if rows.shape[1] == len(self._kinds):
            yield rows
            return
        count = len(self._cores[self._kinds[rows.shape[1]]])
        for batch in np.array_split(rows, len(rows) * count // _BATCH_ENTRIES + 1):
            yield from self._complete_assignments(self._extend_assignments(batch))

    def _extend_assignments(self, rows: Assignments) -> Assignments:
        """Extend `rows` with each compatible meaning of the next signal."""
        kind, earlier = self._kinds[rows.shape[1]], list(zip(self._kinds, rows.T, strict=False))
        if not earlier:
            return np.arange(len(self._cores[kind]))[:, None]
        compatible = reduce(
            and_, (self._compute_compatibility(other, kind)[chosen] for other, chosen in earlier)
        )
        if len(earlier) + 1 == len(self._kinds):
            covered = reduce(or_, (self._cores[k][c] | self._flat[k][c] for k, c in earlier))
            for octet, table in enumerate(self._covering_meanings):
                compatible &= table[(self._all_states_mask - covered) >> 8 * octet & 255]
        row_indices, word = np.divmod(np.flatnonzero(compatible != 0), compatible.shape[1])
        bits = np.unpackbits(compatible[row_indices, word].view(np.uint8)).view(bool)
        index, bit = np.divmod(np.flatnonzero(bits), 64)
        return np.column_stack([rows[row_indices[index]], 64 * word[index] + bit])

    @cached_property
    def _covering_meanings(self) -> list[Bitsets]:
        """For each set of states among each eight, the last signal's meanings that cover it."""
        kind, subsets = self._kinds[-1], np.arange(256)[:, None]
        uncovered = ~(self._cores[kind] | self._flat[kind])
        return [
            _pack_bitsets(subsets & uncovered >> k == 0) for k in range(0, len(self._may_send), 8)
        ]

    @property
    def _all_states_mask(self) -> int:
        return 2 ** len(self._may_send) - 1

    def _compute_compatibility(self, first: int, second: int) -> Bitsets:
        """Compute which meanings of the signal kinds `first` and `second` are compatible."""
        if (first, second) not in self._compatibility_cache:
            own, other_values = self._meanings[first], self._meanings[second]
            retains = self._compute_core_retention(first, second)
            is_retained = (
                retains if first == second else self._compute_core_retention(second, first)
            )
            compatible = _pack_bitsets(is_retained.T)[own.set_of]
            for core, meanings_with_it in zip(
                own.cores.T, _pack_bitsets(other_values.cores.T), strict=True
            ):
                compatible[core] &= ~meanings_with_it
            for start in range(0, len(compatible), _BLOCK_SIZE):
                block = retains[start : start + _BLOCK_SIZE].take(other_values.set_of, axis=1)
                compatible[start : start + _BLOCK_SIZE] &= _pack_bitsets(
                    np.triu(block, start) if first == second else block
                )
            self._compatibility_cache[first, second] = compatible
        return self._compatibility_cache[first, second]

    def _compute_core_retention(self, kind: int, other_kind: int) -> Mask:
        """Test by pairs of states whether each meaning may retain its core against other sets."""
        own = self._meanings[kind]
        inside = (own.cores[:, self._pairs[0]] & own.cores[:, self._pairs[1]]).astype(np.float32)
        return np.vstack(
            [
                inside[own.set_of == set_index] @ (best <= self._min_ranks[other_kind]).T == 0
                for set_index, best in enumerate(self._max_ranks[kind])
            ]
        )

    def _compute_deviating_states(self, kind: int, other_kind: int) -> NDArray[np.uint32]:
        """Compute for each pair of act sets the flat states that prefer that of `other_kind`."""
        if (kind, other_kind) not in self._deviation_cache:
            own, other_values = (
                self._min_ranks[k][:, np.equal(*self._pairs)] for k in (kind, other_kind)
            )
            doubled = 2 * other_values + ~self._meanings[other_kind].flat
            self._deviation_cache[kind, other_kind] = np.array(
                [_pack_states(doubled > 2 * row) for row in own]
            )
        return self._deviation_cache[kind, other_kind]

    def _build_supports(self, rows: Assignments) -> Face:
        """Build the supports of `rows` in which each might be a best response to the other."""
        signals = list(zip(self._kinds, rows.T, strict=True))
        sets = [self._meanings[kind].set_of[chosen] for kind, chosen in signals]
        in_core = reduce(or_, (self._cores[kind][chosen] for kind, chosen in signals))
        sends, sent_once, sent_twice = [], np.zeros_like(in_core), np.zeros_like(in_core)
        for j, (kind, chosen) in enumerate(signals):
            flat = self._flat[kind][chosen] & ~in_core
            for k, other_kind in enumerate(self._kinds):
                flat &= ~self._compute_deviating_states(kind, other_kind)[sets[j], sets[k]]
            sends.append(flat | self._cores[kind][chosen])
            sent_once, sent_twice = sent_once | sends[j], sent_twice | sent_once & sends[j]
        kept, states = np.flatnonzero(sent_once == self._all_states_mask), len(self._may_send)
        for j, kind in enumerate(self._kinds):
            exclusive, shared = (
                _unpack_states(sends[j][kept] & t[kept], states) for t in (~sent_twice, sent_twice)
            )
            acts = self._meanings[kind].acts[sets[j][kept]]
            kept = kept[self._gains[kind].may_be_best(acts, exclusive, shared)]
        sender = np.stack([_unpack_states(each[kept], states) for each in sends], axis=2)
        pairs = zip(self._kinds, sets, strict=True)
        receiver = np.stack(
            [self._meanings[kind].acts[other_values[kept]] for kind, other_values in pairs], axis=1
        )
        for iteration_count in (1, 3):  # The first rules out most.
            possible = _can_mix(self._floats, self._may_send, sender, receiver, iteration_count)
            sender, receiver = sender[possible], receiver[possible]
        return sender, receiver


def _can_mix(
    gains: NDArray[np.float64], may_send: Mask, sender: Mask, receiver: Mask, iteration_count: int
) -> Mask:
    """Return whether some mixture of the receiver's acts might make each state send as it does.

    Where a signal has two acts, the states' preferences narrow the share of the second to an
    interval, which may be empty. Rounding only ever widens it.
    """
    signals, by_act = np.arange(gains.shape[1]), gains.transpose(1, 2, 0)
    first = by_act[signals, receiver.argmax(axis=2)]
    last = by_act[signals, receiver.shape[2] - 1 - receiver[..., ::-1].argmax(axis=2)]
    # Other sets of acts keep the widest bounds.
    is_pair = (receiver.sum(axis=2) <= 2)[..., None]
    slope, sends = np.where(is_pair, last - first, 0), sender.transpose(0, 2, 1)
    low, high = np.zeros(is_pair.shape), np.ones(is_pair.shape)
    for _ in range(iteration_count):
        ends = first + slope * low, first + slope * high
        min_gain = np.where(is_pair & may_send.T, np.minimum(*ends), -2)
        max_gain = np.where(is_pair, np.maximum(*ends), 2)
        upper_bound = np.where(sends, max_gain, 2).min(axis=1, keepdims=True) + 1e-12
        lower_bound = np.where(sends, -2, min_gain).max(axis=1, keepdims=True) - 1e-12
        slack = np.where(sends, first - lower_bound, np.where(may_send.T, upper_bound - first, 4))
        rise = np.where(sends, -slope, slope)
        bound = slack / np.where(rise == 0, 1, rise)
        high = np.minimum(high, np.where(rise > 0, bound, 1).min(axis=2, keepdims=True)).clip(-1)
        low = np.maximum(low, np.where(rise < 0, bound, 0).max(axis=2, keepdims=True)).clip(0, 2)
    return np.asarray((low <= high).all(axis=(1, 2)))


def _pack_bitsets(rows: Mask) -> Bitsets:
    padded = np.pad(np.ascontiguousarray(rows), ((0, 0), (0, -rows.shape[1] % 64)))
    return np.packbits(padded, axis=1).view(np.uint64)


def _pack_states(states: Mask) -> NDArray[np.uint32]:
    return (states @ (1 << np.arange(states.shape[1]))).astype(np.uint32)


def _unpack_states(bits: NDArray[np.uint32], state_count: int) -> Mask:
    octets = bits.astype("<u4").view(np.uint8).reshape(-1, 4)
    return np.unpackbits(octets, axis=1, count=state_count, bitorder="little").view(bool)
