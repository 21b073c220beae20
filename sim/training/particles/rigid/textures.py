"""Teaching the decoder its textures, from pictures and the poses that the encoder found in them."""

import numpy as np
import torch
from torch import Tensor, nn

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array, as_complex
from worldsim.sim.particles.pyramid import Pyramid
from worldsim.sim.particles.rigid.decoder import texture_side, window_half
from worldsim.sim.particles.rigid.encoder import Encoder
from worldsim.sim.particles.rigid.shape import table_points, texel_index

PIXELS = 16384  # in a batch
LAYERS = 3  # the particles nearest to a pixel, which are all that can cover it


class TextureLesson(nn.Module):
    """Calling it gives a loss for `optimise`. Texture 0 is the particles', and the rest the effectors'."""

    def __init__(self, encoder: Encoder, frames: Frame, states: Array, rng: np.random.Generator) -> None:
        super().__init__()
        track = encoder.encode(frames, states)
        chosen = track.fit >= np.quantile(track.fit, 0.1)
        self._frames, self._poses, self._rng = frames[chosen], track.poses[chosen], rng
        self._effectors = encoder.footprints(states[chosen]).centres
        self._background = encoder.background
        radii = [encoder.shape.radius, *encoder.effector_radii]
        self._halves = np.array([window_half(radius) for radius in radii])
        self._sides = [texture_side(radius) for radius in radii]
        self.tables = nn.ModuleList(Pyramid(4, side, side) for side in self._sides)
        self.effectors_on_top = nn.Parameter(torch.zeros(1))
        # Each starts in its typical colour: opaque where the encoder says that it is, and clear elsewhere.
        deepest = table_points(encoder.shape.side).ravel()[encoder.shape.distances.argmin()]
        inside = as_complex(self._poses[:, 0]) + deepest * np.exp(1j * self._poses[:, 0, 2])
        self._colours = [self._typical_colour(places) for places in (inside, *self._effectors.T)]
        points = [table_points(side).ravel() for side in self._sides]
        distances = [encoder.shape.distance(points[0])[0]]
        distances += [np.abs(at) - radius for at, radius in zip(points[1:], radii[1:], strict=True)]
        self._distances = [torch.from_numpy(distance).float()[:, None] for distance in distances]

    def textures(self) -> list[Tensor]:
        """Each (texel, RGBA) in 0 to 1."""
        textures = []
        for table, colour, distance in zip(self.tables, self._colours, self._distances, strict=True):
            values = table()[0].flatten(1).T
            opacity = (4 * values[:, 3:] - 4 * distance).sigmoid() * (distance < 1.5)
            textures.append(torch.cat([colour + values[:, :3] / 4, opacity], dim=1))
        return textures

    def baked(self) -> list[Frame]:
        rgba = [(255 * texture.detach().clamp(0, 1)).round().byte().numpy() for texture in self.textures()]
        return [texture.reshape(side, side, 4) for texture, side in zip(rgba, self._sides, strict=True)]

    def forward(self, done: float) -> Tensor:
        frame, row, column = self._pixels()
        at, textures = column + 0.5 + 1j * (row + 0.5), self.textures()
        offsets = at[:, None] - as_complex(self._poses)[frame]
        nearest = np.sort(np.argsort(np.abs(offsets), axis=1)[:, :LAYERS], axis=1)
        local = np.take_along_axis(offsets * np.exp(-1j * self._poses[frame, :, 2]), nearest, 1)
        particles = [self._read(textures, 0, points) for points in local.T]
        from_effectors = at[:, None] - self._effectors[frame]
        effectors = [self._read(textures, 1 + i, points) for i, points in enumerate(from_effectors.T)]
        background, truth = (
            torch.from_numpy(pixels) / 255
            for pixels in (self._background[row, column], self._frames[frame, row, column])
        )
        below, above = _over(background, effectors + particles), _over(background, particles + effectors)
        painted = torch.lerp(below, above, (4 * self.effectors_on_top).sigmoid())
        return ((painted - truth).square() + 0.03**2).sqrt().mean()

    def _typical_colour(self, places: Array) -> Tensor:
        count, height, width, _ = self._frames.shape
        row, column = places.imag.clip(0, height - 1).astype(int), places.real.clip(0, width - 1).astype(int)
        return torch.from_numpy(np.median(self._frames[np.arange(count), row, column], axis=0) / 255).float()

    def _read(self, textures: list[Tensor], which: int, local: Array) -> Tensor:
        return textures[which].index_select(0, torch.from_numpy(texel_index(local, self._sides[which])))

    def _pixels(self) -> tuple[Array, Array, Array]:
        """Random pixels in the windows of random things: mostly particles, whose texture is largest."""
        rng, (height, width) = self._rng, self._background.shape[:2]
        frame = rng.integers(len(self._frames), size=PIXELS)
        kind = np.where(rng.random(PIXELS) < 0.8, 0, rng.integers(1, len(self._sides), PIXELS))
        particle = as_complex(self._poses[frame, rng.integers(self._poses.shape[1], size=PIXELS)])
        centre, half = np.where(kind == 0, particle, self._effectors[frame, kind - 1]), self._halves[kind]
        row, column = (
            np.clip(np.floor(part).astype(int) + rng.integers(-half, half + 1), 0, size - 1)
            for part, size in ((centre.imag, height), (centre.real, width))
        )
        return frame, row, column


def _over(colour: Tensor, layers: list[Tensor]) -> Tensor:
    for layer in layers:
        colour = torch.lerp(colour, layer[:, :3], layer[:, 3:])
    return colour
