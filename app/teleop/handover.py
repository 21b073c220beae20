"""Who has the controls: the operator's hands, leader arms through the clutch, or a policy."""

from collections.abc import Collection
from typing import Literal, TypeAlias

from worldsim.app.settings import JointUnit
from worldsim.app.teleop.inputs import Intent
from worldsim.app.teleop.steering import Steering
from worldsim.recorders import WorldsimError
from worldsim.sim.policies import PolicySource

SLOW_SECONDS = 0.7  # of thinking, after which the window says so

# "nobody": the world holds still until the operator moves, so a take gets no idle steps.
Holder: TypeAlias = Literal["policy", "operator", "nobody"]


class Handover:
    def __init__(self, policy: PolicySource | None = None) -> None:
        self.policy = policy
        self.holder: Holder = "operator"  # and always so, without a policy
        self.thinking_since: float | None = None
        self.engaged = False  # the clutch
        self.device = ""  # that the operator last moved with
        self.waiting_for: str | None = None  # a driving device whose readings are stale
        self.leftover = False  # the controls have been held since the last take, and move nothing

    @property
    def driving(self) -> PolicySource | None:
        return self.policy if self.holder == "policy" else None

    def is_slow(self, now: float) -> bool:
        since = self.thinking_since
        return self.holder == "policy" and since is not None and now - since > SLOW_SECONDS

    def give(self, holder: Holder) -> None:
        if self.policy:
            self.holder, self.thinking_since = holder, None

    def to_policy(self, intent: Intent) -> None:
        self.give("policy")
        self.engaged = False
        self.leftover = intent.driver is not None  # a key that is still held takes nothing back

    def to_operator(self, intent: Intent, arms: Collection[str]) -> None:
        self.give("operator")
        self.device = intent.driver or " + ".join(sorted(arms))

    def clutch(self, arms: Collection[str]) -> bool:
        """Engage leader arms, or let go of them, or stop the policy. True if it is the policy's turn."""
        if arms and not self.engaged:
            self.engaged = True
        elif self.driving:
            self.give("nobody")
        elif self.policy:
            return True
        elif self.engaged:
            self.engaged = False
        else:
            raise WorldsimError("No leader arm is connected. Connect one on the Controls page.")
        return False

    def watch(self, intent: Intent, arms: Collection[str], steering: Steering | None) -> None:
        """Let go if a leading arm is lost, and wait for a driving device that is silent."""
        if intent.lost:
            following = steering.following if steering else None
            self.engaged &= following is not None and following.arms == len(intent.arms)
        driving = (name for name in intent.stale if (self.engaged if name in arms else name == self.device))
        self.waiting_for = next(driving, None)

    def admit(self, intent: Intent, steering: Steering, steerable: bool, recording: bool) -> bool:
        """Whether the operator may steer now."""
        following = steering.following
        if not (steerable and self.engaged and following and following.arms == len(intent.arms)):
            steering.following = None  # it engages afresh, from wherever the leaders are by then
        self.leftover &= intent.driver is not None and (not recording or self.driving is not None)
        return steerable and not self.leftover

    def couple(self, intent: Intent, steering: Steering, unit: JointUnit | None) -> str | None:
        """Make the world follow the arms, if the clutch is engaged. Returns why it cannot."""
        if self.engaged and not steering.following and intent.arms:
            try:
                steering.engage(intent.arms, unit)
            except WorldsimError as error:
                self.engaged = False
                return str(error)
        return None
