"""Learning the encoder from sample pictures: the background, the effectors, and the objects' shape."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from worldsim.recorders import WorldsimError
from worldsim.recorders.spec import Frame
from worldsim.sim.controls import Effector, effector_pixels
from worldsim.sim.particles.design import MOST_PARTICLES
from worldsim.sim.particles.encoder import HIDDEN_MARGIN, Encoder
from worldsim.sim.particles.shape import TEXELS, Shape, table_points, texel_index
from worldsim.sim.particles.sight import Array, Footprints, as_complex, foreground, pixel_centres

SMALLEST_BLOB = 4  # pixels
SHAPE_MARGIN = 6  # pixels of table round the shape
NEEDS = "This model needs a fixed camera, and rigid objects of one shape that stand out from the background."


class Blob(NamedTuple):
    frame: int
    points: Array
    look: Array  # colour and size, on comparable scales

    @property
    def centre(self) -> complex:
        return complex(self.points.mean())


def learn_encoder(frames: Frame, states: Array, rng: np.random.Generator) -> Encoder:
    """From pictures taken at unrelated moments, and the robot's state in each."""
    background = np.median(frames[:201], axis=0).astype(np.uint8)
    level = foreground(frames, background)
    blobs = _blobs(frames[:300], level[:300] > 0.5)
    pairs = [(axis, axis + 1) for axis in range(0, states.shape[1], 2)]
    effectors, radii = zip(*(_find_effector(blobs, states, axes, rng) for axes in pairs), strict=True)
    footprints = Footprints(as_complex(effector_pixels(effectors, states)), np.add(radii, HIDDEN_MARGIN))
    centres = pixel_centres(*background.shape[:2])
    shown = ~footprints.hide(centres.reshape(1, -1)).reshape(level.shape)
    objects = _blobs(frames[:300], (shown & (level > 0.5))[:300])
    if len(objects) < min(len(frames), 300) / 2:
        raise WorldsimError(f"Nothing but the robot moves in these pictures. {NEEDS}")
    areas = np.array([len(blob.points) for blob in objects])
    typical = objects[np.argsort(areas)[len(areas) // 2]]
    totals = np.bincount([blob.frame for blob in objects], areas)
    count = max(1, round(np.median(totals) / len(typical.points)))
    if count > MOST_PARTICLES:
        raise WorldsimError(f"These pictures show about {count} objects, and the limit is {MOST_PARTICLES}.")
    encoder = Encoder(background, effectors, radii, _first_shape(typical), count)
    for _ in range(3):
        encoder = replace(encoder, shape=_mean_shape(encoder, frames, states, level, shown))
    if (fit := np.median(encoder.encode(frames[:100], states[:100]).fit)) < 0.75:
        raise WorldsimError(f"The best shape explains only {fit:.0%} of what moves. {NEEDS}")
    return encoder


def _blobs(frames: Frame, masks: Array) -> list[Blob]:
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
    for _ in range(3):
        mapping = np.linalg.lstsq(given[best], places[best])[0]
        miss = np.abs(given @ mapping - places)
        best = miss <= 2.5 * np.median(miss[best]) + 1e-6
    reach = [np.abs(blobs[i].points - given[i] @ mapping).max() for i in np.flatnonzero(best)]
    matrix = (mapping.real.tolist(), mapping.imag.tolist())
    return Effector.model_validate({"axes": axes, "to_picture": matrix}), float(np.median(reach))


def _first_shape(blob: Blob) -> Shape:
    local = blob.points - blob.centre
    side = 2 * TEXELS * int(np.abs(local).max() + SHAPE_MARGIN)
    dots = np.zeros(side * side, bool)
    dots[texel_index(local, side)] = True
    return _shape_of(ndimage.maximum_filter(dots.reshape(side, side), TEXELS))


def _mean_shape(encoder: Encoder, frames: Frame, states: Array, level: Array, shown: Array) -> Shape:
    """Lay every picture over its fitted poses, and keep what is foreground in most."""
    side, centres = encoder.shape.side, pixel_centres(*level.shape[1:])
    used = max(50, 600 // encoder.count)
    track = encoder.encode(frames[:used], states[:used])
    texels, levels = [], []
    for index in np.flatnonzero(track.fit >= np.quantile(track.fit, 0.3)):
        offsets = centres - as_complex(track.poses[index])[:, None, None]
        distances = np.abs(offsets)
        mine = (distances == distances.min(axis=0)) & (distances < side / TEXELS / 2 - 1) & shown[index]
        for offset, near, angle in zip(offsets, mine, track.poses[index, :, 2], strict=True):
            texels.append(texel_index(offset[near] * np.exp(-1j * angle), side))
            levels.append(level[index][near])
    filled, seen = (
        ndimage.gaussian_filter(
            np.bincount(np.concatenate(texels), values, side * side).reshape(side, -1), 1.2
        )
        for values in (np.concatenate(levels), np.ones(sum(map(len, levels))))
    )
    return _shape_of(filled > seen / 2 + 1e-3)


def _shape_of(inside: Array) -> Shape:
    """The largest patch of a table, centred."""
    labels = ndimage.label(inside)[0]
    sizes = np.bincount(labels.ravel())[1:]
    if sizes.max(initial=0) < SMALLEST_BLOB * TEXELS**2 / 2:
        raise WorldsimError(f"The things that move have no shape in common. {NEEDS}")
    inside = labels == sizes.argmax() + 1
    distances = ndimage.distance_transform_edt(~inside) - ndimage.distance_transform_edt(inside)
    distances = ndimage.gaussian_filter(distances - np.sign(distances) / 2, 1.5) / TEXELS
    middle = table_points(len(inside))[inside].mean() * TEXELS
    return Shape(ndimage.shift(distances, (-middle.imag, -middle.real), order=1, mode="nearest").astype("f4"))
