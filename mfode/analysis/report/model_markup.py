"""A model on the page: its tables of numbers, and its mean payoff as a formula."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mfode.model.model import Model
from mfode.model.moves import Chance, Lookup
from mfode.model.payoffs import Payoff
from mfode.model.tables import NumberTable
from mfode.proofs.lyapunov.model_prover import describe_payoffs

_MAX_ROWS = _MAX_COLUMNS = 24
_MAX_FRACTION_LENGTH = 5


class NumberGrid(NamedTuple):
    """Numbers by the values of `moves`, the last of which indexes the columns.

    A row is its values, and for each cell a text and a shading intensity from 0 to 1. There are no
    rows if the table is too large to show, or has a single number.
    """

    title: str
    moves: list[Any]
    rows: list[tuple[tuple[str, ...], list[tuple[str, float]]]]
    is_rounded: bool = False


def build_grids(model: Model) -> Iterator[NumberGrid]:
    """Yield each payoff, and the probabilities and initial weights that are not all equal."""
    for payoff, title in describe_payoffs(model).items():
        yield _build_grid(model, title, payoff.factors)
    for move in model.moves:
        # The table of a large lookup is never built.
        if isinstance(move, Lookup) and math.prod(move.shape) > _MAX_ROWS * _MAX_COLUMNS:
            yield NumberGrid(f"the values of {move.name}", [move], [])
        elif len(move.table.values) > 1:
            quantity = "probabilities" if isinstance(move, Chance) else "initial weights"
            yield _build_grid(model, f"the {quantity} of {move.name}", [move.table])


def _build_grid(model: Model, title: str, factors: Sequence[NumberTable]) -> NumberGrid:
    product = Payoff(tuple(factors))
    moves = [move for move in model.moves if move.name in product.moves]
    row_count = math.prod(move.size for move in moves[:-1])
    if not moves or row_count > _MAX_ROWS or moves[-1].size > _MAX_COLUMNS:
        return NumberGrid(title, moves, [])
    entries = product.array([move.name for move in moves], exact=True).reshape(row_count, -1)
    is_rounded = any(len(str(entry)) > _MAX_FRACTION_LENGTH for entry in entries.flat)
    minimum, span = entries.min(), entries.max() - entries.min()

    def format_cell(entry: Any) -> tuple[str, float]:
        text = f"{float(entry):.2{'f' if 0.5 <= span < 100 else 'e'}}" if is_rounded else str(entry)
        return text.replace("-", "−"), float((entry - minimum) / (span or 1))

    names = itertools.product(*(move.labels for move in moves[:-1]))
    rows = [(name, list(map(format_cell, row))) for name, row in zip(names, entries, strict=True)]
    return NumberGrid(title, moves, rows, is_rounded)


def format_payoff_latex(model: Model) -> str:
    """Return LaTeX for H as a sum over paths. Move names are identifiers, and need no escaping."""

    def format_names(names: Sequence[str]) -> str:
        return ", ".join(rf"\text{{{name}}}" for name in names)

    probabilities = (
        (r"\mathbb{P}" if isinstance(move, Chance) else r"\sigma")
        + "({})".format(
            r" \mid ".join(filter(None, map(format_names, [[move.name], move.dims[:-1]])))
        )
        for move in model.moves
        if not isinstance(move, Lookup)
    )
    payoff_moves = format_names([name for name in model.names if name in model.payoff.moves])
    return r"H = \sum " + r" \, ".join([*probabilities, f"u({payoff_moves})"])
