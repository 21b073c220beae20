"""What the readers of posed footage share: checking poses, deriving twists, and one lens for all pictures."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from worldsim.exporters.clip import Clip, Reel, Table
from worldsim.exporters.reading import unscored
from worldsim.recorders import Camera, Dimension, Origin, Spec, WorldsimError
from worldsim.recorders.poses import Numbers, from_matrices, twists_along, usual_down
from worldsim.recorders.spec import POSE, TWIST, Frame, Lens

CAMERA, TASK = "eye", "Walk around."
SAME_LENS = 0.002  # a difference in a lens, as a share of the picture, that is not worth resampling for
FARTHEST = 1e4  # strides from the origin. Farther out, a float32 pose would shake.


class Optics(NamedTuple):
    lens: Lens
    distortion: tuple[float, ...] = ()  # in OpenCV's order
    is_fisheye: bool = False


class Footage(NamedTuple):
    source: str
    cameras: Numbers  # (time, 3 or 4, 4), from a camera with x right, y down and z forward, to the world
    optics: Sequence[Optics]  # for each frame
    size: tuple[int, int]  # height and width of the first frame
    frames: Callable[[], Iterator[Frame]]
    task: str = ""


def posed_reel(footage: Sequence[Footage], rate: float, notes: Sequence[str] = ()) -> Reel:
    paths = [_poses(clip) for clip in footage]
    lenses = np.concatenate([[[*vars(each.lens).values()] for each in clip.optics] for clip in footage])
    # Near the narrowest, so that nearly every frame fills the picture.
    (fx, fy), (cx, cy) = np.quantile(lenses[:, :2], 0.9, axis=0), np.median(lenses[:, 2:], axis=0)
    height, width = footage[0].size
    camera = Camera(name=CAMERA, height=height, width=width, lens=Lens(fx=fx, fy=fy, cx=cx, cy=cy))
    everywhere = np.concatenate(paths)
    stride = max(float(np.abs(np.diff(path[:, :3], axis=0)).max(initial=0)) for path in paths)
    middle = everywhere[:, :3].mean(axis=0).round()
    if 0 < FARTHEST * stride < np.abs(middle).max():
        paths = [path - np.pad(middle, (0, 4)) for path in paths]
        notes = [*notes, f"Moved the origin to {middle.tolist()}, to keep the poses precise."]
    if not all(_is_plain(optics, camera) for clip in footage for optics, _ in groupby(clip.optics)):
        notes = [*notes, "Resampled the pictures to one lens without distortion."]
    spec = Spec(
        robot_type="camera",
        rate=rate,
        cameras=[camera],
        state=[Dimension(name=name, low=0, high=0) for name in POSE],
        action=[Dimension(name=name, unit="rad" * (name[0] == "w"), low=0, high=0) for name in TWIST],
        down=usual_down(everywhere),
    )
    clips = [
        Clip(
            len(path),
            partial(_table, path),
            partial(_frames, clip, camera),
            clip.task or TASK,
            None,
            Origin(source=clip.source),
        )
        for clip, path in zip(footage, paths, strict=True)
    ]
    return Reel(spec, clips, tuple(notes))


def _poses(clip: Footage) -> Numbers:
    cameras = clip.cameras
    if cameras.ndim != 3 or cameras.shape[1:] not in ((3, 4), (4, 4)) or not len(cameras):
        raise WorldsimError(f"The poses of {clip.source} must be shaped (frames, 4, 4), not {cameras.shape}.")
    turns = np.nan_to_num(cameras[:, :3, :3])
    sound = np.isfinite(cameras).all(axis=(1, 2)) & (np.linalg.det(turns) > 0)
    sound &= np.abs(turns @ turns.mT - np.eye(3)).max(axis=(1, 2)) < 0.02
    sound &= (np.abs(cameras[:, 3:] - [0, 0, 0, 1]) < 1e-3).all(axis=(1, 2))
    if not sound.all():
        raise WorldsimError(
            f"Pose {sound.argmin()} of {clip.source} is not a rotation with a place in its last column."
        )
    return from_matrices(cameras)


def _table(path: Numbers) -> Table:
    return unscored(path.astype(np.float32), twists_along(path).astype(np.float32))


def _is_plain(optics: Optics, camera: Camera) -> bool:
    assert camera.lens
    return not (optics.is_fisheye or any(optics.distortion)) and optics.lens.apart(camera.lens) < SAME_LENS


def _frames(clip: Footage, camera: Camera, _: str) -> Iterator[Frame]:
    import cv2

    assert camera.lens
    size, wanted = (camera.width, camera.height), _matrix(camera.lens, camera.height, camera.width)

    @lru_cache(1)
    def mapping(optics: Optics) -> tuple[cv2.typing.MatLike, cv2.typing.MatLike]:
        make = cv2.fisheye.initUndistortRectifyMap if optics.is_fisheye else cv2.initUndistortRectifyMap
        given = _matrix(optics.lens, camera.height, camera.width)
        return make(given, np.array(optics.distortion or [0.0] * 4), np.eye(3), wanted, size, cv2.CV_16SC2)

    for frame, optics in zip(clip.frames(), clip.optics, strict=True):
        if abs(frame.shape[1] * camera.height / (frame.shape[0] * camera.width) - 1) > 0.02:
            raise WorldsimError(
                f"{clip.source} has pictures of another shape than {camera.width}×{camera.height}."
            )
        picture = (
            frame if frame.shape == camera.shape else cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
        )
        if not _is_plain(optics, camera):
            picture = cv2.remap(picture, *mapping(optics), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        yield np.asarray(picture, np.uint8)


def _matrix(lens: Lens, height: int, width: int) -> Numbers:
    """OpenCV puts pixel centres at whole numbers."""
    return np.array(
        [
            [lens.fx * width, 0, lens.cx * width - 0.5],
            [0, lens.fy * height, lens.cy * height - 0.5],
            [0, 0, 1],
        ]
    )
