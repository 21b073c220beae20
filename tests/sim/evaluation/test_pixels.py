"""The picture measures against their definitions, worked out window by window."""

import math
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from worldsim.sim.evaluation.pixels import mse, overlap, psnr, ssim, uiqi


@st.composite
def pairs(draw):
    """A picture with flat and black parts, and a partly spoiled copy."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(11, 20)), draw(st.integers(11, 24)), 3
    first = rng.integers(256, size=shape)
    second = first + rng.normal(0, draw(st.sampled_from([1, 20, 200])), shape)
    first[:9, :9], second[:9, :10] = (draw(st.sampled_from([0, 1, 77, 255])) for _ in range(2))
    return first.astype(np.uint8), second.clip(0, 255).astype(np.uint8)


def window_moments(first, second, weights):
    xs, ys = (
        sliding_window_view(picture.astype(float), weights.shape, (0, 1)).reshape(-1, weights.size)
        for picture in (first, second)
    )
    weights = weights.ravel() / weights.sum()
    for x, y in zip(xs, ys, strict=True):
        mx, my = weights @ x, weights @ y
        yield mx, my, weights @ (x - mx) ** 2, weights @ (y - my) ** 2, weights @ ((x - mx) * (y - my))


@given(pairs())
def test_ssim_is_its_definition(pair):
    bell, c1, c2 = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2)), 2.55**2, 7.65**2
    indices = [
        (2 * mx * my + c1) * (2 * cov + c2) / ((mx**2 + my**2 + c1) * (vx + vy + c2))
        for mx, my, vx, vy, cov in window_moments(*pair, np.outer(bell, bell))
    ]
    assert ssim(*pair) == pytest.approx(np.mean(indices), abs=1e-7)


@given(pairs())
def test_uiqi_is_its_definition(pair):
    def index(mx, my, vx, vy, cov):
        if vx + vy:
            return 4 * cov * mx * my / ((vx + vy) * (mx**2 + my**2))
        return 2 * mx * my / (mx**2 + my**2) if mx or my else 1

    indices = [index(*moments) for moments in window_moments(*pair, np.ones((8, 8)))]
    assert uiqi(*pair) == pytest.approx(np.mean(indices), abs=1e-9)


@given(pairs())
def test_mse_and_psnr_are_their_definitions(pair):
    error = np.mean((pair[0] / 255 - pair[1] / 255) ** 2)
    assert mse(*pair) == pytest.approx(error)
    assert psnr(*pair) == pytest.approx(10 * math.log10(1 / error))


@given(st.lists(st.tuples(st.integers(0, 209), st.integers(0, 29), st.integers(0, 2)), max_size=4))
def test_skipping_the_equal_parts_of_a_tall_picture_changes_nothing(spots):
    first = np.random.default_rng(0).integers(256, size=(210, 30, 3), dtype=np.uint8)
    second = first.copy()
    for spot in spots:
        second[spot] ^= 128
    quick = ssim(first, second), uiqi(first, second)
    with patch("worldsim.sim.evaluation.pixels._differing", return_value=[np.s_[:, :]]):
        assert quick == pytest.approx((ssim(first, second), uiqi(first, second)), abs=1e-12)


def test_equal_pictures_get_the_best_finite_figures():
    picture = np.zeros((16, 24, 3), np.uint8)
    picture[4:9, 12:] = 200
    figures = [metric(picture, picture) for metric in (mse, psnr, ssim, uiqi)]
    assert figures == pytest.approx([0, 58.13, 1, 1], abs=1e-3)


def test_what_cannot_be_measured_is_nan():
    small, empty = np.zeros((7, 30, 3), np.uint8), np.zeros(4, bool)
    assert np.isnan([ssim(small, small), uiqi(small, small), overlap(empty, empty)]).all()
    assert overlap(np.array([1, 1, 0, 0], bool), np.array([0, 1, 1, 0], bool)) == 1 / 3
