"""`worldsim.json`: what an export knows that its format has no place for."""

from pathlib import Path
from typing import Literal

from worldsim.recorders import Origin, Spec
from worldsim.recorders.files import Record

MANIFEST_FILE = "worldsim.json"


class Entry(Record):
    length: int  # without padding
    task: str
    success: bool | None
    origin: Origin


class Manifest(Record):
    format: Literal["worldsim-export"] = "worldsim-export"
    version: int = 1
    contents: tuple[str, ...]  # the names in the export's folder, which --overwrite may replace
    spec: Spec
    episodes: tuple[Entry, ...]


def manifest_path(export: Path) -> Path:
    return export / MANIFEST_FILE
