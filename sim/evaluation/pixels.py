"""How alike two pictures are. Each measure takes two uint8 frames, and averages over their channels."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array

LEAST_MSE = 0.1 / 255**2  # so that equal pictures get a PSNR that can be averaged: 58.1 dB
SSIM_WINDOW, SSIM_SIGMA, SSIM_C1, SSIM_C2 = 11, 1.5, (0.01 * 255) ** 2, (0.03 * 255) ** 2
UIQI_WINDOW = 8
BAND = 96  # rows of windows at a time, so that a large picture's sums stay in the processor's cache


def mse(first: Frame, second: Frame) -> float:
    """For pixels from 0 to 1."""
    return cv2.norm(first, second, cv2.NORM_L2SQR) / first.size / 255**2


def psnr(first: Frame, second: Frame) -> float:
    return -10 * math.log10(max(mse(first, second), LEAST_MSE))


def ssim(first: Frame, second: Frame) -> float:
    """Wang, Bovik, Sheikh and Simoncelli (2004). NaN for a picture smaller than the window."""

    def mean(values: Array) -> Array:
        return cv2.GaussianBlur(values, (SSIM_WINDOW, SSIM_WINDOW), SSIM_SIGMA)

    def index(agreement: Array, level: Array, covariance: Array, variance: Array) -> Array:
        return (agreement + SSIM_C1) * (covariance + SSIM_C2) / ((level + SSIM_C1) * (variance + SSIM_C2))

    return _over_windows(first, second, SSIM_WINDOW, mean, index)


def uiqi(first: Frame, second: Frame) -> float:
    """Wang and Bovik (2002). Two flat windows are judged by level alone, and two black ones agree."""

    # Sums of whole numbers over 64 are exact in float64, so a flat window's variance is exactly 0.
    def mean(values: Array) -> Array:
        return cv2.blur(values, (UIQI_WINDOW, UIQI_WINDOW))

    def index(agreement: Array, level: Array, covariance: Array, variance: Array) -> Array:
        return np.asarray(_ratio(agreement, level) * _ratio(covariance, variance))

    return _over_windows(first, second, UIQI_WINDOW, mean, index)


def sharpness(frame: Frame) -> float:
    """The variance of the Laplacian of one picture's grey levels."""
    return float(cv2.Laplacian(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.CV_64F).var())


def overlap(first: Array, second: Array) -> float:
    """Intersection over union of two masks. NaN where both are empty."""
    union = np.count_nonzero(first | second)
    return float(np.count_nonzero(first & second) / union) if union else math.nan


def _over_windows(
    first: Frame, second: Frame, window: int, mean: Callable[[Array], Array], index: Callable[..., Array]
) -> float:
    """An index's mean over the windows that lie wholly in the picture. It is 1 where the two are equal."""
    down, across = (side - window + 1 for side in first.shape[:2])
    if min(down, across) < 1:
        return math.nan
    inside, shortfall = slice(window // 2, -((window - 1) // 2)), 0.0
    for part in _differing(first, second, window):
        values = index(*_moments(first[part], second[part], mean))[inside, inside]
        shortfall += values.size - float(values.sum())
    return float(1 - shortfall / (down * across * 3))


def _differing(first: Frame, second: Frame, window: int) -> Iterator[tuple[slice, slice]]:
    """Parts that hold once each window in which the two differ."""
    changes, reach = cv2.absdiff(first, second).reshape(len(first), -1), window - 1
    for top in range(0, len(first) - reach, BAND):
        x, y, width, height = cv2.boundingRect(changes[top : top + BAND + reach])
        if width:
            rows = slice(top + max(y - reach, 0), top + min(y + height, BAND) + reach)
            yield rows, slice(max(x // 3 - reach, 0), (x + width - 1) // 3 + window)


def _moments(first: Frame, second: Frame, mean: Callable[[Array], Array]) -> tuple[Array, ...]:
    """By window: twice the means' product, their squares' sum, twice the covariance, the variances' sum."""
    x, y = first.astype(np.float64), second.astype(np.float64)
    mean_x, mean_y = mean(x), mean(y)
    agreement, level = 2 * mean_x * mean_y, mean_x**2 + mean_y**2
    return agreement, level, mean(2 * x * y) - agreement, mean(x * x + y * y) - level


def _ratio(above: Array, below: Array) -> Array:
    return np.asarray(np.divide(above, below, out=np.ones_like(above), where=below > 0))
