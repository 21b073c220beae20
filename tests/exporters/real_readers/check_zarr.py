"""Read the exports in a folder with zarr 2, which Diffusion Policy needs."""

import json
import sys
from pathlib import Path

import numpy as np
import painted
import zarr
from numpy.testing import assert_array_equal

assert zarr.__version__.startswith("2.")
expectations = sorted(Path(sys.argv[1]).glob("*.json"))
assert expectations
for expected in expectations:
    episodes, root = json.loads(expected.read_text()), zarr.open(str(expected.with_suffix("")), mode="r")
    numbers, data = np.concatenate(episodes), dict(root["data"].arrays())
    assert_array_equal(root["meta/episode_ends"], np.cumsum([len(episode) for episode in episodes]))
    assert all(
        len(array) == len(numbers) and array.nchunks_initialized == array.nchunks for array in data.values()
    )
    assert_array_equal(data["action"], painted.action_of(numbers, data["action"].shape[1]))
    assert_array_equal(data["state"], painted.state_of(numbers, data["state"].shape[1]))
    for camera, key in enumerate(["img", *(key for key in data if key.startswith("img_"))]):
        assert_array_equal(data[key], [painted.paint(n, data[key].shape[1:3], camera) for n in numbers])
    print(f"zarr {zarr.__version__} read {len(numbers)} rows of {expected.stem}")
