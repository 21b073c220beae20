"""Each format is read here with plain libraries, not with our own readers."""

import json
import runpy
import shutil
import sys
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import MagicMock

import av
import h5py
import numpy as np
import painted
import pyarrow.parquet as pq
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal

from worldsim.exporters import export_dataset
from worldsim.exporters.clip import Clip, Reel
from worldsim.exporters.export import SECONDS_PER_FILE
from worldsim.exporters.lerobot.writing import require_exact_times
from worldsim.exporters.writers import zarr as zarr_writer
from worldsim.exporters.writers.lerobot import video_groups
from worldsim.recorders import WorldsimError
from worldsim.recorders.framing import Framing

NUMBERS = [list(range(12)), list(range(2005, 2025)), [3000], list(range(4000, 4014))]


@pytest.fixture
def edited():
    """With a removed middle episode, and a trimmed one."""
    dataset = painted.record("edited", [12, 9, 30, 1, 14])
    dataset.edit(dataset[1].id, removed=True)
    dataset.edit(dataset[1].id, rows=(5, 25))
    return dataset


def video_frames(path):
    with av.open(path) as video:
        return {round(f.time, 4): (f.to_ndarray(format="rgb24"), f.key_frame) for f in video.decode(video=0)}


@pytest.mark.parametrize("video", ["h264", "av1", "lossless"])
def test_lerobot_pictures_sit_beside_their_own_actions(edited, video):
    root = export_dataset(edited, "lerobot", video=video, seconds_per_file=2.2).path
    info = json.loads((root / "meta/info.json").read_text())
    rows = pq.read_table(root / "data").to_pylist()
    episodes = pq.read_table(root / "meta/episodes").to_pylist()
    tasks = pq.read_table(root / "meta/tasks.parquet")["task"].to_pylist()
    assert [row["index"] for row in rows] == list(range(info["total_frames"]))
    assert len(list(root.glob("videos/*.top/*/*.mp4"))) == 3
    for episode, numbers in zip(episodes, NUMBERS, strict=True):
        own = rows[episode["dataset_from_index"] : episode["dataset_to_index"]]
        assert_array_equal([row["action"] for row in own], painted.action_of(numbers))
        assert_array_equal([row["observation.state"] for row in own], painted.state_of(numbers))
        assert {tasks[row["task_index"]] for row in own} == {painted.task_of(numbers[0] // 1000)}
        for camera, key in enumerate(["observation.images.top", "observation.images.wrist"]):
            at = {name: episode[f"videos/{key}/{name}"] for name in ("chunk_index", "file_index")}
            frames = video_frames(root / info["video_path"].format(video_key=key, **at))
            found = [frames[round(episode[f"videos/{key}/from_timestamp"] + r["timestamp"], 4)] for r in own]
            assert [painted.shown(frame) for frame, _ in found] == [(n, camera) for n in numbers]
            assert found[0][1] or video == "av1", "an episode starts on a key frame"


def test_a_large_export_has_few_enough_videos_for_lerobot_to_keep_open():
    dataset = painted.record("one", [1], {"top": (96, 96)})
    reel = Reel(dataset.spec, [replace(Clip.of(dataset[0]), length=320)] * 1000)
    assert 4 <= len(video_groups(reel, SECONDS_PER_FILE)) <= 100


def test_lerobot_statistics_are_exact_and_names_carry_through(edited):
    root = export_dataset(edited, "lerobot").path
    stats, actions = json.loads((root / "meta/stats.json").read_text()), painted.action_of(np.hstack(NUMBERS))
    for name in ("min", "max", "mean", "std"):
        assert_allclose(stats["action"][name], getattr(actions.astype(float), name)(axis=0))
    for name, share in (("q01", 0.01), ("q50", 0.5), ("q99", 0.99)):
        assert_allclose(stats["action"][name], np.quantile(actions.astype(float), share, axis=0))
    frames = np.array([painted.paint(number, (32, 48), 1) for number in np.hstack(NUMBERS)]) / 255
    for name in ("min", "max", "mean", "std"):
        expected = getattr(frames, name)((0, 1, 2))[:, None, None]
        assert_allclose(stats["observation.images.wrist"][name], expected, atol=0.01)
    info = json.loads((root / "meta/info.json").read_text())
    assert (info["robot_type"], info["features"]["action"]["names"]) == (
        "arm",
        ["joint0", "joint1", "joint2"],
    )
    assert "joint0 (rad)" in (root / "README.md").read_text(encoding="utf-8")


def test_lerobot_v21_pictures_sit_beside_their_own_actions(edited):
    root = export_dataset(edited, "lerobot-v2.1").path
    for index, numbers in enumerate(NUMBERS):
        table = pq.read_table(root / f"data/chunk-000/episode_{index:06d}.parquet")
        assert_array_equal(table["action"].to_pylist(), painted.action_of(numbers))
        frames = video_frames(root / f"videos/chunk-000/observation.images.wrist/episode_{index:06d}.mp4")
        found = [painted.shown(frames[round(time, 4)][0]) for time in table["timestamp"].to_pylist()]
        assert found == [(number, 1) for number in numbers]


@pytest.mark.parametrize(
    ("format", "rate", "minutes", "fits"),
    [("lerobot", 30, 34, True), ("lerobot", 30, 35, False), ("v2.1", 10, 20, True), ("v2.1", 30, 20, False)],
)
def test_an_episode_too_long_for_lerobots_time_stamps_is_refused(format, rate, minutes, fits):
    dataset = painted.record("long", [1], rate=rate)
    reel = Reel(dataset.spec, [replace(Clip.of(dataset[0]), length=rate * minutes * 60)])
    with nullcontext() if fits else pytest.raises(WorldsimError, match=r"cannot read more than .* Trim it"):
        require_exact_times(reel, by_step=format == "v2.1")


def test_the_openpi_kit_maps_an_item_to_the_models_inputs():
    dataset = painted.record("arm", [20, 30], {"wrist": (32, 48), "top": (32, 48)})
    kit = export_dataset(dataset, "lerobot-v2.1").path / "openpi"
    norms = json.loads((kit / "assets/worldsim/norm_stats.json").read_text())["norm_stats"]
    actions = np.concatenate([episode.read("action") for episode in dataset]).astype(float)
    assert_allclose(norms["actions"]["q99"], np.quantile(actions, 0.99, axis=0))
    assert_allclose(norms["state"]["mean"], -actions[:, :2].mean(axis=0))

    script = runpy.run_path(str(kit / "worldsim_openpi.py"))
    as_read = {
        name: np.moveaxis(painted.paint(7, (32, 48), i), 2, 0) / 255
        for i, name in enumerate(["wrist", "top"])
    }
    inputs = script["to_model"]({"images": as_read, "state": [1, 2], "actions": actions[:10], "prompt": "go"})
    assert painted.shown(inputs["image"]["base_0_rgb"]) == (7, 1)
    assert list(inputs["image_mask"].values()) == [True, True, False]
    assert inputs["actions"].shape == script["from_model"]({"actions": np.zeros((10, 32))})["actions"].shape


@pytest.mark.parametrize("cores, chunk", [(1, 100), (6, 5), (16, 1)])
def test_zarr_pictures_sit_beside_their_own_actions(edited, monkeypatch, cores, chunk):
    monkeypatch.setattr(zarr_writer, "CORES", cores)
    monkeypatch.setattr(zarr_writer, "CHUNK_BYTES", chunk * 32 * 48 * 3)
    path = export_dataset(edited, "zarr").path
    root, numbers = zarr.open_group(path, mode="r"), np.hstack(NUMBERS)
    assert root.metadata.zarr_format == 2
    assert root["meta/episode_ends"][:].tolist() == [12, 32, 33, 47]
    assert_array_equal(root["data/action"][:], painted.action_of(numbers))
    for camera, key in enumerate(["img", "img_wrist"]):
        assert_array_equal(root["data"][key][:], [painted.paint(n, (32, 48), camera) for n in numbers])


def test_the_diffusion_policy_kit_gives_windows_within_one_episode(edited, monkeypatch):
    kit = export_dataset(edited, "zarr").path / "training"
    trainer = MagicMock(BaseImageDataset=object, BaseImageRunner=object)
    for module in ("common.normalize_util", "dataset.base_dataset", "env_runner.base_image_runner"):
        monkeypatch.setitem(sys.modules, f"diffusion_policy.{module}", trainer)
    monkeypatch.setitem(sys.modules, "diffusion_policy.model.common.normalizer", trainer)
    script = SimpleNamespace(**runpy.run_path(str(kit / "worldsim_task.py")))
    task = json.loads((kit / "task/worldsim.yaml").read_text(encoding="utf-8").partition("\n")[2])["task"]
    dataset, seen = script.ExportDataset(horizon=16, n_obs_steps=2, n_action_steps=8), set()
    for item in [*dataset, *dataset.get_validation_dataset()]:
        shapes = {key: list(values.shape[1:]) for key, values in item["obs"].items()}
        assert shapes == {key: meta["shape"] for key, meta in task["shape_meta"]["obs"].items()}
        numbers = [int(number) for number in item["action"][:, 0]]
        pictures = item["obs"]["img_wrist"].permute(0, 2, 3, 1).numpy() * 255
        assert [painted.shown(picture) for picture in pictures] == [(n, 1) for n in numbers[:2]]
        assert len({number // 1000 for number in numbers}) == 1
        seen.update(numbers)
    assert seen == set(np.hstack(NUMBERS))


def test_act_gets_equal_lengths_and_the_user_is_told():
    export = export_dataset(painted.record("uneven", [37, 80, 200]), "hdf5")
    assert "2 of 3 episodes were padded to 200 steps" in export.notes[0]
    for index, length in enumerate([37, 80, 200]):
        numbers = 1000 * index + np.minimum(np.arange(200), length - 1)
        with h5py.File(export.path / f"episode_{index}.hdf5") as file:
            assert file.attrs["sim"] and file["is_pad"][:].sum() == 200 - length
            assert_array_equal(file["action"], painted.action_of(numbers), strict=True)
            assert_array_equal(file["observations/qpos"], painted.state_of(numbers), strict=True)
            assert file["observations/qvel"].shape == (200, 2)
            assert_array_equal(
                file["observations/images/wrist"], [painted.paint(n, (32, 48), 1) for n in numbers]
            )


@pytest.mark.parametrize(
    "framing, part",
    [({}, np.s_[:]), ({"rate": 5}, np.s_[::2]), ({"crop": ["8,4,16,16"]}, np.s_[:, 4:20, 8:24])],
)
def test_act_gets_the_stored_pictures_only_where_they_are_unchanged(edited, framing, part):
    export = export_dataset(edited, "hdf5", framing=Framing.parse(**framing))
    with h5py.File(export.path / "episode_1.hdf5") as file:
        pictures = np.array([painted.paint(n, (32, 48), 1) for n in NUMBERS[1]])
        assert_array_equal(file["observations/images/wrist"][:], pictures[part])


def test_act_refuses_padding_that_would_swamp_the_data_or_the_disk(monkeypatch):
    dataset = painted.record("uneven", [200, *[1] * 10])
    with pytest.raises(WorldsimError, match=r"200 steps of uneven/.* over 10 times as long"):
        export_dataset(dataset, "hdf5")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(WorldsimError, match=r"needs about .* GB free"):
        export_dataset(dataset, "hdf5", episodes=[0, 1])


def test_act_needs_cameras_of_one_size():
    dataset = painted.record("mixed", [3], {"top": (32, 48), "wrist": (16, 16)})
    with pytest.raises(WorldsimError, match=r"one size.*--size"):
        export_dataset(dataset, "hdf5")
    assert export_dataset(dataset, "hdf5", framing=Framing.parse(size="16x16")).episodes == 1
