"""Jobs done in order on a thread of their own."""

import atexit
import threading
import traceback
import weakref
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import TypeAlias

Jobs: TypeAlias = SimpleQueue[Callable[[], object] | None]


class Backlog:
    """Safe under Ctrl-C, which can strand a lock inside `ThreadPoolExecutor.submit` and hang its shutdown."""

    def __init__(self, name: str) -> None:
        self._jobs: Jobs = SimpleQueue()
        thread = threading.Thread(target=_work, args=[self._jobs], name=name, daemon=True)
        thread.start()
        self.finish = weakref.finalize(self, _finish, self._jobs, thread)
        atexit.register(self.finish)  # now, so that it runs before the hooks of what is already imported

    def add(self, job: Callable[..., object], *arguments: object) -> None:
        self._jobs.put(partial(job, *arguments))

    def wait(self) -> None:
        """Return once the jobs added so far are done."""
        if self.finish.alive:
            reached: SimpleQueue[None] = SimpleQueue()
            self.add(reached.put, None)
            reached.get()


def _work(jobs: Jobs) -> None:
    while job := jobs.get():
        try:
            job()
        except Exception:  # the later jobs are still owed
            traceback.print_exc()
        del job  # it would keep the backlog's owner alive


def _finish(jobs: Jobs, thread: threading.Thread) -> None:
    jobs.put(None)
    if thread is not threading.current_thread():
        thread.join()
