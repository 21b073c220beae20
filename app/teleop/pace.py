"""When the next step is due, and how fast steps have really come."""

from collections import deque


class Pace:
    def __init__(self) -> None:
        self.due = 0.0
        self.measured: float | None = None  # steps a second; it keeps its last value while the world rests
        self._times: deque[float] = deque(maxlen=16)

    def step(self, now: float, period: float) -> None:
        # A small delay is made up. A long one is not, so a slow world never runs fast afterwards.
        self.due = self.due + period if now - self.due < period / 2 else now + period
        self._times.append(now)
        if len(self._times) > 1 and now > self._times[0]:
            self.measured = (len(self._times) - 1) / (now - self._times[0])

    def interrupt(self) -> None:
        self._times.clear()
