"""Reading folders of `episode_<n>.hdf5` files, as ACT and the Interactive World Simulator write them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from worldsim.exporters.clip import Clip, Reel, Table
from worldsim.exporters.readers._frame_arrays import FrameArray
from worldsim.exporters.reading import by_number, camera_keys, picture_size, reading, require_lengths
from worldsim.recorders import Origin, WorldsimError
from worldsim.recorders.files import visible_entries
from worldsim.recorders.spec import Frame

SUFFIXES = (".hdf5", ".h5")


def episode_files(path: Path) -> list[Path]:
    """One file, or those in a folder and in its `train` and `val`, with 2 before 10."""
    if path.is_file():
        return [path] if path.suffix.lower() in SUFFIXES else []

    def in_order(files: list[Path]) -> list[Path]:
        return sorted(files, key=lambda file: by_number(file.stem))

    folders = (visible_entries(folder) for folder in (path, path / "train", path / "val"))
    return [f for files in folders for f in in_order(files) if f.suffix.lower() in SUFFIXES]


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    with reading(path), h5py.File(path, "r", locking=False) as file:
        yield file


def holds(path: Path, key: str) -> bool:
    for first in episode_files(path)[:1]:
        with opened(first) as file:
            return key in file
    return False


def read_files(source: Path, read_file: Callable[[Path, Any], Reel]) -> Reel:
    """Join the reels of one episode that `read_file` makes of each open file."""
    paths, clips, first = episode_files(source), [], None
    for path in paths:
        with opened(path) as file:
            reel = read_file(path, file)
        first = first or reel
        if difference := first.spec.difference(reel.spec):
            raise WorldsimError(f"{paths[0]} and {path} do not match: {difference}.")
        clips += reel.clips
    assert first, "only a source that was recognised is read"
    return first._replace(clips=clips)


def find_cameras(file: Any, group: str) -> dict[str, tuple[str, tuple[int, int]]]:
    """The key and the size of each camera. Depth and calibration, which lie beside them, are left out."""
    cameras = {}
    for name, key in camera_keys(file[group]).items():
        array = file[group][key]
        is_jpeg = array.ndim == 2 and array.dtype == np.uint8 and len(array)
        size = _decode_jpeg(array, 0).shape[:2] if is_jpeg else picture_size(array.shape[1:])
        if size:
            cameras[name] = array.name, size
    return cameras


def new_clip(
    path: Path,
    file: Any,
    cameras: dict[str, tuple[str, tuple[int, int]]],
    keys: Sequence[str],
    table: Callable[[Any], Table],
    unpadded: int | None = None,
) -> Clip:
    """`table` reads the arrays named in `keys` from the open file."""
    arrays = {key: file[key] for key in [*keys, *(key for key, _ in cameras.values())]}
    stored = require_lengths(path, {key.lstrip("/"): len(array) for key, array in arrays.items()})
    for array in arrays.values():
        _require_written(path, array)
    length = min(stored, unpadded or stored)

    def read_table() -> Table:
        with opened(path) as file:
            return Table(*(column[:length] for column in table(file)))

    frames = partial(_frames, path, {name: key for name, (key, _) in cameras.items()}, length)
    return Clip(length, read_table, frames, "", None, Origin(source=f"{path.parent.name}/{path.name}"))


def _require_written(path: Path, array: Any) -> None:
    """HDF5 gives zeros for what was never written, as after a recorder's crash."""
    if array.chunks:
        needed = math.prod(-(-size // chunk) for size, chunk in zip(array.shape, array.chunks, strict=True))
        if missing := needed - array.id.get_num_chunks():
            raise WorldsimError(f"{path} is missing {missing} of the {needed} chunks of {array.name}.")
    elif array.size and (array.external or not array.id.get_storage_size()):
        raise WorldsimError(f"{path} holds no data for {array.name}.")


def _frames(path: Path, keys: dict[str, str], length: int, camera: str) -> Iterator[Frame]:
    with opened(path) as file:
        array = file[keys[camera]]
        if array.ndim == 2:
            yield from (_decode_jpeg(array, row) for row in range(length))
        else:
            yield from FrameArray(array, f"{array.name} of {path}").frames(range(length))


def _decode_jpeg(array: Any, row: int) -> Frame:
    """Mobile ALOHA hands RGB to OpenCV as if it were BGR, so OpenCV gives RGB back."""
    import cv2

    data = array[row].tobytes().rstrip(b"\0")
    whole = data.endswith(b"\xff\xd9")  # a decoder would fill a truncated picture with grey
    frame = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if whole else None
    if frame is None:
        raise WorldsimError(f"Frame {row} of {array.name} in {array.file.filename} is not a whole JPEG.")
    return np.asarray(frame, np.uint8)
