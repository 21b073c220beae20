"""Diffusion Policy. A zarr folder or zip."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from worldsim.exporters.clip import Clip, Reel, Table
from worldsim.exporters.readers._frame_arrays import FrameArray
from worldsim.exporters.reading import (
    camera_keys,
    new_spec,
    own_manifest,
    picture_size,
    rate_of,
    require_lengths,
    restored,
    side_by_side,
)
from worldsim.exporters.writers.zarr import ENDS, image_keys
from worldsim.recorders import Origin, WorldsimError
from worldsim.recorders.spec import Frame

STATE_KEYS = ("state", "agent_pos", "robot_eef_pose")


def recognises(path: Path) -> bool:
    if path.is_file():
        return path.suffix.lower() == ".zip"
    return any((path / name).exists() for name in (".zgroup", "zarr.json", ENDS))


def read(path: Path, fps: float | None) -> Reel:
    from worldsim.exporters.readers._zarr_store import ReplayBuffer  # other formats need not wait for zarr

    buffer = ReplayBuffer(path)
    manifest = own_manifest(buffer.root)
    data, edges = buffer.data(), [0, *buffer.whole(ENDS).tolist()]
    pictures = [key for key, array in data.items() if picture_size(array.shape[1:])]
    keys = camera_keys(pictures)
    if manifest and sorted(image_keys(manifest.spec).values()) == pictures:
        keys = image_keys(manifest.spec)
    states = [key for key in STATE_KEYS if key in data][:1]
    used = ["action", *pictures, *states, *(["score"] if manifest and "score" in data else [])]
    length = require_lengths(path, {ENDS: edges[-1]} | {f"data/{key}": data[key].shape[0] for key in used})
    if any(start >= stop for start, stop in pairwise(edges)):
        raise WorldsimError(f"{ENDS} of {path} does not rise from each episode to the next.")
    times = data["timestamp"][: edges[1]] if "timestamp" in data else ()
    rate = rate_of(path, fps, manifest.spec.rate if manifest else None, times)
    # The numbers are read whole, as their one chunk often spans every episode.
    whole = Table(
        side_by_side([buffer.whole(f"data/{key}") for key in states], length),
        side_by_side([buffer.whole("data/action")], length),
        buffer.whole("data/score") if "score" in used else np.zeros(length, np.float32),
    )

    def table(rows: range) -> Table:
        return Table(*(column[rows.start : rows.stop] for column in whole))

    arrays = {camera: FrameArray(data[key], f"data/{key} of {path}") for camera, key in keys.items()}

    def frames(rows: range, camera: str) -> Iterator[Frame]:
        with buffer.reading(f"data/{keys[camera]}"):
            yield from arrays[camera].frames(rows)

    def clip(number: int, rows: range) -> Clip:
        origin = Origin(source=f"{path.name}#{number}")
        return Clip(len(rows), partial(table, rows), partial(frames, rows), "", None, origin)

    clips = [clip(number, range(*span)) for number, span in enumerate(pairwise(edges))]
    sizes = {name: picture_size(data[key].shape[1:]) or () for name, key in keys.items()}
    spec = new_spec(path, rate, sizes, whole.state.shape[1], whole.action.shape[1])
    others = sorted(data.keys() - {*used, "timestamp"})
    notes = (f"Left out: {', '.join(others)}.",) if others else ()
    return restored(Reel(spec, clips, notes), manifest, path)
