"""Interactive World Simulator. HDF5 episodes, or a folder of them.

Its play data is simulated, real, or from its keyboard script.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from worldsim.exporters.clip import Reel, Table
from worldsim.exporters.readers._hdf5_files import find_cameras, holds, new_clip, read_files
from worldsim.exporters.reading import new_spec, rate_of, side_by_side, unscored
from worldsim.recorders import Origin

IMAGES, JOINTS, TIPS = "obs/images", "obs/joint_pos", "obs/ee_pos"
TIP_NAMES = ("left_x", "left_y", "right_x", "right_y")


def recognises(path: Path) -> bool:
    return holds(path, IMAGES)


def read(source: Path, fps: float | None) -> Reel:
    """The stored action is the command given on seeing its row's frame, so the rows need no shift."""

    def read_file(path: Path, file: Any) -> Reel:
        nonlocal fps
        simulated = "env_state" in file
        # In simulation the action is a place for each arm's tip, and the state is where the tips are.
        by_tips = TIPS in file and "timestamp" not in file and file["action"].shape[1:] == (4,)
        by_tips = by_tips and file[TIPS].shape[1:] == (2, 4, 4)
        states = [TIPS] if by_tips else [JOINTS] if JOINTS in file else []

        def table(file: Any) -> Table:
            length = len(file["action"])
            state = (file[key][:, :, :2, 3] if by_tips else file[key][:] for key in states)
            return unscored(side_by_side(state, length), side_by_side([file["action"][:]], length))

        cameras = find_cameras(file, IMAGES)
        cameras = {name: found for name, found in cameras.items() if not name.endswith("trinsics")}
        clip = new_clip(path, file, cameras, ["action", *states], table)
        if simulated:
            clip = replace(clip, origin=Origin(kind="physics", source=clip.origin.source))
        fps = rate_of(source, fps, times=file["timestamp"][:] if "timestamp" in file else ())
        sizes = {name: size for name, (_, size) in cameras.items()}
        columns = [TIP_NAMES] * 2 if by_tips else [column.shape[1] for column in table(file)[:2]]
        return Reel(new_spec(path, fps, sizes, columns[0], columns[1], "aloha" if states else None), [clip])

    return read_files(source, read_file)
