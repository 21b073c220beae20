"""What every input device offers. A device knows nothing of worlds; `worldsim.app.teleop` maps it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self, TypeAlias

# Speeds, from -1 to 1, as the operator sees them: x right, y away (up the screen), z up, the three turns
# right-handed about y, x and z, and grip closing. A pad's left stick is x and y, and its right one x2 and y2.
Axis: TypeAlias = Literal["x", "y", "z", "roll", "pitch", "yaw", "grip", "x2", "y2", "z2", "grip2"]
Side: TypeAlias = Literal["left", "right"]
# "stale": nothing new has come for longer than the device allows. "lost": it is gone for good.
Health: TypeAlias = Literal["fresh", "stale", "lost"]


@dataclass(frozen=True)
class Arm:
    """Where a leader arm is. Joints are in order from the base, and the last is "gripper"."""

    angles: Mapping[str, float]  # radians from the calibrated zero, without a jump at the encoder's wrap
    shares: Mapping[str, float]  # 0 to 1 across each joint's calibrated range; the gripper is open at 1
    tip: tuple[float, float, float] | None = None  # metres from the base: x forward, y left, z up
    side: Side | None = None  # which of two arms it is


@dataclass(frozen=True)
class Reading:
    """One look at a device. Only a fresh one is ever acted on."""

    axes: Mapping[Axis, float] = field(default_factory=dict)  # after the dead zone
    # Those held now, and those tapped since the last reading. Bindings turn them into commands and motion.
    # Pads use SDL's names: "pad:a", "pad:b", "pad:x", "pad:y", "pad:back", "pad:start", "pad:leftshoulder",
    # "pad:rightshoulder", "pad:leftstick", "pad:rightstick", "pad:dpup", "pad:dpdown", "pad:dpleft" and
    # "pad:dpright". Others count their own, such as "spacemouse:0", and the operator binds those.
    buttons: frozenset[str] = frozenset()
    arm: Arm | None = None
    health: Health = "fresh"
    pointer: tuple[float, float] | None = None  # the place held in the first camera's picture, in its pixels
    drag: tuple[float, float] = (0, 0)  # since the last reading, in widths of that picture: right and down


class Device(ABC):
    name: str  # shown in the window, and recorded as a take's driver

    @abstractmethod
    def read(self) -> Reading:
        """Called on the main thread at up to screen rate, so it does not wait. OSError: it is gone."""

    def close(self) -> None:  # noqa: B027 (most devices hold nothing)
        """Let go of the hardware. It may be called twice."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Finder(ABC):
    """Finds one kind of device without being asked: the `FINDER` of a module in `hotplug`.

    It is built without arguments, on the main thread, and raises WorldsimError if a library is missing.
    """

    @abstractmethod
    def find(self) -> list[Device]:
        """The devices plugged in since the last call. Called twice a second, so it does not wait."""

    def close(self) -> None:  # noqa: B027 (most finders hold nothing)
        """Stop looking."""
