"""The condition under which learning can converge to a star forest that leaves vertices unused.

With v_j = H x_j, a centre has the w of its star as its v, and so has each end of a single edge. The
leaves of a larger star divide that w among them in any proportions. An unused vertex i that calls
only j grows like time to the power ρ_i = w_ij / v_j. The forest can be a limit if, at one of its
points, each unused vertex has a partner with ρ < 1, and ρ_i + ρ_k > 1 for all adjacent unused
vertices, so that the edge between them stays bounded.

The condition is decided exactly, or reported as undecided. That it marks the limits is tested
against runs, and not proved.
"""

from collections import deque
from collections.abc import Callable
from fractions import Fraction
from itertools import product

from mfode.errors import LimitError
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.networks.subgraphs import Subgraph

_MAX_BOXES = 200

# The value of v at each used vertex.
Masses = dict[int, Fraction]
# The partner j of an unused vertex i, and w_ij.
Assignment = tuple[int, Fraction]


def can_attract(forest: Subgraph, count_step: Callable[[], None]) -> bool:
    """Return whether the star `forest` satisfies the condition, or raise if that is undecided."""
    graph = get_coloured_graph(forest.network)
    star_w = {
        vertex: forest.network.w[star.edges[0]]
        for star in forest.components
        for vertex in star.vertices
    }
    leaf_sets = [
        [vertex for vertex in star.vertices if vertex != star.centre]
        for star in forest.components
        if len(star.edges) > 1
    ]
    unused = [vertex for vertex in range(graph.vertex_count) if vertex not in star_w]
    pairs = [(i, k) for i in unused for k in graph.adjacency[i] if i < k and k not in star_w]
    options = [
        [
            (partner, graph.w_values[colour])
            for partner, colour in graph.adjacency[vertex].items()
            if graph.w_values[colour] < star_w.get(partner, 0)
        ]
        for vertex in unused
    ]
    is_undecided = False
    for choices in product(*options):
        count_step()
        bounds = dict.fromkeys(star_w, Fraction(0))
        for partner, w in choices:
            bounds[partner] = max(bounds[partner], w)
        if any(sum(bounds[j] for j in leaves) >= star_w[leaves[0]] for leaves in leaf_sets):
            continue
        assigned = dict(zip(unused, choices, strict=True))
        constraints = [(assigned[i], assigned[k]) for i, k in pairs]
        constrained = {partner for pair in constraints for partner, _ in pair}
        # Small masses are best, and a leaf without a constraint takes the remainder of its star.
        stars = [(leaves, star_w[leaves[0]]) for leaves in leaf_sets if constrained >= {*leaves}]
        low = star_w | {leaf: bounds[leaf] for leaves in leaf_sets for leaf in leaves}
        high = low | {leaf: total for leaves, total in stars for leaf in leaves}
        verdict = _search_masses(stars, constraints, low, high, count_step)
        if verdict:
            return True
        is_undecided |= verdict is None
    if is_undecided:
        raise LimitError(f"whether learning can converge to {forest.edge_list} is undecided")
    return False


def _search_masses(
    stars: list[tuple[list[int], Fraction]],
    constraints: list[tuple[Assignment, Assignment]],
    low: Masses,
    high: Masses,
    count_step: Callable[[], None],
) -> bool | None:
    """Return whether the leaves of `stars` can divide their totals so that ρ_i + ρ_k > 1 for all.

    This is a bisection of the box from `low` to `high`. The solutions are an open set, so the
    faces of a box can be ignored. None means undecided.
    """

    def is_satisfied(masses: Masses) -> bool:
        return all(w / masses[j] + other_w / masses[k] > 1 for (j, w), (k, other_w) in constraints)

    leaves = [leaf for star_leaves, _ in stars for leaf in star_leaves]
    boxes = deque([(low, high)])
    for _ in range(_MAX_BOXES):
        if not boxes:
            return False
        count_step()
        low, high = map(dict, boxes.popleft())
        if not is_satisfied(low):
            continue
        for (j, w), (k, other_w) in (*constraints, *(pair[::-1] for pair in constraints)):
            if other_w < low[k]:
                high[j] = min(high[j], w / (1 - other_w / low[k]))
        point = dict(low)
        for star_leaves, total in stars:
            low_sum, high_sum = (sum(bound[j] for j in star_leaves) for bound in (low, high))
            if not low_sum < total < high_sum:
                break
            for j in star_leaves:
                point[j] += (high[j] - low[j]) * (total - low_sum) / (high_sum - low_sum)
                low[j] = max(low[j], total - high_sum + high[j])
        else:
            if is_satisfied(point):
                return True
            widest = max(leaves, key=lambda j: high[j] - low[j])
            middle = {widest: (low[widest] + high[widest]) / 2}
            boxes += [(low, high | middle), (low | middle, high)]
    return None if boxes else False
