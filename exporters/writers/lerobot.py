"""LeRobot v3.0. For lerobot-train: ACT, Diffusion Policy, pi0.

Episodes lie back to back in shared files.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from worldsim.exporters.clip import Reel
from worldsim.exporters.lerobot import writing
from worldsim.exporters.lerobot.card import write_card
from worldsim.exporters.lerobot.parquet import write_parquet
from worldsim.exporters.lerobot.stats import Spools, vector_stats
from worldsim.exporters.lerobot.writing import CHUNK, IMAGES, Videos
from worldsim.exporters.target import Target
from worldsim.exporters.workers import CORES
from worldsim.recorders.console import command_line

HOLDS_VIDEO = True
VERSION = "v3.0"
DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
EPISODES_PATH = "meta/episodes/chunk-000/file-000.parquet"
PIXELS_PER_FILE = 2**22, 2**29  # least and most; the most is about 200 MB of a real camera
ROWS_PER_FILE = 100_000
EPISODES_PER_FILE = 1000  # a writer and a reader hold a record of each in memory
EPISODES_PER_ROW_GROUP = 100


def write(reel: Reel, target: Target) -> list[str]:
    writing.require_exact_times(reel, by_step=False)
    folder, groups, videos = target.folder, video_groups(reel, target.seconds_per_file), Videos(reel, target)
    videos.write(groups, lambda key, number: VIDEO_PATH.format(video_key=key, **_place(number)))

    with Spools(folder) as spools:
        episodes = (
            {**row, **span, **_flat(videos.stats(row["episode_index"]))}
            for row, span in zip(_write_data(reel, target, spools), _video_spans(reel, groups), strict=True)
        )
        write_parquet(target.file(EPISODES_PATH), _row_groups(episodes))
        target.write_json("meta/stats.json", videos.stats() | spools.stats())
    _write_tasks(folder / "meta/tasks.parquet", list(writing.task_numbers(reel)))
    layout = {
        "data_path": DATA_PATH,
        "video_path": VIDEO_PATH,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
    }
    target.write_json("meta/info.json", writing.info(reel, target, VERSION, "is_depth_map") | layout)
    write_card(reel, folder, VERSION)
    return [  # unless told not to, LeRobot uploads the policy and the run's log
        "Train on it with LeRobot 0.7 (--policy.type can also be diffusion):",
        f"  lerobot-train --dataset.repo_id=local/worldsim {command_line(f'--dataset.root={target.final}')}"
        " --policy.type=act --policy.push_to_hub=false --trackio.enable=false",
    ]


def video_groups(reel: Reel, most_seconds: float) -> list[range]:
    """Enough files to share among the cores, and no more: LeRobot keeps only 100 of them open."""
    pixels = max(camera.height * camera.width for camera in reel.spec.cameras)
    least, most = (limit / pixels for limit in PIXELS_PER_FILE)
    share = reel.length * len(reel.spec.cameras) / (4 * CORES)
    return _groups(reel, min(max(share, least), most, most_seconds * reel.spec.rate))


def _groups(reel: Reel, most_rows: float) -> list[range]:
    """Runs of whole episodes. One that is longer than `most_rows` stands alone."""
    starts, rows = [0], 0
    for number, clip in enumerate(reel.clips):
        if rows and (rows + clip.length > most_rows or number - starts[-1] == EPISODES_PER_FILE):
            starts.append(number)
            rows = 0
        rows += clip.length
    return list(map(range, starts, [*starts[1:], len(reel.clips)]))


def _place(file: int) -> dict[str, int]:
    return {"chunk_index": file // CHUNK, "file_index": file % CHUNK}


def _flat(stats: dict[str, dict[str, Any]], prefix: str = "stats/") -> dict[str, Any]:
    return {f"{prefix}{key}/{name}": value for key, each in stats.items() for name, value in each.items()}


def _write_data(reel: Reel, target: Target, spools: Spools) -> Iterator[dict[str, Any]]:
    """Write the episodes' rows, and yield what the table of episodes says of each."""
    every, start = writing.episode_columns(reel, target), 0
    for file, group in enumerate(_groups(reel, ROWS_PER_FILE)):
        tables = []
        for number, columns in zip(group, every, strict=False):
            clip = reel.clips[number]
            tables.append(writing.arrow_table(columns))
            spools.add(columns)
            yield {
                "episode_index": number,
                "tasks": [clip.task],
                "length": clip.length,
                "dataset_from_index": start,
                "dataset_to_index": start + clip.length,
                **_flat({"data": _place(file), "meta/episodes": _place(0)}, ""),
                **_flat({key: vector_stats(values) for key, values in columns.items()}),
            }
            start += clip.length
        write_parquet(target.file(DATA_PATH.format(**_place(file))), tables)


def _video_spans(reel: Reel, groups: Sequence[range]) -> Iterator[dict[str, Any]]:
    for file, group in enumerate(groups):
        start = 0
        for number in group:
            stop = start + reel.clips[number].length
            times = {"from_timestamp": start / reel.spec.rate, "to_timestamp": stop / reel.spec.rate}
            yield _flat({IMAGES + name: _place(file) | times for name in reel.spec.camera_names}, "videos/")
            start = stop


def _row_groups(rows: Iterator[dict[str, Any]]) -> Iterator[Any]:
    schema = None
    while batch := list(islice(rows, EPISODES_PER_ROW_GROUP)):
        table = pa.Table.from_pylist(batch, schema)
        schema = table.schema
        yield table


def _write_tasks(path: Path, tasks: list[str]) -> None:
    """LeRobot takes the prompts from the pandas index. Without this metadata it trains on numbers."""
    columns = [
        {"name": name, "field_name": name, "pandas_type": pandas, "numpy_type": numpy, "metadata": None}
        for name, pandas, numpy in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ]
    pandas = json.dumps({"index_columns": ["task"], "column_indexes": [], "columns": columns})
    table = pa.table({"task_index": range(len(tasks)), "task": tasks}, metadata={"pandas": pandas})
    write_parquet(path, [table])
