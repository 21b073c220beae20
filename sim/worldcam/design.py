"""The sizes of a pose-conditioned model, as a world's config states them."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from worldsim.recorders.files import Record
from worldsim.recorders.spec import Spec

LARGEST_PICTURE, MOST_TOKENS = 512, 16_384  # pixels a side, and tokens in a window
Cells: TypeAlias = tuple[Annotated[int, Field(ge=2, le=1024)], ...]


class DitDesign(Record):
    width: int = Field(ge=12, le=8192)
    heads: int = Field(ge=1, le=128)
    blocks: int = Field(ge=1, le=64)
    hidden: int = Field(ge=1, le=32_768)  # of the feed-forward layers
    patch: int = Field(ge=1, le=16)  # latent positions a side, in a token
    inputs: int = Field(ge=1, le=256)  # channels
    outputs: int = Field(ge=1, le=256)
    frames: int = Field(ge=1, le=16)  # behind one latent
    ray_hidden: int = Field(ge=1, le=16_384)
    text: int = Field(ge=0, le=8192)  # channels of a word. 0: no text.
    frequencies: int = Field(ge=2, le=1024, multiple_of=2)  # that a noise level is spread over

    @model_validator(mode="after")
    def _whole_heads(self) -> Self:
        if self.width % (2 * self.heads):
            raise ValueError("width must be an even multiple of heads")
        return self


class WindowDesign(Record):
    """What the network sees at once, in latents, and how noise leaves it."""

    clean: int = Field(ge=1, le=16)  # the latest
    noisy: int = Field(ge=1, le=16)  # each noisier than the one before
    retrieved: int = Field(ge=0, le=16)
    nearest: int = Field(ge=1)  # by position, of which the retrieved are the nearest by rotation
    sink: bool  # the first latent stays, in the place of the oldest clean one
    substeps: int = Field(ge=1, le=64)  # before a latent leaves
    shift: float = Field(gt=0, le=100)  # of the noise levels toward 1
    guidance: float = Field(ge=0, le=100)
    capacity: int = Field(ge=16, le=1024)  # of the long-term memory


class PosedDesign(Record):
    family: Literal["posed"] = "posed"
    dit: DitDesign
    window: WindowDesign
    stride: int = Field(ge=2, le=16, multiple_of=2)  # pixels a side, for one latent position
    witnesses: int = Field(ge=1, le=16)  # the most remembered frames that are warped into a new one
    painter_width: int = Field(ge=8, le=512)
    painter_blocks: int = Field(ge=0, le=16)
    cells: Cells = Field((2, 2, 2), min_length=3, max_length=3)  # of the layout

    def canvas(self, spec: Spec) -> tuple[int, int]:
        """The picture, widened to whole tokens."""
        (height, width, _), tile = spec.cameras[0].shape, self.stride * self.dit.patch
        return height + -height % tile, width + -width % tile

    def too_large(self, spec: Spec) -> str | None:
        (height, width), window = self.canvas(spec), self.window
        slots = window.clean + window.noisy + window.retrieved
        if max(height, width) > LARGEST_PICTURE:
            return f"a pose-conditioned model takes {LARGEST_PICTURE} pixels a side at most"
        if (tokens := slots * height * width // (self.stride * self.dit.patch) ** 2) > MOST_TOKENS:
            return f"the pictures make {tokens} tokens, and the limit is {MOST_TOKENS}"
        return None
