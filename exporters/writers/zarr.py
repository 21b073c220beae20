"""Zarr. For Diffusion Policy's own code."""

import json
import shlex
from collections.abc import Iterator
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from worldsim.exporters.clip import Reel
from worldsim.exporters.target import Target
from worldsim.exporters.workers import CORES
from worldsim.recorders import Camera, Spec, WorldsimError
from worldsim.recorders.spec import Frame

CHUNK_BYTES = 2**21
ENDS = "meta/episode_ends"
KIT = "training"
TRAIN = "python train.py --config-name=train_diffusion_unet_hybrid_workspace"
OFFLINE = "logging.mode=offline"  # or it uploads the run's log


def image_keys(spec: Spec) -> dict[str, str]:
    """Each camera's array. The first is `img`, which the stock dataset class loads."""
    return {name: f"img_{name}" if index else "img" for index, name in enumerate(spec.camera_names)}


def write(reel: Reel, target: Target) -> list[str]:
    import zarr
    from numcodecs import Blosc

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

    def write_array(job: tuple[Any, int, Iterator[Any]]) -> None:
        array, start, rows = job
        while block := list(islice(rows, array.chunks[0])):
            array[start : start + len(block)] = np.stack(block)
            start += len(block)

    def stretches(camera: Camera) -> Iterator[tuple[Any, int, Iterator[Frame]]]:
        """Of whole chunks, so that each core can write one. Each may read one episode's start in vain."""
        array = new_array(f"data/{image_keys(spec)[camera.name]}", camera.shape, np.uint8)
        count, chunk = min(-(-CORES // len(spec.cameras)), len(reel.clips)), array.chunks[0]
        length = chunk * -(-reel.length // (chunk * count))
        for start in range(0, reel.length, length):
            yield array, start, target.workers.counted(islice(reel.frames(camera.name, start), length))

    def column(name: str) -> Iterator[Any]:
        return chain.from_iterable(getattr(clip.table(), name) for clip in reel.clips)

    shapes: dict[str, tuple[int, ...]] = {"state": (len(spec.state),), "action": (len(spec.action),)}
    shapes = {name: shape for name, shape in shapes.items() if shape[0]}
    shapes |= {} if spec.success_score is None else {"score": ()}
    jobs = [stretch for camera in spec.cameras for stretch in stretches(camera)]
    jobs += [
        (new_array(f"data/{name}", shape, np.float32), 0, column(name)) for name, shape in shapes.items()
    ]
    new_array(ENDS, (), np.int64, len(reel.clips))[:] = list(accumulate(c.length for c in reel.clips))
    target.workers.map(write_array, jobs)
    _write_task(spec, target)
    return _advice(spec, target.final)


def _write_task(spec: Spec, target: Target) -> None:
    """The stock task takes one camera and two state columns. This one takes what the export holds."""
    sizes = {image_keys(spec)[camera.name]: [camera.height, camera.width] for camera in spec.cameras}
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
