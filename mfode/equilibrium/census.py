"""The census: every family of equilibria of a game, up to relabelling (§5).

Γ_0 is the set of equilibria off ∂Δ, Γ_b the set on it, and Γ_s the stable part of Γ_0
(Definition 5.4). Λ is the set where dH/dt = 0 (Lemma 4.3). A relabelling permutes the states and
permutes the signals, and must preserve w.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, singledispatch
from typing import TYPE_CHECKING, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from mfode.base.runtime.progress import show_progress_bar
from mfode.equilibrium.census_base import CensusCounts, Columns, FamilyList, format_spectrum
from mfode.equilibrium.game.assembly import assemble_supports
from mfode.equilibrium.game.boundary_limits import find_boundary_limits
from mfode.equilibrium.game.cores import Core, find_cores
from mfode.equilibrium.game.counts import CensusKind, GameCensusCounts, count_stable
from mfode.equilibrium.game.family import Family
from mfode.equilibrium.game.limits import check_census, check_stable_listing
from mfode.equilibrium.network.census import NetworkCensus, build_census, count_families
from mfode.equilibrium.rule_check import require_papers_rule
from mfode.errors import InputError
from mfode.graphs.classes import graph_class
from mfode.graphs.column_codes import get_column_coding
from mfode.graphs.property_p import is_stable_support
from mfode.graphs.stable_graphs import stable_graphs
from mfode.graphs.supports import SupportRows, to_support, to_tuples
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.process.factory import ProcessLike, make_process
from mfode.process.game import EdgeProcess
from mfode.process.general import UrnProcess
from mfode.process.network import NetworkEdgeProcess

if TYPE_CHECKING:
    from mfode.equilibrium.general.census import ModelCensus

_BOUNDARY_CAPTION = (
    "\nThere, each unused state or signal goes extinct if restricted to some single partner. "
    "To resist invasion, it must go extinct with every partner."
)


@dataclass(frozen=True, repr=False)
class Census(FamilyList[Family]):
    """The families up to relabelling, with the greatest H first.

    A *family* is the set of equilibria with one labelled support, and a *class* is the set of a
    family's relabellings. Each item is one `Family` that represents its class, whose size is its
    `copies`.

    Attributes
    ----------
    game : Game
    kind : {"interior", "boundary", "lambda", "lambda-boundary"}
    families : tuple of Family
    only_stable : bool
        Whether the unstable families were excluded.
    """

    game: Game
    kind: CensusKind
    families: tuple[Family, ...]
    only_stable: bool = False

    @property
    def model(self) -> Model:
        """The game as a `Model`."""
        return self.game.model

    @property
    def boundary(self) -> tuple[Family, ...] | None:
        """The families on ∂Δ to which learning can converge, or None beyond the search limit.

        Each is stable within its face, and has points at which every unused state or signal goes
        extinct with some partner. They are not items of a census off ∂Δ, but the table, the figure
        and the JSON of its stable families include them.
        """
        return find_boundary_limits(self.game)

    @property
    def rows(self) -> tuple[Family, ...]:
        """The families that the table shows: in a stable census off ∂Δ, `boundary` as well."""
        has_limits = self.only_stable and self.kind == "interior"
        return self.families + ((self.boundary or ()) if has_limits else ())

    def find(self, support: ArrayLike) -> Family | None:
        """Find the family whose class holds a labelled 0/1 support, or None if there is none."""
        edges = to_support(support, self.game)
        rows = to_tuples(edges)
        degrees = _compute_degrees(rows)
        if degrees not in self._families_by_degrees:
            return None
        if self.only_stable and not is_stable_support(self.game, edges):
            return None
        # Canonical forms cost more than degrees, so they are computed on demand.
        for family in self._families_by_degrees[degrees]:
            self._families_by_form[self._compute_canonical_form(family.support)] = family
        self._families_by_degrees[degrees].clear()
        return self._families_by_form.get(self._compute_canonical_form(rows))

    @property
    def _counts(self) -> GameCensusCounts:
        totals = self.classes, self.labelled, self.stable_classes, self.stable_labelled
        return GameCensusCounts(self.game, self.kind, self.only_stable, *totals)

    @property
    def _caption(self) -> str:
        return self.summary + _BOUNDARY_CAPTION * (len(self.rows) > len(self))

    def _build_columns(self, families: Sequence[Family], spectra: bool) -> Columns:
        columns: Columns = {
            "support": lambda family: _format_support(family.support),
            "H": lambda family: family.H,
            "dimension": lambda family: family.dimension,
            "copies": lambda family: family.copies,
        }
        if self.kind.endswith("boundary"):
            columns["stable in face"] = lambda family: family.stable
            columns["can resist invasion"] = lambda family: family.can_resist_invasion
        else:
            columns["stable"] = lambda family: family.stable
            columns["(P)"] = lambda family: family.has_property_p
        if len(self.rows) > len(self):
            # Stability is not defined on ∂Δ, so that cell is empty.
            columns["stable"] = lambda family: None if family.on_boundary else family.stable
            columns["can resist invasion"] = lambda family: family.can_resist_invasion
        if spectra:
            columns["eigenvalues"] = lambda family: format_spectrum(str(family.spectrum))
        columns["components"] = lambda family: family.label
        return columns

    @cached_property
    def _families_by_degrees(self) -> dict[tuple[tuple[int, ...], ...], list[Family]]:
        groups: dict[tuple[tuple[int, ...], ...], list[Family]] = {}
        for family in self:
            groups.setdefault(_compute_degrees(family.support), []).append(family)
        return groups

    @cached_property
    def _families_by_form(self) -> dict[object, Family]:
        return {}

    def _compute_canonical_form(self, support: SupportRows) -> object:
        if self.only_stable:
            return graph_class(self.game, np.array(support))
        return get_column_coding(self.game).compute_canonical_form(support)


@overload
def equilibria(game: Game, kind: CensusKind = ..., *, stable: bool = ...) -> Census: ...
@overload
def equilibria(game: Model, kind: CensusKind = ..., *, stable: bool = ...) -> "ModelCensus": ...
@overload
def equilibria(
    game: ProcessLike, kind: CensusKind = ..., *, stable: bool = ...
) -> "Census | ModelCensus | NetworkCensus": ...
def equilibria(
    game: ProcessLike, kind: CensusKind = "interior", *, stable: bool = False
) -> "Census | ModelCensus | NetworkCensus":
    """Find every family of equilibria in exact arithmetic, up to relabelling.

    Parameters
    ----------
    game : Game, Model or UrnProcess
        Of a model, the families of Nash equilibria are listed, including those with off-path or
        zero-payoff information sets. Each choice is its own player (the agent form). A process must
        have the paper's rule. Of a network, the families in edge coordinates are listed, up to
        automorphism; beyond 18 edges, only the stable ones.
    kind : {"interior", "boundary", "lambda", "lambda-boundary"}
        For a game: Γ_0, Γ_b, or the part of Λ off or on ∂Δ. Λ has the same supports as Γ, with
        one more dimension for each component after the first.
    stable : bool
        List only the stable families. Off ∂Δ this also works far beyond the size limit of the
        census, and the result's `boundary` has the families on ∂Δ to which learning can converge.

    Returns
    -------
    Census, ModelCensus or NetworkCensus
        One representative family for each class of relabellings.

    Raises
    ------
    LimitError
        Before any search, if the game is too large. With constant w, the limit for a square game is
        7×7.

    Examples
    --------
    >>> census = equilibria(Game(3, 3))
    >>> census.classes, census.labelled, census.stable_labelled
    (5, 31, 15)
    """
    return _find_families(_make_checked_process(game), kind, stable)


def count_equilibria(game: ProcessLike, kind: CensusKind, *, stable: bool) -> CensusCounts:
    """Count what `equilibria` lists, without listing it where that is possible."""
    return _count_families(_make_checked_process(game), kind, stable)


def _make_checked_process(game: ProcessLike) -> UrnProcess:
    process = make_process(game)
    require_papers_rule(process, "equilibria")
    process.require_numbers("equilibria")
    return process


@singledispatch
def _count_families(process: UrnProcess, kind: CensusKind, stable: bool) -> CensusCounts:
    return _find_families(process, kind, stable)._counts


@_count_families.register
def _count_edge_families(process: EdgeProcess, kind: CensusKind, stable: bool) -> CensusCounts:
    if stable and kind in ("interior", "lambda"):
        return count_stable(process.source, kind)
    return _find_families(process, kind, stable)._counts


@singledispatch
def _find_families(
    process: UrnProcess, kind: CensusKind, stable: bool
) -> "Census | ModelCensus | NetworkCensus":
    from mfode.equilibrium.general.enumeration import enumerate_model_equilibria

    if kind != "interior":
        raise InputError(
            f"kind={kind!r} is for a Game, as are --boundary and --lambda; a model's census "
            "lists all its families, with their off-path or zero-payoff information sets"
        )
    return enumerate_model_equilibria(process.model, stable)


@_find_families.register
def _find_edge_families(process: EdgeProcess, kind: CensusKind, stable: bool) -> Census:
    game = process.source
    if kind not in get_args(CensusKind):
        raise InputError(f"kind must be one of {', '.join(get_args(CensusKind))}, not {kind!r}")
    on_boundary, has_free_masses = kind.endswith("boundary"), kind.startswith("lambda")
    if stable and not on_boundary:
        classes = stable_graphs(game).classes
        check_stable_listing(game, classes.count)
        class_records = [
            (
                stable_class.support,
                stable_class.H,
                len(stable_class.stars),
                len(stable_class.stars),
                stable_class.copies,
            )
            for stable_class in classes
        ]
    else:
        check_census(game)
        class_records = list(
            assemble_supports(
                get_column_coding(game), _find_cached_cores(game), on_boundary=on_boundary
            )
        )
    families = [
        Family(game, support, H, rank, component_count, has_free_masses, copies)
        for support, H, rank, component_count, copies in class_records
    ]
    families = [family for family in families if family.stable or not stable]
    index_of = {H: index for index, H in enumerate(sorted({family.H for family in families}))}
    families.sort(
        key=lambda family: (index_of[family.H], -family.unstable_dimension, family.support),
        reverse=True,
    )
    return Census(game, kind, tuple(families), stable)


@_find_families.register
def _find_network_families(
    process: NetworkEdgeProcess, kind: CensusKind, stable: bool
) -> NetworkCensus:
    _check_network_kind(kind)
    return build_census(process.model, process.network, stable)


@_count_families.register
def _count_network_families(
    process: NetworkEdgeProcess, kind: CensusKind, stable: bool
) -> CensusCounts:
    _check_network_kind(kind)
    return count_families(process.model, process.network, stable)


def _check_network_kind(kind: CensusKind) -> None:
    if kind != "interior":
        raise InputError(
            f"kind={kind!r} is for a Game, as are --boundary and --lambda; a network's census "
            "includes the limits with unused vertices, as .boundary"
        )


@lru_cache(maxsize=2)
def _find_cached_cores(game: Game) -> list[Core]:
    coding = get_column_coding(game)
    with show_progress_bar(f"Census of the {game.size} game", coding.width) as set_done:
        return find_cores(coding, set_done)


def _compute_degrees(support: SupportRows) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(sorted(map(sum, lines))) for lines in (support, zip(*support, strict=True)))


def _format_support(support: SupportRows) -> str:
    """Format as ``[110 001 001]``; brackets stop spreadsheets from parsing it as a number."""
    return f"[{' '.join(''.join(map(str, row)) for row in support)}]"
