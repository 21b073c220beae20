"""The page for exporting a dataset."""

from itertools import count
from pathlib import Path

from PyQt6.QtCore import QUrl
from PyQt6.QtGui import QDesktopServices, QFontDatabase
from PyQt6.QtWidgets import QButtonGroup, QCheckBox, QLineEdit, QPlainTextEdit, QProgressBar, QRadioButton

from worldsim.app.exporting import ExportJob
from worldsim.app.notice import Notice
from worldsim.app.shelf import Contents
from worldsim.app.teleop.session import Session
from worldsim.app.widgets.dataset_box import DatasetBox, ask_for_path
from worldsim.app.widgets.parts import (
    STRETCH,
    Banner,
    Page,
    button,
    card,
    choice,
    column,
    label,
    row,
    scrolled,
)
from worldsim.exporters.formats import FORMATS
from worldsim.recorders import WorldsimError

VIDEO: dict[str, object] = {"H.264": None, "AV1, smaller": "av1", "Lossless": "lossless"}


class ExportPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.job: ExportJob | None = None
        self._counted: Contents | None = None
        self._counts: list[tuple[int, int]] = []
        self._wanted = False  # asked for, while the last takes are still on their way to the disk
        self.dataset, self._summary = (
            DatasetBox(self._browse, can_create=False),
            label("", "quiet", wrap=True),
        )
        self._formats, rows = QButtonGroup(self), []
        for number, (name, format) in enumerate(FORMATS.items()):
            self._formats.addButton(option := QRadioButton(format.title.replace("&", "&&")), number)
            option.setChecked(name == "lerobot")
            rows.append(column(option, row(22, label(format.use, "quiet", wrap=True), gap=0), gap=0))
        self._video, self.only_successful = choice(VIDEO), QCheckBox("Only the successes")
        self.output = QLineEdit()
        self.output.setPlaceholderText("A new numbered folder")
        self._formats.idToggled.connect(session.wake)
        self.only_successful.toggled.connect(session.wake)
        self.start, self.cancel = button("Export", self._ask, "primary"), button("Cancel", self._cancel)
        self._progress, self.banner, self.report = QProgressBar(), Banner(), QPlainTextEdit()
        self._progress.setTextVisible(False)
        self.report.setReadOnly(True)
        self.report.setMinimumHeight(240)
        self.report.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        browse = button("Browse…", lambda: ask_for_path(self, "Where to put the export", self._put_in))
        options = card(
            label("Export", "title"), 2,
            label("Dataset", "heading"), self.dataset, self._summary, 6,
            label("Format", "heading"), *rows, 6,
            label("Video", "heading"), self._video, self.only_successful, 6,
            label("Folder", "heading"), row(self.output, browse), 6,
            row(self.start, self.cancel, STRETCH), self._progress, self.banner,
            margin=18,
        )  # fmt: skip
        self._next = label("After an export, the command that trains on it appears here.", "quiet", wrap=True)
        self._reveal = button("Show the folder", self._show_folder)
        result = card(
            label("Train on it", "title"), self._next, self.report, row(self._reveal, STRETCH), margin=18
        )
        self.setLayout(
            row(scrolled(column(options, STRETCH), 440), column(result, STRETCH), gap=14, margin=12)
        )
        self.setFocusProxy(self.start)
        self.start.setAutoDefault(True)  # so that Enter presses it

    @property
    def format(self) -> str:
        return list(FORMATS)[self._formats.checkedId()]

    def enter(self) -> None:
        self._session.desk.viewed.refresh()

    def finish(self) -> None:
        if self.job:
            self.job.close()

    def refresh(self) -> None:
        shelf, only_successful = self._session.desk.viewed, self.only_successful.isChecked()
        takes, steps = self._count(shelf.contents, only_successful)
        if self._wanted and not shelf.busy:
            self._begin()
        if job := self.job:
            job.poll()
            self._progress.setValue(100 if job.finished else round(100 * job.done))
            self._show_outcome(job)
        running = self._wanted or (job is not None and job.running)
        lines = [f"{takes:,} take{'s' * (takes != 1)}, {steps:,} steps."]
        lines += [f"{shelf.waiting} more will stay out until kept in Review."] * bool(shelf.waiting)
        lines += ["The take in progress is not saved yet."] * (self._session.take is not None)
        self.dataset.present(shelf.name)
        self.dataset.setEnabled(not running)
        empty = "Reading…" if shelf.busy else shelf.problem or "Nothing is recorded in it yet."
        self._summary.setText(" ".join(lines) if shelf.episodes else empty)
        self._video.setEnabled(FORMATS[self.format].holds_video)
        self.start.setEnabled(not running and (takes > 0 or shelf.busy))
        self.cancel.setVisible(running)
        self._progress.setVisible(running)
        for part in (self._next, self.report, self._reveal):
            part.setVisible((part is not self._next) == bool(job and job.finished))

    def _count(self, contents: Contents, only_successful: bool) -> tuple[int, int]:
        """The takes and steps that would be exported."""
        if self._counted is not contents:
            self._counted, successes = contents, [episode for episode in contents.in_use if episode.success]
            self._counts = [
                (len(some), sum(len(e.rows) for e in some)) for some in (contents.in_use, successes)
            ]
        return self._counts[only_successful]

    def _browse(self, name: str | Path) -> None:
        try:
            self._session.desk.browse(name)
        except (WorldsimError, OSError) as error:
            self.banner.tell(Notice(str(error), "error"))

    def _show_outcome(self, job: ExportJob) -> None:
        if job.finished and not self.report.toPlainText():
            self.report.setPlainText("\n".join(job.finished.report))
            self.banner.tell(Notice(f"Exported to {job.finished.path}", "success"))
        elif job.failure:
            self.banner.tell(Notice(job.failure, "warning"))

    def _ask(self) -> None:
        self._wanted, self.job = True, None
        self.report.clear()
        self.banner.tell(None)
        self._progress.setValue(0)
        self._progress.setFocus()  # or it would fall to Cancel, for a second press to hit
        self._session.wake()

    def _begin(self) -> None:
        options = {
            "format": self.format,
            "output": self.output.text().strip() or None,
            "only_successful": self.only_successful.isChecked(),
            "video": self._video.currentData() if self._video.isEnabled() else None,
        }
        self._wanted, self.job = False, ExportJob(self._session.desk.viewed.path, options, self._session.wake)

    def _cancel(self) -> None:
        self._wanted = False
        if self.job:
            self.job.cancel()
        self._session.wake()

    def _put_in(self, folder: Path) -> None:
        names = (folder / f"{self._session.desk.viewed.path.name}-{self.format}-{n:03d}" for n in count(1))
        self.output.setText(str(next(path for path in names if not path.exists())))

    def _show_folder(self) -> None:
        if self.job and self.job.finished:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.job.finished.path)))
