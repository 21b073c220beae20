"""Working through frames on every core, with progress and cancelling."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from threading import Lock
from typing import TypeVar

from worldsim.recorders.console import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")
CORES = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 16)


class Workers:
    """Threads suffice, as the codecs release the GIL. `progress` is only called on the caller's thread."""

    def __init__(self, stage: str, total: int, progress: Progress) -> None:
        self._stage, self._total, self.report = stage, total, progress
        self._done = 0
        self._counting = Lock()
        self._stopped = False

    def counted(self, items: Iterable[Item]) -> Iterator[Item]:
        """Jobs pass their frames through this. It moves the bar, and ends them once the work is off."""
        for item in items:
            if self._stopped:
                raise CancelledError
            yield item
            with self._counting:
                self._done += 1

    def map(self, job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        results: dict[int, Result] = {}
        queue = iter(range(len(items)))

        def work() -> None:
            while not self._stopped and (index := next(queue, None)) is not None:
                results[index] = job(items[index])

        self.report(self._stage, self._done / self._total)
        with ThreadPoolExecutor(CORES, "worldsim-frames") as pool:
            try:
                running = {pool.submit(work) for _ in range(CORES)}
                while running:
                    finished, running = wait(running, 0.1, FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
                    self.report(self._stage, self._done / self._total)
            except BaseException:
                self._stopped = True
                raise
        return [results[index] for index in range(len(items))]
