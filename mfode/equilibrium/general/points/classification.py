"""The classification of a model's strategies or weights: rest point, Nash, and stability."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from mfode.base.tolerance import FLOAT_TOLERANCE
from mfode.equilibrium.classification_base import MAX_NEARBY_DISTANCE
from mfode.equilibrium.general.family import ATTRACTING, Stability
from mfode.equilibrium.general.points.exact_stability import (
    count_off_path_urns,
    decide_point_stability,
)
from mfode.equilibrium.general.points.log_weights import create_solver
from mfode.equilibrium.general.points.newton_solver import (
    EIGENVALUE_TOLERANCE,
    NewtonSolver,
    Vectors,
)
from mfode.equilibrium.general.points.point_input import (
    ParsedModelPoint,
    convert_to_strategies,
    parse_model_point,
)
from mfode.equilibrium.general.points.verdict import ModelClassification, NearbyRestPoint
from mfode.equilibrium.general.rest_point import Option, RestPoint, require_nonnegative_payoffs
from mfode.equilibrium.general.spectrum import NumericalSpectrum
from mfode.errors import InputError, LimitError
from mfode.fields import formulas, mean_field
from mfode.model.contraction import (
    Array,
    compute_payoff_gradient,
    normalise_weights,
)
from mfode.model.model import Model
from mfode.model.moves import Choice
from mfode.model.payoffs import Payoff
from mfode.rules.rule import Rule

_UNDECIDED_REASON = (
    "Undecided: no rest point was found within the tolerance, and none was ruled out. A smaller "
    "tolerance may decide it."
)


def classify_in_model(
    x: Any, model: Model, rule: Rule, tolerance: Any, are_weights: bool
) -> ModelClassification:
    """Classify an array for each table. Unless `are_weights`, urns that sum to 1 are strategies."""
    point_input = parse_model_point(model, x, tolerance, are_weights)
    rule_field = None if rule.is_papers else mean_field(model, rule)
    adds_payoffs = rule_field is None or rule_field.drift.adds_payoffs
    if adds_payoffs:
        require_nonnegative_payoffs(model, "the paper's rule")
    if adds_payoffs and not model.has_shared_weights:
        verdict = _classify_under_papers_rule(model, point_input)
    else:
        solver = create_solver(rule_field or mean_field(model))
        point_input, unit_note = _convert_to_field_units(solver, point_input)
        verdict = _classify_numerically(solver, point_input)
        verdict = replace(verdict, reason=verdict.reason + unit_note)
    return replace(
        verdict, tolerance=max(point_input.tolerance, FLOAT_TOLERANCE * verdict.is_numerical)
    )


def _convert_to_field_units(
    solver: NewtonSolver, point_input: ParsedModelPoint
) -> tuple[ParsedModelPoint, str]:
    """Return the point in the units of the field's x, and a note if the units are ambiguous.

    With forgetting, x is the rate times the urns' weights. If the probabilities depend on that
    scale, the point is read in whichever units give the smaller relative velocity.
    """
    drift = solver.drift
    if point_input.are_probabilities or drift.time.kind != "forgetting":
        return point_input, ""
    weights = drift.flatten(point_input.numbers).astype(float)
    points = np.array([weights, float(drift.time.rate) * weights])
    arrays = drift.unflatten(points)
    with np.errstate(all="ignore"):
        probabilities = drift.flatten_strategies(formulas.compute_strategies(drift, arrays))
        if np.allclose(probabilities[0], probabilities[1], rtol=0, atol=1e-12, equal_nan=True):
            return point_input, ""
        velocities = drift.flatten(formulas.compute_field(drift, arrays))
        as_x, as_urns = abs(velocities).sum(axis=1) / abs(points).sum(axis=1)
    units = f"where the field has x = {drift.time.rate} × weights"
    if as_urns < as_x:
        converted = point_input._replace(numbers=drift.unflatten(points[1]))
        return converted, f" The numbers were read as the urns' weights, {units}."
    return point_input, f" The numbers were read as x, {units}."


def classify_numerical_rest_point(solver: NewtonSolver, x: Vectors) -> ModelClassification:
    """Classify the rest point `x` that `solver` found."""
    strategies = solver.drift.unflatten_strategies(solver.compute_probabilities(x))
    stability, cause, eigenvalues = solver.classify_stability(x)
    nash = not _describe_better_option(solver.model, strategies, dict.fromkeys(strategies, 1e-9))
    reason = f"Numerically, a rest point{_format_nash(nash)}. {_format_stability(stability, cause)}"
    return ModelClassification(
        solver.model,
        strategies,
        True,
        nash,
        reason,
        stability,
        NumericalSpectrum(eigenvalues, EIGENVALUE_TOLERANCE),
        True,
        solver.drift.unflatten(solver.decode_weights(x)),
        tolerance=FLOAT_TOLERANCE,
        exponents=_list_exponents(solver, x) if solver.drift.adds_payoffs else {},
    )


def _list_exponents(solver: NewtonSolver, x: Vectors) -> dict[Option, Any]:
    tables = solver.drift.unflatten(solver.compute_exponents(x), np.nan)
    return {
        (name, index): float(table[index])
        for name, table in tables.items()
        for index in map(tuple, np.argwhere(~np.isnan(table)).tolist())
    }


def _classify_under_papers_rule(model: Model, point_input: ParsedModelPoint) -> ModelClassification:
    probabilities = convert_to_strategies(model, point_input.numbers)
    tolerances = point_input.tolerances
    if not point_input.tolerance:
        return _classify_exactly(model, probabilities)
    if cause := _describe_better_option(model, probabilities, tolerances, only_used=True):
        return ModelClassification(
            model, probabilities, False, False, f"Not a rest point: {cause}."
        )
    verdicts = (
        _classify_exactly(model, each)
        for each in _list_rational_approximations(probabilities, tolerances)
    )
    if (verdict := next((each for each in verdicts if each.in_gamma), None)) is not None:
        return verdict
    with suppress(LimitError):
        verdict = _classify_numerically(
            NewtonSolver(mean_field(model)), ParsedModelPoint(probabilities, tolerances, True)
        )
        if verdict.in_gamma:
            return verdict
    nash = False if _describe_better_option(model, probabilities, tolerances) else None
    return ModelClassification(model, probabilities, None, nash, _UNDECIDED_REASON)


def _classify_exactly(model: Model, strategies: dict[str, Array]) -> ModelClassification:
    exact = dict.fromkeys(strategies, 0)
    if cause := _describe_better_option(model, strategies, exact, only_used=True):
        return ModelClassification(model, strategies, False, False, f"Not a rest point: {cause}.")
    rest_point = RestPoint(model, strategies)
    better = _describe_better_option(model, strategies, exact)
    stability: Stability
    stability, cause, point = (
        ("unstable", better, strategies) if better else decide_point_stability(rest_point)
    )
    off_path_count = count_off_path_urns(rest_point)
    witness = point if stability in ATTRACTING else None
    reason = f"A rest point{_format_nash(not better)}. {_format_stability(stability, cause)}"
    reason += f" Off-path or zero-payoff information sets: {off_path_count}." * bool(off_path_count)
    verdict = ModelClassification(model, strategies, True, not better, reason, stability)
    return replace(
        verdict, spectrum=rest_point.spectrum, witness=witness, exponents=rest_point.exponents
    )


def _classify_numerically(
    solver: NewtonSolver, point_input: ParsedModelPoint
) -> ModelClassification:
    model, (start, near) = solver.model, _read_start(solver, point_input)
    widths = {
        c.name: np.broadcast_to(point_input.tolerances[c.name], c.shape) for c in model.choices
    }
    max_distance = np.maximum(solver.drift.flatten_strategies(widths), FLOAT_TOLERANCE)
    for x, distances in _find_rest_points_near(solver, start, near, max_distance):
        if (distances <= max_distance).all():
            return classify_numerical_rest_point(solver, x)
    strategies = solver.drift.unflatten_strategies(near)
    nash: bool | None = not _describe_better_option(
        model, strategies, dict.fromkeys(strategies, 1e-12)
    )
    if not nash and not _describe_better_option(model, strategies, point_input.tolerances):
        nash = None
    reason = "Numerically, not a rest point: Newton's method found none within the tolerance."
    reason += " An empty urn was taken to be uniform." * bool(
        solver.index.select_empty_urns(start).any() and model.has_overlapping_urns
    )
    find_nearby = partial(_find_nearby_rest_point, solver, start, near)
    return ModelClassification(
        model,
        strategies,
        False,
        nash,
        reason,
        is_numerical=True,
        _find_nearby_rest_point=find_nearby,
    )


def _read_start(solver: NewtonSolver, point_input: ParsedModelPoint) -> tuple[Vectors, Vectors]:
    """Return the weights and the strategies that `point_input` gives."""
    drift, index = solver.drift, solver.index
    if point_input.are_probabilities or drift.adds_payoffs:
        strategies = convert_to_strategies(solver.model, point_input.numbers)
        near = drift.flatten_strategies(strategies).astype(float)
        if not solver.model.has_overlapping_urns:
            return near[index.option_of], near
    start = drift.flatten(point_input.numbers).astype(float)
    start = start.clip(0) if drift.adds_payoffs else start
    # As under the paper's rule, an empty urn gets equal weights, unless it overlaps other urns.
    if not solver.model.has_overlapping_urns and all(
        urns.formulas.has_scale_free_chances for urns in drift.urns
    ):
        is_empty = abs(start) @ index.same_urn == 0
        start = np.where(is_empty, 1 / index.same_urn.sum(axis=0), start)
    near = solver.compute_probabilities(solver.encode_weights(start))
    if not (index.reduce_urns(near) > 0.5).all() or (near < 0).any():
        raise InputError(
            "classify: the weights of an urn in x define no probabilities under this rule"
        )
    return start, near


def _find_rest_points_near(
    solver: NewtonSolver, start: Vectors, near: Vectors, threshold: Any
) -> Iterator[tuple[Vectors, Vectors]]:
    """Yield rest points, with the distance of each on-path probability from `near`.

    A probability of at most `threshold` may or may not be 0.
    """
    is_significant = ~solver.index.select_weights(near <= threshold)
    for candidate in solver.list_candidates(start, is_significant):
        with np.errstate(all="ignore"):
            # Near a multiple root, Newton's method would leave a point that is already at rest.
            is_final = solver.is_at_rest(candidate) and np.allclose(
                solver.compute_probabilities(candidate), near, 0, FLOAT_TOLERANCE
            )
            x = candidate if is_final else solver.refine_point(candidate, near)
            if not solver.is_at_rest(x):
                continue
            distances = abs(solver.compute_probabilities(x) - near)
            is_empty = solver.index.select_empty_urns(solver.decode_weights(x))
        yield x, np.where(is_empty & solver.select_off_path_options(x), 0, distances)


def _find_nearby_rest_point(
    solver: NewtonSolver, start: Vectors, near: Vectors
) -> NearbyRestPoint | None:
    found = [
        (float(distances.max()), x)
        for threshold in (MAX_NEARBY_DISTANCE, MAX_NEARBY_DISTANCE / 10)
        for x, distances in _find_rest_points_near(solver, start, near, threshold)
        if distances.max() <= MAX_NEARBY_DISTANCE
    ]
    if not found:
        return None
    distance, x = min(found, key=lambda pair: pair[0])
    return NearbyRestPoint(distance, classify_numerical_rest_point(solver, x))


def _list_rational_approximations(
    probabilities: dict[str, Array], tolerances: dict[str, Array]
) -> list[Any]:
    """List exact strategies within `tolerances`: the simplest fractions, then finer ones."""

    def find_simplest_fraction(probability: float, tolerance: float) -> Fraction:
        fractions = (Fraction(probability).limit_denominator(2**power) for power in range(80))
        return next(
            (each for each in fractions if abs(each - probability) <= tolerance),
            Fraction(probability),
        )

    found = []
    for tolerance_factor in (1, 1e-3):
        weights = {
            name: np.frompyfunc(find_simplest_fraction, 2, 1)(
                own * ((own > tolerances[name]) | (own == own.max(axis=-1, keepdims=True))),
                tolerances[name] * tolerance_factor,
            )
            for name, own in probabilities.items()
        }
        if all(each.any(axis=-1).all() for each in weights.values()):
            exact = normalise_weights(weights)
            if all(
                (abs(exact[name] - probabilities[name]) <= tolerances[name]).all()
                for name in probabilities
            ):
                found.append(exact)
    return found


def _describe_better_option(
    model: Model, probabilities: Any, tolerances: Any, only_used: bool = False
) -> str:
    """Describe an option that gains more than a used one throughout `tolerances`, if any."""
    upper = {name: own + tolerances[name] for name, own in probabilities.items()}
    for choice in model.choices:
        name, G = choice.name, compute_payoff_gradient(model, probabilities, choice.name)
        error = 0 * G
        if any(np.any(each) for each in tolerances.values()):
            absolute_payoff = Payoff(
                tuple(factor.map(abs) for factor in model.payoffs[name].factors)
            )
            upper_gradient, central_gradient = (
                compute_payoff_gradient(model, t, name, absolute_payoff)
                for t in (upper, probabilities)
            )
            error = upper_gradient * (1 + 1e-13) - central_gradient
        used = probabilities[name] > tolerances[name]
        min_used_gain = np.where(used, G + error, np.inf)
        max_gain = np.where(used if only_used else choice.allowed, G - error, -np.inf)
        for urn in map(
            tuple, np.argwhere(np.asarray(max_gain.max(axis=-1) > min_used_gain.min(axis=-1)))
        ):
            better = choice.labels[max_gain[urn].argmax()]
            worse = choice.labels[min_used_gain[urn].argmin()]
            prefix = _format_information_set(choice, urn)
            return f"{prefix}{name} {better} gains more than {name} {worse}"
    return ""


def _format_information_set(choice: Choice, urn: tuple[int, ...]) -> str:
    if not urn:
        return ""
    return f"given {choice.situation_text(int(np.ravel_multi_index(urn, choice.shape[:-1])))}, "


def _format_nash(nash: bool) -> str:
    return f", {'and a' if nash else 'but no'} Nash equilibrium with each choice as its own player"


def _format_stability(stability: Stability, cause: str) -> str:
    opening = "Its stability" if stability in ("undecided", "dependent on idle urns") else "It"
    return f"{opening} is {stability}: {cause}."
