"""The keyboard. Letters are known by their place, so that WASD is the same four keys on any layout."""

import sys

from worldsim.app.devices.device import Device, Reading

# The rows of a US keyboard, by the first scan code of each. Linux's and Windows's codes agree here.
ROWS = {2: "1234567890-=", 16: "QWERTYUIOP[]", 30: "ASDFGHJKL;'`", 43: "\\ZXCVBNM,./"}
SCAN_CODES = {first + offset: cap for first, row in ROWS.items() for offset, cap in enumerate(row)}
X11_OFFSET = 8  # Wayland has it too
MAC_KEYS = {
    code: cap for code, cap in enumerate("ASDFHGZXCV BQWERYT123465=97-80]OU[IP LJ'K;\\,/NM.  `") if cap != " "
}


def place(scan_code: int, virtual_key: int, platform: str = sys.platform) -> str | None:
    """What a US keyboard has printed on the key in this place, if it is a letter, digit or sign."""
    if platform == "darwin":
        return MAC_KEYS.get(virtual_key)
    return SCAN_CODES.get(scan_code if platform == "win32" else scan_code - X11_OFFSET)


class Keyboard(Device):
    """The window tells it of each press and release."""

    name = "keyboard"

    def __init__(self) -> None:
        self.held: set[str] = set()
        self._tapped: set[str] = set()

    def press(self, key: str) -> None:
        self.held.add(f"key:{key}")
        self._tapped.add(f"key:{key}")

    def release(self, key: str) -> None:
        self.held.discard(f"key:{key}")

    def release_all(self) -> None:
        """For when the focus goes, after which releases never arrive."""
        self.held.clear()
        self._tapped.clear()

    def read(self) -> Reading:
        tapped, self._tapped = self._tapped, set()
        return Reading(buttons=frozenset(self.held | tapped))
