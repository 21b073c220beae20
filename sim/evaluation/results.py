"""What an evaluation found, as `results.json` holds it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from worldsim.recorders.files import Record
from worldsim.sim.arrays import Array
from worldsim.sim.evaluation.replay import Source

HORIZONS = (1, 8, 16, 32, 64, 128, 192)
SCORED_STEP = 64
OF_WALKS = "revisit_psnr", "revisit_dinov2", "sharpness", "rotation_error", "translation_error"


class Metric(NamedTuple):
    title: str
    decimals: int
    better: Literal["higher", "lower"] = "higher"


METRICS = {
    "moving_iou": Metric("Overlap of moving things (IoU)", 3),
    "action_gain": Metric("Response to actions (dB)", 2),
    "psnr": Metric("PSNR (dB)", 2),
    "mse": Metric("MSE", 5, "lower"),
    "ssim": Metric("SSIM", 3),
    "uiqi": Metric("UIQI", 3),
    "dinov2": Metric("DINOv2 similarity", 3),
    "lpips": Metric("LPIPS", 3, "lower"),
    "revisit_psnr": Metric("Revisit PSNR (dB)", 2),
    "revisit_dinov2": Metric("Revisit DINOv2 similarity", 3),
    "sharpness": Metric("Sharpness", 0),
    "rotation_error": Metric("Pose error in rotation (°)", 2, "lower"),
    "translation_error": Metric("Pose error in translation", 3, "lower"),
}


class Curve(Record):
    """Entry i is for step i + 1, over the episodes that reach it. None: nothing was measured there."""

    mean: list[float | None]
    standard_error: list[float | None]
    overall: float | None  # the mean over every measured frame


class CameraResults(Record):
    curves: dict[str, dict[Source, Curve]]  # by the names in METRICS
    fid: dict[Source, float]


class EpisodeResult(Record):
    number: int
    id: str
    task: str
    steps: int
    psnr: float  # over its steps and cameras


class LeftOut(Record):
    number: int
    id: str
    reason: str


class Results(Record):
    format: Literal["worldsim-evaluation"] = "worldsim-evaluation"
    version: int = 1
    world: str
    weights: str | None
    dataset: str
    seed: int
    scorecard: dict[str, float]
    notes: list[str]
    refused: list[LeftOut]  # starts that the world would not take
    too_short: list[LeftOut]
    episodes: list[EpisodeResult]
    episodes_by_step: list[int]
    cameras: dict[str, CameraResults]

    def table(self, camera: str) -> list[list[str]]:
        """A camera's figures at the usual horizons. The first row is the header."""
        steps = horizons(len(self.episodes_by_step))
        return [
            ["Step", "", *map(str, steps), "All"],
            ["Episodes", "", *(str(self.episodes_by_step[step - 1]) for step in steps), ""],
            *self._rows(camera, steps),
        ]

    def _rows(self, camera: str, steps: list[int]) -> Iterator[list[str]]:
        for name, curves in self.cameras[camera].curves.items():
            title, decimals, _ = METRICS[name]
            for source, curve in curves.items():
                values = [*(curve.mean[step - 1] for step in steps), curve.overall]
                cells = ["-" if value is None else f"{value:.{decimals}f}" for value in values]
                yield [title * (source == "world"), source, *cells]
        for source, fid in self.cameras[camera].fid.items():
            yield ["FID" * (source == "world"), source, *["-"] * len(steps), f"{fid:.1f}"]


def horizons(longest: int) -> list[int]:
    return [*(step for step in HORIZONS if step < longest), longest]


def scorecard(cameras: dict[str, CameraResults], episodes_by_step: list[int]) -> dict[str, float]:
    step = min(SCORED_STEP, len(episodes_by_step))
    card = {}
    for camera, results in cameras.items():
        prefix = f"{camera}." * (len(cameras) > 1)
        for name in ("moving_iou", "psnr", "action_gain"):
            for source, curve in results.curves.get(name, {}).items():
                if source != "shuffled" and (value := curve.mean[step - 1]) is not None:
                    card[f"{prefix}{'frozen_' * (source == 'frozen')}{name}_{step}"] = round(value, 3)
        for name in OF_WALKS:
            for source, curve in results.curves.get(name, {}).items():
                if curve.overall is not None:
                    card[f"{prefix}{'true_' * (source == 'truth')}{name}"] = round(curve.overall, 3)
    return card | {"episodes": episodes_by_step[step - 1]}


class Tally:
    """Running sums for one curve, whose size does not depend on the number of episodes."""

    def __init__(self, steps: int) -> None:
        self._sums = np.zeros((3, steps))

    def add(self, values: Array) -> None:
        known = np.nan_to_num(values)
        self._sums[:, : len(values)] += [~np.isnan(values), known, known**2]

    def curve(self, steps: int) -> Curve:
        count, total, squares = self._sums[:, :steps]
        with np.errstate(invalid="ignore", divide="ignore"):
            mean, overall = total / count, total.sum() / count.sum()
            error = np.sqrt(np.maximum(squares / count - mean**2, 0) / (count - 1))
        return Curve(
            mean=list(map(_figure, mean)), standard_error=list(map(_figure, error)), overall=_figure(overall)
        )


def _figure(value: float) -> float | None:
    return float(f"{value:.6g}") if np.isfinite(value) else None
