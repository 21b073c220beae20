import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import cv2
import h5py
import numpy as np
import painted
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr
from numpy.testing import assert_array_equal

from worldsim.exporters import export_dataset, import_dataset
from worldsim.exporters.formats import FORMATS
from worldsim.recorders import Dataset, WorldsimError
from worldsim.recorders.framing import Framing

STEPS = np.arange(9)


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def pictures(size=(32, 48), numbers=STEPS):
    return np.array([painted.paint(number, size) for number in numbers])


def assert_aligned(episode, numbers=STEPS):
    assert episode.read("action")[:, 0].tolist() == list(numbers)
    assert [painted.shown(frame)[0] for frame in episode.frames()] == list(numbers)


def write_hdf5(path, arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(arrays)


def write_act(path, numbers=STEPS, **changes):
    arrays = {"action": painted.action_of(numbers), "observations/qpos": painted.state_of(numbers)}
    write_hdf5(path, arrays | {"observations/images/high": pictures(numbers=numbers)} | changes)


def write_zarr(path, ends=(4, 9), **changes):
    root = zarr.create_group(path, zarr_format=2)
    arrays = {"img": pictures(), "state": painted.state_of(STEPS, 5), "action": painted.action_of(STEPS)}
    for key, values in (arrays | changes).items():
        root.create_array(f"data/{key}", data=values, chunks=(3, *values.shape[1:]))
    root.create_array("meta/episode_ends", data=np.array(ends))
    return path


@pytest.mark.parametrize(("state", "action"), [(2, 3), (0, 1)])
@pytest.mark.parametrize("format", FORMATS)
def test_an_export_comes_back_whole(format, state, action):
    cameras = {"wrist": (33, 47), "top": (33, 47), "side": (33, 47)}
    source = painted.record("source", [7, 1, 12], cameras, state, action)
    export = export_dataset(source, format, video="lossless", seconds_per_file=0.9).path
    before = tree(export)
    back = Dataset(import_dataset(export, "back").path)
    assert back.spec == source.spec and tree(export) == before
    for old, new in zip(source, back, strict=True):
        assert (new.task, new.success, new.origin.kind) == (old.task, old.success, "learned")
        for column in ("state", "action", "score"):
            assert_array_equal(new.read(column), old.read(column), strict=True)
        for camera in cameras:
            assert_array_equal(new.pixels(camera), old.pixels(camera))


def test_a_zipped_export_keeps_its_rate_and_labels(tmp_path):
    source = painted.record("source", [3, 4])
    archive = shutil.make_archive(tmp_path / "zipped", "zip", export_dataset(source, "zarr").path)
    back = Dataset(import_dataset(archive, "back").path)
    assert back.spec == source.spec and [episode.success for episode in back] == [True, False]


@pytest.mark.parametrize("scale", [1, 255])
@pytest.mark.parametrize("inside", [None, "replay.zarr"])
def test_zipped_zarr_with_float_pixels(tmp_path, scale, inside):
    source = write_zarr(
        tmp_path / "replay.zarr", img=(pictures() / scale).astype("f4"), keypoint=np.ones((9, 2))
    )
    archive = shutil.make_archive(tmp_path / "replay", "zip", tmp_path if inside else source, inside)
    with pytest.raises(WorldsimError, match="--fps"):
        import_dataset(archive, "real")
    result = import_dataset(archive, "real", 10, state=[0, 1], task="push")
    dataset = Dataset("real")
    assert result.notes == ("Left out: keypoint.",) and dataset[1].task == "push"
    assert_array_equal(np.concatenate([episode.pixels() for episode in dataset]), pictures())
    assert_array_equal(dataset[1].read("state"), painted.state_of(STEPS[4:]))
    assert [(d.low, d.high) for d in dataset.spec.state] == [(-8, 0), (-8.25, -0.25)]


def jpeg_rows(frames):
    encoded = [cv2.imencode(".jpg", frame)[1] for frame in frames]  # RGB as if it were BGR, as ALOHA does
    return np.array([np.pad(data, (0, 3000 - len(data))) for data in encoded])


def test_mobile_aloha_keeps_its_colours_its_base_and_its_order(tmp_path):
    for number in (10, 2):
        steps = STEPS + number
        changes = {
            "observations/images/high": jpeg_rows(pictures(numbers=steps)),
            "base_action": np.ones((9, 2)),
        }
        write_act(tmp_path / f"aloha/episode_{number}.hdf5", steps, **changes)
    (tmp_path / "aloha/._episode_2.hdf5").write_text("left by a Mac")
    dataset = Dataset(import_dataset(tmp_path / "aloha", "real", 50).path)
    assert_aligned(dataset[0], STEPS + 2)
    assert dataset[1].read("action")[0].tolist() == [10, 10.25, 10.5, 1, 1]


def test_simulated_play_data(tmp_path):
    tips = np.zeros((9, 2, 4, 4))
    tips[:, :, :2, 3] = painted.state_of(STEPS, 4).reshape(9, 2, 2)
    arrays = {"obs/images/top_pov": pictures(), "action": painted.action_of(STEPS, 4), "obs/ee_pos": tips}
    for name in ("train/episode_3.hdf5", "val/episode_0.hdf5"):
        write_hdf5(tmp_path / "play" / name, arrays | {"obs/joint_pos": np.ones((9, 14)), "env_state": tips})
    dataset = Dataset(import_dataset(tmp_path / "play", "play", 10).path)
    assert [episode.origin.kind for episode in dataset] == ["physics", "physics"]
    assert_aligned(dataset[1])
    assert_array_equal(dataset[0].read("state"), painted.state_of(STEPS, 4))


def test_real_play_data_says_its_rate_and_is_reduced(tmp_path):
    arrays = {
        "obs/images/camera_0_color": pictures((480, 640)),
        "obs/images/camera_0_depth": np.ones((9, 480, 640), np.uint16),
        "obs/images/camera_0_intrinsics": np.ones((9, 3, 3)),
        "obs/joint_pos": np.ones((9, 7)),
        "action": painted.action_of(STEPS, 2),
        "timestamp": 1.7e9 + STEPS * 0.1002,
    }
    write_hdf5(tmp_path / "episode_0.hdf5", arrays)
    result = import_dataset(tmp_path / "episode_0.hdf5", "small")
    assert (result.spec.rate, [str(c) for c in result.spec.cameras]) == (10, ["camera_0_color 341×256"])
    assert "from 640×480 to 341×256. --size original" in result.notes[0]
    import_dataset(tmp_path / "episode_0.hdf5", "full", framing=Framing.parse(size="original", rate=5))
    assert_aligned(Dataset("full")[0], STEPS[::2])
    assert_array_equal(Dataset("full")[0].pixels(), pictures((480, 640))[::2])


def test_keyboard_play_data_has_no_state(tmp_path):
    write_hdf5(
        tmp_path / "e.hdf5", {"obs/images/top": pictures(), "action": painted.action_of(STEPS)[:, None]}
    )
    assert not import_dataset(tmp_path / "e.hdf5", "keys", 10).spec.state
    assert_aligned(Dataset("keys")[0])


def test_lerobot_with_pictures_in_its_tables_and_its_own_names(tmp_path):
    root = export_dataset(painted.record("source", [4, 5], {"top": (32, 48)}), "lerobot").path
    (root / "worldsim.json").unlink()
    info, path = json.loads((root / "meta/info.json").read_text()), next(root.glob("data/*/*"))
    del info["features"]["observation.images.top"]
    info["features"]["observation.image"] = {"dtype": "image", "shape": [3, 32, 48]}
    info["features"]["action"]["names"] = {"motors": ["a", "b", "c"]}
    info["features"]["observation.state"]["names"] = [["d", "e"]]
    (root / "meta/info.json").write_text(json.dumps(info), encoding="utf-8-sig")
    frames = pictures(numbers=[0, 1, 2, 3, 1000, 1001, 1002, 1003, 1004])
    cells = [{"bytes": cv2.imencode(".png", frame[..., ::-1])[1].tobytes(), "path": "x"} for frame in frames]
    pq.write_table(pq.read_table(path).append_column("observation.image", pa.array(cells)), path, 3)
    dataset = Dataset(import_dataset(root, "real").path)
    assert [d.name for d in dataset.spec.action + dataset.spec.state] == list("abcde")
    assert dataset[1].task == painted.task_of(1)
    assert_array_equal(dataset[1].pixels("image"), frames[4:])
    with pytest.raises(WorldsimError, match="runs at 10 Hz, not 30"):
        import_dataset(root, "again", 30)


@pytest.mark.parametrize("spell", [float, str])
def test_lerobots_numbers_may_be_spelled_as_other_tools_save_them(spell):
    root = export_dataset(painted.record("source", [4, 5]), "lerobot-v2.1").path
    for file in (root / "meta/info.json", root / "meta/episodes.jsonl"):
        records = [file.read_text()] if file.suffix == ".json" else file.read_text().splitlines()
        file.write_text("\n".join(json.dumps(json.loads(text, parse_int=spell)) for text in records))
    assert import_dataset(root, "back").frames == 9


def test_a_large_chunk_that_spans_many_episodes_is_not_decoded_for_each(tmp_path, monkeypatch):
    source, reads, read = write_zarr(tmp_path / "replay.zarr", ends=STEPS + 1), [], zarr.Array.__getitem__
    monkeypatch.setattr("worldsim.exporters.readers._frame_arrays.LARGE_BYTES", 0)
    monkeypatch.setattr(zarr.Array, "__getitem__", lambda a, rows: reads.append(a.path) or read(a, rows))
    dataset = Dataset(import_dataset(source, "real", 10).path)
    assert_array_equal(np.concatenate([episode.pixels() for episode in dataset]), pictures())
    assert reads.count("data/img") == 1


def test_an_import_into_a_folder_that_exists_writes_nothing_beside_it(tmp_path):
    (drive := tmp_path / "mounts/drive").mkdir(parents=True)
    beside = set()
    source = write_zarr(tmp_path / "replay.zarr")
    import_dataset(source, drive, 10, progress=lambda *_: beside.update(drive.parent.iterdir()))
    assert beside == {drive} and len(Dataset(drive)) == 2
    assert not list(drive.glob(".worldsim*"))


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def cut_last_line(path):
    path.write_bytes(path.read_bytes()[:-5])


def last(root, pattern):
    return sorted(root.glob(pattern))[-1]


def drop_row(path):
    pq.write_table(pq.read_table(path)[:-1], path)


def cut_hdf5(root, key):
    with h5py.File(root / "episode_1.hdf5", "r+") as file:
        file[key] = file.pop(key)[:-1]


def unwrite_hdf5(root, **storage):
    with h5py.File(root / "episode_1.hdf5", "r+") as file:
        shape = file.pop("observations/images/top").shape
        file.create_dataset("observations/images/top", shape, np.uint8, **storage)


DAMAGE = [
    ("lerobot", lambda root: halve(last(root, "videos/*/*/*")), r"file-001\.mp4 is truncated"),
    (
        "lerobot",
        lambda root: shutil.copy(*sorted(root.glob("videos/*top/*/*"))),
        "lacks the frame at 0.400 s",
    ),
    ("lerobot", lambda root: last(root, "videos/*/*/*").unlink(), r"missing videos.*file-001\.mp4"),
    ("lerobot", lambda root: halve(last(root, "data/*/*")), r"Cannot read .*file-000\.parquet"),
    ("lerobot", lambda root: drop_row(last(root, "data/*/*")), "has 9 rows, but file-000.parquet has 8"),
    ("lerobot", lambda root: edit_json(root / "meta/info.json", total_frames=3), "total_frames is 3"),
    ("lerobot", lambda root: edit_json(root / "meta/info.json", data_path="../x"), "points outside"),
    ("lerobot", lambda root: edit_json(root / "meta/info.json", codebase_version="v9"), "format v9"),
    ("lerobot", lambda root: edit_json(root / "worldsim.json", episodes=[]), "differ from those in"),
    ("lerobot-v2.1", lambda root: shutil.copy(*sorted(root.glob("videos/*/*top/*"))), "has 4 frames, but"),
    ("lerobot-v2.1", lambda root: halve(root / "meta/info.json"), r"Cannot read .*info\.json"),
    ("lerobot-v2.1", lambda root: edit_json(root / "meta/info.json", fps="n/a"), r"info\.json: fps: "),
    (
        "lerobot-v2.1",
        lambda root: cut_last_line(root / "meta/episodes.jsonl"),
        r"line 2 of .*episodes\.jsonl",
    ),
    ("zarr", lambda root: (root / "data/img/0.0.0.0").unlink(), "chunk data/img/0.0.0.0 is missing"),
    ("zarr", lambda root: (root / "data/action/0.0").unlink(), "chunk data/action/0.0 is missing"),
    ("zarr", lambda root: halve(root / "data/img/0.0.0.0"), "chunk data/img/0.0.0.0 is truncated"),
    ("zarr", lambda root: edit_json(root / "data/state/.zarray", shape=[12, 2]), "data/state has 12"),
    (
        "zarr",
        lambda root: edit_json(root / "data/state/.zarray", compressor={"id": "pickle"}),
        "pickle",
    ),
    ("zarr", lambda root: (root / "data/action/0.0").write_text(""), "chunk data/action/0.0 is truncated"),
    ("zarr", lambda root: halve(root / "data/state/.zarray"), "Cannot read data/state of"),
    ("zarr", lambda root: edit_json(root / "worldsim.json", version=2), "has format version 2"),
    ("hdf5", lambda root: (root / "episode_0.hdf5").unlink(), r"lack episode_0\.hdf5"),
    ("hdf5", lambda root: halve(root / "episode_1.hdf5"), r"Cannot read .*episode_1\.hdf5"),
    ("hdf5", lambda root: cut_hdf5(root, "observations/qpos"), "observations/qpos has 8"),
    ("hdf5", lambda root: unwrite_hdf5(root, chunks=(1, 32, 48, 3)), "missing 9 of the 9 chunks"),
    ("hdf5", unwrite_hdf5, "holds no data for /observations/images/top"),
]


@pytest.mark.parametrize(("format", "damage", "message"), DAMAGE)
def test_damage_is_named_and_nothing_is_half_imported(home, format, damage, message):
    root = export_dataset(painted.record("source", [4, 9]), format, seconds_per_file=0.5).path
    painted.record("existing", [2], first=5)
    damage(root)
    before = tree(home)
    for dataset in ("new", "existing"):
        with pytest.raises(WorldsimError, match=message):
            import_dataset(root, dataset)
    assert tree(home) == before


def test_bad_numbers_and_pictures_are_named(tmp_path):
    cut = jpeg_rows(pictures())
    cut[7, 700:] = 0
    write_act(tmp_path / "jpeg.hdf5", **{"observations/images/high": cut})
    write_act(tmp_path / "nan.hdf5", action=np.where(STEPS == 3, np.nan, 1))
    write_zarr(tmp_path / "ends", ends=(5, 5, 9))
    write_zarr(tmp_path / "bright", img=pictures() * 2.0)
    (tmp_path / "empty").mkdir()
    for name, message in (
        ("jpeg.hdf5", "Frame 7 .* not a whole JPEG"),
        ("nan.hdf5", "action of .*nan.hdf5 is NaN or infinite in row 3"),
        ("ends", "does not rise"),
        ("bright", "not all within"),
        ("empty", "in no format"),
        ("absent", "no file or folder"),
    ):
        with pytest.raises(WorldsimError, match=message):
            import_dataset(tmp_path / name, "real", 10)


def test_importing_again_adds_only_what_is_new(tmp_path):
    write_act(tmp_path / "act/episode_0.hdf5")
    import_dataset(tmp_path / "act", "real", 10)
    with pytest.raises(WorldsimError, match="already holds every one"):
        import_dataset(tmp_path / "act", "real", 10)
    write_act(tmp_path / "act/episode_1.hdf5", STEPS + 20)
    assert import_dataset(tmp_path / "act", "real", 10).notes == (
        "Skipped 1 that the dataset already holds.",
    )
    write_act(tmp_path / "act/episode_0.hdf5", STEPS + 40)  # recorded anew under an old name
    import_dataset(tmp_path / "act", "real", 10)
    assert [episode.read("action")[0, 0] for episode in Dataset("real")] == [0, 20, 40]
    with pytest.raises(WorldsimError, match="rate 10 Hz against 20 Hz"):
        import_dataset(tmp_path / "act", "real", 20)


def test_the_disk_is_checked_first_and_the_source_is_no_place_for_the_dataset(tmp_path, home, monkeypatch):
    source = write_zarr(tmp_path / "replay.zarr")
    with pytest.raises(WorldsimError, match="inside its source"):
        import_dataset(source, source / "dataset", 10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(WorldsimError, match=r"needs about .* GB free\. Make room"):
        import_dataset(source, "real", 10)
    assert not home.exists()


def test_the_command(tmp_path):
    source = write_zarr(tmp_path / "replay.zarr")
    command = [sys.executable, "-c", "from worldsim.app.cli import main; main()", "import", str(source)]
    refused = subprocess.run([*command, "--dataset", "real"], capture_output=True, text=True)
    assert refused.returncode == 1 and refused.stderr.count("\n") == 1 and "--fps" in refused.stderr
    options = "--dataset real --fps 20 --rate 10 --cameras top=img --crop square --size 16 --state 0,1 --json"
    result = json.loads(subprocess.run([*command, *options.split()], capture_output=True, check=True).stdout)
    assert (result["episodes"], result["frames"], len(result["spec"]["state"])) == (2, 5, 2)
    assert Dataset("real")[0].pixels("top").shape == (2, 16, 16, 3)


@pytest.mark.parametrize("task", ["a" * 10_001, "caf\udce9"], ids=["too long", "not UTF-8"])
def test_a_task_that_no_label_can_hold_is_refused(task, home):
    export = export_dataset(painted.record("demos", [3]), "hdf5")
    with pytest.raises(WorldsimError, match="task: "):
        import_dataset(export, "back", task=task)
    assert not (home / "datasets/back").exists()
