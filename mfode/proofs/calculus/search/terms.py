"""The terms of a claim with named summation indices, for comparison index by index."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import reduce
from itertools import chain, permutations, product
from math import gcd, lcm
from typing import Any, NamedTuple

from mfode.proofs.calculus import compounds, forms
from mfode.proofs.calculus.expansion import factors_to_expression
from mfode.proofs.calculus.expressions import (
    SIGNAL,
    STATE,
    Expression,
    Index,
    Summation,
    allocate_index,
)
from mfode.proofs.calculus.forms import GROUP, POWER, SYMBOL, Factor, Form, Head, Monomial

MAX_INDICES = 5
PRIOR = Head(SYMBOL, r"\pi")


class SummedTerm(NamedTuple):
    """A product of factors, summed over some of their indices, which have ordinary letters."""

    factors: Monomial
    summed: tuple[Index, ...]

    def build_sum(self, *brackets: Any) -> Expression:
        """Return the sum of the product times `brackets`, as an expression."""
        body = factors_to_expression(self.factors, frozenset(self.summed))
        for bracket in brackets:
            body *= bracket
        return Summation(body, self.summed) if self.summed else body

    def multiply_by(self, *others: Iterable[Factor]) -> "SummedTerm":
        """Return the term with the factors `others` inside its sum."""
        return SummedTerm(forms.merge(chain(self.factors, *others)), self.summed)

    def to_form(self) -> Form:
        """Return the normal form of the term."""
        return forms.sum_leaves(
            forms.collect(forms.normalise(self.factors, frozenset(self.summed)))
        )


def invert_factors(factors: Iterable[Factor]) -> Monomial:
    """Return the reciprocal of the product of `factors`."""
    return forms.exponentiate_factors(factors, -1)


def divide_factors(numerator: Iterable[Factor], denominator: Iterable[Factor]) -> Monomial:
    """Divide the product `numerator` by the product `denominator`."""
    return forms.merge(chain(numerator, invert_factors(denominator)))


def is_nonnegative(factors: Iterable[Factor]) -> bool:
    """Return whether the product of `factors` is manifestly non-negative."""
    return all(
        (factor.head.positive and factor.shift >= 0)
        or factor.head == forms.EQUAL
        or factor.exponent % 2 != 1
        for factor in factors
    )


def to_summed_term(monomial: Monomial, free: frozenset[Index]) -> SummedTerm:
    """Convert `monomial` to a term with letters for its bound indices."""
    used_indices = set(free)
    index_map = {
        old: allocate_index(old.side, used_indices)
        for old in sorted(forms.get_bound_indices(monomial))
    }
    return SummedTerm(forms.merge(forms.relabel(monomial, index_map)), tuple(index_map.values()))


def iter_signed_terms(form: Form, free: frozenset[Index]) -> Iterator[tuple[SummedTerm, Fraction]]:
    """Yield the terms of `form`, with its partial fractions recombined.

    Partial fractions hide signs: the positive 1/(V (V + 1)) is 1/V − 1/(V + 1).
    """

    def get_pole_key(factor: Factor) -> tuple[Any, ...]:
        return factor.head, *(index.side for index in factor.indices)

    def split_poles(factors: Monomial) -> tuple[Monomial, Monomial]:
        rest = [factor for factor in factors if get_pole_key(factor) not in poles]
        return forms.merge(rest), divide_factors(factors, rest)

    poles = {get_pole_key(factor) for factor in chain(*form) if factor.shift}
    summands: dict[SummedTerm, Form] = defaultdict(dict)
    for monomial, coefficient in form.items():
        term = to_summed_term(monomial, free)
        if not poles or len(term.summed) > MAX_INDICES:
            yield term, coefficient
            continue
        orders = iter_matchings(term.summed, term.summed)
        shared, pole_factors = min(
            split_poles(forms.relabel(term.factors, index_map)) for index_map in orders
        )
        summands[SummedTerm(shared, tuple(sorted(term.summed)))][pole_factors] = coefficient
    for term, summand in summands.items():
        constant, factors = compounds.factorise_form(summand)
        numerator_forms = [
            forms.exponentiate_form(base, power) for base, power in factors if power > 0
        ]
        denominator_factors = [
            forms.exponentiate_factors(next(iter(compounds.invert(base))), -power)
            for base, power in factors
            if power < 0
        ]
        for monomial, value in reduce(forms.multiply_forms, numerator_forms, forms.UNIT).items():
            yield term.multiply_by(monomial, *denominator_factors), constant * value


def iter_matchings(first: Iterable[Index], second: Iterable[Index]) -> Iterator[dict[Index, Index]]:
    """Yield each maximal matching of `first` with `second` that pairs indices of the same side."""
    by_side = []
    for side in (STATE, SIGNAL):
        old, new = (
            [index for index in indices if index.side == side] for indices in (first, second)
        )
        if len(old) <= len(new):
            by_side.append([list(zip(old, to, strict=True)) for to in permutations(new, len(old))])
        else:
            by_side.append([list(zip(of, new, strict=True)) for of in permutations(old, len(new))])
    return (dict(states + signals) for states, signals in product(*by_side))


def match_power(factors: Monomial) -> tuple[Monomial, Form] | None:
    """Write a product of positive factors as u^a, with coprime integer exponents in u."""
    exponents: dict[Factor, Form] = defaultdict(dict)
    for factor in factors:
        is_symbolic = factor.head.kind == POWER
        ((base,),) = compounds.get_content(factor) if is_symbolic else [(Factor(*factor[:3]),)]
        exponents[base][factor.head.raised_to] = Fraction(factor.exponent)
    if not exponents or not all(base.head.positive for base in exponents):
        return None
    # The exponent of an entry x_ij, if there is one, is taken to be positive.
    unit = exponents[max(exponents, key=lambda base: (len(base.indices), base))]
    key = next(iter(unit))
    ratios = {base: exponent.get(key, 0) / unit[key] for base, exponent in exponents.items()}
    if any(exponents[b] != dict(forms.scale_terms(unit.items(), r)) for b, r in ratios.items()):
        return None
    step = compute_rational_gcd(ratios.values())
    u = forms.merge(base._replace(exponent=ratio / step) for base, ratio in ratios.items())
    return u, dict(forms.scale_terms(unit.items(), step))


def compute_rational_gcd(numbers: Iterable[Fraction]) -> Fraction:
    """Return the largest fraction of which all `numbers` are integer multiples."""
    numerators, denominators = zip(*(number.as_integer_ratio() for number in numbers), strict=True)
    return Fraction(gcd(*numerators), lcm(*denominators))


def iter_group_expansions(
    positive_term: SummedTerm, negative_term: SummedTerm, free: frozenset[Index]
) -> Iterator[SummedTerm]:
    """Yield `positive_term`, and its product with G/G for each sum G dividing `negative_term`."""
    yield positive_term
    for group in negative_term.factors:
        if group.head.kind == GROUP and group.exponent == -1 and free.issuperset(group.indices):
            for monomial in compounds.get_content(group):
                part = to_summed_term(monomial, free.union(positive_term.summed))
                extended = SummedTerm(positive_term.factors, positive_term.summed + part.summed)
                yield extended.multiply_by(part.factors, [group])


def cancel_groups(form: Form, free: frozenset[Index]) -> Form:
    """Cancel each sum in `form` against a group that contains it, as in H/H."""
    return forms.collect(
        term
        for monomial, coefficient in form.items()
        for term in forms.scale_terms(_cancel_monomial_groups(monomial, free).items(), coefficient)
    )


def _cancel_monomial_groups(monomial: Monomial, free: frozenset[Index]) -> Form:
    if any(factor.head.kind == GROUP and factor.exponent < 0 for factor in monomial):
        term = to_summed_term(monomial, free)
        for group in (f for f in term.factors if f.head.kind == GROUP and f.exponent < 0):
            (content, multiple), *others = compounds.get_content(group).items()
            outside = [factor for factor in content if not forms.get_bound_indices([factor])]
            inner = frozenset(term.summed).difference(group.indices)
            for branch in [] if others else forms.find_components(term.factors, inner):
                branch_indices = inner & forms.get_indices(branch)
                if not branch_indices:
                    continue
                branch_term = SummedTerm((*branch, *outside), tuple(branch_indices))
                if branch_term.to_form() == {content: 1}:
                    factors = divide_factors(
                        (*term.factors, Factor(*group[:3])), (*branch, *outside)
                    )
                    rest = SummedTerm(factors, tuple(set(term.summed) - branch_indices)).to_form()
                    return cancel_groups(dict(forms.scale_terms(rest.items(), 1 / multiple)), free)
    return {monomial: Fraction(1)}


class IndexDistributions:
    """The distributions over a claim's indices, by which a term can be summed over one more."""

    def __init__(self, distribution: str, has_prior: bool, free: frozenset[Index]) -> None:
        self.head, self.has_prior, self.free = Head(SYMBOL, distribution), has_prior, free
        self.total_mass: Monomial = (Factor(Head(SYMBOL, "T")),) if distribution == "V" else ()

    def make_mass_factor(self, *indices: Index) -> Factor:
        """Return an entry or a marginal of x, or of V."""
        return Factor(self.head, tuple(sorted(indices, key=lambda index: index.side != STATE)))

    def list_conditionals(self, new: Iterable[Index], given: Iterable[Index]) -> list[Monomial]:
        """Return products that sum to 1 over the `new` indices, conditional on `given`."""
        new, given = sorted(new), self.free.union(given)
        conditionals: dict[Monomial, None] = {} if new else {(): None}
        for index in new:
            options = [
                divide_factors(
                    [self.make_mass_factor(index, other)], [self.make_mass_factor(other)]
                )
                for other in sorted(given)
                if other.side != index.side
            ]
            options += [
                divide_factors([self.make_mass_factor(index)], self.total_mass),
                (forms.make_size_factor(index.side, -1),),
            ]
            if self.has_prior and index.side == STATE:
                options.append((Factor(PRIOR, (index,)),))
            later = self.list_conditionals(set(new) - {index}, given | {index})
            conditionals.update(
                dict.fromkeys(forms.merge(a + b) for a, b in product(options, later))
            )
        return list(conditionals)

    def align_terms(
        self, first: SummedTerm, second: SummedTerm
    ) -> Iterator[tuple[SummedTerm, SummedTerm]]:
        """Yield each rewriting of two terms as sums over the same indices."""
        for index_map in iter_matchings(second.summed, first.summed):
            used_indices = {*self.free, *first.summed}
            extra = {
                old: allocate_index(old.side, used_indices)
                for old in second.summed
                if old not in index_map
            }
            missing = set(first.summed).difference(index_map.values())
            summed = (*first.summed, *extra.values())
            if len(summed) > MAX_INDICES or len(missing) + len(extra) > 2:
                return
            relabelled = SummedTerm(forms.relabel(second.factors, index_map | extra), summed)
            for one, other in product(
                self.list_conditionals(extra.values(), first.summed),
                self.list_conditionals(missing, set(summed) - missing),
            ):
                yield (
                    SummedTerm(first.factors, summed).multiply_by(one),
                    relabelled.multiply_by(other),
                )
