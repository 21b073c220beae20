"""Connecting and calibrating leader arms. Anything that talks to a bus runs on a thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QComboBox, QFormLayout, QWidget

from worldsim.app.devices import leaders
from worldsim.app.devices.device import Device
from worldsim.app.devices.leaders.guide import Guide
from worldsim.app.notice import Notice
from worldsim.app.teleop.session import Session
from worldsim.app.widgets.dataset_box import ask_for_path
from worldsim.app.widgets.parts import STRETCH, Banner, button, choice, column, label, row
from worldsim.recorders.errors import WorldsimError, one_line

SIDES: dict[str, object] = {"The only one": None, "Left": "left", "Right": "right"}
UNITS: dict[str, object] = {
    "As the world says": None,
    "Degrees": "degrees",
    "Radians": "radians",
    "±100": "±100",
}


class LeaderPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._thread = ThreadPoolExecutor(1, "worldsim-leader")
        self._job: tuple[Future[Any], Callable[[Any], object]] | None = None
        self._guide: Guide | None = None
        self._arms: list[Device] = []
        self.model, self.port, self.calibration = choice({}), choice({}, editable=True), choice({})
        self.side, unit = choice(SIDES), choice(UNITS)
        unit.setCurrentIndex(list(UNITS.values()).index(session.settings.joint_unit))
        unit.activated.connect(lambda: session.preferences.change(joint_unit=unit.currentData()))
        self.model.activated.connect(self.search)
        browse = button(
            "…", lambda: ask_for_path(self, "A calibration", self.use_file, "Calibrations (*.json)")
        )
        self.connect_arm, self.calibrate = (
            button("Connect", self._connect),
            button("Calibrate", self._calibrate),
        )
        self.advance, self._cancel = (
            button("Next", self._advance, "primary"),
            button("Cancel", self._end_guide),
        )
        self._search, self._disconnect = (
            button("Search", self.search),
            button("Disconnect", self._disconnect_all),
        )
        self.banner, self._travel = Banner(), label(style="quiet", wrap=True)
        form = QFormLayout()
        form.addRow("Model", self.model)
        form.addRow("Port", row(self.port, self._search))
        form.addRow("Calibration", row(self.calibration, browse))
        form.addRow("Side", self.side)
        form.addRow("World's unit", unit)
        buttons = row(self.connect_arm, self.calibrate, self._disconnect, self.advance, self._cancel, STRETCH)
        self.setLayout(column(form, self.banner, self._travel, buttons))

    def search(self) -> None:
        def look() -> tuple[list[str], list[str], list[Path]]:
            models = leaders.models()
            return models, leaders.ports(), leaders.calibrations(model or models[0])

        def found(result: tuple[list[str], list[str], list[Path]]) -> None:
            _offer(self.model, {name: name for name in result[0]})
            _offer(self.port, {name: name for name in result[1]})
            _offer(self.calibration, {path.name: path for path in result[2]})

        model = self.model.currentText()
        self._run(look, found)

    def use_file(self, path: Path) -> None:
        self.calibration.insertItem(0, path.name, path)
        self.calibration.setCurrentIndex(0)

    def refresh(self) -> float | None:
        if self._job and self._job[0].done():
            (future, then), self._job = self._job, None
            try:
                then(future.result())
            except (WorldsimError, OSError) as error:
                self.banner.tell(Notice(one_line(error), "error"))
        guide = self._guide
        self._arms = [arm for arm in self._arms if arm in self._session.inputs.hardware]
        for made in (self.connect_arm, self.calibrate, self.advance, self._cancel, self._search):
            made.setEnabled(self._job is None)
        for made in (self.connect_arm, self.calibrate, self.advance, self._cancel):
            made.setVisible((made in (self.advance, self._cancel)) == (guide is not None))
        self._disconnect.setVisible(bool(self._arms) and not guide)
        swept = (
            [f"{name} {degrees:.0f}°" for name, degrees in guide.travel().items() if degrees] if guide else []
        )
        self._travel.setText(", ".join(swept))
        self._travel.setVisible(bool(swept))
        return 0.1 if guide else None

    def finish(self) -> None:
        self._thread.shutdown()
        self.refresh()
        self._end_guide()

    def _run(self, work: Callable[[], Any], then: Callable[[Any], object]) -> None:
        if self._job is None:
            self._job = self._thread.submit(work), then
            self._job[0].add_done_callback(lambda _: self._session.wake())
            self._session.wake()

    def _port(self) -> str | None:
        if not (port := self.port.currentText().strip()):
            self.banner.tell(Notice("No port is chosen. Plug the arm in, and press Search.", "warning"))
        return port or None

    def _connect(self) -> None:
        def connected(arm: Device) -> None:
            self._arms.append(arm)
            self._session.inputs.plug(arm)
            key = self._session.settings.key("clutch")
            self.banner.tell(
                Notice(f"{arm.name} is connected. On the Record page, {key} engages it.", "success")
            )

        model, file, side = self.model.currentText(), self.calibration.currentData(), self.side.currentData()
        if (port := self._port()) and file is None:
            self.banner.tell(
                Notice("Choose LeRobot's calibration file for this arm, or press Calibrate.", "warning")
            )
        elif port:
            self._run(lambda: leaders.connect(model, port, file, side), connected)

    def _disconnect_all(self) -> None:
        for arm in self._arms:
            self._session.inputs.unplug(arm)
        self._session.handover.engaged = False
        self.banner.tell(None)
        self._session.wake()

    def _calibrate(self) -> None:
        def begun(guide: Guide) -> None:
            self._guide = guide
            self.banner.tell(Notice(guide.prompt))

        model = self.model.currentText()
        if port := self._port():
            self._run(lambda: leaders.calibrate(model, port), begun)

    def _advance(self) -> None:
        def advanced(path: Path | None) -> None:
            if path:
                self._end_guide()
                self.use_file(path)
                self._connect()
            elif self._guide:
                self.banner.tell(Notice(self._guide.prompt))

        if self._guide:
            self._run(self._guide.advance, advanced)

    def _end_guide(self) -> None:
        if self._guide:
            self._guide.close()
        self._guide = None
        self.banner.tell(None)
        self._session.wake()


def _offer(box: QComboBox, options: dict[str, Any]) -> None:
    """Keep what was chosen, or typed, where that is still possible."""
    chosen = box.currentText()
    box.clear()
    for text, value in options.items():
        box.addItem(text, value)
    if chosen:
        box.setCurrentText(chosen)
