"""Keeping rollouts as a dataset."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from worldsim.recorders import Origin, Recorder, WorldsimError
from worldsim.recorders.console import Progress, no_progress
from worldsim.sim.policies.faults import Fault
from worldsim.sim.policies.opening import check_policy
from worldsim.sim.policies.source import PolicyLike, PolicySource
from worldsim.sim.rollout.cluster import Workers, connected, run_jobs
from worldsim.sim.rollout.runner import Event, Job, Refusal, Step
from worldsim.sim.world import World

TOLD_EVERY = 250  # steps of a long episode


class Outcome(NamedTuple):
    episode: str | None  # its id, if it was kept
    steps: int
    score: float  # the best of any step
    success: bool  # at any step
    broke_down: bool  # the world did
    ending: Fault | Refusal | None


def keep(
    events: Iterable[Event], recorder: Callable[[], Recorder], task: str, cut_short_too: bool
) -> Outcome:
    """Record one episode. The recorder is not asked for before a step. A fault is a failure in any world."""
    origin, ending, scores, success, broke_down = None, None, list[float](), False, False
    for event in events:
        if isinstance(event, Step):
            if not scores:
                recorder().start(task, origin)
            recorder().add(event.observation, event.action, event.score, event.alarm)
            scores.append(event.score)
            success |= event.success
            broke_down |= event.alarm == "picture"
        elif isinstance(event, Origin):
            origin = event
        else:
            ending = event
    episode = None
    if scores and (cut_short_too or ending is None):
        judged = ending is not None or recorder().dataset.spec.success_score is not None
        episode = recorder().save(success if judged else None)
        recorder().check()
    elif scores:
        recorder().discard()
    return Outcome(episode, len(scores), max(scores, default=0.0), success, broke_down, ending)


def record_rollouts(
    world: World,
    policy: PolicyLike,
    dataset: str | Path,
    episodes: int,
    steps: int,
    seed: int | None = None,
    progress: Progress = no_progress,
    *,
    until_success: bool = False,
    workers: Workers | None = None,
    on_fault: Callable[[int, Fault], object] | None = None,
) -> tuple[Path, int]:
    """Record episodes from consecutive seeds. Returns the dataset's folder and the number of successes.

    An episode that the policy's fault ends is left out. `on_fault` hears its seed; without it, that raises.
    """
    if episodes < 1 or steps < 1 or (seed or 0) < 0:
        raise WorldsimError("Steps and episodes must be at least 1, and the seed at least 0.")
    source, workers, successes = PolicySource.of(policy), workers or Workers(), 0
    task = source.task or world.description.task
    check_policy(world, source)
    workers.require_room(world, steps)
    with connected(workers) as workers, Recorder(dataset, world.data_spec) as recorder:
        if seed is None:  # running the command again adds new episodes, not copies
            used = (e.origin.seed for e in recorder.dataset.all_episodes if e.origin.seed is not None)
            seed = max(used, default=-1) + 1
        jobs = (Job(source, steps, until_success, seed + index) for index in range(episodes))
        with closing(run_jobs(world, jobs, workers)) as results:
            for index, events in enumerate(results):
                told = _told(events, progress, index * steps, episodes * steps)
                outcome = keep(told, lambda: recorder, task, cut_short_too=False)
                if not isinstance(fault := outcome.ending, Fault):
                    successes += outcome.success
                elif on_fault is None or fault.kind == "not opened":
                    raise WorldsimError(fault.reason)
                else:
                    on_fault(seed + index, fault)
                progress("Recording", (index + 1) / episodes)
    return recorder.dataset.path, successes


def _told(events: Iterable[Event], progress: Progress, before: int, total: int) -> Iterator[Event]:
    for step, event in enumerate(events):
        if step and step % TOLD_EVERY == 0:
            progress("Recording", (before + step) / total)
        yield event
