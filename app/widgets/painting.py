"""What the hand-painted widgets share."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF
from PyQt6.QtWidgets import QWidget

from worldsim.app.widgets.theme import colour
from worldsim.recorders.spec import Frame

LEFT, CENTRE, RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight
ALARM_TONES = {1: "warning", 2: "danger"}  # by the numbers in an episode's alarm column
GAP = 8


@contextmanager
def painting(widget: QWidget) -> Iterator[QPainter]:
    with QPainter(widget) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        yield painter


def panel(
    painter: QPainter, area: QRectF, fill: QColor, line: QColor | None = None, radius: float = 10
) -> None:
    painter.setPen(QPen(line) if line else QPen(Qt.PenStyle.NoPen))
    painter.setBrush(fill)
    painter.drawRoundedRect(area.adjusted(0.5, 0.5, -0.5, -0.5) if line else area, radius, radius)


def write(
    painter: QPainter,
    area: QRectF,
    text: str,
    tone: str = "text",
    align: Qt.AlignmentFlag = LEFT,
    size: int = 13,
    bold: bool = False,
) -> float:
    """One line, shortened to fit. Returns its width."""
    font = painter.font()
    font.setPixelSize(size)
    font.setBold(bold)
    painter.setFont(font)
    painter.setPen(QColor("white") if tone == "white" else colour(tone))
    line = " ".join(text[:300].splitlines())
    line = painter.fontMetrics().elidedText(line, Qt.TextElideMode.ElideRight, int(area.width()) + 1)
    return painter.drawText(area, align | Qt.AlignmentFlag.AlignVCenter, line).width()


def pill(
    painter: QPainter, corner: QPointF, text: str, tone: str, height: int = 28, solid: bool = True
) -> float:
    """Returns where its right edge is."""
    size = 13 if height > 20 else 11
    font = painter.font()
    font.setPixelSize(size)
    font.setBold(solid)
    painter.setFont(font)
    area = QRectF(
        corner.x(), corner.y(), painter.fontMetrics().horizontalAdvance(text) + height * 0.8, height
    )
    panel(painter, area, colour(tone, 1 if solid else 0.15), radius=height / 2)
    write(painter, area, text, "card" if solid else tone, CENTRE, size, solid)
    return area.right()


def keycap(painter: QPainter, area: QRectF, key: str, down: bool = False) -> None:
    panel(painter, area, colour("accent" if down else "well"), colour("accent" if down else "line"), 5)
    write(painter, area, key, "white" if down else "text", CENTRE, 11)


def image_of(frame: Frame) -> QImage:
    height, width, _ = frame.shape
    rgb = QImage(frame.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888)
    return rgb.convertToFormat(QImage.Format.Format_RGB32)  # a copy, and the format that draws fastest


def show_image(painter: QPainter, area: QRectF, image: QImage) -> None:
    """Enlarged pictures keep their pixels sharp, and reduced ones are smoothed."""
    device = painter.device()
    zoom = area.width() * (device.devicePixelRatioF() if device else 1) / max(image.width(), 1)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, zoom < 2)
    painter.drawImage(area, image)


def fitted(area: QRectF, width: float, height: float, density: float = 0) -> QRectF:
    """The largest picture in the middle of `area`. Given the screen's `density`, it takes a whole number of
    screen pixels for each of its own, where that costs little of its size."""
    zoom = max(min(area.width() / width, area.height() / height), 0.01)
    if density and (whole := math.floor(zoom * density) / density) > 0.9 * zoom:
        zoom = whole
    corner = area.center() - QPointF(width, height) * zoom / 2
    return QRectF(round(corner.x()), round(corner.y()), width * zoom, height * zoom)


def tiled(area: QRectF, shapes: Sequence[tuple[int, ...]], density: float) -> list[QRectF]:
    """Places for pictures of these heights and widths, in the grid that shows the first largest."""

    def grid(columns: int) -> list[QRectF]:
        rows = math.ceil(len(shapes) / columns)
        room = QRectF(0, 0, (area.width() + GAP) / columns - GAP, (area.height() + GAP) / rows - GAP)
        sizes = [fitted(room, shape[1], shape[0], density) for shape in shapes]
        across, down = max(s.width() for s in sizes) + GAP, max(s.height() for s in sizes) + GAP
        corner = area.center() - QPointF(across * columns - GAP, down * rows - GAP) / 2
        for index, size in enumerate(sizes):
            size.moveTo(
                round(corner.x() + index % columns * across), round(corner.y() + index // columns * down)
            )
        return sizes

    return max(map(grid, range(1, len(shapes) + 1)), key=lambda places: places[0].width())


def curve(painter: QPainter, area: QRectF, shares: ArrayLike, shade: QColor, span: int | None = None) -> None:
    """A line through values from 0 to 1. `span` values would fill the width."""
    values = np.asarray(shares)
    steps = np.unique(np.linspace(0, len(values) - 1, min(len(values), 400)).astype(int))
    across = area.left() + (steps + 0.5) / (span or max(len(values), 1)) * area.width()
    down = area.bottom() - np.clip(values[steps], 0, 1) * area.height()
    pen = QPen(shade, 1)
    pen.setCosmetic(True)  # wider lines are drawn many times more slowly
    painter.setPen(pen)
    points = QPolygonF(map(QPointF, across.tolist(), down.tolist()))
    for right, below in ((0, 0), (0, 0.6), (0.5, 0.3)):
        painter.drawPolyline(points.translated(right, below))


def alarm_marks(painter: QPainter, area: QRectF, alarms: NDArray[Any], span: int) -> None:
    for number, tone in ALARM_TONES.items():
        edges = np.flatnonzero(np.diff(alarms == number, prepend=False, append=False)) / span * area.width()
        for start, stop in set(zip(edges[::2].round(), edges[1::2].round(), strict=True)):
            painter.fillRect(
                QRectF(area.left() + start, area.top(), max(stop - start, 2), area.height()),
                colour(tone, 0.35),
            )
