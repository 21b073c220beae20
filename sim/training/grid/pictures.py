"""Teaching the encoder and the decoder."""

from itertools import islice

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array
from worldsim.sim.grid.model import GridModel, signed
from worldsim.sim.training.board import Board
from worldsim.sim.training.grid.feed import Feed
from worldsim.sim.training.play import Play
from worldsim.sim.training.presets import Regimen

LATENT_NOISE = 0.5  # at most. The decoder learns to bear the dynamics' errors, and the latent to be smooth
EXAM_MOMENTS, SHOWN = 16, 6


def sample_canvases(model: GridModel, play: Play, episodes: Array, count: int) -> Frame:
    moments = islice(play.random_moments(episodes, np.random.default_rng(0)), count)
    return np.stack([model.on_canvas(frames) for frames, _ in moments])


def repaint(model: GridModel, canvases: Tensor, crew: Accelerator) -> Tensor:
    """Encoded and decoded, one at a time, with one grain."""
    grain = torch.randn(model.canvas, device=canvases.device)
    with crew.autocast():
        return torch.cat([model.decode(model.encode(canvas), grain) for canvas in canvases[:, None]])


class PictureLesson:
    def __init__(
        self, model: GridModel, play: Play, regimen: Regimen, seed: int, crew: Accelerator, board: Board
    ) -> None:
        self._model, self._play, self._moments = model, play, regimen.moments
        self._crew, self._board = crew, board
        self._crop = np.minimum(model.canvas[1:3], regimen.crop)
        self._background = model.background.cpu().numpy()
        self._feed = Feed(self._crops, seed, crew)
        self._held_out = torch.from_numpy(sample_canvases(model, play, play.unseen, EXAM_MOMENTS))

    def batch(self, done: float, number: int) -> list[Tensor]:
        return [signed(part) for part in self._feed.batch(number)]

    def loss(self, picture: Tensor, background: Tensor) -> Tensor:
        with self._crew.autocast():
            latent = self._model.encoder(picture, background)
            noise = LATENT_NOISE * torch.rand_like(latent[:, :1, :1, :1]) * torch.randn_like(latent)
            loss: Tensor = self._model.decoder(latent + noise, background).loss(picture)
        return loss

    def exam(self, step: int) -> float:
        truth = self._held_out.to(self._crew.device)
        painted = repaint(self._model, truth, self._crew)
        error = (signed(painted) - signed(truth)).square().mean().sqrt().item()
        self._board.curve("pictures/held-out PSNR", -20 * np.log10(error / 2 + 1e-6), step)
        self._board.strip("pictures", truth[:SHOWN], painted[:SHOWN], step)
        return error

    def _crops(self, rng: np.random.Generator) -> list[Array]:
        """Of the pictures, and the same of their backgrounds. They lie on the latent's grid."""
        crops, stride, room = [], self._model.design.stride, self._model.canvas[1:3] - self._crop
        for frames, _ in islice(self._play.random_moments(self._play.seen, rng), self._moments):
            for pair in zip(self._model.on_canvas(frames), self._background, strict=True):
                # Drawn from beyond the edges, which would otherwise be seen too seldom.
                top, left = np.clip(stride * rng.integers(-1, room // stride + 2), 0, room)
                crops.append([part[top : top + self._crop[0], left : left + self._crop[1]] for part in pair])
        return [np.stack(part) for part in zip(*crops, strict=True)]
