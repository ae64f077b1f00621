"""A fingerprint of a model's contents, which may hold symbols."""

from typing import Any

from mfode.base.files.checkpoint_lines import fingerprint_document
from mfode.model.game import Game, as_model
from mfode.model.model import Model
from mfode.model.tables import NumberTable


def fingerprint_model(source: Game | Model) -> str:
    """Return a digest of the moves and payoffs, wherever they were read from."""
    model = as_model(source)
    moves = [[move.name, move.labels, _describe_table(move.defining_table)] for move in model.moves]
    payoffs = [
        list(map(_describe_table, payoff.factors))
        for payoff in (model.payoff, *model.payoffs.values())
    ]
    uses = [
        [choice.dims, choice.weights.name, choice.subscripts, str(choice.invention)]
        for choice in model.choices
        if choice.is_shared or choice.invention
    ]
    return fingerprint_document([moves, list(model.payoffs), payoffs, *uses])


def _describe_table(table: NumberTable) -> list[Any]:
    import sympy

    # Unlike str, srepr includes the assumptions of a symbol.
    return [table.moves, list(map(sympy.srepr, table.values)), table.codes]
