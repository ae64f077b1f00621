"""Parsing of a command's game or model: a size, a name, a payoff table, a graph or a file."""

import re
import reprlib
from collections.abc import Callable
from dataclasses import fields, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from mfode.base.files.private_paths import omit_directories
from mfode.base.numbers import to_fraction
from mfode.base.option_parser import split_settings
from mfode.cli.formulas import parse_formulas, parse_option_formulas
from mfode.cli.options import GameOptions, build_game, parse_matrix_option, parse_names, parse_prior
from mfode.cli.settings import parse_setting
from mfode.errors import InputError

if TYPE_CHECKING:
    from mfode.model import Game, Model
    from mfode.model.factory import ModelFactory

_MODEL_FILE_PATTERN = re.compile(r"(?P<path>.+\.py)(:(?P<name>\w+))?(:(?P<settings>.*))?")
_SIZES_PATTERN = re.compile(r"[\d\s,xX×]+")


def is_size(text: str) -> bool:
    """Return True if `text` denotes a size, such as ``3x3``, and not a name or a file."""
    text = text.strip()
    return not (_MODEL_FILE_PATTERN.fullmatch(text) or text[:1].isalpha() or _is_graph(text))


def _is_graph(text: str) -> bool:
    """Return True if `text` denotes a graph. A size or a model's name is never a file's name."""
    if _SIZES_PATTERN.fullmatch(text) or _MODEL_FILE_PATTERN.fullmatch(text):
        return False
    from mfode.networks.graph_reading import is_graph_source

    return _find_builtin_factory(text.partition(":")[0]) is None and is_graph_source(text)


def build_game_or_model(
    text: str, options: GameOptions | None = None, *, symbolic: bool = False
) -> "Game | Model":
    """Build the `Game` or the `Model` that a command's first argument and `options` describe.

    If it is `symbolic`, formulas in single letters may replace numbers.
    """
    options = options or GameOptions()
    check_population_options([text], options.population, options.shared)
    if options.population is not None:
        game_options = replace(options, population=None, shared=False)
        game = build_game_or_model(text, game_options, symbolic=symbolic)
        return _make_population_builder(options.population, options.shared)(game)
    for name in ("prior", "reward", "payoff", "sender_payoff") if symbolic else ():
        options = replace(options, **{name: parse_option_formulas(getattr(options, name))})
    if is_size(text) and options.payoff is None and options.sender_payoff is None:
        return build_game(text, options)
    from mfode.model.factory import apply_options

    overrides = {} if options.initial is None else {"initial": _parse_initial(options.initial)}
    if is_size(text):
        return apply_options(_build_from_payoffs(text, options), overrides)
    for name in (field.name for field in fields(options) if field.name not in ("prior", "initial")):
        if getattr(options, name) not in (None, False):
            raise InputError(
                f"--{name.replace('_', '-')} requires a size such as 3x3; a model's settings "
                "follow its name, as in sim-max:states=20,signals=3"
            )
    factory = parse_model_factory(text)
    if symbolic:
        factory = replace(
            factory, settings={k: parse_formulas(v) for k, v in factory.settings.items()}
        )
    if options.prior is not None:
        overrides["prior"] = parse_prior(options.prior)
        if "prior" in factory.parameters and "prior" not in factory.settings:
            factory = replace(
                factory, settings=factory.settings | {"prior": overrides.pop("prior")}
            )
    factory.check_options(overrides, {})
    return apply_options(factory(), overrides)


def check_population_options(texts: list[str], population: Any, shared: bool) -> None:
    """Raise `InputError` unless ``--population`` and ``--shared`` fit the games in `texts`."""
    if shared and not population:
        raise InputError("--shared needs --population GRAPH, as in 3x3 --population cycle:10")
    for text in texts if population else ():
        if _is_graph(text.strip()):
            raise InputError(
                f"with --population, the first argument is a game such as 3x3, not the graph {text}"
            )


def make_population_factory(
    factory: "ModelFactory", graph_source: str, shared: bool
) -> "ModelFactory":
    """Return the factory of the populations that play the games of `factory` on a graph."""
    build_population = _make_population_builder(graph_source, shared)

    @wraps(factory.function)  # a sweep reads the parameters from the signature
    def build_model(**settings: Any) -> "Model":
        return build_population(factory(**settings))

    name = f"{omit_directories(graph_source)}{' (shared)' * shared} playing {factory.name}"
    return replace(factory, name=name, function=build_model)


def _make_population_builder(graph_source: str, shared: bool) -> Callable[[Any], "Model"]:
    from mfode.networks.graph_reading import load_graph
    from mfode.networks.population import POPULATION_LIMITS, make_population_model

    graph = load_graph(graph_source.strip(), POPULATION_LIMITS)
    return lambda game: make_population_model(graph, game, shared, weight="weight")


def _parse_initial(text: str) -> str:
    initial = parse_matrix_option(text)
    if not isinstance(initial, str):
        raise InputError(
            f"--initial is one number for a model, not {reprlib.repr(text)}; a Choice in Python "
            "takes a table"
        )
    if to_fraction(initial, "--initial") <= 0:
        raise InputError(f"--initial must be positive, not {initial}")
    return initial


def parse_model_factory(text: str) -> "ModelFactory":
    """Parse ``NAME[:SETTINGS]``, ``FILE.py[:NAME][:SETTINGS]`` or a graph to a model factory."""
    from mfode.model.factory import ModelFactory

    if _is_graph(text.strip()):
        from mfode.networks.graph_reading import load_graph
        from mfode.networks.network import NETWORK_LIMITS, make_network_model

        model = make_network_model(load_graph(text.strip(), NETWORK_LIMITS))
        return ModelFactory(text.strip(), lambda: model, {})
    if match := _MODEL_FILE_PATTERN.fullmatch(text.strip()):
        name = ":".join(filter(None, [match["path"], match["name"]]))
        function, settings = _load_factory(match["path"], match["name"]), match["settings"] or ""
    else:
        name, _, settings = text.strip().partition(":")
        function = _find_builtin_factory(name) or _raise_unknown_name(name)
    setting_texts = split_settings(settings, "model")
    values = {key: parse_setting(key, value, [function]) for key, value in setting_texts.items()}
    return ModelFactory(name, function, values, is_from_cli=True)


def _find_builtin_factory(name: str) -> Callable[..., Any] | None:
    from mfode import models

    function_name = name.lower().replace("-", "_")
    return getattr(models, function_name) if function_name in models.__all__ else None


def _raise_unknown_name(name: str) -> NoReturn:
    from mfode import models
    from mfode.networks.named_graphs import FAMILIES

    raise InputError(
        f"{reprlib.repr(name)} is neither a size such as 3x3, a FILE.py, nor one of the models "
        f"{', '.join(models.__all__).replace('_', '-')}; nor is it a graph's file, or one of the "
        f"graphs {', '.join(FAMILIES)}"
    )


def _load_factory(path: str, name: str | None) -> Callable[..., Any]:
    """Load the model or function `name`; by default the only model, or else ``model``."""
    from mfode.base.runtime.module_loader import run_file
    from mfode.model import Model

    namespace = run_file(path)
    model_names = {id(value): key for key, value in namespace.items() if isinstance(value, Model)}
    name = name or (next(iter(model_names.values())) if len(model_names) == 1 else "model")
    value = namespace.get(name)
    if isinstance(value, Model):
        model = Model(value.moves, value.payoff, value.name or f"model in {Path(path).name}")
        variable = {"variable": name} if len(model_names) > 1 and not value.name else {}
        return lambda: model.with_settings(**variable, **value.settings)
    if callable(value):
        return value
    if model_names:
        raise InputError(
            f"name one of the models in {path}, as {path}:NAME: {', '.join(model_names.values())}"
        )
    raise InputError(f"{path} defines no Model, nor a function named {name} that returns one")


def _build_from_payoffs(size: str, options: GameOptions) -> "Model":
    from mfode.base.reading.coercion import read_array
    from mfode.model.game import get_axes, get_default_game, parse_size
    from mfode.models import sender_receiver

    if options.payoff is None:
        raise InputError("--sender-payoff needs --payoff, which is the receiver's")
    if options.reward is not None:
        raise InputError("--payoff cannot be combined with --reward: omit --reward")
    states, signals = parse_size(size)
    signal_names = parse_names(options.signals, signals, "signals")
    default_axes = get_axes(get_default_game(states, signals))
    axes = {
        "state": parse_names(options.states, states, "states") or default_axes["state"],
        "signal": signal_names or default_axes["signal"],
        "act": None,
    }
    source = parse_matrix_option(options.payoff)
    payoff = read_array(source, "--payoff", axes, "payoff", optional_axis="signal")
    if payoff.shape[0] != states:
        raise InputError(f"--payoff needs a row for each of {states} states, not {payoff.shape[0]}")
    return sender_receiver(
        payoff,
        signal_names or signals,
        parse_prior(options.prior),
        None if options.sender_payoff is None else parse_matrix_option(options.sender_payoff),
    )
