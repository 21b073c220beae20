"""Fetching a LeRobot dataset by its `hf://` name."""

from fnmatch import fnmatch
from pathlib import Path

from worldsim.exporters.manifest import MANIFEST_FILE
from worldsim.recorders import WorldsimError
from worldsim.recorders.hub import Repository

WANTED = ["meta/*", "data/*", "videos/*", MANIFEST_FILE]


def download(name: str) -> Path:
    repository = Repository.named(name, "dataset")
    if (sizes := repository.sizes()) is not None:
        if "meta/info.json" not in sizes:
            raise WorldsimError(f"{name} is not a LeRobot dataset: it has no meta/info.json.")
        repository.require_room(
            {file: size for file, size in sizes.items() if any(fnmatch(file, pattern) for pattern in WANTED)}
        )
    return repository.fetch_folder(WANTED)
