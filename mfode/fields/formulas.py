"""The mean field of a model, with each formula written once.

With σ(o, c) the probability of option c in urn o, and G(o, c) the probability of reaching the urn
times the payoff that c then expects, the paper's rule gives::

    F(o, c) = σ(o, c) G(o, c) − x(o, c)
    H       = the mean of the model's payoff
    p       = ∇H · F = Σ_o Var_σ(G(o, ·)) / x_o,  with one payoff

A weight that several choices use gains the sum of their terms σ G. If they share whole urns, the
formulas hold with the sum of their G. If urns overlap, as rows and columns do, p is only ∇H · F.

Another rule has its own σ, and a G for each term of its steps. A point has an array for each weight
table, of floats, fractions or sympy expressions, and σ has an array
``[..., information set, option]`` for each choice. As in the paper, an urn with no weight
contributes nothing.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from mfode.errors import InputError
from mfode.fields.drift import Drift, UrnGroup
from mfode.fields.evaluation import evaluate_formulas
from mfode.model.contraction import (
    Array,
    compute_expected_payoff,
    compute_payoff_gradient,
    contract_tables,
)
from mfode.model.moves import Choice
from mfode.model.payoffs import Payoff
from mfode.model.weight_table import WeightTable

Point = Mapping[str, Array]
# G ``[..., urn, option]`` of a group of urns, for a payoff.
GradientFunction = Callable[[UrnGroup, Payoff], Array]


def compute_strategies(drift: Drift, x: Point) -> dict[str, Array]:
    """Return σ, the probability of each option in each urn."""
    weights = {c.name: c.select_entries(x[c.weights.name]) for c in drift.model.choices}
    sigma = {c.name: 0 * _flatten_table(c, weights[c.name]) for c in drift.model.choices}
    for urns in drift.urns:
        sigma[urns.choice.name][..., urns.indices] = compute_probabilities(
            urns, select_urn_rows(urns, x)
        )
    return {name: array.reshape(weights[name].shape) for name, array in sigma.items()}


def compute_mean_steps(drift: Drift, x: Point, sigma: Point | None = None) -> dict[str, Array]:
    """Return g: the mean change of each weight in a round, in the units of the field's time.

    Options are drawn with the probabilities `sigma`, which by default are those at x.
    """
    sigma = sigma or compute_strategies(drift, x)
    get_gradient = _make_gradient_function(drift, sigma)
    return _sum_by_table(drift, x, lambda urns: _compute_group_steps(urns, x, sigma, get_gradient))


def compute_field(drift: Drift, x: Point) -> dict[str, Array]:
    """Return F, the right-hand side of the ODE."""
    steps = compute_mean_steps(drift, x)
    return {name: steps[name] - x[name] for name in steps} if drift.time.decays else steps


def compute_potential(drift: Drift, x: Point) -> Any:
    """Return H: the mean of the model's payoff."""
    return compute_expected_payoff(drift.model, compute_strategies(drift, x))


def compute_potential_rate(drift: Drift, x: Point) -> Any:
    """Return p = ∇H · F."""
    sigma = compute_strategies(drift, x)
    if drift.has_covariance_rate:
        return _sum_covariances(drift, x, sigma, _make_gradient_function(drift, sigma))
    weights, velocities = (
        [select_urn_rows(urns, arrays) for urns in drift.urns]
        for arrays in (x, compute_field(drift, x))
    )
    terms = compute_rate_terms(drift, sigma, weights, velocities, drift.model.payoff)
    return sum(urn_terms.sum(axis=-1) for urn_terms in terms)


def compute_rate_terms(
    drift: Drift,
    sigma: Point,
    weights: Sequence[Array],
    velocities: Sequence[Array],
    payoff: Payoff,
) -> list[Array]:
    """Return the terms ``[..., urn]`` of each group in the derivative of the mean of `payoff`.

    `weights` and `velocities` hold x and dx/dt ``[..., urn, option]`` for each group.
    """
    get_gradient, terms = _make_gradient_function(drift, sigma), []
    for urns, urn_weights, velocity in zip(drift.urns, weights, velocities, strict=True):
        deviations = _subtract_mean(_select_probabilities(urns, sigma), get_gradient(urns, payoff))
        if urns.formulas.is_proportional:
            slopes = velocity / _compute_mass(urn_weights)
        else:
            columns = velocity[..., None, :]
            with np.errstate(invalid="ignore"):  # a power below 1 has infinite slope at a face
                products = _differentiate_intensities(urns, urn_weights) * columns
            slopes = np.where(columns == 0, columns, products).sum(axis=-1)
        terms.append((deviations * slopes).sum(axis=-1))
    return terms


def _sum_covariances(drift: Drift, x: Point, sigma: Point, get_gradient: GradientFunction) -> Any:
    """Return Σ_o Cov(∂H/∂σ, G) / x_o over the distinct urns, with both summed over their uses."""
    model = drift.model
    total_gradient = _sum_by_table(drift, x, lambda urns: get_gradient(urns, model.payoff))
    own_gradient = _sum_by_table(drift, x, lambda urns: get_gradient(urns, *urns.payoffs))
    total: Any = 0
    for urns in drift.distinct_urns:
        probabilities = _select_probabilities(urns, sigma)
        deviations, own_deviations = (
            _subtract_mean(probabilities, select_urn_rows(urns, gradient))
            for gradient in (total_gradient, own_gradient)
        )
        mass = _compute_mass(select_urn_rows(urns, x))
        total = total + (probabilities * (deviations * own_deviations) / mass).sum(axis=(-2, -1))
    return total


def compute_jacobian(drift: Drift, x: Point) -> Array:
    """Return ∂F_e/∂x_f in row e and column f, over allowed weights: by table, then row-major."""
    sigma, first = compute_strategies(drift, x), drift.urns[0]
    get_gradient = _make_gradient_function(drift, sigma)
    batch = select_urn_rows(first, x).shape[:-2]
    matrix = np.zeros((*batch, drift.size, drift.size), select_urn_rows(first, x).dtype)
    slopes = [
        _differentiate_probabilities(
            urns, select_urn_rows(urns, x), _select_probabilities(urns, sigma)
        )
        for urns in drift.urns
    ]
    for urns, slope in zip(drift.urns, slopes, strict=True):
        coordinates = drift.urn_coordinates[urns]
        probabilities = _select_probabilities(urns, sigma)
        diagonal_blocks = (..., coordinates[:, :, None], coordinates[:, None, :])
        for payoff, steps in zip(urns.payoffs, urns.formulas.terms.values(), strict=True):
            gradient = get_gradient(urns, payoff)
            by_draw = _build_step_matrix(urns, steps, select_urn_rows(urns, x))
            matrix[diagonal_blocks] += (by_draw * gradient[..., None, :]) @ slope
            matrix[diagonal_blocks] += _differentiate_steps(
                urns, steps, select_urn_rows(urns, x), probabilities * gradient
            )
            # A choice is made once in a round, so its G is free of its own σ, even if it shares
            # its weights. The other uses of a weight add their blocks at the same coordinates.
            for other, other_slope in zip(drift.urns, slopes, strict=True):
                if other.choice is not urns.choice:
                    second = _compute_second_derivatives(drift, sigma, payoff, urns, other)
                    chain_product = np.einsum("...ocqd,...qde->...ocqe", second, other_slope)
                    block = np.einsum(
                        "...odc,...ocqe->...odqe",
                        by_draw * probabilities[..., None, :],
                        chain_product,
                    )
                    other_coordinates = drift.urn_coordinates[other]
                    matrix[..., coordinates[:, :, None, None], other_coordinates] += block
    return matrix - np.eye(drift.size, dtype=int) * int(drift.time.decays)


def select_urn_rows(urns: UrnGroup, x: Point) -> Array:
    """Return the entries ``[..., urn, option]`` of `urns`, from arrays by weight table."""
    table = urns.choice.weights
    return _flatten_table(table, x[table.name])[..., urns.entry_indices]


def compute_probabilities(urns: UrnGroup, weights: Array) -> Array:
    """Return σ for the weights ``[..., urn, option]``."""
    intensities = _compute_intensities(urns, weights)
    return intensities / _compute_mass(intensities)


def compute_log_intensities(urns: UrnGroup, weights: Array) -> Array:
    """Return the logarithms of the intensities, in floats."""
    if urns.formulas.exponents:
        return _evaluate_in_urns(urns, urns.formulas.exponents, weights)
    with np.errstate(divide="ignore"):
        return np.log(_compute_intensities(urns, weights))


def _compute_intensities(urns: UrnGroup, weights: Array) -> Array:
    """Return the intensities; in floats, with a shift or scale that cancels and avoids overflow."""
    formulas = urns.formulas
    if formulas.is_proportional:
        return weights
    if formulas.exponents and weights.dtype != object:
        exponents = _evaluate_in_urns(urns, formulas.exponents, weights)
        return np.exp(exponents - exponents.max(axis=-1, keepdims=True))
    return _evaluate_in_nonempty_urns(
        urns, formulas.intensities, weights / _compute_scale(urns, weights)
    )


def _compute_scale(urns: UrnGroup, weights: Array) -> Any:
    if weights.dtype == object or not urns.formulas.has_scale_free_chances:
        return 1
    return _compute_mass(abs(weights).max(axis=-1, keepdims=True))


def _differentiate_intensities(urns: UrnGroup, weights: Array) -> Array:
    """Return ∂intensity_c/∂x_d over the sum of the intensities, ``[..., urn, c, d]``."""
    formulas, intensities = urns.formulas, _compute_intensities(urns, weights)
    is_shifted = formulas.exponents and weights.dtype != object
    scale = 1 if is_shifted or formulas.is_proportional else _compute_scale(urns, weights)
    slopes = formulas.differentiate((is_shifted and formulas.exponents) or formulas.intensities)
    with np.errstate(divide="ignore"):
        values = _evaluate_in_urns(urns, slopes, weights / scale).reshape(
            *intensities.shape, intensities.shape[-1]
        )
    return (
        values
        * ((intensities if is_shifted else 1) / (_compute_mass(intensities) * scale))[..., None]
    )


def _differentiate_probabilities(urns: UrnGroup, weights: Array, probabilities: Array) -> Array:
    """Return ∂σ_c/∂x_d, ``[..., urn, c, d]``."""
    if np.any(probabilities.sum(axis=-1) == 0):
        raise InputError(f"F has no Jacobian where an urn of {urns.choice.name} has no weight")
    slopes = _differentiate_intensities(urns, weights)
    if any(_is_infinite(slopes)):
        raise InputError(
            f"F has no Jacobian here: a probability of {urns.choice.name} has infinite slope "
            "at weight 0"
        )
    return slopes - probabilities[..., None] * slopes.sum(axis=-2, keepdims=True)


def _is_infinite(values: Array) -> Iterable[bool]:
    if values.dtype != object:
        return [not np.isfinite(values).all()]
    return (getattr(value, "is_number", False) and not value.is_finite for value in values.flat)


def _sum_by_table(
    drift: Drift, x: Point, compute_terms: Callable[[UrnGroup], Array]
) -> dict[str, Array]:
    """Return arrays like `x`, each entry the sum of its terms ``[..., urn, option]``."""
    tables = drift.model.weight_tables
    sums = {name: 0 * _flatten_table(table, x[name]) for name, table in tables.items()}
    for urns in drift.urns:
        sums[urns.choice.weights.name][..., urns.entry_indices] += compute_terms(urns)
    return {name: array.reshape(x[name].shape) for name, array in sums.items()}


def _compute_group_steps(
    urns: UrnGroup, x: Point, sigma: Point, get_gradient: GradientFunction
) -> Array:
    weights = select_urn_rows(urns, x)
    total = 0 * weights
    for payoff, steps in zip(urns.payoffs, urns.formulas.terms.values(), strict=True):
        draws = _select_probabilities(urns, sigma) * get_gradient(urns, payoff)
        drawn_option, changed_option = np.array(list(steps)).T
        step_values = _evaluate_in_nonempty_urns(urns, tuple(steps.values()), weights)
        changes = draws[..., drawn_option] * step_values
        np.add.at(total.T, changed_option, changes.T)
    return total


def _build_step_matrix(urns: UrnGroup, steps: Any, weights: Array) -> Array:
    """Return the steps, ``[..., urn, option changed, option drawn]``."""
    matrix = np.zeros((*weights.shape, weights.shape[-1]), weights.dtype)
    drawn_option, changed_option = np.array(list(steps)).T
    matrix[..., changed_option, drawn_option] = _evaluate_in_urns(urns, steps.values(), weights)
    return matrix


def _differentiate_steps(urns: UrnGroup, steps: Any, weights: Array, draws: Array) -> Array:
    """Return Σ_c draws_c ∂step(c, d)/∂x_e, ``[..., urn, d, e]``."""
    total = np.zeros((*weights.shape, weights.shape[-1]), weights.dtype)
    for (drawn_option, changed_option), step in steps.items():
        if not step.is_number:
            slopes = _evaluate_in_urns(urns, urns.formulas.differentiate((step,)), weights)
            total[..., changed_option, :] += draws[..., drawn_option, None] * slopes
    return total


def _make_gradient_function(drift: Drift, sigma: Point) -> GradientFunction:
    """Return the function for G at `sigma`, which contracts once for each choice and payoff."""

    @cache
    def compute_gradient(choice_name: str, payoff: Payoff) -> Array:
        return compute_payoff_gradient(drift.model, sigma, choice_name, payoff)

    return lambda urns, payoff: _select_options(urns, compute_gradient(urns.choice.name, payoff))


def _compute_second_derivatives(
    drift: Drift, sigma: Point, payoff: Any, urns: UrnGroup, other: UrnGroup
) -> Array:
    """Return ∂G(o, c)/∂σ(q, d) for another player's urns q; 0 unless one round can reach both."""
    choice, other_choice = urns.choice, other.choice
    moves = tuple(dict.fromkeys(choice.dims + other_choice.dims))
    ones = {**sigma, other_choice.name: np.ones_like(sigma[other_choice.name])}
    table = contract_tables(drift.model, ones, moves, payoff, choice.name)
    own_indices = dict(
        zip(choice.dims, np.unravel_index(urns.indices[..., None, None], choice.shape), strict=True)
    )
    other_indices = dict(
        zip(other_choice.dims, np.unravel_index(other.indices, other_choice.shape), strict=True)
    )
    index: Any = (..., *((other_indices | own_indices)[move] for move in moves))
    entries = table[index]
    for move in own_indices.keys() & other_indices.keys():
        entries = np.where(own_indices[move] == other_indices[move], entries, 0)
    return entries


def _evaluate_in_urns(urns: UrnGroup, formulas: Iterable[Any], weights: Array) -> Array:
    """Evaluate `formulas` in each urn, along the last axis."""
    columns = dict(zip(urns.formulas.weights, np.moveaxis(weights, -1, 0), strict=True))
    values = evaluate_formulas(formulas, columns)
    result = np.empty((*weights.shape[:-1], len(values)), weights.dtype)
    for index, value in enumerate(values):
        result[..., index] = value
    return result


def _evaluate_in_nonempty_urns(urns: UrnGroup, formulas: tuple[Any, ...], weights: Array) -> Array:
    if not urns.formulas.has_scale_free_chances:
        return _evaluate_in_urns(urns, formulas, weights)
    is_empty = (weights == 0).all(axis=-1, keepdims=True)
    values = _evaluate_in_urns(urns, formulas, np.where(is_empty, weights + 1, weights))
    return np.where(is_empty, 0 * values, values) if is_empty.any() else values


def _compute_mass(weights: Array) -> Array:
    """Return each urn's sum, with 1 in place of 0 so that it can divide."""
    mass = weights.sum(axis=-1, keepdims=True)
    return np.where(mass == 0, mass + 1, mass)


def _subtract_mean(probabilities: Array, values: Array) -> Array:
    return values - (probabilities * values).sum(axis=-1, keepdims=True)


def _select_probabilities(urns: UrnGroup, sigma: Point) -> Array:
    return _select_options(urns, sigma[urns.choice.name])


def _select_options(urns: UrnGroup, array: Array) -> Array:
    """Return the entries ``[..., urn, option]`` of `urns`, from an array shaped like its choice."""
    return _flatten_table(urns.choice, array)[..., urns.indices]


def _flatten_table(owner: Choice | WeightTable, array: Array) -> Array:
    return array.reshape(*array.shape[: -len(owner.shape)], owner.allowed.size)
