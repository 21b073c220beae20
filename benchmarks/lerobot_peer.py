"""LeRobot's side of export_speed.py and import_speed.py.

`ask` runs one of this file's functions in an environment of LeRobot's, which `.ci/readers` builds.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

READERS = Path(__file__).resolve().parents[1] / ".build/readers"
PYTHONS = {"lerobot": READERS / "v30/bin/python", "lerobot-v2.1": READERS / "v21/bin/python"}
WARM_UP, READS = 30, 200


def ask(format, job, *arguments):
    if not PYTHONS[format].exists():
        sys.exit("LeRobot's environments are missing. Run .ci/readers.")
    with tempfile.TemporaryDirectory() as cache:
        done = subprocess.run(
            [PYTHONS[format], __file__, job.__name__, *arguments],
            capture_output=True,
            text=True,
            env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": cache},
        )
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def timed(call, *arguments, **options):
    """Seconds and CPU seconds, with those of child processes."""
    started, cpu = time.perf_counter(), sum(os.times()[2:4]) + time.process_time()
    call(*arguments, **options)
    return time.perf_counter() - started, sum(os.times()[2:4]) + time.process_time() - cpu


def write(root, episodes, **options):
    features = {
        "observation.images.top": {
            "dtype": "video",
            "shape": episodes.shape[2:],
            "names": ["height", "width", "channels"],
        },
        "observation.state": {"dtype": "float32", "shape": (2,), "names": ["x", "y"]},
        "action": {"dtype": "float32", "shape": (2,), "names": ["x", "y"]},
    }
    dataset = LeRobotDataset.create("local/peer", 10, features=features, root=root, **options)
    is_v3 = hasattr(dataset, "finalize")
    for frames in episodes:
        for step, frame in enumerate(frames):
            row = dict.fromkeys(("observation.state", "action"), np.full(2, step, np.float32))
            row["observation.images.top"] = frame
            dataset.add_frame(*([row | {"task": "push"}] if is_v3 else [row, "push"]))
        dataset.save_episode()
    if is_v3:
        dataset.finalize()


def random_reads(root, backend):
    """Rows a CPU second, as a trainer draws them. Its workers keep every core busy."""
    dataset = LeRobotDataset("local/peer", root=root, video_backend=backend)
    rows = np.random.default_rng(0).integers(len(dataset), size=WARM_UP + READS).tolist()
    for row in rows[:WARM_UP]:
        dataset[row]
    return READS / timed(lambda: [len(dataset[row]) for row in rows[WARM_UP:]])[1]


def write_default(work):
    """Of frames that are already in memory."""
    return timed(write, Path(work, "default"), np.load(Path(work, "frames.npy")))


def write_and_read(work, *decoders):
    episodes = np.load(Path(work, "frames.npy"))
    # A queue for a whole episode, or the streaming writer drops the frames that it cannot keep up with.
    streaming = {"streaming_encoding": True, "encoder_queue_maxsize": episodes.shape[1]}
    writes = {"default": write_default(work)}
    writes["streaming"] = timed(write, Path(work, "streaming"), episodes, **streaming)
    torch.set_num_threads(1)  # as in a data loader's worker
    reads = {name: [random_reads(Path(work, name), d) for d in decoders] for name in ("default", "worldsim")}
    return {"writes": writes, "reads": reads}


def read_in_order(decoder, *roots):
    """Every row of each dataset, once it is open."""
    times = []
    for root in roots:
        dataset = LeRobotDataset("local/peer", root=root, video_backend=decoder)
        dataset[0]
        times.append(timed(sum, (len(dataset[row]) for row in range(len(dataset)))))
    return times


if __name__ == "__main__":
    import torch
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
