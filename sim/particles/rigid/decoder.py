"""From poses to a picture: learned textures, laid over the learned background."""

from collections.abc import Iterable, Sequence
from math import ceil, cos, floor, sin
from typing import TypeAlias

import numpy as np

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array
from worldsim.sim.particles.rigid.shape import TEXELS

Pose: TypeAlias = Sequence[float]


def texture_side(radius: float) -> int:
    """Texels across a texture: enough for every pixel of its window, at any turn."""
    return 2 * TEXELS * ceil((window_half(radius) + 1) * 2**0.5)


def window_half(radius: float) -> int:
    """How many pixels to each side of its own a thing of this radius can touch."""
    return ceil(radius + 1)


class Texture:
    def __init__(self, rgba: Frame, radius: float) -> None:
        self.half, self._side = window_half(radius), texture_side(radius)
        texels = rgba.reshape(self._side**2, 4).astype(np.uint32)
        opacity = (texels[:, 3:] * 256 + 127) // 255
        # In 8.8 fixed point, padded to four channels so that a texel is one machine word.
        self._colour, self._clear = (
            np.pad(part, ((0, 0), (0, 1))).astype(np.uint16).view(np.uint64).ravel()
            for part in (texels[:, :3] * opacity + 128, np.repeat(256 - opacity, 3, axis=1))
        )
        rows, columns = np.indices((2 * self.half + 1,) * 2).reshape(2, -1) - self.half
        self._window = np.array([columns, rows, np.ones_like(rows)], np.float32)

    def lay(self, under: Array, x: float, y: float, angle: float) -> None:
        """Paint over a square window, from whose middle pixel's centre the pose is measured."""
        c, s, middle = TEXELS * cos(angle), TEXELS * sin(angle), self._side / 2
        to_texel = np.array([[c, s, middle - c * x - s * y], [-s, c, middle + s * x - c * y]], np.float32)
        column, row = (to_texel @ self._window).astype(np.int32)
        index = (row * self._side + column).reshape(len(under), -1)
        blend = self._clear.take(index).view(np.uint16) * under
        blend += self._colour.take(index).view(np.uint16)
        np.right_shift(blend, 8, out=under)


class Decoder:
    def __init__(self, background: Frame, textures: Sequence[Texture], order: Iterable[int]) -> None:
        """There is a texture for each pose. `order` lists them from the bottom up."""
        self._layers = [(index, textures[index]) for index in order]
        self._height, self._width = background.shape[:2]
        self._margin = margin = 2 * max(texture.half for texture in textures) + 1
        self._background = background
        self._canvas = np.pad(background, ((margin, margin), (margin, margin), (0, 1))).astype(np.uint16)

    def decode(self, poses: Sequence[Pose]) -> Frame:
        canvas, margin = self._canvas.copy(), self._margin
        rows = canvas.reshape(len(canvas), -1)
        for index, texture in self._layers:
            x, y, angle = poses[index]
            half = texture.half
            if -half <= x < self._width + half and -half <= y < self._height + half:
                left, top, size = floor(x) + margin - half, floor(y) + margin - half, 2 * half + 1
                texture.lay(
                    rows[top : top + size, 4 * left : 4 * (left + size)], x % 1 - 0.5, y % 1 - 0.5, angle
                )
        return canvas[margin:-margin, margin:-margin, :3].astype(np.uint8)
