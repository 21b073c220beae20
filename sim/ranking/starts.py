"""Where the episodes of an evaluation begin. Every policy, in every world, gets the same ones."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from worldsim.recorders import Dataset
from worldsim.recorders.framing import Framing
from worldsim.sim.evaluation.footage import LOOK, Footage
from worldsim.sim.physics.scene import Scene
from worldsim.sim.policies.opening import named_policy
from worldsim.sim.rollout.runner import Start, run
from worldsim.sim.world import World

USUAL_COUNT = 50


class SeededStarts:
    """A seed means another start in each world, so one world draws them, and shows them to the other."""

    def __init__(self, worlds: list[World], count: int | None, seed: int) -> None:
        self.count, self._seed = count or USUAL_COUNT, seed
        self._giver = next((world for world in worlds if isinstance(world, Scene)), worlds[0])
        self.about = f"seeds {seed} to {seed + self.count - 1} of {self._giver.origin.world}"
        self.notes: list[str] = []

    def for_world(self, world: World) -> Iterator[tuple[int, Start | None]]:
        drawn = world.origin.world == self._giver.origin.world
        for seed in range(self._seed, self._seed + self.count):
            yield seed, None if drawn else self._shown(seed, "look" in world.reset_options)

    def _shown(self, seed: int, looks: bool) -> Start:
        """A look around is the giver's play run backwards, so that it ends at the start."""
        giver, (observation, _) = self._giver, self._giver.reset(seed=seed)
        if not looks:
            return {"observation": observation}
        played = islice(run(giver, named_policy(giver, "play"), observation), 1, LOOK)
        return {"observation": observation, "look": [step.observation for step in played][::-1]}


class RecordedStarts:
    """The first frames of a dataset, brought to the world's view. Seeds only give the noise."""

    def __init__(
        self, world: World, dataset: str | Path, count: int | None, seed: int, cameras: str | None
    ) -> None:
        looks = "look" in world.reset_options
        self._footage = Footage(Dataset(dataset), world.data_spec, Framing.parse(cameras), looks)
        self._episodes, self._seed = list(self._footage.choose(None, count).values()), seed
        self.count, self.notes = len(self._episodes), self._footage.notes
        self.about = f"the first frames of {self._footage.dataset.path}"

    def for_world(self, world: World) -> Iterator[tuple[int, Start | None]]:
        for seed, episode in enumerate(self._episodes, self._seed):
            yield seed, self._footage.truth(episode, 0).start(world)
