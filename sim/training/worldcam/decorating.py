"""Learning the decor, from coloured points on the layout's surfaces."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from worldsim.sim.arrays import Array
from worldsim.sim.training.optimise import batch_rng
from worldsim.sim.training.worldcam.walks import Walks
from worldsim.sim.worldcam.model import PosedModel
from worldsim.sim.worldcam.rays import pixel_rays, rays_through

EPISODES, POINTS = 6, 1024  # in a batch, and from each
FRAMES, PIXELS = 48, 512  # that are traced together, and from each
SAMPLINGS = 600  # of those that are kept, over all episodes
EXAM_BATCHES = 8


class DecorLesson:
    def __init__(self, model: PosedModel, walks: Walks) -> None:
        self.model, self.walks = model, walks
        self._points = lru_cache(SAMPLINGS)(self._traced)

    def loss(self, done: float) -> Tensor:
        return self._surprise(self.walks.play.seen, batch_rng())

    @torch.no_grad()
    def exam(self, step: int) -> float:
        """As a likelihood's reciprocal, which is never negative."""
        rng = np.random.default_rng(0)
        return float(
            torch.stack([self._surprise(self.walks.examined, rng) for _ in range(EXAM_BATCHES)]).mean().exp()
        )

    def _surprise(self, episodes: Array, rng: np.random.Generator) -> Tensor:
        samplings = int(np.clip(SAMPLINGS // len(self.walks.poses), 1, 16))
        chosen = (
            self._points(self.walks.draw(episodes, rng), int(rng.integers(samplings)))
            for _ in range(EPISODES)
        )
        points = torch.stack([some[rng.integers(len(some), size=POINTS)] for some in chosen])
        return self.model.decor.evidence(points[..., :3], points[..., 3:]).surprise.mean()

    def _traced(self, episode: int, sampling: int) -> Tensor:
        """(point, 6): a place, and its colour."""
        walks, layout, rng = self.walks, self.model.layout, np.random.default_rng([episode, sampling])
        steps = rng.integers(len(walks.poses[episode]), size=FRAMES)
        pixels = rng.integers(walks.height * walks.width, size=(FRAMES, PIXELS))
        colours = [
            walks.frame(episode, step).reshape(-1, 3)[some] for step, some in zip(steps, pixels, strict=True)
        ]
        own = pixel_rays(walks.lens, walks.height, walks.width).flatten(1).to(layout.box)
        cameras = walks.cameras[episode][steps].to(layout.box)
        origins, rays = rays_through(cameras, own, torch.from_numpy(pixels))
        places = layout.within(origins + rays * layout.trace(origins, rays))
        return torch.cat([places.T, torch.from_numpy(np.concatenate(colours)).to(places) / 255], dim=1)
