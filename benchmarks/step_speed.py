"""One whole step of `pusht`, picture included, beside gym-pusht's own; and the same after a long run."""

import os
import statistics
import time
from itertools import cycle, islice

import psutil

from worldsim.recorders.console import print_table
from worldsim.sim import make_env
from worldsim.sim.rollout import run

os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
from gym_pusht.envs import PushTEnv

STEPS, SEEDS, LONG_RUN = 300, range(20), 60_000


def scripted_actions(seed):
    scene = make_env("physics:pusht")
    observation, _ = scene.reset(seed=seed)
    return observation, [step.action for step in islice(run(scene, scene.play(), observation), STEPS)]


def microseconds(env, actions):
    start = time.perf_counter()
    for action in actions:
        env.step(action)
    return (time.perf_counter() - start) / len(actions) * 1e6


def main():
    ours, peer = make_env("pusht"), PushTEnv(obs_type="pixels_agent_pos")
    times = {"worldsim pusht": [], "gym-pusht": []}
    for seed in SEEDS:  # in turns, from the same starts, with the same actions
        observation, actions = scripted_actions(seed)
        ours.reset(seed=seed, options={"observation": observation})
        peer.reset(seed=seed)
        for series, env in zip(times.values(), (ours, peer), strict=True):
            series.append(microseconds(env, actions))
    typical = {name: statistics.median(series) for name, series in times.items()}
    rows = [
        (name, f"{t:.0f}", f"{1e6 / t:.0f}", f"{typical['gym-pusht'] / t:.1f}") for name, t in typical.items()
    ]
    print(f"Back end: {ours.origin.backend}")
    print_table(("World", "µs a step", "Steps a second", "Ratio"), rows)

    worlds, memory = {60: ours, LONG_RUN: make_env("pusht")}, {}
    for age, world in worlds.items():
        world.reset(seed=0)
        for action in islice(cycle(actions), age):
            world.step(action)
        memory[age] = psutil.Process().memory_info().rss / 2**20
    marks = {age: world.snapshot() for age, world in worlds.items()}
    times = {age: [] for age in worlds}
    for _ in range(30):  # in turns, since the machine's own speed drifts
        for age, world in worlds.items():
            world.restore(marks[age])
            times[age].append(microseconds(world, actions))
    rows = [(age, f"{statistics.median(times[age]):.0f}", f"{memory[age]:.1f}") for age in worlds]
    print()
    print_table(("From step", "µs a step", "Memory, MiB"), rows)


if __name__ == "__main__":
    main()
