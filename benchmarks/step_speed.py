"""Opening and stepping every shipped world, beside its physics scene. A step includes its pictures.

First come `pusht` beside gym-pusht itself, and the same after a long run.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice

import psutil
from platformdirs import user_cache_path

from worldsim.recorders.console import print_table
from worldsim.sim import make_env
from worldsim.sim.catalogue import shipped_worlds
from worldsim.sim.rollout import run

os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
from gym_pusht.envs import PushTEnv

STEPS, SEEDS, LONG_RUN = 300, range(10), 60_000
SCENE_STEPS, SCENE_SEEDS = 100, range(3)
OPEN = """
import pathlib, sys, platformdirs
platformdirs.user_cache_path = lambda name: pathlib.Path(sys.argv[2])
from worldsim.sim import make_env
make_env(sys.argv[1]).reset(seed=0)
"""


def scripted_actions(scene, seed, steps=STEPS):
    observation, _ = scene.reset(seed=seed)
    return observation, [step.action for step in islice(run(scene, scene.play(), observation), steps)]


def seconds_to_open(name, cache):
    """From a new process's start to its first picture."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", OPEN, name, cache], check=True)
    return time.perf_counter() - start


def microseconds(env, actions):
    start = time.perf_counter()
    for action in actions:
        env.step(action)
    return (time.perf_counter() - start) / len(actions) * 1e6


def steps_a_second(world, scene):
    """Of each, in turns, from the same starts and with the same scripted play."""
    times = []
    for seed in SCENE_SEEDS:
        observation, actions = scripted_actions(scene, seed, SCENE_STEPS)
        world.reset(seed=seed, options={"observation": observation})
        scene.reset(seed=seed)
        times.append([microseconds(env, actions) for env in (world, scene)])
    return [1e6 / statistics.mean(series) for series in zip(*times, strict=True)]


def world_table():
    rows = []
    for name in shipped_worlds():
        with tempfile.TemporaryDirectory() as cache:
            openings = [seconds_to_open(opened, cache) for opened in (name, name, f"physics:{name}")]
        world = make_env(name)
        ours, theirs = steps_a_second(world, make_env(f"physics:{name}"))
        first, later, scene = (f"{seconds:.1f}" for seconds in openings)
        speeds = f"{ours:.0f}", f"{ours / world.data_spec.rate:.1f}"
        rows.append((name, world.origin.backend, first, later, *speeds, scene, f"{theirs:.0f}"))
    own = "Back end", "First opening, s", "Later, s", "Steps a second", "Times its rate"
    print_table(("World", *own, "Scene: opening, s", "Steps a second"), rows)


def peer_table(ours, scene):
    peer = PushTEnv(obs_type="pixels_agent_pos")
    times = {"worldsim pusht": [], "gym-pusht": []}
    for seed in SEEDS:  # in turns, from the same starts, with the same actions
        observation, actions = scripted_actions(scene, seed)
        ours.reset(seed=seed, options={"observation": observation})
        peer.reset(seed=seed)
        for series, env in zip(times.values(), (ours, peer), strict=True):
            series.append(microseconds(env, actions))
    typical = {name: statistics.median(series) for name, series in times.items()}
    rows = [
        (name, f"{t:.0f}", f"{1e6 / t:.0f}", f"{typical['gym-pusht'] / t:.1f}") for name, t in typical.items()
    ]
    print_table(("World", "µs a step", "Steps a second", "Ratio"), rows)


def long_run_table(ours, actions):
    worlds, memory = {60: ours, LONG_RUN: make_env("pusht")}, {}
    for age, world in worlds.items():
        world.reset(seed=0)
        for action in islice(cycle(actions), age):
            world.step(action)
        memory[age] = psutil.Process().memory_info().rss / 2**20
    marks = {age: world.snapshot() for age, world in worlds.items()}
    times = {age: [] for age in worlds}
    for _ in range(15):  # in turns, since the machine's own speed drifts
        for age, world in worlds.items():
            world.restore(marks[age])
            times[age].append(microseconds(world, actions))
    rows = [(age, f"{statistics.median(times[age]):.0f}", f"{memory[age]:.1f}") for age in worlds]
    print_table(("From step", "µs a step", "Memory, MiB"), rows)


def main():
    seconds_to_open("pusht", user_cache_path("worldsim"))  # compiling here would leave torch in the memory
    ours, scene = make_env("pusht"), make_env("physics:pusht")
    peer_table(ours, scene)
    print()
    long_run_table(ours, scripted_actions(scene, 0)[1])  # before other worlds add to the memory
    print()
    world_table()


if __name__ == "__main__":
    main()
