"""The parsing of the arguments of `sweep` that span axes, such as priors, horizons and rules."""

import inspect
import itertools
import math
import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, fields
from typing import Any

from mfode.base.numbers import to_count
from mfode.base.reading.coercion import is_table
from mfode.errors import InputError, LimitError
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.rules.registry import split_rule, to_rule
from mfode.rules.rule import Rule
from mfode.urn.request import MAX_ROUNDS

MAX_CELLS = 100_000
UNIFORM = "uniform"

# The names in every sweep's dataset, settings and tables. A parameter with one of these names has
# an axis named rule_NAME or model_NAME.
RESERVED_NAMES = {
    *("size", "rule", "rounds", "runs", "seed", "confidence", "reward", "judged_by", "settings"),
    *("axes", "threshold", "failure_threshold", "also_played_by"),
}


@dataclass(frozen=True)
class GridArguments:
    """The arguments of `sweep` that apply to every entry of `sizes`."""

    priors: Any
    initial: Any
    reward: Any
    rules: list[Any]
    parameters: dict[str, list[Any]]
    horizons: list[int]
    run_count: int


@dataclass(frozen=True)
class SourceAxes:
    """The axes that precede ``rule``, and the game or the model at each of their points.

    Attributes
    ----------
    labels : dict
        The labels along each axis. The first axis has one for each entry of `sizes`.
    sources : list
        In row-major order.
    rule_parameters : dict
        The swept parameters that are left for the rules.
    reserved_names : set
        The names, besides those of the axes and the measures, that a rule's axis cannot have.
    settings : dict
        What identifies the sources in a checkpoint, besides `labels`.
    attributes, coordinates : dict
        What describes the sources in the dataset.
    """

    labels: dict[str, list[Any]]
    sources: Sequence[Game | Model]
    rule_parameters: dict[str, list[Any]]
    reserved_names: set[str]
    settings: dict[str, Any]
    attributes: dict[str, str] = field(default_factory=dict)
    coordinates: dict[str, Any] = field(default_factory=dict)


def count_cells(*axes: Sized) -> int:
    """Count the cells that `axes` span. Raise `LimitError` above `MAX_CELLS`."""
    cell_count = math.prod(map(len, axes))
    if cell_count > MAX_CELLS:
        raise LimitError(
            f"a sweep can have {MAX_CELLS:,} cells, not {cell_count:,}; split it in parts"
        )
    return cell_count


def parse_horizons(rounds: Any) -> list[int]:
    """Parse `rounds` as a sorted list of horizons."""
    return sorted(to_count(r, "rounds", maximum=MAX_ROUNDS) for r in as_list(rounds, "rounds"))


def is_list(value: Any) -> bool:
    """Return whether `value` holds several values. Text and 0-dimensional arrays do not."""
    is_text = isinstance(value, str | bytes)
    return isinstance(value, Iterable) and not is_text and getattr(value, "ndim", 1) > 0


def as_list(value: Any, name: str) -> list[Any]:
    """Return one value, or several, as a list."""
    if isinstance(value, Mapping | set | frozenset):
        raise InputError(f"{name} must be a list, not {reprlib.repr(value)}")
    values = list(itertools.islice(value, MAX_CELLS + 1)) if is_list(value) else [value]
    if not values:
        raise InputError(f"the list of {name} is empty")
    if len(values) > MAX_CELLS:
        raise LimitError(f"a sweep can have {MAX_CELLS:,} {name} at most")
    return values


def is_one_table(value: Any, axis_count: int) -> bool:
    """Return True for one labelled table, and False for a list of numbers or an xarray batch."""
    dimension_count = getattr(value, "ndim", axis_count)
    if hasattr(value, "iloc"):
        return bool(dimension_count + value.index.nlevels > axis_count)
    return is_table(value) and dimension_count == axis_count


def list_priors(value: Any) -> list[Any]:
    """Return one prior, or several, as a list in which None is uniform."""
    if is_one_table(value, 1):
        return [value]
    priors = [
        None if isinstance(prior, str) and prior == UNIFORM else prior
        for prior in as_list(value, "priors")
    ]
    is_one_prior = not any(prior is None or is_list(prior) or is_table(prior) for prior in priors)
    return [priors] if is_one_prior else priors


def parse_parameter_values(parameters: Any) -> dict[str, list[Any]]:
    """Return the list of values of each parameter."""
    if parameters is None:
        return {}
    if not isinstance(parameters, Mapping):
        raise InputError(
            f'parameters must be a dictionary such as {{"forgetting": [0, 0.01]}}, not '
            f"{reprlib.repr(parameters)}"
        )
    # A key may be a sympy symbol of the model.
    columns = {str(key): as_list(values, f"values of {key}") for key, values in parameters.items()}
    if len(columns) < len(parameters):
        raise InputError(f"two keys of parameters have the same name: {list(parameters)}")
    return columns


def list_rule_parameters(rules: list[Any]) -> list[str]:
    """Return the names of the parameters that any of `rules` has."""
    classes = (rule if _is_rule_class(rule) else type(to_rule(rule, "sweep")) for rule in rules)
    return list(dict.fromkeys(entry.name for rule_class in classes for entry in fields(rule_class)))


def _is_rule_class(rule: Any) -> bool:
    return inspect.isclass(rule) and issubclass(rule, Rule)


def make_axis_name(
    name: str, owner: str, reserved_names: Collection[str], names: Collection[str]
) -> str:
    """Return an unreserved axis name for the parameter `name`, one of its owner's `names`."""
    axis = name
    while axis in reserved_names or (axis != name and axis in names):
        axis = f"{owner}_{axis}"
    return axis


def build_rule_axes(
    rules: list[Any], values: dict[str, list[Any]], reserved_names: Collection[str]
) -> tuple[dict[str, list[Any]], list[Rule]]:
    """Build the axes of `rules` and their parameters, and each rule at each setting."""
    settings = [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]
    labels: list[str] = []
    varied_rules: list[Rule] = []
    for entry in rules:
        if _is_rule_class(entry):
            # A class need not have defaults for the parameters that are swept.
            rule, label = entry.from_parameters(settings[0]), entry.name
        else:
            rule = to_rule(entry, "sweep")
            label = str(rule)
        # Unlike the label, the text also has the settings that equal their defaults.
        text = entry if isinstance(entry, str) else label
        for name in values.keys() & split_rule(text)[2].keys():
            raise InputError(f"{name} is swept, so it cannot also be set in {text}")
        labels.append(label)
        varied_rules += [rule.replace(**setting) for setting in settings]

    axes: dict[str, list[Any]] = {"rule": labels}
    for name, column in values.items():
        numbers = [getattr(varied_rules[0].replace(**{name: value}), name) for value in column]
        axes[make_axis_name(name, "rule", {*reserved_names, *axes}, values)] = numbers
    return axes, varied_rules
