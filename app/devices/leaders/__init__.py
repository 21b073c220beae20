"""Leader arms, which the operator connects by hand. Any call here may wait for the bus."""

from pathlib import Path

from serial.tools import list_ports

from worldsim.app.devices.device import Device, Side
from worldsim.app.devices.leaders.arm import LeaderArm
from worldsim.app.devices.leaders.calibration import calibration_files
from worldsim.app.devices.leaders.catalogue import MODELS, Model
from worldsim.app.devices.leaders.guide import Guide
from worldsim.recorders.errors import WorldsimError
from worldsim.recorders.home import typed_path


def models() -> list[str]:
    return list(MODELS)


def ports() -> list[str]:
    """The USB serial ports. Nothing is sent to them: any may belong to something else."""
    return sorted(port.device for port in list_ports.comports() if port.vid is not None)


def calibrations(model: str) -> list[Path]:
    """The files that LeRobot or `calibrate` has written for this model."""
    return calibration_files(_model(model))


def connect(model: str, port: str, calibration: Path, side: Side | None = None) -> Device:
    return LeaderArm(_model(model), port.strip(), typed_path(calibration), side)


def calibrate(model: str, port: str) -> Guide:
    return Guide(_model(model), port.strip())


def _model(name: str) -> Model:
    if name not in MODELS:
        raise WorldsimError(f"There is no leader arm called {name!r}. Use {', '.join(MODELS)}.")
    return MODELS[name]
