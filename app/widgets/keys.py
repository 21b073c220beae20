"""Naming Qt's key events."""

import sys

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeyEvent, QKeySequence

from worldsim.app.devices.keyboard import place

Key, Modifier = Qt.Key, Qt.KeyboardModifier
NAMED: dict[int, str] = {Key.Key_Return: "Enter", Key.Key_Enter: "Enter", Key.Key_Escape: "Esc"}
UNBINDABLE: tuple[int, ...] = (
    0,
    Key.Key_unknown,
    Key.Key_Shift,
    Key.Key_Control,
    Key.Key_Alt,
    Key.Key_AltGr,
    Key.Key_Meta,
)
UNBINDABLE += (Key.Key_Tab, Key.Key_Backtab, Key.Key_CapsLock, Key.Key_NumLock)


def key_cap(event: QKeyEvent) -> str:
    """What is printed on the key."""
    if event.key() in UNBINDABLE:
        return ""
    name = NAMED.get(event.key()) or QKeySequence(event.key()).toString()
    return name if name.isprintable() else ""


def key_place(event: QKeyEvent) -> str:
    """The key's name in the bindings. Empty for those that cannot be bound."""
    native = event.nativeScanCode(), event.nativeVirtualKey()
    if event.key() in NAMED or Key.Key_Escape <= event.key() <= Key.Key_F35:  # these mean the same anywhere
        return key_cap(event)
    real = any(native) or (sys.platform == "darwin" and event.spontaneous())  # a Mac's A has the number 0
    return (place(*native) if real else None) or key_cap(event)


def is_shortcut(event: QKeyEvent) -> bool:
    return bool(event.modifiers() & (Modifier.ControlModifier | Modifier.AltModifier | Modifier.MetaModifier))
