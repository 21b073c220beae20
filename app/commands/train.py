"""`worldsim train`"""

import json
import sys
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from worldsim.recorders.console import print_figures, printable, progress_bars
from worldsim.recorders.framing import CamerasOption, CropOption, Framing, RateOption, SizeOption


def train(
    dataset: Annotated[str, Argument(help="The play data: a dataset's name or path.")],
    output: Annotated[Path, Option(metavar="FOLDER", help="A new folder for the world.")],
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME", help="beads, particles, stereo, walk, cpu, fast or paper. Default: what suits."
        ),
    ] = None,
    minutes: Annotated[
        float | None, Option(help="The time for all stages, over all runs. By default, the preset's own.")
    ] = None,
    steps: Annotated[
        int | None,
        Option(help="Steps for each stage, in place of --minutes, for a run that can be repeated."),
    ] = None,
    parent: Annotated[str | None, Option("--from", metavar="WORLD", help="Fine-tune this world.")] = None,
    decoder_steps: Annotated[int | None, Option(metavar="1-3", help="The decoder's jumps, in play.")] = None,
    seed: Annotated[int, Option(min=0, max=2**31)] = 0,
    cameras: CamerasOption = None,
    crop: CropOption = None,
    size: SizeOption = None,
    rate: RateOption = None,
    as_json: Annotated[bool, Option("--json", help="Print the scorecard as JSON.")] = False,
) -> None:
    """Train a world from play data. If it is stopped, the same command carries on.

    \b
    Example:
      worldsim train play --output my-world
    """
    began = time.monotonic()  # loading torch counts too
    from worldsim.sim.training.pipeline import train_world

    framing = Framing.parse(cameras, crop, size, rate)
    with progress_bars() as progress:
        config = train_world(
            dataset,
            output,
            preset,
            minutes,
            steps=steps,
            parent=parent,
            decoder_steps=decoder_steps,
            seed=seed,
            framing=framing,
            progress=progress,
            say=lambda line: print(printable(line), file=sys.stderr),
            began=began,
        )
    if config and as_json:
        print(
            json.dumps({"world": str(output.absolute()), "preset": config.recipe.preset, **config.scorecard})
        )
    elif config:
        if config.scorecard:
            print_figures(("Measure", "On held-out play"), config.scorecard)
        print(f"The world is in {printable(str(output.absolute()))}. Give that folder to: worldsim gui")
