import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from virtual_screen import virtual_screen, wait_for_title, xdotool

from worldsim.app import screen
from worldsim.app.settings import Preferences, world_to_open
from worldsim.recorders import Dataset
from worldsim.sim import make_env

WORLDSIM = Path(sys.executable).with_name("worldsim")


@pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")
def test_the_real_window_with_real_keys_and_mouse():
    def take(moves, ending):
        xdotool("key space")
        wait_for_title("^● pusht")
        xdotool(f"{moves} {ending}")
        wait_for_title("^pusht")

    with virtual_screen(), subprocess.Popen([WORLDSIM], stderr=subprocess.PIPE, text=True) as program:
        try:
            wait_for_title("^pusht")
            xdotool("mousemove 690 360")
            take("keydown d sleep 0.6 keyup d key BackSpace keydown w sleep 0.6 keyup w", "key Return")
            take("sleep 0.3", "key Escape r")
            take("mousedown 1 sleep 0.2 mousemove 600 300 sleep 1 mouseup 1", "key space")
            xdotool("key space")
            wait_for_title("^● pusht")
            time.sleep(1)
            loaded = Path(f"/proc/{program.pid}/maps").read_text()
        finally:
            program.terminate()  # in mid-take
        assert program.communicate(timeout=60)[1] == "" and program.returncode == 0
    assert "libtorch" not in loaded and "cv2" not in loaded

    episodes = Dataset("pusht-demos").all_episodes
    assert [(e.success, e.held == "recovered") for e in episodes] == [
        (True, False),
        (None, False),
        (None, True),
    ]
    by_keys, by_mouse, _ = episodes
    right, down = by_keys.read("action")[-1] - by_keys.read("state")[0]
    assert right > 0 > down and "mouse" in by_mouse.origin.driver
    assert by_keys.origin.seed != by_mouse.origin.seed
    world = make_env("pusht")
    seen, _ = world.reset(seed=by_keys.origin.seed)
    for action in by_keys.lead_in():
        seen = world.step(action)[0]
    for frame, action in zip(by_keys.pixels(), by_keys.read("action"), strict=True):
        assert np.array_equal(frame, seen["pixels"])
        seen = world.step(action)[0]


@pytest.mark.parametrize(
    "world, platform, message",
    [("nowhere", "offscreen", "no world called 'nowhere'"), ("pusht", "absent", "worldsim: Qt ")],
)
def test_what_stops_the_window_is_one_line(home, world, platform, message):
    environment = os.environ | {"QT_QPA_PLATFORM": platform}
    result = subprocess.run([WORLDSIM, "gui", world], env=environment, capture_output=True, text=True)
    assert result.returncode == 1 and message in result.stderr and result.stderr.count("\n") == 1
    assert not (home / "datasets").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks them")
def test_a_missing_library_gives_its_install_command(monkeypatch):
    monkeypatch.setattr(screen, "QT_LIBRARIES", {"libc.so.6": "libc6", "libabsent.so.9": "libabsent9"})
    assert screen.why_no_window().endswith("sudo apt install libabsent9")


@pytest.mark.parametrize("button", ["key:w", "W"])
def test_a_binding_that_no_key_could_press_is_named(home, button):
    home.mkdir()
    (home / "settings.json").write_text(json.dumps({"bindings": {button: "record"}}))
    assert f"{button!r} is not a button" in Preferences().problem


def test_a_folder_whose_name_is_not_utf_8_stops_nothing_else_from_being_remembered():
    preferences = Preferences()
    preferences.remember("pusht", "/caf\udce9")
    preferences.change(target=7)
    preferences.close()
    assert Preferences().now.target == 7


def test_the_last_world_is_opened_while_it_is_still_there(tmp_path):
    (folder := tmp_path / "mine").mkdir()
    preferences = Preferences()
    preferences.change(world=str(folder))
    preferences.close()
    assert world_to_open(None) == str(folder)
    folder.rmdir()
    assert world_to_open(None) == "pusht"
