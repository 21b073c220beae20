"""The report's plots and videos."""

from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from pathlib import Path

import numpy as np

from worldsim.recorders import Episode
from worldsim.recorders.console import printable
from worldsim.recorders.spec import Frame
from worldsim.sim.ranking.results import Agreement, Measure, Ranking
from worldsim.sim.ranking.statistics import Estimate
from worldsim.sim.reports.pictures import panel, plotting, tidy

COLOURS = ("#1f6fd0", "#d9730d")  # of the first world and the second
LONGEST_NAME = 36
LONGEST_FILM = 1000  # frames; a longer rollout is shown sped up


def plot_rankings(path: Path, rankings: Sequence[Ranking]) -> None:
    names = [standing.policy for standing in rankings[0].standings]
    every: tuple[Measure, ...] = ("score", "success")
    measures = [measure for measure in every if any(r.estimates(measure) for r in rankings)] or every[1:]
    with plotting(path, 11, 1.2 + 0.34 * len(names)) as figure:
        panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
        for axes, measure in zip(panels, measures, strict=True):
            for index, ranking in enumerate(rankings):
                found = ranking.estimates(measure)
                rows = np.array([row for row, name in enumerate(names) if name in found], float)
                means, errors = _with_errors([found[name] for name in names if name in found])
                rows += 0.26 * (index - (len(rankings) - 1) / 2)
                label = _short(ranking.world)
                axes.errorbar(
                    means, rows, xerr=errors, fmt="o", ms=5, color=COLOURS[index], label=f" {label}"
                )
            axes.set_xlabel("best score of an episode" if measure == "score" else "share of successes")
            tidy(axes)
        panels[0].set_yticks(range(len(names)), [f"{n}  {_short(name)}" for n, name in enumerate(names, 1)])
        panels[0].set_ylim(len(names) - 0.4, -0.6)
        figure.legend(
            *panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
        )


def plot_agreement(path: Path, ranking: Ranking, agreement: Agreement) -> None:
    """Points bear their places in the ranking, since names would cover one another."""
    places = {standing.policy: place for place, standing in enumerate(ranking.standings, 1)}
    across, across_errors = _with_errors([point.reference for point in agreement.points])
    up, up_errors = _with_errors([point.world for point in agreement.points])
    with plotting(path, 6, 5.6) as figure:
        axes = figure.subplots()
        axes.errorbar(across, up, up_errors, across_errors, "o", ms=5, color=COLOURS[0], ecolor="#b9cdea")
        for point, x, y in zip(agreement.points, across, up, strict=True):
            axes.annotate(str(places[point.policy]), (x, y), (-4, 4), textcoords="offset points", ha="right")
        if agreement.bias is not None:
            limits = *axes.get_xlim(), *axes.get_ylim()
            span = min(limits), max(limits)
            axes.plot(span, span, "--", color="#666666", linewidth=1, zorder=0)
            axes.set(xlim=span, ylim=span, aspect="equal")
        axes.set_xlabel(f"{agreement.measure} in {_short(agreement.reference)}")
        axes.set_ylabel(f"{agreement.measure} in {_short(ranking.world)}")
        tidy(axes)


def film(rows: Sequence[Sequence[Episode]], starts: Sequence[int]) -> Iterator[Frame]:
    """A grid of rollouts, from their first camera. One that has ended rests on its last frame."""
    longest = max(episode.recorded for row in rows for episode in row)
    steps = range(0, longest, -(-longest // LONGEST_FILM))
    cells = [
        [_captioned(e.untrimmed(), start, steps) for e, start in zip(row, starts, strict=True)]
        for row in rows
    ]
    for _ in steps:
        yield np.vstack([np.hstack([next(cell) for cell in row]) for row in cells])


def _captioned(episode: Episode, start: int, steps: range) -> Iterator[Frame]:
    best = np.maximum.accumulate(episode.read("score"))
    scored, frames = bool(best.any()), islice(episode.frames(), 0, len(episode) - 1, steps.step)
    for step, frame in zip(steps[:-1], frames, strict=False):
        yield panel(f"Start {start}" + f", best {best[step]:.2f}" * scored, frame)
    outcome = {True: "success", False: "failure", None: "ended"}[episode.success]
    ending = f"Start {start}, {outcome}" + f" {best[-1]:.2f}" * scored
    yield from repeat(panel(ending, episode.pixels(start=len(episode) - 1)[0]))


def _with_errors(estimates: Sequence[Estimate]) -> tuple[np.ndarray, np.ndarray]:
    means, lows, highs = np.array([(e.mean, e.low, e.high) for e in estimates], float).reshape(-1, 3).T
    return means, np.nan_to_num([means - lows, highs - means]).clip(0)


def _short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_NAME else f"…{name[1 - LONGEST_NAME :]}"
