"""Footage with camera poses, written as WorldCam and nerfstudio write it."""

import json
from itertools import accumulate

import cv2
import numpy as np
import pytest

from worldsim.exporters import export_dataset, import_dataset
from worldsim.recorders import Dataset, WorldsimError
from worldsim.recorders.framing import Framing
from worldsim.recorders.poses import exponential, matrices, moved
from worldsim.recorders.video import CODECS, encode

COUNT, HEIGHT, WIDTH = 12, 36, 64
TWISTS = np.random.default_rng(0).normal(0, 0.1, (COUNT - 1, 6))
CAMERAS = np.array(list(accumulate(exponential(TWISTS), np.matmul, initial=exponential(np.ones(6)))))
FRAMES = np.arange(COUNT, dtype=np.uint8)[:, None, None, None] * 20 + np.zeros((HEIGHT, WIDTH, 3), np.uint8)
PUBLISHED = [960, 972, 960, 540]
LENS = {"fx": 0.5, "fy": 0.9, "cx": 0.5, "cy": 0.5}


def worldcam(folder, name="0", poses=CAMERAS, intrinsics=(PUBLISHED,) * COUNT, variant=""):
    folder.mkdir(exist_ok=True)
    encode(folder / f"{name}.mp4", FRAMES, 30, CODECS["lossless"])
    np.save(folder / f"{name}_poses{variant}.npy", poses)
    np.save(folder / f"{name}_intrinsics{variant}.npy", intrinsics)
    return folder


def nerfstudio(folder, frames=FRAMES, **changes):
    (folder / "images").mkdir(parents=True)
    listed = []
    for number in np.random.default_rng(0).permutation(COUNT):
        cv2.imwrite(str(folder / f"images/frame_{number}.png"), frames[number])
        opengl = CAMERAS[number] * [1, -1, -1, 1]
        listed.append({"file_path": f"./images/frame_{number}.png", "transform_matrix": opengl.tolist()})
    shared = {"camera_model": "OPENCV", "fl_x": 64, "fl_y": 64.8, "cx": 64, "cy": 36, "w": 128, "h": 72}
    (folder / "transforms.json").write_text(json.dumps(shared | {"frames": listed} | changes))
    return folder


def assert_is_the_walk(name):
    (episode,) = dataset = Dataset(name)
    assert dataset.spec.is_posed and dict(dataset.spec.cameras[0].lens) == pytest.approx(LENS)
    assert np.array_equal(episode.pixels(), FRAMES)
    assert matrices(episode.read("state")) == pytest.approx(CAMERAS, abs=1e-5)
    assert episode.read("action") == pytest.approx(np.vstack([TWISTS, np.zeros(6)]), abs=1e-6)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"intrinsics": [32, 32.4, 32, 18], "poses": CAMERAS[:, :3].astype(np.float32)},
        {"intrinsics": [[960, 0, 960], [0, 972, 540], [0, 0, 1]]},
        {"poses": [*CAMERAS, *CAMERAS[::-1]], "intrinsics": [PUBLISHED] * 24, "variant": "_palindrome"},
        {"poses": [*CAMERAS, *CAMERAS[-2::-1]], "intrinsics": PUBLISHED, "variant": "_palindrome"},
    ],
)
def test_worldcam_clips_give_poses_twists_and_a_lens(tmp_path, changes):
    import_dataset(worldcam(tmp_path / "clips", **changes) / "0.mp4", "walk")
    assert_is_the_walk("walk")


def test_a_palindrome_that_turns_early_keeps_only_the_way_out(tmp_path):
    poses = [*CAMERAS[:7], *CAMERAS[6::-1]]
    assert import_dataset(worldcam(tmp_path / "c", "0", poses, PUBLISHED, "_palindrome"), "walk").frames == 7


def test_a_folder_of_clips_takes_its_captions_and_names_what_it_skips(tmp_path):
    folder = worldcam(worldcam(worldcam(tmp_path / "clips"), "1", intrinsics=[1000, 1012, 960, 540]), "2")
    (folder / "2_intrinsics.npy").unlink()
    captions = [{"media_path": "0.mp4", "caption": None}, {"media_path": "clips/1.mp4", "caption": "A yard"}]
    (folder / "captions.json").write_text(json.dumps(captions))
    notes = " ".join(import_dataset(folder, "walk").notes)
    assert [episode.task for episode in Dataset("walk")] == ["Walk around.", "A yard"]
    assert "Skipped 2.mp4" in notes and "one lens" in notes


def test_a_nerfstudio_capture_is_put_in_order_and_into_our_axes(tmp_path):
    import_dataset(nerfstudio(tmp_path / "capture"), "walk", 30)
    assert_is_the_walk("walk")


@pytest.mark.parametrize("model", ["OPENCV", "OPENCV_FISHEYE"])
def test_distortion_is_taken_out(tmp_path, model):
    ray, pinhole = np.array([[[0.7, 0.3, 1.0]]]), np.array([[32, 0, 31.5], [0, 32.4, 17.5], [0, 0, 1]])
    projected = cv2.fisheye.projectPoints if "FISH" in model else cv2.projectPoints
    spot = projected(ray, np.zeros(3), np.zeros(3), pinhole, np.array([-0.2, 0, 0, 0]))[0].ravel()
    rows, columns = np.indices((HEIGHT, WIDTH))
    frame = 255 * np.exp(-((columns - spot[0]) ** 2 + (rows - spot[1]) ** 2) / 2)
    import_dataset(
        nerfstudio(tmp_path / "c", [frame.astype(np.uint8)] * COUNT, k1=-0.2, camera_model=model), "walk", 30
    )
    found = Dataset("walk")[0].pixels()[0, ..., 0]
    centre = [np.average(axis, weights=found) for axis in (columns, rows)]
    assert centre == pytest.approx((pinhole @ ray.ravel())[:2], abs=0.5)


def test_cropping_moves_the_lens_and_a_lower_rate_derives_the_twists_anew(tmp_path):
    framing = Framing.parse(crop=["0,0,32,36"], size="16", rate=10)
    import_dataset(worldcam(tmp_path / "clips"), "walk", framing=framing)
    (episode,) = dataset = Dataset("walk")
    assert dict(dataset.spec.cameras[0].lens) == pytest.approx(LENS | {"fx": 1, "cx": 1})
    path = list(accumulate(episode.read("action")[:-1], moved, initial=episode.read("state")[0]))
    assert matrices(path) == pytest.approx(CAMERAS[::3], abs=1e-5)


def test_an_export_keeps_the_lens(tmp_path):
    import_dataset(worldcam(tmp_path / "clips"), "walk")
    import_dataset(export_dataset("walk", "zarr", tmp_path / "out"), "again")
    assert Dataset("again").spec == Dataset("walk").spec


def test_poses_on_a_map_keep_their_precision(tmp_path):
    far = CAMERAS.copy()
    far[:, :3, 3] += [450_000, 0, 5_400_000]
    import_dataset(worldcam(tmp_path / "clips", poses=far), "walk")
    places = Dataset("walk")[0].read("state")[:, :3]
    assert np.diff(places, axis=0) == pytest.approx(np.diff(CAMERAS[:, :3, 3], axis=0), abs=1e-5)


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda f: worldcam(f, poses=CAMERAS[1:]), "12 frames, but 11 poses"),
        (lambda f: worldcam(f, poses=CAMERAS.mT), "Pose 0 of 0.mp4 is not a rotation"),
        (lambda f: worldcam(f, poses=CAMERAS * [-1, 1, 1, 1]), "not a rotation"),
        (
            lambda f: worldcam(f, poses=np.where(np.arange(COUNT)[:, None, None] == 5, np.nan, CAMERAS)),
            "Pose 5",
        ),
        (lambda f: worldcam(f, poses=np.zeros((COUNT, 7))), r"shaped \(frames, 4, 4\)"),
        (lambda f: worldcam(f, poses=np.array([{}] * COUNT)), "Cannot read .*0_poses.npy"),
        (lambda f: worldcam(f, intrinsics=[500, 500, 320, 240]), "fit neither"),
        (lambda f: worldcam(f, intrinsics=[1, 2, 3]), "fx, fy, cx and cy"),
        (lambda f: worldcam(f, variant="_other") / "0.mp4", "needs 0_poses.npy"),
        (lambda f: nerfstudio(f, camera_model="EQUIRECTANGULAR"), "EQUIRECTANGULAR"),
        (lambda f: nerfstudio(f, w=72, h=128), "another shape"),
        (lambda f: nerfstudio(f, fl_x=None), "Cannot read .*transforms.json"),
        (lambda f: nerfstudio(f, frames=FRAMES) / "images", "no format"),
    ],
)
def test_bad_footage_is_named_and_leaves_nothing(tmp_path, home, make, cause):
    with pytest.raises(WorldsimError, match=cause):
        import_dataset(make(tmp_path / "source"), "walk", 30)
    assert not (home / "datasets" / "walk").exists()
