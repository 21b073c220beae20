"""The world that a training starts from."""

from pathlib import Path
from typing import NamedTuple

from worldsim.recorders import WorldsimError
from worldsim.recorders.framing import Framing
from worldsim.sim.catalogue import world_folder
from worldsim.sim.evaluation.footage import Footage
from worldsim.sim.grid.model import GridModel
from worldsim.sim.learned.folder import WorldConfig, fitting, read_config, read_weights
from worldsim.sim.training.play import Play
from worldsim.sim.training.presets import GRIDS


class Parent(NamedTuple):
    config: WorldConfig
    model: GridModel

    def cautions(self, play: Play) -> list[str]:
        """Refuses play whose state or actions cannot be this world's."""
        return Footage(play.dataset, self.config.description.spec, play.framing).notes


def read_parent(name: str | Path, preset: str | None, framing: Framing) -> Parent:
    folder = world_folder(name)
    config = read_config(folder)
    if config.model.family != "grid" or config.recipe.preset not in GRIDS:
        raise WorldsimError(
            f"--from takes a world of {', '.join(GRIDS)}, and {name} is {config.recipe.preset}."
        )
    if preset not in (None, config.recipe.preset) or framing != Framing(cameras=framing.cameras):
        raise WorldsimError("--from keeps that world's preset, crop, size and rate. Leave those options out.")
    with fitting(folder):
        return Parent(
            config, GridModel.load(config.description.spec, config.model, read_weights(folder, config))
        )
