"""Policies for tests to name as `sample_policies:...`. They suit any world with two action dimensions."""

import os
import signal
from pathlib import Path

import numpy as np

NOT_CALLABLE = 3


def rightwards(observation):
    return observation["agent_pos"] + [2, 0]


def wandering(observation):
    print("A policy may print.")
    return observation["agent_pos"] + np.random.normal(0, 20, (3, 2))


class Striding:
    def __init__(self, stride=1.0, spread=0.0):
        self.stride, self.spread = stride, spread

    def __call__(self, observation):
        return observation["agent_pos"] + [np.random.normal(self.stride, self.spread), 0]


class Doomed:
    """It wanders, but kills its process at a fifth call in an episode: once for each `mark`, or always."""

    def __init__(self, marks=()):
        self.marks = [Path(mark) for mark in marks]

    def reset(self):
        self.calls = 0

    def __call__(self, observation):
        self.calls += 1
        if self.calls == 5 and self._due():
            os.kill(os.getpid(), signal.SIGKILL)
        return wandering(observation)

    def _due(self):
        for mark in self.marks:
            try:
                mark.touch(exist_ok=False)
                return True
            except FileExistsError:
                continue
        return not self.marks
