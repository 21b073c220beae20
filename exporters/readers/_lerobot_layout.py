"""Where a LeRobot dataset of either version keeps each episode."""

import json
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from worldsim.exporters.reading import reading, require_lengths
from worldsim.recorders import WorldsimError


class Place(NamedTuple):
    number: int
    length: int
    task: str
    data: Path
    videos: dict[str, tuple[Path, float | None]]  # by key: the file, and the start if others share it


def find_episodes(root: Path, info: dict[str, Any], video_keys: Sequence[str]) -> list[Place]:
    version = str(info["codebase_version"])
    if not version.startswith(("v2.", "v3.")):
        raise WorldsimError(f"{root} is in LeRobot's format {version}. worldsim reads v2.0, v2.1 and v3.0.")
    places = (_v3 if version.startswith("v3.") else _v2)(root, info, video_keys)
    places.sort(key=lambda place: place.number)
    for key, listed in (("total_episodes", len(places)), ("total_frames", sum(p.length for p in places))):
        if info[key] != listed:
            raise WorldsimError(
                f"Lengths do not match in {root}: {key} is {info[key]}, but meta/episodes lists {listed}."
            )
    return places


def _file(root: Path, template: str, **fields: object) -> Path:
    name = template.format(**fields)
    if (parsed := PureWindowsPath(name)).anchor or ".." in parsed.parts:  # Windows knows both separators
        raise WorldsimError(f"{root} points outside itself, to {name}.")
    if not (root / name).is_file():
        raise WorldsimError(f"{root} is missing {name}.")
    return root / name


def _first_task(episode: dict[str, Any]) -> str:
    tasks = episode.get("tasks") or [""]
    return tasks if isinstance(tasks, str) else str(tasks[0])


def _v2(root: Path, info: dict[str, Any], video_keys: Sequence[str]) -> list[Place]:
    path, places = _file(root, "meta/episodes.jsonl"), []
    with reading(path):
        episodes = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    for episode in episodes:
        number = episode["episode_index"]
        at = {"episode_index": number, "episode_chunk": number // info["chunks_size"]}
        videos: dict[str, tuple[Path, float | None]] = {
            key: (_file(root, info["video_path"], video_key=key, **at), None) for key in video_keys
        }
        data = _file(root, info["data_path"], **at)
        places.append(Place(number, episode["length"], _first_task(episode), data, videos))
    return places


def _v3(root: Path, info: dict[str, Any], video_keys: Sequence[str]) -> list[Place]:
    places = []
    for path in sorted(root.glob("meta/episodes/*/[!.]*.parquet")):
        with reading(path), pq.ParquetFile(path) as file:
            columns = [name for name in file.schema_arrow.names if not name.startswith("stats/")]
            episodes = file.read(columns).to_pylist()
        places += [_v3_place(root, info, video_keys, episode) for episode in episodes]
    return places


def _v3_place(root: Path, info: dict[str, Any], video_keys: Sequence[str], episode: dict[str, Any]) -> Place:
    def at(prefix: str) -> dict[str, int]:
        return {name: episode[f"{prefix}/{name}"] for name in ("chunk_index", "file_index")}

    number, lengths, videos = episode["episode_index"], {"its entry": episode["length"]}, {}
    for key in video_keys:
        start, stop = (episode[f"videos/{key}/{edge}_timestamp"] for edge in ("from", "to"))
        lengths[key] = round((stop - start) * info["fps"])
        videos[key] = _file(root, info["video_path"], video_key=key, **at(f"videos/{key}")), start
    length = require_lengths(f"episode {number} of {root}", lengths)
    return Place(number, length, _first_task(episode), _file(root, info["data_path"], **at("data")), videos)
