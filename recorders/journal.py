"""A take on disk: append-only and checksummed, so that any prefix of it is readable."""

import struct
import zlib
from array import array
from collections.abc import Iterator
from enum import IntEnum
from itertools import accumulate, pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np

from worldsim.recorders.episode import Origin, Row, Summary, write_episode
from worldsim.recorders.files import Record, visible_entries, whole_file
from worldsim.recorders.labels import Task
from worldsim.recorders.spec import Spec, Vector

HEADER = struct.Struct("<IIB")  # payload size, CRC-32 of kind and payload, kind


class Kind(IntEnum):
    START = 1
    ROW = 2
    REWIND = 3
    SAVE = 4
    RESET = 5  # the observation that the world was reset from, packed as a row


class Start(Record):
    task: Task
    origin: Origin
    lead_in: list[list[float]]


class Save(Record):
    success: bool | None


def _numbers(spec: Spec) -> struct.Struct:
    """Wall time, score, alarm, state, action, and the size of each camera's frame."""
    return struct.Struct(f"<dfB{len(spec.state)}f{len(spec.action)}f{len(spec.cameras)}I")


def _pack(row: Row, numbers: struct.Struct) -> bytes:
    vector, sizes = [*row.state.tolist(), *row.action.tolist()], map(len, row.frames)
    head = numbers.pack(row.wall_time, row.score, row.alarm, *vector, *sizes)
    return b"".join([head, *row.frames, row.driver.encode()])


def _unpack(payload: bytes, spec: Spec, numbers: struct.Struct) -> Row:
    wall_time, score, alarm, *rest = numbers.unpack_from(payload)
    vector = np.array(rest[: -len(spec.cameras)], np.float32)
    edges = list(accumulate(rest[-len(spec.cameras) :], initial=numbers.size))
    frames = [payload[start:stop] for start, stop in pairwise(edges)]
    state, action = vector[: len(spec.state)], vector[len(spec.state) :]
    return Row(frames, state, action, score, wall_time, alarm, payload[edges[-1] :].decode())


class Journal:
    def __init__(
        self, path: Path, spec: Spec, task: str, origin: Origin, lead_in: Vector, reset: Row | None = None
    ) -> None:
        start = Start(task=task, origin=origin, lead_in=lead_in.tolist()).model_dump_json().encode()
        self.path = path
        self.length = 0
        self._numbers = _numbers(spec)
        self._size = 0
        self._file = path.open("xb", buffering=0)  # unbuffered: a killed process has written it all
        try:
            self._append(Kind.START, start, 0)
            if reset:
                self._append(Kind.RESET, _pack(reset, self._numbers), 0)
        except BaseException:
            self.close()
            path.unlink()
            raise

    def add(self, row: Row) -> None:
        self._append(Kind.ROW, _pack(row, self._numbers), self.length + 1)

    def rewind(self, length: int) -> None:
        self._append(Kind.REWIND, length.to_bytes(8, "little"), length)

    def save(self, success: bool | None) -> None:
        self._append(Kind.SAVE, Save(success=success).model_dump_json().encode(), self.length)

    def close(self) -> None:
        self._file.close()

    def _append(self, kind: Kind, payload: bytes, length: int) -> None:
        entry = HEADER.pack(len(payload), zlib.crc32(payload, kind), kind) + payload
        self._file.seek(self._size)  # over the stump of a failed write, which would hide all after it
        written = 0
        while written < len(entry):
            written += self._file.write(entry[written:])
        self._size, self.length = self._size + written, length  # together, or Ctrl-C could part them


def journals(folder: Path) -> list[Path]:
    return [path for path in visible_entries(folder) if path.suffix == ".journal"]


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


def convert(journal: Path, spec: Spec, episode: Path) -> Summary | None:
    """Write a journal's take as an episode. One that was never saved is marked recovered."""
    start, reset, save, offsets = None, None, None, array("q")
    end, numbers = journal.stat().st_size, _numbers(spec)
    with journal.open("rb") as file:
        for offset, kind, payload in _entries(file, end):
            if kind == Kind.START:
                start = Start.model_validate_json(payload)
            elif kind == Kind.RESET:
                reset = _unpack(payload, spec, numbers)
            elif kind == Kind.ROW:
                offsets.append(offset)
            elif kind == Kind.REWIND:
                del offsets[int.from_bytes(payload, "little") :]
            elif kind == Kind.SAVE:
                save = Save.model_validate_json(payload)
        if start is None or not offsets:
            return None

        def rows() -> Iterator[Row]:
            for offset in offsets:
                file.seek(offset)
                yield _unpack(next(_entries(file, end))[2], spec, numbers)

        summary = Summary(
            length=len(offsets),
            task=start.task,
            success=save.success if save else None,
            recovered=save is None,
            origin=start.origin,
        )
        lead_in = np.array(start.lead_in, np.float32).reshape(-1, len(spec.action))
        with whole_file(episode, drafts=journal.parent) as draft:
            return write_episode(draft, spec, summary, rows(), lead_in, reset)
