"""Calibration files: LeRobot's, and ours, which add `zero` and `sign` to each joint."""

import json
import math
import os
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, TypeAdapter, model_validator

from worldsim.app.devices.leaders.bus import Bus
from worldsim.app.devices.leaders.catalogue import Model
from worldsim.app.devices.leaders.protocols import TURN
from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import Record, visible_entries
from worldsim.recorders.home import home

MAX_BYTES = 100_000


class JointCalibration(Record):
    """Positions are ticks as the servo reports them, which is after its homing offset."""

    id: int = Field(ge=0, le=252)
    drive_mode: Literal[0, 1]
    homing_offset: int
    range_min: int = Field(ge=-(2**31))
    range_max: int = Field(le=2**31)
    zero: int | None = Field(default=None, ge=-(2**31), le=2**31)  # without it, the middle of the range
    sign: Literal[1, -1] = 1

    @model_validator(mode="after")
    def _has_range(self) -> Self:
        if self.range_min >= self.range_max:
            raise ValueError("range_min is not below range_max, so the joint was not moved. Calibrate again")
        return self

    @property
    def middle(self) -> float:
        return (self.range_min + self.range_max) / 2

    def angle(self, ticks: int) -> float:
        if self.zero is None:  # LeRobot's degrees, to the letter
            return self.sign * (ticks - self.middle) * math.tau / (TURN - 1)
        return self.sign * (ticks - self.zero) * math.tau / TURN

    def share(self, ticks: int, servo_reverses: bool) -> float:
        share = min(max((ticks - self.range_min) / (self.range_max - self.range_min), 0.0), 1.0)
        reversed_here = bool(self.drive_mode) and not servo_reverses
        return 1 - share if reversed_here != (self.sign < 0) else share


Calibrations = dict[str, JointCalibration]


def own_folder(model: Model) -> Path:
    return home() / "calibrations" / model.folder


def calibration_files(model: Model) -> list[Path]:
    """Newest first."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"))
    hub = Path(os.environ.get("HF_HOME", cache / "huggingface"))
    lerobot = Path(os.environ.get("HF_LEROBOT_HOME", hub / "lerobot"))
    root = Path(os.environ.get("HF_LEROBOT_CALIBRATION", lerobot / "calibration")).expanduser()
    folders = [own_folder(model), *(root / "teleoperators" / name for name in model.lerobot_folders)]
    files = [path for folder in folders for path in visible_entries(folder) if path.suffix == ".json"]
    return sorted(filter(Path.is_file, files), key=lambda path: -path.stat().st_mtime)


def read_calibration(path: Path, model: Model) -> Calibrations:
    """The model's joints, in its order."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is too large to be a calibration")
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and "calib_mode" in content:
            raise ValueError("it is in LeRobot's format from before June 2025. Calibrate again")
        joints = TypeAdapter(Calibrations).validate_python(content)
    except (OSError, ValueError, RecursionError) as error:
        raise WorldsimError(f"Cannot read calibration {path}: {one_line(error)}") from error
    if missing := [name for name in model.servos if name not in joints]:
        raise WorldsimError(f"{path} is not a calibration for {model.name}: it lacks {', '.join(missing)}.")
    if len({joints[name].id for name in model.servos}) < len(model.servos):
        raise WorldsimError(f"Two joints in {path} have the same id.")
    return {name: joints[name] for name in model.servos}


def servo_settings(bus: Bus, servos: dict[str, int]) -> dict[str, dict[str, int]]:
    """What each servo holds that changes the positions it reports."""
    protocol = bus.protocol
    offsets = bus.read(protocol.homing_offset, servos)
    if protocol.drive_mode is None:
        return {name: {"homing_offset": offsets[name]} for name in servos}
    modes = bus.read(protocol.drive_mode, servos)
    return {name: {"homing_offset": offsets[name], "drive_mode": modes[name] & 1} for name in servos}


def require_match(bus: Bus, joints: Calibrations, path: Path) -> None:
    for name, settings in servo_settings(bus, {name: joint.id for name, joint in joints.items()}).items():
        for key, held in settings.items():
            if (filed := getattr(joints[name], key)) != held:
                raise WorldsimError(
                    f"{path} does not fit the arm on {bus.port}: {name} has {key} {held}, and the file says "
                    f"{filed}. Choose this arm's file or port, or calibrate it again."
                )
