"""LeRobot's side of export_speed.py. It runs in LeRobot's environment, and prints one line of JSON."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset

WARM_UP, READS = 30, 200


def write(root, episodes, **options):
    """Seconds and CPU seconds to write frames that are already in memory."""
    features = {
        "observation.images.top": {
            "dtype": "video",
            "shape": episodes.shape[2:],
            "names": ["height", "width", "channels"],
        },
        "observation.state": {"dtype": "float32", "shape": (2,), "names": ["x", "y"]},
        "action": {"dtype": "float32", "shape": (2,), "names": ["x", "y"]},
    }
    started, cpu = time.perf_counter(), sum(os.times()[:4])
    dataset = LeRobotDataset.create("local/peer", 10, features=features, root=root, **options)
    for frames in episodes:
        for step, frame in enumerate(frames):
            numbers = dict.fromkeys(("observation.state", "action"), np.full(2, step, np.float32))
            dataset.add_frame({"observation.images.top": frame, **numbers, "task": "push"})
        dataset.save_episode()
    dataset.finalize()
    return time.perf_counter() - started, sum(os.times()[:4]) - cpu


def read(root, backend):
    """Random rows a CPU second, as a trainer draws them. Its workers keep every core busy."""
    dataset = LeRobotDataset("local/peer", root=root, video_backend=backend)
    rows = np.random.default_rng(0).integers(len(dataset), size=WARM_UP + READS).tolist()
    for row in rows[:WARM_UP]:
        dataset[row]
    started = time.process_time()
    for row in rows[WARM_UP:]:
        dataset[row]
    return READS / (time.process_time() - started)


if __name__ == "__main__":
    work = Path(sys.argv[1])
    episodes = np.load(work / "frames.npy")
    # A queue for a whole episode, or the streaming writer drops the frames that it cannot keep up with.
    streaming = {"streaming_encoding": True, "encoder_queue_maxsize": episodes.shape[1]}
    writes = {"default": write(work / "default", episodes)}
    writes["streaming"] = write(work / "streaming", episodes, **streaming)
    torch.set_num_threads(1)  # as in a data loader's worker
    reads = {name: [read(work / name, each) for each in sys.argv[2:]] for name in ("default", "worldsim")}
    print(json.dumps({"writes": writes, "reads": reads}))
