"""The two special cases of a process: a `Game` under any rule, and under the paper's."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from mfode.errors import InputError
from mfode.model.game import Game, check_game
from mfode.model.moves import Choice
from mfode.model.payoffs import Payoff
from mfode.model.tables import NumberTable
from mfode.process.general import UrnProcess, compute_shares
from mfode.process.information import compute_information_terms
from mfode.process.measure import Measure
from mfode.process.measures import build_edge_measures, build_game_measures
from mfode.process.state import Array, Arrays, Tally, UrnState
from mfode.rules.rule import Rule

_SENDER_DIMS, _RECEIVER_DIMS = ("state", "signal"), ("signal", "act")


class GameProcess(UrnProcess):
    """A `Game` under any rule. It adds counts of successes, and measures by state and signal."""

    source: Game
    source_key = "game"
    default_measure = plotted_measure = "expected_success"
    exported_arrays: ClassVar[dict[str, tuple[str, ...]]] = {
        "weights": _SENDER_DIMS,
        "successes": (),
    }
    target_moves: ClassVar[dict[str, str]] = {"act": "state"}

    def __init__(self, source: Game, rule: Rule | type[Rule] | str | None = None) -> None:
        super().__init__(check_game(source, symbolic=True), rule)

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The measures of a run, by name."""
        return build_game_measures(self.source)

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """The successes with each state and signal."""
        return {"counts": make_success_tally(len(self.source.states))}

    @cached_property
    def state_schema(self) -> dict[str, tuple[str, ...]]:
        """The dimensions of each array that a run's state may have, after the leading ones."""
        sender = dict.fromkeys(("counts", "weights", "sender_strategy"), _SENDER_DIMS)
        return sender | dict.fromkeys(("receiver_weights", "receiver_strategy"), _RECEIVER_DIMS)

    @property
    def needs_working_state(self) -> bool:
        """True: files of a game under another rule have always held it."""
        return True

    @property
    def saved_strategies(self) -> list[str]:
        """Both choices: files of a game under another rule have always held their strategies."""
        return ["signal", "act"]

    @property
    def entry_count(self) -> int:
        """The number of edges, by which a run's cost is estimated."""
        return math.prod(self.source.shape)

    def describe_source(self) -> dict[str, Any]:
        """Return the game as JSON data, under its `source_key`."""
        return {self.source_key: self.source.to_dict()}

    def describe_urns(self, choice: Choice) -> str:
        """Return the name of an urn of `choice` in messages."""
        return "the sender's urn" if choice.name == "signal" else "the receiver's urn"

    def check_rule(self, rule: Rule) -> None:
        """Accept any rule."""

    def require_game(self, feature_name: str, alternative: str) -> Game:
        """Return the `Game`."""
        return self.source

    def require_edge_weights(self, feature_name: str) -> Game:
        """Raise an error, since each player has weights of its own."""
        if self.rule.is_papers:
            raise InputError(
                f"{feature_name} need an EdgeProcess, and {type(self).__name__} is not one"
            )
        raise InputError(f"{feature_name} belong to the paper's rule alone, not to {self.rule}")

    def compute_signal_information(self, state: UrnState) -> Array:
        """Return the bits in each signal, ``[..., signal]``; NaN for one that is never sent."""
        prior, strategy = self.source.prior_array, state.strategies["signal"]
        terms = compute_information_terms(prior, strategy)
        with np.errstate(invalid="ignore"):
            return terms.sum(axis=-2) / (prior[:, None] * strategy).sum(axis=-2)

    def read_weights(self, arrays: Mapping[str, Array]) -> Arrays:
        """Return the weights in the saved `arrays`, by table."""
        return {"signal": arrays["weights"], "act": arrays["receiver_weights"]}

    def read_strategies(self, state: UrnState) -> Arrays:
        """Return the strategies, by choice."""
        return {"signal": state.arrays["sender_strategy"], "act": state.arrays["receiver_strategy"]}

    def pack_state(self, weights: Arrays, strategies: Arrays) -> Arrays:
        """Return the arrays from which `read_weights` and `read_strategies` read these back."""
        return {
            "weights": weights["signal"],
            "receiver_weights": weights["act"],
            "sender_strategy": strategies["signal"],
            "receiver_strategy": strategies["act"],
        }


class EdgeProcess(GameProcess):
    """A `Game` under the paper's rule, where both players share one weight for each edge.

    It adds the paper's x, H and p, and limit graphs.
    """

    plotted_measure = "H"
    default_grouping = "class"
    exported_arrays: ClassVar[dict[str, tuple[str, ...]]] = GameProcess.exported_arrays | {
        "settled": (),
        "graphs": _SENDER_DIMS,
    }

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The measures of a run, by name."""
        return super().measures | build_edge_measures(self.source)

    @cached_property
    def state_schema(self) -> dict[str, tuple[str, ...]]:
        """The counts of successes, which determine everything else."""
        return {"counts": _SENDER_DIMS}

    @property
    def needs_working_state(self) -> bool:
        """False: the counts determine the weights."""
        return False

    @property
    def saved_strategies(self) -> list[str]:
        """No choice: the counts determine the strategies."""
        return []

    def check_rule(self, rule: Rule) -> None:
        """Raise `InputError` unless `rule` is the paper's."""
        if not rule.is_papers:
            raise InputError(
                f"{type(self).__name__} needs the paper's rule, not {rule}: use or subclass "
                "GameProcess"
            )

    def require_edge_weights(self, feature_name: str) -> Game:
        """Return the `Game`."""
        return self.source

    def read_weights(self, arrays: Mapping[str, Array]) -> Arrays:
        """Return the weights that the counts in `arrays` imply, by table."""
        weights = self.source.reward_array * arrays["counts"]
        weights += self.source.initial_array
        return {"signal": weights, "act": weights.mT}

    def read_strategies(self, state: UrnState) -> Arrays:
        """Return the strategies, by choice."""
        return {name: compute_shares(weights) for name, weights in state.weights.items()}

    def pack_state(self, weights: Arrays, strategies: Arrays) -> Arrays:
        """Return no arrays, since the counts determine both."""
        return {}


def make_success_tally(state_count: int) -> Tally:
    """Return the tally, by state and signal, of the rounds in which the act is the state."""
    codes = 1 - np.eye(state_count, dtype=np.intp)
    is_success = NumberTable(("state", "act"), (Fraction(1), Fraction(0)), codes)
    return Tally(_SENDER_DIMS, Payoff((is_success,)), np.int64)
