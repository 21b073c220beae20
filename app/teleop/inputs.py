"""All devices together: finding them, and turning their buttons into motion and commands."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast

from worldsim.app.devices import hotplug
from worldsim.app.devices.device import Arm, Axis, Device, Finder, Reading
from worldsim.app.devices.keyboard import Keyboard
from worldsim.app.devices.mouse import Mouse
from worldsim.app.settings import Settings
from worldsim.app.teleop.bindings import COMMANDS, Command, kind_of
from worldsim.recorders.errors import WorldsimError

FIND_SECONDS = 0.5


@dataclass
class Intent:
    """What the operator is asking for, over all devices."""

    speeds: dict[Axis, float] = field(default_factory=dict)  # 1 is the usual speed
    tapped: set[Axis] = field(default_factory=set)  # axes whose button has just gone down
    pointer: tuple[float, float] | None = None
    drag: tuple[float, float] = (0, 0)
    arms: list[Arm] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    rewinding: bool = False
    driver: str | None = None  # the device that asks for motion
    pressed: list[str] = field(default_factory=list)  # buttons that have just gone down, bound or not
    found: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)


class Inputs:
    def __init__(self) -> None:
        self.keyboard, self.mouse = Keyboard(), Mouse()
        self.hardware: list[Device] = []
        self.arm_names: set[str] = set()
        self.last_kind = "key"  # of the last button pressed, so that the window shows the names in use
        self.kinds: set[str] = set()  # of every button pressed so far
        self._finders: list[Finder] = []
        self._importing: list[Future[type[Finder]]] = []
        self._held: dict[Device, frozenset[str]] = {}
        self._next_search = 0.0

    def look_for(self, kinds: Iterable[str] | None = None) -> None:
        """From now on, find the devices of these modules of `hotplug`: by default, of all."""
        importer = ThreadPoolExecutor(1, "worldsim-import")
        self._importing += [importer.submit(hotplug.finder_of, kind) for kind in kinds or hotplug.kinds()]
        importer.shutdown(wait=False)

    def plug(self, device: Device) -> None:
        self.hardware.append(device)

    def unplug(self, device: Device) -> None:
        if device in self.hardware:
            self.hardware.remove(device)
        self.arm_names.discard(device.name)
        self._held.pop(device, None)
        device.close()

    def read(self, settings: Settings, now: float) -> Intent:
        intent = Intent(found=self._search(now))
        for device in (self.keyboard, self.mouse, *self.hardware):
            try:
                reading = device.read()
            except OSError:
                reading = Reading(health="lost")
            if reading.health == "fresh":
                self._gather(intent, device, reading, settings)
            elif reading.health == "stale":
                intent.stale.append(device.name)
            else:
                intent.lost.append(device.name)
                self.unplug(device)
        self._held[self.keyboard] = frozenset(self.keyboard.held)  # so that two quick taps are two
        if intent.pressed:
            self.kinds.update(map(kind_of, intent.pressed))
            self.last_kind = kind_of(intent.pressed[-1])
        elif not self.hardware:
            self.last_kind = "key"
        return intent

    def close(self) -> None:
        for device in list(self.hardware):
            self.unplug(device)
        while self._finders:
            self._finders.pop().close()

    def _gather(self, intent: Intent, device: Device, reading: Reading, settings: Settings) -> None:
        pressed = reading.buttons - self._held.get(device, frozenset())
        self._held[device] = reading.buttons
        intent.pressed += sorted(pressed)
        speeds = {axis: value * settings.stick_speed for axis, value in reading.axes.items() if value}
        pushed = {settings.bindings[button] for button in reading.buttons if button in settings.bindings}
        fresh = [settings.bindings[button] for button in sorted(pressed) if button in settings.bindings]
        for control in pushed - COMMANDS.keys():
            axis = cast(Axis, control[:-1])
            speeds[axis] = speeds.get(axis, 0) + settings.key_speed * (1 if control[-1] == "+" else -1)
            if control in fresh:
                intent.tapped.add(axis)
        intent.commands += [command for command in COMMANDS if command in fresh]
        intent.rewinding |= "rewind" in pushed
        intent.speeds.update(speeds)
        if reading.pointer:
            intent.pointer, intent.drag = reading.pointer, reading.drag
        if speeds or reading.pointer:
            intent.driver = device.name
        if reading.arm:
            intent.arms.append(reading.arm)
            self.arm_names.add(device.name)

    def _search(self, now: float) -> list[str]:
        if now < self._next_search:
            return []
        self._next_search = now + FIND_SECONDS
        while self._importing and self._importing[0].done():
            with suppress(ImportError, WorldsimError):  # `worldsim doctor` says what is missing
                self._finders.append(self._importing.pop(0).result()())
        found = [device for finder in self._finders for device in finder.find()]
        self.hardware += found
        return [device.name for device in found]
