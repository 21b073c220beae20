"""Statistics of episodes and of a whole export, in LeRobot's shapes."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldsim.recorders.spec import Frame

Stats: TypeAlias = dict[str, list[Any]]
Histogram: TypeAlias = NDArray[np.int64]  # (channel, level)
QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
CAMERA_STATS = "min", "max", "mean", "std", *QUANTILES
SAMPLED_FRAMES = 32  # of each episode
SAMPLED_PIXELS = 2048  # of each of those frames


def vector_stats(values: NDArray[Any]) -> Stats:
    """Of (time, dimension) or (time,) values. The quantiles are exact."""
    ordered = np.sort(values.reshape(len(values), -1), axis=0).astype(np.float64)
    places = np.array(list(QUANTILES.values())) * (len(ordered) - 1)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    quantiles = below + (above - below) * (places % 1)[:, None]  # np.quantile, at a tenth of its overhead
    stats = {"min": ordered[0], "max": ordered[-1], "mean": ordered.mean(0), "std": ordered.std(0)}
    stats.update(zip(QUANTILES, quantiles, strict=True))
    return {name: value.tolist() for name, value in stats.items()} | {"count": [len(values)]}


def sampled(frames: Iterable[Frame], length: int, histogram: Histogram) -> Iterator[Frame]:
    """Pass an episode's frames on, and count a sample of their pixels into `histogram`."""
    rng, stride = np.random.default_rng(0), -(-length // SAMPLED_FRAMES)
    for row, frame in enumerate(frames):
        if row % stride == 0:
            pixels = frame.reshape(-1, 3)
            sample = pixels.take(rng.integers(len(pixels), size=SAMPLED_PIXELS), axis=0)
            counts = np.array([np.bincount(channel, minlength=256) for channel in sample.T])
            histogram += counts * min(stride, length - row)  # for the frames that this one stands for
        yield frame


def camera_levels(histogram: Histogram) -> NDArray[np.float64]:
    """(statistic, channel), from 0 to 1, in the order of CAMERA_STATS."""
    levels, shares = np.arange(256) / 255, histogram / histogram.sum(1, keepdims=True)
    mean, seen, running = shares @ levels, histogram > 0, shares.cumsum(1)
    least, most = levels[seen.argmax(1)], levels[255 - seen[:, ::-1].argmax(1)]
    deviation = np.sqrt((shares * (levels - mean[:, None]) ** 2).sum(1))
    quantiles = (levels[(running >= share).argmax(1)] for share in QUANTILES.values())
    return np.array([least, most, mean, deviation, *quantiles])


def camera_stats(levels: NDArray[np.float64], length: int) -> Stats:
    return dict(zip(CAMERA_STATS, levels[..., None, None].tolist(), strict=True)) | {"count": [length]}


class Spools:
    """Keeps every value on the disk, so that exact statistics need only one dimension in memory at a time."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (closed on exit)
        self._lengths: list[int] = []
        self._keys: list[str] = []  # the feature of each dimension

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, columns: Mapping[str, NDArray[Any]]) -> None:
        """One episode's features."""
        by_dimension = {key: values.reshape(len(values), -1).T for key, values in columns.items()}
        self._keys = [key for key, dimensions in by_dimension.items() for _ in dimensions]
        block = np.concatenate(list(by_dimension.values()), dtype=np.float64)
        self._file.write(block.tobytes())
        self._lengths.append(block.shape[1])

    def stats(self) -> dict[str, Stats]:
        stats: dict[str, Stats] = {key: defaultdict(list) for key in self._keys}
        for index, key in enumerate(self._keys):
            for name, value in vector_stats(self._dimension(index)).items():
                stats[key][name] = value if name == "count" else stats[key][name] + value
        return stats

    def _dimension(self, index: int) -> NDArray[np.float64]:
        values, start = np.empty(sum(self._lengths)), 0
        for length in self._lengths:
            self._file.seek((start * len(self._keys) + index * length) * 8)
            values[start : start + length] = np.frombuffer(self._file.read(length * 8))
            start += length
        return values
