"""Physics simulators that make play data and serve as ground truth.

`physics:NAME` is the module NAME.py here, or the package NAME with its scene.py, which defines one `Scene`.
The first line of NAME's docstring is the task. That is read as text, so listing a scene does not import it.

A package's watching.py may hold a `play` and a `demonstrator` that see only pictures and the robot's state.
They also drive learned worlds whose robot type is NAME, or the package's `ROBOT_TYPE`. So that this needs no
physics engine, the package's __init__.py imports nothing.
"""

import ast
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import TYPE_CHECKING

from worldsim import assets
from worldsim.recorders.errors import WorldsimError

if TYPE_CHECKING:
    from worldsim.sim.physics.scene import Scene

PREFIX = "physics:"
SCENES = {PREFIX + found.name: found for found in iter_modules(__path__)}


def open_scene(name: str) -> "Scene":
    from worldsim.sim.physics.scene import Scene

    module = import_module(_module(name) + ".scene" * SCENES[name].ispkg)
    own = (kind for kind in vars(module).values() if getattr(kind, "__module__", None) == module.__name__)
    kinds = [kind for kind in own if isinstance(kind, type) and issubclass(kind, Scene)]
    if len(kinds) != 1:
        raise WorldsimError(f"{module.__file__} must define one subclass of Scene, and has {len(kinds)}.")
    return kinds[0]()  # type: ignore[call-arg]


def scene_name(module: str) -> str:
    """Of the scene that a module belongs to."""
    return PREFIX + module.removeprefix(f"{__name__}.").partition(".")[0]


def scene_task(name: str) -> str:
    """Empty for a scene that is defined elsewhere."""
    spec = find_spec(_module(name)) if name in SCENES else None
    if spec is None or spec.origin is None:
        return ""
    try:
        return (ast.get_docstring(ast.parse(Path(spec.origin).read_bytes())) or "").partition("\n")[0]
    except SyntaxError:  # opening the scene shows where
        return ""


def scene_folder(name: str) -> Path:
    """For its own files, if it has any. A preview.png there is shown in the window."""
    return Path(assets.__file__).with_name("scenes") / name.removeprefix(PREFIX)


def watching_scripts(robot_type: str) -> ModuleType | None:
    for name, found in SCENES.items():
        if found.ispkg and getattr(import_module(_module(name)), "ROBOT_TYPE", found.name) == robot_type:
            watching = f"{_module(name)}.watching"
            return import_module(watching) if find_spec(watching) else None
    return None


def _module(name: str) -> str:
    return f"{__name__}.{SCENES[name].name}"
