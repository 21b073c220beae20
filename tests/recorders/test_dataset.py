import json
import shutil

import h5py
import pytest
from numbered_takes import SPEC, add, record, steps_of

from worldsim.recorders import Dataset, Recorder, WorldsimError


@pytest.fixture
def dataset():
    with Recorder("d", SPEC) as recorder:
        for take in range(3):
            record(recorder, take, 10)
    return Dataset("d")


def test_edits_leave_the_recording_alone_and_are_undone_in_turn(dataset):
    first = dataset[1]
    content = first.path.read_bytes()
    edits = [{"task": "new"}, {"success": None}, {"rows": range(2, 8)}, {"rows": (1, 9)}, {"removed": True}]
    stages = [first, *(dataset.edit(first.id, **edit) for edit in edits)]
    last = Dataset("d").episode(first.id)
    assert (last, last.task, last.success, steps_of(last)) == (stages[-1], "new", None, list(range(1, 9)))
    assert [episode.task for episode in dataset] == ["0", "2"]
    assert steps_of(last.untrimmed()) == list(range(10))
    for stage in reversed(stages[:-1]):
        assert Dataset("d").undo(first.id) == stage
    with pytest.raises(WorldsimError, match="no edit to undo"):
        dataset.undo(first.id)
    assert first.path.read_bytes() == content


def test_two_editors_keep_each_others_changes(dataset):
    other, id = Dataset("d"), dataset[0].id
    assert len(other) == 3
    for task in ("a", "b", "c"):
        dataset.edit(id, task=task)
        other.refresh()
        assert other[0].task == task
    dataset.edit(id, success=False)
    assert other.edit(id, rows=(0, 5)).success is False


@pytest.mark.parametrize("rows", [(5, 5), (6, 2), (-1, 4), (0, 11), range(0, 10, 2), (1,), "ab"])
def test_a_bad_trim_changes_nothing(dataset, rows):
    with pytest.raises(WorldsimError):
        dataset.edit(dataset[0].id, task="new", rows=rows)
    assert [(episode.task, len(episode)) for episode in Dataset("d")] == [("0", 10), ("1", 10), ("2", 10)]


def test_held_takes_stay_out_until_they_are_kept_or_trimmed():
    with Recorder("d", SPEC) as recorder:
        for alarm in ("action", "picture"):
            recorder.start(alarm)
            for step in range(10):
                add(recorder, 0, step, alarm=alarm if step in (4, 5) else None)
            recorder.save()
        recorder.start("cut short")
        add(recorder, 0, 0)
    dataset = Dataset("d")
    _, broken, recovered = dataset.all_episodes
    assert [episode.held for episode in dataset.all_episodes] == [None, "broken", "recovered"]
    assert len(dataset) == 1
    held = [dataset.edit(broken.id, rows=rows).held for rows in [(0, 4), (6, 10), (0, 5), (5, 10)]]
    assert held == [None, None, "broken", "broken"]
    dataset.edit(broken.id, kept=True)
    dataset.edit(recovered.id, kept=True)
    assert len(dataset) == len(Dataset("d")) == 3
    assert dataset.undo(recovered.id).held == "recovered"


@pytest.mark.parametrize("damage", [lambda text: b"", lambda text: text[:-40], lambda text: b"\xff\0" + text])
def test_a_damaged_index_is_rebuilt(dataset, damage, monkeypatch):
    before, index = dataset.episodes, dataset.path / "index.jsonl"
    index.write_bytes(damage(index.read_bytes()))
    assert Dataset("d").episodes == Dataset("d").episodes == before
    monkeypatch.setattr(h5py.h5f, "open", None)  # from now on, listing opens no episode
    assert Dataset("d").episodes == before


def test_files_can_be_moved_by_hand_and_litter_is_ignored(dataset, tmp_path):
    moved = dataset.edit(dataset[0].id, task="moved")
    other = Dataset.create(tmp_path / "другой set", SPEC)
    (other.path / "episodes").mkdir()
    for path in dataset.path.glob(f"episodes/{moved.id}.*"):
        shutil.move(path, other.path / "episodes")
    for name in (".DS_Store", "episodes/._a.h5", "episodes/notes.txt", "episodes/Thumbs.db", "takes/notes"):
        (dataset.path / name).write_text("litter")
    (dataset.path / "takes" / "mine").mkdir()
    (dataset.path / "takes" / "mine" / "notes.txt").write_text("not a take")
    assert [episode.task for episode in Dataset("d")] == ["1", "2"]
    assert [episode.task for episode in Dataset(other.path)] == ["moved"]
    assert (dataset.path / "takes" / "mine" / "notes.txt").exists()


def test_an_episode_of_another_spec_is_named(dataset):
    with Recorder("fast", SPEC.model_copy(update={"rate": 30})) as recorder:
        id = record(recorder, 0, 2)
    shutil.copy(Dataset("fast")[0].path, dataset.path / "episodes")
    with pytest.raises(WorldsimError, match=f"{id}.*30 Hz against 10 Hz"):
        len(Dataset("d"))
    with pytest.raises(WorldsimError, match="30 Hz against 10 Hz"):
        Recorder("fast", SPEC)


def test_damaged_pixels_are_named_and_never_read_as_zeros(dataset):
    episode = dataset[0]
    with h5py.File(episode.path) as file:
        offset = file["pixels/top"].id.get_chunk_info(3).byte_offset
    content = bytearray(episode.path.read_bytes())
    content[offset + 100] ^= 1
    episode.path.write_bytes(content)
    with pytest.raises(WorldsimError, match=episode.id):
        episode.pixels()
    with pytest.raises(WorldsimError, match=episode.id):
        list(episode.deflated("top"))


@pytest.mark.parametrize(
    "text",
    ["", "[]", '{"version": 2}', '{"labels": {"task": "", "success": true, "rows": [0, 99]}}'],
)
def test_damaged_labels_are_named_and_not_ignored(dataset, text):
    removed = dataset.edit(dataset[0].id, removed=True)
    removed.path.with_suffix(".json").write_text(text)
    with pytest.raises(WorldsimError, match=f"{removed.id}.json"):
        len(Dataset("d"))


def test_a_later_format_is_refused(dataset):
    manifest = dataset.path / "dataset.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    with pytest.raises(WorldsimError, match="format version 2"):
        Dataset("d")


def test_someone_elses_folder_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(WorldsimError, match="other than a dataset"):
        Recorder(tmp_path, SPEC)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_history_of_edits_never_outgrows_what_can_be_opened(dataset, monkeypatch):
    monkeypatch.setattr("worldsim.recorders.dataset.LARGEST_RECORD", 15_000)
    dataset.edit(dataset[0].id, task="a" * 10_000)
    with pytest.raises(WorldsimError, match="too long a history"):
        dataset.edit(dataset[0].id, task="b" * 10_000)
    assert Dataset("d")[0].task == "a" * 10_000
