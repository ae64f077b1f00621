"""The measures of a batch of runs, as attributes and by name. `mfode.process` defines them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mfode.base.attributes import convert_property_errors
from mfode.errors import InputError
from mfode.model.game import Game
from mfode.model.model import Model, list_inventing_choices
from mfode.model.moves import list_coordinates
from mfode.process import UrnProcess, UrnState, information
from mfode.process.invention import OPTION_COUNT_PREFIX
from mfode.process.measures import MEASURES as MEASURES
from mfode.process.measures import OWN_PAYOFF_PREFIX, SIGNAL_INFORMATION_PREFIX, compute_edge_shares
from mfode.process.state import Array
from mfode.rules.rule import Rule
from mfode.urn.measures.population import PopulationMeasures, measure_population
from mfode.urn.measures.selection import parse_run_indices

if TYPE_CHECKING:
    import xarray

_BLOCK_FLOATS = 2**17


def make_read_only(array: Array) -> Array:
    """Clear the writeable flag of `array`, to protect a result from changes, and return it."""
    array.flags.writeable = False
    return array


@convert_property_errors
@dataclass(frozen=True, eq=False, repr=False)
class Measures:
    """Urns and their measures. Below, ``...`` is ``run``, and in a `Record` ``run, round``.

    An attribute that the process lacks raises an error that names what to use instead.
    """

    process: UrnProcess
    rounds: Any
    arrays: dict[str, Array] = field(kw_only=True)
    run_numbers: Array = field(kw_only=True)

    def __post_init__(self) -> None:
        for array in (*self.arrays.values(), self.run_numbers):
            make_read_only(array)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __getstate__(self) -> dict[str, Any]:
        # The cached measures are larger than what they are computed from.
        return {field_info.name: getattr(self, field_info.name) for field_info in fields(self)}

    def __len__(self) -> int:
        return len(self.run_numbers)

    def __getitem__(self, key: Any) -> Self:
        """Return the runs that a mask, a slice or indices select. They keep their `run_numbers`."""
        rows = parse_run_indices(key, len(self))
        return replace(self, arrays=self._select_rows(rows), run_numbers=self.run_numbers[rows])

    @property
    def game(self) -> Game | Model:
        """The simulated `Game` or `Model`."""
        return self.process.source

    @property
    def model(self) -> Model:
        """The simulated game, as a `Model`."""
        return self.process.model

    @property
    def rule(self) -> Rule:
        """The learning rule."""
        return self.process.rule

    @property
    def first_run(self) -> int:
        """The number of the first of these runs."""
        return int(self.run_numbers[0])

    @property
    def state(self) -> UrnState:
        """The weights and the strategies as plain arrays, which is how a `Measure` reads them."""
        return self.process.make_state(self.arrays, self.rounds)

    @cached_property
    def urns(self) -> dict[str, "xarray.DataArray"]:
        """The weights of each table, by its name: ``[..., observed moves, option]``."""
        dims = {name: table.dims for name, table in self.model.weight_tables.items()}
        return self._label_arrays(self._state.weights, dims)

    @cached_property
    def strategies(self) -> dict[str, "xarray.DataArray"]:
        """The probability of each option in the next round, by the name of its choice."""
        dims = {choice.name: choice.dims for choice in self.model.choices}
        return self._label_arrays(self._state.strategies, dims)

    def measure(self, name: str | None) -> Array:
        """Return the measure called `name`: a key of ``process.measures``, such as ``"H"``.

        ``information_in_SIGNAL`` is the measure of the bits in one signal.
        """
        name = self.measure_name(name)
        if name not in self.process.measures:
            index = self.process.signal_names.index(name.removeprefix(SIGNAL_INFORMATION_PREFIX))
            return self.signal_information[..., index]
        measure = self.process.measures[name]
        if measure.function not in self._values_by_function:
            values = self._evaluate_in_blocks(measure.evaluate, measure.temporary_size)
            self._values_by_function[measure.function] = values
        values = self._values_by_function[measure.function]
        return self._sample_measure(values) if measure.is_sampled else values

    def measure_name(self, name: str | None) -> str:
        """Return the full name of a measure: by default, expected success or payoff."""
        return self.process.resolve_measure_name(name)

    @property
    def cumulative_payoff(self) -> Array:
        """The model's payoff so far, divided by the rounds; NaN before the first round."""
        return self.measure("cumulative_payoff")

    @property
    def expected_payoff(self) -> Array:
        """The mean of the model's payoff in the next round."""
        return self.measure("expected_payoff")

    @property
    def expected_payoffs(self) -> dict[str, Array]:
        """The mean of each player's own payoff in the next round, by the name of its move."""
        return {
            choice.name: self.measure(
                OWN_PAYOFF_PREFIX + choice.name if choice.payoff else "expected_payoff"
            )
            for choice in self.model.choices
        }

    @property
    def option_counts(self) -> dict[str, Array]:
        """The number of options invented so far, by the name of each choice that has invention."""
        names = [choice.name for choice in list_inventing_choices(self.model)]
        return {name: self.arrays[OPTION_COUNT_PREFIX + name] for name in names}

    @property
    def mutual_information(self) -> Array:
        """The bits that the last player observes about earlier payoff-relevant chance moves.

        In a `Game`, these are the bits shared by state and signal.
        """
        return self.measure("mutual_information")

    @cached_property
    def signal_information(self) -> Array:
        """The bits in each signal, ``[..., signal]``; NaN for a signal that is never sent.

        This is the Kullback-Leibler divergence of the states' probabilities, given the signal, from
        their prior. In a `Model`, signal and state are as for `mutual_information`.
        """
        size = self.process.get_measure("mutual_information").temporary_size
        return self._evaluate_in_blocks(self.process.compute_signal_information, size)

    def information(self, signal: str | Iterable[str], about: str | Iterable[str]) -> Array:
        """Return the mutual information, in bits, between moves of the next round.

        Each argument is the name of a move, or a list of names for several moves taken together.
        """
        model = self.model
        first, second = (
            {model[name].name for name in ([names] if isinstance(names, str) else names)}
            for names in (signal, about)
        )
        return self._evaluate_in_blocks(
            lambda state: information.compute_mutual_information(
                model, state.strategies, first, second
            ),
            information.count_combinations(model, first | second),
        )

    @property
    def counts(self) -> Array:
        """The successes so far with each state and signal, ``[..., states, signals]``."""
        if "counts" not in self.arrays:
            self.process.require_game("counts of successes", "cumulative_payoff")
        return self.arrays["counts"]

    @cached_property
    def successes(self) -> Array:
        """The number of rounds so far in which the act matched the state."""
        return make_read_only(self.counts.sum(axis=(-2, -1)))

    @property
    def cumulative_success(self) -> Array:
        """Successes divided by rounds; NaN before the first round."""
        if "cumulative_success" not in self.process.measures:
            self.process.require_game("cumulative success", "cumulative_payoff")
        return self.measure("cumulative_success")

    @property
    def expected_success(self) -> Array:
        """The probability that the next round succeeds."""
        self.process.require_game("expected success", "expected_payoff")
        return self.measure("expected_success")

    @property
    def weights(self) -> Array:
        """The sender's urns, ``[..., states, signals]``: the paper's V."""
        self.process.require_game("weights", "urns[NAME]")
        return make_read_only(self._state.weights["signal"])

    @property
    def receiver_weights(self) -> Array:
        """The receiver's urns, ``[..., signals, acts]``."""
        self.process.require_game("receiver's weights", "urns[NAME]")
        return make_read_only(self._state.weights["act"])

    @property
    def sender_strategy(self) -> Array:
        """P, the probability of each signal in each state, ``[..., states, signals]``."""
        self.process.require_game("sender's strategy", "strategies[NAME]")
        return make_read_only(self._state.strategies["signal"])

    @property
    def receiver_strategy(self) -> Array:
        """Q, the probability of each act after each signal, ``[..., signals, acts]``."""
        self.process.require_game("receiver's strategy", "strategies[NAME]")
        return make_read_only(self._state.strategies["act"])

    @cached_property
    def information_content(self) -> Array:
        """The bits in signal j about state i, log₂(P(i | j) / π_i): ``[..., states, signals]``.

        It is −∞ where the signal rules the state out, and NaN for a signal that is never sent.
        """
        feature = "information by state and signal"
        prior = self.process.require_game(feature, "information(signal, about)").prior_array
        return make_read_only(information.compute_information_content(prior, self.sender_strategy))

    @cached_property
    def x(self) -> Array:
        """The weights as shares of their sum: the paper's x_n, ``[..., states, signals]``."""
        self.process.require_edge_weights("the shares x")
        return make_read_only(compute_edge_shares(self._state))

    @property
    def H(self) -> Array:
        """The communication potential H(x_n) (Definition 2.2)."""
        return self.measure("H")

    @property
    def p(self) -> Array:
        """p(x_n), the rate at which H grows along the flow (§4.1)."""
        return self.measure("p")

    @cached_property
    def population(self) -> PopulationMeasures:
        """For a population, the payoffs, conventions and regions of its agents and edges."""
        return measure_population(
            self.process, self._state, self._leading_axes, self._evaluate_in_blocks
        )

    @property
    def _leading_axes(self) -> dict[str, Array]:
        return {"run": self.run_numbers} | ({"round": self.rounds} if np.ndim(self.rounds) else {})

    @cached_property
    def _state(self) -> UrnState:
        return self.state

    @cached_property
    def _values_by_function(self) -> dict[Callable[[UrnState], Array], Array]:
        return {}

    def _sample_measure(self, probabilities: Array) -> Array:
        raise InputError("tested success is measured after the last round, not along a record")

    def _evaluate_in_blocks(self, function: Callable[[UrnState], Array], extra_size: int) -> Array:
        """Apply `function` to a few runs at a time, so that its temporary arrays stay small.

        Besides copies of the weights, it needs `extra_size` floats for each run and round.
        """
        floats_per_run = (self.process.entry_count + extra_size) * np.size(self.rounds)
        size = max(1, _BLOCK_FLOATS // floats_per_run)
        blocks = (self._select_rows(slice(row, row + size)) for row in range(0, len(self), size))
        values = [function(self.process.make_state(block, self.rounds)) for block in blocks]
        return make_read_only(np.concatenate(values))

    def _select_rows(self, rows: Any) -> dict[str, Array]:
        return {name: array[rows] for name, array in self.arrays.items()}

    def _label_arrays(
        self, arrays: Mapping[str, Array], dims: Mapping[str, tuple[str, ...]]
    ) -> dict[str, "xarray.DataArray"]:
        import xarray

        labelled, leading_axes = {}, self._leading_axes
        for name, array in arrays.items():
            axes = leading_axes | {dim: list_coordinates(self.model[dim]) for dim in dims[name]}
            labelled[name] = xarray.DataArray(make_read_only(array), axes, tuple(axes))
        return labelled
