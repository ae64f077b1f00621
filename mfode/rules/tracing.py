"""Tracing of a rule's own code on symbols, to derive its formulas.

Sympy's own ``==`` compares structure, and would silently select one branch. So the code
gets `Traced` numbers, whose comparisons are decided for all values or raise `BranchError`.
"""

import builtins
import dis
import math
import operator
import random
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import sympy

from mfode.base.numbers import to_fraction

# Instructions that would silently select the wrong branch. To Python both ~True and
# ~False are true, where numba reads ~ as `not`. And a handler would swallow a `BranchError`.
_UNTRACEABLE_OPCODES = {
    "UNARY_INVERT": "it uses ~, so write `not` or np.logical_not instead",
    "PUSH_EXC_INFO": "it has a `try` or a `with`",
}


class BranchError(Exception):
    """An error raised when control flow depends on the value of a symbolic `expression`."""

    def __init__(self, expression: Any) -> None:
        self.expression = expression


def to_expression(value: Any) -> Any:
    """Convert a traced or plain number to sympy. A float becomes a simple fraction."""
    if isinstance(value, Traced):
        return value.expression
    if isinstance(value, float | np.floating):
        is_finite = math.isfinite(value)
        return sympy.Rational(to_fraction(value, "a number")) if is_finite else sympy.Float(value)
    return sympy.sympify(int(value) if isinstance(value, bool | np.bool_) else value, strict=True)


def _lift_function(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a `function` of sympy expressions to take traced numbers, and arrays of them."""

    def apply_to_numbers(*numbers: Any) -> Any:
        if any(isinstance(number, np.ndarray) for number in numbers):
            object_arrays = (np.asanyarray(number, dtype=object) for number in numbers)
            return np.frompyfunc(apply_to_numbers, len(numbers), 1)(*object_arrays)
        return Traced(function(*map(to_expression, numbers)))

    return apply_to_numbers


def _build_binary_operators(operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    return _lift_function(operation), _lift_function(lambda right, left: operation(left, right))


def _build_comparison(sign: str) -> Any:
    def compare(left: Any, right: Any) -> Any:
        if isinstance(right, np.ndarray):
            return NotImplemented
        difference = left.expression - to_expression(right)
        for transform in (lambda expression: expression, sympy.factor):
            if (result := getattr(transform(difference), f"is_{sign}")) is not None:
                return result
        raise BranchError(difference)

    return compare


class Traced:
    """A sympy expression that behaves as a float does."""

    def __init__(self, value: Any) -> None:
        self.expression = to_expression(value)

    __add__, __radd__ = _build_binary_operators(operator.add)
    __sub__, __rsub__ = _build_binary_operators(operator.sub)
    __mul__, __rmul__ = _build_binary_operators(operator.mul)
    __truediv__, __rtruediv__ = _build_binary_operators(operator.truediv)
    __floordiv__, __rfloordiv__ = _build_binary_operators(operator.floordiv)
    __mod__, __rmod__ = _build_binary_operators(operator.mod)
    __pow__, __rpow__ = _build_binary_operators(operator.pow)
    __neg__ = _lift_function(operator.neg)
    __pos__ = _lift_function(operator.pos)
    __abs__ = _lift_function(sympy.Abs)
    __gt__ = _build_comparison("extended_positive")
    __ge__ = _build_comparison("extended_nonnegative")
    __lt__ = _build_comparison("extended_negative")
    __le__ = _build_comparison("extended_nonpositive")
    __eq__ = _build_comparison("zero")

    def __bool__(self) -> bool:
        return self != 0

    def __float__(self) -> float:
        return float(self._require_constant())

    def __int__(self) -> int:
        return int(self._require_constant())

    def __round__(self, digits: int | None = None) -> Any:
        return round(float(self), digits)

    @property
    def free_symbols(self) -> set[Any]:
        """The symbols in the expression."""
        return self.expression.free_symbols

    def _sympy_(self) -> Any:
        return self.expression

    def _require_constant(self) -> Any:
        if self.free_symbols:
            raise BranchError(self.expression)
        return self.expression


class TracedArray(np.ndarray):
    """An array of traced numbers, whose maximum and minimum are formulas rather than branches."""

    @classmethod
    def from_values(cls, values: Any) -> "TracedArray":
        """Return the array of `values`, traced."""
        return np.frompyfunc(Traced, 1, 1)(np.array(values, dtype=object)).view(cls)

    def max(self, **_: Any) -> Any:  # type: ignore[override]
        """Return the maximum entry."""
        return _FUNCTIONS["max"](self)

    def min(self, **_: Any) -> Any:  # type: ignore[override]
        """Return the minimum entry."""
        return _FUNCTIONS["min"](self)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array.view(TracedArray)


def make_traceable(function: Any) -> Callable[..., Any]:
    """Return a copy of `function` and its helpers whose ``math`` and numpy take traced numbers."""
    return _convert_for_tracing(function, {})


def _convert_for_tracing(value: Any, copies: dict[int, Any]) -> Any:
    value = getattr(getattr(value, "_dispatcher", value), "py_func", value)
    if id(value) in copies:
        return copies[id(value)]
    if id(value) in _REPLACEMENTS:
        return _REPLACEMENTS[id(value)]
    if isinstance(value, ModuleType):
        return _TracingModule(value, copies)
    if isinstance(getattr(value, "__self__", None), random.Random | np.random.RandomState):
        return _build_raising_stub("it draws random numbers")
    if not isinstance(value, FunctionType) or _get_package_name(value) in ("numpy", "sympy"):
        return value
    for instruction in _iterate_opcodes(value.__code__):
        if instruction in _UNTRACEABLE_OPCODES:
            return _build_raising_stub(_UNTRACEABLE_OPCODES[instruction])
    cells = tuple(CellType() for _ in value.__closure__ or ())
    names = _TracingGlobals(value.__globals__, copies)
    copy = copies[id(value)] = FunctionType(value.__code__, names, None, value.__defaults__, cells)
    copy.__kwdefaults__ = value.__kwdefaults__
    for cell, original in zip(cells, value.__closure__ or (), strict=True):
        cell.cell_contents = _convert_for_tracing(original.cell_contents, copies)
    return copy


def _iterate_opcodes(code: CodeType) -> Iterator[str]:
    yield from (instruction.opname for instruction in dis.get_instructions(code))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # an inner function or a comprehension
            yield from _iterate_opcodes(constant)


def _get_package_name(function: FunctionType) -> str:
    return str(function.__module__).partition(".")[0]


class _TracingGlobals(dict[str, Any]):
    def __init__(self, original: dict[str, Any], copies: dict[int, Any]) -> None:
        super().__init__(__builtins__=builtins)
        self._namespace, self._copies = vars(builtins) | original, copies

    def __missing__(self, name: str) -> Any:
        return _convert_for_tracing(self._namespace[name], self._copies)


class _TracingModule:
    def __init__(self, module: ModuleType, copies: dict[int, Any]) -> None:
        self._module, self._copies = module, copies

    def __getattr__(self, name: str) -> Any:
        return _convert_for_tracing(getattr(self._module, name), self._copies)


def _build_raising_stub(reason: str) -> Callable[..., None]:
    def raise_error(*_: Any, **__: Any) -> None:
        raise TypeError(reason)

    return raise_error


def _build_extremum(kind: Any) -> Callable[..., Any]:
    def compute_extremum(*values: Any) -> Any:
        items = list(values[0] if len(values) == 1 else values)
        if not any(isinstance(item, Traced) for item in items):
            return (max if kind is sympy.Max else min)(items)
        # Sympy compares every pair, which is worthwhile only for a few.
        return Traced(kind(*map(to_expression, items), evaluate=len(items) <= 3))

    return compute_extremum


def _wrap_array_constructor(constructor: Callable[..., Any]) -> Callable[..., Any]:
    def create_array(*arguments: Any, **keywords: Any) -> Any:
        array = constructor(*arguments, **keywords)
        return TracedArray.from_values(array) if array.dtype.kind in "fO" else array

    return create_array


_FORMULAS = {
    **{name: getattr(sympy, name) for name in ("exp", "log", "sqrt", "tanh", "sinh", "cosh")},
    **{name: getattr(sympy, name) for name in ("sin", "cos", "atan", "floor")},
    **dict.fromkeys(("pow", "power"), operator.pow),
    "arctan": sympy.atan,
    "fabs": sympy.Abs,
    "ceil": sympy.ceiling,
    "expm1": lambda x: sympy.exp(x) - 1,
    "log1p": lambda x: sympy.log(1 + x),
    "log2": lambda x: sympy.log(x, 2),
    "log10": lambda x: sympy.log(x, 10),
    "maximum": sympy.Max,
    "minimum": sympy.Min,
    "clip": lambda x, low, high: sympy.Min(sympy.Max(x, low), high),
}
_FUNCTIONS: dict[str, Any] = {
    **{name: _lift_function(formula) for name, formula in _FORMULAS.items()},
    **{
        name: _wrap_array_constructor(getattr(np, name))
        for name in ("zeros", "ones", "full", "array")
    },
    "empty": _wrap_array_constructor(np.zeros),
    "empty_like": np.zeros_like,
    "max": _build_extremum(sympy.Max),
    "min": _build_extremum(sympy.Min),
}
_REPLACEMENTS = {
    id(getattr(module, name)): function
    for module in (math, np, builtins)
    for name, function in _FUNCTIONS.items()
    if hasattr(module, name)
}


class _Float(float):
    """``float``, as a conversion that leaves a traced number alone, and as a numpy type."""

    dtype = np.dtype(float)

    def __new__(cls, value: Any = 0.0) -> Any:
        return value if isinstance(value, Traced) else float(value)


_REPLACEMENTS |= {id(float): _Float, id(np.float64): _Float}
