"""`hf://` worlds, through the real Hub client and a stand-in for the Hub."""

import json
import shutil

import painted
import pytest
from mock_hub import COMMIT, mock_hub

from worldsim.recorders import Dataset, WorldsimError
from worldsim.sim import make_env
from worldsim.sim.catalogue import shipped_worlds
from worldsim.sim.evaluation.evaluate import evaluate_world

NAME = "hf://lab/world"
OPEN_EACH = """
import sys
from worldsim.app.settings import Preferences, world_to_open
from worldsim.recorders import WorldsimError

for name in sys.argv[1:]:
    preferences = Preferences()
    preferences.change(world=name)
    preferences.close()
    try:
        print(world_to_open(None), world_to_open(name), world_to_open(None))
    except WorldsimError as error:
        print(error)
"""


@pytest.fixture
def hub(tmp_path):
    with mock_hub("lab/world", shipped_worlds()["pusht"], tmp_path / "hf") as served:
        yield served


def open_each(hub, *names, **settings):
    """A line for each: what the window opens when it is the last world, when named, and the next time."""
    result = hub.python(OPEN_EACH, *names, **settings)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_a_hub_world_keeps_its_name_and_runs_offline(hub):
    hub.files["run_me.py"], hub.sizes["run_me.py"] = b"pass", 4
    assert open_each(hub, NAME) == [f"pusht {NAME} {NAME}"]
    assert hub.sent == ["world.json", "weights.safetensors", "preview.png"]
    result = hub.worldsim("rollout", NAME, "--dataset=d", "--episodes=1", "--steps=3", HF_HUB_OFFLINE="1")
    assert result.returncode == 0, result.stderr
    assert [(episode.origin.world, len(episode)) for episode in Dataset("d")] == [(NAME, 3)]


def test_a_wrong_version_is_refused_before_the_weights_are_fetched(hub):
    hub.files["world.json"] = json.dumps(json.loads(hub.files["world.json"]) | {"version": 99}).encode()
    [refusal] = open_each(hub, NAME)
    assert refusal.startswith(f"{NAME}/world.json has format version 99")
    assert hub.sent == ["world.json"]


def test_hub_trouble_is_named_and_downloads_nothing(hub):
    hub.sizes["weights.safetensors"] = 10**11
    trouble = {
        NAME: "has a weights.safetensors of 100,000.0 MB",
        f"{NAME}@absent": "has no revision absent",
        "hf://lab/other": "has no model hf://lab/other",
        "hf://world": "looks like hf://owner/name",
        f"{NAME}@a/../../b": "looks like hf://owner/name",
    }
    for refusal, expected in zip(open_each(hub, *trouble), trouble.values(), strict=True):
        assert expected in refusal
    assert "is not in its cache" in open_each(hub, NAME, HF_HUB_OFFLINE="1")[0]
    del hub.sizes["world.json"]
    assert open_each(hub, NAME) == [f"{NAME} is not a world: it has no world.json."]
    assert hub.sent == []


def test_no_scorecard_is_saved_in_the_hubs_cache(tmp_path):
    painted.record("data", [3])
    cached = shutil.copytree(shipped_worlds()["pusht"], tmp_path / "models--lab--world/snapshots" / COMMIT)
    # The name is malformed, so that no Hub is asked even if the refusal is lost.
    for world in ("hf://world", cached):
        with pytest.raises(WorldsimError, match="cannot change a world from the Hub"):
            evaluate_world(world, "data", save_scorecard=True)


def test_a_huge_config_is_refused(tmp_path):
    with (tmp_path / "world.json").open("wb") as file:
        file.truncate(10**8)
    with pytest.raises(WorldsimError, match=r"world\.json: it is over 4 MB"):
        make_env(tmp_path)
