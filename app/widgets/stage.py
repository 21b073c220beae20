"""The world's picture, which takes the keyboard and the mouse."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from PyQt6.QtCore import QMarginsF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QFocusEvent, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QSizePolicy, QWidget

from worldsim.app.teleop.session import Session
from worldsim.app.teleop.worker import Moment
from worldsim.app.widgets.keys import is_shortcut, key_cap, key_place
from worldsim.app.widgets.painting import (
    CENTRE,
    fitted,
    image_of,
    painting,
    pill,
    show_image,
    tiled,
    write,
)
from worldsim.app.widgets.theme import colour

BORDER = 4
RING = 11
ALARM_SECONDS = 1.5  # an alarm of one step stays long enough to be read


class Stage(QWidget):
    def __init__(self, session: Session, changed: Callable[[], object]) -> None:
        super().__init__()
        self._session, self._changed = session, changed
        self._moment: Moment | None = None
        self._images: list[QImage] = []
        self._look: tuple[str, tuple[str, str] | None] = "line", None
        self._targets: list[QPointF] = []
        self.setAccessibleName("World")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setMinimumSize(280, 240)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def places(self) -> list[QRectF]:
        """Where each camera's picture is."""
        shapes = tuple((image.height(), image.width()) for image in self._images)
        return _places(self.width(), self.height(), shapes, self.devicePixelRatioF())

    def on_screen(self, x: float, y: float) -> QPointF:
        """Where a pixel of the first camera is."""
        place = self.places()[0]
        return place.topLeft() + QPointF(x, y) * place.width() / self._images[0].width()

    def refresh(self) -> None:
        player = self._session.player
        moment = None if player.run is None else player.run.shown
        if moment is not self._moment:
            shown = (
                player.opened.spec.checked_observation(moment.observation)[0]
                if moment and player.opened
                else []
            )
            self._moment, self._images = moment, list(map(image_of, shown))
            self.update()
        if (look := (self._border(), self._message())) != self._look:
            self._look = look
            self.setAccessibleDescription(look[1][1] if look[1] else "")
            self.update()
        if (targets := self._commanded()) != self._targets:
            for point in (*self._targets, *targets):
                self.update(int(point.x()) - 2 * RING, int(point.y()) - 2 * RING, 4 * RING, 4 * RING)
            self._targets = targets

    def paintEvent(self, event: QPaintEvent | None) -> None:
        places, (border, message) = self.places(), self._look
        around = places[0]
        for place in places:
            around = around.united(place)
        with painting(self) as painter:
            painter.setPen(QPen(colour(border), BORDER, join=Qt.PenJoinStyle.RoundJoin))
            painter.drawRect(around.marginsAdded(QMarginsF() + BORDER / 2))
            if len(self._images) != 1:
                painter.fillRect(around, colour("card"))
            for place, image in zip(places, self._images, strict=False):
                show_image(painter, place, image)
            if len(places) > 1 and self._session.player.opened:
                for place, name in zip(places, self._session.player.opened.spec.camera_names, strict=False):
                    pill(painter, place.topLeft() + QPointF(6, 6), name, "quiet", 18)
            for point in self._commanded():
                _ring(painter, point)
            if message and self._images:
                band = QRectF(around.left(), around.bottom() - 34, around.width(), 34)
                painter.fillRect(band, colour(message[0], 0.92))
                write(painter, band, message[1], "card", CENTRE, bold=True)
            elif message:
                write(painter, around, message[1], "quiet", CENTRE, 15)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event is None or is_shortcut(event) or not (key := key_place(event)):
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():
            self._session.inputs.keyboard.press(key)
            if event.modifiers() == Qt.KeyboardModifier.NoModifier:
                self._session.preferences.learn_cap(key, key_cap(event))
            self._changed()

    def keyReleaseEvent(self, event: QKeyEvent | None) -> None:
        if event and not event.isAutoRepeat():
            self._changed()  # the motion up to now still counts
            self._session.inputs.keyboard.release(key_place(event))
            self._changed()

    def focusNextPrevChild(self, next: bool) -> bool:
        return True  # Tab lies beside the driving keys, and must not take them away

    def focusInEvent(self, event: QFocusEvent | None) -> None:
        self._session.wake()

    def focusOutEvent(self, event: QFocusEvent | None) -> None:
        self._session.look_away()
        self._session.wake()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if (
            event
            and event.button() == Qt.MouseButton.LeftButton
            and self.places()[0].contains(event.position())
        ):
            self._hold(event.position())

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and self._session.inputs.mouse.held:
            self._hold(event.position())

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if event and event.button() == Qt.MouseButton.LeftButton:
            self._session.inputs.mouse.release()

    def _hold(self, position: QPointF) -> None:
        if self._images:
            place, width = self.places()[0], self._images[0].width()
            pixel = (position - place.topLeft()) * width / place.width()
            self._session.inputs.mouse.hold(pixel.x(), pixel.y(), width)
            self._session.wake()

    def _commanded(self) -> list[QPointF]:
        steering = self._session.steering
        if not steering or not self._images:
            return []
        return [self.on_screen(*effector.pixel(steering.target)) for effector in steering.layout.effectors]

    def _border(self) -> str:
        if self._session.take is None:
            return "line"
        return "danger" if self._session.running else "warning"

    def _message(self) -> tuple[str, str] | None:
        session, key = self._session, self._session.settings.key
        run, opened = session.player.run, session.player.opened
        if session.player.failure:
            return "danger", "The world has stopped" if self._images else "This world cannot be opened"
        if run is None or opened is None:
            return "quiet", f"Opening {Path(session.player.name).name}. The first time takes longer."
        alarm = run.worst_alarm(len(run) - round(ALARM_SECONDS * opened.spec.rate))
        if session.player.stalled:
            return "danger", f"The world does not answer. {key('reset')} opens it again."
        if session.handover.waiting_for:
            return "warning", f"Waiting for {session.handover.waiting_for}"
        if (window := self.window()) and window.focusWidget() is not self:
            return "quiet", "Press Enter, or click here, to drive again"
        if session.paused and not session.rewinding:
            return "quiet", f"Paused. {key('pause') or 'The Carry on button'} carries on."
        if alarm == "picture" or (session.take is not None and session.take.broken):
            return "danger", "The world broke down. Rewind to before it, or start anew."
        if alarm:
            return "warning", "This move is unlike any that the world was trained on"
        return ("quiet", "Let go of the controls before the next take") if session.handover.leftover else None


@lru_cache(maxsize=1)
def _places(width: int, height: int, shapes: tuple[tuple[int, int], ...], density: float) -> list[QRectF]:
    area = QRectF(0, 0, width, height).adjusted(BORDER, BORDER, -BORDER, -BORDER)
    return tiled(area, shapes, density) if shapes else [fitted(area, 1, 1)]


def _ring(painter: QPainter, centre: QPointF) -> None:
    """Dark on light, so that it shows on any picture."""
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for shade, width in ((QColor(255, 255, 255, 230), 4.5), (QColor("#e8590c"), 2.2)):
        painter.setPen(QPen(shade, width, cap=Qt.PenCapStyle.RoundCap))
        painter.drawEllipse(centre, RING, RING)
        painter.drawPoint(centre)
