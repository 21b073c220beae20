"""A stand-in for openpi's server, on loopback. It shares no code with our client."""

import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import msgpack
import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


def encoded(**arrays):
    fields = {
        key: {b"__ndarray__": True, b"data": a.tobytes(), b"dtype": a.dtype.str, b"shape": list(a.shape)}
        for key, a in arrays.items()
    }
    timing = {"infer_ms": {b"__npgeneric__": True, b"data": 1.5, b"dtype": "<f8"}}
    return msgpack.packb(fields | {"server_timing": timing})


def _decoded(fields):
    if fields.get(b"__ndarray__"):
        return np.ndarray(fields[b"shape"], fields[b"dtype"], fields[b"data"])
    return fields


@contextmanager
def policy_server(answer):
    """`answer(observation, number)` gives actions, a raw frame, "hang up", or None to stay silent."""
    state = SimpleNamespace(heard=[], headers=[])

    def talk(connection):
        state.headers.append(connection.request.headers)
        with suppress(ConnectionClosed):
            connection.send(msgpack.packb({}))
            for message in connection:
                state.heard.append(msgpack.unpackb(message, object_hook=_decoded))
                reply = answer(state.heard[-1], len(state.heard) - 1)
                if isinstance(reply, np.ndarray):
                    connection.send(encoded(actions=reply))
                elif reply == "hang up":
                    return
                elif reply is not None:
                    connection.send(reply)

    with serve(talk, "127.0.0.1", 0, compression=None, max_size=None) as server:
        state.address = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield state
