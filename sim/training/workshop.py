"""The folder of an unfinished training, and its clock. Both outlive a kill."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from worldsim.recorders import WorldsimError
from worldsim.recorders.console import Progress
from worldsim.recorders.files import Record, is_vacant, read_record, write_record
from worldsim.recorders.framing import Framing
from worldsim.sim.learned.folder import CONFIG, UNFINISHED

NOTE_SECONDS = 2.0


class Plan(Record):
    """What must stay the same for a run to carry on."""

    episodes: str  # a hash of their ids and trims
    framing: Framing
    preset: str
    seed: int


class Ledger(Record):
    plan: Plan
    seconds: float  # spent so far


class Workshop:
    def __init__(
        self, folder: Path, ledger: Ledger, seconds: float, began: float, progress: Progress
    ) -> None:
        self.folder, self.seconds = folder, seconds
        self._plan, self._progress = ledger.plan, progress
        self._began, self._noted = began - ledger.seconds, time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        return max(self.seconds - self.spent, 0)

    def reporter(self, stage: str) -> Callable[[float], None]:
        def report(done: float) -> None:
            self._progress(stage, done)
            if time.monotonic() - self._noted > NOTE_SECONDS:
                write_record(self.folder / "ledger.json", Ledger(plan=self._plan, seconds=self.spent))
                self._noted = time.monotonic()

        return report


@contextmanager
def open_workshop(
    output: Path, plan: Plan, seconds: float, began: float, progress: Progress
) -> Iterator[Workshop]:
    """It is removed once the world is made, and when the data is refused."""
    folder = output / UNFINISHED
    record, is_new = folder / "ledger.json", not output.exists()
    if (output / CONFIG).exists():
        raise WorldsimError(f"{output} already holds a world. Choose another --output.")
    if not record.is_file() and not is_vacant(output):
        raise WorldsimError(
            f"{output} holds something other than an unfinished world. Choose another --output."
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise WorldsimError(f"Another training is running in {output}.") from None
    resumed = record.is_file()
    try:
        with lock:
            ledger = read_record(record, Ledger) if resumed else Ledger(plan=plan, seconds=0)
            if changed := [name for name, value in plan if value != getattr(ledger.plan, name)]:
                raise WorldsimError(
                    f"The unfinished training in {output} differs in its {changed[0]}. "
                    "Run it as before, or choose another --output."
                )
            write_record(record, ledger)
            yield Workshop(folder, ledger, seconds, began, progress)
    except WorldsimError:
        if not resumed:
            shutil.rmtree(folder)
            if is_new:
                with suppress(OSError):
                    output.rmdir()
        raise
    shutil.rmtree(folder)
