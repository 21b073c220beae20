"""What is promised of the stored format. The first release wrote `version_1`: never regenerate it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from manual_examples import examples
from numbered_takes import SPEC, record, steps_of

from worldsim.recorders import Dataset, Recorder


@pytest.fixture
def old(home):
    return shutil.copytree(Path(__file__).with_name("version_1"), home / "datasets" / "demos")


def run_example(importing, preamble=""):
    [example] = [example.text for example in examples() if importing in example.text]
    command = [sys.executable, "-X", "utf8", "-c", preamble + example]
    return subprocess.check_output(command, encoding="utf-8").splitlines()


@pytest.mark.parametrize("indexed", [True, False])
def test_a_dataset_of_version_1_opens_and_grows(old, indexed):
    if not indexed:
        (old / "index.jsonl").unlink()
    dataset = Dataset("demos")
    trimmed, removed, recovered = dataset.all_episodes
    assert (trimmed.task, trimmed.success, steps_of(trimmed)) == ("poussé", True, [1, 2, 3])
    assert (trimmed.origin.seed, trimmed.drivers()) == (7, ["keyboard", "pad", "keyboard"])
    assert trimmed.lead_in().tolist() == [[1, 2], [1, 0.5]]
    assert (removed.removed, removed.success, steps_of(removed)) == (True, False, [0, 1])
    assert (recovered.held, steps_of(recovered)) == ("recovered", [0, 7])
    assert [episode.start()["agent_pos"].tolist() for episode in (trimmed, recovered)] == [[1, 99], [3, 99]]
    assert dataset.undo(trimmed.id).held == "broken"
    with Recorder("demos", SPEC) as recorder:
        record(recorder, 4, 2)
    assert [episode.task for episode in Dataset("demos")] == ["4"]


def test_the_manual_reads_the_episodes_in_use_with_h5py_alone(old, monkeypatch):
    with Recorder("demos", SPEC) as recorder:
        record(recorder, 4, 2)
        for task in ("broken", "kept"):
            recorder.start(task)
            recorder.add(Dataset("demos")[0].observation(0), [0, 0], alarm="picture")
            id = recorder.save()
    Dataset("demos").edit(id, kept=True)
    monkeypatch.chdir(old.parent)
    printed = run_example("import h5py", "import sys; sys.modules['worldsim'] = None\n")
    expected = [f"{e.task} {e.success} {e.pixels().shape} {e.read('action')[0]}" for e in Dataset("demos")]
    assert printed == expected
    assert len(printed) == 3


def test_the_manual_records_an_episode():
    assert run_example("from worldsim.recorders import Dataset") == ["20 (20, 96, 96, 3) (20, 2)"]
