"""The teleoperation loop: devices steer a world, and takes go to a dataset. No call here waits."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple, Self

from worldsim.app.process import Refused
from worldsim.app.settings import Preferences, Settings
from worldsim.app.shelf import Shelf
from worldsim.app.teleop.bindings import Command
from worldsim.app.teleop.handover import Handover
from worldsim.app.teleop.inputs import FIND_SECONDS, Inputs, Intent
from worldsim.app.teleop.layout import Layout
from worldsim.app.teleop.pace import Pace, RewindPace
from worldsim.app.teleop.player import Connect, Player, start_world
from worldsim.app.teleop.steering import Steering
from worldsim.app.teleop.take import Take
from worldsim.app.teleop.worker import Began, Dropped, Opened, Reset, Stepped, Thinking
from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.home import dataset_path
from worldsim.recorders.spec import Observation
from worldsim.sim.policies.source import PolicyLike, PolicySource

FRAME_SECONDS = 1 / 60
SETTLE_SECONDS = 2.0  # between takes, the world rests this long after the last motion
STILL_SECONDS = 0.4  # that a leader arm must rest before its motion may start a take
STALL_SECONDS = 15  # without an answer, after which a world may be opened afresh

Level = Literal["news", "success", "warning", "error"]


class Notice(NamedTuple):
    text: str
    level: Level = "news"


class Session:
    """Call `tick` whenever `wake` is called, and otherwise after the seconds that it returns."""

    def __init__(
        self,
        world: str | None = None,
        dataset: str | Path | None = None,
        *,
        policy: PolicyLike | None = None,
        seed: int | None = None,
        connect: Connect = start_world,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.handover = Handover(None if policy is None else PolicySource.of(policy))
        self.preferences = Preferences()
        self._woken = threading.Event()
        self.on_wake: Callable[[], object] = self._woken.set
        self._connect, self._clock = connect, clock
        world = world or self.settings.world
        self.shelf = Shelf(self.settings.dataset_for(world) if dataset is None else dataset, self.wake)
        self._browsed: Shelf | None = None
        self.player = Player(world, connect, self.wake, seed)
        self.inputs, self.intent, self.pace = Inputs(), Intent(), Pace()
        self.steering: Steering | None = None
        self.take: Take | None = None
        self._task = self.driver = ""
        self.notice = Notice(self.preferences.problem, "warning") if self.preferences.problem else None
        self.active = True  # off while the operator is on another page
        self.hold_rewind = False  # as holding the rewind key does
        self.starting = self.paused = self.slow = self.engaged = self.closed = False
        self.waiting_for: str | None = None  # a driving device whose readings are stale
        self.leftover = False  # the controls have been held since the last take, and move nothing
        self._retry_step = 0
        self._rewind: RewindPace | None = None
        self._ticked = self._answered = self._moved = self._still_since = -float("inf")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def settings(self) -> Settings:
        return self.preferences.now

    @property
    def viewed(self) -> Shelf:
        """The dataset to review and export: the one that takes go to, until another is browsed."""
        return self._browsed or self.shelf

    @property
    def task(self) -> str:
        """For the next take: as it was typed, or else as the dataset's last take has it."""
        last = next((episode.task for episode in reversed(self.shelf.episodes) if not episode.removed), "")
        return self._task or last or (self.player.opened.task if self.player.opened else "")

    @task.setter
    def task(self, text: str) -> None:
        self._task = text.strip()

    @property
    def stalled(self) -> bool:
        return self._ticked - self._answered > STALL_SECONDS

    @property
    def policy_is_slow(self) -> bool:
        return self.running and self.handover.is_slow(self._ticked)

    @property
    def rewinding(self) -> bool:
        return self._rewind is not None

    @property
    def speed(self) -> float:
        """Of the world's time against the clock's."""
        return self.settings.slow_pace if self.slow else 1

    @property
    def refusal(self) -> str | None:
        """Why no take can start in this dataset."""
        return self.shelf.refusal(self.player.opened.spec) if self.player.opened else self.shelf.problem

    @property
    def running(self) -> bool:
        """Whether the world is being stepped."""
        awake = self.take is not None or self._ticked - self._moved < SETTLE_SECONDS
        holder = self.handover.holder
        return (
            self._steerable and not self.starting and (awake if holder == "operator" else holder == "policy")
        )

    def wake(self) -> None:
        self.on_wake()

    def say(self, text: str, level: Level = "news") -> None:
        self.notice = Notice(text, level)

    def open_world(self, name: str) -> None:
        if name != self.player.name:
            self.open_dataset(self.settings.dataset_for(name), remember=False)
            self.task, self.handover = "", Handover()  # a policy is made for one world
        self._set_aside()
        self.player.link.close()
        self.player, self.steering = Player(name, self._connect, self.wake), None
        self.pace, self.engaged, self.paused = Pace(), False, False

    def open_dataset(self, name: str | Path, remember: bool = True) -> None:
        shelf = Shelf(name, self.wake)
        self.notice = None
        self._set_aside()
        self.shelf.close(wait=False)
        self.shelf = shelf
        self.browse(None)
        if remember:
            self._remember()

    def browse(self, name: str | Path | None) -> None:
        """Look at another dataset, without changing where takes go."""
        other = None if name is None or dataset_path(name) == self.shelf.path else Shelf(name, self.wake)
        if self._browsed:
            self._browsed.close(wait=False)
        self._browsed = other

    def reset(self, seed: int | None = None, observation: Observation | None = None) -> None:
        """Start anew: from a seed, or from any picture and state. A take in progress is set aside."""
        self._set_aside()
        if self.player.failure or self.stalled:
            self.open_world(self.player.name)
        self.player.reset(Reset(seed, observation))

    def command(self, command: Command) -> None:
        """Do what a key or button does. A failure changes nothing, and becomes the notice."""
        try:
            self._obey(command)
        except (WorldsimError, OSError) as error:
            self.say(one_line(error), "error")

    def stop_motion(self) -> None:
        """For when the keyboard's focus goes."""
        self.inputs.keyboard.release_all()
        self.inputs.mouse.release_all()
        if self.steering:
            self.steering.stop()

    def look_away(self) -> None:
        """The keyboard's focus has gone. A take would fill with idle steps, unless other devices drive it."""
        self.stop_motion()
        self.paused |= self.take is not None and not (self.inputs.hardware or self.handover.driving)

    def tick(self) -> float:
        now = self._clock()
        elapsed, self._ticked = min(now - self._ticked, 0.1), now
        for failure in self.shelf.poll() + (self._browsed.poll() if self._browsed else []):
            self.starting = False
            self.say(failure, "error")
        try:
            self._hear_world()
            self._hear_operator(now)
            self._begin_take()
            self._run_backwards(now)
            self._steer(now, elapsed)
        except (WorldsimError, OSError) as error:  # the disk failed, and the take is as it was
            self.paused, self.starting, self._rewind = self.take is not None, False, None
            self._anchor()
            self.say(one_line(error), "error")
        if not self.player.busy:
            self._answered = now
        self.player.catch_up()
        return self._step(now)

    def run_until(self, done: Callable[[], object], timeout: float = 60) -> bool:
        """Tick without a window, for scripts. Returns whether `done` came true in time."""
        deadline = time.monotonic() + timeout
        while True:
            self._woken.clear()
            pause = self.tick()
            if done() or time.monotonic() > deadline:
                return bool(done())
            self._woken.wait(min(pause, FRAME_SECONDS))

    def close(self) -> None:
        """Finish saving. A take in progress is kept as a recovered episode."""
        if not self.closed:
            self.closed, self.take, self.on_wake = True, None, lambda: None
            self.player.link.close()
            failures = (self._browsed.close() if self._browsed else []) + self.shelf.close()
            self.inputs.close()
            self.preferences.close()
            if failures:
                raise WorldsimError(failures[-1])

    @property
    def _steerable(self) -> bool:
        held = self.paused or self.rewinding or self.waiting_for
        return self.active and self.player.settled and not held

    def _obey(self, command: Command) -> None:
        take, run = self.take, self.player.run
        if command == "record" and take is None:
            if not self.starting and (refusal := self.player.failure or self.refusal):
                raise WorldsimError(refusal)
            self.starting = not self.starting
        elif command in ("record", "success") and take is not None:
            self._save(take, True if command == "success" or take.run.shown.success else None)
        elif command == "success":
            self.say(f"There is no take to save. {self.settings.key('record')} starts one.")
        elif command in ("discard", "retry"):
            self.starting = False
            if take is not None:
                take.recorder.discard()
                self._end_take("Discarded the take.")
            if command == "retry" and run is not None and self.player.settled:
                run.cut(self._retry_step)
                self._anchor()
                self._let_policy_drive()
        elif command == "reset":
            self.reset()
        elif command == "pause":
            self.paused = not self.paused
        elif command == "slow":
            self.slow = not self.slow
        elif command == "group" and self.steering:
            self.steering.group = (self.steering.group + 1) % len(self.steering.layout.groups)
        elif command == "clutch":
            self._clutch()

    def _clutch(self) -> None:
        """It engages a leader arm. Where there is a policy, that drives once the clutch is let go."""
        if not self.engaged and self.inputs.arm_names:
            self.engaged = True
        elif self.handover.driving:
            self.handover.give("nobody")
        elif self.handover.policy:
            self.paused, self.notice = False, None
            self._let_policy_drive()
        elif self.engaged:
            self.engaged = False
        else:
            raise WorldsimError("No leader arm is connected. Connect one on the Controls page.")

    def _let_policy_drive(self) -> None:
        if self.handover.policy:
            self.handover.give("policy")
            self.engaged = False
            self.leftover = self.intent.driver is not None  # a key that is still held takes nothing back
            self.starting |= self.settings.record_on_move and self.take is None

    def _save(self, take: Take, success: bool | None) -> None:
        if not len(take):
            take.recorder.discard()
            self._end_take("The take was empty, so nothing was saved.")
            return
        self.shelf.save(success)
        self.browse(None)
        if take.broken:
            self._end_take("Saved, but the world broke down in it. Keep or trim it in Review.", "warning")
        else:
            self._end_take(f"Saved {len(take)} steps{' as a success' if success else ''}.", "success")
        if success and self.settings.save_on_success:
            self.reset()

    def _end_take(self, text: str, level: Level = "news") -> None:
        self.take, self.paused, self._still_since = None, False, self._ticked
        self.handover.give("nobody")
        self.leftover = self.settings.record_on_move or self.settings.save_on_success
        if self.leftover:
            self._anchor()
        self.say(text, level)

    def _set_aside(self) -> None:
        self.starting = False
        if self.take is not None:
            self.shelf.close_recorder()
            kept = f"The unsaved take is waiting in Review, in {self.shelf.path.name}."
            self._end_take(kept if len(self.take) else "The take was empty.")

    def _remember(self) -> None:
        world = self.player.name
        self.preferences.change(world=world, datasets=self.settings.datasets | {world: self.shelf.name})

    def _anchor(self) -> None:
        if self.steering and (run := self.player.run) is not None:
            self.steering.anchor(run.shown.observation["agent_pos"], run.actions[-1] if len(run) else None)
        self._moved = -float("inf")

    def _hear_world(self) -> None:
        for event in self.player.poll():
            if isinstance(event, Stepped):
                self._add(event)
            elif isinstance(event, Opened):
                self.steering = Steering(Layout(event.spec, event.effectors))
                self._remember()
            elif isinstance(event, Began):
                self._retry_step, self.paused, self._still_since = 0, False, self._ticked
                self._anchor()
                self._let_policy_drive()
            elif isinstance(event, Thinking):
                if self.handover.thinking_since is None:
                    self.handover.thinking_since = self._ticked
            elif isinstance(event, Dropped):
                self._drop_policy(event.reason)
            elif isinstance(event, Refused):
                self.starting = False
                self.say(f"Cannot start there. {event.reason}", "error")
            else:
                self.starting = False

    def _drop_policy(self, reason: str) -> None:
        if self.handover.driving:
            self.handover.give("nobody")
        again = f"{self.settings.key('clutch')} tries it again."
        self.say(f"{reason.rstrip('.')}. Move to take over. {again}", "error")

    def _add(self, stepped: Stepped) -> None:
        if (take := self.take) is not None:
            solved_before = take.run.shown.success
            take.add(stepped, stepped.driver or self.driver or self.inputs.keyboard.name)
            if stepped.moment.success and not solved_before and self.settings.save_on_success:
                self._save(take, True)
        elif self.player.run is not None:
            self.player.run.add(stepped)
        if stepped.driver:  # the operator's target follows, so that a takeover makes no jump
            self.handover.thinking_since = None
            self._anchor()

    def _hear_operator(self, now: float) -> None:
        intent = self.intent = self.inputs.read(self.settings, now)
        for name in intent.found:
            self.say(f"{name} is connected.")
        if intent.lost:
            self.engaged = self.engaged and len(intent.arms) == self._arms_led()
            self.paused |= self.take is not None
            resume = f" The take is paused; {self.settings.key('pause')} carries on." if self.paused else ""
            self.say(f"{intent.lost[0]} was disconnected.{resume}", "warning")
        arms = self.inputs.arm_names
        self.waiting_for = next(
            (name for name in intent.stale if (self.engaged if name in arms else name == self.driver)), None
        )
        for command in intent.commands if self.active else ():
            self.command(command)

    def _arms_led(self) -> int:
        following = self.steering and self.steering.following
        return following.arms if following else -1

    def _begin_take(self) -> None:
        run, opened = self.player.run, self.player.opened
        if not self.starting or not self.player.settled or run is None or opened is None:
            return
        if refusal := self.refusal:
            raise WorldsimError(refusal)
        self.shelf.open_recorder(opened.spec)
        if self.shelf.recorder:
            self.take = Take(self.shelf.recorder, run, self.task)
            self._retry_step, self.starting, self.paused, self.notice = len(run), False, False, None

    def _run_backwards(self, now: float) -> None:
        run, opened = self.player.run, self.player.opened
        held = self.intent.rewinding or self.hold_rewind
        if not (held and self.active and self.player.settled and opened) or run is None:
            self._rewind = None
            return
        self.handover.give("nobody")
        self._rewind = self._rewind or RewindPace(now, opened.spec.rate)
        step = max(len(run) - self._rewind.steps(now), 0 if self.take is None else self.take.first)
        if step < len(run):
            (run if self.take is None else self.take).cut(step)
            self._retry_step = min(self._retry_step, step)
            self._anchor()

    def _steer(self, now: float, elapsed: float) -> None:
        steering, intent = self.steering, self.intent
        if not steering:
            return
        following = steering.following
        if not (self._steerable and self.engaged and following and following.arms == len(intent.arms)):
            steering.following = None  # it engages afresh, from wherever the leaders are by then
        self.leftover &= intent.driver is not None and (self.take is None or bool(self.handover.driving))
        if not self._steerable or self.leftover:
            return
        if self.engaged and not steering.following and intent.arms:
            try:
                steering.engage(intent.arms, self.settings.joint_unit)
            except WorldsimError as error:
                self.engaged = False
                self.say(str(error), "error")
        steering.update(intent, elapsed * self.speed, self.settings)
        if intent.driver or steering.following:
            self.handover.give("operator")
            self.driver = intent.driver or " + ".join(sorted(self.inputs.arm_names))
        if intent.driver or steering.moving:
            afresh = intent.driver is not None or now - self._still_since > STILL_SECONDS
            self.starting |= self.settings.record_on_move and afresh and self.take is None
            self._moved = self._still_since = now

    def _step(self, now: float) -> float:
        if not self.running or not self.steering:
            self.pace.interrupt()
            return FRAME_SECONDS if self.rewinding or self.starting or self.inputs.hardware else FIND_SECONDS
        policy = self.handover.driving
        if self.player.free and policy and self.handover.thinking_since is not None:
            self.player.drive(policy)  # the same step again
        elif self.player.free and now >= self.pace.due:
            if policy:
                self.player.drive(policy)
            else:
                self.player.step(self.steering.take())
            self.pace.step(now, 1 / (self.steering.layout.spec.rate * self.speed))
        watching = self.inputs.hardware or self._moved == now
        wait = self.pace.due - now if self.pace.due > now else FIND_SECONDS  # else the answer wakes it
        return min(wait, FRAME_SECONDS) if watching else wait
