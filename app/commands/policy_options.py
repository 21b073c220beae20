"""The options that `rollout`, `eval-policy` and `gui` share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from worldsim.recorders.console import joined
from worldsim.recorders.framing import CropOption, SizeOption

if TYPE_CHECKING:
    from worldsim.sim.policies import PolicySource

POLICY_HELP = (
    "play, a scene's demonstrator, module:callable, ws://host:port, a LeRobot checkpoint's folder, "
    "or a .json file with one of these and its options. NAME=POLICY names it."
)


class PolicyOptions(NamedTuple):
    policy_python: Annotated[
        str | None, Option(metavar="PATH", help="The Python of your LeRobot environment, for a checkpoint.")
    ] = None
    execute: Annotated[
        int | None, Option(min=1, metavar="N", help="Take this many actions of each chunk, then ask again.")
    ] = None
    history: Annotated[
        int | None,
        Option(min=1, max=256, metavar="N", help="Give the policy its last N observations, stacked."),
    ] = None
    keys: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=CAMERA,...", help="The policy's keys, each for a camera, state or task. A:B nests."
        ),
    ] = None
    crop: CropOption = None
    size: SizeOption = None
    channels_first: Annotated[
        bool, Option("--channels-first", help="Give the policy pictures shaped (3, height, width).")
    ] = False
    task: Annotated[
        str | None, Option(metavar="TEXT", help="The policy's prompt. By default, the world's task.")
    ] = None
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="How long a server or a checkpoint may take to answer.")
    ] = 120

    def source(self, policy: str) -> "PolicySource":
        from worldsim.sim.policies.source import PolicySource, parse_keys

        given = self._asdict() | {"keys": parse_keys(joined(self.keys) or None)}
        return PolicySource.of(policy, python=given.pop("policy_python"), **given)


class WorkerOptions(NamedTuple):
    """In the order of `Workers`."""

    workers: Annotated[
        int | None, Option(min=1, max=1024, metavar="N", help="Run episodes in this many processes, on Ray.")
    ] = None
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run them on this Ray cluster: HOST:PORT, or auto.")
    ] = None
    worker_gpus: Annotated[
        float, Option(min=0, max=8, metavar="SHARE", help="The GPUs that each worker reserves, such as 0.5.")
    ] = 0


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups, so it is shown each group's fields in place of the group's parameter."""
    own = inspect.signature(command).parameters.values()
    groups = {p.name: p.annotation for p in own if p.annotation in (PolicyOptions, WorkerOptions)}
    shown = [
        field.replace(kind=field.KEYWORD_ONLY)
        for p in own
        for field in (inspect.signature(p.annotation).parameters.values() if p.name in groups else [p])
    ]

    @wraps(command, assigned=("__name__", "__doc__"))
    def grouped(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in group._fields if field in values})
        command(**values)

    grouped.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    return grouped
