"""Gamepads, through SDL's controller layer, which gives every pad the same layout."""

import os

from worldsim.app.devices.dead_zone import without_dead_zone
from worldsim.app.devices.device import Device, Finder, Reading
from worldsim.recorders.errors import WorldsimError

os.environ.update(
    PYGAME_HIDE_SUPPORT_PROMPT="1",
    SDL_VIDEODRIVER="dummy",  # events need SDL's video system, but the window is Qt's
    SDL_NO_SIGNAL_HANDLERS="1",  # or SDL swallows SIGTERM
    SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS="1",  # SDL never has the focus
)
import pygame
from pygame._sdl2 import controller

STICK_DEAD_ZONE = 0.15
TRIGGER_DEAD_ZONE = 0.05
# By SDL's numbers. "guide" belongs to the operating system.
BUTTONS = {
    getattr(pygame, f"CONTROLLER_BUTTON_{name.upper().replace('DP', 'DPAD_')}"): f"pad:{name}"
    for name in (
        *("a", "b", "x", "y", "back", "start", "leftstick", "rightstick"),
        *("leftshoulder", "rightshoulder", "dpup", "dpdown", "dpleft", "dpright"),
    )
}


class Gamepad(Device):
    def __init__(self, finder: "Gamepads", index: int) -> None:
        self._finder = finder
        self._pad = controller.Controller(index)
        self._open = True
        self.name = f"gamepad ({self._pad.name})"
        self.tapped: set[int] = set()

    def read(self) -> Reading:
        # An unplugged pad reads zeros and raises nothing, so ask whether it is there.
        if not (self._finder.pump() and self._open and self._pad.attached()):
            return Reading(health="lost")
        left_x, left_y, right_x, right_y, *triggers = (self._pad.get_axis(axis) / 32767 for axis in range(6))
        x, y = without_dead_zone(STICK_DEAD_ZONE, left_x, -left_y)
        x2, y2 = without_dead_zone(STICK_DEAD_ZONE, right_x, -right_y)
        down, up = (without_dead_zone(TRIGGER_DEAD_ZONE, trigger)[0] for trigger in triggers)
        tapped, self.tapped = self.tapped, set()
        buttons = (
            name for number, name in BUTTONS.items() if number in tapped or self._pad.get_button(number)
        )
        return Reading({"x": x, "y": y, "z": up - down, "x2": x2, "y2": y2}, frozenset(buttons))

    def close(self) -> None:
        if self._open:
            self._open = False
            self._pad.quit()


class Gamepads(Finder):
    """SDL has one event queue, so a process has one of these at a time."""

    def __init__(self) -> None:
        try:
            pygame.display.init()
            pygame.joystick.init()
            controller.init()
        except pygame.error as error:
            raise WorldsimError(f"Cannot look for gamepads: {error}.") from error
        self.unknown: list[str] = []  # joysticks whose layout SDL does not know
        self._pads: dict[int, Gamepad] = {}  # by SDL's instance id, which a replugged pad gets anew
        self._changed = True
        self._open = True

    def find(self) -> list[Device]:
        if not (self.pump() and self._changed):
            return []
        self._changed, self.unknown = False, []
        found: list[Device] = []
        for index in range(pygame.joystick.get_count()):
            try:
                joystick = pygame.joystick.Joystick(index)
                if not controller.is_controller(index):
                    self.unknown.append(joystick.get_name())
                elif joystick.get_instance_id() not in self._pads:
                    self._pads[joystick.get_instance_id()] = pad = Gamepad(self, index)
                    found.append(pad)
            except RuntimeError:  # unplugged just now
                continue
        return found

    def pump(self) -> bool:
        """Bring every pad up to date. False once closed."""
        for event in pygame.event.get() if self._open else ():
            if event.type == pygame.CONTROLLERBUTTONDOWN and event.instance_id in self._pads:
                self._pads[event.instance_id].tapped.add(event.button)
            elif event.type == pygame.JOYDEVICEADDED:
                self._changed = True
            elif event.type == pygame.JOYDEVICEREMOVED and event.instance_id in self._pads:
                self._pads.pop(event.instance_id).close()
        return self._open

    def close(self) -> None:
        self._open = False
        for pad in self._pads.values():
            pad.close()
        self._pads.clear()


FINDER = Gamepads
