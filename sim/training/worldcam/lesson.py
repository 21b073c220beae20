"""What the DiT and the painter learn from, in the paper's three stages."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn import functional

from worldsim.sim.arrays import Array
from worldsim.sim.training.board import Board
from worldsim.sim.training.optimise import batch_rng
from worldsim.sim.training.worldcam.walks import Walks
from worldsim.sim.worldcam import sampler
from worldsim.sim.worldcam.memory import Memory
from worldsim.sim.worldcam.model import Draft, PosedModel, Slots
from worldsim.sim.worldcam.walker import Walker, arranged, key_steps
from worldsim.sim.worldcam.warp import View

MOMENTS = 4  # in a batch. They share one memory.
VIEW_BYTES = 1e9  # of depth maps that are kept
KEY_GAP = 3  # only such frames are remembered, so that the same ones come up again
EXAM_BATCHES = 12
LEAST_LEVEL = 0.1  # of noise, below which the velocity's error is not magnified further
KNEE = 0.02  # of a pixel's error, below which it counts by its square
UNPROMPTED = 0.1  # the share of moments without their text, for guidance


class Stage(NamedTuple):
    name: str
    until: float  # the share of the whole time by which it ends
    progressive: bool  # or else all the noisy slots have one level
    remembers: bool


STAGES = (
    Stage("Camera", 0.52, progressive=False, remembers=False),
    Stage("Progressive", 0.58, progressive=True, remembers=False),
    Stage("Memory", 0.95, progressive=True, remembers=True),
)


class Moment(NamedTuple):
    slots: Slots
    draft: Draft
    pictures: Tensor  # the truth of each noisy slot
    prompt: str


class Moments:
    """Frames of the play, each with what a walker would have had in mind before it."""

    def __init__(self, model: PosedModel, walks: Walks) -> None:
        self.model, self.walks, self.walker = model, walks, Walker(model)
        self._nearness = lru_cache(int(VIEW_BYTES / 2 / np.prod(model.canvas)))(self._traced)
        self._cameras = [cameras.to(model.unit.device) for cameras in walks.cameras]

    @torch.no_grad()
    def draw(self, episodes: Array, rng: np.random.Generator, remembers: bool) -> list[Moment]:
        model, window, episode = self.model, self.model.design.window, self.walks.draw(episodes, rng)
        cameras = self._cameras[episode]
        view = lru_cache(None)(lambda step: self._view(episode, step))
        first = int(rng.integers(1, len(cameras)))
        keys = [0]
        if remembers:  # from a single picture to a whole look around
            keys = key_steps(model, cameras[: rng.integers(1 + first // 2, first + 1) : KEY_GAP])
            keys = [0, *KEY_GAP * rng.permutation(np.array(keys[1:], int))[: rng.choice([3, 12, 24, 24])]]
        memory = Memory.of(list(map(view, keys)), window.capacity, float(model.unit))
        moments, latest = [], max(window.clean - window.sink, 1)
        for step in (first, *rng.integers(first, len(cameras), MOMENTS - 1).tolist()):
            gap = int(rng.choice([1, 1, 2, 4]))  # faster than the play, so that more is new
            before = np.maximum(step - gap * np.arange(window.clean, 0, -1), 0).tolist()
            ahead = np.minimum(step + np.arange(window.noisy), len(cameras) - 1).tolist()
            # The decor is one that the truth could have been drawn from, so the network learns to keep it.
            mix = model.evidence([*memory.entries, view(step)]).mix()
            if remembers:  # as in play, where the last frames hold only what memory gave them
                drafts = {at: self._draft(episode, at, memory, [], mix) for at in before[-latest:]}
                recent = [model.view(cameras[at], own.picture, own.surface) for at, own in drafts.items()]
            else:
                recent = list(map(view, before[-latest:]))
            draft = self._draft(episode, step, memory, [] if remembers else recent[-1:], mix)
            clean = sampler.short_term(window, memory.entries[0], recent)
            retrieved = memory.retrieve(cameras[step], window.nearest, window.retrieved * remembers)
            retrieved = (retrieved * window.retrieved)[: window.retrieved]
            pictures = torch.stack([model.on_canvas(self.walks.frame(episode, later)) for later in ahead])
            slots = arranged(model, clean, draft, cameras[ahead], retrieved)
            moments.append(Moment(slots, draft, pictures, self.walks.play.episodes[episode].task))
        return moments

    def _draft(self, episode: int, step: int, memory: Memory[View], latest: list[View], mix: Tensor) -> Draft:
        sight = self.model.sight(self._cameras[episode][step], self._nearness(episode, step).float())
        return self.walker.draft(sight, memory.entries, latest, mix)

    def _view(self, episode: int, step: int) -> View:
        frame, nearness = self.walks.frame(episode, step), self._nearness(episode, step).float()
        return self.model.real_view(self._cameras[episode][step], frame, nearness)

    def _traced(self, episode: int, step: int) -> Tensor:
        model = self.model
        return model.layout.nearness(self._cameras[episode][step], model.lens, *model.canvas).half()


class Lesson:
    def __init__(self, moments: Moments, stage: Stage, crew: Accelerator, board: Board) -> None:
        self.model, self.moments, self.stage = moments.model, moments, stage
        self.crew, self.board = crew, board

    def loss(self, done: float) -> Tensor:
        rng = batch_rng()
        batch = self.moments.draw(self.moments.walks.play.seen, rng, self.stage.remembers)
        return self._losses(batch, ["" if rng.random() < UNPROMPTED else m.prompt for m in batch])[0]

    @torch.no_grad()
    def exam(self, step: int) -> float:
        rng, errors = np.random.default_rng(0), []
        for _ in range(EXAM_BATCHES):
            batch = self.moments.draw(self.moments.walks.examined, rng, self.stage.remembers)
            error, drawn = self._losses(batch, [moment.prompt for moment in batch])
            errors.append(float(error))
        truth = torch.stack([moment.pictures[0] for moment in batch])
        strips = ((255 * side.clamp(0, 1)).byte().movedim(1, -1)[:, None] for side in (truth, drawn))
        self.board.strip(self.stage.name.lower(), next(strips), next(strips), step)
        self.board.curve(f"{self.stage.name.lower()}/held_out", mean := float(np.mean(errors)), step)
        return mean

    def _losses(self, batch: Sequence[Moment], prompts: Sequence[str]) -> tuple[Tensor, Tensor]:
        model = self.model
        slots = Slots(*map(torch.cat, zip(*(moment.slots for moment in batch), strict=True)))
        drafts = Draft(*map(torch.stack, zip(*(moment.draft for moment in batch), strict=True)))
        pictures = torch.stack([moment.pictures for moment in batch])
        clean = torch.stack(list(map(model.encode, pictures)))
        levels = self._levels(len(batch)).to(clean.device)
        noisy = sampler.noised(clean, torch.randn_like(clean), levels)
        with self.crew.autocast():
            denoised = model.denoise(slots, noisy, levels, model.words(prompts))
            drawn = model.paint(drafts, denoised[:, 0])
        flow = ((denoised - clean) / levels.clamp(min=LEAST_LEVEL)[..., None, None, None]).square().mean()
        error = drawn - pictures[:, 0]
        edges = sum(_gentle(error.diff(dim=axis)) for axis in (2, 3))
        return flow + _gentle(error) + edges, drawn.detach()

    def _levels(self, count: int) -> Tensor:
        """The schedule's own, or half the time any between them, so that play may take more substeps."""
        window, shares = self.model.design.window, torch.rand(count, 1)
        if not self.stage.progressive:
            return sampler.shifted(1 - shares, window.shift).expand(-1, window.noisy)
        shares = shares.where(
            torch.rand(count, 1) < 0.5, (shares * window.substeps).floor() / window.substeps
        )
        return sampler.shifted((torch.arange(1, window.noisy + 1) - shares) / window.noisy, window.shift)


def _gentle(error: Tensor) -> Tensor:
    """Nearly the absolute error, which keeps edges sharper than its square does."""
    return functional.smooth_l1_loss(error, torch.zeros_like(error), beta=KNEE)
