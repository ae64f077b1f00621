"""The forms in which a point of a `Game` may be given as a table for each player."""

from collections.abc import Mapping
from functools import singledispatch
from typing import Any

import numpy as np

from mfode.base.reading.coercion import is_table, read_array
from mfode.equilibrium.game.point_input import has_symbols
from mfode.equilibrium.network.point_input import read_network_table
from mfode.errors import InputError
from mfode.model.game import get_axes
from mfode.process.game import GameProcess
from mfode.process.general import UrnProcess
from mfode.process.network import NetworkProcess

_CHOICE_NAMES = ("signal", "act")


def find_player_tables(x: Any) -> dict[str, Any] | None:
    """Return the sender's and the receiver's tables by choice, or None if `x` is no such pair."""
    if isinstance(x, Mapping):
        return dict(x) if set(x) == set(_CHOICE_NAMES) else None
    is_pair = isinstance(x, list | tuple) and len(x) == 2 and all(map(_is_matrix, x))
    return dict(zip(_CHOICE_NAMES, x, strict=True)) if is_pair else None


@singledispatch
def read_tables(process: UrnProcess, x: Any) -> tuple[Any, bool]:
    """Return `x` as a table for each choice, and whether its form shows that it holds weights."""
    return x, False


@read_tables.register
def _read_game_tables(process: GameProcess, x: Any) -> tuple[Any, bool]:
    if (tables := find_player_tables(x)) is not None:
        return tables, False
    game = process.source
    table = read_array(x, "x", get_axes(game))
    if table.layout == "log":
        raise InputError(
            f"x is a log of rounds, which does not give the weights under {process.rule}; give a "
            "table of weights, or the sender's and the receiver's strategies"
        )
    if table.shape != game.shape:
        raise InputError(f"x is {'×'.join(map(str, table.shape))}, but the game is {game.size}")
    return {"signal": table.entries, "act": table.entries.T}, True


@read_tables.register
def _read_network_table(process: NetworkProcess, x: Any) -> tuple[Any, bool]:
    if has_symbols(x):
        return x, False
    return {process.network.table_name: read_network_table(process, x)}, False


def _is_matrix(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], list | tuple | np.ndarray)
    return len(value.shape) > 1 if hasattr(value, "shape") else is_table(value)
