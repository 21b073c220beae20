"""A dataset as training sees it: one framed camera, the state, the action and the score."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from worldsim.recorders import Dataset, Episode, WorldsimError
from worldsim.recorders.framing import Framing
from worldsim.recorders.spec import Frame
from worldsim.sim.particles.design import LARGEST_PICTURE, MOST_EFFECTORS
from worldsim.sim.particles.sight import Array

SHORT_SIDE = 128  # larger pictures are reduced to this, unless a size is given
LEAST_STEPS = 500
CLIP = 256  # steps that are read and tracked together


class Clip(NamedTuple):
    episode: int
    first_step: int
    frames: Frame
    columns: list[Array]  # state, action and score


class Play:
    def __init__(self, dataset: Dataset, framing: Framing) -> None:
        self.episodes: list[Episode] = dataset.episodes
        if not self.episodes:
            raise WorldsimError(f"Dataset {dataset.path} is empty: it has no episode in use.")
        self._reframer = framing.reframer(dataset.spec, SHORT_SIDE)
        self.spec = spec = self._reframer.spec
        self.steps = sum(len(self._reframer.rows(len(episode))) for episode in self.episodes)
        self.task = Counter(episode.task for episode in self.episodes).most_common(1)[0][0]
        camera, size = spec.cameras[0], len(spec.action)
        if len(spec.cameras) > 1:
            names = ", ".join(spec.camera_names)
            raise WorldsimError(f"This model sees one fixed camera. Choose one of {names} with --cameras.")
        if max(camera.height, camera.width) > LARGEST_PICTURE:
            raise WorldsimError(f"Camera {camera} is over {LARGEST_PICTURE} pixels a side. Lower --size.")
        if size != len(spec.state) or size % 2 or size > 2 * MOST_EFFECTORS:
            raise WorldsimError(
                f"This model needs a state and an action that both hold x and y for 1 to {MOST_EFFECTORS} "
                f"effectors. This dataset's have {len(spec.state)} and {size} dimensions."
            )
        if self.steps < LEAST_STEPS or len(self.episodes) < 2:
            raise WorldsimError(
                f"Training needs at least 2 episodes and {LEAST_STEPS} steps, and {dataset.path} "
                f"has {len(self.episodes)} and {self.steps}."
            )

    def moment(self, episode: int, step: int) -> tuple[Frame, Array]:
        """The picture and the state."""
        source, view = self.episodes[episode], self._reframer.views[0]
        observation = source.observation(int(self._reframer.rows(len(source))[step]))
        frames, state = source.spec.checked_observation(observation)
        return view.show(frames[source.spec.camera_names.index(view.old.name)]), state

    def random_moments(self, episodes: Array, rng: np.random.Generator) -> Iterator[tuple[Frame, Array]]:
        lengths = np.array([len(self._reframer.rows(len(self.episodes[index]))) for index in episodes])
        while True:
            chosen = rng.choice(len(episodes), p=lengths / lengths.sum())
            yield self.moment(episodes[chosen], int(rng.integers(lengths[chosen])))

    def clips(self, episode: int) -> Iterator[Clip]:
        source = self.episodes[episode]
        rows = self._reframer.rows(len(source))
        reached = np.append(rows[1:], len(source)) - 1  # the score just before the next picture
        columns = [source.read("state")[rows], source.read("action")[rows], source.read("score")[reached]]
        frames = self._reframer.frames(source.frames, len(source), self.spec.cameras[0].name)
        for first in range(0, len(rows), CLIP):
            pictures = np.stack(list(islice(frames, CLIP)))
            yield Clip(episode, first, pictures, [column[first : first + CLIP] for column in columns])
