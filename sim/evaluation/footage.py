"""A dataset as a world would have seen it: the same cameras, crop, size and rate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from worldsim.recorders import Dataset, Dimension, Episode, Spec, WorldsimError
from worldsim.recorders.framing import Framing, robot_settings
from worldsim.recorders.selection import select_episodes
from worldsim.recorders.spec import Frame, Observation, Vector
from worldsim.sim.arrays import spread
from worldsim.sim.particles.sight import things
from worldsim.sim.world import World

LOOK = 65  # the frames of an episode that a pose-conditioned world starts from, as WorldCam does
SAME_LENS = 0.02
BACKGROUND_FRAMES = 99
MOST_MOVING = 0.5  # where more of the picture stands out, the camera has no background


class Truth(NamedTuple):
    frames: list[Frame]  # for each camera, (steps + 1, height, width, 3)
    states: Vector  # (steps + 1, dimension)
    actions: Vector  # (steps, dimension)
    scores: Vector  # (steps,) after each action
    look: list[Observation]  # what came before the start, for a world that takes it
    task: str

    def start(self, world: World) -> dict[str, Any]:
        """The options that reset the world to it."""
        observation = world.data_spec.observation([film[0].copy() for film in self.frames], self.states[0])
        offered = {"observation": observation, "look": self.look, "prompt": self.task}
        return {name: offered[name] for name in world.reset_options}


class Footage:
    def __init__(self, dataset: Dataset, world: Spec, framing: Framing, looks: bool = False) -> None:
        """For a world that `looks`, each episode's first frames are its start, and are not scored."""
        self.dataset, self.notes, self._looks = dataset, [], looks
        try:
            self._reframer = framing.matcher(dataset.spec, world)
            for column in ("action", "state"):
                self.notes += _paired(column, getattr(dataset.spec, column), getattr(world, column))
            have, want = (spec.cameras[0].lens for spec in (self._reframer.spec, world))
            if have and want and have.apart(want) > SAME_LENS:
                raise WorldsimError(f"Its lens has {have}, and the world's {want}.")
            if unknown := sorted(framing.cameras.keys() - set(world.camera_names)):
                names = ", ".join(world.camera_names)
                raise WorldsimError(f"--cameras names {unknown[0]!r}, but the world has {names}.")
        except WorldsimError as error:
            hint = " --cameras WORLD=REAL pairs cameras." if "no camera" in str(error) else ""
            raise WorldsimError(f"Dataset {dataset.path} does not fit this world. {error}{hint}") from None
        views = self._reframer.views
        if looks:
            self.notes.append(f"The world first looked at up to {LOOK} frames of each episode, half at most.")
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
        chosen = spread(len(numbers), min(most or len(numbers), len(numbers)))
        return {numbers[index]: named[numbers[index]] for index in chosen}

    def steps(self, episode: Episode) -> int:
        """How many actions have a picture after them."""
        return len(self._reframer.rows(len(episode))) - 1 - self._first(episode)

    def truth(self, episode: Episode, most_steps: int) -> Truth:
        reframer, first = self._reframer, self._first(episode)
        rows, spec = reframer.rows(len(episode))[: first + most_steps + 1], reframer.spec
        needed = replace(episode, rows=episode.rows[: rows[-1] + 1])
        frames = [
            np.fromiter(
                reframer.frames(needed.frames, len(needed), camera.name), (np.uint8, camera.shape), len(rows)
            )
            for camera in spec.cameras
        ]
        states, actions, scores = needed.columns("state", "action", "score")
        if self._looks:
            from worldsim.recorders.poses import twists_along  # it loads SciPy

            # A camera that ran into a wall moved less than it was told to, and the pictures show that.
            actions = twists_along(states[rows]).astype(np.float32)
        else:
            actions = reframer.actions(states, actions)
        look = [
            spec.observation([film[step] for film in frames], states[rows[step]]) for step in range(first)
        ]
        films, rows = [film[first:] for film in frames], rows[first:]
        return Truth(
            films, states[rows], actions[first:][: len(rows) - 1], scores[rows[1:] - 1], look, episode.task
        )

    def _first(self, episode: Episode) -> int:
        return max(min(LOOK * self._looks, len(self._reframer.rows(len(episode))) // 2) - 1, 0)

    def backgrounds(self) -> list[Frame | None]:
        """Each camera's median picture, or None if it has no steady one.

        It comes from the whole dataset, so that an episode scores the same whichever others are chosen.
        """
        if self._looks:
            return [None]
        episodes, rng = self.dataset.episodes, np.random.default_rng(0)
        sample = [episodes[index] for index in spread(len(episodes), BACKGROUND_FRAMES)]
        moments = [(episode, int(rng.integers(len(episode)))) for episode in sample]
        found: list[Frame | None] = []
        for view in self._reframer.views:
            frames = np.stack([view.show(e.pixels(view.old.name, row, row + 1)[0]) for e, row in moments])
            median = np.median(frames, axis=0).astype(np.uint8)
            moving = np.mean([things(frame, median).mean() for frame in frames])
            found.append(median if moving <= MOST_MOVING else None)
        return found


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
