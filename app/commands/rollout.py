"""`worldsim rollout`"""

import json
from typing import Annotated

from typer import Argument, Option

from worldsim.recorders.console import progress_bars


def rollout(
    world: Annotated[
        str, Argument(help="A shipped world, a scene such as physics:pusht, a folder, or hf://owner/name.")
    ],
    dataset: Annotated[str, Option(help="The dataset to add to: a name or a path.")],
    policy: Annotated[str, Option(help="play, or a scene's demonstrator.")] = "play",
    episodes: Annotated[int, Option(min=1, max=1_000_000)] = 10,
    steps: Annotated[int, Option(min=1, max=1_000_000, help="The length of each episode.")] = 200,
    seed: Annotated[
        int | None,
        Option(min=0, max=2**62, help="The first episode's seed. By default, the dataset's next unused one."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Record a scripted policy in a world.

    \b
    Example:
      worldsim rollout physics:pusht --policy play --episodes 100 --steps 250 --dataset play
    """
    from worldsim.sim import make_env
    from worldsim.sim.rollout import record_rollouts

    with progress_bars() as progress:
        path, successes = record_rollouts(make_env(world), policy, dataset, episodes, steps, seed, progress)
    if as_json:
        print(
            json.dumps({"dataset": str(path), "episodes": episodes, "steps": steps, "successes": successes})
        )
    else:
        print(f"Recorded {episodes} episodes of {steps} steps into {path}")
