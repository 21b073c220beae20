"""Checks of input devices. Nothing is sent to any of them."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from worldsim.app.devices import hotplug
from worldsim.app.doctor.finding import Finding
from worldsim.recorders.errors import WorldsimError

USB_SERIAL = Path("/sys/bus/usb-serial/devices")
UDEV_RULE = "/etc/udev/rules.d/70-spacemouse.rules"
NONE = Finding("note", "none is plugged in")


def plugged_in(kind: str) -> Iterator[Finding]:
    """For a module of `hotplug` that has no check of its own."""
    with closing(hotplug.finder_of(kind)()) as finder:
        devices = finder.find()
        yield from [Finding("ok", device.name) for device in devices] or [NONE]
        for device in devices:
            device.close()


def gamepads() -> Iterator[Finding]:
    from worldsim.app.devices.hotplug.gamepad import Gamepads

    with closing(Gamepads()) as finder:
        pads = finder.find()
        yield from (Finding("ok", pad.name) for pad in pads)
        for name in finder.unknown:
            fix = "Switch it to its XInput mode, or set SDL_GAMECONTROLLERCONFIG to a mapping for it."
            yield Finding("note", f"{name} has a layout that SDL does not know", fix)
        if not pads and not finder.unknown:
            yield NONE


def spacemice() -> Iterator[Finding]:
    try:
        from worldsim.app.devices.hotplug.spacemouse import SpaceMice

        finder = SpaceMice()
    except WorldsimError as error:
        yield Finding("note", "cannot look for one", str(error))
        return
    with closing(finder):
        mice = finder.find_now()
        yield from (Finding("ok", mouse.name) for mouse in mice)
        for model in finder.refused:
            yield Finding("problem", f"{model.name} cannot be opened", _access_fix(model.vendor_id))
        if not mice and not finder.refused:
            yield NONE


def _access_fix(vendor: int) -> str:
    if sys.platform != "linux":
        return "Quit 3Dconnexion's driver, and any other program that uses it."
    rule = f'KERNEL=="hidraw*", KERNELS=="*:{vendor:04X}:*", TAG+="uaccess"'  # by USB or by Bluetooth
    return f"Run: echo '{rule}' | sudo tee {UDEV_RULE}\nThen plug it in again."


def leader_arms() -> Iterator[Finding]:
    from worldsim.app.devices import leaders
    from worldsim.app.devices.leaders.calibration import read_calibration
    from worldsim.app.devices.leaders.catalogue import MODELS

    yield from list(map(_port, leaders.ports())) or [Finding("note", "no USB serial port")]
    for name, model in MODELS.items():
        for path in leaders.calibrations(name):
            try:
                read_calibration(path, model)
                yield Finding("ok", f"calibration for {name}: {path}")
            except WorldsimError as error:
                yield Finding("note", str(error), "Correct it, or calibrate the arm on the Controls page.")


def _port(port: str) -> Finding:
    from worldsim.app.devices.leaders.bus import PERMISSION_FIX

    if sys.platform == "linux" and not os.access(port, os.R_OK | os.W_OK):
        return Finding("problem", f"port {port} may not be opened", PERMISSION_FIX)
    timer = USB_SERIAL / Path(port).name / "latency_timer"
    if timer.exists() and (delay := int(timer.read_bytes())) > 1:
        return Finding("note", f"port {port} holds replies for {delay} ms", f"Run: echo 1 | sudo tee {timer}")
    return Finding("ok", f"port {port}")
