"""Scripted walks. They know the floor plan and the camera's pose, and never touch a wall."""

from collections.abc import Iterator

import numpy as np

from worldsim.recorders.poses import Horizon, Numbers, twist_between
from worldsim.recorders.spec import Vector
from worldsim.sim.policies import Look
from worldsim.sim.scenes.walk.level import CENTRES, EYES, ROOM, is_clear

DOWN = (0.0, 1.0, 0.0)
HORIZON = Horizon(DOWN)
REACH = np.array([0.16, 0.16, 0.16, 0.4, 0.4, 0.4])  # of a twist
MARGIN = 0.5  # from walls
TOUR_STEPS, TOUR_TURN = 64, 0.36  # radians a step


def tour_and_play(look: Look, rng: np.random.Generator) -> Iterator[Vector]:
    """A quick look around all the rooms, as a learned world starts from, and then a stroll."""
    yield from _tour(look, rng)
    yield from play(look, rng)


def play(look: Look, rng: np.random.Generator) -> Iterator[Vector]:
    while True:
        room = rng.integers(len(CENTRES)) if rng.random() < 0.5 else _room(look)
        yield from _stroll(look, rng, int(room), glancing=rng.random() < 0.6)


def demonstrator(look: Look, rng: np.random.Generator) -> Iterator[Vector]:
    while True:
        for room in (0, 1, 2, 1):
            yield from _stroll(look, rng, room, glancing=False)


def _tour(look: Look, rng: np.random.Generator) -> Iterator[Vector]:
    start, rooms = _pose(look), CENTRES[:: 1 if _room(look) == 0 else -1]
    corners = np.vstack([start[:3:2], rooms[1], rooms[2] + (rooms[2] - rooms[1]) * 0.1])
    lengths = np.append(0, np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1)))
    heading, spin, nod = HORIZON.angles(start)[0], rng.choice([-1, 1]), rng.uniform(0.2, 0.3)
    for step in range(1, TOUR_STEPS + 1):
        x, z = (np.interp(step / TOUR_STEPS * lengths[-1], lengths, axis) for axis in corners.T)
        pitch = 0.2 * np.sin(nod * step) * min(1, (TOUR_STEPS - step) / 4)
        goal = HORIZON.pose([x, start[1], z], heading + spin * TOUR_TURN * step, pitch)
        yield twist_between(_pose(look), goal).astype(np.float32)


def _stroll(look: Look, rng: np.random.Generator, room: int, glancing: bool) -> Iterator[Vector]:
    goal, speed, eyes = _somewhere(rng, room), rng.uniform(0.04, 0.12), rng.uniform(*EYES)
    aside, pitch, turn = 0.0, 0.0, 0.0
    for _ in range(300):  # a learned world may hold the walker back
        pose = _pose(look)
        if np.linalg.norm(goal - pose[:3:2]) < speed:
            break
        if glancing and rng.random() < 0.06:
            aside, pitch = rng.normal(0, 1.3), float(np.clip(rng.normal(0, 0.25), -0.8, 0.8))
        way = _next_corner(pose[:3:2], goal) - pose[:3:2]
        bearing, (heading, pitched) = np.arctan2(*way), HORIZON.angles(pose)
        turn += 0.4 * (np.clip(0.2 * np.angle(np.exp(1j * (bearing + aside - heading))), -0.15, 0.15) - turn)
        sideways, stride = bearing - heading - turn / 2, min(speed, float(np.linalg.norm(way)))
        sink = np.clip(eyes - pose[1], -0.02, 0.02)
        step = np.array([stride * np.sin(sideways), sink, stride * np.cos(sideways)])
        yield HORIZON.twist(pose, step, turn, pitched + 0.15 * (pitch - pitched), REACH).astype(np.float32)
    yield from [np.zeros(6, np.float32)] * int(rng.integers(1, 4))


def _next_corner(place: Numbers, goal: Numbers) -> Numbers:
    """The goal if the way there is clear, or else the middle of the best room that is in plain view."""
    rooms = np.argsort(np.abs(np.arange(len(CENTRES)) - _nearest_room(goal)), kind="stable")
    for corner in (goal, *CENTRES[rooms]):
        if is_clear(np.linspace(place, corner, 80), MARGIN - 0.02).all():
            return corner
    return np.asarray(CENTRES[_nearest_room(place)])


def _somewhere(rng: np.random.Generator, room: int) -> Numbers:
    while not is_clear(place := CENTRES[room] + rng.uniform(-ROOM / 2, ROOM / 2, 2), MARGIN):
        pass
    return np.asarray(place)


def _pose(look: Look) -> Numbers:
    return np.asarray(look()["agent_pos"], float)


def _room(look: Look) -> int:
    return _nearest_room(_pose(look)[:3:2])


def _nearest_room(place: Numbers) -> int:
    return int(np.linalg.norm(CENTRES - place, axis=1).argmin())
