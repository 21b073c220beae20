"""The report's folder: a page, its plots and videos, and the figures as JSON."""

from pathlib import Path

from worldsim.recorders.console import Progress
from worldsim.recorders.files import write_record
from worldsim.recorders.video import write_video
from worldsim.sim.evaluation.pictures import side_by_side, write_plots
from worldsim.sim.evaluation.results import EpisodeResult, Results
from worldsim.sim.evaluation.trial import Trial
from worldsim.sim.reports.folder import RESULTS, write_page


def write_report(folder: Path, trial: Trial, results: Results, progress: Progress) -> None:
    """The figures come first and the page last, so a page means that the report is whole."""
    write_record(folder / RESULTS, results)
    for index, camera in enumerate(results.cameras.values(), 1):
        write_plots(folder / f"plots-{index}.svg", camera)
    filmed = _filmed(results.episodes)
    for done, (rank, episode) in enumerate(filmed.items()):
        progress("Filming", done / len(filmed))
        _write_films(folder, rank, trial, episode.number)
    progress("Filming", 1)
    write_page(folder, __package__, results=results, filmed=filmed)


def _write_films(folder: Path, rank: str, trial: Trial, number: int) -> None:
    """A function of its own, so that one episode's pictures are freed before the next is replayed."""
    films = trial.replay(number)[1].films
    for index, (film, background) in enumerate(zip(films, trial.backgrounds, strict=True), 1):
        frames = side_by_side(film, background)
        write_video(folder / f"{rank}-{index}.mp4", frames, trial.world.data_spec.rate)


def _filmed(episodes: list[EpisodeResult]) -> dict[str, EpisodeResult]:
    ranked = sorted(episodes, key=lambda episode: episode.psnr)
    places = {0: "worst", len(ranked) - 1: "best", len(ranked) // 2: "median"}
    return {rank: ranked[place] for place, rank in sorted(places.items())}
