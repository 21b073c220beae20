"""Posed play, with its pictures read as they are needed."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from worldsim.recorders import WorldsimError
from worldsim.recorders.poses import are_poses
from worldsim.recorders.spec import POSE, TWIST, Frame, Lens, Spec
from worldsim.sim.arrays import Array
from worldsim.sim.training.play import Play
from worldsim.sim.worldcam.rays import cameras_at

PICTURE_BYTES = 1.5e9  # kept in memory
BLOCK = 8  # frames that are read together
LEAST_FRAMES = 16  # in the longest episode


def require_poses(spec: Spec) -> Lens:
    if not spec.is_posed:
        raise WorldsimError(
            f"This preset needs a camera's pose as the state ({', '.join(POSE)}) and its twist as the action "
            f"({', '.join(TWIST)}). `worldsim import` makes both from a video with poses."
        )
    if len(spec.cameras) > 1:
        raise WorldsimError("A pose belongs to one camera. Choose it with --cameras.")
    if not (lens := spec.cameras[0].lens):
        raise WorldsimError(f"Camera {spec.cameras[0].name!r} has no lens. Import it with its intrinsics.")
    return lens


class Walks:
    def __init__(self, play: Play) -> None:
        self.play, self.lens = play, require_poses(play.spec)
        self.height, self.width, _ = play.spec.cameras[0].shape
        if play.lengths.max() < LEAST_FRAMES:
            raise WorldsimError(f"The episodes are too short: one must have {LEAST_FRAMES} frames or more.")
        self.examined = play.unseen if len(play.unseen) else play.seen
        self.poses = [self._checked(episode) for episode in range(len(play.episodes))]
        self.cameras = list(map(cameras_at, self.poses))
        strides = np.concatenate([np.linalg.norm(np.diff(p[:, :3], axis=0), axis=1) for p in self.poses])
        if not strides.any():
            raise WorldsimError("The camera never moves from its place, so no depth can be learned.")
        self.stride = float(np.quantile(strides[strides > 0], 0.9))
        self._block = lru_cache(int(PICTURE_BYTES / (BLOCK * 3 * self.height * self.width)))(self._read)

    def frame(self, episode: int, step: int) -> Frame:
        return np.asarray(self._block(episode, step // BLOCK)[step % BLOCK])

    def pictures(self, episode: int, steps: Sequence[int]) -> Tensor:
        """(step, 3, height, width), from 0 to 1."""
        frames = np.stack([self.frame(episode, step).transpose(2, 0, 1) for step in steps])
        return torch.from_numpy(frames).contiguous() / 255

    def draw(self, episodes: Array, rng: np.random.Generator) -> int:
        """An episode, as likely as it is long."""
        lengths = self.play.lengths[episodes] - 1
        return int(rng.choice(episodes, p=lengths / lengths.sum()))

    def _read(self, episode: int, block: int) -> list[Frame]:
        source, (view,) = self.play.episodes[episode], self.play.reframer.views
        rows = self.play.reframer.rows(len(source))[block * BLOCK : (block + 1) * BLOCK]
        return list(map(view.show, source.pixels(view.old.name, rows[0], rows[-1] + 1)[rows - rows[0]]))

    def _checked(self, episode: int) -> Array:
        source = self.play.episodes[episode]
        poses = source.read("state")[self.play.reframer.rows(len(source))].astype(np.float64)
        sound = are_poses(poses)
        if not sound.all():
            raise WorldsimError(
                f"Episode {source.id} has no pose at step {sound.argmin()}: "
                "it needs finite numbers, and a quaternion of length 1."
            )
        return poses
