"""The classification of a point when it or its game, model or rule has symbols.

The eigenvalues are formulas. Each verdict holds for all values of the symbols at which the entries,
probabilities and payoffs that are not written as 0 are positive, as the result's `assumptions`
state. A verdict that may differ among those values is None.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from mfode.base.reading.coercion import read_array
from mfode.equilibrium.classification_base import BaseClassification
from mfode.equilibrium.general.rest_point import (
    RestPoint,
    require_nonnegative_payoffs,
    simplify_entries,
)
from mfode.equilibrium.general.spectrum import ModelSpectrum
from mfode.equilibrium.spectrum_base import EigenvalueList
from mfode.errors import InputError, LimitError
from mfode.fields import formulas as urn_formulas
from mfode.fields.drift import Drift, derive_drift
from mfode.fields.numeric import read_points
from mfode.graphs.supports import find_components
from mfode.model import formulas
from mfode.model.assumptions import Assumptions, find_assumptions, require_positive
from mfode.model.contraction import compute_expected_payoff, normalise_weights
from mfode.model.formulas import Array
from mfode.model.game import Game, get_axes
from mfode.model.model import Model
from mfode.model.tables import is_symbolic, require_numbers, to_number
from mfode.rules.rule import Rule

MAX_USED_ENTRIES = 64


@dataclass(frozen=True, repr=False, eq=False)
class SymbolicClassification(BaseClassification):
    """A classification for all values of the symbols. A verdict that may depend on them is None.

    Attributes
    ----------
    H : Fraction or sympy expression
        A game's communication potential, or a model's expected payoff.
    conditions : tuple of sympy expressions
        The point is a rest point where all of these are 0. There are none if it always is.
    in_gamma, stable : bool or None
        Whether it is a rest point, and a stable one. For a game on ∂Δ, that is within its face.
    nash : bool or None
        At a rest point of a model, whether no one choice could gain by changing its strategy.
    spectrum : ModelSpectrum or None
        The eigenvalues, if it is a rest point for all values.
    assumptions : Assumptions
        The conditions on the symbols. "All values" are those that satisfy them.
    """

    H: Any
    conditions: tuple[Any, ...]
    in_gamma: bool | None
    stable: bool | None
    nash: bool | None = None
    spectrum: ModelSpectrum | None = None
    assumptions: Assumptions = field(default_factory=Assumptions)

    @property
    def reason(self) -> str:
        """The verdict as text, with its assumptions."""
        return f"{self._verdict} {self.assumptions}".rstrip()

    @property
    def _verdict(self) -> str:
        if self.in_gamma is None:
            equations = " and ".join(f"{condition} = 0" for condition in self.conditions)
            return f"A rest point where {equations}. Give the symbols such values with .subs."
        if not self.in_gamma:
            return "Not a rest point, for any values of the symbols."
        if self.stable is None:
            return "A rest point for all values of the symbols. Its stability may depend on them."
        kind = "A stable" if self.stable else "An unstable"
        return f"{kind} rest point for all values of the symbols."

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict as JSON data. Formulas are strings."""
        names = "in_gamma nash stable reason"
        return {name: getattr(self, name) for name in names.split()} | {
            "H": str(self.H),
            "conditions": list(map(str, self.conditions)),
            "eigenvalues": None if self.spectrum is None else list(map(str, self.eigenvalues)),
        }

    def __str__(self) -> str:
        eigenvalues = [] if self.spectrum is None else [f"Eigenvalues: {self.spectrum}"]
        return "\n".join([self.reason, f"H: {self.H}", *eigenvalues])

    def _format_details(self) -> str:
        return f"H={self.H}, symbolic"

    def _require_spectrum(self) -> EigenvalueList:
        return super()._require_spectrum()._with_assumptions(self.assumptions)


def classify_symbolic_matrix(values: Any, game: Game) -> SymbolicClassification:
    """Classify one matrix under the paper's rule, by Proposition 5.2."""
    table = read_array(values, "x", get_axes(game)).entries
    if table.shape != game.shape:
        raise InputError(f"x is {len(table)}×{table.shape[1]}, but the game is {game.size}")
    table = simplify_entries(np.frompyfunc(to_number, 2, 1)(table, "an entry of x"))
    _check_entries([table])
    assumptions = find_assumptions(game).extend(require_positive("entry", table.flat))
    return replace(_classify_matrix(table, game), assumptions=assumptions)


def _classify_matrix(table: Array, game: Game) -> SymbolicClassification:
    if (total := simplify_entries(table.sum())) == 0:
        raise InputError("x needs at least one positive entry, but its entries sum to 0")
    x, w = simplify_entries(table / total), np.array(game.w)
    H, support = simplify_entries(formulas.compute_potential(x, w)), x != 0
    if conditions := _find_rest_conditions(formulas.compute_efficiency(x, w)[support] - H):
        return _classify_nonstationary(H, conditions)
    face = x[np.ix_(support.any(axis=1), support.any(axis=0))]
    parts = find_components(face != 0)
    are_stars = all(min(len(states), len(signals)) == 1 for states, signals in parts)
    return SymbolicClassification(
        H, (), True, are_stars, None, _compute_face_spectrum(face, H, parts)
    )


def classify_symbolic_tables(
    values: Any, model: Model, rule: Rule, are_weights: bool
) -> SymbolicClassification:
    """Classify a table for each choice. Unless `are_weights`, urns that sum to 1 are strategies."""
    require_nonnegative_payoffs(model, "a spectrum")
    arrays = {
        name: simplify_entries(table)
        for name, table in read_points(model, values, exact=True).items()
    }
    for choice in model.choices:
        if (shape := arrays[choice.name].shape) != choice.shape:
            raise InputError(
                f"classify takes one point at a time: {choice.name} must have the shape "
                f"{choice.shape}, not {shape}"
            )
    _check_entries(arrays.values())
    for choice in model.choices:
        is_empty = (arrays[choice.name] == 0).all(axis=-1, keepdims=True)
        arrays[choice.name][choice.allowed & is_empty] = Fraction(1)
    drift = None if rule.is_papers else derive_drift(model, rule)
    entries = require_positive(
        "entry", (entry for array in arrays.values() for entry in array.flat)
    )
    assumptions = (drift.assumptions if drift else find_assumptions(model)).extend(entries)
    verdict = _classify_arrays(arrays, model, rule, drift, are_weights)
    return replace(verdict, assumptions=assumptions)


def _classify_arrays(
    arrays: dict[str, Array], model: Model, rule: Rule, drift: Drift | None, are_weights: bool
) -> SymbolicClassification:
    are_probabilities = not are_weights and all(
        np.all(simplify_entries(array.sum(axis=-1)) == 1) for array in arrays.values()
    )
    if drift is None or are_probabilities or rule.holds_chances():
        strategies = arrays = normalise_weights(arrays)
    else:
        strategies = urn_formulas.compute_strategies(drift, arrays)
    rest_point = RestPoint(
        model, {name: simplify_entries(strategy) for name, strategy in strategies.items()}
    )
    H = simplify_entries(compute_expected_payoff(model, rest_point.strategies))
    if drift is None or drift.adds_payoffs:
        residuals = [
            (G - rest_point.gains[n])[rest_point.strategies[n] != 0]
            for n, G in rest_point.gradients.items()
        ]
        if conditions := _find_rest_conditions(np.concatenate(residuals)):
            return _classify_nonstationary(H, conditions)
        spectrum = rest_point.spectrum
    else:
        spectrum = _compute_rule_spectrum(
            drift, rule, arrays, rest_point, model.symbols | rule.symbols
        )
    stable = _is_stable(spectrum)
    for choice in model.choices:
        is_empty = choice.allowed & (rest_point.gains[choice.name] == 0)
        if (is_empty & (rest_point.gradients[choice.name] != 0)).any():
            # An urn with zero expected payoff has an unused option with a positive one.
            return SymbolicClassification(H, (), True, False, False, spectrum)
        # The spectrum does not cover other strategies at off-path or zero-payoff urns.
        stable = None if stable and is_empty.any() else stable
    return SymbolicClassification(H, (), True, stable, _is_nash(rest_point), spectrum)


def _compute_face_spectrum(x: Array, H: Any, parts: Any) -> ModelSpectrum:
    """Return the eigenvalues of the closed form, in which ±Hs and 0 are those of H [0 P; Q 0].

    That matrix also has −H and a spurious +H for each component. The eigenvector of the latter is
    constant on the component, so it is eliminated if each vertex is measured from the component's
    first.
    """
    m, n = x.shape
    transition_matrix = np.full((m + n, m + n), Fraction(0))
    transition_matrix[:m, m:] = x / x.sum(axis=1, keepdims=True)
    transition_matrix[m:, :m] = (x / x.sum(axis=0)).T
    components = [[*states, *(m + signal for signal in signals)] for states, signals in parts]
    first_indices, other_indices = zip(
        *((first, v) for first, *remaining in components for v in remaining), strict=True
    )
    matrix = (
        transition_matrix[np.ix_(other_indices, other_indices)]
        - transition_matrix[np.ix_(first_indices, other_indices)]
    )
    edge_count = np.count_nonzero(x != 0)
    return ModelSpectrum(
        [H] * (edge_count - len(other_indices)) + [-H] * (m * n - edge_count),
        simplify_entries(H * matrix),
    )


def _compute_rule_spectrum(
    drift: Drift,
    rule: Rule,
    arrays: dict[str, Array],
    rest_point: RestPoint,
    symbols: Iterable[Any],
) -> ModelSpectrum:
    """Compute the spectrum of the rule's field. Decaying weights are set to their mean steps."""
    x, is_active = arrays, np.ones(drift.size, bool)
    if drift.time.decays:
        steps = urn_formulas.compute_mean_steps(drift, arrays, rest_point.strategies)
        gains = {
            name: np.broadcast_to(
                (simplify_entries(step) != 0).any(axis=-1, keepdims=True), step.shape
            )
            for name, step in steps.items()
        }
        x = {
            name: simplify_entries(np.where(gains[name], steps[name], arrays[name]))
            for name in arrays
        }
        is_active = drift.flatten(gains)
    rule_strategies = urn_formulas.compute_strategies(drift, x)
    changes = drift.flatten(rule_strategies) - drift.flatten(rest_point.strategies)
    if _find_rest_conditions(
        np.concatenate([changes, drift.flatten(urn_formulas.compute_field(drift, x))[is_active]])
    ):
        require_numbers(symbols, f"under {rule}, classifying a point not shown to be a rest point")
        raise InputError(f"under {rule}, x is not shown to be a rest point for all its values")
    jacobian = urn_formulas.compute_jacobian(drift, x)[np.ix_(is_active, is_active)]
    if rule.holds_chances():
        sizes = np.concatenate([c.allowed.sum(axis=-1).ravel() for c in drift.model.choices])
        first_indices = np.repeat(sizes.cumsum() - sizes, sizes)
        other_indices = np.flatnonzero(first_indices != np.arange(drift.size))
        jacobian = (
            jacobian[np.ix_(other_indices, other_indices)]
            - jacobian[np.ix_(other_indices, first_indices[other_indices])]
        )
    jacobian = simplify_entries(jacobian)
    if not all(map(_is_formula, jacobian.flat)):
        require_numbers(symbols, f"under {rule}, the Jacobian of the field at x")
        raise InputError(f"under {rule}, the field has no exact Jacobian at x")
    return ModelSpectrum([], jacobian)


def _is_formula(entry: Any) -> bool:
    """Return whether it is a fraction, or holds a symbol and nothing like 0 to a symbolic power."""
    if not is_symbolic(entry):
        return isinstance(entry, Fraction)
    bases = (power.base for power in entry.atoms(sympy.Pow))
    return not entry.has(sympy.nan, sympy.zoo) and 0 not in bases


def _classify_nonstationary(H: Any, conditions: tuple[Any, ...]) -> SymbolicClassification:
    verdict = False if any(condition.is_zero is False for condition in conditions) else None
    return SymbolicClassification(H, conditions, verdict, verdict)


def _find_rest_conditions(residuals: Array) -> tuple[Any, ...]:
    """Return the distinct numerators of those gaps that are not always 0."""
    numerators = (
        sympy.numer(residual).as_content_primitive()[1]
        for residual in simplify_entries(residuals)
        if residual != 0
    )
    normalised_numerators = (
        -numerator if numerator.could_extract_minus_sign() else numerator
        for numerator in numerators
    )
    return tuple(dict.fromkeys(normalised_numerators))


def _is_stable(spectrum: ModelSpectrum) -> bool | None:
    with suppress(InputError):  # The eigenvalues have no form in radicals.
        parts = [sympy.re(value) for value in spectrum.multiplicities]
        if any(part.is_positive for part in parts):
            return False
        return all(part.is_negative for part in parts) or None
    return None


def _is_nash(rest_point: RestPoint) -> bool | None:
    excesses = []
    for choice in rest_point.model.choices:
        G, gains = rest_point.gradients[choice.name], rest_point.gains[choice.name]
        ratios = simplify_entries(G / np.where(gains == 0, 1, gains))[choice.allowed]
        excesses += [sympy.factor(ratio - 1) for ratio in ratios]
    if any(excess.is_positive for excess in excesses):
        return False
    return all(excess.is_nonpositive for excess in excesses) or None


def _check_entries(arrays: Iterable[Array]) -> None:
    nonzero_entries = [entry for array in arrays for entry in array.flat if entry != 0]
    if len(nonzero_entries) > MAX_USED_ENTRIES:
        raise LimitError(
            f"with symbols, a point can have at most {MAX_USED_ENTRIES} entries that are not 0; "
            "give the symbols numbers with .subs"
        )
    for entry in nonzero_entries:
        if sympy.sympify(entry).is_negative:
            raise InputError(f"a point cannot have a negative entry, such as {entry}")
