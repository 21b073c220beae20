"""Scripted play for the arm, as varied as a person's. Each behaviour yields targets for its joints."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from worldsim.recorders.spec import Vector
from worldsim.sim.physics.draws import choose, log_uniform
from worldsim.sim.scenes.arm.geometry import (
    HIGH,
    LOW,
    Hand,
    Joints,
    Thing,
    bearing,
    hand_at,
    joints_for,
    steepest_pitch,
    turn,
)

Targets = Iterator[Joints]
RATE = 30
MIDDLE = 0.2 + 0j  # of the part of the table that the arm reaches and the front camera sees
CLEAR, SKIM = 0.062, 0.011  # heights of the fingertips: over the objects, and just over the table
FIXED_FINGER = 0.016  # from the middle of the hand to that finger's inner face
JOINT_SPEEDS = np.array([90, 90, 90, 120, 150, 200])  # the most, on average over a move at the usual pace
TREMOR = np.array([0.25, 0.2, 0.2, 0.4, 0.8, 0])


def somewhere(rng: np.random.Generator) -> complex:
    return rng.uniform(0.15, 0.25) * turn(rng.uniform(-38, 38))


def hovering(place: complex, height: float, roll: float, opening: float) -> Hand:
    place *= np.clip(abs(place), 0.1, 0.36) / abs(place)
    return Hand(place, height, steepest_pitch(place, height), roll, opening)


class Player:
    def __init__(
        self, things: Callable[[], list[Thing]], mat: complex, rng: np.random.Generator, start: Vector
    ) -> None:
        self._things, self._mat, self._rng = things, mat, rng
        self._target: Joints = start.astype(np.float64)
        self._pace = 1.0
        self._shakiness = rng.uniform(0, 1.2)
        self._tremor = np.zeros((2, len(start)))

    def demonstrate(self, score: Callable[[], float]) -> Iterator[Vector]:
        self._pace, self._shakiness = self._rng.uniform(0.7, 1), self._shakiness / 2
        while True:
            yield from self._actions(self._pause() if score() >= 1 else self._do_the_task())

    def play(self) -> Iterator[Vector]:
        behaviours = {
            self._push: 6,
            self._carry: 3,
            self._fumble: 1.2,
            self._sweep: 2,
            self._stir: 1.5,
            self._do_the_task: 1,
            self._wave: 0.8,
            self._jog: 1.2,
        }
        while True:
            self._pace = log_uniform(self._rng, 0.5, 1.35)
            strays = [i for i, thing in enumerate(self._things()) if _strayed(thing) and _in_reach(thing)]
            if strays and self._rng.random() < 0.6:
                behaviour = self._move(self._rng.choice(strays), self._free_place())
            else:
                behaviour = choose(self._rng, behaviours)()
            yield from self._actions(behaviour)
            if self._rng.random() < 0.4:
                yield from self._actions(self._pause())

    def _actions(self, targets: Targets) -> Iterator[Vector]:
        for target in targets:
            if target is not self._target:  # a pause is quite still, as with a key or a stick let go
                self._tremor[0] += 0.12 * (self._rng.normal(0, 6, len(target)) - self._tremor[0])
                self._tremor[1] += 0.12 * (self._tremor[0] - self._tremor[1])
            self._target = target
            yield np.clip(target + self._shakiness * TREMOR * self._tremor[1], LOW, HIGH).astype(np.float32)

    def _noise(self, scale: float) -> complex:
        return complex(*self._rng.normal(0, scale, 2))

    def _hand(self) -> Hand:
        return hand_at(self._target)

    def _choose(self) -> int:
        """An object, more likely a near one."""
        here = self._hand().place
        odds = np.array(
            [math.exp(-abs(t.place - here) / 0.12) * (_in_reach(t) + 1e-3) for t in self._things()]
        )
        return int(self._rng.choice(len(odds), p=odds / odds.sum()))

    def _free_place(self) -> complex:
        places = [somewhere(self._rng) for _ in range(3)]
        return max(places, key=lambda place: min(abs(place - thing.place) for thing in self._things()))

    def _shares(self, goal: Joints, seconds: float = 0) -> list[float]:
        """How far along a move is at each step. It starts and ends gently."""
        seconds = max(seconds, (np.abs(goal - self._target) / JOINT_SPEEDS).max())
        steps = math.ceil((0.12 + seconds) / self._pace * RATE)
        return [(1 - math.cos(math.pi * (step + 1) / steps)) / 2 for step in range(steps)]

    def _line(self, goal: Hand, speed: float = 0.22, bow: complex = 0, arch: float = 0) -> Targets:
        """Move the hand there, bowed sideways and arched upwards by so much at half way."""
        start = self._hand()
        slack = self._target - joints_for(start)  # not zero where the elbow is down
        distance = math.hypot(abs(goal.place - start.place), goal.height - start.height, 2 * arch)
        for share in self._shares(joints_for(goal), distance / speed):
            hand = Hand(*(a + (b - a) * share for a, b in zip(start, goal, strict=True)))  # type: ignore[arg-type]
            bulge = 4 * share * (1 - share)
            hand = hand._replace(place=hand.place + bow * bulge, height=hand.height + arch * bulge)
            yield joints_for(hand) + slack * (1 - share)

    def _rise(self, height: float) -> Targets:
        hand = self._hand()
        return self._line(hovering(hand.place, height, hand.roll, hand.opening))

    def _grip(self, opening: float) -> Targets:
        return self._line(self._hand()._replace(opening=opening))

    def _reach(self, goal: Hand) -> Targets:
        """Go over the objects, and come down at the goal."""
        if self._hand().height < CLEAR - 0.015:
            yield from self._rise(CLEAR - 0.01)
        above = hovering(goal.place, max(goal.height + 0.03, CLEAR - 0.01), goal.roll, goal.opening)
        yield from self._line(above, 0.28, self._noise(0.008), self._rng.uniform(0, 0.015))
        yield from self._line(goal, 0.16)

    def _pick(self, index: int, error: float = 0) -> Targets:
        things, rng = self._things(), self._rng
        thing, others = things[index], things[:index] + things[index + 1 :]
        pan, now = bearing(thing.place), self._hand().roll

        def awkwardness(roll: float) -> float:
            jaws = [thing.place + side * 1j * turn(pan + roll) for side in (-0.025, 0.04)]
            crowding = sum(max(0, 0.045 - abs(jaw - other.place)) for jaw in jaws for other in others)
            return abs(roll - now) + abs(roll) + 8000 * crowding

        aligned = (thing.heading - pan + 135) % thing.symmetry - 135
        roll = min(np.arange(aligned, 135, max(thing.symmetry, 20)).tolist(), key=awkwardness)
        beside = (FIXED_FINGER - thing.width / 2 - 0.006) * 1j * turn(pan + roll)
        place, height = thing.place + beside + self._noise(error), max(SKIM, thing.height - 0.004)
        roll += pan - bearing(place) + rng.normal(0, 1500 * error)
        yield from self._reach(hovering(place, height, roll, rng.uniform(65, 90)))
        yield from self._grip(rng.uniform(0, 15))
        yield from self._rise(rng.uniform(CLEAR, CLEAR + 0.025))

    def _holds(self, index: int) -> bool:
        thing, hand = self._things()[index], self._hand()
        return math.hypot(abs(thing.place - hand.place), thing.height - hand.height) < 0.03

    def _put(self, place: complex, height: float) -> Targets:
        hand = self._hand()
        roll = hand.roll * self._rng.uniform(0.4, 1) + self._rng.normal(0, 12)
        yield from self._reach(hovering(place, height, roll, hand.opening))
        yield from self._grip(self._rng.uniform(60, 85))
        yield from self._rise(max(CLEAR, height + 0.035))

    def _move(self, index: int, place: complex) -> Targets:
        yield from self._pick(index)
        if self._holds(index):
            yield from self._put(place, SKIM + 0.003)

    def _do_the_task(self) -> Targets:
        for index, thing in list(enumerate(self._things()))[1:]:
            if abs(thing.place - self._mat) < 0.045:
                yield from self._move(index, self._free_place())
        yield from self._move(0, self._mat + self._noise(0.004))

    def _carry(self) -> Targets:
        """Pick something up, perhaps show it around, and set it down, drop it or stack it."""
        index, rng = self._choose(), self._rng
        yield from self._pick(index, 0.001)
        if not self._holds(index):
            return
        if rng.random() < 0.3:
            shown = hovering(
                somewhere(rng), rng.uniform(0.07, 0.15), rng.uniform(-90, 90), self._hand().opening
            )
            yield from self._line(shown)
        under = self._things()[index - rng.integers(1, 3)]
        endings = [(self._free_place(), SKIM + 0.003), (somewhere(rng), rng.uniform(0.03, 0.06))]
        endings.append((under.place, 2 * under.height + SKIM + 0.004))
        yield from self._put(*endings[rng.choice(3, p=[0.6, 0.2, 0.2])])

    def _fumble(self) -> Targets:
        """A careless grasp, which may miss, knock the object or lose it."""
        yield from self._pick(self._choose(), 0.013)
        yield from self._grip(self._rng.uniform(40, 100))

    def _skimming(self, place: complex) -> Hand:
        hand = self._hand()
        return hovering(place, SKIM + self._rng.uniform(0, 0.008), hand.roll, hand.opening)

    def _come_beside(self, thing: Thing, heading: complex) -> Targets:
        rng = self._rng
        opening = rng.uniform(0, 15) if rng.random() < 0.7 else rng.uniform(15, 70)
        roll = 0.5 * self._hand().roll + rng.normal(0, 25)
        return self._reach(hovering(thing.place - heading * rng.uniform(0.045, 0.06), SKIM, roll, opening))

    def _push(self) -> Targets:
        """Push something towards another place or object, and follow it with more strokes."""
        index, rng = self._choose(), self._rng
        thing = self._things()[index]
        goal = self._things()[index - 1].place if rng.random() < 0.3 else self._free_place()
        heading = turn(bearing(goal - thing.place))
        yield from self._come_beside(thing, heading)
        speed = rng.uniform(0.05, 0.16)
        for _ in range(rng.integers(2, 5)):
            thing = self._things()[index]
            heading = turn(bearing(thing.place - self._hand().place) + rng.normal(0, 12))
            end = thing.place + heading * rng.uniform(0, 0.05)
            if _strayed(thing._replace(place=end + 0.025 * heading)):
                break
            yield from self._line(self._skimming(end), speed, self._noise(0.005))

    def _sweep(self) -> Targets:
        """Swing the arm low across the table, through whatever is there."""
        thing = self._things()[self._choose()]
        side = -math.copysign(1, thing.place.imag)
        yield from self._come_beside(thing, side * 1j * turn(bearing(thing.place)))
        end = np.clip(abs(thing.place), 0.16, 0.23) * turn(side * self._rng.uniform(0, 28))
        yield from self._line(self._skimming(end), self._rng.uniform(0.08, 0.22), 0.012)

    def _stir(self) -> Targets:
        """Stay low, and go at one object after another, twisting and working the gripper."""
        rng = self._rng
        for _ in range(rng.integers(2, 5)):
            place = self._things()[self._choose()].place
            hand = self._skimming(place + 0.25 * (MIDDLE - place) + self._noise(0.012))
            hand = hand._replace(roll=0.5 * hand.roll + rng.normal(0, 35), opening=rng.uniform(0, 70))
            yield from self._line(hand, 0.13, self._noise(0.012))

    def _wave(self) -> Targets:
        """Move through the air, to poses that no task needs."""
        yield from self._rise(max(CLEAR, self._hand().height))
        for _ in range(self._rng.integers(1, 3)):
            start = goal = self._target
            while goal is start or not _airborne(start, goal):
                goal = self._rng.uniform([-60, -90, -60, -30, -150, 0], [60, 50, 90, 95, 150, 100])
            yield from (start + (goal - start) * share for share in self._shares(goal, 0.8))

    def _jog(self) -> Targets:
        """One joint at a time at a steady speed, as keys move them."""
        for _ in range(self._rng.integers(2, 6)):
            joint = self._rng.integers(len(HIGH))
            stride = np.zeros(len(HIGH))
            stride[joint] = self._rng.choice([-1, 1]) * (5 if joint == 5 else 1.4) * self._pace
            for _ in range(self._rng.integers(4, 18)):
                target = np.clip(self._target + stride, LOW, HIGH)
                if hand_at(target).height < 0 or hand_at(target).place.real < 0.08:
                    break
                yield target
            yield from [self._target] * int(self._rng.integers(1, 6))

    def _pause(self) -> Targets:
        return iter([self._target] * int(self._rng.integers(6, 30)))


def _strayed(thing: Thing) -> bool:
    return not 0.13 < abs(thing.place) < 0.27 or abs(bearing(thing.place)) > 42


def _in_reach(thing: Thing) -> bool:
    return 0.095 < abs(thing.place) < 0.34 and abs(bearing(thing.place)) < 90


def _airborne(start: Joints, goal: Joints) -> bool:
    end, middle = hand_at(goal), hand_at((start + goal) / 2)
    return 0.06 < end.height < 0.28 and 0.1 < end.place.real < 0.34 and middle.height > 0.04
