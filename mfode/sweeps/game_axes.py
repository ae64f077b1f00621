"""The axes ``size``, ``prior`` and ``initial``, which a sweep of sizes or of games has."""

import itertools
import math
import reprlib
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from mfode.base.formatting import format_inline_matrix
from mfode.base.numbers import to_count
from mfode.base.reading.coercion import is_table
from mfode.base.runtime.memory import check_memory
from mfode.errors import InputError
from mfode.model.game import Game, parse_size
from mfode.sweeps.arguments import (
    UNIFORM,
    GridArguments,
    SourceAxes,
    as_list,
    count_cells,
    is_list,
    is_one_table,
    list_priors,
)
from mfode.sweeps.blocks import check_sweep_size
from mfode.sweeps.measures import MEASURES, list_variable_names

_BYTES_PER_EDGE = 24  # a game keeps its rewards, initial weights and w as floats
_RESERVED_NAMES = {"initial_weight", "states", "signals", "pooling_threshold"}


class _GameSpec(NamedTuple):
    """An entry of `sizes`, with its defaults for the arguments of `sweep` of the same names."""

    shape: tuple[int, int]
    labels: tuple[Any, Any]
    priors: Any = None
    initial: Any = "1"
    reward: Any = "1"


def build_game_axes(entries: list[Any], arguments: GridArguments) -> SourceAxes:
    """Build a game for each size or game in `entries`, each prior and each initial weight."""
    specs = list(map(_read_spec, entries))
    priors = list_priors(_resolve_argument("priors", arguments, specs))
    initials = _list_initials(_resolve_argument("initial", arguments, specs))
    reward = _resolve_argument("reward", arguments, specs)
    shapes = [spec.shape for spec in specs]
    parameters = arguments.parameters
    cell_count = count_cells(shapes, priors, initials, arguments.rules, *parameters.values())
    # Building the games of a large sweep takes long, so its size is checked first.
    edge_counts = [math.prod(Game(*shape).shape) for shape in shapes]
    edges_by_cell = edge_counts * (cell_count // len(shapes))
    check_sweep_size(edges_by_cell, len(arguments.horizons), arguments.run_count)
    game_bytes = _BYTES_PER_EDGE * sum(edge_counts) * len(priors) * len(initials)
    check_memory(game_bytes, "the games of this sweep", "split it in parts")

    games = []
    for states, signals in (spec.labels for spec in specs):
        for prior, weights in itertools.product(priors, initials):
            games.append(Game(states, signals, prior, reward, weights))
            # The labels of one table constrain the tables of the later cells.
            states, signals = games[-1].states, games[-1].signals
    labels = {
        "size": ["{}x{}".format(*shape) for shape in shapes],
        "prior": [_format_prior(game) for game in games[:: len(initials)][: len(priors)]],
        "initial": _label_initials(games[: len(initials)]),
    }
    state_counts, signal_counts = np.array(shapes).T
    reward_entries = games[0].to_dict()["reward"]
    return SourceAxes(
        labels,
        games,
        parameters,
        _RESERVED_NAMES | list_variable_names(MEASURES),
        settings={"reward": reward_entries},
        attributes={"reward": _format_matrix(reward_entries)},
        coordinates={"states": ("size", state_counts), "signals": ("size", signal_counts)},
    )


@singledispatch
def _read_spec(size: Any) -> _GameSpec:
    shape = _parse_shape(size)
    return _GameSpec(shape, shape)


@_read_spec.register
def _read_game_spec(game: Game) -> _GameSpec:
    if game.symbols:
        raise InputError("a sweep varies the symbols of a Model: give it game.model")
    data = game.to_dict()
    priors = None if game.has_uniform_prior else [data["prior"]]
    labels = game.states, game.signals
    return _GameSpec(game.shape, labels, priors, data["initial"], data["reward"])


def _resolve_argument(name: str, arguments: GridArguments, specs: list[_GameSpec]) -> Any:
    """Return the argument `name` if it is given, or else the default that all `specs` share."""
    if (value := getattr(arguments, name)) is not None:
        return value
    default = getattr(specs[0], name)
    if any(getattr(spec, name) != default for spec in specs):
        raise InputError(
            f"the games differ in their {name}, and a sweep has the same for every size: "
            f"give {name}=, or sweep each game separately"
        )
    return default


def _parse_shape(size: Any) -> tuple[int, int]:
    if isinstance(size, str) and not size.strip().isdecimal():
        return parse_size(size)
    dimensions = list(size) if is_list(size) else [size, size]
    if len(dimensions) != 2:
        raise InputError(f'a size is like 3, "3x4" or (3, 4), not {reprlib.repr(size)}')
    state_count = to_count(dimensions[0], "the state count in sizes")
    signal_count = to_count(dimensions[1], "the signal count in sizes")
    return state_count, signal_count


def _list_initials(value: Any) -> list[Any]:
    if is_one_table(value, 2):
        return [value]
    initials = as_list(value, "initial weights")
    if any(map(is_table, initials)):
        return initials
    is_one_matrix = all(is_list(row) and not any(map(is_list, row)) for row in initials)
    return [initials] if is_one_matrix else initials


def _format_prior(game: Game) -> str:
    return UNIFORM if game.has_uniform_prior else ", ".join(map(str, game.prior))


def _label_initials(games: list[Game]) -> list[Any]:
    """Return numbers, or text if any of the games starts from a matrix."""
    initials = [game.to_dict()["initial"] for game in games]
    if all(isinstance(initial, str) for initial in initials):
        return [float(game.initial[0][0]) for game in games]
    return list(map(_format_matrix, initials))


def _format_matrix(entries: str | list[list[str]]) -> str:
    """Format a number or a matrix from `Game.to_dict`, as ``2`` or ``1 1; 5 5``."""
    return entries if isinstance(entries, str) else format_inline_matrix(entries)
