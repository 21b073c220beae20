"""The report's folder: a page, its plots and videos, and the figures as JSON."""

from pathlib import Path
from typing import NamedTuple

from worldsim.recorders import Dataset
from worldsim.recorders.console import Progress, command_line
from worldsim.recorders.files import storable, write_record
from worldsim.recorders.video import write_video
from worldsim.sim.ranking.pictures import film, plot_agreement, plot_rankings
from worldsim.sim.ranking.results import Results, summarise
from worldsim.sim.ranking.trials import Trial, Trials
from worldsim.sim.reports.folder import PAGE, RESULTS, write_page

SHARED_FILMS = 3  # starts that every policy's video shows, beside its own worst


class Evaluation(NamedTuple):
    page: Path
    results: Results


def write_report(folder: Path, record: Trials, videos: bool, progress: Progress) -> Evaluation:
    """From the trials, and the labels that their rollouts have now. The page comes last."""
    datasets = [Dataset(folder / arena.dataset) for arena in record.arenas]
    labelled = [arena.labelled(dataset) for arena, dataset in zip(record.arenas, datasets, strict=True)]
    results = summarise(record, labelled)
    results = results.model_copy(update={"notes": results.notes + _to_label(folder, record, labelled)})
    write_record(folder / RESULTS, results)
    plot_rankings(folder / "ranking.svg", results.rankings)
    for number, agreement in enumerate(results.agreements, 1):
        plot_agreement(folder / f"agreement-{number}.svg", results.rankings[0], agreement)
    films = {}
    for number, policy in enumerate(record.policies if videos else (), 1):
        progress("Filming", (number - 1) / len(record.policies))
        if _write_film(folder / f"policy-{number}.mp4", policy, datasets, labelled):
            films[policy] = f"policy-{number}.mp4"
        progress("Filming", number / len(record.policies))
    write_page(folder, __package__, results=results, films=films)
    return Evaluation(folder / PAGE, results)


def _to_label(folder: Path, record: Trials, labelled: list[list[Trial]]) -> list[str]:
    notes = []
    for arena, trials in zip(record.arenas, labelled, strict=True):
        if count := sum(trial.success is None and trial.episode is not None for trial in trials):
            review = command_line("worldsim", "gui", arena.world, "--review", folder / arena.dataset)
            update = command_line("worldsim", "eval-policy", "--update", folder)
            notes += [
                f"Rollouts in {arena.world} that are not labelled a success or a failure: {count}.",
                f"Label them with S and F: {storable(review)}",
                f"Then: {storable(update)}",
            ]
    return notes


def _write_film(path: Path, policy: str, datasets: list[Dataset], labelled: list[list[Trial]]) -> bool:
    """Each world has a row, so that a column shows one start in both."""
    rows = [{t.start: t for t in trials if t.policy == policy and t.episode} for trials in labelled]
    shared = [start for start in rows[0] if all(start in row for row in rows)]
    worst = sorted(
        shared[SHARED_FILMS:], key=lambda start: (rows[0][start].score, bool(rows[0][start].success))
    )
    if starts := shared[:SHARED_FILMS] + worst[:1]:
        episodes = [
            [dataset.episode(row[start].episode or "") for start in starts]
            for dataset, row in zip(datasets, rows, strict=True)
        ]
        write_video(path, film(episodes, starts), datasets[0].spec.rate)
    return bool(starts)
