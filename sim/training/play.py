"""A dataset as training sees it: framed cameras, the state, the action and the score."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from worldsim.recorders import Dataset, Episode, Spec, WorldsimError
from worldsim.recorders.framing import Framing
from worldsim.recorders.spec import Frame, with_bounds
from worldsim.sim.arrays import Array

SHORT_SIDE = 128  # larger pictures are reduced to this, unless a size is given
USUAL_RATE = 10  # and faster data to about this, unless a rate is given
HELD_OUT, MOST_HELD_OUT = 10, 200  # one episode in the first, up to the second
CLIP = 256  # steps that are read together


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
        self.episodes: list[Episode] = dataset.episodes
        if not self.episodes:
            raise WorldsimError(f"Dataset {dataset.path} is empty: it has no episode in use.")
        spec = dataset.spec
        rows = 1 if spec.is_posed else max(round(spec.rate / USUAL_RATE), 1)  # a camera must turn smoothly
        rate = framing.rate or spec.rate / rows
        own = framing.model_copy(update={"rate": rate})
        self.reframer = framing.matcher(spec, world) if world else own.reframer(spec, SHORT_SIDE)
        self.spec = self.reframer.spec
        self.lengths = np.array([len(self.reframer.rows(len(episode))) for episode in self.episodes])
        self.task = Counter(episode.task for episode in self.episodes).most_common(1)[0][0]
        self.order = np.random.default_rng(seed).permutation(len(self.episodes))
        self.unseen = self.order[1::HELD_OUT][:MOST_HELD_OUT]
        self.seen = np.setdiff1d(self.order, self.unseen)

    def moment(self, episode: int, step: int) -> tuple[list[Frame], Array]:
        """Each camera's picture, and the state."""
        source = self.episodes[episode]
        observation = source.observation(int(self.reframer.rows(len(source))[step]))
        frames, state = source.spec.checked_observation(observation)
        names = source.spec.camera_names
        return [view.show(frames[names.index(view.old.name)]) for view in self.reframer.views], state

    def random_moments(
        self, episodes: Array, rng: np.random.Generator
    ) -> Iterator[tuple[list[Frame], Array]]:
        ends = np.cumsum(self.lengths[episodes])
        while True:
            chosen = np.searchsorted(ends, row := rng.integers(ends[-1]), side="right")
            yield self.moment(episodes[chosen], int(ends[chosen] - 1 - row))

    def columns(self, episode: int) -> Columns:
        source = self.episodes[episode]
        rows = self.reframer.rows(len(source))
        reached = np.append(rows[1:], len(source)) - 1
        states, actions = source.read("state"), source.read("action")
        return Columns(states[rows], self.reframer.actions(states, actions), source.read("score")[reached])

    def clips(self, episode: int) -> Iterator[Clip]:
        source, columns = self.episodes[episode], self.columns(episode)
        cameras = [self.reframer.frames(source.frames, len(source), name) for name in self.spec.camera_names]
        for first in range(0, self.lengths[episode], CLIP):
            pictures = [np.stack(list(islice(frames, CLIP))) for frames in cameras]
            yield Clip(episode, first, pictures, [column[first : first + CLIP] for column in columns])

    def bounded(self, actions: Sequence[Array] | Array) -> Spec:
        """The spec, with actions that stay within these."""
        action = with_bounds(self.spec.action, np.min(actions, 0), np.max(actions, 0))
        return self.spec.model_copy(update={"action": action})
