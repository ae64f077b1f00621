"""The stability decision for a family or a point."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from mfode.equilibrium.general.family import Stability
from mfode.equilibrium.general.stability.elimination import may_converge
from mfode.equilibrium.general.stability.equilibrium_set import EquilibriumSet
from mfode.equilibrium.general.stability.gains import GridLimitError
from mfode.equilibrium.general.stability.leading_options import prove_invasion
from mfode.equilibrium.general.stability.off_path_terms import list_paid_urns
from mfode.equilibrium.general.stability.witnesses import list_candidates, prove_persistence
from mfode.model.contraction import Array

SADDLE_REASON = (
    "it is a saddle, since the payoff rises in some direction, whatever the spectrum shows"
)
TOO_LARGE_REASON = "it has too many options for the payoff to be expanded"


class StabilityVerdict(NamedTuple):
    """A stability, its reason as a clause, and the point that it rests on.

    The point of an attracting set is its witness. `may_attract` marks an undecided set that may
    attract with every ρ below 1.
    """

    stability: Stability
    reason: str
    point: Array
    may_attract: bool = False


def decide_stability(
    equilibria: EquilibriumSet, mixing: tuple[Stability, str] | None, only_attraction: bool = False
) -> StabilityVerdict:
    """Decide the stability of a set of Nash equilibria.

    `mixing` is None if the used options of each urn gain equally however the others mix theirs.
    Otherwise the set cannot attract, and `mixing` is what the eigenvalues of the used options show,
    with its reason. With `only_attraction`, a set that cannot attract may be left undecided.
    """
    if mixing and equilibria.gains.has_common_interest:
        return StabilityVerdict("unstable", SADDLE_REASON, equilibria.point)
    if mixing and mixing[0] == "unstable":
        return StabilityVerdict(*mixing, equilibria.point)
    try:
        if not mixing and (verdict := _prove_stable(equilibria)):
            return verdict
        return _decide_by_learning(equilibria, mixing, only_attraction)
    except GridLimitError:
        return StabilityVerdict(
            "undecided", TOO_LARGE_REASON, equilibria.point, may_attract=not mixing
        )


def _prove_stable(equilibria: EquilibriumSet) -> StabilityVerdict | None:
    """Prove that every ρ stays below 1 for all off-path strategies, and so under any learning."""
    point, off_path = equilibria.point, equilibria.off_path
    bounds = equilibria.compute_bounds(point)
    if not equilibria.are_positive(bounds.min_gain, bounds.min_margin, is_strict=True):
        return None
    reason = "every unused option has ρ < 1"
    if (equilibria.first_used != np.arange(len(point)))[equilibria.used].any():
        reason = f"the payoff is flat on its face, and {reason}"
    if not off_path.any():
        return StabilityVerdict("stable", reason, point)
    if not (
        equilibria.stays_off_path(point)
        and equilibria.preserves_ties(point, equilibria.used | off_path)
    ):
        return None
    point = equilibria.find_robust_point()
    bounds = equilibria.compute_bounds(point, off_path)
    if equilibria.are_positive(bounds.min_gain, bounds.min_margin, is_strict=True):
        return StabilityVerdict("stable", f"{reason} for all off-path strategies", point)
    return None


def _decide_by_learning(
    equilibria: EquilibriumSet, mixing: tuple[Stability, str] | None, only_attraction: bool
) -> StabilityVerdict:
    point, has_common_interest = equilibria.point, equilibria.gains.has_common_interest
    urns = list_paid_urns(equilibria, point if equilibria.is_point else None)
    stays_off_path = not any(urn.select_activating_terms(equilibria).any() for urn in urns)

    def may_persist(is_strict: bool) -> bool:
        if has_common_interest and stays_off_path and prove_invasion(equilibria, urns, is_strict):
            return False
        return may_converge(equilibria, urns, is_strict)

    may_attract = not mixing and may_persist(is_strict=True)
    if only_attraction and not may_attract:
        return StabilityVerdict("undecided", "it cannot attract with every ρ below 1", point)
    for candidate in list_candidates(equilibria, urns, is_strict=True) if may_attract else ():
        if not (persistence := prove_persistence(equilibria, urns, candidate, is_strict=True)):
            continue
        if not stays_off_path and persistence.dominates_activating_terms:
            reason = "its off-path options can reinforce one another, unless learning prevents it"
            return StabilityVerdict("undecided", reason, candidate, may_attract=True)
        persistent_face = equilibria.used | (equilibria.off_path & (persistence.decay_rates == 0))
        if stays_off_path and equilibria.preserves_ties(candidate, persistent_face):
            reason = "from the witness, off-path learning keeps every ρ below 1"
            return StabilityVerdict("dependent on idle urns", reason, candidate)

    if has_common_interest and not stays_off_path:
        reason = "its off-path information sets gain once every option has positive weight"
        return StabilityVerdict("unstable", reason, point)
    if has_common_interest and _is_saddle(equilibria, point):
        return StabilityVerdict("unstable", SADDLE_REASON, point)
    if not may_attract and not may_persist(is_strict=False):
        reason = "from every off-path strategy, off-path learning drives some ρ above 1"
        return StabilityVerdict("unstable", reason, point)
    if mixing and mixing[0] == "undecided":
        return StabilityVerdict(*mixing, point)

    may_be_neutral = stays_off_path and not may_attract
    for candidate in list_candidates(equilibria, urns, is_strict=False) if may_be_neutral else ():
        if prove_persistence(equilibria, urns, candidate, is_strict=False) and (
            not has_common_interest or _is_saddle(equilibria, candidate) is False
        ):
            reason = "no eigenvalue has a positive real part, but an unused option has ρ = 1"
            return StabilityVerdict("neutral", mixing[1] if mixing else reason, candidate)
    reason = "no off-path strategy was shown to persist, and not all were ruled out"
    if not urns:
        reason = "an unused option has ρ = 1, and the payoff's expansion does not decide"
    if not urns and may_attract:
        reason = "it may depend on particular strategies at zero-payoff information sets"
    return StabilityVerdict("undecided", reason, point, may_attract)


def _is_saddle(equilibria: EquilibriumSet, point: Array) -> bool | None:
    """Decide whether a common payoff rises in some direction from `point`; None is undecided.

    The payoff is expanded in steps within the support, which are reversible, and in steps towards
    the other options that gain as much, in off-path urns too. With two choices that always decides.
    """
    support = point != 0
    is_tied = equilibria.compute_bounds(point).min_margin == 0
    rows, is_reversible = [], []
    for k, options in enumerate(equilibria.gains.slices):
        within, outward = (
            equilibria.make_step_rows(k, support, targets)
            for targets in (support, is_tied & ~support)
        )
        rows.append(np.vstack([point[options], within, outward]))
        is_reversible.append(np.array([False] + [True] * len(within) + [False] * len(outward)))
    terms = equilibria.gains.evaluate(len(rows) - 1, rows)[..., 0, :] @ rows[-1].T
    order = reduce(np.add.outer, (np.arange(size).clip(0, 1) for size in terms.shape))
    is_present = (terms != 0) & (order > 0)
    may_rise = is_present & ((terms > 0) | reduce(np.logical_or.outer, is_reversible))
    if not may_rise.any():
        return False
    return True if order[may_rise].min() == order[is_present].min() else None
