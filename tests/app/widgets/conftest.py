import pytest
from PyQt6.QtCore import QEvent, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QApplication
from toy_worlds import LocalLink

from worldsim.app.teleop.session import Session
from worldsim.app.widgets.launch import prepare
from worldsim.app.widgets.window import Window


class User:
    """Keys go to whichever widget has the focus, as real ones do."""

    def __init__(self, qtbot, world, dataset, connect):
        self.qtbot, self.session = qtbot, Session(world, dataset, connect=connect)
        self.window = Window(self.session)
        self.window.resize(1350, 728)  # as on a 1366×768 screen
        with qtbot.waitActive(self.window):
            self.window.show()
            self.window.activateWindow()
        self.until(lambda: self.session.player.settled or self.session.player.failure)

    def until(self, done):
        self.qtbot.waitUntil(lambda: bool(done()) and not self.session.shelf.busy, timeout=60_000)
        self.window.tick()

    def send(self, kind, name, modifier="No", scan_code=0, repeat=False):
        modifiers, text = Qt.KeyboardModifier[f"{modifier}Modifier"], name.lower() * (len(name) == 1)
        event = QKeyEvent(kind, Qt.Key[f"Key_{name}"], modifiers, scan_code, 0, 0, text, repeat)
        QApplication.sendEvent(self.window.focusWidget(), event)

    def press(self, name, **options):
        self.send(QEvent.Type.KeyPress, name, **options)

    def release(self, name, **options):
        self.send(QEvent.Type.KeyRelease, name, **options)

    def tap(self, names, **options):
        for name in names.split():
            self.press(name, **options)
            self.release(name, **options)
            self.window.tick()

    def click(self, widget, point=None):
        where = widget.rect().center() if point is None else point.toPoint()
        self.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton, pos=where)
        self.window.tick()

    def record(self, steps=2):
        self.tap("Space")
        self.until(lambda: self.session.take is not None and len(self.session.take) >= steps)

    def close(self):
        self.window.close()
        self.session.close()


@pytest.fixture
def open_window(qtbot, qapp):
    users = []

    def start(world="plane", dataset="takes", connect=LocalLink):
        users.append(User(qtbot, world, dataset, connect))
        qtbot.addWidget(users[-1].window)
        return users[-1]

    prepare(qapp)
    yield start
    for user in users:
        user.session.close()
