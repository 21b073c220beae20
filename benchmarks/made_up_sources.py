"""Made-up recordings, and the sources that worldsim imports but never exports, for other benchmarks."""

import json
import os
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

RATE = 10


class Size(NamedTuple):
    episodes: int
    steps: int
    cameras: int = 1
    height: int = 96
    width: int = 96

    @property
    def names(self):
        return [f"camera{number}" for number in range(self.cameras)]


def pictures(size, noise=0):
    """Twenty frames of a block that slides over stripes."""
    rng, (rows, columns) = np.random.default_rng(0), np.indices((size.height, size.width))
    frames = []
    for step in range(20):
        frame = np.stack([rows // 16 % 2 * 60 + 90, columns // 32 % 2 * 60 + 90, 0 * rows + 140], axis=2)
        left = step * size.width // 25
        frame[size.height // 3 : size.height // 2, left : left + size.width // 5] = 200, 60, 40
        frames.append((frame + rng.normal(0, noise, frame.shape)).astype(np.uint8))
    return frames


def numbers(steps):
    return np.stack([np.sin(np.arange(steps) / 20), np.cos(np.arange(steps) / 30)], axis=1).astype("f")


def poses(steps):
    cameras = np.tile(np.eye(4), (steps, 1, 1))
    cameras[:, 2, 3] = np.arange(steps) / 10
    return cameras


def spec_of(size):
    from worldsim.recorders import Camera, Dimension, Spec

    axes = [Dimension(name=name, low=-1, high=1) for name in "xy"]
    cameras = [Camera(name=name, height=size.height, width=size.width) for name in size.names]
    return Spec(robot_type="made-up", rate=RATE, cameras=cameras, state=axes, action=axes)


def record(folder, size, frames):
    from worldsim.recorders import Recorder

    with Recorder(folder, spec_of(size)) as recorder:
        for _ in range(size.episodes):
            recorder.start("Slide the block.")
            for frame, vector in zip(cycle(frames), numbers(size.steps)):
                recorder.add({"pixels": dict.fromkeys(size.names, frame), "agent_pos": vector}, vector)
            recorder.save()


def play_data(folder, size, frames):
    """Its episodes are links to the first, as are WorldCam's."""
    import h5py

    from worldsim.recorders.episode import deflate

    folder.mkdir()
    packed, shape = list(map(deflate, frames)), frames[0].shape
    with h5py.File(folder / "episode_0.hdf5", "w") as file:
        file["action"] = file["obs/joint_pos"] = numbers(size.steps)
        for name in size.names:
            array = file.create_dataset(
                f"obs/images/{name}", (size.steps, *shape), "u1", chunks=(1, *shape), compression="gzip"
            )
            for row, chunk in zip(range(size.steps), cycle(packed)):
                array.id.write_direct_chunk((row, 0, 0, 0), chunk)
    for number in range(1, size.episodes):
        os.link(folder / "episode_0.hdf5", folder / f"episode_{number}.hdf5")


def worldcam(folder, size, frames):
    from worldsim.recorders.video import write_video

    folder.mkdir()
    write_video(folder / "0.mp4", islice(cycle(frames), size.steps), RATE)
    np.save(folder / "0_poses.npy", poses(size.steps))
    np.save(folder / "0_intrinsics.npy", [0.5, 0.5, 0.5, 0.5])
    for number in range(1, size.episodes):
        for ending in (".mp4", "_poses.npy", "_intrinsics.npy"):
            os.link(folder / f"0{ending}", folder / f"{number}{ending}")


def nerfstudio(folder, size, frames):
    """A capture is one episode, so it gets the steps of them all."""
    import cv2

    folder.mkdir()
    listed = []
    for number, pose in enumerate(poses(size.episodes * size.steps)):
        if number < len(frames):
            cv2.imwrite(str(folder / f"{number}.jpg"), frames[number])
        else:
            os.link(folder / f"{number % len(frames)}.jpg", folder / f"{number}.jpg")
        listed.append({"file_path": f"{number}.jpg", "transform_matrix": pose.tolist()})
    (folder / "transforms.json").write_text(json.dumps({"fl_x": size.width, "frames": listed}))


SOURCES = {"play-data": play_data, "worldcam": worldcam, "nerfstudio": nerfstudio}
