"""Starting from pictures. A picture does not say where the robot is, so the operator points at it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QPointF, QRectF
from PyQt6.QtGui import QMouseEvent, QPaintEvent
from PyQt6.QtWidgets import QDialog, QWidget

from worldsim.app.notice import Notice
from worldsim.app.review.reader import Purpose, Reader
from worldsim.app.review.starts import photo_frame
from worldsim.app.teleop.session import Session
from worldsim.app.widgets.dataset_box import ask_for_path
from worldsim.app.widgets.painting import fitted, image_of, painting, panel, show_image
from worldsim.app.widgets.parts import STRETCH, Banner, button, column, label, row
from worldsim.app.widgets.theme import colour
from worldsim.recorders.spec import Frame

PHOTOS = "Pictures (*.png *.jpg *.jpeg *.webp *.bmp *.tif *.tiff *.JPG *.JPEG *.PNG)"


class PhotoDialog(QDialog):
    def __init__(
        self, parent: QWidget, session: Session, reader: Reader, frames: Sequence[Frame] = ()
    ) -> None:
        super().__init__(parent)
        assert session.player.opened and session.player.run is not None
        self._session, self._reader, self._world = session, reader, session.player.opened
        self._state = np.array(session.player.run.shown.observation["agent_pos"], np.float32)
        self._frames = list(frames)
        self._placed = 0  # effectors
        self._prompt, self.banner, self._room = label(wrap=True), Banner(), QWidget()
        self._room.setMinimumSize(440, 440)
        self._choose = button(
            "Choose a photo…", lambda: ask_for_path(self, "A photo", self.load, PHOTOS), "primary"
        )
        self.setWindowTitle("Start from a picture")
        buttons = row(STRETCH, button("Cancel", self.reject), self._choose)
        self.setLayout(column(self._prompt, self._room, self.banner, buttons, margin=16, gap=10))
        self._choose.setFocus()
        self._open = True
        self.finished.connect(lambda: setattr(self, "_open", False))
        self._advance()

    def load(self, path: Path) -> None:
        spec = self._world.spec
        self._choose.hide()
        work = partial(photo_frame, path, spec, spec.cameras[len(self._frames)])
        self._reader.ask(Purpose.START, work, self._loaded, self._refused)

    def picture(self) -> QRectF:
        camera = self._world.spec.cameras[0]
        return fitted(QRectF(self._room.geometry()), camera.width, camera.height)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with painting(self) as painter:
            panel(painter, self.picture(), colour("card"), colour("line"), 0)
            if self._frames:
                show_image(painter, self.picture(), image_of(self._frames[0]))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        place, cameras = self.picture(), self._world.spec.cameras
        if event and len(self._frames) == len(cameras) and place.contains(event.position()):
            pixel: QPointF = (event.position() - place.topLeft()) * cameras[0].width / place.width()
            effector = self._world.effectors[self._placed]
            self._state[list(effector.axes)] = effector.position((pixel.x(), pixel.y()))
            self._placed += 1
            self._advance()

    def _loaded(self, frame: Frame) -> None:
        if self._open:
            self._frames.append(frame)
            self.banner.tell(None)
            self._advance()

    def _refused(self, reason: str) -> None:
        if self._open:
            self.banner.tell(Notice(reason, "error"))
            self._advance()

    def _advance(self) -> None:
        spec, effectors = self._world.spec, self._world.effectors
        wanting = len(self._frames) < len(spec.cameras)
        self._choose.setVisible(wanting)
        self.update()
        if wanting:
            pose = "" if effectors else " The robot in it should stand as it does in the world now."
            self._prompt.setText(
                f"Choose a photo as camera {spec.cameras[len(self._frames)].name} sees the scene.{pose}"
            )
        elif self._placed < len(effectors):
            which = f"effector {self._placed + 1}" if len(effectors) > 1 else "the part that you drive"
            self._prompt.setText(f"Where is the robot? Click on the middle of {which}.")
        else:
            self._session.reset(observation=spec.observation(self._frames, self._state))
            self._session.wake()
            self.accept()
