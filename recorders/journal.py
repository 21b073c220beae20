"""A take on disk: append-only and checksummed, so that any prefix of it is readable."""

import struct
import zlib
from array import array
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import BinaryIO

import numpy as np

from worldsim.recorders.episode import Origin, Row, Summary, write_episode
from worldsim.recorders.files import Record, whole_file
from worldsim.recorders.spec import Spec, Vector

HEADER = struct.Struct("<IIB")  # payload size, CRC-32 of kind and payload, kind


class Kind(IntEnum):
    START = 1
    ROW = 2
    REWIND = 3
    SAVE = 4


class Start(Record):
    task: str
    origin: Origin
    lead_in: list[list[float]]


class Save(Record):
    success: bool | None


def _numbers(spec: Spec) -> struct.Struct:
    """Wall time, score, state, action, and the size of each camera's frame."""
    return struct.Struct(f"<df{len(spec.state)}f{len(spec.action)}f{len(spec.cameras)}I")


class Journal:
    def __init__(self, path: Path, spec: Spec, task: str, origin: Origin, lead_in: Vector) -> None:
        start = Start(task=task, origin=origin, lead_in=lead_in.tolist()).model_dump_json().encode()
        self.path = path
        self.length = 0
        self._numbers = _numbers(spec)
        self._size = 0
        self._file = path.open("xb", buffering=0)  # unbuffered: a killed process has written it all
        try:
            self._append(Kind.START, start)
        except BaseException:
            self.close()
            raise

    def add(self, row: Row) -> None:
        sizes = map(len, row.frames)
        numbers = self._numbers.pack(row.wall_time, row.score, *row.state, *row.action, *sizes)
        self._append(Kind.ROW, b"".join([numbers, *row.frames]))
        self.length += 1

    def rewind(self, length: int) -> None:
        self._append(Kind.REWIND, length.to_bytes(8, "little"))
        self.length = length

    def save(self, success: bool | None) -> None:
        self._append(Kind.SAVE, Save(success=success).model_dump_json().encode())

    def close(self) -> None:
        self._file.close()

    def _append(self, kind: Kind, payload: bytes) -> None:
        entry = HEADER.pack(len(payload), zlib.crc32(payload, kind), kind) + payload
        self._file.seek(self._size)  # over the stump of a failed write, which would hide all after it
        written = 0
        while written < len(entry):
            written += self._file.write(entry[written:])
        self._size += len(entry)


def _entries(file: BinaryIO, end: int) -> Iterator[tuple[int, int, bytes]]:
    """Offset, kind and payload of each entry, up to the first that is not whole."""
    while (offset := file.tell()) + HEADER.size <= end:
        size, checksum, kind = HEADER.unpack(file.read(HEADER.size))
        if not size or offset + HEADER.size + size > end:
            return
        payload = file.read(size)
        if zlib.crc32(payload, kind) != checksum:
            return
        yield offset, kind, payload


def _row(payload: bytes, spec: Spec, numbers: struct.Struct) -> Row:
    wall_time, score, *rest = numbers.unpack_from(payload)
    vector = np.array(rest[: -len(spec.cameras)], np.float32)
    frames, at = [], numbers.size
    for size in rest[-len(spec.cameras) :]:
        frames.append(payload[at : at + size])
        at += size
    return Row(frames, vector[: len(spec.state)], vector[len(spec.state) :], score, wall_time)


def convert(journal: Path, spec: Spec, episode: Path) -> Summary | None:
    """Write a journal's take as an episode. One that was never saved is marked recovered."""
    start, save, offsets, end = None, None, array("q"), journal.stat().st_size
    with journal.open("rb") as file:
        for offset, kind, payload in _entries(file, end):
            if kind == Kind.START:
                start = Start.model_validate_json(payload)
            elif kind == Kind.ROW:
                offsets.append(offset)
            elif kind == Kind.REWIND:
                del offsets[int.from_bytes(payload, "little") :]
            elif kind == Kind.SAVE:
                save = Save.model_validate_json(payload)
        if start is None or not offsets:
            return None

        def rows() -> Iterator[Row]:
            numbers = _numbers(spec)
            for offset in offsets:
                file.seek(offset)
                yield _row(next(_entries(file, end))[2], spec, numbers)

        summary = Summary(
            length=len(offsets),
            task=start.task,
            success=save.success if save else None,
            recovered=save is None,
            origin=start.origin,
        )
        lead_in = np.array(start.lead_in, np.float32).reshape(-1, len(spec.action))
        with whole_file(episode, drafts=journal.parent) as draft:
            write_episode(draft, spec, summary, rows(), lead_in)
    return summary
