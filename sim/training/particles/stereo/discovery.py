"""What a sample of pictures tells by itself: the backgrounds, the cameras, and whose each colour is.

Colours whose place follows the robot's state are the robot's, and the best of them calibrates a camera. The
other colours that stand out from the background are the object's.
"""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from worldsim.recorders import WorldsimError
from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array
from worldsim.sim.particles.sight import foreground
from worldsim.sim.particles.stereo import rig
from worldsim.sim.particles.stereo.palette import LEVELS, bins, glimpse
from worldsim.sim.training.particles.stages import Samples

HUES = 8
LOOSE = 0.35  # a hue is the object's if the state leaves this share of its wandering unexplained
WORST_CALIBRATION, WORST_AGREEMENT = 1.0, 1.0  # median pixels
MIXTURES, DEEPEST_SHADOW = 1_500_000, 0.75
ROOM = 1.5  # the ball that holds the object, in radii of a disc of its area


class Findings(NamedTuple):
    backgrounds: Array  # (camera, height, width, 3)
    palette: Array  # (channel, colour)
    matrices: Array  # (camera, 3, 4) from space
    hand_matrices: Array  # from the hand's place in the state, to the part of it that each camera follows
    to_space: Array  # (4, 3): from that place and a 1. Its scale is a few per cent off
    to_glow: Array  # (3,) from a colour between 0 and 1
    radius: Array  # of a ball that holds the object


class _Spots(NamedTuple):
    """The pixels of one camera that stand out, away from any edge."""

    moment: Array
    pixel: Array
    colour: Frame


def discover(samples: Samples, rng: np.random.Generator) -> Findings:
    backgrounds = np.stack([np.median(frames[:300], axis=0) for frames in samples.frames]).astype(np.uint8)
    spots = [
        _spots(frames, background) for frames, background in zip(samples.frames, backgrounds, strict=True)
    ]
    colours = np.concatenate([spot.colour for spot in spots])
    if min(len(spot.moment) for spot in spots) < 10 * len(samples.states):
        raise WorldsimError(
            "Too little stands out from a camera's background. It must see the hand and the object."
        )
    hues, hands = _hues(colours, rng), samples.states[:, :3].astype(float)
    middle, spread = hands.mean(axis=0), hands.std(axis=0).max() + 1e-9
    size, firsts = np.array(backgrounds.shape[2:0:-1]), np.cumsum([len(spot.moment) for spot in spots])[:-1]
    parts = zip(spots, np.split(hues, firsts), strict=True)
    cameras, strays = zip(
        *(_calibrate(*part, (hands - middle) / spread, size) for part in parts), strict=True
    )
    stray = np.fmax.reduce(strays)[hues]  # NaN for a hue that is too rare to judge
    loose = stray > LOOSE
    if not loose.any():
        raise WorldsimError(
            "Found no object: everything that moves in the pictures follows the robot's state."
        )
    to_glow = colours[loose].mean(axis=0) / 255
    to_glow /= np.quantile(colours[loose] @ to_glow, 0.99) / 255 * 1.05
    palette = _palette(colours[loose], colours[stray <= LOOSE], backgrounds.reshape(-1, 3), to_glow, rng)
    _, _, centres, areas = glimpse(palette, samples.frames, 1)
    matrices, places = _agreeing(np.stack(cameras), centres, areas)
    matrices, pixels = _in_pixels(matrices, places.mean(axis=0))
    from_state = np.vstack([np.column_stack([np.eye(3), -middle]) / spread, [0, 0, 0, 1]])
    to_space = pixels * np.column_stack([np.eye(3), -places.mean(axis=0)]) @ from_state
    radius = ROOM * np.sqrt(np.quantile(areas, 0.7) / np.pi)
    numbers = matrices, np.stack(cameras) @ from_state, to_space.T, to_glow, radius
    return Findings(backgrounds, palette, *(np.asarray(part, np.float32) for part in numbers))


def _spots(frames: Frame, background: Frame) -> _Spots:
    tall, cross = frames.reshape(-1, *frames.shape[2:]), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    red, green, blue = cv2.split(cv2.morphologyEx(tall, cv2.MORPH_GRADIENT, cross))
    flat = (np.maximum(np.maximum(red, green), blue) < 40).reshape(frames.shape[:3])
    moment, row, column = np.nonzero(
        flat & np.stack([foreground(frame, background) == 1 for frame in frames])
    )
    return _Spots(moment, np.stack([column, row], axis=1) + 0.5, frames[moment, row, column])


def _hues(colours: Frame, rng: np.random.Generator) -> Array:
    """Each colour's cluster, by k-means. Brightness counts for little, so a thing's faces stay together."""
    _, first, owner, counts = np.unique(
        bins(colours), return_index=True, return_inverse=True, return_counts=True
    )
    values = colours[first] / 255
    total = values.sum(axis=1, keepdims=True)
    points = np.hstack([values / (total + 0.05), 0.1 * total])
    centres = points[[counts.argmax()]]
    for _ in range(HUES - 1):
        odds = counts * np.square(points[:, None] - centres).sum(axis=2).min(axis=1) + 1e-12
        centres = np.vstack([centres, points[rng.choice(len(points), p=odds / odds.sum())]])
    for _ in range(10):
        nearest = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
        members = counts * (nearest == np.arange(HUES)[:, None])
        centres = members @ points / members.sum(axis=1, keepdims=True).clip(min=1)
    return np.asarray(nearest[owner])


def _calibrate(spots: _Spots, hues: Array, hands: Array, size: Array) -> tuple[Array, Array]:
    """The camera's matrix for the hand's places, and the share of each hue's wandering that they miss."""
    best, least, strays = None, WORST_CALIBRATION, np.full(HUES, np.nan)
    for hue in range(HUES):
        moment, pixel = spots.moment[hues == hue], spots.pixel[hues == hue]
        counts, x, y = (np.bincount(moment, weights, len(hands)) for weights in (None, *pixel.T))
        shown = counts > 0
        shown[moment[((pixel < 2) | (pixel > size - 2)).any(axis=1)]] = False  # it may go on past the edge
        if shown.sum() < 20:
            continue
        centres = np.stack([x, y], axis=1)[shown] / counts[shown, None]
        matrix, misses = _resect(hands[shown], centres)
        wandering = np.linalg.norm(centres - np.median(centres, axis=0), axis=1)
        # Not by the median, since the object is often in the hand.
        strays[hue] = np.quantile(misses, 0.8) / (np.quantile(wandering, 0.8) + 1e-9)
        if (miss := np.median(misses)) < least and shown.mean() > 0.5:
            best, least = matrix, miss
    if best is None:
        raise WorldsimError(
            "Nothing in a camera's pictures follows the state's first three dimensions. They must be the "
            "hand's x, y and height, in one unit, and each fixed camera must see the hand."
        )
    return best, strays


def _resect(points: Array, pixels: Array) -> tuple[Array, Array]:
    """The matrix that takes the points to the pixels, in spite of outliers, and its misses."""
    full, weights = np.hstack([points, np.ones((len(points), 1))]), np.ones((len(points), 1, 1))
    terms = np.concatenate([np.kron(np.eye(2), full[:, None]), -pixels[..., None] * points[:, None]], axis=2)
    for _ in range(8):
        solved = np.linalg.lstsq((weights * terms).reshape(-1, 11), (weights[..., 0] * pixels).ravel())[0]
        matrix = np.append(solved, 1).reshape(3, 4)
        misses = (rig.project(torch.tensor(matrix), torch.tensor(points)).numpy() - pixels) ** 2
        typical = np.median(misses.sum(axis=1)) + 1e-9
        weights = 1 / (1 + misses.sum(axis=1) / (4 * typical))[:, None, None]
    return matrix, np.sqrt(misses.sum(axis=1))


def _agreeing(matrices: Array, centres: Array, areas: Array) -> tuple[Array, Array]:
    """Each camera was fitted to its own part of the hand. This shifts them until they agree on the object.

    Also gives the object's places, where it is in plain view.
    """
    shown = (areas > 0.8 * np.median(areas, axis=0)).all(axis=1)
    given, pixels = torch.tensor(matrices, dtype=torch.float32), torch.tensor(centres[shown])
    shifts = torch.zeros(len(given), 3, 1, requires_grad=True)
    descent = torch.optim.LBFGS([shifts], max_iter=40, line_search_fn="strong_wolfe")

    def compare() -> tuple[Tensor, Tensor, Tensor]:
        cameras = given + functional.pad(given[..., :3] @ shifts, (3, 0))
        places = rig.triangulate(cameras, pixels, torch.ones(pixels.shape[:2]))
        return cameras, places, (rig.project(cameras, places) - pixels.transpose(0, 1)).square().sum(dim=2)

    def loss() -> Tensor:
        descent.zero_grad()
        total = (compare()[2] / 0.1).log1p().mean() + 0.01 * shifts.square().sum()
        total.backward()  # type: ignore[no-untyped-call]
        return total

    if shown.sum() >= 10:
        descent.step(loss)  # type: ignore[no-untyped-call]
        cameras, places, misses = (part.detach().numpy() for part in compare())
        if np.median(misses) < WORST_AGREEMENT**2:
            return cameras, places
    raise WorldsimError(
        "The cameras do not agree on where the object is. There must be one, and all must see it."
    )


def _in_pixels(matrices: Array, origin: Array) -> tuple[Array, float]:
    """For a space whose unit is a pixel wide at this origin, and how many of those the old unit was."""
    matrices = np.concatenate([matrices[..., :3], (matrices @ np.append(origin, [1]))[..., None]], axis=2)
    matrices /= matrices[:, 2:, 3:]
    slopes = matrices[:, :2, :3] - matrices[:, :2, 3:] * matrices[:, 2:, :3]
    pixels = float(np.linalg.norm(slopes, axis=2).mean())
    return matrices / [pixels, pixels, pixels, 1], pixels


def _palette(
    thing: Frame, robot: Frame, background: Frame, to_glow: Array, rng: np.random.Generator
) -> Array:
    """A pixel mixes the three. Each colour gets the mean of the random mixtures that come out near it."""
    pure = np.stack(
        [rng.choice(colours, MIXTURES) for colours in (thing, robot, background)], dtype=np.float32
    )
    pure[2] *= np.minimum(rng.uniform(DEEPEST_SHADOW, 1.3, (MIXTURES, 1)), 1)
    pure[:2] *= rng.uniform(0.9, 1.05, (2, MIXTURES, 1))  # faces that are seen edge on have no flat pixels
    shares = rng.dirichlet([0.1, 0.1, 0.2], MIXTURES).T.astype(np.float32)
    mixed = bins((shares[..., None] * pure).sum(axis=0).clip(0, 255).astype(np.uint8))
    values = shares[0] * (pure[0] @ to_glow) / 255, shares[1], shares[0], None
    sums: Array = np.stack([np.bincount(mixed, value, LEVELS**3) for value in values]).reshape(
        4, *[LEVELS] * 3
    )
    sums = _blurred(sums, 0.5) + 0.01 * _blurred(sums, 2.0)
    glow, robots, cover = (sums[:3] / (sums[3] + 1e-6)).reshape(3, -1)
    clear = (0.3 - robots) / 0.15
    return np.asarray(np.rint(255 * np.clip([glow, clear, cover], 0, 1)), np.uint8)


def _blurred(cubes: Array, width: float) -> Array:
    kernel = np.exp(-0.5 * (np.subtract.outer(np.arange(LEVELS), np.arange(LEVELS)) / width) ** 2)
    for _ in range(3):
        cubes = np.moveaxis(cubes @ (kernel / kernel.sum(axis=0)), 3, 1)
    return cubes
