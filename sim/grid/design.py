"""The sizes of a grid model, as a world's config states them."""

import math
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from worldsim.recorders.files import Record
from worldsim.recorders.spec import Spec

MOST_CAMERAS, LARGEST_PICTURE = 8, 1024  # pixels a side
MOST_TOKENS = 16_384  # in one step, over all cameras
MOST_VALUES = 2**28  # in one layer's output, or in the dynamics' memory
HEAD = 32  # channels in each head of attention

Width: TypeAlias = Annotated[int, Field(ge=8, le=2048)]
Widths: TypeAlias = Annotated[tuple[Width, ...], Field(min_length=1, max_length=6)]  # each at half the size
AttentionWidth: TypeAlias = Annotated[int, Field(ge=HEAD, le=2048, multiple_of=HEAD)]
Blocks: TypeAlias = Annotated[int, Field(ge=0, le=32)]


class PictureDesign(Record):
    patch: int = Field(ge=1, le=16)  # pixels a side, at the finest level
    widths: Widths
    channels: int = Field(ge=2, le=64)  # of the latent
    encoder_blocks: Blocks  # at each level
    painter_blocks: Blocks
    denoiser_widths: Widths
    denoiser_blocks: Blocks
    steps: int = Field(ge=1, le=3)


class MotionDesign(Record):
    patch: int = Field(ge=1, le=4)  # latent positions a side, in a token
    width: AttentionWidth
    blocks: Blocks  # that read the context, once for each frame
    span: int = Field(ge=1, le=16)  # earlier frames that each of their attentions over time sees
    denoiser_width: AttentionWidth
    denoiser_blocks: Blocks
    window: int = Field(ge=1, le=32)  # frames that the denoiser reads anew at every jump
    steps: int = Field(ge=1, le=8)
    sketch_width: int = Field(ge=0, le=2048)  # 0: no sketch

    @property
    def reach(self) -> int:
        """The sliding window: how many frames can affect the next."""
        return self.window + (self.blocks + 1) // 2 + self.blocks // 2 * self.span


class GridDesign(Record):
    family: Literal["grid"] = "grid"
    pictures: PictureDesign
    motion: MotionDesign

    @property
    def stride(self) -> int:
        """Pixels a side, for one latent position."""
        return self.pictures.patch << (len(self.pictures.widths) - 1)

    @property
    def tile(self) -> int:
        """The side that a canvas or a crop must be a multiple of."""
        pictures = self.pictures
        token, coarsest = (
            self.stride * self.motion.patch,
            pictures.patch << (len(pictures.denoiser_widths) - 1),
        )
        return math.lcm(token, coarsest)

    def canvas(self, spec: Spec) -> tuple[int, int]:
        height, width = (max(camera.shape[axis] for camera in spec.cameras) for axis in (0, 1))
        return height + -height % self.tile, width + -width % self.tile

    def too_large(self, spec: Spec) -> str | None:
        """Why it cannot be run on these cameras."""
        (height, width), cameras, motion = self.canvas(spec), len(spec.cameras), self.motion
        if cameras > MOST_CAMERAS or max(height, width) > LARGEST_PICTURE:
            return f"a grid model takes {MOST_CAMERAS} cameras of {LARGEST_PICTURE} pixels a side at most"
        pixels, pictures = cameras * height * width, self.pictures
        tokens = pixels // (self.stride * motion.patch) ** 2
        widest = pixels // pictures.patch**2 * max(pictures.widths + pictures.denoiser_widths)
        memory = 2 * tokens * max(motion.width, motion.denoiser_width) * motion.reach
        if tokens > MOST_TOKENS:
            return f"the pictures make {tokens} tokens, and the limit is {MOST_TOKENS}"
        if (values := max(widest, memory)) > MOST_VALUES:
            return f"a step would hold {values} values at once, and the limit is {MOST_VALUES}"
        return None
