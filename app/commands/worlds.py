"""`worldsim worlds`"""

import json
from typing import Annotated

from typer import Option

from worldsim.recorders.console import print_figures, print_table


def worlds(as_json: Annotated[bool, Option("--json", help="Print the list as JSON.")] = False) -> None:
    """List the worlds, with their scorecards.

    \b
    Example:
      worldsim worlds
    """
    from worldsim.sim.catalogue import list_worlds

    entries = list_worlds()
    if as_json:
        print(json.dumps([entry._asdict() for entry in entries], default=str))
        return
    print_table(("World", "Kind", "Task"), ((entry.name, entry.kind, entry.task) for entry in entries))
    for entry in entries:
        if entry.scorecard:
            print()
            print_figures((entry.name, "On held-out play"), entry.scorecard)
