"""The window: a rail of pages, and the timer that keeps the session going."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QSize, Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QCloseEvent, QGuiApplication, QIcon, QKeyEvent, QKeySequence
from PyQt6.QtWidgets import QFrame, QStackedWidget, QToolButton, QWidget

from worldsim.app.review.reader import Reader
from worldsim.app.teleop.session import Session
from worldsim.app.widgets import theme
from worldsim.app.widgets.controls_page import ControlsPage
from worldsim.app.widgets.export_page import ExportPage
from worldsim.app.widgets.keys import is_shortcut, key_place
from worldsim.app.widgets.parts import STRETCH, Page, column, open_dialog, row
from worldsim.app.widgets.photo_dialog import PhotoDialog
from worldsim.app.widgets.record_page import RecordPage
from worldsim.app.widgets.review_page import ReviewPage
from worldsim.app.widgets.worlds_page import WorldsPage

SIZE, FRAME = QSize(1500, 900), QSize(16, 40)  # the latter is left for the title bar and the borders


class Window(QWidget):
    woken = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.reader = session, Reader(session.wake)
        self._wake_queued = self._ticking = self._reader_started = False
        self.record = RecordPage(session, self.tick, self.go, self.start_from_photo, self.review_waiting)
        self.review = ReviewPage(session, self.reader, self.go)
        self.export = ExportPage(session)
        self.worlds = WorldsPage(session, self.go)
        self.controls = ControlsPage(session, self._restyle)
        self.pages: dict[str, Page] = {
            "Record": self.record,
            "Review": self.review,
            "Export": self.export,
            "Worlds": self.worlds,
            "Controls": self.controls,
        }
        self.page: Page = self.record
        self._stack = QStackedWidget()
        for page in self.pages.values():
            self._stack.addWidget(page)
        self.tabs = {name: self._tab(name, number) for number, name in enumerate(self.pages, 1)}
        rail = self._rail = QFrame()
        rail.setObjectName("rail")
        rail.setLayout(column(6, *self.tabs.values(), STRETCH, gap=4, margin=6))
        self.setLayout(row(rail, self._stack, gap=0))
        self.setWindowIcon(QIcon(str(theme.ASSETS / "worldsim.svg")))
        self._tailor = QTimer(self)
        self._tailor.timeout.connect(self._dress_a_page)
        self._restyle()
        if hints := QGuiApplication.styleHints():
            hints.colorSchemeChanged.connect(self._restyle)
        screen = self.screen()
        self.resize(SIZE.boundedTo(screen.availableSize() - FRAME) if screen else SIZE)

        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.tick)
        self.woken.connect(self._woken, Qt.ConnectionType.QueuedConnection)
        session.on_wake = self._wake
        self.go("Record")

    def go(self, name: str) -> None:
        self.page = self.pages[name]
        self.session.active = self.page is self.record
        self.session.stop_motion()
        self.session.paused |= self.session.take is not None and not self.session.active
        self.tabs[name].setChecked(True)
        theme.dress(self.page)
        self.page.enter()
        self._stack.setCurrentWidget(self.page)
        self.tick()
        self.page.setFocus()

    def start_from_photo(self) -> None:
        self.session.paused |= self.session.take is not None
        open_dialog(PhotoDialog(self.record, self.session, self.reader), self)

    def review_waiting(self) -> None:
        self.session.desk.browse(None)
        self.go("Review")
        self.review.show_only("waiting")

    def tick(self) -> None:
        if self.session.closed or self._ticking:
            return
        wait, self._ticking = 0.5, True
        try:
            wait = self.session.tick()
            self.reader.receive()
            wait = min(wait, self.page.refresh() or wait)
            self.reader.send()
            player = self.session.player
            if not self._reader_started and player.settled and self.session.shelf.episodes:
                self._reader_started = True
                self.reader.start()
            idle = "Stopped: " if player.failure else "Opening " if player.run is None else ""
            doing = "● " if self.session.take is not None else idle
            self.setWindowTitle(f"{doing}{Path(player.name).name} – worldsim")
        finally:
            self._ticking = False
            self._timer.start(math.ceil(wait * 1000))

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and is_shortcut(event):
            actions: dict[str, Callable[[], object]] = {
                str(number): partial(self.go, name) for number, name in enumerate(self.pages, 1)
            }
            actions.get(key_place(event), lambda: None)()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        """The session is its owner's to close, which is when the last takes are written."""
        self._timer.stop()
        self.hide()
        self.session.on_wake, self._ticking = lambda: None, True
        for page in self.pages.values():
            page.finish()
        self.reader.close()

    def _wake(self) -> None:
        if not self._wake_queued:  # a fast mouse asks a thousand times a second
            self._wake_queued = True
            self.woken.emit()

    def _woken(self) -> None:
        self._wake_queued = False
        self.tick()

    def _tab(self, name: str, number: int) -> QToolButton:
        tab = QToolButton()
        tab.setText(name)
        tab.setToolTip(QKeySequence(f"Ctrl+{number}").toString(QKeySequence.SequenceFormat.NativeText))
        tab.setCheckable(True)
        tab.setAutoExclusive(True)
        tab.setFixedWidth(66)
        tab.setIconSize(QSize(24, 24))
        tab.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        tab.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        tab.clicked.connect(lambda: self.go(name))
        return tab

    def _restyle(self) -> None:
        theme.choose(self.session.settings.theme)
        self.setPalette(QGuiApplication.palette())  # at once: the application's own arrives later
        theme.dress(self._rail)
        theme.dress(self.page)
        self._undressed = list(self.pages.values())
        self._tailor.start(30)
        for name, tab in self.tabs.items():
            tab.setIcon(theme.icon(name.lower()))

    def _dress_a_page(self) -> None:
        """One at a time, since all of them at once would block the window."""
        page = self._undressed.pop()
        theme.dress(page)
        page.ensurePolished()
        if not self._undressed:
            self._tailor.stop()
