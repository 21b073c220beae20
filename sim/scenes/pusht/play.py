"""Scripted Push-T play, as varied as a person's. Each behaviour yields targets for the pusher."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from worldsim.recorders.spec import Vector
from worldsim.sim.physics.draws import choose, log_uniform
from worldsim.sim.scenes.pusht.geometry import ARENA, CORNERS, GOAL, GYRATION, NORMALS, RING, Pose

Targets = Iterator[complex]
MIDDLE = ARENA / 2 * (1 + 1j)
RING_SPACING = float(np.abs(RING[1] - RING[0]))
LEVER = 45.0  # an angle counts as the arc that it sweeps at this radius
TORQUES = (RING.conj() * -NORMALS).imag  # of a unit push at each place on the ring


def _reach(points: Any) -> Any:
    """How far points are from the middle of the arena, along the nearer axis."""
    return np.maximum(np.abs((points - MIDDLE).real), np.abs((points - MIDDLE).imag))


class Player:
    def __init__(self, block: Callable[[], Pose], rng: np.random.Generator, start: Vector) -> None:
        self._block, self._rng = block, rng
        self._target = complex(*start)

    def demonstrate(self) -> Iterator[Vector]:
        while True:
            yield from self._actions(self._push_towards(GOAL))

    def play(self) -> Iterator[Vector]:
        behaviours = {
            self._nudge: 5,
            self._shove: 4,
            self._scrub: 4,
            self._sweep: 2,
            self._jump: 1.5,
            self._corner: 0.7,
            self._wander: 0.4,
            self._pause: 1,
        }
        yield from self._actions(self._pause(self._rng.integers(0, 4)))
        if self._rng.random() < 0.3:  # the score near the goal can only be learned there
            yield from islice(self.demonstrate(), int(self._rng.integers(120, 260)))
        forceful = self._rng.random() < 0.15  # these episodes also ram the block into walls
        while True:
            if _reach(self._block().centre) > 170 and self._rng.random() < 0.5:
                yield from self._actions(self._push_towards(Pose(MIDDLE, self._block().angle)))
            behaviour = choose(self._rng, behaviours)
            for action in self._actions(behaviour()):
                yield action
                if not forceful and _reach(self._block().world(CORNERS)).max() > ARENA / 2 - 5:
                    yield from self._actions(self._back_off())
                    break

    def _actions(self, targets: Targets) -> Iterator[Vector]:
        for target in targets:
            action = np.clip([target.real, target.imag], 0, ARENA).astype(np.float32)
            self._target = complex(*action)
            yield action

    def _noise(self, scale: float) -> complex:
        return complex(*self._rng.normal(0, scale, 2))

    def _nearest(self) -> int:
        return int(np.abs(RING - self._block().local(self._target)).argmin())

    def _reachable(self) -> Any:
        return _reach(self._block().world(RING + 2 * NORMALS)) < ARENA / 2

    def _line(self, goal: complex, speed: float) -> Targets:
        start = self._target
        steps = int(np.ceil(abs(goal - start) / speed))
        return (start + (goal - start) * (step + 1) / steps for step in range(steps))

    def _go_round(self, place: int, speed: float, gap: float) -> Targets:
        """Follow the block's outline to a place on it, the short way unless a wall is there."""
        here, count = self._nearest(), len(RING)
        yield from self._line(self._block().world(RING[here] + gap * NORMALS[here]), 1.5 * speed)
        reachable = self._reachable()
        ways = [here + np.arange((place - here) % count + 1), here - np.arange((here - place) % count + 1)]
        way = min(ways, key=lambda way: len(way) + 20 * np.count_nonzero(~reachable[way % count]))
        for index in way[:: -max(1, round(speed / RING_SPACING))][::-1] % count:
            yield self._block().world(RING[index] + gap * NORMALS[index])

    def _approach(self) -> Targets:
        """Go to a random place beside the block."""
        distance = np.abs((np.arange(len(RING)) - self._nearest() + 90) % len(RING) - 90)
        odds = np.exp(-distance / 30) * (self._reachable() + 1e-6)
        place = int(self._rng.choice(len(RING), p=odds / odds.sum()))
        return self._go_round(place, log_uniform(self._rng, 15, 45), self._rng.uniform(2, 18))

    def _inward(self, spread: float) -> complex:
        turn = self._block().angle + self._rng.normal(0, spread)
        return complex(-NORMALS[self._nearest()] * np.exp(1j * turn))

    def _stroke(self, speed: float, steps: int) -> Targets:
        heading, curve = self._inward(0.6), self._rng.normal(0, 0.1)
        tremor = self._rng.choice([0, 0.2]) * speed
        for _ in range(steps):
            heading *= np.exp(1j * curve)
            yield self._target + speed * heading + self._noise(tremor)

    def _nudge(self) -> Targets:
        yield from self._approach()
        yield from self._line(self._block().world(RING[self._nearest()]), 8)
        yield from self._stroke(log_uniform(self._rng, 0.5, 6), int(self._rng.integers(5, 22)))

    def _shove(self) -> Targets:
        yield from self._approach()
        yield from self._stroke(log_uniform(self._rng, 5, 20), int(self._rng.integers(5, 18)))

    def _scrub(self) -> Targets:
        """Slide along the outline while leaning on it, round corners and into the notches."""
        yield from self._approach()
        stride, lean = int(self._rng.integers(-4, 5)), self._rng.uniform(0, 9)
        for _ in range(self._rng.integers(8, 28)):
            index = (self._nearest() + stride) % len(RING)
            move = self._block().world(RING[index] - lean * NORMALS[index]) - self._target
            yield self._target + move * min(1, 18 / (abs(move) + 1e-9)) + self._noise(1)

    def _sweep(self) -> Targets:
        aim = self._block().centre + self._noise(35) - self._target
        beyond = self._target + aim * (1 + self._rng.uniform(0, 90) / (abs(aim) + 1e-9))
        return self._line(beyond, log_uniform(self._rng, 15, 70))

    def _jump(self) -> Targets:
        """Move the target all at once, as a click or an untrained policy does."""
        for _ in range(self._rng.integers(1, 5)):
            if self._rng.random() < 0.5:
                target = complex(*self._rng.uniform(0, ARENA, 2))
            else:
                aim = self._block().centre + self._noise(30) - self._target
                target = self._target + aim * self._rng.uniform(1, 2.2)
            yield from [target] * int(self._rng.integers(1, 5))

    def _corner(self) -> Targets:
        """Work the block into a wall or a corner."""
        side = complex(*self._rng.choice([-1, 1], 2)) * self._rng.choice([1, 1, np.exp(0.5j), np.exp(-0.5j)])
        goal = Pose(MIDDLE + 215 * side, self._rng.uniform(-np.pi, np.pi))
        for _ in range(3):
            yield from self._push_towards(goal)

    def _wander(self) -> Targets:
        return self._line(complex(*self._rng.uniform(0, ARENA, 2)), log_uniform(self._rng, 15, 60))

    def _pause(self, steps: int | np.integer[Any] | None = None) -> Targets:
        return iter([self._target] * int(self._rng.integers(2, 9) if steps is None else steps))

    def _back_off(self) -> Targets:
        return self._line(self._target - self._inward(0.3) * self._rng.uniform(8, 30), 20)

    def _gains(self, goal: Pose) -> tuple[Any, Any]:
        """For each place on the ring: how well a push there points at the goal, and how far to push."""
        block = self._block()
        offset = block.local(goal.centre)
        arc = np.angle(np.exp(1j * (goal.angle - block.angle))) * LEVER
        spin = TORQUES / GYRATION * LEVER
        along, size = (offset.conjugate() * -NORMALS).real + arc * spin, np.hypot(1, spin)
        error = np.hypot(abs(offset), arc) + 1e-9
        return along / size / error, along / size**2 * (1 + TORQUES**2 / GYRATION)

    def _push_towards(self, goal: Pose) -> Targets:
        """Choose the best place to push from, go there, and push for as long as that helps."""
        aim = self._gains(goal)[0]
        steady = np.minimum(aim, np.minimum(np.roll(aim, 2), np.roll(aim, -2)))
        detour = np.abs((np.arange(len(RING)) - self._nearest() + 90) % len(RING) - 90)
        merit = steady - detour / 600 - ~self._reachable() + self._rng.normal(0, 0.02, len(RING))
        place = int(merit.argmax())
        yield from self._go_round(place, self._rng.uniform(20, 30), 14)
        yield self._block().world(RING[place] + 5 * NORMALS[place])
        speed = self._rng.uniform(12, 26)
        for _ in range(30):
            aim, travel = (values[place] for values in self._gains(goal))
            lean = min(speed, 0.55 * travel + 0.4)  # the pusher trails its target by about two steps
            yield self._block().world(RING[place] - lean * NORMALS[place])
            if aim < 0.25 or travel < 0.4:
                break
