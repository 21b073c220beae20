"""The HID interface of a SpaceMouse Compact, in place of the system's list of them."""

import struct
from collections import deque
from types import SimpleNamespace

import easyhid

from worldsim.app.devices.hotplug import spacemouse


class FakeSpaceMouse:
    vendor_id, product_id, usage_page, usage = 0x256F, 0xC635, 1, 8
    path = product_string = manufacturer_string = serial_number = release_number = "1"

    def __init__(self, monkeypatch):
        self.plugged, self.allowed, self.reports = True, True, deque()
        monkeypatch.setattr(spacemouse, "SCAN_SECONDS", 0)
        monkeypatch.setattr(
            easyhid, "Enumeration", lambda *_: SimpleNamespace(device_list=[self] * self.plugged)
        )

    def push(self, shift=(0, 0, 0), turn=(0, 0, 0)):
        """In HID's frame, where x is right, y towards the user and z down, and 350 is a full push."""
        self.reports += [struct.pack("<B3h", 1, *shift), struct.pack("<B3h", 2, *turn)]

    def hold_buttons(self, bits):
        self.reports.append(bytes([3, bits, 0]))

    def open(self):
        if not self.allowed:
            raise easyhid.HIDException("Failed to open device")

    def read(self, size):
        if not self.plugged:
            raise easyhid.HIDException("Failed to read from HID device")
        return self.reports.popleft() if self.reports else b""

    def set_nonblocking(self, enabled):
        assert enabled

    def close(self):
        pass
