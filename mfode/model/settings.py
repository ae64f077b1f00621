"""Formatting of a model's settings for its heading."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from mfode.base.files.private_paths import omit_directories
from mfode.base.numbers import format_exact_fraction, has_large_denominator, to_fraction
from mfode.errors import InputError
from mfode.model.moves import Chance
from mfode.model.tables import NumberTable

_MAX_LENGTH = 48
_PREFIX_LENGTH = 16


def format_setting(value: Any) -> str:
    """Return `value` as it is typed, such as ``1/2`` or ``[1,0;0,1]``.

    Long text is truncated and ends in a checksum, so that different values stay distinguishable.
    """
    text = _format_value(value)
    if len(text) <= _MAX_LENGTH:
        return text
    return f"{text[:_PREFIX_LENGTH]}… checksum {hashlib.sha256(text.encode()).hexdigest()[:6]}"


def format_prior(move: Chance) -> str:
    """Return the probabilities of `move` as a setting, or ``uniform``."""
    return "uniform" if len(move.table.values) == 1 else format_setting(move.table)


def omit_defaults(function: Callable[..., Any], **settings: Any) -> dict[str, Any]:
    """Return the `settings` that differ from the defaults of `function`.

    A uniform prior counts as None.
    """
    parameters = inspect.signature(function).parameters
    return {
        name: value
        for name, value in settings.items()
        if format_setting(None if value == "uniform" else value)
        != format_setting(parameters[name].default)
    }


def omit_settings(data: dict[str, Any]) -> dict[str, Any]:
    """Return the result of ``to_dict`` without the heading's settings, to identify a job.

    The tables determine the model, however its settings were spelled.
    """
    return {key: value for key, value in data.items() if key != "settings"}


def _format_value(value: Any) -> str:
    if isinstance(value, NumberTable):
        texts = np.array([_format_value(entry) for entry in value.values], dtype=object)
        return texts[0] if len(texts) == 1 else _format_array(texts[value.codes])
    if isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0:
        entries = np.array(value, dtype=object)
        return _format_array(np.vectorize(_format_value, otypes=[object])(entries))
    with suppress(InputError):
        number = to_fraction(value, "a setting")
        return (
            f"{float(number):.12g}"
            if has_large_denominator(number)
            else format_exact_fraction(number)
        )
    return getattr(value, "__name__", None) or " ".join(omit_directories(str(value)).split())


def _format_array(texts: Any) -> str:
    if texts.ndim > 2:
        return f"[{','.join(map(_format_array, texts))}]"
    return f"[{';'.join(map(','.join, np.atleast_2d(texts)))}]"
