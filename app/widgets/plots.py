"""The review's pictures and plots."""

from collections.abc import Callable

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF
from PyQt6.QtWidgets import QSizePolicy, QWidget

from worldsim.app.review.review import Tracks
from worldsim.app.review.survey import BINS, Coverage, shares
from worldsim.app.widgets.painting import (
    CENTRE,
    RIGHT,
    alarm_marks,
    curve,
    image_of,
    painting,
    panel,
    pill,
    show_image,
    tiled,
    write,
)
from worldsim.app.widgets.theme import SERIES, colour
from worldsim.recorders import Episode
from worldsim.recorders.spec import Frame

MOST_CURVES = 16


class Cameras(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.frames: list[Frame] = []
        self._names: tuple[str, ...] = ()
        self._empty = ""
        self.setMinimumSize(280, 160)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def present(self, frames: list[Frame], names: tuple[str, ...], empty: str) -> None:
        if frames is not self.frames or empty != self._empty:
            self.frames, self._names, self._empty = frames, names, empty
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        area = QRectF(self.rect()).adjusted(1, 1, -1, -1)
        with painting(self) as painter:
            if not self.frames:
                write(painter, area, self._empty, "quiet", CENTRE, 15)
                return
            places = tiled(area, [frame.shape for frame in self.frames], self.devicePixelRatioF())
            for place, frame, name in zip(places, self.frames, self._names, strict=False):
                painter.fillRect(place.adjusted(-1, -1, 1, 1), colour("line"))
                show_image(painter, place, image_of(frame))
                if len(places) > 1:
                    pill(painter, place.topLeft() + QPointF(6, 6), name, "quiet", 18)


class Scrubber(QWidget):
    """Actions and score over the whole recording. Drag in it to move, or drag its ends to trim."""

    def __init__(self, seek: Callable[[int], object], trim: Callable[[int, int], object]) -> None:
        super().__init__()
        self.seek, self._trim = seek, trim
        self._episode: Episode | None = None
        self._tracks: Tracks | None = None
        self._row = 0
        self._curves: QPixmap | None = None  # drawn once, so that scrubbing costs little
        self._dragged: tuple[int, list[int]] | None = None  # which end, and both as they are now
        self.setFixedHeight(168)
        self.setCursor(Qt.CursorShape.SizeHorCursor)

    def present(self, episode: Episode | None, tracks: Tracks | None, row: int) -> None:
        if tracks is not self._tracks:
            self._curves = None
        if episode is not self._episode or tracks is not self._tracks or row != self._row:
            self._episode, self._tracks, self._row = episode, tracks, row
            self.update()

    def across(self, row: float) -> float:
        return (
            self._plot().left()
            + row / (self._episode.recorded if self._episode else 1) * self._plot().width()
        )

    def resizeEvent(self, event: object) -> None:
        self._curves = None

    def showEvent(self, event: object) -> None:
        self._curves = None  # the theme may have changed

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with painting(self) as painter:
            panel(painter, QRectF(self.rect()), colour("card"), colour("line"))
            if self._episode is None or self._tracks is None:
                return
            self._curves = self._curves or self._draw_curves(self._episode, self._tracks)
            painter.drawPixmap(0, 0, self._curves)
            plot = self._plot()
            start, stop = map(self.across, self._dragged[1] if self._dragged else self._episode.labels.rows)
            for left, right, end in ((plot.left(), start, start), (stop, plot.right(), stop)):
                painter.fillRect(QRectF(left, plot.top(), right - left, plot.height()), colour("page", 0.8))
                painter.fillRect(QRectF(end - 0.5, plot.top(), 1, plot.height()), colour("quiet"))
                panel(painter, QRectF(end - 3, plot.center().y() - 14, 6, 28), colour("quiet"), radius=3)
            panel(
                painter,
                QRectF(self.across(self._row + 0.5) - 1, plot.top() - 3, 2, plot.height() + 6),
                colour("text"),
                radius=1,
            )

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and self._episode:
            ends = list(self._episode.labels.rows)
            near = [end for end in (0, 1) if abs(self.across(ends[end]) - event.position().x()) < 7]
            self._dragged = (near[0], ends) if near else None
            if not near:
                self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and self._episode:
            plot, count = self._plot(), self._episode.recorded
            row = min(max(int((event.position().x() - plot.left()) / plot.width() * count), 0), count - 1)
            if self._dragged:
                end, ends = self._dragged
                ends[end] = max(row, ends[0]) + 1 if end else min(row, ends[1] - 1)
                self.update()
            self.seek(row)

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if dragged := self._dragged:
            self._dragged = None
            self._trim(*dragged[1])

    def _plot(self) -> QRectF:
        return QRectF(self.rect()).adjusted(14, 28, -14, -10)

    def _draw_curves(self, episode: Episode, tracks: Tracks) -> QPixmap:
        drawn, plot = QPixmap(self.size() * self.devicePixelRatioF()), self._plot()
        drawn.setDevicePixelRatio(self.devicePixelRatioF())
        drawn.fill(Qt.GlobalColor.transparent)
        actions, score = plot.adjusted(0, 0, 0, -46), plot.adjusted(0, plot.height() - 38, 0, 0)
        with QPainter(drawn) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(actions, colour("well"))
            painter.fillRect(score, colour("well"))
            alarm_marks(painter, plot, tracks.alarms, len(tracks.alarms))
            curve(
                painter,
                score.adjusted(0, 2, 0, -2),
                tracks.scores / max(tracks.scores.max(), 1),
                colour("good"),
            )
            legend = QRectF(plot.left(), 6, plot.width(), 18)
            legend.setRight(legend.right() - write(painter, legend, "● score", "good", RIGHT, 11) - 10)
            legend.setLeft(legend.left() + write(painter, legend, "actions", "quiet", size=11) + 10)
            for index, values in enumerate(
                shares(episode.spec, tracks.actions[:: 1 + len(tracks.actions) // 2000]).T[:MOST_CURVES]
            ):
                shade = QColor(SERIES[index % len(SERIES)])
                curve(painter, actions, values, shade)
                if legend.width() > 50:
                    panel(painter, QRectF(legend.left(), 11, 8, 8), shade, radius=4)
                    legend.setLeft(legend.left() + 12)
                    legend.setLeft(
                        legend.left() + write(painter, legend, episode.spec.action[index].name, size=11) + 10
                    )
        return drawn


class CoverageMaps(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.coverage: Coverage | None = None
        self.setFixedHeight(132)

    def present(self, coverage: Coverage | None) -> None:
        self.coverage = coverage
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        side = min(self.width() / 2 - 4, self.height() - 18)
        starts, actions = QRectF(0, 0, side, side), QRectF(self.width() - side, 0, side, side)
        with painting(self) as painter:
            for area, title in ((starts, "Starts"), (actions, "Actions")):
                painter.fillRect(area, colour("well"))
                write(painter, QRectF(area.left(), side + 2, side, 16), title, "quiet", CENTRE, 11)
            if not (coverage := self.coverage):
                return
            if coverage.backdrop is not None:
                show_image(painter, starts, image_of(coverage.backdrop))
            few = len(coverage.starts) < 200
            places = np.unique((coverage.starts.clip(0, 1) * side).round(), axis=0).T.tolist()
            painter.setPen(
                QPen(
                    colour("accent", 0.9 if few else 0.5),
                    4 if few else 2,
                    cap=Qt.PenCapStyle.RoundCap if few else Qt.PenCapStyle.SquareCap,
                )
            )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, few)
            painter.drawPoints(QPolygonF(map(QPointF, *places)))
            heat = np.empty((BINS, BINS, 4), np.uint8)
            heat[:] = colour("accent").getRgb()
            heat[..., 3] = 255 * np.sqrt(coverage.visits / max(coverage.visits.max(), 1))
            show_image(
                painter, actions, QImage(heat.tobytes(), BINS, BINS, QImage.Format.Format_RGBA8888).copy()
            )
