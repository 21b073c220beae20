"""The small pictures in the list of takes. Only those in view are read, and only the latest are kept."""

from collections import OrderedDict
from functools import partial

from worldsim.app.review.census import Key, key_of
from worldsim.app.review.reader import Purpose, Reader
from worldsim.app.review.survey import small
from worldsim.recorders import Episode, WorldsimError
from worldsim.recorders.spec import Frame

KEPT, IN_VIEW, BATCH = 400, 24, 6


def last_frames(episodes: list[Episode]) -> list[Frame | None]:
    """They show how each take turned out."""

    def last(episode: Episode) -> Frame | None:
        try:
            return small(episode.pixels(start=len(episode) - 1)[0], 128)
        except WorldsimError:
            return None

    return list(map(last, episodes))


class Thumbnails:
    def __init__(self, reader: Reader) -> None:
        self.version = 0  # grows as they arrive
        self._reader = reader
        self._frames: OrderedDict[Key, Frame | None] = OrderedDict()
        self._wanted: list[Episode] = []

    def get(self, episode: Episode) -> Frame | None:
        """None until it has been read."""
        if key_of(episode) not in self._frames:
            self._wanted = [*self._wanted, episode][-IN_VIEW:]  # those that scrolled past are forgotten
            self._ask()
        return self._frames.get(key_of(episode))

    def _ask(self) -> None:
        batch = list({key_of(e): e for e in self._wanted if key_of(e) not in self._frames}.values())[-BATCH:]

        def keep(frames: list[Frame | None]) -> None:
            self._frames.update(zip(map(key_of, batch), frames, strict=True))
            while len(self._frames) > KEPT:
                self._frames.popitem(last=False)
            self.version += 1
            self._ask()

        if batch and not self._reader.has(Purpose.THUMBNAILS):
            work = partial(last_frames, batch)
            self._reader.ask(Purpose.THUMBNAILS, work, keep, lambda _: keep([None] * len(batch)))
