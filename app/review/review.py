"""The state of a review: the takes on show, the one being looked at, and edits to it."""

import time
from collections import OrderedDict
from enum import IntEnum
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import NDArray

from worldsim.app.review.reader import Reader
from worldsim.app.review.survey import Flag, Survey, Usual, small, survey_all, without_idle_ends
from worldsim.app.shelf import Shelf
from worldsim.recorders import Episode, WorldsimError
from worldsim.recorders.spec import Frame, Vector

Filter: TypeAlias = Literal["all", "flagged", "waiting", "removed"]
Key: TypeAlias = tuple[str, range]  # a trim changes what is known of an episode

THUMBNAILS = 400
SURVEY_BATCH = 8  # small, because the scrubber waits behind a batch
RESURVEY_SECONDS = 0.5


class Purpose(IntEnum):
    """What the reader is asked for, most urgent first."""

    START, TRACKS, FRAMES, THUMBNAILS, SURVEY = range(5)


class Tracks(NamedTuple):
    """Of every recorded row, trimmed or not."""

    actions: Vector
    scores: Vector
    alarms: NDArray[Any]
    drivers: list[str]


def key_of(episode: Episode) -> Key:
    return episode.id, episode.rows


def read_tracks(episode: Episode) -> Tracks:
    return Tracks(episode.read("action"), episode.read("score"), episode.read("alarm"), episode.drivers())


def read_frames(episode: Episode, row: int) -> list[Frame]:
    return episode.spec.checked_observation(episode.observation(row))[0]


def read_thumbnails(episodes: list[Episode]) -> list[Frame | None]:
    """The last frame of each, which shows how it turned out."""

    def last(episode: Episode) -> Frame | None:
        try:
            return small(episode.pixels(start=len(episode) - 1)[0], 128)
        except WorldsimError:
            return None

    return list(map(last, episodes))


class Review:
    """Call `poll` when the shelf or the reader wakes. `version` grows whenever the list's look changes."""

    def __init__(self, shelf: Shelf, reader: Reader) -> None:
        self.shelf, self.reader = shelf, reader
        self.filter: Filter = "all"
        self.shown: list[Episode] = []
        self.numbers: dict[str, int] = {}  # by id, as `worldsim datasets` numbers them
        self.selected: Episode | None = None
        self.row = 0  # among the selected episode's recorded rows
        self.tracks: Tracks | None = None
        self.frames: list[Frame] = []
        self.problem: str | None = None
        self.surveys: list[Survey] = []  # of the episodes in use
        self.version = 0
        self._listed: list[Episode] | None = None
        self._found: dict[Key, Survey | None] = {}
        self._in_use: list[Key] = []
        self._unsurveyed: list[Episode] = []
        self._usual = Usual()
        self._summed_at = 0.0
        self._thumbnails: OrderedDict[Key, Frame | None] = OrderedDict()
        self._wanted: list[Episode] = []
        self._edited: list[str] = []

    @property
    def surveying(self) -> bool:
        return bool(self._unsurveyed) or self.reader.has(Purpose.SURVEY)

    def flags(self, episode: Episode) -> list[Flag]:
        key = key_of(episode)
        return self._usual.flags(self._found[key]) if key in self._found else []

    def thumbnail(self, episode: Episode) -> Frame | None:
        """None until it has been read."""
        if key_of(episode) not in self._thumbnails:
            self._wanted = [*self._wanted[-23:], episode]  # those that scrolled past are forgotten
            self._ask_thumbnails()
        return self._thumbnails.get(key_of(episode))

    def show_only(self, which: Filter) -> None:
        self.filter, self.selected = which, None
        self._sum_up()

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
            self.select(next((episode for episode in self.shelf.episodes if episode.id == id), None))

    def poll(self) -> None:
        self.reader.receive()
        self._list_if_changed()
        if self._unsurveyed and not self.reader.has(Purpose.SURVEY):
            batch = self._unsurveyed[-SURVEY_BATCH:]
            del self._unsurveyed[-SURVEY_BATCH:]
            then = partial(self._surveyed, batch)
            self.reader.ask(
                Purpose.SURVEY, partial(survey_all, batch), then, lambda _: then([None] * len(batch))
            )
        self.reader.send()

    def _ask(self, purpose: Purpose, field: str, work: "partial[Any]") -> None:
        path = self.selected and self.selected.path

        def keep(name: str, value: object) -> None:
            if self.selected and self.selected.path == path:
                setattr(self, name, value)

        self.reader.ask(purpose, work, partial(keep, field), partial(keep, "problem"))

    def _ask_thumbnails(self) -> None:
        batch = list({key_of(e): e for e in self._wanted if key_of(e) not in self._thumbnails}.values())[-6:]

        def keep(frames: list[Frame | None]) -> None:
            self._thumbnails.update(zip(map(key_of, batch), frames, strict=True))
            while len(self._thumbnails) > THUMBNAILS:
                self._thumbnails.popitem(last=False)
            self.version += 1
            self._ask_thumbnails()

        if batch and not self.reader.has(Purpose.THUMBNAILS):
            work = partial(read_thumbnails, batch)
            self.reader.ask(Purpose.THUMBNAILS, work, keep, lambda _: keep([None] * len(batch)))

    def _surveyed(self, batch: list[Episode], surveys: list[Survey | None]) -> None:
        self._found.update(zip(map(key_of, batch), surveys, strict=True))
        if not self._unsurveyed or time.monotonic() - self._summed_at > RESURVEY_SECONDS:
            self._sum_up()

    def _list_if_changed(self) -> None:
        if self.shelf.episodes is self._listed:
            return
        self._listed = self.shelf.episodes
        keys, used = list(map(key_of, self._listed)), set(map(id, self.shelf.in_use))
        self._in_use = [key for episode, key in zip(self._listed, keys, strict=True) if id(episode) in used]
        self.numbers = {key[0]: number for number, key in enumerate(keys)}
        self._unsurveyed = [e for e, key in zip(self._listed, keys, strict=True) if key not in self._found]
        self._sum_up()

    def _sum_up(self) -> None:
        episodes = self._listed or []
        self.surveys = [found for key in self._in_use if (found := self._found.get(key))]
        self._usual, self._summed_at = Usual.of(self.surveys), time.monotonic()
        number = None if self.selected is None else self.numbers.get(self.selected.id)
        chosen = None if number is None else episodes[number]
        # The selected take stays on show, so that an edit does not whisk it away. The newest comes first.
        self.shown = [e for e in reversed(episodes) if e is chosen or self._passes(e)]
        self.select(self.shown[0] if chosen is None and self.shown else chosen)
        self.version += 1

    def _passes(self, episode: Episode) -> bool:
        if self.filter == "all" or episode.removed:
            return self.filter in ("all", "removed")
        return (
            bool(episode.held)
            if self.filter == "waiting"
            else self.filter == "flagged" and bool(self.flags(episode))
        )
