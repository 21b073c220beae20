"""Plots, and the captioned panels of videos."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from worldsim.recorders.files import whole_file
from worldsim.recorders.spec import Frame

PANEL = 256  # smaller pictures are enlarged to at least this width
STRIP, GAP, INK = 28, 4, (32, 32, 32)
# Names stay text: the browser draws any script, and a dollar sign starts no formula.
STYLE: Any = {"svg.fonttype": "none", "text.parse_math": False, "font.size": 10}


@contextmanager
def plotting(path: Path, width: float, height: float) -> Iterator[Figure]:
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        yield figure
        with whole_file(path) as draft:
            figure.savefig(draft, format="svg")


def tidy(axes: Axes) -> None:
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def panel(title: str, frame: Frame) -> Frame:
    scale = -(-PANEL // frame.shape[1])
    large = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST_EXACT)
    panel = cv2.copyMakeBorder(large, STRIP, GAP, GAP, GAP, cv2.BORDER_CONSTANT, value=INK)
    cv2.putText(panel, title, (GAP + 2, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (235, 235, 235), 1, cv2.LINE_AA)
    return np.asarray(panel, np.uint8)
