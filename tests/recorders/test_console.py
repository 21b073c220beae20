from typer.testing import CliRunner

from worldsim.recorders.console import new_app


def test_a_commands_long_summary_is_shown_whole():
    app, summary = new_app(), "A summary that goes on" + " and on" * 20 + "."
    for name in ("first", "second"):
        app.command(name, help=f"{summary}\n\nDetails.")(lambda: None)
    shown = " ".join(CliRunner().invoke(app, ["--help"]).output.split())
    assert shown.count(summary) == 2 and "Details" not in shown
