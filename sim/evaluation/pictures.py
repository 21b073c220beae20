"""The report's plots and videos."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from worldsim.recorders.spec import Frame
from worldsim.sim.evaluation.replay import Film, Source
from worldsim.sim.evaluation.results import METRICS, CameraResults, Curve
from worldsim.sim.particles.sight import things
from worldsim.sim.reports.pictures import panel, plotting, tidy

LINES = {
    "world": ("world", "#1f6fd0", "-"),
    "frozen": ("frozen frame", "#666666", "--"),
    "shuffled": ("shuffled actions", "#d9730d", ":"),
    "truth": ("true frames", "#2b8a3e", "--"),
}
COLUMNS = 3
# Neither, the truth alone, the world alone, both. The report's text names these colours.
OVERLAP_COLOURS = np.array([[0, 0, 0], [240, 150, 40], [60, 140, 240], [235, 235, 235]], np.uint8)


def write_plots(path: Path, camera: CameraResults) -> None:
    rows = -(-len(camera.curves) // COLUMNS)
    with plotting(path, 3.8 * COLUMNS, 2.8 * rows + 0.3) as figure:
        legend: dict[str, Line2D] = {}
        for index, (name, curves) in enumerate(camera.curves.items(), 1):
            legend |= _plot(figure.add_subplot(rows, COLUMNS, index), name, curves)
        figure.legend(legend.values(), legend, loc="outside upper right", ncols=len(legend), frameon=False)


def side_by_side(film: Film, background: Frame | None) -> Iterator[Frame]:
    for step, (truth, world, shuffled) in enumerate(zip(film.truth, film.world, film.shuffled, strict=True)):
        panels = {f"Truth, step {step}": truth, "World": world, "Shuffled actions": shuffled}
        if film.back is not None:
            panels["World, coming back"] = film.back[-1 - step] if step < len(film.back) - 1 else world
        if background is not None:
            panels["Moving things"] = OVERLAP_COLOURS[
                things(truth, background) + 2 * things(world, background)
            ]
        yield np.hstack([panel(title, frame) for title, frame in panels.items()])


def _plot(axes: Axes, name: str, curves: dict[Source, Curve]) -> dict[str, Line2D]:
    """Returns the lines by their labels."""
    metric, lines = METRICS[name], {}
    for source, curve in curves.items():
        label, colour, style = LINES[source]
        mean, error = np.array([curve.mean, curve.standard_error], float)
        known = np.flatnonzero(~np.isnan(mean))
        marker = "o" if len(known) < 16 else ""
        (lines[label],) = axes.plot(known + 1, mean[known], style, color=colour, marker=marker, ms=3)
        band = (mean - error)[known], (mean + error)[known]
        axes.fill_between(known + 1, *band, color=colour, alpha=0.15, linewidth=0)
    axes.set_title(metric.title, loc="left", fontsize=11)
    axes.set(xlabel="step", ylabel=f"{metric.better} is better", xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    tidy(axes)
    if name == "moving_iou":
        axes.set_ylim(0, 1.02)
    if name == "action_gain":  # what a world that ignores its actions gets
        axes.axhline(0, color=LINES["frozen"][1], linestyle="--")
    return lines
