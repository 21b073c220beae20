"""`worldsim eval-world`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from worldsim.recorders.console import print_figures, print_table, printable, progress_bars

MOST_NAMED = 5  # episodes left out; the report names them all


def eval_world(
    world: Annotated[
        str, Argument(help="A shipped world, a scene such as physics:pusht, a folder, or hf://owner/name.")
    ],
    dataset: Annotated[str, Argument(help="Episodes that the world never saw: a dataset's name or path.")],
    output: Annotated[
        Path | None, Option(metavar="FOLDER", help="A new folder for the report. By default, a numbered one.")
    ] = None,
    steps: Annotated[int, Option(min=1, max=100_000, help="The longest horizon.")] = 192,
    episodes: Annotated[
        int | None, Option(min=1, metavar="N", help="Replay only this many, evenly spread.")
    ] = None,
    only: Annotated[str | None, Option(metavar="0,10-19", help="Replay only these episodes.")] = None,
    cameras: Annotated[
        str | None, Option(metavar="WORLD=REAL", help="Pair the world's cameras with the dataset's.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**31, help="For the world's noise and the shuffle.")] = 0,
    perceptual: Annotated[
        bool, Option("--perceptual", help="Add DINOv2 similarity, LPIPS and FID. Downloads their networks.")
    ] = False,
    save_scorecard: Annotated[
        bool, Option("--save-scorecard", help="Replace the scorecard in your own world's world.json.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
) -> None:
    """Replay a dataset's actions in a world, and report how true the pictures stay.

    \b
    Example:
      worldsim rollout physics:pusht --episodes 20 --seed 5000 --dataset held-out
      worldsim eval-world pusht held-out
    """
    from worldsim.sim.evaluation.evaluate import evaluate_world

    with progress_bars() as progress:
        page, results = evaluate_world(
            world,
            dataset,
            output,
            steps=steps,
            episodes=episodes,
            only=only,
            cameras=cameras,
            seed=seed,
            perceptual=perceptual,
            save_scorecard=save_scorecard,
            progress=progress,
        )
    if as_json:
        print(json.dumps({"report": str(page), **results.model_dump()}))
        return
    for camera in results.cameras:
        header, *rows = results.table(camera)
        print(f"Camera {camera}")
        print_table(header, rows)
        print()
    print_figures(("Scorecard", ""), results.scorecard)
    lines = ["", *results.notes]
    if left_out := results.refused + results.too_short:
        lines.append(f"Left out: {len(left_out)} of {len(left_out) + len(results.episodes)} episodes.")
        lines += [f"  Episode {episode.number}: {episode.reason}" for episode in left_out[:MOST_NAMED]]
        lines += ["  The report names the rest."] * (len(left_out) > MOST_NAMED)
    lines += ["The scorecard was saved in the world."] * save_scorecard
    print("\n".join(map(printable, [*lines, f"Report: {page}"])))
