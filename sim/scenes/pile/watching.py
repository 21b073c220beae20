"""The pile's measures, and a script that sweeps it up from what the picture shows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from worldsim.recorders.spec import Vector
from worldsim.sim.physics.tray.geometry import Places, within
from worldsim.sim.physics.tray.hands import Hand, Task, pause, together
from worldsim.sim.physics.tray.play import play_in_tray

PIECES, PIECE_RADIUS, PUSHER_RADIUS = 36, 12.0, 30.0
GOAL, GOAL_RADIUS = 296 + 216j, 112.0
STROKES = 400  # that are weighed before each is made


def _attempt(hands: list[Hand], rng: np.random.Generator) -> Iterator[Vector]:
    (hand,) = hands
    seen = hand.objects()
    strays = seen[np.abs(seen - GOAL) > GOAL_RADIUS + 0.3 * PIECE_RADIUS]
    if len(strays) >= 2:
        start, end = _best_stroke(hand, seen, strays, rng)
        yield from together(hands, [hand.go_round(start, rng.uniform(34, 42))])
        yield from together(hands, [hand.follow(end, rng.uniform(22, 30))])
    yield from together(hands, [pause(hand, 1)])


def _best_stroke(
    hand: Hand, seen: Places, strays: Places, rng: np.random.Generator
) -> tuple[complex, complex]:
    """Of many strokes through stray pieces, the one that promises the most for its time."""
    aims = rng.choice(strays, STROKES)
    turns = rng.normal(0, 1, STROKES) * rng.choice([0.2, 0.9], STROKES)
    inward = np.exp(1j * (np.angle(GOAL - aims) + turns))
    starts = within(aims - inward * (PUSHER_RADIUS + rng.uniform(12, 50, STROKES)), PUSHER_RADIUS)
    headings = np.exp(1j * np.angle(aims - starts))
    to_goal = ((GOAL - starts) / headings).real
    lengths = np.maximum(to_goal - rng.uniform(0.6, 1.1, STROKES) * GOAL_RADIUS, np.abs(aims - starts))

    # What lies ahead of the pusher's middle is carried along. What it only grazes is turned aside.
    seen = seen[::3]
    local = (seen - starts[:, None]) / headings[:, None]
    front = lengths[:, None] + PUSHER_RADIUS + PIECE_RADIUS
    grip = np.clip(1.6 - np.abs(local.imag) / (0.8 * PUSHER_RADIUS), 0, 1) * (local.real > 0)
    carried = seen + headings[:, None] * (front - local.real).clip(0)
    gain = (grip * (_straying(seen) - _straying(carried))).sum(axis=1)
    cost = 120 + np.abs(starts - hand.target) + 1.5 * lengths
    best = np.argmax(gain / cost * np.exp(hand.clearance()(starts).clip(None, 0) / 3))
    return starts[best], starts[best] + headings[best] * lengths[best]


def _straying(places: Places) -> Any:
    return (np.abs(places - GOAL) - 0.75 * GOAL_RADIUS).clip(0) ** 1.3


TASK = Task(PUSHER_RADIUS, np.empty(0, complex), _attempt, steps=300)
play, demonstrator = partial(play_in_tray, TASK), TASK.demonstrate
