"""Many copies of a world as one Gymnasium vector environment."""

from functools import partial
from pathlib import Path
from typing import Any

from gymnasium import Env
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import TimeLimit

from worldsim.recorders import WorldsimError
from worldsim.sim.catalogue import make_env

MOST_WORLDS = 4096


def make_vec_env(name: str | Path, n: int, max_episode_steps: int | None = None) -> SyncVectorEnv:
    """A world that has ended starts anew on its next step. Copies of a learned one share its weights."""
    from worldsim.sim.learned.batch import Batch, can_batch, twin
    from worldsim.sim.learned.world import LearnedWorld

    if not 1 <= n <= MOST_WORLDS:
        raise WorldsimError(f"A vector environment holds 1 to {MOST_WORLDS} worlds, not {n}.")
    if max_episode_steps is not None and max_episode_steps < 1:
        raise WorldsimError(f"max_episode_steps must be at least 1, not {max_episode_steps}.")
    first = make_env(name)

    def world(index: int) -> Env[Any, Any]:
        made = twin(first) if isinstance(first, LearnedWorld) else make_env(name) if index else first
        return TimeLimit(made, max_episode_steps) if max_episode_steps else made

    return (Batch if can_batch(first) else SyncVectorEnv)([partial(world, index) for index in range(n)])
