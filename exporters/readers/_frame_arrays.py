"""The frames of an HDF5 or zarr array, a few whole chunks at a time."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np

from worldsim.recorders import WorldsimError
from worldsim.recorders.spec import Frame

BLOCK_BYTES = 2**22  # of frames that are read at once
LARGE_BYTES = 2**26


class FrameArray:
    """It keeps the last block, as one chunk may span many episodes. Floats run to 1 or to 255."""

    def __init__(self, array: Any, what: str) -> None:
        chunk = array.chunks[0] if array.chunks else 1
        chunk_bytes = chunk * math.prod(array.shape[1:]) * array.dtype.itemsize
        self._rows = rows = chunk * max(BLOCK_BYTES // chunk_bytes, 1)
        self._block = lru_cache(1)(lambda edge: array[edge : edge + rows])
        self._turn = Lock() if chunk_bytes > LARGE_BYTES else nullcontext()  # or each thread decodes it
        self._what = what

    def frames(self, rows: range) -> Iterator[Frame]:
        scale = None
        for edge in range(rows.start - rows.start % self._rows, rows.stop, self._rows):
            with self._turn:
                frames = self._block(edge)[max(rows.start - edge, 0) : rows.stop - edge]
            if frames.dtype != np.uint8:
                if scale is None and (brightest := frames.max()):  # black says nothing of the scale
                    scale = 255 if frames.dtype.kind == "f" and brightest <= 1 else 1
                frames = np.rint(frames * scale if scale == 255 else frames)
                if not 0 <= frames.min() <= frames.max() <= 255:
                    raise WorldsimError(f"{self._what} has pixels that are not all within 0–1 or 0–255.")
            frames = frames.astype(np.uint8, copy=False)
            yield from frames if frames.shape[3] == 3 else np.moveaxis(frames, 1, 3)
