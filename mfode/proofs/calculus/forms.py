"""The normal form of a sum: rational multiples of canonical monomials.

A monomial is a product of factors, summed over its bound indices: a small graph, with a factor on
each edge and vertex. Three things make its form unique. Powers of one variable are in partial
fractions. Indicators are resolved, by merging the indices that they equate. And bound indices are
numbered canonically. `sum_leaves` then applies the relations Σ_j x_ij = x_i and Σ_i x_i = 1.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import chain, groupby, pairwise, permutations, product
from math import comb, factorial, prod
from typing import Any, NamedTuple

from mfode.errors import LimitError
from mfode.proofs.calculus.expressions import SIZES, STATE, Index, T

MAX_TERMS = 20_000
MAX_LABELLINGS = 20_000
MAX_POLE_DEGREE = 100
_BOUND_PREFIX = "#"

SYMBOL, INDICATOR, LOGARITHM, GROUP, POWER = "symbol", "indicator", "logarithm", "group", "power"


class Head(NamedTuple):
    """What a factor is a power of.

    A logarithm, or an opaque group, contains a form. So does a symbolic power, which raises
    it to the monomial `raised_to`. A parameter has `bounds`.
    """

    kind: str
    name: str = ""
    positive: bool = True
    content: tuple[Any, ...] = ()
    raised_to: tuple[Any, ...] = ()
    bounds: tuple[Fraction | float, ...] = ()


class Factor(NamedTuple):
    """(head[indices] + shift) ** exponent. Only a negative integer exponent comes with a shift."""

    head: Head
    indices: tuple[Index, ...] = ()
    shift: Fraction | int = 0
    exponent: Any = 1  # An int, or a Fraction that is not an integer.


Monomial = tuple[Factor, ...]
Form = dict[Monomial, Fraction]
Terms = Iterable[tuple[Monomial, Fraction]]

EQUAL = Head(INDICATOR, positive=False)
UNIT: Form = {(): Fraction(1)}
# The total of each distribution over all its indices.
_TOTALS = {
    Head(SYMBOL, "x"): (),
    Head(SYMBOL, r"\pi"): (),
    Head(SYMBOL, "V"): (Factor(Head(SYMBOL, T.name)),),
}


def is_bound(index: Index) -> bool:
    """Return whether a monomial sums over `index`."""
    return index.name.startswith(_BOUND_PREFIX)


def get_indices(factors: Iterable[Factor]) -> set[Index]:
    """Return all the indices in `factors`."""
    return {index for factor in factors for index in factor.indices}


def get_bound_indices(factors: Iterable[Factor]) -> frozenset[Index]:
    """Return the bound indices in `factors`."""
    return frozenset(filter(is_bound, get_indices(factors)))


def make_size_factor(side: str, exponent: int = 1) -> Factor:
    """Return a power of M1 or M2, according to `side`."""
    return Factor(Head(SYMBOL, SIZES[side].name), exponent=exponent)


def collect(terms: Terms) -> Form:
    """Add up like terms."""
    form: Form = {}
    for monomial, coefficient in terms:
        earlier = form.get(monomial)
        form[monomial] = coefficient if earlier is None else earlier + coefficient
    return {monomial: coefficient for monomial, coefficient in form.items() if coefficient}


def scale_terms(terms: Terms, multiple: Fraction | int) -> Terms:
    """Multiply `terms` by the number `multiple`."""
    if multiple == 1:
        return terms
    return ((monomial, coefficient * multiple) for monomial, coefficient in terms)


def subtract(left: Form, right: Form) -> Form:
    """Return the difference of two forms."""
    return collect(chain(left.items(), scale_terms(right.items(), -1)))


def multiply_forms(left: Form, right: Form) -> Form:
    """Return the product of two forms."""
    if len(left) * len(right) > MAX_TERMS:
        raise LimitError(f"the sum calculus is limited to products of {MAX_TERMS:,} terms")
    terms: list[Terms] = []
    for second, second_coefficient in right.items():
        disjoint = relabel(
            second, {old: Index(old.side, old.name + "'") for old in get_bound_indices(second)}
        )
        for first, first_coefficient in left.items():
            joined = normalise(first + disjoint, get_bound_indices(first + disjoint))
            terms.append(scale_terms(joined, first_coefficient * second_coefficient))
    return collect(chain.from_iterable(terms))


def exponentiate_form(form: Form, exponent: int) -> Form:
    """Raise `form` to a non-negative integer `exponent`."""
    result = UNIT
    for _ in range(exponent):
        result = multiply_forms(result, form)
    return result


def merge(factors: Iterable[Factor]) -> Monomial:
    """Sort `factors`, and add the exponents of each base."""
    powers: dict[tuple[Any, ...], Any] = defaultdict(int)
    for factor in factors:
        powers[factor[:3]] += factor.exponent
    return tuple(
        sorted(
            Factor._make((*base, exponent if exponent % 1 else int(exponent)))
            for base, exponent in powers.items()
            if exponent
        )
    )


def exponentiate_factors(factors: Iterable[Factor], exponent: Fraction | int) -> Monomial:
    """Multiply the exponents of `factors` by `exponent`, without normalising."""
    return tuple(Factor(*factor[:3], factor.exponent * exponent) for factor in factors)


def sum_over(form: Form, indices: Iterable[Index]) -> Form:
    """Sum `form` over the free `indices`."""
    return collect(
        term
        for monomial, coefficient in form.items()
        for term in scale_terms(
            normalise(monomial, get_bound_indices(monomial).union(indices)), coefficient
        )
    )


def rename_indices(form: Form, index_map: Mapping[Index, Index]) -> Form:
    """Rename the free indices of `form` according to `index_map`."""
    return collect(
        term
        for monomial, coefficient in form.items()
        for term in scale_terms(
            normalise(relabel(monomial, index_map), get_bound_indices(monomial)), coefficient
        )
    )


def sum_leaves(form: Form) -> Form:
    """Sum out each index that occurs just once, in a first power of x, V or π."""
    return collect(
        term
        for monomial, coefficient in form.items()
        for term in scale_terms(_sum_monomial_leaves(monomial), coefficient)
    )


def relabel(factors: Iterable[Factor], index_map: Mapping[Index, Index]) -> Monomial:
    """Replace the indices of `factors` according to `index_map`, without normalising."""
    return tuple(
        Factor(head, tuple(map(index_map.get, indices, indices)), shift, exponent)
        for head, indices, shift, exponent in factors
    )


@lru_cache(maxsize=2**16)
def normalise(factors: Monomial, bound: frozenset[Index]) -> tuple[tuple[Monomial, Fraction], ...]:
    """Return the terms of the normal form of a product summed over `bound`."""
    factors, bound = _resolve_indicators(factors, bound)
    terms: list[tuple[Monomial, Fraction]] = []
    for merged, coefficient in _merge_powers(factors):
        unused = [make_size_factor(index.side) for index in bound - get_indices(merged)]
        if unused:
            terms.extend(
                scale_terms(normalise((*merged, *unused), bound & get_indices(merged)), coefficient)
            )
        else:
            terms.append((_number_bound_indices(merged, bound), coefficient))
    return tuple(terms)


def _sum_monomial_leaves(monomial: Monomial) -> Terms:
    bound = get_bound_indices(monomial)
    occurrences = [index for factor in monomial for index in factor.indices]
    for position, factor in enumerate(monomial):
        if factor.head not in _TOTALS or factor.exponent != 1:
            continue
        for leaf in factor.indices:
            if leaf in bound and occurrences.count(leaf) == 1:
                others = tuple(index for index in factor.indices if index != leaf)
                summed = (Factor(factor.head, others),) if others else _TOTALS[factor.head]
                remaining_factors = (*monomial[:position], *summed, *monomial[position + 1 :])
                return sum_leaves(collect(normalise(remaining_factors, bound - {leaf}))).items()
    return [(monomial, Fraction(1))]


def _resolve_indicators(
    factors: Monomial, bound: frozenset[Index]
) -> tuple[Monomial, frozenset[Index]]:
    """Use one name for indices that are equal. Only free indices keep an indicator."""
    classes = find_components([factor for factor in factors if factor.head == EQUAL], None)
    if not classes:
        return factors, bound
    index_map, kept = {}, []
    for linked in classes:
        first, *others = sorted(get_indices(linked), key=lambda index: (index in bound, index))
        index_map.update(dict.fromkeys(others, first))
        kept += [Factor(EQUAL, (first, other)) for other in others if other not in bound]
    remaining_factors = relabel((factor for factor in factors if factor.head != EQUAL), index_map)
    return (*remaining_factors, *kept), bound.difference(index_map)


def _merge_powers(factors: Monomial) -> Iterator[tuple[Monomial, Fraction]]:
    """Leave one factor for each variable, by partial fractions where it has several poles.

    A positive power of a shifted variable, as a quotient of monomials can hold, is expanded.
    """
    merged = merge(factors)
    integer_powers = [
        Factor(*factor[:3], factor.exponent // 1) for factor in merged if factor.exponent // 1
    ]
    for factor in integer_powers:
        if factor.shift and factor.exponent > 0:
            others = (*merged, *exponentiate_factors([factor], -1))
            for degree in range(factor.exponent + 1):
                term = (*others, factor._replace(shift=0, exponent=degree))
                shift_power = factor.shift ** (factor.exponent - degree)
                multiple = comb(factor.exponent, degree) * shift_power
                yield from scale_terms(_merge_powers(term), multiple)
            return
    for first, second in pairwise(integer_powers):
        if first[:2] == second[:2]:
            others = (*merged, *exponentiate_factors((first, second), -1))
            for pair, multiple in _expand_partial_fractions(first, second).items():
                yield from scale_terms(_merge_powers(others + pair), multiple)
            return
    yield merged, Fraction(1)


@lru_cache(maxsize=2**12)
def _expand_partial_fractions(first: Factor, second: Factor) -> Form:
    """Expand (a + c)^k (a + d)^l as a sum of single powers, using the difference d − c.

    At most one of k and l is positive.
    """
    if not (first.exponent and second.exponent):
        return {(first if first.exponent else second,): Fraction(1)}
    if abs(first.exponent) + abs(second.exponent) > MAX_POLE_DEGREE:
        raise LimitError(f"partial fractions are limited to degree {MAX_POLE_DEGREE}")
    if second.exponent > 0:
        first, second = second, first

    def expand_adjusted(first_by: int, second_by: int, multiple: Fraction | int) -> Terms:
        pair = (
            first._replace(exponent=first.exponent + first_by),
            second._replace(exponent=second.exponent + second_by),
        )
        return scale_terms(_expand_partial_fractions(*pair).items(), multiple)

    shift_difference = Fraction(second.shift - first.shift)
    if first.exponent > 0:
        return collect(chain(expand_adjusted(-1, 1, 1), expand_adjusted(-1, 0, -shift_difference)))
    return collect(
        chain(
            expand_adjusted(0, 1, 1 / shift_difference),
            expand_adjusted(1, 0, -1 / shift_difference),
        )
    )


def find_components(
    factors: Iterable[Factor], links: frozenset[Index] | None
) -> list[list[Factor]]:
    """Group `factors` connected through the indices `links`, or through any index if None."""
    groups: list[tuple[set[Index], list[Factor]]] = []
    for factor in factors:
        local_indices = set(factor.indices) if links is None else set(factor.indices) & links
        members, disjoint = [factor], []
        for indices, others in groups:
            if local_indices.isdisjoint(indices):
                disjoint.append((indices, others))
            else:
                local_indices |= indices
                members += others
        groups = [*disjoint, (local_indices, members)]
    return [members for _, members in groups]


def _make_bound_index(side: str, number: int) -> Index:
    return Index(side, f"{_BOUND_PREFIX}{number:03}")


def _number_bound_indices(factors: Monomial, bound: frozenset[Index]) -> Monomial:
    """Number the bound indices canonically, one connected component after another."""
    components = sorted(
        _find_canonical_labelling(tuple(sorted(component)), bound & get_indices(component))
        for component in find_components(factors, bound)
    )
    numbered: list[Factor] = []
    for component in components:
        start = len(get_bound_indices(numbered))
        local_indices = sorted(get_bound_indices(component), key=get_index_sort_key)
        index_map = {
            old: _make_bound_index(old.side, number)
            for number, old in enumerate(local_indices, start)
        }
        numbered += relabel(component, index_map)
    return tuple(sorted(numbered))


def get_index_sort_key(index: Index) -> tuple[bool, str]:
    """Return a sort key: state indices before signal indices, and then by name."""
    return index.side != STATE, index.name


@lru_cache(maxsize=2**16)
def _find_canonical_labelling(component: Monomial, bound: frozenset[Index]) -> Monomial:
    """Return the minimal labelling. Only indices with equal signatures are permuted."""

    def compute_signature(index: Index) -> tuple[Any, ...]:
        index_map = {
            other: Index(other.side, _BOUND_PREFIX * (1 + (other == index))) for other in bound
        }
        return index.side, sorted(relabel((f for f in component if index in f.indices), index_map))

    equivalence_classes = [
        list(group) for _, group in groupby(sorted(bound, key=compute_signature), compute_signature)
    ]
    if prod(factorial(len(group)) for group in equivalence_classes) > MAX_LABELLINGS:
        raise LimitError(
            "a term of the expression sums over too many interchangeable indices: it has more "
            f"than {MAX_LABELLINGS:,} labellings"
        )

    def apply_labelling(order: Iterable[Index]) -> Monomial:
        index_map = {old: _make_bound_index(old.side, number) for number, old in enumerate(order)}
        return tuple(sorted(relabel(component, index_map)))

    return min(
        apply_labelling(chain(*orders))
        for orders in product(*map(permutations, equivalence_classes))
    )
