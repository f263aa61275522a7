"""A header and arrays as the bytes of one safetensors file, with a checksum over both."""

import hashlib
import json
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from hortcast.errors import Damaged
from hortcast.messages import Message
from hortcast.storage.files import jsonable


def pack(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> bytes:
    """The header is anything that JSON can hold."""
    header = json.loads(json.dumps(jsonable(header)))
    contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
    stamped = header | {"checksum": checksum(header, contiguous)}
    return safetensors.numpy.save(contiguous, {"hortcast": json.dumps(stamped)})


def unpack(content: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """What was packed. Raises ``Damaged`` unless it can be read, and fits its ``checksum`` if it has one."""
    try:
        header, arrays = header_of(content), safetensors.numpy.load(content)
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise Damaged(str(error)) from error
    plain = {name: value for name, value in header.items() if name != "checksum"}
    if "checksum" in header and header["checksum"] != checksum(plain, arrays):
        raise Damaged(Message("storage.wrong_checksum"))
    return header, arrays


def header_of(content: bytes) -> dict[str, Any]:
    """The header alone, unchecked."""
    length = int.from_bytes(content[:8], "little")  # of the JSON with which the format starts
    return dict(json.loads(json.loads(content[8 : 8 + length])["__metadata__"]["hortcast"]))


def checksum(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> str:
    """SHA-256, in hexadecimal."""
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
