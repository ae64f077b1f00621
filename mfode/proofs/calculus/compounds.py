"""Reciprocals, logarithms and real powers of forms.

A *form* is a sum in the normal form of `forms`. A *group* is a parenthesised sum treated as one
variable. An *indicator* is 1 if two indices are equal, and 0 otherwise. A form is *manifestly
positive* if it is non-empty and has only positive coefficients and factors.

The argument is split into cases by its indicators, then factorised. A factor a + c in one variable
goes into partial fractions. Any other factor is opaque, and becomes a new variable: a group, or a
logarithm. A real power u^(c + k a) is u^c times the k-th power of a new variable u^a.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import chain, permutations, product

from flint import fmpz

from mfode.errors import InputError
from mfode.proofs.calculus import forms
from mfode.proofs.calculus.expressions import SIGNAL, STATE, Index
from mfode.proofs.calculus.forms import EQUAL, GROUP, LOGARITHM, POWER, SYMBOL, Factor, Form, Head
from mfode.proofs.rational import Polynomial, Ring, factorise

Factorisation = tuple[Fraction, list[tuple[Form, int]]]
_MAX_PERMUTED_INDICES = 4


def is_positive(form: Form) -> bool:
    """Return whether `form` is manifestly positive."""
    return bool(form) and all(
        coefficient > 0 and all(factor.head.positive and factor.shift >= 0 for factor in monomial)
        for monomial, coefficient in form.items()
    )


def invert(form: Form) -> Form:
    """Return 1 divided by `form`."""
    return _apply_by_cases(forms.sum_leaves(form), _invert_case)


def take_logarithm(form: Form) -> Form:
    """Return the logarithm of `form`."""
    return _apply_by_cases(forms.sum_leaves(form), _take_case_logarithm)


def raise_to_real_power(form: Form, exponent: Form) -> Form:
    """Raise the positive `form` to the constant `exponent`."""
    return _apply_by_cases(forms.sum_leaves(form), lambda case: _exponentiate_case(case, exponent))


def to_variable(form: Form) -> Factor:
    """Return one factor that equals `form`: its only factor, or else a group."""
    match list(form.items()):
        case [((Factor(shift=0) as factor,), 1)] if not forms.get_bound_indices([factor]):
            return factor
    return _make_opaque_factor(GROUP, form)


def expand_integer_groups(form: Form) -> Form:
    """Expand each group at free indices whose exponent has reached 1, as in √H √H."""
    for group in chain.from_iterable(form):
        if (
            group.head.kind == GROUP
            and group.exponent >= 1
            and not forms.get_bound_indices([group])
        ):
            terms_with_group = {
                monomial: value for monomial, value in form.items() if group in monomial
            }
            terms_over_group = forms.multiply_forms(
                terms_with_group, {(group._replace(exponent=-1),): Fraction(1)}
            )
            correction = forms.subtract(
                terms_with_group, forms.multiply_forms(terms_over_group, get_content(group))
            )
            return expand_integer_groups(forms.subtract(form, correction))
    return form


def get_content(factor: Factor) -> Form:
    """Return the form inside a group, logarithm or power, at the indices of `factor`.

    The indices must be free.
    """
    index_map = {
        _make_placeholder(index, position): index for position, index in enumerate(factor.indices)
    }
    return forms.rename_indices(dict(factor.head.content), index_map)


def is_zero_over_common_denominator(form: Form, distribution: str) -> bool:
    """Return True if `form` cancels to 0 over a common denominator; False is inconclusive.

    The denominators contain groups, such as H, N_i or x_i + x_k. All terms are written as one sum
    over the indices inside those groups. The summand is symmetrised in those indices and multiplied
    by the groups. If that product is zero, then so is `form`.
    """

    def distribute_uniformly(index: Index) -> list[Factor]:
        return [forms.make_size_factor(index.side, -1)]

    def distribute_by_share(index: Index) -> list[Factor]:
        total = [Factor(Head(SYMBOL, "T"), exponent=-1)] if distribution == "V" else []
        return [Factor(Head(SYMBOL, distribution), (index,)), *total]

    if not any(factor.head.kind == GROUP for factor in chain.from_iterable(form)):
        return False
    summands = (
        forms.collect(_symmetrise_summand(form, distribute))
        for distribute in (distribute_uniformly, distribute_by_share)
    )
    return any(not _clear_denominators(summand) for summand in summands)


def _symmetrise_summand(form: Form, distribute: Callable[[Index], list[Factor]]) -> forms.Terms:
    """Yield the terms of a multiple of the summand of `form`, symmetrised in its group indices.

    A term that lacks one of those indices is multiplied by ``distribute(index)``, a product of
    factors whose sum over that index is 1.
    """
    group_indices = {
        monomial: sorted(forms.get_bound_indices(f for f in monomial if f.head.kind == GROUP))
        for monomial in form
    }
    shared_indices = [
        [
            Index(side, f"*{position}")
            for position in range(
                max(
                    sum(index.side == side for index in indices)
                    for indices in group_indices.values()
                )
            )
        ]
        for side in (STATE, SIGNAL)
    ]
    if sum(map(len, shared_indices)) > _MAX_PERMUTED_INDICES:
        yield from form.items()
        return
    for monomial, coefficient in form.items():
        for states, signals in product(*map(permutations, shared_indices)):
            unused_indices = {STATE: list(states), SIGNAL: list(signals)}
            index_map = {
                index: unused_indices[index.side].pop() for index in group_indices[monomial]
            }
            padding = [
                factor for index in chain(*unused_indices.values()) for factor in distribute(index)
            ]
            factors = (*forms.relabel(monomial, index_map), *padding)
            yield from forms.scale_terms(
                forms.normalise(factors, forms.get_bound_indices(factors)), coefficient
            )


def _clear_denominators(form: Form) -> Form:
    """Multiply `form` by each group in its denominators that has no bound index."""
    while True:
        groups = [
            factor
            for factor in chain.from_iterable(form)
            if factor.head.kind == GROUP
            and factor.exponent < 0
            and not forms.get_bound_indices([factor])
        ]
        if not groups:
            return form
        group = min(groups, key=lambda factor: factor.exponent)
        content = get_content(group)
        if not forms.sum_leaves(content):
            raise InputError(
                "the expression divides by zero: the denominator of one of its terms simplifies "
                "to 0"
            )
        terms_with_group = {
            monomial: value
            for monomial, value in form.items()
            if any(factor[:2] == group[:2] and factor.exponent < 0 for factor in monomial)
        }
        terms_times_group = forms.multiply_forms(
            terms_with_group, {(group._replace(exponent=1),): Fraction(1)}
        )
        other_terms_times_group = expand_integer_groups(
            forms.multiply_forms(forms.subtract(form, terms_with_group), content)
        )
        form = forms.sum_leaves(
            forms.collect(chain(terms_times_group.items(), other_terms_times_group.items()))
        )


def _apply_by_cases(
    form: Form, function: Callable[[Form], Form], is_indicator_case: bool = False
) -> Form:
    """Apply `function` separately to the cases 0 and 1 of each indicator in `form`."""
    indicator = next((factor for factor in chain.from_iterable(form) if factor.head == EQUAL), None)
    if indicator is None:
        if not form:
            raise InputError("the expression divides by zero or takes the logarithm of zero")
        # The result evaluates each case's formula at all indices, so it must be defined at all.
        if is_indicator_case and not all(is_positive(base) for base, _ in factorise_form(form)[1]):
            raise InputError(
                "a denominator or logarithm with an indicator must be manifestly positive, that "
                "is, have only positive coefficients and factors, whether or not the indices are "
                "equal"
            )
        return function(form)
    first_index, second_index = indicator.indices
    without_indicator = {
        monomial: value for monomial, value in form.items() if indicator not in monomial
    }
    unequal_case = _apply_by_cases(without_indicator, function, is_indicator_case=True)
    equal_case = _apply_by_cases(
        forms.rename_indices(form, {second_index: first_index}), function, is_indicator_case=True
    )
    correction = forms.multiply_forms(
        {(indicator,): Fraction(1)}, forms.subtract(equal_case, unequal_case)
    )
    return forms.collect(chain(unequal_case.items(), correction.items()))


def _invert_case(form: Form) -> Form:
    constant, factors = factorise_form(form)
    result: Form = {(): 1 / constant}
    for base, exponent in factors:
        part = (
            forms.exponentiate_form(base, -exponent)
            if exponent < 0
            else _build_negative_power(base, -exponent)
        )
        result = forms.multiply_forms(result, part)
    return result


def _build_negative_power(base: Form, exponent: int) -> Form:
    match [(monomial, value) for monomial, value in base.items() if monomial]:
        case [((Factor(exponent=1) as variable,), 1)] if not forms.get_bound_indices([variable]):
            return {(variable._replace(shift=base.get((), 0), exponent=exponent),): Fraction(1)}
    return {forms.merge(forms.exponentiate_factors([to_variable(base)], exponent)): Fraction(1)}


def _exponentiate_case(form: Form, exponent: Form) -> Form:
    bases = _find_positive_factors(form)
    if bases is None:
        variables = [_make_opaque_factor(GROUP, form)]
    else:
        variables = [
            v
            for base, power in bases
            for v in forms.exponentiate_factors([to_variable(base)], power)
        ]
    factors: list[Factor] = []
    for variable, (monomial, multiple) in product(variables, exponent.items()):
        if monomial:
            opaque_factor = _make_opaque_factor(
                POWER, {(variable._replace(exponent=1),): Fraction(1)}
            )
            head = opaque_factor.head._replace(positive=True, raised_to=monomial)
            factors.append(
                Factor(head, opaque_factor.indices, exponent=variable.exponent * multiple)
            )
        else:
            factors += forms.exponentiate_factors([variable], multiple)
    return expand_integer_groups(forms.collect(forms.normalise(tuple(factors), frozenset())))


def _take_case_logarithm(form: Form) -> Form:
    factors = _find_positive_factors(form)
    if factors is None:
        return {(_make_opaque_factor(LOGARITHM, form),): Fraction(1)}
    return forms.collect(
        ((_make_opaque_factor(LOGARITHM, base),), Fraction(power)) for base, power in factors
    )


def _find_positive_factors(form: Form) -> list[tuple[Form, int]] | None:
    """Return primes and irreducible forms with exponents, if all are manifestly positive."""
    constant, factors = factorise_form(form)
    if constant < 0 or not all(is_positive(base) for base, _ in factors):
        return None
    prime_powers = compute_prime_powers(constant)
    return factors + [({(): Fraction(p)}, power) for p, power in prime_powers.items()]


def compute_prime_powers(fraction: Fraction) -> Counter[int]:
    """Return the prime exponents of a positive fraction, not splitting products of large primes."""
    powers: Counter[int] = Counter()
    for integer, sign in ((fraction.numerator, 1), (fraction.denominator, -1)):
        for prime, power in fmpz(integer).factor_smooth(24):
            powers[int(prime)] += sign * int(power)
    return powers


def _make_opaque_factor(kind: str, form: Form) -> Factor:
    """Create a variable that represents `form`, or its logarithm."""
    free_indices = sorted(
        index for index in forms.get_indices(chain(*form)) if not forms.is_bound(index)
    )

    def generate_labellings() -> Iterator[Factor]:
        for order in (
            permutations(free_indices)
            if len(free_indices) <= _MAX_PERMUTED_INDICES
            else [tuple(free_indices)]
        ):
            index_map = {
                index: _make_placeholder(index, position) for position, index in enumerate(order)
            }
            content = tuple(sorted(forms.rename_indices(form, index_map).items()))
            yield Factor(Head(kind, "", kind == GROUP and is_positive(form), content), order)

    return min(generate_labellings())


def _make_placeholder(index: Index, position: int) -> Index:
    return Index(index.side, f"@{position}")


def factorise_form(form: Form) -> Factorisation:
    """Return a constant, and irreducible forms with exponents. A form with sums is not split."""
    factors = set(chain.from_iterable(form))
    if forms.get_bound_indices(factors):
        constant = abs(form[max(form)])
        return constant, [(dict(forms.scale_terms(form.items(), 1 / constant)), 1)]
    # The fractional part of a power counts as a variable of its own.
    roots = {f: Factor(f.head, f.indices, 0, f.exponent % 1) for f in factors if f.exponent % 1}
    variables = sorted({Factor(f.head, f.indices) for f in factors}.union(roots.values()))
    ring = Ring(len(variables) + 1)
    values = dict(zip(variables, ring.variables, strict=False))
    terms = []
    for monomial, coefficient in form.items():
        term = ring.convert(coefficient)
        for factor in monomial:
            base = values[Factor(factor.head, factor.indices)] + factor.shift
            term *= base ** (factor.exponent // 1)
            if factor in roots:
                term *= values[roots[factor]]
        terms.append(term)

    def to_form(polynomial: Polynomial) -> Form:
        total = []
        for exponents, coefficient in polynomial.terms():
            term: Form = {(): Fraction(int(coefficient.p), int(coefficient.q))}
            for variable, exponent in zip(variables, exponents, strict=False):
                term = forms.multiply_forms(
                    term, forms.exponentiate_form(_expand_variable(variable), int(exponent))
                )
            total.append(term.items())
        return forms.collect(chain(*total))

    denominator, numerator = ring.sum_all(terms).fraction
    leading_coefficient, numerator_factors = factorise(numerator)
    denominator_factors = [
        (ring.factors[factor_index], -exponent) for factor_index, exponent in denominator
    ]
    parts = [
        (to_form(base), exponent) for base, exponent in numerator_factors + denominator_factors
    ]
    return Fraction(int(leading_coefficient.p), int(leading_coefficient.q)), parts


def _expand_variable(variable: Factor) -> Form:
    return expand_integer_groups({(variable,): Fraction(1)})
