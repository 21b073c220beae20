"""The `worldsim` command."""

from typer import Context

from worldsim.app.commands.datasets import datasets
from worldsim.app.commands.doctor import doctor
from worldsim.app.commands.eval_policy import eval_policy
from worldsim.app.commands.eval_world import eval_world
from worldsim.app.commands.gui import gui
from worldsim.app.commands.import_data import import_data
from worldsim.app.commands.render import render
from worldsim.app.commands.rollout import rollout
from worldsim.app.commands.train import train
from worldsim.app.commands.worlds import worlds
from worldsim.recorders.console import new_app, run_app
from worldsim.recorders.errors import WorldsimError

app = new_app("Record robot demonstrations inside a learned world model.")
app.command()(gui)
app.command()(datasets)
app.command("import")(import_data)
app.command()(rollout)
app.command()(train)
app.command("eval-world")(eval_world)
app.command("eval-policy")(eval_policy)
app.command()(render)
app.command()(worlds)
app.command()(doctor)


@app.command(hidden=True, context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def export() -> None:
    """Exporting is a command of its own: worldsim-export."""
    raise WorldsimError("Exporting is a command of its own, such as: worldsim-export --format lerobot")


@app.callback(invoke_without_command=True)
def open_window(context: Context) -> None:
    if context.invoked_subcommand is None:
        gui()


def main() -> None:
    run_app(app, "worldsim")
