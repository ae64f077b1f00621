"""The axes of a sweep of models, whose parameters are a function's arguments, or symbols."""

import itertools
import math
import reprlib
from collections import Counter
from collections.abc import Collection, Mapping
from fractions import Fraction
from pathlib import PurePath
from typing import Any

import numpy as np

from mfode.base.files.private_paths import omit_directories
from mfode.base.numbers import format_exact_fraction, to_fraction
from mfode.base.reading.coercion import is_table
from mfode.base.runtime.memory import check_memory
from mfode.errors import InputError
from mfode.model.factory import (
    ModelFactory,
    apply_options,
    check_distinct,
    format_short_value,
    to_model_factory,
)
from mfode.model.model import Model
from mfode.model.tables import require_numbers
from mfode.process import make_process
from mfode.sweeps.arguments import (
    RESERVED_NAMES,
    UNIFORM,
    GridArguments,
    SourceAxes,
    as_list,
    count_cells,
    is_list,
    list_priors,
    list_rule_parameters,
    make_axis_name,
)
from mfode.sweeps.measures import describe_outcome_shares, list_variable_names
from mfode.urn.simulation import fingerprint_models

_BYTES_PER_ENTRY = 32  # of a model's tables, as codes, fractions and floats


def build_model_axes(entries: list[Any], arguments: GridArguments) -> SourceAxes:
    """Build a model for each model or function in `entries`, and each setting of its parameters."""
    priors, initial = arguments.priors, arguments.initial
    rules, values = arguments.rules, arguments.parameters
    if arguments.reward is not None:
        raise InputError(
            "a model has its own payoff, so a sweep of models takes no reward: omit "
            f"reward={reprlib.repr(arguments.reward)}"
        )
    swept = [name for name, value in (("prior", priors), ("initial", initial)) if value is not None]
    factories = [to_model_factory(entry, swept) for entry in entries]
    model_values, rule_values = _split_parameters(values, factories[0], list_rule_parameters(rules))
    all_priors = [None] if priors is None else list_priors(priors)
    initials = [None] if initial is None else _parse_initials(initial)
    count_cells(factories, all_priors, initials, rules, *values.values())

    overrides = [
        ({} if priors is None else {"prior": prior})
        | ({} if initial is None else {"initial": weights})
        for prior, weights in itertools.product(all_priors, initials)
    ]
    shape = tuple(map(len, (factories, *model_values.values())))
    originals: list[Model] = []
    for factory, *row in itertools.product(factories, *model_values.values()):
        originals.append(_build_model(factory, dict(zip(model_values, row, strict=True))))
        if len(originals) == 1:
            count = len(overrides) * math.prod(shape)
            size = _BYTES_PER_ENTRY * count * make_process(originals[0]).entry_count
            check_memory(size, "the models of this sweep", "split it in parts")
    if overrides[0]:
        _check_overrides(factories, model_values, originals, overrides[0])
    models = [apply_options(model, options) for model in originals for options in overrides]

    override_axes: dict[str, list[Any]] = {}
    if priors is not None:
        override_axes["prior"] = [
            _format_prior(m) for m in models[:: len(initials)][: len(all_priors)]
        ]
    if initial is not None:
        override_axes["initial"] = _label_initials(initials)
    process = make_process(models[0])
    shares = ["failure", *describe_outcome_shares(process)]
    reserved = list_variable_names([*process.measures, *shares])
    used_names = {"model", *RESERVED_NAMES, *override_axes, *reserved}
    axes = {"model": _number_duplicates(list(map(str, factories)))}
    for name, column in model_values.items():
        labels = _label_values(column)
        axes[make_axis_name(name, "model", {*used_names, *axes}, model_values)] = labels
    return SourceAxes(
        axes | override_axes, models, rule_values, reserved, fingerprint_models(models)
    )


def _split_parameters(
    values: dict[str, list[Any]], factory: ModelFactory, rule_names: Collection[str]
) -> tuple[dict[str, list[Any]], dict[str, list[Any]]]:
    """Return the values of the models' parameters, and those of the rules'.

    A name that both have must be given as ``model_NAME`` or ``rule_NAME``.
    """
    first = {name.removeprefix("model_"): column[0] for name, column in values.items()}
    first |= {name: column[0] for name, column in values.items()}
    model = factory(**{name: first[name] for name in factory.parameters if name in first})
    names_by_owner = {
        "model": [*factory.parameters, *sorted(map(str, model.symbols))],
        "rule": rule_names,
    }
    values_by_owner: dict[str, dict[str, list[Any]]] = {owner: {} for owner in names_by_owner}
    for name, column in values.items():
        owners = [owner for owner in names_by_owner if name in names_by_owner[owner]] or [
            owner
            for owner in names_by_owner
            if name in (f"{owner}_{parameter}" for parameter in names_by_owner[owner])
        ]
        if not owners:
            descriptions = [
                f"the {owner} has {', '.join(names_by_owner[owner]) or 'none'}"
                for owner in names_by_owner
            ]
            raise InputError(f"there is no parameter {name!r}: {', and '.join(descriptions)}")
        if len(owners) > 1:
            raise InputError(
                f"both the model and the rule have a parameter {name}: "
                f"call it model_{name} or rule_{name}"
            )
        (owner,) = owners
        own_name = name if name in names_by_owner[owner] else name.removeprefix(f"{owner}_")
        if own_name in values_by_owner[owner]:
            raise InputError(f"the {owner}'s parameter {own_name} is given twice")
        values_by_owner[owner][own_name] = column
    return values_by_owner["model"], values_by_owner["rule"]


def _build_model(factory: ModelFactory, setting: dict[str, Any]) -> Model:
    for name in setting.keys() & factory.settings.keys():
        raise InputError(f"{name} is swept, so it cannot also be set in {factory}")
    arguments = {name: setting.pop(name) for name in factory.parameters if name in setting}
    model = factory(**arguments)
    if unknown_names := setting.keys() - set(map(str, model.symbols)):
        raise InputError(f"{factory} has no parameter {min(unknown_names)}")
    model = model.subs(setting) if setting else model
    require_numbers(model.symbols, "a sweep that does not vary them")
    return model


def _check_overrides(
    factories: list[ModelFactory],
    values: dict[str, list[Any]],
    models: list[Model],
    options: dict[str, Any],
) -> None:
    """Raise `InputError` if `options` cancel a setting of a factory, or a swept parameter."""
    for factory in factories:
        factory.check_options(
            options, {k: v[0] for k, v in values.items() if k in factory.parameters}
        )
    indices = np.arange(len(models)).reshape(len(factories), *map(len, values.values()))
    for axis, name in enumerate(values, 1):
        for row in np.moveaxis(indices, axis, -1).reshape(-1, indices.shape[axis]):
            check_distinct([models[index] for index in row], options, name)


def _format_prior(model: Model) -> str:
    table = model.prior_move.table
    return UNIFORM if len(table.values) == 1 else ", ".join(map(format_exact_fraction, table.exact))


def _parse_initials(initial: Any) -> list[Any]:
    """Return a list in which each entry is one weight, or a dictionary by weight table."""
    entries = [initial] if isinstance(initial, Mapping) else as_list(initial, "initial weights")
    return [
        {name: v if is_list(v) or is_table(v) else _parse_weight(v) for name, v in entry.items()}
        if isinstance(entry, Mapping)
        else _parse_weight(entry)
        for entry in entries
    ]


def _label_initials(initials: list[Any]) -> list[Any]:
    """Return numbers, or text such as ``signal=10, act=1`` if any entry is a dictionary."""
    if not any(isinstance(entry, Mapping) for entry in initials):
        return list(map(float, initials))
    return _number_duplicates(
        [
            ", ".join(f"{name}={format_short_value(value)}" for name, value in entry.items())
            if isinstance(entry, Mapping)
            else format_short_value(entry)
            for entry in initials
        ]
    )


def _parse_weight(weight: Any) -> Fraction:
    number = to_fraction(weight, "an initial weight in a sweep of models")
    if number <= 0:
        raise InputError(f"an initial weight must be positive, not {weight}")
    return number


def _label_values(column: list[Any]) -> list[Any]:
    """Return numbers, or text if any of the values is not one."""
    try:
        numbers = [to_fraction(value, "a value") for value in column]
    except InputError:
        texts = [str(v) if isinstance(v, str | PurePath) else reprlib.repr(v) for v in column]
        return _number_duplicates(list(map(omit_directories, texts)))
    are_integers = all(number.denominator == 1 and abs(number) < 2**63 for number in numbers)
    return [int(number) if are_integers else float(number) for number in numbers]


def _number_duplicates(labels: list[str]) -> list[str]:
    """Return `labels`, with the 1-based index appended to each that occurs more than once."""
    label_counts = Counter(labels)
    return [
        f"{label} ({k})" if label_counts[label] > 1 else label for k, label in enumerate(labels, 1)
    ]
