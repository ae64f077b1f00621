"""The user-facing notation: indices, arrays, sums, logarithms and definitions."""

import re
import reprlib
from collections.abc import Callable, Mapping
from fractions import Fraction
from math import inf
from typing import Any

from mfode.errors import InputError
from mfode.proofs.calculus.expressions import (
    SIGNAL,
    STATE,
    Expression,
    Index,
    Indicator,
    Logarithm,
    Named,
    Number,
    Summation,
    Symbol,
    to_expression,
)
from mfode.proofs.calculus.operations import rename

IndexSignature = tuple[str, ...]
Builder = Callable[[tuple[Index, ...]], Expression]

EDGE = (STATE, SIGNAL)
_RESERVED = {"x", "V", "T", "w", "pi"}
_GREEK = {"alpha", "beta", "gamma", "delta", "epsilon", "eta", "theta", "lambda", "mu", "nu", "xi"}
_GREEK |= {"rho", "sigma", "tau", "phi", "chi", "psi", "omega", "kappa", "zeta"}


class Indexed:
    """A family of expressions, such as x or N, from which ``[i, j]`` or ``[i]`` picks one.

    As in the paper, the indices of an edge can come in either order.
    """

    def __init__(self, name: str, builders: Mapping[IndexSignature, Builder]) -> None:
        self.name, self.builders = name, builders

    def __getitem__(self, key: Any) -> Expression:
        indices = _check_indices(*key) if type(key) is tuple else _check_indices(key)
        for order in (indices, indices[::-1]):
            if _get_signature(order) in self.builders:
                return self.builders[_get_signature(order)](order)
        expected = " or ".join(f"[{', '.join(sides)}]" for sides in self.builders)
        raise InputError(
            f"{self.name} takes {expected}, not [{', '.join(_get_signature(indices))}]"
        )

    def __repr__(self) -> str:
        return f"<{self.name}, which needs indices>"


def state_indices(names: str) -> tuple[Index, ...]:
    """Return a state index for each letter: ``i, k = state_indices("i k")``."""
    return _parse_indices(STATE, names)


def signal_indices(names: str) -> tuple[Index, ...]:
    """Return a signal index for each letter: ``j, l = signal_indices("j l")``."""
    return _parse_indices(SIGNAL, names)


def Sum(summand: Any, *indices: Index) -> Expression:
    """Return the sum of `summand` over all values of `indices`."""
    if not indices or len(set(_check_indices(*indices))) < len(indices):
        raise InputError(
            "a sum needs one or more different indices, as in Sum(x[i, j], i, j), not "
            f"{reprlib.repr(indices)}"
        )
    return Summation(to_expression(summand), indices)


def log(argument: Any) -> Expression:
    """Return the natural logarithm of `argument`."""
    return Logarithm(to_expression(argument))


def same(first: Index, second: Index) -> Expression:
    """Return Kronecker's delta: 1 if two states, or two signals, are equal, and otherwise 0."""
    return Indicator(_check_same_side(first, second))


def different(first: Index, second: Index) -> Expression:
    """Return the indicator that is 1 if two states, or two signals, differ, and otherwise 0."""
    return Indicator(_check_same_side(first, second), equal=False)


def array(name: str, *indices: Index, positive: bool = False) -> Any:
    """Declare an arbitrary constant array, as in ``a = array("a", i, j)``, or a constant number.

    Declare it `positive` to use it in a certificate or a logarithm.
    """
    latex = _format_latex_name(name)
    if name in _RESERVED:
        raise InputError(f"{name} is taken by the model; choose another name")
    if not indices:
        return Symbol(latex, (), positive)
    return Indexed(
        name,
        {
            _get_signature(_check_indices(*indices)): lambda actual_indices: Symbol(
                latex, actual_indices, positive
            )
        },
    )


def parameter(name: str, low: Any = None, high: Any = None) -> Expression:
    """Declare a constant strictly between `low` and `high`, for use in exponents and elsewhere.

    A claim is made for all its values. A bound that is left out is infinite.

    Examples
    --------
    >>> from mfode.proofs import prove_at_least
    >>> a, u = parameter("a", 0, 1), parameter("u", 0)
    >>> prove_at_least(1 + a * (u - 1), u**a).verdict
    'proved'
    """
    bounds = parse_range(name, low, high)
    return Symbol(array(name).name, (), bounds[0] >= 0, bounds)


def parse_range(name: str, low: Any, high: Any) -> tuple[Fraction | float, Fraction | float]:
    """Return the bounds of an open range, as fractions or infinities."""

    def parse_bound(value: Any, default: float) -> Fraction | float:
        if value is None or (hasattr(value, "__float__") and abs(value) == inf):
            return default if value is None else float(value)
        if not isinstance(number := to_expression(value), Number):
            raise InputError(f"the bounds of {name} must be numbers, not {number}")
        return number.value

    bounds = parse_bound(low, -inf), parse_bound(high, inf)
    if bounds[0] >= bounds[1]:
        raise InputError(f"the range of {name} is empty: nothing is above {low} and below {high}")
    return bounds


def define(name: str, body: Any, *indices: Index) -> Any:
    """Give a name to an expression, for use in others and in printed proofs.

    With `indices`, which must include the free indices of `body`, the result is indexed likewise.
    """
    named = Named(to_expression(body), _format_latex_name(name), _check_indices(*indices))
    if len(set(indices)) < len(indices) or not named.body.free <= set(indices):
        free_index_names = ", ".join(sorted(index.name for index in named.body.free))
        raise InputError(
            f"the definition of {name} must list each free index once: {free_index_names}"
        )
    if not indices:
        return named
    return Indexed(
        name,
        {
            _get_signature(indices): lambda actual_indices: rename(
                named, dict(zip(indices, actual_indices, strict=True))
            )
        },
    )


def _make_model_array(name: str, *signatures: IndexSignature) -> Indexed:
    return Indexed(
        name.strip("\\"),
        dict.fromkeys(signatures, lambda actual_indices: Symbol(name, actual_indices)),
    )


x = _make_model_array("x", EDGE, (STATE,), (SIGNAL,))
V = _make_model_array("V", EDGE, (STATE,), (SIGNAL,))
w = _make_model_array("w", EDGE)
pi = _make_model_array(r"\pi", (STATE,))


def _parse_indices(side: str, names: str) -> tuple[Index, ...]:
    if not isinstance(names, str) or not re.fullmatch(r" *[a-z]'*([ ,]+[a-z]'*)* *", names):
        raise InputError(f"names must be lowercase letters, as in 'i k', not {reprlib.repr(names)}")
    return tuple(Index(side, name) for name in re.findall(r"[a-z]'*", names))


def _format_latex_name(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z]+", name):
        raise InputError(f"name must consist of the letters A to Z, not {reprlib.repr(name)}")
    return name if len(name) == 1 else rf"\{name}" if name in _GREEK else rf"\mathit{{{name}}}"


def _check_indices(*indices: Any) -> tuple[Index, ...]:
    for index in indices:
        if not isinstance(index, Index):
            raise InputError(
                "expected one index from state_indices or signal_indices, which return tuples, "
                f"not {reprlib.repr(index)}"
            )
    return indices


def _check_same_side(first: Index, second: Index) -> tuple[Index, ...]:
    if len(set(_get_signature(_check_indices(first, second)))) > 1:
        raise InputError(
            f"a state and a signal cannot be compared: got the indices {first.name} and "
            f"{second.name}"
        )
    return first, second


def _get_signature(indices: tuple[Index, ...]) -> IndexSignature:
    return tuple(index.side for index in indices)
