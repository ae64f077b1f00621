"""Isolated copies of users' functions: the compiler's only input, so they determine a run.

A copy has its own globals, which hold copies of the numbers, arrays, helpers and module members
that its code names. Each is recorded as it is copied. Whatever cannot be copied is omitted, so code
that needs it does not compile. Two snapshots with the same records therefore behave identically,
and no record depends on the version of numba, the processor or the path of a file.
"""

import dis
import enum
import functools
import hashlib
import itertools
import random
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

Function = Callable[..., Any]

# Members of these packages are identified by name.
_LIBRARIES = {"builtins", "cmath", "functools", "heapq", "math", "operator", "random"}
_LIBRARIES |= {"mfode", "numba", "numpy", "scipy"}
_IMMUTABLE_TYPES = (type(None), bool, int, float, complex, str, bytes, range, slice)
_PORTABLE_MANTISSA_BITS = 40  # 12 digits
_RANDOM_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
# These override a helper's own. A parallel loop has no bounds checks, and its sums vary by thread.
_HELPER_OPTIONS = {"boundscheck": True, "parallel": False}


@dataclass(eq=False)
class NumbaHelper:
    """A function marked ``@numba.njit`` or ``@numba.vectorize``, without its old machine code."""

    function: FunctionType
    is_ufunc: bool
    options: dict[str, Any]
    signatures: list[Any]

    @classmethod
    def from_value(cls, value: Any) -> "NumbaHelper | None":
        """Return `value` as a helper, or None if it is not a numba function."""
        if isinstance(value, cls):
            return value
        if is_jitted(value):
            signatures = [] if value._can_compile else value.nopython_signatures
            options = {**value.targetoptions, "locals": dict(value.locals)}
            return cls(value.py_func, False, options, list(signatures))
        if type(value).__name__ == "DUFunc":
            dispatcher = value._dispatcher
            signatures = [
                overload.signature for overload in dispatcher.overloads.values() if value._frozen
            ]
            options = {**dispatcher.targetoptions, "identity": value.identity}
            return cls(dispatcher.py_func, True, options, signatures)
        return None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Call the helper from Python, as a rule's other methods may on a worker."""
        return self._compiled(*arguments, **keywords)

    @functools.cached_property
    def _compiled(self) -> Any:
        snapshot = ClosureSnapshot([])
        compiled = snapshot._copy_value(self, ())
        snapshot.compile_helpers()
        return compiled


class ClosureSnapshot:
    """Isolated copies of some functions, with the current values of all that they read.

    Attributes
    ----------
    functions : list
        The copies, in the order given.
    reachable_functions : list
        `functions`, and the copies of all their helpers.
    uncopyable_types : dict
        The type of each value that could not be copied, by name.
    attributes : set of str
        The attribute names that the functions and their helpers read.
    """

    def __init__(self, functions: Iterable[Function]) -> None:
        self.reachable_functions: list[FunctionType] = []
        self.uncopyable_types: dict[str, str] = {}
        self.attributes: set[str] = set()
        self._values: list[Any] = []
        self._ufuncs: list[FunctionType] = []
        self._records: list[Any] = []
        self._visited: dict[Any, tuple[int, Any, Any]] = {}
        self._typed_helpers: list[tuple[Any, NumbaHelper]] = []
        self.functions = []
        for function in functions:
            helper = NumbaHelper.from_value(function)
            original: Any = helper.function if helper else function
            self.functions.append(self._populate_copy(_create_unbound_copy(original), original))

    def compute_digest(self, *, rounded: bool = False) -> str:
        """Return a digest of the records; see `digest_values`."""
        return digest_values(self._records, rounded=rounded)

    @property
    def uses_random_numbers(self) -> bool:
        """Whether the functions or their helpers can reach a random number generator."""
        reads_numpy_random = "random" in self.attributes and any(v is np for v in self._values)
        return reads_numpy_random or any(map(_is_random_source, self._values))

    def find_unchecked_ufuncs(self) -> list[str]:
        """Return the names of the ufunc helpers that index. numba discards a ufunc's IndexError."""
        return [
            ufunc.__name__
            for ufunc in self._ufuncs
            if any(
                _has_subscript(function.__code__)
                for function in ClosureSnapshot([ufunc]).reachable_functions
            )
        ]

    def compile_helpers(self) -> None:
        """Compile each helper for its declared signatures, if any, before it is used."""
        for compiled, helper in self._typed_helpers:
            for signature in helper.signatures:
                (compiled.add if helper.is_ufunc else compiled.compile)(signature)
            compiled.disable_compile()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClosureSnapshot) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @functools.cached_property
    def _key(self) -> str:
        return self.compute_digest()

    def _populate_copy(self, copy: FunctionType, original: FunctionType) -> FunctionType:
        code = original.__code__
        instructions, names, attributes = _disassemble_code(code)
        self._records.append(instructions)
        self.reachable_functions.append(copy)
        self.attributes.update(attributes)
        for name in names:
            if name in original.__globals__:
                copy.__globals__[name] = self._copy_binding(
                    name, original.__globals__[name], attributes
                )
        cells = zip(
            code.co_freevars, original.__closure__ or (), copy.__closure__ or (), strict=True
        )
        for name, cell, new_cell in cells:
            if cell != CellType():  # not yet assigned
                new_cell.cell_contents = self._copy_binding(name, cell.cell_contents, attributes)
        defaults, keywords = original.__defaults__ or (), original.__kwdefaults__ or {}
        copy.__defaults__ = tuple(self._copy_binding("", v, attributes) for v in defaults) or None
        copy.__kwdefaults__ = {
            k: self._copy_binding(k, v, attributes) for k, v in keywords.items()
        } or None
        return copy

    def _copy_binding(self, name: str, value: Any, attributes: tuple[str, ...]) -> Any:
        self._records.append(f"{name} =")
        try:
            return self._copy_value(value, attributes)
        except _CannotCopyError as error:
            self.uncopyable_types[name] = str(error)
            return object()

    def _copy_value(self, value: Any, attributes: tuple[str, ...]) -> Any:
        """Return a copy of `value`, for code that reads only `attributes`."""
        add_record = self._records.append
        self._values.append(value)
        if isinstance(value, enum.Enum):
            add_record(f"member {value.name}")
            self._copy_value(type(value), attributes)
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            value = value.copy(order="K")
            add_record(value)
        elif isinstance(value, (*_IMMUTABLE_TYPES, np.dtype, numba.types.Type)):
            add_record(repr(value))
        elif isinstance(value, tuple):
            add_record(f"tuple {len(value)} {getattr(value, '_fields', '')}")
            return tuple.__new__(
                type(value), [self._copy_value(item, attributes) for item in value]
            )
        elif name := _find_library_name(value):
            add_record(name)
        elif isinstance(value, enum.EnumType):
            members: Any = value.__members__
            add_record(f"enum {issubclass(value, int)} {[*members]}")
            self._copy_value(tuple(member.value for member in members.values()), attributes)
        elif isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            add_record(f"named tuple {value._fields} {getattr(value, '_field_defaults', '')}")
        else:
            return self._copy_code(value, attributes)
        return value

    def _copy_code(self, value: Any, attributes: tuple[str, ...]) -> Any:
        """Return a copy of a module or a helper, either of which may refer to itself."""
        key = id(value), attributes if isinstance(value, ModuleType) else ()
        if key in self._visited:
            index, copy, _ = self._visited[key]
            self._records.append(f"again {index}")
        elif isinstance(value, ModuleType):
            copy = ModuleType(value.__name__)
            self._visited[key] = len(self._visited), copy, value
            for name in attributes:
                if hasattr(value, name):
                    setattr(copy, name, self._copy_binding(name, getattr(value, name), attributes))
        elif helper := NumbaHelper.from_value(value):
            function = _create_unbound_copy(helper.function)
            if helper.is_ufunc:
                copy = numba.vectorize(**helper.options)(function)
                self._ufuncs.append(helper.function)
            else:
                copy = numba.jit(**helper.options | _HELPER_OPTIONS)(function)
            self._visited[key] = len(self._visited), copy, value
            self._records.append(_format_declaration(helper))
            self._populate_copy(function, helper.function)
            if helper.signatures:
                self._typed_helpers.append((copy, helper))
        else:
            raise _CannotCopyError(type(value).__name__)
        self._records.append("end")
        return copy


def rebinds_argument(function: Function) -> bool:
    """Return whether `function` rebinds an argument to a new object, unseen by its caller."""
    code = function.__code__
    arguments = code.co_varnames[: code.co_argcount]
    for previous, instruction in itertools.pairwise(dis.get_instructions(code)):
        if instruction.opname.startswith(("STORE_FAST", "STORE_DEREF")):
            # From Python 3.13 one instruction can have two operands, and the first is stored.
            operands = (
                instruction.argval
                if isinstance(instruction.argval, tuple)
                else (instruction.argval,)
            )
            stored_names = operands[:1] if "LOAD" in instruction.opname else operands
            is_in_place = previous.opname == "BINARY_OP" and previous.argrepr.endswith("=")
            if not is_in_place and any(name in arguments for name in stored_names):
                return True
    return False


def digest_values(values: Iterable[Any], *, rounded: bool = False) -> str:
    """Return a digest of texts, numbers and arrays.

    If `rounded`, arrays count to 12 digits, because processors differ in the last digit of what
    numpy computes. Single numbers always count in full.
    """
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray | np.generic):
            digest.update(f"{value.dtype}{value.shape}".encode())
            if rounded and value.ndim and value.dtype.kind == "f":
                fraction, exponent = np.frexp(value.astype(float))
                with np.errstate(over="ignore"):
                    value = np.ldexp(
                        np.rint(fraction * 2**_PORTABLE_MANTISSA_BITS),
                        exponent - _PORTABLE_MANTISSA_BITS,
                    )
            # A record has padding, which may hold anything.
            value = _digest_record(value) if value.dtype.names else value.tobytes()
        digest.update(
            hashlib.sha256(value if type(value) is bytes else ascii(value).encode()).digest()
        )
    return digest.hexdigest()[:16]


class _CannotCopyError(Exception):
    pass


def _is_random_source(value: Any) -> bool:
    if isinstance(getattr(value, "__self__", value), _RANDOM_GENERATORS):
        return True
    is_module = isinstance(value, ModuleType)
    module_name = value.__name__ if is_module else str(getattr(value, "__module__", ""))
    return module_name == "random" or module_name.startswith("numpy.random")


def _has_subscript(code: CodeType) -> bool:
    instructions = dis.get_instructions(code)
    if any(
        instruction.opname.endswith("_SUBSCR") or instruction.argrepr == "[]"
        for instruction in instructions
    ):
        return True
    return any(
        _has_subscript(constant) for constant in code.co_consts if isinstance(constant, CodeType)
    )


def _digest_record(record: Any) -> str:
    return digest_values(record[name] for name in record.dtype.names)


def _create_unbound_copy(function: FunctionType) -> FunctionType:
    code = function.__code__
    cells = tuple(CellType() for _ in code.co_freevars)
    namespace = {"__name__": function.__module__, "__builtins__": sys.modules["builtins"]}
    return FunctionType(code, namespace, function.__name__, function.__defaults__, cells)


def _format_declaration(helper: NumbaHelper) -> str:
    """Return those signatures and options of `helper` that can change a result, as text."""
    fastmath = helper.options.get("fastmath") or False
    return repr(
        [
            helper.is_ufunc,
            [str(signature) for signature in helper.signatures],
            sorted(fastmath) if isinstance(fastmath, set) else fastmath,
            *(helper.options.get(name) or None for name in ("error_model", "locals", "parallel")),
            helper.options.get("identity"),
        ]
    )


def _find_library_name(value: Any) -> str | None:
    if isinstance(value, ModuleType):
        return value.__name__ if value.__name__.partition(".")[0] in _LIBRARIES else None
    name = getattr(value, "__name__", None)
    if isinstance(value, np.ufunc):
        module_names = (
            module_name for module_name in ("numpy", "scipy.special") if module_name in sys.modules
        )
        matching_names = (
            module_name
            for module_name in module_names
            if getattr(sys.modules[module_name], value.__name__, 0) is value
        )
        return next((f"{module_name}.{name}" for module_name in matching_names), None)
    package = str(getattr(value, "__module__", "")).partition(".")[0].lstrip("_")
    is_bound = not isinstance(getattr(value, "__self__", None), ModuleType | None)
    return f"{package}.{name}" if name and package in _LIBRARIES and not is_bound else None


@functools.lru_cache(maxsize=1024)
def _disassemble_code(code: CodeType) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """Return the instructions without docstring or line numbers, and the globals and attributes."""
    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    variadic_flags = code.co_flags & 0b1100  # *args and **kwargs
    instructions: list[Any] = [arguments, variadic_flags, code.co_exceptiontable]
    names: set[str] = set()
    attributes: set[str] = set()
    for instruction in dis.get_instructions(code):
        operand: Any = instruction.arg
        if instruction.opcode in dis.hasname:
            operand = instruction.argval
            (names if instruction.opname == "LOAD_GLOBAL" else attributes).add(operand)
        elif instruction.opcode in dis.hasconst:
            operand = code.co_consts[operand]
            if isinstance(operand, CodeType):  # an inner function or a comprehension
                operand, inner_names, inner_attributes = _disassemble_code(operand)
                names.update(inner_names)
                attributes.update(inner_attributes)
            elif isinstance(operand, frozenset):
                operand = sorted(map(repr, operand))
        instructions.append((instruction.opname, operand))
    return repr(instructions), tuple(sorted(names)), tuple(sorted(attributes))
