"""Recording takes into a dataset."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from numbers import Real
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from worldsim.recorders.backlog import Backlog
from worldsim.recorders.dataset import Dataset, new_id
from worldsim.recorders.episode import ALARMS, Alarm, Origin, Row, deflate
from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import patiently, sync
from worldsim.recorders.home import remember
from worldsim.recorders.journal import Journal
from worldsim.recorders.spec import Observation, Spec

SYNC_SECONDS = 0.5  # the most that a power cut takes; a killed process loses nothing


class Recorder:
    """Writes each step to a journal at once, and turns saved takes into episodes in the background.

    A call that fails changes nothing, so it can be repeated once the cause is gone.
    """

    def __init__(self, dataset: str | Path, spec: Spec) -> None:
        import h5py  # noqa: F401 (before the backlogs, which must finish before it shuts down)

        try:
            self.dataset = Dataset.create(dataset, spec)
            self._folder = self.dataset.path / "takes" / new_id()
            self._folder.parent.mkdir(exist_ok=True)
            self._lock = self.dataset.takes_lock(self._folder)
            self._lock.acquire()
            self._folder.mkdir()
            for parent in self._folder.parents[:2]:
                sync(parent)
        except OSError as error:
            raise WorldsimError(f"Cannot record into {dataset}: {one_line(error)}") from error
        self._take: Journal | None = None
        self._unsynced: set[Path] = set()
        self._closing = threading.Event()
        self._unconverted: deque[Path] = deque()  # only the converter's thread uses it
        self._failure: Exception | None = None
        self._converter = Backlog("worldsim-save")
        self._syncer = Backlog("worldsim-sync")  # never waits behind a long conversion

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def recording(self) -> bool:
        return self._take is not None

    @property
    def lost(self) -> bool:
        """Whether the dataset was moved or deleted since the recorder opened it."""
        return not self._folder.is_dir()

    @property
    def length(self) -> int:
        """Rows in the take so far."""
        return self._take.length if self._take else 0

    def start(
        self,
        task: str,
        origin: Origin | None = None,
        lead_in: ArrayLike = (),
        start: Observation | None = None,
    ) -> None:
        """Begin a take. `lead_in` holds the actions applied since the world's reset.

        `start` is the observation that the world was reset from, if any. Only row 0 can stand in for it.
        """
        if self._take:
            raise WorldsimError("A take is already being recorded. Save or discard it first.")
        if self._closing.is_set():
            raise WorldsimError("This recorder is closed.")
        spec = self.dataset.spec
        reset = None if start is None else self._row(start, np.zeros(len(spec.action)))
        with self._writing():
            actions = np.asarray(lead_in, np.float32)
            if actions.size and actions.shape[1:] != (len(spec.action),):
                raise ValueError(
                    f"the lead-in must have shape (steps, {len(spec.action)}), not {actions.shape}."
                )
            path = self._folder / f"{new_id()}.journal"
            self._take = Journal(path, spec, task, origin or Origin(), actions, reset)

    def add(
        self,
        observation: Observation,
        action: ArrayLike,
        score: float = 0.0,
        alarm: Alarm = None,
        driver: str | None = None,
    ) -> None:
        """Add a row: what was seen, the action chosen on seeing it, and the score and alarm that followed.

        `driver` names the device or policy that chose this action, where that is not the origin's.
        """
        take = self._current()
        if alarm not in ALARMS:
            raise WorldsimError(f"The alarm must be None, 'action' or 'picture', not {alarm!r}.")
        if not isinstance(score, Real) or not abs(score) < 1e38:
            raise WorldsimError(f"The score must be a finite number, not {score!r:.60}.")
        row = self._row(observation, action)
        with self._writing():
            take.add(row._replace(score=score, alarm=ALARMS.index(alarm), driver=driver or ""))
        self._sync_soon(take.path)

    def rewind(self, length: int) -> None:
        """Keep only the first `length` rows."""
        take = self._current()
        if not 0 <= length <= take.length:
            raise WorldsimError(f"Cannot rewind to row {length} of a take with {take.length} rows.")
        with self._writing():
            take.rewind(int(length))
        self._sync_soon(take.path)

    def save(self, success: bool | None = None) -> str:
        """End the take and return its episode's id. The next take can start at once."""
        take = self._current()
        if not take.length:
            raise WorldsimError("The take is empty, so there is nothing to save.")
        with self._writing():
            take.save(success)
        self._end()
        self._sync_soon(take.path)
        self._converter.add(self._adopt, take.path)
        return take.path.stem

    def discard(self) -> None:
        patiently(self._end().unlink)

    def wait(self) -> None:
        """Return once every saved take is an episode."""
        self._converter.wait()
        self.check()

    def check(self) -> None:
        """Raise, once, if a saved take could not become an episode."""
        failure, self._failure = self._failure, None
        if failure:
            raise WorldsimError(
                f"Cannot write an episode into {self.dataset.path}: {one_line(failure)}. "
                "The take is safe, and is added with the next one or when the dataset is next opened."
            ) from failure

    def close(self) -> None:
        """Finish saving. A take in progress is kept as a recovered episode."""
        if not self._lock.is_locked:
            return
        if self._take:
            self._converter.add(self._adopt, self._end())
        self._closing.set()
        self._syncer.finish()
        self._converter.finish()
        self._lock.release()
        self.dataset.tidy(self._folder)
        self.check()

    def _current(self) -> Journal:
        if not self._take:
            raise WorldsimError("No take is being recorded. Start one first.")
        return self._take

    def _end(self) -> Path:
        take, self._take = self._current(), None
        take.close()
        return take.path

    def _row(self, observation: Observation, action: ArrayLike) -> Row:
        spec = self.dataset.spec
        frames, state = spec.checked_observation(observation)
        return Row([deflate(f) for f in frames], state, spec.checked_action(action), wall_time=time.time())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WorldsimError(
                f"Cannot write into {self.dataset.path}: {error.strerror or one_line(error)}. "
                "What was recorded so far is safe."
            ) from error
        except ValueError as error:
            raise WorldsimError(f"Cannot record this take: {one_line(error)}") from error

    def _sync_soon(self, take: Path) -> None:
        if take not in self._unsynced:
            self._unsynced.add(take)
            self._syncer.add(self._sync, take, time.monotonic() + SYNC_SECONDS)

    def _sync(self, take: Path, due: float) -> None:
        self._closing.wait(due - time.monotonic())
        self._unsynced.discard(take)
        try:
            with suppress(FileNotFoundError):  # it was discarded, or its episode was synced
                sync(take)
                sync(self._folder)
        except OSError as error:
            self._failure = error

    def _adopt(self, take: Path) -> None:
        self._unconverted.append(take)  # behind those that failed, since the disk may have room by now
        try:
            while self._unconverted:
                self.dataset.adopt(self._unconverted[0])
                self._unconverted.popleft()
        except Exception as error:  # reported by `check`, on the caller's thread
            self._failure = error
        remember("dataset", str(self.dataset.path))
