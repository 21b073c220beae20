import subprocess
import sys

import numpy as np
import painted
import pytest

from worldsim.exporters import import_dataset, readers
from worldsim.exporters.formats import FORMATS, formats_in
from worldsim.recorders import Dataset, WorldsimError

READER = '''"""Stacks. An .npz file with frames and actions."""

import numpy as np

from worldsim.exporters.clip import Clip, Reel
from worldsim.exporters.reading import new_spec, rate_of, unscored
from worldsim.recorders import Origin


def recognises(path):
    return path.suffix == ".npz"


def read(path, fps):
    with np.load(path) as file:
        frames, actions = file["frames"], file["actions"]
    spec = new_spec(path, rate_of(path, fps), {"top": frames.shape[1:3]}, 0, actions.shape[1])
    table = unscored(actions[:, :0], actions)
    clip = Clip(len(actions), lambda: table, lambda camera: iter(frames), "", None, Origin(source=path.name))
    return Reel(spec, [clip])
'''


def test_the_shipped_formats_are_described():
    described = {name: (found.title, found.holds_video) for name, found in FORMATS.items()}
    assert described.items() >= {"lerobot-v2.1": ("LeRobot v2.1", True), "zarr": ("Zarr", False)}.items()
    assert {"lerobot", "hdf5"} <= FORMATS.keys()


def test_help_lists_the_formats_and_loads_none_of_their_libraries():
    barred = "import sys; sys.modules.update(dict.fromkeys('torch pyarrow zarr h5py av cv2 scipy'.split()))"
    code = f"{barred}; from worldsim.exporters.cli import main; main()"
    shown = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True, check=True)
    assert all(found.use in shown.stdout for found in FORMATS.values())


def test_a_new_reader_is_one_file(tmp_path, monkeypatch):
    (tmp_path / "readers").mkdir()
    (tmp_path / "readers/stacks_v1_0.py").write_text(READER)
    monkeypatch.setattr(readers, "__path__", [*readers.__path__, str(tmp_path / "readers")])
    assert formats_in(readers)[-1].name == "stacks-v1.0"
    with pytest.raises(WorldsimError, match=r"in no format .* Stacks: An .npz file"):
        import_dataset(tmp_path / "readers", "real")
    np.savez(tmp_path / "take.npz", frames=[painted.paint(7, (32, 48))], actions=painted.action_of([7]))
    (episode,) = Dataset(import_dataset(tmp_path / "take.npz", "real", 10).path)
    assert painted.shown(episode.pixels()[0])[0] == episode.read("action")[0, 0] == 7
