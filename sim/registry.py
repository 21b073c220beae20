"""The shipped worlds in Gymnasium's registry."""

from typing import TYPE_CHECKING

import gymnasium

from worldsim.recorders import WorldsimError
from worldsim.sim.catalogue import make_env, shipped_worlds
from worldsim.sim.vector import make_vec_env

if TYPE_CHECKING:
    from gymnasium.vector import SyncVectorEnv

    from worldsim.sim.world import World

SPELLINGS = {"pusht": "PushT"}


def register_worlds() -> None:
    for name in shipped_worlds():
        gymnasium.register(
            f"worldsim/{SPELLINGS.get(name, name.title())}-v0",
            entry_point=f"{__name__}:one",
            vector_entry_point=f"{__name__}:many",
            kwargs={"name": name},
        )


def one(name: str, render_mode: str | None = None) -> "World":
    _require_pictures(render_mode)
    return make_env(name)


def many(
    name: str, num_envs: int, max_episode_steps: int | None = None, render_mode: str | None = None
) -> "SyncVectorEnv":
    _require_pictures(render_mode)
    return make_vec_env(name, num_envs, max_episode_steps)


def _require_pictures(render_mode: str | None) -> None:
    if render_mode not in (None, "rgb_array"):
        raise WorldsimError(f"A world renders as 'rgb_array', not {render_mode!r}. `worldsim gui` shows one.")
