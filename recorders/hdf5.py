"""Writing HDF5 on a disk that may fail.

HDF5 can crash the process when a write fails, so it never hears of one. What the disk refuses is held in
memory, and the error is raised once HDF5 has let go of the file.
"""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class _ShieldedFile(io.RawIOBase):
    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self._at = self._size = 0
        self._error: OSError | None = None
        self._refused: list[tuple[int, bytes]] = []

    def check(self) -> None:
        if self._error:
            raise self._error

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def write(self, data: Any) -> int:
        view, written = memoryview(data), 0
        try:
            while not self._error and written < len(view):
                self._file.seek(self._at + written)
                written += self._file.write(view[written:])
        except OSError as error:
            self._error = error
        if self._error:
            self._refused.append((self._at, bytes(view)))
        self._at += len(view)
        self._size = max(self._size, self._at)
        return len(view)

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        start, stop = self._at, self._at + len(view)
        view[:] = bytes(len(view))
        try:
            self._file.seek(start)
            self._file.readinto(view)
        except OSError as error:
            self._error = error
        for offset, data in self._refused:
            low, high = max(start, offset), min(stop, offset + len(data))
            if low < high:
                view[low - start : high - start] = data[low - offset : high - offset]
        self._at = stop
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        self._size = self._at if size is None else size
        try:
            self._file.truncate(self._size)
        except OSError as error:
            self._error = self._error or error
        return self._size


@contextmanager
def new_hdf5(path: Path) -> Iterator[tuple[Any, Callable[[], None]]]:
    """A new h5py file, and a check that raises the disk's error. Call that often: memory fills until then."""
    import h5py

    with io.FileIO(path, "w+") as raw:
        shielded = _ShieldedFile(raw)
        with h5py.File(shielded, "w") as file:
            yield file, shielded.check
        shielded.check()
