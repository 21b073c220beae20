"""What has happened since a world's reset."""

from bisect import bisect_left

from worldsim.app.teleop.worker import Began, Moment, Stepped
from worldsim.recorders import Spec
from worldsim.recorders.episode import Alarm
from worldsim.recorders.spec import Observation, Vector

PICTURE_BYTES = 48 * 2**20  # of recent pictures. A rewind past them asks the world to draw again.


class Run:
    def __init__(self, spec: Spec, began: Began, start: Observation | None) -> None:
        self.origin = began.origin
        self.start = start
        self.actions: list[Vector] = []
        self.scores: list[float] = []
        self.alarms: list[Alarm] = []
        self.last_take = 0  # the step at which it began, where a retry goes back to
        self.breakdowns: list[int] = []  # the steps with a "picture" alarm
        self.shown = began.moment  # the present one, or the last known while that is being drawn again
        self._moments = {0: began.moment}
        self._capacity = max(2, PICTURE_BYTES // sum(c.height * c.width * 3 for c in spec.cameras))

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def present(self) -> Moment | None:
        return self._moments.get(len(self))

    def worst_alarm(self, since: int) -> Alarm:
        """Of the present moment and of the steps from `since` on."""
        raised = {self.shown.alarm, *self.alarms[max(since, 0) :]}
        return "picture" if "picture" in raised else "action" if "action" in raised else None

    def begin_take(self) -> None:
        if 0 < self.last_take <= len(self) - self._capacity:
            self._moments.pop(self.last_take, None)
        self.last_take = len(self)

    def add(self, stepped: Stepped) -> None:
        if stepped.moment.alarm == "picture":
            self.breakdowns.append(len(self))
        self.actions.append(stepped.applied)
        self.scores.append(stepped.moment.score)
        self.alarms.append(stepped.moment.alarm)
        self.redrawn(len(self), stepped.moment)
        if (old := len(self) - self._capacity) > 0 and old != self.last_take:
            self._moments.pop(old, None)

    def redrawn(self, step: int, moment: Moment) -> None:
        self.shown = moment
        if step == len(self):
            self._moments[step] = moment

    def cut(self, step: int) -> None:
        for later in range(step + 1, len(self) + 1):
            self._moments.pop(later, None)
        del self.actions[step:], self.scores[step:], self.alarms[step:]
        del self.breakdowns[bisect_left(self.breakdowns, step) :]
        self.last_take = min(self.last_take, step)
        self.shown = self.present or self.shown
