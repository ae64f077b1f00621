"""The states, signals or other values of a move, given as a count or as names."""

import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from itertools import islice
from typing import Any

import numpy as np

from mfode.base.numbers import to_count
from mfode.errors import InputError, LimitError

MAX_MOVE_VALUES = 2_000
# A chance move may select an agent or an edge of a large graph.
MAX_CHANCE_VALUES = 1_000_000


def is_sequence(value: object) -> bool:
    """Return whether `value` has entries, and is not text."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def to_ordered_list(value: Any, argument_name: str, limit: int = MAX_MOVE_VALUES) -> list[Any]:
    """Return the entries of `value`, which must have an order."""
    if hasattr(value, "adj") or hasattr(value, "columns"):  # these iterate over their labels
        raise InputError(f"{argument_name} must be a list, not a {type(value).__name__}")
    if isinstance(value, Mapping | Set) or not is_sequence(value):
        raise InputError(f"{argument_name} must be a list, not {reprlib.repr(value)}")
    entries = list(islice(value, limit + 1))
    if len(entries) > limit:
        raise LimitError(f"{argument_name} can have at most {limit:,} entries")
    return entries


def read_values(
    value: Any, kind: str, first: int = 0, limit: int = MAX_MOVE_VALUES
) -> tuple[Any, ...]:
    """Return the distinct names in `value`, or for a count, the integers from `first`."""
    if not is_sequence(value):
        count = to_count(value, f"{kind}s", maximum=limit)
        return tuple(range(first, first + count))
    given = to_ordered_list(value, f"{kind}s", limit)
    if any(is_sequence(name) and not isinstance(name, tuple | frozenset) for name in given):
        raise InputError(
            f"{kind}s must be a number or a list of names, not a list of lists: "
            f"{reprlib.repr(given)}"
        )
    to_count(len(given), f"the number of {kind}s")
    name, occurrence_count = Counter(map(str, given)).most_common(1)[0]
    if occurrence_count > 1:
        raise InputError(f"two {kind}s are both named {name!r}")
    for name in map(str, given):
        if not name.strip() or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
            raise InputError(f"a {kind}'s name must be one line of visible text, not {name!r}")
    return tuple(name.item() if isinstance(name, np.integer | np.str_) else name for name in given)
