"""`worldsim gui`"""

from typing import Annotated

from typer import Argument, Option

from worldsim.app.commands.policy_options import POLICY_HELP, PolicyOptions, with_option_groups


@with_option_groups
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
    review: Annotated[
        str | None, Option(metavar="DATASET", help="Open on Review, with this dataset. Takes go elsewhere.")
    ] = None,
    policy: Annotated[str | None, Option(help=f"It drives until you take over: {POLICY_HELP}")] = None,
    *,
    options: PolicyOptions,
) -> None:
    """Open the window, to drive a world and record, review and export takes.

    \b
    Examples:
      worldsim gui pusht --dataset first-tries
      worldsim gui pusht --policy ws://localhost:8000 --dataset corrections
    """
    from worldsim.app.screen import has_screen, why_no_window
    from worldsim.app.settings import world_to_open
    from worldsim.recorders import Dataset, WorldsimError

    world = world_to_open(world)
    source = None if policy is None else options.source(policy)
    reviewed = None if review is None else Dataset(review).path
    if not has_screen():
        if source or reviewed:
            instead = (
                "`worldsim rollout` records a policy" if source else "`worldsim datasets` labels episodes"
            )
            raise WorldsimError(f"There is no screen for the window. {instead} without one.")
        from worldsim.app.headless import demonstrate

        demonstrate(world, dataset)
        return

    from worldsim.app.teleop.session import Session

    with Session(world, dataset, policy=source) as session:  # first, so that the world loads while Qt does
        session.desk.browse(reviewed)
        session.task = options.task or ""
        try:
            from worldsim.app.widgets.launch import run_window, start_qt
        except ImportError as error:
            raise WorldsimError(why_no_window(error)) from error
        run_window(start_qt(), session, "Review" if reviewed else "Record")
