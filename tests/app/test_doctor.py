import json
import os
import subprocess
import sys
import time
from functools import partial
from importlib import metadata
from types import SimpleNamespace

import pytest
from fake_servos import lerobot_file
from fake_spacemouse import FakeSpaceMouse
from virtual_pad import VirtualPad

from worldsim.app.devices import leaders
from worldsim.app.doctor import checkup, hardware, software
from worldsim.recorders import video

linux = pytest.mark.skipif(sys.platform != "linux", reason="the fixes are those of Linux")


def doctor(*arguments, **environment):
    command = [sys.executable, "-c", "from worldsim.app.cli import main; main()", "doctor", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_a_sound_install_has_no_problem_and_nothing_is_written(home):
    result = doctor()
    assert (result.returncode, result.stderr) == (0, "")
    sound = {line.split()[1] for line in result.stdout.splitlines() if line.startswith("ok")}
    assert sound >= {"Libraries", "Window", "Accelerator", "Codecs"}
    assert result.stdout.endswith("No problems found.\n")
    assert not home.exists()


def test_each_broken_part_is_named_with_its_fix_and_hides_no_other(tmp_path):
    (tmp_path / "torch.py").write_text("import os; print('noise', flush=True); os._exit(7)")
    (tmp_path / "av.py").write_text("raise ImportError('no FFmpeg')")
    (tmp_path / "cv2.py").write_text("raise OSError('wrong architecture')")
    (tmp_path / "taken").write_text("")
    result = doctor(
        "--json", PYTHONPATH=str(tmp_path), QT_QPA_PLATFORM="none", WORLDSIM_HOME=str(tmp_path / "taken")
    )
    report = json.loads(result.stdout)
    problems = {f["subject"]: f"{f['detail']} {f['fix']}" for f in report if f["status"] == "problem"}
    assert (result.returncode, result.stderr) == (1, "")
    for subject, phrases in {
        "Libraries": ("wrong architecture", "opencv-python=="),
        "Folder": ("taken", "WORLDSIM_HOME"),
        "Window": ("QT_QPA_PLATFORM=none",),
        "Accelerator": ("exit code 7", "torch=="),
        "Codecs": ("no FFmpeg", "av=="),
    }.items():
        assert all(phrase in problems[subject] for phrase in phrases), problems[subject]
    assert {"Gamepads", "SpaceMouse", "Leader arms"} <= {finding["subject"] for finding in report}


def test_a_check_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr(checkup, "PATIENCE_SECONDS", 0.1)
    [finding] = checkup.run_apart(partial(time.sleep, 600), "the fix")
    assert (finding.status, finding.fix, "hung" in finding.detail) == ("problem", "the fix", True)


def test_missing_old_and_rival_packages(monkeypatch):
    needs = ["numpy>=999", "not-there>=1", "pygame", 'tool; extra == "dev"']
    installed = [*metadata.distributions(), SimpleNamespace(name="pygame_ce", version="2.5")]
    monkeypatch.setattr(metadata, "requires", lambda _: needs)
    monkeypatch.setattr(metadata, "distributions", lambda: installed)
    old, missing, rival = software.libraries()
    assert old.fix.endswith('install "numpy>=999"')
    assert missing.detail == "not-there is missing"
    assert "uninstall pygame-ce" in rival.fix


def test_a_missing_encoder_is_named(monkeypatch):
    monkeypatch.setitem(video.CODECS, "av1", video.CODECS["av1"]._replace(encoder="libnothing"))
    broken, rest = software.codecs()
    assert (broken.status, "libnothing" in broken.detail) == ("problem", True)
    assert (rest.status, "h264" in rest.detail, "av1" in rest.detail) == ("ok", True, False)


@linux
@pytest.mark.parametrize(
    ("answer", "cuda", "hidden", "fix"),
    [
        ("echo Card 9", None, False, "Install torch for CUDA"),
        ("echo Card 9", "13.0", True, "Unset it"),
        ("echo Card 9", "13.0", False, "Update the driver"),
        ("echo it has failed; exit 9", "13.0", False, "reinstall its driver"),
    ],
)
def test_a_gpu_that_torch_does_not_see_is_explained(tmp_path, monkeypatch, answer, cuda, hidden, fix):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{answer}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("torch.accelerator.current_accelerator", lambda **_: None)
    monkeypatch.setattr("torch.version.cuda", cuda)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    if not hidden:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    [finding] = software.accelerator()
    assert (finding.status, fix in finding.fix) == ("note", True)


def test_a_gpu_that_cannot_compute_is_a_problem(monkeypatch):
    import torch

    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("meta"))
    [finding] = software.accelerator()
    assert (finding.status, "cannot compute" in finding.detail) == ("problem", True)


def test_a_gamepad_is_listed():
    with VirtualPad():
        assert any(f.status == "ok" and "Virtual" in f.detail for f in hardware.gamepads())


@linux
def test_a_spacemouse_is_listed_or_gets_its_udev_rule(monkeypatch):
    hid = FakeSpaceMouse(monkeypatch)
    assert list(hardware.spacemice()) == [("ok", "SpaceMouseCompact", None)]
    hid.allowed = False
    [finding] = hardware.spacemice()
    assert (finding.status, 'KERNELS=="*:256F:*"' in finding.fix) == ("problem", True)


@linux
def test_ports_and_calibrations(tmp_path, monkeypatch):
    ports = [tmp_path / name for name in ("ttyACM0", "ttyUSB0", "ttyUSB1")]
    for port in ports[:2]:
        port.touch()
    (tmp_path / "sys" / "ttyUSB0").mkdir(parents=True)
    (tmp_path / "sys" / "ttyUSB0" / "latency_timer").write_text("16\n")
    monkeypatch.setattr(hardware, "USB_SERIAL", tmp_path / "sys")
    monkeypatch.setattr(leaders, "ports", lambda: list(map(str, ports)))
    monkeypatch.setenv("HF_LEROBOT_CALIBRATION", str(tmp_path))
    lerobot_file(tmp_path / "teleoperators" / "so_leader" / "good.json")
    lerobot_file(tmp_path / "teleoperators" / "koch_leader" / "bad.json", gripper={"id": 1})
    sound, slow, barred, good, bad = hardware.leader_arms()
    assert (sound.status, good.status) == ("ok", "ok")
    assert "latency_timer" in slow.fix
    assert "dialout" in barred.fix
    assert "bad.json have the same id" in bad.detail
