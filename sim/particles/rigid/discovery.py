"""Learning the encoder from sample pictures: the background, the effectors, and the objects' shape."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from worldsim.recorders import WorldsimError
from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array, as_complex
from worldsim.sim.particles.design import MOST_PARTICLES
from worldsim.sim.particles.rigid.encoder import Encoder
from worldsim.sim.particles.rigid.shape import TEXELS, Shape, table_points, texel_index
from worldsim.sim.particles.sight import foreground, pixel_centres
from worldsim.sim.particles.staging import SMALLEST_BLOB, Blob, find_blobs, learn_stage

SHAPE_MARGIN = 6  # pixels of table round the shape
NEEDS = "This model needs a fixed camera, and rigid objects of one shape that stand out from the background."


def learn_encoder(frames: Frame, states: Array, rng: np.random.Generator) -> Encoder:
    """From pictures taken at unrelated moments, and the robot's state in each."""
    stage = learn_stage(np.median(frames[:201], axis=0).astype(np.uint8), frames, states, rng)
    level, shown = foreground(frames, stage.background), stage.shown(states)
    objects = find_blobs(frames[:300], (shown & (level > 0.5))[:300])
    if len(objects) < min(len(frames), 300) / 2:
        raise WorldsimError(f"Nothing but the robot moves in these pictures. {NEEDS}")
    areas = np.array([len(blob.points) for blob in objects])
    typical = objects[np.argsort(areas)[len(areas) // 2]]
    totals = np.bincount([blob.frame for blob in objects], areas)
    count = max(1, round(np.median(totals) / len(typical.points)))
    if count > MOST_PARTICLES:
        raise WorldsimError(f"These pictures show about {count} objects, and the limit is {MOST_PARTICLES}.")
    encoder = Encoder(stage.background, stage.effectors, stage.effector_radii, _first_shape(typical), count)
    for _ in range(3):
        encoder = replace(encoder, shape=_mean_shape(encoder, frames, states, level, shown))
    if (fit := np.median(encoder.encode(frames[:100], states[:100]).fit)) < 0.75:
        raise WorldsimError(f"The best shape explains only {fit:.0%} of what moves. {NEEDS}")
    return encoder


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
