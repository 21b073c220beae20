"""WorldCam. Videos with NAME_poses.npy and NAME_intrinsics.npy beside them."""

import json
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path, PureWindowsPath

import numpy as np

from worldsim.exporters.clip import Reel
from worldsim.exporters.readers._posed import Footage, Optics, posed_reel
from worldsim.exporters.reading import by_number, rate_of, reading
from worldsim.recorders import WorldsimError
from worldsim.recorders.files import visible_entries
from worldsim.recorders.poses import Numbers
from worldsim.recorders.spec import Frame, Lens
from worldsim.recorders.video import rgb_converter

VIDEOS = ".mp4", ".mov", ".m4v"
PUBLISHED = np.array([1920, 1080])  # the picture that WorldCam's own intrinsics are for, whatever the video's
OFF_CENTRE = 0.1  # a principal point farther than this share from the middle is for another size of picture
CAPTIONS = "captions.json"


def recognises(path: Path) -> bool:
    return any(_beside(video, "poses") for video in _videos(path)) or path.suffix.lower() in VIDEOS


def read(path: Path, fps: float | None) -> Reel:
    videos = _videos(path)
    whole = [video for video in videos if _beside(video, "poses") and _beside(video, "intrinsics")]
    if not whole:
        name = videos[0].stem
        raise WorldsimError(f"{videos[0]} needs {name}_poses.npy and {name}_intrinsics.npy beside it.")
    lacking = sorted(set(videos) - set(whole))
    skipped = [f"Skipped {video.name}: it lacks its poses or its intrinsics." for video in lacking]
    captions = _captions(whole[0].with_name(CAPTIONS))
    clips, rates, notes = zip(
        *(_footage(video, captions.get(video.name, "")) for video in whole), strict=True
    )
    if max(rates) > 1.002 * min(rates):
        raise WorldsimError(f"The videos run at {min(rates):g} to {max(rates):g} Hz. Import each rate apart.")
    return posed_reel(clips, rate_of(path, fps, rates[0]), [*skipped, *filter(None, notes)])


def _videos(path: Path) -> list[Path]:
    videos = (file for file in (visible_entries(path) or [path]) if file.suffix.lower() in VIDEOS)
    return sorted(videos, key=lambda video: by_number(video.stem))


def _beside(video: Path, kind: str) -> Path | None:
    names = (f"{video.stem}_{kind}{variant}.npy" for variant in ("", "_palindrome"))
    return next(filter(Path.is_file, map(video.with_name, names)), None)


def _array(video: Path, kind: str) -> Numbers:
    path = _beside(video, kind)
    with reading(path):
        return np.array(np.load(str(path), mmap_mode="r", allow_pickle=False), float)


def _captions(path: Path) -> dict[str, str]:
    """By the video's name. Windows paths know both separators."""
    with reading(path):
        entries = json.loads(path.read_bytes()) if path.is_file() else []
        return {PureWindowsPath(entry["media_path"]).name: str(entry["caption"] or "") for entry in entries}


def _footage(video: Path, task: str) -> tuple[Footage, float, str]:
    import av

    with reading(video), av.open(str(video), format="mp4") as container:
        stream = container.streams.video[0]
        rate = round(float(stream.guessed_rate or 0), 3)
        size = stream.codec_context.height, stream.codec_context.width
        frames = stream.frames or sum(1 for packet in container.demux(stream) if packet.size)
    cameras, intrinsics, note = _array(video, "poses"), _array(video, "intrinsics"), ""
    is_palindrome = str(_beside(video, "poses")).endswith("_palindrome.npy")
    if len(cameras) != frames and not is_palindrome:
        raise WorldsimError(f"{video} has {frames} frames, but {len(cameras)} poses.")
    count = _outward(cameras, frames) if is_palindrome else frames
    if count < max(frames, len(cameras)):
        note = f"{video.name}: kept {count} frames, where both the pictures and the poses are the way out."
    if intrinsics.shape[-2:] == (3, 3):
        intrinsics = intrinsics[..., [0, 1, 0, 1], [0, 1, 2, 2]]
    if intrinsics.shape not in ((4,), (1, 4), (len(cameras), 4)):
        raise WorldsimError(f"The intrinsics of {video} must be fx, fy, cx and cy, once or for each pose.")
    shares = np.broadcast_to(_shares(video, intrinsics.reshape(-1, 4), size)[:count], (count, 4))
    optics = [_pinhole(*lens) for lens in shares.tolist()]
    return (
        Footage(video.name, cameras[:count], optics, size, partial(_frames, video, count), task),
        rate,
        note,
    )


@lru_cache(1)  # frame after frame has the same
def _pinhole(fx: float, fy: float, cx: float, cy: float) -> Optics:
    return Optics(Lens(fx=fx, fy=fy, cx=cx, cy=cy))


def _outward(cameras: Numbers, frames: int) -> int:
    """A palindrome's way back was never filmed. It begins where the path first retraces itself."""
    for turn in range(2, len(cameras) - 3):
        before = cameras[turn - 2 : turn]
        ways_back = cameras[turn + 1 : turn + 3], cameras[turn + 2 : turn + 4]  # the turn may be there twice
        if (before[0] != before[1]).any() and any(np.array_equal(before, back[::-1]) for back in ways_back):
            return min(turn + 1, frames)
    return min(len(cameras), frames)


def _shares(video: Path, intrinsics: Numbers, size: tuple[int, int]) -> Numbers:
    """The principal point, which lies near the middle, tells which picture the numbers are for."""
    readings = [intrinsics / np.tile(sides, 2) for sides in (size[::-1], PUBLISHED, (1, 1))]
    best = min(readings, key=lambda shares: np.abs(shares[:, 2:] - 0.5).max())
    if not np.abs(best[:, 2:] - 0.5).max() < OFF_CENTRE or not (best[:, :2] > 0).all():
        raise WorldsimError(
            f"The intrinsics of {video} fit neither its {size[1]}×{size[0]} pixels nor 1920×1080: "
            f"they begin {intrinsics[0].round(1).tolist()}."
        )
    return np.asarray(best)


def _frames(video: Path, count: int) -> Iterator[Frame]:
    """In their order, whatever their time stamps: each has its pose by number."""
    import av

    with reading(video), av.open(str(video), format="mp4") as container:
        container.streams.video[0].codec_context.options = {"err_detect": "explode"}
        done, to_rgb = 0, rgb_converter()
        for picture in islice(container.decode(video=0), count):
            done += 1
            yield to_rgb(picture)
    if done < count:
        raise WorldsimError(f"Video {video} is truncated: it has {done} of its {count} frames.")
