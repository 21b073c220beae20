"""What every world, learned or physical, offers."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from worldsim.recorders import Origin, WorldsimError
from worldsim.recorders.episode import Alarm
from worldsim.recorders.spec import Frame, Observation, Vector, bounds
from worldsim.sim.description import Description


class Context(NamedTuple):
    """What a start may bring besides its own picture."""

    look: list[tuple[list[Frame], Vector]]  # earlier frames and states
    prompt: str


class View(NamedTuple):
    frames: list[Frame]
    state: Vector
    score: float = 0.0
    alarm: Alarm = None  # a learned world has left what it was trained on


@dataclass(frozen=True)
class Snapshot:
    origin: Origin
    inner: Any
    random_state: Any


class World(gymnasium.Env[Observation, Vector], ABC):
    """A Gymnasium environment that can also be snapshotted and restored.

    Actions are clipped to the spec's bounds. The reward is the task's score. Stepping on after
    `terminated` is allowed, and there is no step limit.

    A subclass writes `begin`, `advance`, `view`, `save` and `load`, and perhaps `locate`. Those check
    nothing, so drive a world through `reset`, `step`, `snapshot` and `restore`.
    """

    reset_options: tuple[str, ...] = ("observation",)

    def __init__(self, description: Description, origin: Origin) -> None:
        self.description = description
        self.origin = origin  # of the current episode
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": description.spec.rate}
        self.render_mode = "rgb_array"
        spec = self.data_spec = description.spec  # Gymnasium keeps `spec` for its registry
        self._low, self._high = bounds(spec.action)
        self.action_space = spaces.Box(self._low, self._high)
        cameras: dict[str, spaces.Space[Any]] = {
            camera.name: spaces.Box(0, 255, camera.shape, np.uint8) for camera in spec.cameras
        }
        pixels = spaces.Dict(cameras) if len(cameras) > 1 else cameras[spec.cameras[0].name]
        self.observation_space = spaces.Dict(pixels=pixels, agent_pos=spaces.Box(*bounds(spec.state)))
        self._started = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start from the seed, or from `options["observation"]`: any picture and state.

        With that, a pose-conditioned world also takes a `"look"` of earlier observations, and a `"prompt"`.
        """
        options = options or {}
        if unknown := sorted(options.keys() - self.reset_options):
            known = ", ".join(map(repr, self.reset_options))
            raise WorldsimError(f"Unknown reset option {unknown[0]!r}. This world takes {known}.")
        if seed is not None and int(seed) < 0:
            raise WorldsimError(f"The seed must be 0 or more, not {seed}.")
        given = options.get("observation")
        shown = None if given is None else self.data_spec.checked_observation(given)
        look = list(map(self.data_spec.checked_observation, options.get("look") or ()))
        context = Context(look, str(options.get("prompt") or ""))
        if any(context) and not shown:
            raise WorldsimError("A look or a prompt needs the 'observation' to start from.")
        located = shown and self.locate(*shown, context)  # may refuse, so before any change
        # Every episode gets a seed of its own, so that each can be replayed alone.
        seed = int(self.np_random.integers(2**31)) if seed is None else int(seed)
        super().reset(seed=seed)
        if shown:
            self.load(located)
        else:
            self.begin()
        self._started = True
        self.origin = self.origin.model_copy(
            update={"seed": seed, "start": "observation" if shown else "seed"}
        )
        view = self.view()
        if shown:  # as given, so that a recording's first row replays it
            view = view._replace(frames=[frame.copy() for frame in shown[0]], state=shown[1])
        return self.data_spec.observation(view.frames, view.state), self._info(view)

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self.require_start()
        asked = self.data_spec.checked_action(action)
        applied = self.clipped(asked)
        self.advance(applied)
        view = self.view()
        if self.origin.kind == "learned" and not view.alarm and asked.tolist() != applied.tolist():
            view = view._replace(alarm="action")
        info = self._info(view)
        return (
            self.data_spec.observation(view.frames, view.state),
            view.score,
            info["is_success"],
            False,
            info,
        )

    def applied(self, action: ArrayLike) -> Vector:
        """The action as `step` applies it."""
        return self.clipped(self.data_spec.checked_action(action))

    def render(self) -> Any:
        self.require_start()
        return self.view().frames[0]

    def snapshot(self) -> Snapshot:
        self.require_start()
        return Snapshot(self.origin, self.save(), self.np_random.bit_generator.state)

    def restore(self, mark: Snapshot) -> None:
        mine = self.origin.weights or self.origin.world
        if not isinstance(mark, Snapshot) or (mark.origin.weights or mark.origin.world) != mine:
            raise WorldsimError("That is not a snapshot of this world.")
        self.load(mark.inner)
        self.np_random.bit_generator.state = copy.deepcopy(mark.random_state)
        self.origin, self._started = mark.origin, True

    def clipped(self, action: Vector) -> Vector:
        return np.minimum(np.maximum(action, self._low), self._high)

    def require_start(self) -> None:
        if not self._started:
            raise WorldsimError("The world has not started. Call reset() first.")

    def locate(self, frames: list[Frame], state: Vector, context: Context) -> Any:
        """The start that an observation shows, as `load` takes it. It changes nothing."""
        raise WorldsimError(f"{self.origin.world} cannot start from a picture. Start it from a seed.")

    @abstractmethod
    def begin(self) -> None:
        """Go to a start that is drawn from `np_random`."""

    @abstractmethod
    def advance(self, action: Vector) -> None:
        """Take one step. The action is within bounds."""

    @abstractmethod
    def view(self) -> View:
        """The present moment, in arrays that the caller may keep and change."""

    @abstractmethod
    def save(self) -> Any:
        """The present moment, as a value that later steps do not change."""

    @abstractmethod
    def load(self, saved: Any) -> None: ...

    def _info(self, view: View) -> dict[str, Any]:
        goal = self.data_spec.success_score
        success = goal is not None and view.score >= goal
        return {"is_success": success, "score": view.score, "alarm": view.alarm}
