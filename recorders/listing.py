"""Finding a dataset's episodes. Looking again reads only what has changed."""

import os
from pathlib import Path

from worldsim.recorders.episode import Episode, read_summary
from worldsim.recorders.errors import WorldsimError
from worldsim.recorders.files import read_record
from worldsim.recorders.index import add_to_index, read_index
from worldsim.recorders.labels import LabelFile, label_path
from worldsim.recorders.spec import Spec


class Listing:
    def __init__(self, dataset: Path, spec: Spec) -> None:
        self._dataset, self._spec = dataset, spec
        self._folder = dataset / "episodes"
        self._index_offset = 0
        self._recorded: dict[str, Episode] = {}
        self._labelled: dict[str, tuple[tuple[int, ...], Episode]] = {}  # with their label file's stamp

    def episodes(self) -> dict[str, Episode]:
        """By id, oldest first."""
        names = set(os.listdir(self._folder)) if self._folder.is_dir() else set()  # noqa: PTH208 (faster)
        ids = sorted(name[:-3] for name in names if name.endswith(".h5") and not name.startswith("."))
        self._learn(ids)
        return {id: self._with_labels(id) if f"{id}.json" in names else self._recorded[id] for id in ids}

    def _learn(self, ids: list[str]) -> None:
        summaries, self._index_offset = read_index(self._dataset, self._index_offset)
        unlisted = (id for id in ids if id not in summaries and id not in self._recorded)
        try:
            found = {id: read_summary(self._folder / f"{id}.h5", self._spec) for id in unlisted}
        except WorldsimError as error:
            cause = str(error).rstrip(".")
            raise WorldsimError(f"{cause}. Move it out of the dataset to use the rest.") from error
        if found:
            add_to_index(self._dataset, found)
        for id, summary in (summaries | found).items():
            self._recorded[id] = Episode.as_recorded(self._folder / f"{id}.h5", self._spec, summary)

    def _with_labels(self, id: str) -> Episode:
        status = os.stat(f"{self._folder}/{id}.json")  # noqa: PTH116 (faster)
        stamp = status.st_ino, status.st_mtime_ns, status.st_size
        if id not in self._labelled or self._labelled[id][0] != stamp:
            episode = self._recorded[id]
            path = label_path(episode.path)
            labels = read_record(path, LabelFile).labels
            try:
                self._labelled[id] = stamp, episode.labelled(labels)
            except WorldsimError as error:
                raise WorldsimError(f"Cannot read {path}: {error}") from error
        return self._labelled[id][1]
