"""Small widgets and layouts that every page is built from."""

from collections.abc import Callable
from typing import TypeAlias

from PyQt6.QtCore import QRectF, QSize, Qt
from PyQt6.QtGui import QPainter, QPaintEvent
from PyQt6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QComboBox,
    QDialog,
    QFrame,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QWidget,
)

from worldsim.app.notice import Notice
from worldsim.app.widgets.painting import keycap, painting, panel, write
from worldsim.app.widgets.theme import colour

STRETCH = None
Item: TypeAlias = QWidget | QLayout | int | None  # a number is a gap, in pixels
TONES = {"news": "accent", "success": "good", "warning": "warning", "error": "danger"}


class Page(QWidget):
    def enter(self) -> None:
        """It has come into view."""

    def refresh(self) -> float | None:
        """Show the present state. It may return the seconds after which it wants to do so again."""
        return None

    def finish(self) -> None:
        """The window is closing."""


def _box(direction: QBoxLayout.Direction, items: tuple[Item, ...], gap: int, margin: int) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setSpacing(gap)
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def column(*items: Item, gap: int = 8, margin: int = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, items, gap, margin)


def row(*items: Item, gap: int = 8, margin: int = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, items, gap, margin)


def card(*items: Item, gap: int = 8, margin: int = 14) -> QFrame:
    frame = QFrame()
    frame.setObjectName("card")
    frame.setLayout(column(*items, gap=gap, margin=margin))
    return frame


def scrolled(layout: QLayout, width: int | None = None) -> QScrollArea:
    """It scrolls only where the screen is too low for it."""
    area, inside = QScrollArea(), QWidget()
    inside.setObjectName("scrolled")
    inside.setLayout(layout)
    area.setWidget(inside)
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    if width:
        area.setFixedWidth(width)
    return area


def label(text: str = "", style: str = "", wrap: bool = False) -> QLabel:
    """Always plain text, so that a task or a name with markup in it stays as it was typed."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text.upper() if style == "heading" else text)
    made.setObjectName(style)
    made.setWordWrap(wrap)
    if wrap:  # a long path must not widen its panel
        policy = made.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        made.setSizePolicy(policy)
    return made


def button(text: str, clicked: Callable[[], object], style: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setObjectName(style)
    made.clicked.connect(lambda: clicked())
    return made


def choice(options: dict[str, object], editable: bool = False) -> QComboBox:
    made = QComboBox()
    made.setEditable(editable)
    made.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    made.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    for text, value in options.items():
        made.addItem(text, value)
    return made


def open_dialog(dialog: QDialog, parent: QWidget) -> None:
    """The window goes on running behind it, and gets the keyboard back afterwards."""
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.finished.connect(parent.activateWindow)
    dialog.open()


def never_focused(*widgets: QWidget) -> None:
    """So that no key can ever press them."""
    for widget in widgets:
        widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)


class Banner(QLabel):
    """A message, tinted by how it matters. It takes no room while there is none."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setContentsMargins(11, 8, 11, 8)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.notice: Notice | None = None
        self.hide()

    def tell(self, notice: Notice | None) -> None:
        if notice != self.notice:
            self.notice = notice
            self.setText(notice.text[:600].replace("/", "/\u200b") if notice else "")  # lets paths wrap
            self.setVisible(notice is not None)
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        tone = TONES[self.notice.level if self.notice else "news"]
        with painting(self) as painter:
            panel(painter, QRectF(self.rect()), colour(tone, 0.12), colour(tone, 0.6), 8)
        super().paintEvent(event)


class KeyButton(QAbstractButton):
    """A command with its key: the legend and the button in one."""

    def __init__(self, text: str, key: str = "", tone: str | None = None) -> None:
        super().__init__()
        self._look = text, key, False
        self._tone = tone  # filled with it, if any
        self.setText(text)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def present(self, text: str, key: str, lit: bool = False) -> None:
        if (text, key, lit) != self._look:
            self._look = text, key, lit
            self.setText(text)
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(120, 40 if self._tone else 27)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        text, key, lit = self._look
        area, enabled = QRectF(self.rect()), self.isEnabled()
        filled = self._tone is not None and enabled
        with painting(self) as painter:
            if self._tone and filled:
                panel(painter, area, colour(self._tone, 0.85 if self.underMouse() else 1), radius=8)
            elif self._tone or lit or (self.underMouse() and enabled):
                panel(painter, area, colour("accent", 0.16) if lit else colour("well"), radius=7)
            painter.setOpacity(1 if enabled else 0.5)
            area.adjust(*((12, 0, -9, 0) if self._tone else (7, 0, -4, 0)))
            self._paint_legend(painter, area, text, key, filled)

    def _paint_legend(self, painter: QPainter, area: QRectF, text: str, key: str, filled: bool) -> None:
        width = max(self.fontMetrics().horizontalAdvance(key) * 0.9 + 12, 22) if key else 0
        if key:
            keycap(painter, QRectF(area.right() - width, area.center().y() - 10.5, width, 21), key)
        write(painter, area.adjusted(0, 0, -width - 4, 0), text, "white" if filled else "text", bold=filled)
