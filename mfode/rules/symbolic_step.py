"""One step of a rule in sympy, by running its own code on numbers or symbols."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import sympy
from numpy.typing import NDArray

from mfode.rules.rule import Changed, Play, Rule, copy_with_parameters
from mfode.rules.tracing import Traced, TracedArray, make_traceable, to_expression


def apply_update(rule: Rule, urn: Sequence[Any], play: Play) -> NDArray[np.object_]:
    """Return the weights of `urn` after `update`. Forgetting precedes this, and is excluded.

    Raises `BranchError` if what the code does depends on the value of a symbol.
    """
    weights = TracedArray.from_values(urn)
    play = play._replace(payoff=cast(float, Traced(play.payoff)))
    changed = make_traceable(type(rule).update)(_trace_rule(rule), weights, play)
    if changed in (Changed.TO_CERTAIN, Changed.TO_UNIFORM):
        weights[:] = sympy.Rational(changed == Changed.TO_UNIFORM, len(urn))
        weights[play.choice] += int(changed == Changed.TO_CERTAIN)
    return _to_expressions(weights)


def compute_intensities(rule: Rule, urn: Sequence[Any]) -> NDArray[np.object_]:
    """Return the intensities (unnormalised probabilities) of the options in `urn`."""
    if rule.is_proportional:
        return _to_expressions(urn)
    out = TracedArray.from_values([0] * len(urn))
    make_traceable(type(rule).chances)(_trace_rule(rule), TracedArray.from_values(urn), out)
    return _to_expressions(out)


def compute_retention(rule: Rule) -> Any:
    """Return the share of its weights that every urn keeps in each round."""
    return to_expression(make_traceable(type(rule).retained_each_round)(_trace_rule(rule)))


def _trace_rule(rule: Rule) -> Rule:
    values = {
        name: Traced(value) if isinstance(value, float | sympy.Expr) else value
        for name, value in rule.constants().items()
    }
    return copy_with_parameters(rule, **values)


def _to_expressions(numbers: Any) -> NDArray[np.object_]:
    return np.array([to_expression(number) for number in numbers], dtype=object)
