"""`worldsim render`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from worldsim.recorders.console import printable, progress_bars
from worldsim.recorders.errors import WorldsimError
from worldsim.recorders.framing import Framing


def render(
    dataset: Annotated[str, Argument(help="Walks with camera poses: a dataset's name or path.")],
    output: Annotated[Path, Option(metavar="FILE", help="A new MP4 file.")],
    preset: Annotated[str, Option(metavar="NAME", help="The model.")] = "worldcam",
    episode: Annotated[int, Option(min=0, help="The episode whose path is followed.")] = 0,
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Start from this, and not the episode's first 65 frames.")
    ] = None,
    prompt: Annotated[str | None, Option(help="What the place is like. By default, the task text.")] = None,
    negative: Annotated[str, Option(help="What to steer away from.")] = "",
    weights: Annotated[
        str | None, Option(metavar="PATH", help="The checkpoint, or its folder. By default, from the Hub.")
    ] = None,
    base: Annotated[
        str | None, Option(metavar="PATH", help="Wan 2.1 in diffusers' layout. By default, from the Hub.")
    ] = None,
    size: Annotated[str | None, Option(metavar="WIDTHxHEIGHT", help="By default, 832x480.")] = None,
    seed: Annotated[int, Option(min=0, max=2**31)] = 0,
) -> None:
    """Draw a recorded walk with the full-size WorldCam model. It needs a large GPU, and is slow.

    \b
    Example:
      worldsim render walks --picture street.jpg --prompt "A sunny street" --output street.mp4
    """
    sides = Framing.parse(size=size).size
    if sides is not None and not isinstance(sides, tuple):
        raise WorldsimError(f"--size takes WIDTHxHEIGHT, such as 832x480, not {size!r}.")
    from worldsim.sim.worldcam.render import render_walk

    with progress_bars() as progress:
        length = render_walk(
            dataset,
            output,
            preset,
            episode=episode,
            picture=picture,
            prompt=prompt,
            negative=negative,
            weights=weights,
            base=base,
            size=sides,
            seed=seed,
            progress=progress,
        )
    print(printable(f"Drew {length} frames into {output.absolute()}"))
