"""A Push-T policy that learns from pictures in minutes on one core: keypoints, then flow matching."""

from pathlib import Path

import numpy as np
import torch
import zarr
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional

from worldsim.sim.accelerator import has_bf16
from worldsim.sim.scenes.pusht.geometry import ARENA
from worldsim.sim.scenes.pusht.scene import SIZE
from worldsim.sim.training.muon import Muon

CHANNELS, POINTS, WIDTH = 16, 16, 256
HORIZON, EXECUTED, EULER_STEPS = 12, 6, 8
REACH = 0.25  # a usual action's distance from the pusher, where the arena spans -1 to 1
BATCH, DRAWS, RATE = 96, 3, 5e-3  # each picture is shown with several draws of noise
SHIFT = 2  # pixels


def unit(position):
    return torch.as_tensor(position, dtype=torch.float32) * (2 / ARENA) - 1


def mirrored(points):
    """The task is the same when mirrored in the diagonal that the goal's stem lies on."""
    return -points.flip(-1)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.eye = nn.Sequential(
            nn.Conv2d(3, CHANNELS, 4, stride=4),
            nn.ReLU(inplace=True),
            nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(CHANNELS, POINTS, 3, padding=1),
        ).to(memory_format=torch.channels_last)
        cells = (torch.arange(SIZE // 4) + 0.5) * 8 / SIZE - 1
        self.register_buffer("cells", torch.cartesian_prod(cells, cells).flip(1), persistent=False)
        self.condition = nn.Linear(6 * POINTS + 4, WIDTH)
        self.entry, self.exit = nn.Linear(2 * HORIZON + 2, WIDTH), nn.Linear(WIDTH, 2 * HORIZON)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH))
            for _ in range(3)
        )

    def see(self, pictures, pusher, velocity, shift=0.0, bf16=False):
        """Pictures are uint8 (batch, height, width, 3), moved by `shift`."""
        with torch.autocast("cpu", enabled=bf16):
            ink = (255 - pictures).to(torch.bfloat16 if bf16 else torch.float32).mul_(1 / 64)
            heat = self.eye(ink.permute(0, 3, 1, 2))
        points = heat.flatten(2).contiguous().float().softmax(dim=2) @ self.cells - shift
        offsets = points - pusher[:, None]
        seen = torch.cat([2 * points, 2 * offsets, (6 * offsets).tanh()], dim=2).flatten(1)
        return self.condition(torch.cat([seen, 2 * pusher, 10 * velocity], dim=1))

    def flow(self, seen, plan, time):
        hidden = seen + self.entry(torch.cat([plan, time, (3 * time).cos()], dim=-1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.exit(hidden)


class Policy:
    """It sees the picture and the pusher's place, now and one step ago."""

    history = 2

    def __init__(self, weights):
        self.network = Network()
        self.network.load_state_dict(load_file(weights))

    @torch.inference_mode()
    def __call__(self, observation):
        before, pusher = unit(observation["agent_pos"])[:, None]
        seen = self.network.see(torch.tensor(observation["pixels"][-1:]), pusher, pusher - before)
        plan = torch.randn(1, 2 * HORIZON)
        for step in range(EULER_STEPS):
            plan += self.network.flow(seen, plan, torch.full((1, 1), step / EULER_STEPS)) / EULER_STEPS
        return ((pusher + REACH * plan.reshape(-1, 2)[:EXECUTED] + 1) * (ARENA / 2)).numpy()


def examples(path):
    """From a replay buffer: pictures with a white border, and the pusher's place, velocity and plan."""
    root = zarr.open(zarr.storage.ZipStore(path) if Path(path).is_file() else path, mode="r")
    ends = root["meta/episode_ends"][:]
    lengths, rows = np.diff(ends, prepend=0), np.arange(ends[-1])
    first, last = np.repeat(ends - lengths, lengths), np.repeat(ends - 1, lengths)
    pusher, actions = unit(root["data/state"][:, :2]), unit(root["data/action"][:])
    plans = (actions[np.minimum(rows[:, None] + np.arange(HORIZON), last[:, None])] - pusher[:, None]) / REACH
    velocity = pusher - pusher[np.maximum(rows - 1, first)]
    pictures = torch.from_numpy(root["data/img"][:].astype(np.uint8))
    pictures = torch.cat([pictures, pictures.transpose(1, 2).flip(1, 2)])
    pictures = functional.pad(pictures, (0, 0, *[SHIFT] * 4), value=255)
    return pictures, *(torch.cat([points, mirrored(points)]) for points in (pusher, velocity, plans))


def train(path, steps, seed, output):
    pictures, pusher, velocity, plans = examples(path)
    crops = pictures.unfold(1, SIZE, 1).unfold(2, SIZE, 1).movedim(3, -1)  # (row, top, left, picture…)
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)  # sharp heat maps are full of them, and they are slow
    network, bf16 = Network(), has_bf16(torch.device("cpu"))
    matrices = [weight for weight in network.blocks.parameters() if weight.ndim == 2]
    rest = [weight for weight in network.parameters() if all(weight is not m for m in matrices)]
    muon, adam = Muon(matrices), torch.optim.AdamW(rest, betas=(0.9, 0.98), fused=True)
    for step in range(steps):
        rows, corners = torch.randint(len(plans), (BATCH,)), torch.randint(2 * SHIFT + 1, (BATCH, 2))
        shown = torch.stack(
            [crops[r, top, left] for r, (top, left) in zip(rows.tolist(), corners.tolist(), strict=True)]
        )
        shift = (SHIFT - corners.flip(1)[:, None]) * (2 / SIZE)
        seen = network.see(shown, pusher[rows], velocity[rows], shift, bf16)
        plan, noise = plans[rows].flatten(1), torch.randn(DRAWS, BATCH, 2 * HORIZON)
        time = torch.rand(DRAWS, BATCH, 1)
        with torch.autocast("cpu", enabled=bf16):
            flow = network.flow(seen, torch.lerp(noise, plan, time), time)
        network.zero_grad()
        functional.mse_loss(flow.float(), plan - noise).backward()
        adam.param_groups[0]["lr"] = rate = RATE * min((step + 1) / 50, 1 - step / steps)
        adam.step()
        muon.step(rate)
    save_file({name: weight.contiguous() for name, weight in network.state_dict().items()}, output)
