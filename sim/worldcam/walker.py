"""Drawing a walk, frame by frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from worldsim.recorders.spec import Frame
from worldsim.sim.worldcam import sampler
from worldsim.sim.worldcam.decor import PATTERNS
from worldsim.sim.worldcam.memory import Memory, viewpoints
from worldsim.sim.worldcam.model import GUESS, Draft, PosedModel, Slots
from worldsim.sim.worldcam.warp import Sight, View, choose_witnesses, warp

REAL_NOVELTY, DRAWN_NOVELTY = 0.3, 0.7  # in radians, from which a real or a drawn frame is remembered
DARING = 0.7  # of the decor's spread. A full Gaussian draw gives colours louder than any real one.
POINTS_EACH = 64  # that a picture counts as. With more, a mural's details would tint distant rooms.
RETOUCH = 0.6  # of the painter's correction. All of it gives the least error, but softens doubtful edges.
FADED, MOST_FADED = 4.5, 0.04  # a frame is also remembered if this share of it is that many copies old


class Past(NamedTuple):
    """All that the next frame depends on. Its size is bounded, and it never changes."""

    recent: tuple[View, ...]
    memory: Memory[View]  # the first is the attention sink
    real: int  # how many of those are real pictures, which are never forgotten
    noisy: Tensor | None  # the frames to come, half drawn
    mix: Tensor | None  # of the decor. Like `noisy`, it is drawn in the first step.
    words: Tensor | None  # of no prompt, and of the prompt


def key_steps(model: PosedModel, cameras: Tensor) -> list[int]:
    """Which frames of a real walk are worth remembering: the first, the last, and enough between."""
    views, most = viewpoints(cameras, float(model.unit)), model.design.window.capacity // 2
    steps = sorted({0, len(views) - 1})
    apart = torch.cdist(views, views[steps]).amin(1)
    while len(steps) < most and apart.max() > REAL_NOVELTY:
        steps.append(int(apart.argmax()))
        apart = torch.minimum(apart, (views - views[steps[-1]]).norm(dim=1))
    return sorted(steps)


class Walker:
    def __init__(self, model: PosedModel) -> None:
        self.model, self.window = model, model.design.window

    @torch.inference_mode()
    def begin(self, frames: Sequence[Frame], cameras: Tensor, prompt: str) -> Past:
        """After a look around, which ends where the walk starts."""
        model, cameras = self.model, cameras.to(self.model.unit.device)
        views = [model.real_view(cameras[step], frames[step]) for step in key_steps(model, cameras)]
        memory = Memory.of(views, self.window.capacity, float(model.unit))
        return Past((views[-1],), memory, len(views), None, None, model.words(["", prompt]))

    @torch.inference_mode()
    def step(self, past: Past, path: Tensor, rng: np.random.Generator) -> Past:
        """Draw the first pose of `path`. It has one for each noisy slot: where the camera is heading."""
        model, window, path = self.model, self.window, path.to(self.model.unit.device)

        def normal(*shape: int) -> Tensor:
            return torch.from_numpy(rng.standard_normal(shape, np.float32)).to(path.device)

        if (mix := past.mix) is None:
            mix = model.evidence(past.memory.entries, POINTS_EACH).mix(DARING * normal(PATTERNS, 3))
        draft = self.draft(model.sight(path[0]), self.pool(past), past.recent[-1:], mix)
        clean = sampler.short_term(window, past.memory.entries[0], past.recent)
        slots = arranged(model, clean, draft, path, self.retrieved(past, path[0]))
        noise, noisy = normal(window.noisy + 1, *draft.told[GUESS].shape), past.noisy
        if noisy is None:
            guesses = slots.told[0, window.clean : window.clean + window.noisy, GUESS]
            noisy = sampler.noised(guesses, noise[1:], sampler.schedule(window)[0])

        def velocity(latents: Tensor, levels: Tensor, prompted: bool) -> Tensor:
            words = None if past.words is None else past.words[int(prompted), None]
            denoised = model.denoise(slots, latents[None], levels[None], words)[0]
            return (latents - denoised) / levels[:, None, None, None]

        latent, noisy = sampler.stage(window, velocity, noisy, noise[0])
        picture = model.paint(Draft(*(part[None] for part in draft)), latent[None], RETOUCH)[0].clamp(0, 1)
        view = model.view(path[0], picture, draft.surface)
        recent = (*past.recent, view)[-window.clean :]
        return past._replace(recent=recent, memory=self._remembering(past, view), noisy=noisy, mix=mix)

    def draft(self, sight: Sight, pool: Sequence[View], latest: Sequence[View], mix: Tensor) -> Draft:
        model = self.model
        witnesses = choose_witnesses(sight, pool, model.lens, model.design.witnesses)
        return model.draft(sight, warp(sight, [*witnesses, *latest], model.lens), mix)

    def pool(self, past: Past) -> Sequence[View]:
        return past.memory.entries

    def retrieved(self, past: Past, camera: Tensor) -> list[View]:
        return past.memory.retrieve(camera, self.window.nearest, self.window.retrieved)

    def _remembering(self, past: Past, view: View) -> Memory[View]:
        camera, faded = view.cameras[0], (view.coarse[1] > FADED).float().mean()
        if faded <= MOST_FADED and past.memory.novelty(camera) <= DRAWN_NOVELTY:
            return past.memory
        nearness, copies = view.surface  # from now on it is the source that others are copies of
        kept = self.model.view(camera, view.picture, torch.stack([nearness, copies.clamp(max=2)]))
        return past.memory.adding(kept, past.real)


def arranged(
    model: PosedModel, clean: list[View], draft: Draft, path: Tensor, retrieved: list[View]
) -> Slots:
    """One window, as a batch."""
    coming = [draft.told, *(model.carried(draft.told, path[0], later) for later in path[1:])]
    told = [*(view.clean for view in clean), *coming, *(view.clean for view in retrieved)]
    cameras = [*(view.cameras for view in clean), path, *(view.cameras for view in retrieved)]
    return Slots(torch.stack(told)[None], torch.cat(cameras)[None])
