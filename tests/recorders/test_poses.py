import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from worldsim.recorders.poses import (
    Horizon,
    exponential,
    from_matrices,
    matrices,
    moved,
    twist_between,
    twists_along,
    usual_down,
)

ORIGIN = np.array([0, 0, 0, 0, 0, 0, 1.0])
twists = st.lists(st.floats(-1.7, 1.7), min_size=6, max_size=6).map(np.array)


def generator(twist):
    vx, vy, vz, wx, wy, wz = twist
    return np.array([[0, -wz, wy, vx], [wz, 0, -wx, vy], [-wy, wx, 0, vz], [0, 0, 0, 0]])


@given(twists, st.sampled_from([0, 1e-300, 1e-12, 1e-8, 1e-5, 1e-3, 1e-2, 1]))
def test_the_exponential_is_the_matrix_exponential_down_to_zero(twist, smallness):
    twist = twist * [1, 1, 1, smallness, smallness, smallness]
    assert np.abs(exponential(twist) - expm(generator(twist))).max() < 1e-12


@given(twists, twists)
def test_poses_compose_on_the_right_and_twists_are_found_again(first, second):
    start = moved(ORIGIN, first)
    end = moved(start, second)
    assert matrices(end) == pytest.approx(expm(generator(first)) @ expm(generator(second)), abs=1e-9)
    assert twist_between(start, end) == pytest.approx(second, abs=1e-8)


def test_x_is_right_y_is_down_and_z_is_forward():
    turned = moved(ORIGIN, [0, 0, 0, 0, np.pi / 2, 0])
    assert moved(turned, [0, 0, 1, 0, 0, 0])[:3] == pytest.approx([1, 0, 0])
    assert moved(moved(ORIGIN, [0, 0, 0, np.pi / 2, 0, 0]), [0, 0, 1, 0, 0, 0])[:3] == pytest.approx(
        [0, -1, 0]
    )


def test_no_error_piles_up_in_the_rotation():
    """One step mends whatever came before, so a million are no worse than the last."""
    pose = ORIGIN * 1.01
    for twist in np.random.default_rng(0).normal(0, 0.3, (2000, 6)):
        pose = moved(pose, twist)
        assert abs(np.linalg.norm(pose[3:]) - 1) < 1e-15


def test_a_path_of_many_turns_keeps_its_quaternions_continuous():
    path = from_matrices(exponential(np.outer(np.arange(60), [0, 0, 0.1, 0, 0.3, 0])))
    assert np.abs(np.diff(path[:, 3:], axis=0)).max() < 0.16
    assert twists_along(path) == pytest.approx(np.vstack([[[0, 0, 0.1, 0, 0.3, 0]] * 59, np.zeros(6)]))


@pytest.mark.parametrize("down", [(0, 1, 0), (0, 0, -1), (0, -1, 0), (0.6, 0, 0.8)])
def test_level_twists_never_roll_nor_climb_even_when_they_ask_too_much(down):
    horizon, rng, reach = Horizon(down), np.random.default_rng(0), np.array([0.1] * 3 + [0.3] * 3)
    path = [horizon.pose([0, 0, 0], 0.3, 0)]
    for _ in range(100):
        stride = rng.normal(0, 0.1, 3) * [1, 0, 1]
        twist = horizon.twist(path[-1], stride, rng.normal(0, 0.4), rng.uniform(-1, 0.3), reach)
        assert (np.abs(twist) <= reach).all()
        path.append(moved(path[-1], twist))
    assert np.abs(matrices(path)[:, :3, 0] @ down).max() < 1e-4
    assert np.abs(np.array(path)[:, :3] @ down).max() < 1e-3
    assert usual_down(path) == pytest.approx(down, abs=0.01)
