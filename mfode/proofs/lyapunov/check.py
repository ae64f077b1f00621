"""The verdict on a candidate Lyapunov function."""

from dataclasses import dataclass, field, replace
from functools import cached_property, singledispatch
from itertools import islice, product
from typing import Any

import sympy

from mfode.base.formatting import format_latex_powers
from mfode.errors import InputError, LimitError
from mfode.fields import mean_field
from mfode.model.assumptions import Assumptions
from mfode.model.formulas import Array
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.model.tables import require_numbers
from mfode.process.factory import ProcessLike, make_process
from mfode.process.game import EdgeProcess
from mfode.process.general import UrnProcess
from mfode.proofs.lyapunov.candidate import parse_candidate, parse_ranges
from mfode.proofs.lyapunov.conversion import suppress_proof_failure
from mfode.proofs.lyapunov.counterexample_search import CounterexampleSearch
from mfode.proofs.lyapunov.game_prover import GameProver
from mfode.proofs.lyapunov.inexact_constants import RoundedFloat
from mfode.proofs.lyapunov.latex import build_definition_step
from mfode.proofs.lyapunov.model_prover import ModelProver
from mfode.proofs.lyapunov.monotone import interpolate_range
from mfode.proofs.lyapunov.overlap_prover import OverlapProver
from mfode.proofs.lyapunov.recognition import INFORMATION, POTENTIAL
from mfode.proofs.lyapunov.regions import Region, Simplex, make_field_region
from mfode.proofs.lyapunov.strictness import Strictness
from mfode.proofs.result import Proof, Step, StrictStep, Verdict, build_assumption_steps

MAX_EDGES = 256
MAX_WEIGHTS = 256
# Above this size, the coefficient test of the negated candidate would delay a refutation.
_MAX_EDGES_FOR_NEGATION = 4

# The relative positions in its range at which each candidate parameter is sampled.
_TRIAL_FRACTIONS = [sympy.Rational(n, 100) for n in (50, 90, 10, 75, 25, 99, 1)]
_TRIAL_FRACTIONS += [1 - sympy.Rational(1, 10**6), sympy.Rational(1, 10**6)]
_MAX_TRIALS = 9

_NOT_REAL_MESSAGE = (
    "the candidate is not a real number, or overflows, at every point that was tried"
)
_STRICT = Step("It is strict: its derivative is 0 only where F is.")
_STRICTNESS_UNDECIDED = Step("Whether it is strict is undecided.")
_NEGATIVE_IS_PROVED = Step(
    "Its negative is proved: the candidate is non-increasing, so it is a Lyapunov function in "
    "the decreasing convention."
)
_WEIGHTED_INFORMATION = Step(
    "Here I is the weighted information Σ x log(w y).",
    typeset=r"Here $I$ is the weighted information $\sum x_{ij} \log(w_{ij} y_{ij})$.",
)


@dataclass(frozen=True, repr=False)
class LyapunovCheck:
    """The verdict on whether a candidate L is non-decreasing along the flow.

    The domain is Δ off ∂Δ for a game, and the weights with no empty urn for a model. The object is
    truthy only if the claim was proved.

    Attributes
    ----------
    game : Game or Model
    candidate : sympy expression
    verdict : {"proved", "refuted", "undecided"}
    steps : tuple of Step
        The certificate, the counterexample, or what was tried.
    form : sympy expression or None
        The candidate in the symbols H and I, if it is a function of those two alone. In a model it
        can instead be a function of U, the mean of one player's own payoff.
    counterexample : sympy matrix, dict of sympy arrays, or None
        A rational point x at which the derivative is negative, shaped like the field's ``x``.
    strictness : {"strict", "not strict", "undecided"} or None
        For a proved candidate, whether its derivative is 0 only where F is.
    standstill : like `counterexample`
        For one that is not strict, a rational point at which the derivative is 0 and F is not.
    values : dict
        For a refuted candidate with symbols of its own, their values at the counterexample.
    """

    game: Game | Model
    region: Region = field(compare=False)
    candidate: Any
    verdict: Verdict
    steps: tuple[Step, ...]
    form: Any = None
    point: Array | None = field(default=None, compare=False)
    values: dict[Any, Any] = field(default_factory=dict, compare=False)

    @property
    def assumptions(self) -> Assumptions:
        """The conditions on the symbols of the model and the rule that the verdict assumes."""
        return self.region.field.assumptions

    @property
    def counterexample(self) -> Any:
        """A point at which a refuted candidate decreases."""
        return None if self.point is None else self.region.to_sympy_point(self.point)

    @property
    def strictness(self) -> Strictness | None:
        """Whether a proved candidate strictly increases wherever F is not 0."""
        if self.verdict != "proved":
            return None
        if isinstance(self.steps[-1], StrictStep):
            return "strict"
        return "undecided" if self._zero_derivative_point is None else "not strict"

    @property
    def standstill(self) -> Any:
        """A point at which a proved candidate's derivative is 0 and F is not."""
        point = self._zero_derivative_point if self.strictness == "not strict" else None
        return None if point is None else self.region.to_sympy_point(point)

    @property
    def certificate(self) -> str | None:
        """The reason that a proved candidate is non-decreasing, as text."""
        return self._reason if self.verdict == "proved" else None

    @cached_property
    def derivative(self) -> Any:
        """∇L·F, as a sympy expression in x. It is built on first use."""
        symbols = list(getattr(self.form, "free_symbols", ()))
        if list(map(str, symbols)) == [POTENTIAL.name]:
            slope = self.form.diff(*symbols).xreplace({symbols[0]: self.region.field.H})
            return slope * self.region.field.p
        pairs = zip(self.region.entries, self.region.rates, strict=True)
        return sympy.Add(*(self.candidate.diff(entry) * rate for entry, rate in pairs))

    @property
    def proof(self) -> Proof:
        """The claim with its verdict and all its steps."""
        rule = self.region.rule_clause
        statement = f"In the {self.game}{rule}, the candidate L never falls along the flow."
        steps = [build_definition_step(self.candidate if self.form is None else self.form)]
        steps += build_assumption_steps(self.assumptions)
        has_information = self.form is not None and self.form.has(INFORMATION)
        if has_information and self.region.has_weighted_information:
            steps.append(_WEIGHTED_INFORMATION)
        steps += [*self.steps, *self._strictness_steps]
        formula = r"\nabla L \cdot F \geq 0"
        return Proof("Lyapunov function", statement, formula, self.verdict, "none", tuple(steps))

    def to_latex(self) -> str:
        """Format the verdict and its steps as LaTeX text, which needs amsmath and amssymb."""
        return self.proof.to_latex()

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __repr__(self) -> str:
        remarks = (step.text for step in self._strictness_steps)
        return " ".join([f"{self.verdict}: {self._reason}", *remarks])

    def _repr_latex_(self) -> str:
        return self.proof._repr_latex_()

    def _repr_markdown_(self) -> str:
        return self.proof._repr_markdown_()

    @property
    def _reason(self) -> str:
        return " ".join(
            step.text for step in (*build_assumption_steps(self.assumptions), *self.steps)
        )

    @cached_property
    def _zero_derivative_point(self) -> Array | None:
        if self.region.parameters or self.region.ranges:
            return None
        return CounterexampleSearch(self.region.field, self.candidate).find_zero_derivative_point()

    @property
    def _strictness_steps(self) -> tuple[Step, ...]:
        if self.strictness is None:
            return ()
        if self.strictness == "strict":
            return (_STRICT,)
        if self._zero_derivative_point is None:
            return (_STRICTNESS_UNDECIDED,)
        text, formula = self.region.format_point(self._zero_derivative_point)
        text_prefix = "It is not strict: its derivative is 0, although F is not, at"
        return (Step(f"{text_prefix} {text}.", formula, text_prefix if formula else ""),)


def check_lyapunov(
    game: ProcessLike, candidate: Any, rule: Any = None, *, where: Any = None
) -> LyapunovCheck:
    """Decide whether `candidate` is non-decreasing along the flow, as H is (Proposition 4.1).

    In the paper's game, a candidate is proved if it equals a function of H and I that increases in
    both, in whatever form it is written; or if it is Σ x φ(w y), with φ concave and s φ'(s)
    increasing; or if its derivative factorises into squares and polynomials of one sign; or if it
    is a sum or an increasing function of such parts. In a model, it is proved if its derivative is
    a sum of variances or factorises likewise, or if it increases with a payoff whose derivative is
    such a sum.

    It is refuted by a rational point at which the derivative is certainly negative. The search for
    one covers the faces, Λ, and the neighbourhoods of equilibria and of ∂Δ. Sampling never proves
    anything. A refutation says so if the candidate's negative is quickly proved, as suits the
    decreasing convention.

    Parameters
    ----------
    game : Game, Model or UrnProcess
        A model may hold symbols. A proof is then for all values that satisfy the result's
        ``assumptions``, and nothing is refuted.
    candidate : sympy expression
        In the symbols ``mean_field(game, rule).x``, or a network's ``edges.x``. It can use
        arithmetic, powers, exp, log, sin, cos, atan, sinh, cosh, tanh, asinh, Abs, Max and Min. A
        float of up to nine digits is the decimal as written. A longer one has been rounded: a proof
        treats it as an opaque constant, and a decrease that its rounding error could explain is not
        a counterexample.
    rule : Rule or str, optional
        The paper's by default.
    where : dict, optional
        The open range of each symbol of your own in the candidate, as in ``{a: (0, 1)}``. An end
        of None is infinite. A proof is for all these values, and a counterexample is for some.

    Returns
    -------
    LyapunovCheck
        With ``verdict``, ``derivative``, and a ``certificate`` with its ``strictness``, or a
        ``counterexample``.

    Examples
    --------
    >>> from mfode import Game, mean_field
    >>> game = Game(3, 3)
    >>> field = mean_field(game)
    >>> check_lyapunov(game, field.H**2 + field.I).verdict
    'proved'
    >>> check_lyapunov(game, sum(entry**2 for entry in field.x)).verdict
    'refuted'
    """
    process = make_process(game, rule)
    region = make_region(process)
    if where is not None:
        region.ranges = parse_ranges(region, where)
    candidate = parse_candidate(region, candidate)
    region.ranges = {key: ends for key, ends in region.ranges.items() if candidate.has(key)}
    return (_decide_for_ranges if region.ranges else decide_candidate)(
        process.source, region, candidate
    )


@singledispatch
def make_region(process: UrnProcess) -> Region:
    """Return the region of the mean field of `process`, unless it exceeds the size limit."""
    model_field: Any = mean_field(process)
    if model_field.drift.size > MAX_WEIGHTS:
        raise LimitError(
            f"proofs for a model are limited to {MAX_WEIGHTS} weights, and the {process.source} "
            f"has {model_field.drift.size:,}"
        )
    return make_field_region(model_field)


@make_region.register
def _make_simplex(process: EdgeProcess) -> Region:
    edge_field = mean_field(process.source)
    require_numbers(process.source.symbols, "a Lyapunov function of a Game")
    if process.entry_count > MAX_EDGES:
        raise LimitError(
            f"Lyapunov functions are limited to {MAX_EDGES} edges; for a claim at every size, "
            "use mfode.proofs.prove_at_least"
        )
    return Simplex(edge_field)


def decide_candidate(game: Game | Model, region: Region, candidate: Any) -> LyapunovCheck:
    """Prove or refute a candidate that `parse_candidate` has validated."""
    prover = _make_prover(region)
    search = None if region.parameters else CounterexampleSearch(region.field, candidate)

    def build_check(outcome: Verdict, steps: tuple[Step, ...], point: Any = None) -> LyapunovCheck:
        return LyapunovCheck(game, region, candidate, outcome, steps, prover.form, point)

    with suppress_proof_failure():
        steps = prover.try_fast_certificates(candidate)
        # The form can have cancelled a denominator that is 0 everywhere.
        if search is None or search.is_defined_in_interior():
            return build_check("proved", steps)
    if search and (found := search.find_counterexample()):
        steps = (
            _describe_counterexample(region, *found),
            *_describe_negation(region, candidate, prover.form),
        )
        return build_check("refuted", steps, found[0])
    if search and not search.is_ever_defined:
        raise InputError(_NOT_REAL_MESSAGE)
    with suppress_proof_failure():
        return build_check("proved", prover.try_slow_certificates(candidate))
    return build_check("undecided", (_describe_failed_search(search, candidate),))


def _decide_for_ranges(game: Game | Model, region: Region, candidate: Any) -> LyapunovCheck:
    """Find one certificate for all values of the candidate's symbols, or a counterexample."""
    ranges, prover = region.ranges, _make_prover(region)
    range_text = ", ".join(f"{low} < {symbol} < {high}" for symbol, (low, high) in ranges.items())
    undecided = Step(
        f"No certificate was found that holds for all {range_text}, and no counterexample."
    )
    result = LyapunovCheck(game, region, candidate, "undecided", (undecided,))
    fraction_tuples = sorted(
        islice(product(_TRIAL_FRACTIONS, repeat=len(ranges)), _MAX_TRIALS**3),
        key=lambda chosen: sum(map(_TRIAL_FRACTIONS.index, chosen)),
    )
    trials = [
        {
            symbol: interpolate_range(*ranges[symbol], fraction)
            for symbol, fraction in zip(ranges, chosen, strict=True)
        }
        for chosen in fraction_tuples[: 0 if region.parameters else _MAX_TRIALS]
    ]
    instances = [(values, candidate.xreplace(values)) for values in trials]
    searches = [
        (values, CounterexampleSearch(region.field, instance))
        for values, instance in instances
        if not instance.has(sympy.zoo, sympy.nan, sympy.I)
    ]
    if not trials or any(search.is_defined_in_interior() for _, search in searches):
        for certify in (prover.try_fast_certificates, prover.try_slow_certificates):
            with suppress_proof_failure():
                steps = Step(f"Let {range_text}."), *certify(candidate)
                return replace(result, verdict="proved", steps=steps, form=prover.form)
    for values, search in searches:
        if found := search.find_counterexample():
            chosen = Step(f"Take {', '.join(f'{key} = {value}' for key, value in values.items())}.")
            steps = chosen, _describe_counterexample(region, *found)
            return replace(result, verdict="refuted", steps=steps, point=found[0], values=values)
    if trials and not any(search.is_ever_defined for _, search in searches):
        raise InputError(_NOT_REAL_MESSAGE)
    return result


@singledispatch
def _make_prover(region: Any) -> GameProver | ModelProver:
    return (OverlapProver if region.field.model.has_overlapping_urns else ModelProver)(region)


_make_prover.register(Simplex, GameProver)


def _describe_failed_search(search: CounterexampleSearch | None, candidate: Any) -> Step:
    if search is None:
        return Step(
            "No certificate was found that holds for all values of the symbols. To look for a "
            "counterexample, give them numbers with .subs."
        )
    sentences = [
        "No certificate was found, and the derivative is not certainly negative at any of the "
        f"{search.points_tried:,} points tried."
    ]
    if search.is_ever_undefined:
        sentences.append("At some of them the candidate has no value.")
    if candidate.has(RoundedFloat):
        sentences.append(
            "It contains rounded floats; exact numbers, such as sympy.Rational(1, 3) or "
            "sympy.log(2), may decide it."
        )
    return Step(" ".join(sentences))


def _describe_negation(region: Region, candidate: Any, form: Any) -> tuple[Step, ...]:
    """Return a remark if a fast proof shows that `candidate` is non-increasing."""
    with suppress_proof_failure():
        if form is not None:
            _make_prover(region).try_fast_certificates(-candidate)
            return (_NEGATIVE_IS_PROVED,)
        if len(region.entries) <= _MAX_EDGES_FOR_NEGATION:
            _make_prover(region).try_slow_certificates(-candidate)
            return (_NEGATIVE_IS_PROVED,)
    return ()


def _describe_counterexample(region: Region, point: Array, rate: Any) -> Step:
    text, formula = region.format_point(point)
    size = rate.mid().str(3, radius=False)
    typeset = rf"The derivative $\nabla L \cdot F$ is about ${format_latex_powers(size)}$ at"
    return Step(f"At {text} the derivative is about {size}.", formula, typeset if formula else "")
