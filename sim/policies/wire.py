"""openpi's messages: msgpack, with arrays as maps. LeRobot's Python runs this too, without worldsim."""

from typing import Any

import msgpack
import numpy as np

LARGEST_MESSAGE = 2**28


def pack(message: dict[str, Any]) -> bytes:
    return bytes(msgpack.packb(message, default=_array_to_map))


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, object_hook=_map_to_array)


def _array_to_map(array: Any) -> dict[bytes, Any]:
    return {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}


def _map_to_array(fields: dict[Any, Any]) -> Any:
    if b"__npgeneric__" in fields:
        return fields[b"data"]
    if b"__ndarray__" not in fields:
        return fields
    dtype = np.dtype(fields[b"dtype"])
    if dtype.kind in "OVc":
        raise ValueError(f"an array of {dtype} is not part of the protocol")
    return np.frombuffer(fields[b"data"], dtype).reshape(fields[b"shape"])
