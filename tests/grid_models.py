"""Tiny grid models with random weights, and a rig unlike the arm's to run them on."""

import numpy as np
import torch

from worldsim.recorders import Camera, Dimension, Spec
from worldsim.recorders.files import write_record
from worldsim.sim.description import Description
from worldsim.sim.grid.design import GridDesign, MotionDesign, PictureDesign
from worldsim.sim.grid.model import GridModel
from worldsim.sim.learned.folder import Limits, Recipe, WorldConfig, write_arrays

PICTURES = PictureDesign(
    patch=2,
    widths=(16, 16),
    channels=4,
    encoder_blocks=1,
    painter_blocks=1,
    denoiser_widths=(8, 16),
    denoiser_blocks=1,
    steps=3,
)
MOTION = MotionDesign(
    patch=2,
    width=32,
    blocks=3,
    span=2,
    denoiser_width=32,
    denoiser_blocks=1,
    window=1,
    steps=2,
    sketch_width=16,
)
CACHED = GridDesign(pictures=PICTURES, motion=MOTION)
WINDOWED = GridDesign(  # as `paper` is
    pictures=PICTURES,
    motion=MOTION.model_copy(update={"blocks": 0, "denoiser_blocks": 2, "window": 3, "sketch_width": 0}),
)


def rig(states=3, actions=2):
    def dimensions(count):
        return tuple(Dimension(name=f"joint_{i}", unit="rad", low=-1, high=1) for i in range(count))

    cameras = Camera(name="wide", height=21, width=38), Camera(name="tall", height=24, width=10)
    return Spec(
        robot_type="rig", rate=10, cameras=cameras, state=dimensions(states), action=dimensions(actions)
    )


def random_model(spec, design):
    torch.manual_seed(0)
    model = GridModel(spec, design).requires_grad_(False)
    for weight in model.parameters():
        weight += torch.randn_like(weight) * 0.3 / weight.shape[-1] ** 0.5
    model.robot.ends[0], model.robot.ends[1] = -1, 1
    return model


def random_world(folder, spec, design):
    model = random_model(spec, design)
    weights = {name: value.numpy() for name, value in model.state_dict().items()} | {
        "starts.latent": torch.randn(2, *model.latent).numpy(),
        "starts.state": np.zeros((2, len(spec.state)), np.float32),
        "starts.action": np.zeros((len(spec.state) + 1, len(spec.action)), np.float32),
    }
    folder.mkdir()
    config = WorldConfig(
        description=Description(spec=spec, task="Move.", effectors=()),
        model=design,
        limits=Limits(lead=9, strains=(9,), fit=0),
        recipe=Recipe(dataset="none", episodes=0, steps=0, minutes=0, seed=0, preset="cpu"),
        scorecard={},
        weights_sha256=write_arrays(folder / "weights.safetensors", weights),
    )
    write_record(folder / "world.json", config)
    return folder
