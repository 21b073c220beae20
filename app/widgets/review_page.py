"""The page for looking through takes, trimming and labelling them."""

import time
from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeyEvent, QKeySequence

from worldsim.app.notice import Notice
from worldsim.app.review.reader import Purpose, Reader
from worldsim.app.review.review import Filter, Review
from worldsim.app.review.starts import Start, episode_start
from worldsim.app.review.survey import coverage
from worldsim.app.teleop.session import Session
from worldsim.app.widgets.dataset_box import DatasetBox
from worldsim.app.widgets.episode_list import EpisodeList
from worldsim.app.widgets.gauges import clock
from worldsim.app.widgets.keys import is_shortcut, key_cap, key_place
from worldsim.app.widgets.parts import (
    STRETCH,
    Banner,
    KeyButton,
    Page,
    card,
    choice,
    column,
    label,
    never_focused,
    open_dialog,
    row,
    scrolled,
)
from worldsim.app.widgets.photo_dialog import PhotoDialog
from worldsim.app.widgets.plots import Cameras, CoverageMaps, Scrubber
from worldsim.app.widgets.task_field import TaskField
from worldsim.recorders import Episode, Spec, WorldsimError

FILTERS: dict[str, object] = {
    "All takes": "all",
    "Still, jerky or long": "flagged",
    "Waiting to be kept": "waiting",
    "Removed": "removed",
}
HELD = {
    "recovered": "This take ended without being saved. It stays out of exports until you keep it (K).",
    "broken": "The world broke down in the red steps. Trim them off, or keep it anyway (K), to export it.",
}


class ReviewPage(Page):
    def __init__(self, session: Session, reader: Reader, go: Callable[[str], object]) -> None:
        super().__init__()
        self._session, self._reader, self._go = session, reader, go
        self.review = Review(session.desk.viewed, reader)
        self._notice: Notice | None = None
        self._heard: Notice | None = None  # the session's
        self._playing: tuple[float, int] | None = None  # since when, and from which row
        self._to_newest = False  # takes have been saved since the last visit
        self._covered: object = None
        self._spec: Spec | None = None
        self.takes = EpisodeList(self.review, self._key, self._picked)
        self.cameras, self.coverage, self.banner = Cameras(), CoverageMaps(), Banner()
        self.scrubber = Scrubber(self._seek, lambda *rows: self._do(lambda: self.review.edit(rows=rows)))
        self.task = TaskField(lambda task: self._do(lambda: self.review.edit(task=task)), self.takes)
        self.dataset = DatasetBox(lambda name: self._do(lambda: session.desk.browse(name)), can_create=False)
        self._filter, self._axes = choice(FILTERS), (choice({}), choice({}))
        self._filter.currentIndexChanged.connect(
            lambda: self._do(lambda: self.review.show_only(self._filter.currentData()))
        )
        for axis in self._axes:
            axis.activated.connect(session.wake)
        never_focused(self._filter, *self._axes)
        self._title, self._position, self._total = (
            label(style="title"),
            label(style="quiet"),
            label(style="quiet", wrap=True),
        )
        self._actions: dict[str, tuple[str, Callable[[], object]]] = {
            "Space": ("Play", self._play),
            "S": ("Success", lambda: self._label(True)),
            "F": ("Failure", lambda: self._label(False)),
            "I": ("Trim before here", lambda: self.review.trim_before()),
            "O": ("Trim after here", lambda: self.review.trim_after()),
            "T": ("Trim idle ends", lambda: self.review.trim_idle_ends()),
            "K": ("Keep", self._keep),
            "Del": ("Remove", self._remove),
            "Ctrl+Z": ("Undo", lambda: self.review.undo()),
            "D": ("Drive from this frame", self._drive),
        }
        self.buttons = {key: KeyButton(text, key) for key, (text, _) in self._actions.items()}
        for key, made in self.buttons.items():
            made.clicked.connect(partial(self._press, key))
        takes = card(self.dataset, self._filter, self.takes, self._total, margin=8, gap=6)
        takes.setFixedWidth(272)
        hint = label("↑ ↓ take     ← → frame     Shift: 10 frames     Tab: filter", "quiet", wrap=True)
        middle = column(
            row(self._title, STRETCH, self._position), self.cameras, self.banner, self.scrubber, hint
        )
        side = column(
            card(label(" Task (F2)", "heading"), 4, self.task, 4, *self.buttons.values(), gap=1, margin=10),
            card(label("Coverage", "heading"), self.coverage, row(*self._axes), margin=12),
            STRETCH,
            gap=10,
        )
        self.setLayout(row(takes, middle, scrolled(side, 262), gap=14, margin=12))
        self.setFocusProxy(self.takes)

    def enter(self) -> None:
        self._playing, self._notice, self._heard = None, None, self._session.notice
        self.show_only("all")  # a filter that was left on would hide the newest takes
        shelf = self._session.desk.viewed
        self._to_newest = shelf.busy or len(shelf.episodes) != len(self.review.numbers)
        shelf.refresh()

    def show_only(self, which: Filter) -> None:
        self._filter.setCurrentIndex(self._filter.findData(which))

    def focusNextPrevChild(self, next: bool) -> bool:
        self._filter.setCurrentIndex((self._filter.currentIndex() + (1 if next else -1)) % len(FILTERS))
        return True

    def refresh(self) -> float | None:
        shelf = self._session.desk.viewed
        if shelf is not self.review.shelf:
            self.review = self.takes.review = Review(shelf, self._reader)
            self._filter.setCurrentIndex(0)
        if self._session.notice is not self._heard:  # such as an edit that could not be written
            self._notice = self._heard = self._session.notice
        review = self.review
        if self._playing and (episode := review.selected):
            due = self._playing[1] + int((time.monotonic() - self._playing[0]) * episode.spec.rate)
            if min(due, episode.rows.stop - 1) != review.row:
                review.seek(min(due, episode.rows.stop - 1))
            self._playing = self._playing if due < episode.rows.stop else None
        review.poll()
        if self._to_newest and not shelf.busy:
            self._to_newest = False
            review.show_only(review.filter)
        self.takes.refresh()
        self.dataset.present(shelf.name)
        checking = ". Checking…" if review.census.busy else ""
        self._total.setText(f" {shelf.count} of {len(shelf.episodes)} in use{checking}")
        self._show_take(review.selected)
        self._show_coverage(shelf.contents.spec)
        return 1 / 60 if self._playing else None

    def _show_take(self, episode: Episode | None) -> None:
        review = self.review
        empty = "No takes here yet" if episode is None and not review.shelf.busy else ""
        self.cameras.present(review.frames, episode.spec.camera_names if episode else (), empty)
        self.scrubber.present(episode, review.tracks, review.row)
        self.task.present(episode.task if episode else "")
        self.task.setEnabled(episode is not None)
        held = (
            Notice(HELD[episode.held], "warning")
            if episode and episode.held and not episode.removed
            else None
        )
        problem = review.problem or review.shelf.problem
        self.banner.tell(self._notice or (Notice(problem, "error") if problem else held))
        self._title.setText(f"Take {review.numbers.get(episode.id)}" if episode else "Review")
        times = (
            [clock(rows / episode.spec.rate) for rows in (review.row, episode.recorded)] if episode else []
        )
        drivers = review.tracks.drivers[review.row : review.row + 1] if review.tracks else []
        driver = "".join(f"{name[-48:]}   " for name in drivers if name)
        self._position.setText(f"{driver}Frame {review.row}, at {' of '.join(times)}" if episode else "")
        texts = {
            "Space": "Pause" if self._playing else None,
            "Del": "Restore" if episode and episode.removed else None,
        }
        lit = {"S": episode and episode.success, "F": episode and episode.success is False}
        for key, made in self.buttons.items():
            made.present(texts.get(key) or self._actions[key][0], key, bool(lit.get(key)))
            made.setEnabled(episode is not None and (key != "K" or bool(episode.held)))

    def _show_coverage(self, spec: Spec | None) -> None:
        opened = self._session.player.opened
        effectors = opened.effectors if opened and spec and not spec.difference(opened.spec) else ()
        if spec != self._spec:
            self._spec = spec
            for axis, first in zip(self._axes, effectors[0].axes if effectors else (0, 1), strict=True):
                axis.clear()
                axis.addItems([dimension.name for dimension in spec.action] if spec else [])
                axis.setCurrentIndex(min(first, axis.count() - 1))
                axis.setVisible(axis.count() > 2)
        axes = self._axes[0].currentIndex(), self._axes[1].currentIndex()
        if (covered := (self.review, self.review.census.version, axes, effectors)) != self._covered:
            self._covered, effector = covered, next((e for e in effectors if e.axes == axes), None)
            self.coverage.present(
                coverage(spec, self.review.census.surveys, axes, effector) if spec else None
            )

    def _key(self, event: QKeyEvent) -> bool:
        key, review = key_cap(event), self.review
        key = key if key.isascii() else key_place(event)  # a Cyrillic keyboard has no S
        stride = 10 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1
        rows = review.selected.rows if review.selected else range(1)
        places = {"Left": review.row - stride, "Right": review.row + stride, "Home": rows[0], "End": rows[-1]}
        key = "Ctrl+Z" if event.matches(QKeySequence.StandardKey.Undo) else "" if is_shortcut(event) else key
        key = "Del" if key == "Backspace" else key  # a Mac's laptop has no other
        if key in places:
            self._seek(places[key])
        elif key in ("F2", "Enter") and not event.isAutoRepeat():
            self.task.begin()
        elif key in self._actions and not event.isAutoRepeat():
            self._press(key)
        else:
            return False
        return True

    def _do(self, work: Callable[[], object]) -> None:
        self._notice, self._to_newest = None, False
        try:
            work()
        except (WorldsimError, OSError) as error:
            self._notice = Notice(str(error), "error")
        self._session.wake()

    def _press(self, key: str) -> None:
        self.takes.setFocus()
        if self.review.selected is not None:
            self._do(self._actions[key][1])

    def _picked(self) -> None:
        self._playing, self._notice, self._to_newest = None, None, False
        self._session.wake()

    def _seek(self, row: int) -> None:
        self._playing = None
        self.review.seek(row)

    def _play(self) -> None:
        if episode := self.review.selected:
            first = self.review.row if self.review.row + 1 in episode.rows else episode.rows.start
            self._playing = None if self._playing else (time.monotonic(), first)

    def _label(self, success: bool) -> None:
        if episode := self.review.selected:
            self.review.edit(success=None if episode.success is success else success)

    def _keep(self) -> None:
        if (episode := self.review.selected) and episode.held:
            self.review.edit(kept=True, removed=False)

    def _remove(self) -> None:
        if episode := self.review.selected:
            self.review.edit(removed=not episode.removed)

    def _drive(self) -> None:
        def refuse(reason: str) -> None:
            self._notice = Notice(reason, "error")

        def begin(start: Start) -> None:
            if opened is None or session.player.opened is not opened:
                return
            if start.state is not None:
                session.reset(observation=opened.spec.observation(start.frames, start.state))
                self._go("Record")
            elif opened.effectors:
                self._go("Record")
                open_dialog(PhotoDialog(self, session, self._reader, start.frames), self)
            else:
                refuse(f"This take's state is not the world's: {', '.join(map(str, opened.spec.state))}.")

        session, episode, opened = self._session, self.review.selected, self._session.player.opened
        if episode is None or opened is None or session.player.run is None:
            raise WorldsimError("No world is open yet.")
        work = partial(episode_start, episode.untrimmed(), self.review.row, opened.spec)
        self._reader.ask(Purpose.START, work, begin, refuse)
