"""Following the servos' positions on a thread, so that nothing waits for the bus."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from worldsim.app.devices.device import Health
from worldsim.app.devices.leaders.bus import Bus
from worldsim.app.devices.leaders.protocols import TURN
from worldsim.recorders.errors import WorldsimError

POLL_SECONDS = 0.01
STALE_SECONDS = 0.15  # beyond a few readings' time on the wire
LEAP = TURN // 12  # further than a hand turns a joint between two polls


class Sample(NamedTuple):
    ticks: list[int]  # they count on across the encoder's wrap
    asked_at: float


def nearest(ticks: int, near: float) -> int:
    """The same place on the encoder, in the turn that is nearest to `near`."""
    return ticks + TURN * round((near - ticks) / TURN)


class Tracker:
    def __init__(
        self,
        bus: Bus,
        ids: list[int],
        middles: Sequence[float],
        watch: Callable[[list[int]], None] | None = None,
    ) -> None:
        """Returns once there is a first sample. `watch` sees each one, on the tracker's thread."""
        self._bus, self._ids, self._middles, self._watch = bus, ids, middles, watch
        self._stale_after = STALE_SECONDS + 3 * bus.wire_seconds(bus.protocol.position, len(ids))
        self._sample: Sample | None = None
        self._gaps = self._gaps_told = 0
        self._begun, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="worldsim-leader", daemon=True)
        self._thread.start()
        self._begun.wait(10 * self._stale_after)
        if not self._sample:
            self.close()
            raise WorldsimError(
                f"The arm on {bus.port} gives no believable positions. "
                "Check its power, move each joint a little, and try again."
            )

    def latest(self) -> tuple[Health, list[int]]:
        """After a gap the first look is stale, so that no caller takes the leap across it for a movement."""
        sample, gaps = self._sample, self._gaps
        if self._stop.is_set() or not sample:
            return "lost", []
        gap, self._gaps_told = gaps != self._gaps_told, gaps
        if gap or time.monotonic() - sample.asked_at > self._stale_after:
            return "stale", []
        return "fresh", sample.ticks

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            previous = None
            while not self._stop.is_set():
                asked_at = time.monotonic()
                if ticks := self._bus.try_read(self._bus.protocol.position, self._ids):
                    if previous and self._believable(ticks, previous):
                        self._accept(ticks, asked_at)
                    previous = ticks
                self._stop.wait(asked_at + POLL_SECONDS - time.monotonic())
        except OSError:  # unplugged
            pass
        finally:
            self._bus.close()
            self._stop.set()
            self._begun.set()

    def _believable(self, ticks: list[int], previous: list[int]) -> bool:
        """A one-byte checksum lets some noise through, and a servo whose sensor has failed says zero."""
        if not any(ticks) or any(map(_leapt, ticks, previous)):  # a true leap is confirmed by the next poll
            return False
        accepted: Sequence[float] = self._sample.ticks if self._sample else self._middles
        return not any(now == 0 and _leapt(now, before) for now, before in zip(ticks, accepted, strict=True))

    def _accept(self, ticks: list[int], asked_at: float) -> None:
        last = self._sample
        if last and asked_at - last.asked_at > self._stale_after:  # whole turns may have gone unseen
            self._gaps, last = self._gaps + 1, None
        near: Sequence[float] = last.ticks if last else self._middles
        self._sample = Sample(list(map(nearest, ticks, near)), asked_at)
        if self._watch:
            self._watch(self._sample.ticks)
        self._begun.set()


def _leapt(now: int, before: float) -> bool:
    return abs(nearest(now, before) - before) > LEAP
