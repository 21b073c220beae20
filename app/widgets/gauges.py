"""What stands above and below the picture: whether it is recording, the score, the rate, the take so far."""

from typing import NamedTuple

import numpy as np
from PyQt6.QtCore import QPointF, QRectF
from PyQt6.QtGui import QPaintEvent
from PyQt6.QtWidgets import QWidget

from worldsim.app.teleop.session import Session
from worldsim.app.widgets.painting import RIGHT, alarm_marks, curve, painting, panel, pill, write
from worldsim.app.widgets.theme import colour
from worldsim.recorders.episode import ALARMS

STRIP_SECONDS = 30


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


class Status(NamedTuple):
    state: str = "Not recording"
    tone: str = "quiet"
    score: float | None = None
    solved: bool = False
    rate: str = ""
    lagging: bool = False
    driver: tuple[str, str] | None = None  # words and a tone, where there is a policy


def _driver(session: Session) -> tuple[str, str] | None:
    if not session.handover.policy:
        return None
    if session.policy_is_slow:
        return "Policy is thinking", "warning"
    words = {"policy": "Policy drives", "operator": "You drive", "nobody": "Move to take over"}
    return words[session.handover.holder], "accent" if session.handover.driving else "good"


def status_of(session: Session) -> Status:
    run, opened, take = session.player.run, session.player.opened, session.take
    if run is None or opened is None:
        return Status()
    held = "Rewinding" if session.rewinding else "Paused" if session.paused else ""
    if take is None:
        state, tone = f"{held}, not recording" if held else "Not recording", "quiet"
    else:
        state, tone = ("Recording", "danger") if session.running else (held or "On hold", "warning")
        state = f"{state}  {clock(len(take) / opened.spec.rate)}"
    scored = opened.spec.success_score is not None or run.shown.score != 0
    measured, wanted = session.pace.measured, opened.spec.rate * session.speed
    rate = "At rest" if measured is None else f"{measured:.1f} Hz"
    lagging = session.running and measured is not None and measured < 0.85 * wanted
    score = round(run.shown.score, 2) if scored else None
    rate = f"{rate}, slowed" if session.slow else rate
    return Status(state, tone, score, run.shown.success, rate, lagging, _driver(session))


class StatusBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.status = Status()
        self.setFixedHeight(30)

    def present(self, status: Status) -> None:
        if status != self.status:
            self.status = status
            self.setAccessibleName(status.state)
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        status, area = self.status, QRectF(self.rect())
        with painting(self) as painter:
            recording = status.tone != "quiet"
            left = pill(
                painter,
                QPointF(0, 1),
                f"{'●' if recording else '○'} {status.state}",
                status.tone,
                solid=recording,
            )
            if status.driver:
                left = pill(painter, QPointF(left + 6, 1), *status.driver, solid=False)
            width = write(painter, area, status.rate, "warning" if status.lagging else "quiet", RIGHT)
            if status.score is None:
                return
            tone, right = "good" if status.solved else "accent", area.right() - max(width, 56) - 16
            bar = QRectF(right - 90, 11, 90, 8) if right - left > 200 else QRectF(right, 11, 0, 8)
            panel(painter, bar, colour("line"), radius=4)
            panel(
                painter,
                QRectF(bar.left(), 11, bar.width() * min(max(status.score, 0), 1), 8),
                colour(tone),
                radius=4,
            )
            text = f"{'Solved' if status.solved else 'Score'} {status.score:.2f}"
            write(
                painter,
                QRectF(left, 0, bar.left() - left - 8, 30),
                text,
                "good" if status.solved else "text",
                RIGHT,
                bold=True,
            )


class TakeStrip(QWidget):
    """The last half minute of the take: its score, and the steps that raised an alarm."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._look: tuple[int, str] = -1, ""
        self.setFixedHeight(30)

    def refresh(self) -> None:
        take = self._session.take
        if (look := (-1, self._hint()) if take is None else (len(take), "")) != self._look:
            self._look = look
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        take, opened, area = self._session.take, self._session.player.opened, QRectF(self.rect())
        with painting(self) as painter:
            panel(painter, area, colour("card"), colour("line"), 7)
            if take is None or opened is None:
                write(painter, area.adjusted(10, 0, -10, 0), self._look[1], "quiet")
                return
            span, area = max(round(STRIP_SECONDS * opened.spec.rate), 1), area.adjusted(5, 4, -5, -4)
            first = max(take.first, len(take.run) - span)
            alarms = np.array([ALARMS.index(alarm) for alarm in take.run.alarms[first:]])
            painter.fillRect(
                QRectF(area.left(), area.top(), area.width() * len(alarms) / span, area.height()),
                colour("accent", 0.13),
            )
            alarm_marks(painter, area, alarms, span)
            curve(painter, area, take.run.scores[first:], colour("accent"), span)

    def _hint(self) -> str:
        settings, steering = self._session.settings, self._session.steering
        if not steering:
            return ""
        notice, run = self._session.notice, self._session.player.run
        start = "Moving" if settings.record_on_move else settings.key("record") or "The red button"
        if self._session.handover.driving:
            return f"Move to take over, or rewind first. {settings.key('record')} starts a take."
        if notice and notice.level == "success" and run and (reset := settings.key("reset")):
            return f"{reset} gives a new start. {start} starts a take. Finished? Go to Export."
        layout = steering.layout
        mouse = (
            ", and drag to look" if layout.is_twist else ", or drag in the picture" * bool(layout.effectors)
        )
        return f"Move with the keys{mouse}. {start} starts a take."
