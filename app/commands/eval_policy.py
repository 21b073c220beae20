"""`worldsim eval-policy`"""

import json
import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from worldsim.app.commands.policy_options import POLICY_HELP, PolicyOptions, WorkerOptions, with_option_groups
from worldsim.recorders.console import print_table, printable, progress_bars
from worldsim.recorders.errors import WorldsimError

if TYPE_CHECKING:
    from worldsim.sim.policies.faults import Fault
    from worldsim.sim.ranking.report import Evaluation


@with_option_groups
def eval_policy(
    world: Annotated[
        str | None,
        Argument(help="A shipped world, a scene such as physics:pusht, a folder, or hf://owner/name."),
    ] = None,
    policy: Annotated[list[str] | None, Option(help=f"{POLICY_HELP} Once for each.")] = None,
    episodes: Annotated[
        int | None, Option(min=1, metavar="N", help="For each policy. By default 50, or all of --starts.")
    ] = None,
    steps: Annotated[int, Option(min=1, max=100_000, help="An episode ends here, or at success.")] = 300,
    seed: Annotated[int, Option(min=0, max=2**62, help="The first start's seed.")] = 0,
    starts: Annotated[
        str | None, Option(metavar="DATASET", help="Start from its episodes' first frames, not from seeds.")
    ] = None,
    cameras: Annotated[
        str | None, Option(metavar="WORLD=REAL", help="Pair the world's cameras with those of --starts.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="WORLD", help="Run in a second world too, and correlate the two.")
    ] = None,
    real: Annotated[
        Path | None, Option(metavar="CSV", help="Correlate with a real robot: columns policy and score.")
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="FOLDER", help="A new folder for the report. By default, a numbered one.")
    ] = None,
    dataset: Annotated[
        str | None, Option(help="A new dataset for the rollouts. By default they lie in the report.")
    ] = None,
    update: Annotated[
        Path | None, Option(metavar="REPORT", help="Run nothing: redo a report with new labels, or --real.")
    ] = None,
    videos: Annotated[bool, Option(help="Film a few rollouts of each policy.")] = True,
    *,
    options: PolicyOptions,
    cluster: WorkerOptions,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
) -> None:
    """Score policies from the same starts, and say which can be told apart.

    \b
    Examples:
      worldsim eval-policy pusht --policy mine=my_policy:act --policy ws://localhost:8000
      worldsim eval-policy pusht --policy outputs/train/act --policy-python ~/lerobot/bin/python
      worldsim eval-policy --update ~/worldsim/reports/pusht-policies-001 --real robot.csv
    """
    if (update is None) != bool(world and policy) or (update and (world or policy)):
        raise WorldsimError("Give a world and at least one --policy, or else --update REPORT.")
    sources = [options.source(text) for text in policy or ()]
    from worldsim.sim.ranking.evaluate import evaluate_policies, update_report
    from worldsim.sim.rollout import Workers

    with redirect_stdout(sys.stderr), progress_bars() as progress:  # a policy may print
        if update is not None:
            evaluation = update_report(update, real, videos, progress)
        else:
            evaluation = evaluate_policies(
                world or "",
                sources,
                output,
                episodes=episodes,
                steps=steps,
                seed=seed,
                starts=starts,
                cameras=cameras,
                against=against,
                real=real,
                dataset=dataset,
                videos=videos,
                workers=Workers(*cluster),
                progress=progress,
                on_fault=cache(_warn),
            )
    if as_json:
        print(json.dumps({"report": str(evaluation.page), **evaluation.results.model_dump()}))
    else:
        _print(evaluation)


def _warn(policy: str, fault: "Fault") -> None:
    """At once, since a wrong option could otherwise waste hours."""
    print(printable(f"An episode of {policy} ended early: {fault.reason}"), file=sys.stderr)


def _print(evaluation: "Evaluation") -> None:
    page, results = evaluation
    for ranking in results.rankings:
        header, *rows = ranking.table()
        print(printable(f"In {ranking.world}, with 95% intervals"))
        print_table(header, rows)
        print("\n".join(map(printable, [*ranking.verdicts(), ""])))
    lines = [*(agreement.verdict() for agreement in results.agreements), *results.notes]
    lines += [f"Rollouts: {page.parent / ranking.dataset}" for ranking in results.rankings]
    print("\n".join(map(printable, [*lines, f"Report: {page}"])))
