"""The outside formats. Each is a module with `write(reel, target)`, `recognises(path)` and `read(path)`."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from worldsim.exporters.workers import Workers
from worldsim.recorders.video import Codec

FORMATS = {"lerobot": "lerobot.v3"}


class Target(NamedTuple):
    """Where and how a writer writes."""

    folder: Path  # empty, and hidden until the export is whole
    final: Path  # where it will be then, for the instructions
    workers: Workers
    codec: Codec
    seconds_per_file: float


def load(module: str) -> ModuleType:
    """Imported only now, as each brings a heavy library."""
    return import_module(f"worldsim.exporters.{module}")
