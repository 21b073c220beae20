"""Learning a flat scene's effectors from sample pictures."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from worldsim.recorders import WorldsimError
from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array, as_complex
from worldsim.sim.controls import Effector
from worldsim.sim.particles.flat import Stage
from worldsim.sim.particles.sight import foreground, pixel_centres

SMALLEST_BLOB = 4  # pixels


class Blob(NamedTuple):
    frame: int
    points: Array
    look: Array  # colour and size, on comparable scales

    @property
    def centre(self) -> complex:
        return complex(self.points.mean())


def learn_stage(background: Frame, frames: Frame, states: Array, rng: np.random.Generator) -> Stage:
    """From pictures taken at unrelated moments, and the robot's state in each."""
    blobs = find_blobs(frames[:300], foreground(frames[:300], background) > 0.5)
    pairs = [(axis, axis + 1) for axis in range(0, states.shape[1], 2)]
    effectors, radii = zip(*(_find_effector(blobs, states, axes, rng) for axes in pairs), strict=True)
    return Stage(background, effectors, radii)


def find_blobs(frames: Frame, masks: Array) -> list[Blob]:
    centres, blobs = pixel_centres(*masks.shape[1:]), []
    for index, (frame, mask) in enumerate(zip(frames, masks, strict=True)):
        for where in ndimage.value_indices(ndimage.label(mask)[0], ignore_value=0).values():
            if (area := len(where[0])) >= SMALLEST_BLOB:
                look = np.append(frame[where].mean(axis=0), 100 * np.log(area))
                blobs.append(Blob(index, centres[where], look))
    return blobs


def _find_effector(
    blobs: list[Blob], states: Array, axes: tuple[int, int], rng: np.random.Generator
) -> tuple[Effector, float]:
    """The blob whose place is an affine function of two state dimensions, by RANSAC. Also its radius."""
    frames = np.array([blob.frame for blob in blobs], int)
    given = np.column_stack([states[frames][:, axes], np.ones(len(blobs))])
    places, looks = np.array([blob.centre for blob in blobs]), np.array([blob.look for blob in blobs])
    pictures = len(set(frames))
    best = np.zeros(len(blobs), bool)
    for example in rng.permutation(len(blobs))[:600] if pictures >= 8 else ():
        alike = np.argsort(np.abs(looks - looks[example]).sum(axis=1))[: max(3, pictures // 2)]
        trio = rng.choice(alike, 3, replace=False)
        mapping = np.linalg.lstsq(given[trio], places[trio])[0]
        agree = np.abs(given @ mapping - places) < 1.5
        # A blob that never moves agrees with a map that ignores the state.
        if agree.sum() > best.sum() and places[agree].std() > 3:
            best = agree
    if best.sum() < max(8, pictures / 8):
        raise WorldsimError(
            f"Nothing in the pictures follows state dimensions {axes[0]} and {axes[1]}. "
            "This model needs effectors that move in a plane, in view of a fixed camera."
        )
    effector, best = effector_through(axes, states[frames], places, best)
    centres = as_complex(effector.pixel(states[frames]))
    return effector, float(
        np.median([np.abs(blobs[i].points - centres[i]).max() for i in np.flatnonzero(best)])
    )


def effector_through(
    axes: tuple[int, int], states: Array, places: Array, trusted: Array
) -> tuple[Effector, Array]:
    """The affine map from states to places, by trimmed least squares, and the places that agree with it."""
    given = np.column_stack([states[:, axes], np.ones(len(places))])
    for _ in range(3):
        mapping = np.linalg.lstsq(given[trusted], places[trusted])[0]
        miss = np.abs(given @ mapping - places)
        trusted = miss <= 2.5 * np.median(miss[trusted]) + 1e-6
    matrix = (mapping.real.tolist(), mapping.imag.tolist())
    return Effector.model_validate({"axes": axes, "to_picture": matrix}), trusted
