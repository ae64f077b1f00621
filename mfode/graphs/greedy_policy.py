"""The modal options of each urn: its most probable option, or all that tie for the maximum."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.model.contraction import (
    Strategies,
    compute_expected_payoff,
    contract_tables,
    normalise_weights,
)
from mfode.model.model import Model
from mfode.model.moves import Choice, Lookup
from mfode.model.payoffs import Payoff
from mfode.model.roles import build_suboptimality_tables
from mfode.model.tables import NumberTable, require_numbers

ModalOptions = dict[str, NDArray[np.bool_]]

TIE_TOLERANCE = 1e-9


def select_maxima(values: NDArray[Any], axis: int = -1) -> NDArray[np.bool_]:
    """Mark the non-negative `values` that tie for the maximum along `axis`."""
    return np.asarray(values >= (1 - TIE_TOLERANCE) * values.max(axis, keepdims=True))


def find_modal_options(model: Model, strategies: Strategies) -> ModalOptions:
    """Find the modal options of each urn that is reached under the modal strategy profile."""
    require_numbers(model.symbols, "finding the modal strategy profile")
    is_modal = {}
    for choice in model.choices:
        probabilities = np.asarray(strategies[choice.name], float)
        probabilities = np.where(choice.allowed, probabilities, 0)
        probabilities = _remove_trial_option(choice, probabilities)
        is_modal[choice.name] = choice.allowed & select_maxima(probabilities)
    modal_strategies = normalise_weights(is_modal)

    def find_drawn_options(choice: Choice) -> NDArray[np.bool_]:
        conditions: Any = list_draw_conditions(model, choice) or [None]
        masses = [contract_tables(model, modal_strategies, choice.dims, c) for c in conditions]
        return np.asarray(sum(masses) > 0)

    return {choice.name: find_drawn_options(choice) for choice in model.choices}


def list_draw_conditions(model: Model, choice: Choice) -> list[Payoff]:
    """Return indicators of the rounds in which the draw of `choice` matters; none if it always may.

    Every move is drawn in every round. A draw that only lookups see is discarded in the rounds in
    which none of them depends on it, and its urn then counts as not reached.
    """
    observers = [move for move in model.moves if choice.name in move.dims[:-1]]
    lookups = [move for move in observers if isinstance(move, Lookup)]
    payoffs = (model.payoff, *model.payoffs.values())
    if len(lookups) < len(observers) or any(choice.name in payoff.moves for payoff in payoffs):
        return []
    conditions = []
    for lookup in lookups:
        matters = np.ptp(lookup.indices, axis=lookup.dims.index(choice.name)) > 0
        if matters.all():
            return []
        others = tuple(name for name in lookup.dims[:-1] if name != choice.name)
        table = NumberTable.from_codes(others, (Fraction(0), Fraction(1)), np.asarray(matters, int))
        conditions.append(Payoff((table,)))
    return conditions


def _remove_trial_option(choice: Choice, probabilities: NDArray[Any]) -> NDArray[Any]:
    """Return `probabilities` with 0 for the option that is next to be invented, unless it is alone.

    That is the last option with a positive probability.
    """
    if not choice.invention:
        return probabilities
    is_offered = (probabilities > 0).any(axis=tuple(range(-len(choice.shape), -1)), keepdims=True)
    options = np.arange(choice.size)
    trial_option = (options * is_offered).max(axis=-1, keepdims=True)
    has_other_option = (probabilities * (options < trial_option)).any(axis=-1, keepdims=True)
    return np.where((options == trial_option) & has_other_option, 0, probabilities)


def fill_unreached_urns(modal_options: Mapping[str, NDArray[np.bool_]]) -> ModalOptions:
    """Mark every option of each unreached urn, so that its row can be normalised."""
    return {
        name: table | ~table.any(axis=-1, keepdims=True) for name, table in modal_options.items()
    }


def are_perfect(model: Model, modal_strategies: Strategies) -> NDArray[np.bool_]:
    """Return for each profile whether the acts are always optimal, by their own payoffs."""
    is_perfect = np.ones(len(modal_strategies[model.choices[0].name]), bool)
    for table in build_suboptimality_tables(model):
        is_perfect &= compute_expected_payoff(model, modal_strategies, Payoff((table,))) == 0
    return is_perfect
