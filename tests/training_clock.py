"""Time that passes only when training looks at it, so that results do not depend on the machine."""

from itertools import count
from types import SimpleNamespace

from worldsim.sim.training import optimise, workshop
from worldsim.sim.training.particles import stages


def ticking(monkeypatch, seconds):
    ticks = count(1)
    clock = SimpleNamespace(monotonic=lambda: seconds * next(ticks))
    for module in (optimise, stages, workshop):
        monkeypatch.setattr(module, "time", clock)
    return clock
