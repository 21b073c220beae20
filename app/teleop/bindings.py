"""Which key or button does what. A button is named with its kind of device: "key:W", "pad:a"."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

from worldsim.app.devices.device import Axis
from worldsim.recorders import WorldsimError

Command: TypeAlias = Literal[
    "record", "success", "discard", "reset", "rewind", "retry", "pause", "slow", "group", "clutch"
]
COMMANDS: dict[Command, str] = {
    "record": "Start or save a take",
    "success": "Save as a success",
    "discard": "Discard the take",
    "reset": "New start",
    "rewind": "Rewind (hold)",
    "retry": "Retry the same start",
    "pause": "Pause",
    "slow": "Slow motion",
    "group": "Next joint group",
    "clutch": "Clutch: leader arm or policy",
}
_DIRECTIONS: dict[Axis, tuple[str, str]] = {
    "y": ("Forward", "Back"),
    "x": ("Right", "Left"),
    "z": ("Up", "Down"),
    "grip": ("Close gripper", "Open gripper"),
}
# Every control that can be bound: the commands, and each direction of an axis, such as "x+" and "y2-".
CONTROLS = {str(command): label for command, label in COMMANDS.items()} | {
    f"{axis}{hand}{sign}": f"{label}{which}"
    for hand, which in (("", ""), ("2", ", second hand"))
    for axis, labels in _DIRECTIONS.items()
    for sign, label in zip("+-", labels, strict=True)
}
KINDS = {"key": "Keyboard", "pad": "Gamepad", "spacemouse": "SpaceMouse"}
CAPS = {
    **{f"pad:{name}": name.title() for name in ("a", "b", "x", "y", "back", "start")},
    **{f"pad:dp{way}": f"D-pad {way}" for way in ("up", "down", "left", "right")},
    "pad:leftshoulder": "LB",
    "pad:rightshoulder": "RB",
    "pad:leftstick": "L3",
    "pad:rightstick": "R3",
}

_DEFAULTS = {
    "y+": "key:W key:Up",
    "y-": "key:S key:Down",
    "x+": "key:D key:Right",
    "x-": "key:A key:Left",
    "z+": "key:Q",
    "z-": "key:E",
    "grip+": "key:C pad:dpleft spacemouse:0",
    "grip-": "key:V pad:dpright spacemouse:1",
    "y2+": "key:I",
    "y2-": "key:K",
    "x2+": "key:L",
    "x2-": "key:J",
    "z2+": "key:U pad:dpup",
    "z2-": "key:O pad:dpdown",
    "grip2+": "key:N pad:leftstick",
    "grip2-": "key:M pad:rightstick",
    "record": "key:Space pad:a",
    "success": "key:Enter pad:y",
    "discard": "key:Esc pad:b",
    "reset": "key:R pad:back",
    "rewind": "key:Backspace pad:x",
    "retry": "key:T",
    "pause": "key:P pad:start",
    "slow": "key:H pad:leftshoulder",
    "group": "key:G pad:rightshoulder",
    "clutch": "key:B",
}
# By button, so that one button cannot have two meanings.
DEFAULT_BINDINGS = {button: control for control, buttons in _DEFAULTS.items() for button in buttons.split()}


def kind_of(button: str) -> str:
    return button.partition(":")[0]


def buttons_for(bindings: Mapping[str, str], control: str, kind: str) -> list[str]:
    return [button for button, bound in bindings.items() if bound == control and kind_of(button) == kind]


def rebound(bindings: Mapping[str, str], control: str, button: str) -> dict[str, str]:
    """The bindings with `button` in place of the control's others on that kind of device."""
    if (taken := bindings.get(button, control)) != control:
        raise WorldsimError(f"That is already used for “{CONTROLS[taken]}”. Change or clear that one first.")
    return unbound(bindings, control, kind_of(button)) | {button: control}


def unbound(bindings: Mapping[str, str], control: str, kind: str) -> dict[str, str]:
    gone = buttons_for(bindings, control, kind)
    return {button: bound for button, bound in bindings.items() if button not in gone}
