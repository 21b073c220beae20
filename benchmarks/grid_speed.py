"""What a frame costs in each grid preset: one 128×128 camera and six joints, with random weights.

It runs on the GPU if there is one. To time the CPU there, set CUDA_VISIBLE_DEVICES to nothing.
"""

import statistics
import time

import numpy as np
import torch
from torch._subclasses import FakeTensorMode
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from worldsim.recorders import Camera, Dimension, Spec
from worldsim.recorders.console import print_table
from worldsim.sim.accelerator import working_gpu
from worldsim.sim.grid.engine import GridEngine
from worldsim.sim.grid.model import GridModel, Moment
from worldsim.sim.training.presets import GRIDS

JOINTS = tuple(Dimension(name=f"joint_{number}", unit="rad", low=-1, high=1) for number in range(6))
SPEC = Spec(
    robot_type="arm",
    rate=10,
    cameras=(Camera(name="front", height=128, width=128),),
    state=JOINTS,
    action=JOINTS,
)
ROUNDS, SECONDS = 5, 0.5  # for each preset, in turns


def cost(design):
    """Parameters, and the operations of one step with its picture."""
    with FakeTensorMode(), torch.no_grad(), sdpa_kernel(SDPBackend.MATH):
        model = GridModel(SPEC, design).requires_grad_(False)
        latent, joints = torch.zeros(1, *model.latent), torch.zeros(1, len(JOINTS))
        with FlopCounterMode(display=False) as counter:
            model.step(Moment(latent, joints, joints, latent), joints, latent, {})
            model.decode(latent, torch.zeros(model.canvas))
    return sum(weight.numel() for weight in model.parameters()), counter.get_total_flops()


def engine(design):
    """No weight is left at zero, since a GPU multiplies zeros faster."""
    model = GridModel(SPEC, design)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.02)
    starts = {
        "starts.latent": np.ones((1, *model.latent), np.float32),
        "starts.state": np.zeros((1, len(JOINTS)), np.float32),
        "starts.action": np.zeros((len(JOINTS) + 1, len(JOINTS)), np.float32),
    }
    return GridEngine(
        SPEC, design, {name: value.numpy() for name, value in model.state_dict().items()} | starts
    )


def frame_times(world):
    """Without end. Each runs from the action to the picture in the host's memory."""
    rng, now = np.random.default_rng(0), world.start(0)
    while True:
        action, start = rng.uniform(-1, 1, len(JOINTS)).astype(np.float32), time.perf_counter()
        now, _ = world.advance(now, action, rng)
        world.show(now)
        yield time.perf_counter() - start


def main():
    worlds = {name: engine(preset.design) for name, preset in GRIDS.items()}
    streams, times = (
        {name: frame_times(world) for name, world in worlds.items()},
        {name: [] for name in worlds},
    )
    for turn in range(ROUNDS):
        for name, stream in streams.items():
            while sum(times[name]) < SECONDS * (turn + 1) or len(times[name]) <= turn:
                times[name].append(next(stream))
    typical, rows = {name: statistics.median(series) for name, series in times.items()}, []
    for name, seconds in typical.items():
        parameters, operations = cost(GRIDS[name].design)
        figures = parameters / 1e6, operations / 1e9, 1e3 * seconds, 1 / seconds, typical["paper"] / seconds
        rows.append((name, *(f"{figure:.1f}" for figure in figures)))
    print(f"{worlds['fast'].backend}, on {working_gpu() or f'{torch.get_num_threads()} threads'}")
    print_table(("Preset", "Million parameters", "GFLOP", "ms a frame", "Frames a second", "Ratio"), rows)


if __name__ == "__main__":
    main()
