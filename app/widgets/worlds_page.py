"""The page for choosing a world."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QRectF
from PyQt6.QtGui import QImage, QPaintEvent
from PyQt6.QtWidgets import QFrame, QGridLayout, QWidget

from worldsim.app.notice import Notice
from worldsim.app.teleop.session import Session
from worldsim.app.widgets.dataset_box import ask_for_path
from worldsim.app.widgets.painting import CENTRE, fitted, painting, show_image, write
from worldsim.app.widgets.parts import STRETCH, Banner, Page, button, card, column, label, row, scrolled
from worldsim.app.widgets.theme import colour
from worldsim.recorders import WorldsimError
from worldsim.sim.catalogue import WorldEntry, list_worlds

KINDS = {"learned": "Learned from pictures and actions", "physics": "A physics scene: the ground truth"}
SCORES = {
    "iou_64": "Overlap with the truth at step 64",
    "frozen_iou_64": "The same for a frozen picture",
    "psnr_64": "PSNR at step 64, in dB",
    "frozen_psnr_64": "PSNR of a frozen picture, in dB",
    "moving_iou_64": "Overlap of moving things at step 64",
    "frozen_moving_iou_64": "The same for a frozen picture",
    "action_gain_64": "Loss from shuffled actions, in dB",
    "revisit_psnr": "PSNR on coming back, in dB",
    "revisit_dinov2": "DINOv2 similarity on coming back",
    "sharpness": "Sharpness",
    "rotation_error": "Error in turning, in degrees",
    "translation_error": "Error in moving",
    "true_sharpness": "The same for the true frames",
    "true_rotation_error": "The same for the true frames",
    "true_translation_error": "The same for the true frames",
    "refused_starts": "Starts that it refused",
    "score_error": "Error of the predicted score",
    "episodes": "Held-out episodes",
}


def _score_title(name: str) -> str:
    camera, _, measure = name.rpartition(".")
    return f"{camera}: " * bool(camera) + SCORES[measure] if measure in SCORES else name


class Preview(QWidget):
    def __init__(self, path: Path | None) -> None:
        super().__init__()
        self._image = QImage(str(path)) if path else QImage()
        self.setFixedSize(194, 194)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        area, image = QRectF(self.rect()), self._image
        with painting(self) as painter:
            painter.fillRect(area, colour("line"))
            if image.isNull():
                write(painter, area, "No picture", "quiet", CENTRE)
            else:
                show_image(painter, fitted(area.adjusted(1, 1, -1, -1), image.width(), image.height()), image)


class WorldsPage(Page):
    def __init__(self, session: Session, go: Callable[[str], object]) -> None:
        super().__init__()
        self._session, self._go = session, go
        self._listed: object = None
        self._grid, self.banner = QGridLayout(), Banner()
        self._grid.setSpacing(12)
        for place in (0, 1):
            self._grid.setColumnStretch(place, 1)
        self.cards: dict[str, QFrame] = {}
        browse = button("Open a world's folder…", lambda: ask_for_path(self, "A world's folder", self.choose))
        advice = label("To make your own: worldsim import, then worldsim train.", "quiet")
        top = row(label("Worlds", "title"), 8, advice, STRETCH, browse)
        self.setLayout(column(top, self.banner, scrolled(column(self._grid, STRETCH)), gap=12, margin=12))

    def enter(self) -> None:
        self.banner.tell(None)
        if (listed := (list_worlds(), self._session.player.name)) == self._listed:
            return
        for old in self.cards.values():
            old.deleteLater()
        self._listed, self.cards = listed, {entry.name: self._card(entry) for entry in listed[0]}
        for index, made in enumerate(self.cards.values()):
            self._grid.addWidget(made, *divmod(index, 2))

    def choose(self, name: str | Path) -> None:
        try:
            if str(name) != self._session.player.name or self._session.player.failure:
                self._session.open_world(str(name))
        except (WorldsimError, OSError) as error:
            self.banner.tell(Notice(str(error), "error"))
        else:
            self._go("Record")

    def _card(self, entry: WorldEntry) -> QFrame:
        scores = [
            row(
                label(_score_title(name), "quiet", wrap=True),
                label(f"{value:.3g}" if value < 1000 else f"{value:.0f}"),
            )
            for name, value in entry.scorecard.items()
        ]
        for line in scores:
            line.setStretch(0, 1)
        is_open = entry.name == self._session.player.name
        drive = button("Back to it" if is_open else "Drive it", partial(self.choose, entry.name), "primary")
        about = column(
            label(Path(entry.name).name, "title", wrap=True),
            label(KINDS[entry.kind], "quiet", wrap=True),
            label(entry.task[:300], wrap=True),
            column(*[label("Scorecard", "heading")] * bool(scores), *scores, gap=2),
            STRETCH,
            row(drive, STRETCH),
            gap=6,
        )
        layout = row(column(Preview(entry.picture), STRETCH), about, gap=16)
        layout.setStretch(1, 1)
        return card(layout)
