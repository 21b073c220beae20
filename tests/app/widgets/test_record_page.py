import os
import signal

import numpy as np
import pytest
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QAbstractButton, QComboBox, QInputDialog, QLabel
from toy_worlds import assert_replays, record_path, start_toy

from worldsim.app.widgets.photo_dialog import PhotoDialog
from worldsim.app.widgets.theme import colour
from worldsim.recorders import Dataset


def colour_at(widget, point):
    return widget.grab().toImage().pixelColor(point.toPoint())


def border(stage):
    place = stage.places()[0]
    return colour_at(stage, QPointF(place.left() - 2, place.center().y())).name()


def test_it_shows_the_world_sharply_and_whether_it_is_recording(open_window):
    user = open_window()
    page, frame = user.window.record, user.session.player.run.shown.observation["pixels"]
    assert page.stage.places()[0].width() > 500
    for x, y in ((2.1, 3.1), (2.9, 3.9)):  # one of the world's pixels is one flat colour
        assert colour_at(page.stage, page.stage.on_screen(x, y)).getRgb()[:3] == tuple(frame[3, 2])
    assert page.status_bar.status.state == "Not recording" and border(page.stage) != colour("danger").name()
    user.record(3)
    status = page.status_bar.status
    assert status.state.startswith("Recording") and status.score == 0.5 and status.rate.endswith("Hz")
    assert border(page.stage) == colour("danger").name()
    user.tap("P")
    assert page.status_bar.status.state.startswith("Paused")
    user.tap("Return")
    user.until(lambda: page.count.text() == "1")
    user.record()
    seed = user.session.player.run.origin.seed
    user.click(page.buttons["discard"])
    user.click(page.buttons["reset"])
    user.until(lambda: user.session.player.run.origin.seed != seed)
    assert [episode.success for episode in Dataset("takes").all_episodes] == [True]
    assert_replays(Dataset("takes")[0])  # so the ring that is drawn over the picture is not in it


def test_keys_go_by_place_and_ignore_repeats_and_stop_with_the_focus(open_window, qtbot):
    user = open_window()
    keyboard = user.session.inputs.keyboard
    user.record()
    user.press("Z", scan_code=25)  # an AZERTY keyboard's Z is where W would be
    user.release("Z", scan_code=25, repeat=True)
    assert keyboard.held == {"key:W"} and user.session.steering.target[1] < 50
    assert user.session.settings.key("y+") == "Z"
    other = QLabel()
    qtbot.addWidget(other)
    with qtbot.waitActive(other):
        other.show()
        other.activateWindow()
    assert not keyboard.held and user.session.paused


def test_typing_a_task_moves_nothing_and_no_key_can_press_a_widget(open_window, qtbot):
    user = open_window()
    page = user.window.record
    page.task.begin()
    qtbot.keyClicks(page.task, "<b>wasd r</b> p")
    user.tap("Up Backspace Return")
    assert user.session.take is None and not len(user.session.player.run) and page.stage.hasFocus()
    user.tap("Tab")
    user.record()
    user.tap("Space")
    user.until(lambda: user.session.shelf.count)
    assert Dataset("takes")[0].task == "<b>wasd r</b>"
    pressable = [
        *page.findChildren(QAbstractButton),
        *page.findChildren(QComboBox),
        *user.window.tabs.values(),
    ]
    assert {widget.focusPolicy() for widget in pressable} == {Qt.FocusPolicy.NoFocus}


def test_the_target_follows_the_mouse_while_a_slow_world_is_still_stepping(open_window, qtbot):
    user = open_window("slow", connect=start_toy)
    stage = user.window.record.stage
    user.tap("A")
    user.click(stage, stage.on_screen(8, 9))
    user.until(lambda: np.allclose(user.session.steering.target, (50, 56.25), atol=0.3))
    centre = stage.on_screen(*user.session.steering.layout.effectors[0].pixel(user.session.steering.target))
    ring = colour_at(stage, centre + QPointF(10.5, 0))
    assert ring.red() > 200 and ring.blue() < 130

    user.tap("Space")
    user.until(lambda: user.session.take is not None and len(user.session.take))
    os.kill(user.session.player.link.pid, signal.SIGKILL)
    user.until(lambda: user.session.player.failure)
    assert "The take is safe: Space saves it. R opens the world again" in user.window.record.banner.text()
    user.close()
    assert Dataset("takes").all_episodes[0].held == "recovered"


def test_a_breakdown_stays_on_show_until_it_is_rewound(open_window):
    user = open_window()
    session, stage = user.session, user.window.record.stage
    session.reset(observation={"pixels": np.ones((16, 16, 3), np.uint8), "agent_pos": np.float32([50, 94])})
    user.until(lambda: session.player.settled)
    user.record()
    user.press("S")
    user.until(lambda: session.player.run.shown.alarm)
    user.release("S")
    user.press("W")
    user.until(lambda: session.player.run.worst_alarm(len(session.player.run) - 16) is None)
    user.release("W")
    assert "broke down" in stage.accessibleDescription()
    user.press("Backspace")
    user.until(lambda: not len(session.take))
    assert not stage.accessibleDescription()


@pytest.mark.parametrize("y, tone", [(1, "warning"), (99, "danger")])
def test_an_alarm_shows_over_the_picture(open_window, y, tone):
    user = open_window()
    user.session.reset(
        observation={"pixels": np.ones((16, 16, 3), np.uint8), "agent_pos": np.float32([50, y])}
    )
    user.until(lambda: user.session.player.settled)
    stage = user.window.record.stage
    shown = colour_at(stage, stage.places()[0].bottomLeft() + QPointF(3, -3))
    assert np.allclose(shown.getRgb(), colour(tone).getRgb(), atol=25)


def test_a_dataset_of_another_spec_is_refused_until_a_new_one_is_named(open_window, qtbot):
    record_path("takes", np.zeros((2, 14)), "aloha")
    user = open_window()
    page = user.window.record
    assert "another spec" in page.banner.text() and not page.buttons["record"].isEnabled()
    page.dataset.activated.emit(page.dataset.findText("New dataset…"))
    dialog = page.findChild(QInputDialog)
    user.until(dialog.isActiveWindow)
    qtbot.keyClicks(dialog.focusWidget(), "fresh/ takes")
    dialog.accept()
    user.until(page.stage.hasFocus)
    user.record()
    user.close()
    assert len(Dataset("fresh takes").all_episodes) == len(Dataset("takes")) == 1
    assert open_window(dataset=None).session.shelf.name == "fresh takes"


def test_a_photo_starts_the_world_where_the_effector_is_clicked(open_window, tmp_path):
    photo = QImage(60, 40, QImage.Format.Format_RGB32)
    photo.fill(Qt.GlobalColor.red)
    photo.save(str(tmp_path / "photo.png"))
    user = open_window()
    user.window.start_from_photo()
    dialog = user.window.findChild(PhotoDialog)
    dialog.load(tmp_path / "missing.png")
    user.until(lambda: "is not a photo" in dialog.banner.text())
    dialog.load(tmp_path / "photo.png")
    user.until(lambda: dialog.banner.isHidden())
    user.click(dialog, dialog.picture().topLeft() + QPointF(0.25, 0.75) * dialog.picture().width())
    user.until(lambda: user.session.player.run.start)
    start = user.session.player.run.shown.observation
    assert (start["pixels"] == (255, 0, 0)).all() and start["agent_pos"] == pytest.approx([25, 75], abs=0.5)


def test_a_frame_of_a_take_with_another_state_asks_where_the_effector_is(open_window):
    record_path("pairs", np.full((3, 4), 50), "pair")
    user = open_window()
    user.session.desk.browse("pairs")
    user.window.go("Review")
    user.until(lambda: user.window.review.cameras.frames)
    user.tap("Right D")
    user.until(lambda: user.window.findChild(PhotoDialog))
    dialog = user.window.findChild(PhotoDialog)
    user.click(dialog, dialog.picture().center())
    user.until(lambda: user.session.player.run.start)
    assert np.array_equal(user.session.player.run.start["pixels"], Dataset("pairs")[0].pixels()[1])


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_page_fits_a_small_screen_in_each_theme(open_window, theme):
    user = open_window("aloha")
    user.window.controls.theme.setCurrentText(theme.title())
    for number, page in enumerate(user.window.pages.values(), 1):
        user.tap(str(number), modifier="Control")
        assert page.isVisible()
        assert (colour_at(user.window, QPointF(82, 3)).lightness() < 128) == (theme == "dark")
    smallest = user.window.minimumSizeHint()
    assert smallest.width() <= 1100 and smallest.height() <= 600
