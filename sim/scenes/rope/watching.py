"""The rope's measures, and a script that routes it from what the picture shows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from worldsim.recorders.spec import Vector
from worldsim.sim.physics.tray.geometry import along, distance, rounded
from worldsim.sim.physics.tray.hands import Hand, Task, pause, together
from worldsim.sim.physics.tray.play import play_in_tray

LINKS, LINK, ROPE_RADIUS, PUSHER_RADIUS = 20, 20.0, 9.0, 16.0
PEG_RADIUS = 11.0
PEGS = 256 + 226j + np.array([-104, 0, 104])
GAPS = (PEGS[1:] + PEGS[:-1]) / 2
_HALF = np.array([14 + 22j, 24 - 2j, 32 - 48j, 72 - 48j, 82 - 8j])
ROUTE = along(rounded(PEGS[1] + np.concatenate([-_HALF[::-1].conj(), _HALF])), 4)  # the painted line
ROUTE_RADIUS = 15.0
DEPTH = 22.0  # past the pegs, at which a pusher holds a loop on the line


def _attempt(hands: list[Hand], rng: np.random.Generator) -> Iterator[Vector]:
    """Each pusher gets behind its half of the rope, and takes a loop of it through a gap."""
    seen = hands[0].objects()
    if len(seen) and distance(ROUTE, seen).max() > ROUTE_RADIUS - ROPE_RADIUS:
        starts = []
        for third in np.quantile(seen.real, (0.32, 0.68)):
            across = np.abs(seen.real - third)
            near = seen[across < across.min() + 2 * PUSHER_RADIUS]
            starts.append(complex(seen[across.argmin()].real, near.imag.max() + PUSHER_RADIUS + 6))
        speed = rng.uniform(9, 14)
        yield from together(hands, [h.go_round(at, 2.2 * speed) for h, at in zip(hands, starts, strict=True)])
        for offset, pace in ((55j, speed), (-DEPTH * 1j, 0.6 * speed)):
            yield from together(
                hands, [h.follow(at + offset, pace) for h, at in zip(hands, GAPS, strict=True)]
            )
    yield from together(hands, [pause(hand, 3) for hand in hands])


TASK = Task(
    PUSHER_RADIUS, (PEGS[:, None] + PEG_RADIUS * np.exp(1j * np.arange(13) / 2)).ravel(), _attempt, steps=40
)
play, demonstrator = partial(play_in_tray, TASK), TASK.demonstrate
