"""Building a folder out of sight, so that it appears whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from worldsim.recorders.files import sync

PREFIX = ".worldsim-draft-"


@contextmanager
def draft_folder(beside: Path) -> Iterator[Path]:
    """An empty hidden folder next to `beside`. Whatever is still in it at the end is deleted."""
    made = [folder for folder in beside.parents if not folder.exists()]
    beside.parent.mkdir(parents=True, exist_ok=True)
    _sweep(beside.parent)
    draft = beside.with_name(PREFIX + secrets.token_hex(4))
    lock = FileLock(draft.with_name(f"{draft.name}.lock"))
    try:
        with lock:
            draft.mkdir()
            yield draft
    finally:
        _delete(draft, lock)
        with suppress(OSError):  # not empty: the work was done
            for folder in made:
                folder.rmdir()


@contextmanager
def numbered_place(stem: Path) -> Iterator[Path]:
    """The first of STEM-001, STEM-002 and so on that is free. Nobody else is given it meanwhile."""
    for number in count(1):
        path = stem.with_name(f"{stem.name}-{number:03d}")
        if path.exists():
            continue
        lock = FileLock(path.with_name(f".{path.name}.lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        try:
            yield path
        finally:
            lock.release()
            with suppress(OSError):
                Path(lock.lock_file).unlink()
        return


def sync_tree(folder: Path) -> None:
    for path in [*folder.rglob("*"), folder]:
        sync(path)


def _delete(draft: Path, lock: FileLock) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    with suppress(OSError):
        Path(lock.lock_file).unlink()


def _sweep(folder: Path) -> None:
    """Delete the drafts of processes that were killed: the system has freed their locks."""
    for draft in folder.glob(PREFIX + "?" * 8):
        lock = FileLock(draft.with_name(f"{draft.name}.lock"))
        with suppress(Timeout, OSError):
            lock.acquire(blocking=False)
            lock.release()
            _delete(draft, lock)
