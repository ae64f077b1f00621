"""The line format of a checkpoint: a checksum and then JSON, so that a corrupt line can be skipped.

An array is written in NumPy's own format, as base 64. The checksum is initialised with a `salt`, so
that a line is valid only in the checkpoint that it was written for.
"""

import base64
import hashlib
import io
import json
import zlib
from typing import Any

import numpy as np

_ARRAY_KEY = "npy in base 64"


def encode_line(document: Any, salt: int = 0) -> str:
    """Encode `document`, JSON data that may contain arrays, as one line."""
    text = json.dumps(document, default=_encode_array)
    return f"{zlib.crc32(text.encode(), salt):08x} {text}"


def decode_line(line: bytes, salt: int = 0) -> Any:
    """Return the document that `encode_line` encoded, or None if `line` is corrupt."""
    checksum, _, text = line.strip().partition(b" ")
    is_intact = text and checksum == b"%08x" % zlib.crc32(text, salt)
    return json.loads(text, object_hook=_decode_array) if is_intact else None


def fingerprint_document(document: Any) -> str:
    """Return a short fingerprint of `document`, JSON data that may contain arrays."""
    return hashlib.sha256(json.dumps(document, default=_hash_array).encode()).hexdigest()[:12]


def _hash_array(array: Any) -> list[Any]:
    contents = hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
    return [array.dtype.str, array.shape, contents]


def _encode_array(array: Any) -> dict[str, str]:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return {_ARRAY_KEY: base64.b64encode(file.getbuffer()).decode()}


def _decode_array(document: dict[str, Any]) -> Any:
    if _ARRAY_KEY not in document:
        return document
    return np.load(io.BytesIO(base64.b64decode(document[_ARRAY_KEY])), allow_pickle=False)
