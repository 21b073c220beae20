"""Finding worlds by name. Nothing heavy is imported until one is opened."""

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from worldsim import assets
from worldsim.recorders.errors import WorldsimError
from worldsim.recorders.files import visible_entries

if TYPE_CHECKING:
    from worldsim.sim.world import World

SCENES = {"physics:pusht": "worldsim.sim.scenes.pusht:PushT"}


def shipped_worlds() -> dict[str, Path]:
    return {path.name: path for path in visible_entries(Path(assets.__file__).with_name("worlds"))}


def world_folder(name: str | Path) -> Path:
    """The folder of a learned world. A shipped name wins over a local folder, which is `./name`."""
    shipped = shipped_worlds()
    if isinstance(name, str) and name in shipped:
        return shipped[name]
    folder = Path(name).expanduser().absolute()
    if not str(name) or not folder.is_dir():
        known = ", ".join([*shipped, *SCENES])
        raise WorldsimError(f"There is no world called {str(name)!r}. Use {known}, or a world's folder.")
    return folder


def make_env(name: str | Path = "pusht") -> "World":
    """Open a shipped world, a physics scene, or the folder of a trained world."""
    if isinstance(name, str) and name in SCENES:
        scene: World = resolve_name(SCENES[name])()
        return scene
    raise WorldsimError(f"{world_folder(name)} is not a world.")
