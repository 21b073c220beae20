"""Fetching from the Hugging Face Hub by `hf://` name.

Files go into the Hub client's cache, where a cut-off download resumes and a whole one serves offline.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple, Self, TypeGuard

from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import require_disk

PREFIX = "hf://"
PATIENCE = 10  # seconds, after which the Hub counts as out of reach
Kind = Literal["dataset", "model"]


def is_hub_name(name: object) -> TypeGuard[str]:
    return isinstance(name, str) and name.startswith(PREFIX)


def is_in_hub_cache(folder: Path) -> bool:
    snapshots = folder.resolve().parent
    return snapshots.name == "snapshots" and snapshots.parent.name.startswith(("models--", "datasets--"))


class Repository(NamedTuple):
    name: str  # as it was typed
    kind: Kind
    id: str
    revision: str | None

    @classmethod
    def named(cls, name: str, kind: Kind) -> Self:
        pattern = rf"{PREFIX}(?:{kind}s/)?(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w./-]*?))?/?"
        if ".." in name or not (match := re.fullmatch(pattern, name)):
            raise WorldsimError(
                f"A Hub name looks like hf://owner/name or hf://owner/name@revision, not {name}."
            )
        return cls(name, kind, match[1], match[2])

    def sizes(self) -> dict[str, int] | None:
        """The bytes in each file. None if the Hub does not tell, and the cache has to serve."""
        from huggingface_hub import HfApi
        from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

        ask = HfApi().dataset_info if self.kind == "dataset" else HfApi().model_info
        with self._explained():
            try:
                listing = ask(self.id, revision=self.revision, files_metadata=True, timeout=PATIENCE)
            except (RepositoryNotFoundError, RevisionNotFoundError):
                raise
            except Exception:  # each version of the client has its own errors for a network that is down
                return None
        return {file.rfilename: file.size or 0 for file in listing.siblings or []}

    def require_room(self, sizes: Mapping[str, int]) -> None:
        """Refuse unless the disk can hold those of these files that are not in the cache yet."""
        from huggingface_hub import constants, try_to_load_from_cache

        needed = sum(
            size
            for file, size in sizes.items()
            if not try_to_load_from_cache(self.id, file, revision=self.revision, repo_type=self.kind)
        )
        cache = Path(constants.HF_HUB_CACHE)
        require_disk(cache, needed, f"Downloading {self.name}", "Move HF_HOME to a larger disk.")

    def fetch_file(self, file: str, offline: bool) -> Path:
        """The file, in a folder that is named after its commit."""
        from huggingface_hub import hf_hub_download

        with self._explained():
            path = hf_hub_download(
                self.id, file, repo_type=self.kind, revision=self.revision, local_files_only=offline
            )
        return Path(path)

    def fetch_folder(self, patterns: list[str]) -> Path:
        from huggingface_hub import snapshot_download

        with self._explained():
            folder = snapshot_download(
                self.id, repo_type=self.kind, revision=self.revision, allow_patterns=patterns
            )
        return Path(folder)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from huggingface_hub import errors

        try:
            yield
        except errors.GatedRepoError:
            raise WorldsimError(
                f"{self.name} is gated. Ask for access on its page, then run `hf auth login`."
            ) from None
        except errors.RepositoryNotFoundError:
            raise WorldsimError(
                f"The Hub has no {self.kind} {self.name}. For a private one, run `hf auth login`."
            ) from None
        except errors.RevisionNotFoundError:
            raise WorldsimError(f"{self.kind.title()} {self.id} has no revision {self.revision}.") from None
        except errors.LocalEntryNotFoundError:
            raise WorldsimError(f"Cannot reach the Hub, and {self.name} is not in its cache here.") from None
        except Exception as error:
            raise WorldsimError(f"Cannot download {self.name}: {one_line(error):.300}") from error
