"""Changing which key or button does what."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from worldsim.app.notice import Notice
from worldsim.app.teleop.bindings import CONTROLS, KINDS, buttons_for, kind_of, rebound, unbound
from worldsim.app.teleop.session import Session
from worldsim.app.widgets.keys import is_shortcut, key_cap, key_place
from worldsim.recorders import WorldsimError

STICKS = {"x": "Left stick", "y": "Left stick", "z": "Triggers", "x2": "Right stick", "y2": "Right stick"}


class BindingsTable(QTableWidget):
    """Click a cell, or press Enter on it, and then press the new key or button."""

    def __init__(self, session: Session, tell: Callable[[Notice | None], object]) -> None:
        super().__init__(len(CONTROLS), 0)
        self._session, self._tell = session, tell
        self._listening: tuple[str, str] | None = None  # the control, and the kind of device
        self._kinds: list[str] = []
        self._seen: object = None
        self.setAccessibleName("Bindings")
        self.setVerticalHeaderLabels(CONTROLS.values())
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setTabKeyNavigation(False)
        for header, mode in (
            (self.horizontalHeader(), QHeaderView.ResizeMode.Stretch),
            (self.verticalHeader(), QHeaderView.ResizeMode.Fixed),
        ):
            assert header is not None
            header.setSectionResizeMode(mode)
            header.setSectionsClickable(False)
        self.cellClicked.connect(self.listen)
        self.refresh()

    def listen(self) -> None:
        self._listening = self._current()
        self._tell(None)
        self._session.wake()

    def clear_current(self) -> None:
        if current := self._current():
            self._session.preferences.change(bindings=unbound(self._session.settings.bindings, *current))
            self._session.wake()

    def refresh(self) -> None:
        for pressed in self._session.intent.pressed:
            self._bind(pressed)
        settings = self._session.settings
        others = {*self._session.inputs.kinds, *map(kind_of, settings.bindings)} - KINDS.keys()
        self._kinds = [*KINDS, *sorted(others)]  # another device gets its column when a button is pressed
        if (seen := (settings.bindings, settings.key_caps, self._listening, others)) == self._seen:
            return
        self._seen = seen
        self.setColumnCount(len(self._kinds))
        self.setHorizontalHeaderLabels(KINDS.get(kind, kind.title()) for kind in self._kinds)
        for row, control in enumerate(CONTROLS):
            for place, kind in enumerate(self._kinds):
                caps = ", ".join(map(settings.cap, buttons_for(settings.bindings, control, kind)))
                item = QTableWidgetItem(
                    "Press one…"
                    if (control, kind) == self._listening
                    else caps or STICKS.get(control[:-1], "") * (kind == "pad")
                )
                item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                self.setItem(row, place, item)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event is None or (self._listening and event.isAutoRepeat()):
            return
        if is_shortcut(event):
            self._listening = None
            event.ignore()
        elif self._listening and self._listening[1] == "key":
            if key := key_place(event):
                self._session.preferences.learn_cap(key, key_cap(event))
                self._bind(f"key:{key}")
        elif self._listening:
            self._listening = None
        elif key_cap(event) in ("Enter", "Space"):
            self.listen()
        elif key_cap(event) in ("Del", "Backspace"):
            self.clear_current()
        else:
            super().keyPressEvent(event)
        self._session.wake()

    def focusOutEvent(self, event: object) -> None:
        self._listening = None
        self._session.wake()

    def _current(self) -> tuple[str, str] | None:
        row, place = self.currentRow(), self.currentColumn()
        return None if row < 0 else (list(CONTROLS)[row], self._kinds[place])

    def _bind(self, button: str) -> None:
        if self._listening and kind_of(button) == self._listening[1]:
            control, self._listening = self._listening[0], None
            try:
                self._session.preferences.change(
                    bindings=rebound(self._session.settings.bindings, control, button)
                )
            except WorldsimError as error:
                self._tell(Notice(str(error), "error"))
