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


def read_index(dataset: Path) -> dict[str, Summary]:
    summaries = {}
    with suppress(FileNotFoundError):
        for line in (dataset / INDEX_FILE).read_bytes().splitlines():
            with suppress(ValidationError):  # a torn line: the episode's own file is read instead
                entry = Entry.model_validate_json(line)
                summaries[entry.id] = entry.summary
    return summaries


def add_to_index(dataset: Path, summaries: Mapping[str, Summary]) -> None:
    lines = [Entry(id=name, summary=summary).model_dump_json() + "\n" for name, summary in summaries.items()]
    with suppress(OSError), (dataset / INDEX_FILE).open("ab") as file:  # the disk may be full or read-only
        file.write("".join(lines).encode())
