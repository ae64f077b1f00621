"""The operations of one round, and single rounds for intervals too short to leap."""

import numpy as np

from mfode.base.jit import kernel
from mfode.urn.leaping.general.workspace import NONE, Floats, LeapWorkspace
from mfode.urn.leaping.records import Struct
from mfode.urn.sampling.streams import Stream, sample_uniform


@kernel(_nrt=False, forceinline=True)
def find_table_index(workspace: LeapWorkspace, table: Struct, node: int) -> np.uint64:
    """Return the index of a move's urn, or of a factor's value, given the moves of `node`."""
    index = np.uint64(table.offset)
    for position in range(table.first_link, table.end_link):
        link = workspace.links[position]
        index += link.stride * workspace.steps[node, link.move].value
    return index


@kernel(_nrt=False, forceinline=True)
def record_move(workspace: LeapWorkspace, node: int, depth: int, urn: int, option: int) -> None:
    """Store the `urn` and `option` of the move at `depth` of `node`."""
    step = workspace.steps[node, depth]
    step.urn, step.option, step.value = urn, option, workspace.options[option].value


@kernel(_nrt=False, forceinline=True)
def copy_moves(workspace: LeapWorkspace, source: int, target: int, depth: int) -> None:
    """Copy the first `depth` moves of the node `source` to the node `target`."""
    for move in range(depth):
        workspace.steps[target, move] = workspace.steps[source, move]


@kernel(_nrt=False, forceinline=True)
def draw_by_weight(workspace: LeapWorkspace, urn: Struct, stream: Stream) -> np.uint64:
    """Draw an option of `urn`, whose weights must be up to date."""
    position, option = sample_uniform(stream) * urn.mass, np.uint64(urn.first)
    for earlier in range(np.uint64(urn.first), urn.end - np.uint64(1)):
        position -= workspace.options[earlier].weight
        option += np.uint64(position >= 0.0)
    return option


@kernel(_nrt=False, forceinline=True)
def set_gains(workspace: LeapWorkspace, path: int) -> bool:
    """Look up the payoffs of a path, and return whether any is not 0."""
    payoff, product, total = NONE, 1.0, 0.0
    for factor in workspace.factors:
        earlier = product if factor.payoff == payoff else 1.0
        payoff = factor.payoff
        product = earlier * workspace.factor_values[find_table_index(workspace, factor, path)]
        workspace.gains[path, np.uint32(payoff)] = product
    for index in range(workspace.gains.shape[1]):
        total += abs(workspace.gains[path, index])
    return total > 0.0


@kernel(_nrt=False, forceinline=True)
def reinforce_path(workspace: LeapWorkspace, path: int, count: int) -> None:
    """Add the gains of `count` rounds on `path` to the weights from which options are drawn."""
    for depth in range(len(workspace.moves)):
        payoff = workspace.moves[depth].payoff
        if payoff != NONE:
            step = workspace.steps[path, depth]
            gain = count * workspace.gains[path, np.uint32(payoff)]
            workspace.options[step.option].weight += gain
            workspace.urns[step.urn].mass += gain


@kernel(_nrt=False, forceinline=True)
def add_path_gains(workspace: LeapWorkspace, path: int, count: int, totals: Floats) -> None:
    """Add the gains of `count` rounds on `path` to `totals`: by option, then the payoff."""
    totals[len(totals) - 1] += count * workspace.gains[path, 0]
    for depth in range(len(workspace.moves)):
        payoff = workspace.moves[depth].payoff
        if payoff != NONE:
            totals[workspace.steps[path, depth].option] += (
                count * workspace.gains[path, np.uint32(payoff)]
            )


@kernel(_nrt=False)
def simulate_single_rounds(
    workspace: LeapWorkspace, stream: Stream, round_count: int, totals: Floats
) -> None:
    """Simulate `round_count` rounds one at a time."""
    for _ in range(round_count):
        for depth in range(len(workspace.moves)):
            urn = find_table_index(workspace, workspace.moves[depth], 0)
            record_move(
                workspace, 0, depth, urn, draw_by_weight(workspace, workspace.urns[urn], stream)
            )
        set_gains(workspace, 0)
        reinforce_path(workspace, 0, 1)
        add_path_gains(workspace, 0, 1, totals)
