"""From a world's observations to what a policy takes: its keys, its picture size and its history."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from worldsim.recorders import Spec, WorldsimError
from worldsim.recorders.framing import Framing, View
from worldsim.recorders.spec import Observation
from worldsim.sim.policies.source import PolicySource

STATE, TASK = "state", "task"
NESTED = ":"  # in a key; LeRobot's own keys hold dots, and openpi's slashes


def own_keys(spec: Spec) -> dict[str, str]:
    """The observation as the world gives it."""
    several = len(spec.cameras) > 1
    return {f"pixels:{name}" if several else "pixels": name for name in spec.camera_names} | {
        "agent_pos": STATE
    }


def openpi_keys(spec: Spec) -> dict[str, str]:
    """As a policy takes them that openpi trained on one of our exports."""
    return {f"images:{name}": name for name in spec.camera_names} | {"state": STATE, "prompt": TASK}


def framed_views(spec: Spec, source: PolicySource) -> dict[str, View]:
    """By camera. They are cropped and resized as an export with the same options was."""
    framing = Framing.parse(crop=source.crop, size=None if source.size is None else str(source.size))
    return {view.old.name: view for view in framing.reframer(spec).views}


class Inputs:
    """Its arrays are copies, so a policy that changes them cannot change a recording."""

    def __init__(
        self, spec: Spec, task: str, keys: Mapping[str, str], views: Mapping[str, View], channels_first: bool
    ) -> None:
        known = [*spec.camera_names, STATE, TASK]
        if unknown := [name for name in keys.values() if name not in known]:
            raise WorldsimError(f"--keys names {unknown[0]!r}, but this world has {', '.join(known)}.")
        if clash := [key for key in keys if any(other.startswith(key + NESTED) for other in keys)]:
            raise WorldsimError(f"--keys makes {clash[0]!r} both a value and a group of values.")
        self._task, self._keys, self._views, self._channels_first = task, keys, views, channels_first

    def one(self, observation: Observation) -> dict[str, Any]:
        return self._nested({key: self._value(observation, name) for key, name in self._keys.items()})

    def stacked(self, history: Sequence[Observation]) -> dict[str, Any]:
        """Each array gains a first axis, with the oldest observation first."""
        return self._nested(
            {
                key: self._task if name == TASK else np.stack([self._value(seen, name) for seen in history])
                for key, name in self._keys.items()
            }
        )

    def _value(self, observation: Observation, name: str) -> Any:
        if name in (STATE, TASK):
            return self._task if name == TASK else observation["agent_pos"].copy()
        pixels = observation["pixels"]
        frame = self._views[name].show(pixels[name] if isinstance(pixels, dict) else pixels)
        return (np.moveaxis(frame, 2, 0) if self._channels_first else frame).copy()

    @staticmethod
    def _nested(values: dict[str, Any]) -> dict[str, Any]:
        top: dict[str, Any] = {}
        for key, value in values.items():
            *groups, last = key.split(NESTED)
            place = top
            for group in groups:
                place = place.setdefault(group, {})
            place[last] = value
        return top
