"""A learned world on the disk. Nothing in it is pickled or executed."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator
from safetensors import SafetensorError
from safetensors.numpy import load, save

from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import Record, read_record, whole_file
from worldsim.sim.description import Description
from worldsim.sim.grid.design import GridDesign
from worldsim.sim.particles.kinds import ParticleDesign
from worldsim.sim.worldcam.design import PosedDesign

CONFIG, WEIGHTS, PREVIEW = "world.json", "weights.safetensors", "preview.png"
UNFINISHED = ".training"  # the folder of checkpoints, until the world is made


class Limits(Record):
    """Where the play ended. Past these the world raises its alarm."""

    # Particles: the farthest that an action was from the state. Grid: the longest move, in usual ones.
    lead: float
    # Particles: overlap with each effector, the side walls, the end walls and each neighbour. Grid: doubt.
    strains: tuple[float, ...]
    fit: float  # the least share of a sound picture that the model paints back


class Recipe(Record):
    dataset: str
    episodes: int
    steps: int
    minutes: float
    seed: int
    preset: str = "particles"
    parent: str | None = None  # SHA-256 of the weights that were fine-tuned


class WorldConfig(Record):
    format: Literal["worldsim-world"] = "worldsim-world"
    version: int = 1
    description: Description
    model: ParticleDesign | GridDesign | PosedDesign = Field(discriminator="family")
    limits: Limits
    recipe: Recipe
    scorecard: dict[str, float]
    weights_sha256: str

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        spec = self.description.spec
        if isinstance(self.model, GridDesign | PosedDesign) and (excess := self.model.too_large(spec)):
            raise ValueError(excess)
        if self.model.family == "posed":
            if not spec.is_posed or len(spec.cameras) > 1 or not spec.cameras[0].lens:
                raise ValueError("a posed model needs poses, twists, and one camera with its lens")
            return self
        if self.model.family == "grid":
            if self.description.effectors or len(self.limits.strains) != 1:
                raise ValueError("a grid model has no effectors, and one number in limits.strains")
            return self
        self.model.require(self.description)
        if len(self.limits.strains) != self.model.edges:
            raise ValueError(f"limits.strains must hold {self.model.edges} numbers")
        return self


def read_config(folder: Path) -> WorldConfig:
    if not (folder / CONFIG).is_file():
        hint = (
            " Its training is unfinished: run the same train command again." * (folder / UNFINISHED).is_dir()
        )
        raise WorldsimError(f"{folder} is not a world: it has no {CONFIG}.{hint}")
    return read_record(folder / CONFIG, WorldConfig)


def read_weights(folder: Path, config: WorldConfig) -> dict[str, NDArray[Any]]:
    path = folder / WEIGHTS
    if not path.is_file():
        raise WorldsimError(f"The world's weights file is missing: {path}")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != config.weights_sha256:
        raise WorldsimError(f"The weights file {path} is damaged: its checksum is not the one in {CONFIG}.")
    try:
        weights = load(content)
    except (SafetensorError, KeyError) as error:  # the second is a type of number that NumPy lacks
        raise WorldsimError(f"Cannot read the weights file {path}: {one_line(error)}") from error
    if faulty := [name for name, array in weights.items() if not np.isfinite(array).all()]:
        raise WorldsimError(f"The weights file {path} holds NaN or infinity, in {faulty[0]!r}.")
    return weights


@contextmanager
def fitting(folder: Path) -> Iterator[None]:
    """Round the building of a model from the folder's config and weights."""
    try:
        yield
    except (LookupError, ValueError, RuntimeError) as error:
        if "out of memory" in str(error):
            raise WorldsimError(
                "The GPU has no room for this world. Free it, or set CUDA_VISIBLE_DEVICES to nothing."
            ) from error
        raise WorldsimError(f"{folder / CONFIG} does not fit {WEIGHTS}: {one_line(error):.200}") from error


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> str:
    """Write safetensors, and return the file's SHA-256."""
    content = save({name: array.copy(order="C") for name, array in arrays.items()})
    with whole_file(path) as draft:
        draft.write_bytes(content)
    return hashlib.sha256(content).hexdigest()
