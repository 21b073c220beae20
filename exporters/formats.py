"""The outside formats, and what their modules are given."""

import json
from importlib import import_module, resources
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from worldsim.exporters.workers import Workers
from worldsim.recorders.video import Codec

# Each has `write(reel, target)`, which returns the lines that say how to train on the export.
FORMATS = {"lerobot": "lerobot.v3", "lerobot-v2.1": "lerobot.v2", "zarr": "diffusion_policy", "hdf5": "act"}
# Each has `recognises(path)` and `read(path, fps)`, which returns a reel.
READERS = ("lerobot.reading", "nerfstudio", "worldcam", "play_data", "act", "diffusion_policy")


class Target(NamedTuple):
    """Where and how a writer writes."""

    folder: Path  # empty, and hidden until the export is whole
    final: Path  # where it will be then, for the instructions
    workers: Workers
    codec: Codec
    seconds_per_file: float

    def file(self, name: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write_json(self, name: str, content: object) -> None:
        self.file(name).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")

    def add_kit(self, name: str) -> None:
        """Copy in a script that runs in the trainer's environment."""
        kit = resources.files("worldsim.exporters") / "kits" / f"{Path(name).name}.in"
        self.file(name).write_bytes(kit.read_bytes())


def load(module: str) -> ModuleType:
    """Imported only now, as each brings a heavy library."""
    return import_module(f"worldsim.exporters.{module}")
