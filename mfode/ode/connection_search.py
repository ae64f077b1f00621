"""Connections: the classes of limit graph that the flow reaches from each unstable family.

This is numerical evidence. It sees where most small perturbations lead, so it misses a connection
from one saddle to another, which takes a perturbation of measure zero.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mfode.base.numbers import to_count
from mfode.base.seeds import RandomSource, to_seed
from mfode.base.table import ShownAsTable, Table
from mfode.errors import InputError
from mfode.model.formulas import Array
from mfode.model.game import Game, check_game
from mfode.ode import inputs
from mfode.ode.basin_estimation import basins
from mfode.ode.basin_results import Basins
from mfode.process.factory import make_process
from mfode.process.game import EdgeProcess

if TYPE_CHECKING:
    from mfode.equilibrium import Family
    from mfode.graphs.classes import GraphClass

PERTURBATION_SIZE = 1e-4


@dataclass(frozen=True)
class Connection:
    """The count and share of the perturbed points of `source` that converged to `target`.

    The 95% interval from `low` to `high` allows for the unsettled points, as an `Outcome`'s does.
    """

    source: Family
    target: GraphClass
    count: int
    share: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Connections(ShownAsTable):
    """Numerical evidence of where the flow leads from each unstable family.

    Attributes
    ----------
    game : Game
    families : tuple of Family
        The unstable families that were perturbed.
    reached : tuple of Basins
        For each family, the limits of its perturbed points.
    samples : int
        The number of perturbed points of each family.
    seed : int
    """

    game: Game
    families: tuple[Family, ...]
    reached: tuple[Basins, ...]
    samples: int
    seed: int

    @property
    def edges(self) -> tuple[Connection, ...]:
        """Each connection that was seen."""
        return tuple(
            Connection(family, row.graph_class, row.count, *row.estimate)
            for family, limits in zip(self.families, self.reached, strict=True)
            for row in limits.outcomes()
        )

    @property
    def unsettled(self) -> tuple[int, ...]:
        """For each family, the number of perturbed points with no limit graph by the horizon."""
        return tuple(limits.unsettled.count for limits in self.reached)

    @property
    def evidence(self) -> str:
        """A statement of the numerical evidence, to be printed with the connections."""
        return (
            f"Numerical evidence, not proof: {self.samples:,} slightly perturbed points of each "
            f"unstable family (seed {self.seed}). Rare connections may be missing."
        )

    def table(self) -> Table:
        """Return one row for each connection seen, and for each family's unsettled points."""
        rows = [
            (family.label, family.H, row.label, row.H, row.count, *row.estimate)
            for family, limits in zip(self.families, self.reached, strict=True)
            for row in limits.shares
            if row.count
        ]
        columns = ("from", "from H", "to", "to H", "starts", "share", "low", "high")
        intervals = "The 95% intervals allow for any unsettled points."
        return Table(columns, rows, f"Connections in the {self.game}. {self.evidence} {intervals}")

    def plot(self, **options: Any) -> Any:
        """Draw the connections, with `mfode.plots.connection_diagram`."""
        from mfode import plots

        return plots.connection_diagram(self, **options)


def connections(
    game: Game | EdgeProcess,
    families: Iterable[Family] | None = None,
    *,
    samples: int = 100,
    rng: RandomSource = None,
    workers: int | None = None,
) -> Connections:
    """Find, numerically, the classes that the flow reaches from each unstable family.

    Random points of each family are perturbed: each entry of the support by a relative 1e-4, and
    each other entry to an efficiency of about 1e-4. Each is then integrated as in `basins`.

    Parameters
    ----------
    game : Game or EdgeProcess
    families : list of Family, optional
        By default, all of ``mfode.equilibria(game)``. Stable families are left out, and one on ∂Δ
        is perturbed within its face.
    samples : int
        The number of perturbed points of each family.
    rng : int or numpy.random.Generator, optional
        The seed. One is chosen and stored if none is given.
    workers : int, optional
        The number of threads; by default one for each core.

    Returns
    -------
    Connections
    """
    from mfode.equilibrium import Family, equilibria

    process = make_process(game)
    game = check_game(process.source, "connections")
    process.require_edge_weights("connections")
    samples, seed = to_count(samples, "samples"), to_seed(rng)
    if isinstance(families, Family):
        families = [families]
    requested = tuple(equilibria(game) if families is None else families)
    if not all(isinstance(family, Family) and family.game.w == game.w for family in requested):
        raise InputError(f"the families must come from mfode.equilibria for the {game}")
    unstable = tuple(family for family in requested if not family.stable)
    if not unstable:
        return Connections(game, (), (), samples, seed)
    inputs.check_result_size(len(unstable), samples, game.w_array.size)

    generator = np.random.default_rng(seed)
    points = np.array([family.sample(rng=generator, size=samples) for family in unstable])
    limits = basins(process, _perturb_points(points, generator), workers=workers)
    reached = tuple(
        replace(limits, settled=settled, graphs=graphs, seed=seed, origin="near one family")
        for settled, graphs in zip(limits.settled, limits.graphs, strict=True)
    )
    return Connections(game, unstable, reached, samples, seed)


def _perturb_points(points: Array, generator: np.random.Generator) -> Array:
    state_masses, signal_masses = points.sum(axis=-1), points.sum(axis=-2)
    unit_efficiency = state_masses[..., :, None] * signal_masses[..., None, :]
    noise = PERTURBATION_SIZE * generator.standard_normal(points.shape)
    return np.where(points > 0, points * (1 + noise), unit_efficiency * np.abs(noise))
