"""The paint of `physics:walk`, which each seed draws anew: wall colours, murals, tiles and trim."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from worldsim.recorders.poses import Numbers
from worldsim.recorders.spec import Frame
from worldsim.sim.scenes.walk.level import Surface

TEXELS = 32  # in a metre
TILE, MARGIN, COLUMNS = 160, 16, 7  # of the atlas. The margin keeps neighbours out of its smaller copies.
FINE = 3  # it is drawn this much larger, for smooth edges
METRE = TEXELS * FINE
LIGHT = np.array([0.12, -0.05, 0.06])  # how much brighter a surface is that faces along each axis


def place_in_atlas(number: int) -> Numbers:
    """Of a surface's top left corner, in texels."""
    return np.array([TILE * part + MARGIN for part in divmod(number, COLUMNS)[::-1]])


def size_in_atlas(surface: Surface) -> tuple[int, int]:
    width, height = (round(TEXELS * float(np.linalg.norm(side))) for side in (surface.right, surface.down))
    return width, height


def paint_atlas(surfaces: Sequence[Surface], rng: np.random.Generator) -> Frame:
    atlas = np.zeros((COLUMNS * TILE, COLUMNS * TILE, 3), np.uint8)
    hues = rng.random(1 + max(surface.room for surface in surfaces))
    trims = [_colour(rng, hue + 0.5, (0.2, 0.6), (0.45, 0.7)) for hue in hues]
    for number, surface in enumerate(surfaces):
        width, height = size_in_atlas(surface)
        coat = np.empty((height * FINE, width * FINE, 3), np.uint8)
        coat[:] = trims[surface.room]
        if surface.kind != "trim":
            {"wall": _wall, "floor": _floor, "ceiling": _ceiling}[surface.kind](coat, hues[surface.room], rng)
        normal = np.cross(surface.down, surface.right)
        mottle = cv2.resize(rng.normal(0, 0.025, (2 + height // 16, 2 + width // 16)), (width, height))
        light = 0.88 + LIGHT @ normal / np.linalg.norm(normal) + mottle[..., None]
        lit = (cv2.resize(coat, (width, height), interpolation=cv2.INTER_AREA) * light).clip(0, 255)
        left, top = place_in_atlas(number).astype(int) - MARGIN
        padding = (MARGIN, TILE - MARGIN - height), (MARGIN, TILE - MARGIN - width), (0, 0)
        atlas[top : top + TILE, left : left + TILE] = np.pad(lit, padding, "edge")
    return atlas


def _wall(coat: Frame, hue: float, rng: np.random.Generator) -> None:
    height, width = coat.shape[:2]
    coat[: -METRE // 6] = _colour(rng, hue + rng.normal(0, 0.05), (0.15, 0.55), (0.65, 0.95))  # over skirting
    across, tall = (int(METRE * rng.uniform(*span)) for span in ((1.4, 3.2), (1.0, 1.8)))
    left, top = rng.integers(METRE // 4, (width - across - METRE // 4, height - tall - METRE // 2))
    mural, ground = coat[top : top + tall, left : left + across], rng.random()
    mural[:] = _colour(rng, ground, (0.2, 0.7), (0.5, 0.95))
    for _ in range(rng.integers(4, 8)):
        ink = _colour(rng, ground + rng.normal(0, 0.25), (0.3, 0.85), (0.4, 1))
        centre, radius = rng.integers((across, tall)), METRE * rng.uniform(0.2, 0.6)
        corners = np.arange(count := rng.choice([3, 4, 40, 40])) * 2 * np.pi / count + rng.uniform(0, 7)
        outline = centre + radius * np.stack([np.cos(corners), np.sin(corners)], axis=1)
        cv2.fillConvexPoly(mural, outline.astype(np.int32), ink)


def _floor(coat: Frame, hue: float, rng: np.random.Generator) -> None:
    shade = np.array(_colour(rng, hue + rng.normal(0, 0.2), (0.15, 0.5), (0.45, 0.7)))
    count = int(rng.integers(4, 7))
    tiles = 1 + 0.1 * (-1) ** np.indices((count, count)).sum(0) + rng.normal(0, 0.04, (count, count))
    colours = (tiles[..., None] * shade).clip(0, 255).astype(np.uint8)
    coat[:] = cv2.resize(colours, coat.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def _ceiling(coat: Frame, hue: float, rng: np.random.Generator) -> None:
    coat[:] = _colour(rng, hue, (0.05, 0.25), (0.8, 0.95))
    centre = (rng.uniform(0.25, 0.75, 2) * len(coat)).astype(int).tolist()
    cv2.circle(
        coat, centre, int(METRE * rng.uniform(0.4, 0.9)), _colour(rng, rng.random(), (0, 0.3), (1, 1)), -1
    )


def _colour(
    rng: np.random.Generator, hue: float, saturation: tuple[float, float], value: tuple[float, float]
) -> list[int]:
    shares = colorsys.hsv_to_rgb(hue % 1, rng.uniform(*saturation), rng.uniform(*value))
    return [round(255 * share) for share in shares]
