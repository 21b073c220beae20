"""A cache of episode summaries, so that opening a dataset does not open every file."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from worldsim.recorders.episode import Summary
from worldsim.recorders.files import Record

INDEX_FILE = "index.jsonl"


class Entry(Record):
    id: str
    summary: Summary


def read_index(dataset: Path, offset: int = 0) -> tuple[dict[str, Summary], int]:
    """The summaries from a byte offset on, and the offset at which later ones will be found."""
    summaries = {}
    with suppress(OSError), (dataset / INDEX_FILE).open("rb") as file:
        file.seek(offset)
        for line in file:
            offset += len(line)
            try:
                entry = Entry.model_validate_json(line)
            except ValidationError:  # a torn line: the episode's own file is read instead
                continue
            summaries[entry.id] = entry.summary
    return summaries, offset


def add_to_index(dataset: Path, summaries: Mapping[str, Summary]) -> None:
    lines = [Entry(id=name, summary=summary).model_dump_json() + "\n" for name, summary in summaries.items()]
    with suppress(OSError), (dataset / INDEX_FILE).open("ab") as file:  # the disk may be full or read-only
        file.write("".join(lines).encode())
