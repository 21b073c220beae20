"""The real window in this process, worked by a script. For the benchmarks and the manual's pictures."""

import gc
import time
from contextlib import contextmanager
from statistics import median
from unittest.mock import patch

from PyQt6.QtCore import QEvent, QEventLoop, Qt, QTimer
from PyQt6.QtGui import QMouseEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from worldsim.app.widgets.stage import Stage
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

    def record(self):
        self.key("Space")
        self.until(lambda: self.session.take is not None)

    def mouse(self, kind, action):
        """A "Press", "Move" or "Release" of the left button, at an action's place in the picture."""
        stage, left = self.window.record.stage, Qt.MouseButton.LeftButton
        place = stage.on_screen(*self.session.player.opened.effectors[0].pixel(action))
        kind = QEvent.Type.MouseMove if kind == "Move" else QEvent.Type[f"MouseButton{kind}"]
        event = QMouseEvent(kind, place, stage.mapToGlobal(place), left, left, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(stage, event)


class TimedUser(ScriptedUser):
    def __init__(self, session):
        gc.freeze()  # as the real launch does
        self.longest = self.longest_cpu = 0.0
        super().__init__(session)

    @contextmanager
    def watched(self):
        """A heartbeat notes the longest that the window does not answer."""

        def beat():
            now = time.perf_counter(), time.thread_time()
            self.longest = max(self.longest, now[0] - last[0])
            self.longest_cpu = max(self.longest_cpu, now[1] - last[1])
            last[:] = now

        last, self.longest, self.longest_cpu = [time.perf_counter(), time.thread_time()], 0.0, 0.0
        heart = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer, timeout=beat)
        heart.start()
        yield
        beat()
        heart.stop()

    def steps(self, count):
        """The median seconds from asking for a step until it is painted, and those of the world alone."""
        player, asked, painted, own = self.session.player, {}, {}, []
        step, add, paint = player.step, player.run.add, Stage.paintEvent

        def note_step(action):
            asked[len(player.run) + 1] = time.perf_counter()
            step(action)

        def note_paint(stage, event):
            paint(stage, event)
            painted.setdefault(len(player.run), time.perf_counter())

        with (
            patch.object(player, "step", note_step),
            patch.object(player.run, "add", lambda stepped: (add(stepped), own.append(stepped.seconds))),
            patch.object(Stage, "paintEvent", note_paint),
        ):
            self.until(lambda: len(asked.keys() & painted.keys()) >= count)
        return median(painted[n] - asked[n] for n in asked.keys() & painted.keys()), median(own)
