"""Bridge sampling: the state at a round inside a completed leap, for recording.

A leap's log holds the number of rounds of each kind in each time interval. To find its first k
rounds, bisect the time repeatedly, and split each interval's count binomially. Each bisection uses
a stream seeded by its node in the bisection tree. So recording does not change the run, and the
state at one round does not depend on which other rounds are recorded.
"""

import numpy as np
from numpy.typing import NDArray

from mfode.base.jit import kernel
from mfode.urn.leaping.records import Struct, StructArray
from mfode.urn.sampling.discrete import sample_binomial
from mfode.urn.sampling.streams import Stream, allocate_stream, generate_bits, seed_stream

# After this many bisections, only rounds whose times were rounded to one value are not separated.
_MAX_BISECTIONS = 200


@kernel(_nrt=False, forceinline=True)
def append_event_block(
    plan: Struct, log: StructArray, kind: int, count: int, start: float, stop: float, slope: float
) -> None:
    """Append a block of `count` rounds of one `kind` in [start, stop] to `log`."""
    block = log[plan.log_size]
    block.kind, block.count = kind, count
    block.start, block.stop, block.slope = start, stop, slope
    plan.log_size += 1


@kernel
def undo_last_rounds(
    counts: NDArray[np.int64], log: StructArray, duration: float, key: Stream, round_count: int
) -> None:
    """Subtract the leap's last `round_count` rounds from `counts`, the state at its end."""
    blocks = log.copy()
    early_counts = np.empty(len(log), np.int64)
    stream = allocate_stream()
    size, node, middle = len(log), np.uint64(0), duration / 2.0
    for _ in range(_MAX_BISECTIONS):
        if round_count == 0:
            return
        seed_stream(stream, key, node, 1)
        late_rounds = 0
        for index in range(size):
            block = blocks[index]
            start, stop, slope = block.start, block.stop, block.slope
            if start < middle < stop:
                before, after = (middle - start) / (stop - start), (stop - middle) / (stop - start)
                before, after = before * (1.0 - slope * after), after * (1.0 + slope * before)
                early_counts[index] = sample_binomial(stream, block.count, before, after)
            else:
                early_counts[index] = block.count if start < middle else 0
            late_rounds += block.count - early_counts[index]

        selects_first_half = late_rounds <= round_count
        round_count -= late_rounds * selects_first_half
        node = generate_bits(stream, 0, 1) + np.uint64(selects_first_half)
        kept_count = 0
        for index in range(size):
            block = blocks[index]
            kind, late_count = block.kind, block.count - early_counts[index]
            if selects_first_half and kind < len(counts):
                counts[kind] -= late_count
            count = early_counts[index] if selects_first_half else late_count
            if count > 0:
                origin = 0.0 if selects_first_half else middle
                start, stop, slope = block.start - origin, block.stop - origin, block.slope
                first, last = max(start, 0.0), min(stop, middle)
                half = blocks[kept_count]
                density = stop - start + slope * ((first - start) - (stop - last))
                half.slope = slope * (last - first) / density if density > 0.0 else 0.0
                # Rescale the chosen half to the full duration, which keeps times precise.
                half.kind, half.count, half.start, half.stop = kind, count, 2.0 * first, 2.0 * last
                kept_count += 1
        size = kept_count

    for index in range(size - 1, -1, -1):
        undone_count = min(round_count, blocks[index].count)
        round_count -= undone_count
        if blocks[index].kind < len(counts):
            counts[blocks[index].kind] -= undone_count
