import shutil
import time
from contextlib import closing

import cv2
import numpy as np
import pytest
from toy_worlds import PLANE, WORLDS, record_path, stroke

from worldsim.app.review.reader import Reader
from worldsim.app.review.review import Review
from worldsim.app.review.starts import episode_start, photo_frame
from worldsim.app.review.survey import BACKDROP, BINS, coverage, survey, without_idle_ends
from worldsim.app.shelf import Shelf
from worldsim.recorders import Camera, Dataset, Spec, WorldsimError


def settle(review):
    deadline = time.monotonic() + 60
    while True:
        assert not review.shelf.poll() and time.monotonic() < deadline
        review.poll()
        if not (review.shelf.busy or review.reader.busy):
            return
        time.sleep(0.002)


def test_odd_takes_are_flagged_and_a_damaged_one_spoils_nothing():
    shaky = stroke() + np.random.default_rng(0).normal(0, 4, (20, 2))
    for actions in (
        *[stroke()] * 4,
        np.pad(stroke()[:5], ((8, 8), (0, 0)), "edge"),
        shaky,
        stroke(70),
        stroke(),
    ):
        record_path("takes", actions)
    record_path("takes", stroke(), save=False)
    damaged = Dataset("takes")[7].path
    damaged.write_bytes(damaged.read_bytes()[:999])
    review = Review(Shelf("takes", lambda: None), Reader(lambda: None))
    try:
        settle(review)
        flags = [review.census.flags(episode) for episode in review.shelf.episodes]
        assert flags == [[], [], [], [], ["still"], ["jerky"], ["long"], ["unreadable"], []]
        for which, numbers in (("waiting", [8]), ("removed", []), ("flagged", [7, 6, 5, 4])):
            review.show_only(which)
            assert [review.numbers[episode.id] for episode in review.shown] == numbers
        settle(review)
        assert "Cannot read" in review.problem
        review.select(review.shown[-1])
        settle(review)
        review.trim_idle_ends()
        settle(review)
        assert review.selected.rows == range(8, 18) and not review.census.flags(review.selected)
    finally:
        review.reader.close()
        review.shelf.close()


def test_every_take_of_a_large_dataset_is_checked_and_few_pictures_are_kept():
    record_path("takes", stroke(70))
    record_path("takes", stroke())
    usual = Dataset("takes")[1].path
    for number in range(250):
        shutil.copy(usual, usual.with_name(f"9-{number:03d}.h5"))
    review = Review(Shelf("takes", lambda: None), Reader(lambda: None))
    with closing(review.reader), closing(review.shelf):
        settle(review)
        review.show_only("flagged")
        assert [len(episode) for episode in review.shown] == [70] and len(review.census.surveys) == 252
        assert 0 < sum(found.first_frame is not None for found in review.census.surveys) <= BACKDROP


def test_an_idle_trim_keeps_all_motion_and_a_score_that_is_still_rising():
    actions, scores = np.float32(stroke(10, 20, 30)), np.zeros(60, np.float32)
    assert without_idle_ends(PLANE.spec, actions, scores) == range(20, 35)
    scores[45:] = 1
    assert without_idle_ends(PLANE.spec, actions, scores) == range(20, 46)
    assert without_idle_ends(PLANE.spec, actions[:15], scores[:15]) is None
    walking = np.float32([[0] * 6] * 4 + [[0, 0, 0.2, 0, 0, 0]] * 9)  # a steady speed is not idle
    assert without_idle_ends(WORLDS["camera"].spec, walking, scores[:13]) == range(3, 13)


def test_coverage_lies_where_the_effector_was():
    record_path("takes", np.linspace((10, 20), (40, 20), 30))
    found = coverage(PLANE.spec, [survey(Dataset("takes")[0])], (0, 1), PLANE.effectors[0])
    assert found.starts[0] == pytest.approx([0.1, 0.2])
    rows, columns = np.nonzero(found.visits)
    assert set(rows) == {int(0.2 * BINS)} and (columns.min(), columns.max()) == (3, 12)


def test_a_start_is_brought_to_the_worlds_camera_and_state():
    record_path("takes", stroke())
    episode, camera = Dataset("takes")[0], Camera(name="side", height=8, width=8)
    world = Spec(
        **{**PLANE.spec.model_dump(), "cameras": [camera], "state": PLANE.spec.state[::-1], "rate": 30}
    )
    start = episode_start(episode, 1, world)
    assert start.state.tolist() == [30, 20]
    assert np.allclose(start.frames[0], episode.pixels()[1].reshape(8, 2, 8, 2, 3).mean((1, 3)), atol=1)
    assert episode_start(episode, 1, WORLDS["pair"].spec).state is None


def test_a_photo_is_cropped_to_its_middle_and_other_files_are_named(tmp_path):
    photo, path = np.zeros((90, 160, 3), np.uint8), tmp_path / "my phötö.png"
    photo[:, 35:125] = 10, 20, 200  # blue, green, red
    path.write_bytes(cv2.imencode(".png", photo)[1].tobytes())
    assert (photo_frame(path, PLANE.spec, PLANE.spec.cameras[0]) == (200, 20, 10)).all()
    for content in (b"", b"words"):
        path.write_bytes(content)
        with pytest.raises(WorldsimError, match="is not a"):
            photo_frame(path, PLANE.spec, PLANE.spec.cameras[0])
