"""The playable model: a layout, warped memory, the DiT and the painter. Training and play share each step."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.recorders.spec import Frame, Spec
from worldsim.sim.worldcam.decor import Decor, Evidence
from worldsim.sim.worldcam.design import PosedDesign
from worldsim.sim.worldcam.dit import Dit, Window
from worldsim.sim.worldcam.layout import Layout, look_up
from worldsim.sim.worldcam.painter import Painter
from worldsim.sim.worldcam.rays import inside, pixel_rays, plucker, project, sample, world_points
from worldsim.sim.worldcam.sampler import slot_times
from worldsim.sim.worldcam.warp import Sight, View, Warped, bends, surface_normals, without_fringes

# What the network is told of each latent position, by channel:
GUESS, KNOWN, NEARNESS, PLACE = slice(0, 3), slice(3, 4), slice(4, 5), slice(5, 8)
CONTRAST = 4  # of a latent, which is the picture at a lower size
SPREAD_KNOWN, SPREAD_UNKNOWN = 0.08, 0.6  # how far a latent usually lies from the guess
VOCABULARY, WORDS = 1024, 32  # words are hashed


class Draft(NamedTuple):
    """A frame before the network has drawn it."""

    picture: Tensor  # the warped memory, with its holes filled
    cues: Tensor  # for the painter
    surface: Tensor
    told: Tensor  # for the network


class Slots(NamedTuple):
    """Each is (batch, slot, ...): the clean slots, the noisy ones, and then the retrieved."""

    told: Tensor
    cameras: Tensor


class PosedModel(nn.Module):
    unit: Tensor  # the usual depth

    def __init__(self, spec: Spec, design: PosedDesign) -> None:
        super().__init__()
        camera, (x, y, z) = spec.cameras[0], design.cells
        assert camera.lens
        self.design, self.size, self.canvas = design, camera.shape[:2], design.canvas(spec)
        self.lens = camera.lens.cropped(0, 0, self.canvas[1] / camera.width, self.canvas[0] / camera.height)
        self.layout, self.dit, self.painter = Layout((x, y, z)), Dit(design.dit), Painter(design)
        self.decor = Decor(design.cells)
        if design.dit.text:
            self.vocabulary = nn.Embedding(VOCABULARY, design.dit.text)
        self.register_buffer("unit", torch.ones(()))
        for weight in self.dit.head.head.parameters():
            nn.init.zeros_(weight)

    def rays(self, shrink: int = 1) -> Tensor:
        return pixel_rays(self.lens, self.canvas[0] // shrink, self.canvas[1] // shrink).to(self.unit.device)

    def sight(self, camera: Tensor, nearness: Tensor | None = None) -> Sight:
        nearness = self.layout.nearness(camera, self.lens, *self.canvas) if nearness is None else nearness
        points = world_points(camera, self.rays(), 1 / nearness)
        return Sight(camera, nearness, points, surface_normals(points))

    def on_canvas(self, frame: Frame) -> Tensor:
        picture = torch.from_numpy(frame.transpose(2, 0, 1).astype(np.float32, order="C")).to(
            self.unit.device
        )
        margins = 0, self.canvas[1] - self.size[1], 0, self.canvas[0] - self.size[0]
        return functional.pad(picture / 255, margins, "replicate")

    def off_canvas(self, picture: Tensor) -> Frame:
        shown = (255 * picture[:, : self.size[0], : self.size[1]]).round().byte()
        return shown.permute(1, 2, 0).contiguous().cpu().numpy()

    def encode(self, pictures: Tensor) -> Tensor:
        return CONTRAST * (self._pooled(pictures) - 0.5)

    def view(self, camera: Tensor, picture: Tensor, surface: Tensor) -> View:
        coarse = self._pooled(surface)
        told = self._told(camera, self.encode(picture), torch.ones_like(coarse[:1]), coarse[:1])
        return View(camera[None], picture, surface, coarse, told)

    def real_view(self, camera: Tensor, frame: Frame, nearness: Tensor | None = None) -> View:
        nearness = self.layout.nearness(camera, self.lens, *self.canvas) if nearness is None else nearness
        view = self.view(camera, self.on_canvas(frame), torch.stack([nearness, torch.zeros_like(nearness)]))
        return view._replace(surface=without_fringes(view.surface))

    def evidence(self, views: Sequence[View], points_each: int | None = None) -> Evidence:
        """A picture's points lie close together, so all of them may be counted as only so many."""
        step = 1 + len(views) // 24
        told = torch.stack([view.clean[:, ::step, ::step] for view in views]).movedim(1, -1).flatten(0, 2)
        worth = points_each * len(views) / len(told) if points_each else 1
        return self.decor.evidence(told[:, PLACE], told[:, GUESS] / CONTRAST + 0.5, worth)

    def draft(self, sight: Sight, warped: Warped, mix: Tensor) -> Draft:
        """What memory lacks comes from the decor."""
        near, known = sight.nearness[None], warped.known
        holes = (known.flatten() < 0.99).nonzero()[:, 0]
        places = self.layout.within(sight.points.flatten(1)[:, holes])
        picture = warped.picture.clone()
        picture.flatten(1)[:, holes] = self.decor.colours(places.T, mix).T
        picture, coarse = picture.lerp_(warped.picture, known), self._pooled(torch.cat([known, near]))
        bend = bends(near)
        cues = torch.cat([1 - known, known * warped.blur / 2, (30 * bend).tanh(), (2 * bend).tanh()])
        told = self._told(sight.camera, self.encode(picture), coarse[:1], coarse[1:])
        return Draft(picture, cues, torch.cat([near, 1 + known * warped.copies]), told)

    def carried(self, told: Tensor, camera: Tensor, later: Tensor) -> Tensor:
        """Roughly what a later frame will be told: this one's, moved as if the depths stayed."""
        points = world_points(later, self.rays(self.design.stride), self.unit / told[NEARNESS][0])
        places, _ = project(points.flatten(1), camera[None], self.lens)
        moved = sample(told[None], places)[0]
        moved[KNOWN] *= inside(places) > 0
        return moved.view_as(told)

    def words(self, prompts: Sequence[str]) -> Tensor | None:
        """(prompt, word, channel). An empty prompt is all padding."""
        if not self.design.dit.text:
            return None
        split = (re.findall(r"\w+", prompt.casefold())[:WORDS] for prompt in prompts)
        numbers = [[1 + zlib.crc32(word.encode()) % (VOCABULARY - 1) for word in words] for words in split]
        padded = torch.tensor([row + [0] * (WORDS - len(row)) for row in numbers], device=self.unit.device)
        return self.vocabulary.forward(padded)

    def denoise(self, slots: Slots, noisy: Tensor, levels: Tensor, words: Tensor | None) -> Tensor:
        """The clean latents that `noisy` (batch, slot, ...) point to. The network corrects the guess."""
        design, (batch, count, _, *size) = self.design, slots.told.shape
        wanted = slice(design.window.clean, design.window.clean + noisy.shape[1])
        guess, level = slots.told[:, wanted, GUESS], levels[..., None, None, None]
        spread = SPREAD_UNKNOWN + (SPREAD_KNOWN - SPREAD_UNKNOWN) * slots.told[:, wanted, KNOWN]
        total = ((1 - level) * spread).hypot(level)
        surprise = (noisy - (1 - level) * guess) / total
        telling = (1 - level) * spread / total  # how far the noisy latent goes with what the guess lacks
        places = slots.told[:, :, PLACE].movedim(2, 0).flatten(1)
        landmarks = look_up(self.decor.landmarks.detach(), places).view(-1, batch, count, *size).movedim(0, 2)
        others = 0, 0, 0, 0, 0, 0, wanted.start, count - wanted.stop
        inputs = [functional.pad(surprise * telling, others), slots.told[:, :, : PLACE.start], 2 * landmarks]
        window = Window(
            torch.cat(inputs, dim=2),
            functional.pad(levels, others[-2:]),
            slot_times(design.window.clean + noisy.shape[1], count - wanted.stop).to(levels.device),
            plucker(slots.cameras[:, :, None], self.rays(design.stride * design.dit.patch), self.unit),
        )
        correction: Tensor = self.dit(window, words, wanted)
        return guess + spread * (telling * surprise + level / total * correction)

    def paint(self, drafts: Draft, latents: Tensor, strength: float = 1) -> Tensor:
        """For a batch. What was drawn before is not retouched, or each copy would be harsher."""
        picture = drafts.picture + self._enlarged(latents - drafts.told[:, GUESS]) / CONTRAST
        fresh = (2 - drafts.surface[:, 1:]).clamp(0, 1)
        return picture + strength * fresh * self.painter.forward(picture, drafts.cues)

    def _told(self, camera: Tensor, latent: Tensor, known: Tensor, nearness: Tensor) -> Tensor:
        points = world_points(camera, self.rays(self.design.stride), 1 / nearness[0])
        places = self.layout.within(points.flatten(1)).view_as(points)
        return torch.cat([latent, known, (nearness * self.unit).clamp(max=8), places])

    def _pooled(self, maps: Tensor) -> Tensor:
        return functional.avg_pool2d(maps, self.design.stride)

    def _enlarged(self, maps: Tensor) -> Tensor:
        return functional.interpolate(maps, self.canvas, mode="bilinear")
