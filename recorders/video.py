"""Frames into MP4 files, and back."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from worldsim.recorders.errors import WorldsimError
from worldsim.recorders.files import whole_file
from worldsim.recorders.spec import Frame


class Codec(NamedTuple):
    encoder: str
    name: str  # as a decoder reports it, like the pixel format
    pixel_format: str
    options: Mapping[str, str]
    least_side: int = 1  # in pixels


# Trainers read frames at random, so every second one is a key frame ("g").
CODECS = {
    # RGB with a fixed quantiser bounds the error: even pure noise keeps 40 dB. Subsampled colour cannot.
    "h264": Codec(
        "libx264rgb", "h264", "gbrp", {"preset": "ultrafast", "qp": "19", "i_qfactor": "1", "g": "2"}
    ),
    "av1": Codec("libsvtav1", "av1", "yuv420p", {"preset": "12", "crf": "30", "g": "2"}, least_side=4),
    "lossless": Codec("libx264rgb", "h264", "gbrp", {"preset": "ultrafast", "qp": "0", "g": "2"}),
}
FOR_PLAYERS = Codec("libx264", "h264", "yuv420p", {"preset": "veryfast", "crf": "16"})


def write_video(path: Path, frames: Iterable[Frame], rate: float) -> None:
    """An MP4 to watch in any player. Players need even sizes, so an odd edge is repeated."""
    padded = (np.pad(f, ((0, f.shape[0] % 2), (0, f.shape[1] % 2), (0, 0)), "edge") for f in frames)
    with whole_file(path) as draft:
        encode(draft, padded, rate, FOR_PLAYERS)


def encode(
    path: Path,
    frames: Iterable[Frame],
    rate: float,
    codec: Codec,
    key_frames: Container[int] = (),
    threads: int = 0,
) -> None:
    """Write frame k at k / rate seconds. With 0 `threads` the encoder chooses how many."""
    import av

    os.environ.setdefault("SVT_LOG", "1")  # or the AV1 encoder prints its settings for every file
    frames = iter(frames)
    if (first := next(frames, None)) is None:
        raise WorldsimError("A video needs at least one frame.")
    if min(first.shape[:2]) < codec.least_side:
        raise WorldsimError(f"Frames of {codec.name} video need sides of {codec.least_side} pixels or more.")
    with av.open(str(path.absolute()), "w", format="mp4") as container:
        exact_rate = Fraction(rate).limit_denominator(10_000)
        stream: Any = container.add_stream(codec.encoder, exact_rate, options=dict(codec.options))
        encoder = stream.codec_context
        encoder.height, encoder.width = first.shape[:2]
        encoder.pix_fmt = "rgb24" if codec.pixel_format == "gbrp" else codec.pixel_format
        encoder.thread_count, encoder.thread_type = threads, "FRAME"
        for index, frame in enumerate(chain([first], frames)):
            picture = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(frame), format="rgb24")
            picture.pts = index
            if index in key_frames:
                picture.pict_type = av.video.frame.PictureType.I
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def rgb_converter() -> Callable[[Any], Frame]:
    """For one video's decoded pictures. On one thread: sharing a picture out costs more than it saves."""
    import av

    reformat = partial(av.video.reformatter.VideoReformatter().reformat, format="rgb24", threads=1)
    return lambda picture: np.asarray(reformat(picture).to_ndarray(), np.uint8)


def decode(path: Path, rate: float, count: int, start: float | None = None) -> Iterator[Frame]:
    """The video's `count` frames, or that many from `start` seconds on. A missing one is an error."""
    import av

    done = 0
    try:
        with av.open(str(path.absolute()), "r", format="mp4") as container:
            if not container.streams.video:
                raise WorldsimError(f"{path} holds no video.")
            stream = container.streams.video[0]
            if start is None and stream.frames and stream.frames != count:
                raise WorldsimError(f"Video {path} has {stream.frames} frames, but its episode has {count}.")
            stream.codec_context.options = {"err_detect": "explode"}  # never paint over damage
            stream.codec_context.thread_count = 1
            if start and stream.time_base:
                container.seek(int((start + 0.25 / rate) / stream.time_base), stream=stream)
            to_rgb = rgb_converter()
            for picture in container.decode(stream):
                index = round((picture.time - (start or 0)) * rate)
                if index < 0:
                    continue
                if index != done or picture.is_corrupt:
                    break
                yield to_rgb(picture)
                done += 1
                if done == count:
                    return
    except av.FFmpegError as error:
        raise WorldsimError(f"Video {path} is truncated or damaged: {error.strerror}.") from error
    raise WorldsimError(
        f"Video {path} is truncated or damaged: it lacks the frame at {(start or 0) + done / rate:.3f} s."
    )
