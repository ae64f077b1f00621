"""The atlas of a game or a model: one card for each family of equilibria, in order of H."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import singledispatch
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from mfode.base.formatting import format_percentage, format_percentage_range
from mfode.base.numbers import to_count
from mfode.equilibrium import Census, Family
from mfode.equilibrium.census_base import FamilyList
from mfode.equilibrium.network.census import NetworkCensus
from mfode.errors import InputError, LimitError
from mfode.graphs.policy_labels import tabulate_responses
from mfode.networks import Network
from mfode.outcomes import Outcomes, compare
from mfode.plots.drawing import strips, text
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.glyphs import compute_glyph_width, draw_glyph
from mfode.plots.drawing.graph_layout import lay_out_graph
from mfode.plots.drawing.graph_spec import MAX_VERTICES_PER_SIDE
from mfode.plots.drawing.network_glyphs import (
    draw_subgraph,
    find_subgraph,
    fit_glyph,
    require_glyphs,
)
from mfode.plots.drawing.style import (
    BLUE,
    GREY,
    PAGE,
    POINTS_PER_INCH,
    SMALL_SIZE,
    tint_colour,
    with_plot_style,
)
from mfode.plots.drawing.validation import check_type

MAX_FAMILIES = 1000

_GLYPH_HEIGHT = 20
_NETWORK_GLYPH_SCALE = 1.5
_GAP = 4
_CAPTION_HEIGHT = 33
_SET_DESCRIPTIONS = {
    "interior": "equilibria off ∂Δ",
    "boundary": "equilibria on ∂Δ",
    "lambda": "Λ off ∂Δ",
    "lambda-boundary": "Λ on ∂Δ",
}


class _Cards(NamedTuple):
    """The contents of an atlas: a card for each family, and the `notes` and `legend` below them.

    `draw(canvas, index, x, top)` draws the picture of one family, centred on `x`. Every picture
    fits in `width` and `height` points. The cards with `is_stable` are shaded.
    """

    is_stable: list[bool]
    draw: Callable[[Canvas, int, float, float], None]
    width: float
    height: float
    titles: list[str]
    captions: list[str]
    notes: list[str]
    legend: Sequence[tuple[str, str, str]] = ()


@with_plot_style
def atlas(
    census: FamilyList[Any] | Outcomes,
    *,
    most: int | None = None,
    columns: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each family of a census, greatest H first, with its dimension and orbit size.

    Parameters
    ----------
    census : Census, ModelCensus, NetworkCensus or Outcomes
        From `mfode.equilibria`. A model's families are drawn as strips along its states. The
        outcomes of a network are drawn with their shares.
    most : int, optional
        The maximum number of families; by default about a page. Above it, stable families are
        preferred, the values of H are selected round-robin, and a note counts those omitted.
    columns : int, optional
        The number of families per row; by default as many as fit across a page.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    expected = "the census from mfode.equilibria, or the outcomes of a network"
    check_type(census, "census", (FamilyList, Outcomes), expected)
    canvas = Canvas()
    if most is not None:
        most = to_count(most, "most", maximum=MAX_FAMILIES)
    if not getattr(census, "rows", census):
        canvas.add_text(0, 0, _describe_empty(census))
        return canvas.draw(ax)

    cards = _lay_out_cards(census, most)
    lines = {*cards.titles, *cards.captions}
    caption_width = max(text.measure_text(line, SMALL_SIZE)[0] for line in lines)
    width, height = max(cards.width, caption_width) + 8, cards.height + _CAPTION_HEIGHT
    columns = _choose_column_count(columns, len(cards.titles), width)
    for index, is_stable in enumerate(cards.is_stable):
        row, column = divmod(index, columns)
        x, top = column * (width + _GAP), row * (height + _GAP)
        draw_card(canvas, is_stable, x, top, width, height)
        cards.draw(canvas, index, x, top)
        canvas.add_text(x, top + cards.height, cards.titles[index], vertical="top")
        canvas.add_text(
            x, top + cards.height + 10.5, cards.captions[index], vertical="top", colour=GREY
        )
    if cards.legend:
        canvas.add_legend(list(cards.legend))
    canvas.add_note(cards.notes, 232)
    return canvas.draw(ax)


@singledispatch
def _lay_out_cards(census: Any, max_count: int | None) -> _Cards:
    """Lay out each family as strips along the model's states."""
    families = choose_families(census, max_count or 18)
    responses = [tabulate_responses(census.model, family.point) for family in families]
    if len(responses[0].states) > strips.MAX_STATES:
        raise LimitError(
            f"an atlas is drawn for at most {strips.MAX_STATES} states; use census.table() instead"
        )
    layouts = strips.lay_out_strips(
        census.model, responses, [family.support for family in families]
    )

    def draw_strips(canvas: Canvas, index: int, x: float, top: float) -> None:
        layouts[index].draw(canvas, x - layouts[index].width / 2, top + 2)

    notes = [
        f"The {_name_families(census, 'families')}, up to relabelling.",
        "Each strip shows the options of one choice in each state.",
        "Shaded families are stable.",
        *["Each choice is its own player."] * (not census.only_stable),
        *describe_omitted_families(census, families, "other"),
        *["The list may be incomplete."] * (not census.complete),
    ]
    return _Cards(
        [family.stable for family in families],
        draw_strips,
        max(layout.width for layout in layouts),
        max(layout.height for layout in layouts) + 5,
        [text.format_potential(family.H, "payoff") for family in families],
        [
            f"dimension {f.dimension}, {_format_orbit_size(f.copies)}\n{f.stability}"
            for f in families
        ],
        notes,
        strips.LEGEND_ENTRIES,
    )


@_lay_out_cards.register
def _lay_out_graph_cards(census: Census, max_count: int | None) -> _Cards:
    """Lay out each family as its graph."""
    side_length, numbered = max(census.game.shape), not census.game.has_constant_w
    if side_length > MAX_VERTICES_PER_SIDE:
        raise LimitError(
            f"an atlas is drawn for at most {MAX_VERTICES_PER_SIDE} states and signals; "
            "use census.table() instead"
        )
    families = choose_families(
        census.rows, max_count or (42 if numbered or side_length > 7 else 64)
    )
    layouts = [lay_out_graph(family.support, order="kind") for family in families]
    width = compute_glyph_width(layouts, max(46, 4.5 * side_length), numbered=numbered)
    height = _GLYPH_HEIGHT + (28 if numbered else 12)

    def draw_graph(canvas: Canvas, index: int, x: float, top: float) -> None:
        centre = x, top + height / 2
        draw_glyph(canvas, layouts[index], centre, width, _GLYPH_HEIGHT, numbered=numbered)

    return _Cards(
        [family.stable for family in families],
        draw_graph,
        width + 2,
        height,
        [text.format_potential(family.H) for family in families],
        [
            f"dimension {family.dimension}\n{_format_orbit_size(family.copies)}"
            for family in families
        ],
        _build_notes(census, families),
    )


@_lay_out_cards.register
def _lay_out_network_cards(census: NetworkCensus, max_count: int | None) -> _Cards:
    """Lay out each family as its subgraph."""
    families = choose_families(census.rows, max_count or _count_network_cards(census.network))
    has_limits = any(family.on_boundary for family in families)
    heading = f"{'Stable families' if census.only_stable else 'Families'} of equilibria"
    return _lay_out_subgraphs(
        [family.graph for family in families],
        [family.stable for family in families],
        [text.format_potential(family.H) for family in families],
        [f"dimension {f.dimension}\n{_format_orbit_size(f.copies)}" for f in families],
        [
            f"{heading} of the {text.format_name(census.model, 80, 1)}, up to automorphism.",
            f"Shaded families are stable{' within their face' * has_limits}.",
            *describe_omitted_families(census.rows, families),
            *["Unstable families are not listed."] * (not census.complete),
        ],
    )


@_lay_out_cards.register
def _lay_out_outcome_cards(outcomes: Outcomes, max_count: int | None) -> _Cards:
    """Lay out each of the most frequent outcomes of a network as a subgraph, with its share."""
    if (example := find_subgraph(outcomes[0])) is None:
        raise InputError(
            "an atlas needs the outcomes of a network by class, graph or stars; draw these with "
            "plots.limit_law"
        )
    comparison = compare([outcomes], max_count or _count_network_cards(example.network))
    shown = [row.outcomes[0] for row in comparison.rows if row.kind]
    source, is_limit = outcomes.source, outcomes.pending is not None
    sample, is_by_stars = text.format_powers(source.sample), outcomes[0].kind != example
    heading = "number of stars" if is_by_stars else source.heading
    return _lay_out_subgraphs(
        [find_subgraph(outcome) for outcome in shown],
        [False] * len(shown),
        [f"{o.label}: " * is_by_stars + format_percentage(o.share) for o in shown],
        [
            format_percentage_range(outcome.low, outcome.high)
            + (f"\n{text.format_potential(outcome.H)}" if is_limit and outcome.H else "")
            for outcome in shown
        ],
        [
            f"The share of {sample} with each {heading}, and {outcomes.intervals}.",
            *[f"Each picture is one such {source.heading}."] * is_by_stars,
            *(
                f"{row.label.capitalize()}: {format_percentage(row.outcomes[0].share)}."
                for row in comparison.rows
                if not row.kind
            ),
        ],
    )


def _lay_out_subgraphs(
    subgraphs: list[Any],
    is_stable: list[bool],
    titles: list[str],
    captions: list[str],
    notes: list[str],
) -> _Cards:
    require_glyphs(subgraphs[0].network)
    picture = fit_glyph(subgraphs[0].network, _NETWORK_GLYPH_SCALE)
    width, height = picture.size.real + 4, picture.size.imag + 10

    def draw_graph(canvas: Canvas, index: int, x: float, top: float) -> None:
        draw_subgraph(canvas, picture, subgraphs[index], complex(x, top + height / 2))

    entries = (entry for graph in subgraphs for entry in draw_subgraph(Canvas(), picture, graph))
    legend = sorted(set(entries))
    return _Cards(is_stable, draw_graph, width, height, titles, captions, notes, legend)


def _count_network_cards(network: Network) -> int:
    """Return about the number of cards that fill a page."""
    return max(6, min(35, 700 // len(network.vertices)))


@singledispatch
def _describe_empty(census: Any) -> str:
    return f"No {_name_families(census, 'family')} was found."


@_describe_empty.register
def _describe_empty_game(census: Census) -> str:
    return f"There is no {_get_stability_prefix(census)}family of {_describe_census(census)}."


@_describe_empty.register
def _describe_empty_outcomes(outcomes: Outcomes) -> str:
    return f"No {outcomes.source.trial} has settled."


def _name_families(census: FamilyList[Any], noun: str) -> str:
    kind = "attracting" if census.only_stable else "Nash"
    return f"{kind} {noun} of the {text.format_name(census.model, 80, 1)}"


def _choose_column_count(columns: int | None, card_count: int, width: float) -> int:
    if columns is None:
        max_columns = max(1, int((PAGE * POINTS_PER_INCH - 8) // (width + _GAP)))
        columns = math.ceil(card_count / math.ceil(card_count / max_columns))
    return to_count(columns, "columns")


def draw_card(
    canvas: Canvas, is_stable: bool, x: float, top: float, width: float, height: float
) -> None:
    """Draw a family's background, centred on `x`: shaded if it is stable, and else outlined."""
    left, right, bottom = x - width / 2, x + width / 2, top + height
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    if is_stable:
        canvas.add_polygon(corners, tint_colour(BLUE, 0.1))
    canvas.add_line(corners, tint_colour(BLUE, 0.55) if is_stable else tint_colour(GREY, 0.25), 0.4)


def choose_families(families: Sequence[Any], max_count: int) -> list[Any]:
    """Return at most `max_count` families, in their original order.

    Stable families have priority, but a third of `max_count` is reserved for the others. In each
    group the values of H are selected round-robin, or evenly over their range if they are too many.
    """
    if len(families) <= max_count:
        return list(families)
    stable = [index for index, family in enumerate(families) if family.stable]
    others = [index for index, family in enumerate(families) if not family.stable]
    selected = _select_round_robin(families, stable, max_count - min(len(others), max_count // 3))
    selected += _select_round_robin(families, others, max_count - len(selected))
    return [families[index] for index in sorted(selected)]


def describe_omitted_families(
    families: Sequence[Any], drawn_families: Sequence[Any], other_label: str = "unstable"
) -> list[str]:
    """Return a sentence that counts the families not in `drawn_families`, or [] if none.

    Those that are not stable are counted under `other_label`.
    """
    if len(drawn_families) == len(families):
        return []
    drawn_stable_count = sum(family.stable for family in drawn_families)
    stable = sum(family.stable for family in families) - drawn_stable_count
    kinds = {"stable": stable, other_label: len(families) - len(drawn_families) - stable}
    omitted_counts = " and ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    return [
        f"Showing {len(drawn_families):,} of {len(families):,} families; omitted: {omitted_counts}."
    ]


def _select_round_robin(families: Sequence[Any], indices: list[int], max_count: int) -> list[int]:
    by_H: dict[Fraction, list[int]] = defaultdict(list)
    for index in indices:
        by_H[families[index].H].append(index)
    groups, selected = list(by_H.values()), list[int]()
    while groups and (remaining_count := max_count - len(selected)):
        if len(groups) > remaining_count:
            groups = [
                groups[rank * (len(groups) - 1) // max(1, remaining_count - 1)]
                for rank in range(remaining_count)
            ]
        selected += [group.pop(0) for group in groups]
        groups = [group for group in groups if group]
    return selected


def _format_orbit_size(orbit_size: int) -> str:
    if orbit_size < 10**7:
        return f"orbit size {orbit_size:,}"
    return f"orbit size ≈ {text.format_number(orbit_size)}"


def _get_stability_prefix(census: Census) -> str:
    return "stable " if census.only_stable else ""


def _describe_census(census: Census) -> str:
    weighted = "weighted " if census.game.is_weighted else ""
    name = "equilibria" if len(census.rows) > len(census) else _SET_DESCRIPTIONS[census.kind]
    return f"{name} in the {weighted}{census.game.size} game"


def _build_notes(census: Census, drawn_families: list[Family]) -> list[str]:
    face_qualifier = (
        " within their face" if any(family.on_boundary for family in drawn_families) else ""
    )
    verb = "hold equilibria that are" if census.kind.startswith("lambda") else "are"
    heading = (
        f"{_get_stability_prefix(census)}families of {_describe_census(census)}, up to relabelling."
    )
    return [
        heading[0].upper() + heading[1:],
        "States are above signals.",
        f"Shaded families {verb} stable{face_qualifier}.",
        *["Those with a light grey vertex are limits on ∂Δ."] * (len(census.rows) > len(census)),
        *describe_omitted_families(census.rows, drawn_families),
    ]
