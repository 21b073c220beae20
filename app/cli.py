"""The `worldsim` command."""

from worldsim.app.commands.datasets import datasets
from worldsim.app.commands.rollout import rollout
from worldsim.recorders.console import new_app, run_app

app = new_app("Record robot demonstrations inside a learned world model.")
app.command()(datasets)
app.command()(rollout)


@app.callback()
def open_window() -> None:
    pass


def main() -> None:
    run_app(app, "worldsim")
