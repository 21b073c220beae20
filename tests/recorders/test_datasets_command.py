"""`worldsim datasets`, as a person types it."""

import json
import os
import shlex
import subprocess
import sys

import pytest
from numbered_takes import SPEC, add, record

from worldsim.app.cli import main
from worldsim.recorders import Dataset, Recorder


@pytest.fixture(autouse=True)
def demos(home):
    """Three saved takes of ten steps, and one that was cut short."""
    with Recorder("demos", SPEC) as recorder:
        for take in range(3):
            record(recorder, take, 10)
        recorder.start("3")
        add(recorder, 3, 0)


@pytest.fixture
def typed(monkeypatch, capsys):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["worldsim", "datasets", *shlex.split(line)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code or capsys.readouterr().out

    return run


def column(typed, key):
    return [episode[key] for episode in json.loads(typed("demos --json"))["episodes"]]


def test_a_damaged_dataset_hides_no_other(typed):
    (Dataset.create("damaged", SPEC).path / "dataset.json").write_text("{")
    _, row, note = typed("").splitlines()
    assert row.split()[:6] == ["demos", "3", "3", "1", "0", "0:00:03"]
    assert note.startswith("damaged: ") and "not valid JSON at line 1" in note


def test_label_trim_remove_keep_and_undo(typed):
    typed("demos --episodes '0, 1-2,' --success No --task 'push it'")
    typed("demos --episodes 1 --trim 2:-3")
    typed(f"demos --episodes {Dataset('demos')[0].id} --remove")
    assert column(typed, "status") == ["removed", "in use", "in use", "recovered"]
    assert column(typed, "rows") == [[0, 10], [2, 7], [0, 10], [0, 1]]
    assert column(typed, "success") == [False, False, False, None]
    typed("demos --episodes 0,3 --keep")
    assert column(typed, "status") == ["in use"] * 4
    typed("demos --episodes all --undo")
    assert column(typed, "status") == ["removed", "in use", "in use", "recovered"]
    assert column(typed, "task") == ["push it", "push it", "2", "3"]
    assert column(typed, "steps") == [10, 10, 10, 1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("demo", "no dataset"),
        ("demos --remove", "which episodes"),
        ("demos --episodes '' --remove", "not an episode"),
        ("demos --episodes 0-4 --remove", "no episode 4"),
        ("demos --episodes 2-1 --remove", "backwards"),
        ("demos --episodes all --trim 5:", "rows of episode 3"),
        ("demos --episodes 0 --trim 5", "START:STOP"),
        ("demos --episodes 0 --undo", "no edit"),
        ("demos --episodes 0 --remove --keep", "either"),
        (f"demos --episodes all --task {'x' * 10_001}", "10000"),
        ("demos --episodes all --task \udcff", "Cannot label"),
    ],
    ids=lambda text: ascii(text[:40]),
)
def test_bad_input_gets_one_line_and_changes_nothing(typed, home, line, cause):
    [message] = typed(line).splitlines()
    assert message.startswith("worldsim: ") and cause in message
    assert not list(home.glob("datasets/demos/episodes/*.json"))


def test_a_task_stays_text_in_any_terminal(typed):
    typed("demos --episodes 0 --task '\x1b[2J下ろす\nnow'")
    command = [sys.executable, "-c", "from worldsim.app.cli import main; main()", "datasets", "demos"]
    for encoding, shown in (("utf-8", "下ろす"), ("cp1252", r"\u4e0b\u308d\u3059")):
        output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": encoding})
        assert rf"\x1b[2J{shown}\nnow" in output.decode(encoding)


def test_episodes_that_are_named_in_several_options_all_count(typed):
    typed("demos --episodes 0 --episodes 2 --remove")
    assert column(typed, "status") == ["removed", "in use", "removed", "recovered"]
