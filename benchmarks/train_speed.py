"""Samples a second in each stage of `train --preset cpu`, beside the same with its data already in memory.

python benchmarks/train_speed.py [DATASET ...]

Without datasets it makes up two, whose pictures have a camera's noise.
"""

import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from made_up_sources import Size, numbers, pictures, spec_of

from worldsim.recorders import Dataset, Recorder
from worldsim.recorders.console import print_table
from worldsim.recorders.framing import Framing
from worldsim.sim.training.grid import motion
from worldsim.sim.training.grid.feed import Feed
from worldsim.sim.training.pipeline import train_world
from worldsim.sim.training.play import Play
from worldsim.sim.training.presets import GRIDS

SIZES = Size(4, 130, 2, 128, 128), Size(4, 130, 4, 480, 640)
STEPS, NOISE = 17, 2
REGIMEN, ENCODING = GRIDS["cpu"].regimen, "Encoding the play"
BATCHES = {"Pictures": REGIMEN.moments, "Robot": motion.ROBOT_RUNS, "Dynamics": REGIMEN.runs}
SAMPLES = {"Pictures": "moments", ENCODING: "steps", "Robot": "runs", "Dynamics": "runs"}


class Measured(Exception):
    pass


def made_up(folder, size):
    frames, path = pictures(size, NOISE), numbers(size.steps + 1)
    with Recorder(folder, spec_of(size)) as recorder:
        for _ in range(size.episodes):
            recorder.start("Slide the block.")
            for step in range(size.steps):
                pixels = dict.fromkeys(size.names, frames[step % len(frames)])
                recorder.add({"pixels": pixels, "agent_pos": path[step]}, path[step + 1])
            recorder.save()
    return folder


def rates(play):
    """By stage. A stage's set-up and its exams count for nothing in a real training, and are left out."""
    reports = defaultdict(list)

    def progress(stage, done):
        reports[stage].append(time.perf_counter())
        if stage == "Dynamics" and done == 1:
            raise Measured

    brief_exams = patch.multiple(motion, EXAM_RUNS=2, EXAM_STEPS=1)
    with tempfile.TemporaryDirectory() as folder, brief_exams, suppress(Measured):
        train_world(play.dataset.path, folder, "cpu", steps=STEPS, progress=progress)
    found = {}
    for stage, batch in BATCHES.items():
        seconds = np.diff(reports[stage][:STEPS])
        found[stage] = batch / np.delete(seconds, [STEPS // 2 - 1, STEPS - 2]).mean()  # those hold the exams
    return found | {ENCODING: play.lengths.sum() / (reports[ENCODING][-1] - reports["Pictures"][-1])}


def rates_from_memory(play):
    """Each stage gets its first batch again and again, and the encoder one episode's pictures."""
    clips, read = list(play.clips(0)), Feed.batch
    first = cache(lambda feed: read(feed, 0))
    with ExitStack() as stack:
        stack.enter_context(patch.object(Feed, "batch", lambda feed, number: first(feed)))
        stack.enter_context(patch.object(Play, "clips", lambda play, episode: clips))
        return rates(play)


def main(datasets):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in datasets or [made_up(Path(folder, str(n)), size) for n, size in enumerate(SIZES)]:
            play = Play(Dataset(name), Framing(), 0)
            ours, baseline = rates(play), rates_from_memory(play)
            cameras = play.dataset.spec.cameras
            title = f"{len(cameras)} of {cameras[0].height}×{cameras[0].width}"
            for stage, sample in SAMPLES.items():
                figures = (
                    f"{ours[stage]:.0f}",
                    f"{baseline[stage]:.0f}",
                    f"{ours[stage] / baseline[stage]:.0%}",
                )
                rows.append((title, stage, sample, *figures))
    print_table(("Cameras", "Stage", "Samples", "A second", "From memory", "Share"), rows)


if __name__ == "__main__":
    main(sys.argv[1:])
