"""Candidate non-negative summands of a certificate, derived from the terms of the claim.

A `negative_term` is a term that may be negative, and a `positive_term` is one that is positive.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, combinations, combinations_with_replacement, product

from mfode.proofs.calculus import compounds, forms
from mfode.proofs.calculus.expansion import factors_to_expression, form_to_expression
from mfode.proofs.calculus.expressions import (
    ONE,
    SIGNAL,
    STATE,
    Addition,
    Expression,
    Index,
    Indicator,
    Logarithm,
    Number,
    Product,
    RealPower,
    Summation,
    add,
    allocate_index,
    multiply,
)
from mfode.proofs.calculus.forms import EQUAL, LOGARITHM, Factor, Form, Monomial
from mfode.proofs.calculus.operations import collect_indices, rename
from mfode.proofs.calculus.search.terms import (
    MAX_INDICES,
    PRIOR,
    IndexDistributions,
    SummedTerm,
    compute_rational_gcd,
    divide_factors,
    invert_factors,
    is_nonnegative,
    iter_matchings,
    match_power,
)
from mfode.proofs.calculus.signs import compute_form_range

_MAX_SPLIT_LOGARITHMS = 5


def generate_claim_terms(difference: Expression) -> Iterator[Expression]:
    """Yield each term as written; and for one at free indices, its sum over all other values."""
    for term in difference.terms if isinstance(difference, Addition) else (difference,):
        if isinstance(term, Product) and isinstance(term.factors[0], Number):
            term = multiply(*term.factors[1:])
        yield term
        if 0 < len(term.free) <= 2:
            used_indices = collect_indices(difference)
            index_map = {
                index: allocate_index(index.side, used_indices) for index in sorted(term.free)
            }
            *firsts, last = index_map.items()
            off_diagonal: Expression = Indicator(last, equal=False)
            for pair in firsts:
                off_diagonal = Indicator(pair, equal=False) + Indicator(pair) * off_diagonal
            yield Summation(off_diagonal * rename(term, index_map), tuple(index_map.values()))


def generate_covariances(
    term: SummedTerm, distributions: IndexDistributions
) -> Iterator[Expression]:
    """Yield the variances and covariances that contain `term` as a product of two means."""
    if len(term.summed) > MAX_INDICES + 1:
        return
    for shared in chain.from_iterable(combinations(term.summed, count) for count in range(3)):
        inner = frozenset(term.summed).difference(shared)
        branches = [
            (tuple(branch), sorted(inner & forms.get_indices(branch)))
            for branch in forms.find_components(term.factors, inner)
        ]
        for (first, first_indices), (second, other) in combinations(branches, 2):
            first_sides = [index.side for index in first_indices]
            if not first_indices or first_sides != [index.side for index in other]:
                continue
            rest = divide_factors(term.factors, first + second)
            outer = tuple(index for index in term.summed if index not in first_indices + other)
            for index_map in iter_matchings(first_indices, other):
                relabelled = forms.relabel(second, {new: old for old, new in index_map.items()})
                yield from _generate_pair_covariances(
                    SummedTerm(rest, outer), first, relabelled, index_map, distributions
                )


def _generate_pair_covariances(
    rest: SummedTerm,
    first: Monomial,
    second: Monomial,
    index_map: dict[Index, Index],
    distributions: IndexDistributions,
) -> Iterator[Expression]:
    """Yield covariances of sums over the keys of `index_map`; its values index a second draw."""
    for drawn in chain(combinations(index_map, 1), combinations(index_map, 2)):
        within = tuple(index for index in index_map if index not in drawn)
        for distribution in distributions.list_conditionals(drawn, rest.summed):
            weight = [
                factor for factor in distribution if forms.get_indices([factor]).intersection(drawn)
            ]
            f, g = divide_factors(first, weight), divide_factors(second, weight)
            summed = (*rest.summed, *drawn, *(index_map[index] for index in drawn))
            pair = SummedTerm(rest.factors, summed).multiply_by(
                weight, forms.relabel(weight, index_map)
            )
            if f == g:
                value = SummedTerm(f, within).build_sum()
                yield pair.build_sum((value - rename(value, index_map)) ** 2)
            elif (
                not within
                and (one := match_power(f))
                and (two := match_power(g))
                and one[0] == two[0]
            ):
                u = factors_to_expression(one[0])
                yield pair.build_sum(
                    *(
                        _build_power_difference(u, rename(u, index_map), power)
                        for _, power in (one, two)
                    )
                )


def _build_power_difference(u: Expression, v: Expression, exponent: Form) -> Expression:
    """Return u^a − v^a, or its negative if that has the sign of u − v."""
    if exponent == forms.UNIT:
        return u - v
    if compute_form_range(exponent)[1] <= 0:
        u, v = v, u
    return RealPower(u, form_to_expression(exponent)) - RealPower(v, form_to_expression(exponent))


def build_square(
    positive_term: SummedTerm, negative_term: SummedTerm, multiple: Fraction
) -> Expression | None:
    """Return P (1 − multiple N/P)² for P = `positive_term` and N = `negative_term`.

    The two terms must be sums over the same indices.
    """
    ratio = divide_factors(negative_term.factors, positive_term.factors)
    denominator = invert_factors(factor for factor in ratio if factor.exponent < 0)
    weight = positive_term.multiply_by(forms.exponentiate_factors(denominator, -2))
    if not ratio or any(f.exponent < 0 and not f.head.positive for f in weight.factors):
        return None
    return weight.build_sum(
        (
            factors_to_expression(denominator)
            - multiple * factors_to_expression(forms.merge(ratio + denominator))
        )
        ** 2
    )


def generate_completed_squares(
    positive_term: SummedTerm, target: Form, free: frozenset[Index]
) -> Iterator[Expression]:
    """Yield c (z + b)², with every term linear in z, for a positive term c z² with no sum."""
    if positive_term.summed or positive_term.factors not in target:
        return
    for variable in (Factor(*f[:3]) for f in positive_term.factors if f.exponent == 2):
        weight = divide_factors(positive_term.factors, [variable, variable])
        linear = {
            divide_factors(monomial, (variable, *weight)): value
            / (2 * target[positive_term.factors])
            for monomial, value in target.items()
            if variable in monomial
        }
        polynomial_part = {
            m: value for m, value in linear.items() if all(f.exponent > 0 for f in m)
        }
        for part in (polynomial_part, linear):
            yield (
                factors_to_expression(weight)
                * (factors_to_expression([variable]) + form_to_expression(part, free)) ** 2
            )


def generate_power_tangents(
    positive_term: SummedTerm, negative_term: SummedTerm
) -> Iterator[Expression]:
    """Yield Bernoulli's inequality for the ratio of two terms. With a mean, this is Jensen's."""
    power_form = match_power(divide_factors(negative_term.factors, positive_term.factors))
    if not power_form or power_form[1] in ({(): 1}, {(): -1}):
        return
    for sign in (1, -1):
        u = factors_to_expression(forms.exponentiate_factors(power_form[0], sign))
        exponent = dict(forms.scale_terms(power_form[1].items(), sign))
        low, high = compute_form_range(exponent)
        if low >= 0 and high <= 1:
            a = form_to_expression(exponent)
            yield positive_term.build_sum(add(ONE, a * (u - 1), -RealPower(u, a)))
        if low >= 0 or high <= -1:
            a = form_to_expression(dict(forms.scale_terms(exponent.items(), -1)))
            yield negative_term.build_sum(RealPower(u, a) - 1 - a * (u - 1))


def generate_log_tangents(
    term: SummedTerm, target: Form, distributions: IndexDistributions, use_subsets: bool
) -> Iterator[Expression]:
    """Yield log u ≤ u − 1, where u combines the logarithms with the weight of `term` in `target`.

    Where u is a ratio to a mean, this is Jensen's inequality.
    """
    log_factors = [factor for factor in term.factors if factor.head.kind == LOGARITHM]
    if len(log_factors) != 1 or log_factors[0].exponent != 1 or len(term.summed) > MAX_INDICES:
        return
    weight = term.multiply_by(invert_factors(log_factors))
    indices = sorted(distributions.free.union(term.summed))
    multiples = {}
    for head, sides in sorted(
        {(f.head, tuple(index.side for index in f.indices)) for f in chain(*target)}
    ):
        index_choices = ([index for index in indices if index.side == side] for side in sides)
        for factor_indices in product(*index_choices) if head.kind == LOGARITHM else ():
            monomials = list(weight.multiply_by([Factor(head, factor_indices)]).to_form())
            if len(monomials) == 1 and monomials[0] in target:
                variable = compounds.to_variable(
                    compounds.get_content(Factor(head, factor_indices))
                )
                multiples[variable] = target[monomials[0]]
    if not multiples or len(multiples) > _MAX_SPLIT_LOGARITHMS * (1 if use_subsets else 4):
        return
    if use_subsets:
        signs = [(variable, 1 if value > 0 else -1) for variable, value in multiples.items()]
        choices = [dict(part) for n in range(len(signs)) for part in combinations(signs, n + 1)]
    else:
        step = compute_rational_gcd(multiples.values())
        choices = [{variable: int(value / step) for variable, value in multiples.items()}]
    for powers in choices:
        if max(map(abs, powers.values())) <= MAX_INDICES:
            factors = forms.merge(
                chain(*(forms.exponentiate_factors([v], -n) for v, n in powers.items()))
            )
            u = factors_to_expression(factors, frozenset(indices))
            yield weight.build_sum(u - 1 - Logarithm(u))


def generate_upper_bound_slacks(
    negative_term: SummedTerm, distributions: IndexDistributions
) -> Iterator[Expression]:
    """Yield the slack from bounding a part in `negative_term` by its total, as x_ij by x_i."""
    for part, total, others in _iter_part_total_pairs(negative_term, distributions):
        if not part or _has_factor(negative_term, part, 1) or _has_factor(negative_term, total, -1):
            yield negative_term.multiply_by(invert_factors(part)).build_sum(others)
    for factor in negative_term.factors:
        if factor.head == EQUAL:
            yield negative_term.multiply_by(invert_factors([factor])).build_sum(
                Indicator(factor.indices, equal=False)
            )
        elif factor.shift > 0:
            yield negative_term.multiply_by([Factor(factor.head, factor.indices)]).build_sum()


def generate_lower_bound_slacks(
    positive_term: SummedTerm, distributions: IndexDistributions
) -> Iterator[Expression]:
    """Yield the decrease when one or two totals are replaced by parts, or a sum by one term."""
    decompositions = list(_iter_part_total_pairs(positive_term, distributions))
    present = [
        decomposition
        for decomposition in decompositions
        if _has_factor(positive_term, decomposition[0], 1)
        or _has_factor(positive_term, decomposition[1], 1)
    ]
    for chosen in chain(combinations(decompositions, 1), combinations_with_replacement(present, 2)):
        totals = (invert_factors(total) for _, total, _ in chosen)
        yield positive_term.multiply_by(*totals).build_sum(*(others for _, _, others in chosen))
    for pair in combinations(sorted(distributions.free.union(positive_term.summed)), 2):
        if pair[0].side == pair[1].side:
            yield positive_term.build_sum(Indicator(pair, equal=False))
        # The mass that lies at neither of the two.
        used_indices = {*distributions.free, *positive_term.summed}
        fresh_indices = {
            side: allocate_index(side, used_indices)
            for side in sorted({index.side for index in pair})
        }
        rest = SummedTerm(
            divide_factors(
                [distributions.make_mass_factor(*fresh_indices.values())], distributions.total_mass
            ),
            tuple(fresh_indices.values()),
        )
        yield positive_term.build_sum(
            rest.build_sum(*(Indicator((v, fresh_indices[v.side]), equal=False) for v in pair))
        )


def _has_factor(term: SummedTerm, factors: Monomial, sign: int) -> bool:
    return any(
        f[:3] == term_factor[:3] and term_factor.exponent * sign > 0
        for f in factors
        for term_factor in term.factors
    )


def _iter_part_total_pairs(
    term: SummedTerm, distributions: IndexDistributions
) -> Iterator[tuple[Monomial, Monomial, Expression]]:
    """Yield a part, its total, and their difference as the sum of the other parts."""
    if not is_nonnegative(term.factors):
        return
    indices = sorted(distributions.free.union(term.summed))
    fresh_indices = {side: allocate_index(side, set(indices)) for side in (STATE, SIGNAL)}

    def split(part: Factor, index: Index, total: Monomial) -> tuple[Monomial, Monomial, Expression]:
        other = fresh_indices[index.side]
        rest = SummedTerm(forms.relabel([part], {index: other}), (other,))
        return (part,), total, rest.build_sum(Indicator((index, other), equal=False))

    for index in indices:
        for other in (other for other in indices if other.side != index.side):
            yield split(
                distributions.make_mass_factor(index, other),
                index,
                (distributions.make_mass_factor(other),),
            )
        yield split(distributions.make_mass_factor(index), index, distributions.total_mass)
        if distributions.has_prior and index.side == STATE:
            yield split(Factor(PRIOR, (index,)), index, ())
    for side, first in fresh_indices.items():
        pair = first, allocate_index(side, {first, *indices})
        pairs = SummedTerm((forms.make_size_factor(side, -1),), pair).build_sum(
            Indicator(pair, equal=False)
        )
        yield (), (forms.make_size_factor(side),), pairs
