"""HDF5. For ACT's own code."""

import json
from pathlib import Path

import numpy as np

from worldsim.exporters.clip import SMALLER, Clip, Reel
from worldsim.exporters.manifest import Manifest
from worldsim.exporters.target import Target
from worldsim.recorders import WorldsimError
from worldsim.recorders.files import require_disk
from worldsim.recorders.hdf5 import new_hdf5

IMAGES, STATE = "observations/images", "observations/qpos"
STOCK_DIMENSIONS = 14
STOCK_CHUNK = 100
MOST_GROWTH = 10  # through padding


def write(reel: Reel, target: Target) -> list[str]:
    if len({camera.shape for camera in reel.spec.cameras}) > 1:
        cameras = ", ".join(map(str, reel.spec.cameras))
        raise WorldsimError(f"ACT needs cameras of one size, not {cameras}. Add --size WIDTHxHEIGHT.")
    longest = max(reel.clips, key=lambda clip: clip.length)
    length, rows = longest.length, longest.length * len(reel.clips)
    if rows > MOST_GROWTH * reel.length:
        raise WorldsimError(
            f"ACT needs equal lengths, and padding all to the {length} steps of {longest.origin.source} "
            f"would make the export over {MOST_GROWTH} times as long. "
            "Trim it, or leave it out with --episodes."
        )
    require_disk(target.final.parent, rows * reel.bytes_per_row(), "The export", SMALLER)

    def write_one(number: int) -> None:
        _write_episode(target.file(f"episode_{number}.hdf5"), reel, reel.clips[number], length, target)

    target.workers.map(write_one, range(len(reel.clips)))
    return _advice(reel, target.final, length)


def _write_episode(path: Path, reel: Reel, clip: Clip, length: int, target: Target) -> None:
    """ACT's loader needs equal lengths, so the last row is repeated up to `length`."""
    table, rows = clip.table(), np.minimum(np.arange(length), clip.length - 1)
    state = table.state if reel.spec.state else np.zeros((clip.length, 1), np.float32)
    with new_hdf5(path) as (file, check_disk):
        file.attrs["sim"] = True  # or the loader pairs each picture with the action before its own
        file.attrs["worldsim"] = Manifest.of(reel.spec, [clip]).model_dump_json()
        file["action"], file[STATE], file["score"] = table.action[rows], state[rows], table.score[rows]
        file["observations/qvel"] = np.zeros_like(state[rows])  # required, but never used
        file["is_pad"] = np.arange(length) >= clip.length
        for camera in reel.spec.cameras:
            shape, key = camera.shape, f"{IMAGES}/{camera.name}"
            array = file.create_dataset(
                key, (length, *shape), np.uint8, chunks=(1, *shape), compression="gzip"
            )
            packed, chunk = target.workers.counted(clip.deflated(camera.name)), b""
            for row in range(length + 1):  # one more, so that the frames come to their end
                chunk = next(packed, chunk)
                if row < length:
                    array.id.write_direct_chunk((row, 0, 0, 0), chunk)
                    check_disk()


def _advice(reel: Reel, path: Path, length: int) -> list[str]:
    spec, count, lines = reel.spec, len(reel.clips), []
    if short := [clip.length for clip in reel.clips if clip.length < length]:
        lines.append(
            f"ACT needs equal lengths, so {len(short)} of {count} episodes were padded to {length} steps by "
            f"repeating their last picture, state and action. ACT learns the padding, "
            f"{1 - reel.length / (count * length):.0%} of all steps, as holding still; `is_pad` marks it."
        )
    task = {"dataset_dir": str(path), "num_episodes": count, "episode_len": length}
    lines += [
        "Train on it in ACT's folder. Add this to SIM_TASK_CONFIGS in constants.py:",
        f'  "sim_worldsim": {json.dumps(task | {"camera_names": spec.camera_names}, ensure_ascii=False)},',
    ]
    sizes = max(len(spec.state), 1), len(spec.action)
    if sizes != (STOCK_DIMENSIONS, STOCK_DIMENSIONS):
        lines.append(
            "Its model is fixed at 14 joints. In imitate_episodes.py and detr/models/detr_vae.py, "
            "put {} for each 14 that sizes the state, and {} for the action.".format(*sizes)
        )
    if count < 2:
        lines.append("ACT holds a fifth of the episodes out, so it needs at least two.")
    return [
        *lines,
        "  python imitate_episodes.py --task_name sim_worldsim --ckpt_dir checkpoints --policy_class ACT"
        f" --chunk_size {min(length, STOCK_CHUNK, max(round(2 * spec.rate), 1))} --kl_weight 10"
        " --hidden_dim 512 --dim_feedforward 3200 --batch_size 8 --num_epochs 2000 --lr 1e-5 --seed 0",
    ]
