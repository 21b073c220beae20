"""LeRobot export against LeRobot's own writer on the same frames, and memory at ten times the size.

Run `.ci/readers` once first: it builds the environment that LeRobot runs in.
Our time includes reading the dataset from the disk and syncing the export; LeRobot's frames are in memory.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from worldsim.exporters import export_dataset
from worldsim.exporters.formats import FORMATS
from worldsim.recorders import Camera, Recorder
from worldsim.recorders.console import print_table
from worldsim.recorders.video import decode
from worldsim.sim import make_env
from worldsim.sim.rollout import named_policy, run

HERE = Path(__file__).resolve().parent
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


def compare(name, episodes, work, python):
    work.mkdir()
    record(work / "dataset", episodes)
    np.save(work / "frames.npy", episodes)
    export_dataset(work / "dataset", "lerobot", work / "worldsim", episodes=[0])  # imports, as LeRobot's are
    started, cpu = time.perf_counter(), time.process_time()
    export_dataset(work / "dataset", "lerobot", work / "worldsim", overwrite=True)
    ours = time.perf_counter() - started, time.process_time() - cpu
    settings = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(work / "hub")}
    done = subprocess.run(
        [python, HERE / "lerobot_peer.py", work, *DECODERS], capture_output=True, text=True, env=settings
    )
    if done.returncode:
        sys.exit(done.stderr)
    peer, count = json.loads(done.stdout.splitlines()[-1]), np.prod(episodes.shape[:2])
    for writer, (seconds, cpu) in {"worldsim": ours, **peer["writes"]}.items():
        reads = [f"{each:.0f}" for each in peer["reads"].get(writer, ())] or ["-", "-"]
        label = writer if writer == "worldsim" else f"LeRobot {writer}"
        ratios = f"{seconds / ours[0]:.1f}×", f"{cpu / ours[1]:.1f}×"
        yield name, label, f"{count / seconds:.0f}", *ratios, *quality(work / writer, episodes), *reads


def peak_megabytes(call):
    """Of a process of its own. A forked child's getrusage would start from this process's size."""
    code = f"from worldsim.exporters import *; {call}; print(open('/proc/self/status').read())"
    status = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    return round(int(status.partition("VmHWM:")[2].split()[0]) / 1000)


def memory(episodes, work):
    sizes = {"usual": list(episodes), "tenfold": list(episodes) * 10}
    for name, frames in sizes.items():
        record(work / name, frames)
    for format in FORMATS:
        row = [format]
        for call in ("export_dataset({0!r}, {1!r}, {2!r})", "import_dataset({2!r}, {2!r} + '-back')"):
            paths = ((str(work / name), format, str(work / f"{name}-{format}")) for name in sizes)
            row += [peak_megabytes(call.format(*arguments)) for arguments in paths]
        yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lerobot-python", type=Path, default=HERE.parent / ".build/readers/v30/bin/python")
    parser.add_argument("--memory", action="store_true", help="measure memory instead of speed (Linux)")
    options = parser.parse_args()
    if not options.memory and not options.lerobot_python.exists():
        sys.exit("LeRobot's environment is missing. Run .ci/readers, or give --lerobot-python.")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ["WORLDSIM_HOME"] = folder
        small = pusht(10, 200)
        if options.memory:
            print("Peak MB with 30 and with 300 episodes of 200 frames at 96×96")
            header = ("format", "export", "export ×10", "import", "import ×10")
            print_table(header, memory([*small] * 3, work))
            return
        cases = {
            "96×96": small,
            "480×640": filmed(small[:4, :75], 0),
            "480×640 noisy": filmed(small[:4, :75], 2),
        }
        rows = [
            row
            for index, (name, episodes) in enumerate(cases.items())
            for row in compare(name, episodes, work / str(index), options.lerobot_python)
        ]
    header = ("frames", "writer", "frames/s", "time", "CPU", "kB/frame", "dB", *DECODERS)
    print_table(header, rows)
    print("time, CPU: multiples of worldsim's. torchcodec, pyav: random rows LeRobot reads a CPU second.")


if __name__ == "__main__":
    main()
