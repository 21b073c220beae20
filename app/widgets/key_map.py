"""The driving keys as they lie on the keyboard, each with what it moves in this world."""

from typing import NamedTuple, cast

from PyQt6.QtCore import QRectF
from PyQt6.QtGui import QPaintEvent
from PyQt6.QtWidgets import QWidget

from worldsim.app.devices.device import Axis
from worldsim.app.review.survey import shares
from worldsim.app.teleop.session import Session
from worldsim.app.widgets.painting import keycap, painting, write
from worldsim.app.widgets.theme import colour

CAP, PITCH = 23, 26
ARROWS = {"Left": "←", "Up": "↑", "Right": "→", "Down": "↓"}


class Line(NamedTuple):
    controls: tuple[str, ...]  # four make a cross, as WASD does
    label: str
    share: float | None = None  # how far across its range a single dimension is commanded


def lines_of(session: Session) -> list[Line]:
    if not (steering := session.steering):
        return []
    drives, lines = steering.layout.groups[steering.group], []
    commanded = shares(steering.layout.spec, steering.target.astype("float32"))
    for hand in ("", "2"):
        labels = {
            axis: drives[name].label
            for axis in ("x", "y", "z", "grip")
            if (name := cast(Axis, axis + hand)) in drives
        }
        if "x" in labels and labels["x"] == labels.get("y"):
            lines.append(Line((f"y{hand}+", f"x{hand}-", f"y{hand}-", f"x{hand}+"), labels.pop("x")))
            del labels["y"]
        for axis, label in labels.items():
            signs = "-+" if axis == "x" else "+-"
            share = commanded[abs(drives[cast(Axis, axis + hand)].step).argmax()]
            lines.append(Line(tuple(axis + hand + sign for sign in signs), label, float(share)))
    return lines


class KeyMap(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._look: tuple[list[Line], object, set[str | None]] = [], None, set()

    def refresh(self) -> None:
        settings, lines = self._session.settings, lines_of(self._session)
        down = set(map(settings.bindings.get, self._session.inputs.keyboard.held))
        if (lines, settings, down) != self._look:
            self._look = lines, settings, down
            self.setFixedHeight(sum(PITCH * len(line.controls) // 2 for line in lines))
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        (lines, _, down), top = self._look, 0
        with painting(self) as painter:
            for controls, label, share in lines:
                cells = ((1, 0), (0, 1), (1, 1), (2, 1)) if len(controls) == 4 else ((0, 0), (1, 0))
                for control, (across, below) in zip(controls, cells, strict=True):
                    area = QRectF(7 + across * PITCH, top + below * PITCH, CAP, CAP)
                    key = self._session.settings.key(control)
                    keycap(painter, area, ARROWS.get(key, key), control in down)
                left, height = 17 + (cells[-1][0] + 1) * PITCH, PITCH * len(controls) // 2
                write(painter, QRectF(left, top, self.width() - left, height - 5), label)
                if share is not None:
                    bar = QRectF(left, top + height - 5, self.width() - left - 6, 2)
                    painter.fillRect(bar, colour("line"))
                    painter.fillRect(bar.adjusted(0, 0, (share - 1) * bar.width(), 0), colour("accent"))
                top += height
