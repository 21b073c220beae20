"""What writing v3.0 and v2.1 share: rows, videos and `info.json`."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, product
from threading import Lock
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from worldsim.exporters.clip import Reel
from worldsim.exporters.lerobot.stats import (
    CAMERA_STATS,
    Histogram,
    Stats,
    camera_levels,
    camera_stats,
    sampled,
)
from worldsim.exporters.target import Target
from worldsim.exporters.workers import CORES
from worldsim.recorders import WorldsimError
from worldsim.recorders.spec import Frame
from worldsim.recorders.video import encode

Columns: TypeAlias = dict[str, NDArray[Any]]
CHUNK = 1000  # files in a folder
IMAGES = "observation.images."
STATE, ACTION, SCORE = "observation.state", "action", "next.reward"
COUNTERS = ("frame_index", "episode_index", "index", "task_index")
TOLERANCE = 1e-4  # seconds, within which the readers want each time stamp


def require_exact_times(reel: Reel, by_step: bool) -> None:
    """Time stamps are float32, which grows too coarse for the readers in a very long episode.

    The reader of v3.0 checks each stamp, and that of v2.1 also each step between two (`by_step`).
    """
    longest = max(reel.clips, key=lambda clip: clip.length)
    times = np.arange(longest.length) / reel.spec.rate
    errors = times.astype(np.float32) - times
    errors = np.maximum(np.abs(errors), by_step * np.abs(np.diff(errors, prepend=0)))
    if (off := np.flatnonzero(errors >= TOLERANCE)).size:
        raise WorldsimError(
            f"LeRobot cannot read more than {off[0]} steps in an episode at {reel.spec.rate:g} Hz, but "
            f"{longest.origin.source} has {longest.length}. Trim it, or leave it out with --episodes."
        )


def task_numbers(reel: Reel) -> dict[str, int]:
    return {task: number for number, task in enumerate(dict.fromkeys(clip.task for clip in reel.clips))}


def episode_columns(reel: Reel, target: Target) -> Iterator[Columns]:
    tasks, features, start, total = task_numbers(reel), _number_features(reel), 0, reel.length
    for number, clip in enumerate(reel.clips):
        table, steps = clip.table(), np.arange(clip.length)
        columns: Columns = {
            STATE: table.state,
            ACTION: table.action,
            SCORE: table.score,
            "timestamp": steps / reel.spec.rate,
            "frame_index": steps,
            "episode_index": np.full(clip.length, number),
            "index": start + steps,
            "task_index": np.full(clip.length, tasks[clip.task]),
        }
        start += clip.length
        target.workers.report("Writing tables", start / total)
        yield {key: columns[key].astype(feature["dtype"]) for key, feature in features.items()}


def arrow_table(columns: Columns) -> Any:
    """LeRobot wants a feature of shape [1] as a scalar, and a longer one as a list of fixed size."""
    return pa.table(
        {
            key: values.ravel()
            if values.size == len(values)
            else pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
            for key, values in columns.items()
        }
    )


class Videos:
    """Writes one video for each camera and group of episodes, and keeps their statistics."""

    def __init__(self, reel: Reel, target: Target) -> None:
        self._reel, self._target = reel, target
        cameras = reel.spec.camera_names
        self._totals: dict[str, Histogram] = {name: np.zeros((3, 256), np.int64) for name in cameras}
        self._adding = Lock()
        self._levels = {name: np.empty((len(reel.clips), len(CAMERA_STATS), 3)) for name in cameras}

    def write(self, groups: Sequence[range], name: Callable[[str, int], str]) -> None:
        """`name` gives the file for a feature's key and a group's number."""
        reel, target = self._reel, self._target
        jobs = list(product(range(len(groups)), reel.spec.camera_names))

        def write_one(job: tuple[int, str]) -> None:
            group, camera = groups[job[0]], job[1]
            starts = set(accumulate(reel.clips[number].length for number in group))
            frames = target.workers.counted(self._frames(group, camera))
            path = target.file(name(IMAGES + camera, job[0]))
            encode(path, frames, reel.spec.rate, target.codec, starts, max(CORES // len(jobs), 1))

        target.workers.map(write_one, jobs)

    def stats(self, episode: int | None = None) -> dict[str, Stats]:
        """Of one episode, or of all."""
        length = self._reel.length if episode is None else self._reel.clips[episode].length
        return {
            IMAGES + camera: camera_stats(
                camera_levels(total) if episode is None else self._levels[camera][episode], length
            )
            for camera, total in self._totals.items()
        }

    def _frames(self, group: range, camera: str) -> Iterator[Frame]:
        for number in group:
            clip, histogram = self._reel.clips[number], np.zeros((3, 256), np.int64)
            yield from sampled(clip.frames(camera), clip.length, histogram)
            self._levels[camera][number] = camera_levels(histogram)
            with self._adding:
                self._totals[camera] += histogram


def info(reel: Reel, target: Target, version: str, depth_key: str) -> dict[str, Any]:
    spec = reel.spec
    fps = int(spec.rate) if spec.rate.is_integer() else spec.rate
    cameras = {
        IMAGES + camera.name: {
            "dtype": "video",
            "shape": camera.shape,
            "names": ["height", "width", "channels"],
            "info": {
                "video.height": camera.height,
                "video.width": camera.width,
                "video.codec": target.codec.name,
                "video.pix_fmt": target.codec.pixel_format,
                "video.fps": fps,
                "video.channels": 3,
                "has_audio": False,
                depth_key: False,
            },
        }
        for camera in spec.cameras
    }
    return {
        "codebase_version": version,
        "robot_type": spec.robot_type,
        "fps": fps,
        "total_episodes": len(reel.clips),
        "total_frames": reel.length,
        "total_tasks": len(task_numbers(reel)),
        "chunks_size": CHUNK,
        "splits": {"train": f"0:{len(reel.clips)}"},
        "features": cameras | _number_features(reel),
    }


def _number_features(reel: Reel) -> dict[str, dict[str, Any]]:
    vectors = {STATE: reel.spec.state, ACTION: reel.spec.action}
    scalars = [SCORE, "timestamp"] if reel.spec.success_score is not None else ["timestamp"]
    return {
        **{
            key: {"dtype": "float32", "shape": [len(dimensions)], "names": [d.name for d in dimensions]}
            for key, dimensions in vectors.items()
            if dimensions
        },
        **{key: {"dtype": "float32", "shape": [1], "names": None} for key in scalars},
        **{key: {"dtype": "int64", "shape": [1], "names": None} for key in COUNTERS},
    }
