"""Learning the encoder and the decoder of beads from sample pictures."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from worldsim.recorders import WorldsimError
from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array
from worldsim.sim.controls import Effector
from worldsim.sim.particles.beads import cores
from worldsim.sim.particles.beads.decoder import FRINGE, RINGS, Decoder, Look
from worldsim.sim.particles.beads.design import FEWEST_BEADS, LARGEST_RADIUS
from worldsim.sim.particles.beads.encoder import Encoder
from worldsim.sim.particles.beads.spine import Near, Spine, nearest
from worldsim.sim.particles.design import MOST_PARTICLES
from worldsim.sim.particles.flat import Stage
from worldsim.sim.particles.staging import SMALLEST_BLOB, effector_through, learn_stage

LEAST_FIT = 0.9
PICTURES, TRIALS = 200, 30  # to learn from, and to compare counts of beads on
NEEDS = (
    "This model needs a fixed camera, and round objects of one size or a single rope, "
    "which stand out from the background."
)

Sighting = tuple[Frame, Array, Array]  # a picture, the state, and beads in it


def learn_encoder(frames: Frame, states: Array, rng: np.random.Generator) -> Encoder:
    """From pictures taken at unrelated moments, and the robot's state in each."""
    stage = learn_stage(_commonest(frames[:300]), frames, states, rng)
    frames, states = frames[:PICTURES], states[:PICTURES]
    masks = stage.objects(frames, states)
    radius, linked = _thickness(masks)
    encoder = _first_encoder(stage, radius, linked, frames, states, masks)
    encoder = _improved(_counted(encoder, frames, states), frames, states)
    if linked:
        encoder = _best_count(encoder, frames[:TRIALS], states[:TRIALS])
    encoder = _improved(_improved(encoder, frames, states), frames, states)
    tracked, fits = zip(*map(encoder.encode, frames[:TRIALS], states), strict=True)
    if (fit := np.median(fits)) < LEAST_FIT:
        raise WorldsimError(f"The best beads explain only {fit:.0%} of what moves. {NEEDS}")
    return replace(encoder, link=float(np.median(np.abs(np.diff(tracked)))) if linked else 0.0)


def _commonest(frames: Frame) -> Frame:
    """Each pixel's most usual colour. A median fails where a pile or its shadows lie half the time."""
    shades = frames.reshape(len(frames), -1, 3) @ np.array([1, 2, 1], np.int16) // 8
    counts = np.bincount((shades + 128 * np.arange(shades.shape[1])).ravel(), minlength=128 * shades.shape[1])
    usual = ndimage.convolve1d(counts.reshape(-1, 128), [1, 2, 1]).argmax(axis=1)
    alike = (np.abs(shades - usual) <= 1).reshape(*frames.shape[:3], 1)
    return np.asarray(frames.mean(axis=0, where=alike).round(), np.uint8)


def _thickness(masks: Array) -> tuple[float, bool]:
    """The radius of the smaller patches, and whether those are long."""
    patches = []
    for mask in masks:
        labels, depths = ndimage.label(mask)[0], cores.depths(mask)
        places = ndimage.value_indices(labels, ignore_value=0).values()
        patches += [(len(at[0]), depths[at].max()) for at in places if len(at[0]) >= 2 * SMALLEST_BLOB]
    if len(patches) < len(masks) / 2:
        raise WorldsimError(f"Nothing but the robot moves in these pictures. {NEEDS}")
    area, depth = np.quantile(patches, 0.3, axis=0)
    linked = bool(area > 6 * np.pi * depth**2)
    radius = float(depth if linked else np.sqrt(area / np.pi))
    if not 1.5 <= radius <= LARGEST_RADIUS:
        raise WorldsimError(f"Beads must be from 3 to {2 * LARGEST_RADIUS} pixels thick. {NEEDS}")
    return radius, linked


def _first_encoder(
    stage: Stage, radius: float, linked: bool, frames: Frame, states: Array, masks: Array
) -> Encoder:
    """Its look comes from things that lie alone, whose middles are plain from their outlines."""
    distances, under, seen = [], [], []
    for frame, mask in zip(frames, masks, strict=True):
        labels = ndimage.label(mask)[0]
        sizes = np.bincount(labels.ravel())[labels] / (np.pi * radius**2)
        if linked:
            path = cores.strand(cores.depths(mask) > radius / 3, radius)
            near = Spine(len(path), linked).near(path, radius + FRINGE, mask.shape)
        elif (alone := mask & (np.abs(sizes - 1) < 0.25)).any():
            near = nearest(cores.middles(alone), radius + FRINGE, mask.shape)
        else:
            continue
        own = ~mask.ravel()[near.pixel] | (np.abs(near.offset) < radius + 1)
        distances.append(np.abs(near.offset)[own])
        under.append(stage.background.reshape(-1, 3)[near.pixel[own]])
        seen.append(frame.reshape(-1, 3)[near.pixel[own]])
    if not distances:
        raise WorldsimError(f"No object ever lies alone in these pictures. {NEEDS}")
    look = Look.learn(radius, *(np.concatenate(part).astype(np.float32) for part in (distances, under, seen)))
    bare = Decoder(stage, Spine(1, False), look, [])
    looks = _effector_looks(bare, [(*pair, np.full(1, -99j)) for pair in zip(frames, states, strict=True)])
    return Encoder(Decoder(stage, Spine(FEWEST_BEADS, linked), look, looks), _radius(look), 0.0)


def _radius(look: Look) -> float:
    """Where it hides half of what is under it."""
    return max(float(np.count_nonzero(look.rings[:, 3] < 0.45)) / RINGS, 1.0)


def _with_count(encoder: Encoder, count: int) -> Encoder:
    linked = encoder.decoder.spine.linked
    if not FEWEST_BEADS <= count <= MOST_PARTICLES:
        raise WorldsimError(
            f"These pictures show about {count} beads, and not {FEWEST_BEADS} to {MOST_PARTICLES}. {NEEDS}"
        )
    return replace(encoder, decoder=replace(encoder.decoder, spine=Spine(count, linked)))


def _counted(encoder: Encoder, frames: Frame, states: Array) -> Encoder:
    """A strand gets beads about as far apart as it is thick."""
    found, radius = map(encoder.cores, frames, states), encoder.radius
    if encoder.decoder.spine.linked:
        counts = [1 + np.abs(np.diff(cores.strand(mask, radius))).sum() / (2 * radius) for mask in found]
    else:
        counts = [len(cores.middles(mask)) for mask in found]
    return _with_count(encoder, round(np.median(counts)))


def _best_count(encoder: Encoder, frames: Frame, states: Array) -> Encoder:
    """The fewest beads that paint the strand about as well as any number near the first guess."""

    def error(rival: Encoder) -> float:
        painted = [
            rival.decoder.decode(rival.encode(f, s)[0], s) for f, s in zip(frames, states, strict=True)
        ]
        errors = np.square(np.stack(painted) - frames.astype(int)).mean(axis=(1, 2, 3))
        return float(np.sort(errors)[:-3].mean())  # a few may be traced wrongly

    guess = encoder.decoder.spine.count
    counts = np.unique(np.linspace(0.75 * guess, 1.1 * guess, 12).round().clip(FEWEST_BEADS, MOST_PARTICLES))
    rivals = [_with_count(encoder, int(count)) for count in counts]
    errors = np.array([error(rival) for rival in rivals])
    return rivals[int(np.argmax(errors <= 1.02 * errors.min()))]


def _improved(encoder: Encoder, frames: Frame, states: Array) -> Encoder:
    """The background and the looks, learned anew from the pictures that it explains best."""
    beads, fits = zip(*map(encoder.encode, frames, states), strict=True)
    best = np.flatnonzero(np.array(fits) >= np.quantile(fits, 0.3))
    sightings = [(frames[index], states[index], beads[index]) for index in best]
    decoder = encoder.decoder
    totals, counts = decoder.table / 100, np.full((len(decoder.table), 1), 1 / 100)
    samples = []
    for frame, state, at in sightings:
        free, near = np.ones(len(counts), bool), decoder.near(at)
        for _, effector in decoder.effectors(state):
            free[effector.pixel] = False
        clear = free[near.pixel]
        samples.append(_sample(Near(*(part[clear] for part in near)), decoder.table, frame))
        free[near.pixel] = False
        totals, counts = totals + frame.reshape(-1, 3) * free[:, None], counts + free[:, None]
    background = (totals / counts).round().astype(np.uint8).reshape(frames[0].shape)
    look = Look.learn(encoder.radius, *map(np.concatenate, zip(*samples, strict=True)))
    stage = replace(decoder.stage, background=background, effectors=_effectors(decoder, sightings))
    decoder = replace(decoder, stage=stage, look=look)
    return Encoder(replace(decoder, effector_looks=_effector_looks(decoder, sightings)), _radius(look), 0.0)


def _effectors(decoder: Decoder, sightings: list[Sighting]) -> list[Effector]:
    """Their maps to the picture, from where their looks fit best. The middles of blobs lean to shadows."""
    stage, states, effectors = decoder.stage, np.array([state for _, state, _ in sightings]), []
    centres, clear = stage.footprints(states).centres, np.ones((len(decoder.table), 1))
    for effector, look, guesses in zip(stage.effectors, decoder.effector_looks, centres.T, strict=True):
        finder = Encoder(Decoder(stage, Spine(1, False), look, []), look.reach, 0.0)
        places = np.concatenate(
            [
                finder.fitted(guess[None], frame.reshape(-1, 3), clear)
                for guess, (frame, _, _) in zip(guesses, sightings, strict=True)
            ]
        )
        effectors.append(effector_through(effector.axes, states, places, np.ones(len(places), bool))[0])
    return effectors


def _effector_looks(decoder: Decoder, sightings: list[Sighting]) -> list[Look]:
    stage, looks = decoder.stage, []
    for index, radius in enumerate(stage.effector_radii):
        samples = []
        for frame, state, beads in sightings:
            under = decoder.table.copy()
            decoder.look.paint(under, decoder.near(beads))
            centre = stage.footprints(state).centres[index, None]
            samples.append(_sample(nearest(centre, radius + FRINGE, frame.shape), under, frame))
        looks.append(Look.learn(radius, *map(np.concatenate, zip(*samples, strict=True))))
    return looks


def _sample(near: Near, under: Array, frame: Frame) -> tuple[Array, Array, Array]:
    return np.abs(near.offset), under[near.pixel], frame.reshape(-1, 3)[near.pixel].astype(np.float32)
