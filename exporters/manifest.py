"""`worldsim.json`: what an export knows that its format has no place for."""

from collections.abc import Iterable
from typing import Literal, Self

from worldsim.exporters.clip import Clip
from worldsim.recorders import Origin, Spec
from worldsim.recorders.files import Record

MANIFEST_FILE = "worldsim.json"
LARGEST_MANIFEST = 500_000_000  # bytes; unlike other records, it grows with the episodes


class Entry(Record):
    length: int  # without padding
    task: str
    success: bool | None
    origin: Origin


class Manifest(Record):
    format: Literal["worldsim-export"] = "worldsim-export"
    version: Literal[1] = 1
    contents: tuple[str, ...]  # the paths in the export's folder, which --overwrite may replace
    spec: Spec
    episodes: tuple[Entry, ...]

    @classmethod
    def of(cls, spec: Spec, clips: Iterable[Clip], contents: Iterable[str] = ()) -> Self:
        entries = [Entry(length=c.length, task=c.task, success=c.success, origin=c.origin) for c in clips]
        return cls(contents=tuple(sorted(contents)), spec=spec, episodes=tuple(entries))
