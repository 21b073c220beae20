import errno
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest
from numbered_takes import SPEC, add, record, record_takes, record_until_killed, steps_of

from worldsim.recorders import Dataset, Recorder, WorldsimError

resource = pytest.importorskip("resource")
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["h5py", "numpy.random", "pytest", "worldsim.recorders.recorder"])


def interrupt_recorders(dataset, log, times, signal_number):
    """Each recorder opens what the last one left, so signals also land in the middle of recovery."""
    rng = random.Random(0)
    for run in range(times):
        mine, theirs = PROCESSES.Pipe()
        process = PROCESSES.Process(target=record_until_killed, args=(dataset, log, run * 1000, theirs))
        process.start()
        try:
            mine.recv()
            if run % 4:  # the rest are hit while they open the dataset
                size = log.stat().st_size
                while log.stat().st_size == size and process.is_alive():
                    time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.03))
            os.kill(process.pid, signal_number)
            process.join(20)
            assert process.exitcode is not None
        finally:
            process.kill()


def possible_endings(log):
    """For each take, its (steps, saved) after the last call that returned, and after the last one begun."""
    takes = defaultdict(lambda: dict.fromkeys(("begin", "done"), ([], False)))
    for take, moment, verb, number in map(str.split, log.read_text().splitlines()):
        steps, number = takes[take][moment][0], int(number)
        after = {"add": [*steps, number], "rewind": steps[:number], "discard": [], "save": steps}[verb]
        takes[take][moment] = after, verb == "save"
    return {take: list(endings.values()) for take, endings in takes.items()}


def assert_nothing_lost(path, log):
    dataset = Dataset(path)
    endings = possible_endings(log)
    found = {episode.task: (steps_of(episode), not episode.held) for episode in dataset.all_episodes}
    assert len(found) == len(dataset.all_episodes)
    assert found.keys() <= endings.keys()
    for take, possible in endings.items():
        assert found.get(take, ([], False)) in possible
    assert all(episode.success and not episode.recovered for episode in dataset)
    assert not [folder for folder in path.glob("takes/*") if folder.is_dir()]
    return dataset


def test_200_kills_lose_no_row(tmp_path):
    interrupt_recorders(tmp_path / "d", tmp_path / "log", 200, signal.SIGKILL)
    dataset = assert_nothing_lost(tmp_path / "d", tmp_path / "log")
    assert len(dataset) > 20
    assert sum(episode.held == "recovered" for episode in dataset.all_episodes) > 20


def test_ctrl_c_loses_no_row(tmp_path, capfd):
    interrupt_recorders(tmp_path / "d", tmp_path / "log", 25, signal.SIGINT)
    assert any(
        e.held == "recovered" for e in assert_nothing_lost(tmp_path / "d", tmp_path / "log").all_episodes
    )


def test_a_recorder_closes_wherever_ctrl_c_lands_in_a_save():
    """Python raises Ctrl-C as a function begins or a built-in returns, so each such place gets one."""

    def save_and_close(recorder, place, passed):
        def interrupt(frame, event, argument):
            if event in ("call", "c_return") and next(passed) == place:
                raise KeyboardInterrupt

        with recorder, suppress(KeyboardInterrupt):
            record(recorder, place, 1)  # so that the threads are at work
            recorder.start(str(place))
            add(recorder, place, 0)
            sys.setprofile(interrupt)  # raising removes it
            recorder.save(True)
            sys.setprofile(None)

    for place in count():
        passed = count()
        user = threading.Thread(target=save_and_close, args=(Recorder("d", SPEC), place, passed), daemon=True)
        user.start()
        user.join(60)
        assert not user.is_alive()
        if next(passed) <= place:
            break
    assert place > 10
    tasks = sorted(int(episode.task) for episode in Dataset("d").all_episodes)
    assert tasks == sorted(2 * list(range(place + 1)))


def test_a_script_that_never_closes_its_recorder_leaves_its_saved_takes_as_episodes(tmp_path):
    script = (
        "import sys, weakref; weakref.finalize(sys, int)\n"  # as libraries do. It orders the exit hooks
        "from numbered_takes import *\n"
        "recorder = Recorder(sys.argv[1], SPEC); record(recorder, 0, 2); recorder.wait()\n"
        "record(recorder, 1, 3000)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "d"], cwd=Path(__file__).parents[1], check=True)
    assert len(list(tmp_path.glob("d/episodes/*.h5"))) == 2


def test_processes_share_a_dataset_that_others_keep_opening(tmp_path):
    processes = [PROCESSES.Process(target=record_takes, args=(tmp_path / "d", n * 30, 30)) for n in range(3)]
    for process in processes:
        process.start()
    while any(process.is_alive() for process in processes):
        if (tmp_path / "d" / "dataset.json").exists():
            assert not any(episode.held for episode in Dataset(tmp_path / "d").all_episodes)
        time.sleep(0.01)
    assert [process.exitcode for process in processes] == [0, 0, 0]
    found = sorted((int(episode.task), steps_of(episode)) for episode in Dataset(tmp_path / "d"))
    assert found == [(take, list(range(1 + take % 7))) for take in range(90)]


@contextmanager
def files_limited_to(size):
    """The system writes what fits and refuses the rest, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_dataset_is_made_once_a_full_disk_has_room():
    with files_limited_to(10), pytest.raises(WorldsimError, match="Cannot record into d"):
        Recorder("d", SPEC)
    Recorder("d", SPEC).close()
    assert Dataset("d").spec == SPEC


def test_a_take_goes_on_once_a_full_disk_has_room():
    with Recorder("d", SPEC) as recorder:
        recorder.start("7")
        with files_limited_to(5000), pytest.raises(WorldsimError, match="so far is safe"):
            for step in range(20):
                add(recorder, 7, step)
        assert 0 < recorder.length < 20
        with files_limited_to(0), pytest.raises(WorldsimError, match="so far is safe"):
            recorder.save(True)
        for step in range(recorder.length, 20):
            add(recorder, 7, step)
        recorder.save(True)
    assert [steps_of(episode) for episode in Dataset("d")] == [list(range(20))]


@pytest.mark.parametrize("room", range(4000, 24000, 1500))
def test_a_saved_take_waits_while_its_episode_does_not_fit(room):
    recorder = Recorder("d", SPEC)
    with files_limited_to(room):
        record(recorder, 7, 3)
        with pytest.raises(WorldsimError, match="take is safe"):
            recorder.close()
        full = Dataset("d")
        assert (len(full.all_episodes), full.waiting) == (0, 1)
    [episode] = Dataset("d")
    assert (steps_of(episode), episode.success) == ([0, 1, 2], True)


def test_a_take_that_did_not_fit_is_added_with_the_next():
    with Recorder("d", SPEC) as recorder:
        with files_limited_to(4000):
            record(recorder, 1, 3)
            with pytest.raises(WorldsimError, match="take is safe"):
                recorder.wait()
        record(recorder, 2, 3)
        recorder.wait()
        assert [episode.task for episode in recorder.dataset] == ["1", "2"]


@pytest.mark.parametrize("call", ["fsync", "replace", "unlink"])
def test_a_failing_disk_is_reported_and_loses_nothing(call, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    recorder = Recorder("d", SPEC)
    with monkeypatch.context() as patch:
        patch.setattr(os, call, fail)
        record(recorder, 7, 5)
        with pytest.raises(WorldsimError, match=os.strerror(errno.EIO)):
            recorder.close()
    assert [steps_of(episode) for episode in Dataset("d")] == [list(range(5))]


def test_a_journal_cut_anywhere_or_ending_in_zeros_gives_its_whole_rows(tmp_path):
    with Recorder(tmp_path / "d", SPEC) as recorder:
        recorder.start("7")
        [journal] = (tmp_path / "d").glob("takes/*/*.journal")
        row_ends = []
        for step in range(4):
            add(recorder, 7, step)
            row_ends.append(journal.stat().st_size)
        content = journal.read_bytes()
        recorder.discard()
    rng = random.Random(0)
    for cut in {0, 5, *row_ends, *(end - 1 for end in row_ends), *rng.sample(range(len(content)), 20)}:
        path = Dataset.create(tmp_path / str(cut), SPEC).path
        (path / "takes" / "dead").mkdir(parents=True)
        (path / "takes" / "dead" / journal.name).write_bytes(content[:cut] + bytes(rng.choice([0, 4096])))
        whole = sum(end <= cut for end in row_ends)
        assert [steps_of(e) for e in Dataset(path).all_episodes] == [list(range(whole))] * bool(whole)
