"""`worldsim gui`"""

from typing import Annotated

from typer import Argument, Option


def gui(
    world: Annotated[
        str | None,
        Argument(
            help="A shipped world, a scene such as physics:pusht, a folder, or hf://owner/name. "
            "By default, the last one."
        ),
    ] = None,
    dataset: Annotated[
        str | None, Option(help="The dataset to record into: a name or a path. By default, the world's last.")
    ] = None,
) -> None:
    """Open the window, to drive a world and record, review and export takes.

    \b
    Example:
      worldsim gui pusht --dataset first-tries
    """
    from worldsim.app.screen import has_screen, why_no_window
    from worldsim.app.settings import world_to_open
    from worldsim.recorders import WorldsimError

    world = world_to_open(world)
    if not has_screen():
        from worldsim.app.headless import demonstrate

        demonstrate(world, dataset)
        return

    from worldsim.app.teleop.session import Session

    with Session(world, dataset) as session:  # first, so that the world loads while Qt does
        try:
            from worldsim.app.widgets.launch import run_window, start_qt
        except ImportError as error:
            raise WorldsimError(why_no_window(error)) from error
        run_window(start_qt(), session)
