"""What the models of a flat scene share: a background, and round effectors that follow the state."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array, as_complex
from worldsim.sim.controls import Effector, effector_pixels
from worldsim.sim.particles.sight import Footprints, foreground, pixel_centres, things

HIDDEN_MARGIN = 1.2  # pixels round an effector, for its blurred edge


@dataclass(frozen=True)
class Stage:
    background: Frame
    effectors: Sequence[Effector]
    effector_radii: Sequence[float]

    def footprints(self, states: Array) -> Footprints:
        centres = as_complex(effector_pixels(self.effectors, states))
        return Footprints(centres, np.add(self.effector_radii, HIDDEN_MARGIN))

    def shown(self, states: Array) -> Array:
        """(frame, height, width): the pixels that no effector may hide."""
        centres = pixel_centres(*self.background.shape[:2])
        return ~self.footprints(states).hide(centres.reshape(1, -1)).reshape(-1, *centres.shape)

    def objects(self, frames: Frame, states: Array) -> Array:
        return np.asarray(things(frames, self.background) & self.shown(states))

    def painted_share(self, frame: Frame, painted: Frame) -> float:
        """Of the things in either picture, the share on which they agree."""
        wrong = foreground(frame, painted)
        either = foreground(np.stack([frame, painted]), self.background).max(axis=0)
        return 1 - float(wrong.sum() / max(np.maximum(either, wrong).sum(), 1))
