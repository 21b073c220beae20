import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from worldsim.recorders import Camera, Dimension, Spec, WorldsimError
from worldsim.recorders.framing import Framing, robot_settings


def spec(rate=30, **cameras):
    cameras = cameras or {"high": (480, 640), "wrist": (120, 160)}
    return Spec(
        robot_type="arm",
        rate=rate,
        cameras=[Camera(name=name, height=h, width=w) for name, (h, w) in cameras.items()],
        state=[],
        action=[Dimension(name="x", low=0, high=1)],
    )


def sizes(spec):
    return {camera.name: (camera.height, camera.width) for camera in spec.cameras}


def test_no_framing_changes_nothing():
    assert Framing().reframer(spec()).spec == spec()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"high": (256, 341), "wrist": (120, 160)}),
        ({"size": "original"}, {"high": (480, 640), "wrist": (120, 160)}),
        ({"size": "96"}, {"high": (96, 128), "wrist": (96, 128)}),
        ({"size": " 64 X 32"}, {"high": (32, 64), "wrist": (32, 64)}),
        ({"crop": ["square"]}, {"high": (256, 256), "wrist": (120, 120)}),
        ({"crop": ["wrist=1, 2, 30, 40"]}, {"high": (256, 341), "wrist": (40, 30)}),
        ({"cameras": "wrist, top=high,"}, {"wrist": (120, 160), "top": (256, 341)}),
    ],
)
def test_options_shape_the_cameras(options, expected):
    found = sizes(Framing.parse(**options).reframer(spec(), short_side=256).spec)
    assert list(found.items()) == list(expected.items())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cameras": "nose"}, "no camera 'nose', only high, wrist"),
        ({"cameras": "high,high"}, "distinct"),
        ({"cameras": "a/b=high"}, "Cannot make camera"),
        ({"crop": ["1,2,3"]}, "--crop takes"),
        ({"crop": ["0,0,0,5"]}, "--crop takes"),
        ({"crop": ["0,0,200,200"]}, "outside camera wrist"),
        ({"crop": ["nose=square"]}, "names camera 'nose'"),
        ({"size": "0"}, "--size takes"),
        ({"size": "99999"}, "Cannot make camera"),
        ({"rate": 60}, "Cannot raise the rate"),
        ({"rate": float("nan")}, "--rate must"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(WorldsimError, match=message):
        Framing.parse(**options).reframer(spec())


def test_a_framing_survives_json():
    framing = Framing.parse("top=high", ["square", "top=1,2,3,4"], "64x32", 10)
    assert Framing.model_validate_json(framing.model_dump_json()) == framing


@given(st.floats(1, 100), st.floats(0.05, 1), st.integers(1, 500))
def test_each_new_step_takes_the_nearest_row(rate, share, length):
    rows = Framing(rate=rate * share).reframer(spec(rate)).rows(length)
    assert rows[0] == 0 and rows[-1] < length <= rows[-1] + 1 / share + 1
    assert (np.diff(rows) > 0).all()
    assert np.abs(rows - np.arange(len(rows)) / share).max() <= 0.5 + 1e-6


def test_a_world_trained_on_an_import_remembers_the_robots_own_camera():
    imported = Framing.parse("top=high", size="240").reframer(spec()).spec
    world = Framing.parse(crop=["40,20,200,200"], size="100", rate=10).reframer(imported).spec
    assert robot_settings(world) == [
        "top: take camera high at 640×480; crop x=80, y=40, width=400, height=400; "
        "resize to 100×100 (OpenCV's INTER_AREA)",
        "rate: 10 Hz",
    ]
    frame = np.zeros((480, 640, 3), np.uint8)
    frame[40:440, 80:480] = 255
    for source, picture in ((spec(), frame), (imported, frame[::2, ::2])):
        matcher = Framing().matcher(source, world)
        assert matcher.spec == world
        assert [f.min() for f in matcher.frames(lambda _, p=picture: [p] * 6, 6, "top")] == [255, 255]


def test_another_shape_of_camera_is_cropped_and_not_stretched():
    matcher = Framing().matcher(spec(front=(480, 640)), spec(10, top=(96, 96)))
    assert matcher.views[0].box == (80, 0, 480, 480)


def test_a_crop_that_was_thrown_away_cannot_be_matched():
    left, right = (Framing.parse("high", [box]).reframer(spec()).spec for box in ("0,0,99,99", "50,0,99,99"))
    with pytest.raises(WorldsimError, match="lacks part of what the world sees"):
        Framing().matcher(left, right)
