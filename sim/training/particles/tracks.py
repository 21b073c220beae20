"""Play data as latents, end to end in one table."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from worldsim.sim.arrays import Array
from worldsim.sim.particles.model import Track, pack

LEAST_FIT, LEAST_VISIBLE = 0.8, 0.7  # below these a pose is too unsure to learn from


@dataclass(frozen=True)
class Tracks:
    """Row t holds what was seen, the action chosen on seeing it, and the score that the action reached."""

    poses: Array  # (row, particle, channel), as a latent holds them
    fit: Array
    visible: Array
    state: Array
    action: Array
    score: Array
    episode: Array  # its number in the dataset
    step: Array  # its row in that episode
    follows: Array  # whether it was tracked on from the row before

    @classmethod
    def of_clip(cls, track: Track, columns: Sequence[Array], episode: int, first_step: int) -> Self:
        steps = np.arange(len(track.poses))
        state, action, score = columns
        return cls(*track, state, action, score, np.full_like(steps, episode), first_step + steps, steps > 0)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def where(self, chosen: Array) -> Self:
        """Whole clips, by a mask of their rows."""
        return type(self)(**{name: column[chosen] for name, column in vars(self).items()})

    @property
    def sound(self) -> Array:
        return np.asarray((self.fit > LEAST_FIT) & (self.visible > LEAST_VISIBLE))

    def runs(self, length: int) -> Array:
        """The rows at which `length` sound rows of one clip begin."""
        links = self.follows[1:] & self.sound[1:] & self.sound[:-1]
        so_far = np.concatenate([[0], np.cumsum(links)])
        return np.flatnonzero(so_far[length - 1 :] - so_far[: max(len(so_far) - length + 1, 0)] == length - 1)

    def latents(self) -> Array:
        """(row, latent), as the dynamics take them. A clip's first row is taken to be at rest."""
        led_here = np.where(self.follows[:, None], np.roll(self.action, 1, axis=0), self.state)
        return pack(self.poses, self.state, led_here)
