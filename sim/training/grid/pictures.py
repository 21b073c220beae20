"""Teaching the encoder and the decoder."""

from collections.abc import Iterator
from functools import lru_cache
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
RECENT = 64  # moments, from which a batch is drawn where each serves several times


def sample_canvases(model: GridModel, play: Play, episodes: Array, count: int) -> Frame:
    steps = islice(play.random_steps(episodes, np.random.default_rng(0)), count)
    return np.stack([model.on_canvas(play.pictures(*step)) for step in steps])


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
        self._seed, self._crew, self._board = seed, crew, board
        self._crop = np.minimum(model.canvas[1:3], regimen.crop)
        self._background = model.background.cpu().numpy()
        self._uses = min(play.reduction, regimen.moments) if crew.device.type == "cpu" else 1
        self._numbered = lru_cache(2 * RECENT)(self._read)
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

    def _crops(self, number: int, rng: np.random.Generator) -> list[Array]:
        """Of the pictures, and the same of their backgrounds. They lie on the latent's grid."""
        crops, stride, room = [], self._model.design.stride, self._model.canvas[1:3] - self._crop
        for canvas in self._canvases(number, rng):
            for pair in zip(canvas, self._background, strict=True):
                # Drawn from beyond the edges, which would otherwise be seen too seldom.
                top, left = np.clip(stride * rng.integers(-1, room // stride + 2), 0, room)
                crops.append([part[top : top + self._crop[0], left : left + self._crop[1]] for part in pair])
        return [np.stack(part) for part in zip(*crops, strict=True)]

    def _canvases(self, number: int, rng: np.random.Generator) -> Iterator[Frame]:
        """A large picture takes a CPU longer to read than to learn from, so it serves several batches."""
        if self._uses < 2:
            return (self._draw(rng) for _ in range(self._moments))
        newest = self._moments + number * self._moments // self._uses
        recent = np.arange(max(newest - RECENT, 0), newest)
        return map(self._numbered, rng.choice(recent, self._moments, replace=False).tolist())

    def _read(self, number: int) -> Frame:
        return self._draw(np.random.default_rng([self._seed, number, 1]))  # no batch has that generator

    def _draw(self, rng: np.random.Generator) -> Frame:
        step = next(self._play.random_steps(self._play.seen, rng))
        return self._model.on_canvas(self._play.pictures(*step))
