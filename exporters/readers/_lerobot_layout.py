"""Where a LeRobot dataset of either version keeps each episode."""

import json
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from pydantic import AliasChoices, BaseModel, Field

from worldsim.exporters.lerobot.parquet import open_parquet
from worldsim.exporters.reading import reading, require_lengths
from worldsim.recorders import WorldsimError


class Feature(BaseModel):
    dtype: str
    shape: tuple[int, ...] = ()
    names: Any = None
    info: dict[str, Any] | None = Field(None, validation_alias=AliasChoices("info", "video_info"))


class Info(BaseModel):
    """What is used of meta/info.json."""

    codebase_version: str
    robot_type: str | None = None
    fps: float = Field(gt=0, allow_inf_nan=False)
    total_episodes: int
    total_frames: int
    chunks_size: int = Field(1000, gt=0)
    data_path: str
    video_path: str | None = None
    features: dict[str, Feature]


class _Entry(BaseModel):
    """What both versions say of an episode."""

    episode_index: int
    length: int
    tasks: list[str] | str | None = None

    @property
    def task(self) -> str:
        return self.tasks if isinstance(self.tasks, str) else next(iter(self.tasks or ()), "")


class Place(NamedTuple):
    number: int
    length: int
    task: str
    data: Path
    videos: dict[str, tuple[Path, float | None]]  # by key: the file, and the start if others share it


def find_episodes(root: Path, info: Info, video_keys: Sequence[str]) -> list[Place]:
    version = info.codebase_version
    if not version.startswith(("v2.", "v3.")):
        raise WorldsimError(f"{root} is in LeRobot's format {version}. worldsim reads v2.0, v2.1 and v3.0.")
    places = (_v3 if version.startswith("v3.") else _v2)(root, info, video_keys)
    places.sort(key=lambda place: place.number)
    for key, listed in (("total_episodes", len(places)), ("total_frames", sum(p.length for p in places))):
        if (stated := getattr(info, key)) != listed:
            raise WorldsimError(
                f"Lengths do not match in {root}: {key} is {stated}, but meta/episodes lists {listed}."
            )
    return places


def _file(root: Path, template: str, **fields: object) -> Path:
    name = template.format(**fields)
    if (parsed := PureWindowsPath(name)).anchor or ".." in parsed.parts:  # Windows knows both separators
        raise WorldsimError(f"{root} points outside itself, to {name}.")
    if not (root / name).is_file():
        raise WorldsimError(f"{root} is missing {name}.")
    return root / name


def _v2(root: Path, info: Info, video_keys: Sequence[str]) -> list[Place]:
    path, places = _file(root, "meta/episodes.jsonl"), []
    for row, line in enumerate(path.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        with reading(f"line {row} of {path}"):
            entry = _Entry.model_validate(json.loads(line))
        number = entry.episode_index
        at = {"episode_index": number, "episode_chunk": number // info.chunks_size}
        videos: dict[str, tuple[Path, float | None]] = {
            key: (_file(root, info.video_path or "", video_key=key, **at), None) for key in video_keys
        }
        data = _file(root, info.data_path, **at)
        places.append(Place(number, entry.length, entry.task, data, videos))
    return places


def _v3(root: Path, info: Info, video_keys: Sequence[str]) -> list[Place]:
    places = []
    for path in sorted(root.glob("meta/episodes/*/[!.]*.parquet")):
        with open_parquet(path) as file:
            columns = [name for name in file.schema_arrow.names if not name.startswith("stats/")]
            episodes = file.read(columns).to_pylist()
        places += [_v3_place(root, info, video_keys, episode) for episode in episodes]
    return places


def _v3_place(root: Path, info: Info, video_keys: Sequence[str], episode: dict[str, Any]) -> Place:
    def at(prefix: str) -> dict[str, int]:
        return {name: episode[f"{prefix}/{name}"] for name in ("chunk_index", "file_index")}

    entry = _Entry.model_validate(episode)
    number, lengths, videos = entry.episode_index, {"its entry": entry.length}, {}
    for key in video_keys:
        start, stop = (episode[f"videos/{key}/{edge}_timestamp"] for edge in ("from", "to"))
        lengths[key] = round((stop - start) * info.fps)
        videos[key] = _file(root, info.video_path or "", video_key=key, **at(f"videos/{key}")), start
    length = require_lengths(f"episode {number} of {root}", lengths)
    return Place(number, length, entry.task, _file(root, info.data_path, **at("data")), videos)
