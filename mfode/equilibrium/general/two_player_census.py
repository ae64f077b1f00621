"""The census of a model with two choices, such as a sender and a receiver, and its limits."""

from dataclasses import replace

import numpy as np

from mfode.equilibrium.general.best_response import build_players, convert_gains
from mfode.equilibrium.general.census import ModelCensus, describe_gap
from mfode.equilibrium.general.family import ATTRACTING, ModelFamily
from mfode.equilibrium.general.rest_point import (
    has_negative_payoff,
    require_nonnegative_payoffs,
    shift_negative_payoffs,
)
from mfode.equilibrium.general.stability.gains import has_common_interest
from mfode.equilibrium.general.support_enumeration import EnumeratedFamily, find_families
from mfode.equilibrium.linear.polytope import from_flint, to_flint
from mfode.errors import LimitError
from mfode.model.model import Model

MAX_OPTIONS = 32


def enumerate_nash_families(model: Model, stable: bool = False) -> ModelCensus:
    """List all families of Nash equilibria, or if `stable` only the attracting ones."""
    check_two_choices(model, MAX_OPTIONS, "all Nash equilibria are listed")
    if stable:
        require_nonnegative_payoffs(model, "stability")
    shifted_model = shift_negative_payoffs(model)
    found = find_families(shifted_model, convert_gains(build_players(shifted_model), to_flint))
    families = [
        _to_family(model, each) for each in found if not stable or each.stability in ATTRACTING
    ]
    if has_negative_payoff(model):
        note = "urns cannot learn from negative payoffs"
        families = [replace(each, stability="undecided", note=note) for each in families]
    gap = describe_gap(sum(each.may_attract for each in found)) if stable else ""
    return ModelCensus.of(model, families, stable, gap)


def _to_family(model: Model, found: EnumeratedFamily) -> ModelFamily:
    point = {name: np.frompyfunc(from_flint, 1, 1)(each) for name, each in found.point.items()}
    return ModelFamily(model, point, found.dimension, found.stability, found.note)


def check_two_choices(model: Model, max_option_count: int, operation_name: str) -> None:
    """Raise `LimitError` unless `model` has two choices and at most `max_option_count` options."""
    remedy = "about one point (classify), or where runs converge (simulate)"
    if not model.symbols and has_common_interest(model):
        remedy = f"for the stable families (--stable, equilibria(model, stable=True)), {remedy}"
    if len(model.choices) != 2:
        raise LimitError(
            f"{operation_name} for two choices, and the {model} has {len(model.choices)}. "
            f"Ask {remedy}"
        )
    option_count = sum(int(choice.allowed.sum()) for choice in model.choices)
    if option_count > max_option_count:
        raise LimitError(
            f"{operation_name} for up to {max_option_count} options in all the urns together, "
            f"and the {model} has {option_count:,}. Ask {remedy}"
        )
