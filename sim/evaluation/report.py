"""The report's folder: a page, its plots and videos, and the figures as JSON."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from itertools import count
from pathlib import Path

from jinja2 import StrictUndefined, Template

from worldsim.recorders import WorldsimError
from worldsim.recorders.console import Progress, printable
from worldsim.recorders.files import is_vacant, whole_file, write_record
from worldsim.recorders.home import DATASET_FILE, home, typed_path
from worldsim.recorders.video import write_video
from worldsim.sim.evaluation.pictures import side_by_side, write_plots
from worldsim.sim.evaluation.results import EpisodeResult, Results
from worldsim.sim.evaluation.trial import Trial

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
    if holder := next((parent for parent in folder.parents if (parent / DATASET_FILE).is_file()), None):
        raise WorldsimError(f"{folder} is inside dataset {holder}. Choose another --output.")
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=output is not None)
    if not os.access(folder, os.W_OK):
        raise WorldsimError(f"Cannot write in {folder}. Choose another --output.")
    try:
        yield folder
    finally:
        with suppress(OSError):  # not empty
            for path in made:
                path.rmdir()


def write_report(folder: Path, trial: Trial, results: Results, progress: Progress) -> None:
    """The figures come first and the page last, so a page means that the report is whole."""
    write_record(folder / RESULTS, results)
    for index, camera in enumerate(results.cameras.values(), 1):
        write_plots(folder / f"plots-{index}.svg", camera)
    filmed = _filmed(results.episodes)
    for done, (rank, episode) in enumerate(filmed.items()):
        progress("Filming", done / len(filmed))
        films = trial.replay(episode.number)[1].films
        for index, (film, background) in enumerate(zip(films, trial.backgrounds, strict=True), 1):
            frames = side_by_side(film, background)
            write_video(folder / f"{rank}-{index}.mp4", frames, trial.world.data_spec.rate)
    progress("Filming", 1)
    write_page(folder, __package__, _shown, results=results, filmed=filmed)


def write_page(folder: Path, package: str, shown: Callable[[object], str], **values: object) -> None:
    """From the package's template. Each value is `shown` as text, and then escaped."""
    source = files(package).joinpath("report.html.jinja").read_text(encoding="utf-8")
    page = Template(source, autoescape=True, undefined=StrictUndefined, finalize=shown, trim_blocks=True)
    with whole_file(folder / PAGE) as draft:
        draft.write_text(page.render(values), encoding="utf-8")


def _filmed(episodes: list[EpisodeResult]) -> dict[str, EpisodeResult]:
    ranked = sorted(episodes, key=lambda episode: episode.psnr)
    places = {0: "worst", len(ranked) - 1: "best", len(ranked) // 2: "median"}
    return {rank: ranked[place] for place, rank in sorted(places.items())}


def _shown(value: object) -> str:
    return printable(f"{value:g}" if isinstance(value, float) else str(value))
