"""`worldsim eval-policy`, for scripts."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from itertools import product
from pathlib import Path

from worldsim.recorders import Recorder, WorldsimError
from worldsim.recorders.console import Progress, no_progress
from worldsim.recorders.files import storable, write_record
from worldsim.recorders.home import DATASET_FILE, dataset_path, recall, remember, typed_path
from worldsim.sim.catalogue import make_env
from worldsim.sim.policies.faults import Fault
from worldsim.sim.policies.opening import check_policy
from worldsim.sim.policies.source import PolicyLike, PolicySource
from worldsim.sim.ranking.real_scores import read_real_scores
from worldsim.sim.ranking.report import Evaluation, write_report
from worldsim.sim.ranking.starts import RecordedStarts, SeededStarts
from worldsim.sim.ranking.trials import (
    MOST_POLICIES,
    MOST_STARTS,
    MOST_TRIALS,
    TRIALS,
    Arena,
    Trial,
    Trials,
    read_trials,
)
from worldsim.sim.reports.folder import new_folder
from worldsim.sim.rollout.cluster import Workers, connected, run_jobs
from worldsim.sim.rollout.recording import Outcome, keep
from worldsim.sim.rollout.runner import Job, Refusal
from worldsim.sim.world import World

OnFault = Callable[[str, Fault], object]  # hears the policy's name
ROLLOUTS = ("rollouts", "rollouts-2")  # in the report's folder, for each world
SCRIPTS_DIFFER = "Each world has its own scripts, so play and demonstrator may be other policies in the two."


def evaluate_policies(
    world: World | str | Path,
    policies: Sequence[PolicyLike] | Mapping[str, PolicyLike],
    output: str | Path | None = None,
    *,
    episodes: int | None = None,
    steps: int = 300,
    seed: int = 0,
    starts: str | Path | None = None,
    cameras: str | None = None,
    against: World | str | Path | None = None,
    real: str | Path | None = None,
    dataset: str | Path | None = None,
    videos: bool = True,
    workers: Workers | None = None,
    progress: Progress = no_progress,
    on_fault: OnFault = lambda policy, fault: None,
) -> Evaluation:
    """Run each policy from the same starts, and write a report to `output`, or to a new numbered folder."""
    if steps < 1 or seed < 0 or (episodes is not None and episodes < 1):
        raise WorldsimError("Steps and episodes must be at least 1, and the seed at least 0.")
    sources, workers = _sources(policies), workers or Workers()
    names = [source.name for source in sources]
    scores = None if real is None else read_real_scores(typed_path(real), names)
    worlds = _worlds(world, against)
    chosen = (
        SeededStarts(worlds, episodes, seed)
        if starts is None
        else RecordedStarts(worlds[0], starts, episodes, seed, cameras)
    )
    if chosen.count > MOST_STARTS or chosen.count * len(sources) > MOST_TRIALS:
        raise WorldsimError(f"The most is {MOST_STARTS:,} starts, and {MOST_TRIALS:,} episodes in a world.")
    workers.require_room(worlds[0], steps)
    for opened, source in product(worlds, sources):
        check_policy(opened, source)
    places = [ROLLOUTS[0] if dataset is None else _own_dataset(dataset), ROLLOUTS[1]]
    stem = f"{Path(worlds[0].origin.world or 'world').name}-policies"
    with new_folder(output, stem) as folder, connected(workers) as workers, _last_dataset_kept():
        record = Trials(
            policies=names,
            starts=chosen.count,
            starts_from=storable(chosen.about),
            steps=steps,
            arenas=[],
            real=scores,
            notes=chosen.notes
            + [SCRIPTS_DIFFER] * (len(worlds) > 1 and any(s.kind == "script" for s in sources)),
        )
        try:
            for opened, place in zip(worlds, places, strict=False):
                jobs = (Job(s, steps, True, *start) for s in sources for start in chosen.for_world(opened))
                record.arenas.append(arena := Arena.of(opened, place))
                with closing(_run(opened, jobs, folder / place, workers)) as outcomes:
                    _fill(arena, record, outcomes, progress, on_fault)
        except BaseException:
            record.notes.append("The evaluation was cut short, so some episodes are missing.")
            raise
        finally:
            if arenas := [arena for arena in record.arenas if arena.has_rollouts]:
                write_record(folder / TRIALS, record.model_copy(update={"arenas": arenas}))
        return write_report(folder, record, videos, progress)


def update_report(
    report: str | Path, real: str | Path | None = None, videos: bool = True, progress: Progress = no_progress
) -> Evaluation:
    """Write a report again, with its rollouts' present labels and any real scores. No policy runs."""
    folder = typed_path(report)
    record = read_trials(folder := folder.parent if folder.is_file() else folder)
    if not os.access(folder, os.W_OK):
        raise WorldsimError(f"Cannot write in {folder}. Update a copy of it.")
    if real is not None:
        record = record.model_copy(update={"real": read_real_scores(typed_path(real), record.policies)})
        write_record(folder / TRIALS, record)
    return write_report(folder, record, videos, progress)


def _sources(policies: Sequence[PolicyLike] | Mapping[str, PolicyLike]) -> list[PolicySource]:
    if not 1 <= len(policies) <= MOST_POLICIES:
        raise WorldsimError(f"Give 1 to {MOST_POLICIES} policies, each with --policy, not {len(policies)}.")
    if isinstance(policies, Mapping):
        return [
            PolicySource.of(policy).model_copy(update={"name": name}) for name, policy in policies.items()
        ]
    sources = list(map(PolicySource.of, policies))
    [(name, times)] = Counter(source.name for source in sources).most_common(1)
    if times > 1:
        raise WorldsimError(f"Two policies are called {name!r}. Name them: --policy NAME=POLICY")
    return sources


def _worlds(*given: World | str | Path | None) -> list[World]:
    worlds = [world if isinstance(world, World) else make_env(world) for world in given if world is not None]
    if difference := worlds[0].data_spec.difference(worlds[-1].data_spec):
        raise WorldsimError(f"The two worlds cannot run the same policies: {difference}.")
    return worlds


def _own_dataset(name: str | Path) -> str:
    if ((path := dataset_path(name)) / DATASET_FILE).exists():
        raise WorldsimError(f"There is a dataset at {path} already. Rollouts go to a new one.")
    if storable(str(path)) != str(path):
        raise WorldsimError(f"A report cannot name {path}, which is not UTF-8. Choose another --dataset.")
    return str(path)


@contextmanager
def _last_dataset_kept() -> Iterator[None]:
    """`worldsim-export` alone must go on meaning the demonstrations."""
    last = recall("dataset")
    try:
        yield
    finally:
        if last is not None:
            remember("dataset", last)


def _run(world: World, jobs: Iterator[Job], place: Path, workers: Workers) -> Generator[Outcome, None, None]:
    """The dataset is made at the first step, so that a policy which never works leaves nothing behind."""
    with ExitStack() as stack:
        recorder = cache(lambda: stack.enter_context(Recorder(place, world.data_spec)))
        for events in stack.enter_context(closing(run_jobs(world, jobs, workers))):
            yield keep(events, recorder, world.description.task, cut_short_too=True)


def _fill(
    arena: Arena, record: Trials, outcomes: Iterator[Outcome], progress: Progress, on_fault: OnFault
) -> None:
    planned, stage = list(product(record.policies, range(record.starts))), f"Running in {arena.world}"
    progress(stage, 0)
    for (policy, start), outcome in zip(planned, outcomes, strict=True):
        ending = outcome.ending
        trial = Trial(
            policy=policy,
            start=start,
            episode=outcome.episode,
            steps=outcome.steps,
            score=outcome.score,
            success=outcome.success if arena.has_goal or ending else None,
            broke_down=outcome.broke_down,
            fault=ending if isinstance(ending, Fault) else None,
            refusal=ending.reason if isinstance(ending, Refusal) else None,
        )
        arena.trials.append(trial)
        if trial.fault:
            on_fault(policy, trial.fault)
        progress(stage, len(arena.trials) / len(planned))
    if not arena.has_rollouts:
        first = arena.trials[0]
        reason = first.fault.reason if first.fault else first.refusal
        raise WorldsimError(f"No episode in {arena.world} took a step. {reason}")
