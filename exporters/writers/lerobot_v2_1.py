"""LeRobot v2.1. For openpi: pi0 and pi0.5.

Each episode has files of its own.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from worldsim.exporters.clip import Reel
from worldsim.exporters.lerobot import openpi, writing
from worldsim.exporters.lerobot.card import write_card
from worldsim.exporters.lerobot.parquet import write_parquet
from worldsim.exporters.lerobot.stats import Spools, vector_stats
from worldsim.exporters.lerobot.writing import CHUNK, Videos
from worldsim.exporters.target import Target

HOLDS_VIDEO = True
VERSION = "v2.1"
DATA_PATH = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
VIDEO_PATH = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"


def write(reel: Reel, target: Target) -> list[str]:
    writing.require_exact_times(reel, by_step=True)
    count, videos = len(reel.clips), Videos(reel, target)
    singles = [range(number, number + 1) for number in range(count)]
    videos.write(singles, lambda key, number: VIDEO_PATH.format(video_key=key, **_place(number)))

    def write_lines(name: str, lines: Iterable[dict[str, Any]]) -> None:
        with target.file(f"meta/{name}.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)

    def write_data(spools: Spools) -> Iterator[dict[str, Any]]:
        for number, columns in enumerate(writing.episode_columns(reel, target)):
            write_parquet(target.file(DATA_PATH.format(**_place(number))), [writing.arrow_table(columns)])
            spools.add({key: columns[key] for key in (writing.STATE, writing.ACTION) if key in columns})
            stats = videos.stats(number) | {key: vector_stats(values) for key, values in columns.items()}
            kept = ("min", "max", "mean", "std", "count")
            yield {"episode_index": number, "stats": {k: {n: s[n] for n in kept} for k, s in stats.items()}}

    with Spools(target.folder) as spools:
        write_lines("episodes_stats", write_data(spools))
        advice = openpi.write_kit(reel.spec, spools.stats(), target)
    episodes = enumerate(reel.clips)
    write_lines(
        "episodes", ({"episode_index": n, "tasks": [c.task], "length": c.length} for n, c in episodes)
    )
    write_lines("tasks", ({"task_index": n, "task": task} for task, n in writing.task_numbers(reel).items()))
    layout = {
        "data_path": DATA_PATH,
        "video_path": VIDEO_PATH,
        "total_videos": count * len(reel.spec.cameras),
        "total_chunks": -(-count // CHUNK),
    }
    target.write_json("meta/info.json", writing.info(reel, target, VERSION, "video.is_depth_map") | layout)
    write_card(reel, target.folder, VERSION)
    return advice


def _place(episode: int) -> dict[str, int]:
    return {"episode_chunk": episode // CHUNK, "episode_index": episode}
