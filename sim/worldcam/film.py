"""The released model along a path that is known in advance."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from worldsim.recorders.spec import Frame, Lens
from worldsim.sim.worldcam import sampler
from worldsim.sim.worldcam.dit import Dit, Window
from worldsim.sim.worldcam.memory import Memory
from worldsim.sim.worldcam.rays import pixel_rays, plucker
from worldsim.sim.worldcam.released import Preset


class Latent(NamedTuple):
    cameras: Tensor  # (frame, 4, 4)
    values: Tensor  # (channel, height, width)


class Codec:
    """Wan's VAE, with latents of unit spread. The first latent holds one frame, and each later one four."""

    def __init__(self, vae: Any) -> None:
        self._vae = vae
        self._mean, self._spread = (
            torch.tensor(vae.config[name], device=vae.device)[:, None, None]
            for name in ("latents_mean", "latents_std")
        )

    def encode(self, frames: Frame) -> Tensor:
        video = torch.from_numpy(frames).to(self._vae.device).permute(3, 0, 1, 2)[None] / 127.5 - 1
        latents: Tensor = self._vae.encode(video).latent_dist.mode()[0].transpose(0, 1)
        return (latents - self._mean) / self._spread

    def decode(self, latents: Iterable[Tensor]) -> Iterator[Frame]:
        """One by one, in bounded memory. The VAE's own `decode` forgets the past between calls."""
        vae = self._vae
        past = [None] * sum(isinstance(part, torch.nn.Conv3d) for part in vae.decoder.modules())
        for number, latent in enumerate(latents):
            features = vae.post_quant_conv((latent * self._spread + self._mean)[None, :, None])
            video = vae.decoder(features, feat_cache=past, feat_idx=[0], first_chunk=not number)[0]
            yield from (127.5 * (video.clamp(-1, 1) + 1)).round().byte().permute(1, 2, 3, 0).cpu().numpy()


def continued(
    dit: Dit, preset: Preset, opening: Tensor, cameras: Tensor, lens: Lens, words: Tensor, seed: int
) -> Iterator[Tensor]:
    """A latent for each (frame, 4, 4) of `cameras`. `opening` fills the window, and `words` is bad, good."""
    window, device, generator = preset.window, opening.device, torch.Generator().manual_seed(seed)
    rays = pixel_rays(lens, *(side // dit.design.patch for side in opening.shape[2:])).to(device)
    ahead = torch.cat([cameras, cameras[-1:].expand(window.noisy, -1, -1, -1)]).to(device)
    recent = list(map(Latent, ahead, opening[: window.clean]))
    memory = Memory.of(recent[:1], window.capacity, 1.0)

    def noise(like: Tensor) -> Tensor:
        return torch.randn(like.shape, generator=generator).to(device)

    def velocity(
        clean: list[Latent], path: Tensor, found: list[Latent], noisy: Tensor, levels: Tensor, prompted: bool
    ) -> Tensor:
        latents = [*(slot.values for slot in clean), *noisy, *(slot.values for slot in found)]
        seen_from = [*(slot.cameras for slot in clean), *path, *(slot.cameras for slot in found)]
        slots = Window(
            torch.stack(latents)[None],
            functional.pad(levels, (len(clean), len(found)))[None],
            sampler.slot_times(len(clean) + len(noisy), len(found)).to(device),
            plucker(torch.stack(seen_from)[None], rays),
        )
        return dit.forward(slots, words[int(prompted), None], slice(len(clean), len(clean) + len(noisy)))[0]

    yield from opening[: min(window.clean, len(cameras))]
    noisy = sampler.noised(
        opening[window.clean :], noise(opening[window.clean :]), sampler.schedule(window)[0]
    )
    for stage, at in enumerate(range(window.clean, len(cameras))):
        path, count = ahead[at : at + window.noisy], window.retrieved * (stage >= preset.first_retrieval)
        found = memory.retrieve(path[-1, 0], window.nearest, count)
        flow = partial(velocity, sampler.short_term(window, memory.entries[0], recent), path, found)
        latent, noisy = sampler.stage(window, flow, noisy, noise(noisy[0]))
        yield latent
        recent = [*recent[1:], Latent(path[0], latent)]
        memory = memory.adding(recent[0])  # as it is about to leave the window
