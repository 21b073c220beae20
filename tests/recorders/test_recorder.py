import json
import threading
import tracemalloc

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numbered_takes import SPEC, add, observation, record, steps_of

from worldsim.recorders import Dataset, Origin, Recorder, WorldsimError, journal

ORIGIN = Origin(kind="learned", world="w", weights="ab" * 32, backend="onnx", seed=2**62, start="seed")


def test_h5py_alone_reads_everything():
    task = '=Put "it" <b>down</b>\n下ろす'
    with Recorder("d", SPEC) as recorder:
        recorder.start(task, ORIGIN.model_copy(update={"driver": "policy"}), lead_in=[[1, 2]])
        add(recorder, 7, 0)
        add(recorder, 7, 1, alarm="action", driver="pad")
        add(recorder, 7, 2, alarm="picture", driver="pad")
        id = recorder.save(False)
    with h5py.File(recorder.dataset.path / "episodes" / f"{id}.h5") as file:
        assert file.attrs["version"] == 1
        assert json.loads(file.attrs["spec"])["robot_type"] == "counter"
        summary = json.loads(file.attrs["summary"])
        assert (summary["task"], summary["success"], summary["breakdowns"]) == (task, False, [[2, 3]])
        assert summary["origin"] == ORIGIN.model_dump() | {"driver": "policy, pad"}
        assert np.array_equal(file["pixels/wrist"][2], observation(7, 2)["pixels"]["wrist"])
        assert file["state"][:].tolist() == [[7, 0], [7, 1], [7, 2]]
        assert file["action"][:, 1].tolist() == [0.5, 1.5, 2.5]
        assert file["score"][:].tolist() == [0, 0.25, 0.5]
        assert file["model_time"][:].tolist() == [0, 0.1, 0.2]
        assert file["wall_time"][0] > 1.7e9
        assert file["alarm"][:].tolist() == [0, 1, 2]
        assert file["driver"].attrs["names"][file["driver"][:]].tolist() == ["policy", "pad", "pad"]
        assert file["lead_in"][:].tolist() == [[1, 2]]


@given(
    st.lists(st.sampled_from(["add", "add", "add", "rewind", "save", "discard"]), max_size=30), st.randoms()
)
def test_any_sequence_of_calls_leaves_what_was_saved(tmp_path_factory, calls, rng):
    path, saved, steps = tmp_path_factory.mktemp("d"), [], []
    with Recorder(path, SPEC) as recorder:
        for number, call in enumerate(calls):
            if not recorder.recording:
                recorder.start("take")
            if call == "add":
                add(recorder, 0, number)
                steps.append(number)
            elif call == "rewind":
                del steps[rng.randint(0, len(steps)) :]
                recorder.rewind(len(steps))
            elif call == "save" and steps:
                recorder.save()
                saved, steps = [*saved, steps], []
            else:
                recorder.discard()
                steps = []
    dataset = Dataset(path)
    assert [steps_of(episode) for episode in dataset] == saved
    assert [steps_of(e) for e in dataset.all_episodes if e.held == "recovered"] == [steps] * bool(steps)


def test_a_rewind_forgets_alarms_and_drivers():
    with Recorder("d", SPEC) as recorder:
        recorder.start("t")
        add(recorder, 0, 0, driver="keyboard")
        add(recorder, 0, 1, driver="pad", alarm="picture")
        recorder.rewind(1)
        recorder.save()
    [episode] = Dataset("d")
    assert (episode.origin.driver, episode.drivers()) == ("keyboard", ["keyboard"])


def test_no_choice_of_drivers_keeps_a_take_from_being_saved():
    drivers, seen = [f"policy {number}" for number in range(5000)], observation(0, 0)
    with Recorder("d", SPEC) as recorder:
        recorder.start("t")
        for driver in [*drivers, "pad\0"]:
            recorder.add(seen, [0, 0], driver=driver)
        recorder.save()
    assert Dataset("d")[0].drivers() == [*drivers, "pad"]


@pytest.mark.parametrize(("start", "step"), [(observation(0, 99), 99), (None, 0)])
def test_the_start_outlives_a_lead_in_and_a_trim(start, step):
    with Recorder("d", SPEC) as recorder:
        recorder.start("t", Origin(start="observation"), [[5, 5]] if start else [], start)
        add(recorder, 0, 0)
        add(recorder, 0, 1)
        id = recorder.save()
    episode = Dataset("d").edit(id, rows=(1, 2))
    assert np.array_equal(episode.start()["pixels"]["wrist"], observation(0, step)["pixels"]["wrist"])
    assert episode.start()["agent_pos"].tolist() == [0, step]
    assert episode.lead_in().tolist() == [[5, 5]] * bool(start) + [[0, 0.5]]
    assert episode.observation(0)["agent_pos"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((observation(0, 0), [0, np.nan]), "NaN"),
        ((observation(0, 0), [0]), "shape"),
        ((observation(0, 0), [0, 0], np.nan), "score"),
        ((observation(0, 0), [0, 0], None), "score"),
        ((observation(0, 0), [0, 0], 0, "smoke"), "alarm"),
        (({"pixels": observation(0, 0)["pixels"]["top"], "agent_pos": [0, 0]}, [0, 0]), "wrist"),
        ((None, [0, 0]), "observation"),
    ],
)
def test_a_bad_row_is_refused_and_the_take_goes_on(arguments, cause):
    with Recorder("d", SPEC) as recorder:
        recorder.start("t")
        add(recorder, 0, 0)
        with pytest.raises(WorldsimError, match=cause):
            recorder.add(*arguments)
        add(recorder, 0, 1)
        recorder.save()
    assert steps_of(Dataset("d")[0]) == [0, 1]


def test_calls_out_of_order_are_refused():
    with Recorder("d", SPEC) as recorder:
        with pytest.raises(WorldsimError, match="No take"):
            recorder.save()
        with pytest.raises(WorldsimError, match="10000"):
            recorder.start("x" * 10_001)
        with pytest.raises(WorldsimError, match="lead-in"):
            recorder.start("t", lead_in=[[1, 2, 3], [4, 5, 6]])
        recorder.start("t")
        with pytest.raises(WorldsimError, match="already"):
            recorder.start("t")
        with pytest.raises(WorldsimError, match="empty"):
            recorder.save()
        with pytest.raises(WorldsimError, match="rewind"):
            recorder.rewind(1)
    with pytest.raises(WorldsimError, match="closed"):
        recorder.start("t")
    assert not Dataset("d").all_episodes


def test_the_next_take_does_not_wait_for_the_last_ones_episode(monkeypatch):
    gate, convert = threading.Event(), journal.convert
    monkeypatch.setattr(journal, "convert", lambda *arguments: gate.wait(20) and convert(*arguments))
    with Recorder("d", SPEC) as recorder:
        record(recorder, 0, 3)
        record(recorder, 1, 3)
        assert not len(Dataset("d"))
        gate.set()
    assert [episode.task for episode in Dataset("d")] == ["0", "1"]


def test_a_take_holds_no_rows_in_memory():
    with Recorder("d", SPEC) as recorder:
        recorder.start("t")
        add(recorder, 0, 0)
        tracemalloc.start()
        try:
            for step in range(1000):
                add(recorder, 0, step)
            held = tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()
        recorder.discard()
    assert held < 100_000  # the pixels alone are 828,000 bytes
