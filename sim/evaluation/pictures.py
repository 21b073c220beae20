"""The report's plots and videos."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from worldsim.recorders.files import whole_file
from worldsim.recorders.spec import Frame
from worldsim.sim.evaluation.replay import Film
from worldsim.sim.evaluation.results import METRICS, CameraResults
from worldsim.sim.particles.sight import things

LINES = {
    "world": ("world", "#1f6fd0", "-"),
    "frozen": ("frozen frame", "#666666", "--"),
    "shuffled": ("shuffled actions", "#d9730d", ":"),
    "truth": ("true frames", "#2b8a3e", "--"),
}
COLUMNS = 3
PANEL = 256  # smaller pictures are enlarged to at least this width
STRIP, GAP, INK = 28, 4, 32
# Neither, the truth alone, the world alone, both. The report's text names these colours.
OVERLAP_COLOURS = np.array([[0, 0, 0], [240, 150, 40], [60, 140, 240], [235, 235, 235]], np.uint8)


def write_plots(path: Path, camera: CameraResults) -> None:
    rows = -(-len(camera.curves) // COLUMNS)
    figure = Figure((3.8 * COLUMNS, 2.8 * rows + 0.3), layout="constrained")
    legend = {}
    for index, (name, curves) in enumerate(camera.curves.items(), 1):
        axes, metric = figure.add_subplot(rows, COLUMNS, index), METRICS[name]
        for source, curve in curves.items():
            label, colour, style = LINES[source]
            mean, error = np.array([curve.mean, curve.standard_error], float)
            known = np.flatnonzero(~np.isnan(mean))
            marker = "o" if len(known) < 16 else ""
            (legend[label],) = axes.plot(known + 1, mean[known], style, color=colour, marker=marker, ms=3)
            band = (mean - error)[known], (mean + error)[known]
            axes.fill_between(known + 1, *band, color=colour, alpha=0.15, linewidth=0)
        axes.set_title(metric.title, loc="left", fontsize=11)
        axes.set(xlabel="step", ylabel=f"{metric.better} is better", xlim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        if name == "moving_iou":
            axes.set_ylim(0, 1.02)
        if name == "action_gain":  # what a world that ignores its actions gets
            axes.axhline(0, color=LINES["frozen"][1], linestyle="--")
    figure.legend(legend.values(), legend, loc="outside upper right", ncols=len(legend), frameon=False)
    with whole_file(path) as draft:
        figure.savefig(draft, format="svg")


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


def panel(title: str, frame: Frame) -> Frame:
    scale = -(-PANEL // frame.shape[1])
    large = frame.repeat(scale, axis=0).repeat(scale, axis=1)
    panel = np.pad(large, ((STRIP, GAP), (GAP, GAP), (0, 0)), constant_values=INK)
    cv2.putText(panel, title, (GAP + 2, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (235, 235, 235), 1, cv2.LINE_AA)
    return panel
