"""A video DiT with a camera MLP in each block. Its parts bear the names of the released checkpoint's keys."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.sim.worldcam.design import DitDesign

EPSILON, LONGEST_WAVE, TIMESTEPS = 1e-6, 10_000, 1000


class Window(NamedTuple):
    latents: Tensor  # (batch, slot, channel, height, width)
    levels: Tensor  # (batch, slot) of noise, from 0 to 1
    times: Tensor  # (slot,) for the rotary embedding
    rays: Tensor  # (batch, slot, row, column, frame × 6)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.q, self.k, self.v, self.o = (nn.Linear(width, width) for _ in range(4))
        self.norm_q, self.norm_k = (nn.RMSNorm(width, EPSILON) for _ in range(2))

    def forward(self, asking: Tensor, asked: Tensor, turns: tuple[Tensor, Tensor] | None = None) -> Tensor:
        exact = self.norm_q.weight.dtype
        query, key = self.norm_q(self.q(asking).to(exact)), self.norm_k(self.k(asked).to(exact))
        query, key, value = (part.unflatten(-1, (self.heads, -1)) for part in (query, key, self.v(asked)))
        if turns:
            query, key = _turned(query, turns[0]), _turned(key, turns[1])
        mixed = functional.scaled_dot_product_attention(
            *(part.transpose(1, 2) for part in (query, key, value))
        )
        answer: Tensor = self.o(mixed.transpose(1, 2).flatten(2))
        return answer


class Block(nn.Module):
    def __init__(self, design: DitDesign) -> None:
        super().__init__()
        width = design.width
        self.self_attn = Attention(width, design.heads)
        camera = _mlp(6 * design.frames, design.ray_hidden, width, nn.GELU())
        self.plucker_embedder = nn.ModuleDict({"mlp": camera})
        if design.text:
            self.cross_attn, self.norm3 = Attention(width, design.heads), nn.LayerNorm(width, EPSILON)
        self.ffn = _mlp(width, design.hidden, width, nn.GELU("tanh"))
        self.modulation = nn.Parameter(torch.randn(1, 6, width).div_(width**0.5))

    def forward(
        self, tokens: Tensor, noise: Tensor, turns: Tensor, rays: Tensor, text: Tensor | None, kept: slice
    ) -> Tensor:
        """Tokens are (batch, slot, place, width). All slots are read, and the `kept` ones come out."""
        modulation = (noise + self.modulation)[..., None, :]
        read = _modulated(tokens, *modulation[:, :, :2].unbind(2))
        gate, shift, scale, last_gate = modulation[:, kept, 2:].unbind(2)
        tokens, turned = tokens[:, kept], (turns[kept].flatten(0, 1), turns.flatten(0, 1))
        attended = self.self_attn(read[:, kept].flatten(1, 2), read.flatten(1, 2), turned).view_as(tokens)
        tokens = tokens + gate * attended + self.plucker_embedder["mlp"](rays[:, kept])
        if text is not None:
            tokens = tokens + self.cross_attn(self.norm3(tokens).flatten(1, 2), text).view_as(tokens)
        return torch.addcmul(tokens, last_gate, self.ffn(_modulated(tokens, shift, scale)))


class Head(nn.Module):
    def __init__(self, design: DitDesign) -> None:
        super().__init__()
        self.head = nn.Linear(design.width, design.outputs * design.patch**2)
        self.modulation = nn.Parameter(torch.randn(1, 2, design.width).div_(design.width**0.5))

    def forward(self, tokens: Tensor, noise: Tensor) -> Tensor:
        shift, scale = (noise[:, :, None] + self.modulation)[..., None, :].unbind(2)
        patches: Tensor = self.head(_modulated(tokens, shift, scale))
        return patches


class Dit(nn.Module):
    def __init__(self, design: DitDesign) -> None:
        super().__init__()
        self.design, width, patch = design, design.width, (1, design.patch, design.patch)
        self.patch_embedding = nn.Conv3d(design.inputs, width, patch, patch)
        if design.text:
            self.text_embedding = _mlp(design.text, width, width, nn.GELU("tanh"))
        self.time_embedding = _mlp(design.frequencies, width, width, nn.SiLU())
        self.time_projection = nn.Sequential(nn.SiLU(), nn.Linear(width, 6 * width))
        self.blocks = nn.ModuleList(Block(design) for _ in range(design.blocks))
        self.head = Head(design)

    def forward(self, window: Window, words: Tensor | None = None, wanted: slice = slice(None)) -> Tensor:
        """The output for the `wanted` slots, shaped like their latents. Words are (batch, word, channel)."""
        design, weight = self.design, self.patch_embedding.weight
        patches = functional.pixel_unshuffle(window.latents.to(weight.dtype), design.patch)
        rows, columns = patches.shape[-2:]
        tokens = functional.linear(patches.flatten(3).mT, weight.flatten(1), self.patch_embedding.bias)
        tokens = tokens.to(weight.dtype)
        angles = _angles(TIMESTEPS * window.levels, design.frequencies)
        level = self.time_embedding(torch.cat([angles.cos(), angles.sin()], dim=-1).to(weight.dtype))
        noise = self.time_projection(level).unflatten(-1, (6, -1))
        text = None if words is None else self.text_embedding(words.to(weight.dtype))
        turns, rays = self._turns(window.times, rows, columns), window.rays.flatten(2, 3).to(weight.dtype)
        for block in self.blocks:
            tokens = block(
                tokens, noise, turns, rays, text, wanted if block is self.blocks[-1] else slice(None)
            )
        patches = self.head(tokens, level[:, wanted]).unflatten(-1, (design.patch**2, -1))
        stacked = patches.permute(0, 1, 4, 3, 2).reshape(*patches.shape[:2], -1, rows, columns)
        return functional.pixel_shuffle(stacked.float(), design.patch)

    def _turns(self, times: Tensor, rows: int, columns: int) -> Tensor:
        """(slot, place, 1, pair): the rotary embedding, with a part of each head for time, row and column."""
        head = self.design.width // self.design.heads
        across = 2 * (head // 6)
        places = torch.meshgrid(times, *(torch.arange(n).to(times) for n in (rows, columns)), indexing="ij")
        angles = torch.cat(list(map(_angles, places, (head - 2 * across, across, across))), dim=-1)
        return torch.complex(angles.cos(), angles.sin()).flatten(1, 2)[:, :, None]


def _mlp(inputs: int, hidden: int, outputs: int, bend: nn.Module) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), bend, nn.Linear(hidden, outputs))


def _modulated(tokens: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return torch.addcmul(shift, functional.layer_norm(tokens, tokens.shape[-1:], eps=EPSILON), 1 + scale)


def _angles(values: Tensor, size: int) -> Tensor:
    return values[..., None].float() * LONGEST_WAVE ** (
        -torch.arange(0, size, 2, device=values.device) / size
    )


def _turned(heads: Tensor, turns: Tensor) -> Tensor:
    pairs = torch.view_as_complex(torch.unflatten(heads.float(), -1, (-1, 2)))
    return torch.view_as_real(pairs * turns).flatten(-2).to(heads.dtype)
