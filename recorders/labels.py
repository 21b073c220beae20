"""What people say about an episode. It sits in a file beside the recording, with what was said before."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from worldsim.recorders.files import Record

MAX_TASK_LETTERS = 10_000
Task = Annotated[str, Field(max_length=MAX_TASK_LETTERS)]


class Labels(Record):
    task: Task
    success: bool | None
    rows: tuple[int, int]  # the first recorded row in use, and the one after the last
    removed: bool = False
    kept: bool = False  # in use although it was recovered or broken


class LabelFile(Record):
    version: int = 1
    labels: Labels
    earlier: tuple[Labels, ...] = ()  # oldest first; undoing takes the last


def label_path(episode: Path) -> Path:
    return episode.with_suffix(".json")
