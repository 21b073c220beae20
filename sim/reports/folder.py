"""A report's folder and its page."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from itertools import count
from pathlib import Path

from jinja2 import StrictUndefined, Template

from worldsim.recorders import WorldsimError
from worldsim.recorders.console import printable
from worldsim.recorders.errors import one_line
from worldsim.recorders.files import is_vacant, whole_file
from worldsim.recorders.home import home, require_outside_datasets, typed_path

PAGE, RESULTS = "report.html", "results.json"


@contextmanager
def new_folder(output: str | Path | None, name: str) -> Iterator[Path]:
    """Made before the work, so that a bad place costs no time, and taken back if nothing comes of it."""
    if output is None:
        stem = re.sub(r"\W+", "-", name)[:60].strip("-")
        paths = (home() / "reports" / f"{stem}-{number:03d}" for number in count(1))
        folder = next(path for path in paths if not path.exists())
    else:
        folder = typed_path(output).resolve()
    if not is_vacant(folder):
        raise WorldsimError(f"{folder} is not an empty folder. Choose another --output.")
    require_outside_datasets(folder)
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=output is not None)
    except OSError as error:
        raise WorldsimError(
            f"Cannot make the report's folder: {one_line(error)}. Choose another --output."
        ) from error
    if not os.access(folder, os.W_OK):
        raise WorldsimError(f"Cannot write in {folder}. Choose another --output.")
    try:
        yield folder
    finally:
        with suppress(OSError):  # not empty
            for path in made:
                path.rmdir()


def write_page(folder: Path, package: str, **values: object) -> None:
    """From the package's template. Each value is shown as text, and then escaped."""
    source = files(package).joinpath("report.html.jinja").read_text(encoding="utf-8")
    page = Template(source, autoescape=True, undefined=StrictUndefined, finalize=_shown, trim_blocks=True)
    with whole_file(folder / PAGE) as draft:
        draft.write_text(page.render(values), encoding="utf-8")


def _shown(value: object) -> str:
    return printable(f"{value:g}" if isinstance(value, float) else str(value))
