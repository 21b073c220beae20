"""An export in a process of its own, with progress and cancelling."""

from concurrent.futures import CancelledError
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from worldsim.app.process import Died, Process, Refused, Wake


class Finished(NamedTuple):
    path: Path
    report: list[str]


class ExportJob:
    """`options` are those of `export_dataset`."""

    def __init__(self, dataset: Path, options: dict[str, Any], wake: Wake) -> None:
        self.stage, self.done = "Starting", 0.0
        self.finished: Finished | None = None
        self.failure: str | None = None
        self._process = Process(_export, (dataset, options), wake)

    @property
    def running(self) -> bool:
        return not self.finished and not self.failure

    def cancel(self) -> None:
        self._process.send("cancel")

    def poll(self) -> None:
        for message in self._process.receive():
            if not self.running:
                break
            if isinstance(message, Finished):
                self.finished = message
            elif isinstance(message, Refused):
                self.failure = message.reason
            elif isinstance(message, Died):
                self.failure = f"The export stopped: {message.reason.rstrip('.')}. The dataset is unchanged."
            else:
                self.stage, self.done = message

    def close(self) -> None:
        self.cancel()
        self._process.wait(10)  # for it to clear its draft away
        self._process.close()


def _export(connection: Connection, dataset: Path, options: dict[str, Any]) -> None:
    from worldsim.exporters import export_dataset

    def progress(stage: str, done: float) -> None:
        if connection.poll():
            raise CancelledError(connection.recv())
        connection.send((stage, done))

    try:
        export = export_dataset(dataset, progress=progress, **options)
    except CancelledError:
        connection.send(Refused("Cancelled. Nothing was written."))
    else:
        connection.send(Finished(export.path, export.report()))
