"""A rule's effect on one urn, as formulas in the urn's weights."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import sympy

from mfode.errors import InputError, NoFieldError
from mfode.fields.evaluation import evaluate_formulas
from mfode.model.tables import Number, is_symbolic, require_numbers
from mfode.rules import symbolic_step
from mfode.rules.rule import Play, Rule
from mfode.rules.tracing import BranchError, Traced, TracedArray

# The change of a weight, by the option drawn and the option whose weight it is.
Steps = dict[tuple[int, int], Any]
# A number for each of the player's payoffs.
Response = tuple[Number, ...]

_ROUND = sympy.Dummy("round", integer=True, positive=True)
_MEMORY = sympy.IndexedBase(sympy.Dummy("memory"), real=True)
_PAYOFF_MAGNITUDE = sympy.Dummy("payoff", positive=True)
_NONSMOOTH_FUNCTIONS = (
    sympy.Max,
    sympy.Min,
    sympy.Abs,
    sympy.floor,
    sympy.ceiling,
    sympy.Mod,
    sympy.sign,
)
_WEIGHT_BRANCH_REASON = "it branches on a weight, as a floor does"


@dataclass(frozen=True, eq=False)
class UrnFormulas:
    """The intensities (unnormalised probabilities) and steps of an urn of a given size.

    When option c is drawn and paid the player's n-th payoff, the weight d changes by the sum of
    ``response[n] * steps[c, d]`` over the items of `terms`. The steps hold for payoffs up
    to `max_payoff`, if there is such a limit.
    """

    weights: tuple[Any, ...]
    intensities: tuple[Any, ...]
    terms: dict[Response, Steps]
    max_payoff: Any = None

    @property
    def is_proportional(self) -> bool:
        """Whether options are drawn in proportion to their weights."""
        return self.intensities == self.weights

    @cached_property
    def exponents(self) -> tuple[Any, ...] | None:
        """The logarithms of the intensities, if these are exponentials, which could overflow."""
        if all(isinstance(intensity, sympy.exp) for intensity in self.intensities):
            return tuple(intensity.exp for intensity in self.intensities)
        return None

    @cached_property
    def has_scale_free_chances(self) -> bool:
        """Whether only the proportions of the weights matter to the probabilities."""
        return self.is_proportional or all(
            self._is_scale_free(intensity / self.intensities[0])
            for intensity in self.intensities[1:]
        )

    @property
    def is_scale_free(self) -> bool:
        """Whether only the proportions of the weights matter, to probabilities and steps."""
        steps = {step for term in self.terms.values() for step in term.values()}
        return self.has_scale_free_chances and all(map(self._is_scale_free, steps))

    def never_lowers_weights(self) -> bool:
        """Return whether every step is provably nonnegative, given the signs of the payoffs."""
        return all(
            sympy.sympify(size * step).is_nonnegative or (_get_sign(size) >= 0 and step.is_positive)
            for response, steps in self.terms.items()
            for size in response
            for step in set(steps.values())
        )

    def preserves_faces(self) -> bool:
        """Return whether the mean step of each weight is a multiple of that weight."""
        return self.is_proportional and all(
            drawn == changed or step.xreplace({self.weights[changed]: 0}) == 0
            for steps in self.terms.values()
            for (drawn, changed), step in steps.items()
        )

    def estimate_max_step(self) -> float:
        """Estimate the size of the largest step, in an urn of equal weights that sum to 1."""
        uniform_weights = dict.fromkeys(self.weights, np.array([1 / len(self.weights)]))
        return sum(
            np.abs(np.array(response, float)).max()
            * max(
                np.abs(step).max()
                for step in evaluate_formulas(set(steps.values()), uniform_weights)
            )
            for response, steps in self.terms.items()
        )

    def differentiate(self, formulas: tuple[Any, ...]) -> list[Any]:
        """Return the derivative of each of `formulas` by each weight, in row-major order."""
        if formulas not in self._derivative_cache:
            self._derivative_cache[formulas] = [
                sympy.powsimp(formula.diff(weight)) if weight in symbols else sympy.S.Zero
                for formula in formulas
                for symbols in [formula.free_symbols]
                for weight in self.weights
            ]
        return self._derivative_cache[formulas]

    def rescale(self, weights: Any = 1, steps: Any = 1) -> "UrnFormulas":
        """Return the formulas with each weight multiplied by `weights`, each step by `steps`."""
        substitution = {weight: weight * weights for weight in self.weights}
        terms = {
            response: {key: step.xreplace(substitution) * steps for key, step in term.items()}
            for response, term in self.terms.items()
        }
        return replace(
            self,
            intensities=tuple(intensity.xreplace(substitution) for intensity in self.intensities),
            terms=terms,
        )

    @cached_property
    def _derivative_cache(self) -> dict[tuple[Any, ...], list[Any]]:
        return {}

    def _is_scale_free(self, formula: Any) -> bool:
        scale = sympy.Dummy(positive=True)
        scaled = formula.xreplace({weight: scale * weight for weight in self.weights})
        return _is_independent_of(scaled, scale)


def derive_urn_formulas(
    rule: Rule, option_count: int, payoffs: Sequence[Number], **player_fields: Any
) -> UrnFormulas:
    """Run `rule` on an urn of symbols, for each option drawn and each of `payoffs`.

    `player_fields` are the fields of `Play` that identify the player. A symbolic payoff whose
    sign is not known, is taken to be positive; `Drift.assumptions` records that.
    """
    with _translate_tracing_errors(rule):
        formulas = _trace_formulas(
            rule, _create_weight_symbols(option_count, positive=True), payoffs, player_fields
        )
        if _keeps_weights_nonnegative(rule, formulas, payoffs):
            return formulas
        if rule.is_proportional:
            raise NoFieldError(rule, "it can make a weight negative")
        return _trace_formulas(
            rule, _create_weight_symbols(option_count, real=True), payoffs, player_fields
        )


def _create_weight_symbols(count: int, **assumptions: bool) -> tuple[Any, ...]:
    return tuple(sympy.Symbol(f"<weight {k}>", **assumptions) for k in range(count))


@contextmanager
def _translate_tracing_errors(rule: Rule) -> Iterator[None]:
    try:
        yield
    except BranchError as error:
        symbols = error.expression.free_symbols
        if _ROUND in symbols:
            raise NoFieldError(rule, "its update depends on the number of the round") from None
        if error.expression.has(_MEMORY):
            raise NoFieldError(rule, "its update depends on its memory") from None
        if not any(symbol.name.startswith("<weight") for symbol in symbols):
            require_numbers(symbols, f"a branch in the rule {rule.name}")
        raise NoFieldError(rule, _WEIGHT_BRANCH_REASON) from None
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"the mean field of the rule {rule} cannot be derived, since its code does not run on "
            f"symbols: {type(error).__name__}: {error}"
        ) from error


def _trace_formulas(
    rule: Rule, weights: tuple[Any, ...], payoffs: Sequence[Number], player_fields: dict[str, Any]
) -> UrnFormulas:
    terms: dict[Response, Steps] = defaultdict(lambda: defaultdict(int))
    by_sign = defaultdict(list)
    limits: set[Any] = set()
    for payoff in payoffs:
        by_sign[_get_sign(payoff)].append(payoff)
    for sign, same_sign_payoffs in by_sign.items():
        for payoff_factor, steps, covered_payoffs in _derive_terms(
            rule, weights, sign, same_sign_payoffs, player_fields, limits
        ):
            sizes = (
                _evaluate_payoff_factor(payoff_factor, sign * payoff)
                if payoff in covered_payoffs
                else Fraction(0)
                for payoff in payoffs
            )
            response, factor = _factor_response(tuple(sizes), tuple(payoffs))
            for key, step in steps.items():
                terms[response][key] += factor * step
    nonzero_terms = {
        response: {key: step for key, step in steps.items() if step != 0}
        for response, steps in terms.items()
    }
    return UrnFormulas(
        weights,
        _derive_intensities(rule, weights),
        {r: s for r, s in nonzero_terms.items() if s},
        min(limits, default=None),
    )


def _get_sign(payoff: Number) -> int:
    if is_symbolic(payoff):
        return -1 if payoff.is_nonpositive else 1
    return bool(payoff > 0) - bool(payoff < 0)


def _derive_terms(
    rule: Rule,
    weights: tuple[Any, ...],
    sign: int,
    payoffs: list[Number],
    player_fields: dict[str, Any],
    limits: set[Any],
) -> list[tuple[Any, Steps, set[Number]]]:
    """Return triples of a factor in the payoff's magnitude, its steps, and the payoffs covered."""
    try:
        by_payoff_factor = _separate_variables(
            _trace_steps(rule, weights, sign * _PAYOFF_MAGNITUDE, sign > 0, player_fields, limits),
            weights,
        )
        return [
            (payoff_factor, steps, set(payoffs))
            for payoff_factor, steps in by_payoff_factor.items()
        ]
    except BranchError as error:
        if not error.expression.has(_PAYOFF_MAGNITUDE):
            raise
    return [
        (
            sympy.S.One,
            _trace_steps(rule, weights, payoff, sign > 0, player_fields, limits),
            {payoff},
        )
        for payoff in payoffs
    ]


def _trace_steps(
    rule: Rule,
    weights: tuple[Any, ...],
    payoff: Any,
    success: bool,
    player_fields: dict[str, Any],
    limits: set[Any],
) -> Steps:
    steps = {}
    memory = TracedArray.from_values([_MEMORY[k] for k in range(len(weights))])
    for drawn in range(len(weights)):
        play_fields: dict[str, Any] = player_fields | {
            "round": Traced(_ROUND),
            "memory": memory.copy(),
        }
        updated_weights = symbolic_step.apply_update(
            rule, weights, Play(drawn, payoff, success, **play_fields)
        )
        for option, (old_weight, new_weight) in enumerate(
            zip(weights, updated_weights, strict=True)
        ):
            # Normalising an urn of one option resets its weight, which changes no probability.
            is_reset = len(weights) == 1 and not sympy.cancel(new_weight).has(old_weight)
            if new_weight != old_weight and not is_reset:
                caps = {
                    cap: _remove_payoff_cap(rule, cap, limits)
                    for cap in new_weight.atoms(sympy.Min)
                }
                new_weight = new_weight.xreplace(caps)
                step = steps[drawn, option] = sympy.expand_mul(new_weight - old_weight)
                _require_smooth(step, weights)
                if not new_weight.has(old_weight):
                    raise NoFieldError(rule, "one round replaces a weight, so no step is small")
    return steps


def _remove_payoff_cap(rule: Rule, cap: Any, limits: set[Any]) -> Any:
    """Return ``min(bound, k × payoff)`` as ``k × payoff``, if the rule rejects larger payoffs.

    The largest payoff that it accepts is then added to `limits`.
    """
    bound, *other_arguments = sorted(cap.args, key=lambda argument: not argument.is_number)
    if (
        len(other_arguments) == 1
        and (threshold := bound * _PAYOFF_MAGNITUDE / other_arguments[0]).is_number
        and threshold > 0
    ):
        try:
            rule.check_payoffs(float(threshold) / 2, float(threshold) * (1 + 1e-9))
        except InputError:
            with suppress(InputError):
                rule.check_payoffs(float(threshold) / 2, float(threshold))
                limits.add(threshold)
                return other_arguments[0]
    return cap


def _require_smooth(formula: Any, weights: tuple[Any, ...]) -> None:
    if formula.has(_ROUND, _MEMORY):
        raise BranchError(formula)
    for subexpression in formula.atoms(*_NONSMOOTH_FUNCTIONS):
        if not subexpression.free_symbols.isdisjoint(weights):
            raise BranchError(subexpression)


def _separate_variables(steps: Steps, weights: tuple[Any, ...]) -> dict[Any, Steps]:
    """Return the steps as a sum of functions of the payoff times functions of the weights."""
    by_payoff_factor: dict[Any, Steps] = defaultdict(lambda: defaultdict(int))
    for key, step in steps.items():
        for term in sympy.Add.make_args(step):
            weight_factor, payoff_factor = term.as_independent(_PAYOFF_MAGNITUDE, as_Add=False)
            if not payoff_factor.free_symbols.isdisjoint(weights):
                raise BranchError(payoff_factor)
            by_payoff_factor[payoff_factor][key] += weight_factor
    return by_payoff_factor


def _evaluate_payoff_factor(payoff_factor: Any, size: Number) -> Number:
    if payoff_factor == _PAYOFF_MAGNITUDE:
        return size
    value = payoff_factor.xreplace({_PAYOFF_MAGNITUDE: sympy.sympify(size)})
    return Fraction(value.p, value.q) if value.is_Rational else value


def _factor_response(response: Response, payoffs: Response) -> tuple[Response, Any]:
    """Return `payoffs` and a factor, if `response` is in proportion to them."""
    ratios = {size / payoff for size, payoff in zip(response, payoffs, strict=True) if payoff != 0}
    zero_payoff_responses = (
        size for size, payoff in zip(response, payoffs, strict=True) if payoff == 0
    )
    if len(ratios) == 1 and all(size == 0 for size in zero_payoff_responses):
        return payoffs, sympy.sympify(ratios.pop())
    return response, sympy.S.One


def _derive_intensities(rule: Rule, weights: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return the intensities, without a maximum or minimum that only keeps doubles in range."""
    intensities = sympy.Tuple(*symbolic_step.compute_intensities(rule, weights))
    for extreme in intensities.atoms(sympy.Max, sympy.Min):
        level = sympy.Dummy(positive=True)
        substituted_intensities = intensities.xreplace({extreme: level})
        if all(
            _is_independent_of(intensity / substituted_intensities[0], level)
            for intensity in substituted_intensities[1:]
        ):
            intensities = substituted_intensities.xreplace(
                {level: sympy.Integer(not substituted_intensities.has(sympy.exp))}
            )
    _require_smooth(intensities, weights)
    return tuple(intensities)


def _is_independent_of(formula: Any, symbol: Any) -> bool:
    for simplify in (sympy.factor_terms, sympy.together, sympy.expand_power_base, sympy.expand):
        if not formula.has(symbol):
            return True
        formula = sympy.powsimp(sympy.factor_terms(simplify(formula)))
    return not formula.has(symbol)


def _keeps_weights_nonnegative(
    rule: Rule, formulas: UrnFormulas, payoffs: Sequence[Number]
) -> bool:
    """Return whether no step makes a weight negative, in sample urns of many magnitudes."""
    is_numeric = [not is_symbolic(payoff) for payoff in payoffs]
    if rule.symbols or not (all(is_numeric) or rule.is_proportional):
        return rule.is_proportional or formulas.never_lowers_weights()
    urns = 10 ** np.random.default_rng(0).uniform(-12, 1, (len(formulas.weights), 32))
    urns /= urns.sum(axis=0) if rule.holds_chances() else 1
    updated_weights: dict[tuple[int, int], Any] = {}
    for response, steps in formulas.terms.items():
        sizes = np.array(list(compress(response, is_numeric)), dtype=float)[:, None]
        values = evaluate_formulas(steps.values(), dict(zip(formulas.weights, urns, strict=True)))
        for key, value in zip(steps, values, strict=True):
            updated_weights[key] = updated_weights.get(key, urns[key[1]]) + sizes * value
    return not any((weights < -1e-14).any() for weights in updated_weights.values())
