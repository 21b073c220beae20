"""Each export against its format's own writer, on the same frames.

Run `.ci/readers` once first: it builds the environments that LeRobot runs in.
Our time includes reading the dataset from the disk and syncing the export; the peers' frames are in memory.
"""

import os
import shutil
import tempfile
from pathlib import Path

import cv2
import h5py
import numpy as np
import zarr
from lerobot_peer import ask, timed, write_and_read, write_default
from numcodecs import Blosc

from worldsim.exporters import export_dataset
from worldsim.recorders import Camera, Recorder
from worldsim.recorders.console import print_table
from worldsim.recorders.video import decode
from worldsim.sim import make_env
from worldsim.sim.rollout import named_policy, run

DECODERS = ("torchcodec", "pyav")
WORLD = make_env("physics:pusht")


def pusht(episodes, steps):
    """Scripted play."""
    frames = np.empty((episodes, steps, 96, 96, 3), np.uint8)
    for seed in range(episodes):
        played = run(WORLD, named_policy(WORLD, "play"), WORLD.reset(seed=seed)[0])
        frames[seed] = [next(played).observation["pixels"] for _ in range(steps)]
    return frames


def filmed(frames, noise):
    """The same play at 480×640 on a textured table, with a camera's noise of this standard deviation."""
    rng = np.random.default_rng(0)
    table = sum(cv2.resize(rng.normal(0, 12, (n, n, 3)), (640, 480)) for n in (6, 30, 120))
    table += np.array([170, 150, 120])
    large = np.empty((*frames.shape[:2], 480, 640, 3), np.uint8)
    for at in np.ndindex(frames.shape[:2]):
        picture = cv2.resize(frames[at], (640, 480)) * (table / 255)
        large[at] = np.clip(picture + noise * rng.standard_normal((480, 640, 1), np.float32), 0, 255)
    return large


def record(path, episodes):
    height, width = episodes[0].shape[1:3]
    spec = WORLD.data_spec.model_dump() | {"cameras": [Camera(name="top", height=height, width=width)]}
    with Recorder(path, type(WORLD.data_spec)(**spec)) as recorder:
        for frames in episodes:
            recorder.start("push")
            for step, frame in enumerate(frames):
                recorder.add({"pixels": frame, "agent_pos": [step, step]}, [step, step])
            recorder.save()


def quality(export, episodes):
    """Kilobytes a frame, and decibels over the first episode."""
    videos = sorted(export.glob("videos/*/*/*.mp4"))
    pairs = zip(decode(videos[0], 10, episodes.shape[1], 0), episodes[0], strict=True)
    error = np.mean([np.square(a.astype(np.float32) - b).mean() for a, b in pairs])
    size = sum(video.stat().st_size for video in videos) / np.prod(episodes.shape[:2])
    return f"{size / 1000:.1f}", f"{10 * np.log10(255**2 / error):.1f}"


def compare(name, episodes, work):
    work.mkdir()
    record(work / "dataset", episodes)
    np.save(work / "frames.npy", episodes)
    ours = exported(work, "lerobot", work / "worldsim")
    peer, count = ask("lerobot", write_and_read, work, *DECODERS), np.prod(episodes.shape[:2])
    for writer, (seconds, cpu) in {"worldsim": ours, **peer["writes"]}.items():
        reads = [f"{each:.0f}" for each in peer["reads"].get(writer, ())] or ["-", "-"]
        label = writer if writer == "worldsim" else f"LeRobot {writer}"
        ratios = f"{seconds / ours[0]:.1f}×", f"{cpu / ours[1]:.1f}×"
        yield name, label, f"{count / seconds:.0f}", *ratios, *quality(work / writer, episodes), *reads


def exported(work, format, output):
    export_dataset(work / "dataset", format, output, episodes=[0])  # loads libraries, as the peers' are
    shutil.rmtree(output)
    return timed(export_dataset, work / "dataset", format, output)


def write_zarr(folder, episodes):
    """The pictures alone, with the settings of Diffusion Policy's replay buffer."""
    frames = episodes.reshape(-1, *episodes.shape[2:])
    chunks = max(2_000_000 // frames[0].nbytes, 1), *frames.shape[1:]
    packer = Blosc("lz4", 5, Blosc.NOSHUFFLE)
    zarr.create_array(folder, data=frames, chunks=chunks, compressors=packer, zarr_format=2)


def write_hdf5(folder, episodes):
    """The pictures alone, uncompressed as ACT's recorder leaves them."""
    folder.mkdir()
    for number, frames in enumerate(episodes):
        with h5py.File(folder / f"episode_{number}.hdf5", "w") as file:
            file.create_dataset("top", data=frames, chunks=(1, *frames.shape[1:]))


def compare_others(name, episodes, work):
    count = np.prod(episodes.shape[:2])

    def kilobytes(folder):
        return (
            f"{sum(file.stat().st_size for file in folder.rglob('*') if file.is_file()) / count / 1000:.1f}"
        )

    for format, peer, write in (
        ("lerobot-v2.1", "LeRobot 0.3.3", lambda: ask("lerobot-v2.1", write_default, work)),
        ("zarr", "zarr with lz4", lambda: timed(write_zarr, work / "default", episodes)),
        ("hdf5", "h5py, raw", lambda: timed(write_hdf5, work / "default", episodes)),
    ):
        shutil.rmtree(work / "default")
        ours, theirs = exported(work, format, work / format), write()
        speeds = (f"{count / seconds:.0f}" for seconds, _ in (ours, theirs))
        ratios = (f"{other / mine:.2f}×" for mine, other in zip(ours, theirs, strict=True))
        yield name, format, *speeds, peer, *ratios, kilobytes(work / format), kilobytes(work / "default")


def main():
    small = pusht(10, 200)
    cases = {"96×96": small, "480×640": filmed(small[:4, :75], 0), "480×640 noisy": filmed(small[:4, :75], 2)}
    rows, others = [], []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WORLDSIM_HOME"] = folder
        for index, (name, episodes) in enumerate(cases.items()):
            rows += compare(name, episodes, work := Path(folder, str(index)))
            others += compare_others(name, episodes, work) if name != "480×640" else []
    print_table(("frames", "writer", "frames/s", "time", "CPU", "kB/frame", "dB", *DECODERS), rows)
    print("time, CPU: multiples of worldsim's. torchcodec, pyav: random rows LeRobot reads a CPU second.\n")
    print_table(("frames", "format", "ours/s", "peer/s", "peer", "time", "CPU", "our kB", "its kB"), others)


if __name__ == "__main__":
    main()
