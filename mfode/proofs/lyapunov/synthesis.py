"""The search for a Lyapunov function among the combinations of given terms."""

import reprlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np
import sympy
from flint import arb_mat, ctx, fmpq, fmpq_mat

from mfode.base.formatting import format_quantity
from mfode.errors import InputError, LimitError
from mfode.model.formulas import Array
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.model.tables import require_numbers
from mfode.process.factory import ProcessLike, make_process
from mfode.proofs.lyapunov.candidate import iter_subexpressions, parse_candidate
from mfode.proofs.lyapunov.check import LyapunovCheck, decide_candidate, make_region
from mfode.proofs.lyapunov.cone import (
    Coefficients,
    Cone,
    find_nonzero_rows,
    normalise_rows,
    orthogonalise,
    rationalise,
    scale_to_integers,
)
from mfode.proofs.lyapunov.conversion import is_integer_power
from mfode.proofs.lyapunov.counterexample_search import CounterexampleSearch
from mfode.proofs.lyapunov.forward_differentiation import (
    BALL_BITS,
    BALLS,
    EXACT,
    NONSMOOTH_FUNCTIONS,
    to_ball,
)
from mfode.proofs.lyapunov.regions import Region, compute_common_denominator

MAX_TERMS = 64
# The budget of a search, and the cost of each verdict of the checker.
_BUDGET = 24
_VERDICT_COSTS = {"proved": 0, "refuted": 1, "undecided": 8}
# Points are either well off a face, or so near that their equalities can be read exactly.
_OFFSET_EXPONENTS = (1, 2, 48, 48)


@dataclass(frozen=True, repr=False)
class LyapunovSearch:
    """The result of a search for a Lyapunov function among terms; truthy if one was found.

    Attributes
    ----------
    terms : tuple of sympy expressions
    verdict : {"found", "none", "undecided"}
    reason : str
    coefficients : tuple of int or None
        Those of the function that was found, one for each term.
    check : LyapunovCheck or None
        Its proof, and whether it is strict.
    points : tuple
        For ``"none"``, rational points shaped like the field's ``x``. Every combination that is not
        constant decreases at one of them.
    weights : tuple
        A positive number for each point. With these weights, each term's derivatives sum to 0. They
        are rational if the derivatives are, and otherwise are decimals for numbers shown to exist.
    """

    terms: tuple[Any, ...]
    verdict: Literal["found", "none", "undecided"]
    reason: str
    coefficients: Coefficients | None = None
    check: LyapunovCheck | None = None
    points: tuple[Any, ...] = ()
    weights: tuple[Any, ...] = ()

    @property
    def function(self) -> Any:
        """The combination that was found, as a sympy expression, or None."""
        return None if self.check is None else self.check.candidate

    def __bool__(self) -> bool:
        return self.verdict == "found"

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.reason}"


def find_lyapunov(game: ProcessLike, terms: Any, rule: Any = None) -> LyapunovSearch:
    """Search for a non-constant combination of `terms` that is non-decreasing along the flow.

    H, I or a payoff is tried first if the terms span it, and then each term alone. After that, a
    linear program proposes coefficients that decrease at none of the points sampled so far.
    `check_lyapunov` proves the combination, or adds its counterexample to the points. The search
    stops after a fixed number of checks.

    Parameters
    ----------
    game : Game, Model or UrnProcess
    terms : list of sympy expressions
        Each is written like a candidate of `check_lyapunov`.
    rule : Rule or str, optional
        The paper's by default.

    Returns
    -------
    LyapunovSearch
        With the ``verdict`` ``"found"`` and a ``function``; ``"none"`` and ``points`` that show it,
        for any real coefficients; or ``"undecided"``.

    Examples
    --------
    >>> from mfode import Game, mean_field
    >>> field = mean_field(Game(2, 2))
    >>> squares = sum(entry**2 for entry in field.x)
    >>> find_lyapunov(Game(2, 2), [field.H + 3 * squares, squares]).coefficients
    (1, -3)
    """
    process = make_process(game, rule)
    region = make_region(process)
    require_numbers(region.parameters, "find_lyapunov")
    with ctx.workprec(BALL_BITS):
        return _CombinationSearch(process.source, region, _parse_terms(region, terms)).run()


def _parse_terms(region: Region, terms: Any) -> tuple[Any, ...]:
    if isinstance(terms, sympy.MatrixBase | sympy.NDimArray):
        terms = sympy.flatten(terms.tolist())
    if isinstance(terms, str | dict) or not isinstance(terms, Iterable):
        raise InputError(f"the terms must be a list of expressions, not {reprlib.repr(terms)}")
    terms = list(terms)
    if not terms:
        raise InputError("find_lyapunov needs at least one term, but `terms` is empty")
    if len(terms) > MAX_TERMS:
        raise LimitError(f"find_lyapunov is limited to {MAX_TERMS} terms, not {len(terms):,}")
    parsed_terms = []
    for index, term in enumerate(terms):
        try:
            parsed_terms.append(parse_candidate(region, term))
        except InputError as error:
            raise type(error)(f"in terms[{index}], {error}") from None
    return tuple(parsed_terms)


class _CombinationSearch:
    """One search. `independent_indices` lists the terms whose derivatives are independent."""

    def __init__(self, game: Game | Model, region: Region, terms: tuple[Any, ...]) -> None:
        self.game, self.region, self.terms = game, region, terms
        self.generator = np.random.default_rng(0)
        self.checks: dict[Coefficients, LyapunovCheck] = {}
        self.work = 0
        self.points: list[Array] = []
        self.independent_indices: list[int] = []

    def run(self) -> LyapunovSearch:
        values, rows = self._sample_terms()
        units, relations = orthogonalise(normalise_rows(rows))
        self.independent_indices, rest_is_constant = list(units), True
        for relation in relations.values():
            coefficients = scale_to_integers(rationalise(relation))
            if self.work >= _BUDGET:
                return self._build_undecided_result()
            check = self._check_combination(coefficients)
            levels = np.array(coefficients, object) @ values
            if check and any(abs(level - levels[0]) > 0 for level in levels):
                return self._build_found_result(coefficients)
            rest_is_constant &= bool(check) and check.form is not None and check.form.is_number
        if not self.independent_indices:
            constant_result = LyapunovSearch(self.terms, "none", "Every combination is constant.")
            return constant_result if rest_is_constant else self._build_undecided_result()
        cone = Cone(rows[:, self.independent_indices])
        for proposal in self._generate_proposals(cone):
            by_index = dict(zip(self.independent_indices, proposal, strict=True))
            coefficients = tuple(by_index.get(index, 0) for index in range(len(self.terms)))
            if check := self._check_combination(coefficients):
                return self._build_found_result(coefficients)
            if check.point is not None:
                for row in self._add_points(check.point[None]):
                    cone.add_constraint(row[self.independent_indices])
        for basis, others in cone.generate_dual_candidates() if rest_is_constant else ():
            if (certificate := self._certify_infeasibility(basis, others, cone.rows)) is not None:
                return certificate
        return self._build_undecided_result()

    def _sample_terms(self) -> tuple[Array, Array]:
        """Return the terms' values at random points, and their derivatives at all sample points."""
        region, count = self.region, len(self.terms)
        arbitrary = region.sample_interior_points(self.generator, count + 2, 1, 10**4)
        values = region.evaluate_along_flow(self.terms, arbitrary, BALLS)[0]
        for index, row in enumerate(values):
            if not all(value.is_finite() for value in row):
                raise InputError(f"terms[{index}] is not a real number at some inner points")
        search = CounterexampleSearch(region.field, sympy.Tuple(*self.terms))
        search.region.offset_exponents = _OFFSET_EXPONENTS
        special = search.sample_special_points()
        points = [
            *region.sample_interior_points(self.generator, 4 * count, 1, 6),
            *special,
            *arbitrary,
        ]
        return values, self._add_points(np.array(sorted(points, key=compute_common_denominator)))

    def _add_points(self, points: Array) -> Array:
        """Store the points where all derivatives exist and some are non-zero; return their rows."""
        values, rates, _ = self.region.evaluate_along_flow(self.terms, points, BALLS)
        has_rates = [all(item.is_finite() for item in column) for column in (values + rates).T]
        is_useful = find_nonzero_rows(rates.T) & has_rates
        self.points += list(points[is_useful])
        return rates.T[is_useful]

    def _generate_proposals(self, cone: Cone) -> Iterator[Coefficients]:
        """Yield the likeliest coefficients, then linear-program solutions as the cone shrinks."""
        indices = range(cone.size)
        unit_vectors = (
            tuple(s * (k == term) for k in indices) for term in indices for s in (1, -1)
        )
        for guess in chain(self._generate_potentials_in_span(), unit_vectors):
            if self.work < _BUDGET and cone.may_contain(guess):
                yield guess
        order = list(reversed(indices))
        while self.work < _BUDGET and (member := cone.find_sparse_member(order)):
            yield member
            self.generator.shuffle(order)

    def _generate_potentials_in_span(self) -> Iterator[Coefficients]:
        """Yield the known potentials in the span, the members most likely to be proved."""
        terms = [self.terms[k] for k in self.independent_indices]
        points = self.region.sample_interior_points(self.generator, len(terms) + 2, 1, 10**4)
        rates = self.region.evaluate_along_flow([*terms, *self.region.potentials], points, BALLS)[1]
        for potential in rates[len(terms) :]:
            stacked_rates = np.vstack([rates[: len(terms)], potential])
            relations = orthogonalise(normalise_rows(stacked_rates.T))[1]
            if len(terms) in relations:
                yield scale_to_integers(-rationalise(relations[len(terms)][:-1]))

    def _check_combination(self, coefficients: Coefficients) -> LyapunovCheck:
        if coefficients in self.checks:
            self.work += _VERDICT_COSTS["refuted"]
        else:
            function = sympy.Add(*(c * t for c, t in zip(coefficients, self.terms, strict=True)))
            self.checks[coefficients] = decide_candidate(self.game, self.region, function)
            self.work += _VERDICT_COSTS[self.checks[coefficients].verdict]
        return self.checks[coefficients]

    def _certify_infeasibility(
        self, basis: list[int], others: dict[int, Any], rows: Array
    ) -> LyapunovSearch | None:
        """Solve for the weights of `basis`, in fractions or in balls. They must all be positive.

        A combination that decreases at none of the points then has derivative 0 at all of them,
        since its weighted derivatives sum to 0. It is 0, because the rows of `basis` are
        independent.
        """
        chosen, terms = [*basis, *others], [self.terms[k] for k in self.independent_indices]
        points, rates = np.array([self.points[k] for k in chosen]), rows[chosen].T
        if is_exact := _has_rational_values(sympy.Tuple(*terms, *self.region.rates)):
            rates = np.frompyfunc(_to_fmpq, 1, 1)(
                self.region.evaluate_along_flow(terms, points, EXACT)[1]
            )
        matrix, number = (fmpq_mat, _to_fmpq) if is_exact else (arb_mat, to_ball)
        for digits in (2, 6, 15) if others else ():
            fixed_weights = [
                sympy.Rational(item.str(digits, radius=False)) for item in others.values()
            ]
            rest = -rates[:, len(basis) :] @ np.array([[number(item)] for item in fixed_weights])
            try:
                solved = matrix(rates[:, : len(basis)].tolist()).solve(matrix(rest.tolist()))
            except ZeroDivisionError:
                return None
            if all(weight > 0 for weight in (*solved.entries(), *fixed_weights)):
                weights = (
                    sympy.Rational(int(w.p), int(w.q)) if is_exact else sympy.Float(float(w))
                    for w in solved.entries()
                )
                reason = (
                    f"Every combination that is not constant decreases at one of {len(points)} "
                    "points. With positive weights, each term's derivatives there sum to 0, as "
                    f"{'exact' if is_exact else 'ball'} arithmetic shows, and only a constant "
                    "combination has derivative 0 at them all."
                )
                sympy_points = tuple(map(self.region.to_sympy_point, points))
                return LyapunovSearch(
                    self.terms,
                    "none",
                    reason,
                    points=sympy_points,
                    weights=(*weights, *fixed_weights),
                )
        return None

    def _build_found_result(self, coefficients: Coefficients) -> LyapunovSearch:
        check = self.checks[coefficients]
        reason = f"The coefficients are {list(coefficients)}. {check.certificate}"
        return LyapunovSearch(self.terms, "found", reason, coefficients, check)

    def _build_undecided_result(self) -> LyapunovSearch:
        reason = (
            f"Of {format_quantity(len(self.checks), 'combination')} checked, none was proved to be "
            "a Lyapunov function that is not constant, and the points seen do not rule one out."
        )
        for coefficients, check in self.checks.items():
            if check.verdict == "undecided":
                reason += f" The coefficients {list(coefficients)} were neither proved nor refuted."
        return LyapunovSearch(self.terms, "undecided", reason)


def _has_rational_values(expressions: sympy.Tuple) -> bool:
    return all(
        part.is_Symbol
        or part.is_Rational
        or is_integer_power(part)
        or part.func in (sympy.Add, sympy.Mul, sympy.Tuple, *NONSMOOTH_FUNCTIONS)
        for part in iter_subexpressions(expressions)
    )


def _to_fmpq(number: sympy.Rational) -> Any:
    return fmpq(number.p, number.q)
