"""The conditions on its symbols under which a result about a game or a model holds."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from mfode.errors import InputError
from mfode.model.game import as_model
from mfode.model.model import Model
from mfode.model.payoffs import Payoff
from mfode.model.tables import Number, is_symbolic

_UNDECIDED_REMARK = "some values satisfy these conditions, although a search found none"


@dataclass(frozen=True)
class Requirement:
    """`expression` is positive, or not negative unless `is_strict`. `source` is for messages."""

    source: str
    expression: Any
    is_strict: bool = True


@dataclass(frozen=True)
class Assumptions:
    """What a symbolic result assumes. It is empty, and false in an ``if``, without symbols.

    Attributes
    ----------
    conditions : tuple of sympy inequalities
        Some real values of the symbols satisfy them all, unless a remark says otherwise.
    remarks : tuple of str
        Further assumptions that have no formula.
    """

    conditions: tuple[Any, ...] = ()
    remarks: tuple[str, ...] = ()
    _requirements: tuple[Requirement, ...] = field(default=(), repr=False, compare=False)

    def extend(self, new_requirements: Iterable[Requirement]) -> "Assumptions":
        """Return these assumptions with `new_requirements` added.

        Raises
        ------
        InputError
            If it is proved that no values of the symbols satisfy them all.
        """
        requirements = tuple(dict.fromkeys([*self._requirements, *new_requirements]))
        if requirements == self._requirements:
            return self
        from mfode.model import inequalities

        pairs = [(requirement.expression, requirement.is_strict) for requirement in requirements]
        remarks = dict.fromkeys(self.remarks)
        for indices in inequalities.find_unsolved_systems(pairs):
            if conflict := [requirements[k] for k in inequalities.find_conflict(pairs, indices)]:
                names = {
                    str(name)
                    for requirement in conflict
                    for name in requirement.expression.free_symbols
                }
                raise InputError(
                    f"there is no value of {', '.join(sorted(names))} for which "
                    f"{' and '.join(requirement.source for requirement in conflict)}, "
                    "as a result with symbols assumes: change these entries, "
                    "or give the symbols numbers with .subs"
                )
            remarks[_UNDECIDED_REMARK] = None
        return Assumptions(inequalities.simplify_conditions(pairs), tuple(remarks), requirements)

    def to_list(self) -> list[str]:
        """Return each assumption as text, such as ``c > 0``."""
        return [*map(str, self.conditions), *self.remarks]

    def __bool__(self) -> bool:
        return bool(self.conditions or self.remarks)

    def __str__(self) -> str:
        return f"It is assumed that {' and '.join(self.to_list())}." if self else ""


def list_payoff_values(payoff: Payoff) -> tuple[Number, ...]:
    """Return the distinct products of one value from each factor of `payoff`."""
    products = itertools.product(*(factor.values for factor in payoff.factors))
    return tuple(dict.fromkeys(map(math.prod, products)))


def require_positive(name: str, values: Iterable[Number]) -> list[Requirement]:
    """Return the requirement that each of `values` with a symbol in it is positive."""
    symbolic = dict.fromkeys(filter(is_symbolic, values))
    return [Requirement(f"the {name} {value} is positive", value) for value in symbolic]


def find_assumptions(source: Any) -> Assumptions:
    """Return what is assumed of the symbols in a game or a model; see `Assumptions.extend`.

    A probability, an initial weight or a payoff with a symbol in it is assumed to be positive,
    unless the payoff is declared not to be.
    """
    if not getattr(source, "symbols", None):
        return Assumptions()
    return Assumptions().extend(_list_requirements(as_model(source)))


def _list_requirements(model: Model) -> Iterator[Requirement]:
    for move in model.chances:
        yield from require_positive("probability", move.defining_table.values)
    for choice in model.choices:
        yield from require_positive("initial weight", choice.table.values)
    for payoff in dict.fromkeys(model.payoffs.values()):
        for value in filter(is_symbolic, list_payoff_values(payoff)):
            if value.is_nonpositive:
                yield Requirement(f"the payoff {value} is negative", -value)
            else:
                yield from require_positive("payoff", [value])
