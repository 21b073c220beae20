"""What the pile and the rope share: round pushers in a tray, seen from above."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from worldsim.recorders import Camera, Dimension, Spec
from worldsim.recorders.spec import Vector
from worldsim.sim.arrays import as_pairs
from worldsim.sim.controls import Effector
from worldsim.sim.physics.scene import Scene
from worldsim.sim.physics.tray.geometry import PIXEL, SIDE, SIZE, Places
from worldsim.sim.physics.tray.hands import Task
from worldsim.sim.physics.tray.physics import RATE, Physics
from worldsim.sim.physics.tray.pictures import RED, Brush, Canvas, developed, knob
from worldsim.sim.physics.tray.play import play_in_tray
from worldsim.sim.policies import Policy, ScriptedPolicy
from worldsim.sim.world import View

COLOURS = (44, 118, 226), (16, 140, 130)  # of the pushers
# pymunk hides part of its solver's state, so only a replay restores it exactly. The physics is built
# afresh after this many steps, which keeps that replay short.
CHAPTER = 32


class Chapter(NamedTuple):
    pushers: Places  # at the episode's start, as are the objects
    objects: Places
    motion: list[tuple[Any, ...]] | None = None  # at the chapter's start
    actions: tuple[Places, ...] = ()  # since then


class TrayScene(Scene):
    backend = "pymunk"

    def __init__(
        self, robot_type: str, task: Task, hands: Sequence[str], radius: float, background: Canvas
    ) -> None:
        """`hands` are the prefixes of the pushers' dimensions, and `radius` is the objects'."""
        low, high = task.pusher_radius, SIDE - task.pusher_radius
        place = tuple(
            Dimension(name=hand + axis, unit="mm", low=low, high=high) for hand in hands for axis in "xy"
        )
        spec = Spec(
            robot_type=robot_type,
            rate=RATE,
            cameras=(Camera(name="top", height=SIZE, width=SIZE),),
            state=place,
            action=place,
            success_score=1.0,
        )
        scale = (1 / PIXEL, 0, 0), (0, 1 / PIXEL, 0)
        effectors = tuple(Effector(axes=(x, x + 1), to_picture=scale) for x in range(0, len(place), 2))
        super().__init__(spec, effectors)
        self._task, self._background, self._brush = task, background, Brush(radius, RED)
        self._knobs = [Brush(task.pusher_radius, knob(colour)) for colour in COLOURS[: len(hands)]]

    def play(self) -> Policy:
        return ScriptedPolicy(partial(play_in_tray, self._task))

    def demonstrator(self) -> Policy:
        return ScriptedPolicy(self._task.demonstrate)

    @abstractmethod
    def objects(self) -> Places:
        """The true middles of the pieces, or a close row of places along the middle of the rope."""

    @abstractmethod
    def score(self, objects: Places) -> float: ...

    @abstractmethod
    def arrange(self) -> tuple[Places, Places]:
        """A start for the pushers and the objects, drawn from `np_random`."""

    @abstractmethod
    def build(self, pushers: Places, objects: Places) -> Physics: ...

    def begin(self) -> None:
        self.load(Chapter(*self.arrange()))

    def advance(self, action: Vector) -> None:
        if len(self._chapter.actions) == CHAPTER:
            self.load(self._chapter._replace(motion=self._physics.motion(), actions=()))
        targets = action.astype(np.float64).view(np.complex128)
        self._physics.step(targets)
        self._chapter: Chapter = self._chapter._replace(actions=(*self._chapter.actions, targets))

    def view(self) -> View:
        canvas, objects, pushers = self._background.copy(), self.objects(), self._physics.pushers()
        self._brush.paint(canvas, objects)
        for brush, place in zip(self._knobs, pushers[:, None], strict=True):
            brush.paint(canvas, place)
        state = self.clipped(as_pairs(pushers).ravel().astype(np.float32))
        return View([developed(canvas)], state, self.score(objects))

    def save(self) -> Any:
        return self._chapter

    def load(self, saved: Any) -> None:
        self._chapter, self._physics = saved, self.build(saved.pushers, saved.objects)
        if saved.motion:
            self._physics.resume(saved.motion)
        for targets in saved.actions:
            self._physics.step(targets)
