"""The grid of a sweep: its axes, and the process in each cell."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

from mfode.errors import InputError
from mfode.model.model import Model
from mfode.process import UrnProcess, make_process
from mfode.process.factory import rebuild_process
from mfode.rules.registry import to_rule
from mfode.rules.rule import Rule
from mfode.sweeps.arguments import (
    RESERVED_NAMES,
    GridArguments,
    SourceAxes,
    as_list,
    build_rule_axes,
    parse_horizons,
    parse_parameter_values,
)
from mfode.sweeps.game_axes import build_game_axes
from mfode.sweeps.measures import list_swept_measures, list_variable_names
from mfode.sweeps.model_axes import build_model_axes

AxesBuilder = Callable[[list[Any], GridArguments], SourceAxes]


@dataclass(frozen=True)
class SweepGrid:
    """Every source under every rule. `processes` is in row-major order, less ``rounds``."""

    axes: dict[str, list[Any]]
    source_axes: SourceAxes
    rules: list[Rule]
    processes: list[UrnProcess]

    def __post_init__(self) -> None:
        for axis, labels in self.axes.items():
            label, label_count = Counter(labels).most_common(1)[0]
            if label_count > 1:
                raise InputError(f"{axis} {label} is given twice")

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return tuple(map(len, self.axes.values()))


def build_grid(
    sizes: Any,
    priors: Any,
    initial: Any,
    reward: Any,
    rules: Any,
    parameters: Any,
    rounds: Any,
    runs: int,
) -> SweepGrid:
    """Check the arguments of `sweep` that span its grid, and build the process of each cell."""
    entries = as_list(sizes, "sizes")
    templates = [entry if isinstance(entry, UrnProcess) else None for entry in entries]
    entries = [
        template.source if template else entry
        for template, entry in zip(templates, entries, strict=True)
    ]
    build_axes, *other_builders = set(map(_get_axes_builder, entries))
    if other_builders:
        raise InputError(
            "a sweep takes either sizes or models, which are measured differently; "
            "Game(3, 3).model, or 3x3 with --payoff, is a model"
        )
    rules = [_get_shared_rule(templates) if r is None else r for r in as_list(rules, "rules")]
    values, horizons = parse_parameter_values(parameters), parse_horizons(rounds)
    source_axes = build_axes(
        entries, GridArguments(priors, initial, reward, rules, values, horizons, runs)
    )

    reserved = {*RESERVED_NAMES, *source_axes.reserved_names, *source_axes.labels}
    for process in filter(None, templates):
        reserved |= list_variable_names(list_swept_measures([process]))
    rule_axes, varied_rules = build_rule_axes(rules, source_axes.rule_parameters, reserved)
    sources_per_entry = len(source_axes.sources) // len(entries)
    processes = []
    for index, source in enumerate(source_axes.sources):
        template = templates[index // sources_per_entry]
        processes += [
            rebuild_process(template, source, rule) if template else make_process(source, rule)
            for rule in varied_rules
        ]
    axes = source_axes.labels | rule_axes | {"rounds": horizons}
    return SweepGrid(axes, source_axes, varied_rules, processes)


@singledispatch
def _get_axes_builder(entry: Any) -> AxesBuilder:
    return build_game_axes


@_get_axes_builder.register(Model)
@_get_axes_builder.register(Callable)  # type: ignore[call-overload]
def _get_model_axes_builder(entry: Any) -> AxesBuilder:
    return build_model_axes


def _get_shared_rule(templates: list[UrnProcess | None]) -> Rule:
    """Return the rule of all the entries. One that is not a process has the paper's."""
    first, *others = (template.rule if template else to_rule(None) for template in templates)
    for rule in others:
        if rule != first:
            raise InputError(
                f"the entries of sizes have different rules, {first} and {rule}, and a sweep runs "
                "every entry under every rule: list the rules in rules="
            )
    return first
