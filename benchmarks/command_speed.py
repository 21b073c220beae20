"""How long the commands take: to answer at all, and for a job beside merely stepping its world as often.

    python benchmarks/command_speed.py [--many DATASET] [--cpu]

It works in a temporary folder. Without --many, it records a dataset of 10,000 episodes there.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

from made_up_sources import Size, pictures, record

from worldsim.recorders import Dataset
from worldsim.recorders.console import print_table
from worldsim.sim import make_env
from worldsim.sim.evaluation.evaluate import evaluate_world
from worldsim.sim.ranking.evaluate import evaluate_policies
from worldsim.sim.rollout import record_rollouts

os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
from gym_pusht.envs import PushTEnv

WORLD, STEPS, EPISODES = "pusht", 200, (5, 50)
MANY, TURNS, QUICK = 10_000, 7, 0.5
fresh_names = (f"made-{number}" for number in count())


def cpu_time():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def seconds(clock, work):
    start = clock()
    work()
    return clock() - start


def command(program, *arguments):
    line = [Path(sys.executable).with_name(program), *map(str, arguments)]
    return partial(subprocess.run, line, check=True, capture_output=True)


def answers(timed, many):
    commands = {
        "python -c pass": command(Path(sys.executable).name, "-c", "pass"),
        "worldsim --help": command("worldsim", "--help"),
        "worldsim worlds": command("worldsim", "worlds"),
        "worldsim datasets (one, of 5 episodes)": command("worldsim", "datasets"),
        "worldsim datasets D (5 episodes)": command("worldsim", "datasets", "few"),
        f"worldsim datasets D ({len(Dataset(many)):,} episodes)": command("worldsim", "datasets", many),
        "worldsim-export --help": command("worldsim-export", "--help"),
    }
    taken = {name: statistics.median(timed(work) for _ in range(TURNS)) for name, work in commands.items()}
    rows = [(name, f"{value:.2f}", "yes" if value < QUICK else "NO") for name, value in taken.items()]
    print_table(("Command", "Seconds", f"Under {QUICK} s"), rows)


def step_through(env, scripts):
    for seed, actions in enumerate(scripts):
        env.reset(seed=seed)
        for action in actions:
            env.step(action)


def jobs(timed, episodes):
    """Each row ends with how many times the job steps through the episodes."""
    played, world, sizes = f"play-{episodes}", make_env(WORLD), ("--episodes", episodes, "--steps", STEPS)
    record_rollouts(make_env("physics:pusht"), "play", played, episodes, STEPS + 1, seed=5000)
    scripts = [episode.read("action")[:STEPS] for episode in Dataset(played)]
    bare = [timed(partial(step_through, env, scripts)) for env in (world, PushTEnv("pixels_agent_pos"))]
    work = {
        "rollout": (
            command("worldsim", "rollout", WORLD, *sizes, "--dataset", next(fresh_names)),
            partial(record_rollouts, world, "play", next(fresh_names), episodes, STEPS),
            1,
        ),
        "eval-world": (
            command("worldsim", "eval-world", WORLD, played, *sizes),
            partial(evaluate_world, world, played, steps=STEPS),
            2,  # once with the actions shuffled
        ),
        "eval-policy": (
            command("worldsim", "eval-policy", WORLD, "--policy", "play", *sizes),
            partial(evaluate_policies, world, ["play"], episodes=episodes, steps=STEPS),
            1,
        ),
    }
    for name, (typed, called, runs) in work.items():
        figures = timed(typed), timed(called), *(runs * value for value in bare)
        yield name, f"{episodes} × {STEPS}", *(f"{value:.2f}" for value in figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--many", type=Path, help="a dataset of many episodes, to list")
    parser.add_argument("--cpu", action="store_true", help="CPU time instead of wall time, on a busy machine")
    options = parser.parse_args()
    timed = partial(seconds, cpu_time if options.cpu else time.perf_counter)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WORLDSIM_HOME"] = str(Path(folder, "home"))
        many, size = options.many or Path(folder, "many"), Size(MANY, 1, height=8, width=8)
        if not options.many:
            record(many, size, pictures(size))
        record_rollouts(make_env(WORLD), "play", "few", 5, 20)  # the world is compiled, too
        answers(timed, many.absolute())
        rows = sorted((row for episodes in EPISODES for row in jobs(timed, episodes)), key=lambda row: row[0])
        print("\nSeconds. From Python, the world is open and the modules are imported.")
        print_table(("Job", "Steps", "Command", "Python", f"Stepping {WORLD}", "Stepping gym-pusht"), rows)


if __name__ == "__main__":
    main()
