"""The small pictures that represent a subgraph of a network in an atlas, a chart or a table."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from mfode.equilibrium.network.classification import NetworkClassification
from mfode.equilibrium.network.family import NetworkFamily
from mfode.errors import LimitError
from mfode.networks import Network
from mfode.networks.subgraphs import Subgraph
from mfode.outcomes import Outcome
from mfode.outcomes.network_graphs import StarCount
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.network_layout import lay_out_network
from mfode.plots.drawing.network_picture import NetworkPicture

MAX_GLYPH_VERTICES = 150


@singledispatch
def find_subgraph(item: Any) -> Subgraph | None:
    """Return the subgraph of a network that represents `item`, or None if there is none."""
    return None


find_subgraph.register(Subgraph, lambda subgraph: subgraph)
find_subgraph.register(NetworkFamily | NetworkClassification, lambda item: item.graph)
find_subgraph.register(StarCount, lambda kind: kind.representative)
find_subgraph.register(Outcome, lambda outcome: find_subgraph(outcome.kind))


def can_draw_glyphs(network: Network) -> bool:
    """Return whether `network` has few enough vertices for a small picture to be legible."""
    return len(network.vertices) <= MAX_GLYPH_VERTICES


def require_glyphs(network: Network) -> None:
    """Raise `LimitError` unless `can_draw_glyphs`."""
    if not can_draw_glyphs(network):
        raise LimitError(
            f"many graphs are drawn together for at most {MAX_GLYPH_VERTICES} vertices, not "
            f"{len(network.vertices):,}; draw one with plots.network_graph, or use .table()"
        )


def fit_glyph(network: Network, scale: float = 1) -> NetworkPicture:
    """Return a picture of `network` whose size grows with the square root of its vertices."""
    extent = scale * (10 + 8 * math.sqrt(len(network.vertices)))
    picture = NetworkPicture.fit(lay_out_network(network.vertices, network.edges), extent)
    return replace(picture, max_marker_size=3.4)


def draw_subgraph(
    canvas: Canvas, picture: NetworkPicture, subgraph: Subgraph, centre: complex = 0j
) -> list[tuple[str, str, str]]:
    """Draw `subgraph` in `picture` at `centre`, and return the entries of its legend."""
    is_included = np.zeros(len(subgraph.network.edges), bool)
    is_included[list(subgraph.edge_indices)] = True
    return replace(picture, centre=centre).draw_subgraph(canvas, is_included)


def build_margin_glyphs(subgraphs: Sequence[Subgraph], captions: Sequence[str]) -> list[Canvas]:
    """Return glyphs of equal width for the margin of a chart, each followed by its caption."""
    picture, canvases = fit_glyph(subgraphs[0].network), [Canvas() for _ in subgraphs]
    for canvas, subgraph, caption in zip(canvases, subgraphs, captions, strict=True):
        picture.reserve_area(canvas)
        canvas.extend_bounds([(0, canvas.top - 3), (0, canvas.bottom + 3)])
        draw_subgraph(canvas, picture, subgraph)
        canvas.add_text(picture.size.real / 2 + 5, 0, caption, horizontal="left")
    right = max(canvas.right for canvas in canvases)
    for canvas in canvases:
        canvas.right = right
    return canvases
