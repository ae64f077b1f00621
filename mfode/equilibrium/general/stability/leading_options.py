"""A proof, for a common payoff, that off-path learning raises some ρ to 1 or above.

If the unused options start small enough, the one with the greatest ρ pays the off-path urns alone
for an arbitrarily long time. They learn a best response to it, which maximises its own ρ.
"""

from itertools import chain

import numpy as np

from mfode.equilibrium.general.stability.elimination import UNKNOWN, compare_exponents
from mfode.equilibrium.general.stability.equilibrium_set import EquilibriumSet
from mfode.equilibrium.general.stability.off_path_terms import NO_OPTION, OffPathUrn
from mfode.model.contraction import Array


def prove_invasion(equilibria: EquilibriumSet, urns: list[OffPathUrn], is_strict: bool) -> bool:
    """Return True if a leading option provably drives some ρ above 1 from any off-path start.

    If `is_strict`, it is enough that some ρ tends to 1. The payoff must be common, and each term of
    `urns` must have an unused option.
    """
    full_mask, unused = equilibria.used | equilibria.off_path, equilibria.unused
    for group in _group_urns(urns):
        factors = np.unique(np.vstack([urn.factors for urn in group]))
        options = factors[np.append(unused, False)[factors]]
        invades = _select_invaders(equilibria, group, options, is_strict)
        if _covers_terms(group, options[invades]):
            return True
        if invades.any():
            # An option whose ρ never exceeds an invader's need not lead either.
            order = compare_exponents(equilibria, options, full_mask, is_strict)
            if _covers_terms(group, options[invades | (order[invades] != UNKNOWN).any(axis=0)]):
                return True
    return False


def _covers_terms(urns: list[OffPathUrn], options: Array) -> bool:
    """Return True if each term of `urns` has one of `options` as a factor."""
    return all((urn.factors[..., None] == options).any(axis=(1, 2)).all() for urn in urns)


def _group_urns(urns: list[OffPathUrn]) -> list[list[OffPathUrn]]:
    """Partition `urns` so that groups share no factor, and so learn independently."""
    groups: list[tuple[set[int], list[OffPathUrn]]] = []
    for urn in urns:
        options, members = {*urn.factors.flat, *urn.options} - {NO_OPTION}, [urn]
        separate = [group for group in groups if options.isdisjoint(group[0])]
        for other_options, other_members in groups:
            if not options.isdisjoint(other_options):
                options, members = options | other_options, other_members + members
        groups = [*separate, (options, members)]
    return [members for _, members in groups]


def _select_invaders(
    equilibria: EquilibriumSet, urns: list[OffPathUrn], options: Array, is_strict: bool
) -> Array:
    """Mark the `options` whose lead drives some ρ above 1; to 1 or above if `is_strict`."""
    invades = np.zeros(len(options), bool)
    # Bounds on the face come first, since finding the vertices costs more.
    is_linear = len(equilibria.gains.slices) == 2
    for uses_vertices in [False] * (equilibria.polytopes is None) + [True] * is_linear:
        results: dict[tuple[int, ...], Array] = {}
        for index in np.flatnonzero(~invades):
            responses, is_limit = _list_responses(equilibria, urns, options[index])
            for response in responses:
                if response not in results:
                    results[response] = _test_response(
                        equilibria, response, options, is_strict, uses_vertices
                    )
                invades[index] |= results[response].any() if is_limit else results[response][index]
    return invades


def _list_responses(
    equilibria: EquilibriumSet, urns: list[OffPathUrn], option: int
) -> tuple[list[tuple[int, ...]], bool]:
    """List pure responses whose payoff the learning from `option` alone provably approaches.

    All the urns that it pays learn theirs if they belong to one choice, or if each has a best
    response that does not depend on the others. Otherwise that is shown for a choice with one such
    urn. Also return whether the strategies converge to the response, as they do to a unique best
    response.
    """
    responses: dict[int, list[int]] = {}
    is_dominant = is_unique = True
    for urn in urns:
        is_own = (urn.factors == option).any(axis=1) & (urn.sum_factors(equilibria.unused) == 1)
        if is_own.any():
            best = urn.coefficients[is_own].sum(axis=0).argmax()
            is_dominant &= urn.best_responses[is_own, best].all()
            is_unique &= urn.best_responses[is_own].all(axis=0).sum() == 1
            choice_index = equilibria.gains.choice_of[urn.options[0]]
            responses.setdefault(choice_index, []).append(urn.options[best])
    if responses and (is_dominant or len(responses) == 1):
        joint_response = tuple(chain(*responses.values()))
        return [joint_response], is_dominant and is_unique and len(responses) == 1
    return [tuple(each) for each in responses.values() if len(each) == 1], False


def _test_response(
    equilibria: EquilibriumSet,
    response: tuple[int, ...],
    options: Array,
    is_strict: bool,
    uses_vertices: bool,
) -> Array:
    """Mark the `options` whose margin `response` makes negative; at most 0 if `is_strict`."""
    gains, full_mask = equilibria.gains, equilibria.used | equilibria.off_path
    is_chosen = np.zeros(len(full_mask), bool)
    is_chosen[list(response)] = True
    is_replaced = gains.select_urns(is_chosen)
    if not uses_vertices or (vertices := equilibria.list_vertices(full_mask)) is None:
        free = np.where(is_replaced, is_chosen, equilibria.select_free(full_mask))
        margins = equilibria.compute_max_margins(options, free)
        return np.asarray(margins <= 0 if is_strict else margins < 0)
    invades = np.zeros(len(options), bool)
    # With two choices, the Nash conditions give a tighter bound than the face does.
    choice = gains.choice_of[response[0]]
    own, rows = gains.slices[choice], list(vertices)
    rows[choice] = np.where(is_replaced[own], is_chosen[own].astype(int), vertices[choice])
    table = equilibria.evaluate_margins(1 - choice, rows)[1].reshape(len(rows[choice]), -1)
    for index, margins in enumerate(table.T[options - gains.slices[1 - choice].start]):
        rows[choice] = vertices[choice][margins == 0]
        invades[index] = (margins <= 0).all() and (is_strict or not equilibria.covers_used(rows))
    return invades
