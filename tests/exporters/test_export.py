import errno
import json
import subprocess
import sys
from pathlib import Path

import painted
import pytest
import zarr

from worldsim.exporters import export_dataset, import_dataset
from worldsim.exporters.formats import FORMATS
from worldsim.recorders import Dataset, Recorder, WorldsimError
from worldsim.recorders.framing import Framing


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def command(*arguments, before=""):
    code = f"{before}\nfrom worldsim.exporters.cli import main; main()"
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


def test_the_command_alone_exports_the_last_dataset_to_a_new_folder_without_torch(home):
    painted.record("old", [3])
    painted.record("new", [3, 4])
    assert export_dataset(None, "lerobot").path == home / "exports/new-lerobot-001"
    result = command("--format", "lerobot", before="import sys; sys.modules['torch'] = None")
    assert result.returncode == 0, result.stderr
    assert f"2 episodes (2 learned; 7 steps) to {home / 'exports/new-lerobot-002'}" in result.stdout
    assert "lerobot-train" in result.stdout and "--trackio.enable=false" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["empty"], "has no episodes"),
        (["absent"], "no dataset at"),
        (["demos", "--mix", "a,b"], "--mix takes"),
        (["demos", "--output", "HOME"], "holds something other than an export"),
        (["demos", "--video", "av1", "--size", "1"], "need sides of 4 pixels"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(home, arguments, message):
    Dataset.create("empty", painted.record("demos", [3]).spec)
    before = tree(home)
    result = command(*(home if word == "HOME" else word for word in arguments), "--format", "lerobot")
    lines = [line for line in result.stderr.splitlines() if not line.startswith("Exporting")]
    assert result.returncode == 1 and len(lines) == 1 and message in lines[0]
    assert tree(home) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "tape"}, "no format called 'tape'"),
        ({"video": "gif"}, "no video setting"),
        ({"format": "zarr", "video": "av1"}, "exact frames"),
        ({"datasets": None}, "Nothing has been recorded"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(WorldsimError, match=message):
        export_dataset(**{"datasets": "demos", "format": "lerobot", **options})


def test_only_an_untouched_export_is_replaced_and_only_when_asked(tmp_path):
    dataset, output = painted.record("demos", [3, 4]), tmp_path / "out"
    output.mkdir()
    export_dataset(dataset, "lerobot", output)
    with pytest.raises(WorldsimError, match="Add --overwrite"):
        export_dataset(dataset, "hdf5", output)
    for added in ("checkpoints", ".git", "meta/my notes"):
        (output / added).mkdir()
        with pytest.raises(WorldsimError, match=f"also holds '{added}'"):
            export_dataset(dataset, "hdf5", output, overwrite=True)
        (output / added).rmdir()
    for litter in (".DS_Store", "meta/._info.json", "videos/thumbs.db"):
        (output / litter).touch()
    export_dataset(dataset, "hdf5", output, overwrite=True)
    assert sorted(path.name for path in output.iterdir()) == [
        "episode_0.hdf5",
        "episode_1.hdf5",
        "worldsim.json",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
@pytest.mark.parametrize("format", FORMATS)
def test_a_dataset_whose_name_is_not_utf_8_is_exported_and_imported(tmp_path, format):
    folder = painted.record("demos", [3]).path.rename(tmp_path / "caf\udce9")
    export = export_dataset(folder, format).path
    assert '"source": "caf?/' in (export / "worldsim.json").read_text()
    (export / "worldsim.json").unlink()
    assert Dataset(import_dataset(export, "back", 10).path)[0].origin.source.startswith("caf?")


def test_cameras_that_differ_only_in_case_must_be_renamed():
    dataset = painted.record("demos", [3], {"top": (16, 16), "Top": (16, 16)})
    with pytest.raises(WorldsimError, match="top and Top would share a folder"):
        export_dataset(dataset, "lerobot")
    assert export_dataset(dataset, "zarr", framing=Framing.parse(cameras="top,side=Top")).episodes == 1


def test_a_spec_that_was_edited_to_differ_from_the_episodes_is_refused():
    file = painted.record("demos", [3]).path / "dataset.json"
    file.write_text(file.read_text().replace('"width": 48', '"width": 64'))
    with pytest.raises(WorldsimError, match="another spec than its dataset: cameras"):
        export_dataset("demos", "hdf5")


def test_a_place_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    dataset = painted.record("demos", [3])

    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "mkdir", refuse)
    with pytest.raises(WorldsimError, match=r"Cannot write into .*disc: Read-only"):
        export_dataset(dataset, "hdf5", tmp_path / "disc/out")


def test_overwrite_spares_datasets_and_other_files(tmp_path):
    dataset = painted.record("demos", [3])
    (tmp_path / "notes.txt").write_text("mine")
    before = tree(tmp_path)
    for output in (dataset.path, dataset.path / "episodes/x", ".", "notes.txt", "notes.txt/x"):
        with pytest.raises(WorldsimError, match="Choose another --output"):
            export_dataset(dataset, "zarr", tmp_path / output, overwrite=True)
    assert tree(tmp_path) == before


def test_outputs_that_would_seem_lost_or_not_open_are_refused(tmp_path, monkeypatch):
    dataset, here = painted.record("demos", [3]), tmp_path / "here"
    here.mkdir()
    monkeypatch.chdir(here)
    for output, message in ((".", "is the current folder"), ("demos.zarr.zip", "cannot end in .zip")):
        with pytest.raises(WorldsimError, match=message):
            export_dataset(dataset, "zarr", output)
    assert not tree(here)


@pytest.mark.parametrize("format", FORMATS)
def test_cancelling_leaves_the_earlier_export(tmp_path, format):
    dataset, output = painted.record("demos", [30, 30]), tmp_path / "exports/out"
    export_dataset(dataset, format, output, episodes=[0])
    before = tree(tmp_path)

    def cancel(stage, done):
        if done:
            raise KeyboardInterrupt

    for place in (output, tmp_path / "new/deep/out"):
        with pytest.raises(KeyboardInterrupt):
            export_dataset(dataset, format, place, overwrite=True, progress=cancel)
    assert tree(tmp_path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("format", FORMATS)
def test_a_failing_disk_gets_one_line_and_leaves_nothing(tmp_path, format):
    painted.record("demos", [60])
    before = tree(tmp_path)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))"
    result = command("--format", format, "--output", tmp_path / "out", before=limit)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "too large" in result.stderr.splitlines()[-1]
    assert tree(tmp_path) == before


def test_a_failed_swap_puts_the_earlier_export_back(tmp_path, monkeypatch):
    dataset, rename = painted.record("demos", [3]), Path.rename
    export_dataset(dataset, "hdf5", tmp_path / "out")
    before = tree(tmp_path)

    def failing(self, target):
        if self.name == "new":
            raise OSError(errno.EIO, "Input/output error")
        return rename(self, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(OSError, match="Input/output"):
        export_dataset(dataset, "zarr", tmp_path / "out", overwrite=True)
    assert tree(tmp_path) == before


def test_a_killed_export_never_appears_and_the_next_clears_its_draft(tmp_path):
    dataset, folder = painted.record("demos", [5]), tmp_path / "exports"
    die = "import os, worldsim.exporters.export as export; export.sync_tree = lambda _: os._exit(9)"
    assert command("--format", "hdf5", "--output", folder / "out", before=die).returncode == 9
    assert [path.name[0] for path in folder.iterdir()] == [".", "."]
    export_dataset(dataset, "hdf5", folder / "out")
    assert [path.name for path in folder.iterdir()] == ["out"]


def test_a_recovered_take_stays_out_until_it_is_kept():
    dataset = painted.record("demos", [3])
    with Recorder("demos", dataset.spec) as recorder:
        recorder.start("cut short")
        recorder.add(dataset[0].observation(0), painted.action_of(0))
    export = export_dataset("demos", "zarr")
    assert export.episodes == 1 and "until they are kept: 1" in export.notes[0]
    dataset.refresh()
    dataset.edit(dataset.all_episodes[1].id, kept=True)
    assert zarr.open_group(export_dataset("demos", "zarr").path)["meta/episode_ends"][:].tolist() == [3, 4]


def test_users_text_stays_text_in_the_card_and_the_command(tmp_path):
    dataset = painted.record("demos", [3], robot="<b>|[x](y)\n# z")
    export = export_dataset(dataset, "lerobot", tmp_path / "my $(exports)")
    assert r"Robot: \<b\>\|\[x\](y)\\n# z." in (export.path / "README.md").read_text(encoding="utf-8")
    assert f"'--dataset.root={tmp_path}/my $(exports)'" in export.notes[-1]
    assert json.loads((export.path / "meta/info.json").read_text())["robot_type"] == dataset.spec.robot_type


def test_repeated_lists_add_up():
    painted.record("demos", [3, 4, 5])
    repeated = "--episodes 0 --episodes 2 --cameras a=top --cameras b=top"
    result = json.loads(command("demos", "--format", "hdf5", "--json", *repeated.split()).stdout)
    assert result["frames"] == 8
    assert import_dataset(result["path"], "back").spec.camera_names == ("a", "b")


def test_exports_that_run_at_once_get_a_number_each(home):
    painted.record("demos", [3])
    others = []

    def meanwhile(stage, done):
        if not others:
            others.append(command("demos", "--format", "hdf5"))

    assert export_dataset("demos", "hdf5", progress=meanwhile).path.name == "demos-hdf5-001"
    assert others[0].returncode == 0
    assert sorted(path.name for path in (home / "exports").iterdir()) == ["demos-hdf5-001", "demos-hdf5-002"]
