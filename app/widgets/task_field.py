"""A task's text. It wraps, and Enter or Escape hands the keyboard back."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QFocusEvent, QKeyEvent, QTextCursor
from PyQt6.QtWidgets import QPlainTextEdit, QWidget


class TaskField(QPlainTextEdit):
    def __init__(self, entered: Callable[[str], object], home: QWidget) -> None:
        super().__init__()
        self._entered, self._home = entered, home
        self._text = ""
        self.setAccessibleName("Task")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFixedHeight(56)

    def present(self, text: str) -> None:
        if text != self._text:
            self._text = text
            self.setPlainText(text)

    def begin(self) -> None:
        self.setFocus()
        self.selectAll()

    def commit(self) -> None:
        document, typed = self.document(), self.toPlainText().strip()
        if document and document.isModified():
            self.setPlainText(self._text)
            if typed:
                self._entered(typed)
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab, Qt.Key.Key_Escape):
            if event.key() == Qt.Key.Key_Escape:
                self.setPlainText(self._text)
            self.commit()
            self._home.setFocus()
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent | None) -> None:
        if event and event.reason() != Qt.FocusReason.PopupFocusReason:
            self.commit()
        super().focusOutEvent(event)
