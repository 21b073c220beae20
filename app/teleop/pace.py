"""When steps are due, forwards and backwards, and how fast they have really come."""

from collections import deque

REWIND_SPEEDUP = 1.5  # of the rewind's pace for each second that it is held
SETTLE_SECONDS = 2.0  # between takes, the world rests this long after the last motion
STILL_SECONDS = 0.4  # that a leader arm must rest before its motion may start a take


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


class RewindPace:
    def __init__(self, now: float, rate: float) -> None:
        self._began = self._due = now
        self._rate = rate

    def steps(self, now: float) -> int:
        """How many have come due since the last call."""
        rate, steps = self._rate * (1 + REWIND_SPEEDUP * (now - self._began)), 0
        while self._due <= now:
            self._due, steps = self._due + 1 / rate, steps + 1
        return steps


class Motion:
    """When the operator last moved."""

    def __init__(self) -> None:
        self.last = self.still_since = -float("inf")

    def is_recent(self, now: float) -> bool:
        return now - self.last < SETTLE_SECONDS

    def note(self, now: float) -> bool:
        """Returns whether it comes after a rest."""
        rested = now - self.still_since > STILL_SECONDS
        self.last = self.still_since = now
        return rested

    def forget(self) -> None:
        self.last = -float("inf")
