"""A folder of episodes with one spec."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock, Timeout

from worldsim.recorders import journal
from worldsim.recorders.episode import FORMAT_VERSION, Episode, read_summary
from worldsim.recorders.errors import WorldsimError
from worldsim.recorders.files import Record, is_vacant, read_record, visible_entries, write_record
from worldsim.recorders.home import DATASET_FILE, dataset_path
from worldsim.recorders.index import add_to_index, read_index
from worldsim.recorders.spec import Spec


class Manifest(Record):
    format: Literal["worldsim-dataset"] = "worldsim-dataset"
    version: int = FORMAT_VERSION
    spec: Spec


def new_id() -> str:
    """A name that sorts by time and that no other process will choose."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(3)}"


class Dataset:
    """Iterating and indexing give the episodes that are in use, oldest first."""

    def __init__(self, name: str | Path) -> None:
        self.path = dataset_path(name)
        if not (self.path / DATASET_FILE).is_file():
            raise WorldsimError(f"There is no dataset at {self.path}.")
        self.spec = read_record(self.path / DATASET_FILE, Manifest).spec
        self._episodes: list[Episode] | None = None
        self._in_use: list[Episode] | None = None
        self._recover()

    @classmethod
    def create(cls, name: str | Path, spec: Spec) -> Self:
        """Make a dataset, or open the one that is there if its spec agrees."""
        path = dataset_path(name)
        if not is_vacant(path) and not (path / DATASET_FILE).exists():
            raise WorldsimError(f"{path} holds something other than a dataset. Choose another name.")
        path.mkdir(parents=True, exist_ok=True)
        with FileLock(path / ".lock"):
            if not (path / DATASET_FILE).exists():
                write_record(path / DATASET_FILE, Manifest(spec=spec))
        dataset = cls(path)
        dataset.require_spec(spec)
        return dataset

    def require_spec(self, spec: Spec) -> None:
        if difference := self.spec.difference(spec):
            raise WorldsimError(f"Dataset {self.path} has another spec: {difference}.")

    @property
    def all_episodes(self) -> list[Episode]:
        """Every episode, with the recovered and the removed ones."""
        if self._episodes is None:
            self._episodes = self._list()
        return self._episodes

    @property
    def episodes(self) -> list[Episode]:
        if self._in_use is None:
            self._in_use = [e for e in self.all_episodes if not e.recovered and not e.removed]
        return self._in_use

    def refresh(self) -> None:
        """Look again for episodes that were saved since."""
        self._episodes = self._in_use = None

    def __len__(self) -> int:
        return len(self.episodes)

    def __iter__(self) -> Iterator[Episode]:
        return iter(self.episodes)

    def __getitem__(self, index: int) -> Episode:
        return self.episodes[index]

    def takes_lock(self, folder: Path) -> FileLock:
        """Held by a recorder for as long as it lives. The system frees it when the process dies."""
        return FileLock(folder.with_name(f".{folder.name}.lock"), thread_local=False)

    def adopt(self, take: Path) -> None:
        """Turn a closed journal into an episode. The journal goes only once that is on the disk."""
        path = self.path / "episodes" / f"{take.stem}.h5"
        path.parent.mkdir(exist_ok=True)
        if not path.exists() and (summary := journal.convert(take, self.spec, path)):
            add_to_index(self.path, {path.stem: summary})
        take.unlink()
        self.refresh()

    def _recover(self) -> None:
        """Adopt the takes of recorders that died."""
        for folder in visible_entries(self.path / "takes"):
            lock = self.takes_lock(folder)
            # On a full or read-only disk the journals wait for a later opening.
            with suppress(Timeout, OSError):
                with lock.acquire(blocking=False):
                    for take in sorted(folder.glob("[!.]*.journal")):
                        self.adopt(take)
                    shutil.rmtree(folder)
                Path(lock.lock_file).unlink()

    def _list(self) -> list[Episode]:
        paths = [path for path in visible_entries(self.path / "episodes") if path.suffix == ".h5"]
        summaries = read_index(self.path)
        if missing := {path.stem: read_summary(path) for path in paths if path.stem not in summaries}:
            add_to_index(self.path, missing)
            summaries.update(missing)
        return [
            Episode(path, self.spec, s.task, s.success, s.origin, range(s.length), s.recovered)
            for path, s in ((path, summaries[path.stem]) for path in paths)
        ]
