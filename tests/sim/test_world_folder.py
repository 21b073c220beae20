"""Opening a world's folder, sound or not."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save
from torch.profiler import profile

from worldsim.recorders import WorldsimError
from worldsim.sim import make_env
from worldsim.sim.catalogue import list_worlds, shipped_worlds
from worldsim.sim.learned.backends import torch_backend
from worldsim.sim.scenes import SCENES

PINNED = Path(__file__).with_name("version_1")


@pytest.fixture
def folder(home):
    return shutil.copytree(shipped_worlds()["pusht"], home / "worlds" / "мой мир")


def edit(folder, change):
    config = json.loads((folder / "world.json").read_text())
    change(config)
    (folder / "world.json").write_text(json.dumps(config))


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def resign(folder, content):
    """Weights that are wrong, under the right checksum."""
    (folder / "weights.safetensors").write_bytes(content)
    edit(folder, lambda config: config.update(weights_sha256=hashlib.sha256(content).hexdigest()))


def without(folder, name):
    return {key: value for key, value in load_file(folder / "weights.safetensors").items() if key != name}


DAMAGE = {
    "Cannot read the weights": lambda folder: resign(folder, b"not weights"),
    "step.dynamics.aim": lambda folder: resign(folder, save(without(folder, "step.dynamics.aim"))),
    "NaN": lambda folder: resign(folder, save(without(folder, "starts") | {"starts": np.array([np.nan])})),
    "checksum": lambda folder: flip_a_bit(folder / "weights.safetensors"),
    "damaged": lambda folder: (folder / "weights.safetensors").write_bytes(b""),
    "missing": lambda folder: (folder / "weights.safetensors").unlink(),
    "no world.json": lambda folder: (folder / "world.json").unlink(),
    "Cannot read": lambda folder: (folder / "world.json").write_text("{"),
    "version 2": lambda folder: edit(folder, lambda config: config.update(version=2)),
    "particles.rounds": lambda folder: edit(folder, lambda config: config["model"].update(rounds=10**9)),
    "does not fit": lambda folder: edit(folder, lambda config: config["model"].update(width=8)),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named_in_one_line(folder, cause):
    DAMAGE[cause](folder)
    with pytest.raises(WorldsimError, match=cause) as refusal:
        make_env(folder)
    assert "\n" not in str(refusal.value)


def enlarge(config, **sizes):
    config["model"]["motion"].update(sizes)


def widen_cameras(config):
    for camera in config["description"]["spec"]["cameras"]:
        camera.update(height=1000, width=1000)


GRID_DAMAGE = {
    "no tensor 'dynamics.places'": lambda folder: resign(folder, save(without(folder, "dynamics.places"))),
    "starts.latent": lambda folder: resign(folder, save(without(folder, "starts.latent"))),
    "version 2": DAMAGE["version 2"],
    "motion.width": lambda folder: edit(folder, lambda config: enlarge(config, width=2**20)),
    "is shaped": lambda folder: edit(folder, lambda config: enlarge(config, width=2048, blocks=32)),  # 10 GB
    "tokens": lambda folder: edit(folder, widen_cameras),
}


@pytest.mark.parametrize("cause", GRID_DAMAGE)
def test_a_damaged_grid_world_is_refused_before_its_network_is_allocated(tmp_path, cause):
    folder = shutil.copytree(PINNED / "grid", tmp_path / "grid")
    GRID_DAMAGE[cause](folder)
    with profile(profile_memory=True) as memory, pytest.raises(WorldsimError, match=cause) as refusal:
        make_env(folder)
    assert "\n" not in str(refusal.value)
    assert sum(max(event.self_cpu_memory_usage, 0) for event in memory.events()) < 10e6


def test_a_grid_world_of_version_1_plays_as_it_did(monkeypatch):
    """Its weights are random."""
    monkeypatch.setattr("worldsim.sim.grid.engine.best_device", lambda: torch.device("cpu"))  # for its noise
    world = make_env(PINNED / "grid")
    world.reset(seed=1)
    for place in np.linspace(-1, 1, 8):
        picture = world.step([place, -place])[0]["pixels"]["wide"]
    expected = cv2.imread(str(PINNED / "grid" / "after_8_steps.png"))[..., ::-1]
    assert np.abs(picture.astype(int) - expected).mean() < 0.6


def test_a_posed_world_of_version_1_plays_as_it_did():
    """It is tiny, and was trained briefly on `physics:walk`."""
    world = make_env(PINNED / "posed")
    world.reset(seed=1)
    for _ in range(8):
        picture = world.step([0, 0, 0.05, 0, 0.2, 0])[0]["pixels"]
    expected = cv2.imread(str(PINNED / "posed" / "after_8_steps.png"))[..., ::-1]
    assert np.abs(picture.astype(int) - expected).mean() < 0.6


def test_a_copy_is_listed_and_plays_as_the_original(folder):
    assert [entry.name for entry in list_worlds()] == [*shipped_worlds(), str(folder), *SCENES]
    copy, original = make_env(str(folder)), make_env("pusht")
    assert np.array_equal(copy.reset(seed=1)[0]["pixels"], original.reset(seed=1)[0]["pixels"])
    assert copy.origin.weights == original.origin.weights


def test_both_back_ends_agree():
    world, rng = make_env("pusht"), np.random.default_rng(0)
    world.reset(seed=0)
    engine = world.engine
    eager = torch_backend(engine._model.network(), "cpu", engine._at_rest(engine.start(0)))
    for target in np.repeat(rng.uniform(150, 350, (20, 2)), 3, axis=0).astype(np.float32):
        inputs = world.save().inner, target[None], rng.standard_normal((1, 3), np.float32)
        for ours, theirs in zip(engine._backend.run(inputs), eager.run(inputs), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=0.01)
        world.step(target)


def test_a_later_launch_on_the_cpu_needs_no_torch():
    if make_env("pusht").origin.backend != "onnxruntime-cpu":
        pytest.skip("the GPU is faster here")
    program = (
        "import sys; from worldsim.sim import make_env; make_env().reset(); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


@pytest.mark.parametrize("folder", [PINNED, PINNED / "beads"])
def test_a_world_of_version_1_plays_as_it_did(folder):
    """Each was trained briefly on `toy_scene`."""
    world = make_env(folder)
    world.reset(seed=1)
    for place in np.linspace(-0.1, 0.1, 12):
        picture = world.step([place, place, -place, place / 2])[0]["pixels"]
    expected = cv2.imread(str(folder / "after_12_steps.png"))[..., ::-1]
    assert np.abs(picture.astype(int) - expected).mean() < 0.2
