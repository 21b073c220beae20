"""What happened in an evaluation. Every figure of its report is worked out from this and the labels."""

from pathlib import Path
from typing import Self

from worldsim.recorders import Dataset, WorldsimError
from worldsim.recorders.files import Record, read_record
from worldsim.sim.policies.faults import Fault
from worldsim.sim.world import World

TRIALS = "trials.json"
MOST_POLICIES, MOST_STARTS, MOST_TRIALS = 50, 10_000, 100_000  # the last is for each world
LARGEST_TRIALS = 200_000_000  # bytes


class Trial(Record):
    policy: str
    start: int  # counted from 0
    episode: str | None  # its id in the rollouts; None if it took no step
    steps: int
    score: float  # the best of any step
    success: bool | None
    broke_down: bool = False  # the world did
    fault: Fault | None = None
    refusal: str | None = None  # why the world could not start there


class Arena(Record):
    """One world's part."""

    world: str
    weights: str | None
    dataset: str  # of its rollouts: a path from the report's folder
    has_goal: bool  # it tells a success itself
    trials: list[Trial]

    @classmethod
    def of(cls, world: World, dataset: str) -> Self:
        name, has_goal = world.origin.world or "world", world.data_spec.success_score is not None
        return cls(world=name, weights=world.origin.weights, dataset=dataset, has_goal=has_goal, trials=[])

    @property
    def has_rollouts(self) -> bool:
        return any(trial.episode for trial in self.trials)

    @property
    def scored(self) -> bool:
        return self.has_goal or any(trial.score for trial in self.trials)

    def labelled(self, rollouts: Dataset) -> list[Trial]:
        """With the labels that the rollouts have now, and without those that were removed."""
        episodes, kept = {episode.id: episode for episode in rollouts.all_episodes}, []
        for trial in self.trials:
            episode = episodes.get(trial.episode or "")
            if trial.episode is None:
                kept.append(trial)
            elif episode is not None and not episode.removed:
                kept.append(trial.model_copy(update={"success": episode.success}))
        return kept


class RealScore(Record):
    value: float
    rows: int  # of the file, which were averaged


class RealScores(Record):
    file: str
    of_success: bool  # they are success rates, not scores
    policies: dict[str, RealScore]
    others: list[str]  # names in it that are of no policy here


class Trials(Record):
    version: int = 1
    policies: list[str]
    starts: int
    starts_from: str
    steps: int
    arenas: list[Arena]
    real: RealScores | None = None
    notes: list[str]


def read_trials(folder: Path) -> Trials:
    if not (folder / TRIALS).is_file():
        raise WorldsimError(f"{folder} is not a report of eval-policy: it has no {TRIALS}.")
    return read_record(folder / TRIALS, Trials, LARGEST_TRIALS)
