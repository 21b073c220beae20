"""nerfstudio. A transforms.json, or its folder.

A capture becomes one episode.
"""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from worldsim.exporters.clip import Reel
from worldsim.exporters.readers._posed import Footage, Optics, posed_reel
from worldsim.exporters.reading import by_number, rate_of, reading
from worldsim.recorders import WorldsimError
from worldsim.recorders.spec import Frame, Lens

FILE, LARGEST = "transforms.json", 200_000_000  # bytes; 100,000 frames need half of it
FROM_OPENGL = np.diag([1, -1, -1, 1])  # there y is up and z back
PINHOLES = "OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL"
FISHEYES = "OPENCV_FISHEYE", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE"


def recognises(path: Path) -> bool:
    return (path / FILE).is_file() or (
        path.is_file() and bool(re.fullmatch(r"transforms.*\.json", path.name))
    )


def read(path: Path, fps: float | None) -> Reel:
    file = path / FILE if path.is_dir() else path
    if file.stat().st_size > LARGEST:
        raise WorldsimError(f"{file} is over {LARGEST / 1e6:g} MB.")
    with reading(file):
        shared = json.loads(file.read_bytes())
        # COLMAP lists frames in the order in which it placed them.
        listed = sorted(shared.pop("frames"), key=lambda frame: by_number(frame["file_path"]))
        if not listed:
            raise WorldsimError(f"{file} lists no frames.")
        pictures = [_picture_path(file.parent, frame["file_path"]) for frame in listed]
        height, width, _ = _picture(pictures[0]).shape
        cameras = np.array([frame["transform_matrix"] for frame in listed], float) @ FROM_OPENGL
        optics = [
            _optics(file, {"w": width, "h": height} | shared | frame, width / height) for frame in listed
        ]
    source = f"{file.parent.name}/{file.name}"
    footage = Footage(source, cameras, optics, (height, width), partial(_frames, pictures))
    return posed_reel([footage], rate_of(file, fps))


def _picture_path(folder: Path, name: str) -> Path:
    path = folder / name.replace("\\", "/")
    if not path.is_file() and not (path := path.with_name(f"{path.name}.png")).is_file():  # as Blender's sets
        raise WorldsimError(f"{folder / FILE} lists {name!r}, and there is no such picture.")
    return path


def _optics(file: Path, given: Mapping[str, Any], aspect: float) -> Optics:
    model = str(given.get("camera_model") or "OPENCV").strip().upper()
    width, height = float(given["w"]), float(given["h"])
    if model not in PINHOLES + FISHEYES:
        raise WorldsimError(f"{file} has camera model {model!r}. Use {PINHOLES[0]} or {FISHEYES[0]}.")
    if abs(width / height / aspect - 1) > 0.02:
        raise WorldsimError(
            f"{file} is for pictures of {width:g}×{height:g}, and its first has another shape."
        )
    has_angle = "camera_angle_x" in given and "fl_x" not in given
    focal = width / 2 / math.tan(float(given["camera_angle_x"]) / 2) if has_angle else float(given["fl_x"])
    lens = Lens(
        fx=focal / width,
        fy=float(given.get("fl_y", focal)) / height,
        cx=float(given.get("cx", width / 2)) / width,
        cy=float(given.get("cy", height / 2)) / height,
    )
    is_fisheye = model in FISHEYES or bool(given.get("is_fisheye"))
    names = ("k1", "k2", "k3", "k4") if is_fisheye else ("k1", "k2", "p1", "p2", "k3")
    return Optics(lens, tuple(float(given.get(name, 0)) for name in names), is_fisheye)


def _picture(path: Path) -> Frame:
    """As stored: COLMAP's poses take no notice of the orientation tag."""
    import cv2

    with reading(path):
        picture = cv2.imdecode(
            np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        )
    if picture is None:
        raise WorldsimError(f"Cannot read {path} as a picture.")
    return np.asarray(picture, np.uint8)


def _frames(paths: Sequence[Path]) -> Iterator[Frame]:
    return map(_picture, paths)
