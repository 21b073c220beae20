"""ACT or Mobile ALOHA. HDF5 episodes, or a folder of them."""

from pathlib import Path
from typing import Any

from worldsim.exporters.clip import Reel, Table
from worldsim.exporters.manifest import Manifest
from worldsim.exporters.readers._hdf5_files import find_cameras, holds, new_clip, read_files
from worldsim.exporters.reading import (
    ON_PURPOSE,
    new_spec,
    own_manifest,
    rate_of,
    restored,
    side_by_side,
    unscored,
)
from worldsim.exporters.writers.hdf5 import IMAGES, STATE
from worldsim.recorders import WorldsimError


def recognises(path: Path) -> bool:
    return holds(path, "observations")


def read(source: Path, fps: float | None) -> Reel:
    def read_file(path: Path, file: Any) -> Reel:
        own = file.attrs.get("worldsim")
        manifest = Manifest.model_validate_json(own) if own else None
        states = [STATE] if not manifest or manifest.spec.state else []
        actions = [key for key in ("action", "base_action") if key == "action" or key in file]

        def table(file: Any) -> Table:
            length = len(file["action"])
            state, action = (side_by_side((file[k][:] for k in keys), length) for keys in (states, actions))
            return Table(state, action, file["score"][:]) if manifest else unscored(state, action)

        cameras, unpadded = find_cameras(file, IMAGES), manifest.episodes[0].length if manifest else None
        clip = new_clip(path, file, cameras, [*actions, *states], table, unpadded)
        rate = rate_of(source, fps, manifest.spec.rate if manifest else None)
        sizes = {name: size for name, (_, size) in cameras.items()}
        spec = new_spec(path, rate, sizes, *(column.shape[1] for column in table(file)[:2]))
        notes = ("The base's action follows the arms' in each action.",) * ("base_action" in actions)
        return restored(Reel(spec, [clip], notes), manifest, path)

    listed = export.contents if (export := own_manifest(source)) else ()
    if gone := [name for name in listed if not (source / name).exists()]:
        raise WorldsimError(f"The episodes of {source} lack {gone[0]}. {ON_PURPOSE}")
    return read_files(source, read_file)
