"""Write the exports that `.ci/readers` checks. Each comes with the numbers that it must show, in order."""

import json
import sys
from pathlib import Path

import painted

from worldsim.exporters import export_dataset

folder = Path(sys.argv[1])
cameras = {"top": (64, 64), "wrist": (47, 65)}
two = painted.record(folder / "two-cameras", [12, 9, 30, 1, 14, 8], cameras)
two.edit(two[1].id, removed=True)
two.edit(two[1].id, rows=(5, 25))
scalar = painted.record(folder / "scalar", [7, 11], {"top": (96, 96)}, state=1, action=1, rate=12.5)

for dataset, format, video in (
    (two, "lerobot", "h264"),
    (two, "lerobot", "av1"),
    (two, "lerobot", "lossless"),
    (scalar, "lerobot", "h264"),
    (two, "lerobot-v2.1", "h264"),
    (two, "lerobot-v2.1", "av1"),
    (scalar, "lerobot-v2.1", "lossless"),
    (two, "zarr", "lossless"),
    (scalar, "zarr", "lossless"),
):
    output = folder / format / f"{dataset.path.name}-{video}"
    # Short files, so that each camera has several, and some hold more than one episode.
    export_dataset(dataset, format, output, video=video, seconds_per_file=2.2)
    numbers = [[1000 * episode.origin.seed + row for row in episode.rows] for episode in dataset]
    output.with_name(f"{output.name}.json").write_text(json.dumps(numbers))
assert len(list(folder.glob("lerobot/two-cameras-h264/videos/*.top/*/*.mp4"))) == 3
