"""3Dconnexion's SpaceMouse, through pyspacemouse."""

import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from worldsim.app.devices.dead_zone import without_dead_zone
from worldsim.app.devices.device import Axis, Device, Finder, Reading
from worldsim.recorders.errors import WorldsimError

HIDAPI_FIX = {
    "linux": "sudo apt install libhidapi-hidraw0",
    "darwin": 'brew install hidapi, then export DYLD_LIBRARY_PATH="$(brew --prefix hidapi)/lib"',
}.get(sys.platform, "put hidapi.dll, from github.com/libusb/hidapi, in a folder on PATH")
NO_HIDAPI = f"A SpaceMouse needs the hidapi library: {HIDAPI_FIX}"

try:
    import easyhid
    from pyspacemouse import AxisConvention, SpaceMouseDevice, get_device_specs
    from pyspacemouse.config_helpers import apply_axis_convention
except OSError as error:
    raise WorldsimError(NO_HIDAPI) from error

DEAD_ZONE = 0.1
STALE_SECONDS = 0.25  # a cap that is pushed reports many times in this span; one at rest is silent
SCAN_SECONDS = 2.0
MULTI_AXIS = (1, 8)  # HID usage page and usage
# The library's roll is about x and its pitch about y; ours are the other way round.
AXES: dict[Axis, str] = {"x": "x", "y": "y", "z": "z", "roll": "pitch", "pitch": "roll", "yaw": "yaw"}


class SpaceMouse(Device):
    def __init__(self, model: Any, hid: Any) -> None:
        self.name = str(model.name)
        self._mouse = SpaceMouseDevice(apply_axis_convention(model, AxisConvention.HID_Z_UP), hid)
        self._mouse.open()
        hid.set_nonblocking(True)
        self._report: float | None = None  # the library's time for the last one
        self._heard_at = time.monotonic()

    @property
    def connected(self) -> bool:
        return bool(self._mouse.connected)

    def read(self) -> Reading:
        pressed: set[int] = set()
        for _ in range(256):  # each call takes one report from the queue
            try:
                state = self._mouse.read()
            except easyhid.HIDException:
                self.close()
            except IndexError:  # a report that was cut short
                continue
            if not self.connected:
                return Reading(health="lost")
            pressed.update(number for number, down in enumerate(state.buttons) if down)
            if state.t == self._report:
                break
            self._report, self._heard_at = state.t, time.monotonic()
        else:
            return Reading(health="stale")
        axes = {axis: without_dead_zone(DEAD_ZONE, getattr(state, name))[0] for axis, name in AXES.items()}
        if any(axes.values()) and time.monotonic() - self._heard_at > STALE_SECONDS:
            return Reading(health="stale")
        return Reading(axes, frozenset(f"spacemouse:{number}" for number in pressed))

    def close(self) -> None:
        self._mouse.close()


class SpaceMice(Finder):
    def __init__(self) -> None:
        try:
            easyhid.Enumeration(0xFFFF, 0xFFFF)  # matches nothing, but shows whether hidapi is there
        except AttributeError as error:
            raise WorldsimError(NO_HIDAPI) from error
        self.refused: list[Any] = []  # the models that are plugged in, but that the system would not open
        self._mice: dict[str, SpaceMouse] = {}
        self._scanner = ThreadPoolExecutor(1, "worldsim-hid")  # listing HID devices can take a while
        self._scan: Future[list[tuple[Any, Any]]] | None = None
        self._scanned_at = -SCAN_SECONDS

    def find(self) -> list[Device]:
        if self._scan and self._scan.done():
            scan, self._scan = self._scan, None
            return [] if scan.exception() else self._open_new(scan.result())
        if not self._scan and time.monotonic() - self._scanned_at >= SCAN_SECONDS:
            self._scan, self._scanned_at = self._scanner.submit(_plugged_in), time.monotonic()
        return []

    def find_now(self) -> list[Device]:
        """Like `find`, but it waits for a fresh look."""
        return self._open_new(_plugged_in())

    def close(self) -> None:
        self._scanner.shutdown(wait=False)
        for mouse in self._mice.values():
            mouse.close()

    def _open_new(self, plugged_in: list[tuple[Any, Any]]) -> list[Device]:
        self._mice = {path: mouse for path, mouse in self._mice.items() if mouse.connected}
        self.refused = []
        found: list[Device] = []
        for model, hid in plugged_in:
            if hid.path not in self._mice:
                try:
                    self._mice[hid.path] = mouse = SpaceMouse(model, hid)
                    found.append(mouse)
                except (RuntimeError, easyhid.HIDException):
                    self.refused.append(model)
        return found


def _plugged_in() -> list[tuple[Any, Any]]:
    """The model and HID interface of each. A receiver has other interfaces too, which never report motion."""
    models = {(model.vendor_id, model.product_id): model for model in get_device_specs().values()}
    return [
        (models[hid.vendor_id, hid.product_id], hid)
        for hid in easyhid.Enumeration().device_list
        if (hid.vendor_id, hid.product_id) in models and (hid.usage_page, hid.usage) in (MULTI_AXIS, (0, 0))
    ]


FINDER = SpaceMice
