"""What a world or a dataset holds: robot, cameras, rate, state and action."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from worldsim.recorders.errors import WorldsimError
from worldsim.recorders.files import Record

Frame: TypeAlias = NDArray[np.uint8]  # (height, width, 3) RGB, or a stack of them
Vector: TypeAlias = NDArray[np.float32]
Observation: TypeAlias = dict[str, Any]  # "pixels": a frame, or frames by camera; "agent_pos": the state
POSE, TWIST = ("x", "y", "z", "qx", "qy", "qz", "qw"), ("vx", "vy", "vz", "wx", "wy", "wz")


class Cut(Record):
    """How a picture is made from the robot's own camera: take the box from it, then resize."""

    camera: str
    height: int = Field(ge=1)
    width: int = Field(ge=1)
    box: tuple[int, int, int, int]  # x, y, width, height


class Lens(Record):
    """A pinhole, in widths (x) and heights (y) of the picture, from its top left corner."""

    fx: float = Field(gt=0)
    fy: float = Field(gt=0)
    cx: float = 0.5
    cy: float = 0.5

    def cropped(self, x: float, y: float, width: float, height: float) -> "Lens":
        """The box is in the same units."""
        return Lens(
            fx=self.fx / width, fy=self.fy / height, cx=(self.cx - x) / width, cy=(self.cy - y) / height
        )

    def apart(self, other: "Lens") -> float:
        return float(max(abs(value - getattr(other, name)) for name, value in self))

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:.3f}" for name, value in self)


def _unset(value: object) -> bool:
    return value is None


class Camera(Record):
    name: str = Field(pattern=r"^\w[\w.-]{0,99}$")  # it becomes part of paths and keys
    height: int = Field(ge=1, le=8192)
    width: int = Field(ge=1, le=8192)
    cut: Cut | None = None  # None: the picture is the camera's own
    lens: Lens | None = Field(None, exclude_if=_unset)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, 3

    def __str__(self) -> str:
        cut, text = self.cut, f"{self.name} {self.width}×{self.height}"
        if self.lens:
            text += f" ({self.lens})"
        if cut and cut.box != (0, 0, cut.width, cut.height):
            return f"{text} (crop {','.join(map(str, cut.box))} of {cut.width}×{cut.height})"
        return text


class Dimension(Record):
    name: str
    unit: str = ""
    low: float
    high: float

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low is above high in {self.name!r}")
        return self

    def __str__(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


def bounds(dimensions: Sequence[Dimension]) -> tuple[Vector, Vector]:
    low, high = np.array([(d.low, d.high) for d in dimensions], np.float32).reshape(-1, 2).T
    return low.copy(), high.copy()


def with_bounds(dimensions: Sequence[Dimension], low: ArrayLike, high: ArrayLike) -> tuple[Dimension, ...]:
    spans = zip(dimensions, np.asarray(low, float).tolist(), np.asarray(high, float).tolist(), strict=True)
    return tuple(d.model_copy(update={"low": least, "high": most}) for d, least, most in spans)


class Spec(Record):
    robot_type: str
    rate: float = Field(gt=0, le=1000)  # steps a second
    cameras: tuple[Camera, ...] = Field(min_length=1, max_length=32)
    state: tuple[Dimension, ...] = Field(max_length=1024)
    action: tuple[Dimension, ...] = Field(min_length=1, max_length=1024)
    success_score: float | None = None  # the task is done at this score
    down: tuple[float, float, float] | None = Field(None, exclude_if=_unset)  # gravity, for a posed camera

    @model_validator(mode="after")
    def _distinct_cameras(self) -> Self:
        if len(set(self.camera_names)) < len(self.cameras):
            raise ValueError("two cameras have the same name")
        if self.down and not any(self.down):
            raise ValueError("down is not a direction")
        return self

    @property
    def is_posed(self) -> bool:
        """Whether the state is the first camera's pose, and the action its twist."""
        return tuple(d.name for d in self.state) == POSE and tuple(d.name for d in self.action) == TWIST

    @property
    def has_rays(self) -> bool:
        """Whether each pixel's ray in the world is known: it is posed, and its first camera has a lens."""
        return self.is_posed and self.cameras[0].lens is not None

    @cached_property
    def camera_names(self) -> tuple[str, ...]:
        return tuple(camera.name for camera in self.cameras)

    def difference(self, other: "Spec") -> str | None:
        """The first reason why episodes of the two cannot share a dataset. Bounds may differ."""
        for subject, mine, theirs in (
            ("robot type", repr(self.robot_type), repr(other.robot_type)),
            ("rate", f"{self.rate:g} Hz", f"{other.rate:g} Hz"),
            ("cameras", _listed(self.cameras), _listed(other.cameras)),
            ("state", _listed(self.state), _listed(other.state)),
            ("action", _listed(self.action), _listed(other.action)),
        ):
            if mine != theirs:
                return f"{subject} {mine} against {theirs}"
        return None

    def checked_action(self, action: ArrayLike) -> Vector:
        return _checked_vector("action", action, len(self.action))

    def checked_observation(self, observation: Observation) -> tuple[list[Frame], Vector]:
        """The frames in camera order, and the state."""
        if not isinstance(observation, Mapping) or not {"pixels", "agent_pos"} <= observation.keys():
            raise WorldsimError("An observation must be a dict with 'pixels' and 'agent_pos'.")
        pixels = observation["pixels"]
        by_name = pixels if isinstance(pixels, Mapping) else {self.cameras[0].name: pixels}
        frames = []
        for camera in self.cameras:
            if camera.name not in by_name:
                raise WorldsimError(f"The observation has no picture for camera {camera.name!r}.")
            frame = np.asarray(by_name[camera.name])
            if frame.shape != camera.shape or frame.dtype != np.uint8:
                raise WorldsimError(
                    f"Camera {camera.name!r} needs uint8 pixels shaped {camera.shape}, "
                    f"not {frame.dtype} shaped {frame.shape}."
                )
            frames.append(frame)
        return frames, _checked_vector("state", observation["agent_pos"], len(self.state))

    def observation(self, frames: Sequence[Frame], state: Vector) -> Observation:
        pixels = frames[0] if len(frames) == 1 else dict(zip(self.camera_names, frames, strict=True))
        return {"pixels": pixels, "agent_pos": state}


def _listed(items: Sequence[Camera | Dimension]) -> str:
    return f"[{', '.join(map(str, items))}]"


def _checked_vector(subject: str, values: ArrayLike, size: int) -> Vector:
    try:
        vector = np.array(values, dtype=np.float32)
    except (TypeError, ValueError):
        raise WorldsimError(f"The {subject} must be {size} numbers, not {values!r:.60}.") from None
    if vector.shape != (size,):
        raise WorldsimError(f"The {subject} must have shape ({size},), not {vector.shape}.")
    if not np.isfinite(vector).all():
        raise WorldsimError(f"The {subject} holds NaN or infinity: {vector.tolist()}.")
    return vector
