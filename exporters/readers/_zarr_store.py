"""Opening a zarr folder or zip so that damage is an error. zarr itself reads a missing chunk as zeros."""

import math
import zipfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import zarr
from zarr.abc.store import ByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import LocalStore, WrapperStore, ZipStore

from worldsim.exporters.reading import reading
from worldsim.exporters.writers.zarr import ENDS
from worldsim.recorders import WorldsimError

METADATA = (".zarray", ".zattrs", ".zgroup", ".zmetadata", "zarr.json")
MOST_CHUNK_BYTES = 2**31


class _StrictStore(WrapperStore[Store]):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.blosc_arrays: tuple[str, ...] = ()

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        value = await super().get(key, prototype, byte_range)
        if key.endswith(METADATA):
            return value
        if value is None:
            raise ValueError(f"chunk {key} is missing.")
        # Blosc believes the size in its header, and would read past the end of a truncated chunk.
        size = int.from_bytes(value[12:16].to_bytes(), "little")
        if key.startswith(self.blosc_arrays) and (not size or size != len(value)):
            raise ValueError(f"chunk {key} is truncated or damaged.")
        return value


class ReplayBuffer:
    """Diffusion Policy's groups `data` and `meta`."""

    def __init__(self, path: Path) -> None:
        self._path, self._prefix = path, ""
        self.root: Path | zipfile.Path = path
        if path.is_file():  # whoever zipped it may have put the folder itself in
            names = zipfile.ZipFile(path).namelist()
            found = [name for name in names if f"/{ENDS}/" in f"/{name}" and "__MACOSX" not in name]
            if not found:
                raise WorldsimError(f"{path} holds no zarr with {ENDS}. Unzip any other format first.")
            self._prefix = found[0].partition(ENDS)[0]
            self.root = zipfile.Path(path, self._prefix)
        store = ZipStore(path, mode="r") if path.is_file() else LocalStore(path, read_only=True)
        self._store = _StrictStore(store)

    def data(self) -> dict[str, Any]:
        folders = sorted(entry.name for entry in (self.root / "data").iterdir() if entry.is_dir())
        return {name: self.array(f"data/{name}") for name in folders if not name.startswith(".")}

    def reading(self, key: str) -> AbstractContextManager[None]:
        return reading(f"{key} of {self._path}")

    def whole(self, key: str) -> Any:
        with self.reading(key):
            return self.array(key)[:]

    def array(self, key: str) -> Any:
        with self.reading(key):
            array = zarr.open_array(self._store, path=self._prefix + key, mode="r")
        codecs = repr([array.filters, array.compressors]).lower()
        if "pickle" in codecs or array.dtype.kind not in "buif":
            raise WorldsimError(f"{key} of {self._path} holds objects, not numbers.")
        if math.prod(array.chunks) * array.dtype.itemsize > MOST_CHUNK_BYTES:
            raise WorldsimError(f"{key} of {self._path} has chunks of over {MOST_CHUNK_BYTES >> 30} GB.")
        if "blosc" in repr(array.compressors[-1:]).lower() and not array.shards:
            self._store.blosc_arrays += (f"{self._prefix}{key}/",)
        return array
