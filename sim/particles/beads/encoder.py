"""From a picture to beads: they are moved until the decoder paints that picture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array
from worldsim.sim.particles.beads import cores
from worldsim.sim.particles.beads.decoder import Decoder, over
from worldsim.sim.particles.sight import things

TOLERANCE = 40.0  # levels, beyond which a pixel's error counts less and less
DAMPING, BONDS = 2e2, 3e5  # beside a pixel's weight, which is its squared slope in levels
SETTLED, MOST_PASSES = 0.04, 10  # pixels


@dataclass(frozen=True)
class Encoder:
    decoder: Decoder
    radius: float
    link: float  # 0 for loose beads, and for a strand whose links need only be alike

    @cached_property
    def _core_colours(self) -> Array:
        return cores.core_colours(self.decoder.look, self.radius, self.decoder.table)

    def cores(self, frame: Frame, state: Array) -> Array:
        stage = self.decoder.stage
        inside = cores.depths(things(frame, stage.background)) > (1 - cores.CORE) * self.radius - 0.4
        for radius, (_, near) in zip(stage.effector_radii, self.decoder.effectors(state), strict=True):
            inside.flat[near.pixel[np.abs(near.offset) < radius + 0.5]] = False
        inside[inside] = self._core_colours[tuple(frame[inside].T // cores.LEVELS)]
        return np.asarray(inside)

    def encode(self, frame: Frame, state: Array) -> tuple[Array, float]:
        """The beads, in no particular order or direction, and the share of the picture that they explain."""
        spine, found = self.decoder.spine, self.cores(frame, state)
        if spine.linked:
            guess = cores.evenly(cores.strand(found, self.radius), spine.count)
        else:
            guess = cores.middles(found)[: spine.count]
            if len(guess) < spine.count:
                return np.zeros(spine.count, np.complex64), 0.0
        beads = self._refined(guess, frame, state)
        return beads, self.decoder.stage.painted_share(frame, self.decoder.decode(beads, state))

    def _refined(self, beads: Array, frame: Frame, state: Array) -> Array:
        seen = frame.reshape(-1, 3).astype(np.float32)
        through = np.ones((len(seen), 1), np.float32)  # what the effectors leave of the beads' colour
        for look, near in reversed(self.decoder.effectors(state)):
            rings = look.rings.take(look.ring(near), 0)
            seen[near.pixel] -= through[near.pixel] * rings[:, :3]
            through[near.pixel] *= rings[:, 3:]
        return self.fitted(beads, seen, through)

    def fitted(self, beads: Array, seen: Array, through: Array) -> Array:
        """By robust Gauss-Newton steps, to (pixel, 3) colours that show a (pixel, 1) share of them."""
        for _ in range(MOST_PASSES):
            move = self._move(beads, seen, through)
            beads = beads + move / np.maximum(np.abs(move) / self.radius * 2, 1)
            if np.abs(move).max() < SETTLED:
                break
        return beads

    def _move(self, beads: Array, seen: Array, through: Array) -> Array:
        decoder, weights = self.decoder, self.decoder.spine.weights
        near = decoder.near(beads)
        ring, under, kept = decoder.look.ring(near), decoder.table.take(near.pixel, 0), through[near.pixel]
        slope = kept * over(under, decoder.look.slopes.take(ring, 0))
        error = seen.take(near.pixel, 0) - kept * over(under, decoder.look.rings.take(ring, 0))
        trust = 1 / (1 + np.einsum("pc,pc->p", error, error) / TOLERANCE**2)
        pull, firmness = (trust * np.einsum("pc,pc->p", slope, other) for other in (error, slope))
        inward = -near.offset / (np.abs(near.offset) + 1e-6)
        x, y = inward.real, inward.imag
        xx, xy, yy, pull_x, pull_y = (
            np.bincount(near.place, values, len(weights))
            for values in (firmness * x * x, firmness * x * y, firmness * y * y, pull * x, pull * y)
        )
        across, both, down = (weights.T * part @ weights for part in (xx, xy, yy))
        normal = np.block([[across, both], [both, down]]) + DAMPING * np.eye(2 * len(beads))
        pulls = np.concatenate([pull_x @ weights, pull_y @ weights])
        if decoder.spine.linked:
            effects, excess = self._bonds(beads)
            normal, pulls = normal + BONDS * effects.T @ effects, pulls - BONDS * excess @ effects
        move = linalg.cho_solve(linalg.cho_factor(normal, check_finite=False), pulls, check_finite=False)
        return np.asarray(move[: len(beads)] + 1j * move[len(beads) :], np.complex64)

    def _bonds(self, beads: Array) -> tuple[Array, Array]:
        """How each link's length changes with every x and then every y, and how much too long it is."""
        links = np.diff(beads)
        lengths = np.abs(links) + 1e-6
        effects = np.diff(np.eye(len(beads)), axis=0) * (links / lengths)[:, None]
        effects = np.hstack([effects.real, effects.imag])
        if self.link:
            return effects, lengths - self.link
        return effects - effects.mean(axis=0), lengths - lengths.mean()
