"""Proofs that off-path learning keeps solutions from converging to a set.

Suppose that a solution converges to a point of the set. An option of an off-path urn then has the
limit probability 0 if another gains a fixed factor more from all terms but negligible ones. Such
options are removed, which leaves fewer points and so makes more terms negligible.
"""

import math
from itertools import permutations

import numpy as np

from mfode.equilibrium.general.stability.equilibrium_set import MAX_VERTEX_COUNT, EquilibriumSet
from mfode.equilibrium.general.stability.off_path_terms import NO_OPTION, OffPathUrn
from mfode.model.contraction import Array

UNKNOWN, _AT_LEAST, _GREATER = range(3)


def may_converge(equilibria: EquilibriumSet, urns: list[OffPathUrn], is_strict: bool) -> bool:
    """Return False if provably no solution converges to a point of the set.

    If `is_strict`, only limits at which each unused option has ρ < 1 count.
    """
    return _may_converge_within(equilibria, urns, equilibria.used | equilibria.off_path, is_strict)


def _may_converge_within(
    equilibria: EquilibriumSet, urns: list[OffPathUrn], mask: Array, is_strict: bool
) -> bool:
    # The first pass needs no vertices, and so scales to large urns.
    for compares_exponents in (False, True):
        uses_bounds_only = equilibria.polytopes is None and not compares_exponents
        is_feasible = equilibria.passes_bounds if uses_bounds_only else equilibria.may_intersect
        if not is_feasible(mask, is_strict):
            return False
        for urn in urns:
            dominates_term = _order_terms(equilibria, urn, mask, is_strict, compares_exponents)
            kept = _select_limit_options(equilibria, urn, mask, dominates_term)
            if (kept != mask[urn.options]).any():
                narrowed = mask.copy()
                narrowed[urn.options] = kept
                return bool(kept.any()) and _may_converge_within(
                    equilibria, urns, narrowed, is_strict
                )
    return True


def _select_uncertain(equilibria: EquilibriumSet, mask: Array) -> Array:
    """Mark the options whose limit probability may be 0."""
    gains = equilibria.gains
    is_only_option = np.add.reduceat(mask.astype(int), gains.urn_starts)[gains.urn_of] == 1
    return ~(equilibria.used | (mask & is_only_option))


def _order_terms(
    equilibria: EquilibriumSet,
    urn: OffPathUrn,
    mask: Array,
    is_strict: bool,
    compares_exponents: bool,
) -> Array:
    """Compute ``[term, other]``: whether the other becomes negligible beside the term.

    That is shown only for a term with one uncertain factor, its *deviation*.
    """
    is_uncertain = np.append(_select_uncertain(equilibria, mask), False)[urn.factors]
    deviations = np.where(is_uncertain, urn.factors, NO_OPTION).max(axis=1)
    is_matched = urn.factors == deviations[:, None, None]
    is_excluded = np.append(~mask, False)[urn.factors]
    dominates_term = is_matched.any(axis=2) & (is_excluded & ~is_matched).any(axis=2)
    if compares_exponents:
        options = np.intersect1d(urn.factors, np.flatnonzero(equilibria.unused))
        order = np.full((len(mask) + 1, len(mask) + 1), UNKNOWN)
        order[np.ix_(options, options)] = compare_exponents(equilibria, options, mask, is_strict)
        relations = order[deviations[:, None, None], urn.factors].max(axis=2)
        decays_twice = is_strict & (urn.sum_factors(equilibria.unused) > 1)
        dominates_term |= (relations == _GREATER) | ((relations == _AT_LEAST) & decays_twice)
    return dominates_term & (is_uncertain.sum(axis=1) == 1)[:, None]


def compare_exponents(
    equilibria: EquilibriumSet, options: Array, mask: Array, is_strict: bool
) -> Array:
    """Compute ``[option, other]``: how the option's ρ relates to the other's throughout `mask`."""
    order, gains = np.full((len(options), len(options)), UNKNOWN), equilibria.gains
    if len(options) < 2 or (vertices := equilibria.list_vertices(mask)) is None:
        return order
    choices = np.unique(gains.choice_of[options]).tolist()
    shape = [1 if choices == [k] else len(each) for k, each in enumerate(vertices)]
    if math.prod(shape) > MAX_VERTEX_COUNT:
        return order
    table = np.zeros((*shape, len(mask)), object)
    for k in choices:
        table[..., gains.slices[k]] = gains.evaluate(k, vertices)
    table = table.reshape(-1, len(mask)).T
    G, means = table[options], table[equilibria.first_used[options]]
    is_constant = [len(set(map(str, each))) == 1 for each in means]
    for first, second in permutations(range(len(options)), 2):
        difference = G[first] * means[second] - G[second] * means[first]
        if (difference < 0).any():
            continue
        # Between the vertices, the difference is a quadratic form in their weights.
        if not (is_constant[first] and is_constant[second]):
            form = np.outer(G[first], means[second]) - np.outer(G[second], means[first])
            if (form + form.T < 0).any():
                continue
        tied = np.unravel_index(np.flatnonzero(difference == 0), shape)
        face = [v if choices == [k] else v[tied[k]] for k, v in enumerate(vertices)]
        is_paid = all((means[each][difference == 0] != 0).any() for each in (first, second))
        may_tie = (is_paid or not is_strict) and equilibria.covers_used(face)
        order[first, second] = _AT_LEAST if may_tie else _GREATER
    return order


def _select_limit_options(
    equilibria: EquilibriumSet, urn: OffPathUrn, mask: Array, dominates_term: Array
) -> Array:
    """Mark the options of `urn` that may have a positive limit probability."""
    is_paid = urn.ranks > 0
    # No probability falls faster than 1/rounds, so a term with one such factor pays without bound.
    is_unbounded = urn.sum_factors(_select_uncertain(equilibria, mask)) <= 1
    is_negligible = dominates_term.T @ is_paid
    is_worse = urn.preferences.transpose(0, 2, 1)
    is_better = urn.preferences & ~is_worse
    dominates = (is_better | is_negligible[:, :, None] | ~is_paid[:, None, :]).all(axis=0)
    kept = mask[urn.options] & ~dominates[is_paid[is_unbounded].any(axis=0)].any(axis=0)
    may_lead = np.asarray(~dominates_term.any(axis=0))
    if is_unbounded.any():
        # A mixture of the best responses to the terms that may lead can dominate too.
        leading, responses = urn.coefficients[may_lead], urn.best_responses[may_lead].any(axis=0)
        totals = leading[:, responses].sum(axis=1, keepdims=True)
        kept &= ~(totals > leading * int(responses.sum())).all(axis=0)
    return kept
