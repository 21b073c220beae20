"""A dataset as training sees it: framed cameras, the state, the action and the score."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise, starmap
from typing import NamedTuple

import numpy as np

from worldsim.recorders import Dataset, Episode, Spec, WorldsimError
from worldsim.recorders.framing import Framing, Reframer, View
from worldsim.recorders.spec import Frame, with_bounds
from worldsim.sim.arrays import Array, spread
from worldsim.sim.training.checks import check_play

SHORT_SIDE = 128  # larger pictures are reduced to this, unless a size is given
USUAL_RATE = 10  # and faster data to about this, unless a rate is given
HELD_OUT, MOST_HELD_OUT = 10, 200  # one episode in the first, up to the second
LONGEST = 1000  # steps. Play is held out and encoded by the episode, so a longer one is cut into parts
CLIP, CLIP_BYTES = 256, 2**28  # the most steps that are read together, and the most that they may hold


class Columns(NamedTuple):
    state: Array
    action: Array
    score: Array  # just before the next picture


class Clip(NamedTuple):
    episode: int
    first_step: int
    frames: list[Frame]  # for each camera
    columns: list[Array]  # state, action and score


class Play:
    def __init__(self, dataset: Dataset, framing: Framing, seed: int, world: Spec | None = None) -> None:
        """With a `world`, the data is brought to that world's view."""
        self.dataset, self.framing = dataset, framing
        if not dataset.episodes:
            raise WorldsimError(f"Dataset {dataset.path} is empty: it has no episode in use.")
        spec = dataset.spec
        rows = 1 if spec.is_posed else max(round(spec.rate / USUAL_RATE), 1)  # a camera must turn smoothly
        rate = framing.rate or spec.rate / rows
        own = framing.model_copy(update={"rate": rate})
        self.reframer = framing.matcher(spec, world) if world else own.reframer(spec, SHORT_SIDE)
        self.spec = self.reframer.spec
        self.episodes: list[Episode] = dataset.episodes
        if not spec.is_posed:  # a walk's frames depend on all that came before
            self.episodes = [part for episode in self.episodes for part in _parts(episode, self.reframer)]
        self._rows = self.reframer.rows(max(map(len, self.episodes)))  # a shorter episode's are the first
        self.lengths = np.searchsorted(self._rows, list(map(len, self.episodes)))
        self.task = Counter(episode.task for episode in dataset.episodes).most_common(1)[0][0]
        self.order = np.random.default_rng(seed).permutation(len(self.episodes))
        self.unseen = self.order[1::HELD_OUT][:MOST_HELD_OUT]
        self.seen = np.setdiff1d(self.order, self.unseen)
        self._cautions: list[str] | None = None

    @property
    def reduction(self) -> int:
        """How many pixels are read for each one that is kept."""
        views = self.reframer.views
        return sum(math.prod(v.old.shape) for v in views) // sum(math.prod(v.new.shape) for v in views)

    def check(self) -> list[str]:
        """For models that read the actions. It refuses play that would waste training, or gives cautions."""
        if self._cautions is None:
            self._cautions = check_play(self.episodes, self.reframer)
        return self._cautions

    def pictures(self, episode: int, step: int) -> list[Frame]:
        """For each camera."""
        source, row = self.episodes[episode], int(self._rows[step])
        return [view.show(source.pixels(view.old.name, row, row + 1)[0]) for view in self.reframer.views]

    def moment(self, episode: int, step: int) -> tuple[list[Frame], Array]:
        """The pictures, and the state."""
        return self.pictures(episode, step), self.episodes[episode].read("state")[self._rows[step]].copy()

    def random_steps(self, episodes: Array, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
        """Each with its episode, and without end."""
        ends = np.cumsum(self.lengths[episodes])
        while True:
            chosen = np.searchsorted(ends, row := rng.integers(ends[-1]), side="right")
            yield episodes[chosen], int(ends[chosen] - 1 - row)

    def random_moments(
        self, episodes: Array, rng: np.random.Generator
    ) -> Iterator[tuple[list[Frame], Array]]:
        return starmap(self.moment, self.random_steps(episodes, rng))

    def columns(self, episode: int) -> Columns:
        states, actions, scores = self.episodes[episode].columns("state", "action", "score")
        rows = self._rows[: self.lengths[episode]]
        reached = np.append(rows[1:], len(scores)) - 1
        return Columns(states[rows], self.reframer.actions(states, actions), scores[reached])

    def clips(self, episode: int) -> Iterator[Clip]:
        columns, cameras = self.columns(episode), [self._film(episode, v) for v in self.reframer.views]
        steps = min(CLIP, CLIP_BYTES // sum(math.prod(camera.shape) for camera in self.spec.cameras))
        for first in range(0, self.lengths[episode], steps):
            pictures = [np.stack(list(islice(frames, steps))) for frames in cameras]
            yield Clip(episode, first, pictures, [column[first : first + steps] for column in columns])

    def bounded(self, actions: Sequence[Array] | Array) -> Spec:
        """The spec, with actions that stay within these."""
        action = with_bounds(self.spec.action, np.min(actions, 0), np.max(actions, 0))
        return self.spec.model_copy(update={"action": action})

    def _film(self, episode: int, view: View) -> Iterator[Frame]:
        """At a lower rate, the rows between the steps are never unpacked."""
        source, rows = self.episodes[episode], self._rows[: self.lengths[episode]].tolist()
        if len(rows) == len(source):
            return map(view.show, source.frames(view.old.name))
        return (view.show(source.pixels(view.old.name, row, row + 1)[0]) for row in rows)


def _parts(episode: Episode, reframer: Reframer) -> list[Episode]:
    rows = reframer.rows(len(episode))
    if len(rows) <= LONGEST:
        return [episode]
    cuts = rows[spread(len(rows), math.ceil(len(rows) / LONGEST))].tolist()
    return [replace(episode, rows=episode.rows[start:stop]) for start, stop in pairwise([*cuts, None])]
