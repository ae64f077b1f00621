"""Pickling a user's class so that unpickling it changes nothing that exists already.

A class from a notebook or a file cannot be imported elsewhere, so cloudpickle sends its code. By
default it would overwrite any earlier version of the class, and numba would reuse any earlier
version of a helper. Here each version is unpickled as a separate class.
"""

import functools
import io
import os
import pickle
import uuid
import weakref
from typing import Any

import cloudpickle

from mfode.errors import InputError
from mfode.rules.closure_snapshot import NumbaHelper

# The process in which a class was defined, and a name for it there.
Origin = tuple[int, str]

_origins: weakref.WeakKeyDictionary[type, Origin] = weakref.WeakKeyDictionary()
_originals: weakref.WeakValueDictionary[Origin, type] = weakref.WeakValueDictionary()


def pack_class(cls: type) -> tuple[Origin, bytes]:
    """Return the origin and the pickle of `cls`, which are the arguments of `unpack_class`."""
    if cls not in _origins:
        _originals[_origins.setdefault(cls, (os.getpid(), uuid.uuid4().hex))] = cls
    stream = io.BytesIO()
    try:
        _Pickler(stream).dump(cls)
    except (pickle.PicklingError, TypeError, ValueError) as error:
        raise InputError(f"{cls.__name__} cannot be sent to another process: {error}") from error
    return _origins[cls], stream.getvalue()


def unpack_class(origin: Origin, pickled: bytes) -> Any:
    """Return the original class in the process that defined it, and elsewhere the pickled one."""
    original = _originals.get(origin) if origin[0] == os.getpid() else None
    return original or _unpickle_class(origin, pickled)


@functools.lru_cache(maxsize=64)
def _unpickle_class(origin: Origin, pickled: bytes) -> type:
    cls = pickle.loads(pickled)
    _origins.setdefault(cls, origin)
    return cls


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if helper := NumbaHelper.from_value(value):
            return NumbaHelper, (
                helper.function,
                helper.is_ufunc,
                helper.options,
                helper.signatures,
            )
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            # The last argument but one is the name by which cloudpickle finds an earlier version.
            constructor, (*arguments, _, extra), *state = reduced
            return constructor, (*arguments, None, extra), *state
        return reduced
