"""LeRobot. A folder with meta/info.json.

Versions 2 and 3, with their cameras as videos or as pictures in the tables.
"""

import json
import math
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from worldsim.exporters.clip import Clip, Reel, Table
from worldsim.exporters.lerobot.parquet import open_parquet
from worldsim.exporters.lerobot.writing import ACTION, COUNTERS, SCORE, STATE
from worldsim.exporters.readers._lerobot_layout import Feature, Info, Place, find_episodes
from worldsim.exporters.reading import (
    camera_keys,
    new_spec,
    own_manifest,
    picture_size,
    rate_of,
    reading,
    require_lengths,
    restored,
    side_by_side,
)
from worldsim.recorders import Origin, WorldsimError
from worldsim.recorders.spec import Frame
from worldsim.recorders.video import decode

INFO = "meta/info.json"
SUCCESS = "next.success"


def recognises(path: Path) -> bool:
    return (path / INFO).is_file()


def read(root: Path, fps: float | None) -> Reel:
    with reading(root / INFO):
        info = Info.model_validate(json.loads((root / INFO).read_bytes()))
    return restored(_Reader(root, info, fps).reel(), own_manifest(root), root)


class _Reader:
    def __init__(self, root: Path, info: Info, fps: float | None) -> None:
        self._root, self._info, self._features = root, info, info.features
        self._rate = rate_of(root, fps, info.fps)
        colour = [key for key, feature in self._features.items() if _is_colour(feature)]
        self._cameras = camera_keys(colour, r"observation\.images\.|observation\.")
        self._state, self._action = self._keys(STATE, "state"), self._keys(ACTION, "actions")
        if not self._action:
            raise WorldsimError(f"{root} has no feature called action.")
        extras = [key for key in (SCORE, SUCCESS, "timestamp") if key in self._features]
        self._numbers = [*self._state, *self._action, *extras]
        self._load = lru_cache(2)(self._load_numbers)  # episodes in a row share a file

    def reel(self) -> Reel:
        features = self._features
        sizes = {name: picture_size(features[key].shape) or () for name, key in self._cameras.items()}
        state, action = self._names(self._state), self._names(self._action)
        spec = new_spec(self._root, self._rate, sizes, state, action, self._info.robot_type)
        videos = [key for key in self._cameras.values() if features[key].dtype == "video"]
        clips = [self._clip(place) for place in find_episodes(self._root, self._info, videos)]
        others = sorted(features.keys() - {*self._cameras.values(), *self._numbers, *COUNTERS, "next.done"})
        return Reel(spec, clips, (f"Left out: {', '.join(others)}.",) if others else ())

    def _keys(self, usual: str, short: str) -> list[str]:
        """One feature, or else its parts, such as action.joints and action.gripper."""
        whole = [key for key in (usual, short) if key in self._features][:1]
        return whole or [key for key in self._features if key.startswith((f"{usual}.", f"{short}."))]

    def _names(self, keys: list[str]) -> list[str] | int:
        names, size = [], 0
        for key in keys:
            given, width = self._features[key].names or [], math.prod(self._features[key].shape)
            if isinstance(given, dict):  # {"motors": [...]}, or {"name": index}
                given = [value if isinstance(value, list) else name for name, value in given.items()]
            given = [name for part in given for name in (part if isinstance(part, list) else [part])]
            names += [str(name) for name in given] if len(given) == width else []
            size += width
        return names if len(names) == size else size

    def _load_numbers(self, path: Path) -> tuple[dict[int, range], Any]:
        """The rows of each episode in a file, and its table."""
        with open_parquet(path) as file:
            table = file.read([*self._numbers, "episode_index"])
            numbers = table["episode_index"].to_numpy()
        edges = [*np.flatnonzero(np.diff(numbers, prepend=-1)).tolist(), len(numbers)]
        return {int(numbers[start]): range(start, stop) for start, stop in pairwise(edges)}, table

    def _clip(self, place: Place) -> Clip:
        rows = self._load(place.data)[0].get(place.number, range(0))
        what = f"episode {place.number} of {self._root}"
        require_lengths(what, {"its entry": place.length, place.data.name: len(rows)})
        if "timestamp" in self._numbers:  # a frame is found by its row, so no step may be missing
            steps = self._column(place, rows, "timestamp") * self._rate
            if (off := np.flatnonzero(~(np.abs(steps - np.arange(len(rows))) < 0.5))).size:
                raise WorldsimError(f"Row {off[0]} of {what} has a time stamp that does not fit its rate.")
        success = bool(self._column(place, rows, SUCCESS).any()) if SUCCESS in self._numbers else None
        origin = Origin(source=f"{self._root.name}#{place.number}")
        table, frames = partial(self._table, place, rows), partial(self._frames, place, rows)
        return Clip(place.length, table, frames, place.task, success, origin)

    def _column(self, place: Place, rows: range, key: str) -> NDArray[Any]:
        with reading(place.data):
            values = self._load(place.data)[1][key].slice(rows.start, len(rows)).combine_chunks()
            while pa.types.is_nested(values.type) and not values.null_count:
                values = values.flatten()
            if values.null_count or len(values) != len(rows) * math.prod(self._features[key].shape):
                raise ValueError(f"{key} of episode {place.number} has gaps, or not the shape in {INFO}.")
            return np.asarray(values.to_numpy(zero_copy_only=False))

    def _table(self, place: Place, rows: range) -> Table:
        state, action, score = (
            side_by_side((self._column(place, rows, key) for key in keys), len(rows))
            for keys in (self._state, self._action, [SCORE] if SCORE in self._numbers else [])
        )
        return Table(state, action, score.sum(axis=1))

    def _frames(self, place: Place, rows: range, camera: str) -> Iterator[Frame]:
        key = self._cameras[camera]
        if key in place.videos:
            path, start = place.videos[key]
            return decode(path, self._rate, place.length, start)
        return _pictures(place.data, key, rows)


def _is_colour(feature: Feature) -> bool:
    details = feature.info or {}
    is_depth = details.get("is_depth_map") or details.get("video.is_depth_map")
    return feature.dtype in ("video", "image") and bool(picture_size(feature.shape)) and not is_depth


def _pictures(path: Path, key: str, rows: range) -> Iterator[Frame]:
    import cv2

    with open_parquet(path, buffer_size=2**20, pre_buffer=False) as file:
        edges = np.cumsum([0, *(file.metadata.row_group(i).num_rows for i in range(file.num_row_groups))])
        first = int(np.searchsorted(edges, rows.start, "right")) - 1
        batches = file.iter_batches(8, range(first, file.num_row_groups), [key], use_threads=False)
        cells = (cell for batch in batches for cell in batch[key])
        for row, cell in enumerate(islice(cells, rows.start - edges[first], rows.stop - edges[first])):
            data = np.frombuffer(cell["bytes"].as_py() or b"\0", np.uint8)
            if (frame := cv2.imdecode(data, cv2.IMREAD_COLOR)) is None:
                raise ValueError(f"picture {rows[row]} of {key} is missing or damaged.")
            yield np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8)
