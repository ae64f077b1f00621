"""The tree of the frequent paths of a round, and the rate of bulk rounds at each node.

The choice of paths affects only the cost. The law depends on one inequality: throughout the leap,
a child's rate is at most its parent's times the lower bound of its option.
"""

from mfode.base.jit import kernel
from mfode.urn.leaping.general.single_rounds import (
    copy_moves,
    find_table_index,
    record_move,
    set_gains,
)
from mfode.urn.leaping.general.workspace import NONE, PATH_STRIDE, LeapWorkspace
from mfode.urn.leaping.records import Struct


@kernel(_nrt=False)
def build_path_tree(workspace: LeapWorkspace, plan: Struct, duration: float) -> None:
    """Find the nodes that `duration` rounds would often reach, and each option's mean gain."""
    nodes, options = workspace.nodes, workspace.options
    for urn in workspace.urns[: plan.learned_urn_count]:
        urn.visit_rate = urn.pruned_rate = 0.0
        urn.path_count, urn.first_path = 0, NONE
        for index in range(urn.first, urn.end):
            option = options[index]
            option.mean = option.max_gain = option.bulk_gain0 = option.bulk_gain1 = 0.0
    nodes[0].rate = nodes[0].rate0 = nodes[0].rate1 = duration
    first, size, scan_count = 0, 1, 0
    for depth in range(len(workspace.moves)):
        end = size
        for parent in range(first, end):
            node = nodes[parent]
            node.urn = find_table_index(workspace, workspace.moves[depth], parent)
            node.depth = depth
            urn = workspace.urns[node.urn]
            urn.visit_rate += node.rate
            scan_count += urn.end - urn.first
            node.first_child, rate_per_weight = size, node.rate / urn.mass
            for index in range(urn.first, urn.end):
                rate = rate_per_weight * options[index].weight
                if rate >= plan.min_bulk_mean and size < len(workspace.cumulative_rates):
                    nodes[size].rate, nodes[size].option = rate, index
                    copy_moves(workspace, parent, size, depth)
                    record_move(workspace, size, depth, node.urn, index)
                    size += 1
                else:
                    urn.pruned_rate += rate
            node.end_child = size
        first = end
    plan.first_leaf, plan.zero_payoff_path, plan.scan_count = first, size, scan_count

    for path in range(first, size):
        if not set_gains(workspace, path):
            nodes[path].rate = 0.0
            continue
        for depth in range(len(workspace.moves)):
            payoff = workspace.moves[depth].payoff
            if payoff != NONE and workspace.gains[path, payoff] > 0.0:
                step, gain = workspace.steps[path, depth], workspace.gains[path, payoff]
                option, urn = options[step.option], workspace.urns[step.urn]
                option.mean += nodes[path].rate * gain
                urn.path_gain = gain + (urn.path_gain if _is_listed(urn, path) else 0.0)
                if not _is_listed(urn, path):
                    step.next_path, urn.first_path = urn.first_path, path * PATH_STRIDE + depth
                    urn.path_count += 1
        for depth in range(len(workspace.moves)):
            payoff, step = workspace.moves[depth].payoff, workspace.steps[path, depth]
            if payoff != NONE and workspace.gains[path, payoff] > 0.0:
                option = options[step.option]
                option.max_gain = max(option.max_gain, workspace.urns[step.urn].path_gain)


@kernel(_nrt=False, forceinline=True)
def _is_listed(urn: Struct, path: int) -> bool:
    """Return whether an earlier move of `path`, the latest one examined, reinforces `urn`."""
    return bool(urn.first_path // PATH_STRIDE == path)


@kernel(_nrt=False)
def set_node_rates(workspace: LeapWorkspace, plan: Struct) -> None:
    """Set the bulk rates and residual intensities from the lower bounds, then the bulk gains."""
    nodes, options = workspace.nodes, workspace.options
    total_residual = candidate_rate = advance_count = 0.0
    for parent in range(plan.first_leaf):
        node = nodes[parent]
        urn = workspace.urns[node.urn]
        # Sum the residual intensity from its parts, since it may be 10⁻¹⁵ of the rate.
        residual0, residual1 = node.rate0 * urn.slack0, node.rate1 * urn.slack1
        candidate_rate += (residual0 + residual1) / 2.0
        advance_count += (residual0 + residual1) / 2.0 * urn.path_count
        next_child = node.first_child
        for index in range(urn.first, urn.end):
            option = options[index]
            rate_gap0, rate_gap1 = node.rate0 * option.lower0, node.rate1 * option.lower1
            if next_child < node.end_child and nodes[next_child].option == index:
                child = nodes[next_child]
                next_child += 1
                child.rate0 = child.rate1 = 0.0
                chord_offset = max(0.0, compute_curvature(node, option)) / 4.0
                if chord_offset <= min(rate_gap0, rate_gap1):
                    child.rate0 = rate_gap0 - chord_offset
                    child.rate1 = rate_gap1 - chord_offset
                    rate_gap0 = chord_offset
                    rate_gap1 = chord_offset
                    candidate_rate += chord_offset
                child.rate_gap0, child.rate_gap1 = rate_gap0, rate_gap1
            residual0, residual1 = residual0 + rate_gap0, residual1 + rate_gap1
        node.residual0, node.residual1 = residual0, residual1
        total_residual += max(residual0, residual1)
        workspace.cumulative_rates[parent] = total_residual
    plan.single_rate = total_residual
    plan.candidate_rate = candidate_rate
    plan.advance_count = advance_count

    zero_payoff_node = nodes[plan.zero_payoff_path]
    zero_payoff_node.rate0 = zero_payoff_node.rate1 = 0.0
    for path in range(plan.first_leaf, plan.zero_payoff_path):
        leaf = nodes[path]
        if leaf.rate == 0.0:
            zero_payoff_node.rate0 += leaf.rate0
            zero_payoff_node.rate1 += leaf.rate1
            leaf.rate0 = leaf.rate1 = 0.0
            continue
        for depth in range(len(workspace.moves)):
            payoff = workspace.moves[depth].payoff
            if payoff != NONE:
                option = options[workspace.steps[path, depth].option]
                option.bulk_gain0 += leaf.rate0 * workspace.gains[path, payoff]
                option.bulk_gain1 += leaf.rate1 * workspace.gains[path, payoff]


@kernel(_nrt=False, forceinline=True)
def compute_curvature(node: Struct, option: Struct) -> float:
    """Return c such that a node's rate times a lower bound lies c t (1 − t) below its chord."""
    return (node.rate1 - node.rate0) * (option.lower1 - option.lower0)
