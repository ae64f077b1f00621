"""Concentration bands for the weights, and the lower bounds within them. The law depends on both.

An option's gain X(t) from bulk rounds is a sum of Poisson processes, with jumps of at most r and
a mean near m t. Its share of the urn stays above f while (1 − f) X − f X′ does not fall too low,
where X′ is the gain of the urn's other options. Give each option the *radius* h = √(r m T / 2),
and let h′ be the root of the sum of the others' squares. By Ville's inequality for an exponential
supermartingale, as in the proof of Freedman's inequality, that difference is above its mean minus

    (1 + t) √((1 − f)² h² + f² h′²) + f Σ r′ T / 2

for all t at once, except with probability under exp(−T). Each option requires this for two values
of f, between which its lower bound lies. If a round draws twice from one urn, two options can jump
together. So r is the gain of the whole urn from a path, which still bounds the jumps and variances.

The true mean depends on the lower bounds, and so on the bands. So m is the gain at the current
probabilities, the band has a *margin* on each side, and the leap ends before the mean has deviated
by that margin. Single rounds are observed as they are sampled, and end the leap if their gains
exceed the remaining margin.
"""

import math

from mfode.base.jit import kernel
from mfode.urn.leaping.general.workspace import LeapWorkspace
from mfode.urn.leaping.records import Struct, StructArray

MIN_MARGIN_RATIO, _MAX_MARGIN_RATIO = 0.08, 4.0
# An urn's mass margin is chosen to cost about this many candidate rounds.
_MASS_MARGIN_ROUNDS = 0.25
# The square of a tiny gain underflows. A wider band is still valid, and no weight is this small.
_MIN_RADIUS = 1e-150


@kernel(_nrt=False)
def set_lower_bounds(workspace: LeapWorkspace, plan: Struct) -> None:
    """Set the concentration bands and lower bounds of every urn that the tree visits."""
    options = workspace.options
    for urn in workspace.urns[: plan.learned_urn_count]:
        if urn.visit_rate == 0.0:
            continue
        # Store sums as the largest term and a remainder, so removing a term has no cancellation.
        largest0 = remainder0 = largest1 = remainder1 = largest_square = other_squares = 0.0
        gain = largest_weight = 0.0
        for index in range(urn.first, urn.end):
            option = options[index]
            _set_band(option, plan.exponent)
            gain += option.mean
            largest0, remainder0 = _add_to_split_sum(largest0, remainder0, option.upper_weight)
            largest1, remainder1 = _add_to_split_sum(
                largest1, remainder1, option.upper_weight + option.mean
            )
            largest_square, other_squares = _add_to_split_sum(
                largest_square, other_squares, option.radius**2
            )
            if option.weight > largest_weight:
                urn.dominant_option, largest_weight = index, option.weight
        scaled_margin = _MASS_MARGIN_ROUNDS * urn.mass + 2.0 * urn.pruned_rate * gain
        urn.mass_margin = scaled_margin / urn.visit_rate

        # Most options have no bulk gain. They share one lower bound per unit of weight: the tangent
        # of 1 / (the urn's maximum mass), which is convex.
        radius = math.sqrt(largest_square + other_squares)
        max_mass0 = urn.mass_margin + largest0 + remainder0 + radius
        max_mass1 = urn.mass_margin + largest1 + remainder1 + 2.0 * radius
        inverse_mid_mass = 2.0 / (max_mass0 + max_mass1)
        unit0 = inverse_mid_mass * max_mass1 * inverse_mid_mass
        unit1 = inverse_mid_mass * max_mass0 * inverse_mid_mass

        slack0 = slack1 = 0.0
        for index in range(urn.first, urn.end):
            option = options[index]
            if option.mean == 0.0 and index != urn.dominant_option:
                option.lower0, option.lower1 = option.weight * unit0, option.weight * unit1
                slack0, slack1 = slack0 - option.lower0, slack1 - option.lower1
                continue
            complement0, complement1 = _set_option_bound(
                option,
                urn.mass_margin + remainder0 + (largest0 - option.upper_weight),
                urn.mass_margin + remainder1 + (largest1 - (option.upper_weight + option.mean)),
                math.sqrt(other_squares + (largest_square - option.radius**2)),
            )
            slack0 += complement0 if index == urn.dominant_option else -option.lower0
            slack1 += complement1 if index == urn.dominant_option else -option.lower1
        urn.slack0, urn.slack1 = max(slack0, 0.0), max(slack1, 0.0)


@kernel(_nrt=False, forceinline=True)
def _add_to_split_sum(largest: float, remainder: float, term: float) -> tuple[float, float]:
    return max(largest, term), remainder + min(largest, term)


@kernel(_nrt=False, forceinline=True)
def _set_band(option: Struct, exponent: float) -> None:
    option.upper_weight, option.is_rising = option.weight, False
    option.radius = option.margin = option.drift = 0.0
    if option.mean > 0.0:
        jump_term = option.max_gain * exponent / 2.0
        option.radius = max(math.sqrt(jump_term * option.mean), _MIN_RADIUS)
        option.margin = option.margin_ratio * option.radius
        option.upper_weight += jump_term + option.margin
        # A weight never decreases, which is the tighter bound if its gain is small.
        max_shortfall = option.radius + option.margin
        option.is_rising = min(option.mean - option.radius, option.weight) > 2.0 * max_shortfall


@kernel(_nrt=False, forceinline=True)
def _compute_norm_ratio(ratio: float) -> float:
    """Return √(a² + b²) / (a + b) for `ratio` = b / a. On an interval, it peaks at an endpoint."""
    share = 1.0 / (1.0 + ratio)
    return math.sqrt(1.0 - 2.0 * share * (1.0 - share))


@kernel(_nrt=False, forceinline=True)
def _set_option_bound(
    option: Struct, others0: float, others1: float, radius_of_others: float
) -> tuple[float, float]:
    """Set a linear lower bound on the option's share. Return 1 minus it, without cancellation."""
    min_weight0 = min_weight1 = option.weight
    if option.is_rising:
        max_others = others1 + 2.0 * radius_of_others
        min_odds = (min_weight0 - option.margin - option.radius) / max_others
        max_odds = (min_weight1 + option.mean) / others0
        ratio = radius_of_others / option.radius
        norm_ratio = max(
            _compute_norm_ratio(min_odds * ratio), _compute_norm_ratio(max_odds * ratio)
        )
        radius_of_others *= norm_ratio
        min_weight0 -= option.margin + norm_ratio * option.radius
        min_weight1 = min_weight0 + option.mean - norm_ratio * option.radius
    others0, others1 = others0 + radius_of_others, others1 + 2.0 * radius_of_others
    mass0, mass1 = min_weight0 + others0, min_weight1 + others1
    inverse0, inverse1 = 1.0 / mass0, 1.0 / mass1
    lower0, lower1 = min_weight0 * inverse0, min_weight1 * inverse1
    complement0, complement1 = others0 * inverse0, others1 * inverse1
    decrease = lower0 - lower1 if lower0 < 0.5 else complement1 - complement0
    # The mass grows, so an increasing share lies above its chord, and a decreasing one below it.
    chord_offset = max(decrease, 0.0) * (mass1 - mass0) / (3.0 * mass0 + mass1)
    if chord_offset > min(lower1, decrease / 2.0) and decrease > 0.0:
        option.lower0 = option.lower1 = lower1
        return complement1, complement1
    option.lower0, option.lower1 = lower0 - chord_offset, lower1 - chord_offset
    return complement0 + chord_offset, complement1 + chord_offset


@kernel(_nrt=False)
def compute_margin_exit_time(options: StructArray) -> float:
    """Return the time until which the bulk means stay within the margins; set the next ratios."""
    end = 1.0
    for option in options:
        if option.mean > 0.0:
            # The mean bulk gain lies between its tangent at the start and its chord.
            chord = (option.bulk_gain0 + option.bulk_gain1) / 2.0
            excess = max(option.bulk_gain0, chord) - option.mean
            # A greater mean also widens the band. A smaller one may narrow it negligibly, since
            # radii add in quadrature.
            option.drift = excess + option.radius * (max(excess, 0.0) / option.mean)
            deviation = option.drift
            if option.is_rising:
                deviation = max(deviation, option.mean - min(option.bulk_gain0, chord))
            if deviation > option.margin:
                end = min(end, option.margin / deviation)
            required_ratio = MIN_MARGIN_RATIO + 1.25 * max(deviation, 0.0) / option.radius
            option.margin_ratio = min(required_ratio, _MAX_MARGIN_RATIO)
    return end


@kernel(_nrt=False, forceinline=True)
def consume_margin(urn: Struct, option: Struct, gain: float, now: float, end: float) -> bool:
    """Deduct `gain` from the option's margin, then the urn's. Return whether the bounds hold."""
    available_margin = option.margin - max(option.drift * now, option.drift * end)
    covered_gain = min(gain, max(available_margin, 0.0))
    option.margin -= covered_gain
    urn.mass_margin -= gain - covered_gain
    return urn.mass_margin >= 0.0
