"""A table of weights: the part of a run's state that choices draw from and reinforce."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.errors import InputError
from mfode.model.tables import NumberTable


@dataclass(frozen=True, init=False, repr=False, eq=False)
class WeightTable:
    """A table of weights, which several choices can share.

    A choice uses it through ``weights=table[subscripts]``. The subscripts name the move that
    indexes each axis: the choice itself and the moves that it sees, in any order. An axis has the
    values of the largest move on it, and a choice with fewer values uses those entries only.

    A `Choice` without ``weights=`` has a table of its own name. Results, mean fields and saved
    files hold weights by the name of their table.

    Parameters
    ----------
    name : str
    initial : number, nested lists or array
        The weights before the first round. A weight of 0 forbids an option under every rule.

    Attributes
    ----------
    axes : dict
        For a table in `Model.weight_tables`, the labels along each axis. An axis is named after
        the first move that has all its values.

    Examples
    --------
    >>> from mfode import Chance, Choice, Model
    >>> lexicon, state = WeightTable("lexicon"), Chance("state", 3)
    >>> signal = Choice("signal", 2, sees=[state], weights=lexicon["state", "signal"])
    >>> act = Choice("act", 3, sees=[signal], weights=lexicon["act", "signal"])
    >>> Model([state, signal, act], lambda state, act: state == act).weight_tables
    {'lexicon': <WeightTable lexicon by state, signal>}
    """

    name: str
    initial: Any
    axes: Mapping[str, tuple[str, ...]]

    # Without this, Python would iterate by calling __getitem__ with 0, 1, 2, ...
    __iter__ = None

    def __init__(self, name: str, initial: Any = 1) -> None:
        if not isinstance(name, str) or not name.isidentifier():
            raise InputError(
                f"a weight table's name is one word, such as 'lexicon', not {reprlib.repr(name)}"
            )
        vars(self).update(name=name, initial=initial, axes={})

    def __getitem__(self, subscripts: Any) -> "IndexedTable":
        """Return the table with a move, or the name of one, on each axis."""
        entries = subscripts if isinstance(subscripts, tuple) else (subscripts,)
        names: Any = tuple(getattr(entry, "name", entry) for entry in entries)
        if not all(isinstance(name, str) for name in names):
            raise InputError(
                f"the subscripts of {self.name} must name moves, as in "
                f'{self.name}["state", "signal"], not {reprlib.repr(subscripts)}'
            )
        return IndexedTable(self, names)

    @property
    def dims(self) -> tuple[str, ...]:
        """The names of the axes."""
        return tuple(self.axes)

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of the axes."""
        return tuple(map(len, self.axes.values()))

    @cached_property
    def allowed(self) -> NDArray[np.bool_]:
        """Which entries are not forbidden."""
        return self.initial.where(lambda weight: weight != 0)

    def __repr__(self) -> str:
        return f"<WeightTable {self.name}{' by ' * bool(self.axes)}{', '.join(self.axes)}>"


class IndexedTable(NamedTuple):
    """A `table`, and the name of the move on each of its axes."""

    table: WeightTable
    subscripts: tuple[str, ...]


def bind_table(name: str, axes: Mapping[str, tuple[str, ...]], initial: NumberTable) -> WeightTable:
    """Return the table of a model, whose `axes` are known and whose `initial` weights are read."""
    table = WeightTable(name, initial)
    vars(table).update(axes=axes)
    return table
