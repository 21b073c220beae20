"""Starting Qt, and running the window until it is closed."""

import gc
import os
import signal
import sys
from types import TracebackType

from PyQt6.QtCore import QMessageLogContext, QTimer, QtMsgType, qInstallMessageHandler
from PyQt6.QtWidgets import QApplication

from worldsim.app.screen import why_no_window
from worldsim.app.teleop.session import Session
from worldsim.app.widgets.window import Window
from worldsim.recorders.errors import one_line


def start_qt() -> QApplication:
    """Where Qt would abort, this exits with one line."""

    def listen(kind: QtMsgType, context: QMessageLogContext, message: str | None) -> None:
        if kind == QtMsgType.QtFatalMsg:
            print(f"worldsim: {why_no_window()}", file=sys.stderr, flush=True)
            os._exit(1)  # Qt aborts as soon as this returns

    qInstallMessageHandler(listen)
    app = QApplication(["worldsim"])
    qInstallMessageHandler(None)
    prepare(app)
    return app


def prepare(app: QApplication) -> None:
    app.setStyle("Fusion")
    font = app.font()
    font.setPixelSize(13)
    app.setFont(font)
    sys.setswitchinterval(0.001)  # a thread that saves a take must hand the interpreter back quickly


def run_window(app: QApplication, session: Session, page: str = "Record") -> None:
    def survive(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        sys.__excepthook__(kind, error, trace)  # PyQt's own hook would abort, in mid-take
        session.say(f"Something went wrong in worldsim itself: {one_line(error)}", "error")

    sys.excepthook = survive
    window = Window(session)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    window.go(page)
    window.show()
    window.activateWindow()
    QTimer.singleShot(0, session.inputs.look_for)
    gc.freeze()  # or each full collection would walk through every module, while the window waits
    app.exec()
