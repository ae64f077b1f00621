"""The moves of every round of a simulation."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mfode.base.attributes import convert_property_errors
from mfode.model.model import Model
from mfode.model.moves import list_coordinates
from mfode.process.state import Array

if TYPE_CHECKING:
    import pandas


@convert_property_errors
class History(tuple[Array, ...]):
    """Each move of every round, in the order of play: ``[run, round]``, and numbered from 0.

    A move can also be selected by its name, as in ``history["act"]``.
    """

    model: Model
    run_numbers: Array

    @classmethod
    def of(cls, model: Model, moves: Array, run_numbers: Array) -> "History":
        """Return the history of the array `moves`, which is ``[run, round, move]``."""
        history = cls(np.moveaxis(moves, -1, 0))
        history.model, history.run_numbers = model, run_numbers
        return history

    def __getitem__(self, move: Any) -> Any:
        if isinstance(move, str):
            move = self.model.names.index(self.model[move].name)
        return super().__getitem__(move)

    @property
    def states(self) -> Array:
        """The move ``state``."""
        return self["state"]

    @property
    def signals(self) -> Array:
        """The move ``signal``."""
        return self["signal"]

    @property
    def acts(self) -> Array:
        """The move ``act``."""
        return self["act"]

    def to_frame(self) -> "pandas.DataFrame":
        """Return a log with one row for each round, which `classify` reads, also from a file.

        Its columns are ``run`` (its number), ``round`` (from 1), and one for each move, which holds
        the move's values. Those of a game are ``state``, ``signal`` and ``act``.
        """
        import pandas as pd

        runs, rounds = np.indices(self[0].shape).reshape(2, -1)
        moves = {
            move.name: pd.Categorical.from_codes(codes.ravel(), list_coordinates(move))
            for move, codes in zip(self.model.moves, self, strict=True)
        }
        return pd.DataFrame({"run": self.run_numbers[runs], "round": rounds + 1, **moves})
