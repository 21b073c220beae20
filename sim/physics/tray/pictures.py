"""Pictures of the tray. The light is overhead, so a thing looks the same however it is turned."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from worldsim.recorders.spec import Frame
from worldsim.sim.physics.tray.geometry import MIDDLE, PIXEL, SIDE, SIZE, Places, grid, room
from worldsim.sim.physics.wood import wood_grain

Colour: TypeAlias = tuple[int, int, int]
Shades: TypeAlias = Sequence[tuple[float, Colour]]  # from the middle of a thing, at 0, to its edge, at 1
Canvas: TypeAlias = NDArray[np.float32]

RED: Shades = ((0, (255, 112, 100)), (0.35, (232, 56, 56)), (0.75, (200, 30, 42)), (1, (140, 16, 32)))
SHADOW, SHADOW_WIDTH = 0.16, 7.0  # faint, so that it is not taken for part of the thing
FINE = 8  # shades to a mm


def knob(colour: Colour) -> Shades:
    """A pusher: a coloured body round a steel shaft."""
    red, green, blue = colour
    dark = red * 3 // 5, green * 3 // 5, blue * 3 // 5
    return (
        (0, (150, 190, 232)),
        (0.25, (120, 160, 205)),
        (0.4, dark),
        (0.55, colour),
        (0.8, colour),
        (1, dark),
    )


class Brush:
    """Paints all that is within a radius of some places: discs, or a tube along a close row of them."""

    def __init__(self, radius: float, shades: Shades) -> None:
        reach = radius + SHADOW_WIDTH
        away = np.arange(int(reach * FINE) + 2) / FINE
        stops, colours = zip(*shades, strict=True)
        colour = np.stack([np.interp(away / radius, stops, part) for part in np.transpose(colours)], axis=1)
        cover = _edge(radius - away)
        shadow = SHADOW * np.clip((reach - away) / SHADOW_WIDTH, 0, 1)
        self._added = (colour * cover).astype(np.float32)
        self._kept = ((1 - cover) * (1 - shadow[:, None])).astype(np.float32).repeat(3, axis=1)
        half = int(np.ceil(reach / PIXEL))
        self._window = np.arange(-half, half + 1)

    def paint(self, canvas: Canvas, places: Places) -> None:
        columns, across = self._near(places.real)
        rows, down = self._near(places.imag)
        clear = np.float32((len(self._kept) - 1) ** 2)
        squares = np.full(SIZE * SIZE, clear)
        pixels = rows[:, :, None] * SIZE + columns[:, None]
        np.minimum.at(squares, pixels.ravel(), (down[:, :, None] + across[:, None]).ravel())
        touched = np.flatnonzero(squares < clear)
        shade, flat = np.sqrt(squares[touched]).astype(np.intp), canvas.reshape(-1, 3)
        flat[touched] = flat.take(touched, 0) * self._kept.take(shade, 0) + self._added.take(shade, 0)

    def _near(self, values: Any) -> tuple[Any, Any]:
        """Along one axis: the pixels near each value, and their squared distances in shades."""
        pixels = np.clip((values // PIXEL).astype(np.intp)[:, None] + self._window, 0, SIZE - 1)
        return pixels, np.square(((pixels + 0.5) * PIXEL - values[:, None]) * FINE, dtype=np.float32)


def tray(goal_depth: Any) -> Canvas:
    """The empty tray, given how far each pixel is inside the goal's mark."""
    places = grid(SIZE)
    wood = cv2.resize(wood_grain(4 * SIZE), (SIZE, SIZE), interpolation=cv2.INTER_AREA).astype(np.float32)
    canvas = 0.72 * wood.transpose(1, 0, 2) + 0.28 * np.array([255, 246, 228])
    canvas += 0.7 * _edge(goal_depth) * (np.array([176, 226, 196]) - canvas)
    canvas += _edge(2.5 - np.abs(goal_depth)) * (np.array([246, 255, 248]) - canvas)
    inside = room(places)
    canvas *= 1 - 0.3 * np.exp(-np.abs(inside) / 7)[..., None]
    bevel = 1 + 0.35 * np.exp(-np.square((inside + 6) / 4)) + inside.clip(-60, 0) / 200
    canvas += _edge(-inside) * (wood * np.array([0.5, 0.47, 0.45]) * bevel[..., None] - canvas)
    canvas *= 1.02 - 0.25 * np.square(np.abs(places - MIDDLE) / SIDE)[..., None]
    return np.ascontiguousarray(canvas, np.float32)


def developed(canvas: Canvas) -> Frame:
    return np.asarray(cv2.convertScaleAbs(canvas), np.uint8)


def _edge(depth: Any) -> Any:
    """(..., 1) share of a pixel that is covered, at a depth inside an outline."""
    return np.clip(0.5 + depth / (1.2 * PIXEL), 0, 1)[..., None]
