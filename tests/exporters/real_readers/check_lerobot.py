"""Read every row of the exports in a folder with the installed LeRobot, through each decoder named."""

import json
import sys
from importlib.metadata import version
from itertools import product
from pathlib import Path

import numpy as np
import painted
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from numpy.testing import assert_allclose, assert_array_equal

AHEAD = np.arange(-1, 4)
LEAST_DECIBELS = {"h264": 40, "av1": 25, "lossless": 100}


def check(root, episodes, decoder):
    fps = json.loads((root / "meta/info.json").read_text())["fps"]
    windows = {"action": (AHEAD / fps).tolist()}
    dataset = LeRobotDataset("local/check", root=root, delta_timestamps=windows, video_backend=decoder)
    rows = [(index, step, numbers) for index, numbers in enumerate(episodes) for step in range(len(numbers))]
    assert (len(dataset), dataset.num_episodes) == (len(rows), len(episodes))
    width, state_width = (dataset.features[key]["shape"][0] for key in ("action", "observation.state"))
    pictures = {key: [] for key in dataset.meta.camera_keys}
    for row, (index, step, numbers) in enumerate(rows):
        item, number = dataset[row], numbers[step]
        assert [int(item[key]) for key in ("index", "episode_index", "frame_index")] == [row, index, step]
        assert item["task"] == painted.task_of(number // 1000)
        assert_array_equal(item["observation.state"].ravel(), painted.state_of(number, state_width))
        window = np.clip(step + AHEAD, 0, len(numbers) - 1)
        assert_array_equal(
            item["action"].reshape(-1, width), painted.action_of(np.take(numbers, window), width)
        )
        assert_array_equal(item["action_is_pad"], window != step + AHEAD)
        for camera, key in enumerate(pictures):
            picture = item[key].permute(1, 2, 0).numpy() * 255
            assert painted.shown(picture) == (number, camera), (row, key)
            recorded = painted.paint(number, picture.shape[:2], camera)
            error = np.square(picture - recorded).mean()
            assert 10 * np.log10(255**2 / (error + 1e-9)) >= LEAST_DECIBELS[root.name.split("-")[-1]]
            pictures[key].append(recorded / 255)

    actions = painted.action_of(np.concatenate(episodes), width).astype(float)
    stats = dataset.meta.stats
    for name in ("min", "max", "mean", "std"):
        assert_allclose(stats["action"][name], getattr(actions, name)(axis=0), rtol=1e-5)
    if "q01" in stats["action"]:
        assert_allclose(
            [stats["action"][q] for q in ("q01", "q99")], np.quantile(actions, [0.01, 0.99], axis=0)
        )
    for key, frames in pictures.items():
        for name in ("mean", "std"):
            assert_allclose(stats[key][name], getattr(np, name)(frames, (0, 1, 2))[:, None, None], atol=0.01)
    print(f"LeRobot {version('lerobot')} read {len(rows)} rows of {root.name} with {decoder}")


expectations = sorted(Path(sys.argv[1]).glob("*.json"))
assert expectations and sys.argv[2:]
for expected, decoder in product(expectations, sys.argv[2:]):
    check(expected.with_suffix(""), json.loads(expected.read_text()), decoder)
