"""Conversion of a model factory's command-line settings to Python values."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any

from mfode.base.numbers import to_fraction
from mfode.errors import InputError

_CONSTANTS = {"true": True, "false": False, "none": None}


def parse_setting(name: str, raw_value: Any, functions: Iterable[Callable[..., Any]]) -> Any:
    """Parse `raw_value`, text or nested lists of it, as a value of the parameter `name`.

    The parameter's default or annotation in `functions` determines if it is a boolean or a string.
    """
    value = _parse_value(raw_value)
    for function in functions:
        parameters = inspect.signature(function).parameters
        parameter = parameters.get(name) or parameters.get(name.removeprefix("model_"))
        if parameter is None:
            continue
        default, annotation = parameter.default, parameter.annotation
        if isinstance(default, bool) or annotation in (bool, "bool"):
            if value not in (True, False, None):
                raise InputError(f"{name} must be true or false, not {raw_value!r}")
            return None if value is None else bool(value)
        is_string = annotation in (str, "str") or (
            isinstance(default, str) and default[:1].isalpha()
        )
        # Such a parameter may have the option "none". Only Python's spelling gives the constant.
        if is_string and str(raw_value).lower() in _CONSTANTS and raw_value != str(value):
            return raw_value
    return value


def _parse_value(raw_value: Any) -> Any:
    if isinstance(raw_value, list):
        return [_parse_value(entry) for entry in raw_value]
    if quoted := re.fullmatch(r"(['\"])(.*)\1", raw_value):
        return quoted[2]
    if raw_value.lower() in _CONSTANTS:
        return _CONSTANTS[raw_value.lower()]
    if re.fullmatch(r"[-+]?(inf|infinity|nan)", raw_value.lower()):
        return float(raw_value)
    try:
        number = to_fraction(raw_value, "a setting")
    except InputError:
        return raw_value
    is_ratio = "/" in raw_value or "%" in raw_value
    if number.denominator == 1 and (is_ratio or "." not in raw_value):
        return int(number)
    return number if is_ratio else float(raw_value.replace("−", "-"))
