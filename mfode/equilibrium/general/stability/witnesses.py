"""Off-path strategies that persist under off-path learning.

An unused option's probability falls like rounds^(ρ − 1), so each term of an off-path urn has a
*decay rate*: the sum of 1 − ρ over its unused options. A term whose rate exceeds 1 pays a finite
total. Of the others, those with the least rate *lead*, and the urn learns a best response to them.
"""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from mfode.equilibrium.general.stability.equilibrium_set import Bounds, EquilibriumSet
from mfode.equilibrium.general.stability.off_path_terms import OffPathUrn, list_paid_urns
from mfode.model.contraction import Array

MAX_CONTENT_COUNT = 200
MAX_CANDIDATE_COUNT = 100


class Persistence(NamedTuple):
    """What is known of the learning from a persistent off-path strategy.

    Attributes
    ----------
    decay_rates : array
        For each option of an off-path urn, a lower bound on the rate at which its probability
        falls.
    dominates_activating_terms : bool
        Whether each term with no unused option decays faster than its urn's leading terms.
    """

    decay_rates: Array
    dominates_activating_terms: bool


class _LeadingTerms(NamedTuple):
    """The terms that may lead or may pay without bound, and a bound on the leading decay rate."""

    is_leading: Array
    is_unbounded: Array
    rate: Array


def list_candidates(
    equilibria: EquilibriumSet, urns: list[OffPathUrn], is_strict: bool
) -> Iterator[Array]:
    """Yield points to test: the set's own, and then those whose `urns` hold best responses."""
    yield equilibria.point
    full_mask = equilibria.used | equilibria.off_path
    exclusions = []
    for urn in urns:
        is_single = np.eye(len(urn.options), dtype=bool)[urn.best_responses.any(axis=0)]
        supports = np.unique(
            np.vstack([urn.best_responses, is_single, is_single[:1] | True]), axis=0
        )
        masks = np.tile(full_mask, (len(supports), 1))
        masks[:, urn.options] = supports
        exclusions.append([mask for mask in masks if equilibria.may_intersect(mask, is_strict)])
    faces = []
    for selection in islice(product(*exclusions), MAX_CONTENT_COUNT):
        mask = np.logical_and.reduce([full_mask, *selection])
        if equilibria.may_intersect(mask, is_strict):
            faces.append(_list_points(equilibria, mask))
            yield next(faces[-1])
    for points in faces:
        yield from islice(points, MAX_CANDIDATE_COUNT // len(faces))


def prove_persistence(
    equilibria: EquilibriumSet, urns: list[OffPathUrn], point: Array, is_strict: bool
) -> Persistence | None:
    """Return None unless the learning from `point` provably keeps every ρ below 1.

    If `is_strict` is False, ρ may equal 1. An urn whose off-path strategy is no best response to
    each of its leading terms is allowed to vary among the options that those terms can favour.
    """
    # With three choices a tie between coefficients may hold only at the mixtures of `point`.
    is_mixed = (equilibria.first_used != np.arange(len(point)))[equilibria.used].any()
    are_ties_robust = len(equilibria.gains.slices) == 2 or not is_mixed
    support, free = point != 0, np.zeros(len(point), bool)
    while True:
        bounds = equilibria.compute_bounds(point, free)
        is_paid = (bounds.min_gain[equilibria.used] > 0).all()
        if not (is_paid and equilibria.are_positive(bounds.min_gain, bounds.min_margin, is_strict)):
            return None
        if not (are_ties_robust or free.any()):
            urns = list_paid_urns(equilibria, point)
        leading_terms = _find_leading_terms(equilibria, urns, bounds, support & ~free)
        widened = free.copy()
        for urn, (is_leading, is_unbounded, _) in zip(urns, leading_terms, strict=True):
            ranks, own = urn.ranks[is_leading], urn.options
            is_no_worse = ranks[:, :, None] > ranks[:, None, :] - are_ties_robust
            dominates = (is_no_worse | (ranks[:, None, :] == 0)).all(axis=0)
            dominates |= np.eye(len(own), dtype=bool)
            # Terms that do not lead would shift a mixture, unless they are indifferent too.
            is_steady = (np.ptp(urn.ranks[is_unbounded][:, support[own]], axis=1) == 0).all()
            if free[own].any() or not (is_steady and dominates[support[own]].all()):
                kept = support[own] | free[own]
                is_maximal = ~(dominates & ~dominates.T).any(axis=0)
                widened[own] = kept | (is_maximal & ~dominates[kept].any(axis=0))
        if (widened == free).all():
            return _summarise_learning(equilibria, urns, leading_terms, free)
        free = widened


def _list_points(equilibria: EquilibriumSet, mask: Array) -> Iterator[Array]:
    """Yield the centre of the set within `mask`, and then points nearer to its vertices."""
    gains, one = equilibria.gains, equilibria.one
    sizes = np.add.reduceat(mask.astype(int), gains.urn_starts)[gains.urn_of].astype(object)
    uniform = np.where(equilibria.off_path, mask.astype(int).astype(object) * one / sizes, 0)
    if equilibria.polytopes is None and len(gains.slices) != 2:
        yield np.where(equilibria.off_path, uniform, equilibria.point)
    if (vertices := equilibria.list_vertices(mask)) is None:
        yield np.where(equilibria.off_path, uniform, equilibria.point)
        return
    centres = [each.sum(axis=0) / len(each) for each in vertices]
    yield np.concatenate(centres)
    for weight in (3, 31):
        choices = []
        for rows, centre, options in zip(vertices, centres, gains.slices, strict=True):
            # With two choices, only a choice's own strategy decides what its off-path urns learn.
            is_varied = len(rows) > 1 and (len(vertices) != 2 or equilibria.off_path[options].any())
            nearer = (centre + weight * rows) / (weight + 1) if is_varied else []
            choices.append([centre, *nearer])
        yield from map(np.concatenate, islice(product(*choices), 1, MAX_CANDIDATE_COUNT // 2))


def _find_leading_terms(
    equilibria: EquilibriumSet, urns: list[OffPathUrn], bounds: Bounds, is_persistent: Array
) -> list[_LeadingTerms]:
    """Find each urn's leading terms. `is_persistent` marks options that stay positive."""
    unused, first = equilibria.unused, equilibria.first_used[equilibria.unused]
    min_rates, max_rates = np.zeros((2, len(unused)), object)
    min_rates[unused] = bounds.min_margin[unused] / bounds.max_gain[first]
    max_rates[unused] = bounds.max_margin[unused] / bounds.min_gain[first]
    leading_terms = []
    for urn in urns:
        has_unused = ~urn.select_activating_terms(equilibria)
        is_certain = has_unused & (urn.sum_factors(equilibria.off_path & ~is_persistent) == 0)
        rate = np.append(urn.sum_factors(max_rates)[is_certain], 1).min(keepdims=True)
        rates = urn.sum_factors(min_rates)
        leading_terms.append(
            _LeadingTerms(has_unused & (rates <= rate), has_unused & (rates <= 1), rate)
        )
    return leading_terms


def _summarise_learning(
    equilibria: EquilibriumSet,
    urns: list[OffPathUrn],
    leading_terms: list[_LeadingTerms],
    free: Array,
) -> Persistence:
    decay_rates = np.zeros(len(free), object)
    for urn, (is_leading, _, rate) in zip(urns, leading_terms, strict=True):
        if is_leading.any() and not free[urn.options].any():
            coefficients = urn.coefficients[is_leading]
            ratios = coefficients / coefficients.max(axis=1, keepdims=True)
            decay_rates[urn.options] = (1 - rate) * (1 - ratios.max(axis=0))
    dominates_activating_terms = all(
        (urn.sum_factors(decay_rates)[urn.select_activating_terms(equilibria)] > own.rate).all()
        for urn, own in zip(urns, leading_terms, strict=True)
    )
    return Persistence(decay_rates, dominates_activating_terms)
