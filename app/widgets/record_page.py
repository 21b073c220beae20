"""The page for driving and recording. Only the picture and the text fields ever have the keyboard."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QCheckBox, QProgressBar, QSpinBox

from worldsim.app.notice import Notice
from worldsim.app.teleop.bindings import COMMANDS, Command
from worldsim.app.teleop.session import Session
from worldsim.app.widgets.dataset_box import DatasetBox
from worldsim.app.widgets.gauges import StatusBar, TakeStrip, status_of
from worldsim.app.widgets.key_map import KeyMap
from worldsim.app.widgets.parts import (
    STRETCH,
    Banner,
    KeyButton,
    Page,
    button,
    card,
    column,
    label,
    never_focused,
    row,
    scrolled,
)
from worldsim.app.widgets.stage import Stage
from worldsim.app.widgets.task_field import TaskField
from worldsim.recorders import WorldsimError

SIDE = 262


class RecordPage(Page):
    def __init__(
        self,
        session: Session,
        tick: Callable[[], object],
        go: Callable[[str], object],
        photo: Callable[[], object],
        review_waiting: Callable[[], object],
    ) -> None:
        super().__init__()
        self._session = session
        self.stage, self.status_bar = Stage(session, tick), StatusBar()
        self._strip, self._key_map = TakeStrip(session), KeyMap(session)
        self.banner = Banner()
        self.buttons = {command: self._button(command) for command in COMMANDS}
        self.task = TaskField(self._set_task, self.stage)
        self.dataset = DatasetBox(self._open_dataset, can_create=True)
        self.count, self._world, self._kind = (
            label(style="title"),
            label(style="title", wrap=True),
            label(style="quiet"),
        )
        self._devices, self._takes = label(style="quiet", wrap=True), label(style="quiet")
        self._policy = label(style="quiet", wrap=True)
        self._progress = QProgressBar()
        self._progress.setTextVisible(False)
        self._photo, self._review = button("Start from a photo…", photo), button("", review_waiting)
        change = button("Change", lambda: go("Worlds"))
        never_focused(change, self._photo, self._review)

        job = column(
            card(
                column(self._world, row(self._kind, STRETCH, change), self._policy, gap=0),
                label("Task", "heading"),
                self.task,
            ),
            card(
                label("Dataset", "heading"),
                self.dataset,
                row(self.count, label("of", "quiet"), self._target(), self._takes, STRETCH),
                self._progress,
                self._review,
                2,
                self._option("Record as soon as I move", "record_on_move"),
                self._option("Save and reset on success", "save_on_success"),
            ),
            self.banner,
            STRETCH,
            gap=10,
        )
        commands = list(self.buttons.values())
        self._drive = card(
            label(" Drive", "heading"), self._key_map, *commands[8:], self._devices, margin=10, gap=6
        )
        keys = column(
            card(commands[0], 6, *commands[1:8], gap=1, margin=10),
            self._drive,
            self._photo,
            STRETCH,
            gap=10,
        )
        middle = column(self.status_bar, self.stage, self._strip, gap=6)
        self.setLayout(row(scrolled(job, SIDE), middle, scrolled(keys, SIDE), gap=14, margin=12))
        self.setFocusProxy(self.stage)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # a click on nothing ends typing

    def refresh(self) -> None:
        session = self._session
        self.stage.refresh()
        self._strip.refresh()
        self._key_map.refresh()
        self.status_bar.present(status_of(session))
        self.task.present(session.task)
        self.task.setEnabled(session.take is None and session.player.opened is not None)
        self.banner.tell(self._notice())
        self._show_commands()
        self._show_job()

    def _notice(self) -> Notice | None:
        session, key = self._session, self._session.settings.key
        if failure := session.player.failure:
            safe = f" The take is safe: {key('record')} saves it." if session.take is not None else ""
            advice = f"{key('reset')} opens the world again, and Worlds has others."
            return Notice(f"{failure}{safe} {advice}", "error")
        return Notice(refusal, "error") if (refusal := session.refusal) else session.notice

    def _show_commands(self) -> None:
        session, steering = self._session, self._session.steering
        recording, groups = session.take is not None, len(steering.layout.groups) if steering else 1
        texts = COMMANDS | {
            "record": "Save the take" if recording else "Record",
            "retry": "Discard and retry" if recording else COMMANDS["retry"],
            "pause": "Carry on" if session.paused else "Pause",
            "group": f"Joint group {steering.group + 1 if steering else 1} of {groups}",
            "clutch": self._clutch_text(),
        }
        lit = {
            "pause": session.paused,
            "slow": session.slow,
            "rewind": session.rewinding,
            "clutch": session.handover.engaged or bool(session.handover.driving),
        }
        for command, made in self.buttons.items():
            key = session.settings.key(command, session.inputs.last_kind) or session.settings.key(command)
            made.present(texts[command], key, lit.get(command, False))
        self.buttons["record"].setEnabled(recording or not (session.refusal or session.player.failure))
        self.buttons["success"].setEnabled(recording)
        self.buttons["discard"].setEnabled(recording)
        self.buttons["group"].setVisible(groups > 1)
        self.buttons["clutch"].setVisible(bool(session.inputs.arm_names or session.handover.policy))
        self._drive.setVisible(steering is not None)
        self._photo.setEnabled(session.player.settled)
        self._devices.setText("\n".join(f"  {device.name}" for device in session.inputs.hardware))
        self._devices.setVisible(bool(session.inputs.hardware))

    def _clutch_text(self) -> str:
        session = self._session
        if session.inputs.arm_names and not session.handover.engaged:
            return "Follow the leader"
        if session.handover.policy:
            return "Stop the policy" if session.handover.driving else "Let the policy drive"
        return "Let go of the leader"

    def _show_job(self) -> None:
        session, shelf = self._session, self._session.shelf
        run, opened = session.player.run, session.player.opened
        self._world.setText(Path(session.player.name).name)
        kind = "" if run is None else run.origin.kind.title()
        self._kind.setText(f"{kind}, {opened.spec.rate:g} Hz" if kind and opened else " ")
        policy = session.handover.policy
        self._policy.setText(f"Policy: {policy.name}".replace("/", "/\u200b") if policy else "")
        self._policy.setVisible(policy is not None)
        self.dataset.present(shelf.name)
        self.count.setText(str(shelf.count))
        self._progress.setValue(min(100, 100 * shelf.count // session.settings.target))
        self._takes.setText("takes. Done!" if shelf.count >= session.settings.target else "takes")
        self._review.setText(f"Review {shelf.waiting} waiting take{'s' * (shelf.waiting > 1)}")
        self._review.setVisible(shelf.waiting > 0)

    def _button(self, command: Command) -> KeyButton:
        made = KeyButton(COMMANDS[command], tone="danger" if command == "record" else None)
        if command == "rewind":
            made.pressed.connect(partial(self._hold_rewind, True))
            made.released.connect(partial(self._hold_rewind, False))
        else:
            made.clicked.connect(lambda: self._command(command))
        return made

    def _command(self, command: Command) -> None:
        self.stage.setFocus()  # which also enters a task that is being typed
        self._session.command(command)
        self._session.wake()

    def _hold_rewind(self, held: bool) -> None:
        self._session.hold_rewind = held
        self._session.wake()

    def _change(self, **values: object) -> None:
        self._session.preferences.change(**values)
        self._session.wake()

    def _option(self, text: str, setting: str) -> QCheckBox:
        box = QCheckBox(text)
        box.setChecked(getattr(self._session.settings, setting))
        box.toggled.connect(lambda on: self._change(**{setting: on}))
        never_focused(box)
        return box

    def _target(self) -> QSpinBox:
        box = QSpinBox()
        box.setAccessibleName("Target count")
        box.setRange(1, 100_000)
        box.setFixedWidth(64)
        box.setValue(self._session.settings.target)
        box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        box.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        box.valueChanged.connect(lambda target: self._change(target=target))
        box.editingFinished.connect(lambda: self.stage.setFocus() if box.hasFocus() else None)
        return box

    def _set_task(self, task: str) -> None:
        self._session.task = task
        self._session.wake()

    def _open_dataset(self, name: str | Path) -> None:
        try:
            self._session.open_dataset(name)
        except (WorldsimError, OSError) as error:
            self._session.say(str(error), "error")
        self.stage.setFocus()
        self._session.wake()
