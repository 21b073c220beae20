"""Who has the controls, where a policy shares them with the operator."""

from typing import Literal

from worldsim.sim.policies import PolicySource

SLOW_SECONDS = 0.7  # of thinking, after which the window says so


class Handover:
    def __init__(self, policy: PolicySource | None = None) -> None:
        self.policy = policy
        # "nobody": the world holds still until the operator moves, so a take gets no idle steps.
        self.holder: Literal["policy", "operator", "nobody"] = "operator"
        self.thinking_since: float | None = None

    @property
    def driving(self) -> PolicySource | None:
        return self.policy if self.holder == "policy" else None

    def give(self, holder: Literal["policy", "operator", "nobody"]) -> None:
        if self.policy:
            self.holder, self.thinking_since = holder, None

    def is_slow(self, now: float) -> bool:
        since = self.thinking_since
        return self.holder == "policy" and since is not None and now - since > SLOW_SECONDS
