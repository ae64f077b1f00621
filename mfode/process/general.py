"""The process of any model under any rule."""

import itertools
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from mfode.errors import InputError
from mfode.model.game import Game, as_model
from mfode.model.model import Model, count_weights, list_inventing_choices
from mfode.model.moves import Choice
from mfode.model.tables import require_numbers
from mfode.process import information
from mfode.process.invention import OPTION_COUNT_PREFIX, OPTION_COUNT_TALLY, set_trial_weights
from mfode.process.measure import Measure, resolve_measure_name
from mfode.process.measures import (
    ALL_SIGNALS_MEASURE,
    SIGNAL_INFORMATION_PREFIX,
    build_model_measures,
    build_signal_measure,
)
from mfode.process.state import Array, Arrays, Tally, UrnState
from mfode.rules.registry import to_rule
from mfode.rules.rule import Rule
from mfode.rules.traits import uses_memory

_MAX_NAMES_SHOWN = 3


class UrnProcess:
    """Any model under any rule: what is saved of a run, and what can be measured of it.

    Every operation takes a process in place of a game or a model. A subclass may extend `measures`.
    A sweep copies a process with another `source` and `rule`, so whatever a subclass derives from
    those belongs in a `functools.cached_property`, and not in ``__init__``.

    Parameters
    ----------
    source : Game or Model
    rule : Rule or str, optional
        The default is the paper's.

    Attributes
    ----------
    source : Game or Model
        The game or model, as it was passed.
    rule : Rule
    """

    # The key under which JSON output and saved files hold `source`.
    source_key: ClassVar[str] = "model"
    # The measure that estimates use, and the one that curves show, unless another is named.
    default_measure: ClassVar[str] = "expected_payoff"
    plotted_measure: ClassVar[str] = "expected_payoff"
    # What `Runs.outcomes` groups by, unless another grouping is named.
    default_grouping: ClassVar[str] = "play"
    # The attributes of `Runs` that are saved for other programs to read, with their dimensions.
    exported_arrays: ClassVar[dict[str, tuple[str, ...]]] = {"cumulative_payoff": ()}
    # For a choice that is paid only if it equals an earlier move, the name of that move.
    target_moves: ClassVar[dict[str, str]] = {}

    def __init__(self, source: Game | Model, rule: Rule | type[Rule] | str | None = None) -> None:
        self.source = source if isinstance(source, Game) else as_model(source)
        self.rule = to_rule(rule, symbolic=True)
        self.check_rule(self.rule)

    @cached_property
    def model(self) -> Model:
        """The source as a `Model`."""
        return as_model(self.source)

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The measures of a run, by name."""
        return build_model_measures(self.model)

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """The running totals that a run keeps, by the name of their array."""
        names = (OPTION_COUNT_PREFIX + c.name for c in list_inventing_choices(self.model))
        return {"earned": Tally((), self.model.payoff)} | dict.fromkeys(names, OPTION_COUNT_TALLY)

    @cached_property
    def state_schema(self) -> dict[str, tuple[str, ...]]:
        """The dimensions of each array that a run's state may have, after the leading ones."""
        tables = self.model.weight_tables.values()
        return (
            {name: tally.moves for name, tally in self.tallies.items()}
            | {f"urns_{table.name}": table.dims for table in tables}
            | {f"strategy_{choice.name}": choice.dims for choice in self.model.choices}
        )

    @property
    def saved_strategies(self) -> list[str]:
        """The choices whose strategies are saved, because the weights do not determine them."""
        if self.rule.is_proportional and self.rule.retained_each_round() == 1:
            return []
        return [choice.name for choice in self.model.choices if not choice.invention]

    @property
    def needs_working_state(self) -> bool:
        """Whether stepping needs more than the arrays of `pack_state` to extend a run."""
        return uses_memory(self.rule) or self.rule.retained_each_round() != 1

    @property
    def entry_count(self) -> int:
        """The number of weights in a run, by which its cost is estimated."""
        return count_weights(self.model)

    @cached_property
    def signal_names(self) -> list[str]:
        """The signals. A signal is a combination of the values that the last player observes."""
        observed_moves = information.list_message_moves(self.model)[0]
        labels = [move.labels for move in self.model.moves if move.name in observed_moves]
        return [" ".join(combination) for combination in itertools.product(*labels)]

    def describe_source(self) -> dict[str, Any]:
        """Return the game or the model as JSON data, under its `source_key`."""
        return {self.source_key: self.model.to_dict()}

    def describe_urns(self, choice: Choice) -> str:
        """Return the name of an urn of `choice` in messages."""
        return f"the urn of {choice.name}"

    def check_rule(self, rule: Rule) -> None:
        """Raise `InputError` if this class of process is not defined under `rule`."""
        if rule.holds_chances() and self.model.has_overlapping_urns:
            raise InputError(
                f"the rule {rule} keeps each urn's sum at 1, which is impossible where urns "
                f"overlap, as in the {self.model}: use roth-erev or softmax, or separate tables"
            )
        if self.model.has_invention and (rule.holds_chances() or not rule.is_proportional):
            raise InputError(
                f"invention needs a rule that draws in proportion to accumulated weights, such as "
                f"roth-erev, and {rule} does not"
            )

    def require_numbers(self, operation_name: str) -> None:
        """Raise `InputError` if the source or the rule has a free symbol."""
        require_numbers(self.source.symbols | self.rule.symbols, operation_name)

    def require_game(self, feature_name: str, alternative: str) -> Game:
        """Return the `Game`, or raise an error that names the `alternative` for a `Model`."""
        raise InputError(f"the runs of a Model have no {feature_name}: use .{alternative}")

    def require_edge_weights(self, feature_name: str) -> Game:
        """Return the `Game` if this is the paper's urn, with one weight for each edge, or raise."""
        raise InputError(f"{feature_name} belong to the runs of a Game alone, not of a Model")

    def resolve_measure_name(self, name: str | None) -> str:
        """Return the full name of the measure that `name` denotes. None is the default."""
        if name is None:
            return self.default_measure
        if isinstance(name, str) and name in self.measures:
            return name
        if name in ("H", "p"):
            self.require_edge_weights("H and p")
        if not str(name).startswith((SIGNAL_INFORMATION_PREFIX, ALL_SIGNALS_MEASURE)):
            measure_names = dict.fromkeys([self.default_measure, *self.measures])
            return resolve_measure_name(name, measure_names, "these runs have")
        names = [SIGNAL_INFORMATION_PREFIX + signal for signal in self.signal_names]
        if name not in names:
            name_list = ", ".join(names[:_MAX_NAMES_SHOWN])
            if len(names) > _MAX_NAMES_SHOWN:
                name_list += ", ..."
            raise InputError(
                f"{name} is not the information in one signal; choose from {name_list}"
            )
        return name

    def get_measure(self, name: str | None) -> Measure:
        """Return one of `measures`, or the measure ``information_in_SIGNAL``."""
        name = self.resolve_measure_name(name)
        if name in self.measures:
            return self.measures[name]
        signal = name.removeprefix(SIGNAL_INFORMATION_PREFIX)
        index = self.signal_names.index(signal)
        return build_signal_measure(self.model, signal, index, self.compute_signal_information)

    def compute_signal_information(self, state: UrnState) -> Array:
        """Return the bits in each signal, ``[..., signal]``; NaN for one that is never sent."""
        return information.compute_signal_information(self.model, state.strategies)

    def get_initial_weights(self, run_count: int) -> Arrays:
        """Return the weights ``[run, ...]`` before the first round, by table."""
        tables = {name: table.initial.floats for name, table in self.model.weight_tables.items()}
        tables |= {c.name: np.zeros(c.shape) for c in list_inventing_choices(self.model)}
        return {
            name: np.broadcast_to(table, (run_count, *table.shape))
            for name, table in tables.items()
        }

    def make_state(self, arrays: Mapping[str, Array], rounds: Any) -> UrnState:
        """Return the state that the saved `arrays` represent."""
        return UrnState(arrays, rounds, self.read_weights, self.read_strategies)

    def read_weights(self, arrays: Mapping[str, Array]) -> Arrays:
        """Return the weights in the saved `arrays`, by table."""
        return {name: arrays[f"urns_{name}"] for name in self.model.weight_tables}

    def read_strategies(self, state: UrnState) -> Arrays:
        """Return the strategies, by choice. Those that are not saved are shares of the weights."""
        strategies = {}
        for choice in self.model.choices:
            saved = state.arrays.get(f"strategy_{choice.name}")
            strategies[choice.name] = (
                self._derive_strategy(state, choice) if saved is None else saved
            )
        return strategies

    def pack_state(self, weights: Arrays, strategies: Arrays) -> Arrays:
        """Return the arrays from which `read_weights` and `read_strategies` read these back."""
        arrays = {f"urns_{name}": array for name, array in weights.items()}
        return arrays | {f"strategy_{name}": array for name, array in strategies.items()}

    def _derive_strategy(self, state: UrnState, choice: Choice) -> Array:
        weights = choice.select_entries(state.weights[choice.weights.name])
        if choice.invention:
            counts = state.arrays[OPTION_COUNT_PREFIX + choice.name]
            weights = set_trial_weights(choice, weights, counts, float(choice.invention))
        return compute_shares(weights)

    def __getstate__(self) -> dict[str, Any]:
        # Cached measures hold closures, which cannot be pickled.
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.source} under {self.rule}>"


def compute_shares(weights: Array) -> Array:
    """Return each urn's `weights` as shares of their sum."""
    with np.errstate(invalid="ignore"):  # a cancelled batch leaves empty urns
        return weights / weights.sum(axis=-1, keepdims=True)
