"""Running a policy in a world and recording it."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from worldsim.recorders import Recorder, WorldsimError
from worldsim.recorders.console import Progress, no_progress
from worldsim.recorders.episode import Alarm
from worldsim.recorders.spec import Observation, Vector
from worldsim.sim.catalogue import WATCHING_SCRIPTS
from worldsim.sim.policies import Policy, explorer
from worldsim.sim.scenes.scene import Scene
from worldsim.sim.scenes.scripts import WatchingPolicy
from worldsim.sim.world import World


class Step(NamedTuple):
    observation: Observation  # what the policy saw
    action: Vector
    score: float
    success: bool
    alarm: Alarm


def run(world: World, policy: Policy, observation: Observation) -> Iterator[Step]:
    """Steps without end, from a world that has just been reset."""
    getattr(policy, "reset", lambda: None)()
    while True:
        chunk = np.atleast_2d(policy(observation))
        if not len(chunk):
            raise WorldsimError("The policy returned no action.")
        for action in map(world.applied, chunk):
            seen = observation
            observation, score, success, _, info = world.step(action)
            yield Step(seen, action, score, success, info["alarm"])


def record_episode(
    world: World, policy: Policy, driver: str, recorder: Recorder, seed: int, steps: int
) -> bool:
    """Record one episode, and say whether the task was done at any step of it."""
    observation, _ = world.reset(seed=seed)
    recorder.start(world.description.task, world.origin.model_copy(update={"driver": driver}))
    success = False
    try:
        for step in islice(run(world, policy, observation), steps):
            recorder.add(step.observation, step.action, step.score, step.alarm)
            success |= step.success
    except WorldsimError:  # a policy that breaks leaves no half episode
        recorder.discard()
        raise
    recorder.save(success if world.data_spec.success_score is not None else None)
    recorder.check()
    return success


def named_policy(world: World, name: str) -> Policy:
    """A learned world can use the scripts of the scene that it was trained on, if they only watch."""
    if isinstance(world, Scene):
        policies = {"play": world.play, "demonstrator": world.demonstrator}
    else:
        scripts = WATCHING_SCRIPTS.get(world.data_spec.robot_type, {})
        policies = {"play": partial(explorer, world)} | {
            policy: partial(_watching, script) for policy, script in scripts.items()
        }
    if name not in policies:
        raise WorldsimError(
            f"There is no policy called {name!r} for this world. Use {' or '.join(policies)}."
        )
    return policies[name]()


def _watching(script: str) -> Policy:
    return WatchingPolicy(resolve_name(script))


def record_rollouts(
    world: World,
    policy_name: str,
    dataset: str | Path,
    episodes: int,
    steps: int,
    seed: int | None = None,
    progress: Progress = no_progress,
) -> tuple[Path, int]:
    """Record episodes from consecutive seeds. Returns the dataset's folder and the number of successes."""
    policy, successes = named_policy(world, policy_name), 0
    with Recorder(dataset, world.data_spec) as recorder:
        if seed is None:  # running the command again adds new episodes, not copies
            used = (e.origin.seed for e in recorder.dataset.all_episodes if e.origin.seed is not None)
            seed = max(used, default=-1) + 1
        for index in range(episodes):
            successes += record_episode(
                world, policy, f"scripted {policy_name}", recorder, seed + index, steps
            )
            progress("Recording", (index + 1) / episodes)
    return recorder.dataset.path, successes
