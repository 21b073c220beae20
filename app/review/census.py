"""Surveying every take of a dataset, newest first and a batch at a time."""

import time
from functools import partial
from pathlib import Path
from typing import TypeAlias

from worldsim.app.review.reader import Purpose, Reader
from worldsim.app.review.survey import BACKDROP, Flag, Survey, Usual, survey
from worldsim.app.shelf import Contents
from worldsim.recorders import Episode

Key: TypeAlias = tuple[Path, range]  # a trim changes what is known of an episode

BATCH, BATCH_SECONDS = 48, 0.015  # short, because the scrubber waits behind a batch
SUM_SECONDS = 1.0


def key_of(episode: Episode) -> Key:
    return episode.path, episode.rows


def survey_some(episodes: list[Episode], pictured: list[bool]) -> list[Survey | None]:
    """The first, and as many more as there is time for."""
    found, deadline = [], time.monotonic() + BATCH_SECONDS
    for episode, with_picture in zip(episodes, pictured, strict=True):
        found.append(survey(episode, with_picture))
        if time.monotonic() > deadline:
            break
    return found


class Census:
    def __init__(self, reader: Reader) -> None:
        self.surveys: list[Survey] = []  # of the episodes in use
        self.version = 0  # grows when those change
        self._reader = reader
        self._contents = Contents.of(None, [])
        self._found: dict[Key, Survey | None] = {}
        self._waiting: list[Episode] = []  # the last comes first
        self._usual = Usual()
        self._summed_at, self._unsummed = 0.0, False

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def flags(self, episode: Episode) -> list[Flag]:
        key = key_of(episode)
        return self._usual.flags(self._found[key]) if key in self._found else []

    def cover(self, contents: Contents) -> None:
        known = set(map(id, self._contents.episodes)).difference(map(id, self._waiting))
        self._waiting = [e for e in contents.episodes if id(e) not in known and key_of(e) not in self._found]
        self._contents, self._unsummed = contents, True

    def poll(self) -> bool:
        """Whether any take's flags may have changed."""
        if self._waiting and not self._reader.has(Purpose.SURVEY):
            batch, every = self._waiting[: -BATCH - 1 : -1], 1 + len(self._contents.episodes) // BACKDROP
            pictured = [self._contents.numbers[episode.id] % every == 0 for episode in batch]
            keep = partial(self._keep, batch)
            self._reader.ask(
                Purpose.SURVEY, partial(survey_some, batch, pictured), keep, lambda _: keep([None])
            )
        due = self._unsummed and (not self._waiting or time.monotonic() - self._summed_at > SUM_SECONDS)
        if due:
            self._sum_up()
        return due

    def _keep(self, batch: list[Episode], surveys: list[Survey | None]) -> None:
        self._found.update(zip(map(key_of, batch), surveys, strict=False))
        while self._waiting and key_of(self._waiting[-1]) in self._found:
            self._waiting.pop()
        self._unsummed = True

    def _sum_up(self) -> None:
        surveys = [found for e in self._contents.in_use if (found := self._found.get(key_of(e)))]
        if list(map(id, surveys)) != list(map(id, self.surveys)):
            self.surveys, self._usual = surveys, Usual.of(surveys)
            self.version += 1
        self._summed_at, self._unsummed = time.monotonic(), False
