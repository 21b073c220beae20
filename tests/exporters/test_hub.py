"""`hf://` names, through the real Hub client and a small stand-in for the Hub on the loopback."""

import painted
import pytest
from mock_hub import mock_hub

from worldsim.exporters import export_dataset
from worldsim.recorders import Dataset


@pytest.fixture
def hub(tmp_path):
    root = export_dataset(painted.record("source", [4, 5]), "lerobot").path
    (root / "worldsim.json").unlink()
    with mock_hub("lab/demos", root, tmp_path / "hf") as served:

        def run(name, dataset="real", **settings):
            return served.worldsim("import", name, "--dataset", dataset, **settings)

        yield run, served.sizes


def test_a_hub_dataset_imports_and_then_does_so_offline(hub):
    run, _ = hub
    assert "is not in its cache" in run("hf://lab/demos", HF_HUB_OFFLINE="1").stderr
    for result in (run("hf://lab/demos"), run("hf://datasets/lab/demos@main", "offline", HF_HUB_OFFLINE="1")):
        assert result.returncode == 0, result.stderr
    assert [episode.origin.source for episode in Dataset("real")] == ["hf://lab/demos#0", "hf://lab/demos#1"]
    assert [painted.shown(frame)[0] for frame in Dataset("offline")[1].frames()] == list(range(1000, 1005))


def test_hub_trouble_gets_one_line(hub):
    run, sizes = hub
    sizes["videos/huge.mp4"] = 10**17
    for name, message in (
        ("hf://lab/absent", "has no dataset hf://lab/absent"),
        ("hf://demos", "looks like hf://owner/name"),
        ("hf://lab/demos", "GB free"),
    ):
        result = run(name)
        assert result.returncode == 1 and result.stderr.count("\n") == 1 and message in result.stderr
