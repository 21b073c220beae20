"""A take: the part of a run that goes to the dataset."""

from worldsim.app.teleop.run import Run
from worldsim.app.teleop.worker import Stepped
from worldsim.recorders import Recorder


class Take:
    """Row t of the recorder is step `first + t` of the run. Each change goes to the recorder first."""

    def __init__(self, recorder: Recorder, run: Run, task: str) -> None:
        recorder.start(task, run.origin, run.actions, run.start)
        self.recorder, self.run = recorder, run
        self.first = len(run)
        run.begin_take()

    def __len__(self) -> int:
        return len(self.run) - self.first

    @property
    def broken(self) -> bool:
        return bool(self.run.breakdowns) and self.run.breakdowns[-1] >= self.first

    def add(self, stepped: Stepped, driver: str) -> None:
        seen, after = self.run.present, stepped.moment
        assert seen
        self.recorder.add(seen.observation, stepped.applied, after.score, after.alarm, driver)
        self.run.add(stepped)

    def cut(self, step: int) -> None:
        self.recorder.rewind(step - self.first)
        self.run.cut(step)
