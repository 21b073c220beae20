"""Building a folder out of sight, so that it appears whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from worldsim.recorders import WorldsimError
from worldsim.recorders.files import sync

PREFIX = ".worldsim-draft-"
SYNCS_AT_ONCE = 16


@contextmanager
def draft_folder(beside: Path) -> Iterator[Path]:
    """An empty hidden folder next to `beside`. Whatever is still in it at the end is deleted."""
    made = [folder for folder in beside.parents if not folder.exists()]
    draft = beside.with_name(PREFIX + secrets.token_hex(4))
    lock = FileLock(draft.with_name(f"{draft.name}.lock"))
    try:
        try:
            beside.parent.mkdir(parents=True, exist_ok=True)
            _sweep(beside.parent)
            lock.acquire()
            draft.mkdir()
        except OSError as error:
            raise WorldsimError(f"Cannot write into {beside.parent}: {error.strerror}.") from error
        yield draft
    finally:
        lock.release()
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
            if not path.exists():  # its last holder may have just filled it
                yield path
                return
        finally:
            lock.release()
            with suppress(OSError):
                Path(lock.lock_file).unlink()


def sync_tree(folder: Path) -> None:
    """Many at once, so that the file system can put them onto the disk together."""
    paths = [*folder.rglob("*"), folder]
    with ThreadPoolExecutor(SYNCS_AT_ONCE) as pool:
        for start in range(0, len(paths), 1000):  # Ctrl-C waits for all that the pool was given
            list(pool.map(sync, paths[start : start + 1000]))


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
