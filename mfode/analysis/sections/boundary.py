"""The equilibria of the paper's game on ∂Δ, and why trials reach some that can be invaded."""

from typing import Any

import numpy as np

from mfode.analysis.findings import Findings, Omissions
from mfode.analysis.section import record_omission
from mfode.base.formatting import format_quantity
from mfode.equilibrium import Family, equilibria
from mfode.equilibrium.game.invasion import compute_invasion
from mfode.graphs.classes import graph_class
from mfode.model.game import Game
from mfode.ode import Basins
from mfode.outcomes import Outcomes

_LOCKED_REASON = (
    "a rare state or signal concentrates on a single edge (a state-signal pair), so its share "
    "vanishes if that edge has a negative growth rate, although another edge has a positive one"
)
_UNUSED_PAIR_REASON = (
    "an unused state and an unused signal would have a positive growth rate as a pair, but both "
    "become rare so fast that the pair may never be reinforced"
)


def find_families(
    game: Game, outcomes: Outcomes | None, basins: Basins | None, omissions: Omissions
) -> tuple[Family, ...] | None:
    """Return the stable families on ∂Δ that can resist invasion, or that a trial reached."""
    limits = [*(outcomes or ()), *(basins.shares if basins else ())]
    reached = {limit.graph_class for limit in limits if limit.count and limit.graph_class}
    # With constant w, no invasion rate is negative.
    if game.has_constant_w and all(limit.is_interior for limit in reached):
        return ()
    message = "The game is too large to list the equilibria that leave a state or signal unused."
    with record_omission(omissions, "boundary", message):
        return tuple(
            family
            for family in equilibria(game, "boundary", stable=True)
            if family.can_resist_invasion or graph_class(game, family.support) in reached
        )
    return None


def describe_invadable_limits(game: Game, analysis: Findings) -> str:
    """Return a sentence on the classes that were reached although they can be invaded, if any."""
    classes = [graph_class(game, family.support) for family in _list_invadable_families(analysis)]
    if not classes:
        return ""
    run_classes = {outcome.graph_class for outcome in analysis.outcomes or () if outcome.count}
    trials = "runs" if run_classes.issuperset(classes) else "runs or starts of the ODE"
    if not run_classes.intersection(classes):
        trials = "starts of the ODE"
    has_pair = {
        bool(boundary_class.dropped_states and boundary_class.unused_signals)
        for boundary_class in classes
    }
    reasons = [_UNUSED_PAIR_REASON if pair else _LOCKED_REASON for pair in sorted(has_pair)]
    reached = format_quantity(len(classes), "class", "classes") + " of equilibria"
    return f"Yet some {trials} converge to {reached} that can be invaded: {'; and '.join(reasons)}."


def find_locked_run(game: Game, analysis: Findings) -> dict[str, Any] | None:
    """Describe a run whose rare state or signal is concentrated on an edge with a negative rate."""
    runs = analysis.runs
    classes = {graph_class(game, family.support) for family in _list_invadable_families(analysis)}
    if runs is None or not classes:
        return None
    all_weights = runs.weights
    for outcome in analysis.outcomes or ():
        if outcome.graph_class not in classes:
            continue
        for run in outcome.members.tolist():
            graph, weights = runs.graphs[run], all_weights[run]
            limit = weights * graph / weights[graph].sum()
            invasion = compute_invasion(game, limit, float(outcome.graph_class.H))
            assert invasion is not None
            missed = max(invasion.rates, key=invasion.rates.__getitem__)
            side = int(graph[missed[0]].any())  # 0 if the state is unused, 1 if the signal is
            vertex_edges = [edge for edge in invasion.rates if edge[side] == missed[side]]
            held = max(vertex_edges, key=weights.__getitem__)
            if invasion.rates[held] < 0 < invasion.rates[missed] < np.inf:
                nouns, names = ("state", "signal"), (game.states, game.signals)
                return {
                    "run": run,
                    "rare": f"{nouns[side]} {names[side][held[side]]}",
                    "held": f"{nouns[1 - side]} {names[1 - side][held[1 - side]]}",
                    "missed": f"{nouns[1 - side]} {names[1 - side][missed[1 - side]]}",
                    "loss": -invasion.rates[held],
                    "gain": invasion.rates[missed],
                }
    return None


def _list_invadable_families(analysis: Findings) -> list[Family]:
    # A family that cannot resist is listed only if it was reached.
    return [family for family in analysis.boundary or () if not family.can_resist_invasion]
