"""Conversion of runs saved in format 1 to the current representation.

In format 1 a rule could hold a `payoff` by state and act, and the receiver's initial weights. Runs
of such a rule become runs of the `Model` that has these numbers.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mfode.model.game import Game
from mfode.model.model import Model
from mfode.model.payoffs import Payoff
from mfode.model.tables import read_table
from mfode.process import Measure, UrnProcess
from mfode.process.game import make_success_tally
from mfode.process.measures import CUMULATIVE_SUCCESS
from mfode.process.state import Array, Tally
from mfode.rules.bush_mosteller import BushMosteller
from mfode.rules.rule import MIN_URN_TOTAL, Rule
from mfode.urn.request import RECORDED_PREFIX

_MOVED_RULE_SETTINGS = ("payoff", "receiver_initial")
_RENAMED_ARRAYS = {
    "weights": "urns_signal",
    "receiver_weights": "urns_act",
    "sender_strategy": "strategy_signal",
    "receiver_strategy": "strategy_act",
}


class CountingProcess(UrnProcess):
    """The process of converted runs, which continues the success counts in their files."""

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """The payoff, and the successes with each state and signal."""
        return super().tallies | {"counts": make_success_tally(self.model["state"].size)}

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The model's measures, and cumulative success."""
        success = replace(CUMULATIVE_SUCCESS, is_summarized=False)
        return super().measures | {"cumulative_success": success}


def convert_working_state(rule: Rule, weights: Array, notes: Array, rounds: int) -> Array:
    """Return the true weights of a table in a built-in rule's working state of format 1.

    The first of an urn's `notes` is, under forgetting, the reference round from which its
    stored weights decay, and under Bush-Mosteller its total minus 1.
    """
    if type(rule).update is BushMosteller.update:
        return weights / (1 + notes[..., :1])
    if rule.retained_each_round() == 1:
        return weights
    min_factor = MIN_URN_TOTAL / weights.sum(axis=-1, keepdims=True)
    return weights * np.maximum(rule.retained_each_round() ** (rounds - notes[..., :1]), min_factor)


def convert_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a `Runs` from those in a file. In both, the rule is a description."""
    game = fields["game"]
    arrays = dict(fields["arrays"])
    settings = dict(fields["rule"]["settings"])
    payoff, receiver_initial = (settings.pop(name, None) for name in _MOVED_RULE_SETTINGS)
    if payoff is None and receiver_initial is None:
        return fields
    rule = fields["rule"] | {"settings": settings}
    payoff_by_act = np.eye(len(game.states)) if payoff is None else np.array(payoff)
    for prefix in ("", RECORDED_PREFIX):
        if prefix + "counts" in arrays:
            counts, weights = arrays[prefix + "counts"], arrays[prefix + "weights"]
            arrays |= {
                prefix + new: arrays.pop(prefix + old) for old, new in _RENAMED_ARRAYS.items()
            }
            arrays[prefix + "earned"] = _reconstruct_total_payoff(
                game, rule, payoff_by_act, counts, weights
            )
    model = _build_model(game, payoff_by_act, receiver_initial)
    # These runs were stepped, and only stepping continues their success counts.
    return fields | {"game": model, "rule": rule, "arrays": arrays, "method": "step"}


def _build_model(game: Game, payoff_by_act: Any, receiver_initial: Any) -> Model:
    model = game.model
    if receiver_initial is not None:
        model = model.with_initial({"act": receiver_initial})
    axes = {"state": game.states, "act": game.states}
    rewards = read_table(game.reward, "the reward", {"state": game.states, "signal": game.signals})
    payoff = Payoff((rewards, read_table(payoff_by_act, "the payoff", axes)))
    return Model(model.moves, payoff, f"{game.size}×{len(game.states)} sender-receiver game")


def _reconstruct_total_payoff(
    game: Game, rule: dict[str, Any], payoff_by_act: Any, counts: Any, weights: Any
) -> Any:
    """Return the total payoff, which format 1 omitted; NaN if the file does not determine it."""
    if np.array_equal(payoff_by_act, np.diag(payoff_by_act.diagonal())):
        return (counts * game.reward_array * payoff_by_act.diagonal()[:, None]).sum(axis=(-2, -1))
    settings = rule["settings"]
    name = settings["name"] if rule["built_in"] else None
    is_nondecreasing = payoff_by_act.min() >= 0 and not (
        settings.get("forgetting") or settings.get("punishment")
    )
    if name == "softmax" or (name == "roth-erev" and is_nondecreasing):
        return (weights - game.initial_array).sum(axis=(-2, -1))
    return np.full(counts.shape[:-2], np.nan)
