"""Writing files so that they appear whole or not at all, and reading versioned JSON."""

import errno
import json
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, ConfigDict

from worldsim.recorders.errors import WorldsimError, one_line

if TYPE_CHECKING:
    from filelock import BaseFileLock

LITTER = ".ds_store", "thumbs.db", "desktop.ini"  # of file managers
RETRIES = 40 if os.name == "nt" else 0  # a twentieth of a second apart
LARGEST_RECORD = 4_000_000  # bytes; the largest spec needs a tenth of it
BLOCK = 2**16


class Record(BaseModel):
    """Validated, immutable data that is stored as JSON."""

    # Built on first use: a command starts sooner, since it needs few of them.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


R = TypeVar("R", bound=Record)


def sync(path: Path) -> None:
    """Push a file, or a folder's list of names, onto the disk."""
    is_folder = path.is_dir()
    if is_folder and os.name == "nt":  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if not is_folder or error.errno not in (errno.EINVAL, errno.ENOTSUP):  # as on network shares
            raise
    finally:
        os.close(descriptor)


def patiently(change: Callable[[], object]) -> None:
    """Rename or delete. Windows refuses while any reader, such as a virus scanner, has the file open."""
    for _ in range(RETRIES):
        with suppress(PermissionError):
            change()
            return
        time.sleep(0.05)
    change()


def file_lock(path: Path) -> "BaseFileLock":
    """A lock between processes, which the system frees when its holder dies."""
    from filelock import FileLock  # slow to import, and merely listing needs none

    return FileLock(path, thread_local=False)


def draft_name(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")


@contextmanager
def whole_file(path: Path, drafts: Path | None = None) -> Iterator[Path]:
    """Yield a draft to write, beside `path` or in `drafts`. On success it becomes `path`."""
    draft = draft_name(drafts / path.name if drafts else path)
    try:
        yield draft
        sync(draft)
        patiently(partial(draft.replace, path))
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def storable(name: str) -> str:
    """A file's name, less any bytes that are not UTF-8, which JSON cannot hold."""
    return name.encode(errors="replace").decode()


def write_record(path: Path, record: Record) -> None:
    with whole_file(path) as draft:
        draft.write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")


def read_record(path: Path, kind: type[R], largest: int = LARGEST_RECORD) -> R:
    """Read JSON as `kind`. Where that has a format version, the file's must be the same."""
    try:
        with path.open("rb") as file:  # in blocks, as `read` sets aside all that it is asked for
            text = b"".join(islice(iter(partial(file.read, BLOCK), b""), largest // BLOCK + 1))
        if len(text) > largest:
            raise ValueError(f"it is over {largest / 1e6:g} MB, far more than a sound one.")
        content = json.loads(text)
        expected = kind.model_fields.get("version")
        found = content.get("version") if isinstance(content, dict) else None
        if expected is None or found in (None, expected.default, str(expected.default)):
            return kind.model_validate(content)
    except (OSError, ValueError, RecursionError) as error:
        raise WorldsimError(f"Cannot read {path}: {one_line(error)}") from error
    raise WorldsimError(
        f"{path} has format version {found!r}, and this worldsim reads version {expected.default}."
    )


def require_disk(path: Path, needed: int, work: str, remedy: str) -> None:
    folder = next(folder for folder in (path, *path.parents) if folder.exists())
    if needed > (free := shutil.disk_usage(folder).free):
        sizes = f"about {needed / 1e9:.3g} GB, but {folder} has {free / 1e9:.3g} GB free"
        raise WorldsimError(f"{work} needs {sizes}. {remedy}")


def is_litter(name: str) -> bool:
    return name.startswith("._") or name.lower() in LITTER


def visible_entries(folder: Path) -> list[Path]:
    """A folder's content in name order, less what file managers and killed writers leave behind."""
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 (sorting paths is slow)
    return [folder / name for name in sorted(names) if not name.startswith(".") and not is_litter(name)]


def is_vacant(path: Path) -> bool:
    """Whether a folder can be made at `path` without mixing into someone's files."""
    return not path.exists() or (path.is_dir() and not visible_entries(path))
