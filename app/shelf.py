"""A dataset as the window sees it. Whatever waits for the disk runs on a thread, in order."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from worldsim.app.process import Wake
from worldsim.recorders import Dataset, Episode, Recorder, Spec
from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import is_vacant, visible_entries
from worldsim.recorders.home import DATASET_FILE, dataset_path, home
from worldsim.recorders.labels import Labels


def dataset_names() -> list[str]:
    return [path.name for path in visible_entries(home() / "datasets") if (path / DATASET_FILE).is_file()]


class Shelf:
    """The folder is made only when the first take starts."""

    def __init__(self, name: str | Path, wake: Wake) -> None:
        self.path = dataset_path(name)
        at_home = self.path.parent == home() / "datasets"
        self.name = self.path.name if at_home else str(self.path)  # which opens it again
        self.spec: Spec | None = None
        self.episodes: list[Episode] = []  # all of them; replaced whenever one changes
        self.in_use: list[Episode] = []
        self.waiting = 0  # how many stay out of exports until they are kept
        self.problem: str | None = None  # why it cannot be opened
        self.recorder: Recorder | None = None
        self._dataset: Dataset | None = None  # only the thread uses it
        self._thread = ThreadPoolExecutor(1, "worldsim-dataset")
        self._jobs: deque[Future[Any]] = deque()
        self._opening: Future[Any] | None = None
        self._wake = wake
        self.refresh()

    @property
    def count(self) -> int:
        return len(self.in_use)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def refusal(self, spec: Spec) -> str | None:
        """Why takes with this spec cannot be added."""
        if difference := self.spec and self.spec.difference(spec):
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
        self._show([edited if other is episode else other for other in self.episodes])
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
            except (WorldsimError, OSError) as error:
                failures.append(one_line(error))
                continue
            if isinstance(result, Recorder):
                self.recorder = result
            elif type(result) is tuple and not self._jobs:  # an older listing would undo the newer edits
                self.spec, episodes, self.problem = result
                self._show(episodes)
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

    def _show(self, episodes: list[Episode]) -> None:
        present = [episode for episode in episodes if not episode.removed]
        self.episodes, self.in_use = episodes, [episode for episode in present if not episode.held]
        self.waiting = len(present) - self.count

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

    def _list(self) -> tuple[Spec | None, list[Episode], str | None]:
        try:
            if is_vacant(self.path):
                self._dataset = None
                return None, [], None
            if not (self.path / DATASET_FILE).exists():
                return None, [], f"{self.path} holds something other than a dataset. Choose another name."
            dataset = self._opened()
            dataset.refresh()
            return dataset.spec, dataset.all_episodes, None
        except (WorldsimError, OSError) as error:
            return None, [], one_line(error)
