"""The real window in this process, worked by a script. For the benchmark and the manual's pictures."""

import time

from PyQt6.QtCore import QEvent, QEventLoop, Qt, QTimer
from PyQt6.QtGui import QMouseEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from worldsim.app.widgets.window import Window


class ScriptedUser:
    def __init__(self, session):
        self.session, self.window = session, Window(session)
        self.window.show()
        self.window.activateWindow()
        self.until(lambda: session.player.settled and not session.shelf.busy)

    def wait(self, seconds):
        loop = QEventLoop()
        QTimer.singleShot(round(seconds * 1000), Qt.TimerType.PreciseTimer, loop.quit)
        loop.exec()

    def until(self, done):
        deadline = time.monotonic() + 120
        while not done():
            assert not self.session.player.failure, self.session.player.failure
            assert time.monotonic() < deadline
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def press(self, name):
        QTest.keyPress(self.window.focusWidget(), Qt.Key[f"Key_{name}"])

    def release(self, name):
        QTest.keyRelease(self.window.focusWidget(), Qt.Key[f"Key_{name}"])

    def key(self, name, seconds=0.0):
        self.press(name)
        self.wait(seconds)
        self.release(name)

    def mouse(self, kind, action):
        """A "Press", "Move" or "Release" of the left button, at an action's place in the picture."""
        stage, left = self.window.record.stage, Qt.MouseButton.LeftButton
        place = stage.on_screen(*self.session.player.opened.effectors[0].pixel(action))
        kind = QEvent.Type.MouseMove if kind == "Move" else QEvent.Type[f"MouseButton{kind}"]
        event = QMouseEvent(kind, place, stage.mapToGlobal(place), left, left, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(stage, event)
