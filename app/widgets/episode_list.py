"""The list of takes. Only the rows in view are drawn, and only their thumbnails are read."""

from collections.abc import Callable
from typing import Any

from PyQt6.QtCore import QAbstractListModel, QModelIndex, QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QKeyEvent, QPainter
from PyQt6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from worldsim.app.review.review import Review
from worldsim.app.widgets.gauges import clock
from worldsim.app.widgets.painting import RIGHT, fitted, image_of, panel, pill, show_image, write
from worldsim.app.widgets.theme import colour
from worldsim.recorders import Episode

ROW = 68


def badges(review: Review, episode: Episode) -> list[tuple[str, str]]:
    """Words and their tones, the weightiest first."""
    standing = "removed" if episode.removed else episode.held
    outcome = {True: [("success", "good")], False: [("failure", "quiet")], None: []}[episode.success]
    flags = [(str(flag), "warning") for flag in review.census.flags(episode)]
    return ([(standing, "danger")] if standing else []) + outcome + flags


class Rows(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.episodes: list[Episode] = []

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.episodes)

    def data(self, index: QModelIndex, role: int = 0) -> Any:
        return self.episodes[index.row()].task if role == Qt.ItemDataRole.AccessibleTextRole else None


class RowPainter(QStyledItemDelegate):
    def __init__(self, view: "EpisodeList") -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        return QSize(200, ROW)

    def paint(self, painter: QPainter | None, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        assert painter
        review, episode = self._view.review, self._view.rows.episodes[index.row()]
        area = QRectF(option.rect).adjusted(0, 1, -2, -1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setClipRect(area)
        if option.state & QStyle.StateFlag.State_Selected:
            panel(painter, area, colour("accent", 0.16), radius=8)
        painter.setOpacity(0.55 if episode.removed else 1)
        room = QRectF(area.left() + 5, area.top() + 5, 56, 56)
        panel(painter, room, colour("well"), radius=3)
        if (frame := review.thumbnails.get(episode)) is not None:
            show_image(painter, fitted(room, frame.shape[1], frame.shape[0]), image_of(frame))
        line = QRectF(room.right() + 9, room.top(), area.right() - room.right() - 15, 18)
        write(painter, line, f"Take {review.numbers.get(episode.id, '')}", bold=True)
        write(painter, line, clock(len(episode) / episode.spec.rate), "quiet", RIGHT, 12)
        write(painter, line.translated(0, 18), episode.task, "quiet", size=11)
        left = line.left()
        for word, tone in badges(review, episode):
            left = pill(painter, QPointF(left, line.top() + 39), word, tone, 17, solid=False) + 3
        painter.restore()


class EpisodeList(QTableView):
    """A table of one column, because a list view lays out every row whenever one is added."""

    def __init__(
        self, review: Review, key: Callable[[QKeyEvent], bool], changed: Callable[[], object]
    ) -> None:
        super().__init__()
        self.review, self.rows = review, Rows()
        self._key, self._changed = key, changed
        self._following = False  # the review's selection, rather than making it
        self._seen: object = None
        self.setObjectName("takes")
        self.setAccessibleName("Takes")
        self.setModel(self.rows)
        self.setItemDelegate(RowPainter(self))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        across, down = self.horizontalHeader(), self.verticalHeader()
        assert across is not None and down is not None
        across.hide()
        across.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        down.hide()
        down.setDefaultSectionSize(ROW)

    def refresh(self) -> None:
        review = self.review
        if (
            seen := (id(review), review.version, review.thumbnails.version, id(review.selected))
        ) == self._seen:
            return
        self._seen, self._following = seen, True
        if len(review.shown) != len(self.rows.episodes):
            self.rows.beginResetModel()
            self.rows.episodes = review.shown
            self.rows.endResetModel()
        self.rows.episodes = review.shown
        place = next((row for row, episode in enumerate(review.shown) if episode is review.selected), None)
        if place is not None and place != self.currentIndex().row():
            self.setCurrentIndex(self.rows.index(place))
        self._following = False
        if viewport := self.viewport():
            viewport.update()

    def currentChanged(self, current: QModelIndex, previous: QModelIndex) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and not self._following:
            self.review.select(self.rows.episodes[current.row()])
            self._changed()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and not self._key(event):
            if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
                super().keyPressEvent(event)
            else:
                event.ignore()
