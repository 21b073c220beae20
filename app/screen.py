"""Whether a window can be opened here, and what to do if not."""

import ctypes
import os
import sys

# The libraries that Qt's wheel needs of Linux, with their packages in Debian and Ubuntu.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-shape.so.0": "libxcb-shape0",
}


def has_screen() -> bool:
    return sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    )


def missing_packages() -> list[str]:
    def loads(library: str) -> bool:
        try:
            ctypes.CDLL(library)
        except OSError:
            return False
        return True

    return [
        package for library, package in QT_LIBRARIES.items() if sys.platform == "linux" and not loads(library)
    ]


def why_no_window(error: ImportError | None = None) -> str:
    """One line, for when Qt cannot be imported or cannot start."""
    if missing := missing_packages():
        return f"Qt needs system libraries. On Debian or Ubuntu, run: sudo apt install {' '.join(missing)}"
    if error:
        return f"Qt cannot be loaded ({error}). Run: pip install --force-reinstall PyQt6 PyQt6-Qt6"
    names = [
        f"{name}={os.environ[name]}"
        for name in ("QT_QPA_PLATFORM", "WAYLAND_DISPLAY", "DISPLAY")
        if name in os.environ
    ]
    return (
        f"Qt cannot reach the screen ({', '.join(names)}). Correct that, or unset it to run without a window."
    )
