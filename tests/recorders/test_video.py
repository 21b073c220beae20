import av
import numpy as np
import painted
import pytest

from worldsim.recorders import WorldsimError
from worldsim.recorders.video import CODECS, decode, encode, write_video


def decibels(a, b):
    return 10 * np.log10(255**2 / np.square(a.astype(float) - b).mean())


@pytest.mark.parametrize("spread", [2, 5, 12, 128])
@pytest.mark.parametrize("size", [(96, 96), (47, 65)])
def test_default_video_keeps_40_decibels_in_every_frame_even_of_noise(tmp_path, size, spread):
    frames = np.random.default_rng(0).integers(128 - spread, 128 + spread, (6, *size, 3), np.uint8)
    encode(tmp_path / "v.mp4", frames, 10, CODECS["h264"])
    assert min(map(decibels, decode(tmp_path / "v.mp4", 10, 6), frames)) >= 40


def test_lossless_video_is_exact(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (5, 33, 17, 3), np.uint8)
    encode(tmp_path / "v.mp4", frames, 30, CODECS["lossless"])
    assert np.array_equal(list(decode(tmp_path / "v.mp4", 30, 5)), frames)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("rate", [10, 12.5, 29.97])
def test_decoding_starts_at_any_frame(tmp_path, codec, rate):
    encode(tmp_path / "v.mp4", (painted.paint(n, (33, 47)) for n in range(12)), rate, CODECS[codec])
    for start in range(10):
        frames = decode(tmp_path / "v.mp4", rate, 3, start / rate)
        assert [painted.shown(frame)[0] for frame in frames] == [start, start + 1, start + 2]
    with pytest.raises(WorldsimError, match="lacks the frame"):
        list(decode(tmp_path / "v.mp4", rate, 3, 10 / rate))


def test_a_video_for_players_takes_odd_sizes(tmp_path):
    write_video(tmp_path / "v.mp4", (painted.paint(n, (33, 47)) for n in range(5)), 10)
    with av.open(tmp_path / "v.mp4") as video:
        frames = list(video.decode(video=0))
    assert {(f.format.name, f.height, f.width) for f in frames} == {("yuv420p", 34, 48)}
    assert [painted.shown(f.to_ndarray(format="rgb24"))[0] for f in frames] == [0, 1, 2, 3, 4]


def test_no_frames_leave_no_file(tmp_path):
    with pytest.raises(WorldsimError, match="at least one frame"):
        write_video(tmp_path / "v.mp4", [], 10)
    assert not list(tmp_path.iterdir())
