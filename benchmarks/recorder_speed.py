"""How long the recorder makes an operator wait, what memory it holds, and how fast a large dataset opens.

    .venv/bin/python benchmarks/recorder_speed.py [PYTHON]

PYTHON is an interpreter with LeRobot, whose recorder is then timed on the same takes. By default it is the
one that `.ci/readers` installs, if that is there. LeRobot's step only queues the frame in memory; ours has
compressed and written it. Memory is in the units of Linux.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from worldsim.recorders import Recorder

LEROBOT = Path(__file__).parents[1] / ".build/readers/v30/bin/python"
SIZES = {"96×96": (96, 96, 200), "480×640": (480, 640, 60)}  # height, width, steps in a take
TAKES = 3
VECTOR = np.zeros(2, np.float32)


def pictures(height: int, width: int) -> list[np.ndarray]:
    """A drifting pattern with a camera's noise."""
    rng, (rows, columns) = np.random.default_rng(0), np.indices((height, width))
    waves = [np.sin((rows + 2 * step) / 17) * np.cos((columns + 3 * step) / 23) for step in range(20)]
    return [(128 + w[..., None] * [90, 60, 30] + rng.normal(0, 2, (*w.shape, 3))).astype("u1") for w in waves]


def timed(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def new_recorder(folder: str, height: int = 96, width: int = 96) -> "Recorder":
    from worldsim.recorders import Camera, Dimension, Recorder, Spec

    axes = tuple(Dimension(name=name, low=0, high=1) for name in "xy")
    camera = Camera(name="top", height=height, width=width)
    return Recorder(Path(folder), Spec(robot_type="any", rate=10, cameras=(camera,), state=axes, action=axes))


def record(recorder: "Recorder", frames: list[np.ndarray], steps: int) -> tuple[float, float]:
    """The median time of a step, and the time from saving until the next take has begun."""
    if not recorder.recording:
        recorder.start("task")
    seen = [{"pixels": frame, "agent_pos": VECTOR} for frame in frames]
    step = median(timed(recorder.add, seen[step % len(seen)], VECTOR) for step in range(steps))
    return step, timed(recorder.save, True) + timed(recorder.start, "task")


def our_takes(folder: str, size: str) -> list[float]:
    height, width, steps = SIZES[size]
    with new_recorder(folder, height, width) as recorder:
        times = [record(recorder, pictures(height, width), steps) for _ in range(TAKES)]
    return np.median(times, axis=0).tolist()


def lerobot_takes(folder: str, size: str) -> list[float]:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    height, width, steps = SIZES[size]
    vector = {"dtype": "float32", "shape": (2,), "names": ["x", "y"]}
    video = {"dtype": "video", "shape": (height, width, 3), "names": ["height", "width", "channels"]}
    features = {"observation.images.top": video, "observation.state": vector, "action": vector}
    dataset = LeRobotDataset.create("local/any", 10, features, root=folder, image_writer_threads=4)
    frames, times = pictures(height, width), []
    for _ in range(TAKES):
        rows = (dict(zip(features, (frames[n % 20], VECTOR, VECTOR), strict=True)) for n in range(steps))
        step = median(timed(dataset.add_frame, row | {"task": "task"}) for row in rows)
        time.sleep(3)  # at an operator's pace its threads would have written the pictures by now
        times.append((step, timed(dataset.save_episode)))
    dataset.finalize()
    return np.median(times, axis=0).tolist()


def long_take(folder: str, steps: str) -> list[float]:
    with new_recorder(folder) as recorder:
        _, wait = record(recorder, pictures(96, 96), int(steps))
    return [wait, peak_megabytes()]


def many_takes(folder: str) -> dict[str, list[float]]:
    frames, longest, so_far = pictures(96, 96), 0.0, {}
    with new_recorder(folder) as recorder:
        for count in range(1, 5001):
            longest = max(longest, record(recorder, frames, 3)[1])
            recorder.wait()
            if count in (200, 2000, 5000):
                so_far[f"{count:,} takes"] = [longest, peak_megabytes()]
    return so_far


def opening(folder: str) -> float:
    from worldsim.recorders import Dataset

    return timed(lambda: len(Dataset(Path(folder))))


def label_all(folder: str) -> float:
    from worldsim.recorders import Dataset

    dataset = Dataset(Path(folder))
    return median(timed(lambda id: dataset.edit(id, success=False), episode.id) for episode in dataset)


def run(job: Callable[..., object], *arguments: object, python: str | Path = sys.executable) -> Any:
    """In a process of its own, so that its memory and its imports are its own."""
    command = [python, __file__, "--job", job.__name__, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def compare(root: Path, lerobot: Path) -> None:
    print(f"{'':34}{'worldsim':>12}{'LeRobot':>12}{'ratio':>9}")
    for size in SIZES:
        ours = run(our_takes, root / f"ours {size}", size)
        theirs = (
            run(lerobot_takes, root / f"theirs {size}", size, python=lerobot) if lerobot.exists() else None
        )
        for column, what in enumerate(("record a step", "save, until the next take")):
            peer = f"{theirs[column] * 1e3:9.2f} ms{theirs[column] / ours[column]:8.2f}×" if theirs else ""
            print(f"{f'{what}, {size}':34}{ours[column] * 1e3:9.2f} ms{peer}")


def grow(root: Path) -> None:
    print(f"\n{'':34}{'longest wait':>12}{'peak memory':>14}")
    results = {f"a take of {n} minutes": run(long_take, root / f"{n} minutes", n * 600) for n in (2, 20)}
    for what, (wait, memory) in (results | run(many_takes, root / "5,000 takes")).items():
        print(f"{what:34}{wait * 1e3:9.2f} ms{memory:11.1f} MB")


def reopen(folder: Path) -> None:
    def report(what: str, seconds: float) -> None:
        print(f"{what:34}{seconds * 1e3:9.1f} ms")

    def command() -> None:
        worldsim = Path(sys.executable).with_name("worldsim")
        subprocess.run([worldsim, "datasets", folder], stdout=subprocess.DEVNULL, check=True)

    print("\n5,000 episodes")
    report("open", run(opening, folder))
    report("worldsim datasets D", median(timed(command) for _ in range(3)))
    report("label one", run(label_all, folder))
    report("open, with every one labelled", run(opening, folder))
    (folder / "index.jsonl").unlink()
    report("open, rebuilding a lost index", run(opening, folder))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        print(json.dumps(globals()[sys.argv[2]](*sys.argv[3:])))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["WORLDSIM_HOME"] = scratch
            compare(Path(scratch), Path(sys.argv[1]) if sys.argv[1:] else LEROBOT)
            grow(Path(scratch))
            reopen(Path(scratch) / "5,000 takes")
