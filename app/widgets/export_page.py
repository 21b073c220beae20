"""The page for exporting the dataset that is being recorded into."""

from itertools import count
from pathlib import Path

from PyQt6.QtCore import QUrl
from PyQt6.QtGui import QDesktopServices, QFontDatabase
from PyQt6.QtWidgets import QButtonGroup, QCheckBox, QLineEdit, QPlainTextEdit, QProgressBar, QRadioButton

from worldsim.app.exporting import ExportJob
from worldsim.app.shelf import in_use
from worldsim.app.teleop.session import Notice, Session
from worldsim.app.widgets.dataset_box import ask_for_path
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

FORMATS = {
    "lerobot": ("LeRobot v3.0", "For lerobot-train: ACT, Diffusion Policy, pi0"),
    "lerobot-v2.1": ("LeRobot v2.1", "For openpi: pi0 and pi0.5"),
    "zarr": ("Zarr", "For Diffusion Policy's own code"),
    "hdf5": ("HDF5", "For ACT's own code"),
}
VIDEO: dict[str, object] = {"H.264": None, "AV1, smaller": "av1", "Lossless": "lossless"}


class ExportPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.job: ExportJob | None = None
        self._wanted = False  # asked for, while the last takes are still on their way to the disk
        self._title, self._summary = label(style="title", wrap=True), label(style="quiet", wrap=True)
        self._formats, rows = QButtonGroup(self), []
        for number, (name, use) in enumerate(FORMATS.values()):
            self._formats.addButton(option := QRadioButton(name), number)
            option.setChecked(number == 0)
            rows.append(column(option, row(22, label(use, "quiet"), gap=0), gap=0))
        self._video, self.only_successful = choice(VIDEO), QCheckBox("Only the successes")
        self.output = QLineEdit()
        self.output.setPlaceholderText("A new numbered folder")
        self._formats.idToggled.connect(session.wake)
        self.only_successful.toggled.connect(session.wake)
        self.start, self.cancel = button("Export", self._ask, "primary"), button("Cancel", self._cancel)
        self._reveal = button("Show the folder", self._show_folder)
        self._progress, self.banner, self.report = QProgressBar(), Banner(), QPlainTextEdit()
        self._progress.setTextVisible(False)
        self.report.setReadOnly(True)
        self.report.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.report.setPlaceholderText("After an export, the command that trains on it appears here.")
        browse = button("Browse…", lambda: ask_for_path(self, "Where to put the export", self._put_in))
        options = card(
            self._title, self._summary, 6,
            label("Format", "heading"), *rows, 6,
            label("Video", "heading"), self._video, self.only_successful, 6,
            label("Folder", "heading"), row(self.output, browse), 6,
            row(self.start, self.cancel, STRETCH), self._progress, self.banner,
            margin=18,
        )  # fmt: skip
        result = card(
            row(label("How to train on it", "heading"), STRETCH, self._reveal), self.report, margin=18
        )
        self.setLayout(row(scrolled(column(options, STRETCH), 440), result, gap=14, margin=12))
        self.setFocusProxy(self.start)
        self.start.setAutoDefault(True)  # so that Enter presses it

    @property
    def format(self) -> str:
        return list(FORMATS)[self._formats.checkedId()]

    def enter(self) -> None:
        self._session.shelf.refresh()

    def finish(self) -> None:
        if self.job:
            self.job.close()

    def refresh(self) -> None:
        shelf, only_successful = self._session.shelf, self.only_successful.isChecked()
        chosen = [e for e in shelf.episodes if in_use(e) and (e.success or not only_successful)]
        if self._wanted and not shelf.busy:
            self._begin()
        if job := self.job:
            job.poll()
            self._progress.setValue(100 if job.finished else round(100 * job.done))
            self._show_outcome(job)
        running = self._wanted or (job is not None and job.running)
        waiting = sum(1 for episode in shelf.episodes if episode.held and not episode.removed)
        lines = [f"{len(chosen)} take{'s' * (len(chosen) != 1)}, {sum(map(len, chosen))} steps."]
        lines += [f"{waiting} more will stay out until kept in Review."] * bool(waiting)
        lines += ["The take in progress is not saved yet."] * (self._session.take is not None)
        self._title.setText(f"Export {shelf.path.name}")
        self._summary.setText(" ".join(lines) if shelf.episodes else "Nothing is recorded in it yet.")
        self._video.setEnabled(self.format.startswith("lerobot"))
        self.start.setEnabled(not running and (bool(chosen) or shelf.busy))
        self.cancel.setVisible(running)
        self._progress.setVisible(running)
        self._reveal.setEnabled(bool(job and job.finished))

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
        self.report.setFocus()  # or it would fall to Cancel, for a second press to hit
        self._session.wake()

    def _begin(self) -> None:
        options = {
            "format": self.format,
            "output": self.output.text().strip() or None,
            "only_successful": self.only_successful.isChecked(),
            "video": self._video.currentData() if self._video.isEnabled() else None,
        }
        self._wanted, self.job = False, ExportJob(self._session.shelf.path, options, self._session.wake)

    def _cancel(self) -> None:
        self._wanted = False
        if self.job:
            self.job.cancel()
        self._session.wake()

    def _put_in(self, folder: Path) -> None:
        names = (folder / f"{self._session.shelf.path.name}-{self.format}-{n:03d}" for n in count(1))
        self.output.setText(str(next(path for path in names if not path.exists())))

    def _show_folder(self) -> None:
        if self.job and self.job.finished:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.job.finished.path)))
