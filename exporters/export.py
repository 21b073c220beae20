"""Exporting datasets."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from worldsim.exporters.clip import Reel
from worldsim.exporters.formats import FORMATS
from worldsim.exporters.manifest import LARGEST_MANIFEST, MANIFEST_FILE, Manifest
from worldsim.exporters.selection import blend, choose, merge
from worldsim.exporters.staging import draft_folder, numbered_place, sync_tree
from worldsim.exporters.target import Target
from worldsim.exporters.workers import Workers
from worldsim.recorders import Dataset, Spec, WorldsimError
from worldsim.recorders.console import Progress, no_progress
from worldsim.recorders.files import is_litter, is_vacant, patiently, read_record, sync, write_record
from worldsim.recorders.framing import Framing
from worldsim.recorders.home import home, recall, require_outside_datasets, typed_path
from worldsim.recorders.video import CODECS

DatasetLike = str | Path | Dataset
SECONDS_PER_FILE = 500  # some of LeRobot's readers hold times within a video as float32
LONGEST_NAME = 50  # letters, of up to 4 bytes each: a file's name may have 255


@dataclass(frozen=True)
class Export:
    path: Path
    format: str
    episodes: int
    frames: int
    kinds: dict[str, int]  # episodes by origin: real, physics or learned
    notes: tuple[str, ...]  # lines: what was done to the data, then how to train on it

    def __fspath__(self) -> str:
        return str(self.path)

    def report(self) -> list[str]:
        kinds = ", ".join(f"{number} {kind}" for kind, number in self.kinds.items())
        episodes = f"{self.episodes} episode{'s' * (self.episodes > 1)}"
        return [f"Exported {episodes} ({kinds}; {self.frames} steps) to {self.path}", *self.notes]


def export_dataset(
    datasets: DatasetLike | Sequence[DatasetLike] | None,
    format: str,
    output: str | Path | None = None,
    *,
    only_successful: bool = False,
    episodes: str | Sequence[int] | None = None,
    mix: Sequence[float] | None = None,
    total: int | None = None,
    seed: int = 0,
    framing: Framing | None = None,
    video: str | None = None,
    overwrite: bool = False,
    seconds_per_file: float = SECONDS_PER_FILE,
    progress: Progress = no_progress,
) -> Export:
    """Write datasets, by default the one recorded last, to `output`, by default a new numbered folder.

    The export appears whole or not at all. Raising from `progress` cancels it.
    """
    if format not in FORMATS:
        raise WorldsimError(f"There is no format called {format!r}. Use {', '.join(FORMATS)}.")
    if video is not None and video not in CODECS:
        raise WorldsimError(f"There is no video setting called {video!r}. Use {', '.join(CODECS)}.")
    if video not in (None, "lossless") and not FORMATS[format].holds_video:
        raise WorldsimError(f"The {format} format holds exact frames, not {video} video.")
    opened = _open(datasets)
    if episodes is not None and len(opened) > 1:
        raise WorldsimError("--episodes counts the episodes of one dataset, but several were given.")
    pools = {dataset: choose(dataset, only_successful, episodes) for dataset in opened}
    if not any(pools.values()):
        raise WorldsimError("None of the episodes is labelled a success, so there is nothing to export.")
    reel = merge(blend(pools, mix, total, seed), framing or Framing())
    _require_distinct_cameras(reel.spec)
    name = "+".join(dataset.path.resolve().name for dataset in opened)[:LONGEST_NAME]
    if output is None:
        wanted = home() / "exports" / f"{name}-{format}"
    else:
        _require_room(wanted := typed_path(output).resolve(), overwrite)
    place = numbered_place(wanted) if output is None else nullcontext(wanted)

    with draft_folder(wanted) as draft, place as path:
        workers = Workers("Exporting", reel.length * len(reel.spec.cameras), progress)
        target = Target(draft / "new", path, workers, CODECS[video or "h264"], seconds_per_file)
        target.folder.mkdir()
        advice = FORMATS[format].load().write(reel, target)
        _write_manifest(reel, target.folder)
        sync_tree(target.folder)
        _require_room(path, overwrite)  # again: much time may have passed
        _publish(target.folder, path)
    kinds = Counter[str](clip.origin.kind for clip in reel.clips)
    notes = (*_left_out(opened), *reel.notes, *advice)
    return Export(path, format, len(reel.clips), reel.length, dict(kinds), notes)


def _open(datasets: DatasetLike | Sequence[DatasetLike] | None) -> list[Dataset]:
    names = [datasets] if isinstance(datasets, DatasetLike) else list(datasets or ())
    if not names:
        if not (last := recall("dataset")):
            raise WorldsimError("Nothing has been recorded yet. Record a take, or name a dataset.")
        names = [Path(last)]
    opened = [Dataset(name.path if isinstance(name, Dataset) else name) for name in names]
    for path, times in Counter(dataset.path.resolve() for dataset in opened).items():
        if times > 1:
            raise WorldsimError(f"Dataset {path} is named twice.")
    return opened


def _require_distinct_cameras(spec: Spec) -> None:
    """Cameras name folders, and an export may be written or unpacked on any system."""
    seen: dict[str, str] = {}
    for name in spec.camera_names:
        folded = unicodedata.normalize("NFC", name).casefold().rstrip(".")
        if (other := seen.setdefault(folded, name)) != name:
            raise WorldsimError(
                f"Cameras {other} and {name} would share a folder on macOS or Windows. "
                "Rename one with --cameras NEW=OLD."
            )


def _require_room(path: Path, overwrite: bool) -> None:
    """Only an earlier export may be replaced, and only if nothing was put into it since."""
    require_outside_datasets(path)
    if file := next(filter(Path.is_file, path.parents), None):
        raise WorldsimError(f"{file} is a file, not a folder. Choose another --output.")
    if not path.exists():
        return
    vacant = is_vacant(path) and not _inventory(path)
    if not vacant and not (path / MANIFEST_FILE).is_file():
        raise WorldsimError(f"{path} holds something other than an export. Choose another --output.")
    if Path.cwd().is_relative_to(path) or os.path.ismount(path):  # it is swapped for a new folder
        raise WorldsimError(f"{path} is the current folder or a drive. Name a new folder in --output.")
    if vacant:
        return
    if not overwrite:
        raise WorldsimError(f"{path} already holds an export. Add --overwrite, or choose another --output.")
    contents = read_record(path / MANIFEST_FILE, Manifest, LARGEST_MANIFEST).contents
    if added := sorted(_inventory(path) - set(contents)):
        raise WorldsimError(f"{path} also holds {added[0]!r}, which is not part of the export. Move it away.")


def _inventory(folder: Path) -> set[str]:
    """All that someone may miss, at any depth, and hidden things such as .git too."""
    return {entry.relative_to(folder).as_posix() for entry in folder.rglob("*") if not is_litter(entry.name)}


def _write_manifest(reel: Reel, folder: Path) -> None:
    contents = {MANIFEST_FILE} | _inventory(folder)
    write_record(folder / MANIFEST_FILE, Manifest.of(reel.spec, reel.clips, contents))


def _publish(new: Path, path: Path) -> None:
    old = new.with_name("old")  # deleted with the draft
    try:
        if path.exists():
            patiently(partial(path.rename, old))
        patiently(partial(new.rename, path))
    except BaseException:
        if old.exists() and not path.exists():
            old.rename(path)
        raise
    sync(path.parent)


def _left_out(datasets: Sequence[Dataset]) -> list[str]:
    held = sum(not e.removed for dataset in datasets for e in dataset.all_episodes) - sum(map(len, datasets))
    return [f"Recovered or broken takes that stay out until they are kept: {held}."] if held else []
