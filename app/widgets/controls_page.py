"""The page for bindings, speeds, devices and the theme."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFormLayout, QLayout, QSlider

from worldsim.app.teleop.bindings import DEFAULT_BINDINGS
from worldsim.app.teleop.session import Session
from worldsim.app.widgets.bindings_table import BindingsTable
from worldsim.app.widgets.leader_panel import LeaderPanel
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

# Each setting's name in the window, and its least and greatest value in tenths.
SPEEDS = {
    "key_speed": ("Keys", 1, 40),
    "mouse_speed": ("Mouse", 1, 40),
    "stick_speed": ("Sticks", 1, 40),
    "arm_speed": ("Leader's tip", 1, 40),
    "slow_pace": ("Slow motion", 1, 9),
}
THEMES: dict[str, object] = {"As the system": "system", "Light": "light", "Dark": "dark"}


class ControlsPage(Page):
    def __init__(self, session: Session, restyle: Callable[[], object]) -> None:
        super().__init__()
        self._session, self._restyle = session, restyle
        self.banner, self.leaders = Banner(), LeaderPanel(session)
        self.table = BindingsTable(session, self.banner.tell)
        self._devices = label(wrap=True)
        self.sliders: dict[str, QSlider] = {}
        self.theme = choice(THEMES)
        self.theme.setCurrentIndex(list(THEMES.values()).index(session.settings.theme))
        self.theme.currentIndexChanged.connect(self._change_theme)
        feel = QFormLayout()
        for setting, (text, *_) in SPEEDS.items():
            feel.addRow(text, self._slider(setting))
        feel.addRow("Theme", self.theme)
        clear, defaults = (
            button("Clear", self.table.clear_current),
            button("Restore the defaults", self._restore),
        )
        bindings = card(
            row(label("Bindings", "title"), STRETCH, clear, defaults),
            label("Click a cell, then press the new key or button.", "quiet", wrap=True),
            self.banner,
            self.table,
        )
        side = column(
            card(label("Speeds and look", "heading"), feel),
            card(label("Devices", "heading"), self._devices),
            card(label("Leader arm", "heading"), self.leaders),
            STRETCH,
            gap=10,
        )
        self.setLayout(row(bindings, scrolled(side, 440), gap=14, margin=12))
        self.setFocusProxy(self.table)

    def enter(self) -> None:
        if not self.leaders.model.count():
            self.leaders.search()

    def finish(self) -> None:
        self.leaders.finish()

    def refresh(self) -> float | None:
        inputs = self._session.inputs
        names = ", ".join(["Keyboard", "mouse", *(device.name for device in inputs.hardware)])
        advice = "A gamepad or SpaceMouse works as soon as it is plugged in. If not, run worldsim doctor."
        self._devices.setText(f"{names}." if inputs.hardware else f"{names}. {advice}")
        self.table.refresh()
        return self.leaders.refresh()

    def _slider(self, setting: str) -> QLayout:
        def moved(tenths: int) -> None:
            self._session.preferences.change(**{setting: tenths / 10})
            shown.setText(f"{tenths / 10:.1f}×")

        now, (text, least, most) = getattr(self._session.settings, setting), SPEEDS[setting]
        slider, shown = QSlider(Qt.Orientation.Horizontal), label(f"{now:.1f}×", "quiet")
        self.sliders[setting] = slider
        slider.setAccessibleName(text)
        slider.setRange(least, most)
        slider.setValue(round(now * 10))
        slider.valueChanged.connect(moved)
        return row(slider, shown)

    def _restore(self) -> None:
        self._session.preferences.change(bindings=dict(DEFAULT_BINDINGS))
        self.banner.tell(None)
        self._session.wake()

    def _change_theme(self) -> None:
        self._session.preferences.change(theme=self.theme.currentData())
        self._restyle()
