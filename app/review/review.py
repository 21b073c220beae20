"""The state of a review: the takes on show, the one being looked at, and edits to it."""

from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import NDArray

from worldsim.app.review.census import Census
from worldsim.app.review.reader import Purpose, Reader
from worldsim.app.review.survey import without_idle_ends
from worldsim.app.review.thumbnails import Thumbnails
from worldsim.app.shelf import Contents, Shelf
from worldsim.recorders import Episode, WorldsimError
from worldsim.recorders.spec import Frame, Vector

Filter: TypeAlias = Literal["all", "flagged", "waiting", "removed"]


class Tracks(NamedTuple):
    """Of every recorded row, trimmed or not."""

    actions: Vector
    scores: Vector
    alarms: NDArray[Any]
    drivers: list[str]


def read_tracks(episode: Episode) -> Tracks:
    actions, scores, alarms = episode.columns("action", "score", "alarm")
    return Tracks(actions, scores, alarms, episode.drivers())


def read_frames(episode: Episode, row: int) -> list[Frame]:
    return episode.spec.checked_observation(episode.observation(row))[0]


class Review:
    """Call `poll` when the shelf or the reader wakes. `version` grows whenever the list's look changes."""

    def __init__(self, shelf: Shelf, reader: Reader) -> None:
        self.shelf, self.reader = shelf, reader
        self.filter: Filter = "all"
        self.shown: list[Episode] = []
        self.selected: Episode | None = None
        self.row = 0  # among the selected episode's recorded rows
        self.tracks: Tracks | None = None
        self.frames: list[Frame] = []
        self.problem: str | None = None
        self.census, self.thumbnails = Census(reader), Thumbnails(reader)
        self.version = 0
        self._listed: Contents | None = None
        self._edited: list[str] = []

    @property
    def numbers(self) -> dict[str, int]:
        return self._listed.numbers if self._listed else {}

    def show_only(self, which: Filter) -> None:
        self.filter, self.selected = which, None
        self._choose_shown()

    def select(self, episode: Episode | None) -> None:
        same = episode is not None and self.selected is not None and episode.id == self.selected.id
        self.selected = episode
        if not same:
            self.tracks, self.problem = None, None
            if episode is None:
                self.frames = []
            else:
                self._ask(Purpose.TRACKS, "tracks", partial(read_tracks, episode.untrimmed()))
                self.seek(episode.rows.start)

    def seek(self, row: int) -> None:
        if episode := self.selected:
            self.row = min(max(row, 0), episode.recorded - 1)
            self._ask(Purpose.FRAMES, "frames", partial(read_frames, episode.untrimmed(), self.row))

    def edit(self, **changes: Any) -> None:
        """Change the selected episode's labels, as `Dataset.edit` does."""
        self._list_if_changed()
        episode = self.selected
        if episode is not None and any(getattr(episode.labels, name) != new for name, new in changes.items()):
            self.shelf.edit(self.shelf.episodes[self.numbers[episode.id]], **changes)
            self._edited.append(episode.id)
            self._list_if_changed()

    def trim_before(self) -> None:
        if episode := self.selected:
            self.edit(
                rows=(self.row, episode.rows.stop if self.row < episode.rows.stop else episode.recorded)
            )

    def trim_after(self) -> None:
        if episode := self.selected:
            self.edit(rows=(episode.rows.start if self.row >= episode.rows.start else 0, self.row + 1))

    def trim_idle_ends(self) -> None:
        if (episode := self.selected) and self.tracks:
            now = slice(episode.rows.start, episode.rows.stop)
            rows = without_idle_ends(episode.spec, self.tracks.actions[now], self.tracks.scores[now])
            if rows is None:
                raise WorldsimError("Nothing moves in this take, so a trim would leave nothing of it.")
            self.edit(rows=(now.start + rows.start, now.start + rows.stop))

    def undo(self) -> None:
        """Take back the last edit made here, or else the selected episode's last one."""
        if id := self._edited.pop() if self._edited else self.selected and self.selected.id:
            self.shelf.undo(id)
            number = self.shelf.contents.numbers.get(id)
            self.select(None if number is None else self.shelf.episodes[number])

    def poll(self) -> None:
        self.reader.receive()
        self._list_if_changed()
        if self.census.poll():
            self._choose_shown()
        self.reader.send()

    def _ask(self, purpose: Purpose, field: str, work: "partial[Any]") -> None:
        path = self.selected and self.selected.path

        def keep(name: str, value: object) -> None:
            if self.selected and self.selected.path == path:
                setattr(self, name, value)

        self.reader.ask(purpose, work, partial(keep, field), partial(keep, "problem"))

    def _list_if_changed(self) -> None:
        if self.shelf.contents is not self._listed:
            self._listed = self.shelf.contents
            self.census.cover(self._listed)
            self._choose_shown()

    def _choose_shown(self) -> None:
        episodes = self._listed.episodes if self._listed else []
        number = None if self.selected is None else self.numbers.get(self.selected.id)
        chosen = None if number is None else episodes[number]
        # The selected take stays on show, so that an edit does not whisk it away. The newest comes first.
        self.shown = [e for e in reversed(episodes) if self.filter == "all" or e is chosen or self._passes(e)]
        self.select(self.shown[0] if chosen is None and self.shown else chosen)
        self.version += 1

    def _passes(self, episode: Episode) -> bool:
        if episode.removed or self.filter == "removed":
            return episode.removed and self.filter == "removed"
        return bool(episode.held if self.filter == "waiting" else self.census.flags(episode))
