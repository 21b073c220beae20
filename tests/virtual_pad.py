"""One of SDL's virtual gamepads, plugged into the SDL that pygame has loaded."""

import ctypes
from pathlib import Path

import pytest

from worldsim.app.devices.hotplug.gamepad import pygame

AXES = ("leftx", "lefty", "rightx", "righty", "lefttrigger", "righttrigger")
BUTTONS = ("a", "b", "x", "y", "back", "guide", "start", "leftstick", "rightstick", "leftshoulder")
BUTTONS += ("rightshoulder", "dpup", "dpdown", "dpleft", "dpright")


class VirtualPad:
    def __init__(self):
        if not (maps := Path("/proc/self/maps")).exists():
            pytest.skip("the loaded SDL is found through /proc")
        lines = maps.read_text().splitlines()
        path = next(line[line.index("/") :] for line in lines if "libSDL2-" in line and "pygame" in line)
        pygame.joystick.init()
        self._sdl = ctypes.CDLL(path)
        self._sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        index = self._sdl.SDL_JoystickAttachVirtual(1, len(AXES), len(BUTTONS), 0)
        self._handle = ctypes.c_void_p(self._sdl.SDL_JoystickOpen(index))
        self._instance = self._sdl.SDL_JoystickInstanceID(self._handle)
        self.move(lefttrigger=0, righttrigger=0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()

    def move(self, **axes):
        """Sticks from -1 to 1, with y down as on the pad; triggers from 0 to 1."""
        for name, value in axes.items():
            raw = value * 65535 - 32768 if "trigger" in name else value * 32767
            self._sdl.SDL_JoystickSetVirtualAxis(self._handle, AXES.index(name), ctypes.c_int16(round(raw)))
        self._sdl.SDL_JoystickUpdate()

    def press(self, button, down=True):
        self._sdl.SDL_JoystickSetVirtualButton(self._handle, BUTTONS.index(button), int(down))
        self._sdl.SDL_JoystickUpdate()

    def tap(self, button):
        self.press(button)
        self.press(button, False)

    def unplug(self):
        for index in range(self._sdl.SDL_NumJoysticks()):
            if self._sdl.SDL_JoystickGetDeviceInstanceID(index) == self._instance:
                self._sdl.SDL_JoystickDetachVirtual(index)
                break
