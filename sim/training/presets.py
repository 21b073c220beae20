"""The models that `train` offers."""

from typing import NamedTuple

from worldsim.sim.grid.design import GridDesign, MotionDesign, PictureDesign
from worldsim.sim.worldcam.design import DitDesign, PosedDesign, WindowDesign


class Regimen(NamedTuple):
    """How a grid model is taught. Batches are for each process."""

    moments: int  # in a batch of pictures, each with every camera
    crop: int  # pixels a side
    picture_rate: float
    runs: int  # in a batch for the dynamics
    own_steps: int  # of each run, in which the dynamics read their own output
    motion_rate: float


class Preset(NamedTuple):
    design: GridDesign
    regimen: Regimen


GRIDS = {
    "cpu": Preset(
        GridDesign(
            pictures=PictureDesign(
                patch=4,
                widths=(32, 64),
                channels=8,
                encoder_blocks=1,
                painter_blocks=2,
                denoiser_widths=(16,),
                denoiser_blocks=1,
                steps=1,
            ),
            motion=MotionDesign(
                patch=2,
                width=96,
                blocks=4,
                span=2,
                denoiser_width=64,
                denoiser_blocks=1,
                window=1,
                steps=6,
                sketch_width=384,
            ),
        ),
        Regimen(moments=8, crop=48, picture_rate=4e-3, runs=4, own_steps=3, motion_rate=3e-3),
    ),
    "fast": Preset(
        GridDesign(
            pictures=PictureDesign(
                patch=4,
                widths=(128, 192),
                channels=16,
                encoder_blocks=2,
                painter_blocks=3,
                denoiser_widths=(64,),
                denoiser_blocks=1,
                steps=1,
            ),
            motion=MotionDesign(
                patch=1,
                width=192,
                blocks=8,
                span=2,
                denoiser_width=128,
                denoiser_blocks=1,
                window=1,
                steps=6,
                sketch_width=768,
            ),
        ),
        Regimen(moments=32, crop=96, picture_rate=2e-3, runs=8, own_steps=3, motion_rate=2e-3),
    ),
    "paper": Preset(
        GridDesign(
            pictures=PictureDesign(
                patch=1,
                widths=(32, 64, 128),
                channels=4,
                encoder_blocks=1,
                painter_blocks=0,
                denoiser_widths=(232, 256, 384, 512),
                denoiser_blocks=3,
                steps=3,
            ),
            motion=MotionDesign(
                patch=1,
                width=192,
                blocks=0,
                span=1,
                denoiser_width=192,
                denoiser_blocks=7,
                window=7,
                steps=1,
                sketch_width=0,
            ),
        ),
        Regimen(moments=8, crop=128, picture_rate=1e-3, runs=8, own_steps=0, motion_rate=1e-3),
    ),
}
POSED = {
    "walk": PosedDesign(
        dit=DitDesign(
            width=64,
            heads=2,
            blocks=3,
            hidden=192,
            patch=4,
            inputs=16,
            outputs=3,
            frames=1,
            ray_hidden=64,
            text=0,
            frequencies=32,
        ),
        window=WindowDesign(
            clean=2,
            noisy=2,
            retrieved=2,
            nearest=12,
            sink=True,
            substeps=1,
            shift=3,
            guidance=1,
            capacity=128,
        ),
        stride=4,
        witnesses=6,
        painter_width=32,
        painter_blocks=2,
    )
}
MINUTES = {  # unless others are asked for
    "beads": 10,
    "particles": 10,
    "stereo": 30,
    "walk": 30,
    "cpu": 60,
    "fast": 60,
    "paper": 18 * 60,
}
