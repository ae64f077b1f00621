"""Compiling the main loop for a rule: a built-in rule's is kept on disk, a user's in memory."""

import functools
import re
import threading
from collections import namedtuple
from operator import itemgetter
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import overload

from mfode.base.jit import build_callee_options, build_kernel_options, callee, kernel
from mfode.errors import InputError
from mfode.rules import arithmetic
from mfode.rules.closure_snapshot import ClosureSnapshot, rebinds_argument
from mfode.rules.rule import Changed, Play, Rule, is_built_in, require
from mfode.rules.traits import Traits, get_traits
from mfode.urn.stepping.main_loop import make_main_loop
from mfode.urn.stepping.records import Floats
from mfode.urn.stepping.rows import Function

_LOOP_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}
_INLINE_OPTIONS: dict[str, Any] = {"_nrt": False, "forceinline": True}
_URN_TYPE = types.float64[::1]
_COMPILATION_LOCK = threading.Lock()
_FIXED_TYPES: dict[type, Any] = {}

_overload_inline = functools.partial(
    overload, jit_options=build_callee_options(**_INLINE_OPTIONS), strict=False
)
_overload_inline(arithmetic.exp)(lambda exponent: arithmetic.compute_numeric_exp)
_overload_inline(arithmetic.raised)(lambda base, power: arithmetic.compute_numeric_power)
_overload_inline(arithmetic.greatest)(lambda urn, on_symbols: arithmetic.compute_numeric_maximum)


class CompiledRule(NamedTuple):
    """A rule's two methods as kernels call them, and the `constants` that they get as ``self``."""

    update: Function
    chances: Function
    constants: Any
    traits: Traits
    is_built_in: bool

    def bind_main_loop(
        self, is_single: bool, draw: Any, current: Any, model: Any, *others: Any
    ) -> Function:
        """Return the rule's main loop, compiled, with `draw` and the arguments bound."""
        round_type, model_type = _infer_fixed_type(current), _infer_fixed_type(model)
        signature = types.none(round_type, model_type, _URN_TYPE, _URN_TYPE)
        draw.compile(signature)
        constants = (self.constants, None if self.traits.is_proportional else self.constants)
        arguments = (*constants, draw, current, model, *others)
        argument_types = (
            *map(numba.typeof, constants),
            # The inferred type would name the kernel, which would be compiled into every loop.
            types.FunctionType(signature),
            round_type,
            model_type,
            *map(numba.typeof, others),
        )
        make_loop = _make_cached_loop if self.is_built_in else _make_user_loop
        with _COMPILATION_LOCK:
            loop = make_loop(self.update, self.chances, self.traits, is_single)
        return functools.partial(loop.compile(argument_types), *arguments)


def compile_rule(rule: Rule) -> CompiledRule:
    """Return the compiled form of `rule`, or raise `InputError` if its code cannot work."""
    traits, constants, built_in = get_traits(rule), _pack_constants(rule), is_built_in(type(rule))
    methods: list[Function] = [type(rule).update]
    methods += [] if traits.is_proportional else [type(rule).chances]
    require(methods[0] is not Rule.update, f"the rule {rule.name} needs update(self, urn, play)")
    with _COMPILATION_LOCK:
        if built_in:
            methods = list(map(_register_inline, methods))
        else:  # numba freezes the globals that a rule reads, so a change to one needs a new loop
            methods = _compile_methods(ClosureSnapshot(methods), numba.typeof(constants), rule.name)
        chances = _register_inline(_skip_chances) if traits.is_proportional else methods[1]
    return CompiledRule(methods[0], chances, constants, traits, built_in)


def _infer_fixed_type(value: Any) -> Any:
    """Return the numba type of a `value` whose class determines it; inferring it is slow."""
    if type(value) not in _FIXED_TYPES:
        _FIXED_TYPES[type(value)] = numba.typeof(value)
    return _FIXED_TYPES[type(value)]


def _skip_chances(rule: Any, urn: Floats, out: Floats) -> None:
    """Stand in for the `chances` of a proportional rule, which is never called."""


@functools.cache
def _make_cached_loop(update: Function, chances: Function, traits: Traits, is_single: bool) -> Any:
    loop = make_main_loop(update, chances, traits, is_single)
    # numba names cache files and machine code after the function, so each needs its own name.
    variant = "".join(str(int(flag)) for flag in (*traits, is_single))
    loop.__qualname__ = f"play_{update.__qualname__.partition('.')[0]}_{variant}"
    return kernel(loop, **_LOOP_OPTIONS)


@functools.cache
def _make_user_loop(update: Function, chances: Function, traits: Traits, is_single: bool) -> Any:
    loop = make_main_loop(update, chances, traits, is_single)
    return numba.njit(**build_kernel_options(**_LOOP_OPTIONS))(loop)


@functools.cache
def _register_inline(function: Function) -> Function:
    return callee(function, **_INLINE_OPTIONS)


def _pack_constants(rule: Rule) -> Any:
    """Return the constants as a named tuple of numbers and read-only arrays."""
    arrays = {name: np.array(value, order="C") for name, value in rule.constants().items()}
    for array in arrays.values():
        array.flags.writeable = False
    values: dict[str, Any] = {
        name: array if array.ndim else array[()] for name, array in arrays.items()
    }
    values = values or {"_unused": 0.0}
    return _make_constants_type(tuple(values))(*values.values())


@functools.cache
def _make_constants_type(names: tuple[str, ...]) -> Any:
    base = namedtuple("Constants", names, rename=True)  # type: ignore[misc]
    # A named tuple itself refuses names that start with an underscore.
    members = {name: property(itemgetter(index)) for index, name in enumerate(names)}
    constants_type = type("Constants", (base,), members | {"_fields": names})
    # A class that its module holds is pickled by name, so a cached loop matches in any process.
    constants_type.__module__ = __name__
    constants_type.__qualname__ = " ".join(("Constants", *names))
    globals()[constants_type.__qualname__] = constants_type
    return constants_type


@functools.cache
def _compile_methods(
    snapshot: ClosureSnapshot, constants_type: Any, rule_name: str
) -> list[Function]:
    require(
        not snapshot.uses_random_numbers,
        f"the rule {rule_name}, or a helper that it calls, draws random numbers, which the seed "
        "would not fix: put the probabilities in `chances`, or the noise in a Chance move",
    )
    for ufunc_name in snapshot.find_unchecked_ufuncs():
        raise InputError(
            f"the helper {ufunc_name} of the rule {rule_name} uses an index, which numba cannot "
            "check in a ufunc: mark it @numba.njit, not @numba.vectorize"
        )
    snapshot.compile_helpers()
    play_type = numba.typeof(Play(0, 0.0, True, 0, True, np.zeros(1), 0))
    update, *chances = snapshot.functions
    changed_type = numba.typeof(Changed.URN)
    return [
        _compile_method(update, (constants_type, _URN_TYPE, play_type), changed_type, rule_name),
        *(
            _compile_method(method, (constants_type, _URN_TYPE, _URN_TYPE), types.none, rule_name)
            for method in chances
        ),
    ]


def _compile_method(
    method: Function, argument_types: tuple[Any, ...], return_type: Any, rule_name: str
) -> Any:
    description = f"{method.__name__} of the rule {rule_name}"
    options = build_kernel_options(boundscheck=True, forceinline=True)
    try:
        compiled = numba.njit(argument_types, **options)(method)
    except Exception as error:  # numba raises many kinds, not all its own
        raise InputError(f"{description} does not compile: {_find_cause(error)}") from error
    require(
        not rebinds_argument(method),
        f"{description} assigns to an argument, which changes nothing: write urn[:] = ... or "
        "out[:] = ...",
    )
    returned = compiled.nopython_signatures[0].return_type
    require(
        returned in (types.none, return_type) or getattr(returned, "type", None) == return_type,
        f"{description} must change its array in place, not return a value ({returned})",
    )
    return compiled


def _find_cause(error: Exception) -> str:
    """Return the line of numba's long report that says what is wrong, and where."""
    report = re.sub(r"\x1b\[\d*m", "", str(error))
    if unknown := re.search(r"Unknown attribute '(\w+)' of type Constants", report):
        return f"self.{unknown[1]} is not one of its parameters"
    if re.search(r"lowering Constants\(.*\)\.\w+ = |setitem\(readonly", report):
        return "it changes self or another constant, which runs share: use play.memory"
    lines = [line.strip() for line in report.splitlines() if line.strip()]
    causes = [line for line in lines if not line.startswith("Failed in nopython")]
    cause = (
        " ".join(causes[:2] if causes[0].endswith(":") else causes[:1]) if causes else repr(error)
    )
    location = re.search(r'File "(.+)", line (\d+)', report)
    return f"{cause} ({location[1]}, line {location[2]})" if location else cause
