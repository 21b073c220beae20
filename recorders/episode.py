"""One episode: an HDF5 file that never changes, seen through its labels."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from isal import isal_zlib
from isal.igzip_lib import IsalError
from numpy.typing import NDArray
from pydantic import Field

from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import Record
from worldsim.recorders.hdf5 import new_hdf5
from worldsim.recorders.labels import Labels
from worldsim.recorders.spec import Camera, Frame, Observation, Spec, Vector

FORMAT_VERSION = 1
Column = Literal["state", "action", "score", "model_time", "wall_time", "alarm"]
Alarm = Literal["action", "picture"] | None
ALARMS: tuple[Alarm, ...] = (None, "action", "picture")  # by their number in the `alarm` column


class Origin(Record):
    """Where an episode came from: enough to replay it, with its start, lead-in and actions."""

    kind: Literal["learned", "physics", "real"] = "real"
    world: str | None = None
    weights: str | None = None  # SHA-256 of a learned world's weights file
    backend: str | None = None
    seed: int | None = None
    start: Literal["seed", "observation"] | None = None  # "observation": reset from `Episode.start()`
    driver: str | None = None  # the device or policy; several are joined by commas
    source: str | None = None  # for an import: the file and episode


class Summary(Record):
    """What is known of an episode without reading its rows."""

    length: int = Field(ge=1)
    task: str
    success: bool | None
    recovered: bool = False
    breakdowns: tuple[tuple[int, int], ...] = ()  # start and stop of each run of "picture" alarms
    origin: Origin


class Row(NamedTuple):
    frames: Sequence[bytes]  # one zlib stream per camera
    state: Vector
    action: Vector
    score: float = 0.0
    wall_time: float = 0.0
    alarm: int = 0
    driver: str = ""


def deflate(frame: Frame) -> bytes:
    """A frame as HDF5's gzip filter stores it, so that it is compressed only once."""
    return isal_zlib.compress(np.ascontiguousarray(frame).data, 2)


def write_episode(
    path: Path, spec: Spec, summary: Summary, rows: Iterable[Row], lead_in: Vector, start: Row | None = None
) -> Summary:
    """Write the file. Returns its summary, completed with the rows' breakdowns and drivers."""
    count = summary.length
    columns: dict[str, NDArray[Any]] = {
        "state": np.empty((count, len(spec.state)), np.float32),
        "action": np.empty((count, len(spec.action)), np.float32),
        "score": np.empty(count, np.float32),
        "wall_time": np.empty(count, np.float64),
        "alarm": np.empty(count, np.uint8),
    }
    drivers: dict[str, int] = {}
    driver = np.empty(count, np.uint32)
    with new_hdf5(path) as (file, check_disk):
        cameras = _create_cameras(file, "pixels", spec, count)
        for step, row in zip(range(count), rows, strict=True):
            for camera, frame in zip(cameras, row.frames, strict=True):
                camera.write_direct_chunk((step, 0, 0, 0), frame)
            check_disk()
            for name, column in columns.items():
                column[step] = getattr(row, name)
            driver[step] = drivers.setdefault(row.driver or summary.origin.driver or "", len(drivers))
        if start:
            for camera, frame in zip(
                _create_cameras(file, "start/pixels", spec, 1), start.frames, strict=True
            ):
                camera.write_direct_chunk((0, 0, 0, 0), frame)
            columns["start/state"] = start.state[None]
        columns.update(model_time=np.arange(count) / spec.rate, lead_in=lead_in, driver=driver)
        for name, column in columns.items():
            # Tracking the order lifts HDF5's limit of 64 KB on an attribute.
            file.create_dataset(name, data=column, fletcher32=column.size > 0, track_order=name == "driver")
        file["driver"].attrs["names"] = [name.replace("\0", "") for name in drivers]  # HDF5 refuses NUL
        origin = summary.origin.model_copy(update={"driver": ", ".join(filter(None, drivers)) or None})
        breakdowns = _runs(columns["alarm"] == ALARMS.index("picture"))
        summary = summary.model_copy(update={"origin": origin, "breakdowns": breakdowns})
        file.attrs.update(
            version=FORMAT_VERSION, spec=spec.model_dump_json(), summary=summary.model_dump_json()
        )
    return summary


def _create_cameras(file: Any, group: str, spec: Spec, count: int) -> list[Any]:
    return [
        file.create_dataset(
            f"{group}/{camera.name}",
            (count, *camera.shape),
            np.uint8,
            chunks=(1, *camera.shape),
            compression="gzip",
        ).id
        for camera in spec.cameras
    ]


def _read_rows(file: Any, name: str, rows: range) -> NDArray[Any]:
    from h5py import h5d, h5s

    stored = h5d.open(file, name.encode())
    space = stored.get_space()
    shape = len(rows), *space.shape[1:]
    values = np.empty(shape, stored.dtype)
    if values.size:
        space.select_hyperslab((rows.start, 0)[: len(shape)], shape)
        stored.read(h5s.create_simple(shape), space, values)
    return values


def _chunks(file: Any, name: str, rows: range, size: int) -> Iterator[tuple[bytes, bytes]]:
    """Each frame as stored, and inflated.

    Not through HDF5's filter, which is slower, holds up other threads, and reads a lost chunk as zeros.
    """
    from h5py import h5d

    stored = h5d.open(file, name.encode())
    for row in rows:
        _, chunk = stored.read_direct_chunk((row, 0, 0, 0))
        if len(inflated := isal_zlib.decompress(chunk, bufsize=size + 1)) != size:
            raise ValueError(f"frame {row} of {name} has another size than its camera.")
        yield chunk, inflated


def _read_frames(file: Any, group: str, camera: Camera, rows: range) -> Frame:
    frames = np.empty((len(rows), size := math.prod(camera.shape)), np.uint8)
    chunks = _chunks(file, f"{group}pixels/{camera.name}", rows, size)
    for frame, (_, inflated) in zip(frames, chunks, strict=True):
        frame.data[:] = inflated
    return frames.reshape(len(rows), *camera.shape)


def _runs(flags: NDArray[np.bool_]) -> tuple[tuple[int, int], ...]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return tuple(zip(edges[::2], edges[1::2], strict=True))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """h5py's low-level file. Its `File` costs several times as much as reading a few rows does."""
    from h5py import h5f, h5p

    access = h5p.create(h5p.FILE_ACCESS)
    access.set_file_locking(False, False)
    try:
        file = h5f.open(os.fsencode(path), h5f.ACC_RDONLY, access)
        try:
            yield file
        finally:
            file.close()
    except (OSError, KeyError, ValueError, RuntimeError, IsalError) as error:  # type: ignore[misc]
        raise WorldsimError(f"Cannot read episode {path}: {one_line(error)}") from error


def _group(file: Any) -> Any:
    """The file's root, with h5py's usual interface."""
    from h5py import Group, h5g

    return Group(h5g.open(file, b"/"))


def read_summary(path: Path, spec: Spec) -> Summary:
    """The summary of a file that is new to a dataset, whose version and spec it must share."""
    with _opened(path) as file:
        stored = _group(file).attrs
        if (version := stored["version"]) != FORMAT_VERSION:
            raise ValueError(f"it has format version {version}, and this worldsim reads {FORMAT_VERSION}.")
        if difference := Spec.model_validate_json(stored["spec"]).difference(spec):
            raise ValueError(f"it has another spec than its dataset: {difference}.")
        return Summary.model_validate_json(stored["summary"])


@dataclass(frozen=True, slots=True)
class Episode:
    """Row t holds observation t, the action chosen on seeing it, and the score and alarm that followed."""

    path: Path
    spec: Spec
    task: str
    success: bool | None
    origin: Origin
    rows: range  # the recorded rows that are in use
    recorded: int  # how many rows the file holds
    recovered: bool = False  # cut short by a crash
    breakdowns: tuple[tuple[int, int], ...] = ()
    removed: bool = False
    kept: bool = False

    @classmethod
    def as_recorded(cls, path: Path, spec: Spec, summary: Summary) -> Self:
        s = summary
        return cls(
            path, spec, s.task, s.success, s.origin, range(s.length), s.length, s.recovered, s.breakdowns
        )

    def labelled(self, labels: Labels) -> Self:
        start, stop = labels.rows
        if not 0 <= start < stop <= self.recorded:
            raise WorldsimError(
                f"Episode {self.id} cannot use rows {start}:{stop}. "
                f"Give at least one row within 0:{self.recorded}."
            )
        return replace(self, **{**vars(labels), "rows": range(start, stop)})

    def untrimmed(self) -> Self:
        """The same episode with every recorded row in use."""
        return replace(self, rows=range(self.recorded))

    @property
    def id(self) -> str:
        return self.path.stem

    @property
    def labels(self) -> Labels:
        rows = self.rows.start, self.rows.stop
        return Labels(task=self.task, success=self.success, rows=rows, removed=self.removed, kept=self.kept)

    @property
    def held(self) -> Literal["recovered", "broken"] | None:
        """Why it stays out of use until someone keeps it."""
        if self.kept:
            return None
        if any(start < self.rows.stop and self.rows.start < stop for start, stop in self.breakdowns):
            return "broken"
        return "recovered" if self.recovered else None

    def __len__(self) -> int:
        return len(self.rows)

    def read(self, column: Column) -> NDArray[Any]:
        return self.columns(column)[0]

    def columns(self, *names: Column) -> list[NDArray[Any]]:
        """Several columns, from one opening of the file."""
        with _opened(self.path) as file:
            return [_read_rows(file, name, self.rows) for name in names]

    def drivers(self) -> list[str]:
        """The device or policy that chose each row's action."""
        with _opened(self.path) as file:
            names = _group(file)["driver"].attrs["names"].tolist()
            return [names[number] for number in _read_rows(file, "driver", self.rows)]

    def observation(self, row: int) -> Observation:
        """What was seen at one of the rows in use."""
        if not -len(self) <= row < len(self):
            raise WorldsimError(f"Episode {self.id} has {len(self)} rows, so there is no row {row}.")
        with _opened(self.path) as file:
            return self._observation(file, "", self.rows[row])

    def start(self) -> Observation | None:
        """The observation that the world was reset from. None if it started from its seed."""
        if self.origin.start != "observation":
            return None
        with _opened(self.path) as file:
            return self._observation(file, "start/" if "start" in _group(file) else "", 0)

    def lead_in(self) -> Vector:
        """The actions that were applied between the reset and the first row."""
        with _opened(self.path) as file:
            trimmed = _read_rows(file, "action", range(self.rows.start))
            return np.concatenate([_group(file)["lead_in"][:], trimmed])

    def pixels(self, camera: str | None = None, start: int = 0, stop: int | None = None) -> Frame:
        """(time, height, width, 3) frames of a camera, by default the first."""
        chosen = self._camera(camera)
        with _opened(self.path) as file:
            return _read_frames(file, "", chosen, self.rows[start:stop])

    def frames(self, camera: str | None = None) -> Iterator[Frame]:
        """The same frames one by one, in bounded memory."""
        block = max(1, 2**23 // math.prod(self._camera(camera).shape))
        for start in range(0, len(self), block):
            yield from self.pixels(camera, start, start + block)

    def deflated(self, camera: str) -> Iterator[bytes]:
        """The same frames as `deflate` made them. Each is checked, so that damage is not passed on."""
        size = math.prod(self._camera(camera).shape)
        with _opened(self.path) as file:
            yield from (chunk for chunk, _ in _chunks(file, f"pixels/{camera}", self.rows, size))

    def _camera(self, name: str | None) -> Camera:
        names = self.spec.camera_names
        if name is not None and name not in names:
            raise WorldsimError(f"There is no camera called {name!r}. Use {', '.join(names)}.")
        return self.spec.cameras[0 if name is None else names.index(name)]

    def _observation(self, file: Any, group: str, row: int) -> Observation:
        rows = range(row, row + 1)
        frames = [_read_frames(file, group, camera, rows)[0] for camera in self.spec.cameras]
        return self.spec.observation(frames, _read_rows(file, f"{group}state", rows)[0])
