"""Scripted play in the tray, as varied as a person's. It looks only at the picture and the pushers."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from worldsim.recorders.spec import Vector
from worldsim.sim.physics.draws import choose, log_uniform
from worldsim.sim.physics.tray.geometry import MIDDLE, RIM, SIDE, along, outline, room, within
from worldsim.sim.physics.tray.hands import Hand, Targets, Task, pause, together
from worldsim.sim.policies import Look


def play_in_tray(task: Task, look: Look, rng: np.random.Generator) -> Iterator[Vector]:
    if rng.random() < 0.3:  # the score near the goal can only be learned there
        yield from islice(task.demonstrate(look, rng), int(task.steps * rng.uniform(0.6, 1.3)))
    hands = task.hands(look)
    yield from together(hands, [Player(hand, rng).play() for hand in hands])


class Player:
    """One hand's play. Speeds are in mm a step."""

    def __init__(self, hand: Hand, rng: np.random.Generator) -> None:
        self._hand, self._rng = hand, rng

    def play(self) -> Targets:
        odds = {
            self._nudge: 4,
            self._shove: 3,
            self._gather: 3,
            self._spread: 2,
            self._stir: 1.5,
            self._sweep: 4,
            self._jump: 1.5,
            self._corner: 0.6,
            self._wander: 0.5,
            self._pause: 2.5,
        }
        while True:
            stranded = np.count_nonzero(room(seen := self._hand.objects()) < 30) / max(len(seen), 1)
            yield from choose(self._rng, odds | {self._skirt: 0.5 + 16 * stranded})()

    def _noise(self, scale: float) -> complex:
        return complex(*self._rng.normal(0, scale, 2))

    def _something(self) -> complex:
        """A place on an object, more likely a near one."""
        seen = self._hand.objects()
        if not len(seen):
            return MIDDLE
        odds = np.exp(-np.abs(seen - self._hand.target) / 90)
        return complex(self._rng.choice(seen, p=odds / odds.sum()))

    def _behind(self, place: complex, heading: complex) -> Targets:
        """Go to the first free spot from which a push along `heading` meets the place."""
        hand = self._hand
        spots = within(place - heading / (abs(heading) + 1e-9) * np.arange(hand.radius, 200, 6), hand.radius)
        return hand.go_round(spots[np.argmax(hand.clearance()(spots) > 2)], log_uniform(self._rng, 20, 50))

    def _stroke(self, speed: float, steps: int) -> Targets:
        place = self._something()
        heading = np.exp(1j * (np.angle(place - self._hand.target) + self._rng.normal(0, 0.7)))
        yield from self._behind(place, heading)
        curve, tremor = self._rng.normal(0, 0.08), self._rng.choice([0, 0.2]) * speed
        for step in range(steps):
            yield self._hand.target + speed * heading * np.exp(1j * curve * step) + self._noise(tremor)

    def _nudge(self) -> Targets:
        return self._stroke(log_uniform(self._rng, 0.8, 6), int(self._rng.integers(10, 26)))

    def _shove(self) -> Targets:
        return self._stroke(log_uniform(self._rng, 6, 24), int(self._rng.integers(5, 14)))

    def _push(self, place: complex, goal: complex) -> Targets:
        yield from self._behind(place, goal - place)
        yield from self._hand.follow(goal, log_uniform(self._rng, 8, 36))

    def _gather(self) -> Targets:
        outlier = max((self._something() for _ in range(4)), key=lambda place: abs(place - MIDDLE))
        return self._push(outlier, MIDDLE + 0.3 * (outlier - MIDDLE) + self._noise(30))

    def _spread(self) -> Targets:
        """Pull a heap or a tangle apart."""
        place = self._something()
        outward = np.exp(1j * np.angle(place - np.mean([self._something() for _ in range(5)])))
        return self._push(place, complex(within(place + self._rng.uniform(40, 140) * outward, 4 * RIM)))

    def _corner(self) -> Targets:
        """Ram something into the rim, most often in a corner."""
        place = self._something()
        return self._push(place, complex(within(place + 3 * (place - MIDDLE), RIM)))

    def _stir(self) -> Targets:
        centre, turns = self._something(), self._rng.uniform(-1.2, 1.2) * np.linspace(0, 2 * np.pi, 24)
        arm = self._rng.uniform(20, 70) * np.exp(1j * (np.angle(self._hand.target - centre) + turns))
        return self._hand.follow(centre + arm, log_uniform(self._rng, 10, 40))

    def _sweep(self) -> Targets:
        return self._hand.follow(self._something() + self._noise(50), log_uniform(self._rng, 30, 110))

    def _jump(self) -> Targets:
        """Move the target all at once, as an untrained policy does."""
        for _ in range(self._rng.integers(1, 4)):
            yield from [self._something() + self._noise(90)] * int(self._rng.integers(1, 5))

    def _skirt(self) -> Targets:
        """Run along the rim, which peels things off it."""
        lane = along(outline(self._hand.radius - RIM), 12)[:: self._rng.choice([-1, 1])]
        outlier = min((self._something() for _ in range(6)), key=room)
        lane = np.roll(lane, 5 - np.abs(lane - outlier).argmin())[: self._rng.integers(7, 20)]
        yield from self._hand.go_round(lane[0], 45)
        inward = lane[-1] + (0.4 * (MIDDLE - lane[-1]) + 8 * (lane[-1] - lane[-2])) * self._rng.uniform(
            0.6, 1.5
        )
        yield from self._hand.follow(np.append(lane, inward), log_uniform(self._rng, 14, 45))

    def _wander(self) -> Targets:
        return self._hand.go_round(complex(*self._rng.uniform(0, SIDE, 2)), log_uniform(self._rng, 15, 60))

    def _pause(self) -> Targets:
        return pause(self._hand, round(log_uniform(self._rng, 2, 20)))
