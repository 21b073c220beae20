"""`worldsim rollout`"""

import json
import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument, Option

from worldsim.app.commands.policy_options import POLICY_HELP, PolicyOptions, WorkerOptions, with_option_groups
from worldsim.recorders.console import printable, progress_bars
from worldsim.recorders.errors import WorldsimError

MOST_NAMED = 5  # faults; --json has them all


@with_option_groups
def rollout(
    world: Annotated[
        str, Argument(help="A shipped world, a scene such as physics:pusht, a folder, or hf://owner/name.")
    ],
    dataset: Annotated[str, Option(help="The dataset to add to: a name or a path.")],
    policy: Annotated[str, Option(help=POLICY_HELP)] = "play",
    episodes: Annotated[int, Option(min=1, max=1_000_000)] = 10,
    steps: Annotated[int, Option(min=1, max=1_000_000, help="The length of each episode.")] = 200,
    seed: Annotated[
        int | None,
        Option(min=0, max=2**62, help="The first episode's seed. By default, the dataset's next unused one."),
    ] = None,
    until_success: Annotated[
        bool, Option("--until-success", help="End an episode as soon as the task is done.")
    ] = False,
    *,
    options: PolicyOptions,
    cluster: WorkerOptions,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Record a script or a policy in a world.

    \b
    Examples:
      worldsim rollout physics:pusht --policy play --episodes 100 --steps 250 --dataset play
      worldsim rollout pusht --policy my_policy:act --until-success --workers 4 --dataset tries
    """
    from worldsim.sim import make_env
    from worldsim.sim.policies.faults import Fault
    from worldsim.sim.rollout import Workers, record_rollouts

    source = options.source(policy)
    faults: dict[int, Fault] = {}
    with redirect_stdout(sys.stderr), progress_bars() as progress:  # a policy may print
        path, successes = record_rollouts(
            make_env(world),
            source,
            dataset,
            episodes,
            steps,
            seed,
            progress,
            until_success=until_success,
            workers=Workers(*cluster),
            on_fault=faults.__setitem__,
        )
    if not (kept := episodes - len(faults)):
        raise WorldsimError(f"No episode was recorded. {faults[min(faults)].reason}")
    if as_json:
        listed = [{"seed": seed, **fault.model_dump()} for seed, fault in faults.items()]
        counts = {"episodes": kept, "steps": steps, "successes": successes, "faults": listed}
        print(json.dumps({"dataset": str(path), **counts}))
        return
    lines = [f"Recorded {kept} episodes of {'up to ' * until_success}{steps} steps into {path}"]
    lines += [f"Left out, because the policy failed in them: {len(faults)}."] * bool(faults)
    lines += [f"  Seed {seed}: {fault.reason}" for seed, fault in faults.items()][:MOST_NAMED]
    print("\n".join(map(printable, lines)))
