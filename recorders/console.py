"""What both commands share in a terminal: one-line errors, plain output and progress bars."""

import io
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import typer
from typer.core import TyperGroup

from worldsim.recorders.errors import WorldsimError, one_line

# Long work reports its stage, and the share of that stage that is done. Raising from it cancels the work.
Progress: TypeAlias = Callable[[str, float], None]


def no_progress(stage: str, done: float) -> None:
    """For callers that show none."""


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for command in self.commands.values():  # so that its summary wraps, and is not cut short
            command.short_help = (command.help or "").partition("\n")[0]
        super().format_commands(ctx, formatter)


def new_app(summary: str | None = None) -> typer.Typer:
    return typer.Typer(
        cls=_Commands,
        help=summary,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run_app(app: typer.Typer, name: str) -> None:
    """Run a command line. What the user can put right is one line on stderr, and a non-zero exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot carry every letter
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = app(prog_name=name, standalone_mode=False)
    except (WorldsimError, OSError) as error:
        sys.exit(f"{name}: {printable(one_line(error))}")
    except typer.TyperException as error:
        sys.exit(f"{name}: {printable(error.format_message())} See --help.")
    sys.exit(code if isinstance(code, int) else 0)


def print_figures(header: tuple[str, str], figures: Mapping[str, float]) -> None:
    print_table(header, ((name, f"{value:g}") for name, value in figures.items()))


def joined(lists: str | Sequence[str] | None) -> str | None:
    """A comma-separated option that may be typed more than once, as one list."""
    return lists if lists is None or isinstance(lists, str) else ",".join(lists)


def printable(text: str) -> str:
    """Users' text on one line, with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def command_line(*words: str | Path) -> str:
    """Quoted for this system's shell."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(list(map(str, words)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """One bar for each stage, on stderr."""
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        refresh_per_second=4,
    )
    stages: dict[str, progress.TaskID] = {}

    def report(stage: str, done: float) -> None:
        if stage not in stages:
            bars.start()  # only now, so that refused input prints its one line alone
            stages[stage] = bars.add_task(printable(stage), total=1)
        bars.update(stages[stage], completed=done)

    try:
        yield report
    finally:
        if stages:
            bars.stop()
