"""A linear program that writes a claim as a sum of non-negative summands.

Each summand is one column, and each monomial of the normal form is one row. Floats only select the
columns. Their coefficients are then computed exactly.
"""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, combinations_with_replacement, product
from math import inf

from flint import fmpq, fmpq_mat

from mfode.errors import InputError, LimitError
from mfode.proofs.calculus import forms
from mfode.proofs.calculus.domains import find_domain_conditions, is_defined_wherever
from mfode.proofs.calculus.expansion import Expander, factors_to_expression, form_to_expression
from mfode.proofs.calculus.expressions import Addition, Expression, Number, T, add, multiply
from mfode.proofs.calculus.forms import Factor, Form, Head, Monomial
from mfode.proofs.calculus.search import candidate_terms
from mfode.proofs.calculus.search.terms import (
    PRIOR,
    IndexDistributions,
    SummedTerm,
    cancel_groups,
    divide_factors,
    is_nonnegative,
    iter_group_expansions,
    iter_signed_terms,
)
from mfode.proofs.calculus.signs import find_nonnegativity_reasons

# Work is counted in products of terms. Aligning two terms costs about this many.
_ALIGNMENT_COST = 3
_MAX_PARAMETER_DEGREE = 3
_NEGATIVE_TERMS_PER_BATCH = 12
_MAX_ROW_WEIGHT = Fraction(10**6)

CandidateBatch = Iterator[Expression | None]


class CertificateSearch:
    """A deterministic search for a manifestly non-negative form of `difference`."""

    def __init__(self, difference: Expression) -> None:
        self.difference, self.free = difference, difference.free
        expander = Expander(difference)
        self.target = cancel_groups(expander.reduce(difference), self.free)
        has_prior = any(factor.head == PRIOR for factor in chain(*self.target))
        self.distributions = IndexDistributions(expander.distribution, has_prior, self.free)
        self.multipliers = list(self._generate_multipliers())
        self.work = 0
        self.summands: dict[frozenset[tuple[Monomial, Fraction]], tuple[Form, Expression]] = {}
        self.positive_terms: dict[SummedTerm, Fraction] = {}
        self._batches = self._generate_batches()
        self._current_batch: CandidateBatch | None = next(self._batches)

    def run(self, max_work: int) -> Expression | None:
        """Return a certificate, or None once the total work of all calls has reached `max_work`."""
        while self._current_batch is not None and self.work < max_work:
            previous_count = len(self.summands)
            for summand in self._current_batch:
                self._add_summand(summand)
                if self.work >= max_work:
                    break
            else:
                self._current_batch = next(self._batches, None)
            if (len(self.summands) > previous_count or not previous_count) and (
                certificate := self._solve()
            ):
                return certificate
        return None

    def _generate_batches(self) -> Iterator[CandidateBatch]:
        """Yield batches of candidate summands, the likeliest first.

        A positive term of a summand must be cancelled, so it becomes a new negative term.
        """
        negative_terms: dict[SummedTerm, Fraction] = {}
        for term, coefficient in iter_signed_terms(self.target, self.free):
            base_term = SummedTerm(_drop_parameters(term.factors), term.summed)
            if is_nonnegative(base_term.factors) and (coefficient > 0 or base_term != term):
                self.positive_terms[base_term] = abs(coefficient)
            if not is_nonnegative(term.factors) or coefficient < 0 or base_term != term:
                negative_terms[base_term] = abs(coefficient)
        distributions = self.distributions
        target = self.target
        terms = negative_terms | self.positive_terms
        yield (term.build_sum() for term in self.positive_terms)
        yield chain(
            (
                summand
                for term in negative_terms
                for summand in candidate_terms.generate_covariances(term, distributions)
            ),
            (
                summand
                for term in negative_terms
                for summand in candidate_terms.generate_log_tangents(
                    term, target, distributions, False
                )
            ),
        )
        yield self._generate_cancelling_summands(negative_terms)
        yield chain(
            candidate_terms.generate_claim_terms(self.difference),
            *(
                candidate_terms.generate_completed_squares(term, target, self.free)
                for term in self.positive_terms
            ),
            *(
                candidate_terms.generate_covariances(term, distributions)
                for term in self.positive_terms
            ),
            *(
                candidate_terms.generate_lower_bound_slacks(term, distributions)
                for term in self.positive_terms
            ),
        )
        yield (
            summand
            for term in negative_terms
            for summand in candidate_terms.generate_log_tangents(term, target, distributions, True)
        )
        seen, processed_count, pending = set(terms), 0, []
        while True:
            for form, _ in list(self.summands.values())[processed_count:]:
                for term, coefficient in iter_signed_terms(form, self.free):
                    base_term = SummedTerm(_drop_parameters(term.factors), term.summed)
                    if coefficient > 0 and base_term not in seen:
                        seen.add(base_term)
                        pending.append(base_term)
                    elif (
                        coefficient < 0
                        and is_nonnegative(base_term.factors)
                        and _has_logarithm(form)
                    ):
                        self.positive_terms.setdefault(base_term, -coefficient)
            processed_count = len(self.summands)
            pending.sort(key=_measure_complexity)
            chosen = pending[:_NEGATIVE_TERMS_PER_BATCH]
            pending = pending[_NEGATIVE_TERMS_PER_BATCH:]
            yield chain(
                *(candidate_terms.generate_covariances(term, distributions) for term in chosen),
                self._generate_cancelling_summands(dict.fromkeys(chosen, Fraction(0))),
            )
            if negative_terms:
                yield self._pair_with_positive_terms(negative_terms, allow_new_terms=True)
                negative_terms = {}
            elif not chosen:
                return

    def _generate_cancelling_summands(
        self, negative_terms: dict[SummedTerm, Fraction]
    ) -> CandidateBatch:
        for negative_term in negative_terms:
            yield from candidate_terms.generate_upper_bound_slacks(
                negative_term, self.distributions
            )
        yield from self._pair_with_positive_terms(negative_terms, allow_new_terms=False)

    def _pair_with_positive_terms(
        self, negative_terms: dict[SummedTerm, Fraction], allow_new_terms: bool
    ) -> CandidateBatch:
        """Yield squares and tangents.

        A square may contain terms that are not in the target only if `allow_new_terms`.
        """
        rows = set(map(_drop_parameters, self.target))
        for (positive_term, positive_size), (negative_term, negative_size) in product(
            self.positive_terms.items(), negative_terms.items()
        ):
            multiples = sorted(
                {Fraction(1), negative_size / (2 * positive_size), negative_size / positive_size}
                - {Fraction(0)}
            )
            signs = (1,) if is_nonnegative(negative_term.factors) else (1, -1)
            variants = iter_group_expansions(positive_term, negative_term, self.free)
            for first, second in chain.from_iterable(
                self.distributions.align_terms(variant, negative_term) for variant in variants
            ):
                self.work += _ALIGNMENT_COST
                yield None
                induced_term = second.multiply_by(divide_factors(second.factors, first.factors))
                with suppress(LimitError):
                    if (
                        allow_new_terms
                        or cancel_groups(induced_term.to_form(), self.free).keys() <= rows
                    ):
                        for sign, multiple in product(signs, multiples):
                            yield candidate_terms.build_square(first, second, sign * multiple)
                if not allow_new_terms:
                    yield from candidate_terms.generate_power_tangents(first, second)

    def _add_summand(self, summand: Expression | None) -> None:
        if summand is None:
            return
        expander = Expander(T) if self.distributions.total_mass else Expander()
        with suppress(InputError, LimitError):
            if find_nonnegativity_reasons(summand) is not None and (
                not find_domain_conditions(summand) or is_defined_wherever(summand, self.difference)
            ):
                form = cancel_groups(expander.reduce(summand), self.free)
                if form:
                    key = frozenset(forms.scale_terms(form.items(), 1 / abs(form[min(form)])))
                    self.summands.setdefault(key, (form, summand))
        self.work += 1 + expander.work

    def _generate_multipliers(self) -> Iterator[tuple[Form, Expression]]:
        """Yield products of parameters' distances from their bounds, up to the target's degree."""
        bound_distances, degree = [], 0
        for head in sorted(
            {factor.head for factor in chain(*self.target) if _is_bounded(factor.head)}
        ):
            parameter, (low, high) = factors_to_expression([Factor(head)]), head.bounds
            bound_distances += [parameter - low] if low > -inf else []
            bound_distances += [high - parameter] if high < inf else []
        for monomial in self.target:
            exponents = (abs(factor.exponent) for factor in monomial if _is_bounded(factor.head))
            degree = max(degree, int(sum(exponents)))
        for count in range(min(degree, _MAX_PARAMETER_DEGREE) + 1):
            for chosen in combinations_with_replacement(bound_distances, count):
                yield Expander().reduce(multiply(*chosen)), multiply(*chosen)

    def _solve(self) -> Expression | None:
        all_forms = chain(self.target, *(form for form, _ in self.summands.values()))
        slack_rows = dict.fromkeys(chain(*((row, _drop_parameters(row)) for row in all_forms)))
        entries: list[tuple[Form, Expression | None]] = list(self.summands.values())
        entries += [({row: Fraction(1)}, None) for row in slack_rows if is_nonnegative(row)]
        choices = list(product(entries, self.multipliers))
        columns = [
            form if factor == forms.UNIT else forms.multiply_forms(factor, form)
            for (form, _), (factor, _) in choices
        ]
        self.work += len(columns) // 8
        multiples = _solve_conic_combination(columns, self.target)
        if multiples is None:
            return None
        chosen = ((value, choices[index]) for index, value in sorted(multiples.items()))
        terms = tuple(
            multiply(Number(value), multiplier, summand or form_to_expression(form, self.free))
            for value, ((form, summand), (_, multiplier)) in chosen
        )
        # Not flattened, since a bracket such as u − 1 − log u has a sign only as a whole.
        return Addition(terms) if len(terms) > 1 else add(*terms)


def _drop_parameters(factors: Monomial) -> Monomial:
    """Drop the positive integer powers of parameters from `factors`; multipliers supply them."""
    return tuple(f for f in factors if not _is_bounded(f.head) or f.exponent < 0 or f.exponent % 1)


def _is_bounded(head: Head) -> bool:
    """Return whether the range of `head` is other than the real line or the positive half-line."""
    return head.bounds not in ((), (-inf, inf), (0, inf))


def _has_logarithm(form: Form) -> bool:
    return any(factor.head.kind == forms.LOGARITHM for factor in chain(*form))


def _measure_complexity(term: SummedTerm) -> tuple[int, Fraction]:
    return len(term.summed), sum((abs(factor.exponent) for factor in term.factors), Fraction(0))


def _solve_conic_combination(columns: list[Form], target: Form) -> dict[int, Fraction] | None:
    """Find positive coefficients, by column index, with which `columns` sum exactly to `target`."""
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    if not target or not columns:
        return None if target else {}
    rows = {row: index for index, row in enumerate(dict.fromkeys(chain(target, *columns)))}
    # Rows of small target terms are weighted up, or they would be treated as rounding errors.
    scale = max(abs(value) for value in target.values())
    row_weights = {row: min(scale / abs(value), _MAX_ROW_WEIGHT) for row, value in target.items()}
    entries = [
        (float(value / max_coefficient * row_weights.get(row, Fraction(1))), rows[row], index)
        for index, column in enumerate((*columns, target))
        for max_coefficient in [max(abs(value) for value in column.values())]
        for row, value in column.items()
    ]
    values, *coordinates = zip(*entries, strict=True)
    matrix = coo_array((values, coordinates)).tocsc()
    # Longer and later summands cost more, so that the certificate is short and simple.
    costs = [len(column) + index / len(columns) for index, column in enumerate(columns)]
    result = linprog(costs, A_eq=matrix[:, :-1], b_eq=matrix[:, [-1]].toarray(), method="highs-ds")
    if result.status != 0:
        return None
    used_columns = [index for index, value in enumerate(result.x) if value > 0]
    # Single-term columns absorb residuals below floating-point precision.
    used_rows = dict.fromkeys(chain(target, *(columns[index] for index in used_columns)))
    used_columns += [
        p for p, column in enumerate(columns) if len(column) == 1 and min(column) in used_rows
    ]
    system = [*(columns[index] for index in used_columns), target]
    exact_rows = [
        [fmpq(*form.get(row, 0).as_integer_ratio()) for form in system] for row in used_rows
    ]
    reduced, rank = fmpq_mat(exact_rows).rref()
    multiples = {}
    for row in reduced.tolist()[:rank]:
        pivot = next(index for index, value in enumerate(row) if value)
        if pivot == len(used_columns) or row[-1] < 0:
            return None
        if row[-1]:
            multiples[used_columns[pivot]] = Fraction(int(row[-1].p), int(row[-1].q))
    return multiples
