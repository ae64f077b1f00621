"""The interface of a learning rule (Definition 1.1).

Each player has an urn for each information set, and draws from one of them in a round. The
model defines the payoffs. A rule defines only how the urn that was used then changes.
"""

import dataclasses
import difflib
import enum
import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from mfode.base.numbers import to_count, to_fraction
from mfode.errors import InputError, escape_controls
from mfode.model.tables import (
    MAX_MAGNITUDE,
    is_symbolic,
    read_substitution,
    substitute_symbols,
    to_number,
)

Floats = NDArray[np.float64]

# Forgetting shrinks an urn no further than this total, so that it keeps its proportions.
MIN_URN_TOTAL = 1e-200
_MIN_TYPO_SIMILARITY = 0.85  # the similarity from which a method's name counts as a typo


class Changed(enum.Enum):
    """The optional return value of an update, which saves the stepper a pass over the urn.

    The first three members report what the update changed: nothing, only the weight of the choice
    made, or anything in the urn. The last two request a change: set the urn to 1 for the choice
    made and 0 for the others, or to equal weights that sum to 1.
    """

    NOTHING = 0
    CHOICE = 1
    URN = 2
    TO_CERTAIN = 3
    TO_UNIFORM = 4


class Play(NamedTuple):
    """One player's observation of the round just played.

    Attributes
    ----------
    choice : int
        The index in the urn of the option drawn, from 0. An urn holds no forbidden options.
    payoff : float
        This player's payoff.
    success : bool
        Whether that is positive. In a `Game`, it is when the act matches the state.
    round : int
        The number of the round, from 1.
    is_sender : bool
        Whether a later choice follows this one. The last player is the receiver.
    memory : array
        A buffer for the rule's own state in this urn: one number for each choice, 0 at the start.
    chooser : int
        The index of this choice among the model's, from 0, in the order of play.
    """

    choice: int
    payoff: float
    success: bool
    round: int
    is_sender: bool
    memory: Floats
    chooser: int = 0


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True, repr=False)
class Rule:
    """The base class of all learning rules.

    A subclass lists its parameters as class attributes, and defines `update`, and perhaps
    `chances`. numba compiles these two, so they can use numbers, loops, ``math``, most of numpy,
    and the parameters of ``self``. They should draw no random numbers, which the seed would miss.

    Examples
    --------
    >>> class Cautious(Rule):
    ...     step: float = 0.5
    ...
    ...     def update(self, urn, play):
    ...         urn[play.choice] += self.step * play.payoff
    ...         return Changed.CHOICE
    >>> Cautious(step=0.1)
    Cautious(step=0.1)
    """

    name: ClassVar[str] = "rule"

    def update(self, urn: Floats, play: Play) -> Changed | None:
        """Change the weights in `urn`, in place. Returning a `Changed` is optional."""
        raise NotImplementedError

    def chances(self, urn: Floats, out: Floats) -> None:
        """Fill `out`, which starts as zeros, with unnormalised probabilities: here, the weights."""
        out[:] = urn

    def retained_each_round(self) -> float:
        """Return the fraction of its weights that every urn keeps each round, before `update`."""
        return 1

    def holds_chances(self) -> bool:
        """Return whether the weights are probabilities, so each urn starts normalised to sum 1."""
        return False

    def ignores_failures(self) -> bool:
        """Return whether `update` does nothing after a zero payoff, and so can be skipped."""
        return False

    def updates_one_weight(self) -> bool:
        """Return True if `update` uses the urn and the choice only as ``urn[play.choice]``.

        It must not use ``play.memory`` either. It is then given that weight alone, as option 0.
        """
        return False

    def adds_payoff(self) -> bool:
        """Return True if all that `update` does with a positive payoff is add it to the choice."""
        return False

    def only_resets(self) -> bool:
        """Return True if `update` only returns a `Changed`, using no weight, choice or memory."""
        return False

    def has_separable_chances(self) -> bool:
        """Return True if probabilities are proportional to one function of the option's weight.

        After a change to one weight, `chances` is then called on just its old and new values.
        """
        return False

    def keeps_certainty(self) -> bool:
        """Return True if a win changes nothing in an urn that has only one positive weight.

        Nor may it change ``play.memory``, and with `ignores_failures` no loss may change anything.
        If the rule `holds_chances`, a run is then finished at once when no possible round can
        change an urn.
        """
        return False

    def check(self) -> None:
        """Raise `InputError` if a parameter is out of range."""

    def check_payoffs(self, lowest: float, highest: float) -> None:
        """Raise `InputError` if the rule cannot learn from payoffs in this range."""

    def constants(self) -> dict[str, Any]:
        """Return the numbers and arrays that compiled code reads as attributes of ``self``."""
        return self.parameters

    def __init_subclass__(cls) -> None:
        _check_members(cls)
        annotations = inspect.get_annotations(cls)
        cls.__annotations__ = annotations | {
            name: bool if isinstance(value, bool) else float
            for name, value in vars(cls).items()
            if isinstance(value, int | float) and name[0] != "_" and name not in annotations
        }
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()
        dataclass(frozen=True, repr=False)(cls)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _parse_parameter(getattr(self, field.name), field))
        self.check()
        if not is_built_in(type(self)):
            _check_inherited_parameters(self)

    @property
    def parameters(self) -> dict[str, Any]:
        """The rule's numerical parameters, by name."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @property
    def symbols(self) -> frozenset[Any]:
        """The sympy symbols among the parameters."""
        symbolic = filter(is_symbolic, self.parameters.values())
        return frozenset().union(*(value.free_symbols for value in symbolic))

    def subs(self, numbers: Mapping[Any, Any]) -> Self:
        """Return the rule with `numbers` substituted. Each key is a symbol or its name."""
        exact = read_substitution(numbers, self.symbols)
        return self.replace(
            **{name: substitute_symbols(v, exact) for name, v in self.parameters.items()}
        )

    @property
    def is_papers(self) -> bool:
        """Whether this is the paper's rule, to which alone its theory and the leap apply."""
        return False

    @property
    def is_proportional(self) -> bool:
        """Whether choices are made in proportion to the weights, so that `chances` is not used."""
        return type(self).chances is Rule.chances

    def replace(self, **changes: Any) -> Self:
        """Return the same rule with some parameters changed."""
        return self.from_parameters({**vars(self), **changes})

    @classmethod
    def from_parameters(cls, values: dict[str, Any]) -> Self:
        """Return ``cls(**values)``, but raise `InputError` for an unknown or missing name."""
        fields = dataclasses.fields(cls)
        names = [field.name for field in fields]
        valid_names_text = f"only {', '.join(names)}" if names else "nor any other"
        for name in values:
            require(name in names, f"{cls.name} has no parameter {name!r}, {valid_names_text}")
        for field in fields:
            is_given = field.name in values or field.default is not dataclasses.MISSING
            require(is_given, f"{cls.name} needs a value for {field.name}")
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        """Return the rule's name and all its settings, as JSON data."""
        return {"name": self.name, **self.parameters}

    def __reduce__(self) -> tuple[Any, ...]:
        from mfode.rules.pickling import pack_class

        return _unpickle_rule, (pack_class(type(self)), vars(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self._format_settings())})"

    def __str__(self) -> str:
        return escape_controls(f"{self.name}:{','.join(self._format_settings())}".removesuffix(":"))

    def _format_settings(self) -> list[str]:
        return [
            f"{name}={value}".removesuffix(".0")
            for name, value in self._get_non_default_parameters().items()
        ]

    def _get_non_default_parameters(self) -> dict[str, Any]:
        return {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if getattr(self, field.name) != field.default
        }


def require(condition: Any, message: str) -> None:
    """Raise `InputError` with `message` unless `condition` holds."""
    if not condition:
        raise InputError(message)


def is_built_in(definition: Any) -> bool:
    """Return whether a class or a method is mfode's own."""
    # functools.wraps copies a function's __module__, but not its globals.
    namespace = getattr(getattr(definition, "py_func", definition), "__globals__", {})
    return str(namespace.get("__name__", getattr(definition, "__module__", ""))).startswith(
        "mfode."
    )


def _check_members(rule: type[Rule]) -> None:
    """Raise `InputError` if a subclass defines a member that would be silently ignored."""
    hooks = [name for name, member in vars(Rule).items() if inspect.isfunction(member)]
    for name, member in vars(rule).items():
        require(
            name != "__init__",
            f"{rule.__name__} cannot have __init__: list its parameters, as in `step: float = 0.5`",
        )
        if inspect.isfunction(member) and name[0] != "_" and name not in hooks:
            for suggestion in difflib.get_close_matches(
                name, hooks, n=1, cutoff=_MIN_TYPO_SIMILARITY
            ):
                raise InputError(
                    f"{rule.__name__}.{name} is never called; did you mean {suggestion}?"
                )


def _check_inherited_parameters(rule: Rule) -> None:
    """Raise `InputError` if an inherited parameter is set, but only overridden methods read it."""
    from mfode.rules.closure_snapshot import ClosureSnapshot, NumbaHelper

    defaults = {
        field.name: field.default
        for base in type(rule).__mro__[1:-1]
        if dataclasses.is_dataclass(base)
        for field in dataclasses.fields(base)
        if field.default is not dataclasses.MISSING
    }
    changed_names = [name for name, default in defaults.items() if getattr(rule, name) != default]
    if not changed_names:
        return
    methods = (type(rule).update, type(rule).chances)
    functions = (m for m in methods if inspect.isfunction(m) or NumbaHelper.from_value(m))
    attributes = ClosureSnapshot(functions).attributes

    def describe_behaviour(variant: Rule) -> str:
        constants = {k: np.asarray(v).tolist() for k, v in variant.constants().items()}
        used_constants = {name: value for name, value in constants.items() if name in attributes}
        return repr((used_constants, variant.retained_each_round(), variant.holds_chances()))

    behaviour = describe_behaviour(rule)
    for name in changed_names:
        try:
            default_behaviour = describe_behaviour(
                copy_with_parameters(rule, **{name: defaults[name]})
            )
        except (ArithmeticError, ValueError):  # the default is invalid here, so the value is read
            continue
        remedy = "define retained_each_round(self) to return 1 - self.forgetting, "
        require(
            default_behaviour != behaviour,
            f"{name}={getattr(rule, name)} would have no effect, because {type(rule).__name__} "
            f"overrides the method that reads it: {remedy * (name == 'forgetting')}read "
            f"self.{name} in the new method, or leave {name} out",
        )


def copy_with_parameters(rule: Rule, **values: Any) -> Rule:
    """Return a copy of `rule` with other parameter `values`, which are not validated."""
    rule_copy = object.__new__(type(rule))
    vars(rule_copy).update(vars(rule) | values)
    return rule_copy


def _parse_parameter(value: Any, field: dataclasses.Field[Any]) -> float:
    if is_symbolic(value):
        require(field.metadata.get("symbolic"), f"{field.name} must be a number, not {value}")
        return to_number(value, field.name)
    if field.type in (bool, "bool"):
        spelling = str(value).lower()
        require(spelling in ("true", "false", "1", "0"), f"{field.name} must be true or false")
        return spelling in ("true", "1")
    if field.type in (int, "int"):
        return to_count(value, field.name, minimum=-(2**63), maximum=2**63 - 1)
    return _parse_float(value, field.name)


def _parse_float(value: Any, name: str) -> float:
    number = to_fraction(value, name)
    require(abs(number) <= MAX_MAGNITUDE, f"{name} can be at most 1e100 in size")
    return float(value) if isinstance(value, float) else float(number)


def _unpickle_rule(packed_class: tuple[Any, bytes], values: dict[str, Any]) -> Rule:
    from mfode.rules.pickling import unpack_class

    return unpack_class(*packed_class)(**values)
