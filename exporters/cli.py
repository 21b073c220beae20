"""The `worldsim-export` command."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from worldsim.exporters.export import export_dataset
from worldsim.exporters.formats import FORMATS
from worldsim.recorders import WorldsimError
from worldsim.recorders.console import joined, new_app, printable, progress_bars, run_app
from worldsim.recorders.framing import CamerasOption, CropOption, Framing, RateOption, SizeOption
from worldsim.recorders.video import CODECS

app = new_app()


@app.command(
    epilog="\b\nFormats:\n" + "\n".join(f"  {f.name:14}{f.title}. {f.use}" for f in FORMATS.values())
)
def export(
    format: Annotated[str, Option(metavar="FORMAT", help=f"One of {', '.join(FORMATS)}.")],
    datasets: Annotated[
        list[str] | None, Argument(help="Names or paths. By default, the dataset recorded last.")
    ] = None,
    output: Annotated[str | None, Option(metavar="PATH", help="By default, a new numbered folder.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier export at --output.")] = False,
    only_successful: Annotated[bool, Option("--only-successful", help="Only the successes.")] = False,
    episodes: Annotated[
        list[str] | None,
        Option(metavar="0,3,10-19", help="Only these, as `worldsim datasets D` numbers them."),
    ] = None,
    mix: Annotated[str | None, Option(metavar="0.3,0.7", help="Each dataset's share of episodes.")] = None,
    total: Annotated[int | None, Option(metavar="N", help="Draw this many episodes.")] = None,
    seed: Annotated[int, Option(metavar="S", help="The seed of the draw.")] = 0,
    video: Annotated[
        str | None, Option(metavar="CODEC", help=f"For LeRobot: {', '.join(CODECS)}. By default, h264.")
    ] = None,
    cameras: CamerasOption = None,
    crop: CropOption = None,
    size: SizeOption = None,
    rate: RateOption = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Export datasets in a format that policies are trained on.

    \b
    Examples:
      worldsim-export --format lerobot
      worldsim-export real generated --format zarr --mix 0.3,0.7 --total 100 --output blend.zarr
    """
    try:
        shares = None if mix is None else [float(share) for share in mix.split(",")]
    except ValueError:
        raise WorldsimError(
            f"--mix takes one share for each dataset, such as 0.3,0.7, not {mix!r}."
        ) from None
    with progress_bars() as progress:
        result = export_dataset(
            datasets,
            format,
            output,
            only_successful=only_successful,
            episodes=joined(episodes),
            mix=shares,
            total=total,
            seed=seed,
            framing=Framing.parse(cameras, crop, size, rate),
            video=video,
            overwrite=overwrite,
            progress=progress,
        )
    if as_json:
        print(json.dumps(asdict(result), default=str))
    else:
        print("\n".join(map(printable, result.report())))


def main() -> None:
    run_app(app, "worldsim-export")
