"""The `worldsim` command."""

from worldsim.app.commands.datasets import datasets
from worldsim.app.commands.import_data import import_data
from worldsim.app.commands.rollout import rollout
from worldsim.app.commands.train import train
from worldsim.app.commands.worlds import worlds
from worldsim.recorders.console import new_app, run_app

app = new_app("Record robot demonstrations inside a learned world model.")
app.command()(datasets)
app.command("import")(import_data)
app.command()(rollout)
app.command()(train)
app.command()(worlds)


@app.callback()
def open_window() -> None:
    pass


def main() -> None:
    run_app(app, "worldsim")
