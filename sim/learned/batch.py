"""Copies of a particle world that take their steps in one pass of its network."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from gymnasium import Env
from gymnasium.vector import SyncVectorEnv

from worldsim.recorders import WorldsimError
from worldsim.sim.learned.world import LearnedWorld
from worldsim.sim.particles.engine import ParticleEngine
from worldsim.sim.world import World


def can_batch(world: World) -> bool:
    return (
        isinstance(world, LearnedWorld) and isinstance(world.engine, ParticleEngine) and world.engine.batches
    )


def twin(world: LearnedWorld) -> LearnedWorld:
    """Of a world that has not started. They share the weights, and a moment is never changed."""
    made = copy.copy(world)
    if can_batch(world):
        made.engine = copy.copy(world.engine)  # for its own `prepared`
    return made


class Batch(SyncVectorEnv):
    """Only the network is batched. Each world still draws its own noise, and judges its own step."""

    def __init__(self, makers: Sequence[Callable[[], Env[Any, Any]]]) -> None:
        super().__init__(makers)
        self._worlds = [cast(LearnedWorld, env.unwrapped) for env in self.envs]
        self._engines = [cast(ParticleEngine, world.engine) for world in self._worlds]
        self._backend = self._engines[0].backend_for(self.num_envs)
        self._idle = np.random.default_rng(0)  # for a world that starts anew, and whose step goes unused

    def step(self, actions: Any) -> Any:
        if len(actions) != self.num_envs:
            raise WorldsimError(f"There must be {self.num_envs} actions, one a world, not {len(actions)}.")
        worlds, ended = self._worlds, self._autoreset_envs.tolist()
        for world in worlds:
            world.require_start()
        applied = np.array([world.applied(action) for world, action in zip(worlds, actions, strict=True)])
        rngs = (self._idle if skip else world.np_random for world, skip in zip(worlds, ended, strict=True))
        noise = np.concatenate([self._engines[0].noise(rng) for rng in rngs])
        before = np.concatenate([world.save().inner for world in worlds])
        windows, readings = self._backend.run((before, applied, noise))
        for engine, skip, *step in zip(
            self._engines, ended, windows[:, None], readings[:, None], strict=True
        ):
            engine.prepared = None if skip else (step[0], step[1])
        return super().step(actions)
