from contextlib import closing

import pytest
from fake_servos import until
from fake_spacemouse import FakeSpaceMouse

from worldsim.app.devices.hotplug import spacemouse
from worldsim.recorders import WorldsimError


@pytest.fixture
def hid(monkeypatch):
    monkeypatch.setattr(spacemouse, "STALE_SECONDS", 60)
    return FakeSpaceMouse(monkeypatch)


@pytest.fixture
def finder(hid):
    with closing(spacemouse.SpaceMice()) as finder:
        yield finder


def test_the_newest_report_counts_in_the_operators_frame(hid, finder):
    [mouse] = until(finder.find)
    hid.push((-350, 350, 0))
    hid.push((350, -20, 500), (350, 0, 0))
    assert mouse.read().axes == {"x": 1, "y": 0, "z": -1, "roll": 0, "pitch": 1, "yaw": 0}
    hid.push((0, -350, 0), (0, -350, 350))
    assert mouse.read().axes == {"x": 0, "y": 1, "z": 0, "roll": 1, "pitch": 0, "yaw": -1}


def test_a_tap_counts_once_and_a_short_report_is_skipped(hid, finder):
    [mouse] = until(finder.find)
    hid.hold_buttons(0b10)
    hid.reports.append(b"\x03")
    hid.hold_buttons(0b01)
    assert mouse.read().buttons == {"spacemouse:0", "spacemouse:1"}
    assert mouse.read().buttons == {"spacemouse:0"}


def test_silence_is_stale_only_while_the_cap_is_pushed(hid, finder, monkeypatch):
    [mouse] = until(finder.find)
    hid.push((350, 0, 0))
    assert mouse.read().health == "fresh"
    monkeypatch.setattr(spacemouse, "STALE_SECONDS", -1)
    assert (mouse.read().health, mouse.read().axes) == ("stale", {})
    hid.push()
    assert mouse.read().health == "fresh"


def test_it_is_lost_when_unplugged_and_found_again(hid, finder):
    [mouse] = until(finder.find)
    assert finder.find_now() == []
    hid.plugged = False
    assert mouse.read().health == "lost"
    hid.plugged = True
    [again] = until(finder.find)
    assert (mouse.read().health, again.read().health) == ("lost", "fresh")


def test_one_that_may_not_be_opened_is_noted(hid, finder):
    hid.allowed = False
    assert finder.find_now() == []
    assert [model.name for model in finder.refused] == ["SpaceMouseCompact"]


def test_a_missing_hidapi_is_named(monkeypatch):
    monkeypatch.setattr("easyhid.easyhid.hidapi", object())
    with pytest.raises(WorldsimError, match="hidapi"):
        spacemouse.SpaceMice()
