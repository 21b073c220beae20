"""The commands for worlds, as a person types them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import av
import pytest

from worldsim.exporters import export_dataset, import_dataset
from worldsim.recorders import Dataset, Recorder
from worldsim.sim import make_env
from worldsim.sim.catalogue import shipped_worlds
from worldsim.sim.scenes import SCENES


def worldsim(*arguments, **environment):
    screenless = {
        k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    }
    command = [sys.executable, "-c", "from worldsim.app.cli import main; main()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=screenless | environment)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_without_a_screen_it_records_exports_and_films():
    result = worldsim()
    first, *rest = result.stdout.splitlines()
    places = dict(line.split(": ", 1) for line in rest)
    assert "no screen" in first
    dataset = Dataset(places["Dataset"])
    assert {(episode.origin.world, episode.origin.driver) for episode in dataset} == {
        ("pusht", "scripted play")
    }
    info = json.loads(Path(places["LeRobot export"], "meta", "info.json").read_text())
    with av.open(places["Video"]) as video:
        assert len(list(video.decode(video=0))) == info["total_frames"] == sum(map(len, dataset))


def test_worlds_lists_scorecards():
    listed = {entry["name"]: entry for entry in json.loads(worldsim("worlds", "--json").stdout)}
    assert [*listed] == ["grasp", "pile", "pusht", "rope", "walk", *SCENES]
    pusht = listed["pusht"]
    assert pusht["scorecard"]["iou_64"] > pusht["scorecard"]["frozen_iou_64"]
    assert "iou_64" in worldsim("worlds").stdout


def test_bad_input_gets_one_line_and_changes_nothing(tmp_path):
    damaged = shutil.copytree(shipped_worlds()["pusht"], tmp_path / "damaged")
    (damaged / "weights.safetensors").write_bytes(b"not weights")
    before = sorted(tmp_path.rglob("*"))
    for cause, arguments in {
        "no world called 'pushy'": ("rollout", "pushy", "--dataset", "d"),
        "no world called 'rope?'": ("gui", "rope?"),
        "is damaged": ("rollout", damaged, "--dataset", "d"),
        "no policy": ("rollout", "pusht", "--policy", "demonstrator", "--dataset", "d"),
        "something other than a dataset": ("rollout", "pusht", "--dataset", damaged),
        "--episodes": ("rollout", "pusht", "--dataset", "d", "--episodes", "0"),
    }.items():
        result = worldsim(*arguments)
        assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
        assert cause in result.stderr
    assert sorted(tmp_path.rglob("*")) == before


def test_a_tilde_that_names_no_user_is_a_plain_letter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert worldsim("rollout", "pusht", "--dataset", "~old", "--episodes", 1, "--steps", 3).returncode == 0
    assert export_dataset("~old", "zarr", "~old-export").path == tmp_path / "~old-export"
    assert import_dataset("~old-export", "./~back").path == tmp_path / "~back"
    assert "There is no world called '~old'" in worldsim("gui", "~old").stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_without_a_screen_it_adds_no_scripted_play_to_demonstrations():
    world = make_env("physics:pusht")
    with Recorder("demos", world.data_spec) as recorder:
        seen, _ = world.reset(seed=0)
        recorder.start("Push.", world.origin.model_copy(update={"driver": "mouse"}))
        recorder.add(seen, [1, 2])
        recorder.save()
    result = worldsim("gui", "pusht", "--dataset", "demos")
    assert result.returncode == 1 and "There is no screen" in result.stderr
    assert len(Dataset("demos").all_episodes) == 1


def test_export_points_to_its_own_command():
    result = worldsim("export", "demos", "--format", "zarr")
    assert result.returncode == 1 and "worldsim-export" in result.stderr
