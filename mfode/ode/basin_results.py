"""The shares of starts that converge to each class of limit."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mfode.base.formatting import format_quantity
from mfode.base.table import ShownAsTable, Table
from mfode.errors import InputError
from mfode.model.formulas import Array
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.ode.rest_point_groups import get_matching_grouping, group_rest_points
from mfode.outcomes import Outcome, Outcomes, Source, compare
from mfode.outcomes.limit_graphs import group_by_limit
from mfode.outcomes.network_graphs import group_outcomes_by_subgraph
from mfode.process.game import GameProcess
from mfode.process.general import UrnProcess
from mfode.process.network import NetworkProcess


@dataclass(frozen=True, eq=False, repr=False)
class BasinShares(ShownAsTable, ABC):
    """The shares of some starts by class of limit. `Basins` describes the attributes."""

    process: UrnProcess
    dynamics: str
    settled: Array
    horizon: float
    seed: int | None
    confidence: float
    origin: str

    @property
    def game(self) -> Game | Model:
        """The game or the model."""
        return self.process.source

    def outcomes(self) -> Outcomes:
        """Return the share of each class reached. Its members index the flattened starts."""
        return self._outcomes

    @property
    def shares(self) -> tuple[Outcome, ...]:
        """Each class reached, greatest H first, and last of all the unsettled starts."""
        return (*self._outcomes, self.unsettled)

    @property
    def unsettled(self) -> Outcome:
        """The starts with no limit by the horizon."""
        return self._outcomes.unsettled

    @property
    def perfect(self) -> Outcome:
        """The starts that end in perfect signalling."""
        return self._outcomes.perfect

    @cached_property
    def labels(self) -> Array:
        """For each start, the index of its class in `shares`."""
        labels = np.empty(self.settled.size, int)
        for index, outcome in enumerate(self.shares):
            labels[outcome.members] = index
        return labels.reshape(self.settled.shape)

    def table(self) -> Table:
        """Return the shares and their confidence intervals as a table."""
        return self._outcomes.table()

    def beside(self, runs: Any) -> Table:
        """Return a table of these shares and the outcomes of `runs` from `mfode.simulate`."""
        return compare([self._outcomes, self._classify_runs(runs)]).table(["basin", "urn"])

    def plot(self: Any, **options: Any) -> Any:
        """Draw the shares with their intervals, with `mfode.plots.basin_shares`."""
        from mfode import plots

        return plots.basin_shares(self, **options)

    @cached_property
    def _outcomes(self) -> Outcomes:
        starts = format_quantity(self.settled.size, "start")
        seed = "" if self.seed is None else f" (seed {self.seed})"
        source = Source(
            name=self.dynamics,
            trial="start",
            sample=f"{starts} {self.origin}",
            title=f"{self.game}: {starts} of the {self.dynamics}, {self.origin}{seed}",
            heading="limit",
            columns=("H",),
        )
        return self._classify_limits(source, self.settled.ravel())

    @abstractmethod
    def _classify_limits(self, source: Source, settled: Array) -> Outcomes:
        """Group the flattened starts by their limits."""

    @abstractmethod
    def _classify_runs(self, runs: Any) -> Outcomes:
        """Group `runs` as the starts are grouped, or raise if they are of another game."""


@dataclass(frozen=True, eq=False, repr=False)
class Basins(BasinShares):
    """The limits of some starts. Leading axes ``...`` are those of the starts.

    Attributes
    ----------
    process : GameProcess
    dynamics : str
        The ODE that was integrated.
    settled : bool array [...]
        Whether a limit graph was detected by the horizon.
    graphs : bool array [..., states, signals]
        The limit graphs. That of an unsettled start is empty.
    horizon : float
        The time at which starts were declared unsettled.
    seed : int or None
        The seed of the starts, unless they were given.
    confidence : float
        The level of the intervals. They mean nothing unless the starts are random.
    origin : str
        Where the starts come from, such as ``drawn uniformly``.
    """

    process: GameProcess
    graphs: Array

    @property
    def game(self) -> Game:
        """The game."""
        return self.process.source

    def _classify_limits(self, source: Source, settled: Array) -> Outcomes:
        members = group_by_limit(self.game, settled, self.graphs.reshape(-1, *self.game.shape))
        return Outcomes(self.game, source, members, np.flatnonzero(~settled), self.confidence)

    def _classify_runs(self, runs: Any) -> Outcomes:
        if getattr(getattr(runs, "game", None), "w", None) != self.game.w:
            raise InputError(f"expected runs of the {self.game} from mfode.simulate")
        return runs.outcomes(self.confidence)


@dataclass(frozen=True, eq=False, repr=False)
class ModelBasins(BasinShares):
    """The strategies to which starts of a model converge. The rest is as for `Basins`.

    Attributes
    ----------
    strategies : dict of arrays [..., what it sees, option]
        The probabilities in each urn at the rest point, by choice; NaN for an unsettled start.
    """

    strategies: dict[str, Array]

    def _classify_limits(self, source: Source, settled: Array) -> Outcomes:
        choices = self.process.model.choices
        flat_strategies = {c.name: self.strategies[c.name].reshape(-1, *c.shape) for c in choices}
        return group_rest_points(self.process, flat_strategies, settled, source, self.confidence)

    def _classify_runs(self, runs: Any) -> Outcomes:
        if getattr(runs, "game", None) != self.game:
            raise InputError(f"expected runs of the {self.game} from mfode.simulate")
        return runs.outcomes(self.confidence, by=get_matching_grouping(self.process))


@dataclass(frozen=True, eq=False, repr=False)
class NetworkBasins(ModelBasins):
    """The limits of some starts of a network under the paper's rule, grouped as its runs are.

    Attributes
    ----------
    graphs : bool array [..., vertex, vertex]
        The limit graphs. That of an unsettled start is empty.
    """

    process: NetworkProcess
    graphs: Array

    def _classify_limits(self, source: Source, settled: Array) -> Outcomes:
        process, by = self.process, self.process.default_grouping
        graphs = process.network.select_edges(self.graphs).reshape(len(settled), -1)
        return group_outcomes_by_subgraph(process, graphs, by, source, self.confidence, settled)
