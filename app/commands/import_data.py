"""`worldsim import`"""

import json
from typing import Annotated

from typer import Argument, Option

from worldsim.recorders.console import printable, progress_bars
from worldsim.recorders.errors import WorldsimError
from worldsim.recorders.framing import CamerasOption, CropOption, Framing, RateOption, SizeOption


def import_data(
    path: Annotated[str, Argument(help="A folder, a zip, an HDF5 file, a video, or hf://owner/name.")],
    dataset: Annotated[str, Option(help="The dataset to make or add to: a name or a path.")],
    fps: Annotated[float | None, Option(metavar="HZ", help="The source's rate, if it does not say.")] = None,
    cameras: CamerasOption = None,
    crop: CropOption = None,
    size: SizeOption = None,
    rate: RateOption = None,
    state: Annotated[str | None, Option(metavar="0,1", help="Keep only these columns of the state.")] = None,
    task: Annotated[str | None, Option(help="The task text of every episode.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Import LeRobot, zarr or HDF5 data, or footage with camera poses, as a dataset.

    Frames larger than 256 pixels on the short side are reduced to that, unless --size is given.

    \b
    Examples:
      worldsim import hf://lerobot/pusht --dataset real
      worldsim import aloha_episodes --dataset real --fps 50 --rate 10 --cameras cam_high --crop square
    """
    from worldsim.exporters import import_dataset

    framing = Framing.parse(cameras, crop, size, rate)
    try:
        columns = None if state is None else [int(column) for column in state.split(",")]
    except ValueError:
        raise WorldsimError(f"--state takes column numbers, such as 0,1, not {state!r}.") from None
    with progress_bars() as progress:
        result = import_dataset(
            path, dataset, fps, framing=framing, state=columns, task=task, progress=progress
        )
    if as_json:
        figures = {"episodes": result.episodes, "frames": result.frames, "notes": result.notes}
        print(json.dumps({"dataset": str(result.path), **figures, "spec": result.spec.model_dump()}))
    else:
        print("\n".join(map(printable, result.report())))
