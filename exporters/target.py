"""What a writer is given beside its episodes."""

import json
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from worldsim.exporters.workers import Workers
from worldsim.recorders.video import Codec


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
