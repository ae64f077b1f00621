"""The statements about one round, checked exactly on every small urn of a grid."""

from typing import Any

import numpy as np

from mfode.claims.grids import EDGE_AXES, enumerate_tables, to_rationals
from mfode.claims.one_round import Round, compute_squared_norm
from mfode.model.formulas import Array
from mfode.model.game import Game

# Small and unequal weights make the bounds tight, and large ones distinguish the leading term
# of (19) from its remainder.
SUCCESS_COUNTS = (0, 1, 9_999)
DOMAIN_DESCRIPTION = (
    "every outcome of every urn {sizes} whose edges have had numbers of successes among "
    f"{', '.join(map(str, SUCCESS_COUNTS))}, with those numbers taken up to relabelling"
)


def _has_mass_below_one(round_: Round) -> Any:
    """Return whether some V_i is below 1, which the paper's initial weights rule out."""
    return ((round_.V_i < 1) | (round_.V_j < 1)).any(axis=EDGE_AXES, keepdims=True)


def check_step(round_: Round) -> Array:
    """Check equation (4)."""
    return round_.step == round_.succeeded * (round_.added - round_.x) / (1 + round_.T)


def check_noise_mean(round_: Round) -> Array:
    """Check equation (7)."""
    return round_.compute_mean(round_.noise) == 0


def check_noise_bound(round_: Round) -> Array:
    """Check Lemma 3.1."""
    return compute_squared_norm(round_.noise) * (1 + round_.T) ** 2 <= 4


def check_second_part(round_: Round) -> Array:
    """Check the simplified form of (18), corrected."""
    return round_.second_part == round_.Q


def check_drift_lower_bound(round_: Round) -> Array:
    """Check the bound in the proof of Proposition 4.2."""
    lower_bound = round_.p / (2 * round_.T)
    exceeds = (lower_bound <= round_.P) & (lower_bound / round_.M1 <= round_.drift_of_potential)
    return exceeds | _has_mass_below_one(round_)


def check_bounds_on_y(round_: Round) -> Array:
    """Check the bounds (20)."""
    scale = round_.mass_product / round_.T
    noise = round_.step_of_y - round_.mean_step_of_y
    remainder = round_.mean_step_of_y - round_.leading_drift_of_y
    endpoint_mass = (round_.V_i + round_.V_j) / round_.T
    return (
        (abs(noise) < 12 / scale)
        & (abs(remainder) < 6 * endpoint_mass / scale**2)
        & (endpoint_mass <= 2)
    )


def check_expansion(round_: Round) -> Array:
    """Check the six terms of (21), corrected, and their bound."""
    is_equal = round_.numerator == round_.expand_numerator(round_.V_j, round_.V_i)
    is_small = abs(round_.numerator) <= 6 * round_.T * round_.mass_product
    return is_equal & (is_small | _has_mass_below_one(round_))


def check_factorisation(round_: Round) -> Array:
    """Check equation (22)."""
    factor = (1 + (round_.mass_product / round_.mass_product_after - 1)) / round_.mass_product**2
    return round_.step_of_y == round_.numerator * factor


def check_y_step_bound(round_: Round) -> Array:
    """Check the bound (23)."""
    return abs(round_.step_of_y) <= 6 * round_.T / round_.mass_product


def check_projection(round_: Round) -> Array:
    """Check the values of W·θ in (31), corrected."""
    # Both sides are linear in θ, so the unit vectors cover every θ.
    return (1 + round_.T) * round_.step[:, :-1] == round_.added[:, :-1] - round_.x


def enumerate_small_urns(game: Game) -> Array:
    """Return the initial urn, and those with one of `SUCCESS_COUNTS` on each edge."""
    successes = np.insert(enumerate_tables(game.shape, SUCCESS_COUNTS), 0, 0, axis=0)
    return to_rationals(game.initial) + to_rationals(successes)
