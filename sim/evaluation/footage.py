"""A dataset as a world would have seen it: the same cameras, crop, size and rate."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from worldsim.recorders import Dataset, Dimension, Episode, Spec, WorldsimError
from worldsim.recorders.framing import Framing, robot_settings
from worldsim.recorders.selection import select_episodes
from worldsim.recorders.spec import Frame, Vector
from worldsim.sim.particles.sight import things

BACKGROUND_FRAMES = 99
MOST_MOVING = 0.5  # where more of the picture stands out, the camera has no background


class Truth(NamedTuple):
    frames: list[Frame]  # for each camera, (steps + 1, height, width, 3)
    state: Vector  # at the start
    actions: Vector  # (steps, dimension)
    scores: Vector  # (steps,) after each action


class Footage:
    def __init__(self, dataset: Dataset, world: Spec, framing: Framing) -> None:
        self.dataset, self.notes = dataset, []
        try:
            self._reframer = framing.matcher(dataset.spec, world)
            for column in ("action", "state"):
                self.notes += _paired(column, getattr(dataset.spec, column), getattr(world, column))
            if unknown := sorted(framing.cameras.keys() - set(world.camera_names)):
                names = ", ".join(world.camera_names)
                raise WorldsimError(f"--cameras names {unknown[0]!r}, but the world has {names}.")
        except WorldsimError as error:
            hint = " --cameras WORLD=REAL pairs cameras." if "no camera" in str(error) else ""
            raise WorldsimError(f"Dataset {dataset.path} does not fit this world. {error}{hint}") from None
        views = self._reframer.views
        if world.rate != dataset.spec.rate or any(view.old != view.new for view in views):
            settings = ". ".join(robot_settings(self._reframer.spec))
            self.notes.append(f"The data was brought to the world's view. {settings}.")

    def choose(self, only: str | None, most: int | None) -> dict[int, Episode]:
        """Episodes in use, by the numbers that `worldsim datasets D` shows."""
        named = select_episodes(self.dataset, "all" if only is None else only)
        numbers = [number for number, episode in named.items() if not episode.removed and not episode.held]
        if not numbers:
            why = " They are removed, or not yet kept." if named else ""
            raise WorldsimError(f"Dataset {self.dataset.path} has no episodes to replay.{why}")
        spread = _spread(len(numbers), min(most or len(numbers), len(numbers)))
        return {numbers[index]: named[numbers[index]] for index in spread}

    def steps(self, episode: Episode) -> int:
        """How many actions have a picture after them."""
        return len(self._reframer.rows(len(episode))) - 1

    def truth(self, episode: Episode, most_steps: int) -> Truth:
        rows = self._reframer.rows(len(episode))[: most_steps + 1]
        frames = [
            np.stack(list(islice(self._reframer.frames(episode.frames, len(episode), name), len(rows))))
            for name in self._reframer.spec.camera_names
        ]
        state, actions, scores = episode.read("state"), episode.read("action"), episode.read("score")
        return Truth(frames, state[0], actions[rows[:-1]], scores[rows[1:] - 1])

    def backgrounds(self) -> list[Frame | None]:
        """Each camera's median picture, or None if it has no steady one.

        It comes from the whole dataset, so that an episode scores the same whichever others are chosen.
        """
        episodes, rng = self.dataset.episodes, np.random.default_rng(0)
        sample = [episodes[index] for index in _spread(len(episodes), BACKGROUND_FRAMES)]
        moments = [(episode, int(rng.integers(len(episode)))) for episode in sample]
        found: list[Frame | None] = []
        for view in self._reframer.views:
            frames = np.stack([view.show(e.pixels(view.old.name, row, row + 1)[0]) for e, row in moments])
            median = np.median(frames, axis=0).astype(np.uint8)
            moving = np.mean([things(frame, median).mean() for frame in frames])
            found.append(median if moving <= MOST_MOVING else None)
        return found


def _spread(total: int, count: int) -> list[int]:
    return [index * total // count for index in range(count)]


def _paired(column: str, data: Sequence[Dimension], world: Sequence[Dimension]) -> list[str]:
    """Refuse dimensions that cannot be the world's, and note those that only may be."""
    have, want = ([dimension.name for dimension in side] for side in (data, world))
    if len(have) != len(want):
        raise WorldsimError(f"Its {column} has {len(have)} dimensions, and the world's has {len(want)}.")
    for mine, theirs in zip(data, world, strict=True):
        misplaced = mine.name != theirs.name and mine.name in want
        if misplaced or (mine.unit and theirs.unit and mine.unit != theirs.unit):
            raise WorldsimError(f"Its {column} has {mine} where the world's has {theirs}.")
    return [f"The data's {column} ({', '.join(have)}) was taken for {', '.join(want)}."] * (have != want)
