"""What scripts in the tray see, and how they move a pusher about."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from worldsim.recorders.spec import Vector
from worldsim.sim.arrays import as_pairs
from worldsim.sim.physics.masks import object_pixels
from worldsim.sim.physics.tray.geometry import PIXEL, SIDE, SIZE, Places, along, grid, rounded, within
from worldsim.sim.policies import Look

Targets: TypeAlias = Iterator[complex]
CELLS = 43  # along a side of the map that ways are found on


class Hand:
    """One pusher. Each move yields its targets, step by step."""

    def __init__(self, task: "Task", look: Look, index: int) -> None:
        self.radius, self._fixtures, self._look, self._index = task.pusher_radius, task.fixtures, look, index
        self.target = self.place()

    def place(self) -> complex:
        return complex(self._pushers()[self._index])

    def objects(self) -> Places:
        """Where the picture shows any."""
        return object_pixels(self._look()["pixels"]) * PIXEL

    def clearance(self) -> Callable[[Any], Any]:
        """For any places: the gap that the pusher would leave there to the nearest thing."""
        others = np.delete(self._pushers(), self._index)[:, None] + self.radius * np.exp(1j * np.arange(7))
        free = np.ones((SIZE, SIZE), np.uint8)
        free.flat[_cell(np.concatenate([self.objects(), self._fixtures, others.ravel()]), SIZE)] = 0
        gaps = (np.asarray(cv2.distanceTransform(free, cv2.DIST_L2, 5)).clip(0, SIZE) - 0.5) * PIXEL
        return lambda places: gaps.take(_cell(places, SIZE)) - self.radius

    def follow(self, path: Any, speed: float) -> Targets:
        return map(complex, along(np.append(self.target, within(path, self.radius)), speed)[1:])

    def go_round(self, goal: complex, speed: float) -> Targets:
        """To the goal, touching as little as it can."""
        cells, moves = within(grid(CELLS).ravel(), self.radius), _moves().copy()
        moves.data *= 1 + np.square((10 - self.clearance()(cells)).clip(0) / 3)[moves.indices]
        start, end = _cell(self.place(), CELLS), _cell(goal, CELLS)
        onward = dijkstra(moves, indices=end, return_predecessors=True)[1]
        way = [start]
        while way[-1] != end:
            way.append(onward[way[-1]])
        return self.follow(rounded(np.array([self.place(), *cells[way[1:-1]], goal])), speed)

    def _pushers(self) -> Places:
        return np.array(self._look()["agent_pos"], np.float64).view(np.complex128)


class Task(NamedTuple):
    """What a script knows of its scene beforehand."""

    pusher_radius: float
    fixtures: Places  # on the outlines of what stops a pusher
    attempt: Callable[[list[Hand], np.random.Generator], Iterator[Vector]]  # takes at least one step
    steps: int  # that the whole task usually takes

    def hands(self, look: Look) -> list[Hand]:
        return [Hand(self, look, index) for index in range(len(look()["agent_pos"]) // 2)]

    def demonstrate(self, look: Look, rng: np.random.Generator) -> Iterator[Vector]:
        hands = self.hands(look)
        while True:
            yield from self.attempt(hands, rng)


def together(hands: list[Hand], moves: list[Targets]) -> Iterator[Vector]:
    """Actions, until every hand has made its move. One that is done waits."""
    while True:
        targets = [next(move, None) for move in moves]
        if all(target is None for target in targets):
            return
        for hand, target in zip(hands, targets, strict=True):
            hand.target = hand.target if target is None else complex(within(target, hand.radius))
        yield as_pairs([hand.target for hand in hands]).ravel().astype(np.float32)


def pause(hand: Hand, steps: int) -> Targets:
    return iter([hand.target] * steps)


def _cell(places: Any, count: int) -> Any:
    scaled = within(places, 1) * count / SIDE
    return np.imag(scaled).astype(np.intp) * count + np.real(scaled).astype(np.intp)


@cache
def _moves() -> Any:
    """The lengths of the moves between neighbouring cells."""
    cells = grid(CELLS).ravel().astype(np.complex64) * CELLS / SIDE
    lengths = np.abs(cells[:, None] - cells)
    return csr_array(np.where(lengths < 1.5, lengths, 0), dtype=np.float64)
