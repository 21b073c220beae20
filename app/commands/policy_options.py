"""The options that `rollout`, `eval-policy` and `gui` share."""

from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Option

if TYPE_CHECKING:
    from worldsim.sim.policies import PolicySource

POLICY_HELP = (
    "play, a scene's demonstrator, module:callable, ws://host:port, a LeRobot checkpoint's folder, "
    "or a .json file with one of these and its options. NAME=POLICY names it."
)
PolicyPython: TypeAlias = Annotated[
    str | None, Option(metavar="PATH", help="The Python of your LeRobot environment, for a checkpoint.")
]
Execute: TypeAlias = Annotated[
    int | None, Option(min=1, metavar="N", help="Take this many actions of each chunk, then ask again.")
]
History: TypeAlias = Annotated[
    int | None, Option(min=1, max=256, metavar="N", help="Give the policy its last N observations, stacked.")
]
Keys: TypeAlias = Annotated[
    list[str] | None,
    Option(metavar="KEY=CAMERA,...", help="The policy's keys, each for a camera, state or task. A:B nests."),
]
ChannelsFirst: TypeAlias = Annotated[
    bool, Option("--channels-first", help="Give the policy pictures shaped (3, height, width).")
]
Task: TypeAlias = Annotated[
    str | None, Option(metavar="TEXT", help="The policy's prompt. By default, the world's task.")
]
Timeout: TypeAlias = Annotated[
    float, Option(metavar="SECONDS", help="How long a server or a checkpoint may take to answer.")
]
WorkerCount: TypeAlias = Annotated[
    int | None,
    Option("--workers", min=1, max=1024, metavar="N", help="Run episodes in this many processes, on Ray."),
]
RayAddress: TypeAlias = Annotated[
    str | None, Option("--ray", metavar="ADDRESS", help="Run them on this Ray cluster: HOST:PORT, or auto.")
]
WorkerGpus: TypeAlias = Annotated[
    float, Option(min=0, max=8, metavar="SHARE", help="The GPUs that each worker reserves, such as 0.5.")
]
TIMEOUT = 120


def policy_source(text: str, options: dict[str, Any]) -> "PolicySource":
    """`options` are a command's parameters, by name."""
    from worldsim.recorders.console import joined
    from worldsim.sim.policies.source import PolicySource, parse_keys

    plain = {
        name: options[name] for name in ("execute", "history", "size", "channels_first", "task", "timeout")
    }
    keys = parse_keys(joined(options["keys"]) or None)
    return PolicySource.of(text, python=options["policy_python"], keys=keys, crop=options["crop"], **plain)
