"""Where takes go: the dataset, the task, and the take in progress."""

from pathlib import Path

from worldsim.app.notice import Notice
from worldsim.app.process import Wake
from worldsim.app.shelf import Shelf
from worldsim.app.teleop.run import Run
from worldsim.app.teleop.take import Take
from worldsim.app.teleop.worker import Opened
from worldsim.recorders import WorldsimError
from worldsim.recorders.home import dataset_path


class Desk:
    """Each way of ending a take returns what to tell the operator."""

    def __init__(self, dataset: str | Path, wake: Wake) -> None:
        self.shelf = Shelf(dataset, wake)
        self.take: Take | None = None
        self.starting = False  # a take is wanted, and waits for the world or the disk
        self.typed_task = ""
        self._browsed: Shelf | None = None
        self._wake = wake

    @property
    def viewed(self) -> Shelf:
        """The dataset to review and export: the one that takes go to, until another is browsed."""
        return self._browsed or self.shelf

    def task(self, world: Opened | None) -> str:
        """For the next take: as it was typed, or else as the dataset's last take has it."""
        last = next((episode.task for episode in reversed(self.shelf.episodes) if not episode.removed), "")
        return self.typed_task or last or (world.task if world else "")

    def open(self, name: str | Path) -> Notice | None:
        shelf = Shelf(name, self._wake)  # first, since the name may be refused
        ended = self.set_aside()
        self.shelf.close(wait=False)
        self.shelf = shelf
        self.browse(None)
        return ended

    def browse(self, name: str | Path | None) -> None:
        """Look at another dataset, without changing where takes go."""
        other = None if name is None or dataset_path(name) == self.shelf.path else Shelf(name, self._wake)
        if self._browsed:
            self._browsed.close(wait=False)
        self._browsed = other

    def poll(self) -> list[str]:
        """What has gone wrong on the disk."""
        failures = self.shelf.poll() + (self._browsed.poll() if self._browsed else [])
        self.starting &= not failures
        return failures

    def begin(self, run: Run, world: Opened) -> bool:
        """Whether the take has begun. If not, ask again: the dataset is still being opened."""
        if refusal := self.shelf.refusal(world.spec):
            raise WorldsimError(refusal)
        self.shelf.open_recorder(world.spec)
        if self.shelf.recorder:
            self.take, self.starting = Take(self.shelf.recorder, run, self.task(world)), False
        return self.take is not None

    def save(self, success: bool | None) -> Notice:
        take = self.take
        assert take is not None
        if not len(take):
            self.discard()
            return Notice("The take was empty, so nothing was saved.")
        self.shelf.save(success)
        self.take = None
        self.browse(None)
        if take.broken:
            return Notice("Saved, but the world broke down in it. Keep or trim it in Review.", "warning")
        return Notice(f"Saved {len(take)} steps{' as a success' if success else ''}.", "success")

    def discard(self) -> Notice | None:
        self.starting = False
        if self.take is None:
            return None
        self.take.recorder.discard()
        self.take = None
        return Notice("Discarded the take.")

    def set_aside(self) -> Notice | None:
        take, self.take, self.starting = self.take, None, False
        if take is None:
            return None
        self.shelf.close_recorder()
        kept = f"The unsaved take is waiting in Review, in {self.shelf.path.name}."
        return Notice(kept if len(take) else "The take was empty.")

    def close(self) -> list[str]:
        """Finish saving. Returns what went wrong."""
        self.take = None
        return (self._browsed.close() if self._browsed else []) + self.shelf.close()
