"""The folder of an unfinished training, and its clock. Both outlive a kill."""

import math
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from accelerate import Accelerator

from worldsim.recorders import WorldsimError
from worldsim.recorders.console import Progress
from worldsim.recorders.files import Record, file_lock, is_vacant, read_record, storable, write_record
from worldsim.recorders.framing import Framing
from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array
from worldsim.sim.description import Description
from worldsim.sim.grid.design import GridDesign
from worldsim.sim.learned.folder import CONFIG, UNFINISHED, Limits
from worldsim.sim.particles.design import Design
from worldsim.sim.training.optimise import Course, optimise
from worldsim.sim.worldcam.design import PosedDesign

NOTE_SECONDS = 2.0
LEDGER, CHECKPOINT = "ledger.json", ".checkpoint"


class Plan(Record):
    """What must stay the same for a run to carry on."""

    episodes: str  # a hash of their ids and trims
    framing: Framing
    preset: str
    seed: int
    parent: str | None  # a hash of the weights that are fine-tuned
    steps: int | None  # of each stage, where the clock does not end them


class Ledger(Record):
    plan: Plan
    seconds: float  # spent so far


class Voice(NamedTuple):
    progress: Progress
    say: Callable[[str], None]


class Trained(NamedTuple):
    """What a family's training hands back."""

    description: Description
    design: Design | GridDesign | PosedDesign
    weights: Mapping[str, Array]
    limits: Limits
    preview: Frame
    episodes: int  # that it learned from
    steps: int
    scorecard: dict[str, float]


class Workshop:
    def __init__(
        self, folder: Path, ledger: Ledger, seconds: float, began: float, crew: Accelerator, voice: Voice
    ) -> None:
        self.folder, self.seconds, self.crew, self.plan = folder, seconds, crew, ledger.plan
        self.say, self._progress = voice.say, voice.progress
        self._began, self._noted = began - ledger.seconds, time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        return self.until(1)

    def until(self, share: float) -> float:
        """Seconds from now to that share of the whole time."""
        return max(share * self.seconds - self.spent, 0)

    def reporter(self, stage: str) -> Callable[[float], None]:
        def report(done: float) -> None:
            self._progress(stage, done)
            if self.crew.is_main_process and time.monotonic() - self._noted > NOTE_SECONDS:
                write_record(self.folder / LEDGER, Ledger(plan=self.plan, seconds=self.spent))
                self._noted = time.monotonic()

        return report

    def teach(self, stage: str, course: Course) -> None:
        course = course._replace(seed=self.plan.seed)
        if self.plan.steps:
            course = course._replace(seconds=math.inf, steps=self.plan.steps)
        standing = optimise(
            course, self.crew, self.folder / f"{stage.lower()}{CHECKPOINT}", self.reporter(stage)
        )
        if standing.diverged:
            kept = "best weights on held-out play" if course.exam else "last sound weights"
            self.say(f"{stage} diverged at step {standing.step}. That stage stopped, and kept its {kept}.")


def unfinished_plan(output: Path) -> Plan | None:
    record = output / UNFINISHED / LEDGER
    return read_record(record, Ledger).plan if record.is_file() else None


def require_room(output: Path) -> None:
    if (output / CONFIG).exists():
        raise WorldsimError(f"{output} already holds a world. Choose another --output.")
    if not unfinished_plan(output) and not is_vacant(output):
        raise WorldsimError(
            f"{output} holds something other than an unfinished world. Choose another --output."
        )
    if storable(str(output)) != str(output):
        raise WorldsimError(f"{output} is not UTF-8, which TensorBoard needs. Choose another --output.")
    nearest = next(folder for folder in (output, *output.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise WorldsimError(f"{nearest} is not a folder that you can write in. Choose another --output.")


@contextmanager
def open_workshop(
    output: Path, plan: Plan, seconds: float, began: float, crew: Accelerator, voice: Voice
) -> Iterator[Workshop]:
    folder = output / UNFINISHED
    with ExitStack() as stack:
        if crew.is_main_process:
            stack.enter_context(_claimed(output, plan))
        crew.wait_for_everyone()
        if not (folder / LEDGER).is_file():
            raise WorldsimError(f"{output} must be a folder that all the machines share.")
        yield Workshop(folder, read_record(folder / LEDGER, Ledger), seconds, began, crew, voice)


@contextmanager
def _claimed(output: Path, plan: Plan) -> Iterator[None]:
    """The workshop is removed once the world is made, and when the data is refused before any is learned."""
    folder, is_new = output / UNFINISHED, not output.exists()
    require_room(output)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = file_lock(folder / ".lock").acquire(blocking=False)
    except TimeoutError:
        raise WorldsimError(f"Another training is running in {output}.") from None
    earlier = unfinished_plan(output)
    try:
        with lock:
            if not earlier:
                write_record(folder / LEDGER, Ledger(plan=plan, seconds=0))
            elif changed := [name for name, value in plan if value != getattr(earlier, name)]:
                raise WorldsimError(
                    f"The unfinished training in {output} differs in its {changed[0]}. "
                    "Run it as before, or choose another --output."
                )
            yield
    except WorldsimError:
        if not earlier and not any(folder.glob(f"*{CHECKPOINT}")):
            shutil.rmtree(folder)
            if is_new:
                with suppress(OSError):
                    output.rmdir()
        raise
    shutil.rmtree(folder, ignore_errors=True)  # the world is made, whoever still holds a file open
