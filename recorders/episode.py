"""One episode: an HDF5 file that never changes, seen through its labels."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import Record
from worldsim.recorders.spec import Frame, Spec, Vector

FORMAT_VERSION = 1
Column = Literal["state", "action", "score", "model_time", "wall_time"]


class Origin(Record):
    """Where an episode came from: enough to replay it, with its lead-in and actions."""

    kind: Literal["learned", "physics", "real"] = "real"
    world: str | None = None
    weights: str | None = None  # SHA-256 of a learned world's weights file
    backend: str | None = None
    seed: int | None = None
    start: Literal["seed", "observation"] | None = None  # "observation": reset from row 0
    driver: str | None = None  # the device or policy
    source: str | None = None  # for an import: the file and episode


class Summary(Record):
    """What is known of an episode without reading its rows."""

    length: int = Field(ge=1)
    task: str
    success: bool | None
    recovered: bool = False
    origin: Origin


class Row(NamedTuple):
    frames: Sequence[bytes]  # one zlib stream per camera
    state: Vector
    action: Vector
    score: float
    wall_time: float


def deflate(frame: Frame) -> bytes:
    """A frame as HDF5's gzip filter stores it, so that it is compressed only once."""
    return zlib.compress(np.ascontiguousarray(frame).data, 1)


def write_episode(path: Path, spec: Spec, summary: Summary, rows: Iterable[Row], lead_in: Vector) -> None:
    import h5py

    count = summary.length
    columns: dict[str, NDArray[Any]] = {
        "state": np.empty((count, len(spec.state)), np.float32),
        "action": np.empty((count, len(spec.action)), np.float32),
        "score": np.empty(count, np.float32),
        "wall_time": np.empty(count, np.float64),
    }
    with path.open("w+b") as stream, h5py.File(stream, "w") as file:
        file.attrs.update(
            version=FORMAT_VERSION, spec=spec.model_dump_json(), summary=summary.model_dump_json()
        )
        cameras = [
            file.create_dataset(
                f"pixels/{camera.name}",
                (count, *camera.shape),
                np.uint8,
                chunks=(1, *camera.shape),
                compression="gzip",
            ).id
            for camera in spec.cameras
        ]
        for step, row in zip(range(count), rows, strict=True):
            for camera_id, frame in zip(cameras, row.frames, strict=True):
                camera_id.write_direct_chunk((step, 0, 0, 0), frame)
            for name, column in columns.items():
                column[step] = getattr(row, name)
        columns.update(model_time=np.arange(count) / spec.rate, lead_in=lead_in)
        for name, column in columns.items():
            file.create_dataset(name, data=column, fletcher32=column.size > 0)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import h5py

    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise WorldsimError(f"Cannot read episode {path}: {one_line(error)}") from error


def read_summary(path: Path) -> Summary:
    with _opened(path) as file:
        return Summary.model_validate_json(file.attrs["summary"])


@dataclass(frozen=True)
class Episode:
    """Row t holds observation t, the action chosen on seeing it, and the score that the action reached."""

    path: Path
    spec: Spec
    task: str
    success: bool | None
    origin: Origin
    rows: range  # the recorded rows that are in use
    recovered: bool  # cut short by a crash, and not yet kept
    removed: bool = False

    @property
    def id(self) -> str:
        return self.path.stem

    def __len__(self) -> int:
        return len(self.rows)

    def read(self, column: Column) -> NDArray[Any]:
        with _opened(self.path) as file:
            return np.asarray(file[column][self.rows.start : self.rows.stop])

    def lead_in(self) -> Vector:
        """The actions that were applied between the reset and the first row."""
        with _opened(self.path) as file:
            return np.concatenate([file["lead_in"][:], file["action"][: self.rows.start]])

    def pixels(self, camera: str | None = None, start: int = 0, stop: int | None = None) -> Frame:
        """(time, height, width, 3) frames of a camera, by default the first."""
        rows = self.rows[start:stop]
        with _opened(self.path) as file:
            return np.asarray(file["pixels"][camera or self.spec.cameras[0].name][rows.start : rows.stop])

    def frames(self, camera: str | None = None) -> Iterator[Frame]:
        """The same frames one by one, in bounded memory."""
        largest = max(camera.height * camera.width * 3 for camera in self.spec.cameras)
        block = max(1, 2**23 // largest)
        for start in range(0, len(self), block):
            yield from self.pixels(camera, start, start + block)
