"""A connected leader arm."""

from pathlib import Path

from worldsim.app.devices.device import Arm, Device, Reading, Side
from worldsim.app.devices.leaders.bus import Bus
from worldsim.app.devices.leaders.calibration import read_calibration, require_match
from worldsim.app.devices.leaders.catalogue import Model
from worldsim.app.devices.leaders.tracker import Tracker


class LeaderArm(Device):
    def __init__(self, model: Model, port: str, calibration: Path, side: Side | None) -> None:
        self.name = f"{side} {model.name} leader" if side else f"{model.name} leader"
        self._model, self._side = model, side
        self._joints = read_calibration(calibration, model)
        servos = {name: joint.id for name, joint in self._joints.items()}
        bus = Bus(port, model.baud, model.protocol)
        try:
            require_match(bus, self._joints, calibration)  # first, or a follower on this port would drop
            bus.go_limp(servos | dict(model.shadows))
            middles = [joint.middle for joint in self._joints.values()]
            self._tracker = Tracker(bus, list(servos.values()), middles)
        except BaseException:
            bus.close()
            raise

    def read(self) -> Reading:
        health, positions = self._tracker.latest()
        if health != "fresh":
            return Reading(health=health)
        servo_reverses = self._model.protocol.drive_mode is not None
        angles, shares = {}, {}
        for (name, joint), ticks in zip(self._joints.items(), positions, strict=True):
            angles[name], shares[name] = joint.angle(ticks), joint.share(ticks, servo_reverses)
        tip = self._model.tip([angles[joint.name] for joint in self._model.joints])
        return Reading(arm=Arm(angles, shares, tip, self._side))

    def close(self) -> None:
        self._tracker.close()
