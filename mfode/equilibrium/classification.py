"""The classification of a point: an equilibrium, a point of Λ, or neither.

x is in Γ when w_ij y_ij = H on every edge, and in Λ when adjacent edges have equal w_ij y_ij
(Lemma 4.3). Exact numbers are classified exactly. Other numbers are in Γ, or in Λ, when a point of
that set lies within the tolerance of them in every entry. An entry below the tolerance may or
may not be an edge. A question that the search cannot decide gets the verdict None.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, singledispatch
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np

from mfode.base.formatting import format_exact_or_rounded, format_quantity
from mfode.base.reading.coercion import is_table, read_array
from mfode.base.reading.labelled_array import NOTHING_SKIPPED, Skipped
from mfode.equilibrium.classification_base import BaseClassification
from mfode.equilibrium.game.family import Family
from mfode.equilibrium.game.invasion import Invasion, compute_invasion
from mfode.equilibrium.game.point_input import ParsedGamePoint, has_symbols, read_point
from mfode.equilibrium.game.point_search import (
    Nearby,
    UndecidedError,
    find_nearby,
    find_nearby_equilibrium,
)
from mfode.equilibrium.game.spectrum import Spectrum
from mfode.equilibrium.game.support_check import check_support
from mfode.equilibrium.linear.polytope import from_flint, to_flint
from mfode.equilibrium.model_check import require_fixed_options, require_independent_choices
from mfode.equilibrium.network.classification import NetworkClassification, classify_network_table
from mfode.equilibrium.network.point_input import read_network_table
from mfode.equilibrium.play_description import describe_game_profile
from mfode.equilibrium.player_tables import find_player_tables, read_tables
from mfode.equilibrium.spectrum_base import EigenvalueList
from mfode.errors import InputError
from mfode.graphs.networkx_conversion import to_graph
from mfode.graphs.supports import Support, covers_every_vertex
from mfode.model import formulas
from mfode.model.formulas import Array
from mfode.model.game import Game, get_axes, get_default_game
from mfode.process.factory import ProcessLike, RuleLike, make_process
from mfode.process.game import EdgeProcess
from mfode.process.general import UrnProcess
from mfode.process.network import NetworkEdgeProcess

if TYPE_CHECKING:
    import networkx as nx

    from mfode.equilibrium.general.points.verdict import ModelClassification
    from mfode.equilibrium.symbolic_classification import SymbolicClassification

    AnyClassification: TypeAlias = (
        "Classification | NetworkClassification | ModelClassification | SymbolicClassification"
    )


@dataclass(frozen=True, repr=False, eq=False)
class Classification(BaseClassification):
    """The classification of a point. `str` gives the full explanation.

    Attributes
    ----------
    game : Game
    x : ndarray
        The point, normalised: fractions if it was classified exactly, and otherwise floats.
    tolerance : float
        The maximum error in each entry of `x`; 0 if exact.
    support : ndarray of bool
        The edges of its graph.
    H : Fraction or float
        The communication potential. In Λ it is that of the family.
    family : Family or None
        The family of Γ that contains the point, or else the family of Λ, if there is one.
    spectrum : Spectrum or None
        The spectrum, if the point is an equilibrium; on ∂Δ, within the face.
    undecided : tuple of str
        Those of ``"in_gamma"`` and ``"in_lambda"`` that the search within the tolerance could
        not decide. Each such verdict is None.
    skipped : Skipped
        The unused content of the table: the ``round_count`` of unplayed rounds, and
        ``notes`` on them and on other rows and numeric columns.
    """

    game: Game
    x: Array
    tolerance: float
    support: Support
    H: Any
    family: Family | None
    spectrum: Spectrum | None
    undecided: tuple[str, ...] = ()
    skipped: Skipped = NOTHING_SKIPPED

    _verdict_names = ("in_gamma", "in_lambda", "stable")

    @property
    def in_gamma(self) -> bool | None:
        """Whether the point is an equilibrium of the mean field."""
        return None if "in_gamma" in self.undecided else self.spectrum is not None

    @property
    def in_lambda(self) -> bool | None:
        """Whether p = 0, so that dH/dt = 0."""
        return None if "in_lambda" in self.undecided else self.family is not None

    @property
    def on_boundary(self) -> bool:
        """Whether some state or signal has no mass."""
        return not covers_every_vertex(self.support)

    @property
    def stable(self) -> bool | None:
        """Whether it is a linearly stable equilibrium; on ∂Δ, within its face (see `invasion`)."""
        return self.in_gamma if self.spectrum is None else self.spectrum.stable

    @property
    def graph(self) -> "nx.Graph":
        """The networkx graph (Definition 2.1), with x as the edges' ``weight``."""
        return to_graph(self.game, self.support, self.x)

    @cached_property
    def invasion(self) -> Invasion | None:
        """The invasion rates, if the point is an equilibrium on ∂Δ."""
        if self.spectrum is None or not self.on_boundary:
            return None
        return compute_invasion(self.game, self.spectrum.x, self.H, self.tolerance)

    @cached_property
    def nearby(self) -> Nearby | None:
        """An equilibrium within 0.05 in every entry, if one is found and `x` is not one."""
        return None if self.in_gamma else find_nearby(self.game, self.x.astype(float))

    @cached_property
    def play(self) -> str:
        """A description of the strategy profile: signalling system, partial pooling or pooling."""
        return describe_game_profile(self.game, np.where(self.support, self.x, 0))

    @cached_property
    def reason(self) -> str:
        """Whether the point is an equilibrium and why, in a few sentences."""
        return _format_reason(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict as JSON data. The eigenvalues are floats."""
        nearby = self.nearby and {
            "distance": self.nearby.distance,
            "point": self.nearby.point,
            **{
                name: getattr(self.nearby.family, name)
                for name in ("support", "H", "stable", "label")
            },
        }
        return {
            # Python refuses to print an integer of over 4,300 digits, and flint does not.
            "H": self.H if self.tolerance else str(to_flint(self.H)),
            "in_gamma": self.in_gamma,
            "in_lambda": self.in_lambda,
            "stable": self.stable,
            "on_boundary": self.on_boundary,
            "tolerance": self.tolerance,
            "play": self.play,
            "reason": self.reason,
            "support": self.support.astype(int).tolist(),
            "dimension": self.family and self.family.dimension,
            "eigenvalues": None if self.spectrum is None else self.spectrum.to_list(),
            "invasion": self.invasion and self.invasion.to_dict(),
            "nearby": nearby,
            "game": self.game.to_dict(),
            "skipped": self.skipped._asdict(),
        }

    def __str__(self) -> str:
        details = (f"{name}: {text}" for name, text in _list_details(self))
        return "\n".join([self.play, self.reason, *details, *filter(None, [str(self.skipped)])])

    def _format_details(self) -> str:
        return f"H={format_exact_or_rounded(self.H)}, tolerance={self.tolerance:g}"

    def _require_spectrum(self) -> EigenvalueList:
        eigenvalues = super()._require_spectrum()
        self.skipped.warn("x")
        return eigenvalues


@overload
def classify(x: Any, game: Game | None = None, *, tolerance: Any = None) -> Classification: ...
@overload
def classify(
    x: Any, game: ProcessLike | None = None, *, rule: RuleLike = None, tolerance: Any = None
) -> "AnyClassification": ...
def classify(
    x: Any, game: ProcessLike | None = None, *, rule: RuleLike = None, tolerance: Any = None
) -> "AnyClassification":
    """Classify a point by its strategy profile and its stability (Proposition 5.2).

    Parameters
    ----------
    x : matrix
        A point of Δ, or any table of counts or weights, with states as rows. It is normalised.
        For a `Model`, a dictionary with an array for each of its `weight_tables`: strategies if
        every urn sums to 1 and none overlap, and otherwise the weights in the urns.
        For a `Game`, that dictionary has the keys ``"signal"`` and ``"act"``, and may be a pair
        (sender, receiver). Under another rule, one matrix is the weights that both players hold.
        For a network, a symmetric matrix by vertices, or a weight for each edge.
    game : Game, Model or UrnProcess, optional
        By default the paper's game of that shape, with the table's names if it has any.
    rule : Rule or str, optional
        Any rule that has a mean field. The paper's by default.
    tolerance : float, optional
        The maximum error in each normalised entry. By default, integers and fractions (``"1/3"``
        too) are exact. Decimals are accurate to 0.9 of their step, the greatest share of the total
        that divides them all, if that is at most 1/200; other floats are accurate to 1e-8. With 0,
        floats are converted to the fractions that they approximate.

    Returns
    -------
    Classification, NetworkClassification, ModelClassification or SymbolicClassification
        The first for one matrix of a `Game` under the paper's rule, and the second for a network.
        If other choices share a weight table, the verdict is numerical.
        The last if the point, the game or the rule has symbols. Its eigenvalues are formulas.

    Examples
    --------
    >>> classify([[3, 0], [0, 3]])
    <Classification in_gamma=True, in_lambda=True, stable=True, H=2, tolerance=0>
    """
    is_symbolic = has_symbols(x)
    if game is None:
        x, game = _infer_game(x)
    process = make_process(game, rule)
    is_symbolic = is_symbolic or bool(process.source.symbols | process.rule.symbols)
    if is_symbolic and tolerance:
        raise InputError(
            f"tolerance={tolerance!r} requires a point without symbols; call .subs first"
        )
    return _classify_point(process, x, tolerance, is_symbolic)


def _infer_game(x: Any) -> tuple[Any, Game]:
    """Return `x`, parsed if it is one table, and the paper's game with its shape and labels."""
    if (tables := find_player_tables(x)) is not None:
        sender = read_array(
            tables["signal"], "signal in x", get_axes(None), "probability", warn=False
        )
        return x, get_default_game(*sender.sides)
    table = read_array(x, "x", get_axes(None), warn=False)
    return table, get_default_game(*table.sides)


@singledispatch
def _classify_point(
    process: UrnProcess, x: Any, tolerance: Any, is_symbolic: bool
) -> "AnyClassification":
    require_fixed_options(process.model, "classify")
    tables, are_weights = read_tables(process, x)
    if is_symbolic:
        from mfode.equilibrium.symbolic_classification import classify_symbolic_tables

        remedy = "give the symbols values with .subs, for a numerical verdict"
        require_independent_choices(process.model, "classify with symbols", remedy)
        return classify_symbolic_tables(tables, process.model, process.rule, are_weights)
    from mfode.equilibrium.general.points.classification import classify_in_model

    return classify_in_model(tables, process.model, process.rule, tolerance, are_weights)


@_classify_point.register(EdgeProcess)
def _classify_edge_point(
    process: EdgeProcess, x: Any, tolerance: Any, is_symbolic: bool
) -> "AnyClassification":
    if find_player_tables(x) is not None:
        # Two tables need not come from one weight for each edge, which the closed form assumes.
        return _classify_point.dispatch(UrnProcess)(process, x, tolerance, is_symbolic)
    game = process.source
    if is_symbolic:
        from mfode.equilibrium.symbolic_classification import classify_symbolic_matrix

        return classify_symbolic_matrix(x, game)
    skipped = NOTHING_SKIPPED
    if is_table(x):
        x = read_array(x, "x", get_axes(game), warn=False)
        skipped = x.skipped
    point = read_point(x, game, tolerance)
    verdict = _classify_float_point(point) if point.tolerance else _classify_exact_point(point)
    return replace(verdict, skipped=skipped) if skipped.notes else verdict


@_classify_point.register(NetworkEdgeProcess)
def _classify_network_point(
    process: NetworkEdgeProcess, x: Any, tolerance: Any, is_symbolic: bool
) -> "AnyClassification":
    verdict = (
        None
        if is_symbolic
        else classify_network_table(process, read_network_table(process, x), tolerance)
    )
    if verdict is None:
        return _classify_point.dispatch(UrnProcess)(process, x, tolerance, is_symbolic)
    return verdict


@overload
def spectrum(x: Any, game: Game | None = None, *, tolerance: Any = None) -> Spectrum: ...
@overload
def spectrum(
    x: Any, game: ProcessLike | None = None, *, rule: RuleLike = None, tolerance: Any = None
) -> EigenvalueList: ...
def spectrum(
    x: Any, game: ProcessLike | None = None, *, rule: RuleLike = None, tolerance: Any = None
) -> EigenvalueList:
    """Find the eigenvalues of the Jacobian at an equilibrium; as formulas, if there are symbols.

    The arguments are those of `classify`. For one matrix of a `Game` under the paper's rule, the
    Jacobian is never formed.

    Raises
    ------
    InputError
        If x is not an equilibrium.
    """
    return classify(x, game, rule=rule, tolerance=tolerance)._require_spectrum()


def _classify_exact_point(point: ParsedGamePoint) -> Classification:
    game, x = point.game, point.x
    support = x.astype(bool)
    states, signals = (endpoints.tolist() for endpoints in np.nonzero(support))
    entries = np.array([to_flint(entry) for entry in x[support]])
    edges = [(0, 0)] if game.has_constant_w else zip(states, signals, strict=True)
    w = np.array([to_flint(game.w[state][signal]) for state, signal in edges])
    state_masses, signal_masses = (
        _sum_by_vertex(entries, endpoints) for endpoints in (states, signals)
    )
    efficiencies = w * formulas.compute_entry_efficiency(
        entries, state_masses[states], signal_masses[signals]
    )
    H = from_flint(_sum_by_vertex(entries * efficiencies, states).sum())
    for endpoints in (states, signals):
        efficiency_by_vertex = dict(zip(endpoints, efficiencies, strict=True))
        if any(
            efficiency_by_vertex[endpoint] != value
            for endpoint, value in zip(endpoints, efficiencies, strict=True)
        ):
            return Classification(game, x, 0.0, support, H, None, None)
    family = check_support(game, support).family
    assert family is not None
    if (efficiencies == efficiencies[0]).all():
        return Classification(game, x, 0.0, support, H, family, replace(family.spectrum, _point=x))
    return Classification(game, x, 0.0, support, H, replace(family, has_free_masses=True), None)


def _sum_by_vertex(values: Array, endpoints: list[int]) -> Array:
    totals = np.full(max(endpoints) + 1, to_flint(Fraction(0)))
    np.add.at(totals, endpoints, values)
    return totals


def _classify_float_point(point: ParsedGamePoint) -> Classification:
    game, x, tolerance = point
    undecided: tuple[str, ...] = ()
    for verdict_name, free_masses in (("in_gamma", False), ("in_lambda", True)):
        try:
            nearby = find_nearby_equilibrium(game, x, tolerance, free_masses)
        except (UndecidedError, FloatingPointError):
            undecided += (verdict_name,)
            continue
        if nearby is not None:
            family, H = nearby.family, float(nearby.family.H)
            support = nearby.point > 0
            if free_masses:
                family = replace(family, has_free_masses=True)
                return Classification(*point, support, H, family, None, undecided)
            point_spectrum = replace(family.spectrum, H=H, _point=nearby.point)
            return Classification(*point, support, H, family, point_spectrum)
    # Γ lies in Λ, so excluding Λ excludes both.
    undecided = undecided if "in_lambda" in undecided else ()
    H = float(formulas.compute_potential(x, game.w_array))
    return Classification(*point, x > tolerance, H, None, None, undecided)


def _format_reason(verdict: Classification) -> str:
    """Return the explanation of `verdict`."""
    family, point_spectrum = verdict.family, verdict.spectrum
    if verdict.undecided:
        established = "It is not an equilibrium. " * (verdict.in_gamma is False)
        established = "dH/dt = 0 there. " if family else established
        target = "an equilibrium" if verdict.in_gamma is None else "a point where dH/dt = 0"
        return (
            f"{established}Undecided: the search neither found {target} within the tolerance "
            "nor ruled one out. A smaller tolerance leaves fewer graphs to try."
        )
    if family is None:
        return f"It is not an equilibrium: {_describe_efficiency_gap(verdict)}."
    if point_spectrum is None:
        efficiencies = _compute_efficiencies(verdict)[verdict.support & (verdict.x > 0)]
        low, high = _format_distinctly(efficiencies.min(), efficiencies.max())
        return (
            "It is not an equilibrium, though dH/dt = 0 there: the mean field preserves these "
            "strategies, and only shifts mass between the connected components. "
            f"Their {_get_efficiency_name(verdict)} ranges from {low} to {high}, and would "
            "have to be equal."
        )
    stability = "a stable" if point_spectrum.stable else "an unstable"
    opening = f"It is {stability} equilibrium"
    if verdict.on_boundary:
        opening = f"It is an equilibrium on the boundary, {stability.split()[1]} within its face"
    if point_spectrum.stable:
        cause = "each connected component has just one state or just one signal"
        cause += ", so no eigenvalue is positive"
    else:
        count = format_quantity(point_spectrum.positive, "eigenvalue is", "eigenvalues are")
        cause = f"a connected component has several states and several signals, so {count} positive"
    closing = f" Beyond its face, {verdict.invasion}." if verdict.invasion else ""
    return f"{opening}: every edge has {_get_efficiency_name(verdict)} H, and {cause}.{closing}"


def _list_details(verdict: Classification) -> list[tuple[str, str]]:
    """Return the names and formatted values that follow the explanation."""
    lines = [("Game", str(verdict.game)), ("H", format_exact_or_rounded(verdict.H))]
    if verdict.family is not None:
        lines.append(("Family", f"{verdict.family.label}; dimension {verdict.family.dimension}"))
    if verdict.spectrum is not None:
        name = "Eigenvalues within the face" if verdict.on_boundary else "Eigenvalues"
        lines.append((name, str(verdict.spectrum)))
    if verdict.nearby is not None:
        distance = f"no entry differs by more than {_round_up(verdict.nearby.distance):.2g}"
        lines.append(("Nearby", f"{_describe_equilibrium(verdict.nearby.family)}; {distance}"))
    if not verdict.tolerance:
        return [*lines, ("Tolerance", "none; the numbers were taken as exact")]
    dropped_count = np.count_nonzero(verdict.x[~verdict.support])
    note = f"; {dropped_count:,} below it taken as 0" if dropped_count else ""
    return [*lines, ("Tolerance", f"{verdict.tolerance:g} in each entry of x{note}")]


def _describe_equilibrium(family: Family) -> str:
    stability = "stable" if family.stable else "unstable"
    qualifier = f"on the boundary, {stability} within its face" if family.on_boundary else stability
    return (
        f"an equilibrium with H = {format_exact_or_rounded(family.H)}, {qualifier} ({family.label})"
    )


def _round_up(distance: float) -> float:
    """Round `distance` up to two significant digits."""
    unit = 10.0 ** (np.floor(np.log10(distance)) - 1) if distance > 1e-15 else 1e-15
    return float(max(np.ceil(distance / unit - 1e-9), 1) * unit)


def _get_efficiency_name(verdict: Classification) -> str:
    """Return the name of w y."""
    return "weighted efficiency" if verdict.game.is_weighted else "efficiency"


def _compute_efficiencies(verdict: Classification) -> Any:
    x = np.where(verdict.support, verdict.x, 0).astype(float)
    return formulas.compute_efficiency(x / x.sum(), verdict.game.w_array)


def _format_distinctly(low: float, high: float) -> tuple[str, str]:
    digits = next((count for count in range(4, 17) if f"{low:.{count}g}" != f"{high:.{count}g}"), 4)
    return f"{low:.{digits}g}", f"{high:.{digits}g}"


def _describe_efficiency_gap(verdict: Classification) -> str:
    """Describe the two adjacent edges that differ most in efficiency."""
    game, efficiencies = verdict.game, _compute_efficiencies(verdict)
    highest = np.where(verdict.support, efficiencies, 0)
    lowest = np.where(verdict.support, efficiencies, np.inf)
    efficiency_ranges = [highest.max(axis=axis) - lowest.min(axis=axis) for axis in (1, 0)]
    if (
        max(efficiency_range.max() for efficiency_range in efficiency_ranges)
        <= 1e-14 * highest.max()
    ):
        if verdict.tolerance:
            return "dH/dt > 0 at every point within the tolerance"
        return (
            f"adjacent edges differ in {_get_efficiency_name(verdict)}, "
            "by less than float precision"
        )
    sides = [("state", game.states), ("signal", game.signals)]
    if efficiency_ranges[1].max() > efficiency_ranges[0].max():
        highest = highest.T
        lowest = lowest.T
        efficiency_ranges = efficiency_ranges[::-1]
        sides = sides[::-1]
    (noun, names), (other_noun, other_names) = sides
    vertex = efficiency_ranges[0].argmax()
    lowest_index, highest_index = lowest[vertex].argmin(), highest[vertex].argmax()
    low, high = _format_distinctly(lowest[vertex, lowest_index], highest[vertex, highest_index])
    return (
        f"at {noun} {names[vertex]}, the {_get_efficiency_name(verdict)} is {high} with "
        f"{other_noun} {other_names[highest_index]} but {low} with "
        f"{other_noun} {other_names[lowest_index]}, so dH/dt > 0"
    )
