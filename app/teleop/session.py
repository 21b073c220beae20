"""The teleoperation loop: devices steer a world, and takes go to a dataset. No call here waits."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from worldsim.app.notice import Level, Notice
from worldsim.app.process import Refused
from worldsim.app.settings import Preferences, Settings
from worldsim.app.shelf import Shelf
from worldsim.app.teleop.bindings import Command
from worldsim.app.teleop.desk import Desk
from worldsim.app.teleop.handover import Handover
from worldsim.app.teleop.inputs import FIND_SECONDS, Inputs, Intent
from worldsim.app.teleop.layout import Layout
from worldsim.app.teleop.pace import Motion, Pace, RewindPace
from worldsim.app.teleop.player import Connect, Player, start_world
from worldsim.app.teleop.steering import Steering
from worldsim.app.teleop.take import Take
from worldsim.app.teleop.worker import Began, Dropped, Opened, Reset, Stepped, Thinking
from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.spec import Observation
from worldsim.sim.policies.source import PolicyLike, PolicySource

FRAME_SECONDS = 1 / 60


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
        self.desk = Desk(self.settings.dataset_for(world) if dataset is None else dataset, self.wake)
        self.player = Player(world, connect, self.wake, seed)
        self.inputs, self.intent, self.pace, self._motion = Inputs(), Intent(), Pace(), Motion()
        self.steering: Steering | None = None
        self.notice = Notice(self.preferences.problem, "warning") if self.preferences.problem else None
        self.active = True  # off while the operator is on another page
        self.hold_rewind = False  # as holding the rewind key does
        self.paused = self.slow = self.closed = False
        self._rewind: RewindPace | None = None
        self._now = -float("inf")  # of the last tick

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def settings(self) -> Settings:
        return self.preferences.now

    @property
    def take(self) -> Take | None:
        return self.desk.take

    @property
    def shelf(self) -> Shelf:
        return self.desk.shelf

    @property
    def task(self) -> str:
        return self.desk.task(self.player.opened)

    @task.setter
    def task(self, text: str) -> None:
        self.desk.typed_task = text.strip()

    @property
    def policy_is_slow(self) -> bool:
        return self.running and self.handover.is_slow(self._now)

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
        if not self._steerable or self.desk.starting:
            return False
        if self.handover.holder == "operator":
            return self.take is not None or self._motion.is_recent(self._now)
        return self.handover.holder == "policy"

    def wake(self) -> None:
        self.on_wake()

    def say(self, text: str, level: Level = "news") -> None:
        self.notice = Notice(text, level)

    def open_world(self, name: str) -> None:
        if name != self.player.name:
            self.open_dataset(self.settings.dataset_for(name), remember=False)
            self.task, self.handover = "", Handover()  # a policy is made for one world
        self._ended(self.desk.set_aside())
        self.player.link.close()
        self.player, self.steering = Player(name, self._connect, self.wake), None
        self.pace, self.handover.engaged, self.paused = Pace(), False, False

    def open_dataset(self, name: str | Path, remember: bool = True) -> None:
        self.notice = self.desk.open(name)
        self._ended(self.notice)
        if remember:
            self.preferences.remember(self.player.name, self.shelf.name)

    def reset(self, seed: int | None = None, observation: Observation | None = None) -> None:
        """Start anew: from a seed, or from any picture and state. A take in progress is set aside."""
        self._ended(self.desk.set_aside())
        if self.player.failure or self.player.stalled:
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
        elapsed, self._now = min(now - self._now, 0.1), now
        for failure in self.desk.poll():
            self.say(failure, "error")
        try:
            self._hear_world()
            self._hear_operator()
            self._begin_take()
            self._run_backwards()
            self._steer(elapsed)
        except (WorldsimError, OSError) as error:  # the disk failed, and the take is as it was
            self.paused, self.desk.starting, self._rewind = self.take is not None, False, None
            self._anchor()
            self.say(one_line(error), "error")
        self.player.catch_up(now)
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
            self.closed, self.on_wake = True, lambda: None
            self.player.link.close()
            failures = self.desk.close()
            self.inputs.close()
            self.preferences.close()
            if failures:
                raise WorldsimError(failures[-1])

    @property
    def _steerable(self) -> bool:
        held = self.paused or self.rewinding or self.handover.waiting_for
        return self.active and self.player.settled and not held

    def _obey(self, command: Command) -> None:
        desk, take, run = self.desk, self.take, self.player.run
        if command == "record" and take is None:
            if not desk.starting and (refusal := self.player.failure or self.refusal):
                raise WorldsimError(refusal)
            desk.starting = not desk.starting
        elif command in ("record", "success") and take is not None:
            self._save(take, True if command == "success" or take.run.shown.success else None)
        elif command == "success" and not (self.notice and self.notice.level == "error"):  # which says why
            self.say(f"There is no take to save. {self.settings.key('record')} starts one.")
        elif command in ("discard", "retry"):
            self._ended(desk.discard())
            if command == "retry" and run is not None and self.player.settled:
                run.cut(run.last_take)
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
        elif command == "clutch" and self.handover.clutch(self.inputs.arm_names):
            self.paused, self.notice = False, None
            self._let_policy_drive()

    def _let_policy_drive(self) -> None:
        if self.handover.policy:
            self.handover.to_policy(self.intent)
            self.desk.starting |= self.settings.record_on_move and self.take is None

    def _save(self, take: Take, success: bool | None) -> None:
        self._ended(self.desk.save(success))
        if success and len(take) and self.settings.save_on_success:
            self.reset()

    def _ended(self, notice: Notice | None) -> None:
        """With a notice, a take has just ended."""
        if notice:
            self.notice, self.paused, self._motion.still_since = notice, False, self._now
            self.handover.give("nobody")
            self.handover.leftover = self.settings.record_on_move or self.settings.save_on_success
            if self.handover.leftover:
                self._anchor()

    def _anchor(self) -> None:
        if self.steering and (run := self.player.run) is not None:
            self.steering.anchor(run.shown.observation["agent_pos"], run.actions[-1] if len(run) else None)
        self._motion.forget()

    def _hear_world(self) -> None:
        for event in self.player.poll():
            if isinstance(event, Stepped):
                self._add(event)
            elif isinstance(event, Opened):
                self.steering = Steering(Layout(event.spec, event.effectors))
                self.preferences.remember(self.player.name, self.shelf.name)
            elif isinstance(event, Began):
                self.paused, self._motion.still_since = False, self._now
                self._anchor()
                self._let_policy_drive()
            elif isinstance(event, Thinking):
                if self.handover.thinking_since is None:
                    self.handover.thinking_since = self._now
            elif isinstance(event, Dropped):
                if self.handover.driving:
                    self.handover.give("nobody")
                again = f"{self.settings.key('clutch')} tries it again."
                self.say(f"{event.reason.rstrip('.')}. Move to take over. {again}", "error")
            else:
                self.desk.starting = False
                if isinstance(event, Refused):
                    self.say(f"Cannot start there. {event.reason}", "error")

    def _add(self, stepped: Stepped) -> None:
        if (take := self.take) is not None:
            solved_before = take.run.shown.success
            take.add(stepped, stepped.driver or self.handover.device or self.inputs.keyboard.name)
            if stepped.moment.success and not solved_before and self.settings.save_on_success:
                self._save(take, True)
        elif self.player.run is not None:
            self.player.run.add(stepped)
        if stepped.driver:  # the operator's target follows, so that a takeover makes no jump
            self.handover.thinking_since = None
            self._anchor()

    def _hear_operator(self) -> None:
        intent = self.intent = self.inputs.read(self.settings, self._now)
        self.handover.watch(intent, self.inputs.arm_names, self.steering)
        for name in intent.found:
            self.say(f"{name} is connected.")
        if intent.lost:
            self.paused |= self.take is not None
            resume = f" The take is paused; {self.settings.key('pause')} carries on." if self.paused else ""
            self.say(f"{intent.lost[0]} was disconnected.{resume}", "warning")
        for command in intent.commands if self.active else ():
            self.command(command)

    def _begin_take(self) -> None:
        run, opened = self.player.run, self.player.opened
        ready = self.desk.starting and self.player.settled
        if ready and run is not None and opened and self.desk.begin(run, opened):
            self.paused, self.notice = False, None

    def _run_backwards(self) -> None:
        run, opened = self.player.run, self.player.opened
        held = self.intent.rewinding or self.hold_rewind
        if not (held and self.active and self.player.settled and opened) or run is None:
            self._rewind = None
            return
        self.handover.give("nobody")
        self._rewind = self._rewind or RewindPace(self._now, opened.spec.rate)
        step = max(len(run) - self._rewind.steps(self._now), 0 if self.take is None else self.take.first)
        if step < len(run):
            (run if self.take is None else self.take).cut(step)
            self._anchor()

    def _steer(self, elapsed: float) -> None:
        steering, intent, handover = self.steering, self.intent, self.handover
        if not steering or not handover.admit(intent, steering, self._steerable, self.take is not None):
            return
        if refusal := handover.couple(intent, steering, self.settings.joint_unit):
            self.say(refusal, "error")
        steering.update(intent, elapsed * self.speed, self.settings)
        if intent.driver or steering.following:
            handover.to_operator(intent, self.inputs.arm_names)
        if intent.driver or steering.moving:
            afresh = self._motion.note(self._now) or intent.driver is not None
            self.desk.starting |= self.settings.record_on_move and afresh and self.take is None

    def _step(self, now: float) -> float:
        if not self.running or not self.steering:
            self.pace.interrupt()
            soon = self.rewinding or self.desk.starting or self.inputs.hardware
            return FRAME_SECONDS if soon else FIND_SECONDS
        policy = self.handover.driving
        if self.player.free and policy and self.handover.thinking_since is not None:
            self.player.drive(policy)  # the same step again
        elif self.player.free and now >= self.pace.due:
            if policy:
                self.player.drive(policy)
            else:
                self.player.step(self.steering.take())
            self.pace.step(now, 1 / (self.steering.layout.spec.rate * self.speed))
        watching = self.inputs.hardware or self._motion.last == now
        wait = self.pace.due - now if self.pace.due > now else FIND_SECONDS  # else the answer wakes it
        return min(wait, FRAME_SECONDS) if watching else wait
