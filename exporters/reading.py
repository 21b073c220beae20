"""What every reader needs: naming damage, building a spec, and restoring what our own exports knew."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from worldsim.exporters.clip import Reel, Table
from worldsim.exporters.manifest import LARGEST_MANIFEST, MANIFEST_FILE, Manifest
from worldsim.recorders import Camera, Dimension, Spec, WorldsimError
from worldsim.recorders.errors import one_line
from worldsim.recorders.files import read_record
from worldsim.recorders.spec import Vector

UNKNOWN_ROBOT = "unknown"
PLACEHOLDER = re.compile(r"(state|action|motor)_\d+")  # for a nameless dimension: ours, and LeRobot's
ON_PURPOSE = f"If you changed them on purpose, delete {MANIFEST_FILE}."


@contextmanager
def reading(what: object) -> Iterator[None]:
    """A damaged file can make a library raise anything. Say which file it was."""
    try:
        yield
    except WorldsimError:
        raise
    except Exception as error:
        cause = f"it lacks {error}" if type(error) is KeyError else one_line(error)
        raise WorldsimError(f"Cannot read {what}: {cause[:300]}") from error


def by_number(name: str) -> list[str]:
    """A key that sorts names with 2 before 10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def camera_keys(keys: Iterable[str], prefix: str = "") -> dict[str, str]:
    """A camera name for each of a file's keys. `prefix` is a pattern to drop."""
    named: dict[str, str] = {}
    for key in keys:
        name = re.sub(r"^\W|[^\w.-]", "_", re.sub(f"^(?:{prefix})(?=.)", "", key))[:90]
        named[f"{name}_{len(named)}" if name in named else name] = key
    return named


def new_spec(
    source: object,
    rate: float,
    cameras: Mapping[str, Sequence[int]],
    state: int | Sequence[str],
    action: int | Sequence[str],
    robot_type: str | None = None,
) -> Spec:
    """From each camera's height and width, and the names or the number of dimensions. Bounds come later."""
    if not cameras:
        raise WorldsimError(f"{source} holds no colour pictures.")

    def dimensions(column: str, given: int | Sequence[str]) -> list[Dimension]:
        names = [f"{column}_{i}" for i in range(given)] if isinstance(given, int) else given
        return [Dimension(name=name, low=0, high=0) for name in names]

    return Spec(
        robot_type=robot_type or UNKNOWN_ROBOT,
        rate=rate,
        cameras=[Camera(name=name, height=size[0], width=size[1]) for name, size in cameras.items()],
        state=dimensions("state", state),
        action=dimensions("action", action),
    )


def rate_of(source: object, fps: float | None, stated: float | None = None, times: ArrayLike = ()) -> float:
    """The rate that the file states, or else the user's, or else that of its time stamps. Never a guess."""
    if stated is not None:
        if fps is not None and abs(fps - stated) > 1e-3 * stated:
            raise WorldsimError(
                f"{source} says that it runs at {stated:g} Hz, not {fps:g}. Drop --fps; --rate lowers it."
            )
        return stated
    if fps is not None:
        return fps
    steps = np.diff(np.asarray(times, np.float64).ravel())
    if steps.size and 1e-3 <= (step := float(np.median(steps))) <= 1:  # otherwise they are not seconds
        return float(round(1 / step) if abs(round(1 / step) * step - 1) < 0.02 else round(1 / step, 2))
    raise WorldsimError(f"{source} does not say how many steps a second it holds. Give that with --fps.")


def require_lengths(source: object, lengths: Mapping[str, int]) -> int:
    """The one length that all of an episode's or a file's arrays must have."""
    first, expected = next(iter(lengths.items()))
    for name, length in lengths.items():
        if length != expected:
            raise WorldsimError(
                f"Lengths do not match in {source}: {first} has {expected} rows, but {name} has {length}."
            )
    if not expected:
        raise WorldsimError(f"{source} is empty.")
    return expected


def side_by_side(parts: Iterable[ArrayLike], length: int) -> Vector:
    """Arrays of `length` rows, as one shaped (time, dimension)."""
    flat = (np.asarray(part, np.float32).reshape(length, -1) for part in parts)
    return np.concatenate([np.empty((length, 0), np.float32), *flat], axis=1)


def unscored(state: Vector, action: Vector) -> Table:
    return Table(state, action, np.zeros(len(action), np.float32))


def picture_size(shape: Sequence[int]) -> tuple[int, int] | None:
    """Height and width, if the shape is that of a colour picture with its channels last or first."""
    if len(shape) != 3 or 3 not in (shape[0], shape[2]):
        return None
    return (shape[0], shape[1]) if shape[2] == 3 else (shape[1], shape[2])


def own_manifest(folder: Path | zipfile.Path) -> Manifest | None:
    """What our own export kept beside its data, if this is one."""
    path = folder / MANIFEST_FILE
    # A path in a zip reads like any other.
    return read_record(cast(Path, path), Manifest, LARGEST_MANIFEST) if path.exists() else None


def restored(reel: Reel, manifest: Manifest | None, source: object) -> Reel:
    """With the units, bounds, crops, labels and origins that our own export kept beside the data."""
    if manifest is None:
        return reel

    def outline(spec: Spec, lengths: list[int]) -> object:
        return {c.name: c.shape for c in spec.cameras}, len(spec.state), len(spec.action), lengths

    lengths = [clip.length for clip in reel.clips]
    if outline(reel.spec, lengths) != outline(manifest.spec, [entry.length for entry in manifest.episodes]):
        raise WorldsimError(
            f"The episodes of {source} differ from those in its {MANIFEST_FILE}. {ON_PURPOSE}"
        )
    clips = [
        # The lead-in is not exported, so the episode can no longer be replayed from its start.
        replace(
            c, task=c.task or e.task, success=e.success, origin=e.origin.model_copy(update={"start": None})
        )
        for c, e in zip(reel.clips, manifest.episodes, strict=True)
    ]
    return Reel(manifest.spec.model_copy(update={"rate": reel.spec.rate}), clips)
