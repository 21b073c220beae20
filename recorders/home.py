"""The user's `worldsim` folder, and what is remembered in it."""

import os
from contextlib import suppress
from pathlib import Path

from worldsim.recorders.errors import WorldsimError
from worldsim.recorders.files import draft_name

DATASET_FILE = "dataset.json"


def typed_path(text: str | Path) -> Path:
    """An absolute path, with `~` read as a shell does: where it names no user, it is a plain letter."""
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 (pathlib's raises instead)


def home() -> Path:
    return typed_path(os.environ.get("WORLDSIM_HOME") or "~/worldsim")


def require_outside_datasets(output: Path) -> None:
    if holder := next((folder for folder in output.parents if (folder / DATASET_FILE).is_file()), None):
        raise WorldsimError(f"{output} is inside dataset {holder}. Choose another --output.")


def dataset_path(name: str | Path) -> Path:
    """Where a dataset lives. A bare name means one in the user's folder, unless it is right here."""
    if not str(name).strip():
        raise WorldsimError("The dataset's name is empty.")
    as_path = typed_path(name)
    if isinstance(name, Path) or Path(name).name != name or name in ("..", "~"):
        return as_path
    at_home = home() / "datasets" / name
    if not (as_path / DATASET_FILE).is_file():
        return at_home
    if at_home.exists() and not at_home.samefile(as_path):
        raise WorldsimError(f"{name!r} could mean {as_path} or {at_home}. Give one of these paths.")
    return as_path


def remember(key: str, value: str) -> None:
    with suppress(OSError):  # a convenience: it must never fail the work that it follows
        path = home() / "recent" / key
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = draft_name(path)
        draft.write_bytes(os.fsencode(value))
        draft.replace(path)


def recall(key: str) -> str | None:
    path = home() / "recent" / key
    return os.fsdecode(path.read_bytes()) if path.is_file() else None
