"""A guided calibration. It changes no setting in the servos, so LeRobot's own stays valid."""

import json
from collections.abc import Mapping
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Literal

from worldsim.app.devices.leaders.bus import Bus
from worldsim.app.devices.leaders.calibration import JointCalibration, own_folder, servo_settings
from worldsim.app.devices.leaders.catalogue import GRIPPER, Joint, Model
from worldsim.app.devices.leaders.protocols import TURN
from worldsim.app.devices.leaders.tracker import Tracker, nearest
from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import whole_file

LEAST_SWEEP = 45  # degrees
LEAST_GRIPPER_SWEEP = 10


class Guide:
    """Show `prompt`, and call `advance` when the operator has done it."""

    def __init__(self, model: Model, port: str) -> None:
        self._model = model
        self._bus = Bus(port, model.baud, model.protocol)
        try:
            self._settings = servo_settings(self._bus, model.servos)
        except BaseException:
            self._bus.close()
            raise
        self._swept = [joint.name for joint in model.joints if not joint.endless] + [GRIPPER]
        self._step: Literal["limp", "pose", "sweep", "open", "done"] = "limp"
        self._tracker: Tracker | None = None
        self._pose: dict[str, int] = {}
        self._ranges: dict[str, tuple[int, int]] = {}

    @property
    def prompt(self) -> str:
        return {
            "limp": "Rest the arm, or hold it: its motors will go limp.",
            "pose": f"Hold the arm {self._model.pose}.",
            "sweep": f"Move each of these from one end of its travel to the other: {', '.join(self._swept)}.",
            "open": "Hold the gripper fully open.",
            "done": "The arm is calibrated.",
        }[self._step]

    def travel(self) -> Mapping[str, float]:
        """The degrees that each joint has swept so far. It does not wait."""
        spans = {name: self._ranges.get(name, (0, 0)) for name in self._swept}
        return {name: (high - low) * 360 / TURN for name, (low, high) in spans.items()}

    def advance(self) -> Path | None:
        """Go on. The last step returns the file that it wrote. On WorldsimError the step can be repeated."""
        if self._step == "limp":
            servos = self._model.servos
            self._bus.go_limp(servos | dict(self._model.shadows))
            self._tracker = Tracker(self._bus, list(servos.values()), [TURN / 2] * len(servos), self._widen)
            self._step = "pose"
        elif self._step == "pose":
            self._pose = self._positions()
            self._ranges = {name: (self._pose[name], self._pose[name]) for name in self._swept}
            self._step = "sweep"
        elif self._step == "sweep":
            self._positions()
            least = dict.fromkeys(self._swept, LEAST_SWEEP) | {GRIPPER: LEAST_GRIPPER_SWEEP}
            if idle := [name for name, degrees in self.travel().items() if degrees < least[name]]:
                raise WorldsimError(f"Hardly moved so far: {', '.join(idle)}. Take each to both its ends.")
            self._step = "open"
        elif self._step == "open":
            joints = {joint.name: self._joint(joint) for joint in self._model.joints}
            path = self._write(joints | {GRIPPER: self._gripper()})
            self._step = "done"
            self.close()  # so that the arm can be connected
            return path
        return None

    def close(self) -> None:
        if self._tracker:
            self._tracker.close()
        self._bus.close()

    def _positions(self) -> dict[str, int]:
        assert self._tracker
        self._tracker.latest()  # a gap that is over does not matter here
        health, ticks = self._tracker.latest()
        if health != "fresh":
            fix = "Check its power and cables." if health == "stale" else "Plug it in, and start again."
            raise WorldsimError(f"The arm on {self._bus.port} is not answering. {fix}")
        return dict(zip(self._model.servos, ticks, strict=True))

    def _widen(self, ticks: list[int]) -> None:
        for name, now in zip(self._model.servos, ticks, strict=True):
            if span := self._ranges.get(name):
                now = nearest(now, sum(span) / 2)
                self._ranges[name] = min(span[0], now), max(span[1], now)

    def _joint(self, joint: Joint) -> JointCalibration:
        model, held = self._model, self._pose[joint.name]
        sign = joint.sign
        if model.zero != "factory" and self._settings[joint.name].get("drive_mode"):
            sign = 1 if sign < 0 else -1  # the servo has been set to reverse it
        posed = held - round(sign * joint.pose * TURN / 360)
        zero = {
            "middle": None,
            "pose": posed,
            "quarter": self._quarter(joint.name, posed),
            "factory": nearest(TURN // 2, held),
        }[model.zero]
        middle = held if zero is None else zero + held - posed
        whole_turn = middle - TURN // 2 + 1, middle + TURN // 2
        if model.zero == "factory" and zero is not None:
            whole_turn = zero - TURN // 2, zero + TURN // 2 - 1
        return self._calibration(joint.name, self._ranges.get(joint.name, whole_turn), zero, sign)

    def _quarter(self, name: str, ticks: int) -> int:
        """A horn fits its servo in four ways, so the true zero is at a quarter turn of the encoder."""
        offset, quarter = self._settings[name]["homing_offset"], TURN // 4
        return offset + round((ticks - offset) / quarter) * quarter

    def _gripper(self) -> JointCalibration:
        opened, (low, high) = self._positions()[GRIPPER], self._ranges[GRIPPER]
        share = (nearest(opened, (low + high) / 2) - low) / (high - low)
        if 0.25 < share < 0.75:
            raise WorldsimError("The gripper is only half open. Hold it fully open.")
        zero = nearest(TURN // 2, low) if self._model.zero == "factory" else None
        return self._calibration(GRIPPER, (low, high), zero, 1 if share > 0.5 else -1)

    def _calibration(self, name: str, span: tuple[int, int], zero: int | None, sign: int) -> JointCalibration:
        measured = {"range_min": span[0], "range_max": span[1], "zero": zero, "sign": sign}
        held = {"id": self._model.servos[name], "drive_mode": 0} | self._settings[name]
        return JointCalibration.model_validate(held | measured)

    def _write(self, joints: Mapping[str, JointCalibration]) -> Path:
        folder = own_folder(self._model)
        stem = f"{Path(self._bus.port).name}-{datetime.now():%Y%m%d-%H%M}"
        paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}.json" for number in count(1))
        path = next(path for path in paths if not path.exists())
        content = {name: joint.model_dump(exclude_none=True) for name, joint in joints.items()}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with whole_file(path) as draft:
                draft.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
        except OSError as error:
            raise WorldsimError(f"Cannot save the calibration: {one_line(error)}") from error
        return path
