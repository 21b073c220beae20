"""`worldsim train`"""

import json
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from worldsim.recorders.console import print_table, printable, progress_bars
from worldsim.recorders.framing import CamerasOption, CropOption, Framing, RateOption, SizeOption


def train(
    dataset: Annotated[str, Argument(help="The play data: a dataset's name or path.")],
    output: Annotated[Path, Option(metavar="FOLDER", help="A new folder for the world.")],
    preset: Annotated[str, Option(metavar="NAME", help="The model: particles.")] = "particles",
    minutes: Annotated[float, Option(help="The time for all stages, over all runs. At least 0.25.")] = 10,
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
      worldsim train play --output my-world --minutes 10
    """
    began = time.monotonic()  # loading torch counts too
    from worldsim.sim.training.pipeline import train_world

    framing = Framing.parse(cameras, crop, size, rate)
    with progress_bars() as progress:
        config = train_world(dataset, output, preset, minutes, seed, framing, progress, began)
    if as_json:
        print(json.dumps({"world": str(output.absolute()), **config.scorecard}))
    else:
        print_table(("Measure", "On held-out play"), config.scorecard.items())
        print(f"The world is in {printable(str(output.absolute()))}. Give that folder to: worldsim gui")
