"""The registry of measures: each one's title, range and function. Add a measure here.

A quantity is *cumulative* if it is the mean over the rounds so far, *expected* if it is the mean of
the next round, and *tested* if it is the mean over further rounds with learning frozen.

Measures are listed in the order in which summaries show them.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mfode.model import formulas
from mfode.model.contraction import compute_expected_payoff
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.model.moves import Choice
from mfode.model.payoffs import Payoff
from mfode.process import information, ranges
from mfode.process.invention import OPTION_COUNT_PREFIX
from mfode.process.measure import Measure
from mfode.process.state import Array, UrnState

# Followed by the name of a choice, this names the measure of that player's own payoff.
OWN_PAYOFF_PREFIX = "expected_payoff_of_"
# Followed by the name of a signal, this names the measure of the bits in that signal.
SIGNAL_INFORMATION_PREFIX = "information_in_"
# This represents all of those, in a mean or a plot.
ALL_SIGNALS_MEASURE = "signal_information"

_MAX_SUMMARIZED_DISTRIBUTION_SIZE = 10**5
_EDGE_AXES = (-2, -1)


def build_model_measures(model: Model) -> dict[str, Measure]:
    """Return the measures of any model under any rule."""

    def build_expected(title: str, payoff: Payoff) -> Measure:
        return Measure(
            title,
            lambda state: compute_expected_payoff(model, state.strategies, payoff),
            partial(ranges.compute_payoff_range, model, payoff),
            find_range=partial(ranges.compute_expected_payoff_range, model, payoff),
        )

    expected = build_expected("expected payoff", model.payoff)
    measures = {
        "cumulative_payoff": Measure(
            "cumulative payoff",
            lambda state: state.divide_by_rounds(state.arrays["earned"]),
            expected.bounds,
        ),
        "expected_payoff": expected,
    }
    for choice in model.choices:
        title = f"expected payoff of {choice.name}"
        measures[OWN_PAYOFF_PREFIX + choice.name] = (
            build_expected(title, choice.payoff)
            if choice.payoff
            else replace(expected, title=title, is_summarized=False, is_swept=False)
        )
        if choice.invention:
            measures[OPTION_COUNT_PREFIX + choice.name] = _build_option_count_measure(choice)
    signal_moves, state_moves = information.list_message_moves(model)
    distribution_size = information.count_combinations(model, signal_moves + state_moves)
    is_shown = (
        bool(signal_moves and state_moves)
        and distribution_size <= _MAX_SUMMARIZED_DISTRIBUTION_SIZE
    )
    measures["mutual_information"] = Measure(
        "mutual information (bits)",
        lambda state: information.compute_mutual_information(
            model, state.strategies, signal_moves, state_moves
        ),
        (0, math.log2(model.choices[-1].situations)),
        is_summarized=is_shown,
        is_swept=is_shown,
        temporary_size=distribution_size,
    )
    return measures


def _build_option_count_measure(choice: Choice) -> Measure:
    name = OPTION_COUNT_PREFIX + choice.name
    return Measure(
        f"options invented for {choice.name}", lambda state: state.arrays[name], (0, choice.size)
    )


def build_game_measures(game: Game) -> dict[str, Measure]:
    """Return the measures of a game under any rule.

    Those of its model are computed as sums over the edges, which avoids a sum over the acts.
    """
    general, prior, reward = build_model_measures(game.model), game.prior_array, game.reward_array
    state_count, signal_count = game.shape

    def compute_expected_gain(gain: Array | int, state: UrnState) -> Array:
        weighted = prior[:, None] * state.strategies["signal"] * gain
        return np.einsum("...ij,...ji->...", weighted, state.strategies["act"])

    def compute_expected_success(state: UrnState) -> Array:
        return np.minimum(compute_expected_gain(1, state), 1)

    def compute_cumulative_payoff(state: UrnState) -> Array:
        return state.divide_by_rounds(np.einsum("...ij,ij->...", state.arrays["counts"], reward))

    def compute_mutual_information(state: UrnState) -> Array:
        terms = information.compute_information_terms(prior, state.strategies["signal"])
        return terms.sum(axis=_EDGE_AXES).clip(0)

    def compute_prior_entropy() -> float:
        return float(-prior @ np.log2(prior))

    return {
        "cumulative_success": replace(CUMULATIVE_SUCCESS, find_maximum=lambda: 1.0),
        "expected_success": Measure(
            "expected success",
            compute_expected_success,
            (0, 1),
            find_maximum=lambda: float(sum(sorted(game.prior, reverse=True)[:signal_count])),
        ),
        "tested_success": Measure(
            "tested success",
            compute_expected_success,
            (0, 1),
            is_summarized=False,
            is_swept=False,
            is_sampled=True,
        ),
        "cumulative_payoff": replace(
            general["cumulative_payoff"],
            function=compute_cumulative_payoff,
            is_summarized=False,
            is_swept=False,
        ),
        "expected_payoff": replace(
            general["expected_payoff"],
            function=partial(compute_expected_gain, reward),
            find_maximum=lambda: ranges.compute_matching_weight(prior[:, None] * reward),
            find_range=None,
            is_summarized=not np.all(reward == 1),
        ),
        "mutual_information": replace(
            general["mutual_information"],
            function=compute_mutual_information,
            bounds=(0, math.log2(min(game.shape))),
            find_maximum=compute_prior_entropy if signal_count >= state_count else None,
            is_summarized=True,
            is_swept=True,
            temporary_size=0,
        ),
    }


def build_edge_measures(game: Game) -> dict[str, Measure]:
    """Return the further measures of a game under the paper's rule."""
    find_max_potential = partial(ranges.compute_matching_weight, game.w_array)
    return {
        "H": Measure(
            "H",
            lambda state: formulas.compute_potential(compute_edge_shares(state), game.w_array),
            lambda: (0, find_max_potential()),
            find_maximum=find_max_potential,
            axis_label="communication potential $H$",
            is_swept=False,
        ),
        "p": Measure(
            "p",
            lambda state: formulas.compute_potential_rate(compute_edge_shares(state), game.w_array),
            (0, math.inf),
            axis_label="rate of gain $p$",
            is_summarized=False,
            is_swept=False,
        ),
    }


def build_signal_measure(
    model: Model, signal_name: str, index: int, compute_bits: Callable[[UrnState], Array]
) -> Measure:
    """Return the measure of the bits in one signal, which is entry `index` of `compute_bits`."""
    return Measure(
        f"information in signal {signal_name} (bits)",
        lambda state: compute_bits(state)[..., index],
        (0, math.inf),
        find_range=lambda: (0, ranges.compute_max_signal_information(model)),
    )


def compute_edge_shares(state: UrnState) -> Array:
    """Return the paper's x: the weight of each edge as a share of their sum."""
    weights = state.weights["signal"]
    return weights / weights.sum(axis=_EDGE_AXES, keepdims=True)


CUMULATIVE_SUCCESS = Measure(
    "cumulative success",
    lambda state: state.divide_by_rounds(state.arrays["counts"].sum(axis=_EDGE_AXES)),
    (0, 1),
)
_GAME = Game(2, 2)
# The title of each measure of the paper's game, by name.
MEASURES = {
    name: measure.title
    for name, measure in (build_game_measures(_GAME) | build_edge_measures(_GAME)).items()
}
