"""Importing outside data as a dataset."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from worldsim.exporters import hub, readers
from worldsim.exporters.clip import SMALLER, Clip, Reel, Table
from worldsim.exporters.formats import formats_in
from worldsim.exporters.reading import reading
from worldsim.exporters.staging import draft_folder, sync_tree
from worldsim.exporters.workers import Workers
from worldsim.recorders import Camera, Dataset, Episode, Spec, WorldsimError
from worldsim.recorders.console import Progress, no_progress
from worldsim.recorders.dataset import new_id
from worldsim.recorders.episode import Row, Summary, deflate, write_episode
from worldsim.recorders.errors import one_line
from worldsim.recorders.files import is_vacant, patiently, require_disk, storable, sync
from worldsim.recorders.framing import Framing
from worldsim.recorders.home import DATASET_FILE, dataset_path, typed_path
from worldsim.recorders.hub import is_hub_name
from worldsim.recorders.index import add_to_index
from worldsim.recorders.labels import Labels
from worldsim.recorders.spec import Frame, with_bounds

SHORT_SIDE = 256  # larger frames are reduced to this, unless a size is asked for


@dataclass(frozen=True)
class Import:
    path: Path
    spec: Spec
    episodes: int
    frames: int
    notes: tuple[str, ...]

    def __fspath__(self) -> str:
        return str(self.path)

    def report(self) -> list[str]:
        spec, episodes = self.spec, f"{self.episodes} episode{'s' * (self.episodes != 1)}"
        return [
            f"Imported {episodes} ({self.frames} steps at {spec.rate:g} Hz) into {self.path}",
            f"Cameras: {', '.join(map(str, spec.cameras))}. "
            f"The state has {len(spec.state)} dimensions, and the action {len(spec.action)}.",
            *self.notes,
        ]


def import_dataset(
    source: str | Path,
    dataset: str | Path,
    fps: float | None = None,
    *,
    framing: Framing | None = None,
    state: Sequence[int] | None = None,
    task: str | None = None,
    progress: Progress = no_progress,
) -> Import:
    """Add a file, a folder or an `hf://` name to a dataset, which is made if it is new.

    `fps` is for sources that do not say their rate, and `state` picks the state's columns. Nothing is added
    until all has been read, and raising from `progress` cancels.
    """
    if fps is not None and not 0 < fps <= 1000:
        raise WorldsimError(f"--fps must be above 0 and at most 1000, not {fps:g}.")
    path = dataset_path(dataset)
    existing = Dataset(path) if (path / DATASET_FILE).exists() else None
    if existing is None and not is_vacant(path):
        raise WorldsimError(f"{path} holds something other than a dataset. Choose another name.")
    reel = _read(os.fspath(source), path, fps)
    reel = _reframed(_with_state(reel, state), framing or Framing())
    if task is not None:
        reel = reel._replace(clips=[replace(clip, task=task) for clip in reel.clips])
    _require_labels(reel)
    if existing is not None:
        existing.require_spec(reel.spec)
        reel = _without_known(reel, existing)
    reel = _bounded(reel)
    require_disk(path, reel.length * reel.bytes_per_row(), "The import", SMALLER)
    _write(reel, path, progress)
    return Import(path, reel.spec, len(reel.clips), reel.length, reel.notes)


def _read(source: str, dataset: Path, fps: float | None) -> Reel:
    from_hub = is_hub_name(source)
    path = hub.download(source) if from_hub else typed_path(source).resolve()
    if not source.strip() or not path.exists():
        raise WorldsimError(f"There is no file or folder at {source!r}.")
    if (path / DATASET_FILE).exists():
        raise WorldsimError(f"{path} is a worldsim dataset already. Give its path wherever one is asked for.")
    known = formats_in(readers)
    with reading(path):
        reader = next((found for found in known if found.load().recognises(path)), None)
        if reader is None:
            listed = " ".join(f"{found.title}: {found.use}." for found in known)
            raise WorldsimError(f"{source} is in no format that worldsim reads. {listed}")
        if dataset.resolve().is_relative_to(path):
            raise WorldsimError(f"The dataset would lie inside its source, {path}. Choose another place.")
        reel: Reel = reader.load().read(path, fps)
    if not reel.clips:
        raise WorldsimError(f"{source} holds no episodes.")

    def adopted(clip: Clip) -> Clip:
        name = clip.origin.source or path.name
        name = name.replace(path.name, source) if from_hub else name  # not the cache's name for it
        origin = clip.origin.model_copy(update={"source": storable(name)})
        return replace(clip, origin=origin, frames=partial(_checked_frames, clip, reel.spec.cameras))

    return reel._replace(clips=list(map(adopted, reel.clips)))


def _checked_frames(clip: Clip, cameras: Sequence[Camera], name: str) -> Iterator[Frame]:
    camera = next(camera for camera in cameras if camera.name == name)
    for frame in clip.frames(name):
        if frame.shape != camera.shape:
            height, width = frame.shape[:2]
            raise WorldsimError(f"{clip.origin.source} has a frame of {width}×{height} in camera {camera}.")
        yield frame


def _with_state(reel: Reel, columns: Sequence[int] | None) -> Reel:
    if columns is None:
        return reel
    size = len(reel.spec.state)
    if wrong := [column for column in columns if not 0 <= column < size]:
        raise WorldsimError(
            f"The state has {size} columns, counted from 0, so there is no column {wrong[0]}."
        )

    def table(clip: Clip) -> Table:
        whole = clip.table()
        return whole._replace(state=whole.state[:, list(columns)])

    spec = reel.spec.model_copy(update={"state": tuple(reel.spec.state[column] for column in columns)})
    return Reel(spec, [replace(clip, table=partial(table, clip)) for clip in reel.clips], reel.notes)


def _reframed(reel: Reel, framing: Framing) -> Reel:
    reframer = framing.reframer(reel.spec, SHORT_SIDE)
    notes = [
        f"Reduced {view.new.name} from {view.box[2]}×{view.box[3]} to {view.new.width}×{view.new.height}. "
        "--size original keeps the full size."
        for view in reframer.views
        if framing.size is None and view.box[2:] != (view.new.width, view.new.height)
    ]
    return Reel(reframer.spec, [clip.reframed(reframer) for clip in reel.clips], (*notes, *reel.notes))


def _require_labels(reel: Reel) -> None:
    """An episode whose task no label can hold could never be edited or removed."""
    for clip in reel.clips:
        try:
            Labels(task=clip.task, success=clip.success, rows=(0, clip.length))
        except ValidationError as error:
            raise WorldsimError(f"Cannot label {clip.origin.source}: {one_line(error)}") from error


def _without_known(reel: Reel, dataset: Dataset) -> Reel:
    """Importing again adds only what is new. A name is not enough to tell: the numbers must agree too."""
    by_source: dict[str | None, list[Episode]] = defaultdict(list)
    for episode in dataset.all_episodes:
        by_source[episode.origin.source].append(episode.untrimmed())

    def is_known(clip: Clip) -> bool:
        camera = reel.spec.cameras[0].name
        return any(
            np.array_equal(episode.read("action"), clip.table().action)
            and np.array_equal(episode.pixels(camera, 0, 1)[0], next(clip.frames(camera)))
            for episode in by_source[clip.origin.source]
        )

    new = [clip for clip in reel.clips if not is_known(clip)]
    if not new:
        raise WorldsimError(f"Dataset {dataset.path} already holds every one of these episodes.")
    known = len(reel.clips) - len(new)
    return Reel(reel.spec, new, (*reel.notes, *[f"Skipped {known} that the dataset already holds."][:known]))


def _bounded(reel: Reel) -> Reel:
    """With bounds that hold all the data. Bounds that are both 0 were not given."""
    bounds = {
        column: np.array([(d.low, -d.high) if d.low or d.high else (np.inf, np.inf) for d in dimensions])
        for column, dimensions in (("state", reel.spec.state), ("action", reel.spec.action))
        if dimensions
    }
    for clip in reel.clips:
        for column, values in clip.table()._asdict().items():
            if (broken := np.argwhere(~np.isfinite(values))).size:
                raise WorldsimError(
                    f"The {column} of {clip.origin.source} is NaN or infinite in row {broken[0, 0]}."
                )
            if column in bounds:
                bounds[column] = np.minimum(bounds[column], np.stack([values.min(0), -values.max(0)], axis=1))
    update = {
        column: with_bounds(getattr(reel.spec, column), found[:, 0], -found[:, 1])
        for column, found in bounds.items()
    }
    return reel._replace(spec=reel.spec.model_copy(update=update))


def _write(reel: Reel, path: Path, progress: Progress) -> None:
    spec, workers = reel.spec, Workers("Importing", reel.length, progress)
    ids, no_lead_in = [new_id() for _ in reel.clips], np.empty((0, len(spec.action)), np.float32)
    # Inside a folder that exists, as it may be a drive of its own, or its parent read-only.
    with draft_folder(path / DATASET_FILE if path.exists() else path.resolve()) as draft:
        staged = Dataset.create(draft / "dataset", spec).path
        (staged / "episodes").mkdir(exist_ok=True)

        def write_one(number: int) -> Summary:
            clip, file = reel.clips[number], staged / "episodes" / f"{ids[number]}.h5"
            pictures = zip(*(map(deflate, clip.frames(name)) for name in spec.camera_names), strict=True)
            rows = (Row(*row) for row in zip(pictures, *clip.table(), strict=True))
            summary = Summary(length=clip.length, task=clip.task, success=clip.success, origin=clip.origin)
            return write_episode(file, spec, summary, workers.counted(rows), no_lead_in)

        summaries = dict(zip(ids, workers.map(write_one, range(len(ids))), strict=True))
        _publish(staged, path.resolve(), spec)
        add_to_index(path, summaries)


def _publish(staged: Path, path: Path, spec: Spec) -> None:
    sync_tree(staged / "episodes")
    if not path.exists():
        patiently(partial(staged.rename, path))
        sync(path.parent)
        return
    folder, files = Dataset.create(path, spec).path / "episodes", sorted((staged / "episodes").iterdir())
    folder.mkdir(exist_ok=True)
    try:
        for file in files:
            patiently(partial(file.rename, folder / file.name))
    except BaseException:
        for file in files:
            (folder / file.name).unlink(missing_ok=True)
        raise
    sync(folder)
