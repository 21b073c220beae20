"""Observations to start a world from: a frame of any episode, or a photo. These load OpenCV, so the window
calls them in its reader's process."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from worldsim.recorders import Camera, Episode, Spec
from worldsim.recorders.framing import Framing
from worldsim.recorders.photos import read_photo
from worldsim.recorders.spec import Frame, Vector


class Start(NamedTuple):
    frames: list[Frame]
    state: Vector | None  # None where the episode's own is of another kind


def episode_start(episode: Episode, row: int, world: Spec) -> Start:
    """A row of an episode, brought to the world's cameras, crop and size."""
    frames, state = episode.spec.checked_observation(episode.observation(row))
    theirs, ours = ([dimension.name for dimension in spec.state] for spec in (episode.spec, world))
    if set(ours) <= set(theirs):
        state = state[[theirs.index(name) for name in ours]]
    by_name = dict(zip(episode.spec.camera_names, frames, strict=True))
    views = Framing().matcher(episode.spec.model_copy(update={"rate": world.rate}), world).views
    shown = [view.show(by_name[view.old.name]) for view in views]
    return Start(shown, state if len(state) == len(ours) else None)


def photo_frame(path: Path, world: Spec, camera: Camera) -> Frame:
    """A photo as one of the world's cameras would show it."""
    photo = read_photo(path)
    taken = Camera(name=camera.name, height=photo.shape[0], width=photo.shape[1])
    old, new = (Spec(**{**world.model_dump(), "cameras": [only]}) for only in (taken, camera))
    return np.ascontiguousarray(Framing().matcher(old, new).views[0].show(photo))
