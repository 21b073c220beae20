"""Fetching a LeRobot dataset by its `hf://` name."""

import re
from fnmatch import fnmatch
from pathlib import Path

from worldsim.exporters.manifest import MANIFEST_FILE
from worldsim.exporters.reading import reading
from worldsim.exporters.staging import require_disk
from worldsim.recorders import WorldsimError

PREFIX = "hf://"
WANTED = ["meta/*", "data/*", "videos/*", MANIFEST_FILE]


def download(name: str) -> Path:
    """Into the Hub client's cache, where a cut-off download resumes and a whole one serves offline."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError, RepositoryNotFoundError, RevisionNotFoundError

    match = re.fullmatch(r"(?:datasets/)?([\w.-]+/[\w.-]+)(?:@([\w./-]+?))?/?", name.removeprefix(PREFIX))
    if not match:
        raise WorldsimError(f"A Hub name looks like hf://owner/name or hf://owner/name@revision, not {name}.")
    repository, revision = match.groups()
    with reading(name):
        try:
            _require_room(name, repository, revision)
            folder = snapshot_download(
                repository, repo_type="dataset", revision=revision, allow_patterns=WANTED
            )
        except RepositoryNotFoundError:
            raise WorldsimError(
                f"The Hub has no dataset {name}. For a private one, run `hf auth login`."
            ) from None
        except RevisionNotFoundError:
            raise WorldsimError(f"Dataset {repository} has no revision {revision}.") from None
        except LocalEntryNotFoundError:
            raise WorldsimError(f"Cannot reach the Hub, and {name} is not in its cache here.") from None
    return Path(folder)


def _require_room(name: str, repository: str, revision: str | None) -> None:
    from huggingface_hub import HfApi, constants, try_to_load_from_cache

    try:
        files = HfApi().dataset_info(repository, revision=revision, files_metadata=True).siblings or []
    except Exception:  # the download then says what is wrong, or the cache serves
        return
    if not any(file.rfilename == "meta/info.json" for file in files):
        raise WorldsimError(f"{name} is not a LeRobot dataset: it has no meta/info.json.")
    needed = sum(
        file.size or 0
        for file in files
        if any(fnmatch(file.rfilename, pattern) for pattern in WANTED)
        and not try_to_load_from_cache(repository, file.rfilename, revision=revision, repo_type="dataset")
    )
    require_disk(
        Path(constants.HF_HUB_CACHE), needed, f"Downloading {name}", "Move HF_HOME to a larger disk."
    )
