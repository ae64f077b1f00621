"""The runs of a simulation at its recorded rounds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.formatting import format_round_count, format_run_count
from mfode.process.measures import ALL_SIGNALS_MEASURE
from mfode.urn.measures.general import Measures


@dataclass(frozen=True, eq=False, repr=False)
class Record(Measures):
    """The urns at the recorded `rounds`. Every measure has the shape ``[run, round, ...]``."""

    rounds: NDArray[np.int64]

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw a measure along the rounds, by `mfode.plots.run_curves`.

        With ``measure="signal_information"``, there is a curve for each signal.
        """
        from mfode import plots

        if options.get("measure") == ALL_SIGNALS_MEASURE:
            del options["measure"]
            return plots.information_curves(self, ax=ax, **options)
        return plots.run_curves(self, ax=ax, **options)

    def __repr__(self) -> str:
        span = f"from {self.rounds[0]:,} to {self.rounds[-1]:,}"
        return (
            f"<Record of {format_run_count(len(self))} at {format_round_count(len(self.rounds))} "
            f"{span}>"
        )
