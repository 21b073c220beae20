"""A pose-conditioned model, as a learned world plays it."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import cv2
import numpy as np

from worldsim.recorders import WorldsimError
from worldsim.recorders.poses import Numbers, are_poses, moved
from worldsim.recorders.spec import POSE, Frame, Spec, Vector
from worldsim.sim.accelerator import best_device
from worldsim.sim.arrays import Array
from worldsim.sim.learned.engine import Engine, Readings
from worldsim.sim.learned.loading import loaded
from worldsim.sim.world import Context
from worldsim.sim.worldcam.design import PosedDesign
from worldsim.sim.worldcam.model import PosedModel
from worldsim.sim.worldcam.rays import cameras_at
from worldsim.sim.worldcam.region import Region
from worldsim.sim.worldcam.walker import Past, Walker

JPEG = [cv2.IMWRITE_JPEG_QUALITY, 92, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]


class Start(NamedTuple):
    """A look around, which ends where the walk begins."""

    frames: Sequence[Frame]
    poses: Array
    prompt: str


class Present(NamedTuple):
    pose: Numbers
    past: Past


def start_weights(number: int, start: Start) -> dict[str, Array]:
    _, strip = cv2.imencode(".jpg", np.hstack(start.frames)[..., ::-1], JPEG)
    return {
        f"starts.{number}.pictures": strip.ravel(),
        f"starts.{number}.poses": start.poses.astype(np.float32),
        f"starts.{number}.prompt": np.frombuffer(start.prompt.encode(), np.uint8),
    }


class PosedEngine(Engine[Present]):
    slack = 0.1  # the region decides

    def __init__(self, spec: Spec, design: PosedDesign, weights: Mapping[str, Array]) -> None:
        device = best_device()
        self.walker = Walker(loaded(lambda: PosedModel(spec, design), weights).to(device))
        self.backend, self._weights = f"torch-{device.type}", weights
        self.context_options = ("look", "prompt") if design.dit.text else ("look",)
        self.region = Region(weights["region.outside"].astype(float), weights["region.box"].astype(float))
        self.starts = sum(name.startswith("starts.") and name.endswith(".poses") for name in weights)
        if self.region.outside.ndim != 3 or self.region.box.shape != (4,) or not self.starts:
            raise ValueError("its region or its starts have the wrong shape")

    def start(self, number: int) -> Present:
        pictures, poses, prompt = (
            self._weights[f"starts.{number}.{part}"] for part in ("pictures", "poses", "prompt")
        )
        strip, (height, width) = cv2.imdecode(pictures, cv2.IMREAD_COLOR_RGB), self.walker.model.size
        if (
            strip is None
            or poses.shape[1:] != (len(POSE),)
            or strip.shape[:2] != (height, width * len(poses))
        ):
            raise WorldsimError(f"Start {number} of this world is damaged.")
        frames = np.hsplit(strip.astype(np.uint8), len(poses))
        return self._begun(Start(frames, poses, prompt.tobytes().decode(errors="replace")))

    def locate(self, frames: list[Frame], state: Vector) -> tuple[Present, float]:
        return self.locate_in(frames, state, Context([], "")), 1.0

    def locate_in(self, frames: list[Frame], state: Vector, context: Context) -> Present:
        looks = [*context.look, (frames, state)]
        poses = np.array([pose for _, pose in looks], float)
        if not are_poses(poses).all():
            raise WorldsimError("A pose ends with a quaternion, x y z w, whose length must be 1.")
        if not self.region.holds(poses[-1, :3]):
            raise WorldsimError(f"This world's play never went to {poses[-1, :3].round(2).tolist()}.")
        return self._begun(Start([pictures[0] for pictures, _ in looks], poses, context.prompt))

    def score(self, start: Present) -> float:
        return 0.0

    def advance(self, now: Present, action: Vector, rng: np.random.Generator) -> tuple[Present, Readings]:
        """The frames to come are begun as if the action were held. Each is finished at its true pose."""
        _, *path = accumulate([action] * self.walker.window.noisy, self._moved, initial=now.pose)
        return Present(path[0], self.walker.step(now.past, cameras_at(path), rng)), Readings(0.0, 0.0, [])

    def show(self, now: Present) -> tuple[list[Frame], Vector]:
        return [self.walker.model.off_canvas(now.past.recent[-1].picture)], now.pose.astype(np.float32)

    def _moved(self, pose: Numbers, twist: Vector) -> Numbers:
        free = moved(pose, twist)
        return np.append(self.region.reached(pose[:3], free[:3]), free[3:])

    def _begun(self, start: Start) -> Present:
        past = self.walker.begin(start.frames, cameras_at(start.poses), start.prompt)
        return Present(start.poses[-1].astype(float), past)
