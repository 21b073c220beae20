import math
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from virtual_pad import BUTTONS, VirtualPad

from worldsim.app.devices.dead_zone import without_dead_zone
from worldsim.app.devices.hotplug.gamepad import Gamepads


@pytest.fixture
def finder():
    with closing(Gamepads()) as finder:
        finder.find()  # real pads, if there are any
        yield finder


@pytest.fixture
def plugged(finder):
    with VirtualPad() as pad:
        [device] = finder.find()
        yield pad, device


def test_sticks_and_triggers_give_analogue_speeds(plugged):
    pad, device = plugged
    pad.move(leftx=0.1, lefty=-0.1, rightx=-0.14, lefttrigger=0.03)
    assert not any(device.read().axes.values())
    pad.move(leftx=0.575, lefty=0, rightx=0, righty=-1, lefttrigger=1)
    assert device.read().axes == pytest.approx({"x": 0.5, "y": 0, "z": -1, "x2": 0, "y2": 1}, abs=1e-3)


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_the_dead_zone_keeps_the_direction_and_never_gives_more_than_full_speed(x, y):
    new_x, new_y = without_dead_zone(0.15, x, y)
    assert math.hypot(new_x, new_y) == pytest.approx(min(max(math.hypot(x, y) - 0.15, 0) / 0.85, 1))
    assert new_x * y == pytest.approx(new_y * x)
    assert new_x * x >= 0


def test_every_button_has_its_name_and_a_tap_between_readings_counts_once(plugged):
    pad, device = plugged
    for button in set(BUTTONS) - {"guide"}:
        pad.tap(button)
        assert device.read().buttons == {f"pad:{button}"}
        assert not device.read().buttons
    pad.press("x")
    assert device.read().buttons == device.read().buttons == {"pad:x"}


def test_pads_come_and_go_one_by_one(finder, plugged):
    first_pad, first = plugged
    with VirtualPad() as second_pad:
        [second] = finder.find()
        assert finder.find() == []
        second_pad.tap("a")
        assert (first.read().buttons, second.read().buttons) == (set(), {"pad:a"})
        first_pad.move(leftx=1)
        first_pad.unplug()
        assert (first.read().health, first.read().axes) == ("lost", {})
        with VirtualPad() as third_pad:
            [third] = finder.find()
            second_pad.move(leftx=1)
            third_pad.move(leftx=-1)
            assert (second.read().axes["x"], third.read().axes["x"]) == (1, -1)
            assert first.read().health == "lost"


def test_a_pad_that_was_there_first_is_found_by_each_new_finder():
    with VirtualPad() as pad:
        for _ in range(2):
            with closing(Gamepads()) as finder:
                device = finder.find()[-1]
                pad.move(leftx=1)
                assert device.read().axes["x"] == 1
            device.close()
            assert device.read().health == "lost"
