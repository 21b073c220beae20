"""A folder of episodes with one spec."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Literal, Self

from pydantic import ValidationError

from worldsim.recorders import journal
from worldsim.recorders.episode import FORMAT_VERSION, Episode
from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import (
    LARGEST_RECORD,
    Record,
    file_lock,
    is_vacant,
    patiently,
    read_record,
    sync,
    visible_entries,
    write_record,
)
from worldsim.recorders.home import DATASET_FILE, dataset_path
from worldsim.recorders.index import add_to_index
from worldsim.recorders.labels import LabelFile, Labels, label_path
from worldsim.recorders.listing import Listing
from worldsim.recorders.spec import Spec

if TYPE_CHECKING:
    from filelock import BaseFileLock

_last_id_time = 0


class Manifest(Record):
    format: Literal["worldsim-dataset"] = "worldsim-dataset"
    version: int = FORMAT_VERSION
    spec: Spec


def new_id() -> str:
    """A name that sorts by time and that no other process will choose."""
    global _last_id_time
    _last_id_time = max(time.time_ns() // 1000, _last_id_time + 1)  # clocks stand still and go back
    moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=_last_id_time)
    return f"{moment:%Y%m%d-%H%M%S-%f}-{secrets.token_hex(3)}"


class Dataset:
    """Iterating and indexing give the episodes that are in use, oldest first."""

    def __init__(self, name: str | Path) -> None:
        self.path = dataset_path(name)
        if not (self.path / DATASET_FILE).is_file():
            raise WorldsimError(f"There is no dataset at {self.path}.")
        self.spec = read_record(self.path / DATASET_FILE, Manifest).spec
        self.waiting = 0  # takes left by a crash that a full or read-only disk kept from becoming episodes
        self._listing = Listing(self.path, self.spec)
        self._guard = threading.RLock()
        self._stale = True
        self._by_id: dict[str, Episode] = {}
        self._all: list[Episode] | None = None
        self._in_use: list[Episode] | None = None
        self._recover()

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        return type(self), (self.path,)  # another process opens it afresh

    @classmethod
    def create(cls, name: str | Path, spec: Spec) -> Self:
        """Make a dataset, or open the one that is there if its spec agrees."""
        path = dataset_path(name)
        if not is_vacant(path) and not (path / DATASET_FILE).exists():
            raise WorldsimError(f"{path} holds something other than a dataset. Choose another name.")
        path.mkdir(parents=True, exist_ok=True)
        with file_lock(path / ".lock"):
            if not (path / DATASET_FILE).exists():
                write_record(path / DATASET_FILE, Manifest(spec=spec))
                sync(path.parent)
        dataset = cls(path)
        dataset.require_spec(spec)
        return dataset

    def require_spec(self, spec: Spec) -> None:
        if difference := self.spec.difference(spec):
            raise WorldsimError(f"Dataset {self.path} has another spec: {difference}.")

    @property
    def all_episodes(self) -> list[Episode]:
        """Every episode, with the held and the removed ones."""
        with self._guard:
            by_id = self._current()
            if self._all is None:
                self._all = list(by_id.values())
            return self._all

    @property
    def episodes(self) -> list[Episode]:
        with self._guard:
            everything = self.all_episodes
            if self._in_use is None:
                self._in_use = [e for e in everything if not e.held and not e.removed]
            return self._in_use

    def episode(self, id: str) -> Episode:
        """Any episode by its id, in use or not."""
        if id not in self._current():
            self.refresh()
        if id not in (by_id := self._current()):
            raise WorldsimError(f"Dataset {self.path} has no episode {id!r}.")
        return by_id[id]

    def refresh(self) -> None:
        """Look again for episodes and labels that were saved since."""
        self._stale = True

    def __len__(self) -> int:
        return len(self.episodes)

    def __iter__(self) -> Iterator[Episode]:
        return iter(self.episodes)

    def __getitem__(self, index: int) -> Episode:
        return self.episodes[index]

    def edit(
        self,
        id: str,
        *,
        task: str | None = None,
        success: bool | EllipsisType | None = ...,
        rows: range | tuple[int, int] | None = None,
        removed: bool | None = None,
        kept: bool | None = None,
    ) -> Episode:
        """Change the labels that are given, as one step for `undo`, and return the episode as it is now.

        `success=None` clears that label. `rows` counts from the first recorded row, whatever the trim.
        """
        if isinstance(rows, range):
            if rows.step != 1:
                raise WorldsimError("A trim keeps rows that follow one another, so its step must be 1.")
            rows = rows.start, rows.stop
        given = {"task": task, "rows": rows, "removed": removed, "kept": kept}
        changes: dict[str, object] = {name: value for name, value in given.items() if value is not None}
        if success is not ...:
            changes["success"] = success

        def changed(file: LabelFile) -> LabelFile:
            labels = Labels.model_validate(vars(file.labels) | changes)
            return LabelFile(labels=labels, earlier=(*file.earlier, file.labels))

        return self._relabel(id, changed)

    def undo(self, id: str) -> Episode:
        """Take back an episode's last edit."""

        def undone(file: LabelFile) -> LabelFile:
            if not file.earlier:
                raise WorldsimError(f"Episode {id} has no edit to undo.")
            return LabelFile(labels=file.earlier[-1], earlier=file.earlier[:-1])

        return self._relabel(id, undone)

    def edits(self, id: str) -> int:
        """How many edits of an episode can be undone."""
        path = label_path(self.episode(id).path)
        return len(read_record(path, LabelFile).earlier) if path.exists() else 0

    def takes_lock(self, folder: Path) -> "BaseFileLock":
        """Held by a recorder for as long as it lives."""
        return file_lock(folder.with_name(f".{folder.name}.lock"))

    def tidy(self, folder: Path) -> None:
        """Remove what a recorder that has ended leaves behind. Its folder stays if anything is in it."""
        with suppress(OSError):
            folder.rmdir()
        with suppress(OSError):
            Path(self.takes_lock(folder).lock_file).unlink()

    def adopt(self, take: Path) -> None:
        """Turn a closed journal into an episode. The journal goes only once that is on the disk."""
        path = self.path / "episodes" / f"{take.stem}.h5"
        if not path.parent.is_dir():
            path.parent.mkdir(exist_ok=True)
            sync(self.path)
        if path.exists():  # an earlier attempt was cut short, perhaps before its name was on the disk
            sync(path.parent)
        elif summary := journal.convert(take, self.spec, path):
            add_to_index(self.path, {path.stem: summary})
        patiently(take.unlink)
        self.refresh()

    def _current(self) -> dict[str, Episode]:
        with self._guard:
            if self._stale:
                self._stale = False  # first, so that a save during the listing is not missed
                try:
                    self._by_id = self._listing.episodes()
                except BaseException:
                    self._listing, self._stale = Listing(self.path, self.spec), True
                    raise
                self._all = self._in_use = None
            return self._by_id

    def _relabel(self, id: str, change: Callable[[LabelFile], LabelFile]) -> Episode:
        episode = self.episode(id)
        path = label_path(episode.path)
        try:
            with file_lock(self.path / ".lock"):
                file = change(
                    read_record(path, LabelFile) if path.exists() else LabelFile(labels=episode.labels)
                )
                episode = episode.labelled(file.labels)
                if len(file.model_dump_json(indent=2).encode()) >= LARGEST_RECORD:  # it would not open again
                    raise WorldsimError(f"Episode {id} has too long a history. Undo some of its edits.")
                write_record(path, file)
        except (OSError, ValidationError) as error:
            raise WorldsimError(f"Cannot label episode {id}: {one_line(error)}") from error
        with self._guard:
            self._by_id[id] = episode
            self._all = self._in_use = None
        return episode

    def _recover(self) -> None:
        """Adopt the takes of recorders that died."""
        for folder in filter(Path.is_dir, visible_entries(self.path / "takes")):
            lock = self.takes_lock(folder)
            try:
                # On a thread, because Ctrl-C in the middle of one of HDF5's writes can crash it.
                with lock.acquire(blocking=False), ThreadPoolExecutor(1) as worker:
                    for take in journal.journals(folder):
                        worker.submit(self.adopt, take).result()
                    for draft in folder.glob(".*.part"):
                        draft.unlink()
            except TimeoutError:  # its recorder is alive
                continue
            except OSError:  # the journals wait for a later opening
                self.waiting += len(journal.journals(folder))
                continue
            self.tidy(folder)
