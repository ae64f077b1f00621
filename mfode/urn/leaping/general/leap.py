"""Sampling of one leap, after its lower bounds and rates are set.

The bulk rounds of a path are one Poisson draw for each time interval. An interval ends with the
leap, or when a draw from an urn that the path reinforces falls above the lower bounds, and so needs
the urn's weights.
"""

import numpy as np

from mfode.base.jit import kernel
from mfode.urn.leaping.bridge import append_event_block
from mfode.urn.leaping.general.bounds import consume_margin
from mfode.urn.leaping.general.single_rounds import (
    copy_moves,
    draw_by_weight,
    find_table_index,
    record_move,
    reinforce_path,
    set_gains,
)
from mfode.urn.leaping.general.tree import compute_curvature
from mfode.urn.leaping.general.workspace import NONE, PATH_STRIDE, LeapWorkspace
from mfode.urn.leaping.records import Struct
from mfode.urn.sampling.continuous import sample_exponential
from mfode.urn.sampling.discrete import sample_poisson, search_cumulative
from mfode.urn.sampling.streams import Stream, sample_uniform

OptionIndex = int | np.int64

_ROUNDING_TOLERANCE = 1e-13


@kernel(_nrt=False)
def sample_leap(workspace: LeapWorkspace, plan: Struct, stream: Stream) -> float:
    """Sample the leap into the workspace's `counts` and `log`, and return its end time."""
    for path in range(plan.first_leaf, plan.zero_payoff_path + 1):
        workspace.counts[path], workspace.nodes[path].last_time = 0, 0.0
    plan.log_size, plan.paths_end = 0, plan.zero_payoff_path + 1
    path_count = plan.paths_end - plan.first_leaf
    max_log_size = len(workspace.log) - (len(workspace.moves) + 1) * path_count

    now, end, cumulative_rates = 0.0, plan.end, workspace.cumulative_rates[: plan.first_leaf]
    while plan.single_rate > 0.0:
        now += sample_exponential(stream) / plan.single_rate
        if now >= end:
            break
        parent = search_cumulative(cumulative_rates, sample_uniform(stream) * plan.single_rate)
        node = workspace.nodes[parent]
        position = sample_uniform(stream) * max(node.residual0, node.residual1)
        if position < _interpolate(node.residual0, node.residual1, now):
            bounds_hold = _sample_residual_round(workspace, plan, stream, now, parent, position)
            if (
                not bounds_hold
                or plan.paths_end == len(workspace.nodes)
                or plan.log_size >= max_log_size
            ):
                end = now

    for path in range(plan.first_leaf, plan.zero_payoff_path + 1):
        _advance_bulk_rounds(workspace, plan, stream, end, path)
    return end


@kernel(_nrt=False, forceinline=True)
def _interpolate(first: float, last: float, now: float) -> float:
    return first * (1.0 - now) + last * now


@kernel(_nrt=False, forceinline=True)
def _advance_bulk_rounds(
    workspace: LeapWorkspace, plan: Struct, stream: Stream, now: float, path: int
) -> int:
    """Sample, log and return the number of a path's bulk rounds since its `last_time`."""
    leaf = workspace.nodes[path]
    first = _interpolate(leaf.rate0, leaf.rate1, leaf.last_time)
    last = _interpolate(leaf.rate0, leaf.rate1, now)
    if first + last == 0.0:
        return 0
    count = sample_poisson(stream, (first + last) / 2.0 * (now - leaf.last_time))
    append_event_block(
        plan, workspace.log, path, count, leaf.last_time, now, (last - first) / (last + first)
    )
    workspace.counts[path] += count
    leaf.last_time = now
    return count


@kernel(_nrt=False, forceinline=True)
def _sample_residual_round(
    workspace: LeapWorkspace, plan: Struct, stream: Stream, now: float, parent: int, position: float
) -> bool:
    """Sample a round that leaves the tree at `parent`. Return whether the bounds still hold."""
    node, path = workspace.nodes[parent], plan.paths_end
    copy_moves(workspace, parent, path, node.depth)
    for depth in range(node.depth, len(workspace.moves)):
        index = find_table_index(workspace, workspace.moves[depth], path)
        urn = workspace.urns[index]
        if depth == node.depth:
            option = _find_residual_option(workspace, node, now, position)
        elif urn.path_count > 0:
            option = _draw_below_bounds(workspace, urn, now, sample_uniform(stream))
        else:
            option = np.int64(draw_by_weight(workspace, urn, stream))
        if option == NONE:
            link = urn.first_path
            while link != NONE:
                leaf = link // PATH_STRIDE
                reinforce_path(
                    workspace, leaf, _advance_bulk_rounds(workspace, plan, stream, now, leaf)
                )
                link = workspace.steps[leaf, link % PATH_STRIDE].next_path
            option = _draw_above_bounds(workspace, urn, now, sample_uniform(stream))
        record_move(workspace, path, depth, index, option)

    if not set_gains(workspace, path):
        append_event_block(plan, workspace.log, plan.zero_payoff_path, 1, now, now, 0.0)
        workspace.counts[plan.zero_payoff_path] += 1
        return True
    append_event_block(plan, workspace.log, path, 1, now, now, 0.0)
    workspace.counts[path] = 1
    plan.paths_end += 1
    reinforce_path(workspace, path, 1)
    bounds_hold = True
    for depth in range(len(workspace.moves)):
        step, payoff = workspace.steps[path, depth], workspace.moves[depth].payoff
        if payoff != NONE and workspace.urns[step.urn].visit_rate > 0.0:
            gain = workspace.gains[path, payoff]
            bounds_hold &= consume_margin(
                workspace.urns[step.urn], workspace.options[step.option], gain, now, plan.end
            )
    return bounds_hold


@kernel(_nrt=False, forceinline=True)
def _find_residual_option(
    workspace: LeapWorkspace, node: Struct, now: float, position: float
) -> OptionIndex:
    """Return the option at `position` in a node's residual intensity; NONE if above the bounds."""
    urn, rate = workspace.urns[node.urn], _interpolate(node.rate0, node.rate1, now)
    position -= rate * _interpolate(urn.slack0, urn.slack1, now)
    if position < 0.0:
        return NONE
    next_child = node.first_child
    for index in range(urn.first, urn.end):
        option, child = workspace.options[index], workspace.nodes[next_child]
        if next_child < node.end_child and child.option == index:
            rate_gap = _interpolate(child.rate_gap0, child.rate_gap1, now)
            position -= rate_gap - compute_curvature(node, option) * now * (1.0 - now)
            next_child += 1
        else:
            position -= rate * _interpolate(option.lower0, option.lower1, now)
        if position < 0.0:
            return np.int64(index)
    return np.int64(urn.dominant_option)


@kernel(_nrt=False, forceinline=True)
def _draw_below_bounds(
    workspace: LeapWorkspace, urn: Struct, now: float, position: float
) -> OptionIndex:
    """Return the option that a uniform `position` selects, or NONE if above the lower bounds."""
    position -= _interpolate(urn.slack0, urn.slack1, now)
    if position < 0.0:
        return NONE
    dominant_option = workspace.options[urn.dominant_option]
    position -= _interpolate(dominant_option.lower0, dominant_option.lower1, now)
    index = np.int64(urn.first)
    while position >= 0.0 and index < urn.end:
        if index != urn.dominant_option:
            position -= _interpolate(
                workspace.options[index].lower0, workspace.options[index].lower1, now
            )
            if position < 0.0:
                return index
        index += 1
    return np.int64(urn.dominant_option)


@kernel(_nrt=False, forceinline=True)
def _draw_above_bounds(
    workspace: LeapWorkspace, urn: Struct, now: float, position: float
) -> OptionIndex:
    """Draw an option in proportion to its probability minus its lower bound; check each bound."""
    slack, inverse_mass = _interpolate(urn.slack0, urn.slack1, now), 1.0 / urn.mass
    # The dominant option gets the remainder: its probability may be too near 1 to subtract from.
    chosen = np.int64(urn.dominant_option)
    position *= slack
    total_excess = 0.0
    scale = slack
    bounds_hold = True
    for index in range(urn.first, urn.end):
        if index != urn.dominant_option:
            option = workspace.options[index]
            probability = option.weight * inverse_mass
            excess = probability - _interpolate(option.lower0, option.lower1, now)
            bounds_hold &= excess >= -_ROUNDING_TOLERANCE * probability
            if total_excess <= position < total_excess + excess:
                chosen = np.int64(index)
            total_excess, scale = total_excess + excess, scale + probability
    if not (bounds_hold and total_excess <= slack + _ROUNDING_TOLERANCE * scale):
        raise AssertionError("leap: a probability is below its lower bound; please report this bug")
    return chosen
