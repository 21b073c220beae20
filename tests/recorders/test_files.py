import errno
import os
import tracemalloc
from pathlib import Path

import pytest

from worldsim.recorders import WorldsimError, files
from worldsim.recorders.spec import Lens


def test_reading_a_record_takes_no_more_memory_than_its_file_and_stops_at_the_limit(tmp_path):
    files.write_record(path := tmp_path / "lens.json", Lens(fx=1, fy=2))
    tracemalloc.start()
    lens, peak = files.read_record(path, Lens, 10**9), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lens.fy == 2 and peak < 10**7
    with pytest.raises(WorldsimError, match="far more than a sound one"):
        files.read_record(path, Lens, path.stat().st_size - 1)


def test_on_windows_a_file_is_replaced_once_its_reader_lets_go(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def busy(self, target):
        if refusals:
            raise refusals.pop()
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", busy)
    monkeypatch.setattr(files, "RETRIES", 2)
    files.write_record(tmp_path / "lens.json", Lens(fx=1, fy=2))
    assert [path.name for path in tmp_path.iterdir()] == ["lens.json"]


def test_a_file_system_need_not_sync_folders_but_must_sync_files(tmp_path, monkeypatch):
    def unsupported(_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", unsupported)
    files.sync(tmp_path)
    with pytest.raises(OSError, match="Invalid argument"):
        files.write_record(tmp_path / "lens.json", Lens(fx=1, fy=2))
