"""A rule's formulas for every urn of a model, and the time in which they are an ODE."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import sympy
from numpy.typing import NDArray

from mfode.base.numbers import format_short_fraction
from mfode.errors import LimitError, NoFieldError
from mfode.fields.urn_formulas import Response, UrnFormulas, derive_urn_formulas
from mfode.model.assumptions import (
    Assumptions,
    Requirement,
    find_assumptions,
    list_payoff_values,
    require_positive,
)
from mfode.model.contraction import Array
from mfode.model.model import Model, list_inventing_choices
from mfode.model.moves import Choice
from mfode.model.payoffs import Payoff
from mfode.model.tables import Number, NumberTable, check_entry_count, is_symbolic
from mfode.rules import symbolic_step
from mfode.rules.rule import Rule, copy_with_parameters
from mfode.rules.tracing import to_expression

MAX_OPTIONS = 500


@dataclass(frozen=True)
class Time:
    """The scaling of a mean field's time t and point x to the rounds and weights of the urns.

    Attributes
    ----------
    kind : str
        ``"growth"``: t = log rounds, and x = weights / rounds. ``"forgetting"``: t = rate × rounds,
        and x = rate × weights. ``"steps"``: t = rate × rounds, and x is the weights themselves.
    rate : sympy expression
    parameter : str or None
        The rule's name for the rate, if it has one.
    """

    kind: Literal["growth", "forgetting", "steps"]
    rate: Any = sympy.S.One
    parameter: str | None = None

    @property
    def decays(self) -> bool:
        """Whether F is the mean step less x, rather than the mean step alone."""
        return self.kind != "steps"

    @property
    def weight_scale(self) -> float:
        """The constant factor from weights to x: the rate under forgetting, and otherwise 1."""
        return float(self.rate) if self.kind == "forgetting" else 1

    def __str__(self) -> str:
        if self.kind == "growth":
            return "t = log rounds and x = weights / rounds"
        if self.parameter is None:
            return "t = rounds and x = weights, while a round changes the probabilities little"
        point = f"{self.parameter} × weights" if self.decays else "weights"
        return f"t = {self.parameter} × rounds and x = {point}, as {self.parameter} tends to 0"


@dataclass(frozen=True, eq=False)
class UrnGroup:
    """A player's urns that allow equally many options.

    `indices` is ``[urn, option]``, and holds indices into the player's flattened array. `payoffs`
    has the function of the player's payoff for each term of the `formulas`.
    """

    choice: Choice
    indices: NDArray[np.intp]
    formulas: UrnFormulas
    payoffs: tuple[Payoff, ...]

    @cached_property
    def entry_indices(self) -> NDArray[np.intp]:
        """The index in the flattened weight table of each entry ``[urn, option]``."""
        return self.choice.entry_indices.take(self.indices)


@dataclass(frozen=True, eq=False)
class Drift:
    """The input of the formulas of a mean field."""

    model: Model
    urns: tuple[UrnGroup, ...]
    time: Time
    assumptions: Assumptions

    @cached_property
    def adds_payoffs(self) -> bool:
        """Whether options are drawn in proportion to their weights, and gain their payoff.

        This describes each draw. A shared weight gains from all the draws that use it.
        """
        return self.time.decays and all(
            urns.formulas.is_proportional
            and urns.payoffs == (self.model.payoffs[urns.choice.name],)
            and [*urns.formulas.terms.values()] == [{(c, c): 1 for c in range(len(urns.indices.T))}]
            for urns in self.urns
        )

    @property
    def has_covariance_rate(self) -> bool:
        """Whether p is a sum of covariances, one for each urn. This needs disjoint urns."""
        return self.adds_payoffs and not self.model.has_overlapping_urns

    @property
    def has_variance_rate(self) -> bool:
        """Whether p is a sum of variances, so that H never falls."""
        return self.has_covariance_rate and self.model.has_one_payoff

    @cached_property
    def coordinates(self) -> dict[str, NDArray[np.intp]]:
        """The index of each weight among all that are allowed, by table; −1 if it is not."""
        tables = self.model.weight_tables
        return _index_entries({name: table.allowed for name, table in tables.items()})

    @cached_property
    def _strategy_indices(self) -> dict[str, NDArray[np.intp]]:
        return _index_entries({choice.name: choice.allowed for choice in self.model.choices})

    @cached_property
    def choice_coordinates(self) -> dict[str, NDArray[np.intp]]:
        """The coordinates ``[observed moves..., option]`` of each choice, by its name."""
        choices = self.model.choices
        return {c.name: c.select_entries(self.coordinates[c.weights.name]) for c in choices}

    @cached_property
    def urn_coordinates(self) -> dict[UrnGroup, NDArray[np.intp]]:
        """The coordinates ``[urn, option]`` of each group of urns."""
        return {
            urns: self.coordinates[urns.choice.weights.name].take(urns.entry_indices)
            for urns in self.urns
        }

    @cached_property
    def distinct_urns(self) -> tuple[UrnGroup, ...]:
        """The groups, without those of a choice that draws from the urns of an earlier one."""
        owners = self.model.urn_owners
        return tuple(urns for urns in self.urns if owners[urns.choice.name] is urns.choice)

    @cached_property
    def size(self) -> int:
        """The number of weights that are allowed."""
        return sum(int(table.allowed.sum()) for table in self.model.weight_tables.values())

    @cached_property
    def strategy_size(self) -> int:
        """The number of options that are allowed, over all urns of all choices."""
        return sum(urns.indices.size for urns in self.urns)

    def flatten(self, x: Mapping[str, Array]) -> Array:
        """Return the allowed weights of the point `x` as ``[..., coordinate]``."""
        return _flatten_arrays(self.coordinates, x)

    def unflatten(self, flat: Array, forbidden: float = 0) -> dict[str, Array]:
        """Return an array for each weight table, from ``[..., coordinate]``."""
        return _unflatten_array(self.coordinates, flat, forbidden)

    def flatten_strategies(self, strategies: Mapping[str, Array]) -> Array:
        """Return the probabilities of the allowed options along one last axis."""
        return _flatten_arrays(self._strategy_indices, strategies)

    def flatten_groups(self, probabilities: Sequence[Array]) -> Array:
        """Do as `flatten_strategies` does, from the floats ``[..., urn, option]`` of each group."""
        flat = np.empty((*probabilities[0].shape[:-2], self.strategy_size))
        for urns, group_probabilities in zip(self.urns, probabilities, strict=True):
            flat[..., self._strategy_indices[urns.choice.name].take(urns.indices)] = (
                group_probabilities
            )
        return flat

    def unflatten_strategies(self, flat: Array) -> dict[str, Array]:
        """Return an array for each choice, from the result of `flatten_strategies`."""
        return _unflatten_array(self._strategy_indices, flat, 0)


def _index_entries(masks: Mapping[str, Array]) -> dict[str, NDArray[np.intp]]:
    indices, offset = {}, 0
    for name, mask in masks.items():
        indices[name] = np.where(mask, offset - 1 + np.cumsum(mask).reshape(mask.shape), -1)
        offset += int(mask.sum())
    return indices


def _flatten_arrays(indices: Mapping[str, Array], arrays: Mapping[str, Array]) -> Array:
    return np.concatenate(
        [arrays[name][..., table_indices >= 0] for name, table_indices in indices.items()], axis=-1
    )


def _unflatten_array(indices: Mapping[str, Array], flat: Array, fill: float) -> dict[str, Array]:
    return {
        name: np.where(table_indices >= 0, flat[..., table_indices], fill)
        for name, table_indices in indices.items()
    }


def derive_drift(model: Model, rule: Rule) -> Drift:
    """Return the drift of `model` under `rule`, or raise `NoFieldError` with the reason."""
    _reject_invention(model)
    urns = _build_urn_groups(model, rule)
    _check_single_option_urns(model, rule, urns)
    assumptions = _find_field_assumptions(model, rule, urns)
    forgetting_rate = 1 - symbolic_step.compute_retention(rule)
    is_scale_free = all(group.formulas.is_scale_free for group in urns)
    if forgetting_rate != 0:
        urns = urns if is_scale_free else _rescale_groups(urns, weights=1 / forgetting_rate)
        return Drift(model, urns, Time("forgetting", forgetting_rate, "forgetting"), assumptions)
    if is_scale_free and not rule.holds_chances():
        return Drift(model, urns, Time("growth"), assumptions)
    time = _find_step_time(model, rule, urns)
    return Drift(model, _rescale_groups(urns, steps=1 / time.rate), time, assumptions)


def _reject_invention(model: Model) -> None:
    """Raise `NoFieldError` if a choice of `model` invents its options."""
    for choice in list_inventing_choices(model):
        reason = (
            "it invents its options, so the number of weights changes during a run; use simulate, "
            "or omit invention="
        )
        raise NoFieldError(choice.name, reason, "choice")


def _check_single_option_urns(model: Model, rule: Rule, urns: tuple[UrnGroup, ...]) -> None:
    """Reject a `rule` that may normalise an urn of one option whose weight is in another urn.

    The formulas omit that reset, which changes no probability only if urns are disjoint.
    """
    keys = (key for group in urns for steps in group.formulas.terms.values() for key in steps)
    if (
        model.has_overlapping_urns
        and any(group.indices.shape[1] == 1 for group in urns)
        and any(drawn != changed for drawn, changed in keys)
    ):
        reason = "it rescales whole urns, and an urn of one option overlaps another"
        raise NoFieldError(rule, reason)


def _find_field_assumptions(model: Model, rule: Rule, urns: tuple[UrnGroup, ...]) -> Assumptions:
    """Return the model's assumptions, with those that deriving `urns` under `rule` has made."""
    requirements = [
        requirement
        for name, value in rule.parameters.items()
        for requirement in require_positive(name, [value])
    ]
    may_turn_negative = False
    for group in urns:
        formulas, limit = group.formulas, group.formulas.max_payoff
        values = list(filter(is_symbolic, list_payoff_values(model.payoffs[group.choice.name])))
        if values and rule.is_proportional and not formulas.never_lowers_weights():
            may_turn_negative = True
        if limit is not None:
            for value in values:
                source = f"the payoff {value} is at most {limit} (the limit of {rule})"
                requirements.append(Requirement(source, limit - value, is_strict=False))
    remarks = ("no round makes a weight negative",) if may_turn_negative else ()
    assumptions = find_assumptions(model).extend(requirements)
    return replace(assumptions, remarks=assumptions.remarks + remarks)


def _build_urn_groups(model: Model, rule: Rule) -> tuple[UrnGroup, ...]:
    groups = []
    for choice in model.choices:
        payoff = model.payoffs[choice.name]
        values = list_payoff_values(payoff)
        if numbers := [float(value) for value in values if not is_symbolic(value)]:
            rule.check_payoffs(min(numbers), max(numbers))
        allowed = choice.allowed.reshape(-1, choice.size)
        counts = allowed.sum(axis=1)
        if counts.max() > MAX_OPTIONS:
            raise LimitError(
                f"a mean field is limited to urns of {MAX_OPTIONS} options, and {choice.name} has "
                f"{counts.max():,}"
            )
        for count in map(int, np.unique(counts)):
            indices = np.flatnonzero(allowed & (counts == count)[:, None]).reshape(-1, count)
            formulas = _derive_choice_formulas(model, rule, choice, count, values)
            payoffs = (_transform_payoff(model, payoff, values, term) for term in formulas.terms)
            groups.append(UrnGroup(choice, indices, formulas, tuple(payoffs)))
    return tuple(groups)


def _derive_choice_formulas(
    model: Model, rule: Rule, choice: Choice, option_count: int, payoffs: Sequence[Number]
) -> UrnFormulas:
    """Return the formulas for an urn of `choice`. An error names a negative payoff at fault."""
    try:
        return derive_urn_formulas(rule, option_count, payoffs, **_get_player_fields(model, choice))
    except NoFieldError as error:
        negative_payoffs = [payoff for payoff in payoffs if not is_symbolic(payoff) and payoff < 0]
        if not negative_payoffs:
            raise
        other_payoffs = [payoff for payoff in payoffs if payoff not in negative_payoffs]
        derive_urn_formulas(rule, option_count, other_payoffs, **_get_player_fields(model, choice))
        cause = (
            f"after a negative payoff, such as {format_short_fraction(min(negative_payoffs))} for "
            f"{choice.name}"
        )
        raise NoFieldError(rule, f"{cause}, {error.reason}") from None


def _get_player_fields(model: Model, choice: Choice) -> dict[str, Any]:
    return {"is_sender": choice is not model.choices[-1], "chooser": model.choices.index(choice)}


def _transform_payoff(model: Model, payoff: Payoff, values: Response, response: Response) -> Payoff:
    """Return the payoff with each of its `values` replaced by the `response` to it."""
    if response == values:
        return payoff
    moves = [name for name in model.names if name in payoff.moves]
    check_entry_count([model[name].size for name in moves], "a payoff under this rule")
    table = NumberTable.from_entries(moves, payoff.array(moves, exact=True))
    return Payoff((table.map(dict(zip(values, response, strict=True)).get),))


def _rescale_groups(urns: tuple[UrnGroup, ...], **factors: Any) -> tuple[UrnGroup, ...]:
    return tuple(replace(group, formulas=group.formulas.rescale(**factors)) for group in urns)


def _find_step_time(model: Model, rule: Rule, urns: tuple[UrnGroup, ...]) -> Time:
    """Return the time whose rate is the first parameter that scales the steps after a reward."""
    choice = urns[0].choice
    values = list_payoff_values(model.payoffs[choice.name])
    rewards = [value for value in values if is_symbolic(value) or value > 0][:1]

    def compute_scaled_steps(variant: Rule, rate: float) -> Any:
        terms = derive_urn_formulas(variant, 2, rewards, **_get_player_fields(model, choice)).terms
        sums: dict[Any, Any] = {}
        for (size,), term in terms.items():
            for key, step in term.items():
                sums[key] = sums.get(key, 0) + sympy.expand_mul(size * step / to_expression(rate))
        return sums

    for name, value in rule.parameters.items():
        if isinstance(value, float) and 0 < value <= 1:
            try:
                halved = compute_scaled_steps(
                    copy_with_parameters(rule, **{name: value / 2}), value / 2
                )
            except NoFieldError:
                continue
            if halved and halved == compute_scaled_steps(rule, value):
                return Time("steps", to_expression(value), name)
    return Time("steps")
