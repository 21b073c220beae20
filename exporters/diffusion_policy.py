"""Diffusion Policy's replay buffer: zarr format 2, in a folder or, for reading, a zip."""

import json
import shlex
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numcodecs import Blosc

from worldsim.exporters.clip import Clip, Reel, Table
from worldsim.exporters.formats import Target
from worldsim.exporters.reading import (
    array_frames,
    camera_keys,
    new_spec,
    own_manifest,
    picture_size,
    rate_of,
    require_lengths,
    restored,
    side_by_side,
)
from worldsim.exporters.zarr_store import ENDS, ReplayBuffer
from worldsim.recorders import Origin, Spec, WorldsimError
from worldsim.recorders.spec import Frame

CHUNK_BYTES = 2**21
STATE_KEYS = ("state", "agent_pos", "robot_eef_pose")
KIT = "training"
TRAIN = "python train.py --config-name=train_diffusion_unet_hybrid_workspace"
OFFLINE = "logging.mode=offline"  # or it uploads the run's log


def _keys(spec: Spec) -> dict[str, str]:
    """Each camera's array. The first is `img`, which the stock dataset class loads."""
    return {name: f"img_{name}" if index else "img" for index, name in enumerate(spec.camera_names)}


def write(reel: Reel, target: Target) -> list[str]:
    if target.final.suffix.lower() == ".zip":  # zarr would take the folder for an archive
        raise WorldsimError("A zarr export is a folder, so its --output cannot end in .zip. Zip it later.")
    spec, root = reel.spec, zarr.create_group(target.folder, zarr_format=2)

    def new_array(key: str, shape: tuple[int, ...], dtype: type, rows: int = reel.length) -> Any:
        chunk = min(max(CHUNK_BYTES // (int(np.prod(shape)) * np.dtype(dtype).itemsize), 1), rows)
        return root.create_array(
            key,
            shape=(rows, *shape),
            dtype=dtype,
            chunks=(chunk, *shape),
            compressors=Blosc("zstd", 1, Blosc.NOSHUFFLE),
            config={"write_empty_chunks": True},  # so that a missing chunk always means damage
        )

    def write_array(job: tuple[Any, Iterator[Any]]) -> None:
        array, rows = job
        start = 0
        while block := list(islice(rows, array.chunks[0])):
            array[start : start + len(block)] = np.stack(block)
            start += len(block)

    def frames(camera: str) -> Iterator[Frame]:
        return target.workers.counted(chain.from_iterable(clip.frames(camera) for clip in reel.clips))

    def column(name: str) -> Iterator[Any]:
        return chain.from_iterable(getattr(clip.table(), name) for clip in reel.clips)

    shapes = {"state": (len(spec.state),), "action": (len(spec.action),)}
    shapes = {name: shape for name, shape in shapes.items() if shape[0]}
    scores = [(new_array("data/score", (), np.float32), column("score"))] if spec.success_score else []
    jobs = [
        *(
            (new_array(f"data/{_keys(spec)[c.name]}", c.shape, np.uint8), frames(c.name))
            for c in spec.cameras
        ),
        *((new_array(f"data/{name}", shape, np.float32), column(name)) for name, shape in shapes.items()),
        *scores,
    ]
    new_array(ENDS, (), np.int64, len(reel.clips))[:] = list(accumulate(c.length for c in reel.clips))
    target.workers.map(write_array, jobs)
    _write_task(spec, target)
    return _advice(spec, target.final)


def _write_task(spec: Spec, target: Target) -> None:
    """The stock task takes one camera and two state columns. This one takes what the export holds."""
    sizes = {_keys(spec)[camera.name]: [camera.height, camera.width] for camera in spec.cameras}
    observations = {key: {"shape": [3, *size], "type": "rgb"} for key, size in sizes.items()}
    if spec.state:
        observations["state"] = {"shape": [len(spec.state)], "type": "low_dim"}
    steps = {name: f"${{{name}}}" for name in ("horizon", "n_obs_steps", "n_action_steps")}
    config = {
        "task": {
            "name": "worldsim",
            "shape_meta": {"obs": observations, "action": {"shape": [len(spec.action)]}},
            "dataset": {"_target_": "worldsim_task.ExportDataset", **steps},
            "env_runner": {"_target_": "worldsim_task.NoRollouts"},
        },
        "policy": {"crop_shape": [int(0.8 * min(sides)) for sides in zip(*sizes.values(), strict=True)]},
        "checkpoint": {
            "topk": {"monitor_key": "train_loss", "mode": "min", "format_str": "epoch={epoch:04d}.ckpt"}
        },
    }
    text = f"# @package _global_\n{json.dumps(config, indent=2, ensure_ascii=False)}\n"  # JSON is YAML
    target.file(f"{KIT}/task/worldsim.yaml").write_text(text, encoding="utf-8")
    target.add_kit(f"{KIT}/worldsim_task.py")


def _advice(spec: Spec, path: Path) -> list[str]:
    kit = shlex.quote(str(path / KIT))
    lines = [
        "Train on it in Diffusion Policy's folder:",
        f"  PYTHONPATH={kit} {TRAIN} --config-dir={kit} task=worldsim {OFFLINE}",
    ]
    if ([c.shape for c in spec.cameras], len(spec.state), len(spec.action)) == ([(96, 96, 3)], 2, 2):
        quoted = shlex.quote(f"task.dataset.zarr_path={json.dumps(str(path), ensure_ascii=False)}")
        lines += [
            "It also fits the stock Push-T task, which scores the policy as it trains:",
            f"  {TRAIN} task=pusht_image task.dataset.max_train_episodes=null {quoted} {OFFLINE}",
        ]
    return lines


def recognises(path: Path) -> bool:
    if path.is_file():
        return path.suffix.lower() == ".zip"
    return any((path / name).exists() for name in (".zgroup", "zarr.json", ENDS))


def read(path: Path, fps: float | None) -> Reel:
    buffer = ReplayBuffer(path)
    manifest = own_manifest(buffer.root)
    data, edges = buffer.data(), [0, *buffer.whole(ENDS).tolist()]
    pictures = [key for key, array in data.items() if picture_size(array.shape[1:])]
    keys = camera_keys(pictures)
    if manifest and sorted(_keys(manifest.spec).values()) == pictures:
        keys = _keys(manifest.spec)
    states = [key for key in STATE_KEYS if key in data][:1]
    used = ["action", *pictures, *states, *(["score"] if manifest and "score" in data else [])]
    length = require_lengths(path, {ENDS: edges[-1]} | {f"data/{key}": data[key].shape[0] for key in used})
    if any(start >= stop for start, stop in pairwise(edges)):
        raise WorldsimError(f"{ENDS} of {path} does not rise from each episode to the next.")
    times = data["timestamp"][: edges[1]] if "timestamp" in data else ()
    rate = rate_of(path, fps, manifest.spec.rate if manifest else None, times)
    # The numbers are read whole, as their one chunk often spans every episode.
    whole = Table(
        side_by_side([buffer.whole(f"data/{key}") for key in states], length),
        side_by_side([buffer.whole("data/action")], length),
        buffer.whole("data/score") if "score" in used else np.zeros(length, np.float32),
    )

    def table(rows: range) -> Table:
        return Table(*(column[rows.start : rows.stop] for column in whole))

    def frames(rows: range, camera: str) -> Iterator[Frame]:
        key = f"data/{keys[camera]}"
        with buffer.reading(key):
            yield from array_frames(data[keys[camera]], rows, f"{key} of {path}")

    def clip(number: int, rows: range) -> Clip:
        origin = Origin(source=f"{path.name}#{number}")
        return Clip(len(rows), partial(table, rows), partial(frames, rows), "", None, origin)

    clips = [clip(number, range(*span)) for number, span in enumerate(pairwise(edges))]
    sizes = {name: picture_size(data[key].shape[1:]) or () for name, key in keys.items()}
    spec = new_spec(path, rate, sizes, whole.state.shape[1], whole.action.shape[1])
    others = sorted(data.keys() - {*used, "timestamp"})
    notes = (f"Left out: {', '.join(others)}.",) if others else ()
    return restored(Reel(spec, clips, notes), manifest, path)
