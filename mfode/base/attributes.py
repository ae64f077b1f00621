"""Properties that apply to only some instances, without breaking `hasattr` or tab completion."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

from mfode.errors import InputError, LimitError

_Class = TypeVar("_Class", bound=type)


class AttributeInputError(InputError, AttributeError):
    """An `InputError` from a property that does not apply to this instance."""


class AttributeLimitError(LimitError, AttributeError):
    """A `LimitError` from a property that is too large to compute for this instance."""


_ATTRIBUTE_ERRORS = {InputError: AttributeInputError, LimitError: AttributeLimitError}


def convert_property_errors(cls: _Class) -> _Class:
    """Make an `InputError` or `LimitError` from a property of `cls` an `AttributeError` too."""
    for name, member in list(vars(cls).items()):
        if isinstance(member, cached_property):
            member.func = _wrap_getter(member.func)
        elif isinstance(member, property) and member.fget:
            setattr(cls, name, member.getter(_wrap_getter(member.fget)))
    return cls


def _wrap_getter(getter: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @wraps(getter)
    def get_value(instance: Any) -> Any:
        try:
            return getter(instance)
        except InputError as error:
            if type(error) not in _ATTRIBUTE_ERRORS:
                raise
            converted: Any = _ATTRIBUTE_ERRORS[type(error)](*error.args)
            converted.name = ""  # otherwise a traceback suggests a similar attribute name
            raise converted.with_traceback(error.__traceback__) from None

    return get_value
