"""A step of `make_vec_env("pusht", n)`, pictures included, beside Gymnasium's batch of gym-pusht."""

import os
import statistics
import time
from functools import partial

import numpy as np
from gymnasium.vector import SyncVectorEnv
from step_speed import scripted_actions

from worldsim.recorders.console import print_table
from worldsim.sim import make_env, make_vec_env

os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
from gym_pusht.envs import PushTEnv

SIZES, STEPS, TURNS = (8, 64), 20, 5


def microseconds(batch, actions):
    start = time.process_time()
    for row in actions:
        batch.step(row)
    return (time.process_time() - start) / np.prod(actions.shape[:2]) * 1e6


def main():
    scene, rows = make_env("physics:pusht"), []
    scripts = np.array([scripted_actions(scene, seed, STEPS * TURNS)[1] for seed in range(min(SIZES))])
    for size in SIZES:
        actions = np.tile(scripts, (size // len(scripts), 1, 1)).swapaxes(0, 1)
        batches = make_vec_env("pusht", size), SyncVectorEnv([partial(PushTEnv, "pixels_agent_pos")] * size)
        for batch in batches:
            batch.reset(seed=0)
        turns = [[microseconds(batch, part) for batch in batches] for part in np.split(actions, TURNS)]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        rows.append((size, f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}"))
    print_table(("Worlds", "pusht, µs each", "gym-pusht, µs each", "Ratio"), rows)


if __name__ == "__main__":
    main()
