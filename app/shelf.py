"""A dataset as the window sees it. Whatever waits for the disk runs on a thread, in order."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from worldsim.app.process import Wake
from worldsim.recorders import Dataset, Episode, Recorder, Spec
from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import is_vacant, visible_entries
from worldsim.recorders.home import DATASET_FILE, dataset_path, home
from worldsim.recorders.labels import Labels


def dataset_names() -> list[str]:
    return [path.name for path in visible_entries(home() / "datasets") if (path / DATASET_FILE).is_file()]


class Contents(NamedTuple):
    """A dataset at one moment, with the sums that the pages show."""

    spec: Spec | None
    problem: str | None  # why it cannot be opened
    episodes: list[Episode]  # all of them
    numbers: dict[str, int]  # by id, as `worldsim datasets` numbers them
    in_use: list[Episode]
    waiting: int  # how many stay out of exports until they are kept

    @classmethod
    def of(cls, spec: Spec | None, episodes: list[Episode], problem: str | None = None) -> "Contents":
        numbers = {episode.id: number for number, episode in enumerate(episodes)}
        return cls(spec, problem, episodes, numbers, *_sorted_out(episodes))

    def replacing(self, edited: Episode) -> "Contents":
        episodes = self.episodes.copy()
        episodes[self.numbers[edited.id]] = edited
        return Contents(self.spec, self.problem, episodes, self.numbers, *_sorted_out(episodes))


def _sorted_out(episodes: list[Episode]) -> tuple[list[Episode], int]:
    present = [episode for episode in episodes if not episode.removed]
    in_use = [episode for episode in present if not episode.held]
    return in_use, len(present) - len(in_use)


class Shelf:
    """The folder is made only when the first take starts."""

    def __init__(self, name: str | Path, wake: Wake) -> None:
        self.path = dataset_path(name)
        at_home = self.path.parent == home() / "datasets"
        self.name = self.path.name if at_home else str(self.path)  # which opens it again
        self.contents = Contents.of(None, [])  # replaced whenever an episode changes
        self.recorder: Recorder | None = None
        self._dataset: Dataset | None = None  # only the thread uses it
        self._thread = ThreadPoolExecutor(1, "worldsim-dataset")
        self._jobs: deque[Future[Any]] = deque()
        self._opening: Future[Any] | None = None
        self._wake = wake
        self.refresh()

    @property
    def episodes(self) -> list[Episode]:
        return self.contents.episodes

    @property
    def count(self) -> int:
        return len(self.contents.in_use)

    @property
    def waiting(self) -> int:
        return self.contents.waiting

    @property
    def problem(self) -> str | None:
        return self.contents.problem

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def refusal(self, spec: Spec) -> str | None:
        """Why takes with this spec cannot be added."""
        if difference := self.contents.spec and self.contents.spec.difference(spec):
            return f"Dataset {self.name} has another spec than this world: {difference}. Choose another one."
        return self.problem

    def refresh(self) -> None:
        self._then_list(lambda: None)

    def open_recorder(self, spec: Spec) -> None:
        if self.recorder and self.recorder.lost:  # the operator has put the folder away, to begin afresh
            self.close_recorder()
        if not self.recorder and not self._opening:
            self._opening = self._submit(lambda: Recorder(self.path, spec))
            self.refresh()

    def save(self, success: bool | None) -> None:
        assert self.recorder
        self.recorder.save(success)
        self._then_list(self.recorder.wait)

    def close_recorder(self) -> None:
        """A take in progress becomes a recovered episode."""
        if recorder := self.recorder:
            self.recorder = None
            self._then_list(recorder.close)

    def edit(self, episode: Episode, **changes: Any) -> None:
        """The change shows at once, and is taken back if it cannot be written."""
        try:
            edited = episode.labelled(Labels.model_validate(vars(episode.labels) | changes))
        except ValidationError as error:
            raise WorldsimError(f"Cannot label this take: {one_line(error)}") from error
        self.contents = self.contents.replacing(edited)
        self._then_list(lambda: self._opened().edit(episode.id, **changes))

    def undo(self, id: str) -> None:
        self._then_list(lambda: self._opened().undo(id))

    def poll(self) -> list[str]:
        """Take in what the thread has finished. Returns what went wrong."""
        failures = []
        while self._jobs and self._jobs[0].done():
            job = self._jobs.popleft()
            if job is self._opening:
                self._opening = None
            try:
                result = job.result()
            except (ValueError, OSError) as error:  # a WorldsimError is a ValueError
                failures.append(one_line(error))
                continue
            if isinstance(result, Recorder):
                self.recorder = result
            elif isinstance(result, Contents) and not self._jobs:  # an older one would undo the newer edits
                self.contents = self.contents if result == self.contents else result
        return failures

    def close(self, wait: bool = True) -> list[str]:
        def close_late_recorder() -> None:
            if opening and not opening.exception():
                opening.result().close()

        opening, recorder, self.recorder = self._opening, self.recorder, None
        self._wake = lambda: None
        self._submit(recorder.close if recorder else close_late_recorder)
        self._thread.shutdown(wait)
        return self.poll()

    def _submit(self, work: Callable[[], object]) -> Future[Any]:
        self._jobs.append(job := self._thread.submit(work))
        job.add_done_callback(lambda _: self._wake())
        return job

    def _then_list(self, work: Callable[[], object]) -> None:
        self._submit(work)
        self._submit(self._list)

    def _opened(self) -> Dataset:
        if self._dataset is None:
            self._dataset = Dataset(self.path)
        return self._dataset

    def _list(self) -> Contents:
        try:
            if is_vacant(self.path):
                self._dataset = None
                return Contents.of(None, [])
            if not (self.path / DATASET_FILE).exists():
                other = f"{self.path} holds something other than a dataset. Choose another name."
                return Contents.of(None, [], other)
            dataset = self._opened()
            dataset.refresh()
            return Contents.of(dataset.spec, dataset.all_episodes)
        except (WorldsimError, OSError) as error:
            return Contents.of(None, [], one_line(error))
